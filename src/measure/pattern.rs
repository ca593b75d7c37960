//! Patterns over a whole case name, in which `*` stands for any text.

use std::collections::BTreeSet;

use crate::cif::Text;
use crate::refusal::{Code, Refusal, and_more, quoted, quoted_whole};

const MAX_SUGGESTED: usize = 8;

#[derive(Default)]
pub(crate) struct Patterns(Vec<String>);

impl Patterns {
    pub fn new(patterns: impl IntoIterator<Item = impl ToString>) -> Self {
        Self(patterns.into_iter().map(|pattern| simplify(&pattern.to_string())).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches(&self, name: &str) -> bool {
        self.0.iter().any(|pattern| matches(pattern, name))
    }
}

/// Leaves out how a runner joins the parts of a name, and the ending of a Python file.
fn words_of(name: &str) -> Vec<&str> {
    let words = name.split(|next: char| !next.is_alphanumeric() && next != '_');
    words.filter(|word| !word.is_empty() && *word != "py").collect()
}

/// Gives the names that the patterns match. One that matches none is taken for a test's id as its
/// runner prints it, such as `tests/test_a.py::test_b`, or for the end of one.
pub(crate) fn select_names<'n>(
    patterns: &[Text],
    names: &BTreeSet<&'n str>,
) -> Result<BTreeSet<&'n str>, Refusal> {
    let mut selected = BTreeSet::new();
    for (position, written) in patterns.iter().enumerate() {
        let (pattern, words) = (Patterns::new([written]), words_of(written));
        let mut matching: Vec<_> = match written.contains('*') {
            true => names.iter().copied().filter(|name| pattern.matches(name)).collect(),
            false => names.get(&**written).copied().into_iter().collect(),
        };
        if matching.is_empty() && !words.is_empty() {
            matching.extend(names.iter().filter(|name| words_of(name).ends_with(&words)));
        }
        if matching.is_empty() {
            let last = words.last().copied().unwrap_or_default();
            let shared = |name: &&str| {
                words_of(name)
                    .iter()
                    .map(|word| {
                        word.bytes()
                            .zip(last.bytes())
                            .take_while(|(own, other)| own == other)
                            .count()
                    })
                    .max()
            };
            let mut nearest = Vec::from_iter(names.iter().copied());
            nearest.sort_by_cached_key(|name| std::cmp::Reverse(shared(name)));
            let listed = and_more(
                nearest.into_iter().take(MAX_SUGGESTED).map(quoted_whole),
                names.len() as u64,
            );
            let message = format!(
                "expected a pattern that matches a case, but {} matches none of: {listed}",
                quoted(written)
            );
            return Err(Refusal::new(Code::InvalidValue, message).at_index(position));
        }
        selected.extend(matching);
    }
    Ok(selected)
}

/// Takes time in proportion to the two lengths: the earliest match of each piece is never wrong,
/// so nothing is tried twice.
fn matches(pattern: &str, name: &str) -> bool {
    let Some((prefix, after_first_star)) = pattern.split_once('*') else { return pattern == name };
    let (middle, suffix) = after_first_star.rsplit_once('*').unwrap_or(("", after_first_star));
    let between = name.strip_prefix(prefix).and_then(|rest| rest.strip_suffix(suffix));
    let mut pieces = middle.split('*').filter(|piece| !piece.is_empty());
    between.and_then(|between| pieces.try_fold(between, after)).is_some()
}

fn after<'t>(text: &'t str, piece: &str) -> Option<&'t str> {
    // Searching first studies the piece, which is wasted when it cannot fit.
    if piece.len() > text.len() { None } else { Some(text.split_once(piece)?.1) }
}

/// The same pattern with no star next to another, which would cost time for every name.
fn simplify(pattern: &str) -> String {
    let mut characters: Vec<char> = pattern.chars().collect();
    characters.dedup_by(|next, previous| *next == '*' && *previous == '*');
    characters.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn backtracking(pattern: &[u8], name: &[u8]) -> bool {
        match pattern {
            [] => name.is_empty(),
            [b'*', rest @ ..] => (0..=name.len()).any(|skip| backtracking(rest, &name[skip..])),
            [first, rest @ ..] => name.first() == Some(first) && backtracking(rest, &name[1..]),
        }
    }

    fn words(alphabet: &str, length: usize) -> Vec<String> {
        let mut all = vec![String::new()];
        for _ in 0..length {
            all = all
                .iter()
                .flat_map(|word| alphabet.chars().map(move |next| format!("{word}{next}")))
                .collect();
            all.push(String::new());
        }
        all
    }

    #[test]
    fn every_short_pattern_agrees_with_backtracking() {
        for pattern in words("ab*", 6) {
            for name in words("ab", 5) {
                let expected = backtracking(pattern.as_bytes(), name.as_bytes());
                assert_eq!(matches(&pattern, &name), expected, "{pattern} on {name}");
                assert_eq!(
                    matches(&simplify(&pattern), &name),
                    expected,
                    "simplified {pattern} on {name}"
                );
            }
        }
    }
}
