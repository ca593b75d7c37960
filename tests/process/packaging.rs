//! The GitHub Action, the Claude Code plugin and the release files.

use serde_json::Value;

use crate::harness::in_project;
use crate::support::*;

/// Turns action.yml's steps into a script, doing what a runner does with its few expressions.
fn action_script() -> String {
    let action = read("action.yml");
    let steps = action
        .split("\n    - ")
        .filter(|step| step.contains("shell: bash") && !step.contains(" if: "));
    let steps = steps.map(|step| {
        let (settings, script) = step.split_once("run: |\n").unwrap();
        let variables = settings
            .lines()
            .filter_map(|line| line.trim().strip_suffix(" }}")?.split_once(": ${{ "));
        let variables =
            variables.map(
                |(name, expression)| match expression.split('.').collect::<Vec<_>>()[..] {
                    ["inputs", "approval-label"] => format!("{name}=immune-approved "),
                    ["inputs", "base" | "held-out"] => format!("{name}= "),
                    ["inputs", "token"] => format!("{name}=token "),
                    ["steps", _, "outputs", output] => {
                        format!("{name}=$(sed -n 's/^{output}=//p' $GITHUB_OUTPUT) ")
                    }
                    _ => panic!("{expression}"),
                },
            );
        format!("{}{} || return\n", variables.collect::<String>(), script.lines().next().unwrap())
    });
    steps.collect()
}

#[test]
#[ignore = "needs curl and jq; .ci/run installs them"]
fn the_action_holds_an_approval_to_its_commit() {
    in_project(
        "action",
        &format!("steps() {{\n{}}}\n{}", action_script(), read("tests/process/action.sh")),
    );
}

#[test]
fn the_plugin_has_this_version_and_its_commands_run() {
    let file = |path| read(format!("plugin/{path}")).parse::<Value>().unwrap();
    assert_eq!(file(".claude-plugin/plugin.json")["version"], env!("CARGO_PKG_VERSION"));
    let (workspace, server, hooks) =
        (Workspace::new("plugin"), file(".mcp.json"), file("hooks/hooks.json"));
    workspace.write("request", &adjudication());
    let server = server["mcpServers"]["forge"]["command"].as_str().unwrap();
    assert_exit(
        &workspace.bash(&format!("{server} < request | immune-forge verify --require-promoted")),
        0,
    );
    assert_eq!(hooks["hooks"]["Stop"], hooks["hooks"]["SubagentStop"]);
    let hook = hooks["hooks"]["Stop"][0]["hooks"][0]["command"].as_str().unwrap();
    let done = workspace.bash(&format!("echo '{{}}' | {hook}"));
    assert_eq!((done.status.code(), done.stdout.len(), text(&done.stderr)), (Some(0), 0, ""));
}

#[test]
#[ignore = "builds a release, and needs jq, npm, Python and zip; .ci/run installs them"]
fn each_release_file_installs_and_runs() {
    let workspace = Workspace::new("release");
    workspace.write("request", &adjudication());
    assert_exit(&workspace.bash(&read("tests/process/release.sh")), 0);
}
