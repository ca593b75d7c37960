//! Says what must go from the cached build folders, so that no stale build is tested.

use std::path::{Path, PathBuf};

use immune_forge::Digest;
use immune_forge::change::digest;

use crate::project::Project;
use crate::runners::{self, Build};
use crate::settings::Part;

/// make and Maven do not build again for a changed flag in one of these.
const BUILD_SCRIPTS: [&str; 5] = ["GNUmakefile", "Makefile", "makefile", ".mk", "pom.xml"];
const CMAKE_SCRIPTS: [&str; 2] = ["CMakeLists.txt", ".cmake"];
/// It keeps each option at the value that it first had, whatever its default is now.
const CMAKE_CACHE: &str = "CMakeCache.txt";

/// Build folders whose tool does not see every change by itself.
pub struct Builds<'b> {
    project: &'b Project<'b>,
    trust: Build,
    /// Stands for the commands, the programs and the environment that build.
    pub stamp: String,
}

/// A file that differs between the last run's commit and the next.
pub struct Edit<'e> {
    pub path: &'e str,
    pub is_removal: bool,
}

impl<'b> Builds<'b> {
    pub fn in_doubt(
        project: &'b Project<'b>,
        tools: impl Fn(usize) -> Option<Digest>,
    ) -> Option<Self> {
        let suites = project.settings.suites.iter();
        let known = suites.clone().filter(|suite| suite.runner.name() != runners::UNKNOWN.name());
        let trust = known.map(|suite| suite.runner.build()).max().unwrap_or(Build::MayGoStale);
        (!project.build_folders.is_empty() && trust != Build::Exact).then(|| {
            let stamps = suites
                .enumerate()
                .flat_map(|(position, suite)| tools(position).into_iter().chain([suite.digest]));
            let stamps: String = stamps.map(|stamp| stamp.as_str().to_owned()).collect();
            Self { project, trust, stamp: digest(stamps.as_bytes()).as_str().to_owned() }
        })
    }

    pub fn stale_after(&self, edits: &[Edit<'_>]) -> Vec<PathBuf> {
        let is_code = |path: &str| {
            self.project.settings.part_of(&self.project.name_of(Path::new(path))) == Part::Code
        };
        let leaves_output = |edit: &Edit<'_>| {
            edit.is_removal && (self.trust == Build::MayGoStale || is_code(edit.path))
        };
        let edits_one_of = |endings: &[&str]| {
            edits.iter().any(|edit| endings.iter().any(|ending| edit.path.ends_with(ending)))
        };
        let folders = self.project.build_folders.iter();
        if edits.iter().any(leaves_output) || edits_one_of(&BUILD_SCRIPTS) {
            folders.cloned().collect()
        } else if edits_one_of(&CMAKE_SCRIPTS) {
            folders.map(|folder| folder.join(CMAKE_CACHE)).collect()
        } else {
            Vec::new()
        }
    }
}
