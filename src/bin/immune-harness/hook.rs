//! The stop hook of Claude Code and Cursor.
//!
//! It blocks by what it prints, and always exits 0, so none of its own errors can trap an agent.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use immune_forge::change::digest;
use serde::Deserialize;
use serde_json::json;

use crate::git::Repository;
use crate::output::print;
use crate::project::Project;
use crate::usage::Base;
use crate::{commands, ledger_file, settings};

#[derive(Deserialize)]
struct Event {
    /// Claude Code gives the agent's own folder, which may be a worktree.
    cwd: Option<PathBuf>,
    /// Only Cursor gives this and the next two.
    workspace_roots: Option<Vec<PathBuf>>,
    status: Option<String>,
    loop_count: Option<u64>,
}

pub fn hook(options: &Base) -> Result<()> {
    ensure!(
        !io::stdin().is_terminal(),
        "hook reads an agent's stop event on stdin; by hand, use `check`"
    );
    let event: Event =
        serde_json::from_reader(io::stdin()).context("expected a stop event as JSON on stdin")?;
    // The user stopped the agent, or it failed, and neither calls for more work.
    if event.status.as_ref().is_some_and(|status| status != "completed") {
        return Ok(());
    }
    let folder = event.cwd.or(event.workspace_roots.and_then(|roots| roots.into_iter().next()));
    let Ok(repository) = Repository::discover(&folder.unwrap_or_else(|| ".".into())) else {
        return Ok(());
    };
    // The hook may be installed for every project, and most have no settings.
    if !repository.root.join(settings::FILE).exists()
        && !repository.has_ever_tracked(settings::FILE)
    {
        return Ok(());
    }

    let (project, ledger) =
        (Project::open(&repository, options.base.as_deref())?, ledger_file::read(&repository)?);
    let state = digest(
        format!("{:?}", (project.change.code, project.change.exam, digest(&ledger))).as_bytes(),
    );
    let reviewed_states = repository.own_folder()?.join("reviewed");
    if fs::read_to_string(&reviewed_states).is_ok_and(|states| states.contains(state.as_str())) {
        return Ok(());
    }
    let review = commands::review(&project, &ledger, false, None)?;
    writeln!(File::options().create(true).append(true).open(reviewed_states)?, "{state}")?;
    if review.passes() {
        return Ok(());
    }

    let reason = format!(
        "immune-harness check: {review}Mend this without weakening any test. If it is intended, or you cannot mend it, stop and tell the owner what this says."
    );
    let is_cursor = event.status.is_some() || event.loop_count.is_some();
    let answer = if is_cursor {
        json!({ "followup_message": reason })
    } else {
        json!({ "decision": "block", "reason": reason })
    };
    print(&format!("{answer}\n"))
}
