//! Links the working tree's ignored files, such as its installed dependencies, into a copy.
//!
//! A workspace or an editable install leads from there back into the working tree. In the copy,
//! each such way leads into the copy, so a run loads its own version of the code.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use immune_forge::Digest;
use immune_forge::change::digest;
use walkdir::{DirEntry, WalkDir};

use super::paths::moved;
use super::toolchains::is_of_the_system;
use super::workplace::{Workplace, is_cache};
use crate::project::resolved;
use crate::system::confine::Mounts;

/// A linked file up to this size is copied, so that it finds its neighbours in the copy.
const MAX_COPIED_BYTES: u64 = 1 << 20;
const MAX_SCRIPT_BYTES: u64 = 1 << 16;

/// A folder with more files than this is not looked through, and no result that rests on it is reused.
const MAX_FILES_OUTSIDE: usize = 500_000;

pub struct Links {
    /// The working tree, or a copy in which dependencies were installed.
    root: PathBuf,
    /// This and the next are from the root.
    linked: Vec<PathBuf>,
    detours: BTreeMap<PathBuf, Detour>,
    /// Where the links in them lead out of the root.
    outside: BTreeSet<PathBuf>,
    /// It changes whenever a linked file does. It is made only if results are to be cached.
    pub stamp: Option<Digest>,
}

/// What other links the same copy gets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Company {
    Alone,
    /// The first that has a folder gives it.
    FirstCounts,
    /// A folder that the copy has already gets the packages that it lacks.
    FillsGaps,
}

enum Detour {
    /// A link to this path of the repository, or to this absolute one.
    Link(PathBuf),
    /// A script or a list of paths, whose text names the working tree.
    Text(Vec<u8>),
}

fn entries(top: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    let is_output = |entry: &DirEntry| {
        entry.file_name() == ".git"
            || (entry.file_name() == "target" && entry.path().join("CACHEDIR.TAG").exists())
    };
    WalkDir::new(top)
        .into_iter()
        .filter_entry(move |entry| {
            entry.depth() == 0 || !(is_cache(entry.file_name()) || is_output(entry))
        })
        .flatten()
}

fn note_times(entry: &DirEntry, times: &mut Vec<[i64; 4]>) {
    let found =
        (!entry.file_type().is_dir()).then(|| entry.path().symlink_metadata().ok()).flatten();
    times.extend(
        found.map(|found| {
            [found.ino() as i64, found.len() as i64, found.ctime(), found.ctime_nsec()]
        }),
    );
}

impl Links {
    /// With `also_stamped`, a stamp is made of the linked files and of those.
    pub fn survey(
        root: &Path,
        linked: &[PathBuf],
        also_stamped: Option<&Vec<PathBuf>>,
    ) -> Result<Self> {
        let linked: Vec<_> =
            linked.iter().filter(|link| root.join(link).exists()).cloned().collect();
        let (detours, outside, mut times) = Default::default();
        let mut links =
            Self { root: root.to_owned(), linked: linked.clone(), detours, outside, stamp: None };
        for entry in linked.iter().flat_map(|link| entries(&root.join(link))) {
            also_stamped.inspect(|_| note_times(&entry, &mut times));
            let target =
                entry.path_is_symlink().then(|| entry.path().canonicalize().ok()).flatten();
            let is_apart = |target: &PathBuf| {
                !target.starts_with(root) && !root.starts_with(target) && !is_of_the_system(target)
            };
            let target = target
                .filter(is_apart)
                .filter(|target| !links.outside.iter().any(|known| target.starts_with(known)));
            links.outside.extend(target);
            if let Some(detour) = links.detour(&entry) {
                links.detours.insert(entry.path().strip_prefix(root)?.to_owned(), detour);
            }
        }
        if let Some(others) = also_stamped {
            let mut entries = links
                .outside
                .iter()
                .chain(others)
                .filter(|path| !is_of_the_system(path))
                .flat_map(|path| entries(path));
            entries
                .by_ref()
                .take(MAX_FILES_OUTSIDE)
                .for_each(|entry| note_times(&entry, &mut times));
            times.extend(entries.next().map(|_| {
                [
                    std::process::id().into(),
                    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |now| now.as_nanos() as i64),
                    0,
                    0,
                ]
            }));
            times.sort_unstable();
            links.stamp = Some(digest(&Vec::from_iter(
                times.as_flattened().iter().flat_map(|number| number.to_le_bytes()),
            )));
        }
        Ok(links)
    }

    pub fn readable(&self) -> impl Iterator<Item = PathBuf> {
        self.linked.iter().map(|link| self.root.join(link)).chain(self.outside.iter().cloned())
    }

    /// Whether this path of a copy is one that is linked into it.
    pub fn is_linked(&self, path: &Path) -> bool {
        self.linked.iter().any(|link| path.starts_with(link))
            && self.root.join(path).symlink_metadata().is_ok()
    }

    fn detour(&self, entry: &DirEntry) -> Option<Detour> {
        let path = entry.path();
        if entry.path_is_symlink() && entry.depth() > 0 {
            // It is not followed, since the change may have removed what it leads to.
            let written = fs::read_link(path).ok()?;
            let target = resolved(path.parent()?, &written);
            let Ok(target) = target.strip_prefix(&self.root) else {
                let is_lent = |real: &PathBuf| {
                    self.linked.iter().any(|link| {
                        self.root.join(link).canonicalize().is_ok_and(|link| real.starts_with(link))
                    })
                };
                return path
                    .canonicalize()
                    .ok()
                    .filter(|real| written.is_relative() && !is_lent(real))
                    .map(Detour::Link);
            };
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

    /// With a list for `mounts`, it leaves empty places for those, so that no link leads out of the
    /// copy.
    pub fn link_into(
        &self,
        workplace: &Workplace,
        mut mounts: Option<&mut Mounts>,
        company: Company,
    ) -> Result<()> {
        let copy = &workplace.copy;
        for link in self.linked.iter().filter(|link| {
            company == Company::FillsGaps || copy.join(link).symlink_metadata().is_err()
        }) {
            let mut make_link = || {
                // The change may have put a link of its own on the way, which leads out of the copy.
                ensure!(
                    !link.ancestors().skip(1).any(|folder| copy.join(folder).is_symlink()),
                    "a folder above it is a link"
                );
                copy.join(link).parent().map(fs::create_dir_all).transpose()?;
                self.mirror(link, workplace, (true, company == Company::Alone), &mut mounts)
            };
            make_link().with_context(|| format!("could not link {}", link.display()))?;
        }
        Ok(())
    }

    /// A folder is made anew if it is the `top`, where tools put their caches, or holds a detour.
    fn mirror(
        &self,
        path: &Path,
        workplace: &Workplace,
        (is_top, is_alone): (bool, bool),
        mounts: &mut Option<&mut Mounts>,
    ) -> Result<()> {
        let (original, mirrored) = (self.root.join(path), workplace.copy.join(path));
        let copy = || workplace.as_seen(&workplace.copy);
        let holds_detour = || {
            self.detours
                .range(path.to_owned()..)
                .next()
                .is_some_and(|(next, _)| next.starts_with(path))
        };
        let is_dependencies = is_top && path.ends_with("node_modules");
        let names = || {
            let entries = fs::read_dir(&original)?.map(|entry| Ok(entry?.file_name()));
            let names = entries.collect::<std::io::Result<Vec<_>>>()?;
            anyhow::Ok(Vec::from_iter(names.into_iter().filter(|name| !is_cache(name))))
        };
        if mirrored.symlink_metadata().is_ok_and(|found| !(is_dependencies && found.is_dir())) {
            return Ok(());
        }
        let found = if is_top { original.metadata() } else { original.symlink_metadata() }?;
        match (self.detours.get(path), mounts.as_mut()) {
            (Some(Detour::Link(target)), _) => symlink(copy().join(target), mirrored)?,
            (Some(Detour::Text(text)), _) => {
                fs::write(&mirrored, moved(text, &self.root, &copy()))?;
                fs::set_permissions(mirrored, found.permissions())?;
            }
            // Making and removing a folder on disk for each package would take longer than a small run.
            (_, Some(mounts))
                if is_dependencies && is_alone && !holds_detour() && found.is_dir() =>
            {
                fs::create_dir_all(&mirrored)?;
                mounts.spread.push((
                    original.clone().into(),
                    workplace.as_seen(&mirrored).into(),
                    names()?,
                ));
            }
            _ if (is_dependencies || holds_detour()) && found.is_dir() => {
                fs::create_dir_all(mirrored)?;
                for name in names()? {
                    self.mirror(&path.join(name), workplace, (false, is_alone), mounts)?;
                }
            }
            _ if is_top && found.is_file() && found.len() <= MAX_COPIED_BYTES => {
                _ = fs::copy(original, mirrored)?
            }
            (_, Some(_)) if found.is_symlink() => symlink(fs::read_link(original)?, mirrored)?,
            (_, Some(mounts)) => {
                if found.is_dir() { fs::create_dir(&mirrored) } else { fs::write(&mirrored, "") }?;
                mounts.read_only.push((original.into(), mirrored.into()));
            }
            (_, None) => symlink(original, mirrored)?,
        }
        Ok(())
    }
}
