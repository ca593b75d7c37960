//! `.immune/seals.jsonl`: the attacks whose tests were sealed anew, one a line.
//!
//! An attack's sealed tests are those of the commit that first had its line of the ledger. A line
//! here moves that to the commit that first has this line.

use serde::Deserialize;

use crate::change::facts::Reseal;
use crate::json::{Digest, canonical, parse};
use crate::refusal::Refusal;

impl Reseal {
    pub fn line(&self) -> String {
        canonical(self) + "\n"
    }

    pub fn read(line: &str) -> Result<Self, Refusal> {
        parse(line)?.read()
    }
}

pub(crate) fn read_all(file: &[u8]) -> Result<Vec<Reseal>, Refusal> {
    let text = String::from_utf8_lossy(file);
    text.lines().filter(|line| !line.trim().is_empty()).map(Reseal::read).collect()
}

/// Gives what a line of the ledger or of the seals is known by, without verifying it.
pub fn mark_of_line(line: &str) -> Option<Digest> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Line {
        mark: Option<Digest>,
        lineage_entry: Option<Box<Line>>,
        entry_hash: Option<Digest>,
    }
    let line: Line = serde_json::from_str(line.trim_start_matches('\u{feff}')).ok()?;
    line.lineage_entry.map_or(line.mark, |entry| entry.entry_hash)
}
