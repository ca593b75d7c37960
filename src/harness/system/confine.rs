//! Keeps a run to the files that it needs, with Linux's Landlock.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use kernel::{is_available, restrict_this_thread};

/// Each path stands for all that is under it. Whatever is not here is denied.
#[derive(Default, Serialize, Deserialize)]
pub struct Access {
    list: Vec<OsString>,
    read: Vec<OsString>,
    write: Vec<OsString>,
}

impl Access {
    pub fn list(&mut self, path: &Path, hidden: &[PathBuf]) {
        allow(&mut self.list, path, hidden);
        self.list.retain(|path| Path::new(path).is_dir());
    }

    pub fn read(&mut self, path: &Path, hidden: &[PathBuf]) {
        allow(&mut self.read, path, hidden);
    }

    pub fn write(&mut self, path: &Path, hidden: &[PathBuf]) {
        allow(&mut self.write, path, hidden);
    }
}

/// Landlock's rules only allow. To hide a folder, each sibling of it and of its ancestors is allowed.
fn allow(allowed: &mut Vec<OsString>, path: &Path, hidden: &[PathBuf]) {
    let mut pending = Vec::from_iter(path.canonicalize());
    while let Some(path) = pending.pop() {
        if !hidden.iter().any(|hidden| hidden.starts_with(&path)) {
            allowed.push(path.into());
        } else if !hidden.contains(&path) {
            // A rule on a link would be a rule on its target, which has a rule of its own.
            let entries = fs::read_dir(path).into_iter().flatten().flatten();
            let own =
                entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
            pending.extend(own.map(|entry| entry.path()));
        }
    }
}

#[cfg(target_os = "linux")]
mod kernel {
    use anyhow::Result;
    use landlock::{ABI, Access as _, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr};
    use landlock::{RulesetCreated, RulesetCreatedAttr, Scope, path_beneath_rules};

    /// This came with Linux 6.2. Under earlier versions a run could still truncate any file.
    const VERSION: ABI = ABI::V3;

    fn ruleset() -> Result<RulesetCreated> {
        let files = Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::from_all(VERSION))?;
        Ok(files.set_compatibility(CompatLevel::BestEffort).scope(Scope::Signal)?.create()?)
    }

    pub fn is_available() -> bool {
        ruleset().is_ok()
    }

    /// Whatever the thread starts is restricted too.
    pub fn restrict_this_thread(access: &super::Access) -> Result<()> {
        ruleset()?
            .add_rules(path_beneath_rules(&access.list, AccessFs::ReadDir))?
            .add_rules(path_beneath_rules(&access.read, AccessFs::from_read(VERSION)))?
            .add_rules(path_beneath_rules(&access.write, AccessFs::from_all(VERSION)))?
            .restrict_self()?;
        Ok(())
    }
}

#[cfg(not(target_os = "linux"))]
mod kernel {
    pub fn is_available() -> bool {
        false
    }

    pub fn restrict_this_thread(_: &super::Access) -> anyhow::Result<()> {
        anyhow::bail!("this system cannot confine a run")
    }
}
