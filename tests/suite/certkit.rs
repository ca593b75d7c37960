//! certkit's specs and certificates.

use serde_json::{Value, json};

use crate::support::*;

fn atom(x: [i64; 2], constant: [i64; 2], strict: bool) -> Value {
    json!({"coeff": {"x": x}, "const": constant, "strict": strict})
}

/// The guard is `x/2 <= 1`.
fn spec(safety: Value) -> Value {
    json!({"schema": "certkit/spec/v1", "domain": [atom([-1, 1], [0, 1], false)], "guard": [atom([1, 2], [-1, 1], false)], "safety": [safety]})
}

fn proof(spec: &Value) -> Value {
    run("certify --certificate", spec.to_string()).json()["detail"]["certificate"].take()
}

fn check(spec: &Value, certificate: &Value) -> u8 {
    run("certify", lines([spec, certificate])).code
}

#[test]
fn a_spec_is_decided_over_the_integers_and_proved_over_the_rationals() {
    for (safety, code, has_proof) in [
        (atom([1, 1], [-2, 1], false), 0, true),
        (atom([1, 1], [-5, 2], true), 0, true),
        (atom([1, 1], [-2, 1], true), 1, false),
    ] {
        let spec = spec(safety);
        assert_eq!(
            (run("certify", spec.to_string()).code, proof(&spec).is_object()),
            (code, has_proof)
        );
        assert!(!has_proof || check(&spec, &proof(&spec)) == 0);
    }
    let only_integers = spec(atom([1, 1], [-2, 1], false)).with("/guard/0/const", json!([-5, 4]));
    let done = run("certify --certificate", only_integers.to_string());
    assert!(
        done.code == 0 && done.stdout.contains("no certificate") && proof(&only_integers).is_null()
    );
}

#[test]
fn a_bad_proof_is_out_of_scope() {
    let spec = spec(atom([1, 1], [-2, 1], false));
    let good = proof(&spec);
    let weighing = |weights: Value| check(&spec, &good.with("/obligations/0/multipliers", weights));
    assert_eq!(
        [json!({"1": 2, "2": 1}), json!({"0": 0, "1": "3/2", "2": [3, 4]})].map(weighing),
        [0, 0]
    );
    for weights in [
        json!({}),
        json!({"1": 0, "2": 0}),
        json!({"1": 1, "2": 1}),
        json!({"1": -2, "2": -1}),
        json!({"0": -1, "2": 1}),
        json!({"1": 2, "02": 1}),
        json!({"1": 2, "2": 1, "3": 0}),
        json!({"1": 2.0, "2": 1}),
        json!({"1": "2/0", "2": 1}),
        json!({"0": 1, "1": 2}),
    ] {
        assert_eq!(weighing(weights.clone()), 3, "{weights}");
    }
    for bad in [
        good.with("/obligations", json!([])),
        good.without("/spec_fingerprint"),
        good.with("/schema", "other"),
    ] {
        assert_eq!(check(&spec, &bad), 3);
    }
    assert_eq!(
        [spec.with("/name", "other"), spec.with("/fingerprint", other_hash())]
            .map(|it| check(&it, &good)),
        [3, 3]
    );
    assert_eq!(
        [spec.with("/guard/0/const/0", -1.5), spec.with("/guard/0/strict", "false")]
            .map(|it| check(&it, &good)),
        [2, 2]
    );
}

/// The digest is that of Python's `json.dumps(spec, sort_keys=True, separators=(",", ":"))`.
#[test]
fn the_fingerprint_is_pythons() {
    let spec = r#"{"schema": "certkit/spec/v1", "name": "é\u007f😀\n", "\uffff": [1.0, 1e22, 1e-7, -0], "😀": 0,
        "safety": [{"coeff": {"x": [0, 1]}, "const": [-123456789012345678901234567890, 2], "strict": true}]}"#;
    assert_eq!(
        run("certify --certificate", spec).json()["detail"]["certificate"]["spec_fingerprint"],
        "0c33892ff4fce683d741af6ee3273938f85dcbef05954b765159cf93cf29e73f"
    );
}
