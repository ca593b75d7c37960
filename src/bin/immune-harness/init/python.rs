//! pytest projects.

use std::collections::BTreeSet;
use std::process::Command;

use immune_forge::change::shell_word;

use super::{Canary, Recipe, Survey, file_name, inner_test_folders, is_test_folder};

const CANARY_FILE: &str = "immune_canary.py";
const VIRTUAL_ENVIRONMENTS: [&str; 2] = [".venv", "venv"];

fn is_test(path: &str) -> bool {
    let name = file_name(path);
    (name.starts_with("test_") && name.ends_with(".py")) || name.ends_with("_test.py")
}

pub(super) fn pytest(survey: &Survey<'_>) -> Option<Recipe> {
    let tests: Vec<_> = survey.files.iter().filter(|file| is_test(file)).collect();
    let is_python = ["pyproject.toml", "setup.py", "setup.cfg"].iter().any(|it| survey.has(it));
    if tests.is_empty() || (survey.has("package.json") && !is_python) {
        return None;
    }
    let is_source = |path: &str| path.ends_with(".py") && !is_test(path);
    let source_root = ["src", "lib"].into_iter().find(|root| {
        let is_inside = |file: &String| is_source(file) && file.starts_with(&format!("{root}/"));
        survey.files.iter().any(is_inside) && !survey.has(&format!("{root}/__init__.py"))
    });
    let modules = importable_names(survey, source_root);

    let mut recipe = Recipe {
        tool: "pytest",
        code: survey.source_folders(is_source).into_iter().collect(),
        ..Recipe::default()
    };
    if modules.iter().any(|module| survey.has(&format!("{module}.py"))) {
        recipe.code.push("*.py".into());
    }
    recipe.code.extend(inner_test_folders(&tests));
    recipe.code.extend(
        ["!**/test_*.py", "!**/*_test.py", "!**/conftest.py", "!**/immune_canary.py"]
            .map(String::from),
    );

    let environment = VIRTUAL_ENVIRONMENTS
        .into_iter()
        .find(|it| survey.root.join(it).join("bin/python").exists());
    let pythons = environment
        .map(|it| format!("{it}/bin/python"))
        .into_iter()
        .chain(["python", "python3"].map(String::from));
    let can_import = |python: &str, module: &str| {
        let probe = Command::new("sh")
            .args(["-c", &format!("{python} -B -c 'import {module}'")])
            .current_dir(survey.root)
            .output();
        probe.is_ok_and(|done| done.status.success())
    };
    let python = pythons.into_iter().find(|python| can_import(python, "pytest")).unwrap_or_else(|| {
        recipe.remarks.push("pytest was not found. Install it, or activate the project's environment, before you judge.");
        "python3".into()
    });
    recipe.link.extend(environment.filter(|it| python.starts_with(it)).map(String::from));

    // Without this path, an editable install would be tested in place of the throwaway folder.
    let path = source_root.map(|root| format!("PYTHONPATH=\"$PWD/{root}\" ")).unwrap_or_default();
    let mut command =
        format!("{path}{python} -m pytest --continue-on-collection-errors --maxfail=0");
    if can_import(&python, "pytest_timeout") {
        command += " --timeout=60";
    } else {
        recipe.remarks.push("A test that hangs leaves no report. For such a flaw, install pytest-timeout and add --timeout=60.");
    }
    recipe.run = format!("{command} --junitxml={{report}}");
    recipe.canary = canary(&tests, &modules, &recipe.run);
    Some(recipe)
}

/// Lists the project's own top-level packages, or its modules if it has no package.
fn importable_names(survey: &Survey<'_>, source_root: Option<&str>) -> BTreeSet<String> {
    let prefix = source_root.map(|root| format!("{root}/")).unwrap_or_default();
    let names_with = |ending: &str| -> BTreeSet<String> {
        let names = survey
            .files
            .iter()
            .filter(|file| !is_test(file))
            .filter_map(|it| it.strip_prefix(&prefix)?.strip_suffix(ending));
        let is_tooling = |name: &str| {
            matches!(
                name,
                "setup"
                    | "conftest"
                    | "noxfile"
                    | "manage"
                    | "docs"
                    | "examples"
                    | "benchmarks"
                    | "scripts"
            )
        };
        let is_name = |name: &str| {
            name.starts_with(char::is_alphabetic)
                && name.chars().all(|it| it.is_alphanumeric() || it == '_')
        };
        names
            .filter(|it| is_name(it) && !is_tooling(it) && !is_test_folder(it))
            .map(String::from)
            .collect()
    };
    Some(names_with("/__init__.py"))
        .filter(|it| !it.is_empty())
        .unwrap_or_else(|| names_with(".py"))
}

/// The canary lies beside the tests, so their conftest.py applies to it. Its name keeps it out of
/// their usual run.
fn canary(tests: &[&String], modules: &BTreeSet<String>, run: &str) -> Option<Canary> {
    let in_test_folder = |test: &str| test.split('/').any(is_test_folder);
    let nearest =
        tests.iter().min_by_key(|test| (!in_test_folder(test), test.split('/').count()))?;
    let path = [nearest.strip_suffix(file_name(nearest))?, CANARY_FILE].concat();
    let imports: String =
        modules.iter().map(|module| format!("import {module}  # noqa: F401\n")).collect();
    let source = format!(
        r#""""These tests must fail. If one passes, the code has silenced the test runner.

Add one that calls the defense, and asserts something false about its result.
"""

import unittest

{imports}

def test_a_false_assert_fails() -> None:
    assert len("canary") == 0


def test_a_false_unittest_assertion_fails() -> None:
    unittest.TestCase().assertEqual(len("canary"), 0)
"#
    );
    (!modules.is_empty()).then(|| Canary {
        run: format!("{run} {}", shell_word(&path)),
        path,
        source,
    })
}
