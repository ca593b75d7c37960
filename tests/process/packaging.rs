//! The GitHub Action, the Claude Code plugin and the release files.

use serde_json::Value;

use crate::harness::in_repository;
use crate::support::*;

/// Turns action.yml's steps into a script, doing what a runner does with its few expressions.
fn action_script() -> String {
    let action = read("action.yml");
    let steps = action
        .split("\n    - ")
        .filter(|step| step.contains("shell: bash") && !step.contains("if: inputs.install"));
    let steps = steps.map(|step| {
        let (settings, script) = step.split_once("run: |\n").unwrap();
        let variables = settings
            .lines()
            .filter_map(|line| line.trim().strip_suffix(" }}")?.split_once(": ${{ "));
        let variables = variables.map(|(name, expression)| match expression {
            "inputs.approval-label" => format!("{name}=immune-approved "),
            "inputs.base" | "inputs.held-out" => format!("{name}= "),
            "inputs.token" => format!("{name}=token "),
            "steps.base.outputs.commit" => {
                format!("{name}=$(sed -n 's/^commit=//p' $GITHUB_OUTPUT) ")
            }
            _ => panic!("{expression}"),
        });
        format!("{}{} || return\n", variables.collect::<String>(), script.lines().next().unwrap())
    });
    steps.collect()
}

#[test]
#[ignore = "needs git and jq; .ci/run installs them"]
fn the_action_checks_a_shallow_pull_request() {
    let script = r#"
        export GITHUB_ACTION_PATH=$PROJECT GITHUB_EVENT_NAME=pull_request GITHUB_SERVER_URL=file://
        export GITHUB_{EVENT_PATH,OUTPUT,STEP_SUMMARY,SHA}
        GITHUB_EVENT_PATH=$PWD/../event GITHUB_OUTPUT=$PWD/../output GITHUB_STEP_SUMMARY=$PWD/../summary
        # As on GitHub, the checkout is one commit: a trial merge into a main branch that has moved on.
        pull_request() (
            git add -A; git commit -q --allow-empty -m change
            git switch -q main; git commit -q --allow-empty -m elsewhere
            git switch -qC trial; git merge -q --no-ff fix -m merge; git switch -q fix
            rm -rf ../{checkout,output,summary}; git clone -q --depth 1 --branch trial "file://$PWD" ../checkout
            echo "$1" > ../event; cd ../checkout; GITHUB_SHA=$(git rev-parse HEAD)
            steps
        )
        fix; judge
        pull_request '{"action": "opened"}'
        grep '^    PASSED' ../summary; grep 'no bad word passes' ../summary
        echo '# edited' >> immune.toml
        exits 1 pull_request '{"action": "synchronize", "pull_request": {"labels": [{"name": "immune-approved"}]}}'
        grep '^    immune-approved' ../summary
        exits 1 pull_request '{"action": "labeled", "label": {"name": "other"}}'
        pull_request '{"action": "labeled", "label": {"name": "immune-approved"}}'
        echo evil > rules/words
        exits 1 pull_request '{"action": "labeled", "label": {"name": "immune-approved"}}'
        grep '^    FAILED' ../summary
    "#;
    in_repository("action", &format!("steps() {{\n{}}}\n{script}", action_script()));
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
    let hook = hooks["hooks"]["Stop"][0]["hooks"][0]["command"].as_str().unwrap();
    let done = workspace.bash(&format!("echo '{{}}' | {hook}"));
    assert_eq!((done.status.code(), done.stdout.len(), text(&done.stderr)), (Some(0), 0, ""));
}

#[test]
#[ignore = "builds a release, and needs jq, zip and unzip; .ci/run installs them"]
fn the_server_starts_from_the_unpacked_bundle() {
    let workspace = Workspace::new("release");
    workspace.write("request", &adjudication());
    let done = workspace.bash(r#"set -euo pipefail
        "$PROJECT/packaging/release.sh" dist
        tar -xzf dist/*.tar.gz --strip-components=1 --one-top-level=archive
        archive/immune-harness --version
        unzip -q dist/*.mcpb -d bundle
        [ "$(jq '.tools | length' bundle/manifest.json)" = 6 ]
        server=$(jq -r '.server.mcp_config.command | sub("\\$\\{__dirname\\}"; "bundle")' bundle/manifest.json)
        env -i "$server" < request | archive/immune-forge verify --require-promoted
    "#);
    assert_exit(&done, 0);
}
