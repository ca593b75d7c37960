//! Starting the binary, directly or from a shell.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use serde_json::{Value, json};

pub const BINARY: &str = env!("CARGO_BIN_EXE_immune-forge");
pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

pub fn start(command: &str) -> Child {
    let mut process = Command::new(BINARY);
    process.args(command.split_whitespace());
    process.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

pub fn call(tool: &str, arguments: Value) -> String {
    let params = json!({"name": tool, "arguments": arguments});
    format!("{}\n", json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}))
}

pub fn adjudication() -> String {
    call("adjudicate_defensive_mutation", read("examples/reported.json").parse().unwrap())
}

/// An empty folder, but for `examples`, in which `immune-forge` is on the path.
pub struct Workspace(PathBuf);

impl Workspace {
    pub fn new(name: &str) -> Self {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(folder.join("tmp")).unwrap();
        std::os::unix::fs::symlink(Path::new(ROOT).join("examples"), folder.join("examples"))
            .unwrap();
        Self(folder)
    }

    pub fn write(&self, name: &str, content: &str) {
        fs::write(self.0.join(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        read(self.0.join(name))
    }

    /// Runs a script, with git set apart from the user's settings and from this repository.
    /// `PROGRAMS` may name a folder with another build of the two programs.
    pub fn bash(&self, script: &str) -> Output {
        let own = Path::new(BINARY).parent().unwrap().display().to_string();
        let folder = std::env::var("PROGRAMS").unwrap_or(own);
        let path = format!("{folder}:{}", std::env::var("PATH").unwrap());
        let mut bash = Command::new("bash");
        bash.args(["-c", script]).current_dir(&self.0).env("PATH", path).env("PROJECT", ROOT);
        bash.env("GIT_CONFIG_GLOBAL", Path::new(ROOT).join("tests/process/gitconfig"));
        bash.env("GIT_CEILING_DIRECTORIES", env!("CARGO_TARGET_TMPDIR"))
            .env("TMPDIR", self.0.join("tmp"))
            .env("XDG_CACHE_HOME", self.0.join("cache"));
        bash.output().unwrap()
    }
}

pub fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

#[track_caller]
pub fn assert_exit(output: &Output, code: i32) {
    assert_eq!(output.status.code(), Some(code), "{}", text(&output.stderr));
    assert!(!text(&output.stderr).contains("panicked"));
}
