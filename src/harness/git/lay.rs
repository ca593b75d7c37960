//! Lays a tree's changes in the working tree: all of them, or none.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use tempfile::TempDir;

use super::repository::Ask;
use super::store::{Files, Store};

/// The new files are written already, beside the working tree's. Only renames are left to do.
pub struct Staged {
    folder: TempDir,
    /// Each is a path and where it goes. The old files go first, out of the way.
    moves: Vec<(PathBuf, PathBuf)>,
}

impl Store {
    /// `old` are the files that the working tree has now.
    pub fn stage(&self, old: &Files, tree: &str) -> Result<Staged> {
        let (root, new) = (&self.repository.root, self.files_in(tree)?);
        let folder = tempfile::Builder::new().prefix(".immune-winner-").tempdir_in(root)?;
        let differs = |path: &&PathBuf| {
            old.get(*path) != new.get(*path)
                && !self.submodules.iter().any(|inner| path.starts_with(inner))
        };
        let (gone, written) =
            (old.keys().filter(differs), Vec::from_iter(new.keys().filter(differs)));
        for path in written.iter().filter(|path| !old.contains_key(**path)) {
            ensure!(!root.join(path).is_file(), "{} is in its way", path.display());
        }
        let (fresh, names) = (
            folder.path().join("new"),
            Vec::from_iter(written.iter().map(|path| path.as_os_str().as_bytes())),
        );
        self.git(&["read-tree", tree]).answer()?;
        let mut prefix = std::ffi::OsString::from("--prefix=");
        prefix.push(fresh.join(""));
        self.git(&["checkout-index", "-z", "--stdin"]).arg(prefix).answer_to(&names.join(&0))?;
        let gone = gone.zip(0..).map(|(path, number): (_, u32)| {
            (root.join(path), folder.path().join(number.to_string()))
        });
        let gone = gone.filter(|(path, _)| path.symlink_metadata().is_ok());
        let moves =
            gone.chain(written.iter().map(|path| (fresh.join(path), root.join(path)))).collect();
        Ok(Staged { folder, moves })
    }
}

impl Staged {
    pub fn lay(self) -> Result<()> {
        let rename = |from: &Path, to: &Path| {
            to.parent().map(fs::create_dir_all).transpose()?;
            // A file may take the place of a folder that is now empty.
            let _ = fs::remove_dir(to);
            fs::rename(from, to)
        };
        for (done, (from, to)) in self.moves.iter().enumerate() {
            if let Err(error) = rename(from, to) {
                let undone =
                    self.moves.iter().take(done).rev().try_for_each(|(from, to)| rename(to, from));
                // If even that fails, the folder holds the user's files, and must stay.
                undone.inspect_err(|_| drop(self.folder.keep()))?;
                return Err(error.into());
            }
        }
        Ok(())
    }
}
