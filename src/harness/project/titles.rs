//! Finds where the test files spell a case's title.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::Path;

use anyhow::Result;
use immune_forge::Text;
use immune_forge::change::{Layout, Mention, Place, Search, Version};

use super::files::ProjectFiles;
use super::units::Units;
use crate::runners::Tree;
use crate::settings::Part;

type TitleAndPlaces = (Option<String>, Vec<Place>);

/// Gives the parts of a case's name that its file may spell out. The innermost come first, and each
/// comes whole before it comes without its parameters.
fn titles(name: &str) -> impl Iterator<Item = &str> {
    let parameters = name.find('[').unwrap_or(name.len());
    let starts = ["::", " > "]
        .map(|sign| name.split_at(parameters).0.rfind(sign).map_or(0, |at| at + sign.len()));
    let title = name.split_at(starts.into_iter().max().unwrap_or(0)).1;
    let cuts =
        title.rmatch_indices(['[', '(', '/', '#']).map(|(at, _)| title.split_at(at).0.trim_end());
    [title].into_iter().chain(cuts).filter(|title| !title.is_empty())
}

/// Gives each place where the title stands, and not as part of a longer word. Each has its offset,
/// and the title with the character on either side.
fn mentions<'t>(text: &'t str, title: &'t str) -> impl Iterator<Item = (usize, &'t str)> {
    let is_word = |next: &char| next.is_alphanumeric() || *next == '_';
    text.match_indices(title).filter_map(move |(start, _)| {
        let (before, after) = (text.split_at(start).0, text.split_at(start + title.len()).1);
        let sides = [before.chars().next_back(), after.chars().next()];
        let [left, right] = sides.map(|side| side.map_or(0, char::len_utf8));
        let framed = text.get(start - left..start + title.len() + right)?;
        (!sides.iter().flatten().any(is_word)).then_some((start, framed))
    })
}

/// Gives the first string of each line, which is where a test or a group has its title.
fn strings(source: &str) -> BTreeSet<&str> {
    let strings = source.lines().filter_map(|line| {
        let quote = line.chars().find(|next| "\"'`".contains(*next))?;
        line.split(quote).nth(1)
    });
    strings.filter(|text| !text.trim().is_empty()).collect()
}

/// Gives the test files from which these may load tests. A module of a Rust target may lie in any file.
fn loaded_by<'f>(own: &[&String], files: &'f ProjectFiles<'_>) -> Vec<&'f String> {
    let text = String::from_iter(own.iter().map(|file| files.read(file)));
    let is_rust = |file: &str| file.ends_with(".rs");
    let is_loaded = |file: &&String| {
        let stem = Path::new(file).file_stem().and_then(OsStr::to_str).unwrap_or_default();
        text.contains(&format!("/{stem}")) || (is_rust(file) && own.iter().any(|own| is_rust(own)))
    };
    files.names_of(Part::Tests).filter(is_loaded).collect()
}

impl Units<'_> {
    /// Looks for each case's title in its unit's files, or in all the test files if it has no unit.
    pub fn search(&self, search: &Search) -> Result<BTreeMap<Text, Vec<Place>>> {
        Ok(self
            .titles_and_places(search)?
            .into_iter()
            .map(|(case, (_, places))| (case, places))
            .collect())
    }

    fn titles_and_places(
        &self,
        Search { suite, tests, cases }: &Search,
    ) -> Result<BTreeMap<Text, TitleAndPlaces>> {
        let (layout, files) = (self.layout(*suite, tests)?, self.versions.of(tests)?);
        let runner = self.suite(*suite, tests)?.runner;
        let (mut texts, mut by_unit) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        for (file, units) in &layout.by_file {
            units.iter().for_each(|unit| by_unit.entry(unit).or_default().push(file));
        }
        let (mut in_code, mut loaded) = (Layout::default(), BTreeMap::new());
        if cases.iter().any(|case| layout.place(case).is_none()) {
            let code = files.names_of(Part::Code);
            in_code.by_prefix =
                code.map(|file| (runner.inner_prefix(file), file.clone())).collect();
        }
        let mut find = |case: &Text| {
            let (own, inner) =
                match (layout.place(case), in_code.place(&case.replacen(" - ", "::", 1))) {
                    (Some((unit, inner)), _) => (by_unit.get(unit).cloned(), inner),
                    // It is written inside the code, as a doctest is.
                    (None, Some((file, _))) => return (None, vec![(file.clone(), 1)]),
                    (None, None) => (None, &**case),
                };
            let candidates = own.clone().unwrap_or_else(|| files.names_of(Part::Tests).collect());
            let mut find_in = |candidates: &[&'_ String]| {
                titles(inner).find_map(|title| {
                    let places = Vec::from_iter(candidates.iter().filter_map(|&file| {
                        let text = texts.entry(file.clone()).or_insert_with(|| files.read(file));
                        let (start, _) = mentions(text, title).next()?;
                        Some((
                            file.clone(),
                            text.split_at(start).0.matches('\n').count() as u64 + 1,
                        ))
                    }));
                    (!places.is_empty()).then(|| (Some(title.to_owned()), places))
                })
            };
            let found = find_in(&candidates).or_else(|| {
                let (unit, _) = layout.place(case)?;
                let loaded = loaded.entry(unit).or_insert_with(|| loaded_by(&candidates, &files));
                let (title, mut places) = find_in(loaded)?;
                // The file that loads a test has run too.
                places.extend(files.has(unit).then(|| (unit.clone(), 1)));
                Some((title, places))
            });
            // A name that is put together as the tests run may come from any file of its unit.
            found.unwrap_or((
                None,
                own.into_iter().flatten().map(|file| (file.clone(), 1)).collect(),
            ))
        };
        Ok(cases.iter().map(|case| (case.clone(), find(case))).collect())
    }

    /// Counts the places from which a version takes out each title of the base's.
    ///
    /// A title counts together with the quotes around it. So a test that is renamed from "a" to
    /// "a b" is taken out. A title that is put together as the tests run is taken out if any of its
    /// words is.
    pub fn mentions(&self, search: &Search) -> Result<BTreeMap<Text, Mention>> {
        let versions = [self.versions.of(&Version::Old)?, self.versions.of(&search.tests)?];
        let edits = self.versions.edits(&Version::Old, &search.tests)?;
        // A test file may be moved to where the settings take it for code.
        let ending = |file: &String| Path::new(file).extension().map(OsStr::to_owned);
        let endings = BTreeSet::from_iter(edits.iter().map(ending));
        let is_moved = |file: &&String| !versions[0].has(file) && endings.contains(&ending(file));
        let moved = Vec::from_iter(versions[1].names_of(Part::Code).filter(is_moved));
        let [old, new] = versions.each_ref().map(|files| {
            let present = edits.iter().chain(moved.iter().copied()).filter(|file| files.has(file));
            String::from_iter(present.map(|file| format!("{file}\n{}\n", files.read(file))))
        });
        let gone_strings = &strings(&old) - &strings(&new);
        let found = self.titles_and_places(&Search { tests: Version::Old, ..search.clone() })?;
        let counted = found.into_iter().filter_map(|(case, (title, places))| {
            let Some(title) = title else {
                let title = titles(&case).next()?.to_owned();
                let is_taken_out =
                    |word: &str| mentions(&new, word).count() < mentions(&old, word).count();
                let mut words = title
                    .split(|next: char| !next.is_alphanumeric() && next != '_')
                    .filter(|word| !word.is_empty());
                // jest joins the titles of a test and its groups with only a space.
                let spaced = format!(" {title} ");
                let is_renamed =
                    gone_strings.iter().any(|own| spaced.contains(&format!(" {own} ")));
                let stays = places.iter().any(|(file, _)| edits.contains(file))
                    && !is_renamed
                    && !words.any(is_taken_out);
                return stays.then_some((case, Mention { title, removed: 0 }));
            };
            let spellings = BTreeSet::from_iter(mentions(&old, &title).map(|(_, framed)| framed));
            let removed = spellings.into_iter().map(|framed| {
                old.matches(framed).count().saturating_sub(new.matches(framed).count())
            });
            Some((case, Mention { removed: removed.sum(), title }))
        });
        Ok(counted.collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_is_tried_whole_and_then_without_its_parameters() {
        for (name, expected) in [
            ("paths > GET /a/b", &["GET /a/b", "GET /a", "GET"][..]),
            ("Paths::test_a[b::c]", &["test_a[b::c]", "test_a"]),
            ("TestA/b#01", &["TestA/b#01", "TestA/b", "TestA"]),
        ] {
            assert_eq!(Vec::from_iter(titles(name)), expected);
        }
    }
}
