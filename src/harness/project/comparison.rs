//! A repository's working tree beside its base, and the projects in it.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use immune_forge::change::{Commit, OldNew};

use crate::git::{Entry, Files, Repository, Store, listing};
use crate::settings::{self, Settings};
use crate::system::home::Home;
use crate::system::interrupt;

pub struct Comparison {
    pub store: Store,
    pub home: Home,
    pub base: Commit,
    pub files: OldNew<Files>,
}

impl Comparison {
    /// With no `base`, as before the first commit, the old version is empty.
    pub fn new(repository: Repository, base: Option<Commit>) -> Result<Self> {
        interrupt::catch_signals()?;
        let home = Home::open(&repository.root)?;
        let mut store = Store::new(repository, home.lease_temporary()?)?;
        // The snapshot comes first, as it finds the submodules' objects.
        let new = store.snapshot()?;
        let empty =
            || Commit::new(&store.commit(&store.tree(&[])?, None)?).context("git gave no commit");
        let base = base.map_or_else(empty, Ok)?;
        let files = OldNew { old: store.files_of(&base)?, new };
        Ok(Self { store, home, base, files })
    }

    /// Compares the repository that the user is in with the base that they gave, or else the usual one.
    pub fn here(base: Option<&str>) -> Result<Self> {
        let repository = Repository::discover(".".as_ref())?;
        let base = repository.base(base)?;
        Self::new(repository, Some(base))
    }

    /// If the working tree is the base itself, there is no change but the one that its last commit made.
    pub fn or_last_commit(mut self) -> Result<Self> {
        let repository = self.repository();
        if self.files.differ() || repository.commit("HEAD").as_ref() != Some(&self.base) {
            return Ok(self);
        }
        match repository.commit("HEAD^") {
            Some(parent) => (self.files.old, self.base) = (self.store.files_of(&parent)?, parent),
            None => ensure!(
                !repository.common_dir.join("shallow").exists(),
                "this clone is shallow, and lacks the commit before the last; run `git fetch --unshallow`"
            ),
        }
        Ok(self)
    }

    pub fn repository(&self) -> &Repository {
        &self.store.repository
    }

    /// Gives each folder that has settings in either version. A submodule's are its own affair.
    pub fn projects(&self) -> Result<BTreeSet<&Path>> {
        let is_ours = |path: &&PathBuf| {
            path.ends_with(settings::FILE)
                && !self.store.submodules.iter().any(|inner| path.starts_with(inner))
        };
        let mut projects: BTreeSet<_> = self
            .files
            .old
            .keys()
            .chain(self.files.new.keys())
            .filter(is_ours)
            .filter_map(|path| path.parent())
            .collect();
        let left: Vec<_> = projects
            .iter()
            .filter_map(|folder| self.former_folder(folder, &self.files.old))
            .collect();
        projects.retain(|folder| !left.contains(folder));
        ensure!(
            !projects.is_empty() || !Path::new(settings::FILE).exists(),
            "git ignores immune.toml, which must be committed; mend .gitignore"
        );
        ensure!(
            !projects.is_empty(),
            "found no immune.toml in this repository; run `immune-harness init`"
        );
        Ok(projects)
    }

    pub fn has_project(&self) -> bool {
        self.projects().is_ok() || self.repository().root.join(settings::FILE).exists()
    }

    /// Gives the project that the user is in, or else the only one.
    pub fn nearest_project(&self) -> Result<&Path> {
        let (projects, here) = (self.projects()?, env::current_dir()?.canonicalize()?);
        let around =
            projects.iter().rfind(|folder| here.starts_with(self.repository().root.join(folder)));
        match around.or(projects.first().filter(|_| projects.len() == 1)) {
            Some(folder) => Ok(folder),
            None => {
                let folders: Vec<_> =
                    projects.iter().map(|folder| folder.display().to_string()).collect();
                bail!(
                    "this repository has several projects; run this in one of them: {}",
                    folders.join(", ")
                )
            }
        }
    }

    /// Gives the folder that a project had in some version, if it has moved since. It is known by its `defense`.
    pub fn former_folder<'f>(&self, folder: &Path, files: &'f Files) -> Option<&'f Path> {
        let defense = |entry: &Entry| {
            Some(Settings::parse(&self.store.read(entry).ok()?).ok()?.policy.defense)
        };
        let path = folder.join(settings::FILE);
        let own = defense(self.files.new.get(&path).filter(|_| !files.contains_key(&path))?)?;
        let mut gone = files.iter().filter(|(path, _)| {
            path.ends_with(settings::FILE) && !self.files.new.contains_key(*path)
        });
        gone.find(|(_, entry)| defense(entry).as_ref() == Some(&own))?.0.parent()
    }

    /// Makes a commit of these files on top of the base, which only the harness's own store has.
    pub fn commit_of(&self, files: &Files) -> Result<Commit> {
        let tree =
            self.store.tree(&listing(files.iter().map(|(path, entry)| (path.as_path(), entry))))?;
        Commit::new(&self.store.commit(&tree, Some(&self.base))?).context("git gave no commit")
    }

    pub fn removes(&self, folder: &Path) -> bool {
        !folder.as_os_str().is_empty()
            && !self.files.new.keys().any(|path| path.starts_with(folder))
    }
}
