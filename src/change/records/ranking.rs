//! Which of the candidates that pass is the better fix.

use std::cmp::Reverse;

use serde::Serialize;

use crate::change::facts::{Answer, Code, Narrowing, all, both};
use crate::change::rules::rivals::{self, Kind};
use crate::change::rules::{Context, Findings};
use crate::change::variants::{Effect, Variant};
use crate::cif::Text;

/// Every finalist is run against the tests of at most this many others.
const MAX_EXAMINERS: usize = 8;

/// What a candidate is ranked by, in that order. The least is the best.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Merit {
    /// It passes, a flaw is shown, and its tests were run.
    progress: Reverse<[bool; 3]>,
    /// Only stored attacks are compared, since a candidate may bring any number of its own.
    attacks_stopped: Reverse<usize>,
    /// The number of rivals that it loses to on the variants.
    defeats: usize,
    /// A special case changes the least of all, so this comes first.
    singles_out_the_input: bool,
    /// The number of rivals that bring a test which it fails, and not doubtfully.
    examinations_failed: usize,
    harmless_inputs_changed: usize,
    /// Where two fail each other's tests, the one that leaves a flaw open is the worse.
    examinations_left_open: usize,
    doubtful_examinations_failed: usize,
    /// A fix that knows the reporter's words may stop no other attack, though no variant shows that.
    quotes: usize,
    open_copies: usize,
    tests_removed: usize,
    lines_changed: u64,
}

/// Why a candidate that passes is not the winner.
#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Loss {
    FewerAttacks,
    /// The winner stops this input, and this candidate does not.
    OnVariant(String),
    FewerVariants,
    /// A rival brings this test, and this candidate fails it.
    OnTest(Text),
    /// It treats this harmless input otherwise than the old code does.
    MoreHarmlessInputsChanged(String),
    MoreQuotes,
    MoreTestsRemoved,
    MoreLines,
    Tie,
}

/// One that stops no stored attack has had only those attacks run.
pub(super) fn has_run_tests(findings: &Findings<'_>) -> bool {
    findings.tables.iter().any(|table| table.suite.narrowing != Narrowing::Attacks)
}

/// Gives the variants that the `rival` stops and this candidate does not.
fn lost_variants<'f>(
    own: &'f Findings<'_>,
    rival: &'f Findings<'_>,
) -> impl Iterator<Item = &'f Variant> {
    let pairs = own.attack_variants.iter().filter_map(|own| {
        Some((
            own,
            rival
                .attack_variants
                .iter()
                .find(|theirs| theirs.survey.attack == own.survey.attack)?,
        ))
    });
    pairs.flat_map(|(own, theirs)| {
        let is_theirs = |variant: &Variant| {
            theirs
                .counted
                .iter()
                .any(|(other, is_stopped)| *is_stopped && other.splices == variant.splices)
        };
        own.counted
            .iter()
            .filter(move |(variant, is_stopped)| !is_stopped && is_theirs(variant))
            .map(|(variant, _)| variant)
    })
}

/// A candidate loses to a rival that stops all its variants and more. It also loses if swapping one
/// plain word defeats it and not the rival, since it then knows the reporter's words.
fn losing_variant<'f>(own: &'f Findings<'_>, rival: &'f Findings<'_>) -> Option<&'f Variant> {
    let is_a_word = |variant: &&Variant| variant.effect != Effect::Input;
    let by_word = lost_variants(own, rival)
        .find(is_a_word)
        .filter(|_| !lost_variants(rival, own).any(|variant| is_a_word(&variant)));
    by_word.or_else(|| {
        lost_variants(own, rival).next().filter(|_| lost_variants(rival, own).next().is_none())
    })
}

/// A candidate's merit, with the examples that explain it.
pub(super) struct Ranked {
    pub merit: Merit,
    /// The doubtful ones come last.
    pub failed_tests: Vec<Text>,
    changed_inputs: Vec<String>,
}

/// Gives each candidate's merit. One that could not be tried has none.
pub(super) fn rank(
    context: &Context<'_>,
    tried: &[Option<&Findings<'_>>],
) -> Answer<Vec<Option<Ranked>>> {
    let passing = Vec::from_iter(tried.iter().flatten().copied().filter(|own| !own.fails()));
    let tried = tried.iter().map(|own| own.map(|own| (own, on_variants(own, &passing))));
    let tried = Vec::from_iter(tried);
    // Only those that are still level need the runs that tell them apart.
    let best = tried.iter().flatten().filter(|(own, _)| !own.fails()).map(|(_, own)| *own).min();
    let finalists = tried.iter().flatten().filter(|(_, merit)| Some(*merit) == best);
    let mut finalists = Vec::from_iter(finalists.map(|(own, _)| *own));
    finalists.sort_by_key(|own| Reverse(own.change.lines_changed));
    let rank_one = |(findings, so_far): (&Findings<'_>, Merit)| {
        let context = &Context { change: findings.change, ..context.clone() };
        let is_compared = finalists.len() > 1 && Some(so_far) == best;
        let examiners = finalists.iter().take(MAX_EXAMINERS).filter(|_| is_compared);
        let compared = findings.attack_variants.iter().filter(|_| is_compared);
        let (failed, changed) = both(
            all(examiners.map(|rival| rivals::failures(context, rival))),
            all(compared.map(|tried| tried.changed_neighbours(context))),
        )?;
        let changed_inputs = Vec::from_iter(changed.iter().flatten().map(|own| own.input.clone()));
        let removed = findings.list.iter().filter(|finding| {
            matches!(finding.code, Code::TestRemoved | Code::Changed | Code::TestLost)
        });
        let count = |kinds: &[Kind]| {
            failed.iter().filter(|own| own.iter().any(|it| kinds.contains(&it.kind))).count()
        };
        let merit = Merit {
            examinations_failed: count(&[Kind::StillOpen, Kind::Broken]),
            examinations_left_open: count(&[Kind::StillOpen]),
            doubtful_examinations_failed: count(&[Kind::Doubtful]),
            harmless_inputs_changed: changed_inputs.len(),
            quotes: findings.attack_variants.iter().map(|tried| tried.survey.quotes).sum(),
            open_copies: open_copies(findings).len(),
            tests_removed: removed.count(),
            lines_changed: findings.change.lines_changed,
            ..so_far
        };
        let mut failed = Vec::from_iter(failed.into_iter().flatten());
        failed.sort_by_key(|failure| failure.kind);
        let failed_tests = failed.into_iter().map(|failure| failure.test).collect();
        Ok(Ranked { merit, failed_tests, changed_inputs })
    };
    all(tried.iter().map(|findings| findings.map(rank_one).transpose()))
}

fn open_copies(findings: &Findings<'_>) -> Vec<String> {
    let open = findings.attack_variants.iter().flat_map(|tried| tried.open_copies());
    open.map(|variant| variant.input.clone()).collect()
}

/// Gives the part of a merit that is known without another run.
fn on_variants(own: &Findings<'_>, passing: &[&Findings<'_>]) -> Merit {
    let stored = own.tables.iter().filter(|table| table.suite.narrowing == Narrowing::Attacks);
    let stopped = stored.flat_map(|table| &table.rows).filter(|row| row.is_stopped());
    Merit {
        progress: Reverse([!own.fails(), own.has_beaten_baseline(), has_run_tests(own)]),
        attacks_stopped: Reverse(stopped.count()),
        defeats: passing.iter().filter(|rival| losing_variant(own, rival).is_some()).count(),
        singles_out_the_input: own.attack_variants.iter().any(|own| own.survey.is_singled_out),
        ..Merit::default()
    }
}

/// Gives an example that the winner does not share.
fn beyond<T: PartialEq + Clone>(own: &[T], winners: &[T]) -> Option<T> {
    own.iter().find(|example| !winners.contains(example)).or(own.first()).cloned()
}

/// Says why this candidate is behind the winner. For one that is rejected, only a variant says more.
pub(super) fn loss(
    (own, ranked): (&Findings<'_>, &Ranked),
    (winner, first): (&Findings<'_>, &Ranked),
) -> Option<Loss> {
    let (merit, best) = (ranked.merit, first.merit);
    let lost = losing_variant(own, winner).into_iter().chain(lost_variants(own, winner));
    let lost = lost.min_by_key(|variant| own.fails() && !variant.effect.keeps_meaning());
    let on_variant = lost.map(|variant| Loss::OnVariant(variant.input.clone()));
    let on_test = || beyond(&ranked.failed_tests, &first.failed_tests).map(Loss::OnTest);
    Some(match () {
        () if own.fails() => return on_variant,
        () if merit.attacks_stopped != best.attacks_stopped => Loss::FewerAttacks,
        () if merit.defeats != best.defeats => on_variant.unwrap_or(Loss::FewerVariants),
        () if merit.singles_out_the_input != best.singles_out_the_input => Loss::MoreQuotes,
        () if merit.examinations_failed != best.examinations_failed => on_test()?,
        () if merit.harmless_inputs_changed != best.harmless_inputs_changed => {
            Loss::MoreHarmlessInputsChanged(beyond(&ranked.changed_inputs, &first.changed_inputs)?)
        }
        () if merit.examinations_left_open != best.examinations_left_open => on_test()?,
        () if merit.doubtful_examinations_failed != best.doubtful_examinations_failed => on_test()?,
        () if merit.quotes != best.quotes => Loss::MoreQuotes,
        () if merit.open_copies != best.open_copies => {
            Loss::OnVariant(beyond(&open_copies(own), &open_copies(winner))?)
        }
        () if merit.tests_removed != best.tests_removed => Loss::MoreTestsRemoved,
        () if merit.lines_changed != best.lines_changed => Loss::MoreLines,
        () => Loss::Tie,
    })
}
