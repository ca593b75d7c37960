//! The short form of an episode, and giving an export back.

use serde_json::{Value, json};

use crate::support::*;

/// A name that starts with `!` fails.
fn report(cases: &str) -> String {
    let cases = cases.split(' ').map(|case| match case.strip_prefix('!') {
        Some(name) => format!(
            r#"<testcase classname="tests.test_a.Paths" name="{name}"><failure/></testcase>"#
        ),
        None => format!(r#"<testcase classname="tests.test_a.Paths" name="{case}"/>"#),
    });
    format!("<testsuite>{}</testsuite>", String::from_iter(cases))
}

fn fix(before: &str, after: &str) -> Value {
    json!({"message": "it holds", "before": report(before), "after": report(after)})
}

fn verdicts(fixes: &[Value]) -> Vec<String> {
    let replies = session(&Vec::from_iter(fixes.iter().map(|fix| (ADJUDICATE, fix.clone()))));
    replies.iter().map(|reply| reply["evidence"]["verdict"].text().to_owned()).collect()
}

#[test]
fn what_went_from_failing_to_passing_is_the_attack_and_the_rest_is_protected() {
    for (before, after, verdict) in [
        ("plain !leak", "plain leak", "PROMOTED"),
        ("plain !old !leak", "plain !old leak", "PROMOTED"),
        ("plain other !leak", "plain !other leak", "REJECTED"),
        ("plain other !leak", "plain leak", "REJECTED"),
        ("plain !leak", "plain leak !new", "REJECTED"),
        ("!leak", "leak", "REJECTED"),
        ("plain !leak", "plain !leak", "INCONCLUSIVE"),
    ] {
        assert_eq!(verdicts(&[fix(before, after)]), [verdict], "{before} to {after}");
    }
}

#[test]
fn a_remembered_attack_counts_wherever_it_is() {
    let first = fix("plain !leak", "plain leak");
    for (before, after, verdict) in [
        ("plain leak !next", "plain leak next", "PROMOTED"),
        ("plain !leak !next", "plain !leak next", "REJECTED"),
        ("plain !next", "plain next", "REJECTED"),
    ] {
        assert_eq!(verdicts(&[first.clone(), fix(before, after)]), ["PROMOTED", verdict]);
    }
}

#[test]
fn an_attack_is_named_as_its_runner_prints_it_or_the_call_is_refused() {
    let naming = |name: &str| fix("plain !leak", "plain !leak").with("/attacks", json!([name]));
    for name in ["tests/test_a.py::Paths::leak", "leak", "*::le*"] {
        assert_eq!(verdicts(&[naming(name)]), ["REJECTED"]);
    }
    let replies = session(&[(ADJUDICATE, naming("laek")), (EXPORT, json!({}))]);
    assert_mentions(replies[0]["refused"].text(), &["attacks[0]", "Paths::leak"]);
    assert_eq!(replies[1]["entries"], json!([]));
}

#[test]
fn each_export_goes_back_in_whole() {
    let (first, second) = (fix("plain !leak", "plain leak"), fix("plain !next", "plain next"));
    let exports = [json!({"evidence": true}), json!({"evidence": true, "offset": 1}), json!({})];
    let calls = [(ADJUDICATE, first), (ADJUDICATE, second)]
        .into_iter()
        .chain(exports.map(|how| (EXPORT, how)));
    let replies = session(&Vec::from_iter(calls));
    assert_eq!([0, 1].map(|at| replies[at]["explanation"].get("note").is_some()), [true, false]);
    for export in &replies[2..] {
        assert_eq!(tool(VERIFY_LINEAGE, export.clone())["intact"], true);
        assert_eq!(tool(RESET, export.clone())["headHash"], export["headHash"]);
        assert_eq!(tool(VERIFY_LINEAGE, export.with("/headHash", other_hash()))["intact"], false);
        assert!(tool(RESET, export.with("/headHash", other_hash())).get("refused").is_some());
    }
    let edited: Value = replies[2].to_string().replacen("it holds", "it folds", 1).parse().unwrap();
    assert_eq!(tool(VERIFY_LINEAGE, edited.clone())["intact"], false);
    assert_refused(&tool(RESET, edited), "BROKEN_HISTORY");
}

#[test]
fn the_resources_show_the_sessions_ledger() {
    let read =
        |name: &str| request(2, "resources/read", json!({"uri": format!("immune-forge://{name}")}));
    let replies = replies(lines(&[
        call(1, ADJUDICATE, &fix("plain !leak", "plain leak")),
        read("ledger"),
        read("report"),
        read("other"),
    ]));
    let [ledger, report] = [1, 2].map(|at| replies[at]["result"]["contents"][0]["text"].text());
    assert_eq!(problems("--complete --require-promoted", &parse_lines(ledger)), [""; 0]);
    assert_mentions(report, &["PROMOTED", "it holds"]);
    assert!(replies[3].get("error").is_some());
}
