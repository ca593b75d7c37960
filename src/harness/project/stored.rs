//! The two files of `.immune/`, in the working tree and in the base.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};
use immune_forge::change::{Era, Stored};

use super::folder::{LEDGER, Project};
use crate::git::{Files, Origins};
use crate::system::interrupt;

const SEALS: &str = ".immune/seals.jsonl";
/// A new version of either is written here first. Only the holder of the lock does so.
const DRAFT: &str = ".immune/ledger.jsonl.new";

/// These are no part of any version of a project.
pub fn is_record(path: &Path) -> bool {
    [LEDGER, SEALS, DRAFT, ".immune/attacks/.gitignore", ".immune/attacks/.gitattributes"]
        .iter()
        .any(|record| path.ends_with(record))
}

impl Project<'_> {
    /// Gives the lines that this stretch of history added to them.
    pub fn history(&self, era: Era) -> Result<Origins> {
        let base = self.comparison.base.id();
        let (revisions, paths) = match era {
            // The project may have lain in another folder, and no two lines have the same mark.
            Era::Base => {
                (vec![base.to_owned()], [LEDGER, SEALS].map(|name| format!(":(glob)**/{name}")))
            }
            Era::Branch | Era::Unmerged => (
                vec![
                    format!("^{base}"),
                    if era == Era::Branch { "HEAD" } else { "--all" }.to_owned(),
                ],
                [LEDGER, SEALS]
                    .map(|name| format!(":(literal){}", self.folder.join(name).display())),
            ),
        };
        self.comparison.repository().origins(&revisions, &paths)
    }

    fn committed(&self, files: &Files, path: &Path) -> Result<Vec<u8>> {
        files.get(path).map_or(Ok(Vec::new()), |entry| self.comparison.store.read(entry))
    }

    pub fn stored_in_base(&self) -> Result<Stored> {
        let [ledger, seals] = [LEDGER, SEALS].map(|name| {
            self.committed(&self.comparison.files.old, &self.folder_in_base.join(name))
        });
        Ok(Stored { ledger: ledger?, seals: seals? })
    }

    pub fn stored(&self) -> Result<Stored> {
        let [ledger, seals] = [LEDGER, SEALS].map(|name| self.folder.join(name)).map(|path| {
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

    /// Writes `after`, and says so, if the files are still as they were `before`.
    ///
    /// The lock keeps jobs that run at once from losing a decision. The rename means that a kill at
    /// any moment leaves the old file or the new one.
    pub fn replace_stored(&self, before: &Stored, after: &Stored) -> Result<bool> {
        let path = self.comparison.repository().own_folder()?.join("lock");
        let lock =
            File::create(&path).with_context(|| format!("could not write {}", path.display()))?;
        lock.lock().context("could not lock the ledger")?;
        if self.stored()? != *before {
            return Ok(false);
        }
        interrupt::stop_if_due()?;
        for (name, old, new) in
            [(LEDGER, &before.ledger, &after.ledger), (SEALS, &before.seals, &after.seals)]
        {
            if old != new {
                replace(&self.root(), name, new)
                    .with_context(|| format!("could not write {name}"))?;
            }
        }
        Ok(true)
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
