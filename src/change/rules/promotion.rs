//! A change's own ledger is only the proposer's word, so each promotion that it adds is shown again.

use std::collections::BTreeSet;

use super::context::{Attacks, Context};
use super::flaw;
use super::memory::Standing;
use super::row::{Row, Table};
use crate::change::facts::{
    Answer, CaseId, Code, Commit, Era, Finding, Promotion, Reason, Reseal, Run, SETTINGS_FILE,
    Version, all, both,
};
use crate::json::Digest;
use crate::measure::Role;

/// Whether some case shows the flaw which this promotion says it fixed.
pub(crate) fn is_shown(promotion: &Promotion, tables: &[Table<'_>]) -> bool {
    let added: BTreeSet<_> = promotion.added().map(|attack| attack.fingerprint).collect();
    // Fingerprints are preferred to names, since an earlier fix on the branch may have the same names.
    let adds_what_it_shows = own_cases(promotion).next().is_some();
    let is_its_own = |case: &CaseId| {
        added.contains(&case.fingerprint)
            || (!adds_what_it_shows && promotion.shown().contains(&case.name))
    };
    tables
        .iter()
        .any(|table| table.rows.iter().any(|row| table.shows_flaw(row) && is_its_own(&row.id)))
}

/// Where the fix is now, of a promotion that one of the branch's commits recorded.
pub(crate) enum Whereabouts {
    Here,
    InBase,
    Gone,
    Unknown,
}

/// Asks the tests that were committed with the promotion, since today's may be renamed or removed.
pub(crate) fn whereabouts(
    context: &Context<'_>,
    promotion: &Promotion,
    tables: &[Table<'_>],
) -> Answer<Whereabouts> {
    let attacks = Attacks::of(&[promotion]);
    let is_open =
        |row: &Row<'_>| attacks.claims(&row.id) && row.beats_old_code() && row.change.failed();
    if promotion.adopted().is_some() || !context.change.code.differ() {
        let is_gone = promotion.adopted().is_none()
            || tables.iter().flat_map(|table| &table.rows).any(is_open);
        return Ok(if is_gone { Whereabouts::Gone } else { Whereabouts::Unknown });
    }
    let Some(origin) = context.facts.origins(promotion.mark, Era::Unmerged)?.first() else {
        return Ok(Whereabouts::Unknown);
    };
    let (tests, cases) = (Version::At(origin.clone()), Vec::from_iter(own_cases(promotion)));
    let mut seen = Vec::new();
    for table in tables {
        let run = |code| {
            let selection = context.select(table.numbered(), &tests, &cases)?;
            let run = Run::whole(table.position, &tests, code, Reason::Sealed).only(selection);
            flaw::show(context, table.suite, run, &cases)
        };
        let (old, new) = both(run(&Version::Old), run(context.new_version()))?;
        seen.extend(cases.iter().map(|case| [old.find(case), new.find(case)]));
    }
    seen.retain(|cells| cells.iter().any(|cell| cell.seen().is_some()));
    Ok(match seen.iter().find(|[old, _]| !old.passed()) {
        _ if seen.iter().any(|[old, new]| old.failed() && new.passed()) => Whereabouts::Here,
        Some([_, new]) if new.failed() => Whereabouts::Gone,
        None if !seen.is_empty() && has_bases_suites(context)? => Whereabouts::InBase,
        _ => Whereabouts::Unknown,
    })
}

/// The attacks that it newly stopped and added to memory.
fn own_cases(promotion: &Promotion) -> impl Iterator<Item = CaseId> {
    promotion.added().filter(|attack| promotion.shown().contains(&attack.name))
}

/// Whether today's version of each of its attacks is seen to pass on the old code.
pub(crate) fn passes_on_base(
    context: &Context<'_>,
    promotion: &Promotion,
    tables: &[Table<'_>],
) -> Answer<bool> {
    let can_fail = has_bases_suites(context)?;
    Ok(promotion.shown().iter().all(|name| {
        let mut rows = tables.iter().flat_map(|table| &table.rows);
        rows.any(|row| {
            row.id.name == *name && (row.base.passed() || (can_fail && row.old_code.passed()))
        })
    }))
}

/// Under a command that the change has edited, an attack may pass on any code.
fn has_bases_suites(context: &Context<'_>) -> Answer<bool> {
    Ok(!context.facts.edits(&Version::Old, context.new_version())?.contains(SETTINGS_FILE))
}

pub(crate) fn finding(
    context: &Context<'_>,
    promotion: &Promotion,
    tables: &[Table<'_>],
) -> Option<Finding> {
    let finding = context.finding(Code::PromotionUnshown).of_fix(promotion.message());
    if promotion.sealed.is_none() {
        let index = promotion.index;
        let cause = format!("decision {index} is not a measured one, so it cannot be judged again");
        return Some(finding.because(cause));
    }
    let finding = finding.because("it does not fail on the old code and pass on the new");
    (!is_shown(promotion, tables))
        .then(|| Finding { case: promotion.shown().first().cloned(), ..finding })
}

/// Gives each attack whose line was committed with other tests than the ones that are being
/// checked. Those tests would become the sealed ones.
pub(crate) fn stale_seals<'s, 'f>(
    context: &Context<'_>,
    (promotions, reseals): (&[&Promotion], &[Reseal]),
    tables: &[Table<'_>],
    standings: &'s [Standing<'f>],
) -> Answer<Vec<&'s Standing<'f>>> {
    let added: Vec<(_, BTreeSet<_>)> =
        promotions.iter().map(|promotion| (promotion, promotion.added().collect())).collect();
    let stale = standings.iter().map(|standing| {
        let (Some(case), id) = (&standing.present_as, &standing.attack.id) else { return Ok(None) };
        let marks = match reseals.iter().rfind(|reseal| reseal.attack == id.fingerprint) {
            Some(reseal) => vec![(reseal.mark, None)],
            None => {
                let own = added.iter().filter(|(promotion, added)| {
                    added.contains(id) || promotion.shown().contains(&id.name)
                });
                own.map(|(promotion, _)| (promotion.mark, promotion.adopted_tests())).collect()
            }
        };
        let sound = all(marks.into_iter().map(|seal| seals_soundly(context, tables, seal, case)))?;
        Ok(sound.contains(&false).then_some(standing))
    });
    Ok(all(stale)?.into_iter().flatten().collect())
}

/// The test in the seal's commit must be today's test, or must also fail without the fix and pass with it.
fn seals_soundly(
    context: &Context<'_>,
    tables: &[Table<'_>],
    (mark, adopted): (Digest, Option<Commit>),
    case: &CaseId,
) -> Answer<bool> {
    let (facts, new) = (context.facts, context.new_version());
    for origin in facts.origins(mark, Era::Branch)? {
        let tests = Version::Sealed { tests: origin.clone(), settings: origin.clone() };
        let edits = facts.edits(&tests, new)?;
        // An adopted commit has the tests, so only the settings come from this one.
        if adopted.is_some() {
            match edits.contains(SETTINGS_FILE) {
                true => return Ok(false),
                false => continue,
            }
        }
        for table in tables.iter().filter(|_| !edits.is_empty()) {
            let Some(row) = table.rows.iter().find(|row| row.id == *case) else { continue };
            let layout = facts.layout(table.position, new)?;
            let is_as_sealed = !context.has_helper(edits, [&tests, new])?
                && layout
                    .unit_of(&case.name)
                    .is_some_and(|unit| !layout.units_of(edits).contains(unit));
            if is_as_sealed {
                continue;
            }
            let selection = context.select(table.numbered(), &tests, [case])?;
            let run = Run::whole(table.position, &tests, new, Reason::Sealed).only(selection);
            let shows_flaw = || {
                Answer::Ok(
                    flaw::show(
                        context,
                        table.suite,
                        run.on(&Version::Old).again(0, Reason::ShowFlaw),
                        [case],
                    )?
                    .find(case)
                    .failed(),
                )
            };
            // The owner approves a new seal by today's test, so only that one may become the seal.
            let will_do = facts.run(run.clone())?.find(case, Role::Attack).passed()
                && if table.shows_flaw(row) { shows_flaw()? } else { context.is_fix() };
            if !will_do {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
