//! Says what must go from the cached build folders, so that no stale build is tested.
//!
//! A build tool is trusted only with the edits that its compiler tracks. Whether it sees any other,
//! as of a file that a generator reads, depends on how carefully the project's build is written.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use immune_forge::Digest;
use immune_forge::change::digest;
use walkdir::WalkDir;

use crate::project::Project;
use crate::runners::{self, Build};
use crate::settings::{FILE, Part};
use crate::system::home::remove;

/// No build is taken to read these.
const DOCUMENTS: [&str; 3] = [".md", ".rst", FILE];
const HEADERS: [&str; 2] = [".h", ".hpp"];
const CMAKE_SCRIPTS: [&str; 2] = ["CMakeLists.txt", ".cmake"];
/// It keeps each option at the value that it first had, whatever its default is now.
const CMAKE_CACHE: &str = "CMakeCache.txt";
/// CTest makes this file as it starts, and so after the build.
const CTEST_LOG: &str = "Testing/Temporary/LastTest.log";

pub struct Builds<'b> {
    project: &'b Project<'b>,
    pub trust: Build,
    /// Stands for the commands, the programs and the environment that build.
    pub stamp: String,
}

/// A file that differs between the last run's commit and the next.
pub struct Edit<'e> {
    pub path: &'e str,
    pub is_removal: bool,
    pub is_addition: bool,
}

pub enum Stale {
    These(Vec<PathBuf>),
    /// What was built of the dependencies may stay, if each of the project's files is written anew.
    OwnOutput,
}

impl<'b> Builds<'b> {
    pub fn of(project: &'b Project<'b>, tools: impl Fn(usize) -> Option<Digest>) -> Option<Self> {
        let suites = project.settings.suites.iter();
        let known = suites.clone().filter(|suite| suite.runner.name() != runners::UNKNOWN.name());
        let trust = known.map(|suite| suite.runner.build()).max().unwrap_or(Build::MayGoStale);
        (!project.build_folders.is_empty()).then(|| {
            let stamps = suites
                .enumerate()
                .flat_map(|(position, suite)| tools(position).into_iter().chain([suite.digest]));
            let stamps: String = stamps.map(|stamp| stamp.as_str().to_owned()).collect();
            Self { project, trust, stamp: digest(stamps.as_bytes()).as_str().to_owned() }
        })
    }

    pub fn everything(&self) -> Stale {
        match self.trust {
            Build::Exact => Stale::OwnOutput,
            _ => Stale::These(self.project.build_folders.clone()),
        }
    }

    pub fn stale_after(&self, edits: &[Edit<'_>]) -> Stale {
        if !edits.iter().all(|edit| self.is_tracked(edit)) {
            return self.everything();
        }
        let edits_cmake = edits.iter().any(|edit| ends_with(edit.path, &CMAKE_SCRIPTS));
        let folders = self.project.build_folders.iter().filter(|_| edits_cmake);
        Stale::These(folders.map(|folder| folder.join(CMAKE_CACHE)).collect())
    }

    fn is_tracked(&self, &Edit { path, is_removal, is_addition }: &Edit<'_>) -> bool {
        let name = self.project.name_of(Path::new(path));
        let is_tracked = match self.trust {
            Build::Exact => ends_with(path, &[".rs", "Cargo.toml", "Cargo.lock"]),
            // A new header may take the place of one that is found later, which no compiler sees.
            Build::ListsItsTests if ends_with(path, &HEADERS) => !is_addition && !is_removal,
            Build::ListsItsTests => {
                (ends_with(path, &[".c", ".cc", ".cpp", ".cxx"]) || ends_with(path, &CMAKE_SCRIPTS))
                    && !(is_removal && self.project.settings.part_of(&name) == Part::Code)
            }
            Build::MayGoStale => {
                ends_with(path, &[".c", ".cc", ".cpp", ".java", ".ts", ".tsx"]) && !is_removal
            }
        };
        is_tracked || ends_with(path, &DOCUMENTS) || name.starts_with(".immune/")
    }

    /// Removes what CTest's tests have written among the build's own files in this copy.
    pub fn remove_what_tests_wrote(&self, copy: &Path) -> Result<()> {
        for folder in self.project.build_folders.iter().map(|folder| copy.join(folder)) {
            let Ok(log) = folder.join(CTEST_LOG).symlink_metadata() else { continue };
            let is_later = |found: fs::Metadata| {
                let written = if found.is_dir() { found.created() } else { found.modified() };
                // Where the file system keeps no time of birth, nothing is kept.
                log.created()
                    .and_then(|start| Ok(written?.max(found.created()?) >= start))
                    .unwrap_or(true)
            };
            let entries = WalkDir::new(&folder).follow_root_links(false).into_iter().flatten();
            let later = entries.filter(|entry| entry.path().symlink_metadata().is_ok_and(is_later));
            Vec::from_iter(later).iter().try_for_each(|entry| remove(entry.path()))?;
        }
        Ok(())
    }
}

fn ends_with(path: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| path.ends_with(ending))
}
