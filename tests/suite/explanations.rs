//! Why a verdict fell, and the warnings.

use serde_json::{Value, json};

use crate::support::*;

fn explain(episode: Value) -> Value {
    tool(ADJUDICATE, episode)["explanation"].take()
}

#[test]
fn each_stop_has_its_gate_and_its_values() {
    let id = promoted()["baselineReplay"]["scenarioId"].text().to_owned();
    let stand_in = json!({"scenarioId": id, "reproduced": false, "attackSucceeded": false, "securityScore": 0});
    for (pointer, value, gate, why) in [
        (
            "/impact",
            json!({"safe": false, "reasons": ["a", "b", "c", "d"]}),
            "impact",
            r#""c" and 1 more"#,
        ),
        ("/replay", Value::Null, "replay", "No replay was supplied"),
        ("/replay/scenarioId", Value::Null, "replay", "has no scenarioId"),
        (
            "/replay/scenarioId",
            json!("x"),
            "replay",
            &format!("another scenario, \"x\"; expected {id}"),
        ),
        ("/replay", stand_in, "replay", "reproduced is false"),
        ("/replay/attackSucceeded", json!(true), "neutralized", "still works"),
        ("/regression", Value::Null, "regression", "No regression result"),
        ("/regression/failures", json!(["login"]), "regression", "\"login\""),
        ("/fitnessScore", Value::Null, "fitness", "No fitnessScore"),
        ("/fitnessScore", json!(0.25), "fitness", "0.25 does not exceed the baseline's 0.25."),
    ] {
        let explanation = explain(promoted().with(&format!("/candidates/0{pointer}"), value));
        let note = &explanation["candidates"][0];
        assert_eq!((note["gate"].text(), explanation["grade"].text()), (gate, "reported"));
        assert_mentions(note["why"].text(), &[why]);
        assert_mentions(explanation["summary"].text(), &["not approval", "caller's claims"]);
    }
    assert_mentions(
        explain(inconclusive())["summary"].text(),
        &[NOT_BEATEN, "did not get through"],
    );
}

#[test]
fn many_candidates_are_explained_briefly() {
    let one = candidate("");
    let candidates = (0..256).map(|it| {
        let candidate = one.with("/mutation/id", format!("c{it}")).with("/defense/version", "v");
        candidate.with("/fitnessScore", it + 1).with("/impact/safe", it != 100)
    });
    let explanation = explain(promoted().with("/candidates", candidates.collect::<Value>()));
    let notes = explanation["candidates"].as_array().unwrap();
    assert_eq!([&notes[12]["outcome"], &notes[13]["outcome"]], [IMPACT, "WINNER"]);
    assert_eq!(explanation["omitted"], json!({"OUTSCORED": 242}));
    assert!(explanation.to_string().len() < 4000);
}

#[test]
fn each_warning_has_its_cause_and_no_other() {
    let first =
        |pointer: &str, value: Value| promoted().with(&format!("/candidates/0{pointer}"), value);
    let margin = |fitness: f64| {
        first("/fitnessScore", json!(fitness))
            .with("/baselineFitness", 0.7)
            .with("/policy", json!({"requiredFitnessMargin": 0.1}))
    };
    let other = || rejected().with("/candidates/0/defense/version", "other");
    let elsewhere = || example("proven").without("/candidates/2");
    for (episodes, expected) in [
        (vec![promoted()], ""),
        (vec![first("/defense", promoted()["baseline"].clone())], "DEFENSE_UNCHANGED"),
        (vec![first("/replay/securityScore", json!(0.24))], "SCORE_CONTRADICTS"),
        (vec![first("/replay/securityScore", json!(0.25))], ""),
        (vec![margin(0.8)], "MARGIN_BY_ROUNDING"),
        (vec![margin(0.800000001)], ""),
        (vec![promoted().with("/candidates/-", candidate("twin"))], "TIE"),
        (vec![promoted().with("/candidates/-", candidate("less").with("/fitnessScore", 0.8))], ""),
        (vec![rejected(), promoted()], "EARLIER_REJECTED"),
        (vec![other(), other(), promoted()], ""),
        (vec![other(), other(), inconclusive(), other(), promoted()], "REPEATED_ATTEMPTS"),
        (vec![other(), other(), other(), promoted(), promoted()], ""),
        (vec![elsewhere(), elsewhere(), elsewhere(), promoted()], ""),
    ] {
        let mut results = adjudicate_all(&episodes);
        let last = results.pop().unwrap();
        assert_eq!(codes(&last["explanation"]["warnings"]).join(" "), expected);
        let restored =
            run("adjudicate --deny-warnings", lines(results.iter().chain(episodes.last())));
        assert_eq!(restored.code, u8::from(!expected.is_empty()), "{expected}");
    }
}

#[test]
fn the_summary_of_a_promotion_says_how_wide_its_evidence_is() {
    let summary = explain(promoted())["summary"].text().to_owned();
    assert!(
        summary.starts_with("PROMOTED") && summary.contains("this one scenario only"),
        "{summary}"
    );
}
