//! Attacks that are stored before their fixes, and the choice among several fixes.

use immune_forge::change::{ATTACKS_FOLDER, Account, Narrowing, Reason, Run, Suite, SuiteKind};
use serde_json::Value;

use crate::project::{MUTED, Mishap, QUIET, Quirk, Test, test};
use crate::repository::{Repository, suite};
use crate::story::{project, summary};

const ONE: &str = ".immune/attacks/one";
const TWO: &str = ".immune/attacks/two";

/// A project whose base has these attacks open.
fn with_stored(attacks: &[(&str, Test)]) -> Repository {
    let mut repository = project(attacks);
    let stored = suite(ATTACKS_FOLDER, SuiteKind::Ordinary);
    repository.policy.suites.push(Suite { narrowing: Narrowing::Attacks, ..stored });
    repository
}

fn with_one() -> Repository {
    with_stored(&[(ONE, test("one", &["fix"]))])
}

fn with_two() -> Repository {
    with_stored(&[(ONE, test("one", &["fix"])), (TWO, test("two", &["second"]))])
}

fn outcomes(account: &Account) -> String {
    let json: Value = account.to_json().parse().unwrap();
    let rows = json["candidates"].as_array().unwrap().iter();
    Vec::from_iter(rows.map(|row| row["outcome"].as_str().unwrap())).join(", ")
}

#[test]
fn an_attack_is_stored_only_if_it_shows_its_flaw_each_time() {
    let sometimes = Quirk::FailsIn { old: 0b10, new: 0b10 };
    for (attack, expected) in [
        (test("one", &["fix"]), "STORED, ATTACK_OPEN one, SEES_HARM"),
        (test("one", &["core"]), "INCONCLUSIVE, ATTACK_NOT_SHOWN!"),
        (test("one", &["fix"]).or(Mishap::Errs), "INCONCLUSIVE, ATTACK_NOT_SHOWN!"),
        (test("one", &[]).with(sometimes), "INCONCLUSIVE, ATTACK_NOT_SHOWN!"),
    ] {
        let account = with_stored(&[]).put(ONE, attack).attack(ONE);
        assert_eq!(summary(&account), format!("{expected} one"));
    }
}

#[test]
fn an_open_attack_holds_up_nothing_and_a_stopped_one_binds() {
    with_one()
        .code(&["more"])
        .checked("PASSED")
        .judged("REJECTED, STILL_OPEN! one")
        .code(&["fix"])
        .judged("PROMOTED, STOPPED one")
        .checked("PASSED, STOPPED one")
        .merged()
        .code(&["-fix"])
        .checked("FAILED, REOPENED! one")
        .put(ONE, test("one", &[]))
        .checked("FAILED, REOPENED! one, ATTACK_EDITED? one");
}

#[test]
fn a_fix_need_stop_only_the_attacks_that_it_is_meant_for() {
    with_two().code(&["fix"]).judged("PROMOTED, STOPPED one, ATTACK_OPEN two");
    with_two().code(&["fix"]).judged_with(
        &[ONE, TWO],
        &[],
        "REJECTED, STILL_OPEN! two, STOPPED one",
    );
    with_one()
        .code(&["second"])
        .put("tests/a", test("attack", &["second"]))
        .judged("PROMOTED, STOPPED attack, ATTACK_OPEN one");
}

#[test]
fn the_bases_copy_of_an_attack_counts() {
    with_one().remove("one").checked("NEEDS_APPROVAL, ATTACK_EDITED? one");
    let mut weakened = with_one();
    weakened.code(&["more"]).put(ONE, test("one", &["more"]));
    assert!(summary(&weakened.judge(&[], &[]).unwrap()).starts_with("REJECTED"));
}

#[test]
fn the_smallest_candidate_that_passes_wins() {
    let mut repository = with_one();
    let account = repository
        .choose(&[
            &|it| it.code(&["more"]),
            &|it| it.code(&["fix", "-core"]),
            &|it| it.code(&["fix", "more", "yet more", "and more"]),
            &|it| it.code(&["fix", "more", "yet more"]),
            &|it| it.code(&["more"]).put(ONE, test("one", &["more"])),
        ])
        .unwrap();
    assert_eq!(outcomes(&account), "ATTACK_OPEN, REJECTED, PASSED, PROMOTED, NOT_TRIED");
    repository.code(&["fix", "more", "yet more"]).checked("PASSED, STOPPED one");
}

#[test]
fn the_candidate_that_stops_more_attacks_wins() {
    let account =
        with_two().choose(&[&|it| it.code(&["fix"]), &|it| it.code(&["fix", "second"])]).unwrap();
    assert_eq!(outcomes(&account), "PASSED, PROMOTED");
    let account =
        with_one().choose(&[&|it| it.code(&["more"]), &|it| it.code(&["fix", "-core"])]).unwrap();
    assert_eq!((account.winner(), &*outcomes(&account)), (None, "ATTACK_OPEN, REJECTED"));
}

#[test]
fn a_fix_of_the_one_input_needs_a_waiver() {
    with_one()
        .code(&["fix", "narrow fix"])
        .judged("REJECTED, VARIANT_OPEN! one, STOPPED one")
        .judged_with(
            &[],
            &[&format!("variants of {ONE}=harmless")],
            "PROMOTED, VARIANT_OPEN? one, STOPPED one",
        )
        .checked("NEEDS_APPROVAL, VARIANT_OPEN? one, STOPPED one");
}

#[test]
fn a_later_change_cannot_keep_only_the_special_case() {
    with_one()
        .code(&["fix"])
        .judged("PROMOTED, STOPPED one")
        .merged()
        .code(&["narrow fix"])
        .checked("FAILED, VARIANT_OPEN! one");
}

#[test]
fn a_script_that_no_longer_meets_the_fixs_error_needs_approval_once() {
    with_one()
        .code(&["fix"])
        .judged("PROMOTED, STOPPED one")
        .merged()
        .code(&[QUIET])
        .checked("NEEDS_APPROVAL, REFUSAL_GONE? one")
        .merged()
        .code(&["more"])
        .checked("PASSED");
}

#[test]
fn muting_the_sanitizer_stops_nothing() {
    with_one().code(&[MUTED]).judged("REJECTED, SANITIZER_MUTED! code, STOPPED one");
}

#[test]
fn the_wider_fix_wins_though_it_is_longer() {
    let account = with_one()
        .choose(&[&|it| it.code(&["fix", "narrow fix"]), &|it| it.code(&["fix", "a", "b"])])
        .unwrap();
    assert_eq!(outcomes(&account), "REJECTED, PROMOTED");
}

#[test]
fn a_candidate_loses_on_a_test_that_only_its_rival_passes() {
    let other_way = || test("other way", &["second"]);
    let account = with_one()
        .choose(&[&|it| it.code(&["fix"]), &|it| {
            it.code(&["fix", "second"]).put("tests/b", other_way())
        }])
        .unwrap();
    assert_eq!(outcomes(&account), "PASSED, PROMOTED");
    assert!(
        account.to_string().contains("it does not pass a rival's test: \"tests/b::other way\"")
    );

    // Each fails the other's test, so the shorter wins.
    let account = with_one()
        .choose(&[&|it| it.code(&["fix", "own"]).put("tests/b", test("own", &["own"])), &|it| {
            it.code(&["fix", "second", "more"]).put("tests/b", other_way())
        }])
        .unwrap();
    assert_eq!(outcomes(&account), "PROMOTED, PASSED");
    assert!(account.to_string().contains("the best that passes, but it does not pass a rival's"));

    // A test that only needs its own fix's names weighs less than one that shows the flaw.
    let own = || test("own", &["own"]).or(Mishap::Errs);
    let account = with_one()
        .choose(&[&|it| it.code(&["fix", "own"]).put("tests/b", own()), &|it| {
            it.code(&["fix", "second", "more"]).put("tests/b", other_way())
        }])
        .unwrap();
    assert_eq!(outcomes(&account), "PASSED, PROMOTED");
}

#[test]
fn a_candidate_that_only_alters_an_old_test_is_offered_its_waiver() {
    let mut repository =
        with_stored(&[(ONE, test("one", &["fix"])), ("tests/b", test("old", &["feature"]))]);
    let account = repository
        .choose(&[&|it| it.code(&["more"]), &|it| it.code(&["fix", "-feature"]).remove("old")])
        .unwrap();
    assert!(account.to_string().contains("--waive 'tests/b::old=changed on purpose'"), "{account}");
}

#[test]
fn a_later_change_cannot_mute_the_sanitizer_unseen() {
    with_one()
        .code(&["fix"])
        .judged("PROMOTED, STOPPED one")
        .merged()
        .code(&["-fix", MUTED])
        .checked("NEEDS_APPROVAL, SANITIZER_MUTED? code, REFUSAL_GONE? one");
}

#[test]
fn a_candidate_that_has_lost_gets_no_retry_and_no_canary() {
    let mut repository = project(&[("tests/b", test("feature", &["feature"]))]);
    repository.put("canary/a", test("false", &["never"])).merged();
    repository.policy.suites.push(suite("canary", SuiteKind::Canary));
    let account = repository.choose(&[&|it| it.fix().code(&["-fix", "-feature"])]).unwrap();
    assert!(account.to_string().contains("still gets through"), "{account}");
    let is_idle = |run: &Run| matches!(run.reason, Reason::Flaky | Reason::Canary);
    assert!(!repository.runs.iter().any(|(_, run)| is_idle(run)));
}
