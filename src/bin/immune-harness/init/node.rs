//! node:test, tape, jest and vitest projects.
//!
//! The command names the runner itself, never `npm test`: package.json goes with the code, and a
//! change must not choose its own exam.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use immune_forge::change::shell_word;
use serde_json::Value;

use super::{Canary, Recipe, Survey, file_name, inner_test_folders, is_test_folder};

const CANARY_FILE: &str = ".immune/canary.mjs";
const ENDINGS: [&str; 8] = ["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"];
const MANIFESTS: [&str; 4] = ["package.json", "package-lock.json", "yarn.lock", "pnpm-lock.yaml"];
const JUNIT_REPORTER: &str = "--test-reporter=junit --test-reporter-destination={report}";

fn is_script(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|it| ENDINGS.contains(&it.1))
}

fn is_test(path: &str) -> bool {
    let is_named_so = file_name(path)
        .split(['.', '-', '_'])
        .any(|word| matches!(word, "test" | "tests" | "spec"));
    is_script(path)
        && !path.contains("node_modules/")
        && (is_named_so || path.split('/').any(is_test_folder))
}

pub(super) fn recognise(survey: &Survey<'_>) -> Option<Recipe> {
    let manifest: Value =
        serde_json::from_str(survey.read("package.json").trim_start_matches('\u{feff}'))
            .unwrap_or_default();
    let tests: Vec<_> = survey.files.iter().filter(|file| is_test(file)).collect();
    let sources: Vec<_> = tests.iter().map(|test| (test.as_str(), survey.read(test))).collect();
    let importing = |module: &str| -> Vec<&str> {
        sources
            .iter()
            .filter(|it| string_literals(&it.1).any(|it| it == module))
            .map(|it| it.0)
            .collect()
    };
    let depends_on = |name| {
        ["devDependencies", "dependencies"]
            .iter()
            .any(|list| manifest.get(list).and_then(|it| it.get(name)).is_some())
    };
    let imports = canary_imports(survey, &sources);

    let mut recipe = Recipe::default();
    if depends_on("vitest") || !importing("vitest").is_empty() {
        (recipe.tool, recipe.run) = ("vitest", "node_modules/.bin/vitest run --retry=0 --bail=0 --reporter=junit --outputFile={report}".into());
    } else if depends_on("jest") || script_words(&manifest, "jest").is_some() {
        let is_modules = manifest
            .get("scripts")
            .is_some_and(|it| it.to_string().contains("--experimental-vm-modules"));
        let options = if is_modules { "NODE_OPTIONS=--experimental-vm-modules " } else { "" };
        (recipe.tool, recipe.run) = (
            "jest",
            format!(
                "{options}node_modules/.bin/jest --ci --bail=0 --coverage=false --json --outputFile={{report}}"
            ),
        );
    } else if !importing("tape").is_empty() {
        let files = script_words(&manifest, "tape")
            .filter(|it| !it.is_empty())
            .map_or_else(|| patterns_for(&importing("tape")), |it| it.join(" "));
        (recipe.tool, recipe.run) =
            ("tape", format!("node_modules/.bin/tape {files} > {{report}}"));
        let source = format!(
            "import test from \"tape\";\n{imports}\ntest(\"a false assertion fails\", (t) => {{\n  t.equal(1, 2);\n  t.end();\n}});\n"
        );
        recipe.canary = Some(canary(&source, format!("node {CANARY_FILE} > {{report}}")));
    } else if !importing("node:test").is_empty() {
        let given = script_words(&manifest, "node").filter(|words| words.contains(&"--test"));
        let arguments = given.map_or_else(
            || patterns_for(&importing("node:test")),
            |words| without_reporters(&words),
        );
        let command = format!("node --test --test-timeout=120000 {JUNIT_REPORTER}");
        (recipe.tool, recipe.run) =
            ("node:test", format!("{command} {arguments}").trim_end().to_owned());
        let source = format!(
            "import assert from \"node:assert/strict\";\nimport test from \"node:test\";\n{imports}\ntest(\"a false assertion fails\", () => assert.equal(1, 2));\n"
        );
        recipe.canary = Some(canary(&source, format!("{command} {CANARY_FILE}")));
    } else {
        return None;
    }
    recipe.canary.take_if(|_| imports.is_empty());

    let is_source = |path: &str| is_script(path) && !is_test(path);
    recipe.code.extend(survey.source_folders(is_source));
    let at_top = survey.files.iter().filter(|it| {
        is_source(it) && !it.contains('/') && !it.starts_with('.') && !it.contains(".config.")
    });
    recipe.code.extend(
        at_top
            .filter_map(|file| Some(format!("*.{}", file.rsplit_once('.')?.1)))
            .collect::<BTreeSet<_>>(),
    );
    recipe.code.extend(MANIFESTS.into_iter().filter(|it| survey.has(it)).map(String::from));
    recipe.code.extend(inner_test_folders(&tests));
    recipe.code.extend(
        [
            "!**/*[._-]{test,spec}.*",
            "!{test,tests,test-*}.*",
            "!**/__{tests,mocks,snapshots}__/**",
            "!*.config.*",
        ]
        .map(String::from),
    );

    let is_tracked = survey.files.iter().any(|file| file.starts_with("node_modules/"));
    if !is_tracked && (recipe.tool != "node:test" || survey.root.join("node_modules").exists()) {
        recipe.link.push("node_modules".into());
    }
    if manifest.pointer("/scripts/build").is_some() {
        recipe.remarks.push("Ignored build output is not in the throwaway folder. If the tests need it, put the build command before them.");
    }
    Some(recipe)
}

/// Gives the words after `program` in the test script, or in any other script that runs it.
fn script_words<'m>(manifest: &'m Value, program: &str) -> Option<Vec<&'m str>> {
    let scripts = manifest.get("scripts")?.as_object()?;
    let commands = scripts
        .get("test")
        .into_iter()
        .chain(scripts.values())
        .filter_map(Value::as_str)
        .flat_map(|it| it.split(['&', '|', ';', '>']));
    commands.into_iter().find_map(|command| {
        let mut words = command.split_whitespace().skip_while(|word| *word != program);
        words.next().map(|_| words.collect())
    })
}

fn without_reporters(words: &[&str]) -> String {
    let previous = [&""].into_iter().chain(words);
    let is_reporter = |word: &str| word.starts_with("--test-reporter");
    let kept = words.iter().zip(previous).filter(|(word, previous)| {
        let is_reporter_value = is_reporter(previous) && !previous.contains('=');
        **word != "--test" && !is_reporter(word) && !is_reporter_value
    });
    kept.map(|it| *it.0).collect::<Vec<_>>().join(" ")
}

/// Gives shell patterns that match these files, and new ones beside them.
fn patterns_for(files: &[&str]) -> String {
    let patterns = files.iter().map(|file| match file.rsplit_once('/') {
        Some((folder, name)) => {
            format!(
                "{}/*.{}",
                shell_word(folder),
                shell_word(name.split_once('.').map_or("js", |it| it.1))
            )
        }
        None => shell_word(file),
    });
    patterns.collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>().join(" ")
}

fn string_literals(source: &str) -> impl Iterator<Item = &str> {
    source.lines().flat_map(|line| line.split(['"', '\'']).skip(1).step_by(2))
}

/// Writes an import for each file of plain JavaScript that the tests load from the code.
fn canary_imports(survey: &Survey<'_>, tests: &[(&str, String)]) -> String {
    let imports = tests.iter().flat_map(|(test, source)| {
        let lines = source
            .lines()
            .filter(|line| ["import ", "require(", " from "].iter().any(|it| line.contains(it)));
        lines
            .flat_map(string_literals)
            .filter(|it| it.starts_with('.'))
            .filter_map(|it| resolve(survey, test, it))
    });
    let imports: BTreeSet<_> = imports.filter(|file| !is_test(file)).collect();
    imports.iter().map(|file| format!("import {};\n", Value::from(format!("../{file}")))).collect()
}

fn resolve(survey: &Survey<'_>, importer: &str, specifier: &str) -> Option<String> {
    let mut path = PathBuf::new();
    for part in Path::new(importer).parent()?.join(specifier).components() {
        match part {
            Component::ParentDir => path.pop().then_some(())?,
            Component::Normal(name) => path.push(name),
            _ => {}
        }
    }
    let candidates = [path.clone(), format!("{}.js", path.display()).into(), path.join("index.js")];
    candidates
        .iter()
        .filter_map(|it| it.to_str())
        .find(|it| it.ends_with("js") && survey.has(it))
        .map(String::from)
}

fn canary(body: &str, run: String) -> Canary {
    let comment = "// This test must fail. If it passes, the code has silenced the test runner.\n// Add one that calls the defense, and asserts something false about its result.\n";
    Canary { path: CANARY_FILE.into(), source: [comment, body].concat(), run }
}
