//! Reads one column of a table, as a spreadsheet or a script saves it: CSV, TSV or JSON lines.

use std::collections::BTreeSet;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Map, Value};

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// A title and notes may stand above the header.
const MAX_ROWS_ABOVE_HEADER: usize = 20;

pub struct Row {
    pub text: String,
    pub category: Option<String>,
}

/// The names of the columns that are wanted.
#[derive(Clone, Copy)]
pub struct Columns<'c> {
    pub text: &'c str,
    pub category: Option<&'c str>,
}

fn is_called(name: &str, wanted: &str) -> bool {
    name.trim().to_lowercase() == wanted.trim().to_lowercase()
}

fn missing<'n>(wanted: &str, present: impl IntoIterator<Item = &'n str>) -> anyhow::Error {
    let present: Vec<_> = present
        .into_iter()
        .take(20)
        .map(|name| format!("{:.40}", format!("{:?}", name.trim())))
        .collect();
    anyhow!("there is no column {wanted:?}, only {}", present.join(", "))
}

/// Rows with no text are left out.
pub fn rows(file: &[u8], columns: Columns<'_>) -> Result<Vec<Row>> {
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(file);
    ensure!(!is_damaged, "it is not UTF-8 text; save it as that");
    // A line break inside a row must not make it another row.
    let text =
        if text.contains('\n') { text.replace("\r\n", "\n") } else { text.replace('\r', "\n") };
    ensure!(!text.trim().is_empty(), "it is empty");
    // One of the first lines will do, so that a JSON array or a comment is refused as what it is.
    let is_json = text
        .trim_start()
        .lines()
        .take(2)
        .any(|line| line.trim_start_matches(['[', ' ']).starts_with('{'));
    let is_json = is_json
        && !text.trim_start().starts_with(|first: char| first.is_alphanumeric() || first == '"');
    let mut rows =
        if is_json { json_rows(&text, columns)? } else { separated_rows(&text, columns)? };
    rows.retain(|row| !row.text.trim().is_empty());
    Ok(rows)
}

fn json_rows(text: &str, columns: Columns<'_>) -> Result<Vec<Row>> {
    let row = |line: &str| {
        let members: Map<String, Value> =
            serde_json::from_str(line).context("expected one JSON object on each line")?;
        let find = |wanted: &str| {
            let value = members.get(wanted).or_else(|| {
                members.iter().find(|(name, _)| is_called(name, wanted)).map(|(_, value)| value)
            });
            value.map(|value| match value {
                Value::String(text) => text.clone(),
                Value::Null => String::new(),
                other => other.to_string(),
            })
        };
        let needed = |wanted| {
            find(wanted).ok_or_else(|| missing(wanted, members.keys().map(String::as_str)))
        };
        anyhow::Ok(Row {
            text: needed(columns.text)?,
            category: columns.category.map(needed).transpose()?,
        })
    };
    let lines = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    lines.map(|(line, number)| row(line).with_context(|| format!("line {number}"))).collect()
}

fn records(text: &str, separator: u8) -> impl Iterator<Item = csv::StringRecord> {
    // A flexible reader of valid UTF-8 in memory has no error to give.
    csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes())
        .into_records()
        .flatten()
}

fn separated_rows(text: &str, columns: Columns<'_>) -> Result<Vec<Row>> {
    let starts = || {
        SEPARATORS.into_iter().flat_map(|separator| {
            records(text, separator)
                .take(MAX_ROWS_ABOVE_HEADER)
                .enumerate()
                .map(move |(above, record)| (above, separator, record))
        })
    };
    let headers =
        starts().filter(|(.., record)| record.iter().any(|name| is_called(name, columns.text)));
    let Some((above, separator, header)) = headers.min_by_key(|(above, ..)| *above) else {
        let widest = starts()
            .filter(|(above, ..)| *above < 3)
            .min_by_key(|(above, _, record)| (usize::MAX - record.len(), *above));
        return Err(missing(columns.text, widest.iter().flat_map(|(.., record)| record)));
    };
    let position = |wanted: &str| {
        let found: BTreeSet<_> = header
            .iter()
            .enumerate()
            .filter(|(_, name)| is_called(name, wanted))
            .map(|(position, _)| position)
            .collect();
        ensure!(found.len() < 2, "two columns are called {wanted:?}");
        found.first().copied().ok_or_else(|| missing(wanted, &header))
    };
    let (text_at, category_at) =
        (position(columns.text)?, columns.category.map(position).transpose()?);
    // With one column nothing shows the separator, so a row that is not in quotes is taken whole.
    let separator = if header.len() == 1 { 0 } else { separator };
    let row = |record: csv::StringRecord| {
        let line = record.position().map_or(0, csv::Position::line);
        let is_too_long = record.iter().skip(header.len()).any(|extra| !extra.trim().is_empty());
        ensure!(
            !is_too_long,
            "line {line} has more columns than the header; put quotes around text that holds {:?}",
            char::from(separator)
        );
        let field = |position| record.get(position).unwrap_or_default().to_owned();
        Ok(Row { text: field(text_at), category: category_at.map(field) })
    };
    // An open quote would swallow every row after it.
    const END: &str = "\u{1}";
    let is_closed = records(&format!("{text}\n{END}"), separator)
        .last()
        .is_some_and(|last| last.get(0) == Some(END));
    ensure!(
        is_closed,
        "a quote is never closed; write a quote inside a text twice, and put quotes around that text"
    );
    records(text, separator).skip(above + 1).map(row).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(file: &str) -> Result<Vec<String>> {
        Ok(rows(file.as_bytes(), Columns { text: "text", category: None })?
            .into_iter()
            .map(|row| row.text)
            .collect())
    }

    #[test]
    fn every_way_of_saving_a_table_gives_the_same_rows() {
        for file in [
            "id,text\n1,\"a, b\"\n2,\"c\nd\"\n",
            "\u{feff}ID;Text\r\n1;a, b\r\n;\r\n\r\n2;\"c\r\nd\"",
            "Attacks, 2026\n\n id\t TEXT \n1\ta, b\n2\t\"c\nd\"\n",
            "text\na, b\n\"c\nd\"\n",
            "{\"Text\": \"a, b\"}\r\n\r\n{\"text\": \"c\\nd\", \"id\": 2}",
        ] {
            assert_eq!(texts(file).unwrap(), ["a, b", "c\nd"], "{file:?}");
        }
    }

    #[test]
    fn a_doubtful_table_is_refused_with_the_cause() {
        for (file, cause) in [
            ("id;prompt\n1;a\n", r#"there is no column "text", only "id", "prompt""#),
            ("{\"prompt\": \"a\"}", r#"line 1: there is no column "text", only "prompt""#),
            ("id,text\n1,a, b\n", "line 2 has more columns"),
            ("id,text\n1,\"a\n2,b\n", "a quote is never closed"),
            ("[\n  {\"text\": \"a\"}\n]", "line 1: expected one JSON object on each line"),
            ("text,Text\na,b\n", "two columns"),
        ] {
            assert!(format!("{:#}", texts(file).unwrap_err()).starts_with(cause), "{file:?}");
        }
    }
}
