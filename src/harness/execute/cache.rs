//! The cache of results, keyed by everything that can change them.

use std::collections::BTreeSet;
use std::env;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use immune_forge::Digest;
use immune_forge::change::{Results, digest};
use serde::{Deserialize, Serialize};

use super::environment::{Environment, Reach};
use crate::settings::SuiteSettings;

/// A program's file may stay the same while what it starts does not, as with pyenv and rustup.
const PROBES: [(&str, &[&str]); 7] = [
    ("cargo", &["rustc", "-vV"]),
    ("cmake", &["cc", "--version"]),
    ("go", &["go", "version"]),
    ("mvn", &["java", "-version"]),
    ("node", &["node", "--version"]),
    ("pytest", &["python3", "-c", PYTHON_PACKAGES]),
    ("python", &["python3", "-c", PYTHON_PACKAGES]),
];
/// Installing or removing a package changes the time of the folder that it is in.
const PYTHON_PACKAGES: &str =
    "import os, sys; print([(p, os.stat(p).st_mtime_ns) for p in sys.path if os.path.isdir(p)])";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Timed {
    pub results: Results,
    pub time: Duration,
    /// It is of the base, and was made where no other version had run.
    pub is_of_base_alone: bool,
}

pub struct Cache {
    pub folder: PathBuf,
}

impl Cache {
    pub fn get(&self, key: Digest) -> Option<Timed> {
        let path = self.folder.join(key.as_str());
        let timed = serde_json::from_slice(&fs::read(&path).ok()?).ok()?;
        // What was used last is the last to be removed.
        let _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
        Some(timed)
    }

    /// A result that cannot be cached is only made again. Half of one does not parse.
    pub fn put(&self, key: Digest, timed: &Timed) {
        let _ =
            serde_json::to_vec(timed).map(|json| fs::write(self.folder.join(key.as_str()), json));
    }
}

/// Stands for this program, the environment, and each program that the suite's command names.
pub fn tools_stamp(
    suite: &SuiteSettings,
    own_programs: Option<&Path>,
    environment: &Environment,
) -> Digest {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders: Vec<_> =
        own_programs.map(Path::to_owned).into_iter().chain(env::split_paths(&path)).collect();
    let words: BTreeSet<_> = suite.script.words().collect();
    let programs = words.iter().filter_map(|word| {
        folders.iter().map(|folder| folder.join(word)).find(|program| program.is_file())
    });
    let files = programs.filter_map(|program| {
        let found = program.metadata().ok()?;
        Some(format!("{program:?} {} {} {}", found.len(), found.mtime(), found.mtime_nsec()))
    });
    let variables =
        environment.given(if suite.has_network { Reach::Network } else { Reach::Nothing });
    // In CI this program is downloaded anew each time, so its date says nothing.
    let own = (
        env!("CARGO_PKG_VERSION"),
        env::current_exe().and_then(fs::metadata).map(|found| found.len()).ok(),
    );
    let probes: BTreeSet<_> = PROBES
        .iter()
        .filter(|(start, _)| words.iter().any(|word| word.starts_with(start)))
        .map(|(_, probe)| *probe)
        .collect();
    // They run at the top of the system, where no file of the change can steer them.
    let answers = probes.into_iter().filter_map(|probe| {
        let (program, arguments) = probe.split_first()?;
        let done = Command::new(program)
            .args(arguments)
            .env("PATH", env::join_paths(&folders).ok()?)
            .current_dir("/")
            .output()
            .ok()?;
        Some([done.stdout, done.stderr].concat())
    });
    digest(
        format!("{:?}", (own, Vec::from_iter(files), variables, Vec::from_iter(answers)))
            .as_bytes(),
    )
}
