//! What a report says about one decision.

use super::cases;
use super::page::Tone::{Bad, Code, Good, Plain, Unsure};
use super::page::{Block, Cell, shortened};
use super::summary::Shown;
use crate::cif::{Grade, Outcome, Rejection};
use crate::explain::explanation::{WINNER, fate, gate_name};
use crate::explain::{Explanation, Warning};
use crate::judge::VerifiedEvidence;
use crate::measure::Names;
use crate::refusal::{clip, quoted_whole};

const MAX_CELL_CHARS: usize = 64;
/// The lead shows this many candidates, and the winner.
const MAX_LEAD_ROWS: usize = 6;

/// Says what had to hold, and what was proposed to make it so.
pub(super) fn headline(shown: &Shown) -> Option<Block> {
    let (decision, mut facts) = (shown.decision.as_ref()?, Vec::new());
    let story = decision.story()?;
    let fix = match (decision.evidence().outcome(), story.fixes.as_slice()) {
        (Outcome::Promoted { position, .. }, fixes) => {
            fixes.get(position).map(|fix| ("Promoted fix", fix))
        }
        (_, [only]) => Some(("Proposed fix", only)),
        _ => None,
    };
    facts.push(("Must hold", Plain.cell(&story.property)));
    facts.extend(fix.map(|(label, description)| (label, Plain.cell(description))));
    facts.extend(story.proposer.as_ref().map(|name| ("Proposer (claimed)", Plain.cell(name))));
    Some(Block::Facts(facts))
}

pub(super) fn lead(shown: &Shown) -> Vec<Block> {
    let Some(decision) = &shown.decision else {
        return vec![Block::Paragraph("This entry came without its evidence.".into())];
    };
    let mut blocks: Vec<_> = headline(shown).into_iter().collect();
    blocks.push(Block::Paragraph(explain(decision).summary));
    let evidence = decision.evidence();
    let is_winner = |position: &usize| matches!(evidence.outcome(), Outcome::Promoted { position: best, .. } if best == *position);
    blocks.extend(gate_table(
        decision,
        (0..evidence.candidates.len())
            .filter(|position| *position < MAX_LEAD_ROWS || is_winner(position)),
    ));
    if !shown.warnings.is_empty() {
        let codes: Vec<_> = shown.warnings.iter().map(Warning::code).collect();
        blocks.push(Block::Facts(vec![("Warnings", Unsure.cell(codes.join(", ")))]));
    }
    blocks
}

pub(super) fn details(shown: &Shown) -> Vec<Block> {
    let Some(decision) = &shown.decision else { return Vec::new() };
    let (evidence, explanation, mut blocks) = (decision.evidence(), explain(decision), Vec::new());
    if !shown.warnings.is_empty() {
        let warnings = shown.warnings.iter().map(Warning::to_string).collect();
        blocks.extend([Block::Heading("Warnings".into()), Block::List(warnings)]);
    }
    if !evidence.candidates.is_empty() {
        let notes = explanation.candidates.iter().map(|note| {
            let fix = decision.story().and_then(|story| story.fixes.get(note.index));
            let fix = fix
                .filter(|_| evidence.candidates.len() > 1)
                .map(|id| format!(" ({id})"))
                .unwrap_or_default();
            format!(
                "Candidate {}, {}{fix}. {} Next: {}",
                note.index,
                quoted_whole(&note.candidate_id),
                note.why,
                note.next
            )
        });
        blocks.push(Block::Heading("Why".into()));
        if evidence.candidates.len() > MAX_LEAD_ROWS {
            blocks.extend(gate_table(decision, 0..evidence.candidates.len()));
        }
        blocks.push(Block::List(notes.chain(explanation.omissions()).collect()));
    }
    if let Some(measurement) = decision.measurement() {
        blocks.extend(cases::describe(
            measurement,
            explanation.candidates.iter().map(|note| note.index),
        ));
    }
    blocks.extend([Block::Heading("The seal".into()), seal(shown, decision)]);
    blocks
}

/// The grid of cases has the names, so the sentences give only their number.
fn explain(decision: &VerifiedEvidence) -> Explanation {
    let count = |names: &Names| {
        format!("{} {}", names.count, if names.count == 1 { "case" } else { "cases" })
    };
    Explanation::listing_with(decision, &[], Vec::new(), &count)
}

fn gate_table(
    decision: &VerifiedEvidence,
    positions: impl Iterator<Item = usize>,
) -> Option<Block> {
    let evidence = decision.evidence();
    let row = |position: usize| -> Option<Vec<Cell>> {
        let record = evidence.candidates.get(position)?;
        let gates = Rejection::ALL.iter().map(|gate| match record.rejected_reason {
            Some(failed) if failed == *gate => Bad.cell("FAIL"),
            Some(failed) if failed < *gate => Plain.cell("-"),
            _ if *gate == Rejection::Impact || decision.grade() == Grade::Reported => {
                Unsure.cell("claimed")
            }
            _ => Good.cell("pass"),
        });
        let fate = fate(evidence.outcome(), position, record);
        let name = [Plain.cell(position), Plain.cell(clip(&record.candidate_id, MAX_CELL_CHARS))];
        Some(
            name.into_iter()
                .chain(gates)
                .chain([if fate == WINNER { Good } else { Plain }.cell(fate)])
                .collect(),
        )
    };
    let gates = Rejection::ALL.iter().copied().map(gate_name);
    let columns = ["#", "candidate"].into_iter().chain(gates).chain(["outcome"]).collect();
    let rows: Vec<_> = positions.filter_map(row).collect();
    (!rows.is_empty()).then_some(Block::Table { columns, rows })
}

fn seal(shown: &Shown, decision: &VerifiedEvidence) -> Block {
    let evidence = decision.evidence();
    let mut facts = vec![
        ("Reason", Plain.cell(evidence.reason)),
        ("Grade", Plain.cell(decision.grade())),
        ("Scenario", Code.cell(evidence.scenario_id)),
        ("Baseline", Code.cell(evidence.baseline_hash)),
    ];
    facts.extend(
        evidence
            .outcome()
            .winner()
            .map(|winner| ("Winning defense", Code.cell(winner.defense_hash))),
    );
    let digests = decision.story().into_iter().flat_map(|story| &story.digests);
    facts.extend(
        digests
            .map(|(name, digest)| ("Digest", Plain.cell(format!("{} {digest}", shortened(name))))),
    );
    facts.push(("Evidence root", Code.cell(evidence.evidence_root)));
    if let Some(entry) = &shown.entry {
        facts.extend([
            ("Lineage index", Plain.cell(entry.index)),
            ("Entry hash", Code.cell(entry.entry_hash)),
        ]);
    }
    facts.extend(
        evidence.dream_insights.as_ref().map(|_| ("Not sealed", Unsure.cell("dreamInsights"))),
    );
    Block::Facts(facts)
}
