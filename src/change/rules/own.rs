//! The project's own test command must pass, with all its steps. It is run as the change has it.

use std::collections::BTreeSet;

use super::context::{Context, Occasion};
use super::row::Table;
use crate::change::facts::{
    Answer, CaseResult, Code, Finding, Narrowing, Outcome, Reason, Results,
};
use crate::change::facts::{Run, Selection, Version};

/// The step of the project's own command that runs the tests.
pub const TEST_STEP: &str = "test";

const TESTS_FAIL: &str = "from its tests on, since one of them is known to fail or is flaky";

/// The results have one case, named after the step that failed. They are empty if the command does
/// nothing that the suites have not done.
pub(super) fn run<'f>(
    context: &Context<'f>,
    version: &Version,
    more: &BTreeSet<String>,
) -> Answer<&'f Results> {
    let suite = context.ordinary_suites().next().map_or(0, |(position, _)| position);
    let without =
        context.policy.left_out.keys().map(ToString::to_string).chain(more.iter().cloned());
    let selection =
        Selection::Own { without: without.collect(), is_forced: may_edit_the_runner(context)? };
    context.facts.run(Run::whole(suite, version, version, Reason::Own).only(selection))
}

/// A suite's flags can hide a fault in the runner's settings or in a helper. For example, a suite
/// chooses its own reporter, and so overlooks one that is missing. Fixtures mostly lie deeper.
fn may_edit_the_runner(context: &Context<'_>) -> Answer<bool> {
    let versions @ [old, new] = [&Version::Old, context.new_version()];
    let edits = context.facts.edits(old, new)?.iter();
    let near_the_top = edits.filter(|file| file.matches('/').count() < 2).cloned().collect();
    Ok(context.change.edited_files.iter().any(|file| file.ends_with("package.json"))
        || context.has_helper(&near_the_top, versions)?)
}

fn failure(results: &Results) -> Option<&CaseResult> {
    results.cases.values().find(|case| case.outcome() != Outcome::Passed)
}

/// The step that runs the tests cannot pass while one of them fails, whatever the settings excuse.
/// A step that has erred reported no test, so it failed before them, as in a type check.
fn fails_by_its_tests(step: &CaseResult, tables: &[Table<'_>]) -> bool {
    let of_runners = |table: &&Table<'_>| {
        !matches!(table.suite.narrowing, Narrowing::Samples | Narrowing::Attacks)
    };
    let mut rows = tables.iter().filter(of_runners).flat_map(|table| &table.rows);
    &*step.name == TEST_STEP
        && step.outcome() == Outcome::Failed
        && rows.any(|row| row.change.is_bad() || row.is_flaky)
}

fn about(context: &Context<'_>, code: Code, step: &CaseResult) -> Finding {
    context.finding(code).about(&step.name).quoting(step.failure.as_deref())
}

pub(super) fn left_out(context: &Context<'_>) -> Vec<Finding> {
    let steps = context.policy.left_out.iter();
    steps
        .map(|(step, cause)| context.finding(Code::LeftOut).about(step).because(&**cause))
        .collect()
}

pub(super) fn findings(context: &Context<'_>, tables: &[Table<'_>]) -> Answer<Vec<Finding>> {
    let mut list = Vec::new();
    let mut without = BTreeSet::new();
    let mut results = run(context, context.new_version(), &without)?;
    if let Some(step) = failure(results).filter(|step| fails_by_its_tests(step, tables)) {
        list.push(context.finding(Code::LeftOut).about(&step.name).because(TESTS_FAIL));
        without.insert(TEST_STEP.to_owned());
        results = run(context, context.new_version(), &without)?;
    }
    list.extend(
        results
            .trouble
            .iter()
            .map(|trouble| context.finding(Code::Unfinished).because(&trouble.text)),
    );
    if let Some(step) = failure(results) {
        let on_base = failure(run(context, &Version::Old, &without)?)
            .is_some_and(|own| own.name == step.name && own.outcome() == step.outcome());
        let finding =
            Finding { is_in_base: Some(on_base), ..about(context, Code::StepFails, step) };
        // The hook speaks only of what the change caused.
        list.extend((!on_base || context.occasion == Occasion::Gate).then_some(finding));
    }
    Ok(list)
}

/// On the unchanged project, each step that fails and reports no test is to be left out.
pub(super) fn trial(context: &Context<'_>, tables: &[Table<'_>]) -> Answer<Vec<Finding>> {
    let (mut without, mut list) = (BTreeSet::new(), Vec::new());
    while let Some(step) = failure(run(context, context.new_version(), &without)?) {
        let is_excused = step.outcome() == Outcome::Erred || fails_by_its_tests(step, tables);
        if !is_excused || !without.insert(step.name.to_string()) {
            list.push(Finding { is_in_base: Some(true), ..about(context, Code::StepFails, step) });
            break;
        }
        list.extend(
            (step.outcome() == Outcome::Erred).then(|| about(context, Code::LeftOut, step)),
        );
    }
    Ok(list)
}
