//! GitHub-flavoured Markdown, for a job summary or a pull request.

use super::page::{Block, Cell, Page, Tone};
use crate::explain::inert;

pub(crate) fn markdown(page: &Page) -> String {
    let blocks = page.blocks.iter().map(|block| match block {
        Block::Heading(heading) => format!("## {}\n", escape(heading)),
        Block::Subheading(heading) => format!("### {}\n", escape(heading)),
        Block::Paragraph(paragraph) => escape(paragraph) + "\n",
        Block::List(items) => items.iter().map(|item| format!("- {}\n", escape(item))).collect(),
        Block::Facts(facts) => {
            facts.iter().map(|(label, value)| format!("- **{label}:** {}\n", cell(value))).collect()
        }
        Block::Table { columns, rows } => {
            let header =
                format!("| {} |\n|{}\n", columns.join(" | "), "---|".repeat(columns.len()));
            let rows = rows.iter().map(|row| {
                format!("| {} |\n", row.iter().map(cell).collect::<Vec<_>>().join(" | "))
            });
            [header].into_iter().chain(rows).collect()
        }
    });
    [format!("# {}\n", escape(&page.title))]
        .into_iter()
        .chain(blocks)
        .collect::<Vec<_>>()
        .join("\n")
}

fn cell(Cell { text, tone }: &Cell) -> String {
    match tone {
        Tone::Code => format!("`{}`", escape(text)),
        Tone::Bad => format!("**{}**", escape(text)),
        Tone::Plain | Tone::Good | Tone::Unsure => escape(text),
    }
}

fn escape(text: &str) -> String {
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
            // What would start a link or an emoji.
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
