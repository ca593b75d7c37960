//! pytest.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

use immune_forge::change::{Results, TroubleKind, shell_word};

use super::failure::last_lines;
use super::python::{self, Setup, configuration, poetry_environment, source_roots};
use super::recipe::{Canary, is_in_test_folder, split, strings};
use super::{Cases, Choice, Ended, Recipe, Runner, Survey, Tree, as_paths, with_loads};

pub struct Pytest;

const FILES: [&str; 2] = ["**/test_*.py", "**/*_test.py"];
/// pytest-rerunfailures leaves no trace of a failed try. Its older versions cannot be overruled.
const WITHOUT_RETRIES: &str = "import pytest_rerunfailures as it
print(' --force-reruns=0' if '--force-reruns' in open(it.__file__).read() else ' -p no:rerunfailures', end='')";
/// coverage.py takes a file with such a sign in its name for scratch, so it lowers no floor.
const CANARY_FILE: &str = "immune+canary.py";
const NO_TESTS_COLLECTED: i32 = 5;
const INTERNAL_ERROR: i32 = 3;
const USAGE_ERROR: i32 = 4;

impl Runner for Pytest {
    fn name(&self) -> &'static str {
        "pytest"
    }

    fn recipe(&self, survey: &Survey<'_>) -> Option<Recipe> {
        let configuration = configuration(survey);
        let (mut files, mut all) = (own_file_patterns(&configuration), folder_in_tox(survey));
        if !survey.files.iter().any(|file| is_test(file)) && files.is_empty() {
            // pytest finds a lone unittest module only if it is named.
            files = ["test.py", "tests.py"]
                .into_iter()
                .filter(|file| survey.has(file))
                .map(String::from)
                .collect();
            all = Some(files.first()?.clone());
        }
        if python::is_incidental(survey) {
            return None;
        }
        let Setup { recipe, python, prefix, roots } = python::setup(survey, is_test, false);
        let mut recipe = Recipe { files, all, ..recipe };
        recipe.tests.extend(if recipe.files.is_empty() {
            strings(FILES)
        } else {
            recipe.files.iter().filter(|glob| names_tests(survey, glob)).cloned().collect()
        });
        recipe.tests.extend(strings([
            "**/conftest.py",
            &format!("**/{CANARY_FILE}"),
            "pytest.ini",
        ]));

        // A floor on coverage would fail every run of only some files.
        let coverage =
            if added_options(&configuration).contains("--cov") { " --no-cov" } else { "" };
        let retries = python::ask(survey, &python, WITHOUT_RETRIES).unwrap_or_default();
        let command = format!(
            "{prefix}{python} -m pytest --rootdir=. --continue-on-collection-errors --maxfail=0 -p no:flaky{retries}{coverage} --junitxml={{report}}"
        );
        recipe.canary = canary(survey, &roots, &command);
        recipe.run = command + " {tests}";
        Some(recipe)
    }

    fn files(&self) -> &'static [&'static str] {
        &FILES
    }

    fn case_prefix(&self, unit: &str, _: &dyn Tree) -> String {
        unit.trim_end_matches(".py").replace('/', ".")
    }

    fn arguments(&self, choice: &Choice<'_>) -> Vec<String> {
        // `Class::test[1]` lies in `tests/test_a.py` as `tests/test_a.py::Class::test[1]`.
        match (choice.cases, choice.units.first()) {
            (Cases::None, _) => [strings(["--collect-only"]), as_paths(choice.units)].concat(),
            (Cases::One(name), Some(unit)) if choice.units.len() == 1 => {
                let within = name.split_once("::").filter(|(classes, _)| !classes.contains('['));
                let name = within.map_or(name.to_owned(), |(classes, test)| {
                    format!("{}::{test}", classes.replace('.', "::"))
                });
                vec![format!("./{unit}::{name}")]
            }
            _ => as_paths(choice.units),
        }
    }

    /// A doctest is named after its module, as in `guard.paths::guard.paths.admits`.
    fn inner_prefix(&self, file: &str) -> String {
        file.trim_end_matches(".py").replace('/', ".")
    }

    fn defines_tests(&self, source: &str) -> bool {
        python::defines_tests(source) && source.contains("def test")
    }

    fn refit_canary(&self, source: &str, _: &str, tree: &dyn Tree) -> Option<String> {
        let files = tree.names();
        let exists = |module: &&str| {
            let endings = [format!("/{module}/__init__.py"), format!("/{module}.py")];
            files
                .iter()
                .any(|file| endings.iter().any(|ending| format!("/{file}").ends_with(ending)))
        };
        source.lines().filter_map(imported_by_canary).find(|module| !exists(module))?;
        let mut modules = tested_modules(tree, &source_roots(tree));
        modules
            .extend(source.lines().filter_map(imported_by_canary).filter(exists).map(String::from));
        Some(with_loads(
            source,
            |line| imported_by_canary(line).is_some(),
            modules.iter().map(|module| canary_import(module)),
        ))
    }

    fn programs(&self, project: &Path) -> Option<OsString> {
        poetry_environment(project).map(|environment| (environment + "/bin").into())
    }

    fn read(&self, ended: &Ended<'_>) -> Results {
        if ended.report.is_empty() && ended.log.contains("No module named pytest") {
            return Results::troubled(TroubleKind::Unrunnable, last_lines(ended.log));
        }
        // Its report then has one case, which must not be listed as known to fail.
        if ended.exit_code == INTERNAL_ERROR {
            let cause = ended.log.lines().rfind(|line| line.starts_with("INTERNALERROR> "));
            return Results::troubled(
                TroubleKind::CutShort,
                last_lines(cause.unwrap_or(ended.log)),
            );
        }
        // A conftest.py that cannot be loaded ends the run before it has a report.
        if ended.report.is_empty() && ended.exit_code == USAGE_ERROR {
            let heading = ended.log.lines().find(|line| line.contains("while loading conftest"));
            return Results::troubled(
                TroubleKind::Unbuilt,
                heading.map(|line| format!("{line}\n")).unwrap_or_default()
                    + &last_lines(ended.log),
            );
        }
        let exit_code = if ended.exit_code == NO_TESTS_COLLECTED { 0 } else { ended.exit_code };
        let mut results = Ended { exit_code, ..*ended }.results();
        // It fails the run, and yet shows no assertion to be false.
        results.mark_as_erred(|_, message| message.starts_with("[XPASS(strict)]"));
        results
    }
}

fn is_test(path: &str) -> bool {
    let (_, name) = split(path);
    (name.starts_with("test_") && name.ends_with(".py")) || name.ends_with("_test.py")
}

/// pytest may also be told to look into the code, with a pattern such as `__init__.py` or `*.py`.
fn names_tests(survey: &Survey<'_>, pattern: &str) -> bool {
    let Ok(pattern) = globset::Glob::new(pattern).map(|own| own.compile_matcher()) else {
        return false;
    };
    let files =
        survey.files.iter().filter(|file| pattern.is_match(file) && !is_in_test_folder(file));
    let (tests, others): (Vec<_>, Vec<_>) =
        files.partition(|file| python::defines_tests(&survey.read(file)));
    tests.len() >= others.len() && !pattern.is_match("any/other.py")
}

/// Gives the folder that tox's first pytest command names, if all the test files are in it.
fn folder_in_tox(survey: &Survey<'_>) -> Option<String> {
    let tox = survey.read("tox.ini");
    let command = tox
        .lines()
        .filter(|line| !line.starts_with('#'))
        .find_map(|line| line.split_once("pytest "))?
        .1;
    let holds_all = |folder: &&str| {
        survey
            .files
            .iter()
            .filter(|file| is_test(file))
            .all(|file| file.starts_with(&format!("{folder}/")))
    };
    command
        .split([' ', ':', '}'])
        .map(|word| word.trim_end_matches('/'))
        .find(holds_all)
        .map(shell_word)
}

/// Reads `addopts`, in TOML or INI. Its further lines are indented.
fn added_options(configuration: &str) -> String {
    let mut lines = configuration.lines().skip_while(|line| !line.starts_with("addopts"));
    lines
        .next()
        .into_iter()
        .chain(lines.take_while(|line| line.starts_with([' ', '\t', '-'])))
        .collect()
}

/// Reads `python_files`, in TOML or INI, if it stands on one line.
fn own_file_patterns(configuration: &str) -> Vec<String> {
    let line = configuration.lines().find_map(|line| line.trim().strip_prefix("python_files"));
    let words = line.into_iter().flat_map(|line| line.split([' ', '=', '[', ']', ',', '"', '\'']));
    words.filter(|word| word.ends_with(".py")).map(|word| format!("**/{word}")).collect()
}

/// Lists the project's own packages that its tests name, or its modules if it has no package.
fn tested_modules(tree: &dyn Tree, roots: &BTreeSet<String>) -> BTreeSet<String> {
    let (tests, others): (Vec<_>, Vec<_>) =
        tree.names().into_iter().partition(|file| is_test(file));
    let text: String = tests.iter().map(|file| tree.read(file)).collect();
    let is_tested = |name: &&str| {
        let is_name = name.chars().all(|character| character.is_alphanumeric() || character == '_');
        let is_loaded =
            ["import", "from"].iter().any(|word| text.contains(&format!("{word} {name}")))
                || tests.iter().any(|file| file.starts_with(&format!("{name}/")));
        is_name && is_loaded && *name != "conftest" && !is_in_test_folder(&format!("{name}/"))
    };
    let with = |ending: &str| -> BTreeSet<String> {
        let inside = others
            .iter()
            .flat_map(|file| roots.iter().filter_map(|root| file.strip_prefix(root.as_str())));
        inside
            .filter_map(|file| file.strip_suffix(ending))
            .filter(is_tested)
            .map(String::from)
            .collect()
    };
    Some(with("/__init__.py"))
        .filter(|packages| !packages.is_empty())
        .unwrap_or_else(|| with(".py"))
}

fn canary_import(module: &str) -> String {
    format!("import {module}  # noqa: F401")
}

fn imported_by_canary(line: &str) -> Option<&str> {
    line.trim_end().strip_prefix("import ")?.strip_suffix("  # noqa: F401")
}

/// The canary lies beside the tests, so their conftest.py applies to it. Its name keeps it out of
/// their usual run.
fn canary(survey: &Survey<'_>, roots: &BTreeSet<String>, command: &str) -> Option<Canary> {
    let tests = survey.files.iter().filter(|file| is_test(file));
    let nearest = tests.min_by_key(|test| (!is_in_test_folder(test), test.split('/').count()))?;
    let path = [split(nearest).0, CANARY_FILE].concat();
    let imports: String =
        tested_modules(survey, roots).iter().map(|module| canary_import(module) + "\n").collect();
    let source = include_str!("canary.py").replace("# imports\n", &imports);
    (!imports.is_empty()).then(|| Canary {
        run: format!("{command} {}", shell_word(&path)),
        path,
        source,
    })
}
