//! Runs each suite once on the project as it is, to see whether its settings work.

use super::context::Context;
use super::row::{CaseRole, Row, Table};
use super::{bound, canary, green, protected, walls};
use crate::change::facts::{Answer, Code, Finding, Reason, Run, all, both};
use crate::measure::{Rate, Role, SuiteKind};

/// Also gives the number of tests that pass, and each corpus's rate.
pub(crate) fn findings(context: &Context<'_>) -> Answer<(Vec<Finding>, usize, Vec<Rate>)> {
    let version = context.new_version();
    let tables = context.ordinary_suites().map(|(position, suite)| {
        let run = context.facts.run(Run::whole(position, version, version, Reason::Change))?;
        let rows = run.ids().map(|id| {
            let cell = run.cell(id.fingerprint, Role::Regression);
            Row { base: cell, old_tests: cell, change: cell, ..Row::new(id, CaseRole::Test) }
        });
        Ok(Table {
            position,
            suite,
            rows: rows.collect(),
            base: run,
            old_tests: run,
            change: run,
            old_code: None,
        })
    });
    let canaries =
        context.policy.suites_of(SuiteKind::Canary).map(|suite| canary::findings(context, suite));
    let (tables, canaries) = both(all(tables), all(canaries))?;

    let mut findings = protected::files_not_run(context, &tables)?;
    for table in &tables {
        findings
            .extend([green::findings(context, table), walls::findings(context, table)].concat());
    }
    findings.extend(canaries.into_iter().flat_map(|(own, _)| own).filter(|finding| {
        finding.code == Code::CanarySilent
            && tables.iter().all(|table| table.change.trouble.is_none())
    }));
    findings.extend(walls::of_machine(context));
    let passing = tables.iter().flat_map(|table| &table.rows).filter(|row| row.change.passed());
    Ok((findings, passing.count(), tables.iter().filter_map(bound::rate_of).collect()))
}
