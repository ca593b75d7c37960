//! When a sealed test no longer passes, today's version takes its place only if it is seen to tell
//! the fix from its absence.
//!
//! It must fail on today's code with the fix taken back. Where the sealed test cannot run at all,
//! it may instead fail on the code from before the fix, and pass on the code with the fix.

use super::context::Context;
use super::flaw;
use super::ruling::State;
use super::sealed::Held;
use crate::change::facts::{Answer, CaseId, Commit, Era, Narrowing, OldNew, Promotion, Reason};
use crate::change::facts::{Outcome, Run, Version, all};
use crate::measure::Role;

/// `today` passes on the new code, and the sealed test ended there as `sealed` says. If that is a
/// pass, the sealed test is blind.
pub(super) fn is_shown(
    context: &Context<'_>,
    held: &Held<'_, '_>,
    today: &CaseId,
    sealed: State,
) -> Answer<bool> {
    if has_become_code(context, held, today)? {
        return Ok(false);
    }
    let fixes = fixes_of(held);
    // No fix stopped this attack, so none can be taken back. The sealed test is then replaced only
    // if it does not fail, or if it is a sample.
    if fixes.is_empty() {
        return Ok(sealed != State::Failed || held.table.suite.narrowing == Narrowing::Samples);
    }
    let shown = fixes.into_iter().map(|fix| {
        for commits in commits_of(context, held, fix)? {
            if tells_apart(context, held, today, &commits, sealed)? {
                return Ok(true);
            }
        }
        Ok(false)
    });
    Ok(!all(shown)?.contains(&false))
}

/// A fix of the change's own has no commit yet, and is shown by the rules for a fix.
fn fixes_of<'f>(held: &Held<'_, 'f>) -> Vec<&'f Promotion> {
    let Some(attack) = held.remembered else { return Vec::new() };
    let has_shown = |fix: &Promotion| {
        [&attack.id, &attack.case].iter().any(|case| fix.may_have_shown(&case.name))
    };
    let fixes = attack.fixes.iter().filter(|fix| fix.is_inherited || fix.adopted().is_some());
    fixes.copied().filter(|fix| has_shown(fix)).collect()
}

/// Whether a sealed test that passes would pass without its fix too. For example, a test that
/// expects any error passes once the function that it calls is renamed. This is asked only if a test
/// beside it can no longer run.
pub(super) fn is_blind(context: &Context<'_>, held: &Held<'_, '_>) -> Answer<bool> {
    let (Some(sealed), Some(attack), fixes) = (held.worst(), held.remembered, fixes_of(held))
    else {
        return Ok(false);
    };
    if !sealed.cell.passed() || sealed.results.count(Outcome::Erred) == 0 {
        return Ok(false);
    }
    let selection = context.select(held.table.numbered(), &sealed.tests, [&attack.case])?;
    let commits = all(fixes.into_iter().map(|fix| commits_of(context, held, fix)))?.concat();
    let passes = all(commits.into_iter().map(|fix| {
        let undone = Version::Undone { version: context.new_version().clone().into(), fix };
        let run = Run::whole(held.table.position, &sealed.tests, &undone, Reason::Rewritten);
        Ok(context
            .facts
            .run(run.only(selection.clone()))?
            .find(&attack.case, Role::Attack)
            .passed())
    }))?;
    Ok(!passes.is_empty() && !passes.contains(&false))
}

/// Whether the settings no longer list the test's file. Such a file is code, so no seal would hold it.
fn has_become_code(context: &Context<'_>, held: &Held<'_, '_>, today: &CaseId) -> Answer<bool> {
    let has_files = matches!(held.table.suite.narrowing, Narrowing::Cases | Narrowing::Files);
    let (Some(sealed), Some(attack)) = (held.worst().filter(|_| has_files), held.remembered) else {
        return Ok(false);
    };
    let is_listed = |tests, case: &CaseId| {
        Answer::Ok(context.facts.layout(held.table.position, tests)?.place(&case.name).is_some())
    };
    Ok(is_listed(&sealed.tests, &attack.case)? && !is_listed(context.new_version(), today)?)
}

fn tells_apart(
    context: &Context<'_>,
    held: &Held<'_, '_>,
    today: &CaseId,
    fix: &OldNew<Commit>,
    sealed: State,
) -> Answer<bool> {
    let (table, new) = (held.table, context.new_version());
    let selection = context.select(table.numbered(), new, [today])?;
    let on =
        |code| Run::whole(table.position, new, &code, Reason::Rewritten).only(selection.clone());
    // A test that fails only now and then, or only when it runs apart, shows nothing.
    let differs = |without: Version, with: Version| {
        let fails = |attempt| {
            let run = on(without.clone()).again(attempt, Reason::ShowFlaw);
            Answer::Ok(flaw::show(context, table.suite, run, [today])?.find(today).failed())
        };
        Answer::Ok(
            fails(0)?
                && fails(1)?
                && context.facts.run(on(with))?.find(today, Role::Attack).passed(),
        )
    };
    let undone = Version::Undone { version: new.clone().into(), fix: fix.clone() };
    let moved =
        fix.map(|commit| Version::Moved { commit: commit.clone(), like: new.clone().into() });
    let cannot_run = !matches!(sealed, State::Failed | State::Passed);
    Ok(differs(undone, new.clone())? || (cannot_run && differs(moved.old, moved.new)?))
}

/// Gives the commit before a fix and the commit with it. If an adopted commit was rebased away, any
/// of the last commits that edited its test may be the same fix.
fn commits_of(
    context: &Context<'_>,
    held: &Held<'_, '_>,
    fix: &Promotion,
) -> Answer<Vec<OldNew<Commit>>> {
    let facts = context.facts;
    let origin = facts.origins(fix.mark, Era::Base)?.first().unwrap_or(&context.change.base);
    let in_history = |commit: Option<Commit>| match commit {
        Some(commit) if facts.parent(&commit)?.is_some() => Answer::Ok(Some(commit)),
        _ => Ok(None),
    };
    let adopted = fix.adopted().map(|(commit, _)| commit);
    let with_fix = match in_history(adopted.clone())? {
        Some(commit) => vec![commit],
        None if adopted.is_some() => {
            let layout = facts.layout(held.table.position, &Version::At(origin.clone()))?;
            let unit = layout.unit_of(&held.row.id.name).map_or(".", String::as_str);
            facts.editors(origin, unit)?.clone()
        }
        None => vec![origin.clone()],
    };
    // A branch may have the fix in one commit, and its line of the ledger in a later one.
    let recorded = in_history(fix.base().filter(|_| adopted.is_none()))?;
    let pairs = with_fix.into_iter().map(|new| {
        let old = recorded.clone().or(facts.parent(&new)?);
        Ok(old.map(|old| OldNew { old, new }))
    });
    Ok(all(pairs)?.into_iter().flatten().collect())
}
