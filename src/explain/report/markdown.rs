//! GitHub-flavoured Markdown, for a job summary or a pull request.

use super::page::{Block, Cell, Page, TIMELINE_COLUMNS, Tone};
use crate::explain::inert;

/// A comment on GitHub may have only 65,536 characters, so the timeline is cut further.
const MAX_TIMELINE_ROWS: usize = 50;

pub(super) fn markdown(page: &Page) -> String {
    let blocks = |blocks: &[Block]| blocks.iter().map(block).collect::<Vec<_>>().join("\n");
    let mut text =
        format!("# {}\n\n*{}*\n\n{}", escape(&page.title), page.caution, blocks(&page.lead));
    if !page.rest.is_empty() {
        text += &format!(
            "\n<details>\n<summary>Cases, reasons and the seal</summary>\n\n{}\n</details>\n",
            blocks(&page.rest)
        );
    }
    text
}

fn block(block: &Block) -> String {
    match block {
        Block::Heading(heading) => format!("### {}\n", escape(heading)),
        Block::Plot(_) => String::new(),
        Block::Paragraph(paragraph) => escape(paragraph) + "\n",
        Block::List(items) => items.iter().map(|item| format!("- {}\n", escape(item))).collect(),
        Block::Facts(facts) => {
            facts.iter().map(|(label, value)| format!("- **{label}:** {}\n", cell(value))).collect()
        }
        Block::Table { columns, rows } => table(columns, rows.iter()),
        Block::Timeline(rows) => {
            let shown =
                table(&TIMELINE_COLUMNS, rows.iter().map(|row| &row.0).take(MAX_TIMELINE_ROWS));
            shown
                + if rows.len() > MAX_TIMELINE_ROWS {
                    "\nThe HTML report shows more.\n"
                } else {
                    ""
                }
        }
    }
}

fn table<'r>(columns: &[&str], rows: impl Iterator<Item = &'r Vec<Cell>>) -> String {
    let header = format!("| {} |\n|{}\n", columns.join(" | "), "---|".repeat(columns.len()));
    let rows =
        rows.map(|row| format!("| {} |\n", row.iter().map(cell).collect::<Vec<_>>().join(" | ")));
    [header].into_iter().chain(rows).collect()
}

fn cell(Cell { text, tone }: &Cell) -> String {
    match tone {
        Tone::Code => format!("`{}`", escape(text)),
        Tone::Bad => format!("**{}**", escape(text)),
        Tone::Plain | Tone::Day | Tone::Good | Tone::Unsure => escape(text),
    }
}

pub(crate) fn escape(text: &str) -> String {
    let text = inert(text);
    let mut escaped = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let follows_word = escaped.ends_with(char::is_alphanumeric);
        let next = characters.peek().copied().unwrap_or(' ');
        match character {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            // Addresses and mentions are linked after escapes are read, so a word joiner parts them.
            '@' => escaped.push_str("@&#8288;"),
            // Inside a word it means nothing, and our codes stay easy to search for.
            '_' if follows_word && next.is_alphanumeric() => escaped.push('_'),
            // These would start a link or an emoji.
            ':' if next != ' ' => escaped.push_str("\\:"),
            '.' if escaped.ends_with(['w', 'W']) => escaped.push_str("\\."),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' => {
                escaped.extend(['\\', character])
            }
            '(' if escaped.ends_with(']') => escaped.push_str("\\("),
            _ => escaped.push(character),
        }
    }
    escaped
}
