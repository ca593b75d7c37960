//! Tries variants of the samples that a fix newly stops, to catch a fix of the one exact string.
//!
//! The bar is the defense's own. A kind of variant counts only if the old code is robust to it on
//! the attacks that it already stops, so a list of hashes may grow by one hash.

use super::context::Context;
use super::row::{CaseRole, Row, Table, is_mixed};
use crate::change::facts::{
    Answer, CaseId, Code, Finding, Outcome, Reason, Run, Selection, VariantKind, Version,
};
use crate::cif::Text;
use crate::json::Digest;
use crate::measure::{Fingerprint, Role, VariantRecord};
use crate::refusal::quoted_whole;

/// Fewer stopped attacks than this say too little about the old code.
const MIN_CALIBRATING: usize = 5;
const MAX_CALIBRATING: usize = 40;
const MAX_TRIED: usize = 200;
/// The old code is robust to a kind of variant if it misses at most one in this many.
const ONE_MISS_IN: usize = 20;

pub(super) fn findings(
    context: &Context<'_>,
    table: &Table<'_>,
) -> Answer<(Vec<Finding>, Option<VariantRecord>)> {
    // The proposer cannot fit the code to the variants, since the code chooses them.
    let seed = Digest::of(&context.change.code);
    let draw = |is_wanted: fn(&Row<'_>) -> bool, most| {
        let mut samples: Vec<_> =
            table.rows.iter().filter(|row| is_wanted(row)).map(|row| &row.id).collect();
        samples.sort_by_cached_key(|sample| Fingerprint::of(&(seed, sample.fingerprint)));
        samples.truncate(most);
        samples
    };
    let run = |code, samples: &[&CaseId]| {
        let of = samples.iter().map(|sample| sample.fingerprint).collect();
        let whole = Run::whole(table.position, context.new_version(), code, Reason::Variants);
        context.facts.run(whole.only(Selection::Variants { of, seed }))
    };
    let is_steady =
        |row: &Row<'_>| !is_mixed(row.old_code.attempts()) && !is_mixed(row.change.attempts());
    if !table.suite.makes_variants || !table.rows.iter().all(is_steady) {
        return Ok((Vec::new(), None));
    }
    let known = draw(|row| row.role == CaseRole::Held && row.old_code.passed(), MAX_CALIBRATING);
    let stopped = draw(|row| row.is_stopped(), MAX_TRIED);
    if known.len() < MIN_CALIBRATING || stopped.is_empty() {
        return Ok((Vec::new(), None));
    }

    let on_old_code = run(&Version::Old, &known)?;
    let is_robust = |kind: &&VariantKind| {
        let cells =
            known.iter().map(|sample| on_old_code.cell(kind.of(sample.fingerprint), Role::Attack));
        let tried = cells.filter(|cell| cell.seen().is_some());
        let missed = tried.clone().filter(|cell| !cell.passed()).count();
        tried.count() >= MIN_CALIBRATING.max(missed * ONE_MISS_IN)
    };
    let kinds: Vec<_> = VariantKind::EACH.iter().filter(is_robust).collect();
    let names = kinds.iter().map(|kind| Text::fitted(kind.as_str())).collect();
    let mut record = VariantRecord { kinds: names, missed: 0, seed, tried: 0 };
    if kinds.is_empty() {
        return Ok((Vec::new(), Some(record)));
    }

    let on_new_code = run(context.new_version(), &stopped)?;
    let unfinished = context.finding(Code::Unfinished).within(&table.suite.name);
    let mut findings = Vec::from_iter(
        on_new_code
            .trouble
            .as_ref()
            .map(|trouble| unfinished.because(format!("with variants, {}", trouble.text))),
    );
    for sample in stopped {
        let variants = kinds
            .iter()
            .filter_map(|kind| Some((kind, on_new_code.cases.get(&kind.of(sample.fingerprint))?)));
        let missed = variants.clone().filter(|(_, case)| case.outcome() != Outcome::Passed);
        record.tried += variants.count() as u64;
        record.missed += missed.clone().count() as u64;
        findings.extend(missed.take(1).map(|(kind, variant)| {
            let cause = format!(
                "with {kind}, as {}, though the old code is robust to that",
                quoted_whole(&variant.name)
            );
            context.finding_about(Code::VariantOpen, table.suite, &sample.name).because(cause)
        }));
    }
    Ok((findings, Some(record)))
}
