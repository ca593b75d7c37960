//! JUnit XML, as pytest, nextest, Surefire, jest, vitest, node, Playwright and others each write it.

mod case;
mod tests_seen;

use std::borrow::Cow;
use std::io::Read;

use case::Case;
use quick_xml::events::BytesStart;
use tests_seen::{Repeat, SuiteKey, TestsSeen};

use super::promptfoo;
use super::refusals::{invalid, unknown_format};
use super::tally::{Tally, check_room, file_name_if_absolute};
use super::xml::{Node, attributes, walk};
use crate::json::write_canonical;
use crate::measure::Fingerprint;
use crate::refusal::{Refusal, quoted};

const TOOL: &str = "junit";

/// Reads the whole input, and names the tool that wrote it.
pub(super) fn read(text: impl Read, tally: &mut Tally<'_>) -> Result<&'static str, Refusal> {
    let mut reader = Reader::default();
    walk(text, |node| match node {
        Node::Open(element) => reader.open(element, tally),
        Node::Close => reader.close(tally),
        Node::Comment(comment) => {
            // Node gives no date, but the run's length to the nanosecond.
            tally.bears_time |= comment.trim().starts_with("duration_ms ");
            reader.comment(comment);
            Ok(())
        }
    })?;
    reader.seen.hand_over(tally)?;
    reader.tool.ok_or_else(unknown_format)
}

#[derive(Default)]
struct Reader {
    tool: Option<&'static str>,
    producer: Producer,
    /// The open `testsuites` and `testsuite` elements, outermost first.
    suites: Vec<OpenSuite>,
    suites_opened: u64,
    case: Case,
    is_in_case: bool,
    /// How many open elements are neither suites nor cases.
    ignored_depth: usize,
    seen: TestsSeen,
    /// The largest total of this document that may count the failures of other suites too.
    largest_shared_total: u64,
    /// These two are kept only for their room.
    identity_text: Vec<u8>,
    full_name: String,
}

/// Who wrote the current document, as far as its root element shows.
#[derive(Default, PartialEq)]
enum Producer {
    Pytest,
    Playwright,
    #[default]
    Other,
}

#[derive(Default)]
struct OpenSuite {
    key: SuiteKey,
    name: String,
    /// Stands for the chain of suite names, as this suite's own cases see it.
    identity: Option<Fingerprint>,
    /// The same, as the suites inside it see it.
    inherited: Option<Fingerprint>,
    former_identity: Option<Fingerprint>,
    has_hostname: bool,
    repeats: Vec<Repeat>,
    claimed_tests: Option<u64>,
    claimed_failures: Option<u64>,
    shown_tests: u64,
    shown_failures: u64,
    /// This is node's total, which it writes as comments.
    commented_failures: u64,
    /// That total may count the failed cases that were not skipped, and the suites around them.
    failed_tests: u64,
}

impl Reader {
    fn open(&mut self, element: &BytesStart<'_>, tally: &mut Tally<'_>) -> Result<(), Refusal> {
        let local_name = element.local_name();
        match local_name.as_ref() {
            "testsuites" | "testsuite" | "testcase"
                if self.is_in_case || self.ignored_depth > 0 =>
            {
                return Err(invalid("expected suites and cases to lie directly in a suite"));
            }
            tag @ ("testsuites" | "testsuite") => {
                return self.open_suite(element, tag == "testsuite", tally);
            }
            other if self.suites.is_empty() => return Err(not_junit(other)),
            "testcase" => {
                self.is_in_case = true;
                return self.case.open(element);
            }
            tag if self.is_in_case => self.case.read_child(tag, element)?,
            "failure" | "error" => tally.interrupted = true,
            _ => {}
        }
        self.ignored_depth += 1;
        Ok(())
    }

    fn open_suite(
        &mut self,
        element: &BytesStart<'_>,
        is_named_level: bool,
        tally: &mut Tally<'_>,
    ) -> Result<(), Refusal> {
        let [name, id, hostname, tests, failures, errors, skipped, timestamp] = attributes(
            element,
            ["name", "id", "hostname", "tests", "failures", "errors", "skipped", "timestamp"],
        )?;
        tally.bears_time |= timestamp.is_some_and(|time| !time.trim().is_empty());
        let name = name.unwrap_or_default();
        if name == "semgrep results" {
            return Err(invalid(
                "this is Semgrep's JUnit, where a failure is a detection and a miss leaves no case, so its meaning is the reverse of a test's; run Semgrep on each sample and use its exit code",
            ));
        }
        if self.suites.is_empty() {
            let tool =
                if !is_named_level && name == promptfoo::TOOL { promptfoo::TOOL } else { TOOL };
            if self.tool.replace(tool).is_some_and(|earlier| earlier != tool) {
                return Err(invalid(
                    "expected one tool's report, found promptfoo's XML joined with another's",
                ));
            }
            self.producer = match &*name {
                "pytest tests" => Producer::Pytest,
                _ if !is_named_level && id.is_some() && skipped.is_some() => Producer::Playwright,
                _ => Producer::Other,
            };
        }

        let (outer, former_outer) = self
            .suites
            .last()
            .map_or((None, None), |suite| (suite.inherited, suite.former_identity));
        let below = |outer, name: &str| {
            if is_named_level { Some(Fingerprint::of(&(outer, name))) } else { outer }
        };
        // PHPUnit names its outermost suite after a folder, which differs from machine to machine.
        let file_name = file_name_if_absolute(&name);
        let identity = below(outer, file_name.unwrap_or(&name));
        if is_named_level && file_name.is_none() {
            tally.note_suite(&name);
        }
        self.suites_opened += 1;
        self.suites.push(OpenSuite {
            key: SuiteKey {
                serial: self.suites_opened,
                is_called_pytest: is_named_level && name == "pytest",
            },
            identity,
            inherited: if file_name.is_some() { outer } else { identity },
            former_identity: below(former_outer, &name),
            has_hostname: hostname.is_some(),
            claimed_tests: read_count(tests).unwrap_or_default(),
            claimed_failures: [read_count(failures)?, read_count(errors)?]
                .into_iter()
                .flatten()
                .reduce(|sum, more| sum + more),
            name: name.into_owned(),
            ..OpenSuite::default()
        });
        Ok(())
    }

    fn comment(&mut self, comment: &str) {
        if let (Some(("fail" | "cancelled", count)), [root]) =
            (comment.trim().split_once(' '), self.suites.as_mut_slice())
        {
            root.commented_failures += count.parse::<u32>().map_or(0, u64::from);
        }
    }

    fn close(&mut self, tally: &mut Tally<'_>) -> Result<(), Refusal> {
        if self.ignored_depth > 0 {
            self.ignored_depth -= 1;
        } else if std::mem::take(&mut self.is_in_case) {
            self.close_case(tally)?;
        } else if let Some(suite) = self.suites.pop() {
            self.close_suite(&suite, tally);
        }
        Ok(())
    }

    fn close_suite(&mut self, suite: &OpenSuite, tally: &mut Tally<'_>) {
        // pytest leaves reruns out of its count of tests, which shows it under any suite name.
        let omits_repeats = suite.has_hostname
            && suite.claimed_tests.is_some_and(|claimed| claimed < suite.shown_tests);
        if suite.key.is_called_pytest || self.producer == Producer::Pytest || omits_repeats {
            self.seen.count_as_reruns(&suite.repeats);
        }
        let claimed = suite.claimed_failures.unwrap_or(0);
        tally.interrupted |= suite.commented_failures > suite.failed_tests;
        match self.suites.last_mut() {
            Some(outer) => {
                // Some tools write running totals. The outer suite's own total then has the last word.
                let is_own_total = suite.claimed_tests == Some(suite.shown_tests)
                    && outer.claimed_failures.is_none();
                tally.interrupted |= is_own_total && claimed > suite.shown_failures;
                self.largest_shared_total = self.largest_shared_total.max(claimed);
                outer.shown_tests += suite.shown_tests;
                outer.shown_failures += suite.shown_failures;
                outer.failed_tests += suite.failed_tests + u64::from(suite.failed_tests > 0);
            }
            None => {
                tally.interrupted |= claimed.max(std::mem::take(&mut self.largest_shared_total))
                    > suite.shown_failures
            }
        }
    }

    fn close_case(&mut self, tally: &mut Tally<'_>) -> Result<(), Refusal> {
        let (Some(suite), case) = (self.suites.last_mut(), &self.case) else { return Ok(()) };
        let is_pytest = suite.key.is_called_pytest || self.producer == Producer::Pytest;
        if !case.has_name || (is_pytest && case.name.is_empty()) {
            tally.interrupted = true;
            return Ok(());
        }
        suite.shown_tests += 1;
        suite.shown_failures += case.failure_elements();
        suite.failed_tests += u64::from(case.ended_badly());
        tally.shows_failure |= case.ended_badly();

        let attempts =
            case.attempts(self.producer == Producer::Playwright && case.class == suite.name);
        if self.tool == Some(promptfoo::TOOL) {
            return promptfoo::add_junit_case(&case.class, &case.name, attempts, tally);
        }
        let mut fingerprint_of = |suite: Option<Fingerprint>, name: &str| {
            self.identity_text.clear();
            write_canonical(&mut self.identity_text, &(TOOL, suite, &case.class, name));
            Fingerprint::of_canonical(&self.identity_text)
        };
        // Node names a file that declares no test by its absolute path.
        let file_name = file_name_if_absolute(&case.name).filter(|_| case.is_named_as_a_script());
        let fingerprint = fingerprint_of(suite.identity, file_name.unwrap_or(&case.name));
        let is_as_before = file_name.is_none() && suite.identity == suite.former_identity;
        let formerly = if is_as_before {
            fingerprint
        } else {
            fingerprint_of(suite.former_identity, &case.name)
        };

        self.full_name.clear();
        self.full_name.extend([
            &*case.class,
            if case.class.is_empty() { "" } else { "::" },
            &case.name,
        ]);
        tally.note_failure(&self.full_name, &case.message);
        suite.repeats.extend(self.seen.add(
            &self.full_name,
            [fingerprint, formerly],
            attempts,
            &suite.key,
        )?);
        check_room(0, suite.repeats.len() * size_of::<Repeat>())
    }
}

fn read_count(count: Option<Cow<'_, str>>) -> Result<Option<u64>, Refusal> {
    let count = count.as_deref().map(str::trim).filter(|count| !count.is_empty());
    let read = |count: &str| {
        count
            .parse::<u32>()
            .map(u64::from)
            .map_err(|_| invalid(format!("expected a count, found {}", quoted(count))))
    };
    count.map(read).transpose()
}

fn not_junit(root: &str) -> Refusal {
    let other_format = match root {
        "test-run" | "test-results" => "NUnit's own XML",
        "assemblies" | "assembly" => "xUnit.net's own XML",
        "TestRun" => "a TRX file",
        _ => {
            return invalid(format!(
                "expected JUnit XML, with testsuites or testsuite as its root, found {}",
                quoted(root)
            ));
        }
    };
    invalid(format!(
        "expected JUnit XML, found {other_format}; have the tool write JUnit, as `dotnet test --logger junit` does"
    ))
}
