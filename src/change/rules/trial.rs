//! Runs each suite once on the project as it is, to see whether its settings work.

use super::context::Context;
use super::findings::Findings;
use super::row::{CaseRole, Row, Table};
use super::{bound, canary, own, protected, ruling};
use crate::change::facts::{Answer, Code, Narrowing, Outcome, Reason, Run, all, both};
use crate::measure::Role;

pub(crate) fn findings<'f>(context: &Context<'f>) -> Answer<Findings<'f>> {
    let version = context.new_version();
    let tables = context.ordinary_suites().map(|suite| {
        let run = context.facts.run(Run::whole(suite.0, version, version, Reason::Change))?;
        let rows = run.ids().map(|id| {
            let cell = run.cell(id.fingerprint, Role::Regression);
            Row { base: cell, old_tests: cell, change: cell, ..Row::new(id, CaseRole::Test) }
        });
        Ok(Table { rows: rows.collect(), ..Table::new(suite, [run; 3]) })
    });
    let (tables, canaries) = both(all(tables), canary::runs(context))?;

    let is_idle = |table: &&Table<'_>| {
        table.suite.narrowing != Narrowing::Samples
            && table.change.has_failures()
            && table.change.count(Outcome::Passed) == 0
    };
    let idle = tables.iter().filter(is_idle);
    let idle = idle.map(|table| context.finding(Code::NothingProtected).within(&table.suite.name));
    let mut list = Vec::from_iter(idle);
    if list.is_empty() {
        list = protected::files_not_run(context, &tables)?;
    }
    for table in &tables {
        list.extend(protected::unfinished(context, table));
        list.extend(ruling::findings(context, table));
    }
    // Where no test can run, the canary would only repeat that.
    if tables.iter().all(|table| table.change.trouble.is_none()) {
        list.extend(all(canaries.iter().map(|runs| runs.findings(context)))?.concat());
        list.extend(own::trial(context, &tables)?);
    }
    let rates = tables.iter().filter_map(bound::rate_of).collect();
    Ok(Findings { rates, ..Findings::new(context, tables, list) })
}
