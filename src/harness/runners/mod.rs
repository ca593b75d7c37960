//! All that is particular to a test runner: how to find it, run some of its tests, and read it.

mod cargo;
mod ctest;
mod detect;
mod each_file;
mod ended;
mod events;
mod failure;
mod go;
pub mod installers;
mod make;
mod maven;
mod node;
mod other;
mod pytest;
mod python;
mod recipe;
mod reporting;
mod ruby;
mod runner;
mod scripts;
mod traces;
mod unittest;

pub use cargo::RustFile;
pub use detect::{is_for_members, named, suites};
pub use ended::Ended;
pub use failure::{
    complaint_of_shell, first_error_and_end, kind_of_error, last_lines, telling_lines,
    why_it_could_not_run, why_script_could_not_run, without_survived_errors,
};
pub use installers::{Commands, Installer, Target, declared};
pub use make::rule_for;
pub use node::{REPORT_OPTIONS, build_script_in, members_with_tests};
pub use other::by_own_command;
pub use recipe::{
    AttackScript, Canary, Launch, MANIFESTS, OUTPUT_FOLDERS, Recipe, Survey, Tree, folders_above,
    holds_data, is_in_test_folder, looks_like_test, resolve, split,
};
pub use runner::{Build, Cases, Choice, Found, Runner, UNKNOWN};
use runner::{NO_TEST, Reporter, as_paths, exactly, with_lines_replaced, with_loads};
