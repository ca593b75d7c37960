//! Lowers a change's runs to a measured episode, so that the Forge makes and seals the decision.
//!
//! Each case has the attempts that its run gave. Every finding that fails is a failing case too, so
//! the Forge can reject what the rules let through, and can never promote what they do not.

use std::collections::{BTreeMap, BTreeSet};

use crate::change::facts::{Cell, Code, OldNew};
use crate::change::rules::{CaseRole, Context, Findings, Row, Table};
use crate::cif::Text;
use crate::measure::{Attempts, BlindSpot, Case, Fingerprint, RememberedAttacks};

/// A decision lists this many attacks of one suite. The rest are held as all that the base stops is.
const MAX_LISTED_ATTACKS: usize = 1000;

#[derive(Default)]
pub(super) struct Episode {
    pub attacks: OldNew<Vec<Case>>,
    pub tests: OldNew<Vec<Case>>,
    pub blind_spots: OldNew<BTreeSet<BlindSpot>>,
    pub waivers: BTreeMap<Text, Text>,
}

fn case(name: &Text, fingerprint: Fingerprint, attempts: Attempts) -> Option<Case> {
    (attempts.total() > 0)
        .then(|| Case::new(name.clone(), fingerprint, Attempts { skipped: 0, ..attempts }))
}

impl Episode {
    pub fn new(
        context: &Context<'_>,
        findings: &Findings<'_>,
        remembered: &RememberedAttacks,
    ) -> Self {
        let waivers = findings
            .list
            .iter()
            .filter_map(|finding| finding.case.clone().zip(finding.waiver.clone()));
        let mut episode = Self { waivers: waivers.collect(), ..Self::default() };
        // What a promotion has retired needs no waiver in the next.
        let is_remembered = |name: &Text| remembered.iter().any(|(_, attack)| attack.name == *name);
        episode
            .waivers
            .retain(|name, _| !context.policy.retired.contains_key(name) || is_remembered(name));
        for table in &findings.tables {
            let on_old_code = table.old_code.into_iter().chain([table.base]);
            episode.blind_spots.old.extend(on_old_code.flat_map(|run| &run.blind_spots));
            episode.blind_spots.new.extend(&table.change.blind_spots);
            episode.add_attacks(findings, table, remembered);
            episode.add_tests(table);
        }

        let listed: BTreeSet<_> = episode.attacks.new.iter().map(Case::fingerprint).collect();
        for standing in findings.standings.iter().filter(|standing| standing.code != Code::Retired)
        {
            let id = &standing.attack.id;
            if (!listed.contains(&id.fingerprint) || standing.attempts.failed > 0)
                && remembered.get(id.fingerprint).is_some()
            {
                episode.attacks.new.extend(case(&id.name, id.fingerprint, standing.attempts));
            }
        }
        for finding in findings.list.iter().filter(|finding| finding.fails()) {
            let subject = finding.case.as_ref().or(finding.suite.as_ref());
            let name = Text::fitted(&subject.map_or(finding.code.to_string(), |subject| {
                format!("{}: {subject}", finding.code)
            }));
            episode.tests.new.extend(case(&name, Fingerprint::of(&name), Attempts::FAILED));
            // Without a beaten baseline the verdict is INCONCLUSIVE, whatever other evidence there is.
            if finding.code == Code::NoFlawShown {
                episode.attacks.old.clear();
            }
        }
        episode
    }

    /// Attacks that the old code stopped too are remembered, but are no evidence of a gain.
    fn add_attacks(
        &mut self,
        findings: &Findings<'_>,
        table: &Table<'_>,
        remembered: &RememberedAttacks,
    ) {
        let standings = findings.standings.iter();
        let known_as: BTreeMap<_, _> = standings
            .map(|standing| (standing.attack.case.fingerprint, standing.attack.id.fingerprint))
            .collect();
        // A case goes under the fingerprint that the ledger has for it.
        let known_as = |row: &Row<'_>| {
            let own = row.id.fingerprint;
            let mut known = row.aliases.iter().chain(known_as.get(&own)).copied();
            known.find(|known| remembered.get(*known).is_some()).unwrap_or(own)
        };
        let mut room = 0..MAX_LISTED_ATTACKS;
        for row in table.rows.iter().filter(|row| row.beats_old_code()) {
            if !row.change.passed() || room.next().is_some() {
                let before = if row.old_code.failed() { row.old_code } else { row.base };
                self.attacks.old.extend(case(&row.id.name, known_as(row), before.attempts()));
                self.attacks.new.extend(case(&row.id.name, known_as(row), row.change.attempts()));
            }
        }
        let others = table.rows.iter().filter(|row| {
            row.role != CaseRole::Test
                && !row.beats_old_code()
                && !row.is_in_group
                && row.change.passed()
                && remembered.get(known_as(row)).is_none()
        });
        self.attacks.new.extend(
            others.zip(room).filter_map(|(row, _)| {
                case(&row.id.name, row.id.fingerprint, row.change.attempts())
            }),
        );
    }

    /// A test is set against its own version: the old one if the base has it, and else the new.
    fn add_tests(&mut self, table: &Table<'_>) {
        for row in table.rows.iter().filter(|row| row.is_protected()) {
            let (before, after) = if row.base.passes() > 0 {
                (row.base, row.old_tests)
            } else {
                (row.old_code, row.change)
            };
            if !table.tolerates(row, after) {
                let fingerprint = Fingerprint::of(&(table.position, row.id.fingerprint));
                let [old, new] = [before, after].map(|cell: Cell<'_>| {
                    Case::new(row.id.name.clone(), fingerprint, cell.attempts())
                });
                self.tests.old.push(old);
                self.tests.new.extend(after.seen().map(|_| new));
            }
        }
    }

    /// Drops from the baseline's side what only this change brought, unless nothing would be left.
    pub fn keep_shared_with(&mut self, rival: &Self) {
        for (own, theirs) in
            [(&mut self.attacks.old, &rival.attacks.old), (&mut self.tests.old, &rival.tests.old)]
        {
            let shared: BTreeSet<_> = theirs.iter().map(Case::fingerprint).collect();
            if own.iter().any(|case| shared.contains(&case.fingerprint())) {
                own.retain(|case| shared.contains(&case.fingerprint()));
            }
        }
    }
}
