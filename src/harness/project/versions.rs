//! The versions of a project, and the trees that cross the tests of one with the code of another.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::btree_map::Entry::{Occupied, Vacant};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use immune_forge::Digest;
use immune_forge::change::{ATTACKS_FOLDER, Commit, OldNew, Patch, Version, Withheld, digest};

use super::build_lists::{self, Unshared, is_build_list};
use super::declaration::Declaration;
use super::files::{File, ProjectFiles};
use super::folder::Project;
use crate::git::{Entry, Files, Store};
use crate::runners::{MANIFESTS, RustFile, Tree, folders_above};
use crate::settings::{FILE, Part, Settings, SuiteSettings};

/// One version's tests with another's code.
pub struct Crossed<'v> {
    pub files: ProjectFiles<'v>,
    /// The id of a commit that holds them.
    pub commit: String,
    pub tree: Digest,
}

type Crossing = (Version, Version, Withheld);

pub struct Versions<'v> {
    pub project: &'v Project<'v>,
    listed: RefCell<BTreeMap<Version, Rc<ProjectFiles<'v>>>>,
    crossed: RefCell<BTreeMap<Crossing, Rc<Crossed<'v>>>>,
    /// These are by the digests of their lists of files. Many crossings are the same.
    commits: RefCell<BTreeMap<Digest, String>>,
    /// These two are by their objects' ids.
    parsed: RefCell<BTreeMap<String, Option<Rc<RustFile>>>>,
    pub(super) declared: RefCell<BTreeMap<String, Declaration>>,
}

fn crossed_list(name: &str, with_code: &ProjectFiles<'_>, with_tests: &ProjectFiles<'_>) -> String {
    let stems = |part| {
        let unshared = with_code.differing(with_tests).filter(|(name, file)| {
            file.part == part && with_code.has(name) != with_tests.has(name)
        });
        unshared.map(|(name, _)| build_lists::stem(name)).filter(|stem| !stem.is_empty()).collect()
    };
    let unshared = Unshared { tests: stems(Part::Tests), code: stems(Part::Code) };
    build_lists::cross(&with_code.read(name), &with_tests.read(name), &unshared)
}

/// Each file stays where it is too, since the others still load it from there.
fn with_copies(mut files: Files, moves: impl IntoIterator<Item = (PathBuf, PathBuf)>) -> Files {
    for (from, to) in moves {
        let entry = files.get(&from).cloned().filter(|_| !files.contains_key(&to));
        files.extend(entry.map(|entry| (to, entry)));
    }
    files
}

fn canaries<'f>(files: &'f ProjectFiles<'_>) -> impl Iterator<Item = (&'f str, &'f SuiteSettings)> {
    let is_test = |name: &str| files.by_name.get(name).is_some_and(|file| file.part == Part::Tests);
    files.settings.canary_words().filter(move |(word, _)| is_test(word))
}

impl<'v> Versions<'v> {
    pub fn new(project: &'v Project<'v>) -> Self {
        Self {
            project,
            listed: RefCell::default(),
            crossed: RefCell::default(),
            commits: RefCell::default(),
            parsed: RefCell::default(),
            declared: RefCell::default(),
        }
    }

    fn store(&self) -> &'v Store {
        &self.project.comparison.store
    }

    pub fn of(&self, version: &Version) -> Result<Rc<ProjectFiles<'v>>> {
        if let Some(known) = self.listed.borrow().get(version) {
            return Ok(Rc::clone(known));
        }
        let (settings, files) = (self.settings_of(version)?, self.files_of(version)?);
        let files = Rc::new(ProjectFiles::under(settings, self.project, &files));
        self.listed.borrow_mut().insert(version.clone(), Rc::clone(&files));
        Ok(files)
    }

    fn files_of(&self, version: &Version) -> Result<Cow<'v, Files>> {
        let (comparison, store) = (self.project.comparison, self.store());
        let moves = |from, to: &Files| store.moves_between(from, &comparison.commit_of(to)?);
        Ok(Cow::Owned(match version {
            Version::Old => return Ok(Cow::Borrowed(&comparison.files.old)),
            Version::New => return Ok(Cow::Borrowed(&comparison.files.new)),
            Version::At(commit) | Version::Proposed { commit, .. } => store.files_of(commit)?,
            Version::Empty => {
                let mut files = comparison.files.new.clone();
                files.retain(|path, _| MANIFESTS.iter().any(|name| path.ends_with(name)));
                files
            }
            Version::Sealed { tests, .. } => store.files_of(tests)?,
            Version::Undone { version, fix } => {
                let (today, moves) =
                    (self.files_of(version)?, moves(&fix.new, &*self.files_of(version)?)?);
                let code_of = |commit| {
                    let files = self.of(&Version::At(Commit::clone(commit)))?;
                    let code = files
                        .by_name
                        .iter()
                        .filter(|(name, file)| file.part == Part::Code && *name != FILE);
                    anyhow::Ok(
                        code.map(|(_, file)| (file.path.clone(), file.entry.clone())).collect(),
                    )
                };
                let fix = OldNew { old: code_of(&fix.old)?, new: code_of(&fix.new)? };
                store.undo(&fix, &today, &moves)?.unwrap_or_else(|| today.into_owned())
            }
            Version::Moved { commit, like } => {
                with_copies(store.files_of(commit)?, moves(commit, &*self.files_of(like)?)?)
            }
            Version::MovedBack { version, like } => {
                let today = self.files_of(version)?.into_owned();
                let moves = moves(like, &today)?.into_iter().map(|(from, to)| (to, from));
                with_copies(today, moves)
            }
        }))
    }

    /// A sealed version has the settings of its own commit, if that commit has any.
    fn settings_of(&self, version: &Version) -> Result<Arc<Settings>> {
        let Project { comparison, folder, settings: current, base_settings, .. } = self.project;
        let commit = match version {
            Version::Old => return Ok(base_settings.clone()),
            Version::Sealed { settings, .. } => settings,
            _ => return Ok(current.clone()),
        };
        let files = self.store().files_of(commit)?;
        let entry =
            files.get(&comparison.former_folder(folder, &files).unwrap_or(folder).join(FILE));
        let text = entry.map(|entry| self.store().read(entry)).transpose()?;
        let own = text.and_then(|text| Settings::parse(&text).ok());
        Ok(own.filter(|own| own.test_terms != current.test_terms).map_or(
            current.clone(),
            |mut own| {
                own.limit_network_to(current);
                own.into()
            },
        ))
    }

    fn holds_inner_tests(&self, name: &str, file: &File) -> bool {
        file.part == Part::Code
            && name.ends_with(".rs")
            && self.project.settings.suites.iter().any(|suite| suite.runner.has_inner_tests())
    }

    fn rust_file(&self, version: &ProjectFiles<'_>, name: &str) -> Option<Rc<RustFile>> {
        let file = version.by_name.get(name)?;
        let parse = || {
            RustFile::parse(String::from_utf8(self.store().read(&file.entry).ok()?).ok()?)
                .map(Rc::new)
        };
        self.parsed.borrow_mut().entry(file.entry.id.clone()).or_insert_with(parse).clone()
    }

    /// Whether it is a module that is built only for tests, as `src/tests.rs` mostly is.
    fn is_test_module(&self, version: &ProjectFiles<'_>, name: &str) -> bool {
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
    fn is_all_tests(&self, versions: [&ProjectFiles<'_>; 2], name: &str) -> bool {
        versions.iter().all(|version| !version.has(name) || self.is_test_module(version, name))
    }

    /// Gives the files in which this part of the project differs.
    pub fn changed(
        &self,
        part: Part,
        from: &ProjectFiles<'_>,
        to: &ProjectFiles<'_>,
    ) -> BTreeSet<String> {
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

    /// Gives the test files that differ, and the settings if they run the tests otherwise. A canary does not differ by following a module that moved.
    pub fn edits(&self, from: &Version, to: &Version) -> Result<BTreeSet<String>> {
        let (old, new) = (self.of(from)?, self.of(to)?);
        let mut edits = self.changed(Part::Tests, &old, &new);
        edits.extend((old.settings.test_terms != new.settings.test_terms).then(|| FILE.to_owned()));
        for (name, suite) in canaries(&old) {
            let refitted =
                edits.contains(name).then(|| suite.refit_canary(&old.read(name), &*new)).flatten();
            if refitted.is_some_and(|text| {
                BTreeSet::from_iter(text.lines()) == new.read(name).lines().collect()
            }) {
                edits.remove(name);
            }
        }
        Ok(edits)
    }

    /// The settings of the `tests` say which files are tests.
    pub fn cross(
        &self,
        tests: &Version,
        code: &Version,
        withheld: &Withheld,
    ) -> Result<Rc<Crossed<'v>>> {
        let key = (tests.clone(), code.clone(), withheld.clone());
        if let Some(known) = self.crossed.borrow().get(&key) {
            return Ok(Rc::clone(known));
        }
        let (with_tests, store) = (self.of(tests)?, self.store());
        let with_code = self.of(code)?;
        let mut files = with_code.by_name.clone();
        for (name, file) in
            with_code.differing(&with_tests).filter(|(name, _)| !withheld.files.contains(*name))
        {
            let is_inner = self.holds_inner_tests(name, file);
            if let Some(own) =
                files.get_mut(name).filter(|_| is_build_list(name) && with_tests.has(name))
            {
                own.entry =
                    store.rewrite(&own.entry, crossed_list(name, &with_code, &with_tests))?;
            } else if with_tests.settings.part_of(name) == Part::Tests
                || (is_inner && self.is_all_tests([&with_code, &with_tests], name))
            {
                files.remove(name);
                files.extend(with_tests.by_name.get(name).map(|file| (name.clone(), file.clone())));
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
        for (name, suite) in canaries(&with_tests) {
            if let Some((file, text)) =
                files.get_mut(name).zip(suite.refit_canary(&with_tests.read(name), &*with_code))
            {
                file.entry = store.rewrite(&file.entry, &text)?;
            }
        }
        let files = with_tests.with_files(files);
        // No test depends on the stored attacks, so adding one makes no result stale.
        let listing = files.listing(|name, _| !name.contains(ATTACKS_FOLDER));
        let tree = digest(&listing);
        let commit = match self.commits.borrow_mut().entry(tree) {
            Occupied(known) => known.get().clone(),
            Vacant(place) => place
                .insert(store.commit(&store.tree(&listing)?, Some(&self.project.comparison.base))?)
                .clone(),
        };
        let crossed = Rc::new(Crossed { files, commit, tree });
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
        [with_code, with_tests]: [&ProjectFiles<'_>; 2],
    ) -> Result<Entry> {
        let Some(code) = self.rust_file(with_code, name) else { return Ok(own.clone()) };
        match (self.rust_file(with_tests, name), with_tests.by_name.get(name)) {
            (Some(tests), Some(file)) if tests.code() == code.code() => Ok(file.entry.clone()),
            (tests, _) if tests.iter().flat_map(|file| file.tests()).eq(code.tests()) => {
                Ok(own.clone())
            }
            (tests, _) => self.store().rewrite(own, code.with_tests_of(tests.as_deref())),
        }
    }

    pub fn patch(&self, Patch { from, to, files }: &Patch) -> Result<String> {
        let tree = |tests| {
            let mut shown = self.cross(tests, to, &Withheld::default())?.files.by_name.clone();
            shown.extend(self.of(tests)?.by_name.get(FILE).map(|file| (FILE.into(), file.clone())));
            self.store()
                .tree(&self.of(to)?.with_files(shown).listing(|name, _| files.contains(name)))
        };
        let patch = self.store().patch(&tree(from)?, &tree(to)?, 1)?;
        let is_telling = |line: &&str| {
            !["diff --git ", "index ", "similarity ", "new file ", "deleted file "]
                .iter()
                .any(|start| line.starts_with(start))
        };
        Ok(patch.lines().filter(is_telling).collect::<Vec<_>>().join("\n"))
    }
}
