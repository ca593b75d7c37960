//! How two trees differ, line by line. No attribute or setting can hide a file from this.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Ask, Store};

/// Only so many are kept, each cut to this many characters.
const MAX_ADDED_LINES: usize = 20_000;
const MAX_LINE_CHARS: usize = 2000;

#[derive(Default)]
pub struct Lines {
    /// How many are added or removed.
    pub changed: u64,
    /// Each has its file, its number there and its text.
    pub added: Vec<(PathBuf, u64, String)>,
    /// These all have the number 0.
    pub removed: Vec<(PathBuf, u64, String)>,
}

/// Reads a side of `@@ -start,length +start,length @@`, where a length of 1 is left out.
fn range(side: &str) -> (u64, u64) {
    let (start, length) = side.split_once(',').unwrap_or((side, "1"));
    (start.trim_start_matches(['+', '-']).parse().unwrap_or(0), length.parse().unwrap_or(1))
}

impl Store {
    pub fn patch(&self, old_tree: &str, new_tree: &str, context_lines: u8) -> Result<String> {
        let context = format!("--unified={context_lines}");
        self.git(&[
            "diff-tree",
            "-r",
            &context,
            "--text",
            "--no-textconv",
            "--find-renames",
            old_tree,
            new_tree,
        ])
        .text()
    }

    pub fn lines_between(&self, old_tree: &str, new_tree: &str) -> Result<Lines> {
        let patch = self.patch(old_tree, new_tree, 0)?;
        let (mut lines, mut file, mut numbers) = (Lines::default(), Path::new(""), 0..0);
        let mut to_remove = 0..0;
        for line in patch.lines() {
            if let Some(text) = line.strip_prefix('-').filter(|_| to_remove.next().is_some()) {
                let text = (lines.removed.len() < MAX_ADDED_LINES)
                    .then(|| text.chars().take(MAX_LINE_CHARS).collect());
                lines.removed.extend(text.map(|text| (file.to_owned(), 0, text)));
            } else if let Some((text, number)) =
                line.strip_prefix('+').and_then(|text| Some((text, numbers.next()?)))
            {
                if lines.added.len() < MAX_ADDED_LINES {
                    lines.added.push((
                        file.to_owned(),
                        number,
                        text.chars().take(MAX_LINE_CHARS).collect(),
                    ));
                }
            } else if let Some(name) = line.strip_prefix("+++ ") {
                file =
                    name.trim_matches(['"', '\t']).strip_prefix("b/").unwrap_or_default().as_ref();
            } else if let Some((old, rest)) =
                line.strip_prefix("@@ ").and_then(|hunk| hunk.split_once(' '))
            {
                let ((_, removed), (start, added)) =
                    (range(old), range(rest.split(' ').next().unwrap_or_default()));
                lines.changed += removed + added;
                (numbers, to_remove) = (start..start + added, 0..removed);
            }
        }
        Ok(lines)
    }
}
