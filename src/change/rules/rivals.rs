//! A fix often brings a test of a way to the harm that no variant reaches, such as another function.
//! So each candidate is run against the tests that its rivals bring.
//!
//! Such a test is only its proposer's word. It ranks the candidates that pass, and rejects none.

use super::context::Context;
use super::findings::Findings;
use super::flaw;
use super::row::Row;
use crate::change::facts::{Answer, Cell, Narrowing, Reason, Run, all};
use crate::cif::Text;

/// A rival's test that does not pass on this candidate's code.
pub(crate) struct Failure {
    pub test: Text,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    /// It fails as it does on the old code.
    StillOpen,
    /// It passes on the old code.
    Broken,
    /// It may only need the rival's own names or wording.
    Doubtful,
}

/// Tries the tests that the `rival` adds or makes pass.
pub(crate) fn failures(context: &Context<'_>, rival: &Findings<'_>) -> Answer<Vec<Failure>> {
    let (tests, code) = (&rival.change.version, context.new_version());
    if context.facts.edits(tests, code)?.is_empty() {
        return Ok(Vec::new());
    }
    let tables = rival.tables.iter().filter(|table| table.suite.narrowing != Narrowing::Attacks);
    let failures = tables.map(|table| {
        let is_brought =
            |row: &&Row<'_>| row.change.passed() && (row.base.is_absent() || row.old_code.failed());
        let rows = Vec::from_iter(table.rows.iter().filter(is_brought));
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let cases = || rows.iter().map(|row| &row.id);
        let selection = context.select(table.numbered(), tests, cases())?;
        let run = Run::whole(table.position, tests, code, Reason::ShowFlaw).only(selection);
        let shown = flaw::show(context, table.suite, run, cases())?;
        let cells = rows.iter().map(|row| (row, shown.find(&row.id)));
        let failures = cells.filter(|(_, cell)| !cell.passed()).map(|(row, cell)| {
            let kind = match row.old_code {
                old if cell.failed() && old.failed() && words(cell) == words(old) => {
                    Kind::StillOpen
                }
                old if cell.failed() && old.passed() => Kind::Broken,
                _ => Kind::Doubtful,
            };
            Failure { test: row.id.name.clone(), kind }
        });
        Ok(failures.collect())
    });
    Ok(all(failures)?.into_iter().flatten().collect())
}

/// A failure may quote a port, an address or a time, so each word that has a digit is left out.
fn words(cell: Cell<'_>) -> Vec<&str> {
    let words = cell.failure().unwrap_or_default().split_whitespace();
    words.filter(|word| !word.contains(|next: char| next.is_ascii_digit())).collect()
}
