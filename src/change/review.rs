//! Reviews a change whose own ledger is only the proposer's word.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::episode::{Lowering, Selection};
use super::ledgers::{Ledgers, Opened};
use super::trial::{Change, Examiner, Sitting, SuiteKind, Terms, Trial};
use super::wording::describe;
use crate::cif::{Text, Verdict};
use crate::explain::inert;
use crate::measure::{BaselineFindings, Lapse, LapseKind, MAX_NAMES, Patterns, RememberedAttacks};
use crate::measure::{Role, Run, Runs, find_lapses};
use crate::refusal::{Refusal, quoted, quoted_whole};

/// What a review needs besides the base's terms.
pub struct ReviewTerms {
    /// The owner has seen what needs approval.
    pub is_approved: bool,
    pub runs_held_out: bool,
    /// If the change edits the settings, these are the attacks that its own version retires.
    pub changed_settings: Option<BTreeMap<Text, Text>>,
}

/// Whether a change may be merged. It displays as lines of text.
#[derive(Default)]
pub struct Review {
    failures: Vec<String>,
    needs_approval: Vec<String>,
    notes: Vec<String>,
    is_approved: bool,
}

impl Review {
    /// Has `examiner` make the runs that are needed, which may be none.
    pub fn of<E: Examiner>(
        terms: &Terms,
        change: &Change,
        review_terms: &ReviewTerms,
        ledgers: Ledgers<'_>,
        examiner: &mut E,
    ) -> Result<Self, E::Error> {
        let mut review = Self { is_approved: review_terms.is_approved, ..Self::default() };
        if review_terms.changed_settings.is_some() {
            review.needs_approval.push("immune.toml is added, changed or removed.".to_owned());
        }
        let opened = match ledgers.open() {
            Ok(opened) => opened,
            Err(refusal) => return Ok(Self { failures: vec![refusal.to_string()], ..review }),
        };
        review.notes.extend(opened.note_on_unknown(&terms.defense));
        let promotions = review.read_promotions(terms, &opened);
        let waivers: BTreeMap<_, _> = promotions
            .iter()
            .flat_map(|it| it.contract.waivers())
            .map(|it| (it.case.clone(), it.reason.clone()))
            .collect();
        for (name, reason) in waivers.iter().filter(|it| !terms.retired.contains_key(it.0)) {
            review.needs_approval.push(format!(
                "{} is waived: {}.",
                quoted_whole(name),
                quoted_whole(reason)
            ));
        }
        let excuse = |name: &Text| {
            let proposed =
                review_terms.changed_settings.as_ref().and_then(|retired| retired.get(name));
            terms.retired.get(name).or(waivers.get(name)).or(proposed).cloned()
        };

        let mut trial = Trial::new(terms, change, review_terms.runs_held_out);
        let [inherited, remembered] =
            [&opened.base, &opened.current].map(|it| it.history().memory.of(&terms.defense));
        if let Some(last) = promotions.last() {
            trial.gather_all(examiner)?;
            review.judge_again(&trial, last, &opened, &excuse)?;
        } else {
            if !inherited.is_empty() {
                let sittings = [Sitting::OLD_TESTS_AFTER, Sitting::AFTER];
                trial.gather(
                    examiner,
                    &[
                        (SuiteKind::Ordinary, &sittings),
                        (SuiteKind::Canary, trial.canary_sittings()),
                    ],
                )?;
                review.fail_for(trial.silent_canaries());
            }
            if trial.code_changed() {
                trial.gather(
                    examiner,
                    &[(SuiteKind::HeldOut, &[Sitting::BEFORE, Sitting::OLD_TESTS_AFTER])],
                )?;
                review.fail_for(trial.failing_held_out_suites(false));
            }
        }
        review.hold_to_memory(&trial, [&inherited, &remembered], &excuse)?;
        Ok(review)
    }

    /// Whether the change may be merged.
    pub fn passes(&self) -> bool {
        self.failures.is_empty() && (self.is_approved || self.needs_approval.is_empty())
    }

    fn fail_for(&mut self, cases: Vec<(Text, String)>) {
        self.failures
            .extend(cases.iter().map(|(name, why)| format!("{}: {why}.", quoted_whole(name))));
    }

    /// A promotion that no suite here could have made cannot be judged again, and so fails.
    fn read_promotions<'o>(
        &mut self,
        terms: &Terms,
        opened: &'o Opened,
    ) -> Vec<&'o BaselineFindings> {
        let (defense, mut promotions) = (&terms.defense, Vec::new());
        for (index, decision) in &opened.added {
            let winner_id = decision.winner_name().map(|(id, _)| id);
            let is_ours = [decision.baseline_id(), winner_id] == [Some(defense); 2];
            match decision.measurement().filter(|_| is_ours) {
                Some(measurement) => promotions.push(&measurement.baseline),
                None => self.failures.push(format!(
                    "Promotion {index} is not a measured decision about {}, so it cannot be judged again.",
                    quoted(defense)
                )),
            }
        }
        promotions
    }

    fn judge_again(
        &mut self,
        trial: &Trial<'_>,
        last: &BaselineFindings,
        opened: &Opened,
        excuse: &dyn Fn(&Text) -> Option<Text>,
    ) -> Result<(), Refusal> {
        let mut forge = opened.base.clone();
        let inherited = forge.history().memory.of(&trial.terms.defense);
        // Its attacks are those that it added to memory, and any remembered one that it fixed again.
        let remembered = opened.current.history().memory.of(&trial.terms.defense);
        let fixed_again =
            remembered.iter().filter(|it| last.leaking.names.contains(&it.1.name)).map(|it| it.0);
        let added =
            last.lesson.iter().flat_map(|update| &update.added).map(|attack| attack.fingerprint);
        let selection = Selection {
            patterns: Patterns::default(),
            fingerprints: added.chain(fixed_again).collect(),
            infers: false,
        };

        let mut lowering = Lowering::new(trial, &selection, &inherited, excuse);
        let failures = std::mem::take(&mut lowering.failures);
        let property = last
            .story
            .as_ref()
            .map_or_else(|| Text::fitted("the last promotion holds"), |it| it.property.clone());
        let (episode, runs) = lowering.into_episode(property)?;
        let decision = forge.submit(episode, runs)?;
        let account = describe(&decision, trial, &failures);
        if decision.verdict() == Verdict::Promoted {
            self.notes.push(format!(
                "The last promotion holds when it is judged again. {}",
                account.heading
            ));
        } else {
            self.failures.push(format!(
                "The last promotion does not hold when it is judged again. {}",
                account.heading
            ));
            self.failures.extend(account.causes);
        }
        Ok(())
    }

    fn hold_to_memory(
        &mut self,
        trial: &Trial<'_>,
        [inherited, remembered]: [&RememberedAttacks; 2],
        excuse: &dyn Fn(&Text) -> Option<Text>,
    ) -> Result<(), Refusal> {
        let under_new_exam = attack_runs(trial, Sitting::AFTER)?;
        let mut lapses = find_lapses(inherited, &under_new_exam);
        lapses.extend(find_lapses(remembered, &under_new_exam));
        // An attack may be dropped with a reason, but one that is seen to get through is never excused.
        lapses.retain(|lapse| lapse.kind == LapseKind::Reopened || excuse(&lapse.name).is_none());
        let lapses: BTreeSet<_> = lapses.into_iter().collect();
        self.failures.extend(listed(lapses.iter(), "new"));

        let kinds: BTreeMap<_, _> = lapses.iter().map(|lapse| (&lapse.name, lapse.kind)).collect();
        let (under_both_exams, under_old_exam): (Vec<_>, Vec<_>) =
            find_lapses(inherited, &attack_runs(trial, Sitting::OLD_TESTS_AFTER)?)
                .into_iter()
                .filter(|lapse| excuse(&lapse.name).is_none())
                .partition(|lapse| kinds.contains_key(&lapse.name));
        self.needs_approval.extend(listed(under_old_exam.iter(), "base's"));
        // A change that undoes a fix often drops its test too, and only the base's tests show that.
        let hidden: Vec<_> = under_both_exams
            .iter()
            .filter(|it| it.kind == LapseKind::Reopened && kinds.get(&it.name) != Some(&it.kind))
            .collect();
        self.failures.extend(listed(hidden.iter().copied(), "base's"));

        if hidden.is_empty() && lapses.iter().any(|lapse| lapse.kind != LapseKind::Reopened) {
            self.notes.push("To rename or drop a remembered attack, give its name and a reason under [retired] in immune.toml.".to_owned());
        } else if lapses.is_empty() {
            let kept = remembered.iter().filter(|it| excuse(&it.1.name).is_none()).count();
            self.notes.push(format!(
                "Remembered attacks that are present and stopped under the new tests: {kept}."
            ));
        }
        Ok(())
    }
}

fn attack_runs(trial: &Trial<'_>, sitting: Sitting) -> Result<Runs, Refusal> {
    let mut runs = Runs::default();
    for results in trial.suites(SuiteKind::Ordinary).map(|suite| trial.results(suite, sitting)) {
        let cases = results
            .cases
            .iter()
            .filter_map(|(fingerprint, case)| Some(case.to_case(*fingerprint, case.as_attack?)));
        runs.add(Run::new(
            Role::Attack,
            Text::fitted("new"),
            results.is_finished(),
            cases.collect(),
        ))?;
    }
    Ok(runs)
}

fn listed<'l>(lapses: impl ExactSizeIterator<Item = &'l Lapse>, exam: &str) -> Vec<String> {
    let more = lapses.len().checked_sub(MAX_NAMES + 1).map(|it| format!("So are {} more.", it + 1));
    lapses
        .take(MAX_NAMES)
        .map(|lapse| format!("Under the {exam} tests, {lapse}."))
        .chain(more)
        .collect()
}

impl fmt::Display for Review {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let heading = match (self.failures.is_empty(), self.passes()) {
            (false, _) => "FAILED: this change may not be merged as it is.",
            (true, false) => "NEEDS APPROVAL: the owner must look at this, and pass --approved.",
            (true, true) => "PASSED: this change reopens nothing, and its ledger holds.",
        };
        writeln!(formatter, "{heading}")?;
        let approval = if self.is_approved { "approved" } else { "needs approval" };
        for (label, lines) in
            [("fails", &self.failures), (approval, &self.needs_approval), ("note", &self.notes)]
        {
            lines.iter().try_for_each(|line| writeln!(formatter, "  {label}: {}", inert(line)))?;
        }
        Ok(())
    }
}
