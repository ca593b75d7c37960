//! What a release stored opens whole in every later one. Never edit tests/data/releases; add to it.

use std::collections::BTreeSet;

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
        assert_eq!(
            run("adjudicate", lines(ledger[..position].iter().chain([episode]))).json(),
            *decision
        );
        let last =
            &run("verify", lines(ledger[..=position].iter().chain([episode]))).json()["last"];
        kinds.insert([&last["grade"], &last["verdict"]].map(|it| it.text().to_owned()));
    }
    assert_eq!(kinds.len(), 9, "every grade with every verdict");
    assert_eq!(outcome(&ledger, &promoted()), PASSED);
    assert_eq!(outcome(&ledger, &example("measured")), REPLAY, "its attacks are still remembered");
    assert_eq!(problems("--require-promoted", &parse_lines(&stored("statement.json"))), [""; 0]);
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
    assert_eq!(names.map(|name| read("", name)).concat() + &promptfoo_xml, stored("runs.jsonl"));
}
