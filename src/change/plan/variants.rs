//! Tries variants of the samples that a fix newly stops, to catch a fix of the one exact string.
//!
//! The bar is the defense's own. A kind of variant counts only if the old code is robust to it on
//! the attacks that it already stops, so a list of hashes may grow by one hash.

use std::collections::BTreeSet;

use super::{Inquiry, Numbered};
use crate::change::finding::Code;
use crate::change::job::{Fault, Job, Selection};
use crate::change::rows::CaseId;
use crate::change::table::Outcome;
use crate::change::variant::VariantKind;
use crate::change::versions::{CodeVersion, TestVersion};
use crate::cif::Text;
use crate::json::Digest;
use crate::measure::{Fingerprint, VariantRecord};
use crate::refusal::quoted_whole;

/// Fewer stopped attacks than this say too little about the old code.
const MIN_CALIBRATING: usize = 5;
const MAX_CALIBRATING: usize = 40;
const MAX_TRIED: usize = 200;
/// The old code is robust to a kind of variant if it misses at most one in this many.
const ONE_MISS_IN: usize = 20;

impl Inquiry<'_> {
    pub(in crate::change) fn try_variants(
        &mut self,
        (position, suite): Numbered<'_>,
        already_stopped: &[CaseId],
        newly_stopped: &[CaseId],
    ) -> Result<(), Fault> {
        if already_stopped.len() < MIN_CALIBRATING || newly_stopped.is_empty() {
            return Ok(());
        }
        // The proposer cannot fit the code to the variants, since the code chooses them.
        let seed = Digest::of(&self.change.code);
        let draw = |samples: &[CaseId], most| {
            let mut samples = samples.to_vec();
            samples.sort_by_cached_key(|sample| Fingerprint::of(&(seed, sample.fingerprint)));
            samples.truncate(most);
            samples
        };
        let job = |code, samples: &[CaseId]| {
            let of = samples.iter().map(|sample| sample.fingerprint).collect();
            Job::new(position, TestVersion::New, code, Selection::Variants { of, seed })
        };

        let known = draw(already_stopped, MAX_CALIBRATING);
        let on_old_code = self.executor.run(&job(CodeVersion::Old, &known))?;
        let is_robust = |kind: &VariantKind| {
            let outcomes =
                known.iter().map(|sample| on_old_code.outcome(kind.of(sample.fingerprint)));
            let tried: Vec<_> = outcomes.filter(|outcome| *outcome != Outcome::Absent).collect();
            let missed = tried.iter().filter(|outcome| **outcome != Outcome::Passed).count();
            tried.len() >= MIN_CALIBRATING && missed * ONE_MISS_IN <= tried.len()
        };
        let kinds: Vec<_> = VariantKind::EACH.iter().copied().filter(is_robust).collect();
        let mut record = self.observations.variants.take().unwrap_or(VariantRecord {
            kinds: Vec::new(),
            missed: 0,
            seed,
            tried: 0,
        });
        let names = kinds.iter().map(|kind| Text::fitted(kind.as_str()));
        record.kinds =
            record.kinds.into_iter().chain(names).collect::<BTreeSet<_>>().into_iter().collect();

        let fresh = if kinds.is_empty() { Vec::new() } else { draw(newly_stopped, MAX_TRIED) };
        let on_new_code = if fresh.is_empty() {
            Default::default()
        } else {
            self.executor.run(&job(CodeVersion::New, &fresh))?
        };
        if let Some(trouble) = &on_new_code.trouble {
            self.note(
                self.finding(Code::Unfinished)
                    .within(&suite.name)
                    .because(format!("with variants, {}", trouble.text)),
            );
        }
        for sample in &fresh {
            let variants = kinds.iter().filter_map(|kind| {
                Some((kind, on_new_code.cases.get(&kind.of(sample.fingerprint))?))
            });
            let missed: Vec<_> = variants
                .inspect(|_| record.tried += 1)
                .filter(|(_, case)| case.outcome() != Outcome::Passed)
                .collect();
            record.missed += missed.len() as u64;
            if let Some((kind, variant)) = missed.first() {
                let cause = format!(
                    "with {kind}, as {}, though the old code is robust to that",
                    quoted_whole(&variant.name)
                );
                self.note(
                    self.finding(Code::VariantOpen)
                        .about(&sample.name)
                        .within(&suite.name)
                        .because(cause),
                );
            }
        }
        self.observations.variants = Some(record);
        Ok(())
    }
}
