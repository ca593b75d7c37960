//! immune-harness on real repositories, whose defense is a list of words for grep.

use crate::support::*;

/// The branch `fix` has added a sample that gets through the rule, and has not yet mended the rule.
const REPOSITORY: &str = r#"
git init -q repository && cd repository && mkdir rules bad good
echo evil > rules/words && echo evil > bad/first && echo hello > good/greeting
cat > immune.toml <<'END'
defense = "words"
code = ["rules/**"]
[[suite]]
each = "bad/*"
run = "eval \"$BEFORE_EACH\"; grep -q -f rules/words {file}"
attacks = ["bad/*"]
timeout = 5
[[suite]]
each = "good/*"
run = "grep -q -f rules/words {file}"
pass = [1]
fail = [0]
END
git add -A && git commit -qm start && git switch -qc fix
echo wicked > 'bad/$(touch pwned) it'\''s'
fix() { echo "${1:-wicked}" >> rules/words; }
judge() { immune-harness judge -m "no bad word passes" "$@"; }
exits() { local code=0; "${@:2}" || code=$?; [ $code = "$1" ]; }
"#;

/// Runs `script` in that repository, stopping at the first failure, and gives all that it printed.
#[track_caller]
pub fn in_repository(name: &str, script: &str) -> String {
    let done = Workspace::new(name).bash(&format!(
        "set -euo pipefail; exec 2>&1; BEFORE_EACH=\n{REPOSITORY}\nset -x\n{script}"
    ));
    assert!(done.status.success(), "{}", text(&done.stdout));
    text(&done.stdout).to_owned()
}

#[test]
#[ignore = "needs git; .ci/run installs it"]
fn every_verdict_is_recorded_and_nothing_else_changes() {
    in_repository(
        "harness-verdicts",
        r#"
        exits 1 judge
        fix hello; fix; exits 1 judge > ../printed; grep 'broke: "good/greeting"' ../printed
        git restore rules; fix; git add rules; state=$(git status --porcelain; git stash list; git worktree list)
        judge
        [ "$state" = "$(git status --porcelain; git stash list; git worktree list)" ]
        [ -z "$(find .. -name pwned; ls -A "$TMPDIR")" ]
        immune-forge verify --complete --require-promoted --require-grade measured < .immune/ledger.jsonl
        [ "$(wc -l < .immune/ledger.jsonl)" = 3 ]
        immune-harness check
        git add -A; git commit -qm fix; exits 3 judge --base HEAD
    "#,
    );
}

#[test]
#[ignore = "needs git; .ci/run installs it"]
fn a_change_cannot_loosen_its_own_settings() {
    let printed = in_repository(
        "harness-settings",
        r#"
        sed -i 's/^pass = .*/pass = [0, 1]/; s/^fail = .*/fail = [9]/' immune.toml
        fix; fix hello; exits 1 judge
        exits 1 immune-harness check
        immune-harness check --approved
        echo 'atacks = []' >> immune.toml; git commit -qam typo; exits 2 judge --base HEAD
    "#,
    );
    assert!(printed.contains("the base's is used") && printed.contains("unknown field `atacks`"));
}

#[test]
#[ignore = "needs git; .ci/run installs it"]
fn a_timeout_or_ctrl_c_leaves_no_process_and_no_promotion() {
    in_repository(
        "harness-signals",
        r#"
        fix
        export BEFORE_EACH="if grep -q wicked rules/words && mkdir '$PWD/../hung'; then sleep 900 & echo \$! > '$PWD/../pid'; wait; fi"
        is_gone() { ! grep -qs '^State:.[RSD]' "/proc/$(cat ../pid)/status"; }
        exits 1 judge; is_gone
        rm -r ../hung ../pid; set -m
        immune-harness judge -m interrupted & job=$!
        until [ -s ../pid ]; do kill -0 $job; sleep 0.05; done
        kill -INT $job; exits 130 wait $job; is_gone
        [ "$(wc -l < .immune/ledger.jsonl)" = 1 ]
        [ -z "$(ls -A "$TMPDIR")" ]
    "#,
    );
}

#[test]
#[ignore = "needs git; .ci/run installs it"]
fn jobs_at_once_lose_no_decision() {
    in_repository(
        "harness-jobs",
        r#"
        for _ in 1 2 3 4; do judge & done; wait
        [ "$(wc -l < .immune/ledger.jsonl)" = 4 ]
        immune-forge verify --complete < .immune/ledger.jsonl
    "#,
    );
}

#[test]
#[ignore = "needs git; .ci/run installs it"]
fn the_hook_blocks_once_for_each_tree_and_never_for_its_own_errors() {
    in_repository(
        "harness-hook",
        r#"
        fix; judge; git add -A; git commit -qm fix; git switch -q main; git merge -q fix
        claude() { echo "{\"cwd\": \"$PWD\"}" | (cd .. && immune-harness hook "$@"); }
        export BEFORE_EACH="echo >> $PWD/../runs"
        [ -z "$(claude)" ]; rm ../runs
        [ -z "$(claude)" ]; [ ! -e ../runs ]
        echo evil > rules/words
        claude | grep '"decision":"block".*gets through.*tell the owner'
        [ -z "$(claude)" ]
        fix other
        [ -z "$(claude --base nowhere)" ]
        echo '{"status": "completed", "loop_count": 0}' | immune-harness hook | grep followup_message
        echo 'not JSON' | immune-harness hook
    "#,
    );
}

#[test]
#[ignore = "needs git; .ci/run installs it"]
fn init_writes_settings_that_judge_a_cargo_project() {
    in_repository(
        "harness-cargo",
        r##"
        git init -q ../crate; cd ../crate; mkdir src tests; echo target > .gitignore
        printf '[package]\nname = "names"\nedition = "2021"\n[workspace]\n' > Cargo.toml
        echo 'pub fn is_safe(name: &str) -> bool { !name.is_empty() }' > src/lib.rs
        echo '#[test] fn plain() { assert!(names::is_safe("a")) }' > tests/names.rs
        immune-harness init; exits 2 immune-harness init
        git add -A; git commit -qm start
        echo '#[test] fn traversal() { assert!(!names::is_safe("../a")) }' >> tests/names.rs
        sed -i 's/name.is_empty()/name.contains("..")/' src/lib.rs
        judge --attack '*traversal'
    "##,
    );
}
