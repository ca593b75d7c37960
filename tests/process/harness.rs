//! immune-harness from end to end, on projects that need only git and a shell.
//!
//! Each script in `harness/` follows `prelude.sh`. All that it prints must be as in the `.out` file
//! beside it. `SNAPSHOTS=overwrite cargo test` writes those anew.

use std::path::Path;

use snapbox::{Data, assert_data_eq};

use crate::support::*;

/// `set -e` overlooks a failure in the middle of an && list, so each list is given an end that does not.
fn strict(script: &str) -> String {
    let mut is_in_document = false;
    let ended = script.lines().flat_map(|line| {
        is_in_document = (is_in_document || line.contains("<<")) && line != "END";
        let is_list = line.contains(" && ") && !is_in_document && !line.ends_with('{');
        [line, if is_list { " || fail\n" } else { "\n" }]
    });
    ended.collect()
}

/// Runs a script in the toy project, stopping at the first failure, and gives all that it printed.
#[track_caller]
pub fn in_project(name: &str, script: &str) -> String {
    let prelude = read("tests/process/harness/prelude.sh");
    let script = strict(script);
    let done = Workspace::new(name).bash(&format!("{prelude}\n{script}"));
    assert!(done.status.success(), "{}", text(&done.stdout));
    text(&done.stdout).to_owned()
}

macro_rules! scenarios {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            let stem = Path::new(ROOT).join("tests/process/harness").join(stringify!($name));
            let printed = in_project(stringify!($name), &read(stem.with_extension("sh")));
            assert_data_eq!(printed, Data::read_from(&stem.with_extension("out"), None).raw());
        }
    )*};
}

scenarios!(
    verdicts,
    attacks,
    variants,
    own,
    mistakes,
    cache,
    memory,
    branches,
    bases,
    corpus,
    labelled,
    world,
    setup,
    luck,
    copy,
    processes,
    confinement,
    hook
);
