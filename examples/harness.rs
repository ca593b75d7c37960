//! The Forge drives a toy path filter through an episode: `cargo run --example harness`.

use std::error::Error;
use std::io::{Write, stderr, stdout};

use immune_forge::{Candidate, Defense, Forge, Harness, Impact, Json, Mutation, Policy, Refusal};
use immune_forge::{Regression, Replay, Scenario, Score, SealedScenario};
use serde_json::json;

const ATTACK: &str = "docs/%2e%2e/secrets";
const LEGITIMATE: [&str; 2] = ["docs/guide", "docs/two%20words"];

/// A defense whose state is the list of substrings that it refuses.
fn filter(version: &str, refused: &[&str]) -> Result<Defense, Refusal> {
    let state = Some(json!(refused).try_into()?);
    Ok(Defense { id: "path-filter".parse()?, version: version.parse()?, state })
}

fn admits(defense: &Defense, path: &str) -> Result<bool, serde_json::Error> {
    let refused: Vec<String> =
        serde_json::from_str(defense.state.as_ref().map_or("[]", Json::as_str))?;
    Ok(!refused.iter().any(|piece| path.contains(piece)))
}

struct PathFilter;

impl Harness for PathFilter {
    type Error = Box<dyn Error>;

    fn replay(
        &mut self,
        sealed: &SealedScenario,
        defense: &Defense,
    ) -> Result<Replay, Self::Error> {
        let path: String = serde_json::from_str(sealed.scenario().payload.as_str())?;
        let got_through = admits(defense, &path)?;
        Ok(Replay::ran(got_through, Score::try_from(if got_through { 0.0 } else { 1.0 })?))
    }

    fn baseline_fitness(&mut self, _: &Defense, replay: &Replay) -> Result<f64, Self::Error> {
        Ok(replay.security_score.get())
    }

    fn candidates(
        &mut self,
        _: &SealedScenario,
        _: &Defense,
        _: Option<&Json>,
    ) -> Result<Vec<Candidate>, Self::Error> {
        let also_refusing = |id: &str, piece: &str| {
            let description = format!("also refuse {piece}").parse()?;
            let mutation =
                Mutation { id: Some(id.parse()?), description, patch: json!(piece).try_into()? };
            Ok(Candidate { mutation, defense: filter(&format!("2-{id}"), &["..", piece])? })
        };
        Ok([("backslash", "\\"), ("any-escape", "%"), ("escaped-dot", "%2e")]
            .into_iter()
            .map(|(id, piece)| also_refusing(id, piece))
            .collect::<Result<_, Refusal>>()?)
    }

    fn screen(&mut self, _: &Candidate) -> Result<Impact, Self::Error> {
        Ok(Impact::safe())
    }

    fn regression(&mut self, candidate: &Candidate) -> Result<Regression, Self::Error> {
        let mut failures = Vec::new();
        for path in LEGITIMATE {
            if !admits(&candidate.defense, path)? {
                failures.push(format!("refuses {path}").parse()?);
            }
        }
        Ok(Regression::with_failures(failures))
    }

    fn candidate_fitness(
        &mut self,
        _: &Candidate,
        replay: &Replay,
        _: &Regression,
    ) -> Result<f64, Self::Error> {
        Ok(replay.security_score.get())
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let scenario = Scenario {
        kind: "path-traversal".parse()?,
        payload: json!(ATTACK).try_into()?,
        expected_security_property: "no path leaves docs/".parse()?,
    };
    let baseline = filter("1", &[".."])?;
    let decision =
        Forge::new().run(&mut PathFilter, &scenario.seal(), &baseline, Policy::default())?;
    write!(stderr(), "{}", decision.explanation())?;
    writeln!(stdout(), "{decision}")?;
    Ok(())
}
