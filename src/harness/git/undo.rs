//! Carries an old commit's files, or the reverse of its edits, over to a later version.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::Result;
use immune_forge::change::{Commit, OldNew, is_prose};

use super::repository::{Ask, records};
use super::store::{Entry, Files, Store};

/// Each file's path now, by the path that it had.
pub type Moves = BTreeMap<PathBuf, PathBuf>;

impl Store {
    /// Follows each rename by itself, since a file that is also edited over the years stops looking
    /// like the one that it was.
    pub fn moves_between(&self, from: &Commit, to: &Commit) -> Result<Moves> {
        let mut log = self.git(&["log", "--reverse", "--topo-order", "--no-merges", "--format="]);
        log.args(["-z", "--name-status", "--find-renames=30%", "--diff-filter=R"]);
        let listing = log.arg(format!("{}..{}", from.id(), to.id())).answer()?;
        let paths =
            Vec::from_iter(records(&listing).map(|path| PathBuf::from(OsStr::from_bytes(path))));
        let mut moves = Moves::new();
        for [_status, old, new] in paths.as_chunks().0 {
            moves.values_mut().filter(|now| *now == old).for_each(|now| now.clone_from(new));
            moves.entry(old.clone()).or_insert_with(|| new.clone());
        }
        Ok(moves)
    }

    /// Gives `today` with a fix taken back, or `None` if the fix's lines have been edited since.
    ///
    /// Half a fix is never taken back. Its other half could then throw, and any test would fail.
    pub fn undo(&self, fix: &OldNew<Files>, today: &Files, moves: &Moves) -> Result<Option<Files>> {
        let mut undone = today.clone();
        let paths =
            fix.new.keys().chain(fix.old.keys().filter(|path| !fix.new.contains_key(*path)));
        for path in paths.filter(|path| !is_prose(&path.to_string_lossy())) {
            let place = moves.get(path).filter(|_| !today.contains_key(path)).unwrap_or(path);
            let entry = match [fix.old.get(path), fix.new.get(path), today.get(place)] {
                [old, fixed, now] if old == fixed || old == now => continue,
                [old, fixed, now] if fixed == now => old.cloned(),
                [Some(old), Some(fixed), Some(now)] => match self.merge_file([now, fixed, old])? {
                    None => return Ok(None),
                    merged => merged,
                },
                // A file that the fix added may stay. It is then no longer used.
                [None, ..] => continue,
                _ => return Ok(None),
            };
            undone.remove(place);
            undone.extend(entry.map(|entry| (place.clone(), entry)));
        }
        Ok(Some(undone))
    }

    /// Makes the edit from the second file to the third in the first. Gives `None` for a conflict.
    fn merge_file(&self, entries @ [own, ..]: [&Entry; 3]) -> Result<Option<Entry>> {
        let paths = ["own", "from", "to"].map(|name| self.scratch.folder.join(name));
        for (path, entry) in paths.iter().zip(entries) {
            fs::write(path, self.read(entry)?)?;
        }
        let merged = self.git(&["merge-file", "--stdout"]).args(paths).answer().ok();
        merged.map(|content| self.rewrite(own, content)).transpose()
    }
}
