//! No promotion rests on chance: the attacks that a fix stops are run again on both sides.

use super::context::Context;
use super::flaw;
use super::row::{Table, is_mixed};
use crate::change::facts::{
    Answer, CaseId, Code, Finding, OldNew, Reason, Run, Selection, TroubleKind, Version, all, both,
};
use crate::measure::{Attempts, Role, p_value};

const MAX_REPEAT: u64 = 1000;
const TRIES_IF_IN_DOUBT: u32 = 3;

/// `tests` showed the attacks' flaw on `old_code`.
pub(super) fn findings(
    context: &Context<'_>,
    table: &Table<'_>,
    tests: &Version,
    old_code: &Version,
) -> Answer<Vec<Finding>> {
    let stopped = table.rows.iter().filter(|row| row.is_stopped());
    let attacks: Vec<_> = stopped.map(|row| &row.id).collect();
    // A suite that is repeated has its rates weighed instead.
    if attacks.is_empty() || table.suite.repeat > 1 {
        return Ok(Vec::new());
    }
    let selection = context.select(table.numbered(), tests, attacks.iter().copied())?;
    let run = Run::whole(table.position, tests, old_code, Reason::Luck).only(selection);
    let mut seen = try_again(context, table, &run, &attacks, 1)?;
    // An attack that never passes apart from the other files needs them, so whole runs decide.
    if run.selection != Selection::All && seen.iter().any(|seen| !seen.new.all_passed()) {
        let (apart, whole) = both(
            try_again(context, table, &run, &attacks, TRIES_IF_IN_DOUBT),
            try_again(context, table, &run.only(Selection::All), &attacks, TRIES_IF_IN_DOUBT),
        )?;
        let passes_apart = |seen: &OldNew<Attempts>| seen.new.passed > Attempts::PASSED.passed;
        seen = apart
            .into_iter()
            .zip(whole)
            .map(|(apart, whole)| if passes_apart(&apart) { apart } else { whole })
            .collect();
    }
    let is_steady =
        |seen: &OldNew<Attempts>| seen.old.failed == seen.old.total() && seen.new.all_passed();
    let unsteady = attacks.into_iter().zip(seen).filter(|(_, seen)| !is_steady(seen));
    let findings = unsteady.map(|(attack, seen)| {
        let advice = repeats_to_settle(seen, context.policy.significance());
        context.finding_about(Code::NotDeterministic, table.suite, &attack.name).because(advice)
    });
    Ok(findings.collect())
}

/// Gives each attack's attempts, with the first on each side among them.
fn try_again(
    context: &Context<'_>,
    table: &Table<'_>,
    run: &Run,
    attacks: &[&CaseId],
    times: u32,
) -> Answer<Vec<OldNew<Attempts>>> {
    // An attack that hung its file, and then hung alone, has been seen twice on the old code.
    let has_hung_twice = table.old_code.is_some_and(|run| {
        run.has_trouble(TroubleKind::TimedOut)
            && attacks.iter().all(|attack| !run.find(attack, Role::Attack).failed())
    });
    let rounds = all((1..=times).map(|attempt| {
        let run = run.again(attempt, Reason::Luck);
        let on_new_code = context.facts.run(run.on(context.new_version()));
        let on_old_code = match has_hung_twice {
            true => Ok(None),
            false => flaw::show(context, table.suite, run, attacks.iter().copied()).map(Some),
        };
        both(on_old_code, on_new_code)
    }))?;
    let seen = attacks.iter().map(|attack| {
        let mut sum = OldNew { old: Attempts::FAILED, new: Attempts::PASSED };
        for (old, new) in &rounds {
            let old = old.as_ref().map(|old| (old.find(attack), &mut sum.old));
            for (cell, sum) in
                old.into_iter().chain([(new.find(attack, Role::Attack), &mut sum.new)])
            {
                *sum += cell.outcome().map_or(Attempts::UNMEASURED, |outcome| outcome.attempts());
            }
        }
        sum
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
        .then(|| finding.because(repeats_to_settle(sum, significance)))
}

/// Says how many repeats would show, with some room, that these rates differ.
fn repeats_to_settle(seen: OldNew<Attempts>, significance: f64) -> String {
    let settles = |repeats: &u64| {
        let expected = seen.map(|attempts| {
            let failed = (attempts.failed * repeats).div_ceil(attempts.measured().max(1));
            Attempts { failed, passed: repeats - failed, ..Attempts::default() }
        });
        p_value(expected.old, expected.new) <= significance / 5.0
    };
    let tries = format!(
        "it got through {} of {} attempts on the old code, and {} of {} on the new",
        seen.old.failed,
        seen.old.total(),
        seen.new.failed,
        seen.new.total()
    );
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
