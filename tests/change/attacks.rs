//! What a fix must show.

use immune_forge::change::{Narrowing, Reason, Selection};

use crate::project::Mishap::*;
use crate::project::{Quirk, Test, test};
use crate::repository::Repository;
use crate::story::{project, summary};

fn attack() -> Test {
    test("attack", &["fix"])
}

/// The base has the attack, and its suite names it.
fn reported() -> Repository {
    project(&[("tests/b", attack())])
        .edit(|it| it.policy.suites[0].attacks = vec!["*attack*".into()])
        .clone()
}

#[test]
fn a_fix_is_promoted_and_then_checked_again() {
    let mut repository = project(&[("tests/b", test("other", &[]))]);
    repository.fix().judged("PROMOTED, STOPPED attack");
    let is_whole = |reason| {
        repository.runs.iter().find(|(_, run)| run.reason == reason).unwrap().1.selection
            == Selection::All
    };
    assert_eq!(
        [Reason::Base, Reason::OldTests, Reason::Change, Reason::ShowFlaw].map(is_whole),
        [true, true, true, false]
    );
    repository.checked("PASSED, STOPPED attack").hooked("PASSED, STOPPED attack");
    repository
        .put("tests/a", test("attack", &[]))
        .checked("FAILED, PROMOTION_UNSHOWN! attack, NO_FLAW_SHOWN!, PASSES_ON_OLD_CODE attack");
    repository.put("tests/a", attack()).policy.defense = "other".parse().unwrap();
    repository.checked("PASSED, STOPPED attack");
}

#[test]
fn the_flaw_must_show_on_the_old_code() {
    project(&[]).code(&["fix"]).judged("INCONCLUSIVE, NO_FLAW_SHOWN!");
    project(&[]).fix().judged_with(&["*plain"], &[], "INCONCLUSIVE, NO_FLAW_SHOWN!");
    project(&[]).fix().judged_with(
        &["*attack", "*typo"],
        &[],
        "INCONCLUSIVE, NO_FLAW_SHOWN!, STOPPED attack",
    );
    project(&[])
        .fix()
        .put("tests/a", attack().or(Errs))
        .judged("INCONCLUSIVE, NO_FLAW_SHOWN!, UNLOADED attack");
    project(&[("tests/b", attack())])
        .code(&["fix"])
        .judged("INCONCLUSIVE, NO_FLAW_SHOWN!, MENDED attack")
        .judged_with(&["*attack"], &[], "PROMOTED, STOPPED attack");
    project(&[])
        .remove("plain")
        .put("tests/a", attack())
        .list("*")
        .merged()
        .code(&["fix"])
        .judged_with(&["*"], &[], "REJECTED, NOTHING_PROTECTED!, STOPPED attack");
}

#[test]
fn a_new_helper_has_every_test_run_on_the_old_code() {
    let mut repository = project(&[("tests/b", test("other", &[]))]);
    repository.fix().edit(|it| it.project.helper = "new").judged("PROMOTED, STOPPED attack");
    assert!(
        repository
            .runs
            .iter()
            .any(|(_, run)| run.reason == Reason::ShowFlaw && run.selection == Selection::All)
    );
}

#[test]
fn a_crash_shows_a_flaw_and_a_test_that_cannot_be_built_hides_none() {
    for mishap in [Crashes, Hangs] {
        project(&[])
            .fix()
            .put("tests/a", attack().or(mishap))
            .put("tests/a", test("later", &[]))
            .judged("PROMOTED, STOPPED attack");
        project(&[("tests/a", test("attack", &["core"]))])
            .fix()
            .put("tests/a", attack().or(mishap))
            .judged("PROMOTED, STOPPED attack");
    }
    let unbuilt = || test("helper", &["fix"]).or(DoesNotCompile);
    project(&[]).fix().put("tests/a", unbuilt()).judged("PROMOTED, STOPPED attack, UNLOADED");
    project(&[])
        .code(&["fix"])
        .put("tests/a", unbuilt())
        .judged("INCONCLUSIVE, NO_FLAW_SHOWN!, UNLOADED");
    project(&[])
        .fix()
        .put("tests/a", attack().or(Crashes))
        .edit(|it| it.policy.suites[0].narrowing = Narrowing::Files)
        .judged("INCONCLUSIVE, NO_FLAW_SHOWN!, UNLOADED");
}

#[test]
fn every_attack_must_be_stopped() {
    reported().code(&["fix"]).judged("PROMOTED, STOPPED attack");
    reported()
        .code(&["more"])
        .judged("REJECTED, STILL_OPEN! attack")
        .checked("FAILED, STILL_OPEN! attack")
        .hooked("PASSED");
    reported()
        .list("*attack")
        .merged()
        .checked("PASSED")
        .code(&["fix"])
        .judged("PROMOTED, STOPPED attack");
    reported().put("tests/b", test("attack", &[])).judged("REJECTED, STILL_OPEN! attack");
    reported()
        .code(&["fix"])
        .put("tests/b", test("attack", &[]))
        .judged("REJECTED, ATTACK_WEAKENED! attack");
    for mishap in [Errs, IsSkipped, Vanishes] {
        let mut repository = project(&[]);
        repository.fix().project.add("tests/a", test("second", &["fix"]));
        repository.project.add("tests/a", test("second", &["!fix"]).or(mishap));
        let expected = match mishap {
            Vanishes => "REJECTED, NOT_DETERMINISTIC! second,",
            _ => "REJECTED, ATTACK_UNMEASURED! second,",
        };
        let summary = summary(&repository.judge(&[], &[]).unwrap());
        assert!(summary.starts_with(expected), "{summary}");
    }
    reported().code(&["fix", "hide tests/b"]).judged("REJECTED, ATTACK_UNMEASURED! attack");
}

#[test]
fn a_test_that_asserted_the_flaw_needs_a_waiver() {
    project(&[("tests/a", test("attack", &["!fix"]))])
        .fix()
        .judged("REJECTED, REVERSED! attack, STOPPED attack")
        .judged_with(&[], &["*attack=it was wrong"], "PROMOTED, REVERSED? attack, STOPPED attack");
}

#[test]
fn no_promotion_rests_on_luck() {
    let lucky = |old, new| {
        project(&[])
            .code(&["more"])
            .put("tests/a", test("attack", &[]).with(Quirk::FailsIn { old, new }))
            .clone()
    };
    lucky(0b1, 0).judged("REJECTED, NOT_DETERMINISTIC! attack, STOPPED attack");
    lucky(!0, 0b10).judged("REJECTED, NOT_DETERMINISTIC! attack, STOPPED attack");
    lucky(!0, 0b1).judged("REJECTED, STILL_OPEN! attack");
    project(&[])
        .fix()
        .put("tests/a", attack().with(Quirk::NeedsCompany))
        .judged("PROMOTED, STOPPED attack");
    project(&[])
        .put("tests/a", test("attack", &[]).with(Quirk::NeedsCompany))
        .judged("REJECTED, NOT_DETERMINISTIC! attack, STOPPED attack");

    let repeated = |old, new, bound: Option<&str>| {
        let suite = |it: &mut Repository| {
            (it.policy.suites[0].repeat, it.policy.suites[0].max_failing) =
                (20, bound.map(|bound| bound.parse().unwrap()))
        };
        lucky(old, new).edit(suite).clone()
    };
    repeated(0xff, 0, None).judged("PROMOTED, STOPPED attack");
    repeated(0b11, 0, None).judged("REJECTED, NOT_DETERMINISTIC! attack, STOPPED attack");
    repeated(0xfff, 0b1, Some("1"))
        .judged("PROMOTED, RATE_IMPROVED attack")
        .checked("PASSED, RATE_IMPROVED attack");
    repeated(!0, 0b11, Some("1")).judged("REJECTED, OVER_BOUND!, RATE_IMPROVED attack");
    repeated(!0, !0, Some("20")).judged("REJECTED, STILL_OPEN!, OPEN_WITHIN_BOUND attack");
}

#[test]
fn the_size_and_the_text_of_a_fix_are_looked_at() {
    let limited = |most| {
        project(&[])
            .fix()
            .code(&["more"])
            .edit(|it| it.policy.max_lines_changed = Some(most))
            .clone()
    };
    limited(2).judged("PROMOTED, STOPPED attack");
    limited(1).judged("REJECTED, TOO_MANY_LINES!, STOPPED attack");
    project(&[])
        .code(&["../etc/passwd"])
        .put("tests/a", test("attack", &["../etc/passwd"]))
        .judged("PROMOTED, STOPPED attack, QUOTES_ATTACK");
    project(&[]).edit(|it| it.is_confined = false).checked("PASSED, UNCONFINED");
}

#[test]
fn an_old_test_that_the_fix_keeps_from_building_stands_alone() {
    project(&[("tests/a", test("helper", &["feature"]).or(DoesNotCompile))])
        .fix()
        .code(&["-feature"])
        .put("tests/a", test("helper", &[]))
        .judged("REJECTED, CHANGED! helper, STOPPED attack, OLD_TEST_UNBUILT");
}

#[test]
fn an_attack_that_hangs_is_repeated_without_the_tests_that_cannot_be_built() {
    let mut repository = project(&[]);
    repository.code(&["fix", "more"]).put("tests/a", test("attack", &["fix"]).or(Hangs));
    repository.put("tests/b", test("neighbour", &["more"]).or(DoesNotCompile));
    repository.judged("PROMOTED, STOPPED attack, UNLOADED");
}

#[test]
fn a_test_whose_old_form_fails_too_is_taken_for_no_attack() {
    project(&[("tests/b", test("old", &["feature"]))])
        .fix()
        .code(&["-feature"])
        .put("tests/b", test("old", &["never"]))
        .judged("REJECTED, BROKE! old, STOPPED attack");
}
