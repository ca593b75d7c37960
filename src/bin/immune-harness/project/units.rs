//! Which test files a suite can run alone, and which of them an edit bears on.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use anyhow::{Context, Result};
use immune_forge::change::{Differences, Narrowing, SuiteKind, TestVersion};

use super::versions::{Version, Versions};
use crate::runners::Tree;
use crate::settings::{Part, Suite};

/// What may follow a unit's prefix in the name of one of its cases.
const BOUNDARIES: [&str; 5] = ["::", " > ", ".", "$", " "];

/// One suite's units, in one version of the tests.
#[derive(Default)]
pub struct Layout {
    pub units: BTreeSet<String>,
    by_file: BTreeMap<String, Vec<String>>,
    by_prefix: BTreeMap<String, String>,
}

/// A suite's position, a file's name, and its object's id.
type SuitesFile = (usize, String, String);

/// The answers are kept, since each remembered attack asks the same questions.
pub struct Units<'u> {
    pub versions: Versions<'u>,
    layouts: RefCell<BTreeMap<(usize, TestVersion), Rc<Layout>>>,
    differences: RefCell<BTreeMap<(usize, TestVersion, TestVersion), Differences>>,
    imports: RefCell<BTreeMap<SuitesFile, Rc<BTreeSet<String>>>>,
}

impl Layout {
    pub fn files_of(&self, unit: &String) -> impl Iterator<Item = &String> {
        let inside = if unit == "." { "" } else { unit };
        let near = self
            .by_file
            .range(inside.to_owned()..)
            .take_while(move |(file, _)| file.starts_with(inside));
        near.filter(move |(_, units)| units.contains(unit)).map(|(file, _)| file)
    }

    /// Gives the unit of a case, and the rest of the case's name.
    pub fn place<'c>(&self, case: &'c str) -> Option<(&str, &'c str)> {
        let cuts = case.char_indices().map(|(at, _)| case.split_at(at)).chain([(case, "")]);
        let mut cuts = cuts.rev().filter_map(|(prefix, rest)| {
            let inner = BOUNDARIES
                .iter()
                .find_map(|boundary| rest.strip_prefix(boundary))
                .or(rest.is_empty().then_some(""))?;
            // A doctest is called `src/lib.rs - parse`, and no target holds it.
            (!inner.starts_with("- ") || rest.starts_with("::")).then_some((prefix, inner))
        });
        cuts.find_map(|(prefix, inner)| Some((self.by_prefix.get(prefix)?.as_str(), inner)))
    }
}

/// Gives the units of a file that the suite runs as a test.
fn units_of(suite: &Suite, name: &str, version: &Version<'_>) -> Vec<String> {
    let is_own = match suite.corpus() {
        Some(corpus) => corpus.holds(name),
        None if suite.kind == SuiteKind::Canary => suite.script.words().any(|word| word == name),
        None if suite.narrowing() != Narrowing::None && suite.files.matches(name) => {
            return suite.runner.units_of(name, version);
        }
        None => false,
    };
    Vec::from_iter(is_own.then(|| name.to_owned()))
}

impl<'u> Units<'u> {
    pub fn new(versions: Versions<'u>) -> Self {
        Self {
            versions,
            layouts: RefCell::default(),
            differences: RefCell::default(),
            imports: RefCell::default(),
        }
    }

    pub fn suite(&self, position: usize) -> Result<&'u Suite> {
        self.versions.project.settings.suites.get(position).context("no such suite")
    }

    pub fn layout(&self, position: usize, tests: &TestVersion) -> Result<Rc<Layout>> {
        let key = (position, tests.clone());
        if let Some(known) = self.layouts.borrow().get(&key) {
            return Ok(Rc::clone(known));
        }
        let (suite, version, mut layout) =
            (self.suite(position)?, self.versions.of(tests)?, Layout::default());
        let may_hold_tests = |part| {
            part == Part::Tests
                || (suite.runner.has_inner_tests() && suite.kind != SuiteKind::Canary)
        };
        for (name, _) in version
            .files
            .iter()
            .filter(|(name, file)| may_hold_tests(file.part) && !name.starts_with("../"))
        {
            let units = units_of(suite, name, &version);
            layout.units.extend(units.iter().cloned());
            layout.by_file.extend((!units.is_empty()).then(|| (name.clone(), units)));
        }
        layout.by_prefix = layout
            .units
            .iter()
            .map(|unit| (suite.runner.case_prefix(unit, &*version), unit.clone()))
            .collect();
        let layout = Rc::new(layout);
        self.layouts.borrow_mut().insert(key, Rc::clone(&layout));
        Ok(layout)
    }

    /// Looks for the last part of a case's name in its unit's files.
    pub fn locate(&self, position: usize, case: &str) -> Result<Option<(String, u64)>> {
        let (layout, version) =
            (self.layout(position, &TestVersion::New)?, self.versions.of(&TestVersion::New)?);
        let Some((unit, inner)) = layout.place(case) else { return Ok(None) };
        let title = inner
            .split('[')
            .next()
            .and_then(|name| name.rsplit("::").next()?.rsplit(" > ").next()?.split('/').next())
            .unwrap_or(inner);
        let unit = unit.to_owned();
        let line_in = |file: &String| {
            Some((
                file.clone(),
                version.read(file).lines().zip(1..).find(|(text, _)| text.contains(title))?.1,
            ))
        };
        let found = layout.files_of(&unit).find_map(line_in);
        Ok(found.or(version.has(&unit).then(|| (unit.clone(), 1))))
    }

    pub fn differences(
        &self,
        position: usize,
        from: &TestVersion,
        to: &TestVersion,
    ) -> Result<Differences> {
        let key = (position, from.clone(), to.clone());
        if let Some(known) = self.differences.borrow().get(&key) {
            return Ok(known.clone());
        }
        let (suite, sides) =
            (self.suite(position)?, [(from, self.versions.of(from)?), (to, self.versions.of(to)?)]);
        let [(_, old), (_, new)] = &sides;
        let mut differences = Differences {
            files: self.versions.changed(Part::Tests, old, new),
            ..Differences::default()
        };
        // A scanner or a canary reads no other suite's tests, but a test may read any sample.
        let stands_apart = suite.corpus().is_some() || suite.kind == SuiteKind::Canary;
        for (tests, version) in &sides {
            let layouts = (0..self.versions.project.settings.suites.len())
                .map(|suite| self.layout(suite, tests))
                .collect::<Result<Vec<_>>>()?;
            let own = self.layout(position, tests)?;
            let edited =
                differences.files.iter().filter(|file| version.has(file)).cloned().collect();
            let touched = if stands_apart || own.units.is_empty() {
                edited
            } else {
                self.with_importers((position, suite), version, edited)
            };
            for file in touched {
                let is_named = suite.kind != SuiteKind::Canary
                    && suite.script.words().any(|word| word == file);
                match own.by_file.get(&file).filter(|_| !is_named) {
                    Some(units) => differences.units.extend(units.iter().cloned()),
                    None => {
                        differences.has_helpers |= is_named
                            || !stands_apart
                            || !layouts.iter().any(|other| other.by_file.contains_key(&file))
                    }
                }
            }
        }
        self.differences.borrow_mut().insert(key, differences.clone());
        Ok(differences)
    }

    /// Adds each test file that loads one of these, however indirectly.
    fn with_importers(
        &self,
        (position, suite): (usize, &Suite),
        version: &Version<'_>,
        mut files: BTreeSet<String>,
    ) -> BTreeSet<String> {
        let ending = |name: &str| {
            name.rsplit('.').next().map(|ending| {
                ending.trim_start_matches(['m', 'c']).trim_end_matches('x').replace("ts", "js")
            })
        };
        let endings: BTreeSet<_> = files.iter().map(|file| ending(file)).collect();
        let sources = version.files.iter().filter(|(name, file)| {
            file.part == Part::Tests
                && endings.contains(&ending(name))
                && !name.starts_with(".immune/")
        });
        let mut others: Vec<_> = sources
            .map(|(name, file)| {
                let find = || Rc::new(suite.runner.imports(name, &version.read(name)));
                (
                    name,
                    Rc::clone(
                        self.imports
                            .borrow_mut()
                            .entry((position, name.clone(), file.entry.id.clone()))
                            .or_insert_with(find),
                    ),
                )
            })
            .collect();
        let mut pending = Vec::from_iter(files.iter().cloned());
        while let Some(file) = pending.pop() {
            let module = suite.runner.module(&file);
            let importers = others.extract_if(.., |(_, imports)| imports.contains(&module));
            pending.extend(
                importers.map(|(name, _)| name.clone()).filter(|name| files.insert(name.clone())),
            );
        }
        files
    }
}
