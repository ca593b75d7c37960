//! What the commands that run tests do first.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use immune_forge::change::{SettingsEdit, SuiteKind, Trust};

use super::usage::{HeldOut, Running};
use crate::execute::Options;
use crate::project::{Comparison, Project, Terms};
use crate::system::output::note;

impl Running {
    pub fn options(&self) -> Options {
        let jobs =
            self.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from);
        Options {
            trust: if self.no_cache { Trust::Nothing } else { Trust::All },
            is_approved: false,
            keeps_logs: true,
            is_verbose: self.debug,
            jobs,
        }
    }
}

impl HeldOut {
    pub fn given(&self) -> Option<&Path> {
        self.held_out.as_deref()
    }

    pub fn refuse_if_idle<'p>(
        &self,
        mut projects: impl Iterator<Item = &'p Project<'p>>,
    ) -> Result<()> {
        let is_used = self.held_out.is_none()
            || projects.any(|project| project.settings.has(SuiteKind::HeldOut));
        ensure!(
            is_used,
            "--held-out was given, but immune.toml has no suite with `held-out = true`"
        );
        Ok(())
    }
}

/// Opens the project that the user is in, for a command that writes to its ledger.
pub fn open_nearest<'p>(
    comparison: &'p Comparison,
    held_out: &HeldOut,
    own_terms: Option<Terms>,
) -> Result<Project<'p>> {
    let mut project = Project::open(comparison, comparison.nearest_project()?)?;
    if let Some(terms) = own_terms {
        project = project.under_its_own_settings(terms)?;
    }
    project.take_held_out(held_out.given())?;
    held_out.refuse_if_idle([&project].into_iter())?;
    announce(&project);
    Ok(project)
}

pub fn announce(project: &Project<'_>) {
    let what = if project.folder.as_os_str().is_empty() {
        "the working tree".into()
    } else {
        project.folder.to_string_lossy()
    };
    note(format_args!("comparing {what} with {}", project.comparison.base));
    match &project.settings_edit {
        SettingsEdit::None => {}
        SettingsEdit::Added => note("the base has no immune.toml, so the working tree's is used"),
        SettingsEdit::Changed(proposed) if proposed.are_in_force => {
            note("the change's tests run by its own immune.toml")
        }
        SettingsEdit::Changed(_) => {
            note("immune.toml has changed, and a change cannot set its own terms")
        }
    }
}

/// Writes a file that is not there yet, with its folders.
pub fn create(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let write = || {
        path.parent().map(fs::create_dir_all).transpose()?;
        File::create_new(path)?.write_all(content.as_ref())
    };
    write().with_context(|| format!("could not write {}", path.display()))
}
