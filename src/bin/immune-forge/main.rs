//! Shuts the process off from the system, runs the command, and returns its exit code.

#![deny(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]

mod sandbox;

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use immune_forge::cli::{self, Process};

fn main() -> ExitCode {
    // The default hook reads RUST_BACKTRACE, and opens files to print one.
    std::panic::set_hook(Box::new(|panic| {
        let _ = writeln!(io::stderr(), "immune-forge: a bug stopped the process: {panic}");
    }));
    // Asked first, because the filter denies the question.
    let stdin_is_terminal = io::stdin().is_terminal();
    let is_sandboxed = sandbox::install();

    // Once glibc has freed a large block, it keeps that much between requests. Fetching it from
    // the kernel for each took a fifth of a large episode's time. The block is never touched.
    drop(std::hint::black_box(Vec::<u8>::with_capacity(8 << 20)));

    let process = Process {
        stdin: &mut io::stdin().lock(),
        stdout: &mut io::stdout().lock(),
        stderr: &mut io::stderr().lock(),
        stdin_is_terminal,
        is_sandboxed,
    };
    cli::run(std::env::args_os().skip(1).collect(), process).into()
}
