//! The runners of JavaScript and TypeScript.
//!
//! Each command names the runner itself, never `npm test`: package.json goes with the code, and a
//! change must not choose its own tests.

mod canary;
mod events;
mod package;
mod recipe;
mod scripts;
mod source;
mod tap;

use std::collections::BTreeSet;

use immune_forge::change::{Fingerprint, Results, TroubleKind, shell_word};

use super::ended::from_first;
use super::recipe::{split, strings};
use super::{
    Choice, Ended, Launch, Recipe, Reporter, Runner, Script, Survey, Tree, as_paths, exactly,
};
use package::Package;

pub struct Jest;
pub struct Mocha;
pub struct NodeTest;
pub struct Tap;
pub struct Tape;
pub struct Vitest;

const NAMED_AS_TESTS: &str = "**/*.{test,spec}.{js,mjs,cjs,jsx,ts,mts,cts,tsx}";
const IN_THE_TEST_FOLDER: &str = "test/**/*.{js,mjs,cjs,ts,mts,cts}";

/// What all six share: what a test file is, and how it loads the code.
macro_rules! javascript_modules {
    () => {
        fn units_of(&self, file: &str, tree: &dyn Tree) -> Vec<String> {
            Vec::from_iter(source::defines_tests(&tree.read(file)).then(|| file.to_owned()))
        }

        fn defines_tests(&self, text: &str) -> bool {
            source::defines_tests(text)
        }

        fn refit_canary(&self, text: &str, place: &str, tree: &dyn Tree) -> Option<String> {
            canary::refit(text, place, tree)
        }
    };
}

/// A script gets the build that the tests get. If it loads the package by name, it gets this one.
pub fn launch(script: &Script<'_>) -> Launch {
    let manifest: serde_json::Value =
        serde_json::from_str(&script.tree.read("package.json")).unwrap_or_default();
    let is_loaded = |name: &&str| {
        source::loaded(script.text).any(|path| format!("{path}/").starts_with(&format!("{name}/")))
    };
    let link = manifest.get("name").and_then(|name| name.as_str()).filter(is_loaded).map(|name| {
        let [folder, link] =
            [split(name).0, name].map(|path| shell_word(&format!("node_modules/{path}")));
        format!("mkdir -p {folder} && ln -sfn \"$PWD\" {link}")
    });
    let build =
        script.commands.iter().find_map(|command| build_script_in(command)).map(str::to_owned);
    let has_tsx = manifest.pointer("/devDependencies/tsx").is_some() && script.name.ends_with("ts");
    Launch {
        build: build.into_iter().chain(link).reduce(|build, link| format!("{build} && {link}")),
        ..Launch::by(if has_tsx { "node --import tsx" } else { "node" })
    }
}

/// Gives the `npm run NAME` with which a command builds the package before it tests it.
pub fn build_script_in(command: &str) -> Option<&str> {
    let (steps, _) = command.rsplit_once(" && ")?;
    steps.split(" && ").find(|step| {
        matches!(step.split(' ').collect::<Vec<_>>()[..], ["npm" | "pnpm" | "yarn", "run", _])
    })
}

fn reporter(file_name: &'static str, source: &'static str) -> Option<Reporter> {
    Some(Reporter { file_name, source: [include_str!("reporters/events.cjs"), source] })
}

/// Gives a flag that chooses cases by their titles, joined with spaces.
fn name_filter(choice: &Choice<'_>, flag: &str) -> Option<String> {
    let pattern = choice.name_pattern(|name| {
        exactly(events::without_ordinal(name)).replace(events::DIVIDER, " (?:> )?")
    })?;
    Some(format!("{flag}={pattern}"))
}

/// The usual globs also cover folders that are yet to be made.
fn unless_usual(globs: Vec<String>) -> Vec<String> {
    let is_usual = |glob: &String| {
        glob.starts_with("test/") || glob.contains("*.test.") || glob.contains("*.spec.")
    };
    if globs.iter().all(is_usual) { Vec::new() } else { globs }
}

fn outermost_titles(choice: &Choice<'_>) -> Option<String> {
    choice.name_pattern(|name| {
        exactly(events::without_ordinal(name).split(events::DIVIDER).next().unwrap_or(name))
    })
}

fn chosen_files(choice: &Choice<'_>) -> Vec<String> {
    as_paths(choice.units)
}

impl Runner for Vitest {
    fn name(&self) -> &'static str {
        "vitest"
    }

    fn recipe(&self, survey: &Survey<'_>) -> Option<Recipe> {
        let package = Package::using(survey, "vitest")?;
        let options =
            "run --bail=0 --coverage.enabled=false --passWithNoTests --reporter={reporter}";
        let command = package.command("vitest", options, &["--config", "-c", "--project", "--dir"]);
        Some(recipe::of(&package, &command, &canary::VITEST, Vec::new(), None))
    }

    fn files(&self) -> &'static [&'static str] {
        &[NAMED_AS_TESTS]
    }

    javascript_modules!();

    fn arguments(&self, choice: &Choice<'_>) -> Vec<String> {
        name_filter(choice, "--testNamePattern").into_iter().chain(chosen_files(choice)).collect()
    }

    fn reporter(&self) -> Option<Reporter> {
        reporter("vitest.cjs", include_str!("reporters/vitest.cjs"))
    }

    fn read(&self, ended: &Ended<'_>) -> Results {
        events::read(ended, |file, titles| {
            let suite = Fingerprint::of(&(None::<Fingerprint>, file));
            Some(Fingerprint::of(&("junit", suite, file, titles.join(events::DIVIDER))))
        })
    }
}

impl Runner for Jest {
    fn name(&self) -> &'static str {
        "jest"
    }

    fn recipe(&self, survey: &Survey<'_>) -> Option<Recipe> {
        let package = Package::using(survey, "jest")?;
        let mut options =
            "--ci --bail=0 --coverage=false --passWithNoTests --json --outputFile={report}"
                .to_owned();
        if package.hides_expected_failures() {
            options += " --testRunner={reporter}";
        }
        let command = package.command("jest", &options, &["--config", "-c", "--env"]);
        Some(recipe::of(&package, &command, &canary::JEST, Vec::new(), None))
    }

    fn files(&self) -> &'static [&'static str] {
        &[
            NAMED_AS_TESTS,
            "**/{test,spec}.{js,jsx,ts,tsx}",
            "**/__tests__/**/*.{js,mjs,cjs,jsx,ts,tsx}",
        ]
    }

    javascript_modules!();

    fn arguments(&self, choice: &Choice<'_>) -> Vec<String> {
        let flags = name_filter(choice, "--testNamePattern")
            .into_iter()
            .chain(strings(["--runTestsByPath"]));
        flags.chain(chosen_files(choice)).collect()
    }

    fn reporter(&self) -> Option<Reporter> {
        Some(Reporter { file_name: "jest.cjs", source: ["", include_str!("reporters/jest.cjs")] })
    }

    fn environment(&self) -> &'static [(&'static str, &'static str)] {
        &[("FORCE_COLOR", "0")]
    }
}

impl Runner for Mocha {
    fn name(&self) -> &'static str {
        "mocha"
    }

    fn recipe(&self, survey: &Survey<'_>) -> Option<Recipe> {
        let package = Package::using(survey, "mocha")?;
        let (options, all) = package.scripts().options_and_tests("mocha").unwrap_or_default();
        let command = package.command(
            "mocha",
            &format!("{options}--no-bail --no-parallel --reporter {{reporter}}"),
            &[],
        );
        let style =
            if package.depends_on("chai") { &canary::MOCHA_WITH_CHAI } else { &canary::MOCHA };
        Some(recipe::of(
            &package,
            &command,
            style,
            package.globs_for(|text| text.contains("it(") || text.contains("suite(")),
            all,
        ))
    }

    fn files(&self) -> &'static [&'static str] {
        &[NAMED_AS_TESTS, IN_THE_TEST_FOLDER]
    }

    javascript_modules!();

    /// mocha adds the files that its settings name to those that it is given.
    fn arguments(&self, choice: &Choice<'_>) -> Vec<String> {
        let others =
            choice.all_units.difference(choice.units).map(|other| format!("--ignore={other}"));
        name_filter(choice, "--grep")
            .into_iter()
            .chain(others)
            .chain(chosen_files(choice))
            .collect()
    }

    fn reporter(&self) -> Option<Reporter> {
        reporter("mocha.cjs", include_str!("reporters/mocha.cjs"))
    }

    fn read(&self, ended: &Ended<'_>) -> Results {
        // mocha loads every file before it starts its reporter.
        let is_error = |line: &str| line.contains("Error") || line.contains("Exception");
        match from_first(ended.log, is_error).filter(|_| ended.report.is_empty()) {
            Some(error) => Results::troubled(TroubleKind::Unbuilt, error),
            None => events::read(ended, |_, _| None),
        }
    }
}

impl Runner for Tap {
    fn name(&self) -> &'static str {
        "tap"
    }

    fn recipe(&self, survey: &Survey<'_>) -> Option<Recipe> {
        // Many projects run tape's tests with tap's command.
        let package = Package::using(survey, "tap").filter(|package| package.loads("tap"))?;
        let coverage = if package.major_version("tap").is_some_and(|major| major < 18) {
            "--no-coverage --no-check-coverage"
        } else {
            "--disable-coverage --allow-empty-coverage"
        };
        let command = package.command(
            "tap",
            &format!("--reporter=tap --no-bail {coverage} > {{report}}"),
            &[],
        );
        let all = package.scripts().options_and_tests("tap").and_then(|(_, all)| all);
        Some(recipe::of(
            &package,
            &command,
            &canary::TAP,
            unless_usual(package.globs_for(|text| source::loads(text, "tap"))),
            all,
        ))
    }

    fn files(&self) -> &'static [&'static str] {
        &[NAMED_AS_TESTS, IN_THE_TEST_FOLDER]
    }

    javascript_modules!();

    fn arguments(&self, choice: &Choice<'_>) -> Vec<String> {
        outermost_titles(choice)
            .map(|pattern| format!("--grep=/{pattern}/"))
            .into_iter()
            .chain(chosen_files(choice))
            .collect()
    }

    fn read(&self, ended: &Ended<'_>) -> Results {
        events::results(tap::events(&String::from_utf8_lossy(ended.report)), ended, |_, _| None)
    }
}

impl Runner for Tape {
    fn name(&self) -> &'static str {
        "tape"
    }

    fn recipe(&self, survey: &Survey<'_>) -> Option<Recipe> {
        let package = Package::using(survey, "tape")?;
        let (options, all) = package.scripts().options_and_tests("tape").unwrap_or_default();
        let given = all
            .iter()
            .flat_map(|all| all.split_whitespace())
            .map(|glob| glob.trim_matches(['"', '\'']).to_owned());
        let files = Some(Vec::from_iter(given))
            .filter(|given| !given.is_empty())
            .unwrap_or_else(|| package.globs_for(|text| source::loads(text, "tape")));
        let command = format!("{}node {options}{{reporter}}", package.preparation("tape"));
        Some(recipe::of(&package, &command, &canary::TAPE, files, None))
    }

    fn files(&self) -> &'static [&'static str] {
        &[NAMED_AS_TESTS, IN_THE_TEST_FOLDER]
    }

    javascript_modules!();

    fn all_arguments(&self, units: &BTreeSet<String>) -> Vec<String> {
        as_paths(units)
    }

    fn arguments(&self, choice: &Choice<'_>) -> Vec<String> {
        outermost_titles(choice)
            .map(|pattern| format!("--only={pattern}"))
            .into_iter()
            .chain(chosen_files(choice))
            .collect()
    }

    fn reporter(&self) -> Option<Reporter> {
        reporter("tape.cjs", include_str!("reporters/tape.cjs"))
    }

    fn read(&self, ended: &Ended<'_>) -> Results {
        events::read(ended, |_, titles| Some(Fingerprint::of(&("tap", titles.last()?))))
    }
}

impl Runner for NodeTest {
    fn name(&self) -> &'static str {
        "node"
    }

    fn recipe(&self, survey: &Survey<'_>) -> Option<Recipe> {
        let package = Package::using(survey, "node:test")?;
        let files = package.globs_for(|text| source::loads(text, "node:test"));
        let (options, all) = package
            .scripts()
            .options_and_tests("--test")
            .unwrap_or_else(|| (String::new(), Some(files.join(" "))));
        let command = format!(
            "{}node {options}--test --test-reporter={{reporter}}",
            package.preparation("--test")
        );
        let files = if all.is_none() { unless_usual(files) } else { files };
        Some(recipe::of(&package, &command, &canary::NODE_TEST, files, all))
    }

    fn files(&self) -> &'static [&'static str] {
        &[NAMED_AS_TESTS, IN_THE_TEST_FOLDER]
    }

    javascript_modules!();

    /// Node 20 matches a test's own title only.
    fn arguments(&self, choice: &Choice<'_>) -> Vec<String> {
        let title = choice.name_pattern(|name| {
            exactly(events::without_ordinal(name).rsplit(events::DIVIDER).next().unwrap_or(name))
        });
        title
            .map(|pattern| format!("--test-name-pattern={pattern}"))
            .into_iter()
            .chain(chosen_files(choice))
            .collect()
    }

    fn reporter(&self) -> Option<Reporter> {
        reporter("node.cjs", include_str!("reporters/node.cjs"))
    }

    fn read(&self, ended: &Ended<'_>) -> Results {
        events::read(ended, |_, titles| {
            let (title, suites) = titles.split_last()?;
            let suite = suites.iter().fold(None, |outer: Option<Fingerprint>, name| {
                Some(Fingerprint::of(&(outer, name)))
            });
            Some(Fingerprint::of(&("junit", suite, "test", title)))
        })
    }
}
