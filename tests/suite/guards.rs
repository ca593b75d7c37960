//! `certify`, and proven episodes.

use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::model::{self, resealed};
use crate::support::*;

pub const BASELINE: &str = "/baselineReplay/trace/immune-forge~13";
pub const FIX: &str = "/candidates/0/replay/trace/immune-forge~13";

pub fn fits(header: i64) -> Value {
    json!([{"coeff": {"payload": 1, "length": -1}, "const": header}])
}

pub fn question() -> Value {
    json!({"box": {"payload": [0, 255], "length": {"lo": 0, "hi": 255}}, "guard": fits(1), "safety": fits(3)})
}

pub fn certify(question: &Value) -> Done {
    run("certify", question.to_string())
}

/// The guard of `question` is the baseline.
pub fn episode(question: &Value, fix: &Value) -> Value {
    let defense =
        |version, guard| json!({"id": "check", "version": version, "state": {"guard": guard}});
    json!({
        "scenario": {"kind": "linear-guard", "payload": question.without("/guard"), "expectedSecurityProperty": "in bounds"},
        "baseline": defense("1", &question["guard"]),
        "candidates": [{
            "mutation": {"description": "a fix", "patch": 1},
            "defense": defense("2", fix),
            "impact": {"safe": true, "reasons": []},
        }],
    })
}

fn atoms(count: std::ops::Range<usize>) -> impl Strategy<Value = Value> {
    let ratio = || prop_oneof![3 => (-4..5).prop_map(|it| json!(it)), 1 => (-7..8, prop_oneof![-4..0, 1..7]).prop_map(|it| json!(it))];
    let atom = (
        ratio(),
        ratio(),
        prop::option::of(ratio()),
        prop::option::of(ratio()),
        -9..3,
        any::<Option<bool>>(),
    );
    let atom = atom.prop_map(|(a, b, c, d, constant, strict)| {
        let coeff: Value = [("a", Some(a)), ("b", Some(b)), ("c", c)]
            .into_iter()
            .filter_map(|(name, it)| Some((name, it?)))
            .collect();
        json!({"coeff": coeff, "const": d.unwrap_or(json!(constant)), "strict": strict})
    });
    vec(atom, count).prop_map(Value::from)
}

fn questions() -> impl Strategy<Value = Value> {
    let range = |least| (-5..4, least..6).prop_map(|(low, width)| json!([low, low + width]));
    (range(0), range(1), range(0), atoms(0..2), atoms(0..3), atoms(1..3)).prop_map(|(a, b, c, domain, guard, safety)| {
        json!({"box": {"a": a, "b": b, "c": c}, "domain": domain, "guard": guard, "safety": safety})
    })
}

fn count(question: &Value, is_counted: impl Fn(&dyn Fn(&Value) -> bool) -> bool) -> usize {
    let states = model::states(&question["box"]).unwrap();
    let in_domain = states.iter().filter(|state| model::holds(&question["domain"], state).unwrap());
    in_domain.filter(|state| is_counted(&|atoms| model::holds(atoms, state).unwrap())).count()
}

#[test]
fn counts_match_point_by_point_enumeration() {
    for_all(200, questions(), |question| {
        crate::oracles::guard(question.to_string().as_bytes());
        let (all, first) = (certify(&question), run("certify --first", question.to_string()));
        assert_eq!((all.code == 3, first.code), (count(&question, |_| true) == 0, all.code));
        assert_eq!(
            first.json()["detail"]["counterexample"],
            all.json()["detail"]["counterexample"]
        );
        assert_eq!(first.json()["detail"].get("over_acceptance").is_some(), all.code == 0);
    });
}

#[test]
fn proven_verdicts_match_point_by_point_enumeration() {
    for_all(
        100,
        (questions(), atoms(0..2), atoms(0..2), any::<bool>()),
        |(question, legitimate, extra, is_sound)| {
            let (old, safety) = (&question["guard"], &question["safety"]);
            let fix = json!(
                [model::items(&extra), if is_sound { model::items(safety) } else { &[] }].concat()
            );
            let episode = episode(&question.with("/legitimate", legitimate.clone()), &fix);
            let escapes = |guard| count(&question, |holds| holds(guard) && !holds(safety));
            let wanted_and = |is: &dyn Fn(bool, bool) -> bool| {
                count(&question, |holds| {
                    holds(safety) && holds(&legitimate) && is(holds(old), holds(&fix))
                })
            };
            let (kept, broken) = (wanted_and(&|old, _| old), wanted_and(&|old, new| old && !new));
            let expected = [
                (
                    "OUT_OF_SCOPE",
                    count(&question, |_| true) == 0 || (escapes(old) > 0 && kept == 0),
                ),
                (NOT_BEATEN, escapes(old) == 0),
                (LEAKS, escapes(&fix) > 0),
                (BROKE, broken > 0),
                (PASSED, true),
            ];
            let expected = expected.iter().find(|it| it.1).unwrap().0;
            assert_eq!(outcome(&[], &episode), expected);
            if expected == PASSED {
                let put_right = escapes(old) + wanted_and(&|old, new| new && !old);
                let share =
                    put_right as f64 / model::states(&question["box"]).unwrap().len() as f64;
                assert_eq!(decide(&episode)["evidence"]["candidates"][0]["fitness"], share);
            }
        },
    );
}

#[test]
fn a_certificate_says_what_was_shown() {
    let done = certify(&question());
    let detail = json!({"over_acceptance": 509, "box_volume": 65536, "counterexample": {"length": 1, "payload": 0}});
    assert_eq!(
        (done.code, &done.json()["verdict"], &done.json()["detail"]),
        (1, &json!("PROVEN_UNSOUND"), &detail)
    );
    assert_mentions(
        done.json()["summary"].text(),
        &["509 of the 65536", "length = 1, payload = 0"],
    );
    for (guard, summary) in [
        (fits(3), "outside the box"),
        (fits(255), "outside the box"),
        (fits(256), "admits nothing"),
    ] {
        let done = certify(&question().with("/guard", guard));
        assert_eq!((done.code, &done.json()["verdict"]), (0, &json!("CERTIFIED")));
        assert_mentions(done.json()["summary"].text(), &[summary]);
    }
}

#[test]
fn large_numbers_are_exact_and_written_as_strings() {
    let open =
        |high: &str| json!({"box": {"x": [1, high]}, "guard": [], "safety": [{"coeff": {"x": 1}}]});
    for (high, expected) in [
        ("9007199254740992", json!(1_u64 << 53)),
        ("9007199254740993", json!("9007199254740993")),
        ("170141183460469231731687303715884105727", json!(i128::MAX.to_string())),
    ] {
        let detail = &certify(&open(high)).json()["detail"];
        assert_eq!([&detail["over_acceptance"], &detail["box_volume"]], [&expected, &expected]);
    }
    let huge = |coefficient: i128| {
        question()
            .with("/box/payload", json!([-1, 1]))
            .with("/guard/0/coeff/payload", coefficient.to_string())
    };
    crate::oracles::guard(huge(i128::MAX / 2 - 1).to_string().as_bytes());
    let is_counted =
        |question: &Value| certify(question).json()["detail"].get("over_acceptance").is_some();
    assert_eq!([i128::MAX / 2 - 1, i128::MAX / 2].map(|it| is_counted(&huge(it))), [true, false]);
    let far_out = json!([(i128::MAX / 2).to_string(), (i128::MAX / 2 + 1).to_string()]);
    assert_eq!(certify(&question().with("/box/payload", far_out)).code, 0);
    // The common denominator is the least one, or this would overflow.
    let tiny = json!([1, (1_i128 << 100).to_string()]);
    let scaled = json!([{"coeff": {"payload": tiny, "length": tiny.with("/0", -1)}, "const": tiny.with("/0", 3)}]);
    assert_eq!(certify(&question().with("/guard", scaled)).code, 0);
}

#[test]
fn a_question_that_cannot_be_answered_is_not_approval() {
    let variables =
        |count| (2..count).fold(question(), |it, n| it.with(&format!("/box/v{n}"), json!([0, 0])));
    let repeated = |count| question().with("/guard", vec![fits(1)[0].clone(); count]);
    assert_eq!([certify(&variables(64)).code, certify(&repeated(1024)).code], [1, 1]);
    for (question, reason) in [
        (question().with("/safety", json!([])), "no safety atoms"),
        (question().with("/box/payload", json!([1, 0])), "inverted"),
        (question().with("/box", json!({"payload": [1, 1], "length": [2, 2]})), "single state"),
        (question().with("/box", json!({})), "single state"),
        (question().without("/box/length"), "does not declare"),
        (question().with("/domain", fits(256)), "domain holds no state"),
        (variables(65), "more than 64"),
        (repeated(1025), "more than 1024"),
    ] {
        let done = certify(&question);
        assert_eq!(done.code, 3, "{reason}");
        assert_mentions(done.json()["summary"].text(), &[reason, "not approval"]);
        assert_eq!(outcome(&[], &episode(&question, &fits(3))), "OUT_OF_SCOPE");
    }
}

#[test]
fn the_budget_for_counting_is_exact_and_covers_a_whole_episode() {
    let square = |points: u64| {
        question()
            .with("/box", json!({"payload": [1, 1e9], "length": [1, points]}))
            .with("/guard", json!([]))
    };
    let summary =
        |points| run("certify --first", square(points).to_string()).json()["summary"].to_string();
    assert_eq!(
        [79_999_992, 79_999_993].map(|it| summary(it).contains("breaks safety")),
        [true, false]
    );
    let too_much = decide(&episode(&square(40_000_000), &fits(3)));
    assert_eq!(too_much["evidence"].pointer(BASELINE).unwrap()["counts"].get("escapes"), None);
}

#[test]
fn malformed_numbers_are_refused_with_advice() {
    for (pointer, value, advice) in [
        ("/guard/0/const", json!(0.5), "[numerator, denominator]"),
        ("/guard/0/const", json!([1, 0]), "other than 0"),
        ("/guard/0/const", json!("+1"), "decimal integer"),
        ("/guard/0/const", json!("9".repeat(50) + "x"), "decimal integer"),
        ("/guard/0/const", json!(true), "an integer"),
        ("/guard/0/constant", json!(1), "UNKNOWN_MEMBER: guard[0].constant"),
        ("/box/payload", json!([0, 1, 2]), "box.payload"),
        ("/box/length/step", json!(2), "box.length"),
    ] {
        assert_bad_input(&certify(&question().with(pointer, value)), &[advice]);
    }
}

#[test]
fn a_proven_episode_takes_no_claims() {
    let episode = episode(&question(), &fits(3));
    for (pointer, value, expected) in [
        ("/baselineFitness", json!(0), "MIXED_EPISODE"),
        ("/candidates/0/fitnessScore", json!(1), "MIXED_EPISODE"),
        ("/contract", json!({}), "MIXED_EPISODE"),
        ("/runs", json!([]), PASSED),
        ("/candidates/0/replay", promoted()["baselineReplay"].clone(), "MIXED_EPISODE"),
        ("/candidates/0/defense/state", json!({}), "MISSING_MEMBER"),
        ("/candidates/0/impact", Value::Null, PASSED),
        ("/candidates/0/impact/safe", json!(false), IMPACT),
        ("/candidates/0/defense/state/guard", json!([{"coeff": {}, "const": 1}]), BROKE),
        ("/policy", json!({"requiredFitnessMargin": 0.5}), NO_BETTER),
    ] {
        assert_eq!(outcome(&[], &episode.with(pointer, value)), expected, "{pointer}");
    }
    let stderr = run("adjudicate", example("proven").to_string()).stderr;
    assert_mentions(
        &stderr,
        &[
            "inside the box, for the guard as transcribed",
            "65534, such as payload = 0, record_len = 2, which breaks payload + 3 <= record_len",
            "only the baseline admits",
        ],
    );
}

#[test]
fn one_state_in_two_to_the_64_is_an_improvement() {
    let safety = json!([{"coeff": {"x": -1}, "const": 1}]);
    let question = json!({"box": {"x": [0, u64::MAX.to_string()]}, "guard": [], "safety": safety});
    let evidence = &decide(&episode(&question, &safety))["evidence"];
    assert_eq!(
        (evidence["verdict"].text(), &evidence["candidates"][0]["fitness"]),
        ("PROMOTED", &json!(0.5_f64.powi(64)))
    );
}

#[test]
fn a_resealed_proof_is_counted_again() {
    let decision = decide(&episode(&question(), &fits(3)));
    let evidence = &decision["evidence"];
    assert_eq!(
        evidence.pointer(BASELINE).unwrap()["counts"],
        json!({
            "escapes": 509, "kept": 32131, "refused": 0, "broken": 0, "counterexample": {"length": 1, "payload": 0},
        })
    );
    assert_eq!(evidence["baselineReplay"]["securityScore"], 1.0 - 509.0 / 65536.0);
    let with_guard = |guard| {
        let swapped = evidence.with(&format!("{FIX}/defense/state/guard"), guard);
        swapped.with(
            "/candidates/0/defenseHash",
            model::hash(&swapped.pointer(FIX).unwrap()["defense"]),
        )
    };
    let false_counts = [
        evidence.with(&format!("{BASELINE}/counts/escapes"), 510),
        evidence.with(&format!("{FIX}/counts/kept"), 1),
        evidence.with("/candidates/0/fitness", 1),
        evidence.with("/baselineFitness", -1),
        with_guard(fits(2)),
        with_guard(json!([{"coeff": {"undeclared": 1}}])),
    ];
    let false_hashes = [
        evidence.with("/baselineHash", other_hash()),
        evidence.with("/candidates/0/defenseHash", other_hash()),
        evidence.with(&format!("{BASELINE}/scenario/expectedSecurityProperty"), "anything"),
    ];
    // Continuing a history checks seals and links, and leaves the counting to `verify`.
    for (forged, continued) in false_counts
        .map(|it| (it, PASSED))
        .into_iter()
        .chain(false_hashes.map(|it| (it, "BROKEN_HISTORY")))
    {
        let forged = resealed(forged);
        let entry =
            rehashed(decision["lineageEntry"].with("/episodeRoot", forged["evidenceRoot"].clone()));
        let history = json!({"evidence": forged, "lineageEntry": entry});
        assert_eq!(problems("", [&history]), ["PROOF_MISMATCH"]);
        assert_eq!(tool(VERIFY, json!({"evidence": history}))["intact"], false);
        assert_mentions(
            &run("adjudicate", lines([&history, &promoted()])).stderr,
            &[&continued.replace(PASSED, "PROMOTED")],
        );
    }
}

#[test]
fn states_that_both_guards_refuse_are_neither_broken_nor_put_right() {
    let at_most = |bound: i64| json!({"coeff": {"x": 1}, "const": -bound});
    let from_two = json!({"coeff": {"x": -1}, "const": 2});
    let question =
        json!({"box": {"x": [0, 15]}, "guard": [from_two, at_most(9)], "safety": [at_most(5)]});
    let evidence = &decide(&episode(&question, &json!([from_two, at_most(5)])))["evidence"];
    let counts =
        json!({"escapes": 4, "kept": 4, "refused": 2, "broken": 0, "counterexample": {"x": 6}});
    assert_eq!(evidence.pointer(BASELINE).unwrap()["counts"], counts);
    assert_eq!(evidence["candidates"][0]["fitness"], 0.25);
}
