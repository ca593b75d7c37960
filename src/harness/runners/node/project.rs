//! What holds for a JavaScript project whatever its runner is.

use immune_forge::change::shell_word;
use serde_json::Value;

use super::package::{Package, RUNNERS};
use super::scripts::Scripts;
use super::{recipe, source};
use crate::runners::each_file::{self, EACH_FILE};
use crate::runners::recipe::{is_in_test_folder, looks_like_test, split};
use crate::runners::{AttackScript, Found, Launch, Recipe, Survey, Tree, UNKNOWN};

/// These only measure the command that follows them.
const WRAPPERS: [&str; 3] = ["c8", "nyc", "cross-env"];

fn manifest(tree: &dyn Tree, folder: &str) -> Value {
    serde_json::from_str(&tree.read(&format!("{folder}package.json"))).unwrap_or_default()
}

pub fn commands_of_test_script(survey: &Survey<'_>) -> usize {
    Scripts::of(&manifest(survey, ""), None).of_test.len()
}

/// Gives none unless this is the top of a workspace, whose test script leaves the work to them.
pub fn members_with_tests(tree: &dyn Tree) -> Vec<&str> {
    let top = manifest(tree, "");
    let is_workspace = top.get("workspaces").is_some()
        || tree.has("pnpm-workspace.yaml")
        || tree.has("lerna.json");
    let delegates =
        is_workspace && !RUNNERS.iter().any(|runner| Scripts::of(&top, None).test_runs(runner));
    let is_member = |folder: &&str| {
        !folder.is_empty()
            && !is_in_test_folder(folder)
            && manifest(tree, folder).pointer("/scripts/test").is_some()
    };
    let manifests = tree.names().into_iter().map(split).filter(|(_, name)| *name == "package.json");
    manifests.map(|(folder, _)| folder).filter(|_| delegates).filter(is_member).collect()
}

/// For a runner that is not known. Where the script names test files, each runs alone.
pub fn by_test_script(survey: &Survey<'_>, manifest: &Value) -> Option<Found> {
    let script = manifest
        .pointer("/scripts/test")?
        .as_str()
        .filter(|script| !script.contains("no test specified"))?;
    let (package, path) = (Package::new(survey), "PATH=\"$PWD/node_modules/.bin:$PATH\"");
    let names_tests = |word: &&str| {
        // A bare word that names nothing is a subcommand, as in `tsdx test`.
        let is_path = word.contains(['.', '/', '*'])
            || survey
                .files
                .iter()
                .any(|file| file.starts_with(&format!("{word}/")) || source::module(file) == *word);
        is_path && !word.starts_with('-') && looks_like_test(&format!("{word}/"))
            || looks_like_test(word) && word.contains('.')
    };
    let calls = Scripts::of(manifest, None)
        .of_test
        .into_iter()
        .filter(|words| !words.iter().any(|word| word.contains("lint") || *word == "standard"));
    let calls = calls.map(|words| {
        words
            .into_iter()
            .skip_while(|word| WRAPPERS.contains(word))
            .partition::<Vec<_>, _>(names_tests)
    });
    // make takes a file for a target that is done already, and so would pass without a test.
    let calls = Vec::from_iter(
        calls.filter(|(files, program)| !files.is_empty() && !program.contains(&"make")),
    );
    match calls.first().filter(|(_, program)| {
        !program.is_empty() && calls.iter().all(|(_, other)| other == program)
    }) {
        Some((_, program)) => {
            let named = calls
                .iter()
                .flat_map(|(files, _)| files)
                .map(|file| file.trim_matches(['"', '\'', '/']).trim_start_matches("./"));
            let glob = |file: &str| match split(file).1.contains(['.', '*']) {
                true => file.to_owned(),
                false if survey.has(&format!("{file}.js")) => format!("{file}.js"),
                false if program.contains(&"node") => format!("{file}/index.js"),
                false => format!("{file}/*.{{js,mjs,cjs}}"),
            };
            let command = format!(
                "{}{path} {}",
                package.preparation(""),
                each_file::command(&program.join(" "))
            );
            let mut recipe = recipe::of(&package, &command, None, named.map(glob).collect(), None);
            // A file such as `scripts/test.js` lies in no folder of tests, and only tests are run.
            let apart = recipe.files.iter().filter(|file| !is_in_test_folder(file));
            recipe.tests.extend(apart.cloned());
            recipe.remarks.push("Each test file counts as one test, unless it prints TAP.".into());
            Some((&EACH_FILE, recipe))
        }
        None => {
            let run = format!("export {path}; {}{script}", package.preparation(""));
            Some((UNKNOWN, Recipe { run, ..recipe::of(&package, "", None, Vec::new(), None) }))
        }
    }
}

/// A script gets the build that the tests get. If it loads the package by name, it gets this one.
pub fn launch(script: &AttackScript<'_>) -> Launch {
    let manifest = manifest(script.tree, "");
    let is_loaded = |name: &&str| {
        source::loaded(script.text).any(|path| format!("{path}/").starts_with(&format!("{name}/")))
    };
    let link = manifest.get("name").and_then(|name| name.as_str()).filter(is_loaded).map(|name| {
        let [folder, link] =
            [split(name).0, name].map(|path| shell_word(&format!("node_modules/{path}")));
        format!("mkdir -p {folder} && ln -sfn \"$PWD\" {link}")
    });
    let build = script.step_with("node_modules/.bin:").or_else(|| {
        script.commands.iter().find_map(|command| build_script_in(command)).map(str::to_owned)
    });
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
