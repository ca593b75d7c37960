//! examples/gate.sh, with and without `bash -e`.

use crate::support::*;

fn for_each_shell(name: &str, test: impl Fn(&Workspace, &str)) {
    for shell in ["bash", "bash -e"] {
        let (workspace, episode) = (Workspace::new(name), read("examples/reported.json"));
        workspace.write("ledger", "");
        workspace.write("promoted", &episode);
        workspace.write("rejected", &episode.replace("\"safe\": true", "\"safe\": false"));
        workspace.write(
            "inconclusive",
            &episode.replace("\"reproduced\": true", "\"reproduced\": false"),
        );
        test(&workspace, &format!("{shell} examples/gate.sh"));
    }
}

#[test]
fn every_verdict_is_recorded_and_is_the_exit_code() {
    for_each_shell("gate-verdicts", |workspace, gate| {
        let mut printed = String::new();
        for (setting, episode, code) in [
            ("", "rejected", 1),
            ("", "inconclusive", 3),
            ("", "promoted", 0),
            ("DENY_WARNINGS=1", "promoted", 1),
        ] {
            // An editor may have dropped the last newline.
            workspace.write("ledger", printed.trim_end());
            let output = workspace.bash(&format!("{setting} {gate} ledger {episode}"));
            assert_exit(&output, code);
            printed += text(&output.stdout);
            assert_eq!(workspace.read("ledger"), printed);
        }
        assert_eq!(printed.lines().count(), 4);
        assert_exit(&workspace.bash("immune-forge verify < ledger && ! ls ledger.*"), 0);
    });
}

#[test]
fn a_failed_step_stops_it_and_leaves_the_ledger_alone() {
    for_each_shell("gate-failures", |workspace, gate| {
        assert_exit(&workspace.bash(&format!("{gate} ledger rejected")), 1);
        let ledger = workspace.read("ledger");
        workspace.write("empty", "");
        workspace.write("torn", ledger.split_at(500).0);
        for (setting, arguments) in [
            ("", "ledger"),
            ("", "missing promoted"),
            ("", "ledger promoted missing"),
            ("", "ledger promoted examples"),
            ("", "ledger promoted empty"),
            ("", "torn promoted"),
            ("", "empty ledger promoted"),
            ("EXPECT_HEAD=", "ledger promoted"),
            ("EXPECT_HEAD=$(echo 0 | immune-forge seal)", "ledger promoted"),
            ("mv() { false; }; export -f mv;", "ledger promoted"),
            ("immune-forge() { false; }; export -f immune-forge;", "ledger promoted"),
        ] {
            let output = workspace.bash(&format!("{setting} {gate} {arguments}"));
            assert_exit(&output, 2);
            assert_eq!(
                (text(&output.stdout), workspace.read("ledger")),
                ("", ledger.clone()),
                "{arguments}"
            );
        }
    });
}

#[test]
fn a_kill_in_mid_append_leaves_the_ledger_alone() {
    for_each_shell("gate-kill", |workspace, gate| {
        let dying_cat =
            "cat() { if [ $# = 1 ]; then head -c 99 \"$1\"; kill -9 $$; fi; command cat \"$@\"; }";
        assert_exit(
            &workspace
                .bash(&format!("{dying_cat}; export -f cat; {gate} ledger promoted; exit $?")),
            137,
        );
        assert_eq!(workspace.read("ledger"), "");
        assert_exit(&workspace.bash(&format!("{gate} ledger promoted")), 0);
    });
}

#[test]
fn writers_at_once_lose_no_decision() {
    for_each_shell("gate-writers", |workspace, gate| {
        let writers = format!("for _ in 1 2 3 4 5 6; do {gate} ledger rejected & done; wait");
        assert_eq!(text(&workspace.bash(&writers).stdout).lines().count(), 6);
        assert_eq!(workspace.read("ledger").lines().count(), 6);
        assert_exit(&workspace.bash("immune-forge verify --complete < ledger"), 0);
    });
}
