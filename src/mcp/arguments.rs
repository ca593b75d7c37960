//! The tools' names and arguments. The doc comments double as their schemas.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::cif::Scenario;
use crate::explain::report::Format;
use crate::json::{Digest, Json, Value, parse};
use crate::named_enum::named_enum;
use crate::refusal::{Code, Refusal, clip};

named_enum! {
    pub(crate) enum Tool {
        Adjudicate = "adjudicate_defensive_mutation",
        VerifyEvidence = "verify_episode_evidence",
        ExportLineage = "export_immune_lineage_report",
        VerifyLineage = "verify_immune_lineage",
        DescribePolicy = "describe_policy",
        ResetState = "reset_state",
    }
}

/// One session, and one call, may hold this many.
pub(super) const MAX_LINEAGE_ENTRIES: usize = 10_000;

/// Arguments that are text or free JSON, where a string is never taken for anything else.
const NEVER_DECODED: [&str; 13] = [
    "after",
    "before",
    "diagnosis",
    "dropped",
    "expectedHeadHash",
    "expectedRoot",
    "format",
    "headHash",
    "intact",
    "message",
    "previousHeadHash",
    "proposer",
    "protocol",
];

/// Some clients send an object, array or number as a string that holds its JSON.
pub(super) fn decode<'v>(arguments: &'v Value<'v>) -> Result<Cow<'v, Value<'v>>, Refusal> {
    let encoded = |(name, value): &'v (Cow<'v, str>, Value<'v>)| {
        let text = value.as_str().filter(|_| !NEVER_DECODED.contains(&&**name))?;
        text.trim_start()
            .starts_with(|first| matches!(first, '{' | '[' | '-' | '0'..='9'))
            .then_some(text)
    };
    match arguments {
        Value::Null => Ok(Cow::Owned(Value::Object(Vec::new()))),
        Value::Object(members) if members.iter().any(|member| encoded(member).is_some()) => {
            let decoded = members.iter().map(|member @ (name, value)| {
                let value = encoded(member).map_or_else(|| Ok(value.clone()), parse);
                Ok((name.clone(), value.map_err(|refusal| refusal.at(name))?))
            });
            Ok(Cow::Owned(Value::Object(decoded.collect::<Result<_, Refusal>>()?)))
        }
        Value::Object(_) => Ok(Cow::Borrowed(arguments)),
        other => Err(other.unexpected("an object").at("arguments")),
    }
}

/// A hash to compare with. What a script gives for a missing one must not switch the check off.
pub(super) fn anchor(arguments: &Value<'_>, name: &str) -> Result<Option<String>, Refusal> {
    let Some(anchor) = arguments.get(name) else { return Ok(None) };
    match anchor.as_str() {
        Some(text) if !matches!(text.trim(), "" | "null") => Ok(Some(text.to_owned())),
        _ => {
            let found = clip(&anchor.to_canonical(), 20).into_owned();
            let message = format!("expected a hash, found {found}; to check none, leave it out");
            Err(Refusal::new(Code::InvalidAnchor, message).at(name))
        }
    }
}

pub(super) fn previous_head(arguments: &Value<'_>) -> Result<Option<Digest>, Refusal> {
    const NAME: &str = "previousHeadHash";
    let head = anchor(arguments, NAME)?.map(|text| text.parse()).transpose();
    head.map_err(|refusal: Refusal| refusal.with_code(Code::InvalidAnchor).at(NAME))
}

/// An argument whose name is checked here, and whose value is judged as it was received.
type Unread = IgnoredAny;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[expect(dead_code, reason = "see Unread")]
pub(super) struct VerifyEvidence {
    /// Sealed evidence, or a whole decision with its lineageEntry, exactly as it was returned.
    #[schemars(with = "Json")]
    evidence: Unread,
    /// The evidenceRoot that you kept elsewhere. Without it, resealed evidence passes too.
    #[schemars(with = "Option<String>")]
    expected_root: Option<Unread>,
    /// Also return a readable report, in this format.
    pub format: Option<Format>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ExportLineage {
    /// How many of the session's entries to skip. 0 by default.
    pub offset: Option<u64>,
    /// The most entries to return. All by default; 100 suits a chat client.
    #[schemars(range(min = 1))]
    pub limit: Option<u64>,
    /// Return whole decisions, as `ledger`, in place of their entries.
    pub evidence: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[expect(dead_code, reason = "see Unread")]
pub(super) struct VerifyLineage {
    /// Lineage entries, in order, exactly as they were returned.
    #[schemars(with = "Option<Vec<Json>>", length(max = MAX_LINEAGE_ENTRIES))]
    pub entries: Option<Vec<Unread>>,
    /// In place of entries: whole decisions, whose evidence is verified too.
    #[schemars(with = "Option<Vec<Json>>", length(max = MAX_LINEAGE_ENTRIES))]
    pub ledger: Option<Vec<Unread>>,
    /// From an export.
    #[schemars(with = "Option<String>")]
    dropped: Option<Unread>,
    /// The head that you kept elsewhere. Without it, a rewritten or shortened list passes too.
    #[schemars(with = "Option<String>")]
    expected_head_hash: Option<Unread>,
    /// For a list that starts after index 0: the entryHash before its first entry.
    #[schemars(with = "Option<String>")]
    previous_head_hash: Option<Unread>,
    /// From an export.
    #[schemars(with = "Option<Json>")]
    counts: Option<Unread>,
    /// From an export. Checked if present, but it is no anchor: use expectedHeadHash.
    #[schemars(with = "Option<String>")]
    head_hash: Option<Unread>,
    /// From an export.
    #[schemars(with = "Option<bool>")]
    intact: Option<Unread>,
    /// From an export.
    #[schemars(with = "Option<u64>")]
    next_offset: Option<Unread>,
    /// From an export.
    #[schemars(with = "Option<String>")]
    protocol: Option<Unread>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct DescribePolicy {
    /// A scenario whose scenarioId you need.
    pub scenario: Option<Scenario>,
    /// One bounds check to decide: `{box, guard, safety}`, written as in a proven episode.
    #[schemars(with = "Option<Json>")]
    pub certify: Option<Unread>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[expect(dead_code, reason = "see Unread")]
pub(super) struct ResetState {
    /// Decisions or lineage entries to continue from, in order. Only whole decisions restore the
    /// remembered attacks.
    #[schemars(with = "Option<Vec<Json>>", length(max = MAX_LINEAGE_ENTRIES))]
    ledger: Option<Vec<Unread>>,
    /// Add `ledger` to what the session holds, for a ledger that is too large for one call.
    pub append: Option<bool>,
    /// From an export.
    #[schemars(with = "Option<Vec<Json>>")]
    entries: Option<Unread>,
    /// From an export.
    #[schemars(with = "Option<Json>")]
    counts: Option<Unread>,
    /// From an export.
    #[schemars(with = "Option<String>")]
    dropped: Option<Unread>,
    /// From an export.
    #[schemars(with = "Option<String>")]
    head_hash: Option<Unread>,
    /// From an export.
    #[schemars(with = "Option<bool>")]
    intact: Option<Unread>,
    /// From an export.
    #[schemars(with = "Option<u64>")]
    next_offset: Option<Unread>,
    /// From an export.
    #[schemars(with = "Option<String>")]
    protocol: Option<Unread>,
    /// For a ledger that starts after index 0: the entryHash before its first entry.
    #[schemars(with = "Option<String>")]
    previous_head_hash: Option<Unread>,
}
