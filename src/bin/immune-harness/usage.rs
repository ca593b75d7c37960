//! The command line. The doc comments double as `--help`.

use std::path::PathBuf;

use clap::{Args, Parser};
use immune_forge::Text;

/// Referees a security fix in a git repository: runs the old and the new tests on the old and the
/// new code, and records the verdict.
#[derive(Parser)]
#[command(
    name = "immune-harness",
    version,
    after_help = "\
Example:
  immune-harness init
  immune-harness judge -m \"no path leaves the folder\" --attack \"*traversal*\"

Exit codes:
  0  promoted, or the check passed
  1  rejected, or the check failed
  2  bad input or usage; nothing was decided
  3  inconclusive: no test shows the flaw, which is not approval"
)]
pub enum Command {
    /// Write immune.toml for this project
    Init,
    /// Judge the working tree as a fix, and add the decision to .immune/ledger.jsonl
    Judge(Judge),
    /// Check that a change reopens no attack, and that its own promotions hold; for CI
    Check(Check),
    /// Do that check as the stop hook of Claude Code or Cursor
    Hook(Base),
}

#[derive(Args)]
pub struct Base {
    /// The commit to compare with [default: where this branch left the main one]
    #[arg(long, value_name = "REV")]
    pub base: Option<String>,
}

#[derive(Args)]
pub struct Judge {
    /// What holds now, and did not before
    #[arg(short, long, value_name = "TEXT")]
    pub message: Text,
    /// The whole name of the tests that show the flaw, where * is any text; may be repeated
    #[arg(long, value_name = "PATTERN")]
    pub attack: Vec<String>,
    /// A test that the fix breaks on purpose; may be repeated
    #[arg(long, value_name = "PATTERN=REASON", value_parser = waiver)]
    pub waive: Vec<String>,
    /// The folder of the held-out suites
    #[arg(long, value_name = "DIR")]
    pub held_out: Option<PathBuf>,
    /// Who proposes the fix [default: git's user.name]
    #[arg(long, value_name = "NAME")]
    pub by: Option<Text>,
    /// Print a report of the ledger, and the explanation on stderr
    #[arg(long, value_parser = ["text", "markdown", "html", "in-toto"])]
    pub format: Option<String>,
    #[command(flatten)]
    pub base: Base,
}

#[derive(Args)]
pub struct Check {
    /// The owner accepts the change's waivers, settings, and edits to remembered attacks
    #[arg(long)]
    pub approved: bool,
    /// The folder of the held-out suites
    #[arg(long, value_name = "DIR")]
    pub held_out: Option<PathBuf>,
    #[command(flatten)]
    pub base: Base,
}

fn waiver(text: &str) -> Result<String, &'static str> {
    let is_whole =
        text.split_once('=').is_some_and(|it| !it.0.is_empty() && !it.1.trim().is_empty());
    is_whole
        .then(|| text.to_owned())
        .ok_or("expected a test's name or a pattern, then = and a reason")
}
