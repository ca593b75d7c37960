//! Lowers a change's runs to a measured episode, so that the Forge makes and seals the decision.
//!
//! Each case has the attempts that its run gave. Every finding that fails is a failing case too, so
//! the Forge can reject what the rules let through, and can never promote what they do not.

use std::collections::{BTreeMap, BTreeSet};

use crate::change::facts::{Cell, Code, OldNew};
use crate::change::rules::{CaseRole, Context, Findings, PastFix, Row, Table};
use crate::cif::{Defense, Impact, Mutation, Scenario, Score, Text};
use crate::json::{Digest, Json};
use crate::judge::{Proposal, Submission};
use crate::measure::{Adoption, Attempts, Case, ChangeRecord, Contract, Fingerprint, Limit};
use crate::measure::{RememberedAttacks, Role, Run, Runs, Waiver};
use crate::refusal::{Refusal, and_more};

/// A decision lists this many attacks of one suite. The rest are held as all that the base stops is.
const MAX_LISTED_ATTACKS: usize = 1000;
const LINES_CHANGED: &str = "linesChanged";
const MAX_FILES_NAMED: usize = 5;

pub(super) struct Episode<'e> {
    findings: &'e Findings<'e>,
    attacks: OldNew<Vec<Case>>,
    tests: OldNew<Vec<Case>>,
    waivers: BTreeMap<Text, Text>,
}

fn case(name: &Text, fingerprint: Fingerprint, attempts: Attempts) -> Option<Case> {
    (attempts.total() > 0)
        .then(|| Case::new(name.clone(), fingerprint, Attempts { skipped: 0, ..attempts }))
}

impl<'e> Episode<'e> {
    pub fn new(
        context: &Context<'_>,
        findings: &'e Findings<'e>,
        remembered: &RememberedAttacks,
    ) -> Self {
        let waivers = findings
            .list
            .iter()
            .filter_map(|finding| finding.case.clone().zip(finding.waiver.clone()));
        let mut episode = Self {
            findings,
            attacks: OldNew::default(),
            tests: OldNew::default(),
            waivers: waivers.collect(),
        };
        // What a promotion has retired needs no waiver in the next.
        let is_remembered = |name: &Text| remembered.iter().any(|(_, attack)| attack.name == *name);
        episode
            .waivers
            .retain(|name, _| !context.policy.retired.contains_key(name) || is_remembered(name));
        for table in &findings.tables {
            episode.add_attacks(table, remembered);
            episode.add_tests(table);
        }

        let listed: BTreeSet<_> = episode.attacks.new.iter().map(Case::fingerprint).collect();
        for standing in findings.standings.iter().filter(|standing| standing.code != Code::Retired)
        {
            let id = &standing.attack.id;
            if (!listed.contains(&id.fingerprint) || standing.attempts.failed > 0)
                && remembered.get(id.fingerprint).is_some()
            {
                episode.attacks.new.extend(case(&id.name, id.fingerprint, standing.attempts));
            }
        }
        for finding in findings.list.iter().filter(|finding| finding.fails()) {
            let subject = finding.case.as_ref().or(finding.suite.as_ref());
            let name = Text::fitted(&subject.map_or(finding.code.to_string(), |subject| {
                format!("{}: {subject}", finding.code)
            }));
            episode.tests.new.extend(case(&name, Fingerprint::of(&name), Attempts::FAILED));
            // Without a beaten baseline the verdict is INCONCLUSIVE, whatever other evidence there is.
            if finding.code == Code::NoFlawShown {
                episode.attacks.old.clear();
            }
        }
        episode
    }

    /// Attacks that the old code stopped too are remembered, but are no evidence of a gain.
    fn add_attacks(&mut self, table: &Table<'_>, remembered: &RememberedAttacks) {
        let standings = self.findings.standings.iter();
        let known_as: BTreeMap<_, _> = standings
            .map(|standing| (standing.attack.case.fingerprint, standing.attack.id.fingerprint))
            .collect();
        // A case goes under the fingerprint that the ledger has for it.
        let known_as = |row: &Row<'_>| {
            let own = row.id.fingerprint;
            let mut known = row.aliases.iter().chain(known_as.get(&own)).copied();
            known.find(|known| remembered.get(*known).is_some()).unwrap_or(own)
        };
        let mut room = 0..MAX_LISTED_ATTACKS;
        for row in table.rows.iter().filter(|row| row.beats_old_code()) {
            if !row.change.passed() || room.next().is_some() {
                let before = if row.old_code.failed() { row.old_code } else { row.base };
                self.attacks.old.extend(case(&row.id.name, known_as(row), before.attempts()));
                self.attacks.new.extend(case(&row.id.name, known_as(row), row.change.attempts()));
            }
        }
        let others = table.rows.iter().filter(|row| {
            row.role != CaseRole::Test
                && !row.beats_old_code()
                && !row.is_in_group
                && row.change.passed()
                && remembered.get(known_as(row)).is_none()
        });
        self.attacks.new.extend(
            others.zip(room).filter_map(|(row, _)| {
                case(&row.id.name, row.id.fingerprint, row.change.attempts())
            }),
        );
    }

    /// A test is set against its own version: the old one if the base has it, and else the new.
    fn add_tests(&mut self, table: &Table<'_>) {
        for row in table.rows.iter().filter(|row| row.is_protected()) {
            let (before, after) = if row.base.passes() > 0 {
                (row.base, row.old_tests)
            } else {
                (row.old_code, row.change)
            };
            if !table.tolerates(row, after) {
                let fingerprint = Fingerprint::of(&(table.position, row.id.fingerprint));
                let [old, new] = [before, after].map(|cell: Cell<'_>| {
                    Case::new(row.id.name.clone(), fingerprint, cell.attempts())
                });
                self.tests.old.push(old);
                self.tests.new.extend(after.seen().map(|_| new));
            }
        }
    }

    pub fn submission(
        self,
        context: &Context<'_>,
        (message, proposer): (&Text, Option<&Text>),
        adoption: Option<&(Adoption, PastFix)>,
    ) -> Result<(Submission, Runs), Refusal> {
        let (Context { policy, change, .. }, findings) = (context, self.findings);
        let old_code = adoption.map_or(change.code.old, |(_, fix)| Digest::of(&fix.parent));
        let defense = |code: Digest, suffix: &str| Defense {
            id: policy.defense.clone(),
            state: Some(Json::of(&BTreeMap::from([("code", code)]))),
            version: Text::fitted(&format!("{:.12}{suffix}", code.as_str())),
        };
        let baseline = defense(old_code, "");
        let candidate =
            defense(change.code.new, if old_code == change.code.new { "-unchanged" } else { "" });
        let is_flaky = self
            .attacks
            .old
            .iter()
            .any(|case| case.attempts().passed > 0 && case.attempts().failed > 0);

        let mut blind_spots = OldNew::<BTreeSet<_>>::default();
        for table in &findings.tables {
            blind_spots.old.extend(
                table.old_code.into_iter().chain([table.base]).flat_map(|run| &run.blind_spots),
            );
            blind_spots.new.extend(&table.change.blind_spots);
        }
        let mut runs = Runs::default();
        for (role, cases) in [(Role::Attack, self.attacks), (Role::Regression, self.tests)] {
            for (defense, cases, spots) in [
                (&baseline, cases.old, &blind_spots.old),
                (&candidate, cases.new, &blind_spots.new),
            ] {
                // A run that did not finish has a finding of its own.
                let mut run = Run::new(role, defense.version.clone(), true, cases);
                run.blind_spots = Some(spots.clone()).filter(|spots| !spots.is_empty());
                runs.add(run)?;
            }
        }

        let score = |count: f64| Score::try_from(count).unwrap_or_default();
        let limit = |most: u32| {
            BTreeMap::from([(
                Text::fitted(LINES_CHANGED),
                Limit { max: Some(score(most.into())), min: None },
            )])
        };
        let contract = Contract {
            limits: policy.max_lines_changed.filter(|_| adoption.is_none()).map(limit),
            max_p_value: policy.max_p_value.filter(|_| is_flaky),
            waivers: Some(
                self.waivers.into_iter().map(|(case, reason)| Waiver { case, reason }).collect(),
            ),
            ..Contract::default()
        };
        let files = &change.changed_code_files;
        let description = match adoption {
            Some((adoption, _)) => format!("the fix of commit {:.10}", adoption.commit),
            None if files.is_empty() => "no change to the code".to_owned(),
            None => {
                let files =
                    and_more(files.iter().take(MAX_FILES_NAMED).cloned(), files.len() as u64);
                format!("{} lines added or removed in {files}", change.lines_changed)
            }
        };
        let fix = Proposal {
            mutation: Mutation {
                description: Text::fitted(&description),
                id: Some(Text::fitted("the change")),
                patch: Json::of(&[old_code, change.code.new]),
            },
            defense: candidate,
            impact: Some(Impact::safe()),
            metrics: Some(
                [(Text::fitted(LINES_CHANGED), score(change.lines_changed as f64))].into(),
            ),
            replay: None,
            regression: None,
            fitness_score: None,
        };
        let scenario = Scenario {
            kind: Text::fitted("code-change"),
            payload: Json::of(&baseline),
            expected_security_property: message.clone(),
        };
        let mut episode = Submission::measured(scenario, baseline, contract, fix);
        let digests = [
            ("old code", old_code),
            ("new code", change.code.new),
            ("old tests", change.tests.old),
            ("new tests", change.tests.new),
        ];
        episode.digests = digests.map(|(name, digest)| (Text::fitted(name), digest)).into();
        episode.proposer = proposer.cloned();
        episode.attacks_inferred = context.attacks.are_inferred;
        episode.change = Some(ChangeRecord {
            adopts: adoption.map(|(adoption, _)| adoption.clone()),
            base: Text::fitted(adoption.map_or(&change.base, |(_, fix)| &fix.parent).id()),
            confined: change.is_confined,
            rates: findings.rates.clone(),
            settings: policy.digest,
            suites: findings.suites.clone(),
            variants: findings.variants.clone(),
        });
        Ok((episode, runs))
    }
}
