//! Tells a test that shows a flaw from one that could not run, as it calls something new.
//!
//! On the old code both fail. They differ in the kind of the error, and in where it arose. What an
//! assertion's message quotes says nothing.

use std::collections::BTreeMap;

use immune_forge::change::Results;

const SHOWN_LINES: usize = 6;
const MAX_LINE_CHARS: usize = 200;
/// The kinds of error for a module that is not there, each with words that its text must have.
const MISSING_MODULE: [(&str, &str); 6] = [
    ("Error", "Cannot find module"),
    ("Error", "Cannot find package"),
    ("ImportError", ""),
    ("LoadError", ""),
    ("ModuleNotFoundError", ""),
    ("NoClassDefFoundError", ""),
];
const MISSING_NAME: [(&str, &str); 15] = [
    ("ArgumentError", "unknown keyword"),
    ("ArgumentError", "wrong number of arguments"),
    ("AttributeError", ""),
    ("NameError", ""),
    ("NoMethodError", ""),
    ("NoSuchFieldError", ""),
    ("NoSuchMethodError", ""),
    ("ReferenceError", ""),
    ("SyntaxError", "does not provide an export"),
    ("SyntaxError", "Named export"),
    ("TypeError", "Right-hand side of 'instanceof'"),
    ("TypeError", "is not a constructor"),
    ("TypeError", "is not a function"),
    ("TypeError", "positional argument"),
    ("TypeError", "unexpected keyword argument"),
];
const UNPREPARED: [(&str, &str); 4] = [
    ("EOFError", ""),
    ("Error", "ENOENT"),
    ("FileNotFoundError", ""),
    ("TypeError", "Cannot read properties of undefined"),
];
/// The object is missing here, not the name: the code gave a wrong value.
const WRONG_VALUE: [&str; 2] = ["'NoneType' object", " for nil"];
const LINKER_ERRORS: [&str; 4] = [
    "undefined reference to",
    "undefined symbol: ",
    "Undefined symbols for",
    "No rule to make target",
];
const TRACEBACK: &str = "Traceback (most recent call last)";
const COMPILED: [&str; 7] = [".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".java"];
/// A sanitizer or a runtime names a crash on a line with one of these. The first tell the most.
const CRASHES: [&str; 9] = [
    "SUMMARY: ",
    "Sanitizer: ",
    ": runtime error: ",
    "FATAL ERROR: ",
    "Fatal Python error: ",
    "fatal runtime error: ",
    "fatal error: ",
    "panic: ",
    "Assertion `",
];

/// The stack trace of a failure as a runner writes it, or all that a script printed.
pub struct Trace(pub String);

/// An error as its language prints it, such as `TypeError: x is not a function`.
struct Thrown<'t> {
    kind: &'t str,
    line: &'t str,
}

impl<'t> Thrown<'t> {
    fn on(line: &'t str) -> Option<Self> {
        let starts = ["E ", "cause: ", "Uncaught "];
        let line = starts
            .iter()
            .fold(line.trim(), |line, start| line.strip_prefix(start).unwrap_or(line).trim_start());
        let is_kind = |word: &&str| {
            word.chars().all(|next| next.is_alphanumeric() || "._:".contains(next))
                && ["Error", "Exception"].iter().any(|ending| word.ends_with(ending))
        };
        // Node may put a code after the kind, and Ruby puts the kind last.
        let first = line
            .split(": ")
            .next()
            .and_then(|head| head.split(" [").next())
            .map(|head| head.trim_end_matches(':'));
        let last = line.strip_suffix(')').and_then(|line| Some(line.rsplit_once(" (")?.1));
        let kind = first.filter(is_kind).or(last.filter(is_kind).filter(|_| line.contains(":in ")));
        // pytest gives no kind for a plain `assert`.
        let kind = kind.or(line.starts_with("assert ").then_some("AssertionError"))?;
        Some(Self { kind: kind.rsplit('.').next()?, line })
    }

    /// Python prints the error that ended it last, and the others print it first.
    fn in_text(text: &'t str) -> Option<Self> {
        lines_after_traceback(text).find_map(Self::on).or_else(|| {
            text.lines().filter(|line| !line.contains("ERR_TEST_FAILURE")).find_map(Self::on)
        })
    }

    fn is_one_of(&self, kinds: &[(&str, &str)]) -> bool {
        kinds.iter().any(|(kind, words)| self.kind == *kind && self.line.contains(words))
            && !WRONG_VALUE.iter().any(|words| self.line.contains(words))
    }
}

impl Trace {
    fn last_error(&self) -> Option<String> {
        Some(self.0.lines().rev().find_map(|line| line.strip_prefix("E "))?.to_owned())
    }

    /// Gives the file in which the error was thrown.
    fn innermost_file(&self) -> Option<&str> {
        let lines = || self.0.lines().map(str::trim);
        // JavaScript, Java and Ruby list the innermost frame first, and Python lists it last.
        let first_frame = lines().find_map(|line| {
            let frame = line.strip_prefix("at ").or(line.strip_prefix("❯ "));
            let place = frame.map(|frame| frame.rsplit_once('(').map_or(frame, |(_, place)| place));
            let place = place.or(line.contains(".rb:").then_some(line))?;
            let (file, _) =
                place.trim_start_matches("async ").trim_start_matches("file://").split_once(':')?;
            file.contains('.').then_some(file)
        });
        let last_frame = lines().rev().find_map(|line| {
            let quoted = line.strip_prefix("File \"").and_then(|rest| rest.split('"').next());
            let plain = || line.split_inclusive(".py:").next()?.strip_suffix(':');
            quoted.or_else(|| plain().filter(|file| file.ends_with(".py")))
        });
        last_frame.or(first_frame)
    }

    fn arose_in_code(&self, is_code: &dyn Fn(&str) -> bool) -> bool {
        self.innermost_file().is_some_and(is_code)
    }
}

/// Gives the lines after the frames of Python's last traceback. The first is its error, of any name.
fn lines_after_traceback(text: &str) -> impl Iterator<Item = &str> {
    let last = text.rsplit_once(TRACEBACK).map_or("", |(_, last)| last);
    last.lines().skip(1).filter(|line| !line.starts_with(' '))
}

/// Python prints an error of another thread, or of a destructor, and goes on. It is not how a script ends.
pub fn without_survived_errors(log: &str) -> String {
    let (mut lines, mut kept) = (log.split_inclusive('\n').peekable(), String::new());
    while let Some(line) = lines.next() {
        let is_heading =
            line.starts_with("Exception in thread ") || line.starts_with("Exception ignored ");
        if is_heading && lines.next_if(|next| next.starts_with(TRACEBACK)).is_some() {
            // The first line after the frames names the error.
            lines.find(|next| !next.starts_with(' '));
        } else {
            kept += line;
        }
    }
    kept
}

fn lacks_a_name(message: &str, trace: Option<&Trace>, is_code: &dyn Fn(&str) -> bool) -> bool {
    let is_missing = match Thrown::on(message).or_else(|| Thrown::in_text(&trace?.0)) {
        Some(thrown) => thrown.is_one_of(&MISSING_MODULE) || thrown.is_one_of(&MISSING_NAME),
        // Some reports drop the kind. An assertion never has just these words for its message.
        None => {
            let whole = [" is not a function", " is not a constructor", " is not defined"];
            let subject = whole.iter().find_map(|ending| message.strip_suffix(ending));
            subject.is_some_and(|name| !name.contains(' ') || name.starts_with("(0"))
                || message.starts_with("Cannot find module")
        }
    };
    is_missing && !trace.is_some_and(|trace| trace.arose_in_code(is_code))
}

/// Takes each failure for an error if it is a missing name, unless its trace shows that the code
/// itself met it. `traces` are by the cases' names.
pub fn mark_missing_names(
    results: &mut Results,
    traces: &BTreeMap<String, Trace>,
    is_code: &dyn Fn(&str) -> bool,
) {
    // pytest says no more than this of a file that it could not load.
    results.reword_failures(|name, message| {
        traces.get(name).filter(|_| message == "collection failure")?.last_error()
    });
    results.mark_as_erred(|name, message| lacks_a_name(message, traces.get(name), is_code));
}

/// Gives a compiler's or a linker's output from its first error on.
pub fn build_error(log: &str) -> Option<String> {
    from_first(log, |line| {
        let (place, rest) = line.split_once(": ").unwrap_or_default();
        let is_compiled = COMPILED
            .iter()
            .any(|ending| place.split(':').next().is_some_and(|file| file.ends_with(ending)));
        (is_compiled && (rest.starts_with("error: ") || rest.starts_with("fatal error: ")))
            || LINKER_ERRORS.iter().any(|sign| line.contains(sign))
            || line.starts_with("error[E")
            || line.ends_with("[build failed]")
    })
}

/// Says why a command that failed never came to try the code, if its output shows that.
pub fn why_it_could_not_run(log: &str, is_code: &dyn Fn(&str) -> bool) -> Option<String> {
    let unmet = Thrown::in_text(log).filter(|thrown| {
        let is_own_fault = thrown.is_one_of(&MISSING_NAME)
            || thrown.is_one_of(&[("SyntaxError", ""), ("IndentationError", "")]);
        thrown.is_one_of(&MISSING_MODULE)
            || (is_own_fault && !Trace(log.into()).arose_in_code(is_code))
    });
    build_error(log).or(unmet.map(|thrown| thrown.line.to_owned()))
}

/// A reporter's script may also lack its arguments or its files, or import the wrong name.
pub fn why_script_could_not_run(log: &str, is_code: &dyn Fn(&str) -> bool) -> Option<String> {
    let usage = log.lines().next().filter(|first| first.to_lowercase().starts_with("usage:"));
    let unmet = Thrown::in_text(log).filter(|thrown| {
        thrown.is_one_of(&UNPREPARED) && !Trace(log.into()).arose_in_code(is_code)
    });
    let is_about_script = |line: &&str| {
        line.ends_with("(Errno::ENOENT)") && !Trace(log.into()).arose_in_code(is_code)
    };
    let wants_arguments = ["sys.argv[", "environ["].iter().any(|sign| log.contains(sign));
    let lookup = Thrown::in_text(log).filter(|thrown| {
        wants_arguments
            && ["IndexError", "KeyError"].contains(&thrown.kind)
            && !Trace(log.into()).arose_in_code(is_code)
    });
    let own =
        usage.or(unmet.or(lookup).map(|thrown| thrown.line)).or(log.lines().find(is_about_script));
    why_it_could_not_run(log, is_code).or(own.map(str::to_owned))
}

/// Gives the shell's complaint about the script at this place, if that was the last thing said.
pub fn complaint_of_shell<'l>(log: &'l str, place: &str) -> Option<&'l str> {
    let last = log.lines().next_back()?;
    let rest = last.trim_start_matches("./").strip_prefix(place)?.strip_prefix(": ")?;
    let (line, said) = rest.trim_start_matches("line ").split_once(": ")?;
    // bash reports a command that crashed in the same form, with its process id first.
    let is_crash = said.split_whitespace().next().is_some_and(|first| first.parse::<u32>().is_ok());
    (line.parse::<u32>().is_ok() && !is_crash).then_some(last)
}

/// Names the error that a run ended with, in words that quote none of its input.
pub fn kind_of_error(log: &str, is_code: &dyn Fn(&str) -> bool) -> Option<String> {
    // It reads `SUMMARY: AddressSanitizer: heap-buffer-overflow a.c:3 in sum`.
    let report = log.lines().find_map(|line| line.split_once("SUMMARY: ")?.1.split_once(": ")).map(
        |(tool, rest)| {
            let kind = rest
                .split(' ')
                .find(|word| !word.starts_with(|first: char| first.is_ascii_digit()));
            let function = rest
                .rsplit_once(" in ")
                .map_or("", |(_, function)| function)
                .trim_start_matches(|next: char| next.is_ascii_digit());
            format!("{tool}: {} in {function}", kind.unwrap_or_default())
        },
    );
    let crash = || {
        CRASHES
            .iter()
            .chain(&[" panicked at "])
            .find(|sign| log.contains(**sign))
            .map(|sign| sign.trim_matches([' ', ':', '`']).to_owned())
    };
    let thrown = || {
        let python = lines_after_traceback(log).next().and_then(|line| line.split(':').next());
        let trace = Trace(log.into());
        let kind = python
            .or_else(|| Some(Thrown::in_text(log)?.kind))
            .filter(|_| trace.innermost_file().is_some())?;
        Some(format!(
            "{kind} {} the code",
            if trace.arose_in_code(is_code) { "in" } else { "outside" }
        ))
    };
    // An error of the system comes with no stack. Node signs off with its version after any error.
    let uncaught = || {
        log.lines().any(|line| line.starts_with("Node.js v")).then(|| "an uncaught error".into())
    };
    report.or_else(crash).or_else(thrown).or_else(uncaught)
}

/// Gives the line that names the error, or else the last lines.
pub fn telling_lines(log: &str) -> String {
    let crash = CRASHES.iter().find_map(|sign| log.lines().find(|line| line.contains(sign)));
    // Rust gives the place on one line, and the message on the next.
    let panic = || log.lines().skip_while(|line| !line.contains(" panicked at ")).nth(1);
    let raised = || lines_after_traceback(log).next();
    let named = crash.or_else(panic).or_else(raised).or_else(|| Some(Thrown::in_text(log)?.line));
    let is_of_node = |line: &&str| {
        let starts = ["Node.js v", "(node:", "(Use `node --trace-"];
        line.contains("node:internal") || starts.iter().any(|start| line.starts_with(start))
    };
    let rest = || Vec::from_iter(log.lines().filter(|line| !is_of_node(line))).join("\n");
    named.map_or_else(|| first_error_and_end(&rest()), last_lines)
}

fn shown<'l>(lines: impl Iterator<Item = &'l str>) -> Vec<String> {
    let lines = lines.map(str::trim_end).filter(|line| !line.is_empty());
    lines.take(SHOWN_LINES).map(|line| line.chars().take(MAX_LINE_CHARS).collect()).collect()
}

pub fn last_lines(log: &str) -> String {
    let mut lines = shown(log.lines().rev());
    lines.reverse();
    lines.join("\n")
}

/// A tool may name the cause first and end with advice, as Maven does, or name the cause last.
pub fn first_error_and_end(log: &str) -> String {
    let is_error = |line: &&str| {
        let words = || line.split(|next: char| !next.is_alphabetic()).map(str::to_lowercase);
        // A test that is about errors has that word in its title.
        words().take(4).any(|word| word == "error")
            && !words().any(|word| ["passed", "ok"].contains(&&*word))
    };
    let end = last_lines(log);
    let first = shown(log.lines().filter(is_error).take(1)).pop();
    first
        .filter(|first| !end.contains(first))
        .map_or(end.clone(), |first| format!("{first}\n{end}"))
}

/// Gives a compiler's output from its first error on.
pub fn from_first(log: &str, is_error: impl Fn(&str) -> bool) -> Option<String> {
    Some(shown(log.lines().skip_while(|line| !is_error(line))).join("\n"))
        .filter(|error| !error.is_empty())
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
            ("lib/a.rb:2:in `f'\nspec/a_spec.rb:5:in `block'", "lib/a.rb"),
        ] {
            assert_eq!(Trace(trace.into()).innermost_file(), Some(file));
        }
    }

    #[test]
    fn an_error_of_another_thread_is_not_the_ending() {
        let error = format!("{TRACEBACK}:\n  File \"a.py\", line 1\nValueError: no\n");
        let log = format!("Exception in thread Thread-1:\n{error}a command ran\n");
        assert_eq!(without_survived_errors(&log), "a command ran\n");
        assert_eq!(without_survived_errors(&error), error);
    }

    #[test]
    fn an_error_with_no_stack_is_no_plain_exit() {
        let log = "[Error: ENOENT: no such file, open 'a'] {\n  errno: -2\n}\n\nNode.js v20.20.2\n";
        assert_eq!(kind_of_error(log, &|_| false).unwrap(), "an uncaught error");
        assert_eq!(kind_of_error("a file was written outside\n", &|_| false), None);
    }

    #[test]
    fn a_name_is_missing_by_the_kind_of_the_error() {
        for (message, is_missing) in [
            ("TypeError: guard.limit is not a function", true),
            ("Error [ERR_MODULE_NOT_FOUND]: Cannot find module 'a'", true),
            ("java.lang.NoSuchMethodError: limit", true),
            ("a.rb:3:in `<main>': undefined method `f' for main (NoMethodError)", true),
            ("guard.limit is not a function", true),
            ("AssertionError [ERR_ASSERTION]: 'TypeError: trim is not a function' == '1'", false),
            ("assert 'NameError' in 'NameError: x is not defined'", false),
            ("should be equal: found x.trim is not a function", false),
            ("AttributeError: 'NoneType' object has no attribute 'a'", false),
        ] {
            assert_eq!(lacks_a_name(message, None, &|_| false), is_missing, "{message}");
        }
    }

    #[test]
    fn a_script_that_cannot_try_the_code_shows_nothing() {
        for (log, could_run) in [
            ("Traceback (most recent call last):\n  File \"a.py\", line 1\nNameError: f", false),
            ("Traceback (most recent call last):\n  File \"code.py\", line 1\nNameError: f", true),
            ("  File \"a.py\", line 1\n    if\nSyntaxError: invalid syntax", false),
            ("/usr/bin/ld: a.c:(.text+0x5): undefined reference to `limit'", false),
            ("a.c:3:5: error: implicit declaration of function 'f'", false),
            ("a.c:3:5: runtime error: signed integer overflow", true),
        ] {
            assert_eq!(
                why_it_could_not_run(log, &|file| file == "code.py").is_none(),
                could_run,
                "{log}"
            );
        }
    }

    #[test]
    fn advice_at_the_end_hides_no_cause() {
        let log = format!(
            "[INFO] built with no error\n[ERROR] no plugin\n{}",
            "[ERROR] see the manual\n".repeat(9)
        );
        assert!(first_error_and_end(&log).starts_with("[ERROR] no plugin\n[ERROR] see"));
    }

    #[test]
    fn a_crash_is_quoted_by_the_line_that_names_it() {
        let log = "==1==ERROR: AddressSanitizer: overflow at 0x1\nSUMMARY: AddressSanitizer: overflow a.c:3\nShadow byte legend";
        assert_eq!(telling_lines(log), "SUMMARY: AddressSanitizer: overflow a.c:3");
        assert_eq!(
            telling_lines("RangeError: too deep\n    at f (node:a:1)\nNode.js v20"),
            "RangeError: too deep"
        );
        assert_eq!(
            telling_lines(&format!("{TRACEBACK}:\n  File \"a.py\"\nFailed: no")),
            "Failed: no"
        );
        assert_eq!(telling_lines("let in\n    at f (node:internal/a:1)\nNode.js v20"), "let in");
    }
}
