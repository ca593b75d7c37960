//! A fix often brings a test of a way to the harm that no variant reaches, such as another function.
//! So each candidate is run against the tests that its rivals bring.
//!
//! Such a test is only its proposer's word. It ranks the candidates that pass, and rejects none.

use super::context::Context;
use super::findings::Findings;
use super::flaw;
use super::row::Row;
use crate::change::facts::{Answer, Narrowing, Reason, Results, Run, all};
use crate::cif::Text;

/// Gives the tests that the `rival` adds or makes pass, and that fail on this candidate's code.
/// A test that cannot run here, as when it calls what only the rival adds, is not among them.
pub(crate) fn failed_tests(context: &Context<'_>, rival: &Findings<'_>) -> Answer<Vec<Text>> {
    let (tests, code) = (&rival.change.version, context.new_version());
    if context.facts.edits(tests, code)?.is_empty() {
        return Ok(Vec::new());
    }
    let tables = rival.tables.iter().filter(|table| table.suite.narrowing != Narrowing::Attacks);
    let failed = tables.map(|table| {
        let is_brought =
            |row: &&Row<'_>| row.change.passed() && (row.base.is_absent() || row.old_code.failed());
        let cases = Vec::from_iter(table.rows.iter().filter(is_brought).map(|row| &row.id));
        if cases.is_empty() {
            return Ok(Vec::new());
        }
        let selection = context.select(table.numbered(), tests, cases.iter().copied())?;
        let run = Run::whole(table.position, tests, code, Reason::ShowFlaw).only(selection);
        let shown = flaw::show(context, table.suite, run, cases.iter().copied())?;
        // A test that hangs or crashes this code may leave no result.
        let has_ended_early = shown.results.is_some_and(Results::has_ended_early);
        let failed = cases.into_iter().filter(|case| {
            let cell = shown.find(case);
            cell.failed() || (has_ended_early && cell.seen().is_none())
        });
        Ok(failed.map(|case| case.name.clone()).collect())
    });
    Ok(all(failed)?.concat())
}
