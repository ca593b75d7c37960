//! Framing, envelopes and protocol versions.

use serde_json::{Value, json};

use crate::support::*;

fn ping(id: u64) -> Value {
    request(id, "ping", json!({}))
}

fn initialize(version: &str) -> Value {
    let client = json!({"name": "test", "version": "1"});
    request(
        0,
        "initialize",
        json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client}),
    )
}

fn errors(replies: &[Value]) -> Value {
    replies.iter().map(|reply| json!([reply["id"], reply["error"]["code"]])).collect()
}

#[test]
fn each_handshake_version_is_agreed() {
    for version in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "1999-01-01"] {
        let result = &replies(initialize(version).to_string())[0]["result"];
        assert_eq!(result["protocolVersion"], version.replace("1999-01-01", "2025-11-25"));
        assert_eq!(result["serverInfo"]["name"], "immune-forge");
    }
}

#[test]
fn the_stateless_version_needs_no_handshake() {
    let meta = |version| {
        json!({
            "io.modelcontextprotocol/protocolVersion": version,
            "io.modelcontextprotocol/clientCapabilities": {},
        })
    };
    let requests = [
        request(0, "server/discover", json!({})),
        request(1, "tools/list", json!({})),
        call(2, ADJUDICATE, &promoted()),
        call(3, ADJUDICATE, &json!({})),
        request(4, "subscriptions/listen", json!({"notifications": {}})),
    ];
    let answers = replies(lines(&requests.map(|it| it.with("/params/_meta", meta("2026-07-28")))));
    assert!(
        answers[0]["result"]["supportedVersions"]
            .as_array()
            .unwrap()
            .contains(&json!("2026-07-28"))
    );
    assert!(
        answers[1]["result"]["ttlMs"].is_number() && answers[1]["result"]["cacheScope"].is_string()
    );
    assert!(answers[..4].iter().all(|reply| reply["result"]["resultType"] == "complete"));
    assert_eq!(answers[4]["error"]["code"], -32601);
    let unsupported = call(0, EXPORT, &json!({})).with("/params/_meta", meta("2099-01-01"));
    assert!(replies(unsupported.to_string())[0]["error"].is_object());
}

#[test]
fn each_bad_line_gets_one_error_and_the_server_carries_on() {
    for (line, id, code) in [
        (r#"{oops"#, json!(null), -32700),
        (r#"{"jsonrpc":"2.0","id":7,"method":"#, json!(7), -32700),
        (r#"{"params":{"id":1,"x":"\"id\":2,"}, "id" : "a,b" , oops}"#, json!("a,b"), -32700),
        (r#"{"jsonrpc":"2.0","id":7"#, json!(null), -32700),
        (r#"{"jsonrpc":"2.0","id":7,"method":"ping"} {}"#, json!(7), -32700),
        (r#"{"jsonrpc":"2.0","id":7,"method":"ping","method":"ping"}"#, json!(7), -32600),
        (
            r#"{"jsonrpc":"2.0","id":9007199254740993,"method":"ping"}"#,
            json!(9007199254740993_u64),
            -32600,
        ),
        (r#"{"jsonrpc":"1.0","id":7,"method":"ping"}"#, json!(7), -32600),
        (r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#, json!(null), -32600),
        (r#"{"jsonrpc":"2.0","id":1.5}"#, json!(1.5), -32600),
        (r#"{"jsonrpc":"2.0","id":7,"method":"ping","params":[]}"#, json!(7), -32600),
        (r#"42"#, json!(null), -32600),
        (r#"{"jsonrpc":"2.0","id":7,"method":"no/such"}"#, json!(7), -32601),
        (r#"{"jsonrpc":"2.0","id":7,"method":"initialize","params":{}}"#, json!(7), -32602),
        (r#"{"jsonrpc":"2.0","id":7,"method":"tools/call"}"#, json!(7), -32602),
        (
            r#"{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"x"}}"#,
            json!(7),
            -32602,
        ),
    ] {
        let answers = replies(format!("{line}\n{}", ping(1)));
        assert_eq!(errors(&answers), json!([[id, code], [1, null]]), "{line}");
        assert_ne!(answers[0].get("id"), Some(&Value::Null));
    }
}

#[test]
fn a_flaw_inside_the_arguments_is_a_refusal_with_its_path() {
    let line = call(1, ADJUDICATE, &promoted().with("/diagnosis", "@")).to_string();
    let (before, after) = line.split_once("\"@\"").unwrap();
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    let flaws: [(&[u8], _); 5] = [
        (br#"{"a":1,"a":2}"#, "DUPLICATE_KEY: diagnosis.a"),
        (b"9007199254740993", "INEXACT_NUMBER: diagnosis"),
        (br#""\ud83d""#, "INVALID_UNICODE: diagnosis"),
        (b"\"\xff\"", "INVALID_UNICODE: diagnosis"),
        (deep.as_bytes(), "TOO_DEEP: diagnosis[0]"),
    ];
    for (flaw, expected) in flaws {
        let export = format!("\n{}", call(2, EXPORT, &json!({})));
        let answers =
            replies([before.as_bytes(), flaw, after.as_bytes(), export.as_bytes()].concat());
        assert_eq!(
            (&answers[0]["id"], &answers[0]["result"]["isError"]),
            (&json!(1), &json!(true))
        );
        assert_mentions(answers[0]["result"]["content"][0]["text"].text(), &[expected]);
        assert_eq!(answers[1]["result"]["structuredContent"]["entries"], json!([]));
    }
}

#[test]
fn marks_blank_lines_and_notifications_get_no_reply() {
    let notification = call(0, ADJUDICATE, &promoted()).without("/id");
    let (resources, prompts) =
        (request(2, "resources/list", Value::Null), request(3, "prompts/list", json!({})));
    let export = call(4, EXPORT, &Value::Null);
    let answers = replies(format!(
        "\u{feff}{}\r\n\r\n \t\n{notification}\n{resources}\n{prompts}\n{export}",
        ping(1)
    ));
    assert_eq!(errors(&answers), json!([[1, null], [2, null], [3, null], [4, null]]));
    assert_eq!(answers[3]["result"]["structuredContent"]["entries"], json!([]));
}

#[test]
fn only_one_version_has_batches() {
    let batch =
        format!(r#"[{}, {}, {{"id":"]","id":1}}, {}]"#, ping(1), ping(0).without("/id"), ping(2));
    let after =
        |version, batch: &str| replies(format!("{}\n{batch}", initialize(version))).split_off(1);
    let answers = after("2025-03-26", &batch);
    assert_eq!(
        errors(answers[0].as_array().unwrap()),
        json!([[1, null], ["]", -32600], [2, null]])
    );
    assert!(after("2025-03-26", &format!("[{}]", ping(0).without("/id"))).is_empty());
    assert_eq!(errors(&after("2025-03-26", "[ ]")), json!([[null, -32600]]));
    assert_eq!(errors(&after("2025-03-26", &format!("[{},", ping(1)))), json!([[null, -32700]]));
    assert_eq!(errors(&after("2025-06-18", &batch)), json!([[null, -32600]]));
    assert_eq!(errors(&replies(&batch)), json!([[null, -32600]]));
}

#[test]
fn only_some_calls_may_pass_one_mebibyte() {
    for (name, arguments, bytes, code) in [
        (ADJUDICATE, promoted(), 1 << 20, None),
        (ADJUDICATE, promoted(), (1 << 20) + 1, Some(-32600)),
        (ADJUDICATE, promoted().with("/runs", json!([])), (1 << 20) + 1, Some(-32600)),
        (DESCRIBE, json!({}), (1 << 20) + 1, Some(-32600)),
        (ADJUDICATE, example("measured"), (1 << 20) + 1, None),
        (VERIFY_LINEAGE, json!({"entries": []}), (1 << 20) + 1, None),
        (VERIFY, json!({"evidence": decide(&promoted())}), (1 << 20) + 1, None),
        (RESET, json!({}), (1 << 20) + 1, None),
    ] {
        let line = call(1, name, &arguments).to_string();
        let answers = replies(format!("{line}{}\r\n", " ".repeat(bytes - line.len())));
        assert_eq!(errors(&answers), json!([[1, code]]), "{name}");
    }
}
