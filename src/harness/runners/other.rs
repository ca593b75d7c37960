//! A project whose runner is none of the known ones. Its own test command is the suite.

use serde_json::Value;

use super::each_file::{self, EACH_FILE};
use super::recipe::{is_in_test_folder, is_named_as_test, looks_like_test, split, strings};
use super::{Recipe, Runner, Survey, Tree, UNKNOWN, node};

/// A test file with one of these endings runs alone under this program.
const PROGRAMS: [(&str, &str); 6] = [
    (".bats", "bats"),
    (".t", "prove -l"),
    (".rb", "ruby -Ilib -Itest"),
    (".sh", "bash"),
    (".py", "python3"),
    (".lua", "lua"),
];
/// A project with one of these files is tested by this command.
const COMMANDS: [(&str, &str); 11] = [
    ("gradlew", "./gradlew test"),
    ("build.gradle", "gradle test"),
    ("build.gradle.kts", "gradle test"),
    ("meson.build", "meson setup immune-build && meson test -C immune-build"),
    ("mix.exs", "mix test"),
    ("Package.swift", "swift test"),
    ("build.zig", "zig build test"),
    ("deno.json", "deno test"),
    ("phpunit.xml", "vendor/bin/phpunit"),
    ("phpunit.xml.dist", "vendor/bin/phpunit"),
    ("Rakefile", "rake test"),
];
const SCRIPTS: [&str; 6] =
    ["test.sh", "run-tests.sh", "run_tests.sh", "runtests.sh", "test/run.sh", "tests/run.sh"];

pub fn by_own_command(survey: &Survey<'_>) -> Option<(&'static dyn Runner, Recipe)> {
    let manifest: Value = serde_json::from_str(&survey.read("package.json")).unwrap_or_default();
    if let Some(found) = node::by_test_script(survey, &manifest) {
        return Some(found);
    }
    let mut tests = survey.test_folders(looks_like_test);
    tests.extend(strings(["**/*[._-]{test,spec}.*", "**/test_*.*", "{test,tests}.*"]));
    let link = ["vendor", "deps"]
        .into_iter()
        .filter(|folder| survey.is_ignored(folder))
        .map(String::from)
        .collect();
    let recipe = Recipe { tests, link, ..Recipe::default() };
    let script = SCRIPTS
        .into_iter()
        .find(|script| survey.has(script))
        .map(|script| format!("bash {script}"));
    let by_file =
        PROGRAMS.into_iter().filter(|_| script.is_none()).find_map(|(ending, program)| {
            let is_test = |file: &&String| {
                file.ends_with(ending)
                    && (ending.len() == 2 || ending == ".bats" || is_named_as_test(file))
                    && !file.contains("helper")
            };
            let first = survey
                .files
                .iter()
                .filter(is_test)
                .find(|file| is_in_test_folder(file) || file.starts_with("t/"))?;
            let top = first.split('/').next().filter(|_| !split(first).0.is_empty())?;
            let name = if is_named_as_test(first) { "{test[_-]*,*[._-]test}" } else { "*" };
            Some((program, top, vec![format!("{top}/**/{name}{ending}"), "!**/*helper*".into()]))
        });
    let marked = COMMANDS
        .into_iter()
        .find(|(file, _)| survey.has(file) && !(*file == "Rakefile" && by_file.is_some()));
    match (script.or(marked.map(|(_, command)| command.to_owned())), by_file) {
        (Some(run), _) => Some((UNKNOWN, Recipe { run, ..recipe })),
        (None, Some((program, folder, files))) => {
            let (tests, run) = (
                [recipe.tests, vec![format!("{folder}/**")]].concat(),
                each_file::command(program) + " {tests}",
            );
            Some((&EACH_FILE, Recipe { tests, run, files, ..recipe }))
        }
        (None, None) => None,
    }
}
