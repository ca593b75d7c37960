//! Finds the tests that once showed each remembered attack's flaw.
//!
//! A later change can weaken a test or its settings, but not the sealed version of either, which
//! git's history keeps.

use std::collections::BTreeMap;

use super::context::{Context, Numbered};
use super::row::{CaseRole, Row, Table};
use super::sealed_runs::{self, Sealed, Wanted};
use super::{flaw, names};
use crate::change::facts::{Answer, CaseId, Era, Narrowing, Reason, Remembered, Run};
use crate::change::facts::{SETTINGS_FILE, Seal, Version, all};

/// An attack that must stay stopped, with its results in one suite.
pub(super) struct Held<'t, 'f> {
    /// There is none for an attack that is held only because the base stops it.
    pub remembered: Option<&'f Remembered<'f>>,
    pub table: &'t Table<'f>,
    pub row: Row<'f>,
    /// Its result on the new code under each seal. It has none where a seal's commit is missing.
    sealed: Vec<Option<Sealed<'f>>>,
}

impl<'t, 'f> Held<'t, 'f> {
    /// The base's version of the attack is taken for the sealed one.
    pub fn by_base(
        remembered: Option<&'f Remembered<'f>>,
        table: &'t Table<'f>,
        row: Row<'f>,
    ) -> Self {
        let sealed = vec![Some(Sealed::of(Version::Old, table.old_tests, row.old_tests))];
        Self { remembered, table, row, sealed }
    }

    /// Gives a sealed test that fails, or the base's test if that fails. If none fails, gives a
    /// sealed test that does not pass for another reason, such as being skipped.
    pub fn worst(&self) -> Option<Sealed<'f>> {
        let by_base = Sealed::of(Version::Old, self.table.old_tests, self.row.old_tests);
        let failed = self.sealed.iter().flatten().chain([&by_base]).find(|own| own.cell.failed());
        let is_doubtful =
            |own: &&Option<Sealed<'_>>| own.as_ref().is_none_or(|own| !own.cell.passed());
        let other = self.sealed.iter().find(is_doubtful).or(self.sealed.first());
        failed.or(other?.as_ref()).cloned()
    }

    pub fn is_flaky(&self) -> bool {
        self.row.is_flaky || self.sealed.iter().flatten().any(|sealed| sealed.is_flaky)
    }

    /// Whether it gets through the base's code too, so that the change is not the cause.
    pub fn is_open_on_base(&self, context: &Context<'_>) -> Answer<bool> {
        let Some(failed) = self.worst().filter(|sealed| sealed.cell.failed()) else {
            return Ok(self.row.base.failed());
        };
        let case = self.remembered.map_or(&self.row.id, |attack| &attack.case);
        let selection = context.select(self.table.numbered(), &failed.tests, [case])?;
        let run = Run::whole(self.table.position, &failed.tests, &Version::Old, Reason::Sealed);
        Ok(self.row.base.failed()
            || flaw::show(context, self.table.suite, run.only(selection), [case])?
                .find(case)
                .failed())
    }
}

/// Gives the versions of the tests that a seal stands for. There is none if their commit is missing.
fn versions_of(context: &Context<'_>, seal: &Seal) -> Answer<Vec<Version>> {
    let origins = context.facts.origins(seal.mark, Era::Base)?;
    Ok(match &seal.adopted {
        Some(commit) if context.facts.parent(commit)?.is_none() => Vec::new(),
        // The change itself adopts it, so no commit has its line yet.
        Some(commit) if origins.is_empty() => vec![Version::At(commit.clone())],
        adopted => Vec::from_iter(origins.iter().map(|origin| Version::Sealed {
            tests: adopted.as_ref().unwrap_or(origin).clone(),
            settings: origin.clone(),
        })),
    })
}

/// Gives a sealed version under today's settings, if those differ. The sealed command may well be
/// testing a file that nothing uses any more.
fn under_todays_settings(context: &Context<'_>, sealed: &Version) -> Answer<Option<Version>> {
    let Version::Sealed { tests, .. } = sealed else { return Ok(None) };
    let differ = context.facts.edits(sealed, context.new_version())?.contains(SETTINGS_FILE);
    Ok(differ.then(|| Version::At(tests.clone())))
}

/// A sample is known by its content, and so cannot be weakened. If the base has the sample, and the
/// settings are as they were sealed, the sample needs no sealed run.
fn is_sample_as_sealed(
    context: &Context<'_>,
    attack: &Remembered<'_>,
    rows: &[(&Table<'_>, Row<'_>)],
) -> Answer<bool> {
    let is_present = |(table, row): &(&Table<'_>, Row<'_>)| {
        table.suite.narrowing == Narrowing::Samples
            && row.base.seen().is_some()
            && row.change.seen().is_some()
    };
    if rows.is_empty() || !rows.iter().all(is_present) {
        return Ok(false);
    }
    let settings =
        attack.fixes.iter().map(|fix| Some(fix.sealed.as_ref()?.change.as_ref()?.settings));
    if settings.into_iter().all(|digest| digest == Some(context.policy.digest)) {
        return Ok(true);
    }
    let versions = all(attack.seals.iter().map(|seal| versions_of(context, seal)))?.concat();
    let edits =
        all(versions.iter().map(|tests| context.facts.edits(tests, context.new_version())))?;
    Ok(edits.iter().all(|files| !files.contains(SETTINGS_FILE)))
}

/// Gives each remembered attack once for every suite that has it.
pub(super) fn remembered<'t, 'f>(
    context: &Context<'f>,
    tables: &'t [Table<'f>],
) -> Answer<Vec<Held<'t, 'f>>> {
    let mut rows = BTreeMap::<_, Vec<_>>::new();
    for table in tables.iter().filter(|_| !context.remembered.is_empty()) {
        for row in &table.rows {
            for fingerprint in row.aliases.iter().chain([&row.id.fingerprint]) {
                rows.entry(*fingerprint).or_default().push((table, row.clone()));
            }
        }
    }
    let attacks = all(context.remembered.iter().map(|attack| {
        let own = rows.get(&attack.case.fingerprint).cloned().unwrap_or_default();
        let needs_no_run = context.policy.retired.contains_key(&attack.id.name)
            || is_sample_as_sealed(context, attack, &own)?;
        let seals = attack.seals.iter().filter(|_| !needs_no_run);
        let seals = all(seals.map(|seal| Ok((seal.is_certain, versions_of(context, seal)?))))?;
        let first = seals.iter().flat_map(|(_, versions)| versions).next();
        let homes = if own.is_empty() {
            possible_homes(context, tables, &attack.case, first)?
        } else {
            own
        };
        let versions = seals.iter().flat_map(|(_, versions)| versions);
        let others = all(versions.map(|sealed| under_todays_settings(context, sealed)))?;
        Ok((attack, seals, Vec::from_iter(others.into_iter().flatten()), homes))
    }))?;

    let mut wanted = BTreeMap::<_, (_, Wanted<'_>)>::new();
    for (attack, seals, others, homes) in &attacks {
        for tests in seals.iter().flat_map(|(_, versions)| versions).chain(others) {
            for (table, _) in homes {
                let of_suite = wanted.entry(table.position).or_insert((table.suite, Wanted::new()));
                of_suite.1.entry(tests.clone()).or_default().insert(&attack.case);
            }
        }
    }
    let runs = wanted.into_iter().map(|(position, (suite, wanted))| {
        Ok((position, sealed_runs::results(context, (position, suite), &wanted)?))
    });
    let runs: BTreeMap<_, _> = all(runs)?.into_iter().collect();

    let mut held = Vec::new();
    for (attack, seals, others, homes) in &attacks {
        let mut own = Vec::from_iter(homes.iter().map(|(table, row)| {
            let result = |tests| runs.get(&table.position)?.get(tests)?.get(&attack.case).cloned();
            let mut sealed = Vec::new();
            for (is_certain, versions) in seals {
                sealed.extend(versions.is_empty().then_some(None));
                let results = versions.iter().filter_map(result);
                sealed.extend(results.filter(|own| *is_certain || !own.lacks_attack()).map(Some));
            }
            sealed
                .extend(others.iter().filter_map(result).filter(|own| own.cell.failed()).map(Some));
            if attack.seals.is_empty() {
                // The change itself adds this attack, so its own test will be the sealed one.
                sealed.push(Some(Sealed::of(
                    context.new_version().clone(),
                    table.change,
                    row.change,
                )));
            }
            match sealed.is_empty() {
                true => Held::by_base(Some(*attack), table, row.clone()),
                false => Held { remembered: Some(*attack), table, row: row.clone(), sealed },
            }
        }));
        // If the sealed tests ran the attack in some suites, only those suites count.
        let has_run = |held: &Held<'_, '_>| {
            held.sealed.iter().flatten().any(|sealed| sealed.cell.seen().is_some())
        };
        if own.iter().any(has_run) {
            own.retain(|held| has_run(held) || held.row.change.is_bad());
        } else if !rows.contains_key(&attack.case.fingerprint) {
            // Otherwise one suite reports it: the one whose sealed run says why it is missing.
            own.sort_by_key(|held| held.sealed.iter().flatten().all(Sealed::lacks_attack));
            own.truncate(1);
        }
        held.extend(own);
    }
    Ok(held)
}

/// For an attack that has no row, gives the suites whose files it could lie in, or else all.
fn possible_homes<'t, 'f>(
    context: &Context<'f>,
    tables: &'t [Table<'f>],
    case: &CaseId,
    sealed: Option<&Version>,
) -> Answer<Vec<(&'t Table<'f>, Row<'f>)>> {
    let tests = sealed.unwrap_or(context.new_version());
    let layouts = all(tables.iter().map(|table| context.facts.layout(table.position, tests)))?;
    let is_placed = layouts.iter().any(|layout| layout.place(&case.name).is_some());
    let homes = tables
        .iter()
        .zip(layouts)
        .filter(|(_, layout)| !is_placed || layout.place(&case.name).is_some());
    Ok(homes.map(|(table, _)| (table, names::row_of(table, case, CaseRole::Held))).collect())
}

/// Asks for the runs of the attacks whose sealed files are this suite's, before any result is known.
pub(super) fn likely_runs(context: &Context<'_>, suite: Numbered<'_>) -> Answer<()> {
    let guarded = context.remembered.iter().filter(|attack| {
        suite.1.narrowing != Narrowing::Samples
            && !context.policy.retired.contains_key(&attack.id.name)
    });
    let mut wanted = Wanted::new();
    for attack in guarded {
        for tests in all(attack.seals.iter().map(|seal| versions_of(context, seal)))?.concat() {
            if context.facts.layout(suite.0, &tests)?.place(&attack.case.name).is_some() {
                wanted.entry(tests).or_default().insert(&attack.case);
            }
        }
    }
    sealed_runs::results(context, suite, &wanted).map(drop)
}
