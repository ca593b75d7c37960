//! A folder in which runs take place, one after another. Each finds a fresh copy of the project there.
//!
//! git writes only the files that differ from the last run's, and the build folders are cached, so a
//! build tool does only the work that the difference calls for.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::builds::{Builds, Edit, Stale};
use crate::git::{Ask, Store, records};
use crate::project::{PathOut, Project};
use crate::system::home::{Lease, remove};

/// It exists while a command runs, so the next run knows if that one was cut short.
const BUSY: &str = "busy";
const INDEX: &str = "index";
const SURROUNDINGS: &str = "copy";
const BUILT_WITH: &str = "built-with";
const GO_CACHE: &str = "go-cache";
/// These hold a build, and say what it was made of.
pub const BUILT: [&str; 4] = [SURROUNDINGS, INDEX, BUILT_WITH, GO_CACHE];
/// Cargo needs it and may write to it, and libraries often do not commit it.
const LOCK_FILE: &str = "Cargo.lock";

/// It exists once another version than the base has run here.
const MIXED: &str = "mixed";

/// Tools keep these inside the folder of dependencies. A run makes its own.
const CACHES: [&str; 6] = [".cache", ".tmp", ".vite", ".vite-temp", ".vitest", "__pycache__"];

pub fn is_cache(name: &OsStr) -> bool {
    CACHES.iter().any(|cache| name == *cache)
}

pub struct Workplace {
    lease: Lease,
    /// The top of the repository's copy.
    pub copy: PathBuf,
    /// Its path is short, since a socket's may have only about a hundred bytes.
    pub temporary: PathBuf,
    pub home: PathBuf,
    pub go_cache: PathBuf,
    /// Where an install keeps what it downloads.
    pub stores: PathBuf,
    /// Where the report is written.
    pub output: PathBuf,
    /// Where samples and the reporter are put. A run can only read it.
    pub input: PathBuf,
    /// Each link beside the copy, with the folder of the user's that it stands for.
    neighbours: Vec<(PathBuf, PathBuf)>,
    /// Where a run finds the copy's surroundings, if they are mounted at the same place for all.
    pub shown_at: Option<PathBuf>,
}

impl Workplace {
    pub fn new(lease: Lease, project: &Project<'_>, paths_out: &BTreeSet<PathOut>) -> Result<Self> {
        // The copy has the repository's name, and as many folders above it as a path out climbs.
        let root = &project.comparison.repository().root;
        let beside: Vec<_> =
            paths_out.iter().filter(|out| out.is_relative).map(|out| &out.place).collect();
        let holds_all = |above: &&Path| beside.iter().all(|place| place.starts_with(above));
        let above = root.ancestors().skip(1).find(holds_all).unwrap_or(root);
        let moved = |path: &Path| {
            lease.folder.join(SURROUNDINGS).join(path.strip_prefix(above).unwrap_or(path))
        };
        let name = root.file_name().unwrap_or("project".as_ref()).to_string_lossy();
        let copy = moved(root.parent().unwrap_or(root)).join(name.trim_start_matches('.'));
        let outermost = beside.iter().filter(|place| {
            !beside.iter().any(|other| place != &other && place.starts_with(other))
        });
        let neighbours = outermost.map(|place| (moved(place), place.to_path_buf())).collect();

        let mut short = tempfile::Builder::new();
        short.prefix("immune-").permissions(fs::Permissions::from_mode(0o700));
        let temporary = short
            .tempdir_in("/tmp")
            .or_else(|_| short.tempdir_in(&lease.folder))?
            .keep()
            .canonicalize()?;
        let [home, go_cache, stores, output, input] =
            ["home", GO_CACHE, "stores", "out", "in"].map(|name| lease.folder.join(name));
        let shown_at = None;
        Ok(Self {
            shown_at,
            lease,
            copy,
            temporary,
            home,
            go_cache,
            stores,
            output,
            input,
            neighbours,
        })
    }

    /// It holds the copy and its neighbours.
    pub fn surroundings(&self) -> PathBuf {
        self.lease.folder.join(SURROUNDINGS)
    }

    pub fn folder_of(&self, project: &Project<'_>) -> PathBuf {
        self.copy.join(project.folder).components().collect()
    }

    pub fn top(&self) -> &Path {
        &self.lease.folder
    }

    /// Gives the path by which a run knows a part of the copy.
    pub fn as_seen(&self, path: &Path) -> PathBuf {
        let inside = self.shown_at.as_ref().zip(path.strip_prefix(self.surroundings()).ok());
        inside.map_or(path.to_owned(), |(place, rest)| place.join(rest).components().collect())
    }

    /// Whether it holds a build that was finished.
    pub fn is_usable(&self) -> bool {
        self.top().join(INDEX).exists() && !self.top().join(BUSY).exists()
    }

    /// Takes over files that were copied here, so that a checkout writes only those that differ.
    pub fn adopt_files(&self, project: &Project<'_>) -> Result<()> {
        let (store, index) = (&project.comparison.store, self.top().join(INDEX));
        self.set_idle()?;
        // It fails if a test has edited a file, which the checkout then writes.
        let _ =
            store.git_on_copy(&self.copy, &index, &["update-index", "-q", "--refresh"]).answer();
        Ok(())
    }

    /// Notes which version is about to run, and says whether only the base has run here.
    pub fn admit(&self, is_base: bool) -> Result<bool> {
        let mark = self.lease.folder.join(MIXED);
        if !is_base {
            fs::write(&mark, "")?;
        }
        Ok(!mark.exists())
    }

    /// Makes the copy hold exactly the tree of this commit, with what was built before.
    pub fn check_out(
        &self,
        project: &Project<'_>,
        commit: &str,
        builds: Option<&Builds<'_>>,
        tags: &str,
    ) -> Result<()> {
        let (store, index) = (&project.comparison.store, self.lease.folder.join(INDEX));
        let git = |arguments: &[&str]| store.git_on_copy(&self.copy, &index, arguments);
        let lock_file = project.folder.join(LOCK_FILE);
        let kept = project
            .build_folders
            .iter()
            .chain([&lock_file])
            .map(|path| format!("--exclude=/{}", globset::escape(&path.to_string_lossy())));
        let reset = || {
            fs::create_dir_all(&self.copy)?;
            remove(&self.copy.join(".git"))?;
            if let Some(builds) = builds {
                match self.stale(store, builds, commit, &index).unwrap_or(builds.everything()) {
                    Stale::These(paths) => self.remove_inside(&paths)?,
                    Stale::OwnOutput => remove(&index)?,
                }
                fs::write(self.lease.folder.join(BUILT_WITH), self.stamp_of(builds))?;
            }
            git(&["clean", "-ffdxq"]).args(kept.clone()).answer()?;
            git(&["read-tree", "--reset", "-u", commit]).answer()
        };
        // A test may have left the copy in any state, and a kill may have left git's lock.
        reset().or_else(|_| {
            remove(&self.lease.folder)?;
            reset()
        })?;
        remove(&self.lease.folder.join(BUSY))?;
        fs::create_dir_all(self.copy.join(project.folder))?;
        for (link, theirs) in &self.neighbours {
            remove(link)?;
            link.parent().map(fs::create_dir_all).transpose()?;
            symlink(theirs, link)?;
        }
        let theirs = store.repository.root.join(&lock_file);
        if theirs.is_file()
            && !project.comparison.files.new.contains_key(&lock_file)
            && !project.comparison.files.old.contains_key(&lock_file)
        {
            self.remove_inside(std::slice::from_ref(&lock_file))?;
            fs::copy(theirs, self.copy.join(&lock_file))?;
        }
        self.make_repository(project, commit, &index, tags)
            .context("could not make the copy a git repository")?;
        for folder in [&self.output, &self.input] {
            remove(folder)?;
            fs::create_dir(folder)?;
        }
        fs::create_dir_all(&self.go_cache)?;
        self.empty_temporary()
    }

    /// The folder itself stays, so that nobody else can take its name.
    pub fn empty_temporary(&self) -> Result<()> {
        ensure!(
            self.temporary.symlink_metadata()?.is_dir(),
            "a run has replaced its temporary folder"
        );
        fs::set_permissions(&self.temporary, fs::Permissions::from_mode(0o700))?;
        Ok(fs::read_dir(&self.temporary)?.try_for_each(|entry| remove(&entry?.path()))?)
    }

    /// Lists the files of the copy that are not as they were checked out.
    pub fn written(&self, project: &Project<'_>) -> Result<Vec<PathBuf>> {
        let list = ["ls-files", "-z", "--others", "--modified"];
        let listing = project
            .comparison
            .store
            .git_on_copy(&self.copy, &self.lease.folder.join(INDEX), &list)
            .answer()?;
        Ok(records(&listing).map(|path| OsStr::from_bytes(path).into()).collect())
    }

    /// Lists what the copy and the home folder hold besides what was checked out. A folder that is
    /// all new stands for its files, and tools' caches are left out.
    pub fn additions(&self, project: &Project<'_>) -> Result<BTreeSet<PathBuf>> {
        let list = ["ls-files", "-z", "--others", "--directory", "--modified"];
        let listing = project
            .comparison
            .store
            .git_on_copy(&self.copy, &self.lease.folder.join(INDEX), &list)
            .answer()?;
        let in_copy = records(&listing)
            .map(|path| Path::new(OsStr::from_bytes(path)))
            .filter(|path| self.is_inside(path));
        let in_home = fs::read_dir(&self.home)?.flatten().map(|entry| entry.path());
        let all = in_copy
            .map(|path| self.copy.join(path).components().collect::<PathBuf>())
            .chain(in_home);
        Ok(all.filter(|path| !path.file_name().is_some_and(is_cache)).collect())
    }

    /// Undoes what has been added or edited since the `additions` were listed.
    pub fn restore(&self, project: &Project<'_>, additions: &BTreeSet<PathBuf>) -> Result<()> {
        let later = &self.additions(project)? - additions;
        later.iter().try_for_each(|path| remove(path))?;
        if !later.is_empty() {
            let missing = ["checkout-index", "--all", "--quiet"];
            // It fails for each file that is there already, and writes the others.
            let _ = project
                .comparison
                .store
                .git_on_copy(&self.copy, &self.lease.folder.join(INDEX), &missing)
                .answer();
        }
        self.empty_temporary()
    }

    /// A path that a link lies on is not in the copy.
    pub fn is_inside(&self, path: &Path) -> bool {
        !path.ancestors().skip(1).any(|folder| self.copy.join(folder).is_symlink())
    }

    /// Gives a file of the copy this content and mode, or with none removes it.
    pub fn put(&self, path: &Path, file: Option<(&[u8], u32)>) -> Result<()> {
        ensure!(self.is_inside(path), "a folder above {} is a link", path.display());
        let place = self.copy.join(path);
        remove(&place)?;
        if let Some((content, mode)) = file {
            place.parent().map(fs::create_dir_all).transpose()?;
            fs::write(&place, content)?;
            fs::set_permissions(place, fs::Permissions::from_mode(mode))?;
        }
        Ok(())
    }

    fn remove_inside(&self, paths: &[PathBuf]) -> Result<()> {
        paths.iter().filter(|path| self.is_inside(path)).try_for_each(|path| self.put(path, None))
    }

    fn stamp_of(&self, builds: &Builds<'_>) -> String {
        format!("{} {}", builds.stamp, self.as_seen(&self.copy).display())
    }

    /// Gives `None` if what was last built here is not known, or was not finished.
    fn stale(
        &self,
        store: &Store,
        builds: &Builds<'_>,
        commit: &str,
        index: &Path,
    ) -> Option<Stale> {
        let stamp = fs::read_to_string(self.lease.folder.join(BUILT_WITH)).ok()?;
        if stamp != self.stamp_of(builds) || !self.is_usable() {
            return None;
        }
        let compare = ["diff-index", "--cached", "--name-status", "-z", "--no-renames", commit];
        let listing = store.git_on_copy(&self.copy, index, &compare).text().ok()?;
        let fields: Vec<_> = listing.split_terminator('\0').collect();
        // Seen from the next commit, a file that is about to go is an added one.
        let edit = |&[status, path]: &[_; 2]| Edit {
            path,
            is_removal: status == "A",
            is_addition: status == "D",
        };
        Some(builds.stale_after(&Vec::from_iter(fields.as_chunks().0.iter().map(edit))))
    }

    /// It borrows the objects, so it has the whole history, and nothing done in it reaches the user's.
    fn make_repository(
        &self,
        project: &Project<'_>,
        commit: &str,
        index: &Path,
        tags: &str,
    ) -> Result<()> {
        let (store, own) = (&project.comparison.store, self.copy.join(".git"));
        for folder in ["objects/info", "refs/heads", "refs/tags", "info"] {
            fs::create_dir_all(own.join(folder))?;
        }
        let format =
            if commit.len() == 40 { "0" } else { "1\n[extensions]\nobjectFormat = sha256" };
        let ignored = project
            .links
            .iter()
            .chain(&project.build_folders)
            .map(|path| format!("/{}\n", path.display()));
        for (name, content) in [
            ("HEAD", b"ref: refs/heads/main\n".as_slice()),
            ("config", format!("[core]\nrepositoryFormatVersion = {format}\n").as_bytes()),
            ("info/exclude", String::from_iter(ignored).as_bytes()),
            ("objects/info/alternates", store.objects().as_os_str().as_bytes()),
            (
                "packed-refs",
                Vec::from_iter(tags.lines().flat_map(|tag| tag.bytes().chain([b'\n']))).as_slice(),
            ),
            ("refs/heads/main", format!("{commit}\n").as_bytes()),
        ] {
            fs::write(own.join(name), content)?;
        }
        fs::copy(index, own.join("index"))?;
        // Only a shallow clone has this.
        let _ = fs::copy(store.repository.common_dir.join("shallow"), own.join("shallow"));
        Ok(())
    }

    /// Marks the time in which a build may be half done.
    pub fn set_busy(&self) -> Result<()> {
        Ok(fs::write(self.lease.folder.join(BUSY), "")?)
    }

    pub fn set_idle(&self) -> Result<()> {
        Ok(remove(&self.lease.folder.join(BUSY))?)
    }
}

impl Drop for Workplace {
    fn drop(&mut self) {
        // An overlay leaves a folder there that nobody may read, so the cache could not be saved.
        let _ = remove(&self.go_cache.with_extension("work"));
        let _ = remove(&self.temporary);
        if !self.lease.is_temporary() {
            let _ = [&self.home, &self.output, &self.input].map(|folder| remove(folder));
            self.lease.record_size();
        }
    }
}
