//! The refusals that all readers share.

use crate::json::Value;
use crate::refusal::{Code, Refusal};

pub(super) fn invalid(message: impl Into<String>) -> Refusal {
    Refusal::new(Code::InvalidReport, message)
}

pub(super) fn unknown_format() -> Refusal {
    invalid(
        "expected JUnit XML, TAP, the output of `go test -json`, `cargo test` or `jest --json`, or a promptfoo, garak, AI4H or AgentDojo report, but this is none of them",
    )
}

/// A string that a record of its kind always has.
pub(super) fn required<'v>(record: &'v Value<'_>, key: &str) -> Result<&'v str, Refusal> {
    let member = record.at(key);
    member
        .as_str()
        .ok_or_else(|| invalid(format!("expected a string, found {}", member.kind())).at(key))
}
