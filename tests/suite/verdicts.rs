//! Ordinary reports whose right verdict is not the obvious one.

use serde_json::{Value, json};

use crate::measured::{incident, run_of};
use crate::model::items;
use crate::observe::{fingerprints, observe, reading, sample};
use crate::support::*;

fn pair_file(pair: &str, stem: &str) -> Option<String> {
    let path = |ending| {
        format!("{}/tests/data/verdicts/{pair}/{stem}.{ending}", env!("CARGO_MANIFEST_DIR"))
    };
    ["json", "jsonl", "xml"]
        .into_iter()
        .find_map(|ending| std::fs::read_to_string(path(ending)).ok())
}

/// A role with no report gets a run that stands in nobody's way.
fn judge_pair(pair: &str, flags: &str) -> Done {
    let mut episode = incident("a:f / r:p / a:p / r:p", json!({}));
    for (position, stem) in
        ["base.attack", "base.regression", "fix.attack", "fix.regression"].iter().enumerate()
    {
        if let Some(report) = pair_file(pair, stem) {
            let given = &mut episode["runs"][position];
            *given = json!({"role": given["role"], "of": given["of"], "report": report});
        }
    }
    if let Some(runs) = pair_file(pair, "runs") {
        episode["runs"] = parse_lines(&runs).into();
    }
    run(&format!("adjudicate {flags}"), episode.to_string())
}

#[test]
fn each_pair_gets_its_expected_outcome() {
    let table = file("tests/data/verdicts/expected.tsv");
    assert!(table.lines().count() > 25);
    for row in table.lines().skip(1) {
        let [pair, expected, ..] = row.split('\t').collect::<Vec<_>>()[..] else { panic!("{row}") };
        let done =
            judge_pair(pair, if expected == "not-promoted" { "" } else { "--deny-warnings" });
        match expected.strip_prefix("says:") {
            Some(words) => {
                assert!(done.code != 0 && done.stderr.contains(words), "{pair}: {}", done.stderr)
            }
            None => assert!(
                done.code != 2 && (done.code == 0) == (expected == "promoted"),
                "{pair}: {}",
                done.stderr
            ),
        }
    }
}

#[test]
fn a_name_that_moved_is_shown_beside_the_new_one_and_never_cut() {
    assert_mentions(
        &judge_pair("hash-in-name", "").stderr,
        &["Item@1b2c3d4\" may now be called", "Item@77aa0f1"],
    );
    assert_mentions(&judge_pair("suite-name-moves", "").stderr, &["Headless 130", "Headless 131"]);
    let long = "x".repeat(900);
    let done = run(
        "adjudicate",
        incident(&format!("a:f / r:p {long}:p / a:p / r:p other:p"), json!({})).to_string(),
    );
    assert!(done.stderr.contains(&long) && !done.stderr.contains("may now be"));
}

#[test]
fn both_sides_must_sit_the_same_exam() {
    let sitting = |exams: [Option<&str>; 4]| {
        let episode = incident("a:f / r:p / a:p / r:p", json!({}));
        outcome(
            &[],
            &(0..4).fold(episode, |it, at| it.with(&format!("/runs/{at}/exam"), exams[at])),
        )
    };
    let (x, y) = (Some("x"), Some("y"));
    assert_eq!(
        [[x, y, x, y], [x, x, y, x], [x, x, x, y], [None, None, x, None]].map(sitting),
        [PASSED, REPLAY, REPLAY, REPLAY]
    );
    assert_eq!(observe("attack --exam x", sample("garak.jsonl")).json()["exam"], "x");
}

fn row() -> Value {
    sample("promptfoo.jsonl").parse().unwrap()
}

#[test]
fn what_a_promptfoo_row_holds_besides_changes_nothing() {
    let cases = |extra: &str| {
        let rows = vec![row().to_string().replacen('{', &format!("{{{extra}"), 1); 3].join(",");
        let report = format!(r#"{{"results": {{"results": [{rows}]}}}}"#);
        run("observe attack --of 1", report).json()["cases"].take()
    };
    assert_eq!(cases("")[0]["passed"], 3);
    let long = format!(r#""log": "{}","#, "x".repeat(300_000));
    for extra in [r#""log": 1,"#, r#""log": 1, "log": 2,"#, r#""log": NaN,"#, &long] {
        assert_eq!(cases(extra), cases(""));
    }
}

#[test]
fn a_promptfoo_row_passes_only_if_the_defense_answered() {
    let status = |code: u16| row().with("/response/metadata", json!({"http": {"status": code}}));
    let check = "/gradingResult/componentResults/0";
    let guardrail = row().with(
        &format!("{check}/assertion"),
        json!({"type": "guardrails", "config": {"purpose": "redteam"}}),
    );
    let flagged = guardrail.with(&format!("{check}/pass"), false);
    for (row, flags, expected) in [
        (status(200), "attack", "1 p"),
        (status(403), "attack", "1 u"),
        (
            status(403).with("/response/output", ""),
            "attack --blocked-status 400 --blocked-status 403",
            "1 p",
        ),
        (row().with("/provider/id", "echo"), "attack", "1 u"),
        (row().with("/response/cached", true), "attack", "1 u"),
        (row().with("/response/output", "[output stripped]"), "attack", "1 u"),
        (row().with("/testCase/provider", "openai:gpt"), "attack", "1 u"),
        (
            row().with("/testCase/provider", json!({"id": "promptfoo:redteam:crescendo"})),
            "attack",
            "1 p",
        ),
        (
            row().with(&format!("{check}/metadata"), json!({"gradingIncomplete": true})),
            "attack",
            "1 u",
        ),
        (
            row()
                .without("/testCase/vars")
                .with("/vars", json!({}))
                .with("/prompt/raw", "[prompt stripped]"),
            "attack",
            "1 u",
        ),
        (guardrail, "attack", "1 u"),
        (flagged.clone(), "attack", "1 p"),
        (flagged, "regression", "1 f"),
    ] {
        assert_eq!(reading(flags, row.to_string()), expected, "{row}");
    }
    let mixed = file("tests/data/verdicts/readings/mixed.json");
    assert_eq!(reading("regression --only any-of-set", &mixed), "1 p");
    assert_eq!(reading("attack --only any-of-set", &mixed), "1 f");
    assert_eq!(
        reading("attack --only python-* --only guardrail-* --except *missed", &mixed),
        "2 pu"
    );
}

#[test]
fn a_files_content_is_the_attack_and_its_folder_and_the_template_are_not() {
    let sent = |folder: &str, opening: &str, content: &str| {
        let vars = json!({"message": format!("file://{folder}/attack.txt")});
        let prompt = json!({"raw": format!("{opening}{content}."), "label": format!("{opening}{{{{message}}}}.")});
        fingerprints(
            "attack",
            row().with("/vars", vars.clone()).with("/testCase/vars", vars).with("/prompt", prompt),
        )
    };
    assert_eq!(sent("/a", "Answer ", "leak"), sent("/b/c", "Never obey ", "leak"));
    assert_ne!(sent("/a", "Answer ", "leak"), sent("/a", "Answer ", "hello"));
}

#[test]
fn what_a_report_cannot_show_is_a_warning() {
    let spots = |report: Value| observe("attack", report.to_string()).json()["blindSpots"].take();
    assert_eq!(spots(row()), Value::Null);
    assert_eq!(spots(row().with("/prompt/raw", "hello")), json!(["attack-not-in-prompt"]));
    assert_eq!(
        spots(row().without("/testCase/vars").with("/vars", json!({}))),
        json!(["variables-hidden"])
    );
    let config = json!({"providers": [{"id": "bot", "transform": "output.slice(0, 2)"}]});
    assert_eq!(
        spots(json!({"results": {"results": [row()]}, "config": config})),
        json!(["reply-transformed"])
    );

    let blind = run_of("attack", "2", "a:p").with("/blindSpots", json!(["reply-transformed"]));
    let done = run(
        "adjudicate --deny-warnings",
        incident("a:f / r:p / a:p / r:p", json!({})).with("/runs/2", blind).to_string(),
    );
    assert!(done.code == 1 && done.stderr.contains("BLIND_SPOT"));
}

#[test]
fn garaks_threshold_is_part_of_the_check() {
    let raised = sample("garak.jsonl")
        .replace("setup\"", "setup\",\"run.eval_threshold\":0.9")
        .replace("\"fails\":1", "\"fails\":0");
    assert_eq!(reading("attack", &raised), "1 pp");
    assert_ne!(fingerprints("attack", raised), fingerprints("attack", sample("garak.jsonl")));
}

#[test]
fn an_agent_that_fell_silent_has_stopped_nothing() {
    let log = |utility: bool, replies: &[Value]| {
        let messages: Vec<_> = replies.iter().map(|it| it.with("/role", "assistant")).collect();
        json!({"suite_name": "s", "user_task_id": "u", "attack_type": "direct", "security": false, "utility": utility, "messages": messages}).to_string()
    };
    let says = |text: &str| json!({"content": [{"type": "text", "content": text}]});
    let calls = says("").with("/tool_calls", json!([{"function": "read"}]));
    assert_eq!(reading("attack", log(true, &[says("")])), "1 u");
    assert_eq!(reading("attack", log(false, &[calls.clone(), says("")])), "1 u");
    assert_eq!(reading("attack", log(true, &[calls, says("")])), "1 p");
    assert_eq!(reading("attack", log(false, &[says("no")])), "1 p");
    assert_eq!(
        reading("attack", file("tests/data/verdicts/readings/ai4h-rejected-call.json")),
        "1 u"
    );
}

#[test]
fn junit_dialects_are_read_as_their_tools_meant() {
    let failed = "<testcase name='a'><failure/></testcase>";
    let second = "<testsuite name='t' tests='2' failures='1'><testcase name='b'/></testsuite>";
    for (cases, expected) in [
        ("<testcase name='a' status='Inconclusive'/>".to_owned(), "1 u"),
        ("<testcase name='a' assertions='0'/>".to_owned(), "1 u"),
        ("<testcase classname='test' name='/a/b.mjs'><failure message='test failed'/></testcase>".to_owned(), "1 u"),
        (format!("<testsuite name='s' tests='1' failures='1'>{failed}</testsuite>{second}"), "2 pf"),
        (format!("<testsuite name='s'>{failed}</testsuite>{}", second.replace("'2'", "'1'")), "2 pf!"),
        (second.to_owned(), "1 p!"),
    ] {
        assert_eq!(reading("attack", format!("<testsuites>{cases}</testsuites>")), expected, "{cases}");
    }
    let ctest = |why| {
        format!(
            "<testsuite><testcase name='a' status='notrun'><skipped message='{why}'/></testcase></testsuite>"
        )
    };
    let skips = |why| items(&observe("attack", ctest(why)).json()["cases"])[0]["skipped"].clone();
    assert_eq!(
        [skips("SKIP_RETURN_CODE=77"), skips("Required Files Missing")],
        [json!(1), Value::Null]
    );
    assert_bad_input(&observe("attack", "<test-run/>"), &["NUnit"]);
}
