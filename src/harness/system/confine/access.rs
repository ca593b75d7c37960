//! What a run may reach.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// Each path stands for all that is under it. Whatever is not here is denied.
#[derive(Default, Serialize, Deserialize)]
pub struct Access {
    pub(super) list: Vec<OsString>,
    pub(super) read: Vec<OsString>,
    pub(super) write: Vec<OsString>,
    pub has_network: bool,
    /// With these, the run gets namespaces.
    pub mounts: Option<Mounts>,
}

/// Each pair is a file or folder of the user's, and a place of the run's own at which it is shown.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Mounts {
    pub read_only: Vec<(OsString, OsString)>,
    /// Each of the folder's entries with these names is read-only, in a folder that is kept in memory.
    pub spread: Vec<(OsString, OsString, Vec<OsString>)>,
    /// What the run writes there stays in its own place.
    pub underneath: Vec<(OsString, OsString)>,
    /// The folder that the run starts in is shown at a second place too, and the run starts there.
    pub moved: Option<(OsString, OsString)>,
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
fn allow(allowed: &mut Vec<OsString>, given: &Path, hidden: &[PathBuf]) {
    let Ok(real) = given.canonicalize() else { return };
    let holds_hidden = |path: &Path| hidden.iter().any(|hidden| hidden.starts_with(path));
    // The run may know it by this name, which a folder of its own would otherwise cover.
    allowed.extend((real != given && !holds_hidden(&real)).then(|| given.into()));
    let mut pending = vec![real];
    while let Some(path) = pending.pop() {
        if !holds_hidden(&path) {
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
