//! Crosses a file that lists both the code and the tests, such as a CMakeLists.txt or a Makefile.
//!
//! Each difference between its two versions goes with the tests if it speaks of them, and else
//! with the code.

use std::collections::BTreeSet;

use similar::{DiffTag, TextDiff};

use crate::runners::{is_in_test_folder, split};

const NAMES: [&str; 6] =
    ["CMakeLists.txt", "GNUmakefile", "Makefile", "Makefile.am", "makefile", "meson.build"];

/// A command that starts so opens or closes a block.
const BLOCKS: [&str; 8] = ["define", "else", "end", "foreach", "function", "if", "macro", "while"];

pub fn is_build_list(file: &str) -> bool {
    NAMES.contains(&split(file).1) && !is_in_test_folder(file)
}

/// A list names a file by its stem, with the ending of a source, of an object or of none.
pub fn stem(path: &str) -> &str {
    split(path).1.split('.').next().unwrap_or_default()
}

/// The stems of the files that only one of the two versions has.
pub struct Unshared<'s> {
    pub tests: BTreeSet<&'s str>,
    pub code: BTreeSet<&'s str>,
}

fn stems(line: &str) -> impl Iterator<Item = &str> {
    line.split([' ', '\t', '(', ')', '"', '\'', ',', ':', '\n', '\r']).map(stem)
}

/// A command goes on in the lines that are indented, and in one that closes it.
fn commands<'l>(lines: &'l [&'l str]) -> impl Iterator<Item = &'l [&'l str]> {
    lines.chunk_by(|_, next| next.starts_with([' ', '\t', ')']))
}

/// Whether it can be taken out or put in without breaking the lines around it.
fn stands_alone(command: &[&str]) -> bool {
    let text = command.concat().to_lowercase();
    !text.starts_with(char::is_whitespace)
        && text.matches('(').count() == text.matches(')').count()
        && !BLOCKS.iter().any(|word| text.starts_with(word))
}

pub fn cross(with_code: &str, with_tests: &str, unshared: &Unshared<'_>) -> String {
    let is_of_tests = |line: &&str| {
        line.to_lowercase().contains("test")
            || stems(line).any(|stem| unshared.tests.contains(stem))
    };
    let is_of_code = |line: &&str| stems(line).any(|stem| unshared.code.contains(stem));
    let [ours, theirs] =
        [with_code, with_tests].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let mut crossed = String::new();
    for (tag, own, other) in
        TextDiff::from_slices(&ours, &theirs).ops().iter().map(|step| step.as_tag_tuple())
    {
        let (own, other) =
            (ours.get(own).unwrap_or_default(), theirs.get(other).unwrap_or_default());
        let lines = || own.iter().chain(other).copied();
        if tag == DiffTag::Equal || !lines().any(|line| is_of_tests(&line)) {
            crossed.extend(own.iter().copied());
        } else if !lines().any(|line| is_of_code(&line)) {
            // A flag can switch a fix on or off, so it stays with the code even beside a test's line.
            let is_apart = |lines: &&[&str]| stands_alone(lines) && !lines.iter().any(is_of_tests);
            crossed.extend(commands(other).filter(|lines| !is_apart(lines)).flatten().copied());
            crossed.extend(commands(own).filter(is_apart).flatten().copied());
        } else {
            crossed.extend(own.iter().copied().filter(|line| !is_of_tests(line)));
            // A test program's own line may list the sources, and then it gets those of the code.
            let words = own
                .iter()
                .copied()
                .filter(is_of_tests)
                .flat_map(str::split_whitespace)
                .map(|word| word.trim_matches(['(', ')']));
            let sources = Vec::from_iter(BTreeSet::from_iter(words.filter(is_of_code))).join(" ");
            for line in other.iter().copied().filter(is_of_tests) {
                crossed += &with_sources(line, &sources, &is_of_code);
            }
        }
    }
    crossed
}

/// Takes out the other version's sources, and puts these after the first source that stays.
fn with_sources(line: &str, sources: &str, is_unshared: &dyn Fn(&&str) -> bool) -> String {
    let mut sources = Some(sources).filter(|sources| !sources.is_empty());
    let pieces = line.split_inclusive([' ', '(', ')', '\n']).map(|piece| {
        let word = piece.trim_end_matches([' ', '(', ')', '\n', '\r']);
        let (_, divider) = piece.split_at(word.len());
        match sources
            .take_if(|_| [".c", ".cc", ".cpp", ".o"].iter().any(|ending| word.ends_with(ending)))
        {
            own if is_unshared(&word) => [own.unwrap_or_default(), divider].concat(),
            Some(sources) => format!("{word} {sources}{divider}"),
            None => piece.to_owned(),
        }
    });
    pieces.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_follow_the_code_beside_a_line_of_the_tests() {
        let unshared = Unshared { tests: BTreeSet::new(), code: BTreeSet::new() };
        let (test, flags) = (
            "add_test(a a)\n",
            "set_property(TARGET guard\n  PROPERTY COMPILE_DEFINITIONS FAST)\n",
        );
        assert_eq!(cross(flags, test, &unshared), [test, flags].concat());
        let (recipe, flag) = ("\t./test_a\n", "guard.o: CFLAGS += -DFAST\n");
        assert_eq!(cross(flag, recipe, &unshared), [recipe, flag].concat());
        assert_eq!(cross("", &[test, flags].concat(), &unshared), test);
    }

    #[test]
    fn the_sources_follow_the_code_and_the_programs_follow_the_tests() {
        let unshared = Unshared { tests: ["escaped"].into(), code: ["more"].into() };
        let old = "add_library(guard guard.c)\nadd_executable(all tests/all.c guard.c)\n";
        let new = "add_library(guard guard.c more.c)\nadd_executable(all tests/all.c guard.c more.c)\nlink(escaped guard)\n";
        assert_eq!(
            cross(old, new, &unshared),
            "add_library(guard guard.c)\nadd_executable(all tests/all.c guard.c )\nlink(escaped guard)\n"
        );
        assert_eq!(
            cross(new, old, &unshared),
            "add_library(guard guard.c more.c)\nadd_executable(all tests/all.c more.c guard.c)\n"
        );
    }
}
