//! Foresees the runs that the rules will ask for, so that a free core can start them early.
//!
//! No verdict rests on a guess here. A wrong guess only wastes a run.

use super::context::{Context, Numbered, Occasion};
use super::{canary, own, sealed};
use crate::change::facts::{Answer, Narrowing, Reason, Run, Selection, Version, all, both};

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
    if suite.max_failing.is_some() || context.has_helper(edits, [old, new])? {
        return facts.run(run).map(drop);
    }
    let is_repeated = units.len() == 1 && suite.repeat == 1 && context.occasion == Occasion::Gate;
    let run = run.only(Selection::Units(units));
    let repeats = [run.on(new).again(1, Reason::Luck), run.again(1, Reason::ShowFlaw)];
    let repeats = repeats.into_iter().filter(|_| is_repeated).map(|run| facts.run(run));
    both(facts.run(run), all(repeats)).map(drop)
}
