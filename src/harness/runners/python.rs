//! What Python's runners share: which Python to run, and where the code is imported from.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use immune_forge::change::shell_word;

use super::recipe::{is_in_test_folder, split};
use super::{AttackScript, Launch, Recipe, Survey, Tree};

const CONFIGURATIONS: [&str; 5] =
    ["pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg"];
/// A member of a uv workspace shares the environment at the top.
const ENVIRONMENTS: [&str; 5] = [".venv", "venv", "env", "../.venv", "../../.venv"];

const BUILD_EXTENSIONS: &str = "setup.py --quiet build_ext --inplace";

pub struct Setup {
    pub recipe: Recipe,
    pub python: String,
    /// This stands before the command.
    pub prefix: String,
    pub roots: BTreeSet<String>,
}

/// Some projects in other languages have a few tests in Python.
pub fn is_incidental(survey: &Survey<'_>) -> bool {
    survey.is_of_another_language(&["pyproject.toml", "setup.py", "setup.cfg", "manage.py"])
}

pub fn defines_tests(source: &str) -> bool {
    source
        .lines()
        .any(|line| line.trim_start().trim_start_matches("async ").starts_with("def test"))
        || source.contains("TestCase)")
}

/// Gives what this Python prints for the code, if it runs.
pub fn ask(survey: &Survey<'_>, python: &str, code: &str) -> Option<String> {
    let done = Command::new("sh")
        .args(["-c", "\"$0\" -B -c \"$1\"", python, code])
        .current_dir(survey.root)
        .output()
        .ok()?;
    done.status.success().then(|| String::from_utf8_lossy(&done.stdout).into())
}

pub fn has_environment_without_pytest(survey: &Survey<'_>) -> bool {
    let own = ENVIRONMENTS.into_iter().find(|folder| survey.is_ignored(&format!("{folder}/bin")));
    own.is_some_and(|folder| {
        ask(survey, &format!("{folder}/bin/python"), "import pytest").is_none()
    })
}

/// pytest must be installed in the environment that is chosen, and unittest always is.
pub fn setup(survey: &Survey<'_>, is_test: impl Fn(&str) -> bool, is_unittest: bool) -> Setup {
    let mut recipe = Recipe { tests: survey.test_folders(is_test), ..Recipe::default() };
    let will_do = |python: &str| {
        ask(survey, python, if is_unittest { "" } else { "import pytest" }).is_some()
    };
    let own = ENVIRONMENTS
        .into_iter()
        .find(|folder| survey.is_ignored(folder) && will_do(&format!("{folder}/bin/python")));
    recipe.link.extend(own.map(String::from));
    let is_poetrys = || {
        poetry_environment(survey.root)
            .is_some_and(|environment| will_do(&format!("{environment}/bin/python")))
    };
    let python = match own {
        Some(folder) => format!("{folder}/bin/python"),
        None if is_poetrys() || will_do("python") => "python".into(),
        None => "python3".into(),
    };
    // setuptools-scm and its like write the version into an ignored file.
    let is_generated =
        |file: &&String| ["_version.py", "__version__.py", "version.py"].contains(&split(file).1);
    recipe.link.extend(survey.ignored.iter().filter(is_generated).cloned());
    let roots = source_roots(survey);
    // What the owner has compiled is ignored, and would be of one version only.
    let has_extension =
        survey.has("setup.py") && survey.ignored.iter().any(|file| file.ends_with(".so"));
    let build =
        if has_extension { format!("{python} {BUILD_EXTENSIONS} && ") } else { String::new() };
    let prefix = build + &search_path(roots.iter().filter(|root| !root.is_empty()));
    Setup { prefix, recipe, python, roots }
}

/// Gives what puts these folders of the project on Python's path, to stand before a command.
fn search_path<'r>(roots: impl Iterator<Item = &'r String>) -> String {
    let absolute = |root: &String| match root.trim_end_matches('/') {
        "" => "\"$PWD\"".to_owned(),
        folder => format!("\"$PWD\"/{}", shell_word(folder)),
    };
    let path = Vec::from_iter(roots.map(absolute)).join(":");
    if path.is_empty() { path } else { format!("PYTHONPATH={path} ") }
}

/// A script runs with the Python that the tests run with.
pub fn launch(script: &AttackScript<'_>) -> Launch {
    let mut words = script.commands.iter().flat_map(|command| command.split_whitespace());
    let python = words.find_map(|word| match split(word) {
        (_, name) if name.starts_with("python") && !name.contains('=') => Some(word.to_owned()),
        (folder, "pytest") if !folder.is_empty() => Some(format!("{folder}python")),
        _ => None,
    });
    let mut roots = source_roots(script.tree);
    roots.insert(String::new());
    Launch {
        build: script.step_with(BUILD_EXTENSIONS),
        ..Launch::by(search_path(roots.iter()) + python.as_deref().unwrap_or("python3"))
    }
}

/// Poetry finds its environment by the project's path, so it cannot be asked from the copy.
pub fn poetry_environment(project: &Path) -> Option<String> {
    let is_needed = project.join("poetry.lock").exists() && !project.join(".venv").exists();
    let mut poetry = Command::new("poetry");
    poetry.args(["--no-plugins", "env", "info", "--path"]).current_dir(project);
    let done = is_needed.then(|| poetry.output().ok())?.filter(|done| done.status.success())?;
    Some(String::from_utf8(done.stdout).ok()?.trim().to_owned())
}

pub fn configuration(tree: &dyn Tree) -> String {
    CONFIGURATIONS.map(|file| tree.read(file)).join("\n")
}

/// Gives the folders that the project's packages are imported from, each with its slash. Without
/// them on the path, an editable install would be loaded in place of the copy.
pub fn source_roots(tree: &dyn Tree) -> BTreeSet<String> {
    let (files, configuration) = (tree.names(), configuration(tree));
    let has_members = ["[tool.uv.workspace]", "editable = true", "develop = true"]
        .iter()
        .any(|sign| configuration.contains(sign));
    let members = files
        .iter()
        .filter_map(|file| file.strip_suffix("pyproject.toml"))
        .filter(|folder| has_members && !is_in_test_folder(folder));
    let is_root = |root: &String| {
        files.iter().any(|file| file.starts_with(root) && file.ends_with(".py"))
            && !tree.has(&format!("{root}__init__.py"))
    };
    let root = |project: &str| {
        ["src/", "lib/"]
            .map(|name| format!("{project}{name}"))
            .into_iter()
            .find(is_root)
            .unwrap_or(project.to_owned())
    };
    members.chain([""]).map(root).collect()
}
