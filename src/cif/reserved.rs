//! The key at the top of a `trace` under which the Forge seals what CIF/0.3 has no member for.
//! Only the Forge writes it, or a caller could pass a claim off as a measurement or a proof.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Replay;
use crate::json::{Json, Value, parse};
use crate::named_enum::named_enum;
use crate::refusal::{Code, Refusal, quoted};

pub(crate) const RESERVED_KEY: &str = "immune-forge/1";
const RESERVED_PREFIX: &str = "immune-forge/";

named_enum! {
    /// Where a decision's observations came from, weakest first.
    #[non_exhaustive]
    pub enum Grade {
        /// They are the caller's claims.
        Reported = "reported",
        /// The Forge derived them from test reports.
        Measured = "measured",
        /// The Forge counted every state itself.
        Proven = "proven",
    }
}

/// A trace that holds `details` under the reserved key, and nothing else.
pub(crate) fn reserved_trace<T: Serialize>(details: &T) -> Json {
    Json::of(&BTreeMap::from([(RESERVED_KEY, details)]))
}

/// The replay's trace and its first reserved key, if it has one.
fn find(replay: &Replay) -> Result<Option<(Value<'_>, String)>, Refusal> {
    // Canonical text never escapes these characters, so most traces need no parsing.
    let may_hold_one =
        |trace: &&Json| trace.as_str().starts_with('{') && trace.as_str().contains(RESERVED_PREFIX);
    let Some(trace) = replay.trace.as_ref().filter(may_hold_one) else { return Ok(None) };
    let trace = parse(trace.as_str())?;
    let key =
        trace.members().iter().map(|(key, _)| key).find(|key| key.starts_with(RESERVED_PREFIX));
    Ok(key.map(ToString::to_string).map(|key| (trace, key)))
}

pub(crate) fn refuse_reserved(replay: &Replay) -> Result<(), Refusal> {
    let Some((_, key)) = find(replay)? else { return Ok(()) };
    let message =
        format!("expected no key that starts with {RESERVED_PREFIX}, found {}", quoted(&key));
    Err(Refusal::new(Code::ReservedKey, message).at("trace"))
}

/// What a sealed replay holds under the reserved key.
pub(crate) fn reserved_in(replay: &Replay) -> Result<Option<Value<'_>>, Refusal> {
    let Some((mut trace, key)) = find(replay)? else { return Ok(None) };
    match trace.take(RESERVED_KEY) {
        Some(details) if trace.members().is_empty() => Ok(Some(details)),
        _ => {
            let message = format!("expected {RESERVED_KEY} alone, found {} or more", quoted(&key));
            Err(Refusal::new(Code::ReservedKey, message))
        }
    }
}
