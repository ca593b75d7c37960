//! Foresees the runs that the rules will ask for, so that a free core can start them early.
//!
//! No verdict rests on a guess here. A wrong guess only wastes a run.

use std::collections::BTreeSet;

use super::context::{Context, Numbered, Occasion};
use super::{canary, own, sealed};
use crate::change::facts::{Answer, Narrowing, Reason, Run, Selection, Version, all, both};
use crate::cif::Text;

pub(super) fn runs(context: &Context<'_>) -> Answer<()> {
    let each_suite = |of_suite: fn(&Context<'_>, Numbered<'_>) -> Answer<()>| {
        all(context.ordinary_suites().map(|suite| of_suite(context, suite)))
    };
    // The longest come first.
    all([
        own::run(context, context.new_version(), &Default::default()).map(drop),
        each_suite(of_attacks).map(drop),
        each_suite(sealed::likely_runs).map(drop),
        canary::runs(context).map(drop),
    ])
    .map(drop)
}

/// A fix mostly has its attack in the one test file that it edits.
fn of_attacks(context: &Context<'_>, (position, suite): Numbered<'_>) -> Answer<()> {
    let (facts, old, new) = (context.facts, &Version::Old, context.new_version());
    let edits = facts.edits(old, new)?;
    if !context.is_fix() || edits.is_empty() || suite.narrowing == Narrowing::Samples {
        return Ok(());
    }
    let run = Run::whole(position, new, old, Reason::ShowFlaw);
    let units = facts.layout(position, new)?.units_of(edits);
    let is_whole = suite.max_failing.is_some() || context.has_helper(edits, [old, new])?;
    let first = if is_whole { run.clone() } else { run.only(Selection::Units(units.clone())) };
    let attacks = || match suite.narrowing {
        _ if suite.repeat > 1 || context.occasion == Occasion::Reminder => Ok(None),
        Narrowing::None => Ok(Some(Selection::All)),
        Narrowing::Names => edited_programs(context, position),
        _ => Ok((units.len() == 1).then(|| Selection::Units(units.clone()))),
    };
    let repeats = attacks().and_then(|selection| {
        let runs = selection.into_iter().map(|selection| run.only(selection));
        let runs = runs
            .flat_map(|run| [run.on(new).again(1, Reason::Luck), run.again(1, Reason::ShowFlaw)]);
        all(runs.map(|run| facts.run(run)))
    });
    both(facts.run(first), repeats).map(drop)
}

/// A test program is mostly named as its source is. Where there is only one, it has the attack.
fn edited_programs(context: &Context<'_>, position: usize) -> Answer<Option<Selection>> {
    let (facts, old) = (context.facts, &Version::Old);
    let base = facts.run(Run::whole(position, old, old, Reason::Base))?;
    let edits = facts.edits(old, context.new_version())?.iter();
    let stems =
        BTreeSet::from_iter(edits.filter_map(|file| file.rsplit('/').next()?.split('.').next()));
    let is_edited = |name: &&Text| name.split("::").any(|own| stems.contains(own));
    let names = base.cases.values().map(|case| &case.name);
    let names = names.filter(|name| base.cases.len() == 1 || is_edited(name));
    let names = BTreeSet::from_iter(names.map(ToString::to_string));
    Ok((!names.is_empty()).then_some(Selection::Units(names)))
}
