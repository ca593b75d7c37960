//! The two files of `.immune/`, in the working tree and in the base.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use immune_forge::change::Stored;

use super::Project;
use crate::git::Files;
use crate::system::interrupt;

pub const LEDGER: &str = ".immune/ledger.jsonl";
const SEALS: &str = ".immune/seals.jsonl";
/// A new version of either is written here first. Only the holder of the lock does so.
const DRAFT: &str = ".immune/ledger.jsonl.new";

/// These are no part of any version of a project.
pub fn is_record(path: &Path) -> bool {
    [LEDGER, SEALS, DRAFT].iter().any(|record| path.ends_with(record))
}

impl Project<'_> {
    /// Gives their paths from the top of the repository.
    pub fn record_paths(&self) -> [PathBuf; 2] {
        [LEDGER, SEALS].map(|record| self.folder.join(record))
    }

    pub(super) fn refuse_ignored_records(&self) -> Result<()> {
        let [ledger, _] = self.record_paths();
        ensure!(
            !self.comparison.repository().ignores(&ledger),
            "git ignores {}, so no attack would be remembered; add `!.immune/` and `!.immune/*` to .gitignore",
            ledger.display()
        );
        Ok(())
    }

    fn committed(&self, files: &Files, path: &Path) -> Result<Vec<u8>> {
        files.get(path).map_or(Ok(Vec::new()), |entry| self.comparison.store.read(entry))
    }

    pub fn stored_in_base(&self) -> Result<Stored> {
        let [ledger, seals] =
            self.record_paths().map(|path| self.committed(&self.comparison.files.old, &path));
        Ok(Stored { ledger: ledger?, seals: seals? })
    }

    pub fn stored(&self) -> Result<Stored> {
        let [ledger, seals] = self.record_paths().map(|path| {
            match fs::read(self.comparison.repository().root.join(&path)) {
                // A sparse checkout may leave it out.
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    self.committed(&self.comparison.files.new, &path)
                }
                read => read.with_context(|| format!("could not read {}", path.display())),
            }
        });
        Ok(Stored { ledger: ledger?, seals: seals? })
    }

    /// Lets `edit` change the files as they are now.
    ///
    /// The lock keeps jobs that run at once from losing a decision. The rename means that a kill at
    /// any moment leaves the old file or the new one.
    pub fn edit_stored<T>(&self, edit: impl FnOnce(&mut Stored) -> Result<T>) -> Result<T> {
        let lock = File::create(self.comparison.repository().own_folder()?.join("lock"))?;
        lock.lock().context("could not lock the ledger")?;
        let before = self.stored()?;
        let mut after = before.clone();
        let outcome = edit(&mut after)?;
        interrupt::stop_if_due()?;
        for (name, old, new) in
            [(LEDGER, &before.ledger, &after.ledger), (SEALS, &before.seals, &after.seals)]
        {
            if old != new {
                replace(&self.root(), name, new)
                    .with_context(|| format!("could not write {name}"))?;
            }
        }
        Ok(outcome)
    }
}

fn replace(project: &Path, name: &str, content: &[u8]) -> std::io::Result<()> {
    let [path, draft_path] = [name, DRAFT].map(|name| project.join(name));
    path.parent().map(fs::create_dir_all).transpose()?;
    // A link that was left in the draft's place must not be written through.
    let _ = fs::remove_file(&draft_path);
    let mut draft = File::create_new(&draft_path)?;
    let written = draft
        .write_all(content)
        .and_then(|()| draft.sync_all())
        .and_then(|()| fs::rename(&draft_path, path));
    written.inspect_err(|_| drop(fs::remove_file(&draft_path)))
}
