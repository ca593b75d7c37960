//! JUnit XML, as pytest, nextest, Surefire, jest, vitest, node and promptfoo each write it.

use std::borrow::Cow;
use std::io::Read;

use quick_xml::events::BytesStart;

use super::tally::{Tally, Unordered};
use super::xml::{Node, attributes, walk};
use super::{invalid, promptfoo, unknown_format};
use crate::measure::{Attempts, Fingerprint};
use crate::refusal::{Refusal, quoted};

const TOOL: &str = "junit";

/// Reads the whole input, and names the tool that wrote it.
pub(super) fn read(text: impl Read, tally: &mut Tally<'_>) -> Result<&'static str, Refusal> {
    let mut reader = Reader {
        tally,
        tool: None,
        suites: Vec::new(),
        case: None,
        ignored_depth: 0,
        namesakes: Unordered::new(),
    };
    walk(text, |node| match node {
        Node::Open(element) => reader.open(element),
        Node::Close => reader.close(),
        Node::Comment(comment) => {
            reader.comment(comment);
            Ok(())
        }
    })?;
    // Tests that share a name cannot be told apart, so their number is part of what they are.
    // Deleting the one that fails then makes another case, not a passing one.
    let Reader { tally, tool, namesakes, .. } = reader;
    if namesakes.values().any(|count| *count > 1) {
        tally.refingerprint(|case| {
            namesakes
                .get(&case)
                .filter(|count| **count > 1)
                .map(|count| Fingerprint::of(&(case, count)))
        });
    }
    tool.ok_or_else(unknown_format)
}

struct Reader<'t, 'r> {
    tally: &'t mut Tally<'r>,
    tool: Option<&'static str>,
    /// The open `testsuites` and `testsuite` elements, outermost first.
    suites: Vec<Suite>,
    case: Option<Case>,
    /// How many open elements are neither suites nor cases.
    ignored_depth: usize,
    namesakes: Unordered<Fingerprint, u64>,
}

#[derive(Default)]
struct Suite {
    /// Stands for the chain of suite names down to this one.
    identity: Option<Fingerprint>,
    /// In a pytest suite, the cases whose latest element is a plain pass. If another follows, it
    /// was really a failed try.
    reruns: Option<Unordered<Fingerprint, ()>>,
    claimed_failures: u64,
    /// `failure` and `error` elements inside.
    shown_failures: u64,
    /// node's total, which it writes as comments.
    commented_failures: u64,
    /// What that total may count: failed cases that were not skipped, and the suites around them.
    failed_tests: u64,
}

#[derive(Default)]
struct Case {
    class: String,
    name: String,
    failures: u64,
    errors: u64,
    skipped: bool,
    other_tries: Attempts,
}

impl Reader<'_, '_> {
    fn open(&mut self, element: &BytesStart<'_>) -> Result<(), Refusal> {
        let local_name = element.local_name();
        match (local_name.as_ref(), &mut self.case) {
            ("testsuites" | "testsuite" | "testcase", case)
                if case.is_some() || self.ignored_depth > 0 =>
            {
                return Err(invalid("expected suites and cases to lie directly in a suite"));
            }
            (tag @ ("testsuites" | "testsuite"), _) => {
                return self.open_suite(element, tag == "testsuite");
            }
            (other, _) if self.suites.is_empty() => {
                return Err(invalid(format!(
                    "expected JUnit XML, with testsuites or testsuite as its root, found {}",
                    quoted(other)
                )));
            }
            ("testcase", _) => return self.open_case(element),
            ("failure", Some(case)) => case.failures += 1,
            ("error", Some(case)) => case.errors += 1,
            ("skipped", Some(case)) => case.skipped = true,
            ("flakyFailure" | "rerunFailure", Some(case)) => case.other_tries += Attempts::FAILED,
            ("flakyError" | "rerunError", Some(case)) => case.other_tries += Attempts::UNMEASURED,
            ("failure" | "error", None) => self.tally.interrupted = true,
            _ => {}
        }
        self.ignored_depth += 1;
        Ok(())
    }

    fn open_suite(
        &mut self,
        element: &BytesStart<'_>,
        is_named_level: bool,
    ) -> Result<(), Refusal> {
        let [name, failures, errors] = attributes(element, ["name", "failures", "errors"])?;
        let name = name.unwrap_or_default();
        if self.suites.is_empty() {
            let tool =
                if !is_named_level && name == promptfoo::TOOL { promptfoo::TOOL } else { TOOL };
            if self.tool.replace(tool).is_some_and(|earlier| earlier != tool) {
                return Err(invalid(
                    "expected one tool's report, found promptfoo's XML joined with another's",
                ));
            }
        }
        let total = |total: Option<Cow<'_, str>>| match total.as_deref().map(str::trim) {
            None | Some("") => Ok(0),
            Some(count) => count
                .parse::<u32>()
                .map(u64::from)
                .map_err(|_| invalid(format!("expected a count, found {}", quoted(count)))),
        };
        let outer = self.suites.last().and_then(|suite| suite.identity);
        self.suites.push(Suite {
            identity: if is_named_level { Some(Fingerprint::of(&(outer, &name))) } else { outer },
            reruns: (is_named_level && name == "pytest").then(Unordered::new),
            claimed_failures: total(failures)? + total(errors)?,
            ..Suite::default()
        });
        Ok(())
    }

    fn open_case(&mut self, element: &BytesStart<'_>) -> Result<(), Refusal> {
        let [class, name, status, result] =
            attributes(element, ["classname", "name", "status", "result"])?;
        let [class, name] = [class, name].map(|text| text.unwrap_or_default().into_owned());
        let mut case = Case { class, name, ..Case::default() };
        // GoogleTest, CTest and others put the outcome in an attribute.
        for outcome in [status, result].into_iter().flatten() {
            match outcome.to_ascii_lowercase().as_str() {
                "notrun" | "disabled" | "skipped" | "suppressed" | "ignored" | "untested"
                | "pending" => case.skipped = true,
                "fail" | "failed" | "failure" => case.failures = 1,
                "error" => case.errors = 1,
                _ => {}
            }
        }
        self.case = Some(case);
        Ok(())
    }

    fn comment(&mut self, comment: &str) {
        if let (Some(("fail" | "cancelled", count)), [root]) =
            (comment.trim().split_once(' '), self.suites.as_mut_slice())
        {
            root.commented_failures += count.parse::<u32>().map_or(0, u64::from);
        }
    }

    fn close(&mut self) -> Result<(), Refusal> {
        if self.ignored_depth > 0 {
            self.ignored_depth -= 1;
        } else if let Some(case) = self.case.take() {
            self.close_case(&case)?;
        } else {
            self.close_suite();
        }
        Ok(())
    }

    fn close_suite(&mut self) {
        let Some(suite) = self.suites.pop() else { return };
        self.tally.interrupted |= suite.claimed_failures > suite.shown_failures
            || suite.commented_failures > suite.failed_tests;
        if let Some(outer) = self.suites.last_mut() {
            outer.shown_failures += suite.shown_failures;
            outer.failed_tests += suite.failed_tests + u64::from(suite.failed_tests > 0);
        }
    }

    fn close_case(&mut self, case: &Case) -> Result<(), Refusal> {
        let Some(suite) = self.suites.last_mut() else { return Ok(()) };
        if case.name.is_empty() {
            // What pytest leaves of the test that it was running when it was interrupted.
            self.tally.interrupted = true;
            return Ok(());
        }
        let ended_badly = !case.skipped && case.failures + case.errors > 0;
        suite.shown_failures += case.failures + case.errors;
        suite.failed_tests += u64::from(ended_badly);
        self.tally.shows_failure |= ended_badly;

        let mut attempts = case.other_tries;
        attempts += match case {
            // node writes a todo that fails as both skipped and failed.
            Case { skipped: true, .. } => Attempts::UNMEASURED,
            Case { failures: 1.., .. } => Attempts::FAILED,
            Case { errors: 1.., .. } => Attempts::UNMEASURED,
            _ => Attempts::PASSED,
        };
        if self.tool == Some(promptfoo::TOOL) {
            return add_promptfoo_case(case, attempts, self.tally);
        }

        let fingerprint = Fingerprint::of(&(TOOL, suite.identity, &case.class, &case.name));
        let name = if case.class.is_empty() {
            case.name.clone()
        } else {
            [&case.class, "::", &case.name].concat()
        };
        if let Some(reruns) = &mut suite.reruns {
            let earlier_pass = if attempts == Attempts::PASSED {
                reruns.insert(fingerprint, ())
            } else {
                reruns.remove(&fingerprint)
            };
            if earlier_pass.is_some() {
                self.tally.overturn_pass(&name, fingerprint);
            }
        } else {
            *self.namesakes.entry(fingerprint).or_default() += 1;
        }
        self.tally.add(&name, fingerprint, attempts)
    }
}

/// promptfoo writes `[provider] prompt 1` and `test 4: description`. The provider and prompt may be
/// what the fix changes, and the position moves, so only the description identifies the case.
fn add_promptfoo_case(
    case: &Case,
    attempts: Attempts,
    tally: &mut Tally<'_>,
) -> Result<(), Refusal> {
    let (provider, prompt) = case
        .class
        .strip_prefix('[')
        .and_then(|rest| rest.rsplit_once("] "))
        .unwrap_or((&case.class, ""));
    let numbered = case.name.strip_prefix("test ").and_then(|rest| rest.split_once(": "));
    let name = numbered
        .filter(|(position, _)| position.parse::<u64>().is_ok())
        .map_or(case.name.as_str(), |(_, description)| description);
    if tally.selects(provider, prompt) {
        tally.add(name, Fingerprint::of(&(promptfoo::TOOL, name)), attempts)
    } else {
        Ok(())
    }
}
