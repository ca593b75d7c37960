//! Each version of a project, divided into code and tests, and the trees that cross two of them.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Result, ensure};
use immune_forge::change::{
    AddedLine, Change, CodeVersion, Commit, OldNew, TestVersion, Withheld, digest,
};

use super::{Project, is_record};
use crate::git::{Entry, Files, Store, listing};
use crate::runners::{RustFile, Tree, folders_above};
use crate::settings::Part;

#[derive(Clone)]
pub struct File {
    /// This is from the top of the repository.
    pub path: PathBuf,
    pub entry: Entry,
    pub part: Part,
}

/// Files by their names, which are paths from the project's folder.
pub struct Version<'v> {
    pub files: BTreeMap<String, File>,
    store: &'v Store,
}

/// One version's tests with another's code.
pub struct Crossed<'v> {
    pub version: Version<'v>,
    /// The id of its git tree.
    pub tree: String,
}

type Crossing = (TestVersion, CodeVersion, Withheld);

pub struct Versions<'v> {
    pub project: &'v Project<'v>,
    current: OldNew<Rc<Version<'v>>>,
    past: RefCell<BTreeMap<Commit, Rc<Version<'v>>>>,
    crossed: RefCell<BTreeMap<Crossing, Rc<Crossed<'v>>>>,
    /// These are by their objects' ids.
    parsed: RefCell<BTreeMap<String, Option<Rc<RustFile>>>>,
}

impl Tree for Version<'_> {
    fn has(&self, name: &str) -> bool {
        self.files.contains_key(name)
    }

    fn read(&self, name: &str) -> String {
        let content = self.files.get(name).and_then(|file| self.store.read(&file.entry).ok());
        String::from_utf8_lossy(&content.unwrap_or_default()).into()
    }
}

impl<'v> Version<'v> {
    fn new(project: &'v Project<'v>, files: &Files) -> Self {
        let held_out = project
            .held_out
            .as_ref()
            .and_then(|folder| folder.strip_prefix(&project.comparison.repository().root).ok());
        let apart: Vec<_> = project
            .links
            .iter()
            .chain(&project.build_folders)
            .map(PathBuf::as_path)
            .chain(held_out)
            .collect();
        let own = files.iter().filter(|(path, _)| {
            !is_record(path) && !apart.iter().any(|folder| path.starts_with(folder))
        });
        let files = own.map(|(path, entry)| {
            let name = project.name_of(path);
            let file = File {
                path: path.clone(),
                entry: entry.clone(),
                part: project.settings.part_of(&name),
            };
            (name, file)
        });
        Self { files: files.collect(), store: &project.comparison.store }
    }

    pub fn names_of(&self, part: Part) -> impl Iterator<Item = &String> {
        self.files.iter().filter(move |(_, file)| file.part == part).map(|(name, _)| name)
    }

    fn listing(&self, is_wanted: impl Fn(&str, &File) -> bool) -> Vec<u8> {
        let wanted = self.files.iter().filter(|(name, file)| is_wanted(name, file));
        listing(wanted.map(|(_, file)| (file.path.as_path(), &file.entry)))
    }

    /// Gives each file that is not the same in both, as one of them has it.
    fn differing<'f>(&'f self, other: &'f Self) -> impl Iterator<Item = (&'f String, &'f File)> {
        let is_same = |name: &String, file: &File| {
            other.files.get(name).is_some_and(|theirs| theirs.entry == file.entry)
        };
        let ours = self.files.iter().filter(move |(name, file)| !is_same(name, file));
        ours.chain(other.files.iter().filter(|(name, _)| !self.has(name)))
    }
}

impl<'v> Versions<'v> {
    pub fn new(project: &'v Project<'v>) -> Self {
        let current = project.comparison.files.map(|files| Rc::new(Version::new(project, files)));
        Self {
            project,
            current,
            past: RefCell::default(),
            crossed: RefCell::default(),
            parsed: RefCell::default(),
        }
    }

    fn store(&self) -> &'v Store {
        &self.project.comparison.store
    }

    pub fn of(&self, tests: &TestVersion) -> Result<Rc<Version<'v>>> {
        let commit = match tests {
            TestVersion::Old => return Ok(Rc::clone(&self.current.old)),
            TestVersion::New => return Ok(Rc::clone(&self.current.new)),
            TestVersion::At(commit) => commit,
        };
        if let Some(known) = self.past.borrow().get(commit) {
            return Ok(Rc::clone(known));
        }
        let version = Rc::new(Version::new(self.project, &self.store().files_of(commit)?));
        self.past.borrow_mut().insert(commit.clone(), Rc::clone(&version));
        Ok(version)
    }

    fn holds_inner_tests(&self, name: &str, file: &File) -> bool {
        file.part == Part::Code
            && name.ends_with(".rs")
            && self.project.settings.suites.iter().any(|suite| suite.runner.has_inner_tests())
    }

    fn rust_file(&self, version: &Version<'_>, name: &str) -> Option<Rc<RustFile>> {
        let file = version.files.get(name)?;
        let parse = || {
            RustFile::parse(String::from_utf8(self.store().read(&file.entry).ok()?).ok()?)
                .map(Rc::new)
        };
        self.parsed.borrow_mut().entry(file.entry.id.clone()).or_insert_with(parse).clone()
    }

    /// Whether it is a module that is built only for tests, as `src/tests.rs` mostly is.
    fn is_test_module(&self, version: &Version<'_>, name: &str) -> bool {
        let module = name.trim_end_matches(".rs").trim_end_matches("/mod").to_owned() + "/";
        let is_declared_so = |folder: &str| {
            let parents = [
                format!("{folder}lib.rs"),
                format!("{folder}main.rs"),
                format!("{folder}mod.rs"),
                format!("{}.rs", folder.trim_end_matches('/')),
            ];
            let inside = module.strip_prefix(folder).unwrap_or_default();
            let mut parents = parents.iter().filter_map(|parent| self.rust_file(version, parent));
            parents.any(|parent| {
                parent
                    .declared
                    .iter()
                    .any(|(declared, is_for_tests)| *is_for_tests && inside.starts_with(declared))
            })
        };
        version.has(name)
            && (self.rust_file(version, name).is_some_and(|file| file.is_all_tests)
                || folders_above(name).any(is_declared_so))
    }

    /// Whether each version that has the file builds it only for tests.
    fn is_all_tests(&self, versions: [&Version<'_>; 2], name: &str) -> bool {
        versions.iter().all(|version| !version.has(name) || self.is_test_module(version, name))
    }

    /// Gives the files in which this part of the project differs.
    pub fn changed(&self, part: Part, from: &Version<'_>, to: &Version<'_>) -> BTreeSet<String> {
        let is_changed = |(name, file): &(&String, &File)| {
            if !self.holds_inner_tests(name, file) {
                return file.part == part;
            }
            if self.is_all_tests([from, to], name) {
                return part == Part::Tests;
            }
            let [old, new] = [from, to].map(|version| self.rust_file(version, name));
            match (part, old, new) {
                (Part::Code, Some(old), Some(new)) => old.code() != new.code(),
                (Part::Code, ..) => true,
                (_, old, new) => old
                    .iter()
                    .flat_map(|file| file.tests())
                    .ne(new.iter().flat_map(|file| file.tests())),
            }
        };
        from.differing(to).filter(is_changed).map(|(name, _)| name.clone()).collect()
    }

    pub fn cross(
        &self,
        tests: &TestVersion,
        code: &CodeVersion,
        withheld: &Withheld,
    ) -> Result<Rc<Crossed<'v>>> {
        let key = (tests.clone(), code.clone(), withheld.clone());
        if let Some(known) = self.crossed.borrow().get(&key) {
            return Ok(Rc::clone(known));
        }
        let with_tests = self.of(tests)?;
        let with_code = match code {
            CodeVersion::Old => self.of(&TestVersion::Old)?,
            CodeVersion::New => self.of(&TestVersion::New)?,
            CodeVersion::At(commit) => self.of(&TestVersion::At(commit.clone()))?,
            CodeVersion::Removed => {
                Rc::new(Version { files: BTreeMap::new(), store: self.store() })
            }
        };
        let mut files = with_code.files.clone();
        for (name, file) in
            with_code.differing(&with_tests).filter(|(name, _)| !withheld.files.contains(*name))
        {
            let is_inner = self.holds_inner_tests(name, file);
            if file.part == Part::Tests
                || (is_inner && self.is_all_tests([&with_code, &with_tests], name))
            {
                files.remove(name);
                files.extend(with_tests.files.get(name).map(|file| (name.clone(), file.clone())));
            } else if let Some(own) = files.get_mut(name).filter(|_| is_inner) {
                own.entry = self.exchange_tests(name, &own.entry, [&with_code, &with_tests])?;
            }
        }
        for (name, lines) in
            withheld.tests.iter().filter(|(name, _)| !withheld.files.contains(*name))
        {
            if let Some(file) = files.get_mut(name) {
                file.entry = self.without_tests_at(name, &file.entry, lines)?;
            }
        }
        files.retain(|_, file| file.part != Part::Neither);
        files.extend(
            self.current
                .new
                .files
                .iter()
                .filter(|(_, file)| file.part == Part::Neither)
                .map(|(name, file)| (name.clone(), file.clone())),
        );
        let version = Version { files, store: self.store() };
        let crossed =
            Rc::new(Crossed { tree: self.store().tree(&version.listing(|_, _| true))?, version });
        self.crossed.borrow_mut().insert(key, Rc::clone(&crossed));
        Ok(crossed)
    }

    fn without_tests_at(
        &self,
        name: &str,
        entry: &Entry,
        lines: &BTreeSet<usize>,
    ) -> Result<Entry> {
        let mut source = String::from_utf8_lossy(&self.store().read(entry)?).into_owned();
        for line in lines {
            let mut runners = self.project.settings.suites.iter().map(|suite| suite.runner);
            source = runners
                .find_map(|runner| runner.without_test_at(name, &source, *line))
                .unwrap_or(source);
        }
        self.store().rewrite(entry, &source)
    }

    fn exchange_tests(
        &self,
        name: &str,
        own: &Entry,
        [with_code, with_tests]: [&Version<'_>; 2],
    ) -> Result<Entry> {
        let Some(code) = self.rust_file(with_code, name) else { return Ok(own.clone()) };
        match (self.rust_file(with_tests, name), with_tests.files.get(name)) {
            (Some(tests), Some(file)) if tests.code() == code.code() => Ok(file.entry.clone()),
            (tests, _) if tests.iter().flat_map(|file| file.tests()).eq(code.tests()) => {
                Ok(own.clone())
            }
            (tests, _) => self.store().rewrite(own, &code.with_tests_of(tests.as_deref())),
        }
    }

    pub fn change(&self, is_confined: bool) -> Result<Change> {
        let OldNew { old, new } = &self.current;
        ensure!(
            old.names_of(Part::Code).chain(new.names_of(Part::Code)).next().is_some(),
            "by immune.toml's `code` and `tests`, no file is code"
        );
        let tree =
            |tests, code| anyhow::Ok(self.cross(&tests, &code, &Withheld::default())?.tree.clone());
        let whole = tree(TestVersion::New, CodeVersion::New)?;
        let code_lines =
            self.store().lines_between(&tree(TestVersion::New, CodeVersion::Old)?, &whole)?;
        let test_lines =
            self.store().lines_between(&tree(TestVersion::Old, CodeVersion::New)?, &whole)?;
        let added_lines = [(code_lines.added, false), (test_lines.added, true)]
            .into_iter()
            .flat_map(|(lines, is_test)| {
                lines.into_iter().map(move |(path, number, text)| AddedLine {
                    file: self.project.name_of(&path),
                    number,
                    text,
                    is_test,
                })
            });
        let digests = |part| {
            self.current.map(|version| digest(&version.listing(|_, file| file.part == part)))
        };
        Ok(Change {
            base: self.project.comparison.base.clone(),
            code: digests(Part::Code),
            tests: digests(Part::Tests),
            changed_code_files: self.changed(Part::Code, old, new).into_iter().collect(),
            lines_changed: code_lines.changed,
            added_lines: added_lines.collect(),
            settings: self.project.settings_edit.clone(),
            is_confined,
        })
    }

    /// Gives a patch of these test files, from one version of the tests to the new one.
    pub fn patch(&self, from: &TestVersion, names: &BTreeSet<String>) -> Result<String> {
        let tree = |tests| {
            self.store().tree(
                &self
                    .cross(tests, &CodeVersion::New, &Withheld::default())?
                    .version
                    .listing(|name, _| names.contains(name)),
            )
        };
        let patch = self.store().patch(&tree(from)?, &tree(&TestVersion::New)?, 1)?;
        let is_telling = |line: &&str| {
            !["diff --git ", "index ", "similarity ", "new file ", "deleted file "]
                .iter()
                .any(|start| line.starts_with(start))
        };
        Ok(patch.lines().filter(is_telling).collect::<Vec<_>>().join("\n"))
    }
}
