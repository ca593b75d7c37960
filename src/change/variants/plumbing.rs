//! Tells the literals by which a script loads, prints and compares from those that may be its input.

use super::literals::Value;
use super::script::Place;
use crate::change::facts::Language;

/// What these calls are given is loaded, shown, or compared with. It is never the input.
const NOT_INPUT: [&str; 31] = [
    "[",
    "[[",
    "abort",
    "assertEqual",
    "assertIn",
    "assertNotIn",
    "console",
    "die",
    "echo",
    "endsWith",
    "endswith",
    "error",
    "Error",
    "exit",
    "grep",
    "hasOwnProperty",
    "import",
    "includes",
    "indexOf",
    "log",
    "mkdtemp",
    "mkdtempSync",
    "print",
    "puts",
    "require",
    "require_relative",
    "start_with",
    "startsWith",
    "startswith",
    "test",
    "warn",
];
const COMPARISONS: [&str; 7] = ["==", "!=", "<", ">", "<=", ">=", "=~"];
/// Nor is a literal that comes straight after one of these.
const LEAD_INS: [&str; 7] = ["from", "import", "require", "exit", "exitCode =", ".on(", ".once("];

impl Place<'_> {
    fn around(&self) -> (&str, &str) {
        let place = &self.literal.place;
        (
            self.source.split_at(place.start).0.trim_end_matches(' '),
            self.source.split_at(place.end).1.trim_start_matches(' '),
        )
    }

    pub fn is_compared_with(&self) -> bool {
        let (before, after) = self.around();
        let is_operator = |sign: &&str| {
            (before.ends_with(*sign) && !before.ends_with("=>")) || after.starts_with(*sign)
        };
        (self.language != Language::Shell && COMPARISONS.iter().any(is_operator))
            || self.is_in_searched_list()
            || ["in ", "not in "].iter().any(|word| after.starts_with(word))
    }

    /// Whether it stands in a list as in `scheme in ("a", "b")` or `["a", "b"].includes(scheme)`.
    fn is_in_searched_list(&self) -> bool {
        let (before, after) = self.around();
        let line = before.rsplit('\n').next().unwrap_or_default();
        let Some((start, _)) = line.rsplit_once(['[', '(', '{']) else { return false };
        let end = after.split_once([']', '\n']).map_or("", |(_, end)| end);
        (start.ends_with(" in ") && !start.contains("for "))
            || (line.split_at(start.len()).1.starts_with('[') && end.starts_with(".include"))
    }

    pub fn is_plumbing(&self) -> bool {
        let (before, after) = self.around();
        // What is printed into a pipe or a file is the input of a later command.
        let is_piped = self.language == Language::Shell
            && self.literal.call == "echo"
            && (after.starts_with('|') || (after.starts_with('>') && !after.starts_with(">&")));
        let is_index = matches!(self.literal.value, Value::Number(_))
            && before.ends_with('[')
            && after.starts_with(']');
        let is_bare = matches!(&self.literal.value, Value::Text(own) if own.is_bare);
        let is_statement = (before.is_empty() || before.ends_with('\n'))
            && after.starts_with(['\n', ';'])
            && !before.trim_end().ends_with(['(', '[', ',', '=', '+']);
        (NOT_INPUT.contains(&self.literal.call) && !is_piped)
            || LEAD_INS.iter().any(|word| before.ends_with(word))
            || (is_statement && !is_bare)
            || is_index
    }
}
