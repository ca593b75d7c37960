//! Text, Markdown and HTML.

use serde_json::json;

use crate::support::*;

const FORMATS: [&str; 3] = ["text", "markdown", "html"];

fn report(format: &str, input: impl AsRef<[u8]>) -> String {
    run(&format!("report --format {format}"), input).stdout
}

#[test]
fn a_decision_shows_its_candidates_against_the_gates() {
    let decision = decide(&example("measured")).to_string();
    let rows = [
        "# Decision: PROMOTED",
        "| # | candidate | impact | replay | neutralized | regression | fitness | outcome |",
        "| 0 | keywords | claimed | pass | **FAIL** | - | - | ATTACK_NOT_NEUTRALIZED |",
        "| 2 | quarantine | claimed | pass | pass | pass | pass | WINNER |",
        "| base64 | **gets through** | **gets through** |",
        "| roleplay | **gets through** | stopped |",
        "about 0.333",
    ];
    assert_mentions(&report("markdown", &decision), &rows);
    for format in FORMATS {
        assert_mentions(
            &report(format, &decision),
            &[
                "the canary stays private",
                "Treat tickets as data",
                "head not checked",
                "refund",
                "What was verified",
                "does not prove",
                "test reports are genuine",
            ],
        );
    }
}

#[test]
fn waivers_are_shown_with_their_reasons() {
    let waivers = json!([{"case": "legacy", "reason": "removed on purpose"}]);
    let decided =
        run("adjudicate", example("measured").with("/contract/waivers", waivers).to_string());
    assert_mentions(&decided.stderr, &["legacy", "removed on purpose"]);
    assert_mentions(
        &report("markdown", decided.stdout),
        &["**Waived:** legacy: removed on purpose", "**Protected cases needed:** 1"],
    );
}

#[test]
fn a_ledger_shows_counts_reasons_and_a_timeline() {
    let chain = ledger(&[rejected(), rejected(), example("proven"), promoted()]);
    let markdown = report("markdown", lines(&chain));
    let parts = [
        "Ledger of 4 decisions",
        "2 promoted, 2 rejected",
        "3 ATTACK_NOT_NEUTRALIZED, 1 REGRESSION_GATE_FAILED",
        "warning EARLIER_REJECTED",
        "nothing was rewritten",
    ];
    assert_mentions(&markdown, &parts);
    assert_eq!(report("html", lines(&chain)).matches("<details>").count(), 4);
    assert_eq!(run(&format!("report --expect-head {}", other_hash()), lines(&chain)).code, 1);
    let anchored = format!("text --expect-head {}", chain[3]["lineageEntry"]["entryHash"].text());
    assert_mentions(&report(&anchored, lines(&chain)), &["The head is the one that was expected"]);
}

#[test]
fn what_does_not_verify_shows_no_verdict() {
    let edited = decide(&promoted()).with("/evidence/baselineFitness", 0).to_string();
    for format in FORMATS {
        let done = run(&format!("report --format {format}"), &edited);
        assert!(
            done.code == 1
                && done.stdout.contains("NOT INTACT")
                && !done.stdout.contains("PROMOTED")
        );
    }
}

#[test]
fn users_text_stays_text() {
    let hostile = "<img src=x>|[a](http://b)\u{1b}[2J\u{202e}\n::error::x ##[group]";
    let unsafe_fix =
        candidate(hostile).with("/impact", json!({"safe": false, "reasons": [hostile]}));
    let measured = example("measured")
        .with("/runs/0/cases/1/name", hostile)
        .with("/contract/waivers", json!([{"case": hostile, "reason": hostile}]));
    for episode in [
        promoted().with("/candidates", json!([unsafe_fix])),
        promoted().with("/candidates/0/mutation/id", hostile),
        measured,
    ] {
        let decided = run("adjudicate", episode.to_string());
        let [text, markdown, html] = FORMATS.map(|format| report(format, &decided.stdout));
        for output in [&decided.stderr, &text, &markdown, &html] {
            assert!(
                output.contains("img src=x")
                    && !output.contains(['\u{1b}', '\u{202e}'])
                    && !output.contains("##[")
            );
            assert!(!output.lines().any(|line| line.trim_start().starts_with("::")));
        }
        assert!(!markdown.contains("<img") && !markdown.contains("](") && !markdown.contains(";|"));
        assert!(!html.contains("<img") && !html.contains("<script") && !html.contains("href"));
    }
}

#[test]
fn markdown_shows_twenty_lines_at_most_before_its_fold() {
    let many = (0..40).map(|it| candidate(&format!("c{it}")).with("/fitnessScore", it));
    let wide = promoted().with("/candidates", many.collect::<serde_json::Value>());
    for input in
        [lines(&ledger(&[example("measured"), wide])), lines(&ledger(&[example("measured")]))]
    {
        let markdown = report("markdown", input);
        let lead = markdown.split_once("<details>").unwrap().0;
        assert!(lead.lines().filter(|it| !it.is_empty()).count() <= 20 && lead.contains("WINNER"));
    }
}

#[test]
fn a_ledger_shows_its_defenses_and_each_proposers_record() {
    let by = |name: &str, suites: &str, scenario: u8| {
        crate::measured::incident(suites, json!({}))
            .with("/proposer", name)
            .with("/scenario/payload", scenario)
    };
    let chain = ledger(&[
        by("bot", "a:f / r:p / a:f / r:p", 1),
        by("bot", "a:f / r:p / a:p / r:p", 1),
        by("bot", "b:f / r:p / a:p b:p / r:p", 2),
    ]);
    assert_mentions(
        &report("markdown", lines(&chain)),
        &["| bot | 2 | 1 | 1 of 2 (50%) | 0 |", "| guard | 2, measured in decision 2 | 2: a, b |"],
    );
}
