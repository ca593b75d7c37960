//! Runs a shell command so that nothing that it starts outlives it.
//!
//! This program is started again as the command's parent. That process has no other children, so
//! it can end all that it inherits. It does so when its stdin closes, even if the harness was killed.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, wait};

use super::confine::{self, Access, Mounts};
use super::log::Log;
use super::{interrupt, memory};

/// The first argument by which the program knows that it is a supervisor.
pub const ARGUMENT: &str = "--supervise";

const INTERRUPT_CHECK: Duration = Duration::from_millis(50);
/// Outside Linux a daemon can get away, and hold the output open.
const LAST_OUTPUT: Duration = Duration::from_secs(2);
/// A shell adds this to the number of the signal that ended a command.
pub const SIGNALLED: i32 = 128;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Exit(i32),
    Timeout(Duration),
    /// Its processes held more than this many bytes.
    OutOfMemory(u64),
}

pub struct Limits<'l> {
    /// It may fall as other runs end.
    pub time: &'l dyn Fn() -> Duration,
    pub memory: u64,
}

/// Starts a command line whose arguments go to the shell.
pub fn shell() -> Result<Command> {
    // This name holds even if the program is upgraded while it runs.
    let program =
        if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut command = Command::new(program);
    command.arg(ARGUMENT);
    Ok(command)
}

/// Only trying shows this, as AppArmor lets a namespace be made and then nothing be done in it.
pub fn has_namespaces() -> bool {
    let mut access = Access::default();
    access.read("/".as_ref(), &[]);
    access.write("/dev/null".as_ref(), &[]);
    access.mounts = Some(Mounts::default());
    let probe = |mut shell: Command| {
        shell.args(["-c", ":"]).current_dir("/");
        run(
            shell,
            Some(&access),
            &Limits { time: &|| Duration::MAX, memory: u64::MAX },
            Log::default(),
        )
    };
    shell().and_then(probe).is_ok_and(|(ending, _)| ending == Ending::Exit(0))
}

/// With no `access`, the command is not confined.
pub fn run(
    mut shell: Command,
    access: Option<&Access>,
    limits: &Limits<'_>,
    log: Log,
) -> Result<(Ending, Log)> {
    interrupt::stop_if_due()?;
    let (mut output, sink) = io::pipe()?;
    shell.stdin(Stdio::piped()).stdout(sink.try_clone()?).stderr(sink);
    let mut supervisor = shell.spawn().context("could not start the shell")?;
    drop(shell);
    let mut lifeline = supervisor.stdin.take().context("the shell has no stdin")?;
    lifeline.write_all((serde_json::to_string(&access)? + "\n").as_bytes())?;

    let (log, (is_read, wait_until_read)) = (Arc::new(Mutex::new(log)), mpsc::channel());
    let shared = Arc::clone(&log);
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(count @ 1..) = output.read(&mut buffer) {
            let _ = shared.lock().map(|mut log| log.add(buffer.split_at(count).0));
        }
        is_read.send(())
    });
    let (start, (has_ended, wait_until_ended)) = (Instant::now(), mpsc::channel());
    let id = supervisor.id();
    let waiter = thread::spawn(move || has_ended.send(supervisor.wait()));
    let ending = loop {
        match (wait_until_ended.recv_timeout(INTERRUPT_CHECK), (limits.time)()) {
            (Ok(status), _) => break Ending::Exit(status?.code().unwrap_or(SIGNALLED)),
            (_, limit) if start.elapsed() >= limit || interrupt::is_due() => {
                break Ending::Timeout(limit);
            }
            _ if memory::is_exceeded(id, limits.memory) => {
                break Ending::OutOfMemory(limits.memory);
            }
            _ => {}
        }
    };
    drop(lifeline);
    let _ = (waiter.join(), wait_until_read.recv_timeout(LAST_OUTPUT));
    interrupt::stop_if_due()?;
    Ok((ending, log.lock().map(|mut log| std::mem::take(&mut *log)).unwrap_or_default()))
}

/// This is the supervisor's whole life. It gives the shell's exit code.
pub fn supervise(arguments: impl Iterator<Item = OsString>) -> Result<u8> {
    // With a session of its own, a run has none of the user's terminals as its `/dev/tty`.
    rustix::process::setsid()?;
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let mut access: Option<Access> = serde_json::from_str(&line)?;
    descendants::prepare();
    access.as_mut().map(confine::prepare).transpose()?;
    let mut shell = Command::new("/bin/sh");
    shell.args(arguments).stdin(Stdio::null()).process_group(0);
    // Only this thread is confined, so the command cannot signal its supervisor.
    let starter = thread::spawn(move || -> Result<Pid> {
        let child = match &access {
            Some(access) => confine::start_shell(shell, access)?,
            None => shell.spawn()?,
        };
        Ok(Pid::from_child(&child))
    });
    let shell = starter.join().map_err(|_| anyhow!("could not start the shell"))??;
    thread::spawn(move || {
        let _ = io::stdin().read(&mut [0]);
        kill_process_group(shell, Signal::KILL)
    });

    let status = loop {
        if let Some((_, status)) = wait(WaitOptions::empty())?.filter(|(child, _)| *child == shell)
        {
            break status;
        }
    };
    let _ = kill_process_group(shell, Signal::KILL);
    descendants::end();
    let code = status.exit_status().unwrap_or(SIGNALLED + status.terminating_signal().unwrap_or(0));
    Ok(u8::try_from(code)?)
}

/// A daemon leaves its process group. Linux can hand it to this process once its parent is gone.
#[cfg(target_os = "linux")]
mod descendants {
    use std::fs;

    use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process};
    use rustix::process::{set_child_subreaper, waitpid};

    pub fn prepare() {
        let _ = set_child_subreaper(Some(getpid()));
        // An attack may exhaust the memory. The run should then be ended, and not the user's editor.
        let _ = fs::write("/proc/self/oom_score_adj", "1000");
    }

    pub fn end() {
        let end = |child: &Pid| {
            let ended = kill_process(*child, Signal::KILL);
            ended.and_then(|()| waitpid(Some(*child), WaitOptions::empty())).is_ok()
        };
        loop {
            let children = fs::read_to_string("/proc/thread-self/children").unwrap_or_default();
            let ids = children.split_whitespace().filter_map(|id| Pid::from_raw(id.parse().ok()?));
            if ids.filter(end).count() == 0 {
                return;
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod descendants {
    pub fn prepare() {}

    pub fn end() {}
}
