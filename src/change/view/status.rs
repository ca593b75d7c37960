//! What a project remembers, as text, as JSON and as a page.

use std::collections::BTreeMap;
use std::fmt;

use super::words::share;
use crate::change::records::{Fix, Status};
use crate::cif::Text;
use crate::explain::report::{Block, Format, Page, Series, Tone};
use crate::explain::{inert, inert_json};
use crate::measure::Rate;

/// A corpus may add a thousand attacks at once.
const MAX_ATTACKS_OF_A_FIX: usize = 20;

impl Status {
    pub fn to_json(&self) -> String {
        let json = serde_json::json!(self).to_string();
        inert_json(json.as_bytes()).unwrap_or(json) + "\n"
    }

    /// Gives one page that needs nothing else.
    pub fn to_html(&self) -> String {
        let mut blocks = Vec::new();
        if !self.rates.is_empty() {
            blocks.extend([
                Block::Heading("At the last promotion".into()),
                Block::List(self.rates.iter().map(rate_line).collect()),
            ]);
        }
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
        let mut fixes: Vec<_> = self.fixes.iter().collect();
        fixes.sort_by_key(|fix| {
            std::cmp::Reverse((
                fix.origin.is_none(),
                fix.origin.as_ref().map(|origin| &origin.date),
                fix.decision,
            ))
        });
        let fixes = fixes.into_iter().map(|fix| {
            let (date, commit) =
                fix.origin.as_ref().map_or(("-".into(), "not committed".into()), |origin| {
                    (origin.date.clone(), origin.commit.to_string())
                });
            let cells = vec![
                Tone::Day.cell(date),
                Tone::Code.cell(commit),
                Tone::Plain.cell(format!("stops {}", fix.stopped)),
                Tone::Plain.cell(fix.title()),
            ];
            (cells, vec![Block::List(first_of(&fix.attacks, fix.stopped))])
        });
        blocks.extend([
            Block::Heading("Fixes, latest first".into()),
            Block::Timeline(fixes.collect()),
        ]);
        for (heading, lines) in self.lists().into_iter().filter(|(_, lines)| !lines.is_empty()) {
            let summary = vec![Tone::Plain.cell("Show")];
            blocks.extend([
                Block::Heading(heading.into()),
                Block::Timeline(vec![(summary, vec![Block::List(lines)])]),
            ]);
        }
        let caution = "This is what the ledger says. No test was run for it.";
        Page { title: self.title(), caution, tone: Tone::Plain, lead: blocks, rest: Vec::new() }
            .render(Format::Html)
    }

    fn title(&self) -> String {
        let attacks: usize = self.fixes.iter().map(|fix| fix.stopped as usize).sum();
        let plural = |count: usize, ending: &'static str| if count == 1 { "" } else { ending };
        format!(
            "The defense {} remembers {attacks} attack{}, from {} fix{}",
            self.defense,
            plural(attacks, "s"),
            self.fixes.len(),
            plural(self.fixes.len(), "es")
        )
    }

    fn lists(&self) -> [(&'static str, Vec<String>); 5] {
        let reasons = |list: &BTreeMap<Text, Text>| {
            list.iter().map(|(name, reason)| format!("{name}: {reason}")).collect()
        };
        let failing = |are_attacks: bool| {
            let rates = self.rates.iter().filter(|rate| rate.holds_attacks == are_attacks);
            rates.flat_map(|rate| first_of(&rate.open, rate.after.failing)).collect()
        };
        [
            ("Open attacks", reasons(&self.open_attacks)),
            ("Known to fail", reasons(&self.known_failing)),
            ("Still open", failing(true)),
            ("False alarms and other failures", failing(false)),
            ("Retired", reasons(&self.retired)),
        ]
    }
}

fn rate_line(rate: &Rate) -> String {
    format!(
        "{}: {} {}",
        rate.suite,
        share(rate.after, rate.holds_attacks),
        if rate.holds_attacks { "stopped" } else { "failing" }
    )
}

/// Lists the first names, and counts the rest of `all`.
fn first_of(names: &[Text], all: u64) -> Vec<String> {
    let mut shown =
        Vec::from_iter(names.iter().take(MAX_ATTACKS_OF_A_FIX).map(ToString::to_string));
    let more = all.saturating_sub(shown.len() as u64);
    shown.extend((more > 0).then(|| {
        if names.is_empty() { format!("{more} in all") } else { format!("and {more} more") }
    }));
    shown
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
        self.rates
            .iter()
            .try_for_each(|rate| writeln!(formatter, "  {}", inert(&rate_line(rate))))?;
        for fix in &self.fixes {
            let origin = fix.origin.as_ref().map_or("not committed yet".into(), |origin| {
                format!("{} {}", origin.date, origin.commit)
            });
            writeln!(formatter, "\n{origin}: {}", inert(&fix.title()))?;
            first_of(&fix.attacks, fix.stopped)
                .iter()
                .try_for_each(|name| writeln!(formatter, "  - {}", inert(name)))?;
        }
        for (heading, lines) in self.lists().into_iter().filter(|(_, lines)| !lines.is_empty()) {
            writeln!(formatter, "\n{heading}:")?;
            lines.iter().try_for_each(|line| writeln!(formatter, "  - {}", inert(line)))?;
        }
        Ok(())
    }
}
