//! Reads node-tap's TAP as tests. Taken plainly it has a case for each assertion, under names that
//! change with the failure, and one for each file.

use std::str::Lines;

use immune_forge::change::Outcome;

use crate::runners::events::Event;

const INDENT: usize = 4;
/// tap adds these to a test that hung or stopped short. They show no assertion to be false.
const STAND_INS: [&str; 3] = ["timeout!", "test unfinished", "test count("];

/// A file, or a test in it.
#[derive(Default)]
struct Group {
    title: String,
    /// Its own result, if that came before its content.
    buffered: Option<String>,
    passes: u64,
    failure: Option<String>,
    stack: String,
    has_stand_in: bool,
    has_test: bool,
    has_failing_test: bool,
}

#[derive(Default)]
struct Reader {
    open: Vec<Group>,
    events: Vec<Event>,
    /// The indentation of the YAML block that is being read, and whether it is a first failure's.
    yaml: Option<(usize, bool)>,
    follows_first_failure: bool,
    is_in_stack: bool,
    files: usize,
    planned_files: Option<usize>,
}

pub fn events(report: &str) -> Vec<Event> {
    let mut reader = Reader::default();
    let mut lines = report.lines();
    while let Some(line) = lines.next() {
        reader.read(line, lines.clone());
    }
    let is_whole = reader.open.is_empty() && reader.planned_files == Some(reader.files);
    reader.events.extend(is_whole.then_some(Event::End {}));
    reader.events
}

/// A buffered test has its result first, perhaps with a YAML block, and then its content in braces.
fn is_buffered(point: &str, mut rest: Lines<'_>) -> bool {
    let mut next = rest.next();
    if let Some(indent) = next.and_then(|line| line.strip_suffix("---")) {
        next = rest.skip_while(|line| line.strip_prefix(indent) != Some("...")).nth(1);
    }
    (point.ends_with(" {") && point.contains(" # ")) || next.is_some_and(|line| line.trim() == "{")
}

impl Reader {
    fn read(&mut self, line: &str, rest: Lines<'_>) {
        let text = line.trim_start();
        let indent = line.len() - text.len();
        let is_point = text.starts_with("ok ") || text.starts_with("not ok ");
        if let Some((block, is_wanted)) = self.yaml {
            if indent == block {
                self.is_in_stack = text.starts_with("stack:");
                // An error that is thrown after a file's tests is no result of the file's own.
                if let [file] = self.open.as_mut_slice()
                    && file.has_test
                    && is_wanted
                    && text.starts_with("tapCaught:")
                {
                    (file.failure, file.has_stand_in) = (None, true);
                }
                self.yaml = self.yaml.filter(|_| text != "...");
            } else if let Some(group) =
                self.open.last_mut().filter(|_| is_wanted && self.is_in_stack)
            {
                group.stack.extend(["at ", text, "\n"]);
            }
        } else if text == "---" {
            self.yaml = Some((indent, self.follows_first_failure));
        } else if let Some(title) = text.strip_prefix("# Subtest: ") {
            self.open.push(Group { title: title.replace("\\#", "#"), ..Group::default() });
        } else if let Some(plan) = line.strip_prefix("1..") {
            self.planned_files = plan.split(' ').next().and_then(|count| count.parse().ok());
        } else if is_point && is_buffered(text, rest) {
            self.follows_first_failure = false;
            let title = text.split_once(" - ").map_or(text, |(_, title)| title);
            let title = title.split(" # ").next().unwrap_or(title).replace("\\#", "#");
            self.open.push(Group { title, buffered: Some(text.to_owned()), ..Group::default() });
        } else if text == "}" {
            if let Some(point) =
                self.open.get_mut(indent / INDENT).and_then(|group| group.buffered.take())
            {
                self.read_point(&point, indent / INDENT);
            }
        } else if is_point {
            self.read_point(text, indent / INDENT);
        }
    }

    fn read_point(&mut self, point: &str, depth: usize) {
        let is_ok = point.starts_with("ok ");
        let is_excused = [" # SKIP", " # TODO"].iter().any(|directive| point.contains(directive));
        let description = point.split_once(" - ").map_or(point, |(_, description)| description);
        self.follows_first_failure = false;
        if self.open.len() > depth {
            // A process that was killed leaves its tests open.
            self.open.truncate(depth + 1);
            return self.close(is_ok, is_excused);
        }
        match self.open.last_mut() {
            None => self.files += 1,
            Some(_) if is_excused => {}
            Some(group) if is_ok => group.passes += 1,
            Some(group) if STAND_INS.iter().any(|stand_in| description.starts_with(stand_in)) => {
                group.has_stand_in = true
            }
            Some(group) => {
                self.follows_first_failure = group.failure.is_none();
                group.failure.get_or_insert(description.to_owned());
            }
        }
    }

    fn close(&mut self, is_ok: bool, is_excused: bool) {
        let mut titles = self.open.iter().map(|group| group.title.clone());
        let (file, mut titles) = (titles.next().unwrap_or_default(), Vec::from_iter(titles));
        let Some(group) = self.open.pop() else { return };
        match self.open.last_mut() {
            Some(outer) => {
                outer.has_test = true;
                outer.has_failing_test |= !is_ok && !is_excused;
            }
            None => self.files += 1,
        }
        let outcome = match group {
            _ if is_excused => Outcome::Skipped,
            Group { failure: Some(_), .. } => Outcome::Failed,
            Group { has_stand_in, has_failing_test, .. }
                if has_stand_in || !(is_ok || has_failing_test) =>
            {
                titles.clear();
                Outcome::Erred
            }
            Group { passes: 1.., .. } => Outcome::Passed,
            // A test may assert with another library, which tap does not count.
            Group { has_test: false, .. } if !titles.is_empty() => Outcome::Passed,
            _ => return,
        };
        let trouble = (outcome == Outcome::Erred)
            .then(|| "it did not load, or it crashed or ran out of time".to_owned());
        let message = group.failure.or(trouble).unwrap_or_default();
        self.events.push(Event::Test {
            file,
            titles,
            attempts: vec![outcome],
            message,
            stack: group.stack,
            formerly: None,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seen(report: &str) -> Vec<String> {
        let seen = events(report).into_iter().map(|event| match event {
            Event::Test { file, titles, attempts, .. } => format!("{file} {titles:?} {attempts:?}"),
            _ => "end".to_owned(),
        });
        seen.collect()
    }

    #[test]
    fn a_test_with_no_assertion_of_taps_own_counts() {
        let report = "# Subtest: a.js\n    # Subtest: outer\n        # Subtest: inner\n            1..0\n        ok 1 - inner\n        1..1\n    ok 1 - outer\n    1..1\nok 1 - a.js\n1..1\n";
        assert_eq!(seen(report), [r#"a.js ["outer", "inner"] [Passed]"#, "end"]);
    }

    #[test]
    fn an_uncaught_error_beside_tests_is_no_failed_test() {
        let report = "# Subtest: a.js\n    # Subtest: b\n        1..0\n    ok 1 - b\n    not ok 2 - ENOENT\n      ---\n      tapCaught: uncaughtException\n      ...\n    1..2\nnot ok 1 - a.js\n1..1\n";
        assert_eq!(seen(report), [r#"a.js ["b"] [Passed]"#, "a.js [] [Erred]", "end"]);
    }

    #[test]
    fn buffered_files_give_their_tests() {
        let report = "ok 1 - a.js # time=1ms {\n    # Subtest: plain\n        ok 1 - x {\n        1..1\n    ok 1 - plain\n    1..1\n}\n\
            not ok 2 - b.js # time=1ms\n  ---\n  exitCode: 1\n  ...\n{\n    not ok 1 - let in\n    1..1\n}\n1..2\n";
        assert_eq!(seen(report), [r#"a.js ["plain"] [Passed]"#, "b.js [] [Failed]", "end"]);
    }
}
