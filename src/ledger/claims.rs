//! What an export says beside its entries.

use crate::cif::{Counts, LINEAGE_PROTOCOL, Problem, ProblemCode, Problems, genesis};
use crate::json::{Value, canonical};

pub(crate) const EXPORT_MEMBERS: [&str; 7] =
    ["counts", "entries", "headHash", "intact", "nextOffset", "previousHeadHash", "protocol"];

/// What a list's entries claim, whether or not they verify.
pub(crate) struct Claims {
    pub counts: Counts,
    pub head: String,
}

impl Claims {
    pub fn of(export: &Value<'_>) -> Self {
        let entries = export.at("entries").items().iter();
        Self::counted(export, entries.filter_map(|entry| entry.at("verdict").read().ok()).collect())
    }

    pub fn counted(export: &Value<'_>, counts: Counts) -> Self {
        let entries = export.at("entries").items();
        let head =
            entries.last().map_or(export.at("previousHeadHash"), |last| last.at("entryHash"));
        Self { counts, head: head.as_str().map_or_else(|| genesis().to_string(), str::to_owned) }
    }
}

/// Checks what an export says beside its entries. Each member is optional.
pub(crate) fn check_summary(export: &Value<'_>, claims: &Claims, problems: &mut Problems) {
    let entries = export.at("entries").items();
    let given = |name| export.get(name).filter(|value| !value.is_null());
    let previous = entries.first().map(|entry| entry.at("previousEntryHash").to_canonical());
    for (name, expected) in [
        ("counts", Some(canonical(&claims.counts))),
        ("headHash", Some(canonical(&claims.head))),
        ("intact", Some(canonical(&true))),
        ("previousHeadHash", previous),
        ("protocol", Some(canonical(LINEAGE_PROTOCOL))),
    ] {
        if let (Some(expected), Some(found)) = (expected, given(name).map(Value::to_canonical))
            && expected != found
        {
            problems.push(Problem::new(ProblemCode::ExportMismatch, name, expected, found));
        }
    }
    if let Some(next) = given("nextOffset") {
        // An offset counts from the first entry that the session held, which is not known here.
        let last_index = entries.last().and_then(|entry| entry.at("index").as_count());
        let possible = entries.len() as u64..=last_index.map_or(0, |index| index + 1);
        if !next.as_count().is_some_and(|next| possible.contains(&next)) {
            let expected = "the offset after the last entry";
            let found = next.to_canonical();
            problems.push(Problem::new(ProblemCode::ExportMismatch, "nextOffset", expected, found));
        }
    }
}
