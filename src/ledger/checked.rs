//! One sealed thing, checked on its own: evidence, a lineage entry, or both as a decision.

use serde::de::Error as _;

use super::statement::check_statement;
use crate::cif::{Entry, Evidence, LooseEntry, PROTOCOL, Problem, ProblemCode, Problems};
use crate::json::{Digest, Value};
use crate::judge::{Proofs, VerifiedEvidence};
use crate::refusal::{Code, Refusal, quoted};

const DECISION_MEMBERS: [&str; 3] = ["evidence", "explanation", "lineageEntry"];

#[derive(Default)]
pub(crate) struct CheckedItem {
    /// This is present only if it verified.
    pub evidence: Option<VerifiedEvidence>,
    /// This is present if it could be read, so that later links can be checked even when it is wrong.
    pub entry: Option<Entry>,
    pub problems: Problems,
    pub has_explanation: bool,
}

impl CheckedItem {
    pub fn evidence(evidence: &Value<'_>, proofs: Proofs) -> Result<Self, Refusal> {
        claimed_root(evidence)?;
        let verified = (evidence.read_exactly::<Evidence>())
            .map_err(|refusal| Problem::unreadable(ProblemCode::Malformed, &refusal).into())
            .and_then(|evidence| VerifiedEvidence::verify(evidence, proofs));
        Ok(match verified {
            Ok(evidence) => Self { evidence: Some(evidence), ..Self::default() },
            Err(problems) => Self { problems, ..Self::default() },
        })
    }

    pub fn entry(entry: &Value<'_>) -> Result<Self, Refusal> {
        let mut problems = Problems::default();
        Ok(Self { entry: read_entry(entry, &mut problems)?, problems, ..Self::default() })
    }

    /// A stored `explanation` is outside the seal, and is passed over.
    pub fn decision(decision: &Value<'_>, proofs: Proofs) -> Result<Self, Refusal> {
        let part = |name, read: &dyn Fn(&Value<'_>) -> Result<Self, Refusal>| {
            let value = decision.get(name).ok_or_else(|| Refusal::missing_field(name))?;
            read(value).map(|item| item.at(name)).map_err(|refusal: Refusal| refusal.at(name))
        };
        let mut item = part("evidence", &|evidence| Self::evidence(evidence, proofs))?;
        let Self { entry, mut problems, .. } = part("lineageEntry", &Self::entry)?;
        if let (Some(evidence), Some(entry)) = (&item.evidence, &entry) {
            let mut mismatches = Problems::default();
            entry.check_against(evidence.evidence(), &mut mismatches);
            problems.absorb(mismatches, |problem| problem.at("lineageEntry"));
        }
        problems.note_unknown_members(decision, &DECISION_MEMBERS);
        item.problems.absorb(problems, |problem| problem);
        Ok(Self { entry, has_explanation: decision.has("explanation"), ..item })
    }

    pub fn statement(statement: &Value<'_>, proofs: Proofs) -> Result<Self, Refusal> {
        let predicate = Self::decision(statement.at("predicate"), proofs);
        let mut item = predicate.map_err(|refusal| refusal.at("predicate"))?.at("predicate");
        if let Some(evidence) = &item.evidence {
            check_statement(statement, evidence.evidence(), &mut item.problems);
        }
        Ok(item)
    }

    pub fn at(mut self, outer: impl std::fmt::Display) -> Self {
        let inner = std::mem::take(&mut self.problems);
        self.problems.absorb(inner, |problem| problem.at(&outer));
        self
    }
}

/// Gives `None` for an entry that has every member, but not in the specified form.
pub(crate) fn read_entry(
    entry: &Value<'_>,
    problems: &mut Problems,
) -> Result<Option<Entry>, Refusal> {
    match entry.read_exactly::<Entry>() {
        Ok(entry) => {
            entry.check(problems);
            Ok(Some(entry))
        }
        Err(refusal) => {
            entry.read::<LooseEntry>()?;
            problems.push(Problem::unreadable(ProblemCode::Malformed, &refusal));
            Ok(None)
        }
    }
}

/// Refuses what is not CIF/0.3 evidence at all. Anything else is judged.
pub(crate) fn claimed_root<'v>(evidence: &'v Value<'_>) -> Result<&'v str, Refusal> {
    if !evidence.is_object() {
        return Err(evidence.unexpected("an object"));
    }
    let (protocol, root) = (evidence.at("protocol"), evidence.at("evidenceRoot"));
    if protocol.as_str() != Some(PROTOCOL) {
        let found = protocol.as_str().map_or_else(|| protocol.kind().to_owned(), quoted);
        let message = format!("expected {PROTOCOL}, found {found}");
        return Err(Refusal::new(Code::InvalidValue, message).at("protocol"));
    }
    root.as_str().ok_or_else(|| root.unexpected("a string").at("evidenceRoot"))
}

/// Stands for all that an entry says about its evidence, so the two can be matched when apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Mark(Digest);

impl Mark {
    pub fn of_evidence(evidence: &Evidence) -> Self {
        Self(Digest::of(&(
            evidence.evidence_root,
            evidence.scenario_id,
            evidence.reason,
            &evidence.winner_id,
        )))
    }

    pub fn of_entry(entry: &Entry) -> Self {
        Self(Digest::of(&(entry.episode_root, entry.scenario_id, entry.reason, &entry.winner_id)))
    }
}
