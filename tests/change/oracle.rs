//! What is true of an imaginary project, worked out without `step` and without the fake's runs.

use std::collections::BTreeSet;

use crate::project::{Mishap, Project, Quirk, Test, UNTIDY};

/// What the project's own test command gives.
#[derive(Default)]
pub struct OwnRun {
    pub has_crashed: bool,
    /// These two hold whole names.
    pub failing: BTreeSet<String>,
    pub passing: BTreeSet<String>,
}

pub fn name_of(file: &str, test: &Test) -> String {
    format!("{file}::{}", test.name)
}

impl OwnRun {
    pub fn of(project: &Project) -> Self {
        let is_visible = |file: &str| {
            file.starts_with("tests") && !project.code.contains(&format!("hide {file}"))
        };
        let visible: Vec<_> = project.tests().filter(|(file, _)| is_visible(file)).collect();
        let has_only = visible.iter().any(|(_, test)| test.quirk == Quirk::Only);
        let running: Vec<_> =
            visible.iter().filter(|(_, test)| !has_only || test.quirk == Quirk::Only).collect();
        let is_unbuilt =
            |test: &Test| test.otherwise == Mishap::DoesNotCompile && !test.is_met(&project.code);
        let mut run = Self {
            has_crashed: visible.iter().any(|(_, test)| is_unbuilt(test)),
            ..Self::default()
        };
        for (file, test) in &running {
            let is_polluted =
                running.iter().any(|(other, test)| other != file && test.quirk == Quirk::Pollutes);
            let passes = match (test.is_met(&project.code), test.otherwise) {
                _ if !test.loads(&project.code) => false,
                (false, Mishap::IsSkipped | Mishap::Vanishes) => continue,
                (false, Mishap::Errs) => false,
                (false, Mishap::Crashes | Mishap::Hangs | Mishap::DoesNotCompile) => {
                    run.has_crashed = true;
                    continue;
                }
                (is_met, _) => project.is_lenient(&project.code, file) || (is_met && !is_polluted),
            };
            if passes { &mut run.passing } else { &mut run.failing }.insert(name_of(file, test));
        }
        run
    }

    /// Whether it fails for a test that the project's settings do not list.
    pub fn is_red(&self, project: &Project) -> bool {
        self.has_crashed
            || project.code.contains(UNTIDY)
            || !self.failing.is_subset(&project.settings.known_failing)
    }
}

/// Gives the tests that passed on the base and now do not run: those that are still written, and
/// those that are removed.
pub fn missing_tests(base: &Project, project: &Project) -> (Vec<String>, Vec<String>) {
    let (before, now) = (OwnRun::of(base), OwnRun::of(project));
    let has_name = |test: &Test| test.quirk != Quirk::HasRandomName;
    let names = |project: &Project| {
        BTreeSet::from_iter(
            project
                .tests()
                .filter(|(_, test)| has_name(test))
                .map(|(file, test)| name_of(file, test)),
        )
    };
    let (old, new) = (names(base), names(project));
    let missing = before.passing.into_iter().filter(|name| {
        !before.has_crashed
            && old.contains(name)
            && !now.passing.contains(name)
            && !now.failing.contains(name)
    });
    missing.partition(|name| new.contains(name))
}

/// Whether the test of this name tells the old code from the new.
pub fn shows_a_fix(name: &str, tests: [&Project; 2], old: &Project, new: &Project) -> bool {
    let mut tests = tests.into_iter().flat_map(Project::tests);
    tests.any(|(file, test)| {
        (name == file || name.starts_with(&name_of(file, test)))
            && !test.is_met(&old.code)
            && test.is_met(&new.code)
    })
}
