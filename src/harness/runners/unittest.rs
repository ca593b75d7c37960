//! Python's unittest, and Django's runner, which is built on it.

use immune_forge::change::shell_word;

use super::python::{self, Setup};
use super::recipe::{folders_above, split, strings};
use super::reporting::{Reporting, USUAL};
use super::{Recipe, Reporter, Survey, Tree};

pub const UNITTEST: Reporting = Reporting {
    name: "unittest",
    recipe,
    files: &["**/test*.py", "**/*_test.py"],
    reporter: Some(Reporter {
        file_name: "immune_unittest.py",
        source: ["", include_str!("reporters/immune_unittest.py")],
    }),
    defines_tests: python::defines_tests,
    needs_every_file: false,
    ..USUAL
};

fn recipe(survey: &Survey<'_>) -> Option<Recipe> {
    let is_test = |file: &str| {
        file.ends_with("_test.py") || (split(file).1.starts_with("test") && file.ends_with(".py"))
    };
    let texts =
        survey.files.iter().filter(|file| is_test(file)).map(|file| (file, survey.read(file)));
    let tests: Vec<_> = texts.filter(|(_, text)| python::defines_tests(text)).collect();
    let settings = survey
        .files
        .iter()
        .filter(|file| file.contains("requirements") && file.ends_with(".txt"))
        .map(|file| survey.read(file));
    let needs_pytest = |line: &str| {
        ["import pytest", "from pytest", "def test_"].iter().any(|start| line.starts_with(start))
    };
    let names_pytest =
        settings.chain([python::configuration(survey)]).any(|text| text.contains("pytest"));
    let wants_pytest = tests.iter().any(|(_, text)| text.lines().any(needs_pytest))
        || survey.folders_with("conftest.py").next().is_some()
        || (names_pytest && !python::has_environment_without_pytest(survey));
    // A module of base classes says nothing of where the tests are.
    let (first, _) = tests
        .iter()
        .min_by_key(|(file, text)| (!text.contains("def test"), file.split('/').count()))
        .filter(|_| !wants_pytest && !python::is_incidental(survey))?;

    let django = ["manage.py", "runtests.py", "tests/runtests.py", "tests/manage.py"]
        .into_iter()
        .find(|file| survey.read(file).contains("django"));
    let main = match django {
        Some(file) if file.ends_with("manage.py") => format!("{file} test --noinput --parallel=1"),
        Some(file) => file.to_owned(),
        None => {
            // Discovery goes down only through packages.
            let start = folders_above(first)
                .find(|folder| !survey.has(&format!("{folder}__init__.py")))
                .unwrap_or_default();
            let pattern = if tests.iter().any(|(file, _)| file.ends_with("_test.py")) {
                " --pattern '*test*.py'"
            } else {
                ""
            };
            format!(
                "unittest discover --start-directory {}{pattern}",
                shell_word(&format!("./{start}"))
            )
        }
    };
    let Setup { mut recipe, python, prefix, .. } = python::setup(survey, is_test, true);
    recipe.tests.extend(strings(["**/test_*.py", "**/*_test.py", "**/{test,tests}.py"]));
    Some(Recipe { run: format!("{prefix}{python} {{reporter}} {main} -- {{tests}}"), ..recipe })
}
