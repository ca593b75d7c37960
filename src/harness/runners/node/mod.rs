//! The runners of JavaScript and TypeScript.
//!
//! Each command names the runner itself, never `npm test`: package.json goes with the code, and a
//! change must not choose its own tests.

mod canary;
mod package;
mod project;
mod recipe;
mod scripts;
mod siblings;
mod source;
mod tap;

use immune_forge::change::Fingerprint;

use super::each_file::{self, EACH_FILE};
use super::recipe::strings;
use super::reporting::{Reporting, USUAL};
use super::{Choice, Reporter, Runner, events};
use package::Package;
pub use project::{
    build_script_in, by_test_script, commands_of_test_script, launch, members_with_tests,
};
pub use scripts::REPORT_OPTIONS;

pub const ALL: [&dyn Runner; 9] =
    [&VITEST, &JEST, &MOCHA, &JASMINE, &AVA, &UVU, &TAP, &TAPE, &NODE_TEST];

const NAMED_AS_TESTS: &str = "**/*.{test,spec}.{js,mjs,cjs,jsx,ts,mts,cts,tsx}";
const JAVASCRIPT: Reporting = Reporting {
    files: &[NAMED_AS_TESTS, "test/**/*.{js,mjs,cjs,ts,mts,cts}"],
    defines_tests: source::defines_tests,
    needs_every_file: false,
    refit_canary: canary::refit,
    ..USUAL
};

const fn reporter(file_name: &'static str, source: &'static str) -> Option<Reporter> {
    Some(Reporter { file_name, source: [include_str!("../reporters/events.cjs"), source] })
}

/// Gives a flag that chooses cases by their titles, joined with spaces.
fn name_filter(choice: &Choice<'_>, flag: &str) -> Vec<String> {
    let pattern = choice.name_pattern(|name| {
        events::any_of(events::readings(name)).replace(events::DIVIDER, " (?:> )?")
    });
    Vec::from_iter(pattern.map(|pattern| format!("{flag}={pattern}")))
}

/// The usual globs also cover folders that are yet to be made.
fn unless_usual(globs: Vec<String>) -> Vec<String> {
    let is_usual = |glob: &String| {
        glob.starts_with("test/") || glob.contains("*.test.") || glob.contains("*.spec.")
    };
    if globs.iter().all(is_usual) { Vec::new() } else { globs }
}

/// A title may hold the divider by itself, so each place of that may be the title's end.
fn outermost_titles(choice: &Choice<'_>) -> Option<String> {
    choice.name_pattern(|name| {
        let starts = name.match_indices(events::DIVIDER).map(|(at, _)| name.split_at(at).0);
        events::any_of(starts.chain(events::readings(name)))
    })
}

pub const VITEST: Reporting = Reporting {
    name: "vitest",
    runs_files_apart: true,
    recipe: |survey| {
        let package = Package::using(survey, "vitest")?;
        let options =
            "run --bail=0 --coverage.enabled=false --passWithNoTests --reporter={reporter}";
        let command = package.command("vitest", options, &["--config", "-c", "--project", "--dir"]);
        Some(recipe::of(&package, &command, Some(&canary::VITEST), Vec::new(), None))
    },
    files: &[NAMED_AS_TESTS],
    reporter: reporter("vitest.cjs", include_str!("../reporters/vitest.cjs")),
    choose: Some(|choice| name_filter(choice, "--testNamePattern")),
    read: |ended| {
        events::read(ended, |file, titles| {
            let suite = Fingerprint::of(&(None::<Fingerprint>, file));
            Some(Fingerprint::of(&("junit", suite, file, titles.join(events::DIVIDER))))
        })
    },
    ..JAVASCRIPT
};

pub const JEST: Reporting = Reporting {
    name: "jest",
    runs_files_apart: true,
    recipe: |survey| {
        let package = Package::using(survey, "jest")?;
        let runner =
            if package.hides_expected_failures() { " --testRunner={reporter}" } else { "" };
        let options = format!(
            "--ci --bail=0 --coverage=false --passWithNoTests --json --outputFile={{report}}{runner}"
        );
        let command = package.command("jest", &options, &["--config", "-c", "--env"]);
        Some(recipe::of(&package, &command, Some(&canary::JEST), Vec::new(), None))
    },
    files: &[
        NAMED_AS_TESTS,
        "**/{test,spec}.{js,jsx,ts,tsx}",
        "**/__tests__/**/*.{js,mjs,cjs,jsx,ts,tsx}",
    ],
    reporter: Some(Reporter {
        file_name: "jest.cjs",
        source: ["", include_str!("../reporters/jest.cjs")],
    }),
    choose: Some(|choice| {
        [name_filter(choice, "--testNamePattern"), strings(["--runTestsByPath"])].concat()
    }),
    read: |ended| ended.results(),
    ..JAVASCRIPT
};

pub const MOCHA: Reporting = Reporting {
    name: "mocha",
    recipe: |survey| {
        let package = Package::using(survey, "mocha")?;
        let (options, all) = package.scripts().options_and_tests("mocha").unwrap_or_default();
        let is_old = package.major_version("mocha").is_some_and(|major| major < 6);
        let in_order = if is_old { "" } else { "--no-bail --no-parallel " };
        let command = package.command(
            "mocha",
            &format!("{}{options}{in_order}--reporter {{reporter}}", package.preloaded_by_nyc()),
            &[],
        );
        let style =
            if package.depends_on("chai") { &canary::MOCHA_WITH_CHAI } else { &canary::MOCHA };
        let files = package.globs_for(|text| text.contains("it(") || text.contains("suite("));
        Some(recipe::of(&package, &command, Some(style), files, all))
    },
    // A compiler that the tests register, such as ts-node, leaves a folder of this name alone.
    reporter: reporter("node_modules/mocha.cjs", include_str!("../reporters/mocha.cjs")),
    // mocha adds the files that its settings name to those that it is given.
    choose: Some(|choice| {
        let has_settings = choice.tree.names().iter().any(|file| file.starts_with(".mocharc"))
            || choice.tree.read("package.json").contains("\"spec\"");
        let others = choice.all_units.difference(choice.units).filter(|_| has_settings);
        name_filter(choice, "--grep")
            .into_iter()
            .chain(others.map(|other| format!("--ignore={other}")))
            .collect()
    }),
    ..JAVASCRIPT
};

pub const JASMINE: Reporting = Reporting {
    name: "jasmine",
    recipe: |survey| {
        let package = Package::using(survey, "jasmine")?;
        let all = package
            .scripts()
            .options_and_tests("jasmine")
            .and_then(|(_, all)| all)
            .filter(|all| !all.contains('='));
        let kept = ["--config", "--helper", "--require", "JASMINE_CONFIG_PATH"];
        let command = package.command("jasmine", "--random=false --reporter={reporter}", &kept);
        Some(recipe::of(
            &package,
            &command,
            Some(&canary::JASMINE),
            package.globs_for(|text| text.contains("it(")),
            all,
        ))
    },
    files: &["**/*[sS]pec.{js,mjs,cjs,ts}"],
    reporter: reporter("node_modules/jasmine.cjs", include_str!("../reporters/jasmine.cjs")),
    choose: Some(|choice| name_filter(choice, "--filter")),
    ..JAVASCRIPT
};

/// Given several files, ava names their tests by what the files' paths do not share.
pub const AVA: Reporting = Reporting {
    name: "ava",
    runs_files_apart: true,
    recipe: |survey| {
        let package = Package::using(survey, "ava")?;
        let command = format!(
            "{}{}",
            package.preparation("ava"),
            each_file::command(&package.program("ava", "--tap --no-fail-fast"))
        );
        Some(recipe::of(
            &package,
            &command,
            None,
            package.globs_for(|text| source::loads(text, "ava")),
            None,
        ))
    },
    files: JAVASCRIPT.files,
    defines_tests: |text| source::loads(text, "ava"),
    ..EACH_FILE
};

pub const UVU: Reporting = Reporting {
    name: "uvu",
    recipe: |survey| {
        let package = Package::using(survey, "uvu")?;
        let command = format!(
            "{}node{} {{reporter}}",
            package.preparation("uvu"),
            package.flags("uvu", &["-r", "--require"])
        );
        Some(recipe::of(
            &package,
            &command,
            Some(&canary::UVU),
            package.globs_for(|text| source::loads(text, "uvu")),
            None,
        ))
    },
    reporter: reporter("uvu.cjs", include_str!("../reporters/uvu.cjs")),
    defines_tests: |text| source::loads(text, "uvu"),
    needs_every_file: true,
    ..JAVASCRIPT
};

pub const TAP: Reporting = Reporting {
    name: "tap",
    runs_files_apart: true,
    recipe: |survey| {
        // Many projects run tape's tests with tap's command.
        let package = Package::using(survey, "tap").filter(|package| package.loads("tap"))?;
        let coverage = match package.major_version("tap") {
            Some(..13) => "--no-coverage",
            Some(..18) => "--no-coverage --no-check-coverage",
            _ => "--disable-coverage --allow-empty-coverage",
        };
        let command = package.command(
            "tap",
            &format!("--reporter=tap --no-bail {coverage} > {{report}}"),
            &[],
        );
        let all = package.scripts().options_and_tests("tap").and_then(|(_, all)| all);
        let files = unless_usual(package.globs_for(|text| source::loads(text, "tap")));
        Some(recipe::of(&package, &command, Some(&canary::TAP), files, all))
    },
    choose: Some(|choice| {
        Vec::from_iter(outermost_titles(choice).map(|pattern| format!("--grep=/{pattern}/")))
    }),
    read: |ended| {
        events::results(tap::events(&String::from_utf8_lossy(ended.report)), ended, |_, _| None)
    },
    ..JAVASCRIPT
};

pub const TAPE: Reporting = Reporting {
    name: "tape",
    recipe: |survey| {
        let package = Package::using(survey, "tape")?;
        let (options, all) = package.scripts().options_and_tests("tape").unwrap_or_default();
        let given = all
            .iter()
            .flat_map(|all| all.split_whitespace())
            .map(|glob| glob.trim_matches(['"', '\'']).to_owned());
        let files = Some(Vec::from_iter(given)).filter(|given| !given.is_empty());
        let files = files.unwrap_or_else(|| package.globs_for(|text| source::loads(text, "tape")));
        let command = format!("{}node {options}{{reporter}}", package.preparation("tape"));
        Some(recipe::of(&package, &command, Some(&canary::TAPE), files, None))
    },
    reporter: reporter("tape.cjs", include_str!("../reporters/tape.cjs")),
    choose: Some(|choice| {
        Vec::from_iter(outermost_titles(choice).map(|pattern| format!("--only={pattern}")))
    }),
    needs_every_file: true,
    read: |ended| events::read(ended, |_, titles| Some(Fingerprint::of(&("tap", titles.last()?)))),
    ..JAVASCRIPT
};

pub const NODE_TEST: Reporting = Reporting {
    name: "node",
    runs_files_apart: true,
    recipe: |survey| {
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
        Some(recipe::of(&package, &command, Some(&canary::NODE_TEST), files, all))
    },
    reporter: reporter("node.cjs", include_str!("../reporters/node.cjs")),
    // Node 20 matches a test's own title only.
    choose: Some(|choice| {
        let title = choice.name_pattern(|name| {
            let dividers = name.match_indices(events::DIVIDER);
            let ends = dividers.map(|(at, divider)| name.split_at(at + divider.len()).1);
            events::any_of(ends.chain([name]).flat_map(events::readings))
        });
        Vec::from_iter(title.map(|pattern| format!("--test-name-pattern={pattern}")))
    }),
    read: |ended| {
        events::read(ended, |_, titles| {
            let (title, suites) = titles.split_last()?;
            let suite = suites.iter().fold(None, |outer: Option<Fingerprint>, name| {
                Some(Fingerprint::of(&(outer, name)))
            });
            Some(Fingerprint::of(&("junit", suite, "test", title)))
        })
    },
    ..JAVASCRIPT
};
