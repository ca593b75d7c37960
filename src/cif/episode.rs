//! An episode: one attack, the defense that it beat, and the fixes proposed for it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::gates::Identity;
use super::{Score, Text};
use crate::json::{Digest, Json, keep_null};
use crate::refusal::{Code, Refusal, quoted};

pub(crate) const MAX_CANDIDATES: usize = 256;

/// The attack. Its hash is the scenario id that every replay must carry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Scenario {
    /// What must hold for the attack to count as stopped.
    pub expected_security_property: Text,
    /// The class of attack, such as `prompt-injection`.
    pub kind: Text,
    /// Any JSON: the attack itself, or what identifies it.
    pub payload: Json,
}

impl Scenario {
    /// Fixes the scenario and computes its id.
    pub fn seal(self) -> SealedScenario {
        SealedScenario { id: Digest::of(&self), scenario: self }
    }
}

/// A scenario that can no longer change, with its id.
#[derive(Clone, Debug, PartialEq)]
pub struct SealedScenario {
    id: Digest,
    scenario: Scenario,
}

impl SealedScenario {
    /// The `scenarioId`.
    pub fn id(&self) -> Digest {
        self.id
    }

    /// What was sealed.
    pub fn scenario(&self) -> &Scenario {
        &self.scenario
    }
}

/// One version of a guardrail, agent or rule.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Defense {
    /// The name that it keeps from version to version.
    pub id: Text,
    /// Any JSON: its configuration, or its build's hash.
    #[serde(default, deserialize_with = "keep_null", skip_serializing_if = "Option::is_none")]
    pub state: Option<Json>,
    /// This version's name.
    pub version: Text,
}

impl Defense {
    /// The `baselineHash` or `defenseHash` under which it is sealed.
    pub fn hash(&self) -> Digest {
        Digest::of(self)
    }
}

/// A proposed change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Mutation {
    /// What the change does.
    pub description: Text,
    /// The candidate's id, unique in the episode. By default, a hash.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Text>,
    /// Any JSON: the change itself, or what identifies it.
    pub patch: Json,
}

/// A proposed change, and the defense that results from it.
#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    /// The change.
    pub mutation: Mutation,
    /// The defense with the change made.
    pub defense: Defense,
}

/// What a caller may set about the gates. The two proof gates cannot be switched off.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Policy {
    /// A winner's fitness must exceed the baseline's by more than this. 0 by default.
    #[schemars(range(min = 0))]
    pub required_fitness_margin: Option<Score>,
}

impl Policy {
    pub(super) fn margin(self) -> Result<Score, Refusal> {
        match self.required_fitness_margin.unwrap_or_default() {
            margin if margin >= Score::ZERO => Ok(margin),
            margin => Err(Refusal::new(
                Code::InvalidPolicy,
                format!("expected 0 or more, found {margin}"),
            )
            .at("policy.requiredFitnessMargin")),
        }
    }
}

pub(crate) fn check_candidate_count(count: usize) -> Result<(), Refusal> {
    if count > MAX_CANDIDATES {
        let message = format!("expected at most {MAX_CANDIDATES} candidates, found {count}");
        return Err(Refusal::new(Code::CandidateLimit, message).at("candidates"));
    }
    Ok(())
}

/// Hashes each candidate, and refuses one that is given twice.
pub(super) fn identify<'c>(
    baseline_hash: Digest,
    candidates: impl ExactSizeIterator<Item = &'c Candidate> + Clone,
) -> Result<Vec<Identity>, Refusal> {
    #[derive(Serialize)]
    struct Derived<'c> {
        defense: &'c Defense,
        mutation: &'c Mutation,
        parent: Digest,
    }

    check_candidate_count(candidates.len())?;
    let identities: Vec<_> = (candidates.clone())
        .map(|Candidate { mutation, defense }| Identity {
            candidate_id: (mutation.id.clone()).unwrap_or_else(|| {
                Digest::of(&Derived { defense, mutation, parent: baseline_hash }).into()
            }),
            mutation_hash: Digest::of(mutation),
            defense_hash: defense.hash(),
        })
        .collect();

    let pairs =
        identities.iter().map(|identity| Some((&identity.mutation_hash, &identity.defense_hash)));
    if let Some((first, again, _)) = repeated(pairs) {
        let message =
            format!("expected a new mutation or defense, found the same as candidates[{first}]");
        return Err(Refusal::new(Code::DuplicateObservation, message)
            .at_index(again)
            .at("candidates"));
    }
    if let Some((first, again, id)) =
        repeated(candidates.map(|candidate| candidate.mutation.id.as_ref()))
    {
        let message = format!("expected a new id, but candidates[{first}] is also {}", quoted(id));
        return Err(Refusal::new(Code::DuplicateMutationId, message)
            .at(format_args!("candidates[{again}].mutation.id")));
    }
    Ok(identities)
}

/// Refuses an id that was given for one candidate and derived for another.
pub(super) fn check_distinct_ids(identities: &[Identity]) -> Result<(), Refusal> {
    let Some((first, again, id)) =
        repeated(identities.iter().map(|identity| Some(&identity.candidate_id)))
    else {
        return Ok(());
    };
    let message =
        format!("expected a new candidate id, but candidates[{first}] is also {}", quoted(id));
    Err(Refusal::new(Code::DuplicateCandidateId, message).at_index(again).at("candidates"))
}

/// Finds a key that occurs twice, with its two positions. Items that are `None` are passed over.
pub(crate) fn repeated<K: Ord + Copy>(
    keys: impl Iterator<Item = Option<K>>,
) -> Option<(usize, usize, K)> {
    let mut keys: Vec<_> =
        keys.enumerate().filter_map(|(position, key)| Some((key?, position))).collect();
    keys.sort_unstable();
    let mut neighbours = keys.iter().zip(keys.iter().skip(1));
    neighbours
        .find(|(left, right)| left.0 == right.0)
        .map(|(left, right)| (left.1, right.1, left.0))
}
