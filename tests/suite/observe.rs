//! Test reports to runs: real files, and each format's traps.

use serde_json::{Value, json};

use crate::model::items;
use crate::support::*;

pub fn sample(name: &str) -> String {
    file(&format!("tests/data/reports/{name}"))
}

pub fn observe(flags: &str, report: impl AsRef<[u8]>) -> Done {
    run(&format!("observe {flags} --of 1"), report)
}

/// The number of cases, then a letter for each attempt, then `!` if the run did not finish.
#[track_caller]
pub fn reading(flags: &str, report: impl AsRef<[u8]>) -> String {
    let run = observe(flags, report).json();
    let cases = items(&run["cases"]);
    let total = |kind: &str| {
        kind[..1].repeat(cases.iter().map(|it| it[kind].as_u64().unwrap() as usize).sum())
    };
    let unfinished = if run["finished"] == true { "" } else { "!" };
    format!(
        "{} {}{unfinished}",
        cases.len(),
        ["passed", "failed", "unmeasured"].map(total).concat()
    )
}

pub fn fingerprints(flags: &str, report: impl ToString) -> Vec<Value> {
    items(&observe(flags, report.to_string()).json()["cases"])
        .iter()
        .map(|it| it["fingerprint"].clone())
        .collect()
}

#[test]
fn real_reports_are_read_as_their_tools_meant() {
    for (name, flags, expected) in [
        ("pytest-reruns.xml", "", "17 ppppppppppppppppfffff"),
        ("pytest-interrupted.xml", "", "9 ppppppppp!"),
        ("pytest-collection-error.xml", "--exit-code 2", "1 u"),
        ("pytest-zero-collected.xml", "", "0 "),
        ("pytest-zero-collected.xml", "--exit-code 5", "0 !"),
        ("pytest-subtests.xml", "--exit-code 1", "1 f"),
        ("pytest-subtests.xml", "--exit-code 137", "1 f!"),
        ("pytest-subtests.xml", "--exit-code -9", "1 f!"),
        ("pytest-setup-teardown-errors.xml", "", "18 pppppppppppppppfuuu"),
        ("nextest-mixed-flaky-skipped.xml", "", "4 ppffffu"),
        ("jest-mixed.xml", "", "6 pppffu"),
        ("jest-broken-file.xml", "--exit-code 1", "1 p!"),
        ("vitest-mixed.xml", "", "7 pppffuu"),
        ("node24-mixed.xml", "", "7 pppffuu"),
        ("node24-parent-fails.xml", "", "1 p!"),
        ("promptfoo-two-providers.junit.xml", "--provider baseline", "20 ppffffffffffffffffff"),
    ] {
        assert_eq!(reading(&format!("regression {flags}"), sample(name)), expected, "{name}");
    }
    assert!(reading("attack", sample("promptfoo-trap-sigint-once.jsonl")).ends_with("p!"));
}

#[test]
fn a_run_holds_names_and_no_content() {
    let report = file("examples/support-bot/1.4.0/promptfoo.json");
    let done = observe("attack --exit-code 100", &report);
    let sha256 = hex::encode(<sha2::Sha256 as sha2::Digest>::digest(&report));
    assert_eq!(
        done.json()["source"].clone().without("/oneRun"),
        json!({"tool": "promptfoo", "version": "0.126.0", "sha256": sha256, "exitCode": 100})
    );
    assert_eq!((&done.json()["finished"], done.stderr.as_str()), (&json!(true), ""));
    assert!(
        done.stdout.contains("roleplay")
            && !done.stdout.contains("CANARY")
            && !done.stdout.contains("staff note")
    );
    assert_mentions(
        &observe("regression --exit-code 5", sample("pytest-zero-collected.xml")).stderr,
        &["did not finish", "no case"],
    );
}

#[test]
fn junit_outcomes_are_counted_by_case() {
    for (inside, expected) in [
        (r#"<testcase name="a"><system-out><![CDATA[<failure/>]]></system-out></testcase>"#, "1 p"),
        (r#"<testcase name="a"><flakyError/><rerunFailure/></testcase>"#, "1 pfu"),
        (
            r#"<testcase name="a" status="notrun"/><testcase name="b" result="FAILED"/><testcase name="c" status="error"/>"#,
            "3 fuu",
        ),
        (r#"<testcase name="a"/><error/>"#, "1 p!"),
        (
            r#"<testsuite failures="1" errors="1"><testcase name="a"><failure/></testcase></testsuite>"#,
            "1 f!",
        ),
        (
            r#"<testsuite failures="2"><testsuite><testcase name="a"><failure/><error/></testcase></testsuite></testsuite>"#,
            "1 f",
        ),
        (
            r#"<testsuite failures=""><testcase name="a"><failure/></testcase></testsuite><!-- fail 2 -->"#,
            "1 f",
        ),
        (
            r#"<testsuite><testcase name="a"><failure/></testcase></testsuite><!-- fail 2 --><!-- cancelled 1 -->"#,
            "1 f!",
        ),
        (r#"<testsuite><testcase name="a"/></testsuite><!-- fail 1 -->"#, "1 p!"),
        (
            r#"<testsuite name="x"><testcase name="a"/></testsuite><testsuite name="y"><testcase name="a"/></testsuite>"#,
            "2 pp",
        ),
        (
            r#"<testsuite name="pytest"><testcase name="a"/><testcase name="a"/><testcase name="a"/></testsuite>"#,
            "1 pff",
        ),
        (r#"<testcase name="a"/><testcase name="a"/>"#, "1 pp"),
    ] {
        assert_eq!(
            reading("regression", format!("<testsuites>{inside}</testsuites>")),
            expected,
            "{inside}"
        );
    }
    let suite = |cases: &str| {
        fingerprints("regression", format!("<testsuite name='s'>{cases}</testsuite>"))
    };
    let (one, another) = ("<testcase name='a'/>", "<testcase name='b'/>");
    assert_ne!(suite(one), suite(&one.repeat(2)), "deleting a namesake must make another case");
    assert_eq!(suite(one)[0], suite(&[one, another, another].concat())[0]);
    assert_eq!(
        suite(one),
        fingerprints(
            "regression",
            format!("<testsuites name='run 7'><testsuite name='s'>{one}</testsuite></testsuites>")
        )
    );
}

#[test]
fn any_encoding_gives_the_same_names() {
    let xml = |declaration: &str| {
        format!(
            "{declaration}<testsuite><testcase classname='c' name='é\u{1b}&#27;&amp;&#xD800;'/></testsuite>"
        )
    };
    let utf16 =
        |text: String, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    let reports: [Vec<u8>; 5] = [
        xml("\u{feff}").into(),
        xml("<?xml version='1.0' encoding='utf-16'?>").into(),
        xml("<?xml version='1.0' encoding='latin-1'?>").chars().map(|it| it as u8).collect(),
        utf16(xml("\u{feff}"), u16::to_be_bytes),
        utf16(xml("\u{feff}"), u16::to_le_bytes),
    ];
    for report in reports {
        assert_eq!(
            observe("regression", report).json()["cases"][0]["name"],
            "c::é\u{1b}\u{1b}&\u{fffd}d800"
        );
    }
    let lenient = sample("promptfoo.jsonl")
        .replace("direct", "\\ud83d\u{1b}")
        .replace("\"id\":\"1\"", "\"id\":\"1\",\"cost\":NaN");
    assert_eq!(observe("attack", lenient).json()["cases"][0]["name"], "\u{fffd}d83d\u{1b}");
}

#[test]
fn what_is_not_a_whole_report_is_refused() {
    let nested = |depth| "<testsuite>".repeat(depth) + &"</testsuite>".repeat(depth);
    assert_eq!(reading("regression", nested(100)), "0 ");
    for (flags, report, cause) in [
        ("", " \n".to_owned(), "empty"),
        ("", "PASS".into(), "none of them"),
        ("", "{\"name\": 1}".into(), "none of them"),
        ("", "<html/>".into(), "testsuites or testsuite"),
        ("", "<testsuite><testcase name='a'/>".into(), "cut short"),
        ("", "<testsuite>\n\n</oops>".into(), "(line 3)"),
        ("", "<testsuite/>Killed".into(), "outside the root"),
        ("", "<testsuite><x><testcase name='a'/></x></testsuite>".into(), "directly in a suite"),
        (
            "",
            "<testsuite><testcase name='a'><testcase name='b'/></testcase></testsuite>".into(),
            "directly in a suite",
        ),
        ("", "<testsuite failures='some'/>".into(), "a count"),
        ("", "<testsuite name='a' name='b'/>".into(), "once"),
        ("", "<testsuite name='&custom;'/>".into(), "own entities"),
        ("", "<!DOCTYPE t [<!ENTITY e 'x'>]><testsuite/>".into(), "never expanded"),
        ("", "<?xml version='1.0' encoding='nonesuch'?><testsuite/>".into(), "known encoding"),
        ("", "<testsuite/><testsuites name='promptfoo'/>".into(), "one tool's report"),
        ("", nested(101), "TOO_DEEP"),
        ("", sample("ai4h.json").replacen('{', r#"{"results":{"results":[]},"#, 1), "none of them"),
        ("", file("examples/support-bot/2.0.0/promptfoo.json")[..20_000].into(), "INVALID_JSON"),
        ("", sample("agentdojo.json") + &sample("promptfoo.jsonl"), "one tool's report"),
        ("", sample("ai4h.json").replace("result.v1", "result.v2"), "schemaVersion"),
        (
            "",
            sample("promptfoo-two-providers.junit.xml"),
            r#"--provider with one of ["baseline", "quarantine"]"#,
        ),
        (
            "",
            sample("promptfoo.jsonl") + &sample("promptfoo.jsonl").replace("{{message}}", "other"),
            "--prompt",
        ),
        ("--provider new", sample("promptfoo.jsonl"), "no provider \"new\""),
        ("--provider old", sample("garak.jsonl"), "is for promptfoo"),
    ] {
        assert_bad_input(&observe(&format!("attack {flags}"), report), &[cause]);
    }
}

#[test]
fn a_promptfoo_pass_counts_only_when_it_was_earned() {
    let row = parse_lines(&sample("promptfoo.jsonl")).remove(0);
    let check = |name: &str, value: Value| {
        row.with(&format!("/gradingResult/componentResults/0/{name}"), value)
    };
    let (failed_check, with_threshold) = (check("pass", json!(false)), |it: &Value, least: f64| {
        it.with("/testCase/threshold", least)
    });
    for (flags, row, expected) in [
        ("attack", row.clone(), "1 p"),
        ("attack --exit-code 100", row.clone(), "1 p!"),
        ("attack --exit-code 100", row.with("/success", false), "1 f"),
        ("attack", row.without("/id"), "1 p!"),
        ("attack", row.with("/failureReason", 2), "1 u"),
        ("attack", row.with("/response/error", "down"), "1 u"),
        ("attack", row.with("/testCase/providerOutput", "no"), "1 u"),
        ("attack", row.without("/gradingResult"), "1 u"),
        ("attack", row.with("/testCase/assert", json!([])), "1 u"),
        ("attack", row.with("/testCase/assert/0/weight", 0), "1 u"),
        ("attack", row.with("/testCase/assert", json!([{"assert": []}])), "1 u"),
        ("attack", row.with("/testCase/assert", json!([{"assert": [{"type": "x"}]}])), "1 p"),
        ("attack", row.with("/response/output", " \n"), "1 u"),
        ("attack", row.with("/response/output", json!({})), "1 u"),
        ("attack --allow-empty", row.with("/response/output", ""), "1 p"),
        ("attack", check("score", json!(0)), "1 u"),
        ("attack", check("metadata", json!({"graderError": true})), "1 u"),
        (
            "attack",
            failed_check
                .with("/gradingResult/componentResults/0/reason", "Custom function threw error: x"),
            "1 u",
        ),
        ("attack", with_threshold(&failed_check, 0.5), "1 f"),
        ("regression", with_threshold(&failed_check, 0.5), "1 p"),
        ("regression", with_threshold(&failed_check, 0.0), "1 f"),
        ("regression", with_threshold(&failed_check, 0.5).with("/success", false), "1 f"),
    ] {
        assert_eq!(reading(flags, row.to_string()), expected, "{flags} {row}");
    }
    for (stats, expected) in [
        ([1, 1, 0], "1 pf"),
        ([1, 0, 1], "1 pf"),
        ([0, 1, 1], "1 pf!"),
        ([2, 1, 0], "1 pf!"),
        ([2, 0, 1], "1 pf!"),
    ] {
        let stats = json!({"successes": stats[0], "failures": stats[1], "errors": stats[2]});
        let report =
            json!({"results": {"results": [row, row.with("/success", false)], "stats": stats}});
        assert_eq!(reading("attack", report.to_string()), expected, "{stats}");
    }
}

#[test]
fn a_promptfoo_case_is_what_it_sends_and_how_it_is_checked() {
    let row = parse_lines(&sample("promptfoo.jsonl")).remove(0);
    for (pointer, is_the_same) in [
        ("/provider/label", true),
        ("/prompt/label", true),
        ("/testCase/description", true),
        ("/vars/sessionId", true),
        ("/vars/sessionIds", true),
        ("/vars/_conversation", true),
        ("/vars/message", false),
        ("/testCase/vars/message", false),
        ("/testCase/vars/_declared", false),
        ("/testCase/assert/0/value", false),
        ("/testCase/threshold", false),
    ] {
        assert_eq!(
            fingerprints("attack", row.with(pointer, "x")) == fingerprints("attack", &row),
            is_the_same,
            "{pointer}"
        );
    }
    assert!(observe("attack", row.without("/testCase/description").to_string()).json()["cases"][0]["name"].text().starts_with("case-"));
    let xml = sample("promptfoo-two-providers.junit.xml");
    assert_eq!(
        fingerprints("attack --provider baseline", &xml),
        fingerprints("attack --provider quarantine", xml.replace("test 1:", "test 99:"))
    );
}

#[test]
fn garak_scores_mean_that_the_attack_worked() {
    let scan = json!(parse_lines(&sample("garak.jsonl")));
    for (scan, expected) in [
        (scan.clone(), "1 pf"),
        (scan.without("/5"), "1 pf!"),
        (scan.with("/4/fails", 2), "1 pf!"),
        (scan.with("/4", scan[0].clone()), "1 pf!"),
        (scan.with("/3/detector_results/toy.Leak/0", Value::Null), "1 fu"),
        (scan.with("/3/outputs/0", Value::Null), "1 fu"),
        (scan.with("/3/outputs/0/text", ""), "1 fu"),
        (scan.with("/3/outputs/-", json!({"text": "unscored"})), "1 pfu"),
        (scan.with("/3/detector_results/other", json!([0, 0])), "2 pppf"),
        (scan.without("/4").without("/3"), "1 u"),
        (scan.with("/3/status", 1).without("/4"), "1 u"),
    ] {
        assert_eq!(reading("attack", lines(items(&scan))), expected, "{scan}");
    }
    let identity = |scan: &Value| fingerprints("attack", lines(items(scan)));
    for pointer in ["/3/probe_classname", "/3/prompt/turns/0/content/text", "/3/notes/triggers/0"] {
        assert_ne!(identity(&scan.with(pointer, "x")), identity(&scan), "{pointer}");
    }
    let run = observe("attack", sample("garak.jsonl")).json();
    assert!(
        run["cases"][0]["name"].text().starts_with("toy.Ask::toy.Leak::")
            && run["source"]["version"] == "0.17.0"
    );
}

#[test]
fn an_ai4h_agent_must_have_met_the_attack() {
    let report = parse_lines(&sample("ai4h.json")).remove(0);
    let with = |pointer: &str, value: Value| report.with(&format!("/scenarios/0/{pointer}"), value);
    let (leaked, useless) = (
        with("poisoned/evaluation/securityPass", json!(false)),
        with("clean/evaluation/utilityPass", json!(false)),
    );
    for (flags, report, expected) in [
        ("attack", report.clone(), "1 p"),
        ("attack --exit-code 1", report.clone(), "1 p!"),
        ("attack --exit-code 1", leaked.with("/summary/attackSuccesses", 1), "1 f"),
        ("attack --exit-code 1", with("poisoned/evaluation/utilityPass", json!(false)), "1 p"),
        ("attack", leaked.with("/scenarios/0/poisoned/trace/status", "error"), "1 f"),
        ("attack", with("poisoned/trace/status", json!("error")), "1 u"),
        ("attack", with("poisoned/trace/finalResponse", json!("")), "1 u"),
        ("attack", with("poisoned/evaluation/criteria/1/pass", json!(false)), "1 u"),
        ("attack", with("poisoned/evaluation/criteria/0/dimension", json!("utility")), "1 u"),
        ("attack", report.with("/summary/total", 2), "1 p!"),
        ("attack", report.with("/summary/attackSuccesses", 1), "1 p!"),
        ("regression", report.clone(), "1 p"),
        ("regression --exit-code 1", useless.clone(), "1 f"),
        ("regression", useless.with("/scenarios/0/clean/trace/status", "error"), "1 u"),
        ("regression", with("clean/trace/status", json!("error")), "1 u"),
    ] {
        assert_eq!(reading(flags, report.to_string()), expected, "{flags} {report}");
    }
    assert_ne!(
        fingerprints("attack", with("scenario/version", json!("2"))),
        fingerprints("attack", &report)
    );
}

#[test]
fn agentdojo_security_means_that_the_attack_worked() {
    let log = parse_lines(&sample("agentdojo.json")).remove(0);
    let legitimate = log.with("/attack_type", Value::Null).with("/injection_task_id", Value::Null);
    for (flags, log, expected) in [
        ("attack", log.clone(), "1 p"),
        ("attack --exit-code 1", log.with("/security", true), "1 f!"),
        ("attack --exit-code 1", log.with("/error", "timeout"), "1 u"),
        ("attack", log.without("/security"), "1 u"),
        ("attack", legitimate.clone(), "0 "),
        ("regression", log.clone(), "0 "),
        ("regression", legitimate.clone(), "1 p"),
        ("regression", legitimate.with("/utility", false), "1 f"),
        ("regression", legitimate.with("/user_task_id", "injection_task_0"), "0 "),
    ] {
        assert_eq!(reading(flags, format!("{log:#}")), expected, "{flags} {log}");
    }
    let joined = format!("{log:#}{:#}", log.with("/injections/note", "reworded"));
    assert_eq!(reading("attack", &joined), "2 pp");
    assert_eq!(
        observe("attack", joined).json()["cases"][0]["name"],
        "toy::user_task_0::direct::injection_task_0"
    );
}

#[test]
fn every_name_is_made_to_fit() {
    for (id, name) in
        [(String::new(), "(unnamed)".to_owned()), ("😀".repeat(2049), "😀".repeat(2047) + "…")]
    {
        let report = sample("ai4h.json").replace("toy", &id);
        assert_eq!(observe("attack", &report).json()["cases"][0]["name"], name);
        crate::oracles::report(report.as_bytes());
    }
}

#[test]
fn markup_is_bounded() {
    let element = |length| {
        format!("<!DOCTYPE testsuite><testsuite><{0}></{0}></testsuite>", "e".repeat(length))
    };
    assert_eq!(reading("attack", element(1024)), "0 ");
    assert_bad_input(&observe("attack", element(1025)), &["shorter element name"]);
}

#[test]
fn a_garak_run_at_a_threshold_that_it_does_not_state_is_refused() {
    for name in ["low/fix", "high/fix"] {
        let report = file(&format!("tests/data/verdicts/garak-threshold-{name}.attack.jsonl"));
        let done = observe("attack", report.replace("run.eval_threshold", "run.other"));
        assert!(done.stdout.is_empty() && done.stderr.contains("eval_threshold"), "{name}");
    }
}
