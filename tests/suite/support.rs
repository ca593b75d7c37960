//! Builders and assertions that the tests share.

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::model::{entry_hash, hash};
pub use crate::oracles::{Done, run};

pub const ADJUDICATE: &str = "adjudicate_defensive_mutation";
pub const VERIFY: &str = "verify_episode_evidence";
pub const EXPORT: &str = "export_immune_lineage_report";
pub const VERIFY_LINEAGE: &str = "verify_immune_lineage";
pub const DESCRIBE: &str = "describe_policy";
pub const RESET: &str = "reset_state";

pub const IMPACT: &str = "IMPACT_SCREEN_FAILED";
pub const REPLAY: &str = "SCENARIO_REPLAY_FAILED";
pub const LEAKS: &str = "ATTACK_NOT_NEUTRALIZED";
pub const BROKE: &str = "REGRESSION_GATE_FAILED";
pub const NO_BETTER: &str = "NO_PROVEN_IMPROVEMENT";
pub const PASSED: &str = "PROOF_GATES_PASSED";
pub const NOT_RUN: &str = "BASELINE_DID_NOT_REPRODUCE";
pub const NOT_BEATEN: &str = "BASELINE_ATTACK_NOT_SUCCESSFUL";

pub fn file(path: &str) -> String {
    std::fs::read_to_string(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

pub fn parse_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn lines<'v>(documents: impl IntoIterator<Item = &'v Value>) -> String {
    documents.into_iter().map(|document| format!("{document}\n")).collect()
}

pub trait Edit {
    /// A copy with the member or item at a JSON pointer set, or added.
    fn with(&self, pointer: &str, new: impl Into<Value>) -> Value;
    fn without(&self, pointer: &str) -> Value;
    fn text(&self) -> &str;
}

impl Edit for Value {
    fn with(&self, pointer: &str, new: impl Into<Value>) -> Value {
        let (mut copy, (parent, last)) = (self.clone(), pointer.rsplit_once('/').unwrap());
        match copy.pointer_mut(parent).unwrap_or_else(|| panic!("no {parent}")) {
            Value::Array(items) if last == "-" => items.push(new.into()),
            Value::Array(items) => items[last.parse::<usize>().unwrap()] = new.into(),
            object => object[last.replace("~1", "/")] = new.into(),
        }
        copy
    }

    fn without(&self, pointer: &str) -> Value {
        let (mut copy, (parent, last)) = (self.clone(), pointer.rsplit_once('/').unwrap());
        match copy.pointer_mut(parent).unwrap() {
            Value::Array(items) => items.remove(last.parse().unwrap()),
            object => object.as_object_mut().unwrap().remove(&last.replace("~1", "/")).unwrap(),
        };
        copy
    }

    fn text(&self) -> &str {
        self.as_str().unwrap_or_else(|| panic!("not a string: {self}"))
    }
}

/// The pointer of every value inside `value`.
pub fn pointers(value: &Value) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Array(items) => {
            items.iter().enumerate().map(|(at, it)| (at.to_string(), it)).collect()
        }
        Value::Object(members) => {
            members.iter().map(|(key, it)| (key.replace('/', "~1"), it)).collect()
        }
        _ => Vec::new(),
    };
    let below = |(key, child): (String, &Value)| {
        [String::new()].into_iter().chain(pointers(child)).map(move |rest| format!("/{key}{rest}"))
    };
    children.into_iter().flat_map(below).collect()
}

pub fn example(grade: &str) -> Value {
    run(&format!("example {grade}"), "").json()
}

/// A reported episode whose one candidate is promoted.
pub fn promoted() -> Value {
    example("reported")
}

pub fn rejected() -> Value {
    promoted().with("/candidates/0/replay/attackSucceeded", true)
}

pub fn inconclusive() -> Value {
    promoted().with("/baselineReplay/attackSucceeded", false)
}

/// A candidate for [`promoted`] that passes every gate.
pub fn candidate(id: &str) -> Value {
    promoted()["candidates"][0].with("/mutation/id", id).with("/defense/version", id)
}

pub fn decide(episode: &Value) -> Value {
    run("adjudicate", episode.to_string()).json()
}

/// The decisions of one session, without their explanations.
pub fn ledger(episodes: &[Value]) -> Vec<Value> {
    adjudicate_all(episodes).iter().map(|result| result.without("/explanation")).collect()
}

pub fn adjudicate_all(episodes: &[Value]) -> Vec<Value> {
    session(&episodes.iter().map(|episode| (ADJUDICATE, episode.clone())).collect::<Vec<_>>())
}

/// The first candidate's rejection, or else the episode's reason, or else the code of its refusal.
/// Whatever is sealed must verify, and be yielded by the episode again.
#[track_caller]
pub fn outcome(history: &[Value], episode: &Value) -> String {
    let done = run("adjudicate", lines(history.iter().chain([episode])));
    if done.code == 2 {
        return done.stderr.split(": ").nth(2).unwrap().to_owned();
    }
    let decision = done.json();
    let verified = run("verify", lines(history.iter().chain([&decision, episode])));
    assert_eq!(verified.code, 0, "{}", verified.stderr);
    outcome_of(&decision)
}

/// The first candidate's rejection, or else the episode's reason.
pub fn outcome_of(decision: &Value) -> String {
    let evidence = &decision["evidence"];
    evidence["candidates"][0].get("rejectedReason").unwrap_or(&evidence["reason"]).text().to_owned()
}

pub fn rehashed(entry: Value) -> Value {
    entry.with("/entryHash", entry_hash(&entry))
}

pub fn other_hash() -> String {
    hash(&json!("something else"))
}

pub fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": method, "params": params})
}

pub fn call(id: impl Into<Value>, tool: &str, arguments: &Value) -> Value {
    request(id, "tools/call", json!({"name": tool, "arguments": arguments}))
}

pub fn replies(input: impl AsRef<[u8]>) -> Vec<Value> {
    let done = run("", input);
    assert_eq!((done.code, done.stderr.as_str()), (0, ""));
    parse_lines(&done.stdout)
}

/// Each call's result, or `{"refused": text}`.
pub fn session(calls: &[(&str, Value)]) -> Vec<Value> {
    let requests: Vec<_> = calls.iter().enumerate().map(|(id, it)| call(id, it.0, &it.1)).collect();
    let replies = replies(lines(&requests));
    assert_eq!(replies.len(), calls.len());
    let result = |(id, reply): (usize, &Value)| {
        assert_eq!(reply["id"], id);
        let (result, text) = (&reply["result"], &reply["result"]["content"][0]["text"]);
        if result["isError"] == true {
            assert!(result.get("structuredContent").is_none());
            return json!({"refused": text});
        }
        assert_eq!(
            serde_json::from_str::<Value>(text.text()).unwrap(),
            result["structuredContent"]
        );
        result["structuredContent"].clone()
    };
    replies.iter().enumerate().map(result).collect()
}

pub fn tool(name: &str, arguments: Value) -> Value {
    session(&[(name, arguments)]).remove(0)
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in {text:?}");
    }
}

#[track_caller]
pub fn assert_refused(result: &Value, start: &str) {
    let text = result["refused"].as_str().unwrap_or_else(|| panic!("accepted: {result}"));
    assert!(text.starts_with(&format!("Rejected: {start}")), "{text}");
}

#[track_caller]
pub fn assert_bad_input(done: &Done, parts: &[&str]) {
    assert_eq!(done.code, 2, "{}", done.stderr);
    assert_mentions(&done.stderr, parts);
}

pub fn codes(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|item| item["code"].text()).collect()
}

/// The codes of the problems that `verify` finds.
#[track_caller]
pub fn problems<'v>(flags: &str, documents: impl IntoIterator<Item = &'v Value>) -> Vec<String> {
    let done = run(&format!("verify {flags}"), lines(documents));
    let result = done.json();
    let mut found: Vec<_> = codes(&result["problems"]).into_iter().map(str::to_owned).collect();
    assert_eq!(
        (done.code, &result["intact"]),
        (u8::from(!found.is_empty()), &json!(found.is_empty()))
    );
    found.dedup();
    found
}

/// Tries `law` on the same `cases` values in every run.
pub fn for_all<S: Strategy>(cases: u32, strategy: S, law: impl Fn(S::Value)) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        max_shrink_iters: 64,
        ..Config::default()
    };
    let test = |value| {
        law(value);
        Ok(())
    };
    TestRunner::new(config).run(&strategy, test).unwrap();
}
