//! The tools' definitions: the rules that clients impose, and agreement with real calls.

use serde_json::{Value, json};

use crate::model::items;
use crate::support::*;

fn definitions() -> Vec<Value> {
    items(&replies(request(1, "tools/list", json!({})).to_string())[0]["result"]["tools"]).to_vec()
}

fn assert_portable(schema: &Value, path: &str, is_input: bool) {
    for keyword in ["$ref", "$defs", "$schema", "anyOf", "oneOf", "allOf", "format", "default"] {
        assert!(schema.get(keyword).is_none(), "{path} has {keyword}");
    }
    assert!(
        schema["type"].is_string() || (!is_input && schema["description"].is_string()),
        "{path}"
    );
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        assert!(!is_input || property["description"].is_string(), "{path}.{name}");
        assert_portable(property, &format!("{path}.{name}"), is_input);
    }
    for inner in
        [schema.get("items"), schema.get("additionalProperties").filter(|it| it.is_object())]
    {
        inner.into_iter().for_each(|inner| assert_portable(inner, &format!("{path}[]"), is_input));
    }
}

#[test]
fn six_tools_follow_the_clients_rules() {
    let tools = definitions();
    let names: Vec<_> = tools.iter().map(|tool| tool["name"].text()).collect();
    assert_eq!(names, [ADJUDICATE, VERIFY, EXPORT, VERIFY_LINEAGE, DESCRIBE, RESET]);
    assert_eq!(tool(DESCRIBE, json!({}))["tools"], json!(names));
    for (tool, name) in tools.iter().zip(names) {
        assert!(tool["title"].is_string() && tool["description"].text().len() <= 2000, "{name}");
        let hints = json!({
            "readOnlyHint": name != ADJUDICATE && name != RESET,
            "destructiveHint": name == RESET,
            "idempotentHint": name != ADJUDICATE,
            "openWorldHint": false,
        });
        assert_eq!(tool["annotations"], hints);
        assert_portable(&tool["inputSchema"], name, true);
        assert_portable(&tool["outputSchema"], name, false);
    }
}

#[test]
fn real_calls_and_results_fit_their_schemas() {
    let chain = ledger(&[promoted(), rejected()]);
    let many: Value = (0..20).map(|it| candidate(&format!("c{it}"))).collect();
    let calls = [
        (ADJUDICATE, promoted().with("/candidates", many)),
        (ADJUDICATE, inconclusive()),
        (ADJUDICATE, example("measured").with("/runs/0/cases/0/fingerprint", "text")),
        (ADJUDICATE, example("proven")),
        (VERIFY, json!({"evidence": chain[0], "expectedRoot": other_hash()})),
        (EXPORT, json!({"offset": 1, "limit": 1})),
        (
            VERIFY_LINEAGE,
            json!({"entries": [chain[1]["lineageEntry"]], "expectedHeadHash": other_hash()}),
        ),
        (DESCRIBE, json!({"scenario": promoted()["scenario"]})),
        (RESET, json!({"ledger": chain})),
    ];
    let tools = definitions();
    let check = |name: &str, side: &str, value: &Value| {
        let schema = &tools.iter().find(|tool| tool["name"] == name).unwrap()[side];
        jsonschema::validate(schema, value)
            .unwrap_or_else(|error| panic!("{name} {side}: {error}"));
    };
    for ((name, arguments), result) in calls.iter().zip(session(&calls)) {
        check(name, "inputSchema", arguments);
        check(name, "outputSchema", &result);
    }
    check(
        ADJUDICATE,
        "outputSchema",
        &tool(ADJUDICATE, promoted().with("/diagnosis", "not an object")),
    );
}

#[test]
fn the_schema_command_prints_the_same_tools() {
    let tools = definitions();
    assert_eq!(run("schema", "").json(), json!(tools));
    for (format, pointer) in [("openai", "/function/parameters"), ("anthropic", "/input_schema")] {
        let printed = run(&format!("schema --format {format}"), "").json();
        let inputs = items(&printed).iter().map(|tool| tool.pointer(pointer).unwrap());
        assert!(inputs.eq(tools.iter().map(|tool| &tool["inputSchema"])));
    }
}

/// Every client pays for the list in each conversation.
#[test]
fn the_list_stays_small() {
    let bytes = json!({"tools": definitions()}).to_string().len();
    assert!(bytes < 23_000, "{bytes}");
}
