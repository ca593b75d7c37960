//! The key at the top of a `trace` under which the Forge seals what CIF/0.3 has no member for.
//! Only the Forge writes it, or a caller could pass a claim off as a measurement or a proof.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Replay, Text};
use crate::json::{Digest, Json, Value, into_text, parse, write_canonical};
use crate::named_enum::named_enum;
use crate::refusal::{Code, Refusal, quoted};

const RESERVED_PREFIX: &str = "immune-forge/";

named_enum! {
    /// Where a decision's observations came from, weakest first.
    #[non_exhaustive]
    pub enum Grade {
        /// They are the caller's claims.
        Reported = "reported",
        /// The Forge derived them from test reports.
        Measured = "measured",
        /// The Forge decided a linear guard itself.
        Proven = "proven",
    }
}

named_enum! {
    /// The reserved key, which names the rules that a decision was made under.
    #[derive(Default)]
    pub(crate) enum Revision {
        First = "immune-forge/1",
        Second = "immune-forge/2",
        #[default]
        Third = "immune-forge/3",
        /// Only `immune-harness` writes it. No episode is compared by it.
        Fourth = "immune-forge/4",
    }
}

impl Revision {
    /// Every revision but the first seals a story.
    pub fn has_story(self) -> bool {
        self != Self::First
    }

    /// A trace that holds `details` under this key, and nothing else.
    pub fn trace<T: Serialize>(self, details: &T) -> Json {
        let mut text = ["{\"", self.as_str(), "\":"].concat().into_bytes();
        write_canonical(&mut text, details);
        text.push(b'}');
        Json::from_canonical(into_text(text))
    }
}

/// What a measured or proven decision is about, in the caller's words. No gate reads it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Story {
    /// No attack was named, so the tests that only the old code fails were taken for attacks.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub attacks_inferred: bool,
    /// The digests of the code and the tests that were run, by name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub digests: BTreeMap<Text, Digest>,
    /// The description of each candidate's mutation, in order.
    pub fixes: Vec<Text>,
    /// The scenario's security property.
    pub property: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proposer: Option<Text>,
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

/// The reserved key of a sealed replay, and what it holds.
pub(crate) fn reserved_in(replay: &Replay) -> Result<Option<(Revision, Value<'_>)>, Refusal> {
    let Some((mut trace, key)) = find(replay)? else { return Ok(None) };
    match Revision::ALL
        .iter()
        .find_map(|revision| Some((*revision, trace.take(revision.as_str())?)))
    {
        Some(details) if trace.members().is_empty() => Ok(Some(details)),
        _ => {
            let message = format!(
                "expected one key that this release knows, alone, found {} or more",
                quoted(&key)
            );
            Err(Refusal::new(Code::ReservedKey, message))
        }
    }
}
