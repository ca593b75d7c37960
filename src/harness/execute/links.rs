//! Lends a copy the working tree's ignored files, such as its installed dependencies.
//!
//! A workspace or an editable install leads from there back into the working tree. In the copy,
//! each such way leads into the copy, so a run loads its own version of the code.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use immune_forge::Digest;
use immune_forge::change::digest;
use walkdir::{DirEntry, WalkDir};

use super::paths::moved;
use crate::project::Project;

/// Tools keep these inside the folder of dependencies. A run makes its own.
const CACHES: [&str; 6] = [".cache", ".tmp", ".vite", ".vite-temp", ".vitest", "__pycache__"];
/// A linked file up to this size is copied, so that it finds its neighbours in the copy.
const MAX_COPIED_BYTES: u64 = 1 << 20;
const MAX_SCRIPT_BYTES: u64 = 1 << 16;

pub struct Links {
    root: PathBuf,
    /// This and the next are from the top of the repository.
    linked: Vec<PathBuf>,
    detours: BTreeMap<PathBuf, Detour>,
    /// It changes whenever a linked file does. It is made only if results are to be kept.
    pub stamp: Option<Digest>,
}

enum Detour {
    /// A link to this path of the repository.
    Link(PathBuf),
    /// A script or a list of paths, whose text names the working tree.
    Text(Vec<u8>),
}

fn is_cache(name: &std::ffi::OsStr) -> bool {
    CACHES.iter().any(|cache| name == *cache)
}

impl Links {
    pub fn survey(project: &Project<'_>, needs_stamp: bool) -> Result<Self> {
        let root = project.comparison.repository().root.clone();
        let mut links =
            Self { root, linked: project.links.clone(), detours: BTreeMap::new(), stamp: None };
        let mut times = Vec::new();
        for link in &project.links {
            let entries = WalkDir::new(links.root.join(link))
                .into_iter()
                .filter_entry(|entry| !is_cache(entry.file_name()));
            for entry in entries.flatten() {
                if let Some(found) = (needs_stamp && !entry.file_type().is_dir())
                    .then(|| entry.path().symlink_metadata().ok())
                    .flatten()
                {
                    times.push([
                        found.ino() as i64,
                        found.len() as i64,
                        found.mtime(),
                        found.mtime_nsec(),
                    ]);
                }
                if let Some(detour) = links.detour(&entry) {
                    links
                        .detours
                        .insert(entry.path().strip_prefix(&links.root)?.to_owned(), detour);
                }
            }
        }
        times.sort_unstable();
        links.stamp = needs_stamp.then(|| {
            digest(
                &times
                    .as_flattened()
                    .iter()
                    .flat_map(|number| number.to_le_bytes())
                    .collect::<Vec<_>>(),
            )
        });
        Ok(links)
    }

    fn detour(&self, entry: &DirEntry) -> Option<Detour> {
        let path = entry.path();
        if entry.path_is_symlink() && entry.depth() > 0 {
            // It is not followed, since the change may have removed what it leads to.
            let mut target = path.parent()?.to_owned();
            fs::read_link(path).ok()?.components().for_each(|part| match part {
                Component::ParentDir => drop(target.pop()),
                other => target.push(other),
            });
            let target = target.strip_prefix(&self.root).ok()?;
            let is_linked = self.linked.iter().any(|link| target.starts_with(link));
            // A workspace's program is reached through its package, which is itself such a link.
            let real =
                || path.canonicalize().ok()?.strip_prefix(&self.root).ok().map(Path::to_owned);
            let target = if is_linked { real()? } else { target.to_owned() };
            return (!self.linked.iter().any(|link| target.starts_with(link)))
                .then_some(Detour::Link(target));
        }
        let name = entry.file_name().to_str()?;
        let is_path_list = name.ends_with(".pth")
            || name.ends_with(".egg-link")
            || name.starts_with("__editable__")
            || name.starts_with("_editable_");
        let is_program = entry.depth() == 2
            && path.parent()?.file_name().is_some_and(|folder| folder == "bin" || folder == ".bin");
        if !(is_path_list || is_program)
            || !entry.file_type().is_file()
            || entry.metadata().ok()?.len() > MAX_SCRIPT_BYTES
        {
            return None;
        }
        let text = fs::read(path).ok().filter(|text| is_path_list || text.starts_with(b"#!"))?;
        memchr::memmem::find(&text, self.root.as_os_str().as_encoded_bytes())
            .map(|_| Detour::Text(text))
    }

    pub fn lend_to(&self, copy: &Path) -> Result<()> {
        for link in &self.linked {
            let lend = || {
                // The change may have put a link of its own on the way, which leads out of the copy.
                let mut way = link.ancestors().skip(1);
                ensure!(
                    !way.any(|folder| copy.join(folder).is_symlink()),
                    "a folder above it is a link"
                );
                copy.join(link).parent().map(fs::create_dir_all).transpose()?;
                self.mirror(link, copy, true)
            };
            lend().with_context(|| format!("could not link {}", link.display()))?;
        }
        Ok(())
    }

    /// A folder is made anew if it is the `top`, where tools put their caches, or holds a detour.
    fn mirror(&self, path: &Path, copy: &Path, is_top: bool) -> Result<()> {
        let (original, mirrored) = (self.root.join(path), copy.join(path));
        let holds_detour = || {
            self.detours
                .range(path.to_owned()..)
                .next()
                .is_some_and(|(next, _)| next.starts_with(path))
        };
        let is_dependencies = is_top && path.ends_with("node_modules");
        match self.detours.get(path) {
            Some(Detour::Link(target)) => symlink(copy.join(target), mirrored)?,
            Some(Detour::Text(text)) => {
                fs::write(&mirrored, moved(text, &self.root, copy))?;
                fs::set_permissions(mirrored, original.metadata()?.permissions())?;
            }
            None if (is_dependencies || holds_detour()) && original.is_dir() => {
                fs::create_dir(mirrored)?;
                for entry in fs::read_dir(original)? {
                    let name = entry?.file_name();
                    if !is_cache(&name) {
                        self.mirror(&path.join(name), copy, false)?;
                    }
                }
            }
            None if is_top
                && original
                    .metadata()
                    .is_ok_and(|found| found.is_file() && found.len() <= MAX_COPIED_BYTES) =>
            {
                fs::copy(original, mirrored)?;
            }
            None => symlink(original, mirrored)?,
        }
        Ok(())
    }
}
