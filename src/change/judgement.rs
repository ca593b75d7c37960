//! Judges a change that is said to fix a flaw.

use std::collections::BTreeSet;

use super::episode::{Lowering, Selection};
use super::ledgers::Ledgers;
use super::trial::{Change, Examiner, Sitting, SuiteKind, Terms, Trial};
use super::wording::describe;
use crate::cif::Text;
use crate::forge::Decision;
use crate::measure::Patterns;
use crate::refusal::Refusal;

/// What the proposer says about the change.
pub struct Claim {
    /// What holds now, and did not before.
    pub message: Text,
    /// Patterns over the names of the attacks.
    pub attacks: Vec<String>,
    /// Each is `PATTERN=REASON`.
    pub waivers: Vec<String>,
    pub proposer: Option<Text>,
}

/// A change whose runs have all been made.
pub struct Judgement<'j> {
    trial: Trial<'j>,
    claim: &'j Claim,
}

impl Claim {
    /// A name may hold a `=` and so may a reason, so each one is tried as the divider.
    fn reason_to_waive(&self, name: &Text) -> Option<Text> {
        let divisions = self
            .waivers
            .iter()
            .flat_map(|waiver| waiver.rmatch_indices('=').map(|(at, _)| waiver.split_at(at)));
        let mut matching = divisions.filter(|(pattern, _)| Patterns::new([pattern]).matches(name));
        matching.find_map(|(_, reason)| reason.strip_prefix('=')?.trim().parse().ok())
    }
}

impl<'j> Judgement<'j> {
    /// Has `examiner` make the runs.
    pub fn gather<E: Examiner>(
        terms: &'j Terms,
        change: &'j Change,
        claim: &'j Claim,
        examiner: &mut E,
    ) -> Result<Self, E::Error> {
        let mut trial = Trial::new(terms, change, true);
        trial.gather_all(examiner)?;
        let makes_no_difference = trial.agree(Sitting::NEW_TESTS_BEFORE, Sitting::AFTER)
            && trial.agree(Sitting::BEFORE, Sitting::OLD_TESTS_AFTER);
        let has_results = trial
            .suites(SuiteKind::Ordinary)
            .all(|it| trial.results(it, Sitting::AFTER).is_finished());
        if trial.code_changed() && makes_no_difference && has_results {
            trial.gather(examiner, &[(SuiteKind::Ordinary, &[Sitting::WITHOUT_CODE])])?;
        }
        Ok(Self { trial, claim })
    }

    /// Gives the decision that comes next in the ledger, and its explanation as lines of text.
    pub fn conclude(&self, ledgers: Ledgers<'_>) -> Result<(Decision, String), Refusal> {
        let (terms, claim) = (self.trial.terms, self.claim);
        let mut forge = ledgers.open()?.current;
        let remembered = forge.history().memory.of(&terms.defense);
        let infers =
            claim.attacks.is_empty() && terms.suites.iter().all(|it| it.attacks.is_empty());
        let selection = Selection {
            patterns: Patterns::new(&claim.attacks),
            fingerprints: BTreeSet::new(),
            infers,
        };
        let names: BTreeSet<_> = remembered.iter().map(|it| &it.1.name).collect();
        let excuse = |name: &Text| {
            let retirement = terms.retired.get(name).filter(|_| names.contains(name));
            retirement.cloned().or_else(|| claim.reason_to_waive(name))
        };
        let mut lowering = Lowering::new(&self.trial, &selection, &remembered, &excuse);
        let failures = std::mem::take(&mut lowering.failures);
        let (mut episode, runs) = lowering.into_episode(claim.message.clone())?;
        (episode.proposer, episode.attacks_inferred) = (claim.proposer.clone(), infers);
        let decision = forge.submit(episode, runs)?;
        let explanation = describe(&decision, &self.trial, &failures);
        Ok((decision, explanation.to_string()))
    }
}
