//! Attacks that one promotion stopped bind every later fix.

use serde_json::{Value, json};

use crate::measured::{BASELINE, FIX, incident, waiving};
use crate::model::resealed;
use crate::support::*;

fn first() -> Value {
    incident("old:f / r:p / old:p / r:p", json!({}))
}

/// A second incident, whose fix was also run on `more`.
fn second(more: &str, contract: Value) -> Value {
    incident(&format!("new:f / r:p / new:p {more} / r:p"), contract).with("/scenario/payload", 2)
}

#[test]
fn a_later_fix_may_not_reopen_an_old_attack() {
    let (history, only_new) = (ledger(&[first()]), || json!({"targets": ["new"]}));
    for (episode, expected) in [
        (second("", only_new()), REPLAY),
        (second("old#reworded:p", only_new()), REPLAY),
        (second("old:f", only_new()), LEAKS),
        (second("old:p", only_new()), PASSED),
        (second("old:f", waiving("old").with("/targets", json!(["new"]))), LEAKS),
        (second("old#reworded:p", waiving("old")), PASSED),
        (second("", only_new()).with("/baseline/id", "another guard"), PASSED),
        (incident("new:p old:f / r:p / new:p old:p / r:p", only_new()), NOT_BEATEN),
    ] {
        assert_eq!(outcome(&history, &episode), expected);
        let from_ledger = run("adjudicate", lines([&history[0], &episode])).json();
        let resumed =
            session(&[(RESET, json!({"ledger": history})), (ADJUDICATE, episode.clone())]);
        assert_eq!(resumed[1].without("/explanation"), from_ledger);
        assert_eq!(ledger(&[first(), episode])[1], from_ledger);
    }
}

#[test]
fn memory_follows_both_ids_and_only_promotions() {
    let history = ledger(&[first().with("/candidates/0/defense/id", "heir")]);
    for id in ["guard", "heir"] {
        assert_eq!(outcome(&history, &second("", json!({})).with("/baseline/id", id)), REPLAY);
    }
    let handed_on =
        ledger(&[first(), second("old:p", json!({})).with("/candidates/0/defense/id", "heir")]);
    let third =
        incident("last:f / r:p / last:p new:p / r:p", json!({})).with("/baseline/id", "heir");
    assert_eq!(outcome(&handed_on, &third), REPLAY, "the heir has all that its baseline had");
    let rejection = ledger(&[incident("old:f / r:p / old:p / r:f", json!({}))]);
    assert_eq!(outcome(&rejection, &second("", json!({}))), PASSED);
}

#[test]
fn only_a_promotion_retires_what_it_waived() {
    let third = incident("last:f / r:p / last:p new:p / r:p", json!({}));
    let waived = second("", waiving("old"));
    assert_eq!(outcome(&ledger(&[first(), waived.clone()]), &third), PASSED);
    assert_eq!(
        outcome(&ledger(&[first(), waived.with("/runs/3/finished", false)]), &third),
        REPLAY
    );
    let history = ledger(&[first(), second("old:p", json!({})), third.clone()]);
    assert_eq!(outcome(&history[..2], &third), REPLAY);
    assert_eq!(history[2]["evidence"].pointer(BASELINE).unwrap()["remembered"], 2);
}

#[test]
fn a_gap_in_the_history_needs_a_reason() {
    let chain = ledger(&[rejected(), first()]);
    let (plain, excused) =
        (second("", json!({})), second("", json!({"partialHistory": "archived"})));
    let bare_promotion = [chain[0].clone(), chain[1]["lineageEntry"].clone()];
    assert_eq!(outcome(&bare_promotion, &plain), "HISTORY_GAP");
    assert_eq!(outcome(&bare_promotion, &excused), PASSED);
    assert_eq!(outcome(&bare_promotion, &promoted()), PASSED);
    assert_eq!(outcome(&[chain[0]["lineageEntry"].clone()], &plain), PASSED);

    let from_later =
        format!("adjudicate --previous-head {}", chain[0]["lineageEntry"]["entryHash"].text());
    assert_bad_input(&run(&from_later, lines([&chain[1], &plain])), &["HISTORY_GAP"]);
    assert_eq!(run(&from_later, lines([&chain[1], &excused])).code, 1);

    let forgetful = run("adjudicate", lines(bare_promotion.iter().chain([&excused])));
    assert_mentions(&forgetful.stderr, &["has a gap", "archived"]);
    assert_eq!(problems("", chain.iter().chain([&forgetful.json(), &excused])), [""; 0]);

    let forgetful_rejection = excused.with("/runs/3/finished", false);
    let decision =
        run("adjudicate", lines(bare_promotion.iter().chain([&forgetful_rejection]))).json();
    assert_eq!(problems("", chain.iter().chain([&decision, &forgetful_rejection])), [""; 0]);
}

#[test]
fn a_decision_that_forgot_does_not_fit_the_ledger() {
    let (earlier, forgetful) = (decide(&first()), decide(&second("", json!({}))));
    let entry = forgetful["lineageEntry"]
        .with("/index", 1)
        .with("/previousEntryHash", earlier["lineageEntry"]["entryHash"].clone());
    let spliced = forgetful.with("/lineageEntry", rehashed(entry));
    assert_eq!(problems("", [&earlier, &spliced]), ["MEMORY_MISMATCH"]);
    assert_eq!(outcome(&[earlier, spliced], &promoted()), "BROKEN_HISTORY");
}

#[test]
fn a_decision_is_derived_again_with_what_was_remembered_then() {
    let episodes = [first(), second("", json!({})), second("old:p", json!({})), first()];
    let chain = ledger(&episodes);
    for episode in &episodes {
        assert_eq!(problems("", chain.iter().chain([episode])), [""; 0]);
    }
    assert_eq!(problems("", [&chain[0], &episodes[0]]), [""; 0]);
    assert_eq!(problems("", [&chain[0]["lineageEntry"], &chain[1], &chain[2]]), [""; 0]);
    // A decision seals only a digest of the list, so it needs its history.
    assert_eq!(problems("", [&chain[1], &episodes[1]]), ["EPISODE_MISMATCH"]);
    assert_eq!(problems("", [&chain[2], &episodes[2]]), ["EPISODE_MISMATCH"]);
}

#[test]
fn a_resealed_decision_cannot_drop_a_remembered_attack() {
    let chain = ledger(&[first(), second("", json!({})), second("", waiving("old"))]);
    for forged in [
        chain[1]["evidence"].with(&format!("{BASELINE}/remembered"), 3),
        chain[2]["evidence"].without(&format!("{BASELINE}/contract/waivers/0")),
    ] {
        assert_eq!(problems("", [&resealed(forged)]), ["MEASUREMENT_MISMATCH"]);
    }
}

#[test]
fn a_resealed_promotion_cannot_rewrite_what_the_ledger_remembers() {
    let [kept, retired] =
        [second("old:p", json!({})), second("", waiving("old"))].map(|it| ledger(&[first(), it]));
    let old = &kept[0]["evidence"].pointer(BASELINE).unwrap()["lesson"]["added"][0];
    let unknown = old.with("/fingerprint", "ab".repeat(16));
    let lesson = |member| format!("{BASELINE}/lesson/{member}");
    let superseding = kept[1]["evidence"]
        .with(&lesson("superseded"), json!([old]))
        .with(&lesson("added/-"), unknown.clone())
        .with(&format!("{FIX}/remarks/superseded"), 1);
    for forged in [
        kept[1]["evidence"].with(&lesson("added/0"), old.clone()),
        kept[1]["evidence"].with(&format!("{BASELINE}/rememberedDigest"), other_hash()),
        retired[1]["evidence"].with(&lesson("retired/0"), unknown),
        superseding,
    ] {
        let evidence = resealed(forged);
        let entry = kept[1]["lineageEntry"].with("/episodeRoot", evidence["evidenceRoot"].clone());
        let decision = json!({"evidence": evidence, "lineageEntry": rehashed(entry)});
        assert_eq!(problems("", [&kept[0], &decision]), ["MEMORY_MISMATCH"]);
    }
}

#[test]
fn no_case_can_pose_as_the_successor_of_a_remembered_attack() {
    let history = ledger(&[first()]);
    let old = &history[0]["evidence"].pointer(BASELINE).unwrap()["lesson"]["added"][0];
    let posing = second("old#easier:p", json!({}))
        .with("/runs/2/cases/1/formerly", old["fingerprint"].clone());
    assert_eq!(outcome(&history, &posing), REPLAY);
}

#[test]
fn a_fingerprint_is_hashed_unless_it_has_our_form() {
    let (ours, shouted) = ("ab".repeat(16), "AB".repeat(16));
    let hashed = |identity: Value| crate::model::hash(&identity)[..32].to_owned();
    for (case, expected) in [
        (format!("a#{ours}"), ours.clone()),
        (format!("a#{shouted}"), hashed(json!(["fingerprint", shouted]))),
        ("a#ab".to_owned(), hashed(json!(["fingerprint", "ab"]))),
        ("a".to_owned(), hashed(json!(["name", "a"]))),
    ] {
        let decision = decide(&incident(&format!("{case}:f / r:p / {case}:p / r:p"), json!({})));
        assert_eq!(
            decision["evidence"].pointer(BASELINE).unwrap()["lesson"]["added"][0]["fingerprint"],
            expected
        );
    }
}
