//! One self-contained page. It has no script, and its policy forbids loading anything.

use super::page::{Block, Cell, Page, Tone};
use crate::explain::inert::as_html as escape;

const STYLE: &str = include_str!("page.css");

pub(super) fn html(page: &Page) -> String {
    let (title, tone) = (escape(&page.title), class(page.tone));
    let body: String = page.lead.iter().chain(&page.rest).map(|part| block(part, "h2")).collect();
    let caution = page.caution;
    format!(
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
{STYLE}</style>
</head>
<body>
<main>
<header{tone}><p>immune-forge report</p><h1>{title}</h1><p class="caution">{caution}</p></header>
{body}</main>
</body>
</html>
"#
    )
}

fn block(block: &Block, heading_tag: &str) -> String {
    match block {
        Block::Heading(heading) => format!("<{heading_tag}>{}</{heading_tag}>\n", escape(heading)),
        Block::Timeline(rows) => rows.iter().map(|(cells, detail)| fold(cells, detail)).collect(),
        Block::Plot(series) => super::plot::plot(series),
        Block::Paragraph(paragraph) => format!("<p>{}</p>\n", escape(paragraph)),
        Block::List(items) => {
            let items: String =
                items.iter().map(|item| format!("<li>{}</li>\n", escape(item))).collect();
            format!("<ul>\n{items}</ul>\n")
        }
        Block::Facts(facts) => {
            let facts: String = facts
                .iter()
                .map(|(label, Cell { text, tone })| {
                    format!("<dt>{label}</dt><dd{}>{}</dd>\n", class(*tone), escape(text))
                })
                .collect();
            format!("<dl>\n{facts}</dl>\n")
        }
        Block::Table { columns, rows } => {
            let width = if columns.contains(&"before") { "grid" } else { "wide" };
            let header: String =
                columns.iter().map(|column| format!("<th scope=\"col\">{column}</th>")).collect();
            let row = |row: &Vec<Cell>| {
                // The label stands in for the header when a narrow screen stacks the cells.
                let cells = row.iter().zip(columns).map(|(Cell { text, tone }, column)| {
                    format!("<td data-label=\"{column}\"{}>{}</td>", class(*tone), escape(text))
                });
                format!("<tr>{}</tr>\n", cells.collect::<String>())
            };
            format!(
                "<table class=\"{width}\">\n<thead><tr>{header}</tr></thead>\n<tbody>\n{}</tbody>\n</table>\n",
                rows.iter().map(row).collect::<String>()
            )
        }
    }
}

fn fold(cells: &[Cell], detail: &[Block]) -> String {
    let span =
        |Cell { text, tone }: &Cell| format!("<span{}>{}</span> ", class(*tone), escape(text));
    let (summary, detail): (String, String) =
        (cells.iter().map(span).collect(), detail.iter().map(|part| block(part, "h3")).collect());
    format!("<details>\n<summary>{summary}</summary>\n<div>\n{detail}</div>\n</details>\n")
}

fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Plain => "",
        Tone::Good => " class=\"good\"",
        Tone::Bad => " class=\"bad\"",
        Tone::Unsure => " class=\"unsure\"",
        Tone::Day => " class=\"day\"",
        Tone::Code => " class=\"hash\"",
    }
}
