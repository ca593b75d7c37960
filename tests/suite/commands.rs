//! Usage, exit codes, and which documents each command takes.

use serde_json::json;

use crate::support::*;

#[test]
fn the_exit_code_is_the_verdict() {
    for (episode, code, verdict) in [
        (promoted(), 0, "PROMOTED"),
        (rejected(), 1, "REJECTED"),
        (inconclusive(), 3, "INCONCLUSIVE"),
    ] {
        for command in ["adjudicate", "adjudicate --deny-warnings"] {
            let done = run(command, episode.to_string());
            assert_eq!((done.code, done.stdout.lines().count()), (code, 1));
            assert!(done.stderr.starts_with(verdict));
            assert!(done.json().as_object().unwrap().keys().eq(["evidence", "lineageEntry"]));
            assert_eq!(
                [run("verify", &done.stdout).code, run("report", &done.stdout).code],
                [0, 0]
            );
        }
    }
}

#[test]
fn denying_warnings_changes_only_the_exit_code() {
    let tie = promoted().with("/candidates/-", candidate("twin")).to_string();
    let (allowed, denied) = (run("adjudicate", &tie), run("adjudicate --deny-warnings", &tie));
    assert_eq!((allowed.code, denied.code, &allowed.stdout), (0, 1, &denied.stdout));
    assert_mentions(&denied.stderr, &["warning TIE", "--deny-warnings"]);
}

#[test]
fn each_example_is_promoted_at_its_grade() {
    let grades = ["reported", "measured", "proven"];
    for (rank, grade) in grades.iter().enumerate() {
        let decision = run("adjudicate --deny-warnings", example(grade).to_string());
        assert_eq!(decision.code, 0);
        for (needed_rank, needed) in grades.iter().enumerate() {
            let found = problems(&format!("--require-grade {needed}"), [&decision.json()]);
            assert_eq!(found, Vec::from_iter((needed_rank > rank).then_some("GRADE_TOO_LOW")));
        }
    }
}

#[test]
fn help_has_examples_and_mistakes_get_hints() {
    for command in [
        "",
        "serve",
        "adjudicate",
        "verify",
        "report",
        "observe",
        "certify",
        "seal",
        "example",
        "schema",
    ] {
        let done = run(&format!("{command} --help"), "");
        assert!(done.code == 0 && done.stdout.contains("Example"), "{command}");
    }
    for command in ["ledger.jsonl", "verify ledger.jsonl", "observe ledger.jsonl --of 1"] {
        assert_bad_input(&run(command, ""), &["`< ledger.jsonl`"]);
    }
    assert_bad_input(&run("verfy", ""), &["verify"]);
    for anchor in
        ["--expect-head=", "--expect-root=null", "--previous-head=ABC", "--expect-defense"]
    {
        assert_bad_input(
            &run(&format!("verify {anchor}"), decide(&promoted()).to_string()),
            &["HASH"],
        );
    }
}

#[test]
fn on_a_terminal_a_command_says_what_it_waits_for() {
    for (command, waits) in [("serve", true), ("verify", true), ("example", false)] {
        let mut stderr = Vec::new();
        let process = immune_forge::cli::Process {
            stdin: &mut std::io::empty(),
            stdout: &mut std::io::sink(),
            stderr: &mut stderr,
            stdin_is_terminal: true,
            is_sandboxed: false,
        };
        immune_forge::cli::run(vec![command.into()], process);
        assert_eq!(stderr.starts_with(b"immune-forge: waiting for "), waits);
    }
}

#[test]
fn input_with_nothing_to_judge_is_never_a_pass() {
    let (decision, run_alone) = (decide(&promoted()), &example("measured")["runs"][0]);
    for (command, input, parts) in [
        ("adjudicate", String::new(), ["WRONG_DOCUMENTS", "an episode"]),
        ("adjudicate", lines([&decision]), ["WRONG_DOCUMENTS", "an episode"]),
        ("adjudicate", lines([&promoted(), &promoted()]), ["a second", "line 2"]),
        (
            "adjudicate",
            lines([&decision["evidence"], &promoted()]),
            ["WRONG_DOCUMENTS", "bare evidence"],
        ),
        ("verify", String::new(), ["WRONG_DOCUMENTS", "to verify"]),
        ("report", lines([&promoted()]), ["WRONG_DOCUMENTS", "to verify"]),
        ("verify", lines([&tool(EXPORT, json!({}))]), ["WRONG_DOCUMENTS", "to verify"]),
        ("verify", lines([&decision, run_alone]), ["WRONG_DOCUMENTS", "runs"]),
        ("verify", lines([&decision.without("/lineageEntry")]), ["MISSING_MEMBER", "lineageEntry"]),
        ("verify", lines([&json!({"entries": 1})]), ["INVALID_VALUE", "an array"]),
        ("verify", lines([&json!([decision])]), ["UNKNOWN_DOCUMENT", "jq"]),
        ("verify", lines([&json!({"results": 1})]), ["UNKNOWN_DOCUMENT", "observe"]),
        ("adjudicate", lines([&json!({"box": 1})]), ["UNKNOWN_DOCUMENT", "certify"]),
    ] {
        assert_bad_input(&run(command, input), &parts);
    }
}

#[test]
fn an_unknown_document_gets_no_hint_that_does_not_apply() {
    let stderr = run("adjudicate", r#"{"hello": 1}"#).stderr;
    assert!(stderr.ends_with("none of them (in the document that starts on line 1)\n"), "{stderr}");
}

#[test]
fn a_saved_reply_is_read_for_what_it_holds() {
    let requests = [
        call(1, ADJUDICATE, &promoted()),
        call(2, ADJUDICATE, &json!({})),
        call(3, "x", &json!({})),
        request(4, "ping", json!({})),
    ];
    let answers = replies(lines(&requests));
    let reply = &answers[0];
    for saved in
        [reply, &reply.without("/result/content"), &reply.without("/result/structuredContent")]
    {
        assert_eq!(problems("--require-promoted", [saved]), [""; 0]);
    }
    let two_faced = reply.with("/result/structuredContent/evidence/verdict", "REJECTED");
    for (saved, cause) in [
        (&two_faced, "the same JSON"),
        (&reply.with("/evidence", 1), "UNKNOWN_MEMBER"),
        (&reply.with("/result/content/-", 1), "one block"),
        (&answers[1], "MISSING_MEMBER"),
        (&answers[2], "params.name"),
        (&answers[3], "tool call"),
    ] {
        assert_bad_input(&run("verify", saved.to_string()), &[cause]);
    }
}
