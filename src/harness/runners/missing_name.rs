//! Tells a test that calls something new from one that shows a flaw.
//!
//! On the old code both fail, and may fail with the same words. The first fails on its own line.

use std::collections::BTreeMap;

use immune_forge::change::Results;

/// What Python, JavaScript and Java say when a name does not exist.
const MISSING: [&str; 15] = [
    "Cannot find module",
    "ImportError",
    "ModuleNotFoundError",
    "NameError",
    "NoClassDefFoundError",
    "NoSuchFieldError",
    "NoSuchMethodError",
    "does not have the attribute",
    "does not provide an export",
    "has no attribute",
    "is not a constructor",
    "is not a function",
    "is not defined",
    "positional argument",
    "unexpected keyword argument",
];
/// The object is missing here, not the name: the code gave a wrong value.
const WRONG_VALUE: &str = "'NoneType' object";

/// The stack trace of a failure, as a runner writes it.
pub struct Trace(pub String);

impl Trace {
    fn last_error(&self) -> Option<String> {
        Some(self.0.lines().rev().find_map(|line| line.strip_prefix("E "))?.to_owned())
    }

    /// Gives the file in which the error was thrown.
    fn innermost_file(&self) -> Option<&str> {
        let lines = || self.0.lines().map(str::trim);
        // JavaScript and Java list the innermost frame first, and Python lists it last.
        let first_frame = lines().find_map(|line| {
            let frame = line.strip_prefix("at ").or(line.strip_prefix("❯ "))?;
            let place = frame.rsplit_once('(').map_or(frame, |(_, place)| place);
            let place = place.trim_start_matches("async ").trim_start_matches("file://");
            let (file, _) = place.split_once(':')?;
            file.contains('.').then_some(file)
        });
        let last_frame = lines().rev().find_map(|line| {
            let quoted = line.strip_prefix("File \"").and_then(|rest| rest.split('"').next());
            quoted.or_else(|| {
                line.split_inclusive(".py:")
                    .next()?
                    .strip_suffix(':')
                    .filter(|file| file.ends_with(".py"))
            })
        });
        last_frame.or(first_frame)
    }
}

fn names_something_missing(message: &str) -> bool {
    MISSING.iter().any(|words| message.contains(words)) && !message.contains(WRONG_VALUE)
}

/// Takes each failure for an error if it is a missing name, unless its trace shows that the code
/// itself met it. `traces` are by the cases' names.
pub fn void_missing_names(
    results: &mut Results,
    traces: &BTreeMap<String, Trace>,
    is_code: &dyn Fn(&str) -> bool,
) {
    // pytest says no more than this of a file that it could not load.
    results.reword_failures(|name, message| {
        traces.get(name).filter(|_| message == "collection failure")?.last_error()
    });
    results.void(|name, message| {
        names_something_missing(message)
            && !traces.get(name).and_then(Trace::innermost_file).is_some_and(is_code)
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_language_shows_where_it_threw() {
        for (trace, file) in [
            ("TypeError: x\n    at Object.has (src/a.js:1:9)\n    at test/a.js:3:1", "src/a.js"),
            (
                "TypeError: x\n    at new Promise (<anonymous>)\n    at file://test/a.mjs:3:1",
                "test/a.mjs",
            ),
            ("tests/test_a.py:5: in test_a\n    f()\npkg/a.py:2: AttributeError", "pkg/a.py"),
            (
                "  File \"tests/test_a.py\", line 5\n  File \"pkg/a.py\", line 2\nNameError",
                "pkg/a.py",
            ),
            ("java.lang.NoSuchMethodError\n\tat toy.Guard.admits(Guard.java:4)", "Guard.java"),
        ] {
            assert_eq!(Trace(trace.into()).innermost_file(), Some(file));
        }
    }
}
