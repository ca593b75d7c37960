//! The settings that all of JavaScript's runners share.

use std::collections::BTreeSet;

use serde_json::Value;

use super::canary::{self, Style};
use super::package::Package;
use super::source;
use crate::runners::recipe::strings;
use crate::runners::{Recipe, Tree};

pub fn of(
    package: &Package<'_>,
    command: &str,
    style: Option<&Style>,
    files: Vec<String>,
    all: Option<String>,
) -> Recipe {
    let mut tests = package.survey.test_folders(source::is_test);
    tests.extend(strings([
        "**/*[._-]{test,spec}.{js,mjs,cjs,jsx,ts,mts,cts,tsx}",
        "{test,tests,test-*}.{js,mjs,cjs,ts,mts,cts}",
        "**/{jest,vitest}.{config,setup,workspace}.*",
        "**/setupTests.*",
        ".mocharc*",
        ".taprc",
    ]));
    // A file of settings that the command names chooses the tests, so it goes with them.
    let is_settings = |word: &&str| {
        package.survey.has(word)
            && *word != "package.json"
            && (word.contains("config") || word.ends_with(".json"))
    };
    tests.extend(
        command
            .split([' ', '='])
            .map(|word| word.trim_start_matches("./"))
            .filter(is_settings)
            .map(globset::escape),
    );
    let inner =
        package.survey.folders_with("package.json").map(|folder| format!("{folder}node_modules"));
    let outer = (0..=package.survey.depth).map(|up| "../".repeat(up) + "node_modules");
    let mut link = Vec::from_iter(BTreeSet::from_iter(
        inner.chain(outer).filter(|folder| package.survey.is_ignored(folder)),
    ));
    if link.is_empty()
        && !package.survey.root.join("node_modules").exists()
        && ["dependencies", "devDependencies"].iter().any(|list| {
            package
                .manifest
                .get(list)
                .and_then(Value::as_object)
                .is_some_and(|list| !list.is_empty())
        })
    {
        link.push("node_modules".into());
    }
    let compiler: Value =
        serde_json::from_str(&package.survey.read("tsconfig.json")).unwrap_or_default();
    let is_incremental = ["incremental", "composite"].iter().any(|key| {
        compiler.pointer(&format!("/compilerOptions/{key}")) == Some(&Value::Bool(true))
    });
    let output = compiler
        .pointer("/compilerOptions/outDir")
        .and_then(Value::as_str)
        .filter(|_| is_incremental && package.needs_build());
    let build = output.map(|output| strings([output, "tsconfig.tsbuildinfo"])).unwrap_or_default();
    Recipe {
        tests,
        link,
        build,
        run: format!("{command} {{tests}}"),
        files,
        all,
        canary: style.and_then(|style| canary::write(package, style, command)),
        ..Recipe::default()
    }
}
