//! What a run may read of the machine: the system, the toolchains, and their stores of packages.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::system::home::user_cache;

const SYSTEM: [&str; 22] = [
    "/bin",
    "/etc",
    "/gnu",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/nix",
    "/opt",
    "/proc",
    "/sbin",
    "/snap",
    "/sys",
    "/usr",
    "/var/cache",
    "/var/lib",
    "/run/current-system",
    "/run/systemd/resolve",
    "/Applications",
    "/Library",
    "/System",
    "/var/db",
];
/// Beside a folder of programs, one of these shows that the folder above is a whole toolchain.
const SIGNS_OF_A_TOOLCHAIN: [&str; 6] =
    ["installs", "lib", "libexec", "pyvenv.cfg", "tools", "versions"];
/// `+` stands for the user's cache folder. None of these holds a credential.
const STORES: [&str; 21] = [
    "$CARGO_HOME/bin",
    "$CARGO_HOME/config",
    "$CARGO_HOME/config.toml",
    "$CARGO_HOME/git",
    "$CARGO_HOME/registry",
    "$GOMODCACHE",
    "$RUSTUP_HOME",
    "+/Cypress",
    "+/deno",
    "+/huggingface/hub",
    "+/ms-playwright",
    "+/node/corepack",
    "+/puppeteer",
    "~/.config/go/env",
    "~/.config/mise",
    "~/.gem/ruby",
    "~/.local/lib",
    "~/.local/share/gem/ruby",
    "~/.m2/repository",
    "~/.m2/wrapper",
    "~/.tool-versions",
];
/// Only a fetch reads these.
const REGISTRY_SETTINGS: [&str; 13] = [
    "$CARGO_HOME/credentials",
    "$CARGO_HOME/credentials.toml",
    "~/.config/pip",
    "~/.config/pnpm",
    "~/.config/pypoetry",
    "~/.config/uv",
    "~/.m2/settings-security.xml",
    "~/.m2/settings.xml",
    "~/.netrc",
    "~/.npmrc",
    "~/.pip",
    "~/.yarnrc",
    "~/.yarnrc.yml",
];
/// A run's home folder is its own, so each of these is set to where it is for the user.
pub const LOCATIONS: [(&str, &str); 5] = [
    ("CARGO_HOME", "~/.cargo"),
    ("GOCACHE", "+/go-build"),
    ("GOMODCACHE", "$GOPATH/pkg/mod"),
    ("GOPATH", "~/go"),
    ("RUSTUP_HOME", "~/.rustup"),
];

/// Gives the place of a path that starts with `~`, `+` or one of the [`LOCATIONS`].
pub fn expand(path: &str) -> Option<PathBuf> {
    let (start, rest) = path.split_once('/').unwrap_or((path, ""));
    let top = match start.strip_prefix('$') {
        Some(name) => {
            let chosen = env::var_os(name)
                .and_then(|value| env::split_paths(&value).next())
                .filter(|path| path.is_absolute());
            chosen.or_else(|| expand(LOCATIONS.iter().find(|(known, _)| *known == name)?.1))
        }
        None if start == "+" => user_cache(),
        None => env::home_dir(),
    };
    Some(top?.join(rest).components().collect())
}

pub fn is_of_the_system(path: &Path) -> bool {
    SYSTEM.iter().chain(&["/dev"]).any(|folder| path.starts_with(folder))
}

pub fn registry_settings() -> impl Iterator<Item = PathBuf> {
    REGISTRY_SETTINGS.into_iter().filter_map(expand)
}

/// The home folder and `~/.local` hold far more than a toolchain.
fn is_too_wide(path: &Path) -> bool {
    env::home_dir().is_some_and(|home| home.join(".local/share").starts_with(path))
        || ["/tmp", "/var/tmp"].iter().any(|shared| Path::new(shared).starts_with(path))
}

/// Gives the toolchain that a folder of programs is part of, or else the folder itself.
fn toolchain_of(programs: &Path) -> &Path {
    let is_for_programs = ["bin", "sbin", "shims"].iter().any(|name| programs.ends_with(name));
    let whole = programs.parent().filter(|above| {
        is_for_programs && SIGNS_OF_A_TOOLCHAIN.iter().any(|sign| above.join(sign).exists())
    });
    // A package's program needs the packages beside it.
    let packages = programs.ancestors().filter(|above| above.ends_with("node_modules")).last();
    packages.or(whole.filter(|whole| !is_too_wide(whole))).unwrap_or(programs)
}

/// `named` are the paths in the run's variables. A program in one may be a link into another toolchain.
pub fn readable(named: impl IntoIterator<Item = PathBuf>) -> BTreeSet<PathBuf> {
    let mut found = BTreeSet::new();
    for path in named.into_iter().filter(|path| path.exists()) {
        let real = path.canonicalize().unwrap_or(path.clone());
        let is_bare =
            is_of_the_system(&real) && !real.starts_with("/usr/local") && !real.starts_with("/opt");
        let entries = fs::read_dir(&path).ok().filter(|_| !is_bare).into_iter().flatten().flatten();
        let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
        for target in links
            .filter_map(|link| link.path().canonicalize().ok())
            .filter(|target| target.is_file())
        {
            let whole = target.parent().map(toolchain_of).filter(|whole| !is_too_wide(whole));
            found.insert(whole.unwrap_or(&target).to_owned());
        }
        found.extend([&path, &real].map(|path| toolchain_of(path).to_owned()));
    }
    found.extend(STORES.into_iter().filter_map(expand));
    found.retain(|path| {
        !is_too_wide(path)
            && path.exists()
            && !path
                .canonicalize()
                .is_ok_and(|real| is_of_the_system(&real) && is_of_the_system(path))
    });
    found.extend(SYSTEM.map(PathBuf::from));
    found
}
