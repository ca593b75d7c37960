//! Turns a job into an order: a commit to check out, and words for the suite's command.

use std::collections::BTreeSet;

use anyhow::Result;
use immune_forge::change::{Job, Narrowing, Selection, SuiteKind};

use super::Runs;
use super::run::Order;
use crate::project::Crossed;
use crate::runners::{Choice, Tree};
use crate::settings::{Part, Suite};

impl<'r> Runs<'r> {
    /// Gives `None` if the job selects only units that its tests do not have.
    pub(super) fn order(&mut self, job: &Job) -> Result<Option<Order<'r>>> {
        let suite = self.units.suite(job.suite)?;
        let crossed = self.units.versions.cross(&job.tests, &job.code, &job.withheld)?;
        let Some((selection, arguments)) = self.narrow(job, suite, &crossed)? else {
            return Ok(None);
        };
        let comparison = self.site.project.comparison;
        if !self.commits.contains_key(&crossed.tree) {
            self.commits.insert(
                crossed.tree.clone(),
                comparison.store.commit(&crossed.tree, &comparison.base)?,
            );
        }

        let policy = &self.site.project.settings.policy;
        let name = policy.suites.get(job.suite).map_or("", |rule| &rule.name);
        let heading = match suite.kind {
            SuiteKind::Canary => "the canary, which must fail: ".to_owned(),
            SuiteKind::HeldOut => format!("held out, {name:.40}: "),
            SuiteKind::Ordinary
                if policy.suites.iter().filter(|rule| rule.kind == SuiteKind::Ordinary).count()
                    > 1 =>
            {
                format!("{name:.40}: ")
            }
            SuiteKind::Ordinary => String::new(),
        };
        let shown = Job { selection: selection.clone(), ..job.clone() };
        let again = if job.is_fresh && self.clock.has_run(job) { ", again" } else { "" };
        Ok(Some(Order {
            suite,
            title: format!("{heading}{shown}{again}"),
            commit: self.commits.get(&crossed.tree).cloned().unwrap_or_default(),
            tree: crossed.tree.clone(),
            selection,
            arguments,
            code_files: crossed.version.names_of(Part::Code).cloned().collect(),
            timeout: self.clock.limit(job, suite, !self.site.project.build_folders.is_empty()),
            expected_time: self.clock.expected(job),
            programs: self
                .programs
                .entry(job.suite)
                .or_insert_with(|| suite.runner.programs(&self.site.project.root()).map(Into::into))
                .clone(),
        }))
    }

    /// Gives what will really be run, and the words for `{tests}` that say so.
    fn narrow(
        &self,
        job: &Job,
        suite: &Suite,
        crossed: &Crossed<'_>,
    ) -> Result<Option<(Selection, Option<Vec<String>>)>> {
        let layout = self.units.layout(job.suite, &job.tests)?;
        // A file that is withheld, or a target of code that this version lacks, cannot be named.
        let exists = |unit: &&String| layout.files_of(unit).any(|file| crossed.version.has(file));
        let all_units: BTreeSet<_> = layout.units.iter().filter(exists).cloned().collect();
        let (wanted, names) = match (&job.selection, suite.narrowing()) {
            (selection, Narrowing::Samples) => return Ok(Some((selection.clone(), None))),
            (Selection::Units(units), Narrowing::Files | Narrowing::Cases) => (units, None),
            (Selection::Cases { units, names }, Narrowing::Cases | Narrowing::Names) => {
                (units, Some(names))
            }
            _ => {
                return Ok(Some((
                    Selection::All,
                    suite.whole_script.is_none().then(|| suite.runner.all_arguments(&all_units)),
                )));
            }
        };
        let units: BTreeSet<_> = wanted.intersection(&all_units).cloned().collect();
        if units.is_empty() && (names.is_none() || !wanted.is_empty()) {
            return Ok(None);
        }
        let place = |name: &'_ str| {
            layout
                .place(name)
                .map_or((None, name.to_owned()), |(unit, inner)| (Some(unit), inner.to_owned()))
        };
        let placed: Option<Vec<_>> =
            names.map(|names| names.iter().map(|name| place(name)).collect());
        let cases = placed
            .as_ref()
            .map(|placed| placed.iter().map(|(unit, inner)| (*unit, inner.as_str())).collect());
        let arguments = suite.runner.arguments(&Choice {
            units: &units,
            cases,
            all_units: &all_units,
            tree: &crossed.version,
        });
        let selection = match names {
            Some(names) => Selection::Cases { units, names: names.clone() },
            None => Selection::Units(units),
        };
        Ok(Some((selection, Some(arguments))))
    }
}
