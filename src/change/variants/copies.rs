//! Code is often copied, and its flaw with it. A fix of `merge` may overlook the `mergeClone` beside
//! it, so the script is also made to call each such copy.
//!
//! This is no parser. A name that is no function gives a variant that cannot run, and so does not count.

use std::collections::BTreeSet;

use super::literals::{self, is_word, mentions};
use super::variant::{Effect, Variant};
use crate::change::facts::{Language, Splice};

/// Unrelated functions may share fewer lines, such as a check of their arguments.
const MIN_SHARED_LINES: usize = 3;
/// A shorter line is mostly an `} else {` or an `end`.
const MIN_LINE_BYTES: usize = 9;
const MAX_COPIES: usize = 8;

/// A line with a parenthesis, and the lines that are indented under it.
struct Function<'c> {
    /// The words before the parenthesis. One of them is its name.
    heading: BTreeSet<&'c str>,
    body: BTreeSet<&'c str>,
}

fn functions(code: &str) -> Vec<Function<'_>> {
    let lines = Vec::from_iter(code.lines().filter(|line| !line.trim().is_empty()));
    let indent = |line: &str| line.len() - line.trim_start().len();
    let functions = lines.iter().enumerate().filter_map(|(at, line)| {
        let words = line.split_once('(')?.0.split(|next| !is_word(next));
        let under = lines.split_at(at + 1).1.iter().take_while(|own| indent(own) > indent(line));
        Some(Function {
            heading: words.filter(|word| !word.is_empty()).collect(),
            body: under.map(|own| own.trim()).filter(|own| own.len() >= MIN_LINE_BYTES).collect(),
        })
    });
    functions.filter(|function| function.body.len() >= MIN_SHARED_LINES).collect()
}

impl Function<'_> {
    fn is_copied_by(&self, other: &Self) -> bool {
        let shared = self.body.intersection(&other.body).count();
        shared >= MIN_SHARED_LINES && 2 * shared >= self.body.len()
    }
}

/// `files` are those that a fix edits, as the old code has them.
pub(super) fn variants(script: &str, language: Language, files: &[&str]) -> Vec<Variant> {
    let functions = Vec::from_iter(files.iter().flat_map(|file| functions(file)));
    let is_called = |name: &&&str| {
        mentions(script, name).any(|at| script.split_at(at + name.len()).1.starts_with('('))
    };
    let mut pairs = BTreeSet::new();
    for own in functions.iter().filter(|own| own.heading.iter().any(|name| is_called(&name))) {
        for copy in functions.iter().filter(|other| own.is_copied_by(other)) {
            // Words such as `def` and `exports` are in both headings.
            for called in own.heading.difference(&copy.heading).filter(is_called) {
                pairs.extend(copy.heading.difference(&own.heading).map(|name| (*called, *name)));
            }
        }
    }
    let literals = literals::find(script, language);
    let variants = pairs.into_iter().take(MAX_COPIES).map(|(called, copy)| Variant {
        input: format!("{copy}() in the place of {called}()"),
        original: called.into(),
        splices: mentions(script, called)
            .filter(|at| !literals.iter().any(|literal| literal.place.contains(at)))
            .map(|at| Splice::new(at, called.len(), copy.as_bytes()))
            .collect(),
        family: "another function",
        effect: Effect::OtherFunction,
        twin: None,
    });
    variants.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_function_that_shares_most_lines_is_called_instead() {
        let body = "\n    check(name)\n    path = join(root, name)\n    file = open(path)\n";
        let code = format!(
            "def read(name):{body}    return file.read()\n\ndef lines(name):{body}    return list(file)\n\
             def size(name):\n    check(name)\n    found = stat(name)\n    return found.size\n"
        );
        let script = "from a import read\nread('../read')";
        let edited = variants(script, Language::Python, &[&code]).into_iter();
        let edited = edited.filter_map(|own| Splice::apply(&own.splices, script.as_bytes()));
        assert_eq!(Vec::from_iter(edited), [b"from a import lines\nlines('../read')"]);
    }
}
