//! The plain output of `cargo test`: one section for each test binary.
//!
//! A test's own output can split a result line or imitate one. So a section counts only when its
//! lines agree with the number that it announced and with its totals.

use std::collections::{BTreeMap, BTreeSet};

use super::refusals::invalid;
use super::tally::{MAX_FAILURE_CHARS, Ordinals, Tally, check_room};
use crate::measure::{Attempts, BlindSpot, Fingerprint};
use crate::refusal::{Refusal, clip};

pub(super) const TOOL: &str = "cargo";

/// Reads `running 3 tests`.
pub(super) fn announced_count(line: &str) -> Option<u64> {
    let (count, noun) = line.strip_prefix("running ")?.split_once(' ')?;
    count.parse().ok().filter(|_| matches!(noun, "test" | "tests"))
}

#[derive(Default)]
pub(super) struct Reader {
    section: Option<Section>,
    ordinals: Ordinals,
    last_section_failed: bool,
    /// Cargo has counted its failed targets on stderr, which it does only with `--no-fail-fast`.
    ran_every_target: bool,
}

#[derive(Default)]
struct Section {
    announced: u64,
    /// A test has no result when other output has pushed that off its line.
    tests: Vec<(String, Option<Attempts>)>,
    bytes: usize,
    /// What follows `failures:` or `successes:` is the tests' own output.
    is_quoting: bool,
    /// The names under the latest `failures:`.
    listed: BTreeSet<String>,
    quoted_test: Option<String>,
    messages: BTreeMap<String, String>,
}

impl Reader {
    pub fn read(&mut self, line: &str, tally: &mut Tally<'_>) -> Result<(), Refusal> {
        let Some(section) = &mut self.section else {
            if let Some(announced) = announced_count(line) {
                self.section = Some(Section { announced, ..Section::default() });
                self.ran_every_target = false;
            } else if let Some(error) = line.strip_prefix("error: ") {
                tally.interrupted |= error.starts_with("could not compile");
                self.ran_every_target |= error.contains(" target") && error.ends_with("failed:");
            }
            return Ok(());
        };
        if let Some(totals) = read_totals(line) {
            if section.tests.is_empty() && totals.passed > 0 {
                return Err(invalid(
                    "expected a line for each test, but -q hides them; run `cargo test` without it",
                ));
            }
            if section.settle(totals) {
                self.last_section_failed = totals.failed > 0;
                return self.close(tally);
            }
        } else if let Some(announced) =
            announced_count(line).filter(|_| !section.is_quoting && section.is_cut_short())
        {
            // The binary died before its totals, and cargo went on to the next.
            tally.interrupted = true;
            self.close(tally)?;
            self.section = Some(Section { announced, ..Section::default() });
            return Ok(());
        }
        section.read(line);
        check_room(
            section.tests.len().max(section.listed.len()).max(section.messages.len()),
            section.bytes,
        )
    }

    fn close(&mut self, tally: &mut Tally<'_>) -> Result<(), Refusal> {
        let Some(Section { mut tests, messages, .. }) = self.section.take() else { return Ok(()) };
        // Threads finish in any order. Shorter names first puts a doctest's examples in line order.
        tests.sort_by(|left, right| (left.0.len(), &left.0).cmp(&(right.0.len(), &right.0)));
        for (written, result) in tests {
            let name = self.ordinals.number(without_line_number(&written));
            let attempts = result.unwrap_or(Attempts::UNMEASURED);
            tally.shows_failure |= attempts.failed > 0;
            if let Some(message) = messages.get(&written).filter(|_| attempts.failed > 0) {
                tally.note_failure(&name, message);
            }
            tally.add(&name, Fingerprint::of(&(TOOL, &name)), attempts)?;
        }
        Ok(())
    }

    pub fn finish(mut self, tally: &mut Tally<'_>) -> Result<(), Refusal> {
        tally.interrupted |= self.section.is_some();
        if self.last_section_failed && !self.ran_every_target {
            tally.blind_spots.insert(BlindSpot::MayHaveStoppedEarly);
        }
        self.close(tally)
    }
}

/// A child's output with no newline may stand before a result. Only a whole result is then taken.
fn name_in<'l>(start: &'l str, result: &str) -> Option<&'l str> {
    let is_whole = ["ok", "FAILED", "ignored"].contains(&result.trim());
    start.strip_prefix("test ").or_else(|| Some(start.rsplit_once("test ").filter(|_| is_whole)?.1))
}

impl Section {
    fn is_cut_short(&self) -> bool {
        self.tests.iter().filter(|test| test.1.is_some()).count() as u64 != self.announced
    }

    fn read(&mut self, line: &str) {
        if matches!(line, "failures:" | "successes:") {
            (self.is_quoting, self.quoted_test) = (true, None);
            self.listed.clear();
        } else if self.is_quoting {
            self.read_quoted(line);
        } else if let Some((name, result)) = line
            .split_once(" ...")
            .and_then(|(start, result)| Some((name_in(start, result)?, result)))
        {
            let suffixes = [" - should panic", " - compile fail", " - compile"];
            let name = suffixes.iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name);
            let result = match result.trim() {
                "ok" => Some(Attempts::PASSED),
                "FAILED" => Some(Attempts::FAILED),
                other if other == "ignored" || other.starts_with("ignored, ") => {
                    Some(Attempts::SKIPPED)
                }
                _ => None,
            };
            self.bytes += name.len();
            self.tests.push((name.trim_end().to_owned(), result));
        }
    }

    fn read_quoted(&mut self, line: &str) {
        if let Some(name) =
            line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" stdout ----"))
        {
            self.bytes += name.len();
            self.quoted_test = Some(name.to_owned());
        } else if let Some(name) = &self.quoted_test {
            let message = self.messages.entry(name.clone()).or_default();
            if line.contains("panicked at") {
                message.clear();
            } else if message.len() < MAX_FAILURE_CHARS
                && !line.is_empty()
                && !line.starts_with("note: ")
            {
                message.extend([&clip(line.trim(), MAX_FAILURE_CHARS), " "]);
            }
        } else if let Some(name) = line.strip_prefix("    ") {
            self.bytes += name.len();
            self.listed.insert(name.to_owned());
        }
    }

    /// Says whether these are the section's own totals, and if so completes its results from them.
    fn settle(&mut self, totals: Attempts) -> bool {
        // Whatever a split line says, the list at the end names exactly the tests that failed.
        let settled = |(name, result): &(String, Option<Attempts>)| match result {
            _ if totals.failed > 0 && self.listed.contains(name) => Attempts::FAILED,
            other => other.unwrap_or(Attempts::PASSED),
        };
        let mut sum = Attempts::default();
        self.tests.iter().for_each(|test| sum += settled(test));
        let agrees = sum == totals && totals.total() == self.announced;
        if agrees {
            self.tests =
                self.tests.iter().map(|test| (test.0.clone(), Some(settled(test)))).collect();
        }
        agrees
    }
}

/// Reads `test result: ok. 1 passed; 0 failed; 2 ignored; …`.
fn read_totals(line: &str) -> Option<Attempts> {
    let (_, counts) = line.strip_prefix("test result: ")?.split_once(". ")?;
    let count = |label| {
        counts
            .split("; ")
            .find_map(|count| count.strip_suffix(label)?.parse::<u32>().ok().map(u64::from))
    };
    let skipped = count(" ignored")?;
    Some(Attempts {
        passed: count(" passed")?,
        failed: count(" failed")?,
        skipped,
        unmeasured: skipped,
    })
}

/// A doctest is called `src/lib.rs - parse (line 12)`, and any edit above it moves that line.
fn without_line_number(name: &str) -> &str {
    name.rsplit_once(" (line ").map_or(name, |(item, _)| item.trim_end_matches(" -"))
}
