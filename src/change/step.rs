//! The one way in: a request and the facts so far give the next jobs, or the answer.

use std::collections::BTreeSet;

use super::facts::{
    Answer, AttackTraits, Change, ChangePolicy, Code, Facts, Finding, Jobs, OldNew, Pending,
    Promotion, Purpose,
};
use super::records::{
    self, Account, Candidate, Claim, Concluded, Judgement, NO_MESSAGE, Records, Stored,
};
use super::rules::{Attacks, Context, Occasion, PastFix, Waivers, new_attack, trial};
use super::view::{add_hints, sandbox_notes};
use crate::cif::Text;
use crate::refusal::Refusal;

pub enum Command<'c> {
    /// Is the change a fix?
    Judge(&'c Claim),
    /// Which of these is the fix?
    Choose(&'c Claim, &'c [Candidate]),
    /// Do the settings work on the project as it is?
    Try,
    /// Does the stored attack of this name show a flaw in the change's code?
    Attack(&'c Text),
    /// Does this fix from the past still hold?
    Adopt(&'c Claim, &'c PastFix),
    /// May the change be merged?
    Check { occasion: Occasion, is_approved: bool },
    /// What should `.immune/` hold? These are the lines that the branch's commits added to it.
    Sync { earlier: &'c [u8] },
}

pub struct Request<'r> {
    command: &'r Command<'r>,
    policy: &'r ChangePolicy,
    change: &'r Change,
    stored: OldNew<&'r Stored>,
    records: Result<Records, Refusal>,
}

pub enum Step {
    Need(Jobs),
    Done(Box<Done>),
    /// The input is bad, and nothing is decided.
    Refused(String),
}

pub struct Done {
    pub account: Account,
    /// What `.immune/` should now hold.
    pub stored: Stored,
    /// What `sync` did, a sentence for each thing.
    pub steps: Vec<String>,
    /// What is to be stored with a new attack.
    pub traits: AttackTraits,
}

impl<'r> Request<'r> {
    pub fn new(
        command: &'r Command<'r>,
        policy: &'r ChangePolicy,
        change: &'r Change,
        stored: OldNew<&'r Stored>,
    ) -> Self {
        Self { command, policy, change, stored, records: Records::open(stored) }
    }
}

/// It keeps no state, so the caller adds the jobs' results to the facts and asks again.
pub fn step(request: &Request<'_>, facts: &Facts) -> Step {
    match answer(request, facts) {
        Ok(done) => Step::Done(done.into()),
        Err(Pending::Refused(cause)) => Step::Refused(cause),
        Err(Pending::Need(mut jobs)) => {
            let mut seen = BTreeSet::new();
            for list in [&mut jobs.needed, &mut jobs.likely] {
                list.retain(|job| seen.insert(job.clone()));
            }
            Step::Need(jobs)
        }
    }
}

fn answer(request: &Request<'_>, facts: &Facts) -> Answer<Done> {
    let Request { command, policy, change, stored, records } = request;
    let remembered = records.as_ref().map(Records::remembered).unwrap_or_default();
    let context = Context {
        policy,
        change,
        facts,
        purpose: Purpose::Fix,
        occasion: Occasion::Gate,
        attacks: Attacks::default(),
        waivers: &Waivers::default(),
        remembered: &remembered,
    };
    let unchanged = |account| Done {
        account,
        stored: stored.new.clone(),
        steps: Vec::new(),
        traits: AttackTraits::default(),
    };
    match (command, records) {
        (Command::Try, _) => {
            let findings = trial::findings(&context)?;
            let mut account = Account::of_rules(&findings, false);
            add_hints(&mut account, &context, Some(&findings))?;
            Ok(unchanged(account))
        }
        (Command::Sync { earlier }, _) => Ok(match records::sync(&context, *stored, earlier)? {
            Ok((stored, steps)) => {
                Done { stored, steps, ..unchanged(Account::of_findings(Vec::new(), false)) }
            }
            Err(account) => unchanged(Account { is_of_sync: true, ..*account }),
        }),
        (&&Command::Check { occasion, is_approved }, Ok(records)) => {
            let context =
                &Context { occasion, waivers: &Waivers::of(records.added_promotions()), ..context };
            let findings = records::review(context, records)?;
            let mut account = Account::of_rules(&findings, is_approved);
            account.claims =
                records.added_promotions().filter_map(Promotion::message).cloned().collect();
            account.changed_files.clone_from(&change.changed_code_files);
            add_hints(&mut account, context, Some(&findings))?;
            Ok(unchanged(account))
        }
        (&&Command::Check { is_approved, .. }, Err(refusal)) => {
            let finding =
                Finding::new(Code::LedgerBroken, Purpose::Merge).because(refusal.to_string());
            Ok(unchanged(Account::of_findings(vec![finding], is_approved)))
        }
        (_, Err(refusal)) => Err(Pending::Refused(refusal.to_string())),
        (Command::Attack(name), _) => {
            let (mut findings, traits) = new_attack::trial(&context, name)?;
            // A script that fails only at the sandbox would pass for a flaw that no fix can stop.
            let said = findings.first().and_then(|finding| finding.detail.clone());
            findings.extend(sandbox_notes(&context, said.as_deref().into_iter()));
            Ok(Done { traits, ..unchanged(Account::of_new_attack(findings)) })
        }
        (
            Command::Judge(claim) | Command::Choose(claim, _) | Command::Adopt(claim, _),
            Ok(records),
        ) => {
            let (is_adoption, stored) =
                (matches!(command, Command::Adopt(..)), &change.stored_attacks);
            if claim.message.is_none() && stored.old.is_empty() && stored.new.is_empty() {
                return Err(Pending::Refused(NO_MESSAGE.to_owned()));
            }
            let names_none =
                is_adoption || context.ordinary_suites().all(|(_, suite)| suite.attacks.is_empty());
            let attacks = Attacks {
                patterns: claim.attacks.clone(),
                are_inferred: claim.attacks.is_empty() && names_none,
                seeks_stored: claim.attacks.is_empty() && !is_adoption,
                messages: claim.message.iter().cloned().collect(),
                ..Attacks::default()
            };
            let waivers = &Waivers { written: claim.waivers.clone(), ..Waivers::default() };
            let context = &Context { attacks, waivers, ..context };
            let Concluded { decision, mut account, findings } = match command {
                Command::Choose(_, candidates) => {
                    records::choose(context, claim, candidates, records)
                }
                Command::Adopt(_, fix) => {
                    Judgement::of_past_fix(context, fix)?.conclude(context, claim, records)
                }
                _ => Judgement::of_change(context)?.conclude(context, claim, records),
            }?;
            add_hints(&mut account, context, findings.as_ref())?;
            let mut done = unchanged(account);
            done.stored.append(&decision.to_string());
            Ok(done)
        }
    }
}
