//! Tells the user what is running: a bar on a terminal, and a plain line for each run anywhere.

use std::fmt::Display;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use immune_forge::change::inert;
use indicatif::{HumanDuration, MultiProgress, ProgressBar, ProgressState, ProgressStyle};

use crate::system::output::note;

const TICK: Duration = Duration::from_millis(200);
const PATIENCE: Duration = Duration::from_secs(8);
const BAR_WIDTH: usize = 20;

pub struct Progress {
    bars: MultiProgress,
    start: Instant,
    is_verbose: bool,
    made: AtomicUsize,
    ended: AtomicUsize,
    reused: AtomicUsize,
}

/// One run that is under way.
pub struct Running {
    pub number: usize,
    pub bar: ProgressBar,
    /// After this, the user is told what is being waited for.
    overdue: Mutex<Option<Instant>>,
}

impl Progress {
    pub fn new(is_verbose: bool) -> Self {
        Self {
            bars: MultiProgress::new(),
            start: Instant::now(),
            is_verbose,
            made: AtomicUsize::new(0),
            ended: AtomicUsize::new(0),
            reused: AtomicUsize::new(0),
        }
    }

    /// The bar counts commands once it is given a length. Until then it goes by the `expected` time.
    pub fn begin(&self, title: &str, expected: Option<Duration>) -> Running {
        let number = self.made.fetch_add(1, Ordering::Relaxed) + 1;
        self.bar(number, &format!("run {number}: {title}"), expected)
    }

    /// This is for work that is no run.
    pub fn begin_aside(&self, title: &str) -> Running {
        self.bars.suspend(|| note(title));
        self.bar(0, title, None)
    }

    /// Says once that a run is taking long, and when it will be stopped.
    pub fn wait(&self, running: &Running, limit: Duration) {
        let is_news = running
            .overdue
            .lock()
            .is_ok_and(|mut due| due.take_if(|due| Instant::now() > *due).is_some());
        if is_news {
            self.bars.suspend(|| {
                note(format_args!(
                    "waiting for {}; it counts as hung after {} s",
                    running.bar.message(),
                    limit.as_secs()
                ))
            });
        }
    }

    fn bar(&self, number: usize, title: &str, expected: Option<Duration>) -> Running {
        let show = move |state: &ProgressState, shown: &mut dyn std::fmt::Write| {
            let (done, rest) = match (state.len(), expected) {
                (Some(all), _) => (
                    f64::from(state.fraction()),
                    format!("{}/{all}, {:#} left", state.pos(), HumanDuration(state.eta())),
                ),
                (None, Some(expected)) => (
                    state.elapsed().div_duration_f64(expected),
                    format!("{:#} left", HumanDuration(expected.saturating_sub(state.elapsed()))),
                ),
                (None, None) => (0.0, format!("{:#} so far", HumanDuration(state.elapsed()))),
            };
            let _ = write!(
                shown,
                "[{:BAR_WIDTH$}] {rest}",
                "=".repeat((done.min(1.0) * BAR_WIDTH as f64) as usize)
            );
        };
        let style = ProgressStyle::with_template("{progress} {wide_msg}")
            .unwrap_or_else(|_| ProgressStyle::default_bar())
            .with_key("progress", show);
        let bar = self
            .bars
            .add(ProgressBar::no_length().with_style(style).with_message(inert(title).to_string()));
        if !bar.is_hidden() {
            bar.enable_steady_tick(TICK);
        }
        Running {
            number,
            bar,
            overdue: Mutex::new(Some(Instant::now() + PATIENCE + expected.unwrap_or(PATIENCE) * 2)),
        }
    }

    pub fn end(&self, running: &Running, line: &str) {
        self.ended.fetch_add(1, Ordering::Relaxed);
        running.bar.finish_and_clear();
        self.bars.suspend(|| note(format_args!("run {}: {line}", running.number)));
    }

    pub fn debug(&self, line: impl Display) {
        if self.is_verbose {
            let time = self.start.elapsed().as_secs_f64();
            self.bars.suspend(|| note(format_args!("debug: at {time:.2} s, {line}")));
        }
    }

    pub fn reuse(&self, title: &str) {
        self.debug(format_args!("a result is reused: {title}"));
        self.reused.fetch_add(1, Ordering::Relaxed);
    }

    pub fn summary(&self) -> String {
        let [made, reused] = [&self.ended, &self.reused].map(|count| count.load(Ordering::Relaxed));
        format!(
            "{made} run{} in {:.1} s, and {reused} reused",
            if made == 1 { "" } else { "s" },
            self.start.elapsed().as_secs_f64()
        )
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
