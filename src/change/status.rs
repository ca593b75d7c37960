//! What a project remembers, and why. Nothing is run for it.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::job::Fault;
use super::ledgers::{Promotion, Records};
use super::policy::ChangePolicy;
use super::versions::Commit;
use super::view::share;
use crate::cif::Text;
use crate::explain::report::{Block, Format, Page, Series, Tone};
use crate::explain::{inert, inert_json};
use crate::json::Digest;
use crate::measure::Rate;

/// A corpus may add a thousand attacks at once, which `--json` lists.
const MAX_ATTACKS_OF_A_FIX: usize = 20;

#[derive(Clone, Serialize)]
pub struct Dated {
    pub commit: Commit,
    /// It is written as 2026-12-31.
    pub date: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    defense: Text,
    fixes: Vec<Fix>,
    known_failing: BTreeMap<Text, Text>,
    /// The suites that left attacks open at their last promotion.
    still_open: Vec<Rate>,
    retired: BTreeMap<Text, Text>,
}

#[derive(Serialize)]
struct Fix {
    decision: u64,
    message: Option<Text>,
    proposer: Option<Text>,
    /// It has neither a commit nor a date until its line is committed.
    #[serde(flatten)]
    origin: Option<Dated>,
    adopted: bool,
    attacks: Vec<Text>,
    rates: Vec<Rate>,
}

impl Status {
    /// `origin` gives the commit that first had the line with this mark, and `date` a commit's own date.
    pub fn new(
        policy: &ChangePolicy,
        records: &Records,
        origin: &mut dyn FnMut(Digest) -> Result<Option<Commit>, Fault>,
        date: &dyn Fn(Commit) -> Option<Dated>,
    ) -> Result<Self, Fault> {
        let (memory, mut retired, mut attacks) = (
            records.memory(&policy.defense).new,
            policy.retired.clone(),
            BTreeMap::<_, Vec<_>>::new(),
        );
        for attack in
            memory.by_name().into_iter().filter(|attack| !policy.retired.contains_key(&attack.name))
        {
            attacks.entry(attack.stopped_by).or_default().push(attack.name.clone());
        }
        let (mut fixes, mut latest) = (Vec::new(), BTreeMap::new());
        for promotion @ Promotion { index, mark, sealed } in &records.promotions {
            let Some(sealed) = sealed.as_ref().filter(|sealed| sealed.defense_id == policy.defense)
            else {
                continue;
            };
            let dropped: Vec<_> = sealed
                .lesson
                .iter()
                .flat_map(|lesson| &lesson.retired)
                .map(|attack| &attack.name)
                .collect();
            retired.extend(promotion.waivers().filter(|(name, _)| dropped.contains(&name)));
            latest.extend(sealed.rates().map(|rate| (&rate.suite, rate)));
            let commit = match promotion.adopted() {
                Some((commit, _)) => Some(commit),
                None => origin(*mark)?,
            };
            fixes.push(Fix {
                decision: *index,
                message: promotion.message().cloned(),
                proposer: sealed.story.as_ref().and_then(|story| story.proposer.clone()),
                origin: commit.and_then(date),
                adopted: promotion.adopted().is_some(),
                attacks: attacks.remove(index).unwrap_or_default(),
                rates: sealed.rates().cloned().collect(),
            });
        }
        let still_open = latest
            .into_values()
            .filter(|rate| rate.holds_attacks && rate.after.failing > 0)
            .cloned()
            .collect();
        Ok(Self {
            defense: policy.defense.clone(),
            fixes,
            known_failing: policy.known_failing.clone(),
            still_open,
            retired,
        })
    }

    pub fn to_json(&self) -> String {
        let json = serde_json::json!(self).to_string();
        inert_json(json.as_bytes()).unwrap_or(json) + "\n"
    }

    /// Gives one page that needs nothing else.
    pub fn to_html(&self) -> String {
        let rows = |fix: &Fix| {
            let (date, commit) =
                fix.origin.as_ref().map_or(("-".into(), "not committed".into()), |origin| {
                    (origin.date.clone(), origin.commit.to_string())
                });
            let shown = fix.attacks.iter().take(MAX_ATTACKS_OF_A_FIX).map(ToString::to_string);
            let more = fix
                .attacks
                .len()
                .checked_sub(MAX_ATTACKS_OF_A_FIX + 1)
                .map(|more| format!("and {} more", more + 1));
            let none = fix.attacks.is_empty().then(String::new);
            // The fix is named only in the row of its first attack.
            let mut about = [date, commit, fix.title()];
            Vec::from_iter(shown.chain(more).chain(none).map(|attack| {
                let [date, commit, title] = std::mem::take(&mut about);
                vec![
                    Tone::Day.cell(date),
                    Tone::Code.cell(commit),
                    Tone::Plain.cell(title),
                    Tone::Plain.cell(attack),
                ]
            }))
        };
        let mut fixes: Vec<_> = self.fixes.iter().collect();
        fixes.sort_by_key(|fix| {
            std::cmp::Reverse((
                fix.origin.is_none(),
                fix.origin.as_ref().map(|origin| &origin.date),
                fix.decision,
            ))
        });
        let columns = vec!["date", "commit", "fix", "remembered attacks"];
        let mut blocks = vec![
            Block::Heading("Fixes, latest first".into()),
            Block::Table { columns, rows: fixes.into_iter().flat_map(rows).collect() },
        ];

        let mut plots = BTreeMap::<_, Vec<_>>::new();
        self.fixes.iter().for_each(|fix| {
            fix.rates.iter().for_each(|rate| {
                plots.entry((&rate.suite, rate.holds_attacks)).or_default().push((fix, rate))
            })
        });
        for ((suite, holds_attacks), rates) in plots {
            let first = rates.first().map(|(_, rate)| ("before".to_owned(), rate.before));
            let later = rates.iter().map(|(fix, rate)| {
                (
                    fix.origin
                        .as_ref()
                        .map_or("not committed".into(), |origin| origin.date.clone()),
                    rate.after,
                )
            });
            let points = first.into_iter().chain(later).map(|(when, count)| {
                let failing = count.failing as f64 / count.of.max(1) as f64;
                (
                    when,
                    if holds_attacks { 1.0 - failing } else { failing },
                    share(count, holds_attacks),
                )
            });
            let what = if holds_attacks { "Attacks stopped" } else { "Failures" };
            blocks.extend([
                Block::Heading(format!("{what} in the suite {suite}")),
                Block::Plot(Series { points: points.collect() }),
            ]);
        }
        for (heading, lines) in self.lists().into_iter().filter(|(_, lines)| !lines.is_empty()) {
            blocks.extend([Block::Heading(heading.into()), Block::List(lines)]);
        }
        let caution = "This is what the ledger says. No test was run for it.";
        Page { title: self.title(), caution, tone: Tone::Plain, lead: blocks, rest: Vec::new() }
            .render(Format::Html)
    }

    fn title(&self) -> String {
        let attacks: usize = self.fixes.iter().map(|fix| fix.attacks.len()).sum();
        let plural = |count: usize, ending: &'static str| if count == 1 { "" } else { ending };
        format!(
            "The defense {} remembers {attacks} attack{}, from {} fix{}",
            self.defense,
            plural(attacks, "s"),
            self.fixes.len(),
            plural(self.fixes.len(), "es")
        )
    }

    fn lists(&self) -> [(&'static str, Vec<String>); 3] {
        let reasons = |list: &BTreeMap<Text, Text>| {
            list.iter().map(|(name, reason)| format!("{name}: {reason}")).collect()
        };
        let open = self.still_open.iter().map(|rate| {
            format!("{}: {} of {} get through", rate.suite, rate.after.failing, rate.after.of)
        });
        [
            ("Known to fail", reasons(&self.known_failing)),
            ("Still open", open.collect()),
            ("Retired", reasons(&self.retired)),
        ]
    }
}

impl Fix {
    fn title(&self) -> String {
        let message = self
            .message
            .as_ref()
            .map_or(format!("decision {}", self.decision), ToString::to_string);
        if self.adopted { message + " (adopted)" } else { message }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "{}.", inert(&self.title()))?;
        for fix in &self.fixes {
            let origin = fix.origin.as_ref().map_or("not committed yet".into(), |origin| {
                format!("{} {}", origin.date, origin.commit)
            });
            writeln!(formatter, "\n{origin}: {}", inert(&fix.title()))?;
            fix.attacks
                .iter()
                .take(MAX_ATTACKS_OF_A_FIX)
                .try_for_each(|name| writeln!(formatter, "  - {}", inert(name)))?;
            if fix.attacks.len() > MAX_ATTACKS_OF_A_FIX {
                writeln!(
                    formatter,
                    "  and {} more, which --json lists",
                    fix.attacks.len() - MAX_ATTACKS_OF_A_FIX
                )?;
            }
        }
        for (heading, lines) in self.lists().into_iter().filter(|(_, lines)| !lines.is_empty()) {
            writeln!(formatter, "\n{heading}:")?;
            lines.iter().try_for_each(|line| writeln!(formatter, "  - {}", inert(line)))?;
        }
        Ok(())
    }
}
