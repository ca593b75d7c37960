//! Plain text, for terminals and CI logs. Lines are never wrapped, so none starts with a user's text.

use super::page::{Block, Cell, Page, TIMELINE_COLUMNS};
use crate::explain::inert;

/// A longer cell pushes its own row out of line, and leaves the others narrow.
const MAX_COLUMN_CHARS: usize = 80;

pub(super) fn text(page: &Page) -> String {
    let blocks = page.lead.iter().chain(&page.rest).map(|block| match block {
        Block::Heading(heading) => underlined(heading, "-"),
        Block::Plot(_) => String::new(),
        Block::Paragraph(line) => inert(line) + "\n",
        Block::List(items) => items.iter().map(|item| format!("- {}\n", inert(item))).collect(),
        Block::Facts(facts) => aligned(
            facts
                .iter()
                .map(|(label, cell)| vec![format!("{label}:"), inert(&cell.text)])
                .collect(),
        ),
        Block::Table { columns, rows } => table(columns, rows.iter()),
        Block::Timeline(rows) => table(&TIMELINE_COLUMNS, rows.iter().map(|row| &row.0)),
    });
    let banner = format!("{}{}\n", underlined(&page.title, "="), page.caution);
    [banner].into_iter().chain(blocks).collect::<Vec<_>>().join("\n")
}

fn table<'r>(columns: &[&str], rows: impl Iterator<Item = &'r Vec<Cell>>) -> String {
    let header = columns.iter().map(ToString::to_string).collect();
    let rows = rows.map(|row| row.iter().map(|cell| inert(&cell.text)).collect());
    aligned([header].into_iter().chain(rows).collect())
}

fn underlined(line: &str, rule: &str) -> String {
    let line = inert(line);
    format!("{line}\n{}\n", rule.repeat(line.chars().count()))
}

fn aligned(rows: Vec<Vec<String>>) -> String {
    let columns = rows.first().map_or(0, Vec::len);
    let width = |column| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell: &String| cell.chars().count())
            .max()
    };
    // The last column is not padded, and may be of any length.
    let widths: Vec<_> = (0..columns)
        .map(|column| {
            width(column).filter(|_| column + 1 < columns).unwrap_or(0).min(MAX_COLUMN_CHARS)
        })
        .collect();
    let line = |row: &Vec<String>| {
        let cells: Vec<_> =
            row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        cells.join("  ") + "\n"
    };
    rows.iter().map(line).collect()
}
