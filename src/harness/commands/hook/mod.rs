//! `hook`: the check, as a reminder to a coding agent that is about to stop.
//!
//! It answers by what it prints, and exits 0. A failure and an error of its own are treated alike:
//! the agent is sent back once, and then the user is told.

mod host;
mod notes;

use std::io::{self, IsTerminal};
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use immune_forge::Digest;
use immune_forge::change::{Commit, digest, inert};

use super::check::review;
use super::usage::Hook;
use crate::execute::Options;
use crate::git::{Ask, Repository, listing};
use crate::project::{Comparison, LEDGER};
use crate::settings;
use crate::system::interrupt;
use crate::system::output::{print, print_to_stderr};
use host::Event;
use notes::{Notes, Reminders};

/// An agent that changes the tree each time, and never mends it, is let go after this many.
const MAX_BLOCKS_IN_A_ROW: u32 = 3;

struct Problem {
    /// It is the same for the same problem with the same tree.
    key: Digest,
    text: String,
}

/// `options` holds the message instead, if the command line was wrong.
pub fn hook(options: Result<Hook, String>) -> Result<u8> {
    ensure!(
        !io::stdin().is_terminal(),
        "hook reads an agent's stop event on stdin; by hand, use `check`"
    );
    // An event that cannot be read still means that an agent stops, most likely in this folder.
    let event = Event(serde_json::from_reader(io::stdin()).unwrap_or_default());
    let given = options.as_ref().ok().and_then(|options| options.timeout);
    let limit = given.map_or(event.time_limit(), |seconds| Duration::from_secs(seconds.into()));
    interrupt::after(limit);

    let refusals = event
        .folders()
        .into_iter()
        .filter(|_| !event.is_aborted())
        .filter_map(|folder| refusal_of_git(&folder));
    let mut replies = Vec::from_iter(refusals.map(|text| (!event.follows_a_block(), text)));
    for repository in repositories(&event).iter().filter(|_| !event.is_aborted()) {
        let mut notes = Notes::read(repository);
        let examined = options
            .as_ref()
            .map_err(|usage| anyhow!("{}", usage.trim()))
            .and_then(|options| examine(repository, options, &mut notes));
        let problem = examined.unwrap_or_else(|error| {
            let cause = match interrupt::is_due() {
                true => format!(
                    "it did not finish within {} s. Run `immune-harness check` yourself.",
                    limit.as_secs()
                ),
                false => on_one_line(&error),
            };
            let text = format!("NOT CHECKED: {cause}\n");
            Some(Problem { key: digest(text.as_bytes()), text })
        });
        replies.extend(answer(&event, problem, repository, notes));
    }
    let (blocking, others): (Vec<_>, Vec<_>) = replies.into_iter().partition(|(blocks, _)| *blocks);
    let text: String = blocking.iter().chain(&others).map(|(_, text)| text.as_str()).collect();
    if !blocking.is_empty() {
        let advice = "Mend this without weakening any test. If it is intended, or you cannot mend it, stop and tell the owner what this says.";
        print(&format!("{}\n", event.block(&format!("immune-harness check: {text}{advice}"))))?;
    } else if !others.is_empty() {
        let message = format!(
            "immune-harness: the agent has stopped, but its work does not pass the check.\n{text}"
        );
        print_to_stderr(&message);
        print(&format!("{}\n", event.warn(&message)))?;
    } else {
        // Gemini CLI would take stderr for the reply if there were none.
        print(if event.needs_reply() { "{}\n" } else { "" })?;
    }
    Ok(0)
}

fn on_one_line(error: &anyhow::Error) -> String {
    inert(&Vec::from_iter(format!("{error:#}").split_whitespace()).join(" "))
}

/// git refuses a repository that is damaged, or that another user owns.
fn refusal_of_git(folder: &Path) -> Option<String> {
    let folder = folder.canonicalize().ok()?;
    let top = folder.ancestors().find(|folder| folder.join(".git").exists())?;
    let error = Repository::discover(&folder).err()?;
    let mut folders = folder
        .ancestors()
        .map(Path::to_owned)
        .chain(top.read_dir().ok()?.flatten().map(|entry| entry.path()));
    folders
        .any(|folder| folder.join(settings::FILE).exists())
        .then(|| format!("NOT CHECKED: {}\n", on_one_line(&error)))
}

/// Gives whether to send the agent back, and why.
fn answer(
    event: &Event,
    problem: Option<Problem>,
    repository: &Repository,
    mut notes: Notes,
) -> Option<(bool, String)> {
    let key = problem
        .as_ref()
        .map(|problem| digest(format!("{} {}", problem.key, event.session()).as_bytes()));
    let subagent = event.subagent();
    let reminders = notes.reminders_of(subagent.as_deref());
    let session = event.session();
    let so_far = if reminders.session == session { reminders.in_a_row } else { 0 };
    let blocks = key.is_some() && key != reminders.last && so_far < MAX_BLOCKS_IN_A_ROW;
    *reminders = Reminders { last: key, in_a_row: if blocks { so_far + 1 } else { 0 }, session };
    // What a subagent commits is still the main agent's to answer for.
    if !blocks && subagent.is_none() {
        notes.stop_at(repository.commit("HEAD"));
    }
    // With no notes, only the host can say that the agent has been sent back before.
    let may_block = notes.write(repository).is_ok() || !event.follows_a_block();
    problem.map(|problem| (blocks && may_block, problem.text))
}

/// Gives each repository around the agent that has, or once had, a project. The hook may be
/// installed for every repository, and most have none.
fn repositories(event: &Event) -> Vec<Repository> {
    let mut found = Vec::<Repository>::new();
    for folder in event.folders() {
        let start = folder.ancestors().find(|folder| folder.is_dir()).map(Path::to_owned);
        let around = std::iter::successors(
            start.and_then(|start| Repository::discover(&start).ok()),
            |inner| Repository::discover(inner.root.parent()?).ok(),
        );
        let nearest = around.into_iter().find(has_project);
        found.extend(nearest.filter(|new| found.iter().all(|known| known.root != new.root)));
    }
    found
}

fn has_project(repository: &Repository) -> bool {
    let anywhere = format!(":(glob)**/{}", settings::FILE);
    let says_so =
        |question: &[&str]| repository.git(question).text().is_ok_and(|answer| !answer.is_empty());
    repository.root.join(settings::FILE).exists()
        || says_so(&["ls-files", "--cached", "--others", "--exclude-standard", "--", &anywhere])
        || says_so(&["log", "-1", "--format=%H", "--since=1.week", "--", &anywhere])
}

fn examine(repository: &Repository, options: &Hook, notes: &mut Notes) -> Result<Option<Problem>> {
    let base = match options.running.base.as_deref() {
        None if repository.targets()?.is_empty() => before_own_commits(repository, notes)?,
        given => repository.base(given)?,
    };
    let comparison = Comparison::new(Repository::discover(&repository.root)?, Some(base))?;
    if !comparison.has_project() {
        return Ok(None);
    }
    let files = listing(comparison.files.new.iter().map(|(path, entry)| (path.as_path(), entry)));
    let key = digest(&[comparison.base.id().as_bytes(), &files].concat());
    let text = match notes.review_of(key) {
        Some(known) => known,
        None => {
            let account = review(
                &comparison,
                None,
                &Options { keeps_logs: false, ..options.running.options() },
            )?;
            let text = (account.exit_code() != 0).then(|| account.to_string());
            notes.add_review(key, text.clone());
            text
        }
    };
    Ok(text.map(|text| Problem { key, text }))
}

/// On a main branch with no remote, a commit would become the base of its own check.
fn before_own_commits(repository: &Repository, notes: &Notes) -> Result<Commit> {
    let head = repository.base(None)?;
    if let Some(last_stop) =
        notes.last_stop().filter(|commit| repository.is_ancestor(commit, &head))
    {
        return Ok(last_stop);
    }
    // At the first stop nothing says where the agent began, but a ledger never shrinks by itself.
    let records = [LEDGER, settings::FILE].map(|name| format!(":(glob)**/{name}"));
    let latest =
        repository.git(&["log", "-1", "--format=%H", "--numstat", "--"]).args(records).text()?;
    let loses_lines = |line: &str| {
        line.ends_with(LEDGER) && line.split('\t').nth(1).is_some_and(|removed| removed != "0")
    };
    let parent = latest
        .lines()
        .next()
        .filter(|_| latest.lines().any(loses_lines))
        .and_then(|commit| repository.commit(&format!("{commit}^")));
    Ok(parent.unwrap_or(head))
}
