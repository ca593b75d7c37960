//! Streams that stall, close or fill up.

use std::io::{BufRead, BufReader, Read, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use serde_json::Value;

use crate::support::*;

#[test]
fn a_reply_comes_while_stdin_is_still_open() {
    let mut server = start("");
    let (mut stdin, stdout) = (server.stdin.take().unwrap(), server.stdout.take().unwrap());
    // Half of the next request must not hold the reply back.
    write!(stdin, "{}{{\"jsonrpc\"", adjudication()).unwrap();
    let mut replies = BufReader::new(stdout).lines();
    assert!(replies.next().unwrap().unwrap().contains("PROMOTED"));
    drop(stdin);
    assert!(replies.next().unwrap().unwrap().contains("-32700"));
    assert_exit(&server.wait_with_output().unwrap(), 0);
}

#[test]
fn a_stalled_reader_stalls_the_writer_and_loses_nothing() {
    const REQUESTS: usize = 3000;
    let (mut server, request, sent) = (start(""), adjudication(), AtomicUsize::new(0));
    let mut stdin = server.stdin.take().unwrap();
    thread::scope(|scope| {
        scope.spawn(|| {
            for _ in 0..REQUESTS {
                stdin.write_all(request.as_bytes()).unwrap();
                sent.fetch_add(1, Ordering::Relaxed);
            }
            drop(stdin);
        });
        let mut seen = 0;
        while seen == 0 || seen < sent.load(Ordering::Relaxed) {
            seen = sent.load(Ordering::Relaxed);
            thread::sleep(Duration::from_millis(300));
        }
        let output = server.wait_with_output().unwrap();
        assert!(seen < REQUESTS, "the server read on, so its memory follows the client");
        assert_exit(&output, 0);
        let index = |line: &str| {
            line.parse::<Value>().unwrap()["result"]["structuredContent"]["lineageEntry"]["index"]
                .as_u64()
        };
        assert!(text(&output.stdout).lines().map(index).eq((0..REQUESTS as u64).map(Some)));
    });
}

#[test]
fn stdout_closed_in_mid_reply_is_an_error() {
    let large = |input: String| {
        input.replace(
            "\"baseline\":",
            &format!("\"diagnosis\":\"{}\",\"baseline\":", "x".repeat(900_000)),
        )
    };
    for (command, input) in
        [("", large(adjudication())), ("adjudicate", large(read("examples/reported.json")))]
    {
        let mut child = start(command);
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
        assert_exit(&child.wait_with_output().unwrap(), 2);
    }
}

#[test]
fn a_full_disk_or_unreadable_input_is_an_error() {
    let workspace = Workspace::new("faults");
    workspace.write("requests", &adjudication());
    assert_exit(&workspace.bash("immune-forge adjudicate < examples/reported.json > decision"), 0);
    for command in [
        "< requests",
        "adjudicate < examples/reported.json",
        "verify < decision",
        "report < decision",
        "seal --canonical < decision",
        "observe attack --of 1 < examples/support-bot/1.4.0/junit.xml",
        "example",
        "--help",
    ] {
        assert_exit(&workspace.bash(&format!("immune-forge {command} > /dev/null")), 0);
        assert_exit(&workspace.bash(&format!("immune-forge {command} > /dev/full")), 2);
    }
    for script in [
        "immune-forge adjudicate < examples/reported.json 2> /dev/full",
        "head -c 300 examples/reported.json | immune-forge adjudicate",
        "immune-forge verify < .",
        "immune-forge observe attack --of 1 < .",
        "immune-forge < .",
    ] {
        let output = workspace.bash(script);
        assert_exit(&output, 2);
        assert_eq!(text(&output.stdout), "");
    }
}
