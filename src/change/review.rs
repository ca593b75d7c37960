//! Reviews a change whose own ledger is only the proposer's word.

use std::collections::{BTreeMap, BTreeSet};

use super::account::Account;
use super::adoption::PastFix;
use super::decide::{Attacks, Ruled};
use super::examination::{Brief, Examined};
use super::finding::{Code, Finding, Stakes, Weight};
use super::job::{Era, Executor, Fault, Job};
use super::ledgers::{Promotion, Records, Stored};
use super::plan::Inquiry;
use super::policy::{Change, ChangePolicy, SettingsEdit};
use super::rows::CaseId;
use super::table::Outcome;
use super::versions::{CodeVersion, OldNew, TestVersion};
use crate::cif::Text;
use crate::json::Digest;
use crate::measure::Role;
use crate::refusal::quoted;

/// Who asks for a review.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    /// `check`, which is the gate.
    Gate { is_approved: bool },
    /// The stop hook. It leaves out the held-out suites, and the runs against luck and variants.
    Reminder,
}

/// Says whether a change may be merged.
pub fn review(
    policy: &ChangePolicy,
    change: &Change,
    stored: OldNew<&Stored>,
    occasion: Occasion,
    executor: &mut dyn Executor,
) -> Result<Account, Fault> {
    let is_approved = occasion == Occasion::Gate { is_approved: true };
    let records = match Records::open(stored) {
        Ok(records) => records,
        Err(refusal) => {
            let finding =
                Finding::new(Code::LedgerBroken, Stakes::Change).because(refusal.to_string());
            return Ok(Account::of_findings(vec![finding], is_approved));
        }
    };
    let (adoptions, fixes): (Vec<_>, Vec<_>) =
        records.added_promotions().partition(|promotion| promotion.adopted().is_some());
    let waivers: BTreeMap<_, _> = records.added_promotions().flat_map(Promotion::waivers).collect();
    let is_gate = occasion != Occasion::Reminder;
    let brief = Brief {
        attacks: attacks_of(&fixes),
        waiver: &|name| waivers.get(name).cloned(),
        runs_held_out: is_gate,
        is_thorough: is_gate && !fixes.is_empty(),
    };
    let stakes = if fixes.is_empty() { Stakes::Change } else { Stakes::Fix };
    let mut inquiry = Inquiry::new(policy, change, stakes, executor);
    let examined = inquiry.examine(&brief, &[], &records)?;
    for fix in &fixes {
        inquiry.hold_promotion(fix, &examined);
    }
    for adoption in adoptions {
        inquiry.adopt_again(adoption)?;
    }
    for (case, _) in inquiry.stale_seals(&records, &examined)? {
        inquiry.note(inquiry.finding(Code::SealStale).about(&case.name));
    }
    inquiry.list_what_needs_approval(&records, &waivers);
    let claims = records.added_promotions().filter_map(Promotion::message).cloned().collect();
    Ok(Account::of_review(change, inquiry.observations, examined, claims, is_approved))
}

/// Says whether a change may be merged that removes a project's whole folder.
pub fn review_removal(occasion: Occasion) -> Account {
    let finding = Finding::new(Code::SettingsChanged, Stakes::Change)
        .because("the project is removed, with all that it remembers");
    Account::of_findings(vec![finding], occasion == Occasion::Gate { is_approved: true })
}

pub(super) fn attacks_of(promotions: &[&Promotion]) -> Attacks {
    let added = || promotions.iter().flat_map(|promotion| promotion.added());
    // A name is all that is sealed of an attack that was remembered already, or only made rarer.
    let listed: BTreeSet<_> = added().map(|attack| attack.name).collect();
    let shown = promotions.iter().flat_map(|promotion| promotion.shown());
    Attacks {
        fingerprints: added().map(|attack| attack.fingerprint).collect(),
        names: shown.filter(|name| !listed.contains(*name)).cloned().collect(),
        ..Attacks::default()
    }
}

/// Gives the cases that show the flaw which this promotion says it fixed.
pub(super) fn evidence_for<'e>(
    promotion: &Promotion,
    examined: &'e Examined,
) -> impl Iterator<Item = &'e Ruled> {
    let added: BTreeSet<_> = promotion.added().map(|attack| attack.fingerprint).collect();
    // What it added to memory is its own. The names may be those of an earlier fix on the branch.
    let adds_what_it_shows =
        promotion.added().any(|attack| promotion.shown().contains(&attack.name));
    examined.cases().filter(move |case| {
        let is_its_own = added.contains(&case.id.fingerprint)
            || (!adds_what_it_shows && promotion.shown().contains(&case.id.name));
        case.shows_flaw() && is_its_own
    })
}

impl Inquiry<'_> {
    /// Every promotion that a change adds must be shown again, or a line could come without its fix.
    fn hold_promotion(&mut self, promotion: &Promotion, examined: &Examined) {
        let finding =
            Finding { fix: promotion.message().cloned(), ..self.finding(Code::PromotionUnshown) };
        if promotion.sealed.as_ref().is_none_or(|sealed| sealed.defense_id != self.policy.defense) {
            let defense = quoted(&self.policy.defense);
            self.note(finding.because(format!(
                "decision {} is not a measured one about {defense}, so it cannot be judged again",
                promotion.index
            )));
        } else if evidence_for(promotion, examined).next().is_none() {
            let cause = "it does not fail on the old code and pass on the new";
            self.note(Finding {
                case: promotion.shown().first().cloned(),
                ..finding.because(cause)
            });
        }
    }

    fn adopt_again(&mut self, promotion: &Promotion) -> Result<(), Fault> {
        let Some((commit, with_its_tests)) = promotion.adopted() else { return Ok(()) };
        let Some(parent) = self.executor.parent(&commit)? else {
            let cause = format!(
                "it adopts {commit}, which is not in the base's history; a shallow clone needs `git fetch --unshallow`"
            );
            self.note(Finding {
                fix: promotion.message().cloned(),
                ..self.finding(Code::PromotionUnshown).because(cause)
            });
            return Ok(());
        };
        let mut own = Inquiry::new(self.policy, self.change, Stakes::Fix, self.executor);
        let examined = own.examine_past_fix(
            &PastFix { commit, parent },
            &attacks_of(&[promotion]),
            with_its_tests,
        )?;
        own.hold_promotion(promotion, &examined);
        let findings = own.observations.findings;
        self.observations.findings.extend(findings);
        Ok(())
    }

    /// Gives each attack whose line was committed with other tests than the ones that are being
    /// checked, and the name that the ledger has for it. Those tests would become the sealed ones.
    pub(super) fn stale_seals(
        &mut self,
        records: &Records,
        examined: &Examined,
    ) -> Result<Vec<(CaseId, CaseId)>, Fault> {
        let mut stale = Vec::new();
        for standing in &examined.standings {
            let Some(case) = &standing.present_as else { continue };
            let id = &standing.attack.id;
            let reseal =
                records.added_reseals().iter().rfind(|reseal| reseal.attack == id.fingerprint);
            let sealing = records
                .added_promotions()
                .filter(|promotion| !matches!(promotion.adopted(), Some((_, true))));
            let marks: Vec<_> = match reseal {
                Some(reseal) => vec![reseal.mark],
                None => sealing
                    .filter(|promotion| promotion.added().any(|added| added == *id))
                    .map(|promotion| promotion.mark)
                    .collect(),
            };
            let shows_flaw = examined.cases().any(|ruled| ruled.id == *case && ruled.shows_flaw());
            for mark in marks {
                if !self.seals_soundly(mark, case, shows_flaw, examined)? {
                    stale.push((case.clone(), id.clone()));
                }
            }
        }
        Ok(stale)
    }

    /// A commit's test will do if it is the new one, or if it too shows the flaw and its fix.
    fn seals_soundly(
        &mut self,
        mark: Digest,
        case: &CaseId,
        shows_flaw: bool,
        examined: &Examined,
    ) -> Result<bool, Fault> {
        let homes = examined
            .suites
            .iter()
            .filter(|suite| suite.cases.iter().any(|ruled| ruled.id == *case));
        for origin in self.executor.origins(mark, Era::Branch)? {
            let tests = TestVersion::At(origin);
            for numbered in homes
                .clone()
                .filter_map(|suite| Some((suite.position, self.policy.suites.get(suite.position)?)))
            {
                let since = self.executor.differences(numbered.0, &tests, &TestVersion::New)?;
                let unit = self.executor.unit_of(numbered.0, &TestVersion::New, &case.name)?;
                if !since.has_helpers
                    && unit.map_or(since.units.is_empty(), |unit| !since.units.contains(&unit))
                {
                    continue;
                }
                let job = Job::new(
                    numbered.0,
                    tests.clone(),
                    CodeVersion::New,
                    self.select(numbered, &tests, [case])?,
                );
                let new = self.executor.run(&job)?;
                let outcome = |results| Outcome::of(case.attempts_in(results, Role::Attack));
                if outcome(&new) != Outcome::Passed {
                    return Ok(false);
                }
                if shows_flaw {
                    let old = self.show_flaw(
                        numbered,
                        &job.on(CodeVersion::Old).again(),
                        &since.files,
                        &new,
                        &|other| other == case,
                    )?;
                    if Outcome::of(case.attempts_in(&old, Role::Attack)) != Outcome::Failed {
                        return Ok(false);
                    }
                } else if self.stakes == Stakes::Change {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    fn list_what_needs_approval(&mut self, records: &Records, waivers: &BTreeMap<Text, Text>) {
        let is_said = |inquiry: &Self, name: &Text| {
            inquiry.observations.findings.iter().any(|finding| {
                finding.weight >= Weight::NeedsApproval && finding.case.as_ref() == Some(name)
            })
        };
        let remembered = records.remembered(&self.policy.defense);
        let about = |code, name: &Text| {
            let fix = remembered
                .iter()
                .find(|attack| attack.id.name == *name)
                .and_then(|attack| attack.fix.clone());
            Finding { fix, ..Finding::new(code, Stakes::Change).about(name) }
        };
        let mut retired: Vec<_> = waivers.iter().collect();
        if !matches!(self.change.settings, SettingsEdit::None) {
            self.note(self.finding(Code::SettingsChanged));
        }
        if let SettingsEdit::Changed(proposed) = &self.change.settings {
            retired.extend(proposed);
        }
        for (name, reason) in retired {
            if !self.policy.retired.contains_key(name) && !is_said(self, name) {
                let is_attack = !waivers.contains_key(name)
                    || remembered.iter().any(|attack| attack.id.name == *name);
                self.note(
                    about(if is_attack { Code::Retired } else { Code::Changed }, name)
                        .waived(reason),
                );
            }
        }
        let inherited = records.memory(&self.policy.defense).old;
        for reseal in records.added_reseals() {
            if let Some(attack) =
                inherited.get(reseal.attack).filter(|attack| !is_said(self, &attack.name))
            {
                self.note(
                    about(Code::Resealed, &attack.name)
                        .because(format!("its test is now {}", quoted(&reseal.name))),
                );
            }
        }
    }
}
