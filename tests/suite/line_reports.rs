//! TAP, `go test -json`, `jest --json` and the output of `cargo test`.

use crate::model::items;
use crate::observe::{observe, reading, sample};
use crate::support::*;

fn names(report: &str) -> Vec<String> {
    items(&observe("attack", report).json()["cases"])
        .iter()
        .map(|it| it["name"].text().to_owned())
        .collect()
}

#[test]
fn the_real_tools_output_is_read() {
    for (name, expected) in [
        ("tape.tap", "4 ppfu"),
        ("node.tap", "8 ppffuuuu"),
        ("go.jsonl", "6 ppfffu"),
        ("cargo.txt", "6 ppppfu"),
        ("jest.json", "6 pfuuuu"),
    ] {
        assert_eq!(reading("regression --exit-code 1", sample(name)), expected, "{name}");
        assert_eq!(reading("regression", sample(name).replace('\n', "\r\n")), expected, "{name}");
    }
}

#[test]
fn a_report_cut_at_any_line_is_unfinished_or_lacks_cases() {
    for name in ["tape.tap", "node.tap", "go.jsonl", "cargo.txt"] {
        let (whole, all) = (sample(name), names(&sample(name)).len());
        for (end, _) in whole.match_indices('\n') {
            let done = observe("attack", &whole[..end]);
            let is_complete = done.code == 0
                && done.json()["finished"] == true
                && items(&done.json()["cases"]).len() == all;
            assert!(
                !is_complete || reading("attack", &whole[..end]) == reading("attack", &whole),
                "{name} at {end}"
            );
        }
    }
}

#[test]
fn tap_must_keep_its_plan() {
    for (report, expected) in [
        ("1..2\nok\nnot ok", "2 pf"),
        ("> npm test\n\nok 2 b\nok 1 a\n1..2", "2 pp"),
        ("1..0 # Skipped: no network", "0 "),
        ("1..2\nok 1 a # Skipped: later\nnot ok 2 b # todo", "2 uu"),
        ("1..3\nok 1 a\nok 2 b", "2 pp!"),
        ("1..2\nok 1 a\nok 3 b", "2 pp!"),
        ("1..2\nok 1 a\nok 1 b", "2 pp!"),
        ("ok 1 a\n1..2\nok 2 b", "2 pp!"),
        ("1..1\nok 1 a\n1..1", "1 p!"),
        ("ok 1 a", "1 p!"),
        ("1..1\n    BAIL OUT! no database\nok 1 a", "0 !"),
        ("1..1\n    ok 1 inner\nok 1 outer", "2 pp!"),
        ("1..1\nok 1 a\n    ok 1 orphan\n    1..1", "2 pp!"),
        ("1..1\n    not ok 1 inner\n    1..1\nok 1 outer", "2 pf"),
        ("1..1\nnot ok 1 a\n  ---\n  text: |\n    ok 2 b\n    1..9\n  ...", "1 f"),
        ("TAP version 14\n1..1\nok 1 a\nTAP version 14\n1..1\nnot ok 1 b", "2 pf"),
        ("TAP version 13\n# a\nok 1 equal\n# b\nok 2 equal", "2 pu!"),
    ] {
        assert_eq!(reading("attack", report), expected, "{report}");
    }
    assert_eq!(
        names("1..3\nok 1 - a \\# SKIP \\\\\nok 2 - b # time=3ms\nok 3 - b"),
        ["a # SKIP \\", "b", "b #2"]
    );
}

#[test]
fn a_go_package_must_account_for_its_result() {
    let events = |words: &str| -> String {
        let event = |word: &str| {
            let mut parts = word.split('/');
            let (action, test, output) =
                (parts.next(), parts.next().filter(|it| !it.is_empty()), parts.next());
            format!(
                "{}\n",
                serde_json::json!({"Action": action, "Package": "p", "Test": test, "Output": output})
            )
        };
        words.split(',').map(event).collect()
    };
    for (words, expected) in [
        ("run/A,pass/A,run/A,fail/A,fail", "1 pf"),
        ("run/A,pass/A", "1 p!"),
        ("run/A,pass/A,fail", "1 p!"),
        ("run/A,fail", "1 u!"),
        ("run/A,output/A/panic: boom,fail/A,fail", "1 f!"),
        ("run/A,pass/A,output//ok  \tp\t(cached),pass", "1 u"),
        ("run/BenchmarkA,pass", "0 "),
    ] {
        assert_eq!(reading("attack", events(words)), expected, "{words}");
    }
    assert_eq!(reading("attack", r#"{"ImportPath":"p","Action":"build-fail"}"#), "0 !");
    assert_bad_input(&observe("attack", "ok  \tp\t0.1s"), &["-json"]);
}

#[test]
fn cargos_lines_must_agree_with_its_totals() {
    let totals = |passed, failed| {
        format!("test result: ok. {passed} passed; {failed} failed; 0 ignored; 0 measured\n")
    };
    let listing = "failures:\n\n---- b stdout ----\ntest c ... ok\n";
    for (report, expected) in [
        (format!("running 1 test\ntest a ... noise\nok\n{}", totals(1, 0)), "1 p"),
        (
            format!(
                "running 2 tests\ntest a ... ok\ntest b ... ok\nFAILED\n{listing}failures:\n    b\n{}",
                totals(1, 1)
            ),
            "2 pf",
        ),
        (
            format!(
                "running 1 test\ntest b ... FAILED\n{listing}{}failures:\n    b\n{}",
                totals(1, 0),
                totals(0, 1)
            ),
            "1 f",
        ),
        (format!("running 1 test\ntest a ... ok\ntest forged ... ok\n{}", totals(1, 0)), "2 pp!"),
        (
            format!(
                "running 2 tests\ntest a ... ok\nrunning 1 test\ntest b ... ok\n{}",
                totals(1, 0)
            ),
            "2 pp!",
        ),
        (format!("running 2 tests\ntest a ... ok\n{}", totals(1, 0)), "1 p!"),
    ] {
        assert_eq!(reading("attack", &report), expected, "{report}");
    }
    assert_bad_input(&observe("attack", format!("running 1 test\n.\n{}", totals(1, 0))), &["-q"]);
    assert!(
        names(&sample("cargo.txt"))
            .iter()
            .all(|it| !it.contains("(line") && !it.contains("should panic"))
    );
}
