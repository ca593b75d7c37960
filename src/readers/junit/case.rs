//! One `testcase` element, and what it says about its test.

use quick_xml::events::BytesStart;

use crate::measure::Attempts;
use crate::readers::xml::attributes;
use crate::refusal::Refusal;

const SCRIPT_ENDINGS: [&str; 8] = [".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"];

#[derive(Default)]
pub(super) struct Case {
    pub class: String,
    pub name: String,
    /// pytest leaves an element with no `name` at all for the test that it was interrupted in.
    pub has_name: bool,
    /// What its first failure or error said.
    pub message: String,
    failures: u64,
    errors: u64,
    is_skipped: bool,
    is_todo: bool,
    is_expected_failure: bool,
    asserted_nothing: bool,
    /// Its status is unknown, or its program could not be started.
    shows_nothing: bool,
    was_not_run: bool,
    other_tries: Attempts,
}

impl Case {
    /// Starts afresh, keeping the room that the strings have.
    pub fn open(&mut self, element: &BytesStart<'_>) -> Result<(), Refusal> {
        let [class, name, status, result, assertions] =
            attributes(element, ["classname", "name", "status", "result", "assertions"])?;
        let (class_room, name_room) =
            (std::mem::take(&mut self.class), std::mem::take(&mut self.name));
        *self = Self {
            class: class_room,
            name: name_room,
            has_name: name.is_some(),
            ..Self::default()
        };
        class.as_deref().unwrap_or_default().clone_into(&mut self.class);
        name.as_deref().unwrap_or_default().clone_into(&mut self.name);
        // GoogleTest, CTest and others put the outcome in an attribute.
        for outcome in [status, result].into_iter().flatten() {
            match outcome.trim().to_ascii_lowercase().as_str() {
                "" | "run" | "completed" | "ok" | "pass" | "passed" | "success" | "successful" => {}
                "notrun" => (self.is_skipped, self.was_not_run) = (true, true),
                "disabled" | "skip" | "skipped" | "suppressed" | "ignored" | "untested"
                | "pending" => self.is_skipped = true,
                "fail" | "failed" | "failure" => self.failures = 1,
                "error" => self.errors = 1,
                _ => self.shows_nothing = true,
            }
        }
        self.asserted_nothing = assertions.as_deref() == Some("0");
        Ok(())
    }

    pub fn read_child(&mut self, tag: &str, element: &BytesStart<'_>) -> Result<(), Refusal> {
        match tag {
            "failure" | "error" => {
                *if tag == "failure" { &mut self.failures } else { &mut self.errors } += 1;
                if self.message.is_empty() {
                    let message =
                        attributes(element, ["message"]).ok().and_then(|[message]| message);
                    self.message = message.unwrap_or_default().into_owned();
                }
            }
            "skipped" => {
                let [kind, message] = attributes(element, ["type", "message"]).unwrap_or_default();
                self.is_skipped = true;
                self.is_todo |= kind.as_deref() == Some("todo");
                // CTest says why it did not run a test, and only its `SKIP_…` reasons are on purpose.
                self.shows_nothing |= self.was_not_run
                    && message.is_some_and(|message| {
                        !message.is_empty()
                            && !message.starts_with("SKIP_")
                            && message != "Disabled"
                    });
            }
            "flakyFailure" | "rerunFailure" => self.other_tries += Attempts::FAILED,
            "flakyError" | "rerunError" => self.other_tries += Attempts::UNMEASURED,
            // Playwright writes a `test.fail` that failed as a pass with this property.
            "property" if attributes(element, ["name"])?[0].as_deref() == Some("fail") => {
                self.is_expected_failure = true
            }
            _ => {}
        }
        Ok(())
    }

    /// How many failures a suite's totals may count for it. Surefire's count the reruns.
    pub fn failure_elements(&self) -> u64 {
        self.failures + self.errors + self.other_tries.total()
    }

    pub fn ended_badly(&self) -> bool {
        self.last_try(false).ended_badly()
            && (self.failures + self.errors > 0 || self.shows_nothing)
    }

    /// Playwright writes any thrown assertion as an error, so there `errors_are_failures`.
    pub fn attempts(&self, errors_are_failures: bool) -> Attempts {
        let mut attempts = self.other_tries;
        attempts += self.last_try(errors_are_failures);
        attempts
    }

    fn last_try(&self, errors_are_failures: bool) -> Attempts {
        match self {
            Self { is_todo: true, .. } => Attempts::SKIPPED,
            Self { failures: 1.., .. } if self.stands_for_a_file() => Attempts::UNMEASURED,
            Self { failures: 1.., .. } => Attempts::FAILED,
            Self { errors: 1.., .. } if errors_are_failures => Attempts::FAILED,
            Self { errors: 1.., .. } | Self { shows_nothing: true, .. } => Attempts::UNMEASURED,
            Self { is_skipped: true, .. } | Self { is_expected_failure: true, .. } => {
                Attempts::SKIPPED
            }
            Self { asserted_nothing: true, .. } => Attempts::UNMEASURED,
            _ => Attempts::PASSED,
        }
    }

    /// Node and vitest write a file that could not load as a failed test, named after the file.
    fn stands_for_a_file(&self) -> bool {
        self.is_named_as_a_script()
            && (self.class == self.name || (self.class == "test" && self.message == "test failed"))
    }

    pub fn is_named_as_a_script(&self) -> bool {
        SCRIPT_ENDINGS.iter().any(|ending| self.name.ends_with(ending))
    }
}
