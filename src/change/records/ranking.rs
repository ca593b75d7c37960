//! Which of the candidates that pass is the better fix.

use std::cmp::Reverse;

use serde::Serialize;

use crate::change::facts::{Answer, Code, Narrowing, all};
use crate::change::rules::{Context, Findings};
use crate::change::variants::{Effect, Variant};

/// What a candidate is ranked by, in that order. The least is the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Merit {
    /// It passes, a flaw is shown, and its tests were run.
    progress: Reverse<[bool; 3]>,
    /// Only stored attacks are compared, since a candidate may bring any number of its own.
    attacks_stopped: Reverse<usize>,
    /// The number of rivals that it loses to on the variants.
    defeats: usize,
    /// A special case changes the least of all, so this comes first.
    singles_out_the_input: bool,
    harmless_inputs_changed: usize,
    /// A fix that knows the reporter's words may stop no other attack, though no variant shows that.
    quotes: usize,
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
    MoreHarmlessInputsChanged,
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

/// Gives each candidate's merit. One that could not be tried has none.
pub(super) fn merits(
    context: &Context<'_>,
    tried: &[Option<&Findings<'_>>],
) -> Answer<Vec<Option<Merit>>> {
    let passing = Vec::from_iter(tried.iter().flatten().filter(|findings| !findings.fails()));
    let merit = |findings: &Findings<'_>| {
        let (passes, context) =
            (!findings.fails(), &Context { change: findings.change, ..context.clone() });
        let stored =
            findings.tables.iter().filter(|table| table.suite.narrowing == Narrowing::Attacks);
        let compared = findings.attack_variants.iter().filter(|_| passes && passing.len() > 1);
        let removed = findings.list.iter().filter(|finding| {
            matches!(finding.code, Code::TestRemoved | Code::Changed | Code::TestLost)
        });
        Ok(Merit {
            progress: Reverse([passes, findings.has_beaten_baseline(), has_run_tests(findings)]),
            attacks_stopped: Reverse(
                stored.flat_map(|table| &table.rows).filter(|row| row.is_stopped()).count(),
            ),
            defeats: passing
                .iter()
                .filter(|rival| losing_variant(findings, rival).is_some())
                .count(),
            singles_out_the_input: findings
                .attack_variants
                .iter()
                .any(|tried| tried.survey.is_singled_out),
            harmless_inputs_changed: all(compared.map(|tried| tried.changed_neighbours(context)))?
                .into_iter()
                .sum(),
            quotes: findings.attack_variants.iter().map(|tried| tried.survey.quotes).sum(),
            tests_removed: removed.count(),
            lines_changed: findings.change.lines_changed,
        })
    };
    all(tried.iter().map(|findings| findings.map(merit).transpose()))
}

/// Says why this candidate is behind the winner. For one that is rejected, only a variant says more.
pub(super) fn loss(
    (own, merit): (&Findings<'_>, Merit),
    (winner, best): (&Findings<'_>, Merit),
) -> Option<Loss> {
    let lost = losing_variant(own, winner).into_iter().chain(lost_variants(own, winner));
    let lost = lost.min_by_key(|variant| own.fails() && !variant.effect.keeps_meaning());
    let on_variant = lost.map(|variant| Loss::OnVariant(variant.input.clone()));
    Some(match () {
        () if own.fails() => return on_variant,
        () if merit.attacks_stopped != best.attacks_stopped => Loss::FewerAttacks,
        () if merit.defeats != best.defeats => on_variant.unwrap_or(Loss::FewerVariants),
        () if merit.singles_out_the_input != best.singles_out_the_input => Loss::MoreQuotes,
        () if merit.harmless_inputs_changed != best.harmless_inputs_changed => {
            Loss::MoreHarmlessInputsChanged
        }
        () if merit.quotes != best.quotes => Loss::MoreQuotes,
        () if merit.tests_removed != best.tests_removed => Loss::MoreTestsRemoved,
        () if merit.lines_changed != best.lines_changed => Loss::MoreLines,
        () => Loss::Tie,
    })
}
