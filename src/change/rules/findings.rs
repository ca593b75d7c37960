//! Applies every rule to a change. This is the only place that says in which order.

use super::bound::{self, CategoryRate};
use super::context::{Context, Occasion};
use super::memory::{self, Standing};
use super::past_fix::{self, PastFix};
use super::row::{Row, Table};
use super::{
    attack, canary, corpus, flaky, green, held_out, luck, protected, stored, table, walls,
};
use crate::change::facts::{
    Answer, Code, Finding, Narrowing, Outcome, Purpose, Results, Search, Suite, Version, Weight,
    all, both,
};
use crate::measure::{Rate, SuiteKind, SuiteRecord, VariantRecord};

const MAX_LOCATED: usize = 50;

/// All that was found out about a change, with the results that it follows from.
#[derive(Default)]
pub(crate) struct Findings<'f> {
    pub list: Vec<Finding>,
    pub tables: Vec<Table<'f>>,
    pub standings: Vec<Standing<'f>>,
    pub suites: Vec<SuiteRecord>,
    pub rates: Vec<Rate>,
    pub categories: Vec<CategoryRate>,
    pub variants: Option<VariantRecord>,
}

impl<'f> Findings<'f> {
    pub fn of_change(context: &Context<'f>) -> Answer<Self> {
        let (mut findings, canaries) = both(Self::of_suites(context), Self::of_canaries(context))?;
        if context.is_fix() {
            findings.list.extend(attack::weigh(context, &findings.tables, &findings.list)?);
            findings.list.extend(luck::weigh_rates(context, &findings.tables));
            findings.require_protection(context);
        }
        // Once the verdict is settled, whatever could only add another cause is left out.
        if !findings.fails() {
            findings.list.extend(canaries.list);
            findings.suites.extend(canaries.suites);
        }
        if !findings.fails() && context.occasion == Occasion::Gate {
            findings.confirm(context)?;
        }
        findings.list.extend(walls::of_machine(context));
        let has_other_settings = context.change.proposed().is_some() && context.is_fix();
        findings.list.extend(has_other_settings.then(|| context.finding(Code::BaseSettings)));
        findings.locate(context)?;
        Ok(findings)
    }

    /// Runs only the stored attacks. Gives findings if the change stops none, or not all that are named.
    pub fn of_unmet_attacks(context: &Context<'f>) -> Answer<Option<Self>> {
        let Some(mut table) = stored::table(context)? else { return Ok(None) };
        table.rows.retain(Row::beats_old_code);
        let stopped = table.rows.iter().filter(|row| row.is_stopped()).count();
        if stopped == table.rows.len() || (stopped > 0 && context.attacks.seeks_stored) {
            return Ok(None);
        }
        let list = [green::findings(context, &table), attack::findings(context, &table)].concat();
        Ok(Some(Self { list, tables: vec![table], ..Self::default() }))
    }

    pub fn has_beaten_baseline(&self) -> bool {
        self.list.iter().all(|finding| finding.code != Code::NoFlawShown)
    }

    /// `tests` are the fix's own, or today's.
    pub fn of_past_fix(context: &Context<'f>, fix: &PastFix, tests: &Version) -> Answer<Self> {
        let (tables, list) =
            past_fix::findings(&Context { purpose: Purpose::Fix, ..context.clone() }, fix, tests)?;
        let mut findings = Self { list, tables, ..Self::default() };
        if !findings.fails() {
            findings.require_protection(context);
        }
        Ok(findings)
    }

    pub fn fails(&self) -> bool {
        self.list.iter().any(Finding::fails)
    }

    pub fn rows(&self) -> impl Iterator<Item = &Row<'f>> {
        self.tables.iter().flat_map(|table| &table.rows)
    }

    pub fn protected_tests(&self) -> usize {
        let waived: Vec<_> = self
            .list
            .iter()
            .filter(|finding| finding.waiver.is_some())
            .filter_map(|finding| finding.case.as_ref())
            .collect();
        self.rows().filter(|row| row.is_protected() && !waived.contains(&&row.id.name)).count()
    }

    fn of_suites(context: &Context<'f>) -> Answer<Self> {
        let (own, (stored, edits)) = both(
            all(context.ordinary_suites().map(|suite| table::table(context, suite))),
            both(stored::table(context), stored::edits(context)),
        )?;
        let (mut tables, mut notes): (Vec<_>, Vec<_>) = own.into_iter().unzip();
        if let Some(mut table) = stored {
            notes.push(stored::set_aside_open(context, &mut table, &tables)?);
            tables.push(table);
        }
        let ((attacks, standings), (tests, files)) = both(
            memory::findings(context, &tables),
            both(
                all(tables.iter().map(|table| protected::findings(context, table))),
                protected::files_not_run(context, &tables),
            ),
        )?;
        let mut findings = Self {
            list: [
                notes.concat(),
                attacks,
                tests.concat(),
                files,
                edits,
                protected::relabelled(context, &tables),
            ]
            .concat(),
            standings,
            ..Self::default()
        };
        for table in &tables {
            for rule in [
                green::findings,
                attack::findings,
                bound::findings,
                flaky::findings,
                walls::findings,
            ] {
                findings.list.extend(rule(context, table));
            }
            if table.suite.narrowing != Narrowing::Attacks {
                findings.record(context, table.suite, table.change, bound::rate_of(table));
            }
            findings.categories.extend(bound::by_category(table));
        }
        Ok(Self { tables, ..findings })
    }

    fn of_canaries(context: &Context<'f>) -> Answer<Self> {
        let suites = || context.policy.suites_of(SuiteKind::Canary);
        let mut findings = Self::default();
        for ((_, suite), (list, run)) in
            suites().zip(all(suites().map(|suite| canary::findings(context, suite)))?)
        {
            findings.list.extend(list);
            findings.record(context, suite, run, None);
        }
        Ok(findings)
    }

    /// Tries a change that would pass against luck, variants and the held-out suites.
    fn confirm(&mut self, context: &Context<'f>) -> Answer<()> {
        let luck = self
            .tables
            .iter()
            .map(|table| luck::findings(context, table, context.new_version(), &Version::Old));
        let (luck, variants) =
            both(all(luck), all(self.tables.iter().map(|table| corpus::findings(context, table))))?;
        self.list.extend(luck.concat());
        for (list, record) in variants {
            self.list.extend(list);
            self.variants =
                self.variants.take().into_iter().chain(record).reduce(VariantRecord::with);
        }
        let is_open = !self.fails();
        let suites = || context.policy.suites_of(SuiteKind::HeldOut).filter(|_| is_open);
        for ((_, suite), (finding, run, rate)) in
            suites().zip(all(suites().map(|suite| held_out::findings(context, suite)))?)
        {
            self.list.extend(finding);
            self.record(context, suite, run, rate);
        }
        Ok(())
    }

    fn require_protection(&mut self, context: &Context<'_>) {
        self.list
            .extend((self.protected_tests() == 0).then(|| context.finding(Code::NothingProtected)));
    }

    fn record(
        &mut self,
        context: &Context<'_>,
        suite: &Suite,
        on_new_code: &Results,
        rate: Option<Rate>,
    ) {
        let (cases, passed) =
            (on_new_code.cases.len() as u64, on_new_code.count(Outcome::Passed) as u64);
        self.suites.push(SuiteRecord { cases, kind: suite.kind, name: suite.name.clone(), passed });
        self.list.extend(rate.as_ref().and_then(|rate| bound::excess(context, rate)));
        self.rates.extend(rate);
    }

    /// Gives each finding that calls for action the place of its test, so that it can be annotated.
    fn locate(&mut self, context: &Context<'_>) -> Answer<()> {
        for (position, suite) in context.ordinary_suites() {
            let is_wanted = |finding: &&mut Finding| {
                finding.weight > Weight::Note && finding.suite.as_ref() == Some(&suite.name)
            };
            let findings: Vec<_> =
                self.list.iter_mut().filter(is_wanted).take(MAX_LOCATED).collect();
            let cases = findings.iter().filter_map(|finding| finding.case.clone()).collect();
            let places = context.facts.search(Search {
                suite: position,
                tests: context.new_version().clone(),
                cases,
            })?;
            for finding in findings {
                (finding.file, finding.line) = finding
                    .case
                    .as_ref()
                    .and_then(|case| places.get(case)?.first().cloned())
                    .unzip();
            }
        }
        Ok(())
    }
}
