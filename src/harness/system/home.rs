//! The harness's own folder, for copies and the cache. Only the user can read it.

use std::env;
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use anyhow::{Context, Result};
use rustix::process::geteuid;
use walkdir::WalkDir;

const MAX_RESULT_BYTES: u64 = 256 << 20;
const MAX_FOLDER_BYTES: u64 = 8 << 30;
const TEMPORARY: &str = "once";

pub struct Home {
    pub root: PathBuf,
}

/// A folder that no other process is using. Its lock lies beside it, and holds its size.
pub struct Lease {
    pub folder: PathBuf,
    lock: File,
}

pub fn user_cache() -> Option<PathBuf> {
    let usual = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
    let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    chosen.or_else(|| Some(env::home_dir()?.join(usual)))
}

/// Removes a file or a folder, even if a test has taken away the right to. It follows no link.
pub fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Ok(found) if found.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            Command::new("chmod").args(["-R", "u+rwX"]).arg(path).output()?;
            fs::remove_dir_all(path)
        }),
        _ => fs::remove_file(path),
    }
}

impl Home {
    /// Tools look upward for their settings, so the folder must not lie in the `repository`. Some
    /// leave out every file under a folder whose name starts with a dot, as `~/.cache` does.
    pub fn open(repository: &Path) -> Result<Self> {
        let own_name = format!("immune-harness-{}", geteuid().as_raw());
        let in_cache = user_cache().map(|cache| cache.join("immune-harness"));
        let places = in_cache.into_iter().chain(
            ["/var/tmp".into(), env::temp_dir(), "/tmp".into()].map(|top| top.join(&own_name)),
        );
        let is_fit = |place: &PathBuf| {
            !place.starts_with(repository)
                && !place.iter().any(|name| name.as_encoded_bytes().starts_with(b"."))
        };
        let mut usable = places.filter(is_fit).filter_map(|place| {
            DirBuilder::new().recursive(true).mode(0o700).create(place.join("results")).ok()?;
            let (root, found) = (place.canonicalize().ok()?, place.symlink_metadata().ok()?);
            let is_private = found.uid() == geteuid().as_raw()
                && (found.is_symlink() || found.mode() & 0o077 == 0);
            (is_private && is_fit(&root)).then_some(root)
        });
        let home = Self {
            root: usable.next().context(
                "could not make a private folder outside the repository; set XDG_CACHE_HOME",
            )?,
        };
        fs::create_dir_all(home.place_of_runs())?;
        // A process that was killed has left its folders.
        home.idle_leases().filter(Lease::is_temporary).for_each(drop);
        Ok(home)
    }

    pub fn results(&self) -> PathBuf {
        self.root.join("results")
    }

    /// It stays empty. With namespaces, each run has its own copy mounted here.
    pub fn place_of_runs(&self) -> PathBuf {
        self.root.join("run")
    }

    /// Gives a folder that was last used under this name, with all that was left in it.
    pub fn lease(&self, name: &str) -> Result<Lease> {
        for number in 0.. {
            let folder = self.root.join(format!("{name}-{number}"));
            if let Some(lease) = Lease::take(&folder)
                .with_context(|| format!("could not use {}", folder.display()))?
            {
                fs::create_dir_all(&lease.folder)?;
                return Ok(lease);
            }
        }
        anyhow::bail!("every folder is in use")
    }

    /// Gives an empty folder, which is removed with the lease.
    pub fn lease_temporary(&self) -> Result<Lease> {
        self.lease(&format!("{TEMPORARY}-{}", std::process::id()))
    }

    fn idle_leases(&self) -> impl Iterator<Item = Lease> {
        let paths =
            fs::read_dir(&self.root).into_iter().flatten().flatten().map(|entry| entry.path());
        let locks = paths.filter(|path| path.extension().is_some_and(|ending| ending == "lock"));
        locks.filter_map(|lock| Lease::take(&lock.with_extension("")).ok()?)
    }

    /// Removes what has gone unused for longest, until the rest is within the limits.
    pub fn trim(&self) {
        let results = fs::read_dir(self.results()).into_iter().flatten().flatten();
        let results = results.filter_map(|entry| {
            let found = entry.metadata().ok()?;
            Some((found.modified().ok()?, found.blocks() * 512, entry.path()))
        });
        for result in beyond(results, MAX_RESULT_BYTES) {
            let _ = remove(&result);
        }
        let folders = self.idle_leases().filter_map(|lease| {
            let size = io::read_to_string(&lease.lock).ok()?.parse().unwrap_or(0);
            Some((lease.lock.metadata().ok()?.modified().ok()?, size, lease))
        });
        beyond(folders, MAX_FOLDER_BYTES).for_each(|lease| lease.give_up());
    }
}

/// Of things with their times of use and their sizes, gives those that `room` cannot hold.
fn beyond<T>(
    things: impl Iterator<Item = (SystemTime, u64, T)>,
    mut room: u64,
) -> impl Iterator<Item = T> {
    let mut things: Vec<_> = things.collect();
    things.sort_by_key(|(used, ..)| std::cmp::Reverse(*used));
    things.into_iter().filter_map(move |(_, size, thing)| match room.checked_sub(size) {
        Some(left) => {
            room = left;
            None
        }
        None => Some(thing),
    })
}

impl Lease {
    fn take(folder: &Path) -> io::Result<Option<Self>> {
        let path = folder.with_extension("lock");
        let lock =
            File::options().read(true).write(true).create(true).truncate(false).open(&path)?;
        match lock.try_lock() {
            Err(fs::TryLockError::WouldBlock) => return Ok(None),
            taken => taken?,
        }
        // Its last holder may have removed the lock just as it was opened.
        Ok((lock.metadata()?.nlink() > 0).then(|| Self { folder: folder.to_owned(), lock }))
    }

    pub fn is_temporary(&self) -> bool {
        self.folder
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(TEMPORARY.as_bytes()))
    }

    pub fn record_size(&self) {
        let files = WalkDir::new(&self.folder).into_iter().flatten();
        let size: u64 = files
            .filter_map(|file| Some(file.path().symlink_metadata().ok()?.blocks() * 512))
            .sum();
        let _ = fs::write(self.folder.with_extension("lock"), size.to_string());
    }

    fn give_up(&self) {
        let _ = remove(&self.folder).and_then(|()| remove(&self.folder.with_extension("lock")));
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if self.is_temporary() {
            self.give_up();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn what_was_used_last_is_kept() {
        let things = [(1, 4, "oldest"), (4, 11, "too large"), (3, 6, "newest"), (2, 4, "newer")];
        let timed = things.map(|(used, size, name)| {
            (SystemTime::UNIX_EPOCH + Duration::from_secs(used), size, name)
        });
        assert_eq!(Vec::from_iter(beyond(timed.into_iter(), 10)), ["too large", "oldest"]);
    }
}
