//! A fix that asks to be promoted, from its claim to the Forge's decision.

use super::account::Account;
use super::episode::Episode;
use super::ledgers::Records;
use crate::change::facts::{Answer, Code, Pending, Purpose, Version};
use crate::change::rules::{Attacks, Context, Findings, PastFix, Waivers};
use crate::cif::Text;
use crate::forge::Decision;
use crate::measure::Adoption;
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
pub(crate) struct Judgement<'j> {
    pub(super) findings: Findings<'j>,
    pub(super) adoption: Option<(Adoption, PastFix)>,
}

impl<'j> Judgement<'j> {
    pub fn of_change(context: &Context<'j>) -> Answer<Self> {
        Ok(Self { findings: Findings::of_change(context)?, adoption: None })
    }

    /// A past fix's tests are tried as it wrote them, and if they no longer fit, as they are today.
    pub fn of_past_fix(context: &Context<'j>, fix: &PastFix) -> Answer<Self> {
        let mut findings = Findings::of_past_fix(context, fix, &Version::At(fix.commit.clone()))?;
        let mut attacks = Attacks { are_inferred: false, ..context.attacks.clone() };
        attacks.fingerprints.extend(
            findings.rows().filter(|row| row.beats_old_code()).map(|row| row.id.fingerprint),
        );
        let mut seals_its_tests = true;
        if findings.fails() && (!attacks.fingerprints.is_empty() || !context.attacks.are_inferred) {
            let with_todays =
                Findings::of_past_fix(&context.with(attacks), fix, context.new_version())?;
            if !with_todays.fails() {
                (findings, seals_its_tests) = (with_todays, false);
            }
        }

        // Today's tests may fail for reasons that are no concern of this fix.
        let today = Findings::of_change(&Context {
            purpose: Purpose::Merge,
            ..context.with(Attacks::default())
        })?;
        let safeguards = [Code::CanarySilent, Code::HeldOutFails, Code::Unconfined];
        let counts = today
            .list
            .into_iter()
            .filter(|finding| finding.fix.is_some() || safeguards.contains(&finding.code));
        findings.list.extend(counts);
        (findings.standings, findings.suites) = (today.standings, today.suites);
        let adoption = Adoption { commit: Text::fitted(fix.commit.id()), seals_its_tests };
        Ok(Self { findings, adoption: Some((adoption, fix.clone())) })
    }

    /// Gives the decision that comes next in these records, and the account of it.
    pub fn conclude(
        &self,
        context: &Context<'_>,
        claim: &Claim,
        records: &Records,
    ) -> Answer<(Decision, Account)> {
        let remembered = self.findings.standings.iter().map(|standing| &standing.attack.id);
        let cases: Vec<_> = self.findings.rows().map(|row| &row.id).chain(remembered).collect();
        let is_idle = |waiver: &&String| {
            cases.iter().all(|case| Waivers::reason_in(waiver, &case.name).is_none())
        };
        if let Some(idle) = claim.waivers.iter().find(is_idle) {
            let advice = "a pattern must match the whole name, with * for any text";
            return Err(Pending::Refused(format!(
                "--waive {} matches no test; {advice}",
                quoted_whole(idle)
            )));
        }
        let (mut forge, defense) = (records.forges.new.clone(), &context.policy.defense);
        let episode = Episode::new(context, &self.findings, &records.memory(defense).new);
        let (submission, runs) = episode.submission(
            context,
            (&claim.message, claim.proposer.as_ref()),
            self.adoption.as_ref(),
        )?;
        let decision = forge.submit(submission, runs)?;
        let mut account = Account::of_decision(&self.findings, &decision);
        account.claims = vec![claim.message.clone()];
        account.remembered_attacks = forge.history().memory.of(defense).len();
        if self.adoption.is_none() {
            account.changed_files.clone_from(&context.change.changed_code_files);
        }
        Ok((decision, account))
    }
}
