//! Applies the rules to a change. This is the only place that says which, and in what order.

use super::bound::{self, CategoryRate};
use super::context::{Context, Occasion};
use super::memory::{self, Standing};
use super::past_fix::{self, PastFix};
use super::row::{Row, Table};
use super::{
    approval, attack, canary, corpus, held_out, likely, luck, own, protected, refusal_gone,
    remembered_variants, ruling, sanitizer, stored, table, variants,
};
use crate::change::facts::{
    Answer, Change, Code, Finding, Narrowing, Outcome, Purpose, Results, Suite, Version, ahead_of,
    all, both,
};
use crate::measure::{Rate, SuiteKind, SuiteRecord, VariantRecord};

/// All that was found out about a change, with the results that it follows from.
pub(crate) struct Findings<'f> {
    pub change: &'f Change,
    pub list: Vec<Finding>,
    pub tables: Vec<Table<'f>>,
    pub standings: Vec<Standing<'f>>,
    pub suites: Vec<SuiteRecord>,
    pub rates: Vec<Rate>,
    pub categories: Vec<CategoryRate>,
    /// These are the variants of samples.
    pub variants: Option<VariantRecord>,
    pub attack_variants: Vec<variants::Tried>,
}

impl<'f> Findings<'f> {
    pub fn new(context: &Context<'f>, tables: Vec<Table<'f>>, list: Vec<Finding>) -> Self {
        let (standings, suites, rates, categories, variants, attack_variants) = Default::default();
        Self {
            change: context.change,
            list,
            tables,
            standings,
            suites,
            rates,
            categories,
            variants,
            attack_variants,
        }
    }

    /// Applies every rule. Once a rule stops the change, the rules that need more runs are not asked.
    pub fn of_change(context: &Context<'f>) -> Answer<Self> {
        let mut findings = ahead_of(Self::of_tests(context), || likely::runs(context))?;
        findings.list.extend(own::left_out(context));
        if !findings.fails() {
            let own_run = own::run(context, context.new_version(), &Default::default());
            let luck = || match context.occasion {
                Occasion::Gate => findings.luck(context, 0),
                Occasion::Reminder => Ok(Vec::new()),
            };
            let (_, canaries) = ahead_of(both(own_run, canary::runs(context)), luck)?;
            findings.add_canaries(context, canaries)?;
            findings.list.extend(own::findings(context, &findings.tables)?);
        }
        if !findings.fails() && context.occasion == Occasion::Gate {
            findings.try_against_luck_and_variants(context)?;
        }
        if !findings.fails() && context.occasion == Occasion::Gate {
            findings.try_held_out(context)?;
        }
        Ok(findings)
    }

    /// Asks only whether the attacks that were stopped stay so.
    pub fn of_memory(context: &Context<'f>) -> Answer<Self> {
        let (mut tables, stored) = both(
            all(context.ordinary_suites().map(|suite| table::table(context, suite))),
            stored::table(context),
        )?;
        protected::mark_relabelled(&mut tables);
        if let Some(mut table) = stored {
            stored::mark_unclaimed(context, &mut table, &tables)?;
            tables.push(table);
        }
        let (list, standings) = memory::findings(context, &tables)?;
        Ok(Self { standings, ..Self::new(context, tables, list) })
    }

    /// Runs only the stored attacks. Gives findings if the change stops none, or not all that are named.
    pub fn of_unmet_attacks(context: &Context<'f>) -> Answer<Option<Self>> {
        let Some(mut table) = stored::table(context)? else { return Ok(None) };
        table.rows.retain(Row::beats_old_code);
        let stopped = table.rows.iter().filter(|row| row.is_stopped()).count();
        if stopped == table.rows.len() || (stopped > 0 && context.attacks.seeks_stored) {
            return Ok(None);
        }
        let list = ruling::findings(context, &table);
        let mut findings = Self::new(context, vec![table], list);
        findings.require_finished_runs(context);
        Ok(Some(findings))
    }

    /// `tests` are the fix's own, or today's.
    pub fn of_past_fix(context: &Context<'f>, fix: &PastFix, tests: &Version) -> Answer<Self> {
        let (tables, list) =
            past_fix::findings(&Context { purpose: Purpose::Fix, ..context.clone() }, fix, tests)?;
        let mut findings = Self::new(context, tables, list);
        if !findings.fails() {
            findings.require_protection(context);
        }
        Ok(findings)
    }

    /// A past fix must also leave the remembered attacks, the canaries and the held-out suites as they
    /// should be. It is not blamed for today's other tests.
    pub fn add_safeguards(&mut self, context: &Context<'f>) -> Answer<()> {
        let (today, canaries) = both(Self::of_memory(context), canary::runs(context))?;
        for table in &today.tables {
            self.record(context, table.suite, table.change, None);
        }
        self.list.extend(today.list);
        self.standings = today.standings;
        self.add_canaries(context, canaries)?;
        self.try_held_out(context)
    }

    /// Among many candidates one may pass by chance, so the winner's attacks are run more often.
    pub fn try_against_rivals_luck(&mut self, context: &Context<'f>, rivals: usize) -> Answer<()> {
        self.list.extend(self.luck(context, rivals)?);
        Ok(())
    }

    fn luck(&self, context: &Context<'f>, rivals: usize) -> Answer<Vec<Finding>> {
        let versions = (context.new_version(), &Version::Old);
        let of_table = |table| luck::findings(context, table, versions, rivals);
        Ok(all(self.tables.iter().map(of_table))?.concat())
    }

    /// A run of the change that did not finish may hide an attack that is reopened.
    pub fn require_finished_runs(&mut self, context: &Context<'_>) {
        let unfinished = self.tables.iter().filter(|table| table.change.trouble.is_some());
        self.list.extend(unfinished.filter_map(|table| protected::unfinished(context, table)));
    }

    pub fn has_beaten_baseline(&self) -> bool {
        self.list.iter().all(|finding| finding.code != Code::NoFlawShown)
    }

    pub fn fails(&self) -> bool {
        self.list.iter().any(Finding::fails)
    }

    pub fn rows(&self) -> impl Iterator<Item = &Row<'f>> + Clone {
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

    fn of_tests(context: &Context<'f>) -> Answer<Self> {
        let (mut findings, edits) = both(Self::of_memory(context), stored::edits(context))?;
        let tables = std::mem::take(&mut findings.tables);
        findings.list.extend(edits.into_iter().chain(approval::paths_out(context)));
        findings.list.extend(protected::files_not_run(context, &tables)?);
        for table in &tables {
            findings.list.extend(table.notes.iter().cloned());
            findings.list.extend(protected::unfinished(context, table));
            findings.list.extend(ruling::findings(context, table));
            findings.record(context, table.suite, table.change, bound::rate_of(table));
            findings.categories.extend(bound::by_category(table));
        }
        findings.list.extend(sanitizer::findings(context, &tables, !findings.standings.is_empty()));
        findings.tables = tables;
        if context.is_fix() {
            findings.list.extend(attack::weigh(context, &findings.tables)?);
            findings.list.extend(luck::weigh_rates(context, &findings.tables));
            findings.require_protection(context);
        }
        Ok(findings)
    }

    fn add_canaries(
        &mut self,
        context: &Context<'f>,
        canaries: Vec<canary::Runs<'f>>,
    ) -> Answer<()> {
        for runs in canaries {
            self.list.extend(runs.findings(context)?);
            self.record(context, runs.suite, runs.own, None);
        }
        Ok(())
    }

    fn try_against_luck_and_variants(&mut self, context: &Context<'f>) -> Answer<()> {
        let of_samples = all(self.tables.iter().map(|table| corpus::findings(context, table)));
        let of_attacks = all(self.tables.iter().map(|table| variants::findings(context, table)));
        let of_attacks = both(of_attacks, remembered_variants::findings(context, &self.standings));
        let ((), (of_samples, (of_attacks, remembered))) =
            both(self.try_against_rivals_luck(context, 0), both(of_samples, of_attacks))?;
        self.list.extend(remembered);
        self.list.extend(refusal_gone::findings(context, &self.standings)?);
        for (list, tried) in of_attacks {
            self.list.extend(list);
            self.attack_variants.extend(tried);
        }
        for (list, record) in of_samples {
            self.list.extend(list);
            self.variants =
                self.variants.take().into_iter().chain(record).reduce(VariantRecord::with);
        }
        Ok(())
    }

    fn try_held_out(&mut self, context: &Context<'f>) -> Answer<()> {
        let suites = || context.policy.suites_of(SuiteKind::HeldOut);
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

    fn record(&mut self, context: &Context<'_>, suite: &Suite, run: &Results, rate: Option<Rate>) {
        let (cases, passed) = (run.cases.len() as u64, run.count(Outcome::Passed) as u64);
        let record = SuiteRecord { cases, kind: suite.kind, name: suite.name.clone(), passed };
        self.suites.extend((suite.narrowing != Narrowing::Attacks).then_some(record));
        self.list.extend(rate.as_ref().and_then(|rate| bound::excess(context, rate)));
        self.rates.extend(rate);
    }
}
