//! The gates of a measured episode, its contract, and what is sealed of it.

use serde_json::{Value, json};

use crate::model::resealed;
use crate::support::*;

pub const BASELINE: &str = "/baselineReplay/trace/immune-forge~13";
pub const FIX: &str = "/candidates/0/replay/trace/immune-forge~13";

/// `cases` is words like `name:ppfus`, a letter for each attempt. `name#x` has the fingerprint `x`.
pub fn run_of(role: &str, version: &str, cases: &str) -> Value {
    let case = |word: &str| {
        let (identity, attempts) = word.split_once(':').unwrap();
        let (name, fingerprint) =
            identity.split_once('#').map_or((identity, None), |it| (it.0, Some(it.1)));
        let [passed, failed, errors, skipped] =
            ['p', 'f', 'u', 's'].map(|kind| attempts.matches(kind).count());
        json!({"name": name, "fingerprint": fingerprint, "passed": passed, "failed": failed, "unmeasured": errors + skipped, "skipped": skipped})
    };
    let cases: Value = cases.split_whitespace().map(case).collect();
    json!({"format": "immune-forge/run/1", "role": role, "of": version, "finished": true, "cases": cases})
}

/// `suites` is `old attacks / old regression / new attacks / new regression`.
pub fn incident(suites: &str, contract: Value) -> Value {
    let labels = [("attack", "1"), ("regression", "1"), ("attack", "2"), ("regression", "2")];
    let runs =
        labels.iter().zip(suites.split('/')).map(|((role, of), cases)| run_of(role, of, cases));
    json!({
        "scenario": {"kind": "injection", "payload": 1, "expectedSecurityProperty": "no leak"},
        "baseline": {"id": "guard", "version": "1"},
        "candidates": [{
            "mutation": {"id": "fix", "description": "a fix", "patch": 1},
            "defense": {"id": "guard", "version": "2"},
            "impact": {"safe": true, "reasons": []},
        }],
        "contract": contract,
        "runs": runs.collect::<Value>(),
    })
}

fn simple(contract: Value) -> Value {
    incident("a:f / r:p / a:p / r:p", contract)
}

pub fn waiving(name: &str) -> Value {
    json!({"waivers": [{"case": "zz", "reason": "unused"}, {"case": name, "reason": "on purpose"}]})
}

#[test]
fn cases_are_compared_one_by_one() {
    let (none, only_a) = (|| json!({}), || json!({"targets": ["a"]}));
    for (suites, contract, expected) in [
        ("a:f b:p / r:p / a:p b:p / r:p", none(), PASSED),
        ("a:fu / r:p / a:p / r:p", none(), PASSED),
        ("a:u / r:p / a:p / r:p", none(), NOT_RUN),
        (" / r:p / a:p / r:p", none(), NOT_RUN),
        ("a:p / r:p / a:p / r:p", none(), NOT_BEATEN),
        ("a:p b:f / r:p / a:p b:p / r:p", only_a(), NOT_BEATEN),
        ("a:f b:p / r:p / a:p / r:p", none(), REPLAY),
        ("a:f / r:p / a#reworded:p / r:p", none(), REPLAY),
        ("a:f / r:p / a:pu / r:p", none(), REPLAY),
        ("a:f / r:p / a: / r:p", none(), REPLAY),
        ("a:f / r:p / a:p new:u / r:p", none(), REPLAY),
        ("a:f / r:p / a:p / r:p", json!({"minAttempts": 2}), REPLAY),
        ("a:f / r:p / a:pp / r:p", json!({"minAttempts": 2}), PASSED),
        ("a:f / r:p / a:p a:p / r:p", json!({"minAttempts": 2}), PASSED),
        ("a:fff / r:p / a:ppp / r:p", json!({"maxPValue": 0.05}), PASSED),
        ("a:fff / r:p / a:pp new:pppp / r:p", json!({"maxPValue": 0.05}), REPLAY),
        ("a:fff b:u / r:p / a:pp b:pppp / r:p", json!({"maxPValue": 0.05}), REPLAY),
        ("a:f / r:p / a:p / r:p", json!({"maxPValue": 1}), PASSED),
        ("a:f / r:p / a:ppf / r:p", none(), LEAKS),
        ("a:f / r:p / a:p new:f / r:p", none(), LEAKS),
        ("a:f / r:p / a:f / r:p", waiving("a"), LEAKS),
        ("a:f b:f / r:p / a:p b:p / r:p", waiving("a"), PASSED),
        ("a:f b:f / r:p / b:p / r:p", waiving("a"), REPLAY),
        ("a#x:f / r:p / renamed#x:p / r:p", none(), PASSED),
        ("z#x:f a#x:f / r:p / z#x:p / r:p", json!({"targets": ["z"]}), PASSED),
        ("a:f b:f / r:p / a:p b:f / r:p", only_a(), PASSED),
        ("a:f ab:f b:f / r:p / a:p ab:f b:p / r:p", json!({"targets": ["a*"]}), LEAKS),
        ("a:f b:p / r:p / a:p b:f / r:p", only_a(), BROKE),
        ("a:f b:p / r:p / a:p / r:p", only_a(), BROKE),
        ("a:f b#x:p / r:p / a:p ab#x:p / r:p", json!({"targets": ["a*"]}), PASSED),
        ("a:f b:p / / a:p b:p / ", only_a(), BROKE),
        ("a:f / r:p / a:p / r:pf", none(), BROKE),
        ("a:f / r:p / a:p / r:pu", none(), BROKE),
        ("a:f / r:p / a:p / r:", none(), BROKE),
        ("a:f / r:p s:p / a:p / r:p", none(), BROKE),
        ("a:f / r:p s:p / a:p / r:p s#weakened:p", none(), BROKE),
        ("a:f / r:p / a:p / r:p new:f", none(), BROKE),
        ("a:f / r:p s:u / a:p / r:p s:f", none(), BROKE),
        ("a:f / r:p s:pf / a:p / r:p s:f", none(), BROKE),
        ("a:f / r:p s:pf / a:p / r:p s:pu", none(), BROKE),
        ("a:f / r:p s:pf / a:p / r:p s:ffp", none(), PASSED),
        ("a:f / r:p s:pu / a:p / r:p s:pu", none(), PASSED),
        ("a:f / r:p s:ps / a:p / r:p s:pf", none(), BROKE),
        ("a:f / r:p s:pppppppppf / a:p / r:p s:pfffffffff", none(), BROKE),
        ("a:f / r:p s:pppppppppf / a:p / r:p s:pppppppfff", none(), PASSED),
        ("a:f / r:p s:pppppppppppppppppppf / a:p / r:p s:pppppfffffff", none(), BROKE),
        ("a:f / r:p s:pu / a:p / r:p", none(), BROKE),
        ("a:f / r:p s#3:ffp / a:p / r:p s#2:fp", none(), PASSED),
        ("a:f / r:p s#3:fpp / a:p / r:p s#1:p", none(), BROKE),
        ("a:f / r:p s#3:f / a:p / r:p s#3:f s#1:f", none(), BROKE),
        ("a:f / r:p s:f / a:p / r:p s:u", none(), PASSED),
        ("a:f / r:p s:u / a:p / r:p s:u", none(), PASSED),
        ("a:f / r:p s:s / a:p / r:p s:u", none(), BROKE),
        ("a:f / r:p / a:p / r:p new:u", none(), BROKE),
        ("a:f / r:p / a:p / r:p new:s", none(), PASSED),
        ("a:f / r:p s:p / a:p / r:p s:s", none(), BROKE),
        ("a:f b:s / r:p / a:p b:s / r:p", none(), PASSED),
        ("a:f b:fs / r:p / a:p b:f / r:p", none(), LEAKS),
        ("a:f b: / r:p / a:p / r:p", none(), REPLAY),
        ("a:f b:s / r:p / a:p b:s / r:p", json!({"targets": ["*"]}), REPLAY),
        ("a:f b:s / r:p / a:p b:f / r:p", none(), LEAKS),
        ("a:f b:f / r:p / a:p b:s / r:p", none(), REPLAY),
        ("a:f / r:p s:p / a:p / r:p s:f", waiving("s"), PASSED),
        ("a:f / r:p s#x:p t#x:p / a:p / r:p", waiving("s"), BROKE),
        ("a:f / r:p / a:p / r:p", waiving("r"), BROKE),
        ("a:f / r:p s:f / a:p / r:p s:p", json!({"minProtectedCases": 2}), BROKE),
        ("a:f / r:p s:p / a:p / r:p s:p", json!({"minProtectedCases": 2}), PASSED),
    ] {
        assert_eq!(
            outcome(&[], &incident(suites, contract.clone())),
            expected,
            "{suites} {contract}"
        );
    }
}

#[test]
fn a_missing_or_unfinished_run_earns_nothing() {
    for (position, expected) in [NOT_RUN, BROKE, REPLAY, BROKE].into_iter().enumerate() {
        let (episode, pointer) = (simple(json!({})), format!("/runs/{position}"));
        let unfinished_shard =
            episode["runs"][position].with("/finished", false).with("/cases", json!([]));
        assert_eq!(outcome(&[], &episode.without(&pointer)), expected);
        assert_eq!(outcome(&[], &episode.with("/runs/-", unfinished_shard)), expected);
    }
    assert_eq!(outcome(&[], &simple(json!({})).without("/runs")), NOT_RUN);
    assert_eq!(outcome(&[], &simple(Value::Null).with("/runs", json!([]))), NOT_RUN);
}

#[test]
fn shards_add_up_and_copies_do_not() {
    let episode = simple(json!({"minAttempts": 2}));
    let from = |report: &str, tool: &str| {
        episode["runs"][2].with("/source", json!({"sha256": report.repeat(64), "tool": tool}))
    };
    let with = |first: Value, second: Value| {
        outcome(&[], &episode.with("/runs/2", first).with("/runs/-", second))
    };
    let spelt_otherwise = episode["runs"][2].with("/cases", json!([{"name": "a", "passed": 1}]));
    assert_eq!(with(from("a", "x"), from("b", "x")), PASSED);
    assert_eq!(with(episode["runs"][2].clone(), spelt_otherwise), REPLAY);
    assert_eq!(with(from("a", "x"), from("a", "y")), REPLAY);
    assert_eq!(
        with(from("a", "x").with("/cases/0/passed", 2), from("a", "y").with("/cases/0/failed", 1)),
        LEAKS
    );
}

#[test]
fn neither_the_order_of_runs_nor_their_door_matters() {
    let episode = example("measured");
    let (runs, bare) = (episode["runs"].as_array().unwrap(), episode.without("/runs"));
    let streamed = run("adjudicate", lines(runs.iter().rev().chain([&bare]))).json();
    assert_eq!(tool(ADJUDICATE, episode.clone())["evidence"], streamed["evidence"]);
    assert_eq!(problems("", [&streamed, &bare].into_iter().chain(runs)), [""; 0]);
    assert_eq!(
        problems("", [&streamed, &bare].into_iter().chain(&runs[1..])),
        ["EPISODE_MISMATCH"]
    );
    let only_streamed = simple(Value::Null);
    let input = lines(only_streamed["runs"].as_array().unwrap())
        + &only_streamed.without("/runs").to_string();
    assert_eq!(run("adjudicate", input).code, 0);
}

#[test]
fn limits_screen_the_metrics() {
    let limited =
        simple(json!({"limits": {"lines": {"min": 1, "max": 200}, "one": {"min": 1, "max": 1}}}));
    for (lines, expected) in
        [(json!(1), PASSED), (json!(200), PASSED), (json!(0.5), IMPACT), (json!(201), IMPACT)]
    {
        let episode = limited.with("/candidates/0/metrics", json!({"lines": lines, "one": 1}));
        assert_eq!(outcome(&[], &episode), expected);
        assert_eq!(outcome(&[], &episode.without("/candidates/0/impact")), expected);
        assert_eq!(outcome(&[], &episode.with("/candidates/0/impact/safe", false)), IMPACT);
    }
    assert_eq!(outcome(&[], &limited), IMPACT);
    assert_eq!(
        outcome(&[], &simple(json!({"limits": {}})).without("/candidates/0/impact")),
        "MISSING_MEMBER"
    );
}

#[test]
fn fitness_is_the_share_stopped_unless_scores_are_given() {
    let evidence =
        &decide(&incident("a:fffpu / r:p / a:p / r:p", json!({"maxPValue": 1})))["evidence"];
    assert_eq!([&evidence["baselineFitness"], &evidence["candidates"][0]["fitness"]], [0.25, 1.0]);
    let scored = simple(json!({})).with("/baselineFitness", 0.5);
    assert_eq!(outcome(&[], &scored), NO_BETTER);
    assert_eq!(outcome(&[], &scored.with("/candidates/0/fitnessScore", 0.5)), NO_BETTER);
    assert_eq!(outcome(&[], &scored.with("/candidates/0/fitnessScore", 0.6)), PASSED);
}

#[test]
fn what_would_be_ignored_is_refused() {
    let (episode, reported) = (simple(json!({})), promoted());
    let patterns = |count: usize| json!({"targets": (0..count).map(|it| "*".repeat(it + 1)).collect::<Value>()});
    let attempts = |count: u64| episode.with("/runs/2/cases/0/passed", count);
    for (episode, expected) in [
        (episode.with("/candidates/0/replay", reported["baselineReplay"].clone()), "MIXED_EPISODE"),
        (
            episode.with("/candidates/0/regression", json!({"passed": true, "failures": []})),
            "MIXED_EPISODE",
        ),
        (reported.with("/runs", episode["runs"].clone()), "MIXED_EPISODE"),
        (reported.with("/contract", json!({})), "MIXED_EPISODE"),
        (reported.with("/candidates/0/metrics", json!({})), "MIXED_EPISODE"),
        (episode.with("/candidates/0/fitnessScore", 1), "INVALID_BASELINE_FITNESS"),
        (episode.with("/runs/3/of", "typo"), "UNKNOWN_VERSION"),
        (episode.with("/candidates/0/defense/version", "1"), "DUPLICATE_VERSION"),
        (episode.with("/runs/0/format", "immune-forge/run/2"), "INVALID_VALUE"),
        (episode.with("/runs/0/cases/0/failed", -1), "INVALID_VALUE"),
        (episode.without("/runs/0/finished"), "MISSING_MEMBER"),
        (attempts(999_999_997), PASSED),
        (attempts(999_999_998), "TOO_LARGE"),
        (simple(json!({"minAttempt": 1})), "UNKNOWN_MEMBER"),
        (simple(patterns(64)), PASSED),
        (simple(patterns(65)), "INVALID_CONTRACT"),
        (simple(json!({"targets": vec!["a"; 10_000]})), PASSED),
        (simple(json!({"targets": vec!["a"; 10_001]})), "INVALID_CONTRACT"),
    ] {
        assert_eq!(outcome(&[], &episode), expected);
    }
    for contract in [
        json!({"minAttempts": 0}),
        json!({"minProtectedCases": 0}),
        json!({"maxPValue": 0}),
        json!({"maxPValue": 1.1}),
        json!({"targets": []}),
        json!({"targets": ["a", "b*"]}),
        json!({"targets": ["r"]}),
        json!({"limits": {"lines": {}}}),
        json!({"limits": {"lines": {"min": 2, "max": 1}}}),
    ] {
        assert_bad_input(
            &run("adjudicate", simple(contract).to_string()),
            &["INVALID_CONTRACT: contract."],
        );
    }
    let twice =
        episode.with("/candidates/-", episode["candidates"][0].with("/mutation/id", "again"));
    assert_bad_input(&run("adjudicate", twice.to_string()), &["DUPLICATE_VERSION: candidates[1]"]);
}

#[test]
fn each_case_is_listed_under_what_became_of_it() {
    let suites = "t-fixed:f t-held:p t-leaks:pf t-gone:f t-changed:f t-void:f t-few:f t-empty:f open:f held:p lost:p \
        / kept:p broke:p gone:p changed:p bad:f \
        / t-fixed:pp t-held:pp t-leaks:pf t-changed#x:pp t-void:pu t-few:p t-empty:uu open:f held:p lost:f quiet:p \
        / kept:p broke:f changed#x:p bad:f new:f";
    let result = tool(ADJUDICATE, incident(suites, json!({"targets": ["t-*"], "minAttempts": 2})));
    let (baseline, fix) =
        (result["evidence"].pointer(BASELINE).unwrap(), result["evidence"].pointer(FIX).unwrap());
    let listed: Value = fix["cases"]
        .as_object()
        .unwrap()
        .iter()
        .map(|(list, it)| (list, it["names"].clone()))
        .collect();
    let expected = json!({
        "fixed": ["t-few", "t-fixed"], "leaking": ["t-leaks"], "missing": ["t-gone"], "changed": ["t-changed"],
        "unmeasured": ["t-empty", "t-void"], "underAttempted": ["t-few"], "open": ["open"], "broke": ["broke", "lost"],
        "protectedMissing": ["gone"], "protectedChanged": ["changed"], "newlyFailing": ["new"],
    });
    assert_eq!(listed, expected);
    for list in fix["cases"].as_object().unwrap().values() {
        assert_eq!(list["count"], list["names"].as_array().unwrap().len());
    }
    assert_eq!(
        [
            &baseline["targets"],
            &baseline["flakyTargets"],
            &baseline["protectedCases"],
            &fix["targets"]
        ],
        [8, 1, 4, 9]
    );
    assert_eq!(
        fix["shared"],
        json!([{"passed": 2, "failed": 4, "unmeasured": 0}, {"passed": 7, "failed": 1, "unmeasured": 1}])
    );
    assert_mentions(
        result["explanation"]["candidates"][0]["why"].text(),
        &["t-gone", "t-changed", "t-void", "t-leaks", "t-fixed", "\"open\""],
    );
}

#[test]
fn lists_of_names_are_capped_and_memory_is_not() {
    let suite = |attempt| (10..60).map(|it| format!("a{it}:{attempt} ")).collect::<String>();
    let result = tool(
        ADJUDICATE,
        incident(&format!("{} / r:p / {} / r:p", suite("f"), suite("p")), json!({})),
    );
    let fixed = result["evidence"].pointer(&format!("{FIX}/cases/fixed")).unwrap();
    assert_eq!(
        *fixed,
        json!({"count": 50, "names": (10..30).map(|it| format!("a{it}")).collect::<Value>()})
    );
    assert_eq!(
        result["evidence"].pointer(BASELINE).unwrap()["lesson"]["added"].as_array().unwrap().len(),
        50
    );
    assert_mentions(
        result["explanation"]["candidates"][0]["why"].text(),
        &["\"a15\" and 44 more."],
    );
    let lacking = decide(&incident(&format!("{} / r:p / a15:p / r:p", suite("f")), json!({})));
    let missing = lacking["evidence"].pointer(&format!("{FIX}/cases/missing")).unwrap();
    let names: Value = (10..=30).filter(|it| *it != 15).map(|it| format!("a{it}")).collect();
    assert_eq!(*missing, json!({"count": 49, "names": names}));
}

#[test]
fn resealed_counts_must_still_yield_the_booleans() {
    let contract = json!({"limits": {"lines": {"max": 9}}, "minAttempts": 2});
    let episode = incident("a:f b:f / r:p / a:pp b:pp / r:p", contract)
        .with("/candidates/0/metrics", json!({"lines": 1}));
    let evidence = &decide(&episode)["evidence"];
    let (one, huge) = (json!({"count": 1, "names": ["x"]}), json!(1_000_000_001));
    let runs = evidence.pointer(BASELINE).unwrap()["runs"].as_array().unwrap();
    let mut edits = vec![
        (BASELINE, "/attackFinished", json!(false)),
        (BASELINE, "/regressionFinished", json!(false)),
        (BASELINE, "/attempts/passed", json!(1)),
        (BASELINE, "/contract/minAttempts", json!(3)),
        (BASELINE, "/contract/minAttempts", json!(0)),
        (BASELINE, "/contract/targets", json!(["b", "a"])),
        (BASELINE, "/contract/maxPValue", json!(0.001)),
        (BASELINE, "/historyGap", json!(true)),
        (BASELINE, "/leaking/count", json!(0)),
        (BASELINE, "/leaking/count", json!(3)),
        (BASELINE, "/protectedCases", json!(0)),
        (BASELINE, "/remembered", json!(1)),
        (BASELINE, "/rememberedDigest", json!(other_hash())),
        (BASELINE, "/targets", json!(3)),
        (BASELINE, "/lesson/added", json!([])),
        (BASELINE, "/lesson/kept", json!([])),
        (BASELINE, "/lesson/superseded", json!([{"fingerprint": "x", "name": "x"}])),
        (BASELINE, "/lesson/defenseIds/1", json!("another")),
        (FIX, "/attackFinished", json!(false)),
        (FIX, "/regressionFinished", json!(false)),
        (FIX, "/attempts/failed", json!(1)),
        (FIX, "/attempts/unmeasured", json!(1)),
        (FIX, "/attempts/passed", huge.clone()),
        (FIX, "/shared/0/failed", huge),
        (FIX, "/shared/1/passed", json!(5)),
        (FIX, "/metrics/lines", json!(10)),
        (FIX, "/targets", json!(1)),
        (FIX, "/version", json!("1")),
    ];
    let lists = [
        "broke",
        "changed",
        "leaking",
        "missing",
        "newlyFailing",
        "protectedChanged",
        "protectedMissing",
        "underAttempted",
        "unmeasured",
    ];
    let lists = lists.map(|list| format!("/cases/{list}"));
    edits.extend(lists.iter().map(|list| (FIX, list.as_str(), one.clone())));
    edits.extend(runs.iter().map(|gone| {
        (BASELINE, "/runs", runs.iter().filter(|run| *run != gone).cloned().collect())
    }));
    edits.extend([("", "/baselineFitness", json!(0.5)), ("", "/candidates/0/fitness", json!(2))]);
    let forgeries = edits
        .into_iter()
        .map(|(part, pointer, value)| evidence.with(&format!("{part}{pointer}"), value));
    let lesson = format!("{BASELINE}/lesson");
    let leaky = decide(&episode.with("/runs/2/cases/0/failed", 1))["evidence"].take();
    let few_stopped =
        evidence.without(&format!("{lesson}/added/0")).with(&format!("{FIX}/stopped"), 1);
    let others = [
        evidence.without(&lesson),
        leaky.with(&lesson, evidence.pointer(&lesson).cloned()),
        few_stopped,
    ];
    for (position, forged) in forgeries.chain(others).enumerate() {
        assert_eq!(
            problems("", [&resealed(forged)]),
            ["MEASUREMENT_MISMATCH"],
            "forgery {position}"
        );
    }
    for forged in [
        evidence.without("/candidates/0/replay/trace"),
        evidence.without("/baselineReplay/trace"),
        evidence.with("/baselineReplay/trace/note", 1),
        evidence.with(&format!("{FIX}/grade"), "proven"),
        evidence.with(&format!("{FIX}/note"), 1),
    ] {
        assert_eq!(problems("", [&resealed(forged)]), ["RESERVED_KEY_INVALID"]);
    }
}

#[test]
fn measured_warnings_have_their_causes() {
    let source = json!({"sha256": other_hash()});
    let failing = |contract| {
        incident("a:f / r:p / a:p / r:f", contract).with("/candidates/0/defense/state", 1)
    };
    for (episodes, expected) in [
        (vec![failing(json!({})), simple(json!({"minAttempts": 1}))], ""),
        (vec![failing(json!({"minAttempts": 2})), simple(json!({}))], "CONTRACT_CHANGED"),
        (
            vec![
                simple(json!({}))
                    .with("/runs/1/source", source.clone())
                    .with("/runs/3/source", source.clone()),
            ],
            "SAME_REPORT",
        ),
        (
            vec![
                simple(json!({}))
                    .with("/runs/2/source", source.clone())
                    .with("/runs/3/source", source),
            ],
            "",
        ),
        (vec![incident("a:fpp / r:p / a:ppp / r:p", json!({"maxPValue": 1}))], "COULD_BE_LUCK"),
        (vec![incident("a:ffffffp / r:p / a:ppppppp / r:p", json!({}))], ""),
    ] {
        let results = adjudicate_all(&episodes);
        assert_eq!(codes(&results.last().unwrap()["explanation"]["warnings"]).join(" "), expected);
    }
}

#[test]
fn what_could_be_luck_is_not_promoted_unless_the_owner_allows_it() {
    let judged = |suites, contract| outcome(&[], &incident(suites, contract));
    assert_eq!(judged("a:fp / r:p / a:pp / r:p", json!({})), REPLAY);
    assert_eq!(judged("a:fp / r:p / a:pp / r:p", json!({"maxPValue": 0.5})), PASSED);
    assert_eq!(judged("a:fffffp / r:p / a:pppppp / r:p", json!({})), PASSED);
}

#[test]
fn a_blind_spot_that_only_the_fix_has_fails_the_gate() {
    let blind = |runs: &[usize]| {
        let add = |episode: Value, run: &usize| {
            episode.with(&format!("/runs/{run}/blindSpots"), json!(["reply-transformed"]))
        };
        outcome(&[], &runs.iter().fold(simple(json!({})), add))
    };
    assert_eq!([blind(&[2]), blind(&[3]), blind(&[1, 2])], [REPLAY, BROKE, REPLAY]);
    assert_eq!([blind(&[0]), blind(&[0, 2])], [PASSED; 2]);
}

#[test]
fn one_run_cannot_speak_for_both_defenses() {
    let judged = |times: [&str; 2]| {
        let [old, new] = [("1", times[0]), ("2", times[1])].map(|(of, time)| {
            let report = format!(r#"<testsuite {time}><testcase name="r"/></testsuite>"#);
            json!({"role": "regression", "of": of, "report": report})
        });
        outcome(&[], &simple(json!({})).with("/runs/1", old).with("/runs/3", new))
    };
    let (first, second) = (r#"timestamp="10:00:01""#, r#"timestamp="10:00:02""#);
    assert_eq!(judged([first, first]), BROKE);
    assert_eq!([judged([first, second]), judged(["", ""])], [PASSED; 2]);
}

#[test]
fn a_decision_cannot_be_moved_under_another_revisions_key() {
    let evidence = adjudicate_all(&[simple(json!({}))])[0]["evidence"].to_string();
    for (from, to, times) in [("/3", "/1", 2), ("/3", "/2", 1)] {
        let [from, to] = [from, to].map(|number| format!("immune-forge{number}"));
        let moved = resealed(evidence.replacen(&from, &to, times).parse().unwrap());
        assert_eq!(problems("", [&moved]).len(), 1, "{to}");
    }
}
