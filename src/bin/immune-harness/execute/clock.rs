//! How long a suite's runs have taken, and so how long the next may take before it counts as hung.

use std::time::Duration;

use immune_forge::change::{CodeVersion, Job, Narrowing, Purpose, Selection};

use super::kept::Timed;
use crate::settings::Suite;

/// A run may take this many times as long as the one that it is measured by, and then some more.
const SLOWDOWN: u32 = 10;
const MORE_FOR_OLD_CODE: Duration = Duration::from_secs(15);
const MORE_FOR_NEW_CODE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Clock {
    finished: Vec<Lap>,
}

struct Lap {
    job: Job,
    time: Duration,
    was_kept: bool,
}

impl Clock {
    pub fn add(&mut self, job: &Job, Timed { results, time }: &Timed) {
        let lap = || Lap { job: job.clone(), time: *time, was_kept: results.was_kept };
        self.finished.extend(results.trouble.is_none().then(lap));
    }

    fn laps(&self, job: &Job) -> impl DoubleEndedIterator<Item = &Lap> {
        self.finished
            .iter()
            .filter(|lap| lap.job.suite == job.suite && lap.job.code != CodeVersion::Removed)
    }

    pub fn has_run(&self, job: &Job) -> bool {
        self.laps(job).any(|lap| (&lap.job.tests, &lap.job.code) == (&job.tests, &job.code))
    }

    pub fn expected(&self, job: &Job) -> Option<Duration> {
        self.laps(job).rfind(|lap| lap.job.selection == job.selection).map(|lap| lap.time)
    }

    /// With `keeps_builds`, a run may have far more to build than the last one had.
    pub fn limit(&self, job: &Job, suite: &Suite, keeps_builds: bool) -> Duration {
        let can_run_alone = matches!(suite.narrowing(), Narrowing::Cases | Narrowing::Names);
        let limit = if !can_run_alone {
            None
        } else if job.purpose == Purpose::ShowFlaw {
            let with_fix =
                self.laps(job).rfind(|lap| lap.job.code != job.code && lap.job.tests == job.tests);
            let building = self
                .laps(job)
                .map(|lap| lap.time)
                .max()
                .filter(|_| keeps_builds)
                .unwrap_or_default();
            with_fix.map(|lap| lap.time * SLOWDOWN + building * 2 + MORE_FOR_OLD_CODE)
        } else {
            let whole =
                self.laps(job).filter(|lap| lap.job.selection == Selection::All && !lap.was_kept);
            let longest = whole
                .map(|lap| lap.time)
                .max()
                .filter(|_| !keeps_builds && suite.timeout.is_none());
            longest.map(|time| time * SLOWDOWN + MORE_FOR_NEW_CODE)
        };
        limit.map_or(suite.time_limit(), |limit| limit.min(suite.time_limit()))
    }
}
