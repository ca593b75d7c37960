//! Derives the episode from the findings, so that the Forge's gates give the verdict and the winner.
//!
//! A candidate fails a gate exactly when one of its findings does. The counts beside the findings
//! are those that its runs gave, and decide nothing.

use std::collections::{BTreeMap, BTreeSet};

use super::ledgers::Records;
use crate::change::facts::{Cell, Code, Finding, Gate, Narrowing};
use crate::change::rules::{CaseRole, Context, Findings, PastFix, Row};
use crate::cif::{
    Candidate, Defense, Episode, Grade, Impact, Mutation, Observed, Opening, Outcome,
};
use crate::cif::{Policy, Revision, Scenario, Score, Story, Text};
use crate::forge::Decision;
use crate::json::{Digest, Json};
use crate::measure::{Adoption, Attack, Attempts, BaselineFindings, CandidateFindings, Cases};
use crate::measure::{ChangeRecord, Contract, Faults, MAX_NAMES, MemoryUpdate, Names, Remarks};
use crate::measure::{Role, RunRecord, Scoring, Waiver};
use crate::refusal::{Refusal, and_more};

/// A decision lists this many attacks of one suite. The rest are held as all that the base stops is.
const MAX_LISTED_ATTACKS: usize = 1000;
const MAX_FILES_NAMED: usize = 5;

/// One proposed fix.
pub(super) struct Entrant<'e> {
    pub name: Text,
    /// The error is why it could not be tried.
    pub findings: Result<&'e Findings<'e>, &'e Finding>,
    /// This many of the others are better.
    pub rank: usize,
}

/// What one decision is about.
pub(super) struct Subject<'s> {
    pub message: Text,
    pub proposer: Option<Text>,
    pub adoption: Option<&'s (Adoption, PastFix)>,
    /// The baseline is described by the runs of this entrant, which is the best one.
    pub leader: &'s Findings<'s>,
}

pub(super) fn decide(
    context: &Context<'_>,
    records: &Records,
    subject: Subject<'_>,
    entrants: &[Entrant<'_>],
) -> Result<Decision, Refusal> {
    let (id, leader) = (&context.policy.defense, subject.leader);
    let old_code =
        subject.adoption.map_or(leader.change.code.old, |(_, fix)| Digest::of(&fix.parent));
    let defense = |code: Digest, suffix: &str| Defense {
        id: id.clone(),
        state: Some(Json::of(&BTreeMap::from([("code", code)]))),
        version: Text::fitted(&format!("{:.12}{suffix}", code.as_str())),
    };
    let baseline = defense(old_code, "");
    let scenario = Scenario {
        kind: Text::fitted("code-change"),
        payload: Json::of(&baseline),
        expected_security_property: subject.message.clone(),
    };
    let scenario_id = scenario.seal().id();
    let descriptions = entrants.iter().map(|entrant| describe(entrant, subject.adoption)).collect();
    let mut sealed =
        baseline_findings(context, records, &subject, (&baseline, old_code), descriptions);

    let (mut candidates, mut codes) = (Vec::new(), BTreeSet::from([old_code]));
    for (entrant, number) in entrants.iter().zip(1..) {
        let code = entrant.findings.map_or(Digest::of(&entrant.name), |own| own.change.code.new);
        // Runs name a defense by its version, so no two may share one.
        let defense =
            defense(code, &if codes.insert(code) { String::new() } else { format!("-{number}") });
        let list = entrant.findings.map_or_else(std::slice::from_ref, |own| &own.list);
        let reasons = faults(list, Gate::Impact).names;
        let impact = Impact { safe: reasons.is_empty(), reasons, ..Impact::safe() };
        let observed = entrant.findings.ok().map(|findings| {
            sealed.runs.extend(runs_of(findings, &defense, |row| row.change));
            let fitness = Some(Score::share(1.0, 1.0 + entrant.rank as f64));
            Observed {
                fitness,
                ..candidate_findings(findings, &defense).observed(&sealed, scenario_id)
            }
        });
        let mutation = Mutation {
            description: describe(entrant, subject.adoption),
            id: Some(entrant.name.clone()),
            patch: Json::of(&[old_code, code]),
        };
        candidates.push((Candidate { mutation, defense }, impact, observed.unwrap_or_default()));
    }
    let opening = Opening {
        scenario_id,
        baseline_hash: baseline.hash(),
        baseline_replay: sealed.untraced_replay(scenario_id),
        policy: Policy::default(),
    };
    let episode =
        Episode { opening, baseline_fitness: Some(Score::ZERO), diagnosis: None, candidates };
    let ruling = episode.run_gates()?;
    if let Outcome::Promoted { position, .. } = ruling.outcome() {
        let winner = entrants.get(position).and_then(|entrant| entrant.findings.ok());
        sealed.lesson = winner.map(|winner| lesson(context, records, winner));
    }
    records.forges.new.clone().seal(ruling.with_baseline_trace(sealed.trace()), id)
}

fn describe(entrant: &Entrant<'_>, adoption: Option<&(Adoption, PastFix)>) -> Text {
    Text::fitted(&match (entrant.findings.map(|findings| findings.change), adoption) {
        (_, Some((_, fix))) => format!("the fix of commit {}", fix.commit),
        (Err(_), _) => "it was not tried".to_owned(),
        (Ok(change), _) if change.changed_code_files.is_empty() => {
            "no change to the code".to_owned()
        }
        (Ok(change), _) => {
            let files = &change.changed_code_files;
            let files = and_more(files.iter().take(MAX_FILES_NAMED).cloned(), files.len() as u64);
            format!("{} lines added or removed in {files}", change.lines_changed)
        }
    })
}

fn faults(list: &[Finding], gate: Gate) -> Names {
    let failing = list.iter().filter(|finding| finding.fails() && finding.code.gate() == gate);
    Names::from_iter(failing.map(|finding| {
        let subject =
            finding.case.as_deref().or(finding.suite.as_deref()).or(finding.detail.as_deref());
        Text::fitted(
            &subject
                .map_or(finding.code.to_string(), |subject| format!("{}: {subject}", finding.code)),
        )
    }))
}

fn sum(attempts: impl IntoIterator<Item = Attempts>) -> Attempts {
    let mut sum = Attempts::default();
    attempts.into_iter().for_each(|more| sum += Attempts { skipped: 0, ..more });
    sum
}

fn on_old_code<'f>(row: &Row<'f>) -> Cell<'f> {
    if row.old_code.failed() || row.base.seen().is_none() { row.old_code } else { row.base }
}

/// Each digest covers what one version gave for every case of one role.
fn runs_of<'f>(
    findings: &Findings<'f>,
    defense: &Defense,
    cell_of: impl Fn(&Row<'f>) -> Cell<'f>,
) -> [RunRecord; 2] {
    let spots = findings.tables.iter().flat_map(|table| &table.change.blind_spots);
    [Role::Attack, Role::Regression].map(|role| {
        let rows = findings.rows().filter(|row| row.role.in_report() == role && !row.is_in_group);
        let cases: Vec<_> = rows.map(|row| (row.id.fingerprint, cell_of(row).attempts())).collect();
        RunRecord {
            blind_spots: Some(spots.clone().copied().collect())
                .filter(|_| spots.clone().count() > 0),
            digest: Digest::of(&(&defense.version, role, cases)),
            of: defense.version.clone(),
            one_run: None,
            report: None,
            role,
        }
    })
}

fn baseline_findings(
    context: &Context<'_>,
    records: &Records,
    Subject { message, proposer, adoption, leader }: &Subject<'_>,
    (baseline, old_code): (&Defense, Digest),
    fixes: Vec<Text>,
) -> BaselineFindings {
    let (policy, change) = (context.policy, leader.change);
    let remembered = records.forges.new.history().memory.of(&policy.defense);
    let attacks = leader.rows().filter(|row| row.beats_old_code() && leader.has_beaten_baseline());
    let waived =
        leader.list.iter().filter_map(|finding| finding.case.clone().zip(finding.waiver.clone()));
    let retired = leader.standings.iter().filter_map(|standing| {
        Some((standing.attack.id.name.clone(), standing.retirement.clone()?))
    });
    let waivers = BTreeMap::from_iter(waived.chain(retired)).into_iter();
    let waivers = Some(waivers.map(|(case, reason)| Waiver { case, reason }).collect());
    // The owner has said what a stored attack or a labelled sample is.
    let declared = leader
        .tables
        .iter()
        .filter(|table| table.suite.narrowing == Narrowing::Attacks || table.suite.label.is_some());
    let digests = [
        ("old code", old_code),
        ("new code", change.code.new),
        ("old tests", change.tests.old),
        ("new tests", change.tests.new),
    ];
    let story = Story {
        attacks_inferred: context.attacks.are_inferred
            && !declared.flat_map(|table| &table.rows).any(Row::beats_old_code),
        digests: digests.map(|(name, digest)| (Text::fitted(name), digest)).into(),
        fixes,
        property: message.clone(),
        proposer: proposer.clone(),
    };
    BaselineFindings {
        attack_finished: true,
        attempts: sum(attacks.clone().map(|row| on_old_code(row).attempts())),
        change: Some(ChangeRecord {
            adopts: adoption.map(|(adoption, _)| adoption.clone()),
            attacks: leader.attack_variants.iter().map(|tried| tried.record()).collect(),
            base: Text::fitted(adoption.map_or(&change.base, |(_, fix)| &fix.parent).id()),
            confined: change.machine.is_confined,
            isolated: Some(change.machine.has_namespaces),
            rates: leader.rates.clone(),
            settings: policy.digest,
            suites: leader.suites.clone(),
            variants: leader.variants.clone(),
        }),
        contract: Contract { waivers, ..Contract::default() }.normalized(),
        defense_id: policy.defense.clone(),
        flaky_targets: attacks.clone().filter(|row| on_old_code(row).attempts().passed > 0).count()
            as u64,
        grade: Grade::Measured,
        history_gap: false,
        leaking: attacks.clone().map(|row| row.id.name.clone()).collect(),
        lesson: None,
        protected_cases: leader.protected_tests() as u64,
        regression_finished: leader.tables.iter().all(|table| table.base.trouble.is_none()),
        remembered: remembered.len() as u64,
        remembered_digest: remembered.digest(),
        revision: Revision::Fourth,
        runs: runs_of(leader, baseline, on_old_code).into(),
        scoring: Scoring::Supplied,
        story: Some(story),
        targets: attacks.count() as u64,
        version: baseline.version.clone(),
    }
}

fn candidate_findings(findings: &Findings<'_>, defense: &Defense) -> CandidateFindings {
    let attacks = findings.rows().filter(|row| row.beats_old_code());
    let own: BTreeSet<_> = attacks.clone().map(|row| &row.id).collect();
    let held = findings
        .standings
        .iter()
        .filter(|standing| standing.retirement.is_none() && !own.contains(&standing.attack.case));
    let targets = attacks.clone().map(|row| (&row.id.name, row.change.attempts()));
    let targets =
        targets.chain(held.clone().map(|standing| (&standing.attack.id.name, standing.attempts)));
    let targets_with = |is_wanted: fn(Attempts) -> bool| {
        let wanted = targets.clone().filter(|(_, attempts)| is_wanted(*attempts));
        Names::from_iter(wanted.map(|(name, _)| name.clone()))
    };
    let named = |is_wanted: &dyn Fn(&Finding) -> bool| {
        let wanted = findings.list.iter().filter(|finding| is_wanted(finding));
        Names::from_iter(wanted.filter_map(|finding| finding.case.clone()))
    };
    let failing =
        |codes: &[Code]| named(&|finding| finding.fails() && codes.contains(&finding.code));
    let reopened = held.clone().filter(|standing| standing.code == Some(Code::Reopened));
    let reopened = reopened.filter_map(|standing| {
        Some((standing.attack.id.name.clone(), standing.attack.fixes.first()?.index))
    });
    let is_finished = findings.tables.iter().all(|table| table.change.trouble.is_none());
    let has_run_tests =
        findings.tables.iter().any(|table| table.suite.narrowing != Narrowing::Attacks);
    let stopped = findings.rows().filter(|row| row.role != CaseRole::Test && row.change.passed());
    CandidateFindings {
        attack_finished: is_finished,
        attempts: sum(targets.clone().map(|(_, attempts)| attempts)),
        cases: Cases {
            broke: failing(&[Code::Broke, Code::Changed, Code::Reversed]),
            fixed: attacks
                .clone()
                .filter(|row| row.is_stopped())
                .map(|row| row.id.name.clone())
                .collect(),
            leaking: targets_with(|attempts| attempts.failed > 0),
            missing: targets_with(|attempts| attempts.total() == 0),
            newly_failing: failing(&[Code::NewFailure, Code::FailsOnBase]),
            protected_missing: failing(&[Code::TestLost]),
            unmeasured: targets_with(|attempts| attempts.unmeasured > 0),
            ..Cases::default()
        },
        defense_id: defense.id.clone(),
        faults: Some(Faults {
            attack: faults(&findings.list, Gate::Attack),
            regression: faults(&findings.list, Gate::Regression),
            replay: faults(&findings.list, Gate::Replay),
        }),
        grade: Grade::Measured,
        metrics: Some(
            [(
                Text::fitted("linesChanged"),
                Score::share(findings.change.lines_changed as f64, 1.0),
            )]
            .into(),
        ),
        regression_finished: is_finished && has_run_tests,
        remarks: Some(Remarks {
            reopened: reopened.take(MAX_NAMES).collect(),
            waived: named(&|finding| finding.waiver.is_some()),
            ..Remarks::default()
        }),
        shared: (
            sum(attacks.clone().map(|row| on_old_code(row).attempts())),
            sum(attacks.map(|row| row.change.attempts())),
        ),
        stopped: stopped.count() as u64,
        targets: targets.clone().count() as u64,
        version: defense.version.clone(),
    }
}

/// Attacks that the old code stopped too are remembered, though they are no evidence of a gain.
fn lesson(context: &Context<'_>, records: &Records, winner: &Findings<'_>) -> MemoryUpdate {
    let (id, memory) = (&context.policy.defense, records.memory().new);
    let still =
        context.remembered.iter().filter(|attack| memory.get(attack.id.fingerprint).is_some());
    let mut known: BTreeSet<_> =
        still.flat_map(|attack| [attack.id.fingerprint, attack.case.fingerprint]).collect();
    known.extend(
        records.forges.new.history().memory.of(id).iter().map(|(fingerprint, _)| fingerprint),
    );
    let mut added = BTreeMap::new();
    for table in &winner.tables {
        let mut rows = Vec::from_iter(table.rows.iter().filter(|row| {
            let is_stopped_already =
                matches!(row.role, CaseRole::Attack | CaseRole::Held) && !row.is_in_group;
            (row.beats_old_code() || is_stopped_already)
                && row.change.passed()
                && !row.aliases.iter().chain([&row.id.fingerprint]).any(|own| known.contains(own))
        }));
        rows.sort_by_key(|row| !row.beats_old_code());
        added.extend(
            rows.iter()
                .take(MAX_LISTED_ATTACKS)
                .map(|row| (row.id.fingerprint, row.id.name.clone())),
        );
    }
    let retired = winner.standings.iter().filter(|standing| standing.retirement.is_some());
    let retired =
        retired.map(|standing| (standing.attack.id.fingerprint, standing.attack.id.name.clone()));
    let list = |attacks: BTreeMap<_, _>| {
        attacks.into_iter().map(|(fingerprint, name)| Attack { fingerprint, name }).collect()
    };
    MemoryUpdate {
        added: list(added),
        defense_ids: (id.clone(), id.clone()),
        kept: None,
        retired: list(
            retired.filter(|(fingerprint, _)| memory.get(*fingerprint).is_some()).collect(),
        ),
        superseded: Vec::new(),
    }
}
