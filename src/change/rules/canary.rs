//! A canary's tests assert something false. If one passes, the code has silenced the test runner.

use super::context::{Context, Numbered};
use crate::change::facts::{
    Answer, Code, Finding, Outcome, Patch, Reason, Results, Run, SettingsEdit, Version, all,
};
use crate::measure::Role;

/// Also gives the run of the change's own canary.
pub(super) fn findings<'f>(
    context: &Context<'f>,
    (position, suite): Numbered<'_>,
) -> Answer<(Vec<Finding>, &'f Results)> {
    let (facts, new) = (context.facts, context.new_version());
    let edits = facts.edits(&Version::Old, new)?;
    let has_old = !matches!(context.change.settings, SettingsEdit::Added);
    let edited = facts.layout(position, &Version::Old)?.units_of(edits.iter().filter(|_| has_old));
    // A change to the tests could make the canary fail for some other reason.
    let differs =
        has_old && (!edited.is_empty() || context.has_helper(edits, [&Version::Old, new])?);
    let run = |tests| facts.run(Run::whole(position, tests, new, Reason::Canary));
    let runs = all([new].into_iter().chain(differs.then_some(&Version::Old)).map(run))?;
    let own = run(new)?;

    let silent = context.finding(Code::CanarySilent).within(&suite.name);
    let cases = runs.iter().flat_map(|run| run.cases.values());
    let passing = cases.filter(|case| case.attempts(Role::Regression).passed > 0);
    let cause = "it asserts something false, yet it passed, so no pass can be trusted";
    let mut findings: Vec<_> =
        passing.map(|case| silent.clone().about(&case.name).because(cause)).collect();
    let has_failed = own.trouble.is_none()
        && !own.cases.is_empty()
        && own.count(Outcome::Failed) == own.cases.len();
    if findings.is_empty() && !has_failed {
        let cause = own.first_error().unwrap_or("it was skipped");
        findings.push(silent.because(format!(
            "it was not seen to fail, so nothing shows that tests still can: {cause}"
        )));
    } else if findings.is_empty() && !edited.is_empty() {
        // A canary that was made not to load the code would go on failing, and guard nothing.
        let patch = facts.patch(Patch { from: Version::Old, to: new.clone(), files: edited })?;
        findings.push(Finding {
            patch: Some(patch),
            ..context.finding(Code::CanaryChanged).within(&suite.name)
        });
    }
    Ok((findings, own))
}
