//! The fuzzers' oracles, on seeded damage to good input.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::oracles;
use crate::support::*;

fn damaged(samples: Vec<String>) -> impl Strategy<Value = Vec<u8>> {
    let pieces = vec![
        "", "", "0", "1", "-", "\"", "\\", ",", "\n", "{", "]", "<", "null", "true", "\u{feff}",
        "é",
    ];
    (select(samples), vec((any::<Index>(), 0..3_usize, select(pieces)), 0..3)).prop_map(
        |(sample, edits)| {
            let mut bytes = sample.into_bytes();
            for (place, length, piece) in edits {
                let start = place.index(bytes.len());
                bytes.splice(start..bytes.len().min(start + length), piece.bytes());
            }
            bytes
        },
    )
}

#[test]
fn damaged_json() {
    let sample = r#"{"b": [1.5e3, -0, 9007199254740992], "a": "\u00e9\ud83d\ude00\n", "1": {}}"#;
    for_all(300, damaged(vec![sample.into()]), |bytes| oracles::json(&bytes));
}

#[test]
fn damaged_requests() {
    let calls = [call(1, ADJUDICATE, &promoted()), call(2, ADJUDICATE, &rejected())];
    for_all(100, damaged(vec![lines(&calls)]), |bytes| oracles::framing(&bytes));
}

#[test]
fn damaged_streams() {
    let chain = ledger(&[rejected(), promoted()]);
    let samples = vec![lines(&chain), lines([&chain[0], &rejected()]), promoted().to_string()];
    for_all(100, damaged(samples), |bytes| oracles::stream(&bytes));
}

#[test]
fn damaged_reports() {
    let names =
        ["promptfoo.jsonl", "garak.jsonl", "ai4h.json", "agentdojo.json", "node24-mixed.xml"];
    let samples = names.map(|name| file(&format!("tests/data/reports/{name}")));
    for_all(100, damaged(samples.into()), |bytes| oracles::report(&bytes));
}
