//! An attack that was stopped stays stopped, with or without approval, unless it is retired.

use std::collections::BTreeSet;

use super::context::Context;
use super::row::{CaseRole, Row, Table};
use super::sealed::{self, Held, Sealed};
use crate::change::facts::{
    Answer, CaseId, Code, Finding, Narrowing, Outcome, Patch, Promotion, Reason,
};
use crate::change::facts::{Remembered, Results, Run, Version, Weight, all};
use crate::measure::{Attempts, Role};

/// What became of a remembered attack.
pub(crate) struct Standing<'f> {
    pub attack: &'f Remembered<'f>,
    pub code: Code,
    /// These are from the run that the code rests on.
    pub attempts: Attempts,
    /// The case that stands for it in the new tests, if one does and passes.
    pub present_as: Option<CaseId>,
}

pub(super) fn findings<'f>(
    context: &Context<'f>,
    tables: &[Table<'f>],
) -> Answer<(Vec<Finding>, Vec<Standing<'f>>)> {
    let mut held = sealed::remembered(context, tables)?;
    let remembered: BTreeSet<_> =
        held.iter().map(|held| (held.table.position, held.row.id.fingerprint)).collect();
    for table in tables {
        let rows = table.rows.iter().filter(|row| {
            row.role == CaseRole::Held && !(row.old_tests.passed() && row.change.passed())
        });
        let rows = rows.filter(|row| !remembered.contains(&(table.position, row.id.fingerprint)));
        held.extend(rows.map(|row| Held {
            remembered: None,
            table,
            row: row.clone(),
            sealed: Vec::new(),
        }));
    }
    let (mut findings, mut standings) = (Vec::new(), Vec::<(Weight, Standing<'_>)>::new());
    for (held, (finding, attempts, present_as)) in
        held.iter().zip(all(held.iter().map(|held| rule_on(context, held)))?)
    {
        if let Some(attack) = held.remembered {
            // A namesake in another suite stands in for nothing, so the worst ruling counts.
            let ruling =
                (finding.weight, Standing { attack, code: finding.code, attempts, present_as });
            let earlier = standings.pop_if(|(_, earlier)| earlier.attack.id == attack.id);
            standings
                .push(earlier.filter(|(weight, _)| *weight >= finding.weight).unwrap_or(ruling));
        }
        findings.push(finding);
    }
    Ok((findings, standings.into_iter().map(|(_, standing)| standing).collect()))
}

fn rule_on(
    context: &Context<'_>,
    held: &Held<'_, '_>,
) -> Answer<(Finding, Attempts, Option<CaseId>)> {
    let Held { remembered, table, row, .. } = held;
    let today = in_new_tests(held);
    let by_base = Sealed { tests: Version::Old, run: table.old_tests, cell: row.old_tests };
    // Any failure counts. Short of one, the sealed tests have the word, and the base's if there are none.
    let mut present = held.sealed.iter().filter(|sealed| !sealed.lacks_it());
    let failed = held.sealed.iter().chain([&by_base]).find(|sealed| sealed.cell.failed());
    let worst = failed
        .or(present.clone().find(|sealed| !sealed.cell.passed()))
        .or(present.next())
        .unwrap_or(&by_base);
    let is_own = remembered.is_some_and(|attack| attack.seals.is_empty());

    let code = match today.change {
        change if change.failed() => Code::Reopened,
        change if change.passed() && is_own => Code::StillStopped,
        _ if is_own => Code::AttackLost,
        change if worst.cell.failed() => {
            match change.passed() && shows_same_flaw(context, held, &today.id, worst)? {
                true => Code::AttackRewritten,
                false => Code::Reopened,
            }
        }
        _ if worst.cell.passed() && row.base.passed() && !row.change.passed() => Code::AttackMoved,
        _ if worst.cell.passed() => Code::StillStopped,
        change if change.passed() && shows_same_flaw(context, held, &today.id, worst)? => {
            Code::SealUnfit
        }
        _ => Code::AttackLost,
    };
    let name = remembered.map_or(&row.id.name, |attack| &attack.id.name);
    let detail = today
        .change
        .failure()
        .or(worst.cell.failure())
        .or(worst.run.first_error().filter(|_| worst.cell.seen().is_none()));
    let mut finding = context
        .finding_about(code, table.suite, name)
        .quoting(detail)
        .of_fix(remembered.and_then(Remembered::message));

    // An attack may be dropped with a reason. One that the new tests show to get through may not,
    // unless its suite has a bound on failures and the fix waives it.
    let (waiver, settled) = (context.waivers.reason_for(name), context.policy.retired.get(name));
    let proposed = context.change.proposed().and_then(|proposed| proposed.retired.get(name));
    let reason = match today.change {
        change if change.failed() => waiver.filter(|_| table.is_bounded()),
        change if change.passed() && code == Code::StillStopped => None,
        _ => settled.or(proposed).cloned().or(waiver),
    };
    if let Some(reason) = reason {
        let is_settled = settled.is_some() && !today.change.failed();
        let weight = if is_settled { Weight::Silent } else { Weight::NeedsApproval };
        finding = Finding { code: Code::Retired, weight, waiver: Some(reason), ..finding };
    } else if finding.weight == Weight::NeedsApproval && table.suite.narrowing != Narrowing::Samples
    {
        finding.patch = Some(patch(context, held, &worst.tests, &today.id)?);
    }
    let rests_on_today =
        today.change.failed() || is_own || matches!(code, Code::AttackRewritten | Code::SealUnfit);
    let attempts = if rests_on_today { today.change } else { worst.cell }.attempts();
    Ok((finding, attempts, today.change.passed().then(|| today.id.clone())))
}

/// Finds the attack in the new tests: as itself, as the change's reseal names it, or as the one
/// new case that has its name in another file.
fn in_new_tests<'h, 'f>(held: &'h Held<'_, 'f>) -> &'h Row<'f> {
    let Some(attack) = held.remembered.filter(|_| held.row.change.seen().is_none()) else {
        return &held.row;
    };
    let title = |case: &'h CaseId| case.name.rsplit("::").next();
    let rows = held.table.rows.iter().filter(|row| row.change.seen().is_some());
    let successor = rows.clone().find(|row| Some(&row.id) == attack.successor.as_ref());
    let mut moved =
        rows.filter(|row| row.base.is_absent() && title(&row.id) == title(&held.row.id));
    successor.or(moved.next().filter(|_| moved.next().is_none())).unwrap_or(&held.row)
}

/// A sealed version fails or no longer runs, and today's passes. Today's may have been changed on
/// purpose, or may have been weakened to hide that the flaw is back.
///
/// It must not pass on the code from before any of its fixes. It must pass on the code with each,
/// or else it could be failing for some other reason. That is excused only where the behaviour that
/// it tests has changed: with this change, or before it.
fn shows_same_flaw(
    context: &Context<'_>,
    held: &Held<'_, '_>,
    today: &CaseId,
    sealed: &Sealed<'_>,
) -> Answer<bool> {
    let run = |tests: &Version, case: &CaseId, code: &Version| {
        let selection = context.select(held.table.numbered(), tests, [case])?;
        context
            .facts
            .run(Run::whole(held.table.position, tests, code, Reason::Rewritten).only(selection))
    };
    let passes_on = |code: &Version| {
        Answer::Ok(run(context.new_version(), today, code)?.find(today, Role::Attack).passed())
    };
    // To overrule a sealed test that fails, it must itself fail, and not only for want of fitting that code.
    let shows_flaw_in = |code: &Version| {
        let (results, has_pass) = (run(context.new_version(), today, code)?, |run: &Results| {
            run.count(Outcome::Passed) > 0
        });
        let (cell, fits) =
            (results.find(today, Role::Attack), has_pass(results) || !has_pass(sealed.run));
        Answer::Ok(if sealed.cell.failed() { cell.failed() && fits } else { !cell.passed() })
    };
    let Some(attack) = held.remembered else { return shows_flaw_in(&Version::Old) };
    let mut passes_with_each = true;
    for fix in &attack.fixes {
        // A fix of this change's own has no commit yet.
        let Some((before, after)) = code_around(context, fix)? else { continue };
        if !shows_flaw_in(&before)? {
            return Ok(false);
        }
        passes_with_each &= passes_on(&after)?;
    }
    Ok(passes_with_each
        || !passes_on(&Version::Old)?
        || !run(&sealed.tests, &attack.case, &Version::Old)?
            .find(&attack.case, Role::Attack)
            .passed())
}

/// Gives the code from before a fix, and the code with it.
fn code_around(context: &Context<'_>, fix: &Promotion) -> Answer<Option<(Version, Version)>> {
    let Some(origin) = sealed::origins(context, &fix.seal())?.into_iter().next() else {
        return Ok(None);
    };
    // A rebase may have left the recorded commit out of the history.
    let recorded = match fix.base() {
        Some(base) if context.facts.parent(&base)?.is_some() => Some(base),
        _ => context.facts.parent(&origin)?,
    };
    // With no commit before it, the code with the fix stands for both, and no test fails only on one.
    Ok(Some((Version::At(recorded.unwrap_or(origin.clone())), Version::At(origin))))
}

/// Shows how the attack's test has changed since it was sealed.
fn patch(
    context: &Context<'_>,
    held: &Held<'_, '_>,
    sealed: &Version,
    today: &CaseId,
) -> Answer<String> {
    let (facts, suite, new) = (context.facts, held.table.position, context.new_version());
    let mut files = facts.edits(sealed, new)?.clone();
    let own = [
        facts.layout(suite, sealed)?.unit_of(&held.row.id.name),
        facts.layout(suite, new)?.unit_of(&today.name),
    ];
    let is_own = |file: &String| own.iter().flatten().any(|unit| file.starts_with(unit.as_str()));
    // If its file is gone, the others show where it went.
    if own.iter().all(Option::is_some) && files.iter().any(is_own) {
        files.retain(is_own);
    }
    facts.patch(Patch { from: sealed.clone(), to: new.clone(), files })
}
