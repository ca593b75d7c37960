//! The kernel's filter, and independence from the environment.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::net::UnixDatagram;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::thread;

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use serde_json::{Value, json};

use crate::support::*;

#[path = "../../src/bin/immune-forge/sandbox.rs"]
mod sandbox;

fn filters(process: &str) -> u32 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    status
        .lines()
        .find_map(|line| line.strip_prefix("Seccomp_filters:"))
        .unwrap()
        .trim()
        .parse()
        .unwrap()
}

/// A filter covers the thread that installs it, so the other tests are not affected.
#[test]
fn open_socket_and_exec_are_denied() {
    let mut left_open = File::open(BINARY).unwrap();
    let mut attempt = move || {
        let opened = File::open(BINARY).map(drop);
        [
            opened,
            left_open.read_exact(&mut [0]),
            UnixDatagram::unbound().map(drop),
            Command::new(BINARY).arg("-V").output().map(drop),
        ]
    };
    assert!(attempt().iter().all(Result::is_ok));
    let sandboxed = thread::spawn(move || {
        assert!(sandbox::install());
        let replaced = Err(Command::new(BINARY).arg("--no-such-flag").exec());
        let threaded = thread::Builder::new().spawn(|| ()).map(drop);
        attempt()
            .into_iter()
            .chain([replaced, threaded])
            .map(|it| it.map_err(|error| error.kind()))
            .collect()
    });
    let outcomes: Vec<_> = sandboxed.join().unwrap();
    assert_eq!(outcomes, [Err(io::ErrorKind::PermissionDenied); 6]);
}

#[test]
fn every_command_is_filtered_before_it_has_input() {
    for command in
        ["", "adjudicate", "verify", "report", "seal", "certify", "observe attack --of 1"]
    {
        let mut child = start(command);
        let is_filtered = (0..6000).any(|_| {
            thread::sleep(std::time::Duration::from_millis(5));
            filters(&child.id().to_string()) > filters("thread-self")
        });
        child.wait().unwrap();
        assert!(is_filtered, "{command}");
    }
}

#[test]
fn the_policy_says_whether_there_is_a_sandbox() {
    let reported = || {
        let mut server = start("");
        server
            .stdin
            .take()
            .unwrap()
            .write_all(call("describe_policy", json!({})).as_bytes())
            .unwrap();
        let reply: Value =
            serde_json::from_slice(&server.wait_with_output().unwrap().stdout).unwrap();
        reply["result"]["structuredContent"]["sandbox"].clone()
    };
    assert_eq!(reported(), "seccomp");
    let on_a_kernel_without_seccomp = thread::spawn(move || {
        let (rules, missing) =
            ([(libc::SYS_seccomp, Vec::new())], SeccompAction::Errno(libc::ENOSYS as u32));
        let architecture = std::env::consts::ARCH.try_into().unwrap();
        let filter =
            SeccompFilter::new(rules.into(), SeccompAction::Allow, missing, architecture).unwrap();
        seccompiler::apply_filter(&BpfProgram::try_from(filter).unwrap()).unwrap();
        reported()
    });
    assert_eq!(on_a_kernel_without_seccomp.join().unwrap(), "none");
}

#[test]
fn the_library_installs_no_filter() {
    let before = filters("thread-self");
    immune_forge::Forge::new().adjudicate(&read("examples/proven.json")).unwrap();
    assert_eq!(filters("thread-self"), before);
}

#[test]
fn the_environment_changes_nothing() {
    let workspace = Workspace::new("environment");
    workspace.write("requests", &adjudication());
    let odd = "--chdir=/ LC_ALL=tr_TR.UTF-8 TZ=Asia/Kathmandu COLUMNS=20 CLICOLOR_FORCE=1 \
        RUST_LOG=trace RUST_BACKTRACE=full TOKIO_WORKER_THREADS=0";
    let [plain, odd] = ["", odd].map(|setting| {
        workspace.bash(&format!(
            "set -eo pipefail
            forge() {{ env {setting} immune-forge \"$@\"; }}
            forge < requests
            forge --help
            forge example measured | forge adjudicate | forge report --format html"
        ))
    });
    assert_exit(&plain, 0);
    assert_eq!(plain, odd);
}

#[test]
fn running_out_of_memory_aborts_with_a_message() {
    let endless = r#"{ printf '['; yes '"0123456789\n",'; } | (ulimit -c 0 -v 60000; immune-forge adjudicate)"#;
    let done = Workspace::new("memory-limit").bash(endless);
    assert_eq!(done.status.code(), Some(134), "{}", text(&done.stderr));
    assert!(text(&done.stderr).contains("memory allocation of"));
}
