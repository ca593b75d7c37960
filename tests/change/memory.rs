//! Remembered attacks, their seals, and fixes from the past.

use immune_forge::change::Occasion;

use crate::project::Mishap::*;
use crate::project::{LENIENT, Quirk, Test, test};
use crate::repository::Repository;
use crate::story::{project, summary};

fn fixed() -> Repository {
    project(&[]).fixed().clone()
}

fn attack(needs: &[&str]) -> Test {
    test("attack", needs)
}

fn retire(repository: &mut Repository) {
    repository.project.retired.insert("tests/a::attack".into());
}

#[test]
fn no_edit_of_the_tests_lets_a_fix_be_undone() {
    const REOPENED: &str = "FAILED, REOPENED! attack";
    fixed().checked("PASSED").code(&["-fix"]).checked(REOPENED).hooked(REOPENED).synced(REOPENED);
    fixed().code(&["-fix"]).list("*").checked("FAILED, REOPENED! attack, SETTINGS_CHANGED?");
    fixed()
        .put("tests/a", attack(&[]))
        .checked("PASSED")
        .merged()
        .code(&["-fix"])
        .checked(REOPENED);
    fixed().edit(|it| it.project.helper = LENIENT).merged().code(&["-fix"]).checked(REOPENED);
    fixed().remove("attack").merged().checked("PASSED").code(&["-fix"]).checked(REOPENED);
    fixed()
        .code(&["more"])
        .merged()
        .put("tests/a", attack(&["more"]))
        .code(&["-fix"])
        .checked(REOPENED);
    fixed()
        .put("tests/a", attack(&["fix", "feature"]))
        .merged()
        .put("tests/a", attack(&["fix"]))
        .code(&["-feature"])
        .checked("NEEDS_APPROVAL, ATTACK_REWRITTEN? attack");
    let second =
        |it: &mut Repository| _ = it.code(&["second"]).put("tests/b", test("other", &["second"]));
    fixed().edit(second).code(&["-fix"]).judged("REJECTED, REOPENED! attack, STOPPED other");
    fixed().edit(second).judged("PROMOTED, STOPPED other");
    assert_eq!(
        summary(&fixed().code(&["-fix", "-core"]).check(Occasion::Handover, true)),
        REOPENED
    );
}

#[test]
fn each_fix_of_one_test_is_held_apart() {
    let mut twice = fixed();
    twice
        .code(&["second"])
        .put("tests/a", attack(&["fix", "second"]))
        .judged("PROMOTED, STOPPED attack")
        .checked("PASSED, STOPPED attack")
        .merged();
    twice
        .clone()
        .code(&["-second"])
        .put("tests/a", attack(&["fix"]))
        .checked("FAILED, REOPENED! attack");
    twice
        .clone()
        .code(&["-fix"])
        .put("tests/a", attack(&["second"]))
        .checked("FAILED, REOPENED! attack");
    twice
        .put("tests/a", attack(&["fix"]))
        .merged()
        .code(&["-second"])
        .checked("FAILED, REOPENED! attack");
}

#[test]
fn a_later_fix_is_sealed_for_every_test_though_the_ledger_names_only_twenty() {
    let mut repository = project(&[]);
    for needs in [&["fix"][..], &["fix", "second"]] {
        (10..31).for_each(|number| {
            repository.code(needs).put("tests/a", test(&format!("t{number}"), needs));
        });
        assert_eq!(repository.judge(&[], &[]).unwrap().exit_code(), 0);
        repository.merge();
    }
    (10..31)
        .for_each(|number| _ = repository.put("tests/a", test(&format!("t{number}"), &["fix"])));
    assert!(
        summary(&repository.merged().code(&["-second"]).check(Occasion::Gate, true))
            .ends_with("REOPENED! t30")
    );
}

#[test]
fn a_test_that_follows_the_code_needs_approval_once() {
    for (mishap, code) in
        [(Fails, "ATTACK_REWRITTEN"), (Errs, "SEAL_UNFIT"), (Vanishes, "SEAL_UNFIT")]
    {
        let mut start = project(&[]);
        start
            .code(&["fix"])
            .put("tests/a", attack(&["fix"]))
            .judged("PROMOTED, STOPPED attack")
            .put("tests/a", attack(&["fix"]).or(mishap))
            .merged();
        start.code(&["-fix", "renamed"]).clone().put("tests/a", attack(&[])).checked(
            if mishap == Fails {
                "FAILED, REOPENED! attack"
            } else {
                "FAILED, ATTACK_LOST! attack"
            },
        );
        let asks = format!("NEEDS_APPROVAL, {code}? attack");
        start.put("tests/a", attack(&["renamed"])).checked(&asks);
        start.synced("PASSED").checked(&asks).commit().checked(&asks).merged().checked("PASSED");
        start
            .put("tests/a", attack(&[]))
            .merged()
            .code(&["-renamed"])
            .checked("FAILED, REOPENED! attack");
    }
}

#[test]
fn an_attack_that_moves_or_goes_needs_approval() {
    fixed().remove("attack").checked("NEEDS_APPROVAL, ATTACK_MOVED? attack");
    fixed()
        .put("tests/b", attack(&["fix"]))
        .checked("NEEDS_APPROVAL, ATTACK_MOVED? attack")
        .merged()
        .checked("PASSED");
    fixed()
        .put("tests/a", attack(&["more"]).or(Errs))
        .checked("FAILED, BROKE! attack, ATTACK_MOVED? attack");
    let mut hidden = fixed();
    hidden
        .put("tests/c", test("plain", &[]))
        .code(&["hide tests/a"])
        .checked("FAILED, ATTACK_LOST! attack, CHANGED plain");
    hidden
        .put("tests/b", attack(&["fix"]))
        .checked("NEEDS_APPROVAL, SEAL_UNFIT? attack, CHANGED plain")
        .synced("PASSED")
        .merged()
        .checked("PASSED");
    hidden.code(&["-fix"]).checked("FAILED, REOPENED! attack");
}

#[test]
fn an_attack_is_retired_only_with_its_test() {
    fixed()
        .code(&["-fix"])
        .edit(retire)
        .checked("FAILED, REOPENED! attack, SETTINGS_CHANGED?")
        .remove("attack")
        .checked("NEEDS_APPROVAL, SETTINGS_CHANGED?, RETIRED? attack")
        .merged()
        .checked("PASSED")
        .code(&["second"])
        .put("tests/a", test("other", &["second"]))
        .judged("PROMOTED, STOPPED other");
    fixed()
        .edit(retire)
        .checked("NEEDS_APPROVAL, SETTINGS_CHANGED?, RETIRED? attack")
        .merged()
        .code(&["-fix"])
        .checked("FAILED, REOPENED! attack");
    fixed()
        .code(&["-fix", "second"])
        .remove("attack")
        .put("tests/a", test("other", &["second"]))
        .judged_with(&[], &["*attack=not needed"], "PROMOTED, RETIRED? attack, STOPPED other")
        .checked("NEEDS_APPROVAL, RETIRED? attack, STOPPED other");
}

#[test]
fn an_attack_is_flaky_only_if_it_is_so_on_the_base() {
    let flaky = |old, new| {
        fixed().put("tests/a", attack(&["fix"]).with(Quirk::FailsIn { old, new })).merged().clone()
    };
    flaky(0, 0b1).checked("FAILED, REOPENED! attack");
    flaky(0b100, 0b1).checked("PASSED, FLAKY attack");
}

#[test]
fn a_line_must_be_committed_with_the_tests_that_show_its_flaw() {
    let committed_with = |test| {
        project(&[])
            .fix()
            .judged("PROMOTED, STOPPED attack")
            .put("tests/a", test)
            .commit()
            .fix()
            .clone()
    };
    committed_with(attack(&["fix", "core"])).checked("PASSED, STOPPED attack");
    committed_with(attack(&["more"])).checked("FAILED, SEAL_STALE! attack, STOPPED attack");
    committed_with(attack(&[]))
        .checked("FAILED, SEAL_STALE! attack, STOPPED attack")
        .synced("PASSED")
        .commit()
        .checked("PASSED, STOPPED attack");

    let mut resealed = fixed();
    resealed.code(&["-fix", "renamed"]).put("tests/a", attack(&["renamed"])).synced("PASSED");
    resealed
        .clone()
        .put("tests/a", attack(&[]))
        .commit()
        .put("tests/a", attack(&["renamed"]))
        .checked("FAILED, SEAL_STALE! attack, ATTACK_REWRITTEN? attack");
    resealed.code(&["fix"]).checked("NEEDS_APPROVAL, RESEALED? attack");
}

#[test]
fn the_records_must_continue_those_of_the_base() {
    fixed()
        .edit(|it| it.stored.ledger.clear())
        .checked("FAILED, LEDGER_BROKEN!")
        .synced("PASSED")
        .checked("PASSED");
    let mut resealed = fixed();
    resealed
        .code(&["-fix", "renamed"])
        .put("tests/a", attack(&["renamed"]))
        .synced("PASSED")
        .merged();
    resealed.clone().edit(|it| it.stored.seals.clear()).checked("FAILED, LEDGER_BROKEN!");
    resealed
        .edit(|it| it.stored.seals = it.stored.seals.repeat(2))
        .checked("FAILED, LEDGER_BROKEN!");
    assert!(resealed.judge(&[], &[]).is_err());
}

#[test]
fn sync_judges_the_fixes_of_a_branch_again() {
    let promoted = || {
        project(&[])
            .judged("INCONCLUSIVE, NO_FLAW_SHOWN!")
            .fix()
            .judged("PROMOTED, STOPPED attack")
            .commit()
            .clone()
    };
    let lines = |repository: &mut Repository| {
        repository.stored.ledger.iter().filter(|byte| **byte == b'\n').count()
    };
    assert_eq!(lines(promoted().synced("PASSED")), 2);
    assert_eq!(
        lines(
            promoted()
                .edit(|it| it.stored.ledger.clear())
                .synced("PASSED")
                .checked("PASSED, STOPPED attack")
        ),
        1
    );
    assert_eq!(lines(promoted().remove("attack").synced("PASSED").checked("PASSED")), 0);
    assert_eq!(lines(promoted().code(&["-fix"]).synced("REJECTED, STILL_OPEN! attack")), 2);
    assert_eq!(
        lines(promoted().code(&["-fix"]).edit(|it| it.stored.ledger.clear()).synced("PASSED")),
        0
    );
}

#[test]
fn a_past_fix_is_adopted_by_its_own_tests_or_by_todays() {
    let past = || project(&[]).fix().merged().code(&["more"]).merged().clone();
    let adopted = |repository: &mut Repository, position| summary(&repository.adopt(position, &[]));
    let mut repository = past();
    assert_eq!(adopted(&mut repository.clone(), 3), "INCONCLUSIVE, NO_FLAW_SHOWN!");
    assert_eq!(adopted(repository.clone().code(&["-fix"]), 2), "REJECTED, STILL_OPEN! attack");
    assert_eq!(
        adopted(repository.clone().code(&["-core"]), 2),
        "REJECTED, NOTHING_PROTECTED!, STOPPED attack"
    );
    assert_eq!(
        adopted(repository.put("tests/a", attack(&[])).merged(), 2),
        "PROMOTED, STOPPED attack"
    );
    repository
        .clone()
        .code(&["-fix"])
        .checked("FAILED, REOPENED! attack, PROMOTION_UNSHOWN! attack, STILL_OPEN! attack");
    repository
        .checked("PASSED, STOPPED attack")
        .synced("PASSED")
        .merged()
        .code(&["-fix"])
        .checked("FAILED, REOPENED! attack");

    let mut renamed = past();
    renamed.code(&["-fix", "renamed"]).put("tests/a", attack(&["renamed"])).merged();
    assert_eq!(adopted(&mut renamed, 2), "PROMOTED, STOPPED attack");
    renamed
        .checked("PASSED, STOPPED attack")
        .merged()
        .remove("attack")
        .code(&["-renamed"])
        .checked("FAILED, REOPENED! attack");

    let mut lucky = project(&[]);
    lucky
        .put("tests/a", attack(&["fix"]).with(Quirk::FailsIn { old: 0, new: 0b10 }))
        .code(&["fix"])
        .merged();
    assert_eq!(adopted(&mut lucky, 2), "REJECTED, NOT_DETERMINISTIC! attack, STOPPED attack");
    let mut crash = project(&[]);
    assert_eq!(
        adopted(crash.fix().put("tests/a", attack(&["fix"]).or(Crashes)).merged(), 2),
        "PROMOTED, STOPPED attack"
    );
    assert_eq!(
        adopted(
            fixed()
                .code(&["second"])
                .put("tests/b", test("other", &["second"]))
                .merged()
                .code(&["-fix"]),
            3
        ),
        "REJECTED, REOPENED! attack, STOPPED other"
    );
}
