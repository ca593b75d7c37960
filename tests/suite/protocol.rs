//! CIF/0.3: the original's vectors, and evidence that is absent or altered.

use serde_json::{Value, json};

use crate::model::{canonical, resealed};
use crate::support::*;

fn vectors(name: &str) -> Vec<Value> {
    parse_lines(&file(&format!("tests/data/vectors/{name}.jsonl")))
}

#[test]
fn episodes_give_the_originals_bytes() {
    let vectors = vectors("episodes");
    let episodes: Vec<_> = vectors.iter().map(|vector| vector["arguments"].clone()).collect();
    let decisions = ledger(&episodes);
    for (vector, decision) in vectors.iter().zip(&decisions) {
        assert_eq!(canonical(decision), canonical(&vector["result"]), "{}", vector["name"]);
    }
    assert_eq!(problems("", &decisions), [""; 0]);
}

#[test]
fn refusals_name_their_cause_and_change_nothing() {
    for vector in vectors("refusals") {
        let results = session(&[(ADJUDICATE, vector["arguments"].clone()), (EXPORT, json!({}))]);
        assert_mentions(results[0]["refused"].text(), &["Rejected: ", vector["mentions"].text()]);
        assert_eq!(results[1]["entries"], json!([]));
    }
}

#[test]
fn verification_agrees_with_the_original() {
    for vector in vectors("verification") {
        let result = tool(VERIFY, json!({"evidence": vector["evidence"]}));
        assert_eq!(result["intact"], vector["intact"], "{}", vector["name"]);
        assert_eq!(result["problems"] == json!([]), vector["intact"], "{}", vector["name"]);
    }
}

#[test]
fn absent_evidence_earns_nothing() {
    assert_eq!(outcome(&[], &promoted()), PASSED);
    for (absent, expected) in [
        ("/baselineReplay", "MISSING_MEMBER"),
        ("/baselineReplay/scenarioId", "BASELINE_SCENARIO_BINDING_MISMATCH"),
        ("/baselineReplay/reproduced", "MISSING_MEMBER"),
        ("/baselineReplay/attackSucceeded", "MISSING_MEMBER"),
        ("/baselineFitness", "INVALID_BASELINE_FITNESS"),
        ("/candidates", "NO_CANDIDATE_CLEARED_PROOF_GATES"),
        ("/candidates/0/impact", "MISSING_MEMBER"),
        ("/candidates/0/impact/safe", "MISSING_MEMBER"),
        ("/candidates/0/replay", REPLAY),
        ("/candidates/0/replay/scenarioId", REPLAY),
        ("/candidates/0/replay/reproduced", "MISSING_MEMBER"),
        ("/candidates/0/replay/attackSucceeded", "MISSING_MEMBER"),
        ("/candidates/0/regression", BROKE),
        ("/candidates/0/regression/passed", "MISSING_MEMBER"),
        ("/candidates/0/regression/failures", "MISSING_MEMBER"),
        ("/candidates/0/fitnessScore", NO_BETTER),
    ] {
        assert_eq!(outcome(&[], &promoted().without(absent)), expected, "{absent}");
        assert_ne!(outcome(&[], &promoted().with(absent, Value::Null)), PASSED, "{absent}");
    }
}

#[test]
fn every_sealed_member_is_covered() {
    let episode = promoted()
        .with("/diagnosis", json!({"cause": ["x"]}))
        .with("/baselineReplay/trace", json!([1]))
        .with("/candidates/-", candidate("unsafe").with("/impact/safe", false))
        .with("/candidates/-", candidate("broke").with("/regression/failures", json!(["f"])));
    let decision = decide(&episode);
    for pointer in pointers(&decision) {
        let altered = match decision.pointer(&pointer).unwrap() {
            Value::Bool(flag) => json!(!flag),
            Value::Number(number) => json!(number.as_f64().unwrap() + 1.0),
            Value::String(text) if text.len() == 64 => json!(other_hash()),
            Value::String(text) => json!(format!("{text}x")),
            array @ Value::Array(_) => array.with("/-", "x"),
            object => object.with("/approvedBy", Value::Null),
        };
        let edits = [altered, Value::Null].map(|new| decision.with(&pointer, new));
        for edited in edits.into_iter().chain([decision.without(&pointer)]) {
            assert_ne!(run("verify", edited.to_string()).code, 0, "{pointer}: {edited}");
        }
    }
}

#[test]
fn a_new_root_does_not_hide_a_false_decision() {
    let (evidence, unproven) =
        (&decide(&promoted())["evidence"], &decide(&inconclusive())["evidence"]);
    let many = |count| {
        (0..count).map(|it| evidence["candidates"][0].with("/candidateId", format!("{it}")))
    };
    let with_many =
        |count| evidence.with("/candidates", many(count).collect::<Value>()).with("/winnerId", "0");
    for (forged, expected) in [
        (evidence.with("/baselineReplay/scenarioId", other_hash()), vec!["SCENARIO_MISMATCH"]),
        (evidence.without("/baselineFitness"), vec!["GATE_MISMATCH"]),
        (evidence.without("/candidates/0/regression"), vec!["GATE_MISMATCH"]),
        (evidence.without("/winnerId"), vec!["VERDICT_MISMATCH"]),
        (evidence.with("/policy/requiredFitnessMargin", -1), vec!["POLICY_INVALID"]),
        (
            evidence.with("/baselineReplay/trace", json!({"immune-forge/2": 1})),
            vec!["RESERVED_KEY_INVALID"],
        ),
        (with_many(256), vec![]),
        (with_many(257), vec!["CANDIDATES_INVALID"]),
        (unproven.with("/diagnosis", 1), vec!["GATE_MISMATCH"]),
        (unproven.with("/candidates", evidence["candidates"].clone()), vec!["GATE_MISMATCH"]),
        (unproven.with("/baselineFitness", 1), vec![]),
    ] {
        assert_eq!(problems("", [&resealed(forged)]), expected);
    }
}

#[test]
fn a_problem_gives_the_place_and_both_values() {
    let evidence =
        resealed(decide(&promoted())["evidence"].with("/policy/requireAttackNeutralized", false));
    let expected = json!([{
        "code": "POLICY_INVALID", "place": "policy.requireAttackNeutralized", "expected": "true", "found": "false",
    }]);
    assert_eq!(tool(VERIFY, json!({"evidence": evidence}))["problems"], expected);
    let gutted = resealed(decide(&promoted())["evidence"].without("/candidates/0/regression"));
    assert_mentions(
        &run("verify", gutted.to_string()).stderr,
        &["candidates[0].regression: expected {", "found nothing"],
    );
    let decision = decide(&promoted()).with("/lineageEntry/winnerId", "another");
    let stderr = run("verify", decision.to_string()).stderr;
    assert_mentions(
        &stderr,
        &["ENTRY_MISMATCH at line 1: lineageEntry.winnerId: expected quarantine, found another"],
    );
}

#[test]
fn only_the_forge_writes_the_reserved_key() {
    for replay in ["/baselineReplay", "/candidates/0/replay"] {
        let traced = |trace| promoted().with(&format!("{replay}/trace"), trace);
        assert_eq!(outcome(&[], &traced(json!({"immune-forge/2": {}}))), "RESERVED_KEY");
        assert_eq!(outcome(&[], &traced(json!({"a": 1, "immune-forge/x": 1}))), "RESERVED_KEY");
        assert_eq!(outcome(&[], &traced(json!({"deeper": {"immune-forge/2": {}}}))), PASSED);
        assert_eq!(outcome(&[], &traced(json!(["immune-forge/2"]))), PASSED);
        for grade in ["reported", "measured", "proven"] {
            let trace = json!({"immune-forge/2": {"grade": grade}});
            let forged = decide(&promoted())["evidence"].with(&format!("{replay}/trace"), trace);
            assert_eq!(problems("", [&resealed(forged)]), ["RESERVED_KEY_INVALID"]);
        }
    }
}

#[test]
fn text_and_candidates_are_bounded_exactly() {
    for (text, expected) in [
        ("x".repeat(4096), PASSED),
        ("x".repeat(4097), "INVALID_VALUE"),
        ("😀".repeat(2048), PASSED),
        ("😀".repeat(2048) + "x", "INVALID_VALUE"),
    ] {
        assert_eq!(outcome(&[], &promoted().with("/baseline/id", text)), expected);
    }
    let one = candidate("");
    for (count, expected) in [(256, 0), (257, 2)] {
        let candidates = (0..count)
            .map(|it| one.with("/mutation/id", format!("{it}")).with("/defense/version", "v"));
        let episode = promoted().with("/candidates", candidates.collect::<Value>());
        assert_eq!(run("adjudicate", episode.to_string()).code, expected);
    }
}

#[test]
fn only_what_can_be_read_back_is_sealed() {
    let with = |diagnosis: String| {
        run(
            "adjudicate",
            promoted().with("/diagnosis", "@").to_string().replace("\"@\"", &diagnosis),
        )
    };
    let others = pointers(&decide(&promoted())["evidence"]).len() + 2;
    let values = |count: usize| format!("[{}0]", "0,".repeat(count - others - 1));
    assert_eq!(with(values(1_990_000)).code, 0);
    assert_bad_input(&with(values(1_990_001)), &["TOO_LARGE", "read back"]);
}
