//! The six tools' arguments and results.

use serde_json::{Value, json};

use crate::model::hash;
use crate::support::*;

fn entries() -> Value {
    ledger(&[rejected(), inconclusive(), promoted()])
        .iter()
        .map(|it| it["lineageEntry"].clone())
        .collect()
}

#[test]
fn an_agent_can_learn_the_scenario_id() {
    let scenario = &promoted()["scenario"];
    assert_eq!(tool(DESCRIBE, json!({"scenario": scenario}))["scenarioId"], hash(scenario));
    assert!(tool(DESCRIBE, json!({"scenario": null})).get("scenarioId").is_none());
    let refusal = tool(ADJUDICATE, promoted().with("/baselineReplay/scenarioId", "?"));
    assert_mentions(refusal["refused"].text(), &[&hash(scenario)]);
}

#[test]
fn every_tool_refuses_an_unknown_argument() {
    let (evidence, list) = (json!({"evidence": decide(&promoted())}), json!({"entries": []}));
    let plain = [EXPORT, DESCRIBE, RESET].map(|name| (name, json!({})));
    for (name, arguments) in plain.into_iter().chain([
        (ADJUDICATE, promoted()),
        (VERIFY, evidence),
        (VERIFY_LINEAGE, list),
    ]) {
        assert_refused(
            &tool(name, arguments.with("/expected_root", "x")),
            "UNKNOWN_MEMBER: expected_root",
        );
        assert_refused(&tool(name, json!([])), "INVALID_VALUE: arguments");
    }
}

#[test]
fn arguments_sent_as_strings_are_decoded_but_free_json_is_not() {
    let episode = promoted().with("/diagnosis", "{\"a\": 1}");
    let mut mangled = episode.with("/policy", Value::Null);
    for name in ["scenario", "baseline", "baselineReplay", "baselineFitness", "candidates"] {
        mangled[name] = episode[name].to_string().into();
    }
    assert_eq!(tool(ADJUDICATE, mangled)["evidence"], decide(&episode)["evidence"]);
    assert_refused(
        &tool(ADJUDICATE, episode.with("/policy", r#"{"a":1,"a":1}"#)),
        "DUPLICATE_KEY: policy.a",
    );
    assert_refused(
        &tool(ADJUDICATE, episode.with("/candidates/0/fitnessScore", "1")),
        "INVALID_VALUE",
    );
}

#[test]
fn a_missing_anchor_is_never_taken_for_none() {
    for missing in [json!(null), json!(""), json!(" "), json!("null"), json!(0)] {
        for (name, arguments, anchor) in [
            (VERIFY, json!({"evidence": decide(&promoted())}), "/expectedRoot"),
            (VERIFY_LINEAGE, json!({"entries": []}), "/expectedHeadHash"),
            (VERIFY_LINEAGE, json!({"entries": []}), "/previousHeadHash"),
            (RESET, json!({"ledger": []}), "/previousHeadHash"),
        ] {
            assert_refused(&tool(name, arguments.with(anchor, missing.clone())), "INVALID_ANCHOR");
        }
    }
}

#[test]
fn evidence_is_held_against_its_anchor() {
    let result = tool(ADJUDICATE, promoted());
    let root = &result["evidence"]["evidenceRoot"];
    for evidence in [&result, &result["evidence"]] {
        for (expected, matches) in [(root, true), (&json!(other_hash()), false)] {
            let check = tool(VERIFY, json!({"evidence": evidence, "expectedRoot": expected}));
            let wanted = json!({
                "evidenceRoot": root, "expectedRoot": expected, "internallyConsistent": true,
                "matchesExpectedRoot": matches, "intact": matches,
            });
            for (member, value) in wanted.as_object().unwrap() {
                assert_eq!(check[member], *value);
            }
            let said = ["verdict", "winnerId", "grade"].map(|member| check[member].as_str());
            assert_eq!(
                said,
                ["PROMOTED", "quarantine", "reported"].map(|it| matches.then_some(it))
            );
        }
    }
    let verify = |evidence: Value| tool(VERIFY, json!({"evidence": evidence}));
    assert_eq!(verify(result.with("/lineageEntry/index", 4))["internallyConsistent"], false);
    assert_eq!(
        verify(result["evidence"].with("/evidence", result["evidence"].clone()))["intact"],
        false
    );
    assert_refused(
        &verify(result["evidence"].with("/protocol", "CIF/0.2")),
        "INVALID_VALUE: evidence.protocol",
    );
    assert_refused(
        &verify(result["evidence"].with("/evidenceRoot", 1)),
        "INVALID_VALUE: evidence.evidenceRoot",
    );
    assert_refused(&verify(json!([])), "INVALID_VALUE: evidence: expected an object");
}

#[test]
fn a_list_of_entries_is_checked_entry_by_entry() {
    let entries = entries();
    let found = |entries: Value| {
        let result = tool(VERIFY_LINEAGE, json!({"entries": entries}));
        assert_eq!(result["intact"], result["internallyConsistent"]);
        codes(&result["problems"]).join(" ")
    };
    let last = |edited: Value| found(entries.with("/2", rehashed(edited)));
    assert_eq!(found(entries.clone()), "");
    assert_eq!(found(entries.without("/0")), "LINK_BROKEN");
    assert_eq!(found(entries.with("/2/episodeRoot", other_hash())), "ENTRY_HASH_MISMATCH");
    assert_eq!(last(entries[2].with("/index", 3)), "LINK_BROKEN");
    assert_eq!(last(entries[2].with("/previousEntryHash", other_hash())), "LINK_BROKEN");
    assert_eq!(last(entries[2].without("/winnerId")), "VERDICT_MISMATCH");
    assert_eq!(last(entries[2].with("/reason", NOT_RUN)), "VERDICT_MISMATCH");
    assert_eq!(last(entries[2].with("/approvedBy", "me")), "MALFORMED");
    assert_eq!(
        found(json!([rehashed(entries[0].with("/previousEntryHash", other_hash()))])),
        "LINK_BROKEN"
    );
    let counts = |entries| tool(VERIFY_LINEAGE, json!({"entries": entries}))["counts"].take();
    assert_eq!(counts(entries.with("/2/approvedBy", "me")), counts(entries.clone()));
    for malformed in [entries.without("/1/reason"), entries.with("/1/verdict", "FINE")] {
        assert!(
            tool(VERIFY_LINEAGE, json!({"entries": malformed}))["refused"]
                .text()
                .contains("entries[1].")
        );
    }
    for (head, matches) in [(&entries[2]["entryHash"], true), (&entries[1]["entryHash"], false)] {
        let result = tool(VERIFY_LINEAGE, json!({"entries": entries, "expectedHeadHash": head}));
        assert_eq!([&result["matchesExpectedHeadHash"], &result["intact"]], [matches, matches]);
        assert_eq!(
            (&result["headHash"], &result["entryCount"]),
            (&entries[2]["entryHash"], &json!(3))
        );
        assert_eq!(result["counts"], json!({"PROMOTED": 1, "REJECTED": 1, "INCONCLUSIVE": 1}));
    }
}

#[test]
fn every_page_of_an_export_verifies_and_its_summary_is_checked() {
    let entries = entries();
    let export =
        |arguments| session(&[(RESET, json!({"ledger": entries})), (EXPORT, arguments)]).remove(1);
    for (offset, limit) in (0..=3).flat_map(|offset| (1..=3).map(move |limit| (offset, limit))) {
        let (page, end) =
            (export(json!({"offset": offset, "limit": limit})), (offset + limit).min(3));
        assert_eq!(
            page["entries"].as_array().unwrap()[..],
            entries.as_array().unwrap()[offset..end]
        );
        assert_eq!(
            (&page["headHash"], &page["intact"]),
            (&entries[end - 1]["entryHash"], &json!(true))
        );
        assert_eq!(page["nextOffset"], json!((end < 3).then_some(end)));
        assert_eq!(page.get("previousHeadHash").is_some(), offset > 0);
        assert_eq!(tool(VERIFY_LINEAGE, page)["intact"], true);
    }
    let page = export(json!({"offset": 1, "limit": 1}));
    for (pointer, value) in [
        ("/counts/PROMOTED", json!(1)),
        ("/headHash", json!(other_hash())),
        ("/intact", json!(false)),
        ("/nextOffset", json!(3)),
        ("/nextOffset", json!(0)),
        ("/previousHeadHash", json!(other_hash())),
        ("/protocol", json!("CIF/0.3")),
    ] {
        let result = tool(VERIFY_LINEAGE, page.with(pointer, value));
        assert!(codes(&result["problems"]).contains(&"EXPORT_MISMATCH"), "{pointer}");
    }
    assert_refused(&export(json!({"offset": 4})), "INVALID_VALUE: offset");
    assert_refused(&export(json!({"limit": 0})), "INVALID_VALUE: limit");
}

#[test]
fn a_ledger_that_does_not_verify_leaves_the_session_as_it_was() {
    let chain = ledger(&[rejected(), inconclusive(), promoted()]);
    for (arguments, code) in [
        (json!({"ledger": null}), "INVALID_VALUE: ledger"),
        (json!({"ledger": [chain[1]]}), "BROKEN_HISTORY: ledger"),
        (json!({"ledger": [chain[0], chain[2]]}), "BROKEN_HISTORY: ledger[1]"),
        (json!({"ledger": [chain[0].with("/evidence/baselineFitness", 0)]}), "BROKEN_HISTORY"),
        (json!({"ledger": [chain[0]["evidence"]]}), "WRONG_DOCUMENTS"),
        (json!({"ledger": [promoted()]}), "WRONG_DOCUMENTS"),
        (json!({"previousHeadHash": other_hash()}), "BROKEN_HISTORY"),
    ] {
        let results = session(&[
            (RESET, json!({"ledger": chain[..2]})),
            (RESET, arguments),
            (ADJUDICATE, promoted()),
        ]);
        assert_eq!(results[0]["entryCount"], 2);
        assert_refused(&results[1], code);
        assert_eq!(results[2]["lineageEntry"], chain[2]["lineageEntry"]);
    }
}

#[test]
fn a_chain_goes_on_from_its_last_entry() {
    let entries = entries();
    let resume = json!({"ledger": [entries[1]], "previousHeadHash": entries[0]["entryHash"]});
    let results = session(&[
        (RESET, resume),
        (ADJUDICATE, promoted()),
        (EXPORT, json!({})),
        (RESET, json!({})),
        (EXPORT, json!({})),
    ]);
    assert_eq!(
        results[0].without("/gap"),
        json!({"reset": true, "defenses": [], "entryCount": 1, "headHash": entries[1]["entryHash"]})
    );
    assert_eq!(results[2]["entries"], entries.without("/0"));
    assert_eq!(tool(VERIFY_LINEAGE, results[2].clone())["intact"], true);
    assert_eq!(results[3], json!({"reset": true}));
    assert_eq!(results[4]["headHash"], hash(&json!("CIF-LINEAGE/0.1:genesis")));
}

#[test]
fn a_session_gives_back_a_ledger_that_resumes_and_verifies() {
    let (episodes, whole) =
        ([example("measured"), rejected(), promoted()], json!({"evidence": true}));
    let mut calls: Vec<_> = episodes.iter().map(|episode| (ADJUDICATE, episode.clone())).collect();
    calls.extend([(EXPORT, whole.clone()), (EXPORT, whole.with("/offset", 1).with("/limit", 1))]);
    let (results, stored) = (session(&calls), ledger(&episodes));
    assert_eq!(
        results[3],
        json!({"headHash": stored[2]["lineageEntry"]["entryHash"], "ledger": stored})
    );
    assert_eq!(
        (&results[4]["ledger"], &results[4]["nextOffset"]),
        (&json!([stored[1]]), &json!(2))
    );
    assert_eq!(problems("--complete", [&results[3]]), [""; 0]);
    assert_bad_input(
        &run("verify", lines([&results[3].with("/headHash", other_hash())])),
        &["headHash"],
    );

    let partly_bare = json!([stored[0]["lineageEntry"], stored[1], stored[2]]);
    let again = session(&[(RESET, json!({"ledger": partly_bare})), (EXPORT, whole)]);
    assert_eq!(again[1]["ledger"], partly_bare);
    assert_mentions(again[1]["dropped"].text(), &["1 of these are bare entries"]);
}

#[test]
fn a_run_that_was_read_can_be_named() {
    let report = |result: &str| format!("{result} 1 - attack\nok 2 - use\n1..2");
    let runs = |of: &str, first: Value, second: Value| {
        let own = |run: Value, role: &str, only: &str| {
            run.with("/of", of).with("/role", role).with("/only", json!([only]))
        };
        [own(first, "attack", "attack"), own(second, "regression", "use")]
    };
    let [old, new] = ["not ok", "ok"].map(|result| json!({"report": report(result)}));
    let same = json!({"sameReport": true});
    let described = promoted().without("/baselineReplay").without("/baselineFitness");
    let described = ["replay", "regression", "fitnessScore"]
        .iter()
        .fold(described, |episode, claim| episode.without(&format!("/candidates/0/{claim}")));
    let [before, after] = [&described["baseline"], &described["candidates"][0]["defense"]]
        .map(|defense| defense["version"].text());
    let episode = |runs: &[Value]| (ADJUDICATE, described.with("/runs", json!(runs)));

    let pasted = episode(
        &[runs(before, old.clone(), old.clone()), runs(after, new.clone(), new.clone())].concat(),
    );
    let once = episode(&[runs(before, old, same.clone()), runs(after, new, same)].concat());
    let evidence = session(&[pasted])[0]["evidence"].clone();
    let sealed = evidence["baselineReplay"]["trace"]["immune-forge/3"]["runs"].as_array().unwrap();
    let named = episode(&Vec::from_iter(sealed.iter().map(|run| json!({"digest": run["digest"]}))));
    let results = session(&[
        once,
        (RESET, json!({})),
        named.clone(),
        (ADJUDICATE, named.1.with("/runs/0/of", "another")),
    ]);
    assert_eq!([&results[0]["evidence"], &results[2]["evidence"]], [&evidence; 2]);
    assert_refused(&results[3], "INVALID_VALUE: runs[0].digest: this is the digest of");
    assert_refused(
        &session(&[named])[0],
        "INVALID_VALUE: runs[0].digest: this session has read no such",
    );
}
