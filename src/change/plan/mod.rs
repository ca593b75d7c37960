//! Says which runs a verdict needs, given the results so far, and has an executor make them.

mod chance;
mod crossing;
mod flaw;
mod luck;
mod memory;
mod safeguards;
mod variants;

use std::collections::BTreeSet;

pub(super) use chance::{Suspect, is_significant_decline};
pub(super) use crossing::Crossing;
pub(super) use luck::{Side, repeats_to_settle};
pub(super) use memory::Standing;

use super::finding::{Code, Finding, Stakes};
use super::job::{Executor, Fault, Selection};
use super::policy::{Change, ChangePolicy, Narrowing, Suite};
use super::rows::CaseId;
use super::versions::TestVersion;
use crate::measure::{Rate, SuiteRecord, VariantRecord};

/// One change under examination, with all that has been found so far.
pub(super) struct Inquiry<'i> {
    pub policy: &'i ChangePolicy,
    pub change: &'i Change,
    pub stakes: Stakes,
    pub executor: &'i mut dyn Executor,
    pub observations: Observations,
}

#[derive(Default)]
pub(super) struct Observations {
    pub findings: Vec<Finding>,
    pub suites: Vec<SuiteRecord>,
    pub rates: Vec<Rate>,
    pub variants: Option<VariantRecord>,
}

/// A suite, with its position in the policy.
pub(super) type Numbered<'s> = (usize, &'s Suite);

impl<'i> Inquiry<'i> {
    pub fn new(
        policy: &'i ChangePolicy,
        change: &'i Change,
        stakes: Stakes,
        executor: &'i mut dyn Executor,
    ) -> Self {
        Self { policy, change, stakes, executor, observations: Observations::default() }
    }

    pub fn finding(&self, code: Code) -> Finding {
        Finding::new(code, self.stakes)
    }

    pub fn note(&mut self, finding: Finding) {
        self.observations.findings.push(finding);
    }

    /// Once this is true, runs that could only add another cause are left out.
    pub fn is_settled(&self) -> bool {
        self.observations.findings.iter().any(Finding::fails)
    }

    /// Gives the least of a suite that holds these cases.
    pub fn select<'c>(
        &mut self,
        (position, suite): Numbered<'_>,
        tests: &TestVersion,
        cases: impl IntoIterator<Item = &'c CaseId>,
    ) -> Result<Selection, Fault> {
        if suite.narrowing == Narrowing::Samples {
            return Ok(Selection::Samples(
                cases.into_iter().map(|case| case.fingerprint).collect(),
            ));
        }
        let mut units = BTreeSet::new();
        if suite.narrowing == Narrowing::Names {
            return Ok(Selection::Cases {
                units,
                names: cases.into_iter().map(|case| case.name.clone()).collect(),
            });
        }
        for case in cases {
            match self.executor.unit_of(position, tests, &case.name)? {
                Some(unit) => units.insert(unit),
                None => return Ok(Selection::All),
            };
        }
        Ok(Selection::Units(units))
    }
}
