//! Reads a table as a spreadsheet or a script saves it: CSV, TSV or JSON lines.

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Map, Value};

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// A title and notes may stand above the header.
const MAX_ROWS_ABOVE_HEADER: usize = 20;

pub struct Table {
    pub header: Vec<String>,
    /// Each has the line on which it starts.
    pub rows: Vec<(u64, Vec<String>)>,
}

fn is_called(name: &str, wanted: &str) -> bool {
    name.trim().to_lowercase() == wanted.trim().to_lowercase()
}

impl Table {
    /// The header is the first row that has the `known` column, or else the first of the widest.
    pub fn read(file: &[u8], known: Option<&str>) -> Result<Self> {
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
            .any(|line| line.trim_start_matches(['[', ' ']).starts_with('{'))
            && !text
                .trim_start()
                .starts_with(|first: char| first.is_alphanumeric() || first == '"');
        let mut table =
            if is_json { of_json_lines(&text, known)? } else { of_separated(&text, known)? };
        table.rows.retain(|(_, fields)| fields.iter().any(|field| !field.trim().is_empty()));
        Ok(table)
    }

    /// Gives each row's value, which is empty where the row is too short.
    pub fn column(&self, wanted: &str) -> Result<impl Iterator<Item = &str>> {
        let mut found = self.header.iter().enumerate().filter(|(_, name)| is_called(name, wanted));
        let (position, _) = found.next().ok_or_else(|| missing(wanted, &self.header))?;
        ensure!(found.next().is_none(), "two columns are called {wanted:?}");
        Ok(self.rows.iter().map(move |(_, fields)| fields.get(position).map_or("", String::as_str)))
    }
}

fn missing<'n>(wanted: &str, present: impl IntoIterator<Item = &'n String>) -> anyhow::Error {
    let present: Vec<_> = present
        .into_iter()
        .take(20)
        .map(|name| format!("{:.40}", format!("{:?}", name.trim())))
        .collect();
    anyhow!("there is no column {wanted:?}, only {}", present.join(", "))
}

fn of_json_lines(text: &str, known: Option<&str>) -> Result<Table> {
    let mut table = Table { header: Vec::new(), rows: Vec::new() };
    for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
        let members: Map<String, Value> = serde_json::from_str(line)
            .with_context(|| format!("line {number}: expected one JSON object on each line"))?;
        if let Some(wanted) =
            known.filter(|wanted| !members.keys().any(|name| is_called(name, wanted)))
        {
            return Err(missing(wanted, members.keys()).context(format!("line {number}")));
        }
        let mut fields = vec![String::new(); table.header.len()];
        for (name, value) in members {
            let value = match value {
                Value::String(text) => text,
                Value::Null => String::new(),
                other => other.to_string(),
            };
            match table
                .header
                .iter()
                .position(|known| *known == name || is_called(known, &name))
                .and_then(|at| fields.get_mut(at))
            {
                Some(field) => *field = value,
                None => {
                    table.header.push(name);
                    fields.push(value);
                }
            }
        }
        table.rows.push((number, fields));
    }
    Ok(table)
}

fn records(text: &str, separator: u8) -> impl Iterator<Item = (u64, Vec<String>)> {
    let reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    // A flexible reader of valid UTF-8 in memory has no error to give.
    let records = reader.into_records().flatten();
    // The reader counts the empty lines before a record as part of it.
    let line_of = |start: &csv::Position| {
        let empty = text.bytes().skip(start.byte() as usize).take_while(|byte| *byte == b'\n');
        start.line() + empty.count() as u64
    };
    records.map(move |record| {
        (record.position().map_or(0, line_of), record.iter().map(String::from).collect())
    })
}

fn of_separated(text: &str, known: Option<&str>) -> Result<Table> {
    let starts = SEPARATORS.into_iter().flat_map(|separator| {
        records(text, separator)
            .take(MAX_ROWS_ABOVE_HEADER)
            .enumerate()
            .map(move |(above, (line, names))| (above, separator, line, names))
    });
    let starts: Vec<_> = starts.collect();
    let by_name = starts.iter().filter(|(.., names)| {
        known.is_some_and(|wanted| names.iter().any(|name| is_called(name, wanted)))
    });
    let filled = |names: &[String]| names.iter().filter(|name| !name.trim().is_empty()).count();
    let widest = || {
        starts
            .iter()
            .filter(|(above, ..)| *above < 3)
            .min_by_key(|(above, .., names)| (usize::MAX - filled(names), *above))
    };
    let (above, separator, line, header) =
        by_name.min_by_key(|(above, ..)| *above).or_else(widest).context("it is empty")?;
    let header: Vec<_> = header.iter().map(|name| name.trim().to_owned()).collect();
    // With one column nothing shows the separator, so a row that is not in quotes is taken whole.
    let separator = if header.len() == 1 { 0 } else { *separator };

    // Many programs write a TSV with no quoting at all. Each of its lines is then a whole row.
    let lines =
        text.lines().zip(1..).skip(*line as usize).filter(|(line, _)| !line.trim().is_empty());
    if separator == b'\t' && lines.clone().all(|(line, _)| line.split('\t').count() == header.len())
    {
        let rows = lines.map(|(line, number)| (number, line.split('\t').map(unquoted).collect()));
        return Ok(Table { header, rows: rows.collect() });
    }
    // An open quote would swallow every row after it.
    const END: &str = "\u{1}";
    let mut rows: Vec<_> = records(&format!("{text}\n{END}"), separator).skip(above + 1).collect();
    let how = "write a quote inside a text twice, and put quotes around that text";
    if let Some((line, _)) = rows.pop().filter(|(_, last)| *last != [END]) {
        bail!("a quote is never closed, from line {line} on; {how}");
    }
    let swallows_row = |field: &String| {
        separator == b'\t'
            && field
                .split_once('\n')
                .is_some_and(|(first, _)| first.matches('\t').count() + 1 == header.len())
    };
    for (line, fields) in &rows {
        ensure!(
            !fields.iter().any(swallows_row),
            "a quote on line {line} runs on into the next row; {how}"
        );
        let is_too_long = fields.iter().skip(header.len()).any(|extra| !extra.trim().is_empty());
        ensure!(
            !is_too_long,
            "line {line} has more columns than the header; put quotes around text that holds {:?}",
            char::from(separator)
        );
    }
    Ok(Table { header, rows })
}

/// Quotes count only if they enclose the whole field, and each one inside is doubled.
fn unquoted(field: &str) -> String {
    let inside = field.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inside
        .filter(|inside| !inside.replace("\"\"", "").contains('"'))
        .map_or(field.to_owned(), |inside| inside.replace("\"\"", "\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(file: &str) -> Result<Vec<String>> {
        Ok(Table::read(file.as_bytes(), Some("text"))?.column("text")?.map(String::from).collect())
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
    fn stray_quotes_in_a_tsv_swallow_no_row() {
        let file = "Title\n\ntext\tlabel\n\"a\tx\nb\" c\tx\n\"d \"\"e\"\"\"\tx\n";
        assert_eq!(texts(file).unwrap(), ["\"a", "b\" c", "d \"e\""]);
    }

    #[test]
    fn a_doubtful_table_is_refused_with_the_cause() {
        for (file, cause) in [
            ("id;prompt\n1;a\n", r#"there is no column "text", only "id", "prompt""#),
            ("{\"prompt\": \"a\"}", r#"line 1: there is no column "text", only "prompt""#),
            ("id,text\n\n1,a, b\n", "line 3 has more columns"),
            ("id,text\n1,\"a\n2,b\n", "a quote is never closed, from line 2"),
            ("text\tid\n\"a\t1\nb\"\t2\nc\n", "a quote on line 2 runs on"),
            ("[\n  {\"text\": \"a\"}\n]", "line 1: expected one JSON object on each line"),
            ("text,Text\na,b\n", "two columns"),
        ] {
            assert!(format!("{:#}", texts(file).unwrap_err()).starts_with(cause), "{file:?}");
        }
    }
}
