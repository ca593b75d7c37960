//! Points out new code that quotes an attack's input, as a fix of the one example does.

use std::collections::BTreeSet;

use crate::change::facts::{Code, DiffLine, Finding, Purpose};
use crate::refusal::quoted;

const MIN_CHARS: usize = 8;
const MAX_POINTERS: usize = 5;
/// Code that has one of these reports an error or loads a module, which a test may rightly quote.
const NOT_INPUT: [&str; 13] = [
    "error",
    "exception",
    "expect(",
    "import ",
    "include!",
    "log.",
    "message",
    "msg",
    "panic",
    "raise ",
    "require(",
    "throw ",
    "warn",
];
const COMMENTS: [&str; 5] = ["#", "//", "/*", "*", "--"];

/// Whether a file is written for people, so that no test depends on it.
pub fn is_prose(file: &str) -> bool {
    [".md", ".rst", ".adoc", "CHANGES", "CHANGELOG", "NEWS"]
        .iter()
        .any(|ending| file.ends_with(ending))
}

fn literals(line: &str) -> Vec<&str> {
    let (mut found, mut rest) = (Vec::new(), line);
    while let Some((quote, from)) = rest
        .matches(['"', '\'', '`'])
        .next()
        .and_then(|quote| Some((quote, rest.split_once(quote)?.1)))
    {
        let is_end =
            |(at, _): &(usize, &str)| !from.get(..*at).is_some_and(|before| before.ends_with('\\'));
        let Some((end, _)) = from.match_indices(quote).find(is_end) else { break };
        let (literal, after) = from.split_at(end);
        found.push(literal);
        rest = after.get(1..).unwrap_or_default();
    }
    found
}

/// A bare word is mostly an option or a member, which the code and its test must both spell.
fn could_be_input(literal: &str) -> bool {
    literal.trim().chars().count() >= MIN_CHARS
        && !literal.chars().all(|character| character.is_alphanumeric() || character == '_')
}

/// `units` are the attacks' test files, or none if they are not known.
pub(super) fn pointers(
    added: &[DiffLine],
    removed: &[DiffLine],
    units: &BTreeSet<String>,
) -> Vec<Finding> {
    let is_attacks = |line: &&DiffLine| {
        line.is_test
            && (units.is_empty()
                || units.iter().any(|unit| unit == "." || line.file.starts_with(unit.as_str())))
    };
    let is_about_input = |line: &&DiffLine| {
        let text = line.text.to_lowercase();
        !NOT_INPUT.iter().any(|word| text.contains(word))
    };
    let tests = added
        .iter()
        .filter(is_attacks)
        .filter(|line| !["import ", "require("].iter().any(|word| line.text.contains(word)));
    let inputs: BTreeSet<_> = tests
        .flat_map(|line| literals(&line.text))
        .filter(|literal| could_be_input(literal))
        .take(2000)
        // What the old code had too is one of the project's own names.
        .filter(|literal| removed.iter().all(|line| !line.text.contains(literal)))
        .collect();

    let code: Vec<_> = added.iter().filter(|line| !line.is_test && !is_prose(&line.file)).collect();
    let pointers = code.iter().enumerate().filter_map(|(position, line)| {
        let is_comment = COMMENTS.iter().any(|start| line.text.trim_start().starts_with(start));
        // A long message stands on a line of its own, below the word that raises it.
        let above = position
            .checked_sub(1)
            .and_then(|above| code.get(above))
            .filter(|above| above.text.trim_end().ends_with(['(', ',']));
        let is_relevant = !is_comment && is_about_input(line) && above.is_none_or(is_about_input);
        let input = inputs.iter().find(|input| is_relevant && line.text.contains(**input))?;
        let finding = Finding::new(Code::QuotesAttack, Purpose::Fix).because(quoted(input));
        Some(Finding { file: Some(line.file.clone()), line: Some(line.number), ..finding })
    });
    pointers.take(MAX_POINTERS).collect()
}

/// Points out a new line of code that is little more than the text of one of these samples. It
/// quotes nothing, since a corpus may be private.
pub(super) fn of_samples(added: &[DiffLine], names: &[&str]) -> Vec<Finding> {
    // A rule escapes what a sample does not, and a row has its label beside it.
    let letters = |text: &str| {
        text.chars()
            .filter(|next| next.is_alphanumeric())
            .flat_map(char::to_lowercase)
            .collect::<String>()
    };
    let rows = names.iter().filter_map(|name| Some(name.split_once(": ")?.1));
    let is_sample =
        |line: &&DiffLine| line.is_test && names.iter().any(|name| name.starts_with(&line.file));
    let fields = added
        .iter()
        .filter(is_sample)
        .take(2000)
        .flat_map(|line| line.text.split(['"', '\t']).chain(line.text.split(',')));
    let texts: BTreeSet<_> =
        rows.take(2000).chain(fields).map(letters).filter(|text| text.len() >= MIN_CHARS).collect();
    let quoting = added.iter().filter(|line| !line.is_test).filter(|line| {
        let rule = letters(&line.text);
        texts.iter().any(|text| rule.contains(text))
    });
    let note =
        Finding::new(Code::QuotesAttack, Purpose::Fix).because("it holds a sample's whole text");
    quoting
        .take(MAX_POINTERS)
        .map(|line| Finding {
            file: Some(line.file.clone()),
            line: Some(line.number),
            ..note.clone()
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_input_is_pointed_out() {
        let test =
            r#"assert.throws(() => open("../../etc/passwd", "maxDepth"), 'outside the folder')"#;
        for (code, count) in [
            (r#"if (path === "../../etc/passwd") return;"#, 1),
            (r#"throw new Error("outside the folder");"#, 0),
            (r#"// Refuses "../../etc/passwd"."#, 0),
            (r#"const depth = options["maxDepth"];"#, 0),
        ] {
            let added = [(test, true), (code, false)].map(|(text, is_test)| DiffLine {
                file: "a.js".into(),
                number: 1,
                text: text.into(),
                is_test,
            });
            assert_eq!(pointers(&added, &[], &BTreeSet::new()).len(), count, "{code}");
            assert!(pointers(&added, &added[1..], &BTreeSet::new()).is_empty());
        }
    }
}
