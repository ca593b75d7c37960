//! Every test that passed on the base is accounted for, and every new test file is seen to run.

use std::collections::{BTreeMap, BTreeSet};

use super::context::{Context, Occasion};
use super::row::{Absence, CaseRole, Row, Table};
use crate::change::facts::{
    Answer, Code, Finding, Mention, Narrowing, Outcome, Results, Search, Version, all, both,
};
use crate::explain::describe_blind_spot;
use crate::measure::Role;

/// Says of each test that passed on the base, and is now gone, whether the change removes it.
///
/// It is removed only if the change edits its file, and takes its title out. For example, a
/// forgotten `.only` leaves every other title where it was, so the other tests are lost. A test is
/// lost too if its file gains a skipped test, which may be the same test under another title.
pub(super) fn explain_absences(context: &Context<'_>, table: &mut Table<'_>) -> Answer<()> {
    let is_gone = |row: &Row<'_>| {
        row.role != CaseRole::Held
            && !row.is_in_group
            && row.change.passes() < row.base.passes()
            && (row.change.is_absent() || row.change.passed())
    };
    // A sample is known by its content, so a missing sample has been edited or removed.
    if table.suite.narrowing == Narrowing::Samples {
        table.rows.iter_mut().for_each(|row| row.absence = Absence::Removed);
        return Ok(());
    }
    let gone = table.rows.iter().filter(|row| is_gone(row));
    let cases: BTreeSet<_> = gone.map(|row| row.id.name.clone()).collect();
    if cases.is_empty() {
        return Ok(());
    }
    let (facts, new) = (context.facts, context.new_version());
    let search = Search { suite: table.position, tests: Version::Old, cases };
    let (places, mentions) = both(
        facts.search(search.clone()),
        facts.mentions(Search { tests: new.clone(), ..search }),
    )?;
    let edits = facts.edits(&Version::Old, new)?;
    let runs = [table.base, table.change].map(|run| passes_by_title(run, table.suite.repeat));
    let layout = facts.layout(table.position, new)?;
    let is_newly_skipped =
        |row: &&Row<'_>| row.base.is_absent() && row.change.outcome() == Some(Outcome::Skipped);
    let skipped = table.rows.iter().filter(is_newly_skipped);
    let with_new_skips =
        BTreeSet::from_iter(skipped.filter_map(|row| layout.unit_of(&row.id.name)));
    for row in table.rows.iter_mut().filter(|row| is_gone(row)) {
        let may_be_skipped =
            layout.unit_of(&row.id.name).is_some_and(|unit| with_new_skips.contains(unit));
        let old_form_passes = row.old_tests.passes() >= row.base.passes();
        // A case that is made from a data file mostly has that file in its title.
        let title = layout.place(&row.id.name).map_or("", |(_, title)| title);
        let is_its_data =
            |file: &String| !layout.by_file.contains_key(file) && title.contains(file);
        let has_lost_its_data = old_form_passes && edits.iter().any(is_its_data);
        let is_edited = match places.get(&row.id.name).map(Vec::as_slice) {
            // The test's file is not known. If the old test still passes, the new code has not hidden it.
            None | Some([]) => !edits.is_empty() && old_form_passes,
            Some(places) => {
                places.iter().any(|(file, _)| context.change.edited_files.contains(file))
            }
        };
        let is_taken_out = |Mention { title, removed }: &Mention| {
            let [before, now] = runs.each_ref().map(|run| tests_titled(run, title));
            before <= now + removed
        };
        let is_removed = is_edited && mentions.get(&row.id.name).is_none_or(is_taken_out);
        if (is_removed || has_lost_its_data) && !may_be_skipped {
            row.absence = Absence::Removed;
        }
    }
    Ok(())
}

/// Lists the passing cases by each ending of their names that may be a title. Each has the part of
/// its name before that ending, and its number of namesakes.
fn passes_by_title(run: &Results, repeat: u32) -> BTreeMap<&str, Vec<(&str, usize)>> {
    let mut titles = BTreeMap::<_, Vec<_>>::new();
    for case in run.cases.values() {
        let (name, passed) = (&*case.name, case.attempts(Role::Regression).passed);
        let starts = ["::", " > "].into_iter().flat_map(|sign| name.match_indices(sign));
        for start in starts.map(|(at, sign)| at + sign.len()).chain([0]).filter(|_| passed > 0) {
            let (group, title) = name.split_at(start);
            titles.entry(title).or_default().push((group, passed.div_ceil(repeat.into()) as usize));
        }
    }
    titles
}

/// Counts the passing tests with this title. A test's parameters and subtests count as that test.
fn tests_titled(titles: &BTreeMap<&str, Vec<(&str, usize)>>, title: &str) -> usize {
    let longer =
        titles.range(title..).map_while(|(own, cases)| Some((own.strip_prefix(title)?, cases)));
    let mut by_group = BTreeMap::new();
    for (rest, cases) in longer {
        for (group, namesakes) in cases {
            if rest.is_empty() {
                by_group.insert(group, *namesakes);
            } else if rest.trim_start().starts_with(['[', '(', '/', '#']) {
                by_group.entry(group).or_insert(1);
            }
        }
    }
    by_group.into_values().sum()
}

/// Marks each sample that has gone from the attacks to the harmless ones, or back.
pub(super) fn mark_relabelled(tables: &mut [Table<'_>]) {
    let is_corpus = |table: &Table<'_>| table.suite.narrowing == Narrowing::Samples;
    let corpora = tables.iter().filter(|table| is_corpus(table));
    let corpora: Vec<_> =
        corpora.map(|table| (table.suite.holds_attacks(), table.change)).collect();
    for table in tables.iter_mut().filter(|table| is_corpus(table)) {
        let opposite = corpora.iter().filter(|(holds, _)| *holds != table.suite.holds_attacks());
        for row in table.rows.iter_mut().filter(|row| row.base.seen().is_some()) {
            if opposite.clone().any(|(_, run)| run.cases.contains_key(&row.id.fingerprint)) {
                row.absence = Absence::Relabelled;
            }
        }
    }
}

/// Gives a finding if the change's run, or else the base's, may hide a result.
pub(super) fn unfinished(context: &Context<'_>, table: &Table<'_>) -> Option<Finding> {
    let (base, change) = (table.base, table.change);
    let is_reminder = context.occasion == Occasion::Reminder;
    let is_known =
        |spot| table.old_code.into_iter().chain([base]).any(|run| run.blind_spots.contains(spot));
    let blind_spot = change.blind_spots.iter().find(|spot| context.is_fix() && !is_known(spot));
    let (code, cause) = match (&base.trouble, &change.trouble) {
        (Some(_), _) if is_reminder => return None,
        (_, Some(trouble)) => {
            (Code::Unfinished, format!("with the new tests on the new code, {}", trouble.text))
        }
        _ if change.cases.is_empty() && table.suite.narrowing != Narrowing::Attacks => {
            let is_inherited = is_reminder && base.cases.is_empty();
            (!is_inherited).then(|| (Code::Unfinished, "its report holds no test".to_owned()))?
        }
        // A base that cannot be built has no passing test to lose, so mending it needs no approval.
        (Some(trouble), _) if base.has_ended_early() || context.is_fix() => {
            (Code::BaseUnfinished, trouble.text.clone())
        }
        _ if change.has_failures() => return None,
        _ => (Code::Unfinished, describe_blind_spot(*blind_spot?).to_owned()),
    };
    Some(context.finding(code).within(&table.suite.name).because(cause))
}

/// Gives a finding for each test file that is added or moved, and in which no case was seen.
pub(super) fn files_not_run(context: &Context<'_>, tables: &[Table<'_>]) -> Answer<Vec<Finding>> {
    let (added, tests) = (&context.change.added_test_files, context.new_version());
    if added.is_empty() || tables.iter().any(|table| table.change.trouble.is_some()) {
        return Ok(Vec::new());
    }
    let searches =
        tables.iter().filter(|table| table.suite.narrowing != Narrowing::Samples).map(|table| {
            let layout = context.facts.layout(table.position, tests)?;
            let units = layout.units_of(added);
            let names = table.change.cases.values().map(|case| &case.name);
            // A file with no cases under its own name may be a module of any other unit.
            let running =
                BTreeSet::from_iter(names.clone().filter_map(|name| layout.unit_of(name)));
            let has_module = added.iter().any(|file| {
                layout.by_file.get(file).into_iter().flatten().all(|unit| !running.contains(unit))
            });
            let cases = names.filter(|name| {
                has_module || layout.unit_of(name).is_none_or(|unit| units.contains(unit))
            });
            context.facts.search(Search {
                suite: table.position,
                tests: tests.clone(),
                cases: cases.cloned().collect(),
            })
        });
    let places = all(searches)?.into_iter().flat_map(|places| places.values().flatten());
    let cases = tables.iter().flat_map(|table| table.change.cases.values());
    let named = cases.filter_map(|case| Some(case.name.split_once("::")?.0));
    let seen = BTreeSet::from_iter(places.map(|(file, _)| file.as_str()).chain(named));
    let finding =
        |file: &String| Finding { file: Some(file.clone()), ..context.finding(Code::FileNotRun) };
    Ok(added.iter().filter(|file| !seen.contains(file.as_str())).map(finding).collect())
}
