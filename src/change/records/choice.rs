//! Several proposed fixes, judged against the same attacks in one decision.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::account::{Account, CandidateResult, Placing};
use super::episode::Episode;
use super::judgement::{self, Claim};
use super::ledgers::Records;
use super::submission::Draft;
use crate::change::facts::{Answer, Change, Code, Finding, Narrowing, Pending, Purpose, all};
use crate::change::rules::{Context, Findings};
use crate::cif::Text;
use crate::forge::Decision;
use crate::refusal::quoted_whole;

pub struct Candidate {
    pub name: Text,
    /// The command that lays it in the working tree. It is empty if that is done for the user.
    pub how_to_take: String,
    /// Every path that it touches, from the top of the repository.
    pub paths: Vec<String>,
    /// The error says why it does not apply to the base.
    pub change: Result<Change, String>,
}

struct Tried<'t> {
    context: Context<'t>,
    findings: Findings<'t>,
    /// One that stops no attack has had only the attacks run.
    has_run_tests: bool,
}

impl Tried<'_> {
    fn passes(&self) -> bool {
        self.has_run_tests && !self.findings.fails()
    }

    /// Only stored attacks are compared, since a candidate may bring any number of its own.
    fn stopped(&self) -> BTreeSet<&Text> {
        let stored =
            self.findings.tables.iter().filter(|table| table.suite.narrowing == Narrowing::Attacks);
        let rows = stored.flat_map(|table| &table.rows).filter(|row| row.is_stopped());
        rows.map(|row| &row.id.name).collect()
    }
}

/// Gives the cause in the place of a candidate that cannot be tried.
fn try_one<'t>(
    context: &Context<'t>,
    candidate: &'t Candidate,
) -> Answer<Result<Tried<'t>, String>> {
    let is_owners =
        |path: &&String| path.split('/').any(|part| [".immune", "immune.toml"].contains(&part));
    let change = match (&candidate.change, candidate.paths.iter().find(is_owners)) {
        (Err(cause), _) => return Ok(Err(cause.clone())),
        (_, Some(path)) => return Ok(Err(format!("it touches {path}, which only the owner may"))),
        (Ok(change), None) => change,
    };
    let context = Context { change, ..context.clone() };
    Ok(Ok(match Findings::of_unmet_attacks(&context)? {
        Some(findings) => Tried { context, findings, has_run_tests: false },
        None => Tried { findings: Findings::of_change(&context)?, context, has_run_tests: true },
    }))
}

pub(crate) fn choose<'t>(
    context: &Context<'t>,
    claim: &Claim,
    candidates: &'t [Candidate],
    records: &Records,
) -> Answer<(Decision, Account)> {
    let trials = all(candidates.iter().map(|candidate| try_one(context, candidate)))?;
    let entrants = || candidates.iter().zip(&trials).enumerate();
    let tried =
        || entrants().filter_map(|(at, (own, trial))| Some((at, own, trial.as_ref().ok()?)));
    // The leader's attacks and protected tests are the ones that the Forge holds all to.
    let leader = tried().min_by_key(|(position, _, tried)| {
        let (has_flaw, lines) =
            (tried.findings.has_beaten_baseline(), tried.context.change.lines_changed);
        (
            Reverse((tried.passes(), has_flaw, tried.has_run_tests, tried.stopped().len())),
            lines,
            *position,
        )
    });
    let Some((lead, leading, leader)) = leader else {
        let causes = entrants().filter_map(|(_, (candidate, trial))| {
            Some(format!("\n{}: {}", quoted_whole(&candidate.name), trial.as_ref().err()?))
        });
        return Err(Pending::Refused(format!(
            "no candidate could be tried{}",
            String::from_iter(causes)
        )));
    };
    let left_open = |tried: &Tried<'_>| {
        leader.stopped().difference(&tried.stopped()).next().map(|name| (*name).clone())
    };

    judgement::refuse_idle_waivers(claim, tried().map(|(.., tried)| &tried.findings))?;
    let memory = records.memory(&context.policy.defense).new;
    let episode = |tried: &'_ Tried<'t>| Episode::new(&tried.context, &tried.findings, &memory);
    let mut own = episode(leader);
    for (.., rival) in tried().filter(|(.., rival)| rival.passes() && left_open(rival).is_none()) {
        own.keep_shared_with(&episode(rival));
    }
    let message = claim.message_for(&leader.context, &leader.findings)?;
    let mut draft = Draft::new(&leader.context, &leader.findings, &own, (&message, claim), None)?;
    draft.enter((lead, &leading.name), leader.context.change, own, leader.has_run_tests)?;
    for (position, (candidate, trial)) in entrants().filter(|(position, _)| *position != lead) {
        match trial {
            Ok(rival) => draft.enter(
                (position, &candidate.name),
                rival.context.change,
                episode(rival),
                rival.has_run_tests,
            )?,
            Err(cause) => draft.refuse((position, &candidate.name), cause),
        }
    }
    let (decision, mut account) =
        judgement::decide(draft, &leader.context, &leader.findings, records)?;

    let results = entrants().map(|(_, (candidate, trial))| {
        let finding = |code| Finding::new(code, Purpose::Fix);
        let (outcome, cause) = match trial {
            Err(cause) => (Placing::NotTried, Some(finding(Code::CandidateRefused).because(cause))),
            Ok(_) if decision.winner_id() == Some(&candidate.name) => (Placing::Promoted, None),
            Ok(tried) if tried.passes() => match left_open(tried) {
                Some(attack) => (Placing::Rejected, Some(finding(Code::StillOpen).about(&attack))),
                None => (Placing::Passed, None),
            },
            Ok(tried) => {
                let first = Account::of_findings(tried.findings.list.clone(), false)
                    .findings
                    .into_iter()
                    .next();
                (if tried.has_run_tests { Placing::Rejected } else { Placing::AttackOpen }, first)
            }
        };
        let lines_changed = trial.as_ref().ok().map(|tried| tried.context.change.lines_changed);
        let how_to_take = (outcome == Placing::Promoted).then(|| candidate.how_to_take.clone());
        CandidateResult { name: candidate.name.clone(), outcome, lines_changed, cause, how_to_take }
    });
    account.candidates = results.collect();
    if decision.winner_id().is_none() {
        account.findings.retain(|finding| finding.code == Code::GateFailed);
        account.changed_files.clear();
    }
    Ok((decision, account))
}
