//! What can be told from a script's text without parsing it.

use crate::runners::recipe::looks_like_test;
pub use crate::runners::recipe::{is_named_as_test, resolve};

pub const ENDINGS: [&str; 8] = ["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"];
const QUOTES: [char; 3] = ['"', '\'', '`'];

pub fn is_test(path: &str) -> bool {
    let is_script = path.rsplit_once('.').is_some_and(|(_, ending)| ENDINGS.contains(&ending));
    is_script && !path.contains("node_modules/") && looks_like_test(path)
}

/// A file among the tests that defines none is a helper, which the runner's settings may load.
pub fn defines_tests(text: &str) -> bool {
    let starts_test = |word: &&str| {
        text.match_indices(*word).any(|(at, _)| {
            let (before, from) = text.split_at(at);
            let is_word = !before.ends_with(|last: char| last.is_alphanumeric() || last == '.');
            is_word && from.split_at(word.len()).1.trim_start_matches(' ').starts_with(['(', '.'])
        })
    };
    ["test", "it", "describe", "suite"].iter().any(starts_test)
        || ["node:test\")(", "node:test')("].iter().any(|call| text.contains(call))
        || loads(text, "tap")
        || loads(text, "tape")
}

pub fn loads(text: &str, package: &str) -> bool {
    loaded(text).any(|specifier| specifier == package)
}

pub fn loaded(text: &str) -> impl Iterator<Item = &str> {
    let pieces = || text.split(QUOTES);
    pieces().zip(pieces().skip(1)).filter_map(|(before, literal)| {
        let before = before.trim_end_matches([' ', '(']);
        ["from", "import", "require"].iter().any(|word| before.ends_with(word)).then_some(literal)
    })
}

/// Gives a path as an import may spell it: without its ending, and without `/index`.
pub fn module(path: &str) -> &str {
    let stem = path
        .rsplit_once('.')
        .filter(|(_, ending)| ENDINGS.contains(ending))
        .map_or(path, |(stem, _)| stem);
    stem.strip_suffix("/index").unwrap_or(stem)
}
