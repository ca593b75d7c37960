//! The parts of a suite that can be run alone, and which of them a case lies in.

use std::collections::{BTreeMap, BTreeSet};

/// What may follow a unit's prefix in the name of one of its cases.
const BOUNDARIES: [&str; 5] = ["::", " > ", ".", "$", " "];

/// One suite's units, in one version of the tests. A test file that is part of none is a helper.
#[derive(Default)]
pub struct Layout {
    pub by_file: BTreeMap<String, Vec<String>>,
    /// Each unit, by the text with which the names of its cases start.
    pub by_prefix: BTreeMap<String, String>,
    /// Where units share that text, as the files of a Go package do, each by the text and a title.
    pub by_title: BTreeMap<(String, String), String>,
}

impl Layout {
    /// Gives the unit of a case, and the rest of the case's name.
    pub fn place<'c>(&self, case: &'c str) -> Option<(&String, &'c str)> {
        let cuts = case.char_indices().map(|(at, _)| case.split_at(at)).chain([(case, "")]);
        let mut cuts = cuts.rev().filter_map(|(prefix, rest)| {
            let inner = BOUNDARIES.iter().find_map(|boundary| rest.strip_prefix(boundary));
            let inner = inner.or(rest.is_empty().then_some(""))?;
            // A doctest is called `src/lib.rs - parse`, and no target holds it.
            (!inner.starts_with("- ") || rest.starts_with("::")).then_some((prefix, inner))
        });
        cuts.find_map(|(prefix, inner)| {
            let title = inner.split('/').next().filter(|_| !self.by_title.is_empty());
            let titled = title.and_then(|title| self.by_title.get(&(prefix.into(), title.into())));
            Some((titled.or(self.by_prefix.get(prefix))?, inner))
        })
    }

    pub(crate) fn unit_of(&self, case: &str) -> Option<&String> {
        self.place(case).map(|(unit, _)| unit)
    }

    /// Gives the units that these files are part of.
    pub(crate) fn units_of<'f>(
        &self,
        files: impl IntoIterator<Item = &'f String>,
    ) -> BTreeSet<String> {
        files.into_iter().filter_map(|file| self.by_file.get(file)).flatten().cloned().collect()
    }
}
