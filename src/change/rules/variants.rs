//! A fix of the reporter's one input is no fix, so it must also stop the attack's variants.
//!
//! A variant *counts* if it ends as the attack does, on the old code or on the fix. A fix can open
//! a way itself: one that removes `../` turns the harmless `....//` into the attack.

use super::context::Context;
use super::row::Table;
use super::survey::{
    HUNG, Survey, code_added, ending, passes, result, survey, unfinished, untried, with_edits,
};
use super::swallowed;
use crate::change::facts::{Answer, AttackSource, Code, Finding, Narrowing};
use crate::change::facts::{Outcome, Reason, Results, Run, Splice, Version, all, both};
use crate::change::variants::{Effect, Variant, interleave};
use crate::cif::Text;
use crate::measure::{AttackRecord, RememberedVariant};

pub(super) const MAX_SHOWN: usize = 3;
const MAX_NEIGHBOURS: usize = 24;
const MAX_REMEMBERED: usize = 8;
const MAX_REMEMBERED_BYTES: usize = 1024;

/// One attack's variants on a fix.
pub(crate) struct Tried {
    pub survey: Survey,
    /// Each variant that counts, with whether the fix stops it.
    pub counted: Vec<(Variant, bool)>,
    /// The variants that pass on the old code.
    neighbours: Vec<Variant>,
}

/// The name under which all of an attack's variants are waived or retired.
pub(crate) fn name_for_variants(attack: &str) -> Text {
    Text::fitted(&format!("variants of {attack}"))
}

/// Tries the variants of each stored attack that the fix stops.
pub(super) fn findings(
    context: &Context<'_>,
    table: &Table<'_>,
) -> Answer<(Vec<Finding>, Vec<Tried>)> {
    let attacks = table
        .rows
        .iter()
        .filter(|row| table.suite.narrowing == Narrowing::Attacks && row.is_stopped());
    let trials = attacks.map(|row| {
        // Where the base has the attack, its copy is the one that counts.
        let tests = if row.base.failed() { &Version::Old } else { context.new_version() };
        match survey(
            context,
            &row.id.name,
            Run::whole(table.position, tests, &Version::Old, Reason::Variants),
        )? {
            Ok(survey) => try_on_fix(context, table, survey),
            Err(note) => Ok((Some(note), None)),
        }
    });
    let (findings, tried): (Vec<_>, Vec<_>) = all(trials)?.into_iter().unzip();
    Ok((findings.into_iter().flatten().collect(), tried.into_iter().flatten().collect()))
}

fn try_on_fix(
    context: &Context<'_>,
    table: &Table<'_>,
    survey: Survey,
) -> Answer<(Option<Finding>, Option<Tried>)> {
    let (stages, mut finding) = (survey.stages.clone(), None);
    let mut tried = Tried { survey, counted: Vec::new(), neighbours: Vec::new() };
    let has_rivals = matches!(context.new_version(), Version::Proposed { .. });
    // Variants that only rank need no run where there is nothing to rank.
    if tried.survey.inputs.is_empty() && !has_rivals {
        return Ok((tried.finding(context, table)?, Some(tried)));
    }
    let long_shots = (tried.survey.long_shots.clone(), false);
    for (stage, is_on_both) in stages.into_iter().map(|stage| (stage, true)).chain([long_shots]) {
        let Survey { attack, run, ending: as_attack, .. } = &tried.survey;
        let on = |code, is_wanted: &dyn Fn(&&Variant) -> bool| {
            with_edits(&run.on(code), attack, stage.iter().filter(is_wanted))
        };
        let (facts, fix) = (context.facts, context.new_version());
        let only_hangs = |results, own: &Variant| {
            as_attack != HUNG && ending(results, &own.splices) == Some(HUNG)
        };
        let (old, new) = if is_on_both {
            // Waiting again for one that only hangs would show nothing.
            let old = facts.settled_run(on(&Version::Old, &|_| true))?;
            (old, facts.run(on(fix, &|own| !only_hangs(old, own)))?)
        } else {
            let new = facts.run(on(fix, &|_| true))?;
            (facts.settled_run(on(&Version::Old, &|own| only_hangs(new, own)))?, new)
        };
        if let Some(finding) =
            [old, new].into_iter().find_map(|results| unfinished(context, attack, results))
        {
            return Ok((Some(finding), None));
        }
        tried.neighbours.extend(stage.iter().filter(|own| passes(old, own)).cloned());
        let counted = stage.iter().filter(|own| {
            [old, new].into_iter().any(|results| ending(results, &own.splices) == Some(as_attack))
        });
        let counted = counted.map(|own| (own.clone(), is_stopped(new, &own.splices, as_attack)));
        let counted =
            counted.filter(|(own, is_stopped)| *is_stopped || tells_against(context, own));
        let counted = tried.survey.without_blind_ones(context, counted.collect())?;
        tried.counted.extend(counted);
        finding = tried.finding(context, table)?;
        // A candidate that has lost needs no more variants. A fix with no rival is told of all that get through.
        if finding.as_ref().is_some_and(Finding::fails) && has_rivals {
            break;
        }
    }
    Ok((finding, Some(tried)))
}

/// Another literal may be a setting that the fix rightly obeys, such as the allowed hosts. So it tells
/// only against a fix that has that literal in its own text.
fn tells_against(context: &Context<'_>, variant: &Variant) -> bool {
    let text = variant.original.trim_matches(['"', '\'', '`']);
    variant.effect != Effect::OtherLiteral || code_added(context).any(|line| line.contains(text))
}

/// A variant with no result, or one that hangs, is not seen to be stopped.
pub(super) fn is_stopped(results: &Results, splices: &[Splice], as_attack: &str) -> bool {
    ending(results, splices).is_some_and(|own| own != as_attack && own != HUNG)
}

/// Gives `None` if no variant is open.
pub(super) fn with_examples(
    finding: Finding,
    (attack, source): (&Text, &AttackSource),
    examples: Vec<(&str, Vec<Splice>)>,
    (open, tried): (usize, usize),
) -> Option<Finding> {
    let saved = Splice::apply(&examples.first()?.1, &source.content)?;
    let inputs = String::from_iter(examples.iter().map(|(input, _)| format!("\n{input}")));
    let detail = format!(
        "{open} of {tried}, such as{inputs}\nTo run the first: {}",
        source.how_to_run_a_variant
    );
    Some(Finding { variant: Some((attack.clone(), saved)), ..finding.because(detail) })
}

/// Takes from each family in turn, the variant that shares least with the attack first.
fn most_different<'v>(variants: &[&'v Variant], most: usize) -> Vec<&'v Variant> {
    let shared = |variant: &Variant| {
        let (old, new) = (variant.original.bytes(), variant.input.bytes());
        let same = |(old, new): &(u8, u8)| old == new;
        old.clone().zip(new.clone()).take_while(same).count()
            + old.rev().zip(new.rev()).take_while(same).count()
    };
    let mut sorted = variants.to_vec();
    sorted.sort_by_key(|variant| (variant.effect != Effect::WordSwapped, shared(variant)));
    let mut families = Vec::<Vec<&Variant>>::new();
    for variant in sorted {
        match families
            .iter_mut()
            .find(|family| family.iter().any(|own| own.family == variant.family))
        {
            Some(family) => family.push(variant),
            None => families.push(vec![variant]),
        }
    }
    interleave(families).into_iter().take(most).collect()
}

impl Tried {
    fn finding(&self, context: &Context<'_>, table: &Table<'_>) -> Answer<Option<Finding>> {
        let Survey { attack, run, inputs, .. } = &self.survey;
        if inputs.is_empty() {
            return Ok(Some(context.finding(Code::WantsRefusal).about(attack)));
        }
        let open = Vec::from_iter(
            self.binding().filter(|(_, is_stopped)| !is_stopped).map(|(variant, _)| variant),
        );
        let shown = most_different(&open, MAX_SHOWN)
            .into_iter()
            .map(|variant| (&*variant.input, variant.splices.clone()));
        let finding =
            context.finding_about(Code::VariantOpen, table.suite, &name_for_variants(attack));
        let source = context.facts.source(&run.tests, attack)?;
        let open = with_examples(
            finding,
            (attack, source),
            shown.collect(),
            (open.len(), self.binding().count()),
        );
        let note = |code, own: &Variant| context.finding(code).about(attack).because(&own.input);
        let copy = self.open_copies().next().map(|own| note(Code::CopyOpen, own));
        let renamed = self.unstopped().next().map(|own| note(Code::KnowsTheWord, own));
        let none =
            self.binding().next().is_none().then(|| {
                untried(context, attack, "no edit of its input does harm on the old code")
            });
        Ok(open.or(copy).or(renamed).or(none))
    }

    fn unstopped(&self) -> impl Iterator<Item = &Variant> {
        self.counted.iter().filter(|(_, is_stopped)| !is_stopped).map(|(variant, _)| variant)
    }

    /// Gives the variants that get through by calling a copy of the script's function.
    pub fn open_copies(&self) -> impl Iterator<Item = &Variant> {
        self.unstopped().filter(|own| own.effect == Effect::OtherFunction)
    }

    /// Gives the variants that can reject a fix. All others only rank it.
    pub fn binding(&self) -> impl Iterator<Item = &(Variant, bool)> {
        let sees_harm = !self.survey.inputs.is_empty();
        self.counted.iter().filter(move |(variant, _)| sees_harm && variant.effect.keeps_meaning())
    }

    /// Gives the variants that the candidates' table counts: those that can reject a fix, if any can.
    pub fn tabled(&self) -> Vec<&(Variant, bool)> {
        if self.survey.inputs.is_empty() {
            self.counted.iter().collect()
        } else {
            self.binding().collect()
        }
    }

    pub fn record(&self) -> AttackRecord {
        let stopped = Vec::from_iter(
            self.binding().filter(|(_, is_stopped)| *is_stopped).map(|(variant, _)| variant),
        );
        let is_small = |variant: &&Variant| {
            variant.original.len() + variant.splices.iter().map(Splice::size).sum::<usize>()
                <= MAX_REMEMBERED_BYTES
        };
        let small = Vec::from_iter(stopped.iter().copied().filter(is_small));
        let remembered =
            most_different(&small, MAX_REMEMBERED).into_iter().map(|variant| RememberedVariant {
                input: variant.input.clone(),
                original: variant.original.clone(),
                splices: variant.splices.clone(),
            });
        AttackRecord {
            attack: self.survey.attack.clone(),
            ending: self.survey.ending.clone(),
            remembered: remembered.collect(),
            stopped: stopped.len() as u64,
            tried: self.binding().count() as u64,
        }
    }

    /// Gives the harmless neighbours that the fix treats otherwise than the old code does. Their
    /// errors are let out, since a script that takes an error for a refusal would hide that.
    pub fn changed_neighbours(&self, context: &Context<'_>) -> Answer<Vec<&Variant>> {
        let Survey { attack, run, .. } = &self.survey;
        let source = context.facts.source(&run.tests, attack)?;
        let bare = swallowed::rethrows(source);
        let (variants, edits): (Vec<_>, Vec<_>) = (self.neighbours.iter().take(MAX_NEIGHBOURS))
            .filter_map(|own| Some((own, Splice::joined(&own.splices, &bare, &source.content)?)))
            .unzip();
        let run = run.edited(attack, edits.clone());
        let on_fix = run.on(context.new_version());
        let (old, new) = both(context.facts.settled_run(run), context.facts.settled_run(on_fix))?;
        let end = |results, splices| {
            let case = result(results, splices)?;
            (case.outcome() == Outcome::Passed).then_some(case.output)
        };
        // An input that the old code refuses too is of no use to anyone.
        let changed = variants.into_iter().zip(&edits);
        let changed =
            changed.filter(|(_, own)| end(old, own).is_some_and(|was| Some(was) != end(new, own)));
        Ok(changed.map(|(variant, _)| variant).collect())
    }
}
