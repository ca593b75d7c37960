//! What a report says about a whole ledger: its defenses, its timeline and its proposers.

use super::decision;
use super::page::Tone::{Code, Plain, Unsure};
use super::page::{Block, Cell, Tone, shortened};
use super::summary::{LedgerSummary, Shown};
use crate::cif::Counts;
use crate::ledger::{DefenseStatus, History};
use crate::measure::MAX_NAMES;
use crate::refusal::{and_more, clip};

const MAX_ABOUT_CHARS: usize = 160;

pub(super) fn totals(summary: &LedgerSummary) -> Block {
    let Counts { promoted, rejected, inconclusive } = summary.counts;
    let mut totals =
        format!("In all: {promoted} promoted, {rejected} rejected, {inconclusive} inconclusive.");
    let warnings = summary
        .warnings
        .iter()
        .map(|(code, (count, last))| format!("{count} {code} (last in decision {last})"));
    if !summary.warnings.is_empty() {
        totals += &format!(" Warnings on promotions: {}.", warnings.collect::<Vec<_>>().join(", "));
    }
    Block::Paragraph(totals)
}

pub(super) fn describe(summary: &LedgerSummary, history: &History) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut section = |heading: &str, columns: &[&'static str], rows: Vec<Vec<Cell>>| {
        let table = (!rows.is_empty()).then(|| Block::Table { columns: columns.to_vec(), rows });
        blocks.extend(
            table.into_iter().flat_map(|table| [Block::Heading(heading.to_owned()), table]),
        );
    };
    let defenses = history.defenses(MAX_NAMES);
    section(
        "Defenses",
        &["defense", "current version", "remembered attacks"],
        defenses.iter().map(defense_row).collect(),
    );

    let is_any_named = summary.proposers.keys().any(Option::is_some);
    let proposers = summary.proposers.iter().filter(|_| is_any_named).map(|(name, tally)| {
        vec![
            Plain.cell(name.as_deref().map_or("not recorded".to_owned(), shortened)),
            Plain.cell(tally.counts.promoted),
            Plain.cell(tally.counts.rejected),
            Plain.cell(format!(
                "{} of {} ({}%)",
                tally.first_tries,
                tally.scenarios.len(),
                100 * tally.first_tries / tally.scenarios.len().max(1) as u64
            )),
            if tally.waivers > 0 { Unsure } else { Plain }.cell(tally.waivers),
        ]
    });
    section(
        "Proposers",
        &["proposer (claimed)", "promotions", "rejections", "promoted at first try", "waivers"],
        proposers.collect(),
    );

    let (shown, total) = (summary.recent.len(), summary.counts.total());
    let extent = if shown as u64 == total {
        "newest first".to_owned()
    } else {
        format!("the latest {shown} of {total}")
    };
    let timeline = summary.recent.iter().rev().filter_map(|shown| {
        Some((
            timeline_row(shown)?,
            [decision::lead(shown), decision::details(shown)].into_iter().flatten().collect(),
        ))
    });
    blocks.extend([
        Block::Heading(format!("Decisions, {extent}")),
        Block::Timeline(timeline.collect()),
    ]);

    let mut reasons: Vec<_> = summary.rejections.iter().collect();
    reasons.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    let reasons: Vec<_> =
        reasons.iter().map(|(reason, count)| format!("{count} {reason}")).collect();
    let mut facts = Vec::new();
    facts.extend(
        (!reasons.is_empty()).then(|| ("Rejected candidates", Plain.cell(reasons.join(", ")))),
    );
    facts.extend(summary.first_index.map(|first| ("First index", Plain.cell(first))));
    facts.extend(history.chain.head().map(|head| ("Head", Code.cell(head))));
    blocks.extend([Block::Heading("The lineage".into()), Block::Facts(facts)]);
    blocks
}

fn defense_row(defense: &DefenseStatus) -> Vec<Cell> {
    let current = defense.current.as_ref().map_or("none".to_owned(), |current| {
        let version = current.version.as_deref().map_or("not sealed".to_owned(), shortened);
        format!("{version}, {} in decision {}", current.grade, current.index)
    });
    let names = defense.remembered.iter().map(|attack| attack.name.to_string());
    let remembered = match defense.remembered_count {
        0 => "none".to_owned(),
        count => format!("{count}: {}", and_more(names, count as u64)),
    };
    vec![Plain.cell(shortened(&defense.id)), Plain.cell(current), Plain.cell(remembered)]
}

fn timeline_row(shown: &Shown) -> Option<Vec<Cell>> {
    let (entry, story) =
        (shown.entry.as_ref()?, shown.decision.as_ref().and_then(|decision| decision.story()));
    let mut about = match (story, &entry.winner_id) {
        (Some(story), _) => clip(&story.property, MAX_ABOUT_CHARS).into_owned(),
        (None, Some(winner)) => {
            format!("winner {} at scenario {:.8}", shortened(winner), entry.scenario_id.as_str())
        }
        (None, None) => format!("scenario {:.8}", entry.scenario_id.as_str()),
    };
    about.extend(
        story
            .and_then(|story| story.proposer.as_ref())
            .map(|name| format!(", by {}", shortened(name))),
    );
    about.extend(shown.warnings.iter().map(|warning| format!(", warning {}", warning.code())));
    let grade = shown.decision.as_ref().map_or("entry only", |decision| decision.grade().as_str());
    Some(vec![
        Plain.cell(entry.index),
        Tone::of(entry.verdict).cell(entry.verdict),
        Plain.cell(grade),
        Plain.cell(about),
    ])
}
