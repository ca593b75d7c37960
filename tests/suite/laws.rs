//! Laws of the protocol, on generated episodes.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Value, json};

use crate::model::{self, items};
use crate::support::*;

fn episodes() -> impl Strategy<Value = Value> {
    let score = || select(vec![0.0, 0.1, 0.3, 0.1 + 0.2, 0.9, 1.0, 1e308]);
    let faults = vec![
        ("/impact/safe", json!(false)),
        ("/replay/reproduced", json!(false)),
        ("/replay/attackSucceeded", json!(true)),
        ("/replay/scenarioId", json!("another")),
        ("/regression/passed", json!(false)),
        ("/regression/failures", json!(["broke"])),
        ("/regression", Value::Null),
        ("/fitnessScore", Value::Null),
    ];
    let candidates = vec((score(), subsequence(faults, 0..3)), 0..5);
    let proven = (prop::bool::weighted(0.9), prop::bool::weighted(0.9));
    (candidates, proven, score(), score()).prop_map(|(candidates, proven, fitness, margin)| {
        let candidates = candidates.into_iter().enumerate().map(|(position, (score, faults))| {
            let sound = candidate(&format!("c{position}")).with("/fitnessScore", score);
            faults.into_iter().fold(sound, |it, (pointer, value)| it.with(pointer, value))
        });
        promoted()
            .with("/candidates", candidates.collect::<Value>())
            .with("/baselineReplay/reproduced", proven.0)
            .with("/baselineReplay/attackSucceeded", proven.1)
            .with("/baselineFitness", fitness / 2.0)
            .with("/policy", json!({"requiredFitnessMargin": margin / 2.0}))
    })
}

#[test]
fn the_verdict_is_the_models_and_verifies() {
    for_all(96, episodes(), |episode| {
        let (decision, (verdict, winner)) =
            (decide(&episode), model::judge(&episode, "fitnessScore"));
        assert_eq!(decision["evidence"]["verdict"], verdict);
        assert_eq!(decision["evidence"]["winnerId"], json!(winner.map(|it| format!("c{it}"))));
        model::assert_sound(&decision["evidence"]);
        assert_eq!(problems("", [&decision, &episode]), [""; 0]);
    });
}

#[test]
fn spelling_does_not_change_the_bytes() {
    for_all(24, episodes(), |episode| {
        let spellings = [episode.to_string(), format!("{episode:#}"), model::canonical(&episode)];
        let [first, others @ ..] = spellings.map(|text| run("adjudicate", text).stdout);
        assert_eq!(others, [first.clone(), first]);
    });
}

#[test]
fn a_candidates_record_does_not_depend_on_the_others() {
    for_all(32, episodes(), |episode| {
        let reversed = |list: &Value| items(list).iter().rev().cloned().collect::<Value>();
        let mirrored = decide(&episode.with("/candidates", reversed(&episode["candidates"])));
        assert_eq!(
            reversed(&mirrored["evidence"]["candidates"]),
            decide(&episode)["evidence"]["candidates"]
        );
    });
}

#[test]
fn less_evidence_or_a_larger_margin_never_makes_a_promotion() {
    for_all(32, episodes(), |episode| {
        let is_promoted = |episode: &Value| run("adjudicate", episode.to_string()).code == 0;
        let mut weaker = vec![episode.with("/policy/requiredFitnessMargin", 1e308)];
        for position in 0..items(&episode["candidates"]).len() {
            let members = ["replay", "regression", "fitnessScore"];
            weaker
                .extend(members.map(|it| episode.without(&format!("/candidates/{position}/{it}"))));
        }
        assert!(is_promoted(&episode) || !weaker.iter().any(is_promoted));
    });
}

#[test]
fn any_change_to_a_chain_is_found_under_its_head() {
    for_all(8, vec(episodes(), 2..5), |episodes| {
        let chain = ledger(&episodes);
        let anchor =
            format!("--expect-head {}", chain.last().unwrap()["lineageEntry"]["entryHash"].text());
        assert_eq!(problems(&anchor, &chain), [""; 0]);
        for position in 1..chain.len() {
            let (mut swapped, mut shorter, mut longer) =
                (chain.clone(), chain.clone(), chain.clone());
            swapped.swap(position - 1, position);
            shorter.remove(position);
            longer.insert(position, chain[position].clone());
            for damaged in [swapped, shorter, longer] {
                assert_ne!(problems(&anchor, &damaged), [""; 0]);
            }
        }
    });
}
