//! How long a suite's runs have taken, and so how long the next may take before it counts as hung.

use std::sync::Mutex;
use std::time::Duration;

use immune_forge::change::{Narrowing, Reason, Run, Selection};

use crate::settings::SuiteSettings;

/// A run may take this many times as long as the one that it is measured by, and then some more.
const SLOWDOWN: u32 = 10;
const MORE_FOR_OLD_CODE: Duration = Duration::from_secs(15);
const MORE_FOR_NEW_CODE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Clock {
    finished: Mutex<Vec<(Run, Duration)>>,
}

impl Clock {
    pub fn add(&self, run: &Run, time: Duration) {
        let _ = self.finished.lock().map(|mut finished| finished.push((run.clone(), time)));
    }

    /// Gives the times of this suite's finished runs that are like it, in their order.
    fn times(&self, run: &Run, is_like: impl Fn(&Run) -> bool) -> Vec<Duration> {
        let is_wanted = |other: &Run| other.suite == run.suite && is_like(other);
        let Ok(finished) = self.finished.lock() else { return Vec::new() };
        finished.iter().filter(|(other, _)| is_wanted(other)).map(|(_, time)| *time).collect()
    }

    pub fn expected(&self, run: &Run) -> Option<Duration> {
        self.times(run, |other| other.selection == run.selection).pop()
    }

    /// With `caches_builds`, a run may have far more to build than the last one had.
    pub fn limit(&self, run: &Run, suite: &SuiteSettings, caches_builds: bool) -> Duration {
        let longest = self.times(run, |other| other.selection == Selection::All).into_iter().max();
        let limit = match run.reason {
            _ if !matches!(suite.narrowing(), Narrowing::Cases | Narrowing::Names) => None,
            Reason::ShowFlaw => {
                let with_fix = |selection: &Selection| {
                    let is_like = |other: &Run| other.code != run.code && other.tests == run.tests;
                    self.times(run, |other| is_like(other) && other.selection == *selection).pop()
                };
                let with_fix = with_fix(&run.selection).or_else(|| with_fix(&Selection::All));
                let building = longest.filter(|_| caches_builds).unwrap_or_default();
                with_fix.map(|time| time * SLOWDOWN + building * 2 + MORE_FOR_OLD_CODE)
            }
            _ if caches_builds || suite.timeout.is_some() => None,
            _ => longest.map(|time| time * SLOWDOWN + MORE_FOR_NEW_CODE),
        };
        limit.map_or(suite.time_limit(), |limit| limit.min(suite.time_limit()))
    }
}
