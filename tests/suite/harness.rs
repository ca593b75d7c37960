//! The library: a harness, a lineage in memory, and verification.

use immune_forge::*;
use serde_json::{Value, json};

use crate::support::*;

/// Plays a reported episode back, and notes each step that is asked for.
struct Playback {
    episode: Value,
    steps: Vec<String>,
    failing_step: &'static str,
    dream: fn() -> Result<Vec<DreamInsight>, String>,
}

fn typed<T: serde::de::DeserializeOwned>(value: &Value) -> T {
    serde_json::from_value(value.clone()).unwrap()
}

impl Playback {
    fn new(episode: Value) -> Self {
        Self { episode, steps: Vec::new(), failing_step: "", dream: || Ok(Vec::new()) }
    }

    fn step(&mut self, name: &str, defense: Option<&Defense>) -> Result<&Value, String> {
        let version = defense.map_or("", |defense| &defense.version);
        self.steps.push(format!("{name} {version}").trim().to_owned());
        if self.steps.last().unwrap() == self.failing_step {
            return Err(self.failing_step.to_owned());
        }
        let mut candidates = self.episode["candidates"].as_array().unwrap().iter();
        Ok(candidates.find(|it| it["defense"]["version"] == version).unwrap_or(&self.episode))
    }

    fn play(&mut self, forge: &mut Forge) -> Result<Decision, HarnessError<String>> {
        let scenario = typed::<Scenario>(&self.episode["scenario"]).seal();
        let policy = self.episode.get("policy").map_or_else(Policy::default, typed);
        forge.run(self, &scenario, &typed(&self.episode["baseline"].clone()), policy)
    }
}

impl Harness for Playback {
    type Error = String;

    fn replay(&mut self, _: &SealedScenario, defense: &Defense) -> Result<Replay, String> {
        let part = self.step("replay", Some(defense))?;
        Ok(typed(part.get("replay").unwrap_or(&part["baselineReplay"])))
    }

    fn baseline_fitness(&mut self, _: &Defense, _: &Replay) -> Result<f64, String> {
        Ok(self.step("baseline_fitness", None)?["baselineFitness"].as_f64().unwrap_or(f64::NAN))
    }

    fn diagnose(&mut self, _: &SealedScenario, _: &Replay) -> Result<Option<Json>, String> {
        Ok(self.step("diagnose", None)?.get("diagnosis").map(typed))
    }

    fn candidates(
        &mut self,
        _: &SealedScenario,
        _: &Defense,
        _: Option<&Json>,
    ) -> Result<Vec<Candidate>, String> {
        let candidate = |it: &Value| Candidate {
            mutation: typed(&it["mutation"]),
            defense: typed(&it["defense"]),
        };
        Ok(self.step("candidates", None)?["candidates"]
            .as_array()
            .unwrap()
            .iter()
            .map(candidate)
            .collect())
    }

    fn screen(&mut self, candidate: &Candidate) -> Result<Impact, String> {
        Ok(typed(&self.step("screen", Some(&candidate.defense))?["impact"]))
    }

    fn regression(&mut self, candidate: &Candidate) -> Result<Regression, String> {
        Ok(typed(&self.step("regression", Some(&candidate.defense))?["regression"]))
    }

    fn candidate_fitness(
        &mut self,
        candidate: &Candidate,
        _: &Replay,
        _: &Regression,
    ) -> Result<f64, String> {
        Ok(self.step("fitness", Some(&candidate.defense))?["fitnessScore"]
            .as_f64()
            .unwrap_or(f64::INFINITY))
    }

    fn dream(&mut self, evidence: &Json) -> Result<Vec<DreamInsight>, String> {
        assert!(evidence.as_str().contains("evidenceRoot"));
        self.step("dream", None)?;
        (self.dream)()
    }
}

fn every_gate() -> Value {
    let candidates = json!([
        candidate("unsafe").with("/impact/safe", false),
        candidate("crashes").with("/replay/reproduced", false),
        candidate("leaks").with("/replay/attackSucceeded", true),
        candidate("breaks").with("/regression/passed", false),
        candidate("good"),
    ]);
    promoted().with("/candidates", candidates).with("/diagnosis", json!({"b": 1.5, "a": null}))
}

const STEPS: &str = "replay 1.4.0, baseline_fitness, diagnose, candidates, screen unsafe, \
    screen crashes, replay crashes, screen leaks, replay leaks, screen breaks, replay breaks, \
    regression breaks, screen good, replay good, regression good, fitness good, dream";

#[test]
fn a_harness_seals_what_the_same_data_would_and_skips_later_steps() {
    for (episode, steps) in [(every_gate(), STEPS), (inconclusive(), "replay 1.4.0, dream")] {
        let mut script = Playback::new(episode.without("/baselineReplay/scenarioId"));
        let decision = script.play(&mut Forge::new()).unwrap();
        assert_eq!(format!("{decision}\n"), run("adjudicate", episode.to_string()).stdout);
        assert_eq!(script.steps.join(", "), steps);
    }
}

#[test]
fn an_error_in_any_step_ends_the_episode() {
    for failing_step in STEPS.split(", ").filter(|step| *step != "dream") {
        let (mut script, mut forge) =
            (Playback { failing_step, ..Playback::new(every_gate()) }, Forge::new());
        let error = script.play(&mut forge).unwrap_err();
        assert!(matches!(error, HarnessError::Harness(step) if step == failing_step));
        assert_eq!(script.steps.last().unwrap(), failing_step);
        assert_eq!(forge.head(), Forge::new().head());
    }
}

#[test]
fn what_cannot_be_sealed_is_an_error() {
    let reserved = json!({"immune-forge/2": 1});
    for (pointer, value, code) in [
        ("/baselineReplay/scenarioId", json!("x"), "BASELINE_SCENARIO_BINDING_MISMATCH"),
        ("/candidates/0/replay/scenarioId", json!("x"), "CANDIDATE_SCENARIO_BINDING_MISMATCH"),
        ("/baselineReplay/trace", reserved.clone(), "RESERVED_KEY"),
        ("/candidates/0/replay/trace", reserved, "RESERVED_KEY"),
        ("/baselineFitness", Value::Null, "INVALID_BASELINE_FITNESS"),
        ("/policy", json!({"requiredFitnessMargin": -1}), "CIF_INVALID_POLICY"),
        ("/candidates/-", promoted()["candidates"][0].clone(), "DUPLICATE_CANDIDATE_OBSERVATION"),
    ] {
        let error =
            Playback::new(promoted().with(pointer, value)).play(&mut Forge::new()).unwrap_err();
        assert!(matches!(&error, HarnessError::Refused(it) if it.code() == code), "{error}");
    }
}

#[test]
fn a_score_that_is_not_finite_is_no_improvement() {
    let mut script = Playback::new(promoted().without("/candidates/0/fitnessScore"));
    let decision = script.play(&mut Forge::new()).unwrap().to_string();
    let record = &parse_lines(&decision)[0]["evidence"]["candidates"][0];
    assert_eq!((record["rejectedReason"].text(), record.get("fitness")), (NO_BETTER, None));
    assert_eq!(run("verify", decision).code, 0);
}

#[test]
fn a_dream_cannot_change_or_suppress_the_decision() {
    fn insight(title: String) -> Result<Vec<DreamInsight>, String> {
        Ok(vec![DreamInsight { title, hypothesis: "h".into(), evidence_refs: Vec::new() }])
    }
    let play = |dream| {
        let decision =
            Playback { dream, ..Playback::new(promoted()) }.play(&mut Forge::new()).unwrap();
        parse_lines(&decision.to_string()).remove(0)
    };
    let plain = decide(&promoted());
    assert_eq!(play(|| Err("failed".into())), plain);
    assert_eq!(play(|| panic!("on purpose")), plain);
    assert_eq!(play(|| insight("x".repeat(15 << 20))), plain);

    let dreamt = play(|| insight("title".into()));
    assert_eq!(dreamt.without("/evidence/dreamInsights"), plain);
    for result in
        [tool(VERIFY, json!({"evidence": dreamt})), run("verify", dreamt.to_string()).json()]
    {
        assert_eq!(
            (&result["intact"], &result["notSealed"]),
            (&json!(true), &json!(["dreamInsights"]))
        );
    }
    assert!(run("verify", plain.to_string()).json().get("notSealed").is_none());
}

#[test]
fn a_forge_keeps_exports_and_resumes_a_lineage() {
    let chain = ledger(&[rejected(), promoted()]);
    let mut forge = Forge::resume(lines(&chain[..1]).as_bytes(), Anchors::default()).unwrap();
    let refusal = forge.adjudicate(&promoted().with("/baseline/id", 1).to_string()).unwrap_err();
    assert_eq!((refusal.code(), refusal.path()), ("INVALID_VALUE", "baseline.id"));

    let decision = forge.adjudicate(&promoted().to_string()).unwrap();
    assert_eq!(parse_lines(&decision.to_string()), chain[1..]);
    assert_eq!((decision.verdict(), decision.grade()), (Verdict::Promoted, Grade::Reported));
    assert_eq!(decision.winner_id(), Some("quarantine"));
    assert_eq!(
        decision.defense_hash(),
        Some(typed::<Defense>(&promoted()["candidates"][0]["defense"]).hash())
    );
    assert_eq!(decision.evidence_root().as_str(), chain[1]["evidence"]["evidenceRoot"]);
    assert_eq!(decision.warnings()[0].code(), "EARLIER_REJECTED");

    let mut expected = Expectations::default();
    expected.anchors.head = Some(decision.entry_hash());
    assert!(verify(forge.export().as_bytes(), expected).unwrap().is_intact());
    let cut_short = verify(lines(&chain[..1]).as_bytes(), expected).unwrap();
    assert!(!cut_short.is_intact());
    assert_eq!(
        (cut_short.problems()[0].code(), cut_short.problems()[0].place()),
        ("UNEXPECTED_HEAD", "headHash")
    );
    assert_eq!(
        Forge::resume(forge.export().as_bytes(), expected.anchors).unwrap().head(),
        decision.entry_hash()
    );
    for stray in [&promoted(), &example("measured")["runs"][0]] {
        let refusal = Forge::resume(stray.to_string().as_bytes(), Anchors::default()).unwrap_err();
        assert_eq!(refusal.code(), "WRONG_DOCUMENTS");
    }
}
