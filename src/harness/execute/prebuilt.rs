//! Runs a package's build script once for each version of the code, and gives later runs its output.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::{Result, anyhow};
use immune_forge::Digest;

use super::links::Links;
use super::order::Order;
use super::workplace::Workplace;
use crate::project::Project;
use crate::runners::looks_like_test;

const MAX_BYTES: usize = 256 << 20;

/// Each file that the script wrote, with its content and mode.
type Output = Vec<(PathBuf, Vec<u8>, u32)>;

/// What is known of one script on one version.
#[derive(Default)]
enum Build {
    #[default]
    NotRun,
    /// With a commit, it built the tests too, and so serves only that one.
    Shared(Output, Option<String>),
    /// Its output cannot be moved to another copy.
    Bound,
}

type Key = (String, Digest);

#[derive(Default)]
pub struct Prebuilt(Mutex<BTreeMap<Key, Arc<Mutex<Build>>>>);

impl Prebuilt {
    /// Says whether the copy now holds the script's output. If not, the run must build by itself.
    pub fn provide(
        &self,
        script: &str,
        order: &Order,
        workplace: &Workplace,
        run_script: impl FnOnce() -> Result<bool>,
        read_output: impl FnOnce() -> Option<Output>,
    ) -> Result<bool> {
        let key = (script.to_owned(), order.sources);
        let slot = self
            .0
            .lock()
            .map_err(|_| anyhow!("a build has failed"))?
            .entry(key)
            .or_default()
            .clone();
        let mut build = slot.lock().map_err(|_| anyhow!("a build has failed"))?;
        match &*build {
            Build::Shared(output, commit)
                if commit.as_ref().is_none_or(|commit| *commit == order.commit) =>
            {
                output.iter().try_for_each(|(path, content, mode)| {
                    workplace.put(path, Some((content, *mode)))
                })?;
                Ok(true)
            }
            Build::Shared(..) | Build::Bound => Ok(false),
            Build::NotRun => {
                let is_built = run_script()?;
                *build = read_output().filter(|_| is_built).map_or(Build::Bound, |output| {
                    let has_tests =
                        output.iter().any(|(path, ..)| looks_like_test(&path.to_string_lossy()));
                    Build::Shared(output, has_tests.then(|| order.commit.clone()))
                });
                Ok(is_built)
            }
        }
    }
}

/// Gives what a script wrote, if it can be moved to another copy.
pub fn output(
    project: &Project<'_>,
    workplace: &Workplace,
    all_links: &[&Links],
) -> Option<Output> {
    let (copy, mut room) = (&workplace.copy, MAX_BYTES);
    let written = workplace.written(project).ok()?;
    let is_tools = |path: &PathBuf| {
        all_links.iter().any(|links| links.is_linked(path))
            || path.iter().any(|part| part == ".cache")
    };
    let files = written.into_iter().filter(|path| !is_tools(path)).map(|path| {
        let found = copy.join(&path).symlink_metadata().ok().filter(|found| found.is_file())?;
        room = room.checked_sub(found.len() as usize)?;
        let content = workplace.is_inside(&path).then(|| fs::read(copy.join(&path)).ok())??;
        let names_copy =
            memchr::memmem::find(&content, copy.as_os_str().as_encoded_bytes()).is_some();
        (!names_copy).then(|| (path, content, found.permissions().mode()))
    });
    files.collect()
}
