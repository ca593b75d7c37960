//! Reads what the programs in `reporters/` write: one JSON object a line.
//!
//! The runners' own reports hide retries and expected failures, and Node's names no file.

use std::collections::BTreeMap;

use immune_forge::change::{Fingerprint, Observed, Outcome, Results, TroubleKind};
use serde::Deserialize;

use super::ended::Ended;
use super::exactly;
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
        /// The title that an earlier release gave it, if that was another.
        #[serde(default)]
        formerly: Option<String>,
    },
    End {},
}

/// Tests of one name in one file are told apart as `name`, `name #2` and so on. A title may end
/// in that way by itself, so this gives the name both with such an ending and without.
pub fn readings(name: &str) -> impl Iterator<Item = &str> {
    let ordinal = name.rsplit_once(" #").filter(|(_, ordinal)| ordinal.parse::<u32>().is_ok());
    [name].into_iter().chain(ordinal.map(|(name, _)| name))
}

/// Gives a regular expression for any of these texts, whole.
pub fn any_of<'t>(texts: impl Iterator<Item = &'t str>) -> String {
    Vec::from_iter(texts.map(exactly)).join("|")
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

fn numbered(name: String, counts: &mut BTreeMap<String, usize>) -> String {
    match counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1) {
        1 => name,
        count => format!("{name} #{count}"),
    }
}

pub fn results(events: Vec<Event>, ended: &Ended<'_>, formerly: Formerly) -> Results {
    let (mut results, mut traces, mut counts) =
        (Results::default(), BTreeMap::new(), BTreeMap::new());
    let mut is_whole = false;
    for event in events {
        is_whole = matches!(event, Event::End {});
        let Event::Test { file, titles, attempts, message, stack, formerly: title } = event else {
            continue;
        };
        let name = match titles.is_empty() {
            true => numbered(file.clone(), &mut counts),
            false => numbered(format!("{file}::{}", titles.join(DIVIDER)), &mut counts),
        };
        let former_name = title.map(|title| numbered(format!("{file}::{title}"), &mut counts));
        let aliases = former_name.map(|name| Fingerprint::of(&(FAMILY, name)));
        let aliases = Vec::from_iter(aliases.into_iter().chain(formerly(&file, &titles)));
        for outcome in attempts {
            let mut observed = Observed::new(&name, Fingerprint::of(&(FAMILY, &name)), outcome);
            (observed.aliases, observed.message) = (aliases.clone(), message.clone());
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
