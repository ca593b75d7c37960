//! A fix that asks to be promoted, from its claim to the Forge's decision.

use std::collections::BTreeSet;

use super::account::Account;
use super::episode::{self, Entrant, Subject};
use super::ledgers::Records;
use crate::change::facts::{ATTACKS_FOLDER, Answer, Pending, Purpose, Version};
use crate::change::rules::{Attacks, Context, Findings, PastFix, Waivers, name_for_variants};
use crate::cif::Text;
use crate::forge::Decision;
use crate::measure::Adoption;
use crate::refusal::quoted_whole;

pub(crate) const NO_MESSAGE: &str = "say with -m what the fix makes true, as in: judge -m \"no path leaves the folder\"; only a fix of a stored attack needs no -m";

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

        if !findings.fails() {
            findings.add_safeguards(&Context {
                purpose: Purpose::Merge,
                ..context.with(Attacks::default())
            })?;
        }
        let adoption = Adoption { commit: Text::fitted(fix.commit.id()), seals_its_tests };
        Ok(Self { findings, adoption: Some((adoption, fix.clone())) })
    }

    /// Gives the decision that comes next in these records.
    pub fn conclude(
        self,
        context: &Context<'_>,
        claim: &Claim,
        records: &Records,
    ) -> Answer<Concluded<'j>> {
        let entrant =
            Entrant { name: Text::fitted("the change"), findings: Ok(&self.findings), rank: 0 };
        let (decision, account) =
            decide(context, claim, records, self.adoption.as_ref(), (&[entrant], 0))?;
        Ok(Concluded {
            decision,
            account,
            findings: self.adoption.is_none().then_some(self.findings),
        })
    }
}

pub(crate) struct Concluded<'c> {
    pub decision: Decision,
    pub account: Account,
    /// These are of the change that the account speaks of, if it speaks of one.
    pub findings: Option<Findings<'c>>,
}

impl Claim {
    /// With none given, the message is that of the stored attacks which the change is judged on.
    fn message_for(&self, findings: &Findings<'_>) -> Answer<Text> {
        let stored = &findings.change.stored_attacks;
        // After a run that did not finish, the change may have been meant for any of them.
        let is_unfinished = findings.tables.iter().any(|table| table.change.trouble.is_some());
        let attacks = findings
            .rows()
            .filter(|row| row.beats_old_code() || (is_unfinished && row.base.failed()));
        let attacks = attacks.map(|row| &row.id.name);
        let messages: BTreeSet<_> = attacks
            .filter_map(|name| Some(&**stored.old.get(name).or(stored.new.get(name))?))
            .collect();
        let joined =
            (!messages.is_empty()).then(|| Text::fitted(&Vec::from_iter(messages).join("; ")));
        self.message.clone().or(joined).ok_or_else(|| Pending::Refused(NO_MESSAGE.to_owned()))
    }

    fn refuse_idle_waivers(&self, entrants: &[Entrant<'_>]) -> Answer<()> {
        let mut cases = Vec::new();
        for findings in entrants.iter().flat_map(|entrant| entrant.findings) {
            // The test may be one that such a run never came to.
            if findings.tables.iter().any(|table| table.base.trouble.is_some()) {
                return Ok(());
            }
            let remembered = findings.standings.iter().map(|standing| &standing.attack.id);
            let names = findings.rows().map(|row| &row.id).chain(remembered).map(|case| &case.name);
            let is_stored = |name: &&Text| name.starts_with(ATTACKS_FOLDER);
            cases.extend(names.clone().filter(is_stored).map(|name| name_for_variants(name)));
            cases.extend(
                names.chain(findings.list.iter().flat_map(|finding| &finding.case)).cloned(),
            );
        }
        let is_idle =
            |waiver: &&String| cases.iter().all(|case| Waivers::reason_in(waiver, case).is_none());
        let advice = "a pattern must match the whole name, with * for any text";
        self.waivers.iter().find(is_idle).map_or(Ok(()), |idle| {
            Err(Pending::Refused(format!(
                "--waive {} matches no test; {advice}",
                quoted_whole(idle)
            )))
        })
    }
}

/// `lead` is the position of the best entrant. If several are rejected, the account speaks of none.
pub(super) fn decide(
    context: &Context<'_>,
    claim: &Claim,
    records: &Records,
    adoption: Option<&(Adoption, PastFix)>,
    (entrants, lead): (&[Entrant<'_>], usize),
) -> Answer<(Decision, Account)> {
    claim.refuse_idle_waivers(entrants)?;
    let leader = entrants.get(lead).and_then(|entrant| entrant.findings.ok());
    let leader = leader.ok_or_else(|| Pending::Refused("no candidate could be tried".into()))?;
    let (message, proposer) = (claim.message_for(leader)?, claim.proposer.clone());
    let subject = Subject { message: message.clone(), proposer, adoption, leader };
    let decision = episode::decide(context, records, subject, entrants)?;

    let is_about_leader = entrants.len() == 1 || decision.winner_id().is_some();
    let mut account = Account::of_decision(leader, &decision, is_about_leader);
    account.claims = vec![message];
    let lesson = decision.verified.measurement().and_then(|sealed| sealed.baseline.lesson.as_ref());
    let (added, retired) =
        lesson.map_or((0, 0), |lesson| (lesson.added.len(), lesson.retired.len()));
    account.remembered_attacks = records.memory().new.len() + added - retired;
    if is_about_leader && adoption.is_none() {
        account.changed_files.clone_from(&leader.change.changed_code_files);
    }
    Ok((decision, account))
}
