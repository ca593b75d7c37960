//! A folder in which runs take place, one after another. Each finds a fresh copy of the project there.
//!
//! git writes only the files that differ from the last run's, and the build folders are kept, so a
//! build tool does only the work that the difference calls for.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::builds::{Builds, Edit};
use super::links::Links;
use crate::git::{Ask, Store};
use crate::project::Project;
use crate::system::home::{Lease, remove};

/// It exists while a command runs, so the next run knows if that one was cut short.
const BUSY: &str = "busy";
const BUILT_WITH: &str = "built-with";
/// Cargo needs it and may write to it, and libraries often do not commit it.
const LOCK_FILE: &str = "Cargo.lock";

pub struct Workplace {
    lease: Lease,
    /// The top of the repository's copy.
    pub copy: PathBuf,
    pub temporary: PathBuf,
    /// Where the report is written.
    pub output: PathBuf,
    /// Where samples and the reporter are put. A run can only read it.
    pub input: PathBuf,
}

impl Workplace {
    pub fn new(lease: Lease, repository: &Path) -> Self {
        // Some tests take the project's name from its folder.
        let copy =
            lease.folder.join("copy").join(repository.file_name().unwrap_or("project".as_ref()));
        let [temporary, output, input] = ["tmp", "out", "in"].map(|name| lease.folder.join(name));
        Self { lease, copy, temporary, output, input }
    }

    /// Makes the copy hold exactly the tree of this commit, with the links and what was built before.
    pub fn check_out(
        &self,
        project: &Project<'_>,
        commit: &str,
        links: &Links,
        builds: Option<&Builds<'_>>,
        tags: &str,
    ) -> Result<()> {
        let (store, index) = (&project.comparison.store, self.lease.folder.join("index"));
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
                let stale = self.stale(store, builds, commit, &index);
                self.remove_inside(stale.as_ref().unwrap_or(&project.build_folders))?;
                fs::write(self.lease.folder.join(BUILT_WITH), &builds.stamp)?;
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
        links.lend_to(&self.copy)?;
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
        for folder in [&self.temporary, &self.output, &self.input] {
            remove(folder)?;
            fs::create_dir(folder)?;
        }
        Ok(())
    }

    /// A path that a link lies on is not in the copy, and is left alone.
    fn remove_inside(&self, paths: &[PathBuf]) -> Result<()> {
        let is_inside = |path: &&PathBuf| {
            !path.ancestors().skip(1).any(|folder| self.copy.join(folder).is_symlink())
        };
        Ok(paths.iter().filter(is_inside).try_for_each(|path| remove(&self.copy.join(path)))?)
    }

    /// Gives `None` if what was last built here is not known, or was not finished.
    fn stale(
        &self,
        store: &Store,
        builds: &Builds<'_>,
        commit: &str,
        index: &Path,
    ) -> Option<Vec<PathBuf>> {
        let stamp = fs::read_to_string(self.lease.folder.join(BUILT_WITH)).ok()?;
        if stamp != builds.stamp || self.lease.folder.join(BUSY).exists() || !index.exists() {
            return None;
        }
        let compare = ["diff-index", "--cached", "--name-status", "-z", "--no-renames", commit];
        let listing = store.git_on_copy(&self.copy, index, &compare).text().ok()?;
        let fields: Vec<_> = listing.split_terminator('\0').collect();
        // Seen from the next commit, a file that is about to go is an added one.
        let edit = |&[status, path]: &[_; 2]| Edit { path, is_removal: status == "A" };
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
        if !self.lease.is_temporary() {
            let _ = [&self.temporary, &self.output, &self.input].map(|folder| remove(folder));
            self.lease.record_size();
        }
    }
}
