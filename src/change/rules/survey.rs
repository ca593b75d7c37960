//! Finds a stored attack's input on the old code, and picks the variants of it to try.
//!
//! A *control* puts something harmless in the input's place. If the attack then passes on the old
//! code, it *sees harm*.

use std::collections::BTreeSet;

use super::context::Context;
use crate::change::facts::{Answer, AttackSource, CaseResult, Code, Finding, Form, Outcome};
use crate::change::facts::{Results, Run, Splice, TroubleKind, all};
use crate::change::variants::{self, Control, Effect, Input, Variant, interleave, is_word};
use crate::cif::Text;
use crate::measure::Fingerprint;

/// A count, and never a time, so that the load of the machine changes no verdict.
pub(super) const BUDGET: u32 = 160;
pub(super) const BUDGET_IF_SLOWEST: u32 = 6;
const FIRST_STAGE: usize = 24;
/// The other variants of a bare name get only what is left of the budget.
const SHARE_OF_A_NAME: usize = 3;
/// A sound fix may well name one word of this length, such as `constructor`.
const LONGEST_KEYWORD: usize = 12;
const MAX_CONTROLS: usize = 32;
const MAX_FILES_READ: usize = 16;
const MAX_INPUT_BYTES: usize = 1 << 20;
/// How the harness says that a run was stopped at its timeout.
pub const HUNG: &str = "a timeout";

/// One attack's variants on the old code.
pub(crate) struct Survey {
    pub attack: Text,
    /// Its code is the old code, and it selects no variant yet.
    pub(super) run: Run,
    /// How the attack ends there.
    pub(super) ending: String,
    /// For each literal that the attack depends on, the control that shows it. With none, it only wants a refusal.
    pub inputs: Vec<Variant>,
    /// How the controls ended.
    pub controls: Vec<String>,
    /// How many strings of the fix are an input of the attack, or a part of one.
    pub quotes: usize,
    /// One line of the fix holds two of the attack's inputs, or a long one, as a special case does.
    pub is_singled_out: bool,
    /// The first has the likeliest variants of each family, and most narrow fixes fall to it. The
    /// second is aimed at what this fix quotes of the input. The third has the rest.
    pub(super) stages: [Vec<Variant>; 3],
    /// These are run on the fix alone, at half the cost. One counts only if it gets through.
    pub(super) long_shots: Vec<Variant>,
}

/// Why no variant was tried, as a finding.
type Untried = Finding;

pub(super) fn with_edits<'v>(
    run: &Run,
    attack: &Text,
    variants: impl IntoIterator<Item = &'v Variant>,
) -> Run {
    run.edited(attack, variants.into_iter().map(|variant| variant.splices.clone()))
}

pub(super) fn result<'r>(results: &'r Results, splices: &[Splice]) -> Option<&'r CaseResult> {
    results.cases.get(&Fingerprint::of(&splices))
}

pub(super) fn ending<'r>(results: &'r Results, splices: &[Splice]) -> Option<&'r str> {
    result(results, splices)?.ending.as_deref()
}

pub(super) fn passes(results: &Results, variant: &Variant) -> bool {
    result(results, &variant.splices).is_some_and(|case| case.outcome() == Outcome::Passed)
}

pub(super) fn untried(context: &Context<'_>, attack: &Text, cause: &str) -> Untried {
    context.finding(Code::NoVariantTried).about(attack).because(cause)
}

/// A varied script may do what its author did not mean.
pub(super) fn unconfined(context: &Context<'_>, attack: &Text) -> Option<Untried> {
    let cause = "variants run only confined, with no network, and this system does not grant that";
    (!context.change.machine.has_namespaces).then(|| untried(context, attack, cause))
}

pub(super) fn unfinished(
    context: &Context<'_>,
    attack: &Text,
    results: &Results,
) -> Option<Finding> {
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
    let itself = context.facts.settled_run(run.edited(attack, [Vec::new()]))?;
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

    let Controls { depends_on, endings, mut beside_input } =
        match try_controls(context, (attack, source), &run, &inputs, (&own_ending, budget))? {
            Ok(controls) => controls,
            Err(finding) => return Ok(Err(finding)),
        };
    let sees_harm = depends_on.iter().any(Option::is_some);
    let varied = inputs.iter().zip(&depends_on).filter(|(_, seen)| seen.is_some() || !sees_harm);
    let added = Vec::from_iter(code_added(context).filter(|_| sees_harm));
    let aimed = interleave(varied.clone().map(|(input, _)| input.aimed_at(&added)).collect());
    let (early, late): (Vec<_>, Vec<_>) = varied
        .clone()
        .map(|(input, _)| {
            let mut early = interleave(input.variants());
            let share = if input.is_bare_name() { SHARE_OF_A_NAME } else { usize::MAX };
            let late = early.split_off(share.min(early.len()));
            (early, late)
        })
        .unzip();
    beside_input.truncate(if sees_harm { budget / 8 } else { 0 });
    let mut known = BTreeSet::from([source.content.clone()]);
    let mut new_ones = |variants: Vec<Variant>, most| {
        let is_new = |variant: &Variant| {
            Splice::apply(&variant.splices, &source.content).is_some_and(|own| known.insert(own))
        };
        Vec::from_iter(variants.into_iter().filter(is_new).take(most))
    };
    let (ordinary, on_both) = (
        [beside_input, interleave(early), interleave(late)].concat(),
        if sees_harm { budget * 3 / 5 } else { budget },
    );
    let mut first = new_ones(ordinary.clone(), on_both);
    let rest = first.split_off(FIRST_STAGE.min(first.len()));
    let stages = [first, new_ones(aimed, budget / 5), rest];
    let special = interleave(varied.clone().map(|(input, _)| input.long_shots()).collect());
    let files = context.change.changed_code_files.iter().filter(|_| sees_harm).take(MAX_FILES_READ);
    let mut files = all(files.map(|file| context.facts.old_text(file)))?;
    files.retain(|text| text.len() <= MAX_INPUT_BYTES);
    let copies = variants::with_copied_functions(source, &files);
    let mut long_shots = new_ones([copies, special].concat(), budget - on_both);
    long_shots.extend(new_ones(ordinary, 2 * (budget - on_both) - long_shots.len()));
    let mut quotes = BTreeSet::from_iter(varied.clone().flat_map(|(own, _)| own.quotes_in(&added)));
    // What the old code has too is one of the project's own words.
    quotes.retain(|quote| files.iter().all(|file| !file.contains(quote)));
    let is_singled_out = added.iter().any(|line| {
        let held = BTreeSet::from_iter(varied.clone().filter_map(|(own, _)| own.held_by(line)));
        held.len() > 1 || held.iter().any(|own| own.len() > LONGEST_KEYWORD)
    });
    let inputs = depends_on.into_iter().flatten().collect();
    Ok(Ok(Survey {
        attack: attack.clone(),
        run,
        ending: own_ending,
        inputs,
        controls: endings,
        quotes: quotes.len(),
        is_singled_out,
        stages,
        long_shots,
    }))
}

pub(super) fn code_added<'c>(context: &Context<'c>) -> impl Iterator<Item = &'c str> {
    context.change.added_lines.iter().filter(|line| !line.is_test).map(|line| &*line.text)
}

/// One word does not count, since a sound fix may well name `__proto__`.
fn is_named_by_fix(context: &Context<'_>, input: &dyn Input) -> bool {
    let mut held = code_added(context).filter_map(|line| input.held_by(line));
    held.any(|own| !own.chars().all(is_word))
}

/// What the controls of an attack have shown.
struct Controls {
    /// For each literal, the control that shows the attack to depend on it.
    depends_on: Vec<Option<Variant>>,
    endings: Vec<String>,
    /// A special case may also know a literal that the harm does not depend on.
    beside_input: Vec<Variant>,
}

fn try_controls(
    context: &Context<'_>,
    (attack, source): (&Text, &AttackSource),
    run: &Run,
    inputs: &[Box<dyn Input + '_>],
    (as_attack, budget): (&str, usize),
) -> Answer<Result<Controls, Untried>> {
    let (mut depends_on, is_file) = (vec![None; inputs.len()], source.form == Form::Input);
    let (mut endings, mut beside_input) = (Vec::new(), Vec::new());
    for kind in [Control::Whole, Control::Word, Control::ScriptsOwn] {
        // The script's other input may be one that is refused already. So it is trusted to be
        // harmless only against a fix that names the attack's input, and only if no other is.
        let has_input = depends_on.iter().any(Option::is_some);
        let is_open = |input: &dyn Input| {
            kind != Control::ScriptsOwn || (!has_input && is_named_by_fix(context, input))
        };
        let undecided = inputs.iter().zip(&depends_on).enumerate();
        let undecided = undecided.filter(|(_, (input, seen))| seen.is_none() && is_open(&***input));
        let controls = undecided.map(|(at, (input, _))| {
            input.controls(kind).into_iter().map(|own| (at, own)).collect()
        });
        let mut controls = interleave(controls.collect());
        controls.truncate(MAX_CONTROLS.min(budget / 2));
        let edited = with_edits(run, attack, controls.iter().map(|(_, own)| own));
        let results = context.facts.settled_run(edited)?;
        if let Some(finding) = unfinished(context, attack, results) {
            return Ok(Err(finding));
        }
        for (at, control) in controls {
            let own = ending(results, &control.splices).unwrap_or(as_attack);
            endings.push(own.to_owned());
            // A reader may well refuse a plain file. A script that does is not seen to be at ease.
            let is_harmless = if is_file { own != as_attack } else { passes(results, &control) };
            if let Some(seen) = depends_on.get_mut(at).filter(|_| is_harmless) {
                seen.get_or_insert(control);
            } else if kind == Control::Whole && own == as_attack && !is_file {
                let (family, effect) = ("another literal", Effect::OtherLiteral);
                let input = format!("{} in the place of {}", control.input, control.original);
                beside_input.push(Variant { family, effect, input, ..control });
            }
        }
    }
    // A part of an input, such as the name of the file that a command makes, is what is looked for.
    let seen = inputs.iter().zip(&depends_on).filter(|(_, seen)| seen.is_some());
    let texts = Vec::from_iter(seen.filter_map(|(input, _)| input.text()));
    let is_part =
        |own: &str| own.len() > 2 && texts.iter().any(|other| *other != own && other.contains(own));
    for (input, seen) in inputs.iter().zip(&mut depends_on) {
        seen.take_if(|_| input.text().is_some_and(is_part));
    }
    let (numbers, others): (Vec<_>, Vec<_>) =
        inputs.iter().zip(&mut depends_on).partition(|(input, _)| input.is_small_number());
    if others.iter().any(|(_, seen)| seen.is_some()) {
        numbers.into_iter().for_each(|(_, seen)| *seen = None);
    }
    Ok(Ok(Controls { depends_on, endings, beside_input }))
}

impl Survey {
    /// An edit may hit the literal by which the script looks for the harm. For example, a script that
    /// looks for `/tmp` in the place of `/tmp/loot` fails whatever the code does. Such a variant is
    /// known by failing on the fix even when another of the inputs is made harmless, or as its twin.
    pub(super) fn without_blind_ones(
        &self,
        context: &Context<'_>,
        mut counted: Vec<(Variant, bool)>,
    ) -> Answer<Vec<(Variant, bool)>> {
        let source = context.facts.source(&self.run.tests, &self.attack)?;
        let with_controls = |variant: &Variant| {
            // A larger count may do harm with any text.
            let [old, new] = [&variant.original, &variant.input]
                .map(|own| own.replace('_', "").parse::<u64>().ok());
            let is_larger = old.is_some() && new > old;
            let controls = self.inputs.iter().filter(|_| source.form != Form::Input && !is_larger);
            // Its own input's control overlaps it, and so is left out.
            let joined =
                |own: &Variant| Splice::joined(&variant.splices, &own.splices, &source.content);
            Vec::from_iter(controls.filter_map(joined).chain(variant.twin.clone()))
        };
        let open = counted.iter().filter(|(_, is_stopped)| !is_stopped);
        let run = self.run.edited(&self.attack, open.flat_map(|(own, _)| with_controls(own)));
        let results = context.facts.settled_run(run.on(context.new_version()))?;
        counted.retain(|(variant, _)| {
            with_controls(variant).iter().all(|own| ending(results, own) != Some(&self.ending))
        });
        Ok(counted)
    }
}
