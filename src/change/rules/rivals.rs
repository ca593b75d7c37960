//! A fix often brings a test of a way to the harm that no variant reaches, such as another function.
//! So each candidate is run against the tests that its rivals bring.
//!
//! Such a test is only its proposer's word. It ranks the candidates that pass, and rejects none.

use super::context::Context;
use super::findings::Findings;
use super::flaw;
use super::row::Row;
use crate::change::facts::{Answer, Cell, Narrowing, Reason, Results, Run, all};
use crate::cif::Text;

/// A rival's test that fails on this candidate's code.
pub(crate) struct Failure {
    pub test: Text,
    /// It fails on the old code too, but in other words. It may only expect the rival's own error.
    pub is_doubtful: bool,
}

/// Tries the tests that the `rival` adds or makes pass. One that cannot run here does not fail, as
/// when it calls what only the rival adds.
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
        // A test that hangs or crashes this code may leave no result.
        let has_ended_early = shown.results.is_some_and(Results::has_ended_early);
        let failures = rows.iter().filter_map(|row| {
            let cell = shown.find(&row.id);
            let is_doubtful = !row.old_code.passed() && words(cell) != words(row.old_code);
            (cell.failed() || (has_ended_early && cell.seen().is_none()))
                .then(|| Failure { test: row.id.name.clone(), is_doubtful })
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
