//! The command line. The doc comments double as `--help`.

use std::num::{NonZeroU32, NonZeroUsize};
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
  immune-harness attack report.py -m \"no path leaves the folder\"
  immune-harness judge --candidate fixes/*.patch --apply

Exit codes:
  0  promoted or stored, or the check passed
  1  rejected, or the check failed or needs approval
  2  bad input or usage; nothing was decided
  3  inconclusive: nothing shows the flaw, which is not approval"
)]
pub enum Command {
    /// Write immune.toml for the project in this folder, and try it
    Init(Init),
    /// Store a script or an input that shows a flaw, before there is a fix
    Attack(AttackOptions),
    /// Judge the working tree, or several candidates, as a fix, and add the decision to .immune/ledger.jsonl
    Judge(Judge),
    /// Check that a change passes its tests, loses none and reopens no attack; for CI
    Check(Check),
    /// Remember fixes from the project's past; with no commit, list those that may be such fixes
    Adopt(Adopt),
    /// Bring .immune/ up to date after a merge, a rebase or a move of the tests
    Sync(Sync),
    /// List what is remembered, known to fail, still open or retired; runs no test
    Status(Status),
    /// Do the check as a coding agent's stop hook
    Hook(Hook),
}

#[derive(Args, Default)]
pub struct Running {
    /// The commit to compare with [default: where this branch left the one it is meant for]
    #[arg(long, value_name = "REV")]
    pub base: Option<String>,
    /// How many runs may go on at once [default: one for each processor]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Use no result or build that was kept earlier, and keep none
    #[arg(long)]
    pub no_cache: bool,
    /// Say on stderr why each run, and each look at the repository, is needed
    #[arg(long)]
    pub debug: bool,
}

#[derive(Args)]
pub struct Init {
    /// Run no test
    #[arg(long)]
    pub no_trial: bool,
    /// Set up a guardrail from this table of samples: CSV, TSV or JSON lines
    #[arg(long, value_name = "FILE", requires_all = ["flag", "run"])]
    pub corpus: Option<PathBuf>,
    /// The label of the samples that must be flagged; may be repeated. All others must be allowed
    #[arg(long, value_name = "VALUE", requires = "corpus")]
    pub flag: Vec<String>,
    /// The scanner, with {folder} or {file}; with neither, it reads JSON lines on stdin
    #[arg(long, value_name = "COMMAND", requires = "corpus")]
    pub run: Option<String>,
    /// The column of the samples' text [default: found by its name]
    #[arg(long, value_name = "NAME", requires = "corpus")]
    pub column: Option<String>,
    /// The column of the labels [default: the one that holds the --flag value]
    #[arg(long, value_name = "NAME", requires = "corpus")]
    pub label: Option<String>,
    /// The column by which samples are named, so that their text is never shown or stored
    #[arg(long, value_name = "NAME", requires = "corpus")]
    pub id: Option<String>,
    #[command(flatten)]
    pub running: Running,
}

#[derive(Args)]
pub struct HeldOut {
    /// The folder of the held-out suites
    #[arg(long, value_name = "DIR")]
    pub held_out: Option<PathBuf>,
}

#[derive(Args)]
pub struct Judging {
    /// The whole name of the tests that show the flaw, where * is any text; may be repeated
    #[arg(long, value_name = "PATTERN")]
    pub attack: Vec<String>,
    /// A test that the fix breaks on purpose; may be repeated
    #[arg(long, value_name = "PATTERN=REASON", value_parser = waiver)]
    pub waive: Vec<String>,
    /// Who proposes the fix [default: git's user.name]
    #[arg(long, value_name = "NAME")]
    pub by: Option<Text>,
    /// markdown is a comment for the pull request; the others are reports of the whole ledger
    #[arg(long, value_parser = ["markdown", "text", "html", "in-toto"])]
    pub format: Option<String>,
    /// Print the verdict and the findings as one JSON document
    #[arg(long, conflicts_with = "format")]
    pub json: bool,
    #[command(flatten)]
    pub held_out: HeldOut,
    #[command(flatten)]
    pub running: Running,
}

#[derive(Args)]
pub struct Judge {
    /// What holds now, and did not before [default: the message of each stored attack that is stopped]
    #[arg(short, long, value_name = "TEXT")]
    pub message: Option<Text>,
    /// A patch file, branch or commit to judge in place of the working tree; give up to 256
    #[arg(long, value_name = "FIX", num_args = 1..)]
    pub candidate: Vec<String>,
    /// Lay the winning candidate in the working tree
    #[arg(long, requires = "candidate")]
    pub apply: bool,
    /// Judge by the working tree's immune.toml and not the base's, and record nothing
    #[arg(long, conflicts_with_all = ["candidate", "format"])]
    pub try_settings: bool,
    /// The owner has read the change, so its dependencies are installed with the user's credentials
    #[arg(long)]
    pub approved: bool,
    #[command(flatten)]
    pub judging: Judging,
}

#[derive(Args)]
pub struct AttackOptions {
    /// A script that exits with other than 0, crashes or hangs while the flaw is there; or an input for --run
    pub file: PathBuf,
    /// What must hold, and does not yet
    #[arg(short, long, value_name = "TEXT")]
    pub message: Text,
    /// The flaw is this text in the output; only exit code 0 without it stops the attack
    #[arg(long, value_name = "TEXT")]
    pub shows: Option<Text>,
    /// The command, with {file} for the file [default: by its ending: .py .js .ts .rb .go .rs .sh]
    #[arg(long, value_name = "COMMAND")]
    pub run: Option<String>,
    /// A command to run first; if it fails, no flaw is shown
    #[arg(long, value_name = "COMMAND")]
    pub build: Option<String>,
    /// After this long it counts as hung [default: 20, or 120 with --run]
    #[arg(long, value_name = "SECONDS")]
    pub timeout: Option<NonZeroU32>,
    /// Print the verdict as one JSON document
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub running: Running,
}

#[derive(Args)]
pub struct Adopt {
    /// A commit that fixed a flaw, and has a test for it
    #[arg(value_name = "COMMIT")]
    pub commits: Vec<String>,
    /// What holds since the commit [default: the first line of its message]
    #[arg(short, long, value_name = "TEXT")]
    pub message: Option<Text>,
    #[command(flatten)]
    pub judging: Judging,
}

#[derive(Args)]
pub struct Check {
    /// The owner accepts all that the change needs approval for
    #[arg(long)]
    pub approved: bool,
    /// markdown is a comment for the pull request; github adds to that the commands that annotate lines
    #[arg(long, value_parser = ["text", "markdown", "github"])]
    pub format: Option<String>,
    /// Print the verdict and the findings as one JSON document
    #[arg(long, conflicts_with = "format")]
    pub json: bool,
    #[command(flatten)]
    pub held_out: HeldOut,
    #[command(flatten)]
    pub running: Running,
}

#[derive(Args)]
pub struct Sync {
    #[command(flatten)]
    pub held_out: HeldOut,
    #[command(flatten)]
    pub running: Running,
}

#[derive(Args)]
pub struct Status {
    /// html is one page, with a timeline of the fixes and a plot of each corpus's rates
    #[arg(long, value_parser = ["text", "html"])]
    pub format: Option<String>,
    /// Print one JSON document
    #[arg(long, conflicts_with = "format")]
    pub json: bool,
}

#[derive(Args, Default)]
pub struct Hook {
    /// Give up after this long, and say so [default: a little less than the host allows by default]
    #[arg(long, value_name = "SECONDS")]
    pub timeout: Option<u32>,
    #[command(flatten)]
    pub running: Running,
}

fn waiver(text: &str) -> Result<String, &'static str> {
    let is_whole = text
        .split_once('=')
        .is_some_and(|(pattern, reason)| !pattern.is_empty() && !reason.trim().is_empty());
    is_whole
        .then(|| text.to_owned())
        .ok_or("expected a test's name or a pattern, then = and a reason")
}
