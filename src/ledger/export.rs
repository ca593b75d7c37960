//! A list of lineage entries: exporting one, and verifying one.

use schemars::JsonSchema;
use serde::Serialize;

use super::audit::Audit;
use super::chain::{Anchors, Chain};
use super::checked::read_entry;
use super::claims::{Claims, check_summary};
use super::documents::Documents;
use crate::cif::{Counts, Entry, LINEAGE_PROTOCOL, ProblemCode, Problems, genesis};
use crate::json::{Digest, Value};
use crate::refusal::Refusal;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Export<'e> {
    /// Of the entries in this page.
    counts: Counts,
    entries: &'e [Entry],
    /// The hash of this page's last entry.
    head_hash: Digest,
    /// Every hash and link in this page was computed again.
    intact: bool,
    /// The offset of the next page, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    next_offset: Option<usize>,
    /// The hash of the entry before this page, if it starts after index 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    previous_head_hash: Option<Digest>,
    protocol: &'static str,
}

impl<'e> Export<'e> {
    /// At most `limit` of `all`, from `offset`. `None` if that lies beyond the end.
    pub(crate) fn page(all: &'e [Entry], offset: usize, limit: usize) -> Option<Self> {
        let (before, rest) = all.split_at_checked(offset)?;
        let (entries, after) = rest.split_at(limit.min(rest.len()));
        let previous = (before.last().map(|entry| entry.entry_hash))
            .or(entries.first().map(|entry| entry.previous_entry_hash))
            .unwrap_or_else(genesis);
        let (mut chain, mut problems) = (Chain::default(), Problems::default());
        for entry in entries {
            entry.check(&mut problems);
            chain.follow(entry, &mut problems);
        }
        Some(Self {
            counts: chain.counts,
            entries,
            head_hash: chain.head().unwrap_or(previous),
            intact: problems.is_empty(),
            next_offset: (!after.is_empty()).then_some(offset + entries.len()),
            previous_head_hash: (previous != genesis()).then_some(previous),
            protocol: LINEAGE_PROTOCOL,
        })
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ListCheck {
    counts: Counts,
    entry_count: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    expected_head_hash: Option<String>,
    /// The head that the list claims.
    head_hash: String,
    /// Consistent, and matching if a head was expected. It covers only the evidence that was given.
    intact: bool,
    /// Every hash and link recomputes.
    internally_consistent: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    matches_expected_head_hash: Option<bool>,
    problems: Problems,
}

/// Checks whole decisions as an export with evidence gives them: their entries, and their evidence.
pub(crate) fn verify_page(
    page: &Value<'_>,
    previous_head: Option<Digest>,
    expected_head_hash: Option<String>,
) -> Result<ListCheck, Refusal> {
    let decisions = page.at("ledger").items();
    let entries =
        decisions.iter().map(|decision| decision.get("lineageEntry").unwrap_or(decision).clone());
    let mut members = page.members().to_vec();
    members.push(("entries".into(), Value::Array(entries.collect())));
    members.sort_by(|(left, _), (right, _)| left.cmp(right));
    let mut check = verify_list(&Value::Object(members), previous_head, expected_head_hash)?;
    if check.internally_consistent && !decisions.is_empty() {
        let anchors = Anchors { previous_head, ..Anchors::default() };
        let audit = Audit::run(Documents::Parsed(decisions), anchors, false, |_| {})
            .map_err(|refusal| refusal.at("ledger"))?;
        check.internally_consistent = audit.problems.is_empty();
        check.intact &= check.internally_consistent;
        check.problems.absorb(audit.problems, |problem| problem);
    }
    Ok(check)
}

/// Checks the `entries` of `export`, and any of an export's other members.
pub(crate) fn verify_list(
    export: &Value<'_>,
    previous_head: Option<Digest>,
    expected_head_hash: Option<String>,
) -> Result<ListCheck, Refusal> {
    let entries = export.at("entries").items();
    let (mut chain, mut problems) = (Chain::default(), Problems::default());
    for (position, entry) in entries.iter().enumerate() {
        let mut found = Problems::default();
        let entry = read_entry(entry, &mut found);
        if let Some(entry) = entry.map_err(|refusal| refusal.at_index(position).at("entries"))? {
            chain.follow(&entry, &mut found);
        }
        problems.absorb(found, |problem| problem.at(format_args!("entries[{position}]")));
    }
    if !entries.is_empty() {
        chain.check_start(previous_head, &mut problems);
    }
    // An entry that could not be read is not in the chain, but it still claims a verdict.
    let is_whole = chain.counts.total() == entries.len() as u64;
    let claims = if is_whole { Claims::counted(export, chain.counts) } else { Claims::of(export) };
    check_summary(export, &claims, &mut problems);
    let Claims { counts, head } = claims;
    let internally_consistent = problems.is_empty();
    if let Some(expected) = &expected_head_hash {
        problems.compare(ProblemCode::UnexpectedHead, "headHash", expected, &head);
    }
    Ok(ListCheck {
        counts,
        entry_count: entries.len(),
        intact: problems.is_empty(),
        internally_consistent,
        matches_expected_head_hash: expected_head_hash.as_ref().map(|expected| *expected == head),
        head_hash: head,
        expected_head_hash,
        problems,
    })
}
