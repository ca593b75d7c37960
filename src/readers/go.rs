//! The events that `go test -json` writes, one a line. Packages interleave.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::refusals::invalid;
use super::tally::{MAX_FAILURE_CHARS, Tally, check_room};
use crate::measure::{Attempts, Fingerprint};
use crate::refusal::{Refusal, clip};

pub(super) const TOOL: &str = "go";

pub(super) fn is_event(line: &str) -> bool {
    let key = line.strip_prefix('{').and_then(|rest| rest.trim_start().split('"').nth(1));
    matches!(key, Some("Time" | "Action" | "ImportPath" | "Package" | "Test"))
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event {
    action: String,
    output: Option<String>,
    package: Option<String>,
    test: Option<String>,
    time: Option<IgnoredAny>,
}

#[derive(Default)]
pub(super) struct Reader {
    /// The packages that have started and have no result yet.
    open: BTreeMap<String, Package>,
    held_tests: usize,
    held_bytes: usize,
}

#[derive(Default)]
struct Package {
    tests: BTreeMap<String, Test>,
    /// Go replayed an earlier run's events, and ran nothing.
    is_cached: bool,
    /// A panic ends the package's process, so its later tests never appear.
    panicked: bool,
}

#[derive(Default)]
struct Test {
    running: u64,
    attempts: Attempts,
    last_output: String,
}

impl Reader {
    pub fn read(&mut self, line: &str, tally: &mut Tally<'_>) -> Result<(), Refusal> {
        // The go command's own messages come between the events when stderr is kept too.
        if !line.starts_with('{') {
            return Ok(());
        }
        let Event { action, output, package, test, time } =
            serde_json::from_str(line).map_err(|_| {
                invalid(
                    "expected an event of `go test -json`, found a line that is torn or is not one",
                )
            })?;
        tally.bears_time |= time.is_some();
        let Some(path) = package else {
            tally.interrupted |= action == "build-fail";
            return Ok(());
        };
        if test.is_none() && matches!(&*action, "pass" | "fail" | "skip") {
            let package = self.open.remove(&path).unwrap_or_default();
            self.held_tests -= package.tests.len();
            self.held_bytes -= package.tests.keys().map(String::len).sum::<usize>();
            return package.close(&path, action == "fail", tally);
        }

        let (package, output) = (self.open.entry(path).or_default(), output.unwrap_or_default());
        package.panicked |= output.starts_with("panic: ") || output.starts_with("fatal error: ");
        match test {
            None => package.is_cached |= output.starts_with("ok") && output.contains("\t(cached)"),
            // A benchmark starts like a test, but has no result unless it fails.
            Some(name) if name.starts_with("Benchmark") && action != "fail" => {}
            Some(name) => {
                let test = package.tests.entry(name).or_insert_with_key(|name| {
                    (self.held_tests, self.held_bytes) =
                        (self.held_tests + 1, self.held_bytes + name.len());
                    Test::default()
                });
                test.follow(&action, output.trim());
            }
        }
        check_room(self.held_tests.max(self.open.len()), self.held_bytes)
    }

    pub fn finish(self, tally: &mut Tally<'_>) -> Result<(), Refusal> {
        tally.interrupted |= !self.open.is_empty();
        self.open.into_iter().try_for_each(|(path, package)| package.close(&path, true, tally))
    }
}

impl Test {
    fn follow(&mut self, action: &str, output: &str) {
        let result = match action {
            "pass" => Attempts::PASSED,
            "fail" => Attempts::FAILED,
            "skip" => Attempts::SKIPPED,
            "run" => return self.running += 1,
            _ if output.is_empty() || output.starts_with("---") || output.starts_with("===") => {
                return;
            }
            _ => return self.last_output = clip(output, MAX_FAILURE_CHARS).into_owned(),
        };
        self.running = self.running.saturating_sub(1);
        self.attempts += result;
    }
}

impl Package {
    fn close(self, path: &str, failed: bool, tally: &mut Tally<'_>) -> Result<(), Refusal> {
        let has_failure = self.tests.values().any(|test| test.attempts.failed > 0);
        tally.shows_failure |= has_failure;
        tally.interrupted |= failed && (self.panicked || !has_failure);
        for (name, Test { running, mut attempts, last_output }) in self.tests {
            tally.interrupted |= running > 0;
            attempts.unmeasured += running;
            if self.is_cached {
                attempts.unmeasured += std::mem::take(&mut attempts.passed);
            }
            let full_name = [path, "::", &name].concat();
            if attempts.failed > 0 {
                tally.note_failure(&full_name, &last_output);
            }
            tally.add(&full_name, Fingerprint::of(&(TOOL, path, name)), attempts)?;
        }
        Ok(())
    }
}
