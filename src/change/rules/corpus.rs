//! Tries variants of samples, to catch a rule that fits only the exact string.
//!
//! A fix need be no more robust than the old code. For example, if the old code stops its known
//! attacks in capitals too, the fix must stop the new attack in capitals. A list of hashes stops no
//! variant, so it may grow by one hash.

use std::collections::BTreeSet;

use super::context::Context;
use super::row::{CaseRole, Row, Table, is_mixed};
use crate::change::facts::{
    Answer, Code, Finding, Reason, Results, Run, Selection, VariantKind, Version, both,
};
use crate::cif::Text;
use crate::json::Digest;
use crate::measure::{Role, VariantRecord};
use crate::refusal::quoted_whole;

/// Fewer stopped attacks than this say too little about the old code.
const MIN_CALIBRATING: usize = 5;
/// With this many, a share of misses near the bar is known to about one part in a hundred.
const MAX_CALIBRATING: usize = 400;
const MAX_TRIED: usize = 200;
/// The old code is robust to a kind of variant if it misses at most one in this many.
const ONE_MISS_IN: usize = 20;

pub(super) fn findings(
    context: &Context<'_>,
    table: &Table<'_>,
) -> Answer<(Vec<Finding>, Option<VariantRecord>)> {
    let is_steady =
        |row: &Row<'_>| !is_mixed(row.old_code.attempts()) && !is_mixed(row.change.attempts());
    let has_changed = !context.change.edited_files.is_empty();
    if !table.suite.makes_variants
        || !table.suite.holds_attacks()
        || !has_changed
        || !table.rows.iter().all(is_steady)
    {
        return Ok((Vec::new(), None));
    }
    // The rows are in the order of their fingerprints, so the corpus alone decides what is drawn.
    let draw = |is_wanted: &dyn Fn(&Row<'_>) -> bool, most| {
        Vec::from_iter(table.rows.iter().filter(|row| is_wanted(row)).take(most))
    };
    let known = draw(&|row| row.base.passed() && row.change.seen().is_some(), MAX_CALIBRATING);
    let shown: BTreeSet<_> = context
        .remembered
        .iter()
        .filter(|attack| attack.was_shown())
        .map(|attack| attack.case.fingerprint)
        .collect();
    let is_remembered = |row: &Row<'_>| {
        row.aliases.iter().chain([&row.id.fingerprint]).any(|own| shown.contains(own))
    };
    let held = draw(
        &|row| row.role == CaseRole::Held && row.change.passed() && is_remembered(row),
        MAX_TRIED,
    );
    let tried = [draw(&|row| row.is_stopped(), MAX_TRIED), held].concat();
    if known.len() < MIN_CALIBRATING || tried.is_empty() {
        return Ok((Vec::new(), None));
    }

    let seed = Digest::of(&context.policy.defense);
    let run = |code, samples: &[&Row<'_>]| {
        let of = samples.iter().map(|sample| sample.id.fingerprint).collect();
        let whole = Run::whole(table.position, context.new_version(), code, Reason::Variants);
        context.facts.run(whole.only(Selection::Variants { of, seed }))
    };
    let is_missed = |run: &Results, kind: &VariantKind, sample: &Row<'_>| {
        let cell = run.cell(kind.of(sample.id.fingerprint), Role::Attack);
        cell.seen().map(|_| !cell.passed())
    };
    let on_new_code = run(context.new_version(), &tried)?;
    let unfinished = context.finding(Code::Unfinished).within(&table.suite.name);
    let mut findings = Vec::from_iter(
        on_new_code
            .trouble
            .as_ref()
            .map(|trouble| unfinished.clone().because(format!("with variants, {}", trouble.text))),
    );
    let mut kinds = VariantKind::EACH.to_vec();
    let misses = |kinds: &[VariantKind], sample: &Row<'_>| {
        Vec::from_iter(
            kinds.iter().copied().filter(|kind| is_missed(on_new_code, kind, sample) == Some(true)),
        )
    };
    let doubtful =
        Vec::from_iter(tried.iter().copied().filter(|sample| !misses(&kinds, sample).is_empty()));

    // The old code is asked only if the new one misses something.
    if !doubtful.is_empty() {
        let held =
            Vec::from_iter(doubtful.iter().copied().filter(|sample| sample.role == CaseRole::Held));
        let (calibration, held_before) = both(
            run(&Version::Old, &known),
            (!held.is_empty()).then(|| run(&Version::Old, &held)).transpose(),
        )?;
        if let Some(trouble) = &calibration.trouble {
            let cause = format!("with variants on the old code, {}", trouble.text);
            return Ok((vec![unfinished.because(cause)], None));
        }
        kinds.retain(|kind| {
            // A variant with no result is not taken for a miss of the old code, which would excuse the fix.
            let cells = known
                .iter()
                .map(|sample| calibration.cell(kind.of(sample.id.fingerprint), Role::Attack));
            let outcomes = cells.filter(|cell| cell.seen().is_some()).map(|cell| cell.failed());
            outcomes.clone().count()
                >= MIN_CALIBRATING
                    .max(outcomes.filter(|is_missed| *is_missed).count() * ONE_MISS_IN)
        });
        for sample in doubtful {
            let is_new = |kind: &VariantKind| {
                held_before.is_none_or(|before| {
                    !before.cell(kind.of(sample.id.fingerprint), Role::Attack).failed()
                })
            };
            let Some(kind) = misses(&kinds, sample).into_iter().find(is_new) else { continue };
            let variant = on_new_code
                .cases
                .get(&kind.of(sample.id.fingerprint))
                .map_or("", |case| &case.name);
            let cause = format!(
                "with {kind}, as {}, though the old code is robust to that",
                quoted_whole(variant)
            );
            findings.push(
                context
                    .finding_about(Code::VariantOpen, table.suite, &sample.id.name)
                    .because(cause),
            );
        }
    }
    let outcomes = tried
        .iter()
        .flat_map(|sample| kinds.iter().filter_map(|kind| is_missed(on_new_code, kind, sample)));
    let (missed, tried) =
        (outcomes.clone().filter(|is_missed| *is_missed).count() as u64, outcomes.count() as u64);
    let kinds = kinds.iter().map(|kind| Text::fitted(kind.as_str())).collect();
    Ok((findings, Some(VariantRecord { kinds, missed, seed, tried })))
}
