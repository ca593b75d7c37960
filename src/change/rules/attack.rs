//! A fix must come with an attack that gets through the old code, and must stop every such attack.

use super::context::Context;
use super::row::{Row, Table};
use crate::change::facts::{Answer, Code, Finding, Version};
use crate::measure::Patterns;
use crate::refusal::quoted_whole;

/// Gives the findings about the fix as a whole, such as that no attack shows a flaw.
pub(super) fn weigh(context: &Context<'_>, tables: &[Table<'_>]) -> Answer<Vec<Finding>> {
    let rows = || tables.iter().flat_map(|table| table.rows.iter().map(move |row| (table, row)));
    let (attacks, mut findings) = (&context.attacks, Vec::new());
    let is_claimed = |row: &Row<'_>| attacks.patterns.is_empty() || attacks.claims(&row.id);
    let unmatched = attacks.patterns.iter().find(|pattern| {
        let pattern = Patterns::new([pattern]);
        !rows().any(|(_, row)| pattern.matches(&row.id.name))
    });
    let is_beaten = rows().any(|(_, row)| row.beats_old_code() && is_claimed(row));
    if unmatched.is_some() || !is_beaten {
        let edits = context.facts.edits(&Version::Old, context.new_version())?;
        let cause = match unmatched {
            _ if tables.iter().any(|table| table.change.trouble.is_some()) => {
                "the new tests did not finish".to_owned()
            }
            Some(pattern) => format!("no test is called {}", quoted_whole(pattern)),
            None if tables.iter().any(|table| table.suite.label.is_some()) => {
                "the change mends no sample".to_owned()
            }
            None if !attacks.are_inferred => {
                "none that is named as an attack fails on the old code".to_owned()
            }
            None if !rows().any(|(_, row)| row.change.passed()) => "no test passes".to_owned(),
            None if edits.is_empty() => "the change adds no test and edits none".to_owned(),
            None if rows().any(|(_, row)| row.old_code.is_bad() && !row.base.is_bad())
                || tables.iter().any(|table| {
                    table.notes.iter().any(|note| note.code == Code::Unloaded)
                        || table.old_code.is_some_and(|run| run.trouble.is_some())
                }) =>
            {
                "the new tests cannot run on the old code, as when they use a name that it lacks"
                    .to_owned()
            }
            None => "the new tests that ran pass on the old code too".to_owned(),
        };
        findings.push(context.finding(Code::NoFlawShown).because(cause));
    } else if rows().all(|(table, row)| {
        !(row.beats_old_code() && is_claimed(row)) || (table.is_bounded() && !table.shows_flaw(row))
    }) {
        let cause = "the change stops no attack that the old code lets through";
        findings.push(context.finding(Code::StillOpen).because(cause));
    }

    let (lines, most) = (context.change.lines_changed, context.policy.max_lines_changed);
    if let Some(most) = most.filter(|most| lines > u64::from(*most)) {
        let cause = format!(
            "{lines} lines of code are added or removed, and `max-lines-changed` is {most}"
        );
        findings.push(context.finding(Code::TooManyLines).because(cause));
    }

    Ok(findings)
}
