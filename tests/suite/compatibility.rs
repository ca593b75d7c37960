//! What a release stored opens whole in every later one. Never edit tests/data/releases; add to it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::measured::incident;
use crate::model::{items, resealed};
use crate::support::*;

fn stored(name: &str) -> String {
    file(&format!("tests/data/releases/0.1.0/{name}"))
}

#[test]
fn the_first_releases_ledger_verifies_and_continues() {
    let (ledger, episodes) =
        (parse_lines(&stored("ledger.jsonl")), parse_lines(&stored("episodes.jsonl")));
    assert_eq!(problems(&format!("--expect-head {}", stored("head.txt")), &ledger), [""; 0]);
    let mut kinds = BTreeSet::new();
    for (position, (decision, episode)) in ledger.iter().zip(&episodes).enumerate() {
        // Measured and proven decisions are sealed under a later key now, with the same outcome.
        let again = run("adjudicate", lines(ledger[..position].iter().chain([episode]))).json();
        assert_eq!(again["evidence"]["reason"], decision["evidence"]["reason"]);
        assert!(again == *decision || !episode["baselineReplay"].is_object());
        let last =
            &run("verify", lines(ledger[..=position].iter().chain([episode]))).json()["last"];
        kinds.insert([&last["grade"], &last["verdict"]].map(|it| it.text().to_owned()));
    }
    assert_eq!(kinds.len(), 9, "every grade with every verdict");
    assert_eq!(outcome(&ledger, &promoted()), PASSED);
    assert_eq!(outcome(&ledger, &example("measured")), REPLAY, "its attacks are still remembered");
    assert_eq!(problems("--require-promoted", &parse_lines(&stored("statement.json"))), [""; 0]);
}

#[test]
fn the_first_releases_seals_are_held_to_its_own_rules() {
    assert_eq!(problems("", &parse_lines(&stored("long-name.jsonl"))), [""; 0]);
    const KEPT: &str = "/baselineReplay/trace/immune-forge~11/lesson/kept";
    let evidence = &parse_lines(&stored("ledger.jsonl"))[9]["evidence"];
    let attack = evidence.pointer(KEPT).unwrap()[0].clone();
    for forged in [
        evidence.with(&format!("{KEPT}/0/fingerprint"), "another"),
        evidence.with(&format!("{KEPT}/-"), attack),
        evidence.without(KEPT),
    ] {
        assert_eq!(problems("", [&resealed(forged)]), ["MEASUREMENT_MISMATCH"]);
    }
}

/// This ledger has the first release's episodes, sealed under `immune-forge/2`.
#[test]
fn the_second_revisions_ledger_verifies_and_follows_from_its_episodes() {
    let ledger = parse_lines(&file("tests/data/releases/second-revision/ledger.jsonl"));
    let episodes = parse_lines(&stored("episodes.jsonl"));
    assert_eq!(ledger.len(), episodes.len());
    for episode in &episodes {
        assert_eq!(problems("--complete", ledger.iter().chain([episode])), [""; 0]);
    }
    assert_eq!(outcome(&ledger, &example("measured")), REPLAY, "its attacks are still remembered");
}

/// Ledgers remember attacks by fingerprint, so a report must go on giving the same ones.
#[test]
fn reports_give_the_first_releases_runs() {
    let names = [
        "promptfoo.jsonl",
        "garak.jsonl",
        "ai4h.json",
        "agentdojo.json",
        "jest-mixed.xml",
        "node24-mixed.xml",
    ];
    let read = |flags, name| {
        run(&format!("observe attack --of 1 {flags}"), file(&format!("tests/data/reports/{name}")))
            .stdout
    };
    let promptfoo_xml = read("--provider baseline", "promptfoo-two-providers.junit.xml");
    let identities = |runs: &str| -> Vec<_> {
        let cases = parse_lines(runs).into_iter().flat_map(|run| items(&run["cases"]).to_vec());
        cases.map(|case| [case["name"].clone(), case["fingerprint"].clone()]).collect()
    };
    let runs = names.map(|name| read("", name)).concat() + &promptfoo_xml;
    assert_eq!(identities(&runs), identities(&stored("runs.jsonl")));
}

/// The first release made each of these ledgers from the pair's reports, whose fingerprints have
/// changed since.
#[test]
fn an_attack_that_the_first_release_remembers_matches_the_same_report() {
    for (pair, report) in [
        ("file-variable", "file-variable/fix.attack.json"),
        ("garak-system-prompt", "garak-system-prompt/fix.attack.jsonl"),
        ("phpunit-folder", "phpunit-folder/fix.regression.xml"),
    ] {
        let mut history = parse_lines(&stored(&format!("remembering/{pair}.jsonl")));
        let attacks =
            run("observe attack --of 2", file(&format!("tests/data/verdicts/{report}"))).json();
        let check = |history: &[Value], run_: &Value| {
            run("check --defense guard", lines(history.iter().chain([run_]))).code
        };
        assert_eq!(check(&history, &attacks), 0, "{pair}");

        let next = incident("new:f / r:p / new:p / r:p", json!({}));
        assert_eq!(outcome(&history, &next), REPLAY);
        let next = next.with("/runs/-", attacks.clone());
        assert_eq!(outcome(&history, &next), PASSED, "{pair}");

        // From then on it is remembered by its present fingerprint alone.
        history.push(run("adjudicate", lines(history.iter().chain([&next]))).json());
        let all = attacks.with("/cases/-", json!({"name": "new", "passed": 1}));
        assert_eq!(check(&history, &all), 0);
        let position =
            items(&all["cases"]).iter().position(|it| it["formerly"].is_string()).unwrap();
        let posing = all.with(
            &format!("/cases/{position}/formerly"),
            all["cases"][position]["fingerprint"].clone(),
        );
        assert_eq!(
            check(&history, &posing.with(&format!("/cases/{position}/fingerprint"), "other")),
            1
        );
    }
}

/// This ledger is the harness's, on the example guardrail: a rejection for a variant, and a promotion with rates.
#[test]
fn the_third_revisions_ledger_verifies_and_its_rates_are_held_to_their_bounds() {
    let ledger = parse_lines(&file("tests/data/releases/third-revision/ledger.jsonl"));
    assert_eq!(problems("--complete --require-promoted", &ledger), [""; 0]);
    const RATE: &str = "/baselineReplay/trace/immune-forge~13/change/rates/0";
    for (member, forged) in
        [("bound", json!("5%")), ("tolerated", json!(0)), ("afterOnOldCases/failing", json!(5))]
    {
        let evidence = resealed(ledger[1]["evidence"].with(&format!("{RATE}/{member}"), forged));
        assert_eq!(
            problems("", [&evidence]).first().map(String::as_str),
            Some("MEASUREMENT_MISMATCH"),
            "{member}"
        );
    }
}
