//! Runs a command so that nothing that it starts outlives it.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

const INTERRUPT_CHECK: Duration = Duration::from_millis(50);

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From now on Ctrl-C only sets a flag, so that the trees and processes can be cleared away.
pub fn catch_signals() -> Result<()> {
    for signal in [SIGINT, SIGTERM, SIGHUP, SIGQUIT] {
        signal_hook::flag::register(signal, Arc::clone(&INTERRUPTED))?;
    }
    Ok(())
}

pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

pub fn stop_if_interrupted() -> Result<()> {
    ensure!(!is_interrupted(), "interrupted");
    Ok(())
}

/// Gives the command's status, or `None` if its time ran out.
pub fn run(command: &mut Command, timeout: Duration) -> Result<Option<ExitStatus>> {
    stop_if_interrupted()?;
    orphans::adopt();
    let mut child = command.process_group(0).spawn().context("could not start the shell")?;
    let (group, start, (sender, receiver)) =
        (Pid::from_child(&child), Instant::now(), mpsc::channel());
    let waiter = std::thread::spawn(move || sender.send(child.wait()));
    let mut status = None;
    while status.is_none() && start.elapsed() < timeout && !is_interrupted() {
        status = receiver.recv_timeout(INTERRUPT_CHECK).ok();
    }
    // The group is empty by now unless the command timed out or left something running.
    let _ = kill_process_group(group, Signal::KILL);
    let _ = waiter.join();
    orphans::end();
    stop_if_interrupted()?;
    Ok(status.transpose()?)
}

/// A daemon leaves its process group. Linux can hand it to this process once its parent is gone.
#[cfg(target_os = "linux")]
mod orphans {
    use rustix::process::{
        Pid, Signal, WaitOptions, getpid, kill_process, set_child_subreaper, waitpid,
    };

    pub fn adopt() {
        let _ = set_child_subreaper(Some(getpid()));
    }

    pub fn end() {
        loop {
            let children =
                std::fs::read_to_string("/proc/thread-self/children").unwrap_or_default();
            let children =
                children.split_whitespace().filter_map(|id| Pid::from_raw(id.parse().ok()?));
            let end = |child: &Pid| {
                kill_process(*child, Signal::KILL)
                    .and_then(|()| waitpid(Some(*child), WaitOptions::empty()))
                    .is_ok()
            };
            if children.filter(end).count() == 0 {
                return;
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod orphans {
    pub fn adopt() {}

    pub fn end() {}
}
