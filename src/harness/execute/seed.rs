//! What the base's code alone has built. Each new workplace starts from a copy of it.
//!
//! This is only for tools that check every input, and that do not mind their folder being moved.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::RwLock;

use anyhow::{Result, ensure};
use immune_forge::Digest;

use super::workplace::Workplace;
use crate::project::Project;
use crate::system::home::{Lease, remove};

/// It is written last, and stands for the dependencies and the tools that were built with.
const STAMP: &str = "stamp";

pub struct Seed(RwLock<Lease>);

fn built_folders(project: &Project<'_>, workplace: &Workplace) -> Vec<PathBuf> {
    let own = project.build_folders.iter().map(|folder| workplace.copy.join(folder));
    own.chain([workplace.go_cache.clone()]).collect()
}

/// The files keep their times, which are all older than those of a new checkout.
fn copy(from: &Path, to: &Path) -> Result<()> {
    remove(to)?;
    if from.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        to.parent().map(fs::create_dir_all).transpose()?;
        let is_copied = Command::new("cp").arg("-a").args([from, to]).output()?.status.success();
        ensure!(is_copied || remove(to).is_ok(), "could not copy {}", from.display());
    }
    Ok(())
}

impl Seed {
    pub fn new(lease: Lease) -> Self {
        Self(RwLock::new(lease))
    }

    pub fn is_of(&self, stamp: Digest) -> bool {
        self.0.read().is_ok_and(|lease| {
            fs::read(lease.folder.join(STAMP)).is_ok_and(|own| own == stamp.as_str().as_bytes())
        })
    }

    /// The workplace must be new.
    pub fn plant(&self, project: &Project<'_>, workplace: &Workplace) -> Result<()> {
        let Some(lease) = self.0.read().ok().filter(|lease| lease.folder.join(STAMP).exists())
        else {
            return Ok(());
        };
        let mut folders = built_folders(project, workplace).into_iter().enumerate();
        folders
            .try_for_each(|(number, folder)| copy(&lease.folder.join(number.to_string()), &folder))
    }

    /// Only the base's code may have run in the workplace.
    pub fn take_from(
        &self,
        project: &Project<'_>,
        workplace: &Workplace,
        stamp: Digest,
    ) -> Result<()> {
        let Ok(lease) = self.0.write() else { return Ok(()) };
        remove(&lease.folder.join(STAMP))?;
        for (number, folder) in built_folders(project, workplace).iter().enumerate() {
            copy(folder, &lease.folder.join(number.to_string()))?;
        }
        fs::write(lease.folder.join(STAMP), stamp.as_str())?;
        lease.record_size();
        Ok(())
    }
}
