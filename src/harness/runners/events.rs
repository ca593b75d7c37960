//! Reads what the programs in `reporters/` write: one JSON object a line.
//!
//! The runners' own reports hide retries and expected failures, and Node's names no file.

use std::collections::BTreeMap;

use immune_forge::change::{Fingerprint, Observed, Outcome, Results, TroubleKind};
use serde::Deserialize;

use super::ended::Ended;
use super::failure::{Trace, from_first, mark_missing_names};

/// It stands between the titles of a test's suites and its own.
pub const DIVIDER: &str = " > ";

/// Ledgers hold fingerprints with this word in them, whatever the language.
const FAMILY: &str = "javascript";
const MAX_ERROR_BYTES: usize = 2000;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Event {
    Start {},
    /// With no titles, it stands for its file.
    Test {
        file: String,
        titles: Vec<String>,
        attempts: Vec<Outcome>,
        message: String,
        stack: String,
    },
    End {},
}

/// Tests of one name in one file are told apart as `name`, `name #2` and so on.
pub fn without_ordinal(name: &str) -> &str {
    name.rsplit_once(" #")
        .filter(|(_, ordinal)| ordinal.parse::<u32>().is_ok())
        .map_or(name, |(name, _)| name)
}

/// Gives the fingerprint that a test has in its runner's own report, which a ledger may hold.
type Formerly = fn(&str, &[String]) -> Option<Fingerprint>;

pub fn read(ended: &Ended<'_>, formerly: Formerly) -> Results {
    // Some runners load every file before they start their reporter.
    let is_named = |word: &str| ["Error", "Exception"].iter().any(|kind| word.contains(kind));
    // Node first prints the line of source that threw, which may be a whole minified file.
    let is_error = |line: &str| line.len() < MAX_ERROR_BYTES && is_named(line);
    if let Some(error) =
        from_first(ended.log, is_error).filter(|_| ended.report.is_empty() && ended.exit_code == 1)
    {
        return Results::troubled(TroubleKind::Unbuilt, error);
    }
    let lines = ended.report.split(|byte| *byte == b'\n').filter(|line| !line.is_empty());
    match lines.map(serde_json::from_slice).collect() {
        Ok(events) => results(events, ended, formerly),
        Err(_) => ended.without_report(),
    }
}

pub fn results(events: Vec<Event>, ended: &Ended<'_>, formerly: Formerly) -> Results {
    let (mut results, mut traces, mut counts) =
        (Results::default(), BTreeMap::new(), BTreeMap::new());
    let mut is_whole = false;
    for event in events {
        is_whole = matches!(event, Event::End {});
        let Event::Test { file, titles, attempts, message, stack } = event else { continue };
        let mut name = if titles.is_empty() {
            file.clone()
        } else {
            format!("{file}::{}", titles.join(DIVIDER))
        };
        let count = counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        name.extend((*count > 1).then(|| format!(" #{count}")));
        for outcome in attempts {
            let mut observed = Observed::new(&name, Fingerprint::of(&(FAMILY, &name)), outcome);
            (observed.aliases, observed.message) =
                (Vec::from_iter(formerly(&file, &titles)), message.clone());
            traces.extend(
                (!stack.is_empty()).then(|| (observed.name.to_string(), Trace(stack.clone()))),
            );
            results.add(observed);
        }
    }
    mark_missing_names(&mut results, &traces, ended.is_code);
    if !is_whole || (ended.exit_code != 0 && !results.has_failures()) {
        results.join(ended.without_report());
    }
    results
}
