//! The base and the working tree as lists of files, and the throwaway folder that they are run in.
//!
//! git does the copying, with an index and an object store of its own, so nothing of the user's is
//! written. One folder serves every run: only what differs is written again, and whatever a run
//! left there is removed before the next.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::git::{self, Repository};

const SUBMODULE_MODE: &str = "160000";

/// Each file's mode and object id, as git writes them, by its path.
pub type Files = BTreeMap<PathBuf, String>;

pub fn is_submodule(entry: &str) -> bool {
    entry.starts_with(SUBMODULE_MODE)
}

/// Writes files as `git update-index -z --index-info` reads them.
pub fn listing<'f>(files: impl IntoIterator<Item = (&'f PathBuf, &'f String)>) -> Vec<u8> {
    files
        .into_iter()
        .flat_map(|(path, entry)| [entry.as_bytes(), b"\t", path.as_os_str().as_bytes(), b"\0"])
        .collect::<Vec<_>>()
        .concat()
}

pub struct Trees<'r> {
    repository: &'r Repository,
    scratch: TempDir,
    /// This is where suites run.
    pub folder: PathBuf,
}

impl<'r> Trees<'r> {
    pub fn new(repository: &'r Repository) -> Result<Self> {
        // Tools report the real path, and that is the one to take out of their reports.
        let parent =
            std::env::temp_dir().canonicalize().context("could not find the temporary folder")?;
        let scratch = TempDir::with_prefix_in("immune-", parent)
            .context("could not make a temporary folder")?;
        let objects = git::line(&mut repository.git(&["rev-parse", "--git-path", "objects"]))?;
        fs::create_dir_all(scratch.path().join("objects/info"))?;
        fs::write(
            scratch.path().join("objects/info/alternates"),
            repository.root.join(objects).as_os_str().as_bytes(),
        )?;
        let folder = scratch.path().join("tree");
        fs::create_dir(&folder)?;
        Ok(Self { repository, scratch, folder })
    }

    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// Starts a git command on the throwaway folder, with the index of this name.
    fn git(&self, index: &str, arguments: &[&str]) -> Command {
        // Zero workers means one for each processor.
        let settings = ["-c", "core.sparseCheckout=false", "-c", "checkout.workers=0"];
        let mut command = git::git(&self.folder, &settings);
        command
            .args(arguments)
            .env("GIT_DIR", &self.repository.git_dir)
            .env("GIT_WORK_TREE", &self.folder);
        command
            .env("GIT_INDEX_FILE", self.scratch().join(index))
            .env("GIT_OBJECT_DIRECTORY", self.scratch().join("objects"));
        command
    }

    pub fn files_of(&self, tree: &str) -> Result<Files> {
        let listing = git::output(
            &mut self.git("unused", &["ls-tree", "-r", "-z", "--full-tree", tree]),
            b"",
        )?;
        let files = listing.split(|byte| *byte == 0).filter_map(|record| {
            let (entry, path) = record.split_at(record.iter().position(|byte| *byte == b'\t')?);
            Some((
                OsStr::from_bytes(path.get(1..)?).into(),
                String::from_utf8_lossy(entry).into_owned(),
            ))
        });
        Ok(files.collect())
    }

    /// Takes the working tree as it is now, with its uncommitted and untracked files.
    pub fn snapshot(&self) -> Result<Files> {
        const INDEX: &str = "snapshot-index";
        let (theirs, ours) = (self.repository.git_dir.join("index"), self.scratch().join(INDEX));
        if let Ok(written) = theirs.metadata().and_then(|it| it.modified()) {
            fs::copy(&theirs, &ours)?;
            // git trusts the index about any file that is older than the index itself.
            File::options().write(true).open(&ours)?.set_modified(written)?;
        }
        let root = &self.repository.root;
        git::output(
            self.git(INDEX, &["add", "--all"]).current_dir(root).env("GIT_WORK_TREE", root),
            b"",
        )?;
        self.files_of(&git::line(&mut self.git(INDEX, &["write-tree"]))?)
    }

    pub fn read(&self, entry: &str) -> Result<Vec<u8>> {
        let object = entry.rsplit(' ').next().unwrap_or_default();
        git::output(&mut self.git("unused", &["cat-file", "blob", object]), b"")
    }

    /// Makes a git tree of the files in `listing`, and gives its id.
    pub fn store(&self, listing: &[u8]) -> Result<String> {
        const INDEX: &str = "draft-index";
        let _ = fs::remove_file(self.scratch().join(INDEX));
        git::output(&mut self.git(INDEX, &["update-index", "-z", "--index-info"]), listing)?;
        git::line(&mut self.git(INDEX, &["write-tree", "--missing-ok"]))
    }

    /// Counts the lines that are added and removed. No attribute can hide a file from this.
    pub fn count_changed_lines(&self, old_tree: &str, new_tree: &str) -> Result<u64> {
        let arguments = [
            "diff-tree",
            "-r",
            "--unified=0",
            "--text",
            "--no-textconv",
            "--find-renames",
            old_tree,
            new_tree,
        ];
        let patch = git::output(&mut self.git("unused", &arguments), b"")?;
        let patch = String::from_utf8_lossy(&patch);
        // A hunk starts with `@@ -start,length +start,length @@`, where a length of 1 is left out.
        let ranges = patch
            .lines()
            .filter_map(|line| line.strip_prefix("@@ "))
            .flat_map(|it| it.split(' ').take(2));
        Ok(ranges
            .map(|range| range.split_once(',').and_then(|it| it.1.parse().ok()).unwrap_or(1))
            .sum())
    }

    /// Makes the folder hold exactly this tree, and links to these paths of the working tree.
    pub fn check_out(&self, tree: &str, links: &[PathBuf]) -> Result<()> {
        const INDEX: &str = "folder-index";
        let reset = || {
            git::output(&mut self.git(INDEX, &["clean", "-ffdxq"]), b"")?;
            git::output(&mut self.git(INDEX, &["read-tree", "--reset", "-u", tree]), b"")
        };
        reset().or_else(|_| {
            self.make_writable();
            reset()
        })?;
        for link in links {
            let path = self.folder.join(link);
            path.parent().map(fs::create_dir_all).transpose()?;
            symlink(self.repository.root.join(link), path)
                .with_context(|| format!("could not link {}", link.display()))?;
        }
        Ok(())
    }

    /// A test may leave a folder that nothing can be removed from. `chmod -R` follows no link.
    fn make_writable(&self) {
        let _ = Command::new("chmod").args(["-R", "u+rwX"]).arg(&self.folder).output();
    }
}

impl Drop for Trees<'_> {
    fn drop(&mut self) {
        if fs::remove_dir_all(&self.folder).is_err() {
            self.make_writable();
        }
    }
}
