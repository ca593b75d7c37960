//! Guards at machine width, written as people write them.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::guards::{BASELINE, FIX, certify, episode};
use crate::model::{self, resealed};
use crate::support::*;

fn read(width: &str, guard: &[&str]) -> Value {
    json!({"box": {"off": width, "len": width, "cap": width}, "guard": guard, "safety": ["off + len <= cap", "len >= 0"]})
}

#[test]
fn z3s_answers_are_ours() {
    for problem in parse_lines(&file("tests/data/wide-guards.jsonl")) {
        let done = certify(&problem.without("/id").without("/sound"));
        assert_eq!(done.code, u8::from(problem["sound"] == false), "{}", problem["id"]);
        if let Some(example) = done.json()["detail"]["counterexample"].as_object() {
            let state = example
                .iter()
                .map(|(name, it)| (name.clone(), model::integer(it).unwrap()))
                .collect();
            assert_eq!(model::escapes(&problem, &state), Some(true));
        }
    }
}

#[test]
fn common_checks_are_decided() {
    for (question, code) in [
        (read("u32", &["u32(off + len) <= cap"]), 1),
        (read("u32", &["u64(off + len) <= cap"]), 0),
        (read("u64", &["off <= cap", "len <= u64(cap - off)"]), 0),
        (read("u64", &["len <= u64(cap - off)"]), 1),
        (read("u64", &["u64(off + len) >= off", "cap >= u64(len + off)"]), 0),
        (read("i32", &["off + len <= cap"]), 1),
        (read("i64", &["len > -1", "off >= 0", "i64(off + len) <= cap"]), 1),
        (read("i64", &["len > -1", "off >= 0", "u64(off + len) <= cap"]), 0),
        (read("u64", &["0x10 * (off + len) < (cap + u8(257)) * 16"]), 0),
        (read("u64", &["1000003*off - 999983*len == 1", "off < 100"]), 0),
        (read("u64", &["u64(6364136223846793005*off + 1) == 7", "cap == len"]), 1),
    ] {
        assert_eq!(certify(&question).code, code, "{question}");
    }
    let unsound = certify(&read("u32", &["u32(off + len) <= cap"])).json();
    assert!(unsound["detail"].get("over_acceptance").is_none());
    assert_mentions(unsound["summary"].text(), &["breaks off + len <= cap"]);
    assert_eq!(
        certify(&read("u8", &["off + len <= cap + 1"])).json()["detail"]["over_acceptance"],
        33150
    );
}

/// Three coefficients and a constant, wrapped to a type or not, and compared with a second constant.
type Written = ([i64; 4], &'static str, &'static str, i64);

fn holds(([a, b, c, constant], width, comparison, bound): &Written, [x, y, z]: [i64; 3]) -> bool {
    let sum = a * x + b * y + c * z + constant;
    let value = match *width {
        "u8" => i64::from(sum as u8),
        "i8" => i64::from(sum as i8),
        _ => sum,
    };
    [
        ("<", value < *bound),
        ("<=", value <= *bound),
        (">", value > *bound),
        (">=", value >= *bound),
        ("==", value == *bound),
    ]
    .contains(&(comparison, true))
}

#[test]
fn the_search_agrees_with_brute_force() {
    let atom = || {
        (
            prop::array::uniform4(-60..60_i64),
            select(vec!["", "u8", "i8"]),
            select(vec!["<", "<=", ">", ">=", "=="]),
            -40..140_i64,
        )
    };
    let verdicts = std::cell::RefCell::new([0, 0]);
    for_all(400, (vec(atom(), 1..4), vec(atom(), 1..3)), |(guard, safety)| {
        let write = |atoms: &[Written]| -> Vec<_> {
            atoms
                .iter()
                .map(|([a, b, c, k], width, is, bound)| {
                    format!("{width}({a}*x + y*{b} - {}*z + {k}) {is} {bound}", -c)
                })
                .collect()
        };
        // A domain that wraps keeps the question from being counted.
        let question = json!({"box": {"x": [-6, 6], "y": [0, 9], "z": [-2, 5]}, "domain": ["u8(x) >= 0"], "guard": write(&guard), "safety": write(&safety)});
        let escapes = |state| {
            guard.iter().all(|it| holds(it, state)) && !safety.iter().all(|it| holds(it, state))
        };
        let mut states =
            (-6..=6).flat_map(|x| (0..=9).flat_map(move |y| (-2..=5).map(move |z| [x, y, z])));
        let done = certify(&question);
        assert_eq!(done.code, u8::from(states.any(escapes)), "{question}");
        assert!(
            done.code == 0
                || escapes(
                    ["x", "y", "z"]
                        .map(|it| done.json()["detail"]["counterexample"][it].as_i64().unwrap())
                )
        );
        verdicts.borrow_mut()[usize::from(done.code)] += 1;
    });
    assert!(verdicts.borrow().iter().all(|count| *count > 50), "{verdicts:?}");
}

#[test]
fn a_mistake_in_an_atom_gets_its_column() {
    for (atom, column, advice) in [
        ("off * len <= cap", 5, "not linear"),
        ("off + <= cap", 7, "a variable"),
        ("0 <= off <= cap", 10, "an atom of its own"),
        ("off != cap", 5, "<="),
        ("size(off) < 1", 1, "u8 to u64"),
        ("(off < 1", 6, "closing bracket"),
        ("off < 010", 7, "leading zero"),
        ("off < 1.5", 7, "an integer"),
        (&format!("{}off < 1", "-".repeat(40)), 33, "nesting"),
    ] {
        assert_bad_input(
            &certify(&read("u32", &[atom])),
            &["guard[0]", &format!("column {column},"), advice],
        );
    }
    assert_eq!(certify(&read("u32", &["u8(size) < 1"])).code, 3);
    let wraps: Vec<_> = (0..65).map(|it| format!("u8(off + {it}) >= 0")).collect();
    assert_mentions(
        &certify(&read("u32", &[]).with("/guard", wraps)).stdout,
        &["OUT_OF_SCOPE", "more than 64"],
    );
}

#[test]
fn no_number_is_rounded() {
    let question = |high: &str, coefficient: &str| {
        format!(
            r#"{{"box":{{"x\"1":[0,{high}]}},"guard":[],"safety":[{{"coeff":{{"x\"1":{coefficient}}},"const":-9007199254740992}}]}}"#
        )
    };
    for (high, coefficient, alone, in_episode) in [
        ("9007199254740992.0", "10e-1", 0, 3),
        ("9007199254740993.0", "1", 1, 2),
        ("18446744073709551617", "1", 1, 2),
        ("9007199254740992", "1.00000000000000001", 2, 2),
        ("9007199254740992", "1e-400", 2, 2),
    ] {
        let question = question(high, coefficient);
        assert_eq!(run("certify", &question).code, alone, "{question}");
        let episode = episode(&json!({"guard": []}), &json!([])).to_string();
        let episode = episode.replace(
            r#""payload":{}"#,
            &format!(r#""payload":{}"#, question.replace(r#""guard":[],"#, "")),
        );
        assert_eq!(run("adjudicate", episode).code, in_episode, "{question}");
    }
}

#[test]
fn an_episode_is_proven_at_full_width_and_proven_again() {
    let with_fix = |fix: &[&str]| {
        episode(&read("u64", &["u64(off + len) <= cap"]), &json!(fix))
            .without("/candidates/0/impact")
    };
    let (tight, right) = (
        with_fix(&["off < cap", "len < u64(cap - off)"]),
        with_fix(&["off <= cap", "len <= u64(cap - off)"]),
    );
    let narrowed = tight.with("/scenario/payload/legitimate", json!(["off + len < cap"]));
    assert_eq!(
        [&with_fix(&["len <= u64(cap - off)"]), &tight, &narrowed, &right]
            .map(|it| outcome(&[], it)),
        [LEAKS, BROKE, PASSED, PASSED]
    );
    assert_mentions(
        &run("adjudicate", right.to_string()).stderr,
        &["guard is u64(off + len) <= cap", "off <= cap, len <= u64(cap - off)"],
    );

    let evidence = decide(&right)["evidence"].take();
    let with_example = |off: &str| {
        evidence.with(
            &format!("{BASELINE}/counts/counterexample"),
            json!({"off": off, "len": "18446744073709551615", "cap": "9007199254740999"}),
        )
    };
    assert_eq!(
        problems("", [&resealed(with_example("9007199254740993"))]),
        [""; 0],
        "any true example will do"
    );
    let unsound =
        evidence.with(&format!("{FIX}/defense/state/guard"), json!(["len <= u64(cap - off)"]));
    let unsound = unsound
        .with("/candidates/0/defenseHash", model::hash(&unsound.pointer(FIX).unwrap()["defense"]));
    for forged in
        [with_example("18446744073709551615"), with_example("18446744073709551617"), unsound]
    {
        assert_eq!(problems("", [&resealed(forged)]), ["PROOF_MISMATCH"]);
    }
    assert_eq!(
        tool(DESCRIBE, json!({"certify": read("u32", &["u32(off + len) <= cap"])}))["certification"]
            ["verdict"],
        "PROVEN_UNSOUND"
    );
}

#[test]
fn a_damaged_inequality_or_certificate_approves_nothing() {
    let atom = |a: i32, b: i32, constant: i32| serde_json::json!([{"coeff": {"a": [a, 1], "b": [b, 1]}, "const": [constant, 1], "strict": false}]);
    let spec = serde_json::json!({"schema": "certkit/spec/v1", "guard": atom(1, -1, 3), "safety": atom(2, -2, 5)});
    let certificate =
        &run("certify --certificate", spec.to_string()).json()["detail"]["certificate"];
    assert_eq!(run("certify", format!("{spec}{certificate}")).code, 0);
    assert!(certificate["spec_fingerprint"].is_string());
    let damage = |text: &str, oracle: fn(&[u8])| {
        for (at, byte) in (0..text.len()).flat_map(|at| b"019-( ".map(|byte| (at, byte))) {
            let mut damaged = text.as_bytes().to_vec();
            damaged[at] = byte;
            oracle(&damaged);
        }
    };
    damage("u8(a + 3 * b) <= i8(0x10 - a)", crate::oracles::inequality);
    damage(&format!("[{spec},{certificate}]"), crate::oracles::certificate);
}

#[test]
fn a_number_with_too_many_digits_is_out_of_scope() {
    let guard = serde_json::json!([{"coeff": {"a": 1}, "const": "9".repeat(4097)}]);
    let question = serde_json::json!({"box": {"a": "u8"}, "guard": guard, "safety": ["a < 9"]});
    let done = run("certify", question.to_string());
    assert!(done.code == 3 && done.stdout.contains("at most 4096 digits"), "{}", done.stdout);
}
