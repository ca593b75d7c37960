//! What a proven decision seals, and how that is checked and worded.

use serde::{Deserialize, Serialize};

use super::atom::Atom;
use super::input::{read_atoms, required};
use super::setting::first_broken;
use super::state::{Exact, State};
use crate::cif::{Defense, Evidence, Grade, ProblemCode, Problems, Revision, Scenario, Story};
use crate::json::{Json, parse};
use crate::refusal::{and_more, clip};

/// This is the `scenario.kind` of a proven episode.
pub(crate) const LINEAR_GUARD: &str = "linear-guard";

const MAX_ATOMS_SHOWN: usize = 8;
const MAX_ATOM_CHARS: usize = 160;

/// Sealed in the baseline's trace.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct BaselineProof {
    pub box_volume: Exact,
    pub counts: Counts,
    pub defense: Defense,
    pub(super) grade: Grade,
    pub scenario: Scenario,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub story: Option<Story>,
}

/// Sealed in a candidate's trace.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CandidateProof {
    pub counts: Counts,
    pub defense: Defense,
    pub(super) grade: Grade,
}

/// How one guard treats the states of the box and domain.
///
/// The four counts are absent where counting was out of reach. An example is there exactly when
/// such a state exists.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Counts {
    /// Safe, legitimate states that the baseline admitted and this guard refuses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub broken: Option<Exact>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub broken_example: Option<State>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counterexample: Option<State>,
    /// Unsafe states that it admits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub escapes: Option<Exact>,
    /// Safe, legitimate states that it admits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept: Option<Exact>,
    /// Safe, legitimate states that it refuses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused: Option<Exact>,
    /// This is looked for only in a sound fix that was not counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused_example: Option<State>,
}

/// What a proven decision sealed. A candidate that was not looked at has nothing.
#[derive(Clone, Debug)]
pub(crate) struct Proof {
    pub revision: Revision,
    pub baseline: BaselineProof,
    pub candidates: Vec<Option<CandidateProof>>,
}

impl Proof {
    pub fn candidate(&self, position: usize) -> Option<&CandidateProof> {
        self.candidates.get(position)?.as_ref()
    }

    /// Ties the sealed problem and guards to the evidence's hashes. This is quick.
    pub fn check_hashes(&self, evidence: &Evidence, problems: &mut Problems) {
        let BaselineProof { scenario, defense, .. } = &self.baseline;
        problems.compare(
            ProblemCode::ProofMismatch,
            "the sealed scenario's kind",
            &LINEAR_GUARD,
            &&*scenario.kind,
        );
        problems.compare(
            ProblemCode::ProofMismatch,
            "scenarioId",
            &scenario.clone().seal().id(),
            &evidence.scenario_id,
        );
        problems.compare(
            ProblemCode::ProofMismatch,
            "baselineHash",
            &defense.hash(),
            &evidence.baseline_hash,
        );
        for (position, (proof, record)) in
            self.candidates.iter().zip(&evidence.candidates).enumerate()
        {
            if let Some(proof) = proof {
                let place = format_args!("candidates[{position}].defenseHash");
                problems.compare(
                    ProblemCode::ProofMismatch,
                    place,
                    &proof.defense.hash(),
                    &record.defense_hash,
                );
            }
        }
    }

    pub fn describe_safety(&self) -> String {
        describe(&read_sealed(Some(&self.baseline.scenario.payload), "safety"))
    }

    pub fn describe_guard(defense: &Defense) -> String {
        describe(&read_sealed(defense.state.as_ref(), "guard"))
    }

    /// Words a state that escapes, with the safety atom that it breaks.
    pub fn describe_escape(&self, state: &State) -> String {
        let safety = read_sealed(Some(&self.baseline.scenario.payload), "safety");
        format!(
            "{state}, which breaks {}",
            clip(first_broken(&safety, state).unwrap_or("safety"), MAX_ATOM_CHARS)
        )
    }
}

fn read_sealed(object: Option<&Json>, list: &'static str) -> Vec<Atom> {
    let object = object.and_then(|json| parse(json.as_str()).ok()).unwrap_or_default();
    required(&object, list, read_atoms).unwrap_or_default()
}

fn describe(atoms: &[Atom]) -> String {
    let shown = atoms
        .iter()
        .take(MAX_ATOMS_SHOWN)
        .map(|atom| clip(&atom.text, MAX_ATOM_CHARS).into_owned());
    if atoms.is_empty() { "empty".to_owned() } else { and_more(shown, atoms.len() as u64) }
}
