//! The ledger in the working tree.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};

use anyhow::{Context, Result};

use crate::git::Repository;

pub const PATH: &str = ".immune/ledger.jsonl";
/// A new version is written here first. Only the holder of the lock does so.
pub const DRAFT_PATH: &str = ".immune/ledger.jsonl.new";

/// A ledger that does not exist is empty.
pub fn read(repository: &Repository) -> Result<Vec<u8>> {
    match fs::read(repository.root.join(PATH)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        read => read.context(format!("could not read {PATH}")),
    }
}

/// Adds the line that `decide` makes from the ledger as it is now, and gives the new ledger.
///
/// The lock keeps jobs that run at once from losing a decision. The rename means that a kill at any
/// moment leaves the old ledger or the new one.
pub fn append<T>(
    repository: &Repository,
    decide: impl FnOnce(&[u8]) -> Result<(String, T)>,
) -> Result<(Vec<u8>, T)> {
    let lock = File::create(repository.own_folder()?.join("lock"))?;
    lock.lock().context("could not lock the ledger")?;
    let mut ledger = read(repository)?;
    let (line, decided) = decide(&ledger)?;
    if !ledger.is_empty() && !ledger.ends_with(b"\n") {
        ledger.push(b'\n');
    }
    writeln!(ledger, "{line}")?;

    let [path, draft_path] = [PATH, DRAFT_PATH].map(|it| repository.root.join(it));
    let replace = || {
        path.parent().map(fs::create_dir_all).transpose()?;
        // A link that was left in the draft's place must not be written through.
        let _ = fs::remove_file(&draft_path);
        let mut draft = File::create_new(&draft_path)?;
        draft.write_all(&ledger)?;
        draft.sync_all()?;
        fs::rename(&draft_path, &path)
    };
    replace()
        .inspect_err(|_| drop(fs::remove_file(&draft_path)))
        .context(format!("could not write {PATH}"))?;
    Ok((ledger, decided))
}
