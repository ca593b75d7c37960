//! A measured decision's cases before and after each fix, and the terms that they were held to.

use std::collections::BTreeSet;

use super::page::Tone::{Bad, Good, Plain, Unsure};
use super::page::{Block, Cell, Tone, shortened};
use crate::measure::{BaselineFindings, CandidateFindings, Measurement, Names};
use crate::refusal::quoted;

type State = (Tone, &'static str);

const GETS_THROUGH: State = (Bad, "gets through");
const PASSES: State = (Good, "passes");
/// Only the first names of each list are sealed, so some states are not known.
const UNKNOWN: State = (Plain, "-");

pub(super) fn describe(
    measurement: &Measurement,
    positions: impl Iterator<Item = usize>,
) -> Vec<Block> {
    let (baseline, mut blocks) = (&measurement.baseline, Vec::new());
    for findings in positions.filter_map(|position| measurement.candidate(position)) {
        let attempts = findings.attempts;
        blocks.push(Block::Heading(format!(
            "Cases: {} against {}",
            quoted(&baseline.version),
            quoted(&findings.version)
        )));
        blocks.push(Block::Paragraph(format!(
            "Targets: {}. Attempts at them: {} stopped, {} got through, {} unmeasured.",
            findings.targets, attempts.passed, attempts.failed, attempts.unmeasured
        )));
        let rows = grid(baseline, findings);
        blocks.extend(
            (!rows.is_empty())
                .then(|| Block::Table { columns: vec!["case", "before", "after"], rows }),
        );
    }
    blocks.extend([Block::Heading("The terms".into()), Block::Facts(terms(baseline))]);
    blocks
}

fn grid(baseline: &BaselineFindings, findings: &CandidateFindings) -> Vec<Vec<Cell>> {
    let (cases, none) = (&findings.cases, Names::default());
    let lists = [
        (&cases.leaking, UNKNOWN, GETS_THROUGH),
        (&cases.missing, UNKNOWN, (Bad, "not run")),
        (&cases.changed, UNKNOWN, (Bad, "changed")),
        (&cases.unmeasured, UNKNOWN, (Unsure, "unmeasured")),
        (&cases.under_attempted, UNKNOWN, (Unsure, "too few attempts")),
        (&cases.broke, PASSES, (Bad, "broke")),
        (&cases.protected_missing, PASSES, (Bad, "not run")),
        (&cases.protected_changed, PASSES, (Bad, "changed")),
        (&cases.newly_failing, UNKNOWN, (Bad, "newly fails")),
        (
            findings.remarks.as_ref().map_or(&none, |remarks| &remarks.waived),
            PASSES,
            (Unsure, "waived"),
        ),
        (&cases.open, UNKNOWN, (Unsure, "open, not a target")),
        (&cases.fixed, GETS_THROUGH, (Good, "stopped")),
    ];
    let reopened: BTreeSet<_> = findings
        .remarks
        .iter()
        .flat_map(|remarks| &remarks.reopened)
        .map(|(name, _)| name)
        .collect();
    let row = |case: String, before: State, after: State| {
        vec![Plain.cell(case), before.0.cell(before.1), after.0.cell(after.1)]
    };
    let mut rows = Vec::new();
    for (list, before, after) in lists {
        rows.extend(list.names.iter().map(|name| {
            let got_through = before == UNKNOWN && baseline.leaking.names.contains(name);
            let after = if after == GETS_THROUGH && reopened.contains(name) {
                (Bad, "reopened")
            } else {
                after
            };
            row(name.to_string(), if got_through { GETS_THROUGH } else { before }, after)
        }));
        let unnamed = list.count.saturating_sub(list.names.len() as u64);
        rows.extend((unnamed > 0).then(|| row(format!("{unnamed} more"), before, after)));
    }
    rows
}

fn terms(baseline: &BaselineFindings) -> Vec<(&'static str, Cell)> {
    let contract = &baseline.contract;
    let mut facts = vec![
        ("Defense", Plain.cell(shortened(&baseline.defense_id))),
        ("Runs", Plain.cell(baseline.runs.len())),
        ("Attempts needed", Plain.cell(contract.min_attempts())),
        ("Protected cases needed", Plain.cell(contract.min_protected_cases())),
    ];
    let targets = contract
        .targets
        .as_ref()
        .map(|patterns| patterns.iter().map(|pattern| shortened(pattern)).collect::<Vec<_>>());
    facts.extend(targets.map(|targets| ("Targets", Plain.cell(targets.join(", ")))));
    facts.extend(contract.max_p_value.map(|p| ("Largest p", Plain.cell(p))));
    facts.extend(contract.limits.iter().flatten().map(|(name, limit)| {
        let bounds = [("at least", limit.min), ("at most", limit.max)];
        let bounds: Vec<_> = bounds
            .iter()
            .filter_map(|(words, bound)| Some(format!("{words} {}", (*bound)?)))
            .collect();
        ("Limit", Plain.cell(format!("{} {}", shortened(name), bounds.join(" and "))))
    }));
    facts.extend(
        contract
            .waivers()
            .iter()
            .map(|waiver| ("Waived", Unsure.cell(format!("{}: {}", waiver.case, waiver.reason)))),
    );
    facts
}
