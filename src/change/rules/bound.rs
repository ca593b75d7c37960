//! Counts a suite's failures before and after a change, and holds them to the owner's bound.

use std::collections::BTreeMap;

use serde::Serialize;

use super::context::{Context, Occasion};
use super::row::Table;
use crate::change::facts::{CaseResult, Code, Finding, Narrowing, OldNew, Results, Suite};
use crate::cif::Text;
use crate::measure::{Failing, Names, Rate, Role};

/// The failures among the samples of one category.
#[derive(Clone, Serialize)]
pub(crate) struct CategoryRate {
    pub suite: Text,
    pub category: Text,
    pub failing: OldNew<Failing>,
}

/// An attempt that erred counts as failing, and one that was skipped does not count.
fn failing<'c>(suite: &Suite, cases: impl IntoIterator<Item = &'c CaseResult>) -> Failing {
    let role = if suite.attacks.is_empty() { Role::Regression } else { Role::Attack };
    cases.into_iter().map(|case| case.attempts(role)).fold(Failing::default(), |sum, attempts| {
        Failing {
            failing: sum.failing + attempts.failed + attempts.errors(),
            of: sum.of + attempts.total() - attempts.skipped,
        }
    })
}

/// The runs are of the old code, of the old tests on the new code, and of the change.
pub(super) fn rate(suite: &Suite, runs: [&Results; 3]) -> Rate {
    let [before, after_on_old_cases, after] = runs.map(|run| failing(suite, run.cases.values()));
    let (bound, holds_attacks) = (suite.max_failing, suite.holds_attacks());
    Rate {
        after,
        after_on_old_cases,
        before,
        bound,
        holds_attacks,
        open: Vec::new(),
        suite: suite.name.clone(),
        tolerated: 0,
    }
}

pub(super) fn rate_of(table: &Table<'_>) -> Option<Rate> {
    let has_rate = table.is_bounded() || table.suite.narrowing == Narrowing::Samples;
    let open =
        table.rows.iter().filter(|row| row.beats_old_code() && table.tolerates(row, row.change));
    let mut failing = Names::default();
    table
        .rows
        .iter()
        .filter(|row| has_rate && row.change.is_bad())
        .for_each(|row| failing.add(&row.id.name));
    let runs = [on_old_code(table), table.old_tests, table.change];
    let mut rate = has_rate.then(|| rate(table.suite, runs))?;
    // The base's command may no longer fit the code. Its samples are then counted in the change's run.
    if table.old_tests.trouble.is_some() && table.suite.narrowing == Narrowing::Samples {
        let of_base = table.base.cases.keys().filter_map(|sample| {
            table.change.cases.get(sample).or(table.old_tests.cases.get(sample))
        });
        rate.after_on_old_cases = self::failing(table.suite, of_base);
    }
    Some(Rate {
        open: failing.names,
        tolerated: open.map(|row| row.change.attempts().failed).sum(),
        ..rate
    })
}

fn on_old_code<'f>(table: &Table<'f>) -> &'f Results {
    table.old_code.filter(|run| run.trouble.is_none()).unwrap_or(table.base)
}

pub(super) fn by_category(table: &Table<'_>) -> Vec<CategoryRate> {
    let mut samples = BTreeMap::<_, OldNew<Vec<_>>>::new();
    for (fingerprint, case) in &table.change.cases {
        let Some(category) = &case.category else { continue };
        let of_category = samples.entry(category).or_default();
        of_category.old.extend(on_old_code(table).cases.get(fingerprint));
        of_category.new.push(case);
    }
    let rates = samples.into_iter().map(|(category, cases)| CategoryRate {
        suite: table.suite.name.clone(),
        category: category.clone(),
        failing: cases.map(|cases| failing(table.suite, cases.iter().copied())),
    });
    rates.collect()
}

pub(super) fn excess(context: &Context<'_>, rate: &Rate) -> Option<Finding> {
    let is_inherited =
        context.occasion == Occasion::Reminder && rate.after.failing <= rate.before.failing;
    let (count, bound) = rate.excess().zip(rate.bound).filter(|_| !is_inherited)?;
    let whose = if count == rate.after { "its" } else { "the base's" };
    let cause =
        format!("{} of {whose} {} fail, and `max-failing` is {bound}", count.failing, count.of);
    Some(context.finding(Code::OverBound).within(&rate.suite).because(cause))
}
