//! Runs the attacks that a fix has stopped again, so that no promotion rests on chance.

use std::collections::BTreeSet;

use super::{Inquiry, Numbered};
use crate::change::finding::Code;
use crate::change::job::{Fault, Job, Selection};
use crate::change::policy::Narrowing;
use crate::change::results::{Observed, Results};
use crate::change::rows::CaseId;
use crate::change::table::Outcome;
use crate::change::versions::{CodeVersion, OldNew};
use crate::measure::{Attempts, Role, p_value};

const MAX_REPEAT: u64 = 1000;
/// More names than this would make a long command, and save little.
const MAX_RUN_BY_NAME: usize = 50;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::change) enum Side {
    Old,
    New,
}

impl Side {
    pub const EACH_TWICE: &[Self] = &[Self::New, Self::New, Self::Old, Self::Old];
}

/// The attempts at each attack, in the attacks' order.
type Seen = Vec<OldNew<Attempts>>;

fn is_steady(seen: &OldNew<Attempts>) -> bool {
    seen.old.failed == seen.old.total() && Outcome::of(seen.new) == Outcome::Passed
}

/// Says how many repeats would show, with some room, that these rates differ.
pub(in crate::change) fn repeats_to_settle(seen: OldNew<Attempts>, significance: f64) -> String {
    let settles = |repeats: &u64| {
        let expected = seen.map(|attempts| {
            let failed = (attempts.failed * repeats).div_ceil(attempts.measured().max(1));
            Attempts { failed, passed: repeats - failed, ..Attempts::default() }
        });
        p_value(expected.old, expected.new) <= significance / 5.0
    };
    let tries = format!(
        "it got through {} of {} attempts on the old code, and {} of {} on the new",
        seen.old.failed,
        seen.old.total(),
        seen.new.failed,
        seen.new.total()
    );
    let bound =
        if seen.new.failed > 0 { ", with a `max-failing` that allows the rest" } else { "" };
    match (2..=MAX_REPEAT).find(settles) {
        Some(repeats) => format!(
            "{tries}; at these rates, `repeat = {repeats}` in its suite would settle it{bound}"
        ),
        None => format!(
            "{tries}; at these rates no number of repeats shows a gain, and `repeat = 100` in its suite would measure them"
        ),
    }
}

impl Inquiry<'_> {
    /// `on_old_code` is the job that showed the attacks' flaw, and `edited` the test files that
    /// came with the fix.
    pub(in crate::change) fn rule_out_luck(
        &mut self,
        numbered @ (position, suite): Numbered<'_>,
        on_old_code: &Job,
        edited: &BTreeSet<String>,
        attacks: &[CaseId],
        order: &[Side],
    ) -> Result<(), Fault> {
        let least = self.select(numbered, &on_old_code.tests, attacks)?;
        let mut run = |selection: &Selection, order| {
            let job = on_old_code.selecting(selection.clone()).again();
            self.run_attacks(numbered, &job, edited, attacks, order)
        };
        let rounds = match &least {
            Selection::Units(units)
                if suite.narrowing == Narrowing::Cases && attacks.len() <= MAX_RUN_BY_NAME =>
            {
                let names = attacks.iter().map(|attack| attack.name.clone()).collect();
                let alone = Selection::Cases { units: units.clone(), names };
                let first = run(&alone, order)?;
                if first.iter().all(is_steady) {
                    return Ok(());
                }
                // A test that needs those before it does the same each time that it runs without them.
                match run(&alone, order)? {
                    second if second == first => vec![run(&least, Side::EACH_TWICE)?],
                    second => vec![first, second],
                }
            }
            _ => vec![run(&least, order)?],
        };

        for (number, attack) in attacks.iter().enumerate() {
            let mut seen = OldNew { old: Attempts::FAILED, new: Attempts::PASSED };
            for more in rounds.iter().filter_map(|round| round.get(number)) {
                seen.old += more.old;
                seen.new += more.new;
            }
            if !is_steady(&seen) {
                let advice = repeats_to_settle(seen, self.policy.significance());
                let finding = self.finding(Code::NotDeterministic).about(&attack.name);
                self.note(finding.within(&suite.name).because(advice));
                self.executor.forget(position);
            }
        }
        Ok(())
    }

    fn run_attacks(
        &mut self,
        numbered: Numbered<'_>,
        on_old_code: &Job,
        edited: &BTreeSet<String>,
        attacks: &[CaseId],
        order: &[Side],
    ) -> Result<Seen, Fault> {
        let mut stopped = Results::default();
        for attack in attacks {
            stopped.add(Observed::new(&attack.name, attack.fingerprint, Outcome::Passed));
        }
        let mut seen: Seen = vec![OldNew::default(); attacks.len()];
        for side in order {
            let results = match side {
                Side::Old => self.show_flaw(numbered, on_old_code, edited, &stopped, &|_| true)?,
                Side::New => self.executor.run(&on_old_code.on(CodeVersion::New))?,
            };
            for (attack, seen) in attacks.iter().zip(&mut seen) {
                let case = attack.find(&results);
                let attempts =
                    case.as_ref().map_or(Attempts::UNMEASURED, |case| case.attempts(Role::Attack));
                match side {
                    Side::Old if case.is_some_and(|case| case.crashed) => {
                        seen.old += Attempts::FAILED
                    }
                    Side::Old => seen.old += attempts,
                    Side::New => seen.new += attempts,
                }
            }
        }
        Ok(seen)
    }
}
