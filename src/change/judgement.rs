//! A fix that asks to be promoted, from its claim to the Forge's decision.

use super::account::Account;
use super::decide::Attacks;
use super::episode::EpisodeBuilder;
use super::examination::{Brief, Examined};
use super::finding::Stakes;
use super::job::{Executor, Fault};
use super::ledgers::Records;
use super::plan::{Inquiry, Observations};
use super::policy::{Change, ChangePolicy};
use crate::cif::Text;
use crate::forge::Decision;
use crate::measure::{Adoption, Patterns, SuiteKind};
use crate::refusal::quoted_whole;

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

/// A fix whose runs have all been made, and that only the Forge has yet to decide.
pub struct Judgement<'j> {
    pub(super) policy: &'j ChangePolicy,
    pub(super) change: &'j Change,
    pub(super) message: Text,
    pub(super) proposer: Option<Text>,
    pub(super) are_attacks_inferred: bool,
    pub(super) adoption: Option<(Adoption, super::versions::Commit)>,
    pub(super) examined: Examined,
    pub(super) observations: Observations,
}

impl Claim {
    /// A name may hold a `=` and so may a reason, so each one is tried as the divider.
    fn reason_in(waiver: &str, name: &str) -> Option<Text> {
        let divisions = waiver.rmatch_indices('=').map(|(at, _)| waiver.split_at(at));
        let mut matching = divisions.filter(|(pattern, _)| Patterns::new([pattern]).matches(name));
        matching.find_map(|(_, reason)| reason.strip_prefix('=')?.trim().parse().ok())
    }

    pub(super) fn reason_to_waive(&self, name: &Text) -> Option<Text> {
        self.waivers.iter().find_map(|waiver| Self::reason_in(waiver, name))
    }

    pub(super) fn refuse_idle_waivers(&self, examined: &Examined) -> Result<(), Fault> {
        let remembered = || examined.standings.iter().map(|standing| &standing.attack.id.name);
        let names = || examined.cases().map(|case| &case.id.name).chain(remembered());
        match self.waivers.iter().find(|waiver| names().all(|name| Self::reason_in(waiver, name).is_none())) {
            Some(idle) => Err(format!("--waive {} matches no test; a pattern must match the whole name, with * for any text", quoted_whole(idle)).into()),
            None => Ok(()),
        }
    }
}

impl<'j> Judgement<'j> {
    /// Has `executor` make the runs.
    pub fn gather(
        policy: &'j ChangePolicy,
        change: &'j Change,
        claim: &Claim,
        records: &Records,
        executor: &mut dyn Executor,
    ) -> Result<Self, Fault> {
        let are_inferred = claim.attacks.is_empty()
            && policy.suites_of(SuiteKind::Ordinary).all(|(_, suite)| suite.attacks.is_empty());
        let attacks =
            Attacks { patterns: Patterns::new(&claim.attacks), are_inferred, ..Attacks::default() };
        let brief = Brief {
            attacks,
            waiver: &|name| claim.reason_to_waive(name),
            runs_held_out: true,
            is_thorough: true,
        };
        let mut inquiry = Inquiry::new(policy, change, Stakes::Fix, executor);
        let examined = inquiry.examine(&brief, &claim.attacks, records)?;
        claim.refuse_idle_waivers(&examined)?;
        let (message, proposer, observations) =
            (claim.message.clone(), claim.proposer.clone(), inquiry.observations);
        Ok(Self {
            policy,
            change,
            message,
            proposer,
            are_attacks_inferred: are_inferred,
            adoption: None,
            examined,
            observations,
        })
    }

    /// Gives the decision that comes next in these records, and the account of it.
    pub fn conclude(&self, records: &Records) -> Result<(Decision, Account), Fault> {
        let mut forge = records.forges.new.clone();
        let (episode, runs) =
            EpisodeBuilder::new(self, &records.memory(&self.policy.defense).new).build()?;
        let decision = forge.submit(episode, runs)?;
        let remembered = forge.history().memory.of(&self.policy.defense).len();
        let account = Account::of_judgement(self, &decision, remembered);
        Ok((decision, account))
    }
}
