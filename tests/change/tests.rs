//! The ordinary tests: red is red, and none is lost.

use immune_forge::change::{Narrowing, Occasion};

use crate::project::Mishap::*;
use crate::project::{LENIENT, Quirk, Test, test};
use crate::repository::Repository;
use crate::story::{project, summary};

fn feature() -> Test {
    test("feature", &["feature"])
}

fn with(test: Test) -> Repository {
    project(&[("tests/b", test)])
}

#[test]
fn any_failure_stops_a_change() {
    with(feature())
        .code(&["-feature"])
        .checked("FAILED, BROKE! feature")
        .hooked("FAILED, BROKE! feature");
    with(feature().or(Errs)).code(&["-feature"]).checked("FAILED, BROKE! feature");
    with(feature().or(Crashes))
        .code(&["-feature"])
        .checked("FAILED, UNFINISHED!")
        .hooked("FAILED, UNFINISHED!");
    with(feature()).put("tests/a", test("new", &["more"])).checked("FAILED, NEW_FAILURE! new");
    with(feature())
        .put("tests/a", test("new", &[]).with(Quirk::Pollutes))
        .checked("FAILED, BROKE! feature");
    project(&[])
        .remove("plain")
        .checked("FAILED, UNFINISHED!, TEST_REMOVED plain")
        .hooked("FAILED, UNFINISHED!, TEST_REMOVED plain")
        .merged()
        .hooked("PASSED");
    with(feature())
        .fix()
        .put("tests/a", test("new", &["!fix"]))
        .judged("REJECTED, BROKE! new, STOPPED attack");
    with(feature())
        .fix()
        .put("tests/a", test("new", &["!fix"]).or(IsSkipped))
        .judged("REJECTED, BROKE! new, STOPPED attack");
    assert!(with(feature()).code(&["no runner"]).merged().judge(&[], &[]).is_err());
    with(feature()).code(&["no runner"]).checked("FAILED, UNFINISHED!");
}

#[test]
fn a_failure_of_the_base_stops_all_but_the_hook_until_it_is_listed() {
    let red = || with(test("old", &["more"]));
    red().checked("FAILED, FAILS_ON_BASE! old").hooked("PASSED");
    red()
        .list("*old")
        .checked("NEEDS_APPROVAL, FAILS_ON_BASE? old, SETTINGS_CHANGED?")
        .merged()
        .checked("PASSED")
        .fixed();
    red().list("*other").checked("FAILED, FAILS_ON_BASE! old, SETTINGS_CHANGED?");
    red().code(&["more"]).checked("PASSED, MENDED old");
    red()
        .remove("old")
        .checked("PASSED")
        .fix()
        .judged("REJECTED, FAILS_ON_BASE! old, STOPPED attack");
    red().list("*old").merged().remove("old").fix().judged("PROMOTED, STOPPED attack");
    red().remove("old").code(&["more"]).fix().judged("PROMOTED, STOPPED attack");
    red().fix().judged_with(&[], &["*old=later"], "PROMOTED, FAILS_ON_BASE? old, STOPPED attack");
    red().fix().list("*old").judged("PROMOTED, FAILS_ON_BASE? old, STOPPED attack, BASE_SETTINGS");
    assert!(red().fix().judge(&[], &["*typo=later"]).is_err());
}

#[test]
fn a_listed_test_is_protected_while_it_passes() {
    with(feature()).list("*").merged().code(&["-feature"]).checked("FAILED, BROKE! feature");
    with(feature())
        .list("*")
        .merged()
        .list("*x")
        .code(&["-feature"])
        .checked("FAILED, BROKE! feature, SETTINGS_CHANGED?");
    with(feature())
        .list("*")
        .code(&["-feature"])
        .checked("NEEDS_APPROVAL, BROKE? feature, SETTINGS_CHANGED?");
    with(feature())
        .list("*")
        .code(&["-feature"])
        .fix()
        .judged("REJECTED, BROKE! feature, STOPPED attack, BASE_SETTINGS");
    with(feature())
        .list("*")
        .fix()
        .code(&["-fix"])
        .judged("REJECTED, STILL_OPEN! attack, BASE_SETTINGS");
}

#[test]
fn a_test_that_no_longer_runs_and_is_still_written_is_lost() {
    with(feature())
        .put("tests/b", test("focused", &[]).with(Quirk::Only))
        .checked("NEEDS_APPROVAL, TEST_LOST? plain, TEST_LOST? feature");
    for mishap in [Vanishes, IsSkipped] {
        with(feature().or(mishap))
            .code(&["-feature"])
            .checked("NEEDS_APPROVAL, TEST_LOST? feature");
        with(feature().or(mishap))
            .code(&["-feature"])
            .fix()
            .judged("REJECTED, TEST_LOST! feature, STOPPED attack");
    }
    with(feature())
        .put("tests/a", test("plain", &[]).with(Quirk::Only))
        .checked("NEEDS_APPROVAL, TEST_LOST? feature");
    with(feature())
        .remove("feature")
        .checked("PASSED, TEST_REMOVED feature")
        .code(&["-feature"])
        .checked("PASSED, CHANGED feature")
        .put("tests/b", test("later", &["more"]).or(IsSkipped))
        .checked("NEEDS_APPROVAL, TEST_LOST? feature, SKIPPED later");
    with(feature())
        .remove("feature")
        .code(&["-feature"])
        .fix()
        .judged("REJECTED, CHANGED! feature, STOPPED attack")
        .judged_with(&[], &["*feature=gone"], "PROMOTED, CHANGED? feature, STOPPED attack")
        .checked("NEEDS_APPROVAL, CHANGED? feature, STOPPED attack");
    with(feature())
        .code(&["-feature"])
        .edit(|it| it.project.helper = LENIENT)
        .checked("PASSED, CHANGED feature");
    with(feature())
        .put("tests/c", feature())
        .checked("PASSED, TEST_REMOVED feature")
        .code(&["hide tests/c"])
        .checked("NEEDS_APPROVAL, TEST_LOST? feature, FILE_NOT_RUN?");
    with(test("later", &["more"]).or(IsSkipped))
        .checked("PASSED, SKIPPED later")
        .hooked("PASSED")
        .code(&["more"])
        .checked("PASSED");
}

#[test]
fn where_files_are_not_known_only_an_edit_of_the_tests_explains_a_loss() {
    let start = || {
        with(feature().or(Vanishes))
            .edit(|it| it.policy.suites[0].narrowing = Narrowing::None)
            .clone()
    };
    start().remove("feature").checked("PASSED, TEST_REMOVED feature");
    start().code(&["-feature"]).checked("NEEDS_APPROVAL, TEST_LOST? feature");
    start()
        .code(&["-feature"])
        .put("tests/a", test("new", &[]))
        .checked("NEEDS_APPROVAL, TEST_LOST? feature");
}

#[test]
fn namesakes_are_counted() {
    let twins = |other: Test| project(&[("tests/b", feature().or(IsSkipped)), ("tests/b", other)]);
    twins(test("feature", &["more"])).checked("FAILED, FAILS_ON_BASE! feature");
    twins(test("feature", &["more"]).or(IsSkipped))
        .checked("PASSED")
        .code(&["-feature"])
        .checked("NEEDS_APPROVAL, TEST_LOST? feature");
    twins(test("feature", &[])).code(&["-feature"]).checked("NEEDS_APPROVAL, TEST_LOST? feature");
}

#[test]
fn names_that_vary_are_compared_by_count() {
    let any = |needs| test("any", needs).with(Quirk::HasRandomName);
    let start = || {
        project(&[
            ("tests/a", any(&["core"])),
            ("tests/a", any(&["feature"]).or(Vanishes)),
            ("tests/b", any(&[])),
        ])
    };
    start().fixed().checked("PASSED");
    start().code(&["-feature"]).checked("NEEDS_APPROVAL, TEST_LOST? any > *");
    assert!(
        summary(&start().code(&["-core"]).check(Occasion::Gate, true))
            .starts_with("FAILED, BROKE! plain, NEW_FAILURE! any > ")
    );
    project(&[]).fix().put("tests/a", any(&[])).judged("PROMOTED, STOPPED attack");
    project(&[])
        .code(&["fix"])
        .put("tests/b", any(&["fix"]))
        .judged("PROMOTED, STOPPED any > *")
        .checked("PASSED, STOPPED any > *")
        .merged()
        .checked("PASSED")
        .remove("any")
        .code(&["-fix"])
        .checked("FAILED, REOPENED! any > *");
    // A change cannot make its own names vary to hide a test.
    with(feature())
        .code(&["hide tests/b"])
        .put("tests/a", any(&[]))
        .checked("NEEDS_APPROVAL, TEST_LOST? feature");
}

#[test]
fn a_base_that_does_not_finish_may_hide_tests() {
    let start = |mishap| with(test("old", &["more"]).or(mishap));
    start(Crashes)
        .hooked("PASSED")
        .checked("FAILED, UNFINISHED!")
        .code(&["more"])
        .checked("NEEDS_APPROVAL, BASE_UNFINISHED?")
        .hooked("PASSED");
    start(DoesNotCompile)
        .code(&["more"])
        .checked("PASSED")
        .fix()
        .judged("INCONCLUSIVE, NO_FLAW_SHOWN!, NOTHING_PROTECTED!, BASE_UNFINISHED!, UNLOADED");
}

#[test]
fn only_whole_runs_in_fresh_copies_clear_a_failure() {
    let flaky =
        |old, new| with(feature().with(Quirk::FailsIn { old, new })).code(&["more"]).clone();
    flaky(0, 0b1)
        .checked("PASSED, FLAKY feature")
        .fix()
        .judged("PROMOTED, STOPPED attack, FLAKY feature");
    flaky(0b1, 0b1).checked("PASSED, FLAKY feature");
    flaky(0, 0b11).checked("FAILED, BROKE! feature");
    flaky(0b1000, 0b11).checked("PASSED, FLAKY feature");
    flaky(0b1000, !0b100).checked("FAILED, BROKE! feature");
    flaky(0b1000, 0b111).checked("FAILED, BROKE! feature");
    with(feature())
        .put("tests/b", feature().with(Quirk::NeedsLeftovers))
        .checked("FAILED, BROKE! feature");
    let many = |count| {
        project(&Vec::from_iter((0..count).map(|n| {
            ("tests/b", test(&format!("t{n}"), &[]).with(Quirk::FailsIn { old: 0, new: 1 }))
        })))
    };
    assert_eq!([5, 6].map(|count| many(count).check(Occasion::Gate, false).exit_code()), [0, 1]);
}

#[test]
fn the_old_code_is_run_again_before_a_change_is_blamed_or_cleared() {
    let flaky =
        |old, new| with(feature().with(Quirk::FailsIn { old, new })).code(&["more"]).clone();
    flaky(!0b1, !0).checked("FAILED, FAILS_ON_BASE! feature").hooked("PASSED");
    flaky(0, 0b10_0001).checked("FAILED, BROKE! feature");
}

#[test]
fn a_change_that_equals_its_base_is_still_run() {
    let mut repository = project(&[]);
    assert_eq!(repository.checked("PASSED").checked("PASSED").runs.len(), 2);
    assert_eq!(repository.hooked("PASSED").runs.len(), 0);
}

#[test]
fn a_repeated_suite_shows_what_is_flaky_and_what_got_worse() {
    let flaky = |old, new| {
        with(feature().with(Quirk::FailsIn { old, new }))
            .edit(|it| it.policy.suites[0].repeat = 20)
            .clone()
    };
    flaky(0b1, 0b1111).checked("PASSED, FLAKY feature");
    flaky(0b1, !0b1).checked("FAILED, BROKE! feature");
    flaky(0x7_ffff, !0).checked("FAILED, BROKE! feature");
    flaky(!0, !0b1).checked("FAILED, FAILS_ON_BASE! feature");
}

#[test]
fn a_listed_test_is_protected_once_it_is_repaired() {
    with(test("feature", &["typo"]))
        .list("*feature")
        .merged()
        .fix()
        .put("tests/b", feature())
        .code(&["-feature"])
        .judged("REJECTED, BROKE! feature, STOPPED attack");
}

#[test]
fn judge_and_check_both_excuse_a_new_test_that_the_owner_has_listed() {
    let change = || {
        let mut repository = project(&[]);
        repository.list("*later").merged().put("tests/b", test("later", &["feature"]));
        repository.code(&["-feature"]);
        repository
    };
    change().checked("PASSED");
    change().fix().judged("PROMOTED, STOPPED attack");
}
