//! The ledger as a standing gate: nothing slips past it, and it never misleads.

use serde_json::{Value, json};

use crate::measured::{incident, run_of, waiving};
use crate::support::*;

const NONE: [&str; 0] = [];

fn fix(attack: &str, also: &str, version: &str) -> Value {
    let episode = incident(&format!("{attack}:f / r:p / {attack}:p {also} / r:p"), json!({}));
    let episode = episode.with("/runs/2/of", version).with("/runs/3/of", version);
    episode.with("/scenario/payload", attack).with("/candidates/0/defense/version", version)
}

fn renamed(episode: &Value, baseline: &str, winner: &str) -> Value {
    episode.with("/baseline/id", baseline).with("/candidates/0/defense/id", winner)
}

fn winner_hash(decision: &Value) -> &str {
    decision["evidence"]["candidates"][0]["defenseHash"].text()
}

#[test]
fn stepping_round_the_memory_is_a_warning_now_and_later() {
    let unrelated = renamed(&fix("z", "", "2"), "other", "other");
    for (episodes, expected) in [
        (vec![fix("b", "a:p", "3")], vec![]),
        (vec![fix("b", "a:p", "3").with("/contract", waiving("a"))], vec![]),
        (vec![fix("b", "", "3").with("/contract", waiving("a"))], vec!["WAIVER_USED"]),
        (vec![promoted().with("/baseline/id", "guard")], vec!["MEMORY_IGNORED"]),
        (vec![example("proven").with("/baseline/id", "guard")], vec!["MEMORY_IGNORED"]),
        (
            vec![unrelated.without("/runs/3"), unrelated.with("/candidates/0/defense/state", 1)],
            vec!["NEW_DEFENSE"],
        ),
        (
            vec![unrelated.clone(), renamed(&fix("y", "z:p", "3"), "other", "guard")],
            vec!["MEMORY_IGNORED"],
        ),
    ] {
        let results = adjudicate_all(&[vec![fix("a", "", "2")], episodes].concat());
        assert_eq!(codes(&results.last().unwrap()["explanation"]["warnings"]), expected);
        assert_eq!(problems("--deny-warnings", &results).is_empty(), expected.is_empty());
    }
}

#[test]
fn cutting_a_decision_down_to_its_entry_hides_nothing() {
    for (first, warning) in
        [(rejected(), "EARLIER_REJECTED"), (fix("a", "", "2"), "EVIDENCE_MISSING")]
    {
        let done = run(
            "adjudicate --deny-warnings",
            lines([&decide(&first)["lineageEntry"], &promoted()]),
        );
        assert!(done.code == 1 && done.stderr.contains(warning), "{}", done.stderr);
    }
    assert_eq!(
        problems("--deny-warnings", [&decide(&promoted())["lineageEntry"]]),
        ["WARNING_DENIED"]
    );
}

#[test]
fn the_latest_decision_and_the_counts_come_from_the_lineage() {
    let chain = ledger(&[promoted(), rejected()]);
    let [old, new] = [0, 1].map(|at| &chain[at]["evidence"]);
    let entries = [0, 1].map(|at| &chain[at]["lineageEntry"]);
    for input in [
        lines([&chain[0], &chain[1], old]),
        lines([entries[0], entries[1], new, old]),
        lines([entries[0], new, entries[1]]),
    ] {
        assert_eq!(run("verify", &input).json()["last"]["verdict"], "REJECTED");
        assert_mentions(
            &run("report", &input).stdout,
            &["2 decisions; the latest is REJECTED", "1 promoted"],
        );
        assert_eq!(run("report --format in-toto", &input).json()["predicate"], chain[1]);
    }
}

#[test]
fn a_gate_that_fails_is_not_called_tampering() {
    let done = run("verify --require-promoted", decide(&rejected()).to_string());
    assert_eq!(
        (done.code, &done.json()["intact"], &done.json()["gateFailed"]),
        (1, &json!(false), &json!(true))
    );
    assert!(done.stderr.contains("GATE FAILED") && !done.stderr.contains("NOT INTACT"));
    let edited = run(
        "verify --require-promoted",
        decide(&rejected()).with("/evidence/baselineFitness", 0).to_string(),
    );
    assert!(edited.stderr.contains("NOT INTACT") && edited.json().get("gateFailed").is_none());
    assert_eq!(
        run("verify", decide(&promoted()).with("/explanation", "x").to_string()).json()["notSealed"],
        json!(["explanation"])
    );
}

#[test]
fn only_the_last_promotion_of_a_defense_is_current() {
    let follows = promoted().with("/baseline", json!({"id": "guard", "version": "3"}));
    let other = renamed(&fix("z", "", "2"), "other", "other");
    let chain = ledger(&[
        fix("a", "", "2"),
        fix("b", "a:p", "3"),
        other,
        fix("c", "", "4"),
        follows,
        promoted().with("/candidates/0/defense/version", "9"),
    ]);
    let current = |length: usize| -> Vec<_> {
        let is_current = |at: &usize| {
            problems(&format!("--expect-current {}", winner_hash(&chain[*at])), &chain[..length])
                .is_empty()
        };
        (0..chain.len()).filter(is_current).collect()
    };
    assert_eq!(
        [current(1), current(4), current(5), current(6)],
        [vec![0], vec![1, 2], vec![2, 4], vec![5]]
    );
}

#[test]
fn a_complete_ledger_has_every_decision() {
    let chain = ledger(&[rejected(), promoted()]);
    assert_eq!(problems("--complete", &chain), NONE);
    for partial in
        [vec![&chain[1]], vec![&chain[0]["lineageEntry"], &chain[1]], vec![&chain[0]["evidence"]]]
    {
        assert_eq!(problems("--complete", partial), ["INCOMPLETE"]);
    }
}

#[test]
fn a_weaker_grade_is_refused_before_it_is_sealed() {
    assert_bad_input(
        &run("adjudicate --require-grade measured", promoted().to_string()),
        &["GRADE_TOO_LOW", "reported"],
    );
    assert_eq!(run("adjudicate --require-grade measured", fix("a", "", "2").to_string()).code, 0);
}

#[test]
fn check_holds_a_version_to_what_is_remembered() {
    let chain = ledger(&[fix("a", "", "2"), fix("b", "a:p", "3")]);
    let check = |id: &str, attacks: &Value| {
        run(&format!("check --defense {id}"), lines(chain.iter().chain([attacks])))
    };
    let whole = run_of("attack", "9", "a:p b:p other:f");
    assert_eq!(check("guard", &whole).code, 0);
    for (attacks, words) in [
        (run_of("attack", "9", "a:p b:pf"), "\"b\", which decision 1 stopped, is reopened"),
        (run_of("attack", "9", "b:p"), "\"a\", which decision 0 stopped, is missing"),
        (run_of("attack", "9", "a#x:p b:p"), "has changed"),
        (run_of("attack", "9", "a:ps b:p"), "was not measured"),
        (whole.with("/finished", false), "was not measured"),
        (whole.with("/role", "regression"), "is missing"),
    ] {
        let done = check("guard", &attacks);
        assert!(done.code == 1 && done.stderr.contains(words), "{}", done.stderr);
    }
    let halves = [run_of("attack", "8", "a:p"), run_of("attack", "9", "b:p")];
    assert_bad_input(
        &run("check --defense guard", lines(chain.iter().chain(&halves))),
        &["one version"],
    );
    assert_bad_input(&check("misspelt", &whole), &["UNKNOWN_DEFENSE", "\"guard\""]);
    assert_bad_input(
        &run("check --defense guard", lines([&chain[0]["lineageEntry"], &whole])),
        &["HISTORY_GAP"],
    );
    let reopening = run("adjudicate", lines(chain.iter().chain([&fix("c", "a:p b:f", "4")])));
    assert_mentions(&reopening.stderr, &["reopened \"b\", which decision 1 stopped"]);

    let status =
        &run("status", lines(chain.iter().chain([&reopening.json()]))).json()["defenses"][0];
    assert_eq!(
        (&status["current"]["version"], &status["current"]["index"]),
        (&json!("3"), &json!(1))
    );
    assert_eq!(
        status["remembered"],
        json!([{"name": "a", "stoppedBy": 0}, {"name": "b", "stoppedBy": 1}])
    );
}

#[test]
fn a_promotion_seals_only_the_attacks_that_it_adds() {
    let old: String = (0..500).map(|it| format!("old{it}:p ")).collect();
    let chain = ledger(&[fix("a", &old, "2"), fix("b", &format!("a:p {old}"), "3")]);
    assert!(chain[1]["evidence"]["verdict"] == "PROMOTED" && chain[1].to_string().len() < 5000);
    assert_eq!(outcome(&chain, &fix("c", "a:p b:p", "4")), REPLAY);
}

#[test]
fn gits_accidents_are_named_with_their_cure() {
    let (ours, theirs) = (decide(&promoted()), decide(&rejected()));
    for (ledger, words) in [
        (format!("{ours}\n<<<<<<< HEAD\n"), "merge conflict"),
        (format!("{ours:#}").replacen('\n', "\n<<<<<<< HEAD\n", 1), "merge conflict"),
        (lines([&ours, &theirs]), "both sides of a merge"),
        ("version https://git-lfs.github.com/spec/v1\n".to_owned(), "git lfs pull"),
    ] {
        assert_mentions(&run("verify", ledger).stderr, &[words]);
    }
}

#[test]
fn the_last_good_line_ends_a_whole_sound_document() {
    let chain = ledger(&[rejected(), promoted(), promoted()]);
    let (indented, broken) =
        (format!("{:#}\n", chain[0]), chain[1].with("/evidence/baselineFitness", 0));
    let last_good = |input: String| run("verify", input).json()["lastGoodLine"].as_u64();
    assert_eq!(last_good(format!("{indented}{broken}")), Some(indented.lines().count() as u64));
    assert_eq!(last_good(format!("{}{broken}", chain[0])), None);
    let entries = json!([chain[1]["lineageEntry"], chain[2]["lineageEntry"].with("/index", 7)]);
    assert_eq!(last_good(lines([&chain[0], &json!({"entries": entries})])), Some(1));
    let torn = format!("{}\n{}\n{}\n", chain[0], &chain[1].to_string()[..12], chain[2]);
    assert_bad_input(&run("verify", torn), &["last good line is 1", "do not just cut"]);
    assert!(
        !run("adjudicate", lines([&chain[0], &promoted().with("/typo", 1)]))
            .stderr
            .contains("good line")
    );
}

#[test]
fn json_on_stdout_stays_text_and_keeps_its_value() {
    let name = "##[error] ##teamcity[x] \u{202e}\u{e0041}\u{85}";
    let observed =
        run("observe attack --of 1", format!("1..1\nok 1 {}.", name.replace('#', "\\#")));
    let served = run(
        "",
        call(1, ADJUDICATE, &promoted().with("/candidates/0/mutation/id", name)).to_string(),
    );
    assert_eq!(observed.json()["cases"][0]["name"], format!("{name}."));
    assert_eq!(served.json()["result"]["structuredContent"]["evidence"]["winnerId"], name);
    for printed in [observed.stdout, served.stdout] {
        assert!(printed.is_ascii() && !printed.contains("##[") && !printed.contains("city["));
    }
    let quoting =
        run("adjudicate", promoted().with("/candidates/0/mutation/id", "a\" and \"b").to_string());
    assert_mentions(&quoting.stderr, &[r#"PROMOTED: "a\" and \"b" passed"#]);
}

#[test]
fn a_session_takes_a_ledger_in_parts_and_checks_its_head() {
    let chain = ledger(&[fix("a", "", "2"), fix("b", "a:p", "3")]);
    let next = fix("c", "a:p b:p", "4")
        .with("/expectedHeadHash", chain[1]["lineageEntry"]["entryHash"].clone());
    let results = session(&[
        (ADJUDICATE, next.clone()),
        (RESET, json!({"ledger": [chain[0]]})),
        (RESET, json!({"ledger": [chain[1], chain[1]], "append": true})),
        (RESET, json!({"ledger": [chain[1]], "append": true})),
        (ADJUDICATE, next.with("/expectedHeadHash", Value::Null)),
        (ADJUDICATE, next),
        (RESET, json!({"ledger": [chain[0]["lineageEntry"]]})),
        (VERIFY, json!({"evidence": chain[1], "format": "text"})),
    ]);
    assert_refused(&results[0], "UNEXPECTED_HEAD");
    assert_refused(&results[2], "BROKEN_HISTORY");
    assert!(results[3]["defenses"][0]["rememberedCount"] == 2 && results[3].get("gap").is_none());
    assert_refused(&results[4], "INVALID_ANCHOR");
    assert_eq!(results[5]["evidence"]["verdict"], "PROMOTED");
    assert_mentions(results[6]["gap"].text(), &["promotion 0"]);
    assert_mentions(results[7]["report"].text(), &["Decision: PROMOTED", "no leak", "a fix"]);
}
