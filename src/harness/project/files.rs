//! One version of a project's files, divided into code and tests.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::folder::Project;
use super::stored::is_record;
use crate::git::{Entry, Files, Store, listing};
use crate::runners::Tree;
use crate::settings::{Part, Settings};

#[derive(Clone)]
pub struct File {
    /// This is from the top of the repository.
    pub path: PathBuf,
    pub entry: Entry,
    pub part: Part,
}

/// Files by their names, which are paths from the project's folder.
pub struct ProjectFiles<'v> {
    pub by_name: BTreeMap<String, File>,
    pub store: &'v Store,
    /// These divide it, and its tests run by them.
    pub settings: Arc<Settings>,
}

impl Tree for ProjectFiles<'_> {
    fn has(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    fn names(&self) -> Vec<&str> {
        self.by_name.keys().map(String::as_str).collect()
    }

    fn read(&self, name: &str) -> String {
        let content = self.by_name.get(name).and_then(|file| self.store.read(&file.entry).ok());
        String::from_utf8_lossy(&content.unwrap_or_default()).into()
    }
}

impl<'v> ProjectFiles<'v> {
    pub fn new(project: &'v Project<'v>, files: &Files) -> Self {
        Self::under(project.settings.clone(), project, files)
    }

    pub fn under(settings: Arc<Settings>, project: &'v Project<'v>, files: &Files) -> Self {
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
        // A version from before the project moved is laid out where the project lies now.
        let former = project.comparison.former_folder(project.folder, files);
        let (inside, outside): (Vec<_>, Vec<_>) =
            own.partition(|(path, _)| former.is_some_and(|former| path.starts_with(former)));
        let files = outside.into_iter().chain(inside).map(|(path, entry)| {
            let path = &former
                .and_then(|former| path.strip_prefix(former).ok())
                .map_or(path.clone(), |rest| project.folder.join(rest));
            let name = project.name_of(path);
            let file =
                File { path: path.clone(), entry: entry.clone(), part: settings.part_of(&name) };
            (name, file)
        });
        Self { by_name: files.collect(), store: &project.comparison.store, settings }
    }

    pub fn with_files(&self, by_name: BTreeMap<String, File>) -> Self {
        Self { by_name, store: self.store, settings: self.settings.clone() }
    }

    pub fn names_of(&self, part: Part) -> impl Iterator<Item = &String> {
        self.by_name.iter().filter(move |(_, file)| file.part == part).map(|(name, _)| name)
    }

    pub fn listing(&self, is_wanted: impl Fn(&str, &File) -> bool) -> Vec<u8> {
        let wanted = self.by_name.iter().filter(|(name, file)| is_wanted(name, file));
        listing(wanted.map(|(_, file)| (file.path.as_path(), &file.entry)))
    }

    /// Gives each file that is not the same in both, as one of them has it.
    pub fn differing<'f>(
        &'f self,
        other: &'f Self,
    ) -> impl Iterator<Item = (&'f String, &'f File)> {
        let is_same = |name: &String, file: &File| {
            other.by_name.get(name).is_some_and(|theirs| theirs.entry == file.entry)
        };
        let ours = self.by_name.iter().filter(move |(name, file)| !is_same(name, file));
        ours.chain(other.by_name.iter().filter(|(name, _)| !self.has(name)))
    }
}
