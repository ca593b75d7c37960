//! Lists the runners, and finds the suites of a project.

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use super::{Found, Recipe, Runner, Survey};
use super::{cargo, ctest, each_file, go, make, maven, node, other, pytest, ruby, unittest};

/// `init` takes the first that fits.
const ALL: [&dyn Runner; 20] = [
    &cargo::Cargo,
    &go::Go,
    &unittest::UNITTEST,
    &pytest::Pytest,
    &ruby::RSPEC,
    &ruby::TEST_UNIT,
    &ruby::MINITEST,
    &node::VITEST,
    &node::JEST,
    &node::MOCHA,
    &node::JASMINE,
    &node::AVA,
    &node::UVU,
    &node::TAP,
    &node::TAPE,
    &node::NODE_TEST,
    &maven::Maven,
    &ctest::Ctest,
    &make::Make,
    &each_file::EACH_FILE,
];

pub fn named(name: &str) -> Result<&'static dyn Runner> {
    let known = || ALL.into_iter().map(Runner::name).collect::<Vec<_>>().join(", ");
    let found = ALL.into_iter().find(|runner| runner.name().eq_ignore_ascii_case(name));
    found.with_context(|| format!("`runner` is {name:?}; expected one of {}", known()))
}

/// Whether this runner may be started in a folder. The others name their cases from the project's top.
pub fn is_for_members(name: &str) -> bool {
    let mut fitting = node::ALL.into_iter().chain([&each_file::EACH_FILE as &dyn Runner]);
    fitting.any(|runner| runner.name().eq_ignore_ascii_case(name))
}

fn first_that_fits(survey: &Survey<'_>) -> Option<Found> {
    ALL.into_iter().find_map(|runner| Some((runner, runner.recipe(survey)?)))
}

/// Gives a suite for each time that the project's test script calls a runner.
fn of_one_package(survey: &Survey<'_>) -> Vec<Found> {
    let Some(whole) = first_that_fits(survey) else { return Vec::new() };
    let calls = (0..node::commands_of_test_script(survey))
        .filter(|_| node::ALL.iter().any(|runner| runner.name() == whole.0.name()));
    let found = calls.filter_map(|call| {
        let survey = Survey {
            call: Some(call),
            files: survey.files.clone(),
            ignored: survey.ignored.clone(),
            ..*survey
        };
        node::ALL.into_iter().find_map(|runner| Some((runner, runner.recipe(&survey)?)))
    });
    let mut seen = BTreeSet::new();
    let found: Vec<_> = found
        .filter(|(_, recipe)| {
            seen.insert((recipe.run.clone(), recipe.all.clone(), recipe.files.clone()))
        })
        .collect();
    if found.len() > 1 { found } else { vec![whole] }
}

/// A member's suite runs from the member's own folder.
fn of_member(survey: &Survey<'_>, folder: &str) -> Vec<Found> {
    let inside = |files: &[String]| {
        files.iter().filter_map(|file| Some(file.strip_prefix(folder)?.to_owned())).collect()
    };
    let member = Survey {
        root: &survey.root.join(folder),
        depth: survey.depth + folder.matches('/').count(),
        files: inside(&survey.files),
        ignored: inside(&survey.ignored),
        would_ignore: &|path| (survey.would_ignore)(&format!("{folder}{path}")),
        call: None,
    };
    let from_top = |paths: Vec<String>| {
        paths.iter().filter_map(|path| super::recipe::resolve(folder, path)).collect()
    };
    let mut found = of_one_package(&member);
    if found.is_empty() {
        // Any other script is left to the project's own command.
        let names_files = |(runner, _): &Found| runner.name() == each_file::EACH_FILE.name();
        found.extend(other::by_own_command(&member).filter(names_files));
    }
    let found = found.into_iter().map(|(runner, recipe)| {
        let tests = recipe.tests.iter().map(|glob| {
            if glob.starts_with("**/") { glob.clone() } else { globset::escape(folder) + glob }
        });
        let (tests, link, build) = (tests.collect(), from_top(recipe.link), Vec::new());
        let folder = Some(folder.trim_end_matches('/').to_owned());
        (runner, Recipe { tests, link, build, folder, canary: None, ..recipe })
    });
    found.collect()
}

pub fn suites(survey: &Survey<'_>) -> Vec<Found> {
    let members = Vec::from_iter(
        node::members_with_tests(survey).into_iter().flat_map(|folder| of_member(survey, folder)),
    );
    let found = if members.is_empty() { of_one_package(survey) } else { members };
    if found.is_empty() { Vec::from_iter(other::by_own_command(survey)) } else { found }
}
