//! Runs a project's tests on a git change, and asks the library what the results mean.
//!
//! This is the only part of the package that touches files and processes. It decides nothing.

#[cfg(unix)]
mod commands;
#[cfg(unix)]
mod dispatch;
#[cfg(unix)]
mod examiner;
#[cfg(unix)]
mod git;
#[cfg(unix)]
mod hook;
#[cfg(unix)]
mod init;
#[cfg(unix)]
mod ledger_file;
#[cfg(unix)]
mod output;
#[cfg(unix)]
mod process;
#[cfg(unix)]
mod project;
#[cfg(unix)]
mod settings;
#[cfg(unix)]
mod shell;
#[cfg(unix)]
mod trees;
#[cfg(unix)]
mod usage;

#[cfg(unix)]
fn main() -> std::process::ExitCode {
    dispatch::dispatch()
}

/// Process groups, links and the shell are Unix's. Elsewhere the package must still install.
#[cfg(not(unix))]
fn main() -> std::process::ExitCode {
    use std::io::Write;
    let _ = writeln!(std::io::stderr(), "immune-harness needs a Unix system; on Windows, use WSL");
    2.into()
}
