//! No promotion rests on chance: the attacks that a fix stops are run again on both sides.

use super::context::Context;
use super::flaw;
use super::row::{Table, is_mixed};
use crate::change::facts::{Answer, CaseId, Cell, Code, Finding, Narrowing, OldNew, Reason, Run};
use crate::change::facts::{Selection, TroubleKind, Version, all, both};
use crate::measure::{Attempts, Role, p_value};

const MAX_REPEAT: u64 = 1000;
const TRIES_IF_IN_DOUBT: u32 = 3;
/// A script is quick to run, and is more often a race than a test is.
const MORE_FOR_A_SCRIPT: u32 = 4;
/// Each time that the number of candidates doubles, the winner must pass this many more runs. Then
/// an attack that shows half of the time gives the whole field no better chance than one candidate.
const MORE_FOR_TWICE_THE_RIVALS: u32 = 2;

/// `tests` showed the attacks' flaw on `old_code`. The change has beaten this many `rivals`.
pub(super) fn findings(
    context: &Context<'_>,
    table: &Table<'_>,
    (tests, old_code): (&Version, &Version),
    rivals: usize,
) -> Answer<Vec<Finding>> {
    let stopped = table.rows.iter().filter(|row| row.is_stopped());
    let attacks: Vec<_> = stopped.map(|row| &row.id).collect();
    // A suite that is repeated has its rates weighed instead.
    if attacks.is_empty() || table.suite.repeat > 1 {
        return Ok(Vec::new());
    }
    let is_script = table.suite.narrowing == Narrowing::Attacks;
    let more = MORE_FOR_A_SCRIPT * u32::from(is_script)
        + MORE_FOR_TWICE_THE_RIVALS * (usize::BITS - rivals.leading_zeros());
    let selection = context.select(table.numbered(), tests, attacks.iter().copied())?;
    let run = Run::whole(table.position, tests, old_code, Reason::Luck).only(selection);
    let try_again = |run: &Run, times| {
        try_again(context, table, run, &attacks, OldNew { old: times, new: times + more })
    };
    let mut seen = try_again(&run, 1)?;
    // If an attack never passes in a run of its file alone, it needs the other files. Whole runs then decide.
    let needs_company = |seen: &OldNew<Attempts>| seen.new.passed == Attempts::PASSED.passed;
    if !is_script && run.selection != Selection::All && seen.iter().any(needs_company) {
        let (apart, whole) = both(
            try_again(&run, TRIES_IF_IN_DOUBT),
            try_again(&run.only(Selection::All), TRIES_IF_IN_DOUBT),
        )?;
        let pairs = apart.into_iter().zip(whole);
        seen =
            pairs.map(|(apart, whole)| if needs_company(&apart) { whole } else { apart }).collect();
    }
    let is_steady =
        |seen: &OldNew<Attempts>| seen.old.failed == seen.old.total() && seen.new.all_passed();
    let unsteady = attacks.iter().zip(seen).filter(|(_, seen)| !is_steady(seen));
    let findings = unsteady.map(|(attack, seen)| {
        let counts = tries(seen, (!is_script).then(|| context.policy.significance()));
        context.finding_about(Code::NotDeterministic, table.suite, &attack.name).because(counts)
    });
    Ok(findings.collect())
}

/// Gives each attack's attempts, with the first on each side among them.
fn try_again(
    context: &Context<'_>,
    table: &Table<'_>,
    run: &Run,
    attacks: &[&CaseId],
    times: OldNew<u32>,
) -> Answer<Vec<OldNew<Attempts>>> {
    // Where an attack hung its whole file, waiting for that file again would show nothing more.
    let has_hung = table.old_code.is_some_and(|run| run.has_trouble(TroubleKind::TimedOut))
        && table.suite.runs_cases_alone();
    let on_old_code = (1..=times.old).map(|attempt| {
        let run = run.again(attempt, Reason::ShowFlaw);
        if has_hung {
            return all(attacks
                .iter()
                .map(|attack| Ok(flaw::run_alone(context, table.suite, &run, attack)?.cell)));
        }
        let shown = flaw::show(context, table.suite, run, attacks.iter().copied())?;
        Ok(attacks.iter().map(|attack| shown.find(attack)).collect())
    });
    let on_new_code = (1..=times.new).map(|attempt| {
        let results =
            context.facts.run(run.on(context.new_version()).again(attempt, Reason::Luck))?;
        Ok(attacks.iter().map(|attack| results.find(attack, Role::Attack)).collect())
    });
    let (old, new) = both(all(on_old_code), all(on_new_code))?;
    let sum = |rounds: &[Vec<Cell<'_>>], position: usize, mut sum: Attempts| {
        for cell in rounds.iter().filter_map(|round| round.get(position)) {
            sum += cell.outcome().map_or(Attempts::UNMEASURED, |outcome| outcome.attempts());
        }
        sum
    };
    let seen = (0..attacks.len()).map(|position| OldNew {
        old: sum(&old, position, Attempts::FAILED),
        new: sum(&new, position, Attempts::PASSED),
    });
    Ok(seen.collect())
}

/// Where attacks get through only sometimes, the gain must be more than chance explains.
pub(super) fn weigh_rates(context: &Context<'_>, tables: &[Table<'_>]) -> Option<Finding> {
    let attacks = tables.iter().flat_map(|table| &table.rows).filter(|row| row.beats_old_code());
    let attempts = attacks
        .clone()
        .map(|row| OldNew { old: row.old_code.attempts(), new: row.change.attempts() });
    let mut sum = OldNew::<Attempts>::default();
    for seen in attempts.clone().filter(|seen| seen.old.measured() > 0 && seen.new.measured() > 0) {
        sum.old += seen.old;
        sum.new += seen.new;
    }
    let (varying, _) =
        attacks.zip(attempts).find(|(_, seen)| is_mixed(seen.old) || is_mixed(seen.new))?;
    let significance = context.policy.significance();
    let finding = context.finding(Code::NotDeterministic).about(&varying.id.name);
    (p_value(sum.old, sum.new) > significance)
        .then(|| finding.because(tries(sum, Some(significance))))
}

/// Gives the counts. With a `significance`, also says how many repeats would show a gain, with some room.
fn tries(seen: OldNew<Attempts>, significance: Option<f64>) -> String {
    let tries = format!(
        "it got through {} of {} attempts on the old code, and {} of {} on the new",
        seen.old.failed,
        seen.old.total(),
        seen.new.failed,
        seen.new.total()
    );
    let Some(significance) = significance else { return tries };
    let settles = |repeats: &u64| {
        let expected = seen.map(|attempts| {
            let failed = (attempts.failed * repeats).div_ceil(attempts.measured().max(1));
            Attempts { failed, passed: repeats - failed, ..Attempts::default() }
        });
        p_value(expected.old, expected.new) <= significance / 5.0
    };
    let bound =
        if seen.new.failed > 0 { ", with a `max-failing` that allows the rest" } else { "" };
    match (2..=MAX_REPEAT).find(settles) {
        Some(repeats) => format!(
            "{tries}; at these rates, `repeat = {repeats}` in its suite would settle it{bound}"
        ),
        None => format!(
            "{tries}; at these rates no number of repeats shows a gain, and `repeat = 100` in its suite would measure them"
        ),
    }
}
