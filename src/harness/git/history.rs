//! Finds the commit that first had each stored line. Its tests are the line's sealed ones.
//!
//! No commit id is stored for this, so a squash, a rebase or a cherry-pick cannot break the tie.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use immune_forge::Digest;
use immune_forge::change::{Commit, mark_of_line};

use super::{Ask, Repository};

/// The lines that some stretch of history added to `.immune/`.
#[derive(Default)]
pub struct Origins {
    commits: BTreeMap<Digest, Vec<Commit>>,
    /// The commits at which a shallow clone is cut off. Every line seems new there.
    cut_off: String,
    /// The lines themselves, oldest first.
    pub lines: Vec<u8>,
}

impl Repository {
    pub fn origins(&self, revisions: &[String], pathspecs: &[String]) -> Result<Origins> {
        // With `-c`, a merge shows only the lines that none of its parents has.
        let shape = ["--format=commit %H %P", "--patch", "-c", "--unified=0", "--text", "--root"];
        let plainly =
            ["--no-color", "--no-ext-diff", "--no-textconv", "--find-renames", "--no-follow"];
        let mut command = self.git(&["log", "--full-history", "--topo-order", "--reverse"]);
        let log =
            command.args(shape).args(plainly).args(revisions).arg("--").args(pathspecs).text()?;

        let cut_off = fs::read_to_string(self.common_dir.join("shallow")).unwrap_or_default();
        let (mut origins, mut commit, mut added) =
            (Origins { cut_off, ..Origins::default() }, None, String::new());
        for line in log.lines() {
            if let Some(ids) = line.strip_prefix("commit ") {
                let mut ids = ids.split_whitespace();
                commit = ids.next().and_then(Commit::new);
                added = "+".repeat(ids.count().max(1));
            } else if let Some((line, mark)) =
                line.strip_prefix(&added).and_then(|line| Some((line, mark_of_line(line)?)))
            {
                origins.commits.entry(mark).or_default().extend(commit.clone());
                origins.lines.extend(line.trim_start().bytes().chain([b'\n']));
            }
        }
        Ok(origins)
    }

    /// Gives a commit's first parent, unless it has none or is not in the history of `base`.
    pub fn parent_before(&self, commit: &Commit, base: &Commit) -> Option<Commit> {
        self.is_ancestor(commit, base).then(|| self.commit(&format!("{}^", commit.id())))?
    }

    /// Gives the last few commits that edited this path, up to `until`. The latest comes first.
    pub fn editors(&self, until: &Commit, path: &Path) -> Result<Vec<Commit>> {
        let mut log = self.git(&["log", "-8", "--no-merges", "--format=%H", until.id(), "--"]);
        Ok(log.arg(Path::new(".").join(path)).text()?.lines().filter_map(Commit::new).collect())
    }

    /// Gives the day on which the commit was made, as 2026-12-31.
    pub fn date(&self, commit: &Commit) -> Option<String> {
        self.git(&["log", "-1", "--format=%cs", commit.id()]).text().ok()
    }
}

impl Origins {
    pub fn of(&self, mark: Digest) -> Result<Vec<Commit>> {
        let commits = self.commits.get(&mark).cloned().unwrap_or_default();
        ensure!(
            !commits.iter().any(|commit| self.cut_off.contains(commit.id())),
            "this clone is shallow, and may lack the tests that the ledger has sealed; run `git fetch --unshallow`"
        );
        Ok(commits)
    }
}
