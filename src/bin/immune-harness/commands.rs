//! `judge` and `check`: gathers what the library asks for, and prints what it answers.

use anyhow::{Result, ensure};
use immune_forge::Verdict;
use immune_forge::change::{Claim, Judgement, Review, ReviewTerms};
use immune_forge::cli::{self, Process};

use crate::examiner::{Logs, Runner};
use crate::git::Repository;
use crate::output::{note, print, print_to_stderr};
use crate::project::Project;
use crate::usage::{Check, Judge};
use crate::{ledger_file, process};

pub fn judge(options: Judge) -> Result<u8> {
    let repository = Repository::discover(".".as_ref())?;
    let project = Project::open(&repository, options.base.base.as_deref())?;
    let held_out = project.settings.held_out_folder(options.held_out.as_deref())?;
    project.ledgers(&ledger_file::read(&repository)?).check()?;
    let proposer = options.by.or_else(|| repository.user_name()?.parse().ok());
    let claim = Claim {
        message: options.message,
        attacks: options.attack,
        waivers: options.waive,
        proposer,
    };

    let logs = Logs::kept(&repository)?;
    let mut runner = Runner::new(&project, held_out, &logs);
    let judgement = Judgement::gather(&project.terms, &project.change, &claim, &mut runner)?;
    let (ledger, (decision, explanation)) = ledger_file::append(&repository, |ledger| {
        process::stop_if_interrupted()?;
        let concluded = judgement.conclude(project.ledgers(ledger))?;
        Ok((concluded.0.to_string(), concluded))
    })?;

    match options.format {
        Some(format) => {
            print_to_stderr(&explanation);
            print_report(&ledger, &format)?;
        }
        None => print(&explanation)?,
    }
    note(format_args!("the logs are in {}", logs.folder.display()));
    Ok(match decision.verdict() {
        Verdict::Promoted => 0,
        Verdict::Rejected => 1,
        Verdict::Inconclusive => 3,
    })
}

fn print_report(mut ledger: &[u8], format: &str) -> Result<()> {
    let process = Process {
        stdin: &mut ledger,
        stdout: &mut std::io::stdout(),
        stderr: &mut std::io::stderr(),
        stdin_is_terminal: false,
        is_sandboxed: false,
    };
    let status = cli::run(["report", "--format", format].map(Into::into).into(), process);
    ensure!(status == 0, "the decision is in the ledger, but its report could not be written");
    Ok(())
}

pub fn check(options: &Check) -> Result<u8> {
    let repository = Repository::discover(".".as_ref())?;
    let project = Project::open(&repository, options.base.base.as_deref())?;
    let held_out = project.settings.held_out_folder(options.held_out.as_deref())?;
    let review = review(&project, &ledger_file::read(&repository)?, options.approved, held_out)?;
    print(&review.to_string())?;
    Ok(u8::from(!review.passes()))
}

/// Held-out suites are left out unless their folder is given.
pub fn review(
    project: &Project<'_>,
    ledger: &[u8],
    is_approved: bool,
    held_out: Option<std::path::PathBuf>,
) -> Result<Review> {
    let terms = ReviewTerms {
        is_approved,
        runs_held_out: held_out.is_some(),
        changed_settings: project.proposed_retirements()?,
    };
    let logs = Logs::temporary(project.trees.scratch());
    let mut runner = Runner::new(project, held_out, &logs);
    let review =
        Review::of(&project.terms, &project.change, &terms, project.ledgers(ledger), &mut runner)?;
    process::stop_if_interrupted()?;
    Ok(review)
}
