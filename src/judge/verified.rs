//! Evidence that is known to be sound, with the grounds under the reserved key of its traces.

use serde::de::DeserializeOwned;

use crate::cif::{
    Evidence, Grade, Outcome, Problem, ProblemCode, Problems, Replay, Revision, Ruling, Story,
    Text, reserved_in,
};
use crate::guard::{Proof, Prover};
use crate::json::{Value, Written};
use crate::measure::{BaselineFindings, Measurement};
use crate::refusal::{Code, Refusal};

#[derive(Clone, Debug)]
pub(crate) enum Grounds {
    Reported,
    Measured(Box<Measurement>),
    Proven(Box<Proof>),
}

/// Whether proofs are made again. Everything else is always checked.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Proofs {
    Recount,
    Trust,
}

/// Evidence that has verified or was just sealed here, with its grounds.
#[derive(Clone, Debug)]
pub(crate) struct VerifiedEvidence {
    evidence: Evidence,
    grounds: Grounds,
}

impl VerifiedEvidence {
    pub fn verify(evidence: Evidence, proofs: Proofs) -> Result<Self, Problems> {
        let mut problems = evidence.check();
        let grounds = match Grounds::read(&evidence) {
            Ok(grounds) if problems.is_empty() => grounds,
            Ok(_) => return Err(problems),
            Err(refusal) => {
                problems.push(Problem::unreadable(ProblemCode::ReservedKeyInvalid, &refusal));
                return Err(problems);
            }
        };
        if let Some(story) = grounds.story().filter(|_| !evidence.candidates.is_empty()) {
            let place = "the number of fixes in baselineReplay.trace";
            problems.compare(
                ProblemCode::ReservedKeyInvalid,
                place,
                &evidence.candidates.len(),
                &story.fixes.len(),
            );
        }
        match &grounds {
            Grounds::Reported => {}
            Grounds::Measured(measurement) => measurement.check(&evidence, &mut problems),
            Grounds::Proven(proof) => {
                proof.check_hashes(&evidence, &mut problems);
                if proofs == Proofs::Recount && problems.is_empty() {
                    Prover::prove_again(proof, &evidence, &mut problems);
                }
            }
        }
        if problems.is_empty() { Ok(Self { evidence, grounds }) } else { Err(problems) }
    }

    /// The grounds are read back from the sealed text, which shows that they can be read later.
    pub fn seal(ruling: Ruling) -> Result<(Self, Written), Refusal> {
        let (evidence, text) = Evidence::seal(ruling);
        Ok((Self { grounds: Grounds::read(&evidence)?, evidence }, text))
    }

    pub fn evidence(&self) -> &Evidence {
        &self.evidence
    }

    pub fn grounds(&self) -> &Grounds {
        &self.grounds
    }

    pub fn measurement(&self) -> Option<&Measurement> {
        if let Grounds::Measured(measurement) = &self.grounds { Some(measurement) } else { None }
    }

    pub fn measured_winner(&self) -> Option<&crate::measure::CandidateFindings> {
        self.measurement()?.winner(self.evidence.outcome())
    }

    pub fn story(&self) -> Option<&Story> {
        self.grounds.story()
    }

    /// The rules that it was decided under. Reported evidence follows the protocol's alone.
    pub fn revision(&self) -> Option<Revision> {
        match &self.grounds {
            Grounds::Reported => None,
            Grounds::Measured(measurement) => Some(measurement.baseline.revision),
            Grounds::Proven(proof) => Some(proof.revision),
        }
    }

    /// Reported evidence seals only a hash of each defense, so it gives no id.
    pub fn baseline_id(&self) -> Option<&Text> {
        match &self.grounds {
            Grounds::Reported => None,
            Grounds::Measured(measurement) => Some(&measurement.baseline.defense_id),
            Grounds::Proven(proof) => Some(&proof.baseline.defense.id),
        }
    }

    /// Gives the winner's id and version, unless the evidence is reported.
    pub fn winner_name(&self) -> Option<(&Text, &Text)> {
        let Outcome::Promoted { position, .. } = self.evidence.outcome() else { return None };
        match &self.grounds {
            Grounds::Reported => None,
            Grounds::Measured(measurement) => measurement
                .candidate(position)
                .map(|candidate| (&candidate.defense_id, &candidate.version)),
            Grounds::Proven(proof) => proof
                .candidate(position)
                .map(|candidate| (&candidate.defense.id, &candidate.defense.version)),
        }
    }

    pub fn grade(&self) -> Grade {
        match self.grounds {
            Grounds::Reported => Grade::Reported,
            Grounds::Measured(_) => Grade::Measured,
            Grounds::Proven(_) => Grade::Proven,
        }
    }
}

impl Grounds {
    fn story(&self) -> Option<&Story> {
        match self {
            Self::Reported => None,
            Self::Measured(measurement) => measurement.baseline.story.as_ref(),
            Self::Proven(proof) => proof.baseline.story.as_ref(),
        }
    }

    fn read(evidence: &Evidence) -> Result<Self, Refusal> {
        let in_baseline = |refusal: Refusal| refusal.at("baselineReplay.trace");
        let details = details(&evidence.baseline_replay).map_err(in_baseline)?;
        let Some((revision, grade, details)) = details else {
            return candidates::<()>(evidence, Grade::Reported).map(|_| Self::Reported);
        };
        let grounds = match grade {
            Grade::Reported => return Err(in_baseline(wrong_grade("measured or proven"))),
            Grade::Measured => {
                let sealed = details.read_exactly().map_err(in_baseline)?;
                let baseline = BaselineFindings::under(revision, sealed);
                let candidates = candidates(evidence, grade)?;
                Self::Measured(Box::new(Measurement { baseline, candidates }))
            }
            Grade::Proven => Self::Proven(Box::new(Proof {
                revision,
                baseline: details.read_exactly().map_err(in_baseline)?,
                candidates: candidates(evidence, grade)?,
            })),
        };
        if grounds.story().is_some() != revision.has_story() {
            let message = format!("expected the members that {revision} has");
            return Err(in_baseline(Refusal::new(Code::ReservedKey, message)));
        }
        Ok(grounds)
    }
}

fn details(replay: &Replay) -> Result<Option<(Revision, Grade, Value<'_>)>, Refusal> {
    let Some((revision, details)) = reserved_in(replay)? else { return Ok(None) };
    let grade = details.at("grade").read_exactly().map_err(|refusal| refusal.at("grade"))?;
    Ok(Some((revision, grade, details)))
}

/// Every sealed replay must be of the baseline's grade, or a claim could hide among proofs.
fn candidates<T: DeserializeOwned>(
    evidence: &Evidence,
    grade: Grade,
) -> Result<Vec<Option<T>>, Refusal> {
    let read = |replay| match details(replay)? {
        None if grade == Grade::Reported => Ok(None),
        Some((_, found, details)) if found == grade && grade != Grade::Reported => {
            details.read_exactly().map(Some)
        }
        _ => Err(wrong_grade(&format!("{grade}, like the baseline's"))),
    };
    let candidates = evidence.candidates.iter().enumerate().map(|(position, record)| {
        let details = record.replay.as_ref().map_or(Ok(None), read);
        details.map_err(|refusal| refusal.at(format_args!("candidates[{position}].replay.trace")))
    });
    candidates.collect()
}

fn wrong_grade(expected: &str) -> Refusal {
    Refusal::new(Code::ReservedKey, format!("expected its grade to be {expected}"))
}
