//! What a version's files name outside the repository: a path dependency, or the target of a link.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use super::comparison::Comparison;
use crate::git::Files;
use crate::runners::MANIFESTS;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct PathOut {
    pub place: PathBuf,
    /// It is named from inside, so it must be found at the same place beside a copy.
    pub is_relative: bool,
}

/// Follows no link, since the path may not exist.
pub fn resolved(folder: &Path, path: &Path) -> PathBuf {
    let mut joined = folder.to_owned();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(joined.pop()),
            Component::CurDir => {}
            other => joined.push(other),
        }
    }
    joined
}

fn packages_named_in(manifest: &str, folder: &Path) -> Vec<PathOut> {
    let words = manifest.split(['"', '\'']).chain(manifest.split_whitespace());
    let paths = words.map(|word| word.trim_start_matches("file:").trim_start_matches("link:"));
    let paths = paths.filter(|path| path.starts_with("../") || path.starts_with('/'));
    let named = paths.map(|path| PathOut {
        place: resolved(folder, path.as_ref()),
        is_relative: path.starts_with('.'),
    });
    let is_archive =
        |place: &Path| place.extension().is_some_and(|ending| ending == "tgz" || ending == "whl");
    named
        .filter(|out| {
            is_archive(&out.place) || MANIFESTS.iter().any(|name| out.place.join(name).exists())
        })
        .collect()
}

impl Comparison {
    pub fn paths_out(&self, files: &Files) -> BTreeSet<PathOut> {
        let root = &self.repository().root;
        let mut pending = Vec::new();
        for (path, entry) in files.iter().filter(|(path, entry)| {
            entry.is_link() || MANIFESTS.iter().any(|name| path.ends_with(name))
        }) {
            let text =
                String::from_utf8_lossy(&self.store.read(entry).unwrap_or_default()).into_owned();
            let folder = root.join(path.parent().unwrap_or(path));
            match entry.is_link() {
                true => pending.push(PathOut {
                    place: resolved(&folder, text.as_ref()),
                    is_relative: !text.starts_with('/'),
                }),
                false => pending.extend(packages_named_in(&text, &folder)),
            }
        }
        let mut found = BTreeSet::new();
        while let Some(out) = pending.pop() {
            let is_outside =
                !out.place.starts_with(root) && !root.starts_with(&out.place) && out.place.exists();
            if is_outside && found.insert(out.clone()) {
                let manifests = MANIFESTS
                    .iter()
                    .filter_map(|name| fs::read_to_string(out.place.join(name)).ok());
                let further = manifests.flat_map(|text| packages_named_in(&text, &out.place));
                pending.extend(further.map(|next| PathOut {
                    is_relative: next.is_relative && out.is_relative,
                    ..next
                }));
            }
        }
        found
    }
}
