//! Cargo and Go projects. They get no canary, since their usual command would run it too.

use super::{Recipe, Survey};

pub(super) fn cargo(survey: &Survey<'_>) -> Option<Recipe> {
    let code = ["**/src/**", "**/build.rs", "**/Cargo.toml", "Cargo.lock", "!tests/**"];
    survey.has("Cargo.toml").then(|| Recipe {
        tool: "Cargo",
        code: code.map(String::from).into(),
        run: "cargo test --workspace --no-fail-fast > {report} 2>&1".into(),
        remarks: vec!["Unit tests and doctests inside a code file travel with it, so only their names are compared. Put each attack under tests/, where it can be run on the old code."],
        ..Recipe::default()
    })
}

pub(super) fn go(survey: &Survey<'_>) -> Option<Recipe> {
    let code = [
        "**/*.go",
        "**/*.s",
        "**/go.mod",
        "**/go.sum",
        "vendor/**",
        "!**/*_test.go",
        "!**/testdata/**",
    ];
    survey.has("go.mod").then(|| Recipe {
        tool: "Go",
        code: code.map(String::from).into(),
        run: "go test -json -count=1 -timeout=5m ./... > {report}".into(),
        remarks: vec!["A test that does not compile hides its whole package, so write each attack against what the old code has too."],
        ..Recipe::default()
    })
}
