//! An attack may spoil the process for the tests after it, as one does that pollutes a prototype.
//! Those tests then fail on the old code too, and yet they are no attacks.

use std::collections::{BTreeMap, BTreeSet};

use super::context::Context;
use super::row::Table;
use crate::change::facts::{Answer, CaseId, Search, Version};
use crate::measure::{Fingerprint, Role};

/// Gives the old tests that fail on the old code beside a new test, though the change adds no line
/// to them. A test is taken to reach from its title to the next title.
pub(super) fn of(context: &Context<'_>, table: &Table<'_>) -> Answer<BTreeSet<Fingerprint>> {
    let fails = |case: &CaseId| {
        table.old_code.is_some_and(|run| run.cell(case.fingerprint, Role::Attack).failed())
    };
    let (old, new): (Vec<_>, Vec<_>) = (table.change.ids().filter(fails))
        .partition(|case| table.base.cases.contains_key(&case.fingerprint));
    if old.is_empty()
        || new.is_empty()
        || !context.attacks.are_inferred
        || !table.suite.runs_cases_alone()
    {
        return Ok(BTreeSet::new());
    }
    let (tests, cases) =
        (context.new_version(), table.change.ids().map(|case| case.name).collect());
    let places =
        context.facts.search(Search { suite: table.position, tests: tests.clone(), cases })?;
    let edits = context.facts.edits(&Version::Old, tests)?;
    let mut titles = BTreeMap::<_, BTreeSet<_>>::new();
    for (file, line) in places.values().flatten() {
        titles.entry(file).or_default().insert(*line);
    }
    let may_be_edited = |(file, start): &(String, u64)| {
        let end = titles.get(file).and_then(|lines| lines.range(start + 1..).next());
        let mut added = context.change.added_lines.iter().filter(|line| {
            line.file == *file && (*start..*end.unwrap_or(&u64::MAX)).contains(&line.number)
        });
        // A title that was not found is given the first line of its file.
        edits.contains(file)
            && (*start == 1 || added.any(|line| line.text.contains(char::is_alphanumeric)))
    };
    let is_untouched = |case: &&CaseId| {
        places.get(&case.name).is_some_and(|own| !own.is_empty() && !own.iter().any(may_be_edited))
    };
    Ok(old.iter().filter(is_untouched).map(|case| case.fingerprint).collect())
}
