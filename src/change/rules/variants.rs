//! A fix of the reporter's one input is no fix, so a stored attack is also tried with small edits.
//!
//! A *control* puts something harmless in the input's place. If the attack then passes on the old
//! code, it *sees harm*. A variant *counts* if it ends on the old code as the attack does.

use std::collections::BTreeSet;

use super::context::Context;
use super::memory::Standing;
use super::row::Table;
use crate::change::facts::{
    Answer, AttackSource, CaseResult, Code, Finding, Form, Narrowing, Outcome,
};
use crate::change::facts::{Reason, Results, Run, Selection, Splice, TroubleKind, Version, all};
use crate::change::variants::{self, Control, Effect, Variant, interleave};
use crate::cif::Text;
use crate::measure::{AttackRecord, Fingerprint, RememberedVariant};

/// A count, and never a time, so that the load of the machine changes no verdict.
pub(super) const BUDGET: u32 = 160;
pub(super) const BUDGET_IF_SLOWEST: u32 = 6;
const FIRST_STAGE: usize = 24;
const MAX_CONTROLS: usize = 32;
const MAX_INPUT_BYTES: usize = 1 << 20;
const MAX_SHOWN: usize = 3;
const MAX_REMEMBERED: usize = 8;
const MAX_REMEMBERED_BYTES: usize = 1024;
/// How the harness says that a run was stopped at its timeout.
pub const HUNG: &str = "a timeout";

/// One attack's variants on the old code.
pub(crate) struct Survey {
    pub attack: Text,
    /// Its code is the old code, and it selects no variant yet.
    run: Run,
    /// How the attack ends there.
    ending: String,
    /// For each literal that the attack depends on, the control that shows it. With none, it only wants a refusal.
    pub inputs: Vec<Variant>,
    /// How the controls ended.
    pub controls: Vec<String>,
    variants: Vec<Variant>,
}

/// One attack's variants on a fix.
pub(crate) struct Tried {
    pub survey: Survey,
    /// Each variant that counts, with whether the fix stops it.
    pub counted: Vec<(Variant, bool)>,
}

/// Why no variant was tried, as a finding.
type Untried = Finding;

/// The name under which all of an attack's variants are waived or retired.
pub(crate) fn name_for_variants(attack: &str) -> Text {
    Text::fitted(&format!("variants of {attack}"))
}

fn with_edits<'v>(
    run: &Run,
    attack: &Text,
    variants: impl IntoIterator<Item = &'v Variant>,
) -> Run {
    let edits = variants.into_iter().map(|variant| variant.splices.clone()).collect();
    run.only(Selection::Edited { attack: attack.to_string(), edits })
}

fn result<'r>(results: &'r Results, splices: &[Splice]) -> Option<&'r CaseResult> {
    results.cases.get(&Fingerprint::of(&splices))
}

fn ending<'r>(results: &'r Results, splices: &[Splice]) -> Option<&'r str> {
    result(results, splices)?.ending.as_deref()
}

fn passes(results: &Results, variant: &Variant) -> bool {
    result(results, &variant.splices).is_some_and(|case| case.outcome() == Outcome::Passed)
}

fn untried(context: &Context<'_>, attack: &Text, cause: &str) -> Untried {
    context.finding(Code::NoVariantTried).about(attack).because(cause)
}

/// A varied script may do what its author did not mean.
fn unconfined(context: &Context<'_>, attack: &Text) -> Option<Untried> {
    let cause = "variants run only confined, with no network, and this system does not grant that";
    (!context.change.machine.has_namespaces).then(|| untried(context, attack, cause))
}

fn unfinished(context: &Context<'_>, attack: &Text, results: &Results) -> Option<Finding> {
    let cause = format!("with its variants, {}", results.trouble.as_ref()?.text);
    Some(context.finding(Code::Unfinished).about(attack).because(cause))
}

/// Runs the controls of an attack as these `tests` have it, and picks its variants.
pub(super) fn survey(
    context: &Context<'_>,
    attack: &Text,
    run: Run,
) -> Answer<Result<Survey, Untried>> {
    let source = context.facts.source(&run.tests, attack)?;
    let inputs = variants::inputs(source);
    let unfit = match source.form {
        Form::Compiled => Some("it is compiled, and only scripts and input files are varied"),
        _ if source.content.len() > MAX_INPUT_BYTES => Some("it is larger than 1 MiB"),
        _ => inputs.is_empty().then_some("no string or number in it can be its input"),
    };
    if let Some(note) =
        unconfined(context, attack).or(unfit.map(|cause| untried(context, attack, cause)))
    {
        return Ok(Err(note));
    }
    let itself = context.facts.settled_run(
        run.only(Selection::Edited { attack: attack.to_string(), edits: [Vec::new()].into() }),
    )?;
    if let Some(finding) =
        unfinished(context, attack, itself).filter(|_| !itself.has_trouble(TroubleKind::Unbuilt))
    {
        return Ok(Err(finding));
    }
    let failed = result(itself, &[]).filter(|case| case.outcome() == Outcome::Failed);
    let Some(own_ending) = failed.and_then(|case| case.ending.clone()) else {
        return Ok(Err(untried(
            context,
            attack,
            "it shows its flaw only with a `writable` folder, which no variant gets",
        )));
    };
    let budget =
        source.budget.unwrap_or(if own_ending == HUNG { BUDGET_IF_SLOWEST } else { BUDGET })
            as usize;

    let (mut depends_on, mut endings) = (vec![None; inputs.len()], Vec::new());
    for kind in [Control::Whole, Control::Word] {
        let undecided =
            inputs.iter().enumerate().zip(&depends_on).filter(|(_, seen)| seen.is_none());
        let controls = undecided.map(|((at, input), _)| {
            input.controls(kind).into_iter().map(|own| (at, own)).collect()
        });
        let mut controls = interleave(controls.collect());
        controls.truncate(MAX_CONTROLS.min(budget / 2));
        let results = context.facts.settled_run(with_edits(
            &run,
            attack,
            controls.iter().map(|(_, own)| own),
        ))?;
        if let Some(finding) = unfinished(context, attack, results) {
            return Ok(Err(finding));
        }
        for (at, control) in controls {
            let own = ending(results, &control.splices).unwrap_or(&own_ending);
            // A reader may well refuse a plain file. A script that does is not seen to be at ease.
            let is_harmless = if source.form == Form::Input {
                own != own_ending
            } else {
                passes(results, &control)
            };
            endings.push(own.to_owned());
            depends_on
                .get_mut(at)
                .filter(|_| is_harmless)
                .into_iter()
                .for_each(|seen| _ = seen.get_or_insert_with(|| control.clone()));
        }
    }
    if inputs
        .iter()
        .zip(&depends_on)
        .any(|(input, seen)| seen.is_some() && !input.is_small_number())
    {
        inputs
            .iter()
            .zip(&mut depends_on)
            .filter(|(input, _)| input.is_small_number())
            .for_each(|(_, seen)| *seen = None);
    }
    let sees_harm = depends_on.iter().any(Option::is_some);
    let varied = inputs.iter().zip(&depends_on).filter(|(_, seen)| seen.is_some() || !sees_harm);
    let mut variants = interleave(varied.map(|(input, _)| interleave(input.variants())).collect());
    let mut known = BTreeSet::from([source.content.clone()]);
    variants.retain(|variant| {
        known.len() <= budget
            && Splice::apply(&variant.splices, &source.content)
                .is_some_and(|edited| known.insert(edited))
    });
    let inputs = depends_on.into_iter().flatten().collect();
    Ok(Ok(Survey {
        attack: attack.clone(),
        run,
        ending: own_ending,
        inputs,
        controls: endings,
        variants,
    }))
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
    let (stages, mut finding) = (survey.stages().map(<[_]>::to_vec), None);
    let mut tried = Tried { survey, counted: Vec::new() };
    let has_rivals = matches!(context.new_version(), Version::Proposed { .. });
    // Variants that only rank need no run where there is nothing to rank.
    if tried.survey.inputs.is_empty() && !has_rivals {
        return Ok((tried.finding(context, table)?, Some(tried)));
    }
    for stage in stages {
        let Survey { attack, run, ending: as_attack, .. } = &tried.survey;
        let old = context.facts.settled_run(with_edits(run, attack, &stage))?;
        let counted =
            stage.iter().filter(|variant| ending(old, &variant.splices) == Some(as_attack));
        let new = context.facts.run(with_edits(
            &run.on(context.new_version()),
            attack,
            counted.clone(),
        ))?;
        if let Some(finding) =
            [old, new].into_iter().find_map(|results| unfinished(context, attack, results))
        {
            return Ok((Some(finding), None));
        }
        let counted = counted.map(|own| (own.clone(), is_stopped(new, &own.splices, as_attack)));
        let counted = tried.survey.without_blind_ones(context, counted.collect())?;
        tried.counted.extend(counted);
        finding = tried.finding(context, table)?;
        // No further variant could save it. A fix that is judged alone is shown all that get through.
        if finding.as_ref().is_some_and(Finding::fails) && has_rivals {
            break;
        }
    }
    Ok((finding, Some(tried)))
}

/// A variant with no result, or one that hangs, is not seen to be stopped.
fn is_stopped(results: &Results, splices: &[Splice], as_attack: &str) -> bool {
    ending(results, splices).is_some_and(|own| own != as_attack && own != HUNG)
}

/// Gives `None` if no variant is open.
fn with_examples(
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

impl Survey {
    /// An edit may hit the literal by which the script looks for the harm. For example, a script that
    /// looks for `/tmp` in the place of `/tmp/loot` fails whatever the code does. Such a variant is
    /// known by failing still when another of the inputs is made harmless.
    fn without_blind_ones(
        &self,
        context: &Context<'_>,
        mut counted: Vec<(Variant, bool)>,
    ) -> Answer<Vec<(Variant, bool)>> {
        let source = context.facts.source(&self.run.tests, &self.attack)?;
        let with_controls = |variant: &Variant| {
            let joined = self.inputs.iter().map(|control| {
                let mut splices = [&*variant.splices, &control.splices].concat();
                splices.sort();
                splices
            });
            // Its own input's control overlaps it, and so does not apply.
            let is_whole = |splices: &Vec<Splice>| {
                source.form != Form::Input && Splice::apply(splices, &source.content).is_some()
            };
            Vec::from_iter(joined.filter(is_whole))
        };
        let open = counted.iter().filter(|(_, is_stopped)| !is_stopped);
        let edits = open.flat_map(|(variant, _)| with_controls(variant)).collect();
        let results = context.facts.settled_run(
            self.run.only(Selection::Edited { attack: self.attack.to_string(), edits }),
        )?;
        counted.retain(|(variant, _)| {
            with_controls(variant).iter().all(|own| ending(results, own) != Some(&self.ending))
        });
        Ok(counted)
    }

    /// The first stage has the likeliest variants of each family, and most narrow fixes fall to it.
    fn stages(&self) -> [&[Variant]; 2] {
        self.variants.split_at(FIRST_STAGE.min(self.variants.len())).into()
    }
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
        let renamed = self.counted.iter().find(|(_, is_stopped)| !is_stopped);
        let renamed = renamed.map(|(variant, _)| {
            context.finding(Code::KnowsTheWord).about(attack).because(&variant.input)
        });
        let none =
            self.binding().next().is_none().then(|| {
                untried(context, attack, "no edit of its input does harm on the old code")
            });
        Ok(open.or(renamed).or(none))
    }

    /// Gives the variants that can reject a fix. All others only rank it.
    pub fn binding(&self) -> impl Iterator<Item = &(Variant, bool)> {
        let sees_harm = !self.survey.inputs.is_empty();
        self.counted
            .iter()
            .filter(move |(variant, _)| sees_harm && variant.effect != Effect::WordRenamed)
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

    /// Counts the variants that pass on the old code, and whose output the fix changes.
    pub fn changed_neighbours(&self, context: &Context<'_>) -> Answer<usize> {
        let Survey { attack, run, .. } = &self.survey;
        let changed = self.survey.stages().map(|stage| {
            let old = context.facts.settled_run(with_edits(run, attack, stage))?;
            let harmless = stage.iter().filter(|variant| passes(old, variant));
            let new = context.facts.settled_run(with_edits(
                &run.on(context.new_version()),
                attack,
                harmless.clone(),
            ))?;
            let output = |results, variant: &Variant| {
                result(results, &variant.splices).and_then(|case| case.output)
            };
            Ok(harmless.filter(|variant| output(old, variant) != output(new, variant)).count())
        });
        Ok(all(changed)?.into_iter().sum())
    }
}

/// Runs the variants that each remembered attack's promotion has sealed.
pub(super) fn remembered(
    context: &Context<'_>,
    standings: &[Standing<'_>],
) -> Answer<Vec<Finding>> {
    let Some((position, suite)) = context.policy.stored_suite() else { return Ok(Vec::new()) };
    let findings = standings.iter().map(|Standing { attack, retirement, tests, .. }| {
        let (name, id) = (&attack.case.name, name_for_variants(&attack.id.name));
        let sealed = attack
            .fixes
            .iter()
            .filter(|fix| fix.is_inherited)
            .filter_map(|fix| fix.sealed.as_ref()?.change.as_ref());
        let record = sealed
            .flat_map(|change| &change.attacks)
            .rfind(|record| record.attack == attack.id.name);
        let is_wanted = |record: &&AttackRecord| {
            !record.remembered.is_empty()
                && retirement.is_none()
                && context.retirement_of(&id).is_none()
        };
        let Some(record) = record.filter(is_wanted) else { return Ok(None) };
        if let Some(note) = unconfined(context, name) {
            return Ok(Some(note));
        }
        let source = context.facts.source(tests, name)?;
        let fitted = Vec::from_iter(
            record
                .remembered
                .iter()
                .filter_map(|own| Some((&*own.input, own.fitted_to(&source.content)?))),
        );
        let edits = Selection::Edited {
            attack: name.to_string(),
            edits: fitted.iter().map(|(_, own)| own.clone()).collect(),
        };
        let on = |code: Version| {
            context
                .facts
                .run(Run::whole(position, tests, &code, Reason::Sealed).only(edits.clone()))
        };
        let moved_back = match tests {
            Version::Sealed { tests: like, .. } => Version::MovedBack {
                version: context.new_version().clone().into(),
                like: like.clone(),
            },
            _ => context.new_version().clone(),
        };
        let results = on(moved_back)?;
        let finding = context.finding_about(Code::VariantOpen, suite, &id).of_fix(attack.message());
        if fitted.len() < record.remembered.len() {
            return Ok(Some(
                finding.because("the script no longer holds the input that they vary"),
            ));
        }
        let mut open = Vec::from_iter(
            fitted.into_iter().filter(|(_, own)| !is_stopped(results, own, &record.ending)),
        );
        let counts = (open.len(), record.remembered.len());
        open.truncate(MAX_SHOWN);
        Ok(unfinished(context, name, results)
            .or_else(|| with_examples(finding, (name, source), open, counts)))
    });
    Ok(all(findings)?.into_iter().flatten().collect())
}
