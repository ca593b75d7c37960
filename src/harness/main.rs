//! Runs a project's tests on a git change, and asks the library what the results mean.
//!
//! This is the only part of the package that touches files and processes. It decides nothing.

// Imports run down this list, and never up.
#[cfg(unix)]
mod commands;

#[cfg(unix)]
mod execute;

#[cfg(unix)]
mod project;

#[cfg(unix)]
mod settings;

#[cfg(unix)]
mod runners;

#[cfg(unix)]
mod git;

#[cfg(unix)]
mod system;

#[cfg(unix)]
fn main() -> std::process::ExitCode {
    commands::dispatch().into()
}

/// Process groups, links and the shell are Unix's. Elsewhere the package must still install.
#[cfg(not(unix))]
fn main() -> std::process::ExitCode {
    use std::io::Write;
    let _ = writeln!(std::io::stderr(), "immune-harness needs a Unix system; on Windows, use WSL");
    2.into()
}
