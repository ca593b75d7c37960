//! Counts a suite's failures before and after a change, and holds them to the owner's bound.

use std::collections::BTreeMap;

use serde::Serialize;

use super::finding::{Code, Stakes};
use super::plan::Inquiry;
use super::policy::Suite;
use super::results::{CaseResult, Results};
use super::table::Four;
use super::versions::OldNew;
use crate::cif::Text;
use crate::measure::{Failing, Rate, Role};

/// The failures among the samples of one category.
#[derive(Clone, Serialize)]
pub(super) struct CategoryRate {
    pub suite: Text,
    pub category: Text,
    pub failing: OldNew<Failing>,
}

/// An attempt that erred counts as failing, and one that was skipped does not count.
pub(super) fn failing<'c>(cases: impl Iterator<Item = &'c CaseResult>, role: Role) -> Failing {
    cases.map(|case| case.attempts(role)).fold(Failing::default(), |sum, attempts| Failing {
        failing: sum.failing + attempts.failed + attempts.errors(),
        of: sum.of + attempts.total() - attempts.skipped,
    })
}

fn role_of(suite: &Suite) -> Role {
    if suite.attacks.is_empty() { Role::Regression } else { Role::Attack }
}

pub(super) fn rate(suite: &Suite, results: &Four<Results>) -> Rate {
    let count = |run: &Results| failing(run.cases.values(), role_of(suite));
    Rate {
        after: count(&results.new_tests.new),
        after_on_old_cases: count(&results.old_tests.new),
        before: count(&results.new_tests.old),
        bound: suite.max_failing,
        holds_attacks: !suite.attacks.is_empty(),
        suite: suite.name.clone(),
        tolerated: 0,
    }
}

pub(super) fn by_category(suite: &Suite, results: &OldNew<Results>) -> Vec<CategoryRate> {
    let mut samples = BTreeMap::<_, OldNew<Vec<_>>>::new();
    for (fingerprint, case) in &results.new.cases {
        let Some(category) = &case.category else { continue };
        let of_category = samples.entry(category).or_default();
        of_category.old.extend(results.old.cases.get(fingerprint));
        of_category.new.push(case);
    }
    let rates = samples.into_iter().map(|(category, cases)| CategoryRate {
        suite: suite.name.clone(),
        category: category.clone(),
        failing: cases.map(|cases| failing(cases.iter().copied(), role_of(suite))),
    });
    rates.collect()
}

impl Inquiry<'_> {
    pub(super) fn hold_to_bound(&mut self, rate: Rate) {
        // A change that is no fix need not mend a rate that was over its bound already.
        let is_inherited = self.stakes == Stakes::Change
            && !rate.held_before()
            && rate.after.failing <= rate.before.failing;
        if let Some((count, bound)) = rate.excess().zip(rate.bound).filter(|_| !is_inherited) {
            let whose = if count == rate.after { "its" } else { "the base's" };
            let cause = format!(
                "{} of {whose} {} fail, and `max-failing` is {bound}",
                count.failing, count.of
            );
            self.note(self.finding(Code::OverBound).within(&rate.suite).because(cause));
        }
        self.observations.rates.push(rate);
    }
}
