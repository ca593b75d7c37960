//! When the result of one run may stand for another.

use super::job::{Reason, Run};
use super::policy::ChangePolicy;
use super::results::Results;
use crate::json::Digest;
use crate::measure::{Patterns, SuiteKind};

/// Which results, installs and builds of earlier uses of the harness are taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    Nothing,
    /// Only what the base's code alone has made.
    Base,
    All,
}

impl Run {
    /// Runs with the same key have the same result. `inputs` stands for the run's files, its suite
    /// and the machine.
    pub fn key(&self, inputs: Digest) -> Digest {
        Digest::of(&(
            inputs,
            format!("{:?}", self.selection),
            self.attempt,
            self.reason == Reason::ClearFlaky,
        ))
    }

    /// Whether a result of an earlier use of the harness may stand for this run.
    pub fn may_reuse(&self, trust: Trust, is_of_base_alone: bool) -> bool {
        self.attempt == 0
            && match trust {
                Trust::Nothing => false,
                // A change may equal its base. Its own tests are run all the same.
                Trust::Base => {
                    is_of_base_alone && !matches!(self.reason, Reason::Change | Reason::Own)
                }
                Trust::All => true,
            }
    }
}

impl ChangePolicy {
    /// A failure may be due to chance, or to something that is mended by the next time. In the
    /// cache it would stand for good, so only a failure that the owner allows is cached.
    pub fn may_cache(&self, run: &Run, results: &Results) -> bool {
        let Some(suite) = self.suites.get(run.suite) else { return false };
        let listed = Patterns::new(self.known_failing.keys());
        let mut failures = results.cases.values().filter(|case| case.outcome().is_bad());
        let may_fail =
            suite.max_failing.is_some() || suite.label.is_some() || suite.kind == SuiteKind::Canary;
        results.is_clean()
            && run.attempt == 0
            && suite.repeat == 1
            && suite.kind != SuiteKind::HeldOut
            && (may_fail || failures.all(|case| listed.matches(&case.name)))
    }
}
