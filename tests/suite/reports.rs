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
        "| 0 | keywords | pass | pass | **FAIL** | - | - | ATTACK_NOT_NEUTRALIZED |",
        "| 2 | quarantine | pass | pass | pass | pass | pass | WINNER |",
        "**Still leak:** \"base64\"",
        "**Fixed:** \"base64\", \"roleplay\"",
    ];
    assert_mentions(&report("markdown", &decision), &rows);
    for format in FORMATS {
        assert_mentions(
            &report(format, &decision),
            &["refund", "What was verified", "does not prove", "test reports are genuine"],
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
        &["**Waived:** \"legacy\": removed on purpose", "\"minProtectedCases\"\\:1}\n"],
    );
}

#[test]
fn a_ledger_shows_counts_reasons_and_trails() {
    let chain = ledger(&[rejected(), rejected(), example("proven"), promoted()]);
    let markdown = report("markdown", lines(&chain));
    let parts = [
        "Ledger of 4 decisions",
        "**Rejected:** 2",
        "| ATTACK_NOT_NEUTRALIZED | 3 |\n| REGRESSION_GATE_FAILED | 1 |",
        "warning EARLIER_REJECTED",
        "nothing was rewritten",
    ];
    assert_mentions(&markdown, &parts);
    assert_eq!(markdown.matches("### Attempts at scenario").count(), 2);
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
