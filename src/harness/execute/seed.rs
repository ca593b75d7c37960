//! A copy in which only a base's code has been built. Each new workplace starts as a copy of it.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::RwLock;

use anyhow::Result;
use immune_forge::Digest;

use super::workplace::{BUILT, Workplace};
use crate::system::home::{Lease, remove};

/// It is written last, and says what the seed was built with, and of which version.
const STAMP: &str = "stamp";

pub struct Seed(RwLock<Lease>);

/// The files keep their times, so a build tool sees only what a later checkout writes. Says whether
/// all was copied. If not, nothing is left.
fn copy(from: &Path, to: &Path) -> Result<bool> {
    let clear = || BUILT.iter().try_for_each(|name| remove(&to.join(name)));
    clear()?;
    let parts = BUILT.iter().map(|name| from.join(name)).filter(|part| part.exists());
    let is_copied = Command::new("cp").arg("-a").args(parts).arg(to).output()?.status.success();
    (!is_copied).then(clear).transpose()?;
    Ok(is_copied)
}

fn text_of(stamp: &[Digest]) -> String {
    stamp.iter().map(Digest::as_str).collect()
}

impl Seed {
    pub fn new(lease: Lease) -> Self {
        Self(RwLock::new(lease))
    }

    /// Whether its stamp starts so.
    pub fn is_of(&self, stamp: &[Digest]) -> bool {
        let own = self.0.read().ok().and_then(|it| fs::read_to_string(it.folder.join(STAMP)).ok());
        own.is_some_and(|own| own.starts_with(&text_of(stamp)))
    }

    /// Says whether there was a seed to put in the place of what the workplace held.
    pub fn plant(&self, workplace: &Workplace) -> Result<bool> {
        let lease = self.0.read().ok().filter(|lease| lease.folder.join(STAMP).exists());
        lease.map_or(Ok(false), |lease| copy(&lease.folder, workplace.top()))
    }

    /// Only a base's code may have run in the workplace.
    pub fn take_from(&self, workplace: &Workplace, stamp: &[Digest]) -> Result<()> {
        let Ok(lease) = self.0.write() else { return Ok(()) };
        remove(&lease.folder)?;
        fs::create_dir(&lease.folder)?;
        if copy(workplace.top(), &lease.folder)? {
            fs::write(lease.folder.join(STAMP), text_of(stamp))?;
        }
        lease.record_size();
        Ok(())
    }
}
