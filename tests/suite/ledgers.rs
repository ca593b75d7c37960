//! Continuing and verifying a ledger, and gating a deploy on its last item.

use serde_json::{Value, json};

use crate::model::hash;
use crate::support::*;

const NONE: [&str; 0] = [];

fn chain() -> Vec<Value> {
    ledger(&[rejected(), inconclusive(), promoted()])
}

fn head(decision: &Value) -> &str {
    decision["lineageEntry"]["entryHash"].text()
}

#[test]
fn any_form_of_history_continues_the_same_chain() {
    let chain = chain();
    let export = session(&[(RESET, json!({"ledger": chain[..2]})), (EXPORT, json!({}))]).remove(1);
    let statement = run("report --format in-toto", lines(&chain[..2])).json();
    let explained = chain[0].with("/explanation", json!({"summary": "PROMOTED"}));
    for (flags, history) in [
        (format!("--expect-head {}", head(&chain[1])), vec![&chain[0], &chain[1]]),
        (String::new(), vec![&chain[0]["lineageEntry"], &chain[1]]),
        (String::new(), vec![&export]),
        (String::new(), vec![&explained, &statement]),
        (format!("--previous-head {}", head(&chain[0])), vec![&chain[1]]),
        (format!("--expect-head {}", head(&chain[1])), vec![&chain[1]]),
    ] {
        let input = lines(history) + &promoted().to_string();
        assert_eq!(run(&format!("adjudicate {flags}"), input).json(), chain[2]);
    }
}

#[test]
fn a_broken_history_is_not_continued() {
    let chain = chain();
    let (edited, anchor) = (
        chain[1].with("/evidence/baselineReplay/securityScore", 1),
        format!("--expect-head {}", head(&chain[2])),
    );
    for (flags, history, parts) in [
        ("", lines([&chain[0], &edited]), ["ROOT_MISMATCH", "last good line is 1"]),
        ("", lines([&edited]), ["ROOT_MISMATCH", "starts on line 1"]),
        ("", lines([&chain[0], &chain[2]]), ["LINK_BROKEN", "line 2"]),
        ("", lines(&chain[2..]), ["LINK_BROKEN", "--previous-head"]),
        (&anchor, lines(&chain[1..]), ["LINK_BROKEN", "--previous-head"]),
        (&anchor, lines(&chain[..2]), ["UNEXPECTED_HEAD", head(&chain[1])]),
        (&anchor.replace("expect", "previous"), String::new(), ["LINK_BROKEN", "gives the index"]),
        (&anchor, String::new(), ["UNEXPECTED_HEAD", head(&chain[2])]),
    ] {
        let done = run(&format!("adjudicate {flags}"), history + &promoted().to_string());
        assert_bad_input(&done, &["BROKEN_HISTORY", parts[0], parts[1]]);
    }
}

#[test]
fn a_ledger_torn_at_any_byte_is_not_taken_for_another() {
    let (first, last) = (lines(&chain()[..1]), chain()[1].to_string());
    for length in (1..last.len()).step_by(7) {
        let torn = first.clone() + &last[..length];
        assert_bad_input(&run("verify", &torn), &["(line 2, column", "last good line is 1"]);
        assert_bad_input(
            &run("adjudicate", torn + &promoted().to_string()),
            &["last good line is 1"],
        );
    }
}

#[test]
fn the_last_index_that_can_be_written_ends_a_chain() {
    for (index, code) in [((1_u64 << 53) - 1, 0), (1 << 53, 2)] {
        let entry = rehashed(chain()[1]["lineageEntry"].with("/index", index));
        let command = format!("adjudicate --expect-head {}", entry["entryHash"].text());
        assert_eq!(run(&command, lines([&entry, &promoted()])).code, code);
    }
}

#[test]
fn verify_describes_an_intact_ledger_and_no_claim_of_a_broken_one() {
    let chain = chain();
    let expected = json!({
        "intact": true, "problems": [], "entryCount": 3, "evidenceCount": 3, "headHash": head(&chain[2]),
        "counts": {"PROMOTED": 1, "REJECTED": 1, "INCONCLUSIVE": 1},
        "last": {
            "verdict": "PROMOTED", "grade": "reported", "evidenceRoot": chain[2]["evidence"]["evidenceRoot"],
            "defenseHash": hash(&promoted()["candidates"][0]["defense"]),
        },
    });
    assert_eq!(run("verify", lines(&chain)).json(), expected);
    let broken = run("verify", lines([&chain[0], &chain[1].with("/note", 1), &chain[2]]));
    assert_eq!((broken.json().get("last"), &broken.json()["lastGoodLine"]), (None, &json!(1)));
    assert_mentions(&broken.stderr, &["MALFORMED at line 2: note", "last good line is 1"]);
    assert_mentions(
        &run("verify", lines([&chain[0], &chain[1], &chain[1]])).stderr,
        &["last good line is 2"],
    );
    let many = run("verify", lines(&vec![chain[0].clone(); 30])).json();
    assert_eq!(many["problems"].as_array().unwrap().len(), 20);
}

#[test]
fn only_a_lone_decision_starts_anywhere() {
    let chain = chain();
    let after = |decision| format!("--previous-head {}", head(decision));
    assert_eq!(problems("", &chain[2..]), NONE);
    assert_eq!(problems(&after(&chain[0]), &chain[1..]), NONE);
    assert_eq!(problems(&after(&chain[0]), &chain[2..]), ["LINK_BROKEN"]);
    assert_eq!(problems("", &chain[1..]), ["LINK_BROKEN"]);
    assert_eq!(problems("", [&chain[2]["lineageEntry"]]), ["LINK_BROKEN"]);
}

#[test]
fn each_entry_must_match_its_evidence() {
    let chain = chain();
    let entry = &chain[2]["lineageEntry"];
    let unlike = [
        entry.with("/episodeRoot", other_hash()),
        entry.with("/scenarioId", other_hash()),
        entry.with("/winnerId", "another"),
        entry.without("/winnerId").with("/verdict", "INCONCLUSIVE").with("/reason", NOT_RUN),
    ];
    for forged in unlike.map(rehashed) {
        assert_eq!(
            problems("", [&chain[2].with("/lineageEntry", forged.clone())]),
            ["ENTRY_MISMATCH"]
        );
        assert_eq!(
            problems("", [&chain[0], &chain[1], &forged, &chain[2]["evidence"]]),
            ["ENTRY_MISMATCH"]
        );
    }
    let export = session(&[(RESET, json!({"ledger": chain})), (EXPORT, json!({}))]).remove(1);
    assert_eq!(problems("--require-promoted", [&export, &chain[2]["evidence"]]), NONE);
    assert_eq!(problems("", [&export.with("/counts/REJECTED", 0)]), ["EXPORT_MISMATCH"]);
    assert_eq!(problems("", [&export.with("/note", 0)]), ["MALFORMED"]);
}

#[test]
fn a_deploy_gate_judges_the_last_item() {
    let chain = ledger(&[promoted(), rejected()]);
    let defense = format!("--expect-defense {}", hash(&promoted()["candidates"][0]["defense"]));
    let root = format!("--expect-root {}", chain[0]["evidence"]["evidenceRoot"].text());
    for (flag, code) in [
        ("--require-promoted", "NOT_PROMOTED"),
        (&defense, "UNEXPECTED_DEFENSE"),
        (&root, "UNEXPECTED_ROOT"),
    ] {
        assert_eq!(problems(flag, &chain[..1]), NONE);
        assert_eq!(problems(flag, [&chain[0]["evidence"], &promoted()]), NONE);
        assert_eq!(problems(flag, &chain), [code]);
        assert_eq!(problems(flag, [&chain[0]["lineageEntry"]]), ["NO_EVIDENCE"]);
        assert_eq!(problems(flag, [&chain[0], &chain[1], &chain[0]["evidence"]]), [code]);
    }
    assert_eq!(
        problems(&format!("--expect-defense {}", other_hash()), &chain[..1]),
        ["UNEXPECTED_DEFENSE"]
    );
}

#[test]
fn bare_evidence_cannot_borrow_an_anchor() {
    let (evidence, genesis) =
        (&decide(&promoted())["evidence"], hash(&json!("CIF-LINEAGE/0.1:genesis")));
    for flag in ["--expect-head", "--previous-head"] {
        assert_eq!(problems(&format!("{flag} {genesis}"), [evidence]), ["ENTRY_MISMATCH"]);
    }
}

#[test]
fn an_episode_must_yield_one_of_the_decisions() {
    let chain = chain();
    let with = |flags, episode: Value| problems(flags, [&episode].into_iter().chain(&chain));
    assert_eq!(with("", rejected()), NONE);
    assert_eq!(with("--require-promoted", promoted()), NONE);
    assert_eq!(with("--require-promoted", rejected()), ["EPISODE_MISMATCH"]);
    assert_eq!(with("", promoted().with("/candidates/0/mutation/patch", 1)), ["EPISODE_MISMATCH"]);
    assert_eq!(problems("", [&chain[0]["evidence"], &rejected()]), NONE);
    assert_eq!(problems("", [&chain[0]["evidence"], &promoted()]), ["EPISODE_MISMATCH"]);
}

#[test]
fn a_statement_is_checked_against_its_predicate() {
    let chain = chain();
    let state = |decisions: &[Value]| run("report --format in-toto", lines(decisions));
    let statement = state(&chain).json();
    assert_eq!(state(&chain).stdout, crate::model::canonical(&statement) + "\n");
    assert_eq!(statement["predicate"], chain[2]);
    assert_eq!(
        statement["subject"][0]["digest"]["sha256"],
        chain[2]["evidence"]["candidates"][0]["defenseHash"]
    );
    assert_eq!(
        state(&chain[..1]).json()["subject"][0]["digest"]["sha256"],
        chain[0]["evidence"]["evidenceRoot"]
    );
    assert_eq!(problems("--require-promoted", [&statement]), NONE);
    for pointer in [
        "/_type",
        "/predicateType",
        "/subject/0/digest/sha256",
        "/subject/0/name",
        "/subject/0/digest/sha512",
    ] {
        assert_eq!(problems("", [&statement.with(pointer, other_hash())]), ["STATEMENT_MISMATCH"]);
    }
    for pointer in ["/note", "/subject/0/uri"] {
        assert_eq!(problems("", [&statement.with(pointer, "unknown to us")]), NONE);
    }
    let broken = state(&[chain[2].with("/evidence/baselineFitness", 0)]);
    assert_eq!((broken.code, broken.stdout.as_str()), (1, ""));
    assert_bad_input(&state(&[chain[2]["evidence"].clone()]), &["WRONG_DOCUMENTS"]);
}
