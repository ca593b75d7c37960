//! Which test files a suite can run alone, and in which of them a case stands.

use std::cell::RefCell;
use std::collections::btree_map::Entry::{Occupied, Vacant};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use immune_forge::change::{
    Change, DiffLine, Layout, Machine, Narrowing, OldNew, SuiteKind, Version, Withheld, digest,
};

use super::dependencies::Dependencies;
use super::files::ProjectFiles;
use super::versions::Versions;
use crate::runners::{Tree, holds_data, split};
use crate::settings::{FILE, Globs, Part, SuiteSettings};

pub struct Units<'u> {
    pub versions: Versions<'u>,
    layouts: BySuiteAndVersion<Rc<Layout>>,
    dependencies: BySuiteAndVersion<Option<Arc<Dependencies>>>,
}

type BySuiteAndVersion<T> = RefCell<BTreeMap<(usize, Version), T>>;

/// Gives the units of a file that the suite runs as a test.
fn units_of(suite: &SuiteSettings, name: &str, files: &ProjectFiles<'_>) -> Vec<String> {
    let is_own = match suite.corpus() {
        Some(corpus) => corpus.holds(name),
        None if suite.narrowing() == Narrowing::Attacks => {
            return Vec::from_iter(files.attack_of(name).map(str::to_owned));
        }
        None if suite.kind == SuiteKind::Canary => suite.script.words().any(|word| word == name),
        None if suite.narrowing() != Narrowing::None && suite.files.matches(name) => {
            return suite.runner.units_of(name, files);
        }
        None => false,
    };
    Vec::from_iter(is_own.then(|| name.to_owned()))
}

impl<'u> Units<'u> {
    pub fn new(versions: Versions<'u>) -> Self {
        Self { versions, layouts: RefCell::default(), dependencies: RefCell::default() }
    }

    /// Gives the suite as this version of the tests has it, or else as it is now.
    pub fn suite(&self, position: usize, tests: &Version) -> Result<Arc<SuiteSettings>> {
        let (current, files) = (&self.versions.project.settings, self.versions.of(tests)?);
        let suite = files.settings.counterpart(current, position).or(current.suites.get(position));
        suite.cloned().context("no such suite")
    }

    pub fn dependencies(
        &self,
        position: usize,
        code: &Version,
    ) -> Result<Option<Arc<Dependencies>>> {
        Ok(match self.dependencies.borrow_mut().entry((position, code.clone())) {
            Occupied(known) => known.get().clone(),
            Vacant(place) => place
                .insert(
                    self.versions.dependencies(&*self.suite(position, code)?, code)?.map(Arc::new),
                )
                .clone(),
        })
    }

    pub fn layout(&self, position: usize, tests: &Version) -> Result<Rc<Layout>> {
        let key = (position, tests.clone());
        if let Some(known) = self.layouts.borrow().get(&key) {
            return Ok(Rc::clone(known));
        }
        let (suite, files, mut layout) =
            (self.suite(position, tests)?, self.versions.of(tests)?, Layout::default());
        let has_inner_tests = suite.runner.has_inner_tests() && suite.kind != SuiteKind::Canary;
        for (name, file) in &files.by_name {
            if (file.part == Part::Tests || has_inner_tests) && !name.starts_with("../") {
                let units = units_of(&suite, name, &files);
                layout.by_file.extend((!units.is_empty()).then(|| (name.clone(), units)));
            }
        }
        for unit in BTreeSet::from_iter(layout.by_file.values().flatten()) {
            let (prefix, titles) =
                (suite.runner.case_prefix(unit, &*files), suite.runner.titles(unit, &*files));
            if titles.is_empty() {
                layout.by_prefix.insert(prefix.clone(), unit.clone());
            }
            let titles = titles.into_iter().map(|title| ((prefix.clone(), title), unit.clone()));
            layout.by_title.extend(titles);
        }
        let layout = Rc::new(layout);
        self.layouts.borrow_mut().insert(key, Rc::clone(&layout));
        Ok(layout)
    }

    /// In doubt it says no: any mention of another unit's name counts, and so does a shared package.
    pub fn is_lone(&self, position: usize, tests: &Version, unit: &String) -> Result<bool> {
        let (layout, files) = (self.layout(position, tests)?, self.versions.of(tests)?);
        let (own, others): (Vec<_>, Vec<_>) =
            layout.by_file.iter().partition(|(_, units)| units.contains(unit));
        let text = String::from_iter(own.iter().map(|(file, _)| files.read(file)));
        let shares_package = layout.by_title.values().any(|titled| titled == unit);
        let is_used = |file: &str| {
            let (folder, name) = split(file);
            text.contains(name.rsplit_once('.').map_or(name, |(stem, _)| stem))
                || (shares_package && folder == split(unit).0)
        };
        Ok(!others.iter().any(|(file, _)| is_used(file)))
    }

    /// A file counts if it defines tests, and is either named as a test file is or takes the name of
    /// one that is gone.
    pub fn added_test_files(
        &self,
        old: &ProjectFiles<'_>,
        new: &ProjectFiles<'_>,
    ) -> Result<BTreeSet<String>> {
        let stem = |file: &str| split(file).1.split('.').next().map(str::to_owned);
        let mut added = BTreeSet::new();
        for suite in self
            .versions
            .project
            .settings
            .suites
            .iter()
            .filter(|suite| suite.kind == SuiteKind::Ordinary)
        {
            let usual = Globs::of_files(suite.runner.files())?;
            let is_named = |file: &str| usual.matches(file) || suite.files.matches(file);
            let gone: Vec<_> =
                old.by_name.iter().filter(|(name, _)| !new.has(name) && is_named(name)).collect();
            for (name, file) in
                new.by_name.iter().filter(|(name, file)| file.part == Part::Tests && !old.has(name))
            {
                let is_moved = || {
                    gone.iter()
                        .any(|(other, was)| was.entry == file.entry || stem(other) == stem(name))
                };
                let is_data = name.starts_with('.') || name.split('/').any(holds_data);
                if (is_moved() || (is_named(name) && !is_data))
                    && suite.runner.defines_tests(&new.read(name))
                {
                    added.insert(name.clone());
                }
            }
        }
        Ok(added)
    }

    pub fn change(&self, version: Version, machine: Machine) -> Result<Change> {
        let (versions, project) = (&self.versions, self.versions.project);
        let files = OldNew { old: versions.of(&Version::Old)?, new: versions.of(&version)? };
        let is_code = |name: &String| name != FILE;
        ensure!(
            files.old.names_of(Part::Code).chain(files.new.names_of(Part::Code)).any(is_code),
            "by immune.toml's `code` and `tests`, no file is code"
        );
        let commit = |tests, code| {
            anyhow::Ok(versions.cross(tests, code, &Withheld::default())?.commit.clone())
        };
        let lines_since = |tests, code| {
            project
                .comparison
                .store
                .lines_between(&commit(tests, code)?, &commit(&version, &version)?)
        };
        let (code_lines, test_lines) =
            (lines_since(&version, &Version::Old)?, lines_since(&Version::Old, &version)?);
        let named = |lines: Vec<(PathBuf, u64, String)>, is_test| {
            let line = |(path, number, text): (PathBuf, _, _)| DiffLine {
                file: project.name_of(&path),
                number,
                text,
                is_test,
            };
            Vec::from_iter(lines.into_iter().map(line))
        };
        let digests = |part| files.map(|files| digest(&files.listing(|_, file| file.part == part)));
        Ok(Change {
            base: project.comparison.base.clone(),
            code: digests(Part::Code),
            tests: digests(Part::Tests),
            edited_files: files.old.differing(&files.new).map(|(name, _)| name.clone()).collect(),
            added_test_files: self.added_test_files(&files.old, &files.new)?,
            changed_code_files: versions
                .changed(Part::Code, &files.old, &files.new)
                .into_iter()
                .collect(),
            lines_changed: code_lines.changed,
            added_lines: [named(code_lines.added, false), named(test_lines.added, true)].concat(),
            removed_lines: named(code_lines.removed, false),
            stored_attacks: files.map(|files| files.attacks()),
            settings: project.settings_edit.clone(),
            machine,
            version,
        })
    }
}
