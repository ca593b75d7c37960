//! The command line. The doc comments double as `--help`.

use std::ffi::OsString;

use clap::builder::PossibleValue;
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Args, Parser, ValueEnum};

use super::{Output, Status};
use crate::cif::{Grade, Text};
use crate::explain::inert;
use crate::json::Digest;
use crate::ledger::Anchors;
use crate::measure::Role;
use crate::readers::ReportOptions;

const NAME: &str = env!("CARGO_PKG_NAME");

/// A referee for fixes to security defenses. With no command, it is an MCP server on stdio.
#[derive(Parser)]
#[command(name = NAME, version, override_usage = "immune-forge [COMMAND]", after_help = "\
Every command reads stdin and writes stdout. It opens no file.

Examples:
  immune-forge example measured > episode.json
  immune-forge adjudicate < episode.json > decision.json
  immune-forge verify --require-promoted < decision.json

Exit codes:
  0  promoted, intact or certified
  1  rejected, not intact or unsound
  2  bad input or usage; stdout is empty
  3  inconclusive or out of scope, which is not approval")]
pub(super) enum Command {
    /// Run the MCP server on stdio (the default)
    #[command(after_help = "Example:\n  immune-forge serve < requests.jsonl > replies.jsonl")]
    Serve,
    /// Judge one episode after any history, and print the sealed decision
    #[command(after_help = "\
Example:
  cat ledger.jsonl episode.json > input.jsonl &&
    immune-forge adjudicate --expect-head \"$HEAD\" < input.jsonl > decision.json

Exits 0 if promoted, 1 if rejected, 3 if inconclusive, 2 on bad input or a broken history.")]
    Adjudicate(Adjudicate),
    /// Check decisions, evidence and lineages, and gate a deploy on the last one
    #[command(after_help = "\
Examples:
  immune-forge verify --expect-head \"$HEAD\" < ledger.jsonl
  immune-forge verify --require-promoted --expect-defense \"$HASH\" < decision.json

Exits 0 if intact and 1 if not. An intact rejection exits 0, unless you require a promotion.")]
    Verify(Box<Verify>),
    /// Verify a decision or a ledger, then render it
    #[command(
        after_help = "Example:\n  immune-forge report --format html < ledger.jsonl > audit.html"
    )]
    Report(Report),
    /// Hold a version's attack runs to what a ledger remembers, and add no decision
    #[command(after_help = "\
Example:
  cat ledger.jsonl runs.jsonl > input.jsonl &&
    immune-forge check --defense support-guard < input.jsonl

Exits 0 if every remembered attack is present and stopped, 1 if not, 2 for an unknown defense.")]
    Check {
        /// The id of the defense
        #[arg(long, value_name = "ID")]
        defense: Text,
        #[command(flatten)]
        anchors: AnchorFlags,
    },
    /// Print each defense's current version and remembered attacks
    #[command(after_help = "Example:\n  immune-forge status < ledger.jsonl")]
    Status(AnchorFlags),
    /// Turn a test report (JUnit XML, TAP, Go, Cargo, jest, promptfoo, garak and others) into a run
    #[command(after_help = "\
Examples:
  immune-forge observe attack --of 2.0.0 < promptfoo.json >> input.jsonl
  immune-forge observe regression --of 2.0.0 --exit-code \"$code\" < junit.xml >> input.jsonl")]
    Observe(Observe),
    /// Decide whether a bounds check lets an unsafe state through
    #[command(after_help = r#"Examples:
  echo '{"box": {"off": "u32", "len": "u32", "cap": "u32"}, "guard": ["u32(off + len) <= cap"],
         "safety": ["off + len <= cap"]}' | immune-forge certify
  cat spec.json certificate.json | immune-forge certify     # checks a certkit proof

Exits 0 if certified, 1 if unsound, 3 if out of scope."#)]
    Certify {
        /// Stop at the first counterexample, and give no count
        #[arg(long)]
        first: bool,
        /// For a certkit spec, add a certificate that certkit accepts
        #[arg(long)]
        certificate: bool,
    },
    /// Print the hash of a JSON value, such as a scenario or a defense
    #[command(after_help = "Example:\n  jq .scenario episode.json | immune-forge seal")]
    Seal {
        /// Print the bytes that are hashed instead, with no newline
        #[arg(long)]
        canonical: bool,
    },
    /// Print an episode that is promoted, to start from
    #[command(after_help = "Example:\n  immune-forge example proven > episode.json")]
    Example {
        /// The kind of evidence
        #[arg(default_value = "reported")]
        grade: Grade,
    },
    /// Print the definitions of the six tools
    #[command(after_help = "Example:\n  immune-forge schema --format openai > tools.json")]
    Schema {
        /// Whose shape to print
        #[arg(long, default_value = "mcp")]
        format: SchemaFormat,
    },
}

#[derive(Args)]
pub(super) struct AnchorFlags {
    /// The hash that the last entry must have
    #[arg(long, value_name = "HASH")]
    expect_head: Option<Digest>,
    /// The hash before the first entry, for a ledger that starts after index 0
    #[arg(long, value_name = "HASH")]
    previous_head: Option<Digest>,
}

impl AnchorFlags {
    pub fn get(&self) -> Anchors {
        Anchors { head: self.expect_head, previous_head: self.previous_head }
    }
}

#[derive(Args)]
pub(super) struct Adjudicate {
    #[command(flatten)]
    pub anchors: AnchorFlags,
    /// Exit 1 for a promotion with warnings; what is sealed does not change
    #[arg(long)]
    pub deny_warnings: bool,
    /// Refuse an episode of a weaker grade, before anything is sealed
    #[arg(long, value_name = "GRADE")]
    pub require_grade: Option<Grade>,
}

#[derive(Args)]
pub(super) struct Verify {
    #[command(flatten)]
    pub anchors: AnchorFlags,
    /// The evidence root that the latest decision must have
    #[arg(long, value_name = "HASH")]
    pub expect_root: Option<Digest>,
    /// The latest decision must be a promotion
    #[arg(long)]
    pub require_promoted: bool,
    /// The hash that the latest decision's winning defense must have
    #[arg(long, value_name = "HASH")]
    pub expect_defense: Option<Digest>,
    /// The latest decision must have this grade or a stronger one
    #[arg(long, value_name = "GRADE")]
    pub require_grade: Option<Grade>,
    /// The hash of a defense that must be the last promoted one of its id
    #[arg(long, value_name = "HASH")]
    pub expect_current: Option<Digest>,
    /// The ledger must start at index 0, and hold every entry's evidence
    #[arg(long)]
    pub complete: bool,
    /// No promotion in the input may have a warning
    #[arg(long)]
    pub deny_warnings: bool,
}

#[derive(Args)]
pub(super) struct Report {
    /// What to print; in-toto is a statement of the last decision, for signing
    #[arg(long, default_value = "text")]
    pub format: ReportFormat,
    #[command(flatten)]
    pub anchors: AnchorFlags,
}

#[derive(Args)]
pub(super) struct Observe {
    /// Whether the report's cases are attacks or legitimate traffic
    pub role: Role,
    /// The version of the defense that was tested
    #[arg(long, value_name = "VERSION")]
    pub of: Text,
    /// The test tool's exit code; a failure that no case explains leaves the run unfinished
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub exit_code: Option<i32>,
    /// Names the tests that were sat; if either side has one, both must have the same
    #[arg(long, value_name = "TEXT")]
    pub exam: Option<Text>,
    #[command(flatten)]
    pub report: ReportOptions,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum ReportFormat {
    Text,
    Markdown,
    Html,
    InToto,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum SchemaFormat {
    Mcp,
    Openai,
    Anthropic,
}

macro_rules! spelt_as_in_json {
    ($($name:ty),+) => {
        $(impl ValueEnum for $name {
            fn value_variants<'a>() -> &'a [Self] {
                Self::ALL
            }

            fn to_possible_value(&self) -> Option<PossibleValue> {
                Some(self.as_str().into())
            }
        })+
    };
}

spelt_as_in_json!(Grade, Role);

impl Command {
    /// What it reads from stdin.
    pub fn input(&self) -> Option<&'static str> {
        match self {
            Self::Serve => Some("MCP requests, one a line,"),
            Self::Adjudicate(_) => Some("any history and one episode"),
            Self::Check { .. } => Some("a ledger and attack runs"),
            Self::Verify(_) | Self::Report(_) | Self::Status(_) => Some("a decision or a ledger"),
            Self::Observe(_) => Some("a test report"),
            Self::Certify { .. } => Some("{box, guard, safety}"),
            Self::Seal { .. } => Some("one JSON value"),
            Self::Example { .. } | Self::Schema { .. } => None,
        }
    }
}

/// The error is what to print instead, which may be the help that was asked for.
pub(super) fn parse(arguments: Vec<OsString>) -> Result<Command, Output> {
    if arguments.is_empty() {
        return Ok(Command::Serve);
    }
    Command::try_parse_from([NAME.into()].into_iter().chain(arguments)).map_err(|error| {
        if !error.use_stderr() {
            return Output::exactly(error.to_string(), Status::Approved);
        }
        let output = Output::error(describe_usage_error(&error));
        match file_name(&error) {
            Some(file) => output.noting(format_args!("no file is ever opened; write `< {file}`")),
            None => output,
        }
    })
}

/// Words a mistake on the command line, in which the user's own text stays text.
pub fn describe_usage_error(error: &clap::Error) -> String {
    let mut message = error.to_string();
    for (_, value) in error.context() {
        if let ContextValue::String(text) = value {
            message = message.replace(text, &inert(text));
        }
    }
    // A parser's own message may quote the value in another form, so no line may start a command.
    message.lines().map(|line| inert(line).replace("::", ":\\u{3a}") + "\n").collect()
}

/// An argument that was probably meant as the input.
fn file_name(error: &clap::Error) -> Option<&str> {
    let (context, is_surely_a_file) = match error.kind() {
        ErrorKind::UnknownArgument => (ContextKind::InvalidArg, true),
        ErrorKind::InvalidSubcommand => (ContextKind::InvalidSubcommand, false),
        ErrorKind::InvalidValue => (ContextKind::InvalidValue, false),
        _ => return None,
    };
    let ContextValue::String(argument) = error.get(context)? else { return None };
    let is_path = is_surely_a_file || argument.contains(['.', '/', '\\']);
    (is_path && !argument.starts_with('-')).then_some(argument)
}
