//! Takes the working tree as it is, with its uncommitted and untracked files.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;

use super::repository::{Ask, Repository, described_path, records};
use super::store::{Entry, Files, Store, listing};
use crate::system::home::remove;

impl Store {
    pub fn snapshot(&mut self) -> Result<Files> {
        self.snapshot_of(Path::new(""))
    }

    /// `folder` is the top of the repository, or of a submodule.
    fn snapshot_of(&mut self, folder: &Path) -> Result<Files> {
        let root = self.repository.root.join(folder);
        let tree = match folder.as_os_str().is_empty() {
            true => self.working_tree(&self.repository)?,
            false => {
                let submodule = Repository::discover(&root)?;
                self.borrow(submodule.common_dir.join("objects"))?;
                self.submodules.push(folder.to_owned());
                self.working_tree(&submodule)?
            }
        };
        let mut files = Files::new();
        for (path, entry) in self.entries(folder, &tree)? {
            match entry.is_submodule() {
                true if self.repository.root.join(&path).join(".git").exists() => {
                    files.append(&mut self.snapshot_of(&path)?)
                }
                true => files.append(&mut self.submodule(path, entry)?),
                false => files.extend([(path, entry)]),
            }
        }
        Ok(files)
    }

    fn working_tree(&self, repository: &Repository) -> Result<String> {
        let (theirs, index) =
            (repository.git_dir.join("index"), self.scratch.folder.join("snapshot"));
        let git = |arguments: &[&str]| self.git_in(repository, &index, arguments);
        remove(&index)?;
        if let Ok(written) = theirs.metadata() {
            fs::copy(&theirs, &index)?;
            // git trusts the index about any file that is older than the index itself.
            File::options().write(true).open(&index)?.set_modified(written.modified()?)?;
            let tracked = git(&["ls-files", "-z", "--stage", "-v"]).answer()?;
            let doubtful: Vec<_> = records(&tracked)
                .filter_map(|record| in_doubt(record, &repository.root, written.mtime()))
                .collect();
            // Entered anew, a file has no flags and no recorded times, so git reads it again.
            let doubtful = listing(doubtful.iter().map(|(path, entry)| (*path, entry)));
            git(&["update-index", "-z", "--index-info"]).answer_to(&doubtful)?;
        }
        git(&["add", "--update"]).answer()?;
        // A name that ends in a slash is another repository, which is no part of this one.
        let untracked = git(&["ls-files", "-z", "--others", "--exclude-standard"]).answer()?;
        let untracked: Vec<_> = records(&untracked).filter(|name| !name.ends_with(b"/")).collect();
        if !untracked.is_empty() {
            git(&["update-index", "-z", "--add", "--replace", "--remove", "--stdin"])
                .answer_to(&untracked.join(&0))?;
        }
        git(&["write-tree", "--missing-ok"]).text()
    }
}

/// Gives a tracked file if git could overlook an edit of it.
fn in_doubt<'r>(record: &'r [u8], root: &Path, index_time: i64) -> Option<(&'r Path, Entry)> {
    let (words, path) = described_path(record)?;
    let [tag, mode, id, "0"] = words.as_slice() else { return None };
    let found = root.join(path).symlink_metadata();
    let is_doubtful = match *tag {
        // Marked skip-worktree and absent, it lies outside a sparse checkout.
        "S" | "s" => found.is_ok(),
        // An edit can keep a file's size and date, and git reads the time of the edit only in seconds.
        "H" => found.is_ok_and(|found| found.ctime() >= index_time),
        _ => true,
    };
    is_doubtful.then(|| (path, Entry { mode: (*mode).into(), id: (*id).into() }))
}
