//! Several proposed fixes, each judged by itself, and ranked in one decision.

use super::account::{Account, CandidateResult, Evidence, Placing};
use super::episode::Entrant;
use super::judgement::{self, Claim, Concluded};
use super::ledgers::Records;
use super::ranking::{self, has_run_tests};
use crate::change::facts::{Answer, Change, Code, Finding, Pending, SETTINGS_FILE, all};
use crate::change::rules::{Context, Findings};
use crate::cif::Text;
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

/// The error is why the candidate cannot be tried.
type Trial<'t> = Result<Findings<'t>, Finding>;

fn try_one<'t>(context: &Context<'t>, candidate: &'t Candidate) -> Answer<Trial<'t>> {
    let is_owners =
        |path: &&String| path.split('/').any(|part| [".immune", SETTINGS_FILE].contains(&part));
    let refused = |cause: &str| Ok(Err(context.finding(Code::CandidateRefused).because(cause)));
    let change = match (&candidate.change, candidate.paths.iter().find(is_owners)) {
        (Err(cause), _) => return refused(cause),
        (_, Some(path)) => return refused(&format!("it touches {path}, which only the owner may")),
        (Ok(change), None) => change,
    };
    let context = Context { change, ..context.clone() };
    Findings::of_unmet_attacks(&context)?.map_or_else(|| Findings::of_change(&context), Ok).map(Ok)
}

pub(crate) fn choose<'t>(
    context: &Context<'t>,
    claim: &Claim,
    candidates: &'t [Candidate],
    records: &Records,
) -> Answer<Concluded<'t>> {
    let mut trials = all(candidates.iter().map(|candidate| try_one(context, candidate)))?;
    let rivals = trials.iter().flatten().count().saturating_sub(1);
    let (ranking, merits) = loop {
        let ranking = ranking::rank(
            context,
            &Vec::from_iter(trials.iter().map(|trial| trial.as_ref().ok())),
        )?;
        let merits = Vec::from_iter(ranking.iter().map(|own| Some(own.as_ref()?.merit)));
        let ranked = trials
            .iter_mut()
            .zip(&merits)
            .filter_map(|(trial, merit)| trial.as_mut().ok().zip(*merit));
        let Some((best, _)) =
            ranked.min_by_key(|(_, merit)| *merit).filter(|(best, _)| !best.fails())
        else {
            break (ranking, merits);
        };
        best.try_against_rivals_luck(&Context { change: best.change, ..context.clone() }, rivals)?;
        if !best.fails() {
            break (ranking, merits);
        }
    };
    let ranked =
        |position: usize| trials.get(position)?.as_ref().ok().zip(ranking.get(position)?.as_ref());
    let entrants =
        candidates.iter().zip(&trials).zip(&merits).map(|((candidate, trial), own)| Entrant {
            name: candidate.name.clone(),
            findings: trial.as_ref(),
            rank: merits.iter().filter(|other| other.is_some() && *other < own).count(),
        });
    let entrants: Vec<_> = entrants.collect();
    let Some(lead) =
        entrants.iter().position(|entrant| entrant.findings.is_ok() && entrant.rank == 0)
    else {
        let causes = entrants.iter().filter_map(|entrant| {
            Some(format!(
                "\n{}: {}",
                quoted_whole(&entrant.name),
                entrant.findings.err()?.detail.as_ref()?
            ))
        });
        return Err(Pending::Refused(format!(
            "no candidate could be tried{}",
            String::from_iter(causes)
        )));
    };
    let (decision, mut account) =
        judgement::decide(context, claim, records, None, (&entrants, lead))?;

    let sealed = &decision.verified.evidence().candidates;
    let results =
        candidates.iter().zip(&trials).enumerate().map(|(position, (candidate, trial))| {
            let outcome = match (trial, sealed.get(position)) {
                _ if decision.winner_id() == Some(&candidate.name) => Placing::Promoted,
                (_, Some(record)) if record.rejected_reason.is_none() => Placing::Passed,
                (Ok(findings), _)
                    if !has_run_tests(findings)
                        && findings.list.iter().any(|own| own.code == Code::StillOpen) =>
                {
                    Placing::AttackOpen
                }
                (Ok(_), _) => Placing::Rejected,
                (Err(_), _) => Placing::NotTried,
            };
            let list = trial.as_ref().map_or_else(std::slice::from_ref, |findings| &findings.list);
            let failing = list.iter().filter(|finding| finding.fails());
            let altered = failing.map(|own| own.case.clone().filter(|_| own.code.alters_a_test()));
            CandidateResult {
                needs_waivers: altered.collect::<Option<_>>().unwrap_or_default(),
                failed_test: ranked(position)
                    .and_then(|(_, own)| own.failed_tests.first().cloned()),
                name: candidate.name.clone(),
                outcome,
                variants: trial.as_ref().ok().and_then(Evidence::of_all_variants),
                loss: (ranked(position).zip(ranked(lead)))
                    .filter(|_| position != lead && decision.winner_id().is_some())
                    .and_then(|(own, winner)| ranking::loss(own, winner)),
                lines_changed: trial.as_ref().ok().map(|findings| findings.change.lines_changed),
                cause: Account::of_findings(list.to_vec(), false)
                    .findings
                    .into_iter()
                    .filter(Finding::fails)
                    // A run that did not finish explains whatever else is missing.
                    .min_by_key(|finding| finding.code != Code::Unfinished),
                how_to_take: (outcome == Placing::Promoted).then(|| candidate.how_to_take.clone()),
            }
        });
    account.candidates = results.collect();
    let winner = decision.winner_id().and_then(|_| trials.into_iter().nth(lead)?.ok());
    Ok(Concluded { decision, account, findings: winner })
}
