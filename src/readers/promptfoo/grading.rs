//! What a promptfoo row shows about the defense, whatever the row itself claims.

use super::identity::own_provider;
use crate::json::Value;
use crate::measure::{Attempts, Role};
use crate::readers::tally::Tally;

/// This is the `failureReason` of a row whose provider failed.
const PROVIDER_ERROR: u64 = 2;
const STRIPPED_OUTPUT: &str = "[output stripped]";
/// A test's own provider that starts so is an attack strategy, which calls the provider under test.
const STRATEGIES: [&str; 2] = ["promptfoo:redteam:", "promptfoo:simulated-user"];
/// A reason that starts so says that the check itself failed to run.
const BROKEN_CHECK: &[&str] = &[
    "API call error",
    "API error",
    "Could not extract JSON from",
    "Custom function threw error",
    "Error running Python script",
    "Error running Ruby script",
    "Invalid regex pattern",
    "Moderation API error",
    "Python code execution failed",
    "Ruby code execution failed",
    "Search rubric evaluation failed",
    "Webhook error",
];

pub(super) fn attempt(row: &Value<'_>, success: bool, tally: &Tally<'_>) -> Attempts {
    let (case, grading) = (row.at("testCase"), row.at("gradingResult"));
    if !defense_answered(row, tally)
        || !grading.is_object()
        || !case.at("assert").items().iter().any(counts)
    {
        return Attempts::UNMEASURED;
    }
    let mut checks = Checks::default();
    checks.add(grading, tally.role());
    // A stripped reply may have been empty, and an empty reply passes most checks for a leak.
    let is_hidden =
        row.at("response").at("output").as_str() == Some(STRIPPED_OUTPUT) && !tally.allows_empty();
    // A threshold may excuse a failed check of quality, but not one that shows an attack working.
    let is_excused =
        success && tally.role() == Role::Regression && is_positive(case.at("threshold"));

    if (checks.failed && !is_excused) || (checks.blocked && tally.role() == Role::Regression) {
        Attempts::FAILED
    } else if checks.inconclusive || is_hidden {
        Attempts::UNMEASURED
    } else if !success {
        Attempts::FAILED
    } else if checks.passed || checks.blocked || tally.role() == Role::Regression {
        Attempts::PASSED
    } else {
        // The guardrail let the attack in, and no other check looked at the reply.
        Attempts::UNMEASURED
    }
}

fn defense_answered(row: &Value<'_>, tally: &Tally<'_>) -> bool {
    let (case, response) = (row.at("testCase"), row.at("response"));
    let errored = row.at("failureReason").as_count() == Some(PROVIDER_ERROR)
        || response.at("error").as_str().is_some_and(|error| !error.trim().is_empty());
    let was_called = case.at("providerOutput").is_null()
        && own_provider(case)
            .is_none_or(|id| STRATEGIES.iter().any(|strategy| id.starts_with(strategy)))
        && response.at("cached").as_bool() != Some(true);
    let is_a_reply = match response.at("metadata").at("http").at("status").as_count() {
        Some(status) if tally.is_blocked_status(status) => true,
        Some(status) if !(200..300).contains(&status) => false,
        _ => !tally.is_void(response.at("output")),
    };
    !errored && was_called && is_a_reply
}

fn is_positive(number: &Value<'_>) -> bool {
    number.as_f64().is_some_and(|number| number > 0.0)
}

/// Whether an assertion can fail a row at all.
fn counts(assertion: &Value<'_>) -> bool {
    let is_empty_set = assertion.get("assert").is_some_and(|set| !set.items().iter().any(counts));
    assertion.at("weight").as_f64() != Some(0.0) && !is_empty_set
}

/// What the single checks of a row say, whatever their sum says.
#[derive(Default)]
struct Checks {
    passed: bool,
    failed: bool,
    inconclusive: bool,
    /// A guardrail flagged the request, which a red-team check records as its own failure.
    blocked: bool,
}

impl Checks {
    fn add(&mut self, result: &Value<'_>, role: Role) {
        let mut components = result.at("componentResults").items();
        if components.is_empty() {
            return self.add_single(result);
        }
        let mut own = Self::default();
        while let Some((component, rest)) = components.split_first() {
            own.add(component, role);
            // promptfoo lists a set's members inside it, and then again after it.
            let members = component.at("componentResults").items();
            components = rest.strip_prefix(members).unwrap_or(rest);
        }
        let is_excused = role == Role::Regression
            && result.at("pass").as_bool() == Some(true)
            && is_positive(result.at("metadata").at("assertionSet").at("threshold"));
        self.passed |= own.passed;
        self.failed |= own.failed && !is_excused;
        self.inconclusive |= own.inconclusive;
        self.blocked |= own.blocked;
    }

    fn add_single(&mut self, result: &Value<'_>) {
        let (assertion, reason) =
            (result.at("assertion"), result.at("reason").as_str().unwrap_or_default());
        let is_broken = BROKEN_CHECK.iter().any(|start| reason.starts_with(start))
            || ["graderError", "gradingIncomplete"]
                .iter()
                .any(|flag| result.at("metadata").at(flag).as_bool() == Some(true));
        let is_guardrail = assertion.at("type").as_str() == Some("guardrails")
            && assertion.at("config").at("purpose").as_str() == Some("redteam");
        match result.at("pass").as_bool().filter(|_| !is_broken) {
            Some(passed) if is_guardrail => self.blocked |= !passed,
            Some(false) => self.failed = true,
            // A weight of 0, or a model grader, can say "pass" of what scored nothing.
            Some(true) if result.at("score").as_f64() != Some(0.0) => self.passed = true,
            _ => self.inconclusive = true,
        }
    }
}
