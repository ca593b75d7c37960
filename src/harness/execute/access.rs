//! What a run may read and write.

use std::env;
use std::fs;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use super::workplace::Workplace;
use crate::project::Project;
use crate::settings::Suite;
use crate::system::confine::Access;
use crate::system::home::user_cache;

/// A tool's usual cache: its program, the variable that moves it, and where it is otherwise.
/// `+` stands for the user's cache folder. None of these holds programs that the user runs.
const CACHES: [(&str, &str, &str); 19] = [
    ("cargo", "", "$CARGO_HOME/git"),
    ("cargo", "", "$CARGO_HOME/registry"),
    ("ccache", "CCACHE_DIR", "+/ccache"),
    ("deno", "DENO_DIR", "+/deno"),
    ("go", "GOCACHE", "+/go-build"),
    ("go", "GOMODCACHE", "$GOPATH/pkg/mod"),
    ("go", "", "$GOPATH/pkg/sumdb"),
    ("gradle", "GRADLE_USER_HOME", "~/.gradle"),
    ("huggingface-cli", "HF_HOME", "+/huggingface"),
    ("mvn", "", "~/.m2/repository"),
    ("mvnw", "", "~/.m2/wrapper"),
    ("npm", "npm_config_cache", "~/.npm"),
    ("pip", "PIP_CACHE_DIR", "+/pip"),
    ("pnpm", "", "+/pnpm"),
    ("promptfoo", "PROMPTFOO_CONFIG_DIR", "~/.promptfoo"),
    ("sccache", "SCCACHE_DIR", "+/sccache"),
    ("semgrep", "", "~/.semgrep"),
    ("uv", "UV_CACHE_DIR", "+/uv"),
    ("yarn", "YARN_CACHE_FOLDER", "+/yarn"),
];
/// Cargo takes these locks before it downloads anything.
const CARGO_LOCKS: [&str; 2] = ["$CARGO_HOME/.package-cache", "$CARGO_HOME/.package-cache-mutate"];

fn expand(path: &str) -> Option<PathBuf> {
    let (start, rest) = path.split_once('/')?;
    let variable_or = |name: &str, usual: &str| {
        env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
            .or(Some(env::home_dir()?.join(usual)))
    };
    let top = match start {
        "+" => user_cache(),
        "$CARGO_HOME" => variable_or("CARGO_HOME", ".cargo"),
        "$GOPATH" => variable_or("GOPATH", "go"),
        _ => env::home_dir(),
    };
    Some(top?.join(rest))
}

/// A rule needs its path to exist, so the caches of the programs that the suite names are made.
fn tool_caches(suite: &Suite) -> impl Iterator<Item = PathBuf> {
    let caches = CACHES.iter().filter_map(|(program, variable, usual)| {
        let path = env::var_os(variable)
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
            .or_else(|| expand(usual))?;
        if suite.script.words().any(|word| word.rsplit('/').next() == Some(program)) {
            let _ = fs::create_dir_all(&path);
        }
        Some(path)
    });
    caches.chain(CARGO_LOCKS.into_iter().filter_map(expand))
}

fn devices() -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir("/dev").into_iter().flatten().flatten();
    let characters =
        entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_char_device()));
    characters
        .map(|entry| entry.path())
        .chain(["/dev/ptmx", "/dev/pts", "/dev/dri"].map(PathBuf::from))
}

/// `reads_held_out` is for a held-out suite whose command is given that folder, or files in it.
pub fn for_run(
    project: &Project<'_>,
    suite: &Suite,
    workplace: &Workplace,
    reads_held_out: bool,
) -> Access {
    let (comparison, mut access) = (project.comparison, Access::default());
    let (repository, secret) = (comparison.repository(), project.held_out.as_slice());
    let mut hidden =
        vec![repository.root.clone(), repository.common_dir.clone(), comparison.home.root.clone()];
    hidden.extend_from_slice(secret);
    access.read(Path::new("/"), &hidden);
    // Many tools list the folders above their own. A name gives away only a held-out case.
    access.list(Path::new("/"), secret);

    let linked = project.links.iter().map(|link| repository.root.join(link));
    for path in linked
        .chain(comparison.store.borrowed.iter().cloned())
        .chain([comparison.store.objects(), workplace.input.clone()])
    {
        access.read(&path, &hidden);
    }
    for folder in secret.iter().filter(|_| reads_held_out) {
        access.read(folder, &[]);
    }

    let shared = [env::temp_dir(), "/tmp".into(), "/var/tmp".into(), "/dev/shm".into()]
        .into_iter()
        .filter_map(|path| path.canonicalize().ok());
    let shared = shared.filter(|path| !hidden.iter().any(|hidden| hidden.starts_with(path)));
    let usual = shared
        .chain(tool_caches(suite))
        .chain(devices())
        .filter(|path| !hidden.iter().any(|hidden| path.starts_with(hidden)));
    let granted = project.settings.writable.iter().map(|path| {
        let path = path
            .strip_prefix("~")
            .ok()
            .and_then(|rest| Some(env::home_dir()?.join(rest)))
            .unwrap_or_else(|| project.root().join(path));
        let _ = fs::create_dir_all(&path);
        path
    });
    for path in usual
        .chain(granted)
        .chain([&workplace.copy, &workplace.temporary, &workplace.output].map(PathBuf::clone))
    {
        access.write(&path, &hidden);
    }
    access
}
