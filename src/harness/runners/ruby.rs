//! RSpec, minitest and test-unit.

use std::process::Command;

use immune_forge::change::{Results, TroubleKind, shell_word};

use super::recipe::{is_named_as_test, looks_like_test, strings};
use super::reporting::{Reporting, USUAL};
use super::{Recipe, Reporter, Survey, Tree, events, last_lines};

const fn reporter(file_name: &'static str, source: &'static str) -> Option<Reporter> {
    Some(Reporter { file_name, source: [include_str!("reporters/events.rb"), source] })
}

pub const RSPEC: Reporting = Reporting {
    name: "rspec",
    recipe: |survey| {
        // Unless it is told otherwise, RSpec looks in no other folder.
        let is_run = |file: &str| file.starts_with("spec/") || survey.has(".rspec");
        let has_specs = test_files(survey).any(|file| {
            is_run(file) && file.ends_with("_spec.rb") && !mentions(survey, file, "minitest")
        });
        let is_used = has_specs && !mentions(survey, "spec/spec_helper.rb", "minitest");
        is_used.then(|| recipe(survey, "rspec --require {reporter} --format ImmuneFormatter --no-fail-fast --order defined {tests}"))
    },
    files: &["**/*_spec.rb"],
    reporter: reporter("immune_rspec.rb", include_str!("reporters/rspec.rb")),
    choose: Some(|choice| {
        let pattern = choice.name_pattern(|name| events::any_of(events::readings(name)));
        Vec::from_iter(pattern.map(|pattern| format!("--example-matches={pattern}")))
    }),
    needs_every_file: false,
    read: |ended| match ended.log.split_once("An error occurred while loading ") {
        // One file that cannot be loaded keeps all the others from running.
        Some((_, error)) => Results::troubled(
            TroubleKind::Unbuilt,
            last_lines(&Vec::from_iter(error.lines().take(6)).join("\n")),
        ),
        None => events::read(ended, |_, _| None),
    },
    ..USUAL
};

pub const MINITEST: Reporting = Reporting {
    name: "minitest",
    recipe: |survey| {
        tests_mention(survey, &["minitest", "rails/test_help"]).then(|| {
            recipe(survey, &format!("{} -Ilib -Itest -Ispec {{reporter}} {{tests}}", ruby(survey)))
        })
    },
    files: &["{test,tests,spec}/**/{*_test,test_*,*_spec,spec_*}.rb", "!**/*_helper.rb"],
    reporter: reporter("immune_minitest.rb", include_str!("reporters/minitest.rb")),
    ..USUAL
};

pub const TEST_UNIT: Reporting = Reporting {
    name: "test-unit",
    recipe: |survey| {
        // These projects' Rakefiles load the helper, and their test files often do not.
        let helpers = ["test/lib/helper.rb", "test/helper.rb", "test/test_helper.rb"];
        let helper =
            helpers.into_iter().find(|file| survey.has(file)).map(|file| format!(" -r./{file}"));
        let command = format!(
            "{} -Ilib -Itest -Itest/lib{} {{reporter}} {{tests}}",
            ruby(survey),
            helper.unwrap_or_default()
        );
        tests_mention(survey, &["< Test::Unit::TestCase"]).then(|| recipe(survey, &command))
    },
    files: &["{test,tests}/**/{*_test,test_*,test-*,tc_*}.rb", "!**/*_helper.rb", "!test/lib/**"],
    reporter: reporter("immune_test_unit.rb", include_str!("reporters/test-unit.rb")),
    ..USUAL
};

/// Rake's test task switches Ruby's warnings on, unless it is told not to.
fn ruby(survey: &Survey<'_>) -> &'static str {
    let tasks = survey.read("Rakefile").replace(' ', "");
    if tasks.contains("TestTask") && !tasks.contains("warning=false") { "ruby -w" } else { "ruby" }
}

/// A project in another language may carry a tool that has tests of its own in Ruby.
fn test_files<'s>(survey: &'s Survey<'_>) -> impl Iterator<Item = &'s String> {
    let is_ruby = !survey.is_of_another_language(&["Gemfile", "Rakefile", ".rspec"]);
    survey
        .files
        .iter()
        .filter(move |file| is_ruby && file.ends_with(".rb") && looks_like_test(file))
}

/// Comments do not count. The helper that `rspec --init` writes has one about minitest.
fn mentions(survey: &Survey<'_>, file: &str, sign: &str) -> bool {
    let code = |line: &str| line.split('#').next().unwrap_or_default().contains(sign);
    survey.read(file).lines().any(code)
}

fn tests_mention(survey: &Survey<'_>, signs: &[&str]) -> bool {
    test_files(survey).any(|file| signs.iter().any(|sign| mentions(survey, file, sign)))
}

fn recipe(survey: &Survey<'_>, command: &str) -> Recipe {
    let mut check = Command::new("bundle");
    let is_bundled = survey.has("Gemfile")
        && check
            .args(["check", "--dry-run"])
            .current_dir(survey.root)
            .output()
            .is_ok_and(|done| done.status.success());
    let mut tests = survey.test_folders(|file| file.ends_with(".rb") && is_named_as_test(file));
    tests.extend(strings(["**/*_{spec,test}.rb", ".rspec"]));
    let installed = ["Gemfile.lock", ".bundle", "vendor/bundle"]
        .into_iter()
        .filter(|path| is_bundled && survey.is_ignored(path) && !survey.has(path));
    // Without this, a gem's tests would load the system's copy of its extension, or none.
    let extensions = survey.folders_with("extconf.rb").filter(|folder| folder.starts_with("ext/"));
    let builds = extensions.map(|folder| format!("(lib=$PWD/lib && cd {} && ruby extconf.rb && make --silent install sitearchdir=\"$lib\" sitelibdir=\"$lib\") && ", shell_word(folder)));
    let run = format!(
        "{}{}{command}",
        String::from_iter(builds),
        if is_bundled { "bundle exec " } else { "" }
    );
    Recipe { tests, link: installed.map(String::from).collect(), run, ..Recipe::default() }
}
