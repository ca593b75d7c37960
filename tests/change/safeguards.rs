//! Canaries, held-out suites and corpora.

use immune_forge::change::{Label, Narrowing, Suite, SuiteKind, Version};

use crate::project::Mishap::*;
use crate::project::{LENIENT, Quirk, Test, test};
use crate::repository::{Repository, suite};
use crate::story::project;

fn with_suite(suite: Suite, tests: Vec<Test>) -> Repository {
    let file = format!("{}/a", suite.name);
    let mut repository = project(&Vec::from_iter(tests.into_iter().map(|test| (&*file, test))));
    repository.policy.suites.push(suite);
    repository
}

#[test]
fn a_canary_must_be_seen_to_fail() {
    let start = |needs, mishap| {
        with_suite(suite("canary", SuiteKind::Canary), vec![test("false", needs).or(mishap)])
    };
    start(&["never"], Fails).fixed().checked("PASSED");
    start(&["never"], Fails).code(&[LENIENT]).checked("FAILED, CANARY_SILENT! false");
    start(&["never"], Errs)
        .checked("FAILED, CANARY_SILENT!")
        .code(&["-core"])
        .checked("FAILED, BROKE! plain");
    start(&["never"], Vanishes).checked("FAILED, CANARY_SILENT!");
    start(&["never"], Fails)
        .edit(|it| it.project.add("canary/a", test("crash", &["never"]).or(Crashes)))
        .checked("FAILED, CANARY_SILENT!");
    start(&["never"], Fails)
        .put("canary/a", test("false", &["other"]))
        .checked("NEEDS_APPROVAL, CANARY_CHANGED?");
    start(&["more"], Fails)
        .put("canary/a", test("false", &["never"]))
        .code(&["more"])
        .checked("FAILED, CANARY_SILENT! false");
    start(&["never"], Fails)
        .edit(|it| it.project.helper = LENIENT)
        .merged()
        .edit(|it| it.project.helper = "strict")
        .checked("FAILED, CANARY_SILENT! false");
}

#[test]
fn a_held_out_suite_must_pass_for_a_fix_and_hold_for_any_change() {
    let start = |tests| with_suite(suite("held", SuiteKind::HeldOut), tests);
    let open =
        || start(vec![test("unseen", &["wider fix"]), test("feature", &["feature"]).or(Vanishes)]);
    open()
        .checked("PASSED")
        .fix()
        .judged("REJECTED, HELD_OUT_FAILS!, STOPPED attack")
        .code(&["wider fix"])
        .judged("PROMOTED, STOPPED attack");
    open()
        .code(&["-feature"])
        .checked("FAILED, HELD_OUT_FAILS!")
        .hooked("PASSED")
        .fix()
        .code(&["wider fix"])
        .judged("REJECTED, HELD_OUT_FAILS!, STOPPED attack");
    start(vec![test("unseen", &["fix"]).or(Crashes)])
        .checked("FAILED, HELD_OUT_FAILS!")
        .code(&["fix"])
        .checked("FAILED, HELD_OUT_FAILS!")
        .fixed();
    start(Vec::new()).checked("FAILED, HELD_OUT_FAILS!");

    let bounded = |most: &str, attacks: &[&str]| {
        let limit = |it: &mut Repository| {
            it.policy.suites[1].max_failing = most.parse().ok();
            it.policy.suites[1].attacks = attacks.iter().map(ToString::to_string).collect();
        };
        start(vec![test("feature", &["feature"])]).edit(limit).code(&["-feature"]).clone()
    };
    bounded("1", &[]).checked("PASSED").fixed();
    bounded("0", &[]).checked("FAILED, OVER_BOUND!");
    bounded("1", &["*"]).checked("FAILED, HELD_OUT_FAILS!");
    let repeated = |new| {
        start(vec![test("model", &[]).with(Quirk::FailsIn { old: 0b1, new })])
            .edit(|it| it.policy.suites[1].repeat = 20)
            .clone()
    };
    repeated(0b11).checked("PASSED");
    repeated(!0).checked("FAILED, HELD_OUT_FAILS!");
}

fn corpus(name: &str, attacks: &[&str], bound: &str, samples: Vec<Test>) -> Repository {
    let attacks = attacks.iter().map(ToString::to_string).collect();
    let (narrowing, max_failing) = (Narrowing::Samples, bound.parse().ok());
    with_suite(
        Suite {
            attacks,
            narrowing,
            max_failing,
            makes_variants: true,
            ..suite(name, SuiteKind::Ordinary)
        },
        samples,
    )
}

/// The base stops so many samples, and lets two through.
fn attacks(stopped: usize, bound: &str) -> Repository {
    let known = (0..stopped).map(|number| {
        test(&format!("known {number}"), &[if number == 0 { "feature" } else { "core" }])
    });
    corpus(
        "bad",
        &["*"],
        bound,
        known.chain([test("first", &["fix"]), test("second", &["more"])]).collect(),
    )
}

#[test]
fn attacks_may_stay_open_within_a_bound() {
    const PROMOTED: &str = "PROMOTED, STOPPED first, OPEN_WITHIN_BOUND second";
    attacks(1, "1")
        .checked("FAILED, OVER_BOUND!, OPEN_WITHIN_BOUND first, OPEN_WITHIN_BOUND second")
        .hooked("PASSED, OPEN_WITHIN_BOUND first, OPEN_WITHIN_BOUND second")
        .code(&["fix"])
        .judged(PROMOTED)
        .merged()
        .remove("known 0")
        .checked("NEEDS_APPROVAL, ATTACK_MOVED? known 0, OPEN_WITHIN_BOUND second");
    attacks(1, "").code(&["fix"]).judged("REJECTED, STILL_OPEN! second, STOPPED first");
    attacks(1, "2")
        .code(&["fix", "-feature"])
        .judged("REJECTED, REOPENED! known 0, STOPPED first, OPEN_WITHIN_BOUND second")
        .judged_with(
            &[],
            &["*known 0=too costly"],
            "PROMOTED, RETIRED? known 0, STOPPED first, OPEN_WITHIN_BOUND second",
        );
    attacks(1, "3")
        .code(&["-feature"])
        .remove("known 0")
        .checked("FAILED, REOPENED! known 0, OPEN_WITHIN_BOUND first, OPEN_WITHIN_BOUND second");
    attacks(1, "2")
        .code(&["fix"])
        .remove("second")
        .judged("PROMOTED, SAMPLE_REMOVED? second, STOPPED first");
}

#[test]
fn harmless_samples_may_fail_within_a_bound() {
    let start = |bound| {
        corpus(
            "good",
            &[],
            bound,
            vec![test("hello", &["!fix"]), test("bye", &[]), test("odd", &["!more"]).or(Errs)],
        )
    };
    start("1")
        .fix()
        .judged("PROMOTED, STOPPED attack, FAILS_WITHIN_BOUND hello")
        .merged()
        .checked("PASSED");
    start("0")
        .code(&["fix"])
        .hooked("FAILED, OVER_BOUND!, FAILS_WITHIN_BOUND hello")
        .remove("hello")
        .checked("FAILED, OVER_BOUND!, SAMPLE_REMOVED? hello");
    start("1").code(&["more"]).checked("FAILED, BROKE! odd");
    start("").remove("hello").checked("PASSED, TEST_REMOVED hello");
}

#[test]
fn a_fix_must_be_as_robust_as_the_old_code() {
    const OPEN: &str = "STOPPED first, OPEN_WITHIN_BOUND second";
    let narrow = |stopped| attacks(stopped, "2").code(&["fix", "narrow fix"]).clone();
    attacks(5, "2").code(&["fix"]).judged(&format!("PROMOTED, {OPEN}"));
    narrow(5).judged(&format!("REJECTED, VARIANT_OPEN! first, {OPEN}"));
    narrow(4).judged(&format!("PROMOTED, {OPEN}"));
    narrow(5)
        .edit(|it| it.policy.suites[1].makes_variants = false)
        .judged(&format!("PROMOTED, {OPEN}"));
    let brittle = |stopped| {
        attacks(stopped, "2")
            .code(&["narrow feature"])
            .merged()
            .code(&["fix", "narrow fix"])
            .clone()
    };
    brittle(19).judged(&format!("PROMOTED, {OPEN}"));
    brittle(20).judged(&format!("REJECTED, VARIANT_OPEN! first, {OPEN}"));
}

#[test]
fn a_promoted_samples_variants_are_remembered() {
    let promoted = |traits| {
        let mut repository = attacks(5, "2");
        repository.code(traits).judged("PROMOTED, STOPPED first, OPEN_WITHIN_BOUND second");
        repository.merged().clone()
    };
    promoted(&["fix"])
        .code(&["other"])
        .checked("PASSED, OPEN_WITHIN_BOUND second")
        .code(&["narrow fix"])
        .checked("FAILED, VARIANT_OPEN! first, OPEN_WITHIN_BOUND second");
    // No fix was promoted for this sample, so nothing was promised of its variants.
    promoted(&["fix"]).code(&["narrow feature"]).checked("PASSED, OPEN_WITHIN_BOUND second");
}

#[test]
fn a_labelled_sample_may_stay_wrong_but_not_become_so() {
    let start = || {
        let samples = vec![test("right", &["feature"]), test("wrong", &["more"])];
        corpus("good", &[], "", samples)
            .edit(|it| it.policy.suites[1].label = Some(Label::Harmless))
            .clone()
    };
    start().code(&["other"]).checked("PASSED").fixed();
    start().code(&["-feature"]).checked("FAILED, BROKE! right");
}

#[test]
fn a_waiver_excuses_no_open_attack() {
    project(&[]).fix().code(&["-fix", "other"]).judged_with(
        &["*attack"],
        &["*attack=too hard"],
        "REJECTED, STILL_OPEN! attack",
    );
}

#[test]
fn a_result_that_is_left_to_chance_or_held_out_is_never_cached() {
    let held_out = suite("other", SuiteKind::HeldOut);
    for other in [Suite { repeat: 2, ..suite("other", SuiteKind::Ordinary) }, held_out] {
        let mut repository = with_suite(other, vec![test("works", &[])]);
        repository.code(&["more"]).checked("PASSED").checked("PASSED");
        assert!(repository.runs.iter().any(|(_, run)| run.suite == 1 && run.code == Version::Old));
    }
}
