//! The user's variables that a run is given. Exactly these are in the key of its result.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;

/// These tell one terminal, editor or agent from another, or are set anew for each run. The last
/// few would let one run's build reach another run, or the user's own build.
const WITHHELD: [&str; 30] = [
    "_",
    "CI",
    "CLAUDE*",
    "CODEX*",
    "COLORTERM",
    "COLUMNS",
    "COPILOT*",
    "CURSOR*",
    "DBUS_*",
    "GEMINI_CLI*",
    "GIT_*",
    "GPG_TTY",
    "ITERM*",
    "KITTY*",
    "LINES",
    "OLDPWD",
    "PS1",
    "PWD",
    "SHLVL",
    "SSH_*",
    "TERM*",
    "TMPDIR",
    "TMUX*",
    "VSCODE*",
    "WEZTERM*",
    "WINDOWID",
    "XDG_SESSION*",
    "CARGO_BUILD_*",
    "CARGO_TARGET_DIR",
    "PYTHONPYCACHEPREFIX",
];

pub fn inherited() -> BTreeMap<OsString, OsString> {
    let is_withheld = |name: &str| {
        WITHHELD.iter().any(|pattern| {
            pattern.strip_suffix('*').map_or(name == *pattern, |start| name.starts_with(start))
        })
    };
    env::vars_os().filter(|(name, _)| !name.to_str().is_some_and(is_withheld)).collect()
}
