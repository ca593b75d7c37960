//! TAP 13 and 14 (testanything.org), with nested subtests and tape's grouping of assertions.

use std::collections::BTreeSet;

use super::tally::{MAX_FAILURE_CHARS, Ordinals, Tally, check_room};
use crate::measure::{Attempts, Fingerprint};
use crate::refusal::{Code, Refusal, clip};

pub(super) const TOOL: &str = "tap";

const SUBTEST_INDENT: usize = 4;
const MAX_SUBTEST_DEPTH: usize = 100;

pub(super) fn is_tap(line: &str) -> bool {
    let line = line.trim_start();
    // Plain `go test` writes `ok`, two spaces and a tab.
    line.starts_with("TAP version ")
        || read_plan(line).is_some()
        || (split_status(line).is_some() && !line.contains('\t'))
}

struct Point {
    name: String,
    attempts: Attempts,
    message: String,
}

/// The points of one level of nesting, with those of its finished subtests.
#[derive(Default)]
struct Level {
    points: Vec<Point>,
    count: u64,
    ids: BTreeSet<u64>,
    /// The planned count, and how many points had come before the plan.
    plan: Option<(u64, u64)>,
    is_invalid: bool,
}

#[derive(Default)]
pub(super) struct Reader {
    /// The open levels, outermost first.
    levels: Vec<Level>,
    /// The indentation of the YAML block that is being read.
    yaml_indent: Option<usize>,
    follows_point: bool,
    /// Each top-level comment, with the position of the first point after it.
    headings: Vec<(usize, String)>,
    /// tape writes version 13, no dash before a description, no subtests, and its plan last.
    may_be_tape: bool,
    has_bailed_out: bool,
    is_broken: bool,
    held_points: usize,
    held_bytes: usize,
}

impl Reader {
    pub fn read(&mut self, line: &str, tally: &mut Tally<'_>) -> Result<(), Refusal> {
        let text = line.trim_start_matches(' ');
        let indent = line.len() - text.len();
        if text.is_empty() || self.read_yaml(text, indent) {
            return Ok(());
        }
        self.follows_point = false;
        // Node gives no date, but the run's length to the nanosecond.
        tally.bears_time |= line.starts_with("# duration_ms ");
        if let Some(version) = line.strip_prefix("TAP version ") {
            // Files that were joined are read one after another.
            if !self.levels.is_empty() {
                std::mem::take(self).finish(tally)?;
            }
            self.may_be_tape = version == "13";
            self.descend(0)?;
        } else if text.get(..9).is_some_and(|start| start.eq_ignore_ascii_case("bail out!")) {
            self.has_bailed_out = true;
        } else if !self.has_bailed_out && indent.is_multiple_of(SUBTEST_INDENT) {
            self.read_statement(text, indent / SUBTEST_INDENT)?;
        }
        check_room(self.held_points.max(self.headings.len()), self.held_bytes)
    }

    /// Says whether the line belongs to a YAML block.
    fn read_yaml(&mut self, text: &str, indent: usize) -> bool {
        if self.follows_point && text == "---" && indent > 0 {
            (self.yaml_indent, self.follows_point) = (Some(indent), false);
            return true;
        }
        self.yaml_indent = self.yaml_indent.filter(|block| indent >= *block);
        let Some(block) = self.yaml_indent else { return false };
        let point = self.levels.last_mut().and_then(|level| level.points.last_mut());
        if indent == block && text == "..." {
            self.yaml_indent = None;
        } else if let Some(point) = point.filter(|point| point.attempts.failed > 0) {
            let is_telling = ["error:", "message:", "expected:", "actual:"]
                .iter()
                .any(|start| text.starts_with(start));
            if indent == block && text.starts_with("exitCode:") {
                // Node writes this for a file that ended badly outside any test, as when it cannot load.
                point.attempts = Attempts::UNMEASURED;
            } else if is_telling && !text.ends_with("|-") && point.message.len() < MAX_FAILURE_CHARS
            {
                point.message.extend([" ", &clip(text, MAX_FAILURE_CHARS)]);
            }
        }
        true
    }

    fn read_statement(&mut self, text: &str, depth: usize) -> Result<(), Refusal> {
        if let Some((is_ok, rest)) = split_status(text) {
            self.read_point(is_ok, rest, depth)?;
        } else if let Some(planned) = read_plan(text) {
            self.descend(depth)?;
            if let Some(level) = self.levels.get_mut(depth) {
                self.may_be_tape &= depth == 0 && level.count > 0;
                level.is_invalid |= level.plan.replace((planned, level.count)).is_some();
            }
        } else if let (Some(comment), 0, Some(top)) =
            (text.strip_prefix("# "), depth, self.levels.first())
        {
            self.may_be_tape &= !comment.starts_with("Subtest");
            if self.may_be_tape && top.plan.is_none() {
                self.held_bytes += comment.len();
                self.headings.push((top.points.len(), comment.to_owned()));
            }
        }
        Ok(())
    }

    fn descend(&mut self, depth: usize) -> Result<(), Refusal> {
        if depth > MAX_SUBTEST_DEPTH {
            let message = format!("expected at most {MAX_SUBTEST_DEPTH} levels of subtests");
            return Err(Refusal::new(Code::TooDeep, message));
        }
        self.levels.resize_with(self.levels.len().max(depth + 1), Level::default);
        Ok(())
    }

    fn read_point(&mut self, is_ok: bool, rest: &str, depth: usize) -> Result<(), Refusal> {
        let (id, rest) = match rest.split_once(' ').unwrap_or((rest, "")) {
            (first, after) if first.parse::<u64>().is_ok() => (first.parse().ok(), after),
            _ => (None, rest),
        };
        self.may_be_tape &= depth == 0 && !rest.starts_with("- ") && !self.headings.is_empty();
        let (description, is_excused) = read_description(rest.strip_prefix("- ").unwrap_or(rest));
        self.descend(depth)?;
        let mut subtests = self.close_below(depth);
        let Some(level) = self.levels.get_mut(depth) else { return Ok(()) };
        level.count += 1;
        level.is_invalid |= !level.ids.insert(id.unwrap_or(level.count));
        let name = if description.is_empty() {
            format!("test {}", id.unwrap_or(level.count))
        } else {
            description
        };

        let ran_nothing =
            !subtests.is_empty() && subtests.iter().all(|subtest| subtest.attempts.all_skipped());
        for subtest in &mut subtests {
            self.held_bytes += name.len();
            check_room(0, self.held_bytes)?;
            subtest.name = format!("{name} > {}", subtest.name);
            if is_excused {
                subtest.attempts = Attempts::SKIPPED;
            }
        }
        let attempts = match is_ok {
            _ if is_excused => Attempts::SKIPPED,
            true if ran_nothing => Attempts::SKIPPED,
            true => Attempts::PASSED,
            false => Attempts::FAILED,
        };
        (self.held_points, self.held_bytes) = (self.held_points + 1, self.held_bytes + name.len());
        level.points.append(&mut subtests);
        level.points.push(Point { name, attempts, message: String::new() });
        self.follows_point = true;
        Ok(())
    }

    /// Takes the points of the levels below `depth`, which must each have kept their plan.
    fn close_below(&mut self, depth: usize) -> Vec<Point> {
        let closed = self.levels.split_off(self.levels.len().min(depth + 1));
        self.is_broken |= !closed.iter().all(Level::kept_its_plan);
        closed.into_iter().flat_map(|level| level.points).collect()
    }

    pub fn finish(mut self, tally: &mut Tally<'_>) -> Result<(), Refusal> {
        let has_orphans = self.levels.len() > 1;
        let orphans = self.close_below(0);
        let mut top = self.levels.pop().unwrap_or_default();
        let is_whole = top.kept_its_plan() && !self.has_bailed_out;
        tally.interrupted |= !is_whole || has_orphans || self.is_broken;
        top.points.extend(orphans);
        let points =
            if self.may_be_tape { group(top.points, self.headings, is_whole) } else { top.points };

        let mut ordinals = Ordinals::default();
        for Point { name, attempts, message } in points {
            let name = ordinals.number(&name);
            tally.shows_failure |= attempts.ended_badly();
            tally.note_failure(&name, &message);
            tally.add(&name, Fingerprint::of(&(TOOL, &name)), attempts)?;
        }
        Ok(())
    }
}

impl Level {
    fn kept_its_plan(&self) -> bool {
        let is_kept = |(planned, before): (u64, u64)| {
            planned == self.count
                && (before == 0 || before == self.count)
                && self.ids.iter().all(|id| (1..=planned).contains(id))
        };
        !self.is_invalid && self.plan.is_some_and(is_kept)
    }
}

/// Makes one test of the assertions under each of tape's headings.
fn group(mut assertions: Vec<Point>, headings: Vec<(usize, String)>, is_whole: bool) -> Vec<Point> {
    let mut tests = Vec::new();
    for (start, heading) in headings.into_iter().rev() {
        let own = assertions.split_off(start);
        let skipped_name = heading.strip_prefix("SKIP ");
        let failure = own.iter().find(|point| point.attempts.ended_badly());
        let attempts = match failure {
            Some(_) => Attempts::FAILED,
            None if own.is_empty() && skipped_name.is_none() => continue,
            // The test that was running may have had more to assert.
            None if !is_whole && tests.is_empty() => Attempts::UNMEASURED,
            None if own.iter().any(|point| point.attempts.passed > 0) => Attempts::PASSED,
            None => Attempts::SKIPPED,
        };
        let message =
            failure.map(|point| [&*point.name, &point.message].concat()).unwrap_or_default();
        tests.push(Point { name: skipped_name.unwrap_or(&heading).to_owned(), attempts, message });
    }
    tests.reverse();
    tests
}

fn split_status(text: &str) -> Option<(bool, &str)> {
    let (is_ok, rest) = text.strip_prefix("not ").map_or((true, text), |rest| (false, rest));
    let rest =
        rest.strip_prefix("ok").filter(|after| after.is_empty() || after.starts_with(' '))?;
    Some((is_ok, rest.trim_start()))
}

fn read_plan(text: &str) -> Option<u64> {
    text.strip_prefix("1..")?.split('#').next()?.trim_end().parse().ok()
}

/// Gives a description without its escapes, and says whether a SKIP or a TODO follows it.
fn read_description(text: &str) -> (String, bool) {
    let (mut description, mut characters) = (String::new(), text.chars());
    while let Some(character) = characters.next() {
        let rest = characters.as_str();
        let starts = |word: &str| {
            rest.trim_start()
                .get(..word.len())
                .is_some_and(|start| start.eq_ignore_ascii_case(word))
        };
        match character {
            '\\' if rest.starts_with(['\\', '#']) => description.extend(characters.next()),
            // node-tap ends a description with its duration, which is never the same twice.
            '#' if description.chars().next_back().is_none_or(char::is_whitespace)
                && ["skip", "todo", "time="].into_iter().any(starts) =>
            {
                return (description.trim().to_owned(), !starts("time="));
            }
            other => description.push(other),
        }
    }
    (description.trim().to_owned(), false)
}
