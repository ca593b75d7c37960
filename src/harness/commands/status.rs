//! `status`: what the project remembers, and why.

use anyhow::Result;
use immune_forge::change::{self, Dated, Era, OldNew, Records, Stored};

use super::usage::Status;
use crate::project::{Comparison, Project, ProjectFiles};
use crate::settings::{self, Settings};
use crate::system::output::print;

pub fn status(options: &Status) -> Result<()> {
    let comparison = Comparison::here(Some("HEAD"))?;
    let (project, repository) =
        (Project::open(&comparison, comparison.nearest_project()?)?, comparison.repository());
    // Nothing is decided here, so the settings are shown as they are now.
    let edited = comparison
        .files
        .new
        .get(&project.folder.join(settings::FILE))
        .map(|entry| Settings::parse(&comparison.store.read(entry)?))
        .transpose()?;
    let records = Records::open(OldNew { old: &Stored::default(), new: &project.stored()? })?;
    let origins = project.history(Era::Base)?;
    let status = change::Status::new(
        &edited.as_ref().unwrap_or(&project.settings).policy,
        &records,
        ProjectFiles::new(&project, &comparison.files.new).attacks(),
        &mut |mark| anyhow::Ok(origins.of(mark)?.into_iter().next()),
        &|commit| Some(Dated { date: repository.date(&commit)?, commit }),
    )?;
    print(&match options.format.as_deref() {
        Some("html") => status.to_html(),
        _ if options.json => status.to_json(),
        _ => status.to_string(),
    })
}
