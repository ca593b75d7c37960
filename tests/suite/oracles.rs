//! No input panics, hangs, or gives PROMOTED, CERTIFIED or `intact: true` when it should not.
//!
//! Each function checks that of any bytes. The fuzz targets and the seeded tests share them.

use immune_forge::cli::{self, Process};
use serde::Deserialize;
use serde_json::{Deserializer, Value, json};

use crate::model::{self, assert_sound, items};

pub struct Done {
    pub code: u8,
    pub stdout: String,
    pub stderr: String,
}

impl Done {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON: {}", self.stderr))
    }
}

/// Runs a command, given as words, on `input`.
pub fn run(command: &str, input: impl AsRef<[u8]>) -> Done {
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let process = Process {
        stdin: &mut input.as_ref(),
        stdout: &mut stdout,
        stderr: &mut stderr,
        stdin_is_terminal: false,
        is_sandboxed: false,
    };
    let code = cli::run(command.split_whitespace().map(Into::into).collect(), process);
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(code != 2 || (stdout.is_empty() && !stderr.is_empty()), "{stdout}");
    assert!(!stderr.contains(|it: char| it.is_control() && it != '\n'), "{stderr:?}");
    Done { code, stdout, stderr }
}

/// `None` for text that only the product reads, such as UTF-16.
fn documents(bytes: &[u8]) -> Option<Vec<Value>> {
    Deserializer::from_slice(bytes).into_iter().collect::<Result<_, _>>().ok()
}

pub fn json(bytes: &[u8]) {
    let done = run("seal --canonical", bytes);
    if done.code != 0 {
        return;
    }
    assert_eq!(run("seal --canonical", &done.stdout).stdout, done.stdout);
    match serde_json::from_slice(bytes) {
        Ok(value) => assert_eq!(done.stdout, model::canonical(&value)),
        Err(_) => assert!(!bytes.is_ascii(), "only another encoding excuses a difference"),
    }
}

pub fn framing(bytes: &[u8]) {
    let done =
        run("serve", [bytes, b"\n{\"jsonrpc\":\"2.0\",\"id\":\"last\",\"method\":\"x\"}"].concat());
    let replies: Vec<Value> =
        done.stdout.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    assert_eq!((done.code, &replies.last().unwrap()["id"]), (0, &json!("last")));
    assert!(replies.len() <= bytes.split(|byte| *byte == b'\n').count() + 1);
    for reply in
        replies.iter().flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice))
    {
        assert_ne!(reply.get("result").is_some(), reply.get("error").is_some());
        if let Some(evidence) = reply["result"]["structuredContent"].get("evidence") {
            assert_sound(evidence);
            assert_eq!(run("verify", reply.to_string()).code, 0);
        }
    }
}

pub fn stream(bytes: &[u8]) {
    let decided = run("adjudicate", bytes);
    if decided.code != 2 {
        let evidence = &decided.json()["evidence"];
        assert_sound(evidence);
        assert_eq!(decided.code == 0, evidence["verdict"] == "PROMOTED");
        assert_eq!(run("verify", &decided.stdout).code, 0);
    }
    let verified = run("verify", bytes).code;
    assert_eq!(run("report --format markdown", bytes).code, verified);

    for document in documents(bytes).unwrap_or_default() {
        let evidence = document.get("evidence").unwrap_or(&document);
        if document["baselineReplay"].is_object()
            && document["scenario"].is_object()
            && decided.code == 0
        {
            assert_eq!(model::judge(&document, "fitnessScore").0, "PROMOTED");
        }
        if evidence["evidenceRoot"].is_string() {
            if verified == 0 {
                assert_sound(evidence);
            }
            // A fuzzer cannot find a hash, so one is found for it.
            let forged = model::resealed(evidence.clone());
            if run("report", forged.to_string()).code == 0 {
                assert_sound(&forged);
            }
        }
    }
}

pub fn report(bytes: &[u8]) {
    let read = |role| Some(run(&format!("observe {role} --of 1"), bytes)).filter(|it| it.code == 0);
    let (Some(attack), Some(regression)) = (read("attack"), read("regression")) else { return };
    let of_fix = |done: &Done| {
        let mut run = done.json();
        run["of"] = json!("2");
        run
    };
    let episode = json!({
        "scenario": {"kind": "k", "payload": 0, "expectedSecurityProperty": "p"},
        "baseline": {"id": "d", "version": "1"},
        "candidates": [{
            "mutation": {"description": "nothing", "patch": 0},
            "defense": {"id": "d", "version": "2"},
            "impact": {"safe": true, "reasons": []},
        }],
        "runs": [attack.json(), regression.json(), of_fix(&attack), of_fix(&regression)],
    });
    // Every run can be read back, and a fix with the baseline's own report has fixed nothing.
    let done = run("adjudicate", episode.to_string());
    assert!(matches!(done.code, 1 | 3), "{}", done.stderr);
}

pub fn guard(bytes: &[u8]) {
    let (done, Ok(question)) =
        (run("certify", bytes), Value::deserialize(&mut Deserializer::from_slice(bytes)))
    else {
        return;
    };
    let (0 | 1, Some(states)) = (done.code, model::states(&question["box"])) else { return };
    let escapes: Option<Vec<bool>> =
        states.iter().map(|it| model::escapes(&question, it)).collect();
    let Some(count) = escapes.map(|all| all.into_iter().filter(|it| *it).count()) else { return };
    let detail = &done.json()["detail"];
    assert_eq!(done.code == 0, count == 0);
    assert!(detail.get("over_acceptance").is_none_or(|it| *it == json!(count)));
    assert_eq!(detail["box_volume"], states.len());
    if let Some(example) = detail["counterexample"].as_object() {
        let state =
            example.iter().map(|(name, it)| (name.clone(), model::integer(it).unwrap())).collect();
        assert!(states.contains(&state) && model::escapes(&question, &state) == Some(true));
    }
    assert!(!items(&question["safety"]).is_empty());
}

/// An atom as the guard gets the verdict that it earns when it is asked about one state at a time.
pub fn inequality(bytes: &[u8]) {
    let certify = |a: [i32; 2], b: [i32; 2]| {
        let (ranges, atom) =
            (json!({"a": a, "b": b, "spare": [0, 1]}), String::from_utf8_lossy(bytes));
        run("certify", json!({"box": ranges, "guard": [atom], "safety": ["a <= b"]}).to_string())
            .code
    };
    let whole = certify([-1, 2], [-1, 2]);
    if whole < 2 {
        let mut unsafe_states = (-1..=2).flat_map(|a| (-1..a).map(move |b| (a, b)));
        assert_eq!(whole == 1, unsafe_states.any(|(a, b)| certify([a, a], [b, b]) == 1));
    }
}

/// The input is `[spec, certificate]`. No certificate certifies a spec that has a counterexample.
pub fn certificate(bytes: &[u8]) {
    let Ok([spec, mut certificate]) = serde_json::from_slice::<[Value; 2]>(bytes) else { return };
    // A fuzzer cannot find a hash, so the spec's is put in for it.
    if let Some(members) = certificate.as_object_mut() {
        let fingerprint = hex::encode(<sha2::Sha256 as sha2::Digest>::digest(spec.to_string()));
        members.insert("spec_fingerprint".into(), fingerprint.into());
    }
    let checked = run("certify", format!("{spec}{certificate}")).code;
    assert!(checked != 1 && (checked != 0 || run("certify", spec.to_string()).code != 1));
}
