//! Suites that the proposer has not seen. No finding names a case of theirs, or quotes their output.

use super::bound;
use super::context::{Context, Numbered};
use super::flaky::is_significant_decline;
use crate::change::facts::{Answer, Code, Finding, OldNew, Reason, Results, Run, Version, both};
use crate::measure::{Rate, Role};

/// Also gives the run on the new code, and the suite's rate if it has a bound.
pub(super) fn findings<'f>(
    context: &Context<'f>,
    (position, suite): Numbered<'_>,
) -> Answer<(Option<Finding>, &'f Results, Option<Rate>)> {
    let run = |code| context.facts.run(Run::whole(position, &Version::Old, code, Reason::HeldOut));
    let (old, new) = both(run(&Version::Old), run(context.new_version()))?;
    let finding = context.finding(Code::HeldOutFails).within(&suite.name);
    let all_must_pass = context.is_fix() && suite.max_failing.is_none();
    // A held-out attack may well crash the old code.
    let is_whole = |results: &Results| results.trouble.is_none() && !results.cases.is_empty();
    if !is_whole(new) || !(all_must_pass || is_whole(old)) {
        let cause = "it gave no whole result; its owner can run its command to see why";
        return Ok((Some(finding.because(cause)), new, None));
    }

    let may_fail = suite.max_failing.is_some() && suite.attacks.is_empty();
    let cases =
        old.cases.keys().chain(new.cases.keys().filter(|case| !old.cases.contains_key(case)));
    let falls_short = cases.clone().filter(|case| {
        let cells = OldNew { old, new }.map(|run| run.cell(**case, Role::Attack));
        match cells.new {
            after if after.passed() => false,
            // The old code may have a case of its own, for a file that it cannot load.
            after if all_must_pass => !after.is_absent() || cells.old.passed(),
            after if after.failed() && may_fail => false,
            after if after.failed() && suite.repeat > 1 => {
                is_significant_decline(cells.map(|cell| cell.attempts()), old.cases.len())
            }
            _ => cells.old.passed(),
        }
    });
    let (count, all) = (falls_short.count(), cases.count());
    let advice = "fix the flaw, and not only the examples that you have seen";
    let finding = (count > 0)
        .then(|| finding.because(format!("{count} of its {all} cases did not pass; {advice}")));
    Ok((finding, new, suite.max_failing.map(|_| bound::rate(suite, [old, new, new]))))
}
