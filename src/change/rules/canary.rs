//! A canary's tests assert something false. If one passes, the code has silenced the test runner.

use std::collections::BTreeSet;

use super::context::{Context, Numbered};
use crate::change::facts::{Answer, Code, Finding, Outcome, Patch, Reason, Results, Run};
use crate::change::facts::{SettingsEdit, Suite, Version, all, both};
use crate::measure::{Role, SuiteKind};

/// One canary's runs on the new code.
pub(super) struct Runs<'f> {
    pub suite: &'f Suite,
    pub own: &'f Results,
    /// The base's canary is run too, if the change could make its own fail for another reason.
    old: Option<&'f Results>,
    edited: BTreeSet<String>,
}

pub(super) fn runs<'f>(context: &Context<'f>) -> Answer<Vec<Runs<'f>>> {
    let (facts, new) = (context.facts, context.new_version());
    let has_old = !matches!(context.change.settings, SettingsEdit::Added);
    let of_suite = |(position, suite): Numbered<'f>| {
        let edits = facts.edits(&Version::Old, new)?;
        let edited =
            facts.layout(position, &Version::Old)?.units_of(edits.iter().filter(|_| has_old));
        let differs =
            has_old && (!edited.is_empty() || context.has_helper(edits, [&Version::Old, new])?);
        let run = |tests| Run::whole(position, tests, new, Reason::Canary);
        let old = differs.then(|| facts.settled_run(run(&Version::Old))).transpose();
        let (own, old) = both(facts.run(run(new)), old)?;
        Ok(Runs { suite, own, old, edited })
    };
    all(context.policy.suites_of(SuiteKind::Canary).map(of_suite))
}

impl Runs<'_> {
    pub fn findings(&self, context: &Context<'_>) -> Answer<Vec<Finding>> {
        let Self { suite, own, old, edited } = self;
        let silent = context.finding(Code::CanarySilent).within(&suite.name);
        let cases = old.iter().chain([own]).flat_map(|run| run.cases.values());
        let passing = cases.filter(|case| case.attempts(Role::Regression).passed > 0);
        let cause = "it asserts something false, yet it passed, so no pass can be trusted";
        let mut findings: Vec<_> =
            passing.map(|case| silent.clone().about(&case.name).because(cause)).collect();
        let has_failed = own.trouble.is_none()
            && !own.cases.is_empty()
            && own.count(Outcome::Failed) == own.cases.len();
        if findings.is_empty() && !has_failed {
            let cause = own
                .first_error()
                .unwrap_or("it was skipped, or a filter of the runner's left it out");
            findings.push(silent.because(format!(
                "it was not seen to fail, so nothing shows that tests still can: {cause}"
            )));
        } else if findings.is_empty() && !edited.is_empty() {
            // A canary that no longer loads the code would still fail, and so would guard nothing.
            let (to, files) = (context.new_version().clone(), edited.clone());
            let patch = Some(context.facts.patch(Patch { from: Version::Old, to, files })?);
            findings.push(Finding {
                patch,
                ..context.finding(Code::CanaryChanged).within(&suite.name)
            });
        }
        Ok(findings)
    }
}
