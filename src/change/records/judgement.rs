//! A fix that asks to be promoted, from its claim to the Forge's decision.

use std::collections::BTreeSet;

use super::account::Account;
use super::episode::Episode;
use super::ledgers::Records;
use super::submission::Draft;
use crate::change::facts::{Answer, Code, Pending, Purpose, Version};
use crate::change::rules::{Attacks, Context, Findings, PastFix, Waivers};
use crate::cif::Text;
use crate::forge::Decision;
use crate::measure::Adoption;
use crate::refusal::quoted_whole;

pub(crate) const NO_MESSAGE: &str =
    "the change stops no stored attack, so say with -m what holds now";

/// What the proposer says about the change.
pub struct Claim {
    /// What holds now, and did not before.
    pub message: Option<Text>,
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
        let safeguards =
            [Code::CanarySilent, Code::HeldOutFails, Code::Unconfined, Code::SharedNetwork];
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
        refuse_idle_waivers(claim, [&self.findings])?;
        let message = claim.message_for(context, &self.findings)?;
        let episode =
            Episode::new(context, &self.findings, &records.memory(&context.policy.defense).new);
        let mut draft = Draft::new(
            context,
            &self.findings,
            &episode,
            (&message, claim),
            self.adoption.as_ref(),
        )?;
        draft.add((0, &Text::fitted("the change")), context.change, episode, true)?;
        let (decision, mut account) = decide(draft, context, &self.findings, records)?;
        account.changed_files.retain(|_| self.adoption.is_none());
        Ok((decision, account))
    }
}

impl Claim {
    /// With none given, the message is that of the stored attacks which the change is judged on.
    pub(super) fn message_for(
        &self,
        context: &Context<'_>,
        findings: &Findings<'_>,
    ) -> Answer<Text> {
        let stored = &context.change.stored_attacks;
        let attacks = findings.rows().filter(|row| row.beats_old_code()).map(|row| &row.id.name);
        let messages: BTreeSet<_> = attacks
            .filter_map(|name| Some(&**stored.old.get(name).or(stored.new.get(name))?))
            .collect();
        let joined =
            (!messages.is_empty()).then(|| Text::fitted(&Vec::from_iter(messages).join("; ")));
        self.message.clone().or(joined).ok_or_else(|| Pending::Refused(NO_MESSAGE.to_owned()))
    }
}

pub(super) fn refuse_idle_waivers<'f>(
    claim: &Claim,
    findings: impl IntoIterator<Item = &'f Findings<'f>>,
) -> Answer<()> {
    let mut cases = Vec::new();
    for findings in findings {
        let remembered = findings.standings.iter().map(|standing| &standing.attack.id);
        cases.extend(findings.rows().map(|row| &row.id).chain(remembered));
    }
    let is_idle = |waiver: &&String| {
        cases.iter().all(|case| Waivers::reason_in(waiver, &case.name).is_none())
    };
    let advice = "a pattern must match the whole name, with * for any text";
    claim.waivers.iter().find(is_idle).map_or(Ok(()), |idle| {
        Err(Pending::Refused(format!("--waive {} matches no test; {advice}", quoted_whole(idle))))
    })
}

pub(super) fn decide(
    Draft { submission, runs, .. }: Draft,
    context: &Context<'_>,
    findings: &Findings<'_>,
    records: &Records,
) -> Answer<(Decision, Account)> {
    let (mut forge, claim) =
        (records.forges.new.clone(), submission.scenario.expected_security_property.clone());
    let decision = forge.submit(submission, runs)?;
    let mut account = Account::of_decision(findings, &decision);
    account.claims = vec![claim];
    account.remembered_attacks = forge.history().memory.of(&context.policy.defense).len();
    account.changed_files.clone_from(&context.change.changed_code_files);
    Ok((decision, account))
}
