//! Writes tests that must fail: one for each family of assertions that the runner has.

use std::collections::BTreeSet;

use immune_forge::change::shell_word;
use serde_json::Value;

use super::package::Package;
use super::source;
use crate::runners::recipe::{Canary, split};
use crate::runners::{Tree, with_loads};

const HEADING: &str =
    "// These tests must fail. If one passes, the code has silenced the test runner.
// Add one that calls the defense, and asserts something false about its result.
// The file is copied beside the other tests when it runs, so its paths start there.
";

pub struct Style {
    /// What is bound, and from which package.
    imports: &'static [(&'static str, &'static str)],
    /// One test, where `TITLE` and `ASSERTION` are filled in.
    test: &'static str,
    assertions: &'static [&'static [&'static str]],
}

const ASSERT: &[&str] = &[
    "assert.ok(false)",
    "assert.equal(1, 2)",
    "assert.strictEqual(1, 2)",
    "assert.strict.equal(1, 2)",
    "assert.notStrictEqual(1, 1)",
    "assert.deepEqual([1], [2])",
    "assert.deepStrictEqual([1], [2])",
    "assert.match('a', /b/)",
    "assert.throws(() => 1)",
    "assert.rejects(async () => 1)",
];
const EXPECT: &[&str] = &[
    "expect(0).toBeTruthy()",
    "expect(1).toBe(2)",
    "expect(1).not.toBe(1)",
    "expect([1]).toEqual([2])",
    "expect([1]).toStrictEqual([2])",
    "expect([1]).toContain(2)",
    "expect('a').toMatch(/b/)",
    "expect(() => 1).toThrow()",
    "expect(Promise.resolve(1)).rejects.toThrow()",
];
const CHAI: &[&str] = &[
    "chai.expect(1).to.equal(2)",
    "chai.expect([1]).to.eql([2])",
    "chai.expect(() => 1).to.throw()",
    "chai.assert.equal(1, 2)",
];
const T: &[&str] = &[
    "t.ok(false)",
    "t.notOk(true)",
    "t.equal(1, 2)",
    "t.not(1, 1)",
    "t.same([1], [2])",
    "t.throws(() => 1)",
];

const ASYNC_TEST: &str = "test(TITLE, async () => { await ASSERTION; });";
const IT: &str = "(globalThis.it || globalThis.test)(TITLE, async () => { await ASSERTION; });";
const TAP_TEST: &str = "tap.test(TITLE, (t) => { ASSERTION; t.end(); });";

pub const JEST: Style = Style { imports: &[], test: ASYNC_TEST, assertions: &[EXPECT] };
pub const JASMINE: Style = Style {
    imports: &[],
    test: IT,
    assertions: &[&[
        "expect(0).toBeTruthy()",
        "expect(1).toBe(2)",
        "expect([1]).toEqual([2])",
        "expect(() => 1).toThrow()",
    ]],
};
pub const UVU: Style = Style {
    imports: &[("{ test }", "uvu"), ("* as assert", "uvu/assert")],
    test: "test(TITLE, () => { ASSERTION; }); test.run();",
    assertions: &[&[
        "assert.ok(false)",
        "assert.is(1, 2)",
        "assert.equal([1], [2])",
        "assert.throws(() => 1)",
    ]],
};
pub const MOCHA: Style =
    Style { imports: &[("assert", "assert")], test: IT, assertions: &[ASSERT] };
pub const MOCHA_WITH_CHAI: Style = Style {
    imports: &[("assert", "assert"), ("* as chai", "chai")],
    test: IT,
    assertions: &[ASSERT, CHAI],
};
pub const NODE_TEST: Style = Style {
    imports: &[("assert", "node:assert"), ("test", "node:test")],
    test: ASYNC_TEST,
    assertions: &[ASSERT],
};
pub const TAP: Style = Style { imports: &[("tap", "tap")], test: TAP_TEST, assertions: &[T] };
pub const TAPE: Style = Style {
    imports: &[("tap", "tape")],
    test: TAP_TEST,
    assertions: &[T, &["t.deepEqual([1], [2])"]],
};
pub const VITEST: Style =
    Style { imports: &[("{ expect, test }", "vitest")], test: ASYNC_TEST, assertions: &[EXPECT] };

/// The canary is kept in `.immune/`, with an ending that no runner or linter looks for. It loads the code as the
/// tests in one folder do, and takes its syntax from one of them.
pub fn write(package: &Package<'_>, style: &Style, command: &str) -> Option<Canary> {
    let loading_code = package.tests.iter().filter(|(file, text)| {
        source::defines_tests(text) && code_loaded_by(package, file, text).next().is_some()
    });
    let (model, model_text) = loading_code
        .min_by_key(|(file, _)| (!source::is_named_as_test(file), file.split('/').count()))?;
    let (folder, name) = split(model);
    let beside = package
        .tests
        .iter()
        .filter(|(file, text)| split(file).0 == folder && source::defines_tests(text));
    let code: BTreeSet<_> =
        beside.flat_map(|(file, text)| code_loaded_by(package, file, text)).collect();

    let is_module = model_text.lines().any(|line| line.starts_with("import "));
    let bound = style.imports.iter().map(|(binding, from)| match is_module {
        true => format!("import {binding} from \"{from}\";\n"),
        false => format!("const {} = require(\"{from}\");\n", binding.trim_start_matches("* as ")),
    });
    let loaded = code.iter().map(|path| Value::from(*path)).map(|path| {
        if is_module { format!("import {path};\n") } else { format!("require({path});\n") }
    });
    let tests = style.assertions.iter().copied().flatten().map(|assertion| {
        let title = Value::from(format!("{assertion} fails")).to_string();
        format!("\n{}", style.test.replace("ASSERTION", assertion).replace("TITLE", &title))
    });
    let source = [HEADING.to_owned()]
        .into_iter()
        .chain(bound)
        .chain(loaded)
        .chain(tests)
        .chain(["\n".to_owned()])
        .collect();
    let (path, copy) = (
        format!(".immune/canary.{}.in", name.rsplit('.').next()?),
        shell_word(&format!("{folder}immune-canary-{name}")),
    );
    Some(Canary { run: format!("cp {path} {copy} && {command} {copy}"), path, source })
}

fn code_loaded_by<'t>(
    package: &Package<'_>,
    file: &str,
    text: &'t str,
) -> impl Iterator<Item = &'t str> {
    source::loaded(text).filter(move |specifier| {
        let Some(path) = source::resolve(file, specifier).filter(|_| specifier.starts_with('.'))
        else {
            return package.field("name") == Some(specifier);
        };
        path.is_empty() || package.is_built(&path) || is_code_script(package.survey, &path)
    })
}

/// Gives the path in a line that only loads a module.
fn bare_load(line: &str) -> Option<&str> {
    line.strip_prefix("import \"").or(line.strip_prefix("require(\""))?.split('"').next()
}

fn is_code_script(tree: &dyn Tree, path: &str) -> bool {
    let stem = source::module(path);
    let mut scripts = source::ENDINGS
        .iter()
        .flat_map(|ending| [format!("{stem}.{ending}"), format!("{stem}/index.{ending}")]);
    scripts.any(|script| tree.has(&script) && !source::is_test(&script))
}

/// Once a module that the canary loads is gone, it loads what the tests beside it now do.
pub fn refit(canary: &str, place: &str, tree: &dyn Tree) -> Option<String> {
    let is_present = |specifier: &str| {
        !specifier.starts_with('.')
            || source::resolve(place, specifier)
                .is_some_and(|path| path.is_empty() || is_code_script(tree, &path))
    };
    let missing = canary.lines().filter_map(bare_load).find(|specifier| !is_present(specifier))?;
    let beside = tree
        .names()
        .into_iter()
        .filter(|file| split(file).0 == split(place).0 && source::is_test(file));
    let texts: Vec<_> =
        beside.map(|file| tree.read(file)).filter(|text| source::defines_tests(text)).collect();
    let loaded: BTreeSet<_> = texts.iter().flat_map(|text| source::loaded(text)).collect();
    // What only a build makes is in no version, but the tests go on loading it.
    let (mut kept, gone): (BTreeSet<_>, BTreeSet<_>) = canary
        .lines()
        .filter_map(bare_load)
        .partition(|specifier| is_present(specifier) || loaded.contains(specifier));
    let form = canary
        .lines()
        .find(|line| bare_load(line) == Some(missing))
        .filter(|_| !gone.is_empty())?;
    kept.extend(
        loaded.iter().filter(|specifier| specifier.starts_with('.') && is_present(specifier)),
    );
    Some(with_loads(
        canary,
        |line| bare_load(line).is_some(),
        kept.iter().map(|path| form.replace(missing, path)),
    ))
}
