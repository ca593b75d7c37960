//! Remembered attacks, their seals, and fixes from the past.

use immune_forge::change::{Occasion, Reason, SuiteKind};

use crate::jobs::TANGLED;
use crate::project::Mishap::*;
use crate::project::{LENIENT, Quirk, Settings, Test, test};
use crate::repository::{Repository, suite};
use crate::story::{project, summary};

fn fixed() -> Repository {
    project(&[]).fixed().clone()
}

fn attack(needs: &[&str]) -> Test {
    test("attack", needs)
}

/// The module that the sealed test loads is renamed, and today's test has these needs.
fn renamed(needs: &[&str]) -> Repository {
    let loading = |module: &str, needs| Test { module: Some(module.into()), ..attack(needs) };
    let mut repository = project(&[]);
    repository
        .code(&["module 1"])
        .merged()
        .code(&["fix"])
        .put("tests/a", loading("module 1", &["fix"]));
    repository.judged("PROMOTED, STOPPED attack").merged().code(&["-module 1", "module 2"]);
    repository.put("tests/a", loading("module 2", needs)).clone()
}

fn retire(repository: &mut Repository) {
    repository.project.settings.retired.insert("tests/a::attack".into());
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
fn a_sealed_test_is_replaced_only_by_one_that_tells_the_fix_from_its_absence() {
    let asks = "NEEDS_APPROVAL, SEAL_UNFIT? attack";
    let mut start = renamed(&["fix"]);
    start
        .checked(asks)
        .synced("PASSED")
        .checked(asks)
        .commit()
        .checked(asks)
        .merged()
        .checked("PASSED");
    start.put("tests/a", attack(&[])).merged().code(&["-fix"]).checked("FAILED, REOPENED! attack");

    // Where only its file has moved, the sealed test goes on being run.
    let mut moved = renamed(&[]);
    moved
        .code(&["module 2 moved"])
        .checked("PASSED")
        .code(&["-fix"])
        .checked("FAILED, REOPENED! attack");

    // The fix cannot be taken back, so the commits around it serve.
    renamed(&["fix"]).code(&[TANGLED]).checked(asks);
    for needs in [&[][..], &["!fix"], &["constant"]] {
        renamed(needs).code(&["-fix", "constant"]).checked("FAILED, ATTACK_LOST! attack");
        fixed()
            .code(&["-fix", "constant"])
            .put("tests/a", attack(needs))
            .checked("FAILED, REOPENED! attack");
    }
    let mut reworded = fixed();
    reworded
        .put("tests/a", attack(&["fix", "feature"]))
        .merged()
        .code(&["-feature"])
        .put("tests/a", attack(&["fix"]));
    reworded
        .checked("NEEDS_APPROVAL, ATTACK_REWRITTEN? attack")
        .code(&[TANGLED])
        .checked("FAILED, REOPENED! attack");
}

#[test]
fn no_edit_of_the_settings_forgets_an_attack() {
    let edits: [fn(&mut Settings); 3] = [
        |settings| settings.defense = "other",
        |settings| settings.command = LENIENT,
        |settings| settings.unlisted = ["tests/a".into()].into(),
    ];
    for edit in edits {
        let mut repository = fixed();
        edit(&mut repository.project.settings);
        repository
            .merged()
            .put("tests/a", attack(&[]))
            .merged()
            .code(&["-fix"])
            .checked("FAILED, REOPENED! attack");
    }
}

#[test]
fn an_attack_that_is_open_on_the_base_is_not_laid_to_the_change() {
    let mut repository = fixed();
    let is_inherited = |repository: &mut Repository| {
        repository.check(Occasion::Gate, true).to_string().contains("not the cause")
    };
    assert!(!is_inherited(repository.code(&["-fix"]).remove("attack")));
    assert!(is_inherited(repository.merged().code(&["more"]).checked("FAILED, REOPENED! attack")));
}

#[test]
fn an_adoption_outlives_a_rebase_and_overlooks_no_silent_canary() {
    let mut repository = project(&[]);
    repository.fix().merged().adopt(2, &[]);
    repository.merged().edit(|it| it.rebases += 1).checked("NEEDS_APPROVAL, SEAL_UNFIT? attack");
    repository.clone().put("tests/a", attack(&[])).checked("FAILED, ATTACK_LOST! attack");
    repository
        .synced("PASSED")
        .merged()
        .checked("PASSED")
        .remove("attack")
        .code(&["-fix"])
        .checked("FAILED, REOPENED! attack");

    let mut silenced =
        project(&[("canary/a", test("false", &[])), ("tests/b", test("unrelated", &["more"]))]);
    silenced.policy.suites.push(suite("canary", SuiteKind::Canary));
    assert_eq!(
        summary(&silenced.fix().merged().adopt(2, &[])),
        "REJECTED, CANARY_SILENT! false, STOPPED attack"
    );
}

#[test]
fn an_attack_that_moves_or_goes_needs_approval() {
    fixed().remove("attack").checked("NEEDS_APPROVAL, ATTACK_MOVED? attack");
    fixed()
        .put("tests/b", attack(&["fix"]))
        .checked("NEEDS_APPROVAL, ATTACK_MOVED? attack")
        .merged()
        .checked("PASSED");
    fixed().put("tests/a", attack(&["more"]).or(Errs)).checked("FAILED, BROKE! attack");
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

    let mut resealed = renamed(&["fix"]);
    let sound = resealed.synced("PASSED").project.clone();
    let mut stale = resealed.clone();
    stale.put("tests/a", attack(&[])).commit().project = sound;
    stale.checked("FAILED, SEAL_STALE! attack, SEAL_UNFIT? attack");
    resealed.code(&["module 1"]).checked("NEEDS_APPROVAL, RESEALED? attack");
}

#[test]
fn a_sealed_test_that_expects_any_error_does_not_outlive_a_rename() {
    let write = |repository: &mut Repository, [of_attack, of_neighbour]: [&str; 2]| {
        let lenient = attack(&["fix"]).with(Quirk::ExpectsAnyError);
        repository.put("tests/a", Test { module: Some(of_attack.into()), ..lenient });
        repository.put("tests/a", Test { module: Some(of_neighbour.into()), ..test("near", &[]) });
    };
    let mut repository = project(&[]);
    write(repository.code(&["module 1"]).merged().code(&["fix"]), ["module 1"; 2]);
    repository.judged("PROMOTED, STOPPED attack").merged().code(&["-module 1", "module 2"]);
    write(&mut repository, ["module 1", "module 2"]);
    repository.checked("FAILED, ATTACK_LOST! attack, CHANGED near");
    write(&mut repository, ["module 2"; 2]);
    repository.checked("NEEDS_APPROVAL, SEAL_UNFIT? attack, CHANGED near");
}

#[test]
fn the_records_must_continue_those_of_the_base() {
    fixed()
        .edit(|it| it.stored.ledger.clear())
        .checked("FAILED, LEDGER_BROKEN!")
        .synced("PASSED")
        .checked("PASSED");
    let mut resealed = renamed(&["fix"]);
    resealed.synced("PASSED").merged();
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
    assert_eq!(lines(promoted().remove("attack").synced("FAILED, PROMOTION_UNSHOWN! attack")), 2);
    assert_eq!(lines(promoted().remove("attack").code(&["-fix", "more"]).synced("PASSED")), 0);
    promoted()
        .remove("attack")
        .put("tests/b", test("renamed", &["fix"]))
        .synced("PASSED")
        .checked("PASSED, STOPPED renamed");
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

    let mut undone = past();
    undone.code(&["-fix", "constant"]).put("tests/a", attack(&["constant"])).merged();
    assert_eq!(adopted(&mut undone, 2), "REJECTED, STILL_OPEN! attack");

    let loading = |module: &str| Test { module: Some(module.into()), ..attack(&["fix"]) };
    let mut renamed = project(&[]);
    renamed
        .code(&["module 1"])
        .merged()
        .code(&["fix"])
        .put("tests/a", loading("module 1"))
        .merged();
    renamed.code(&["-module 1", "module 2"]).put("tests/a", loading("module 2")).merged();
    assert_eq!(adopted(&mut renamed, 3), "PROMOTED, STOPPED attack");
    renamed
        .checked("PASSED, STOPPED attack")
        .merged()
        .remove("attack")
        .code(&["-fix"])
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

#[test]
fn a_past_fix_is_adopted_though_its_attack_crashes_before_any_other_test() {
    let mut repository = project(&[]);
    repository.code(&["fix"]).put("tests/0", attack(&["fix"]).or(Crashes)).merged();
    assert_eq!(summary(&repository.adopt(2, &[])), "PROMOTED, STOPPED attack");
}

#[test]
fn a_waiver_retires_no_attack_whose_new_test_is_shown() {
    let mut repository = project(&[]);
    repository
        .code(&["fix"])
        .put("tests/a", attack(&["fix", "feature"]))
        .judged("PROMOTED, STOPPED attack")
        .merged();
    repository.code(&["second", "-feature"]).put("tests/a", attack(&["fix", "second"]));
    repository.judged_with(
        &[],
        &["tests/a::attack=on purpose"],
        "PROMOTED, REVERSED? attack, ATTACK_REWRITTEN? attack, STOPPED attack",
    );
    repository.sync();
    assert_eq!(summary(&repository.check(Occasion::Gate, true)).split(',').next(), Some("PASSED"));
    repository.merged().code(&["-second"]).put("tests/a", attack(&["fix"]));
    assert_eq!(summary(&repository.check(Occasion::Gate, true)), "FAILED, REOPENED! attack");
}

#[test]
fn sealed_files_that_are_unchanged_share_a_run_only_where_no_mock_can_leak() {
    for (runs_units_apart, sealed_runs) in [(true, 1), (false, 2)] {
        let mut repository = project(&[]);
        repository.policy.suites[0].runs_units_apart = runs_units_apart;
        repository.fixed().code(&["fix2"]).put("tests/b", test("second", &["fix2"]));
        repository.judged("PROMOTED, STOPPED second").merged();
        repository.put("tests/b2", test("mock", &[]).with(Quirk::Mocks)).merged();
        repository.code(&["more"]).checked("PASSED");
        let sealed = repository.runs.iter().filter(|(_, run)| run.reason == Reason::Sealed);
        assert_eq!(sealed.filter(|(_, run)| run.suite == 0).count(), sealed_runs);
        assert!(
            summary(&repository.code(&["-fix"]).check(Occasion::Gate, false)).contains("REOPENED")
        );
    }
}

#[test]
fn a_test_is_replaced_though_its_neighbour_needs_a_name_that_came_with_the_fix() {
    let mut repository = project(&[]);
    repository.code(&["fix", "more"]).put("tests/a", attack(&["fix", "feature"]));
    repository.put("tests/b", test("neighbour", &["more"]).or(DoesNotCompile));
    assert_eq!(repository.judge(&[], &[]).unwrap().exit_code(), 0);
    repository.merged().code(&["-feature"]).put("tests/a", attack(&["fix"]));
    repository.checked("NEEDS_APPROVAL, ATTACK_REWRITTEN? attack");
}

#[test]
fn sync_needs_every_run_of_the_change_to_finish() {
    let mut repository = fixed();
    repository.put("tests/z", test("crash", &["never"]).or(Crashes)).synced("FAILED, UNFINISHED!");
}

#[test]
fn a_test_that_the_settings_take_for_code_replaces_no_sealed_test() {
    let mut repository = renamed(&["fix"]);
    assert_eq!(repository.clone().check(Occasion::Gate, true).exit_code(), 0);
    repository.project.settings.unlisted.insert("tests/a".into());
    assert!(summary(&repository.check(Occasion::Gate, true)).contains("ATTACK_LOST!"));
}

#[test]
fn a_retired_attack_that_is_stopped_anew_can_be_guarded_again() {
    fixed()
        .code(&["-fix"])
        .remove("attack")
        .edit(retire)
        .merged()
        .fix()
        .judged("PROMOTED, RETIRED? attack, STOPPED attack")
        .checked("NEEDS_APPROVAL, RETIRED? attack, STOPPED attack")
        .edit(|repository| repository.project.settings.retired.clear())
        .checked("NEEDS_APPROVAL, SETTINGS_CHANGED?, STOPPED attack")
        .merged()
        .code(&["-fix"])
        .remove("attack")
        .checked("FAILED, REOPENED! attack");
}

#[test]
fn the_waiver_of_an_attacks_old_form_retires_nothing() {
    project(&[("tests/a", test("attack", &["!fix"]))])
        .fix()
        .judged_with(&[], &["*attack=it was wrong"], "PROMOTED, REVERSED? attack, STOPPED attack")
        .checked("NEEDS_APPROVAL, REVERSED? attack, STOPPED attack");
}

#[test]
fn a_test_that_is_put_in_a_group_can_take_the_sealed_ones_place() {
    let mut repository = renamed(&["fix"]);
    let grouped = Test { module: Some("module 2".into()), ..test("paths > attack", &["fix"]) };
    repository
        .remove("attack")
        .put("tests/a", grouped)
        .checked("NEEDS_APPROVAL, SEAL_UNFIT? attack");
}
