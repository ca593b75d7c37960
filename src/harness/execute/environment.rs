//! The user's variables that a run is given. Exactly these are in the key of its result.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use anyhow::Result;

use super::paths;
use crate::settings::{Globs, Settings};

/// The locale, and what steers a toolchain. Each path that one of these holds is readable.
const TOOLCHAINS: [&str; 12] = [
    "{PATH,LANG,LANGUAGE,LC_*,TZ,USER,LOGNAME,SHELL}",
    "{CC,CXX,CFLAGS,CXXFLAGS,CPPFLAGS,LDFLAGS,CPATH,LIBRARY_PATH,LD_LIBRARY_PATH,PKG_CONFIG_PATH}",
    "{CMAKE_*,*SAN_OPTIONS,SDKROOT,DEVELOPER_DIR,NIX_CC*,NIX_CFLAGS*,NIX_LD*,OPENBLAS_*}",
    "{RUSTUP_*,RUSTFLAGS,RUSTDOCFLAGS,RUST_MIN_STACK,CARGO_INCREMENTAL,CARGO_PROFILE_*}",
    "{GOROOT,GOFLAGS,GOTOOLCHAIN,GOEXPERIMENT,CGO_*}",
    "{JAVA_HOME,MAVEN_HOME,M2_HOME,MAVEN_OPTS}",
    "{NODE_OPTIONS,NODE_PATH,NVM_DIR,VOLTA_HOME,COREPACK_HOME}",
    "PYTHON{PATH,HOME,HASHSEED,UTF8,IOENCODING,WARNINGS,DONTWRITEBYTECODE,UNBUFFERED}",
    "{VIRTUAL_ENV,CONDA_PREFIX,PYENV_ROOT,PYENV_VERSION}",
    "{GEM_HOME,GEM_PATH,RUBYLIB,RUBYOPT,RBENV_ROOT,RBENV_VERSION,BUNDLE_PATH}",
    "{ASDF_DIR,ASDF_DATA_DIR,MISE_DATA_DIR}",
    "{SSL_CERT_FILE,SSL_CERT_DIR,NODE_EXTRA_CA_CERTS,REQUESTS_CA_BUNDLE,CURL_CA_BUNDLE,GIT_SSL_CAINFO,PIP_CERT}",
];
const PROXIES: &str = "{HTTP,HTTPS,ALL,NO,http,https,all,no}_{PROXY,proxy}";
const REGISTRIES: [&str; 3] = [
    "{npm_config_*,NPM_CONFIG_*,NPM_TOKEN,NODE_AUTH_TOKEN,YARN_*,COREPACK_*,PIP_*,UV_*,POETRY_*}",
    "CARGO_{REGISTRY,REGISTRIES,HTTP,NET}_*",
    "GO{PROXY,NOPROXY,PRIVATE,SUMDB,NOSUMDB,INSECURE,AUTH}",
];
/// Not even `env = ["*"]` passes these. They would aim a run at the user's repository or build.
const NEVER: [&str; 2] = [
    "!GIT_{DIR,WORK_TREE,INDEX_FILE,PREFIX}",
    "!{CARGO_BUILD_*,PYTHONPYCACHEPREFIX,XDG_*,OLDPWD,SHLVL,_}",
];
const WORDS_OF_A_SECRET: [&str; 8] =
    ["AUTH", "COOKIE", "CREDENTIAL", "KEY", "PASS", "PRIVATE", "SECRET", "TOKEN"];
const MIN_SECRET_BYTES: usize = 6;
const MIN_RANDOM_BYTES: usize = 20;
const ELLIPSES: [&str; 2] = ["...", "…"];
const MASK: &[u8] = b"[secret]";

pub type Variables = BTreeMap<OsString, OsString>;

/// What a command may reach beyond its own loopback.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Nothing,
    Network,
    /// This is for fetching dependencies, with the user's settings and credentials for that.
    Registries,
}

fn matching(patterns: &[&str]) -> Result<Variables> {
    let patterns = Globs::of_files(&[patterns, &NEVER].concat())?;
    Ok(env::vars_os()
        .filter(|(name, _)| name.to_str().is_some_and(|name| patterns.matches(name)))
        .collect())
}

pub struct Environment {
    toolchains: Variables,
    named: Variables,
    proxies: Variables,
    registries: Variables,
    /// Each spelling of each value that looks secret, longest first.
    secrets: Vec<Vec<u8>>,
}

impl Environment {
    pub fn new(settings: &Settings) -> Result<Self> {
        let named = matching(&Vec::from_iter(settings.env.iter().map(String::as_str)))?;
        let (toolchains, proxies, registries) =
            (matching(&TOOLCHAINS)?, matching(&[PROXIES])?, matching(&REGISTRIES)?);
        let values = named
            .iter()
            .chain(&proxies)
            .chain(&registries)
            .filter(|(name, _)| !toolchains.contains_key(*name));
        let secrets = values.filter_map(|(name, value)| secret_in(name.to_str()?, value.to_str()?));
        // A report breaks a long key into lines, or escapes it.
        let lines = secrets
            .flat_map(str::lines)
            .map(str::trim)
            .filter(|line| line.len() >= MIN_SECRET_BYTES);
        let spellings = lines.flat_map(|line| {
            let json = serde_json::Value::from(line).to_string();
            [
                line.into(),
                json.trim_matches('"').into(),
                quick_xml::escape::escape(line).as_bytes().into(),
                quick_xml::escape::partial_escape(line).as_bytes().into(),
            ]
        });
        let mut secrets: Vec<Vec<u8>> = spellings.collect();
        secrets.dedup();
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Ok(Self { toolchains, named, proxies, registries, secrets })
    }

    pub fn given(&self, reach: Reach) -> Variables {
        let lists = [
            (&self.toolchains, Reach::Nothing),
            (&self.named, Reach::Nothing),
            (&self.proxies, Reach::Network),
            (&self.registries, Reach::Registries),
        ];
        lists
            .into_iter()
            .filter(|(_, needed)| reach >= *needed)
            .flat_map(|(list, _)| list.clone())
            .collect()
    }

    /// A package's install script gets none of the variables that the settings name.
    pub fn for_install_scripts(&self) -> Variables {
        self.toolchains.clone()
    }

    pub fn withheld_names(&self) -> Vec<String> {
        let given = self.given(Reach::Nothing);
        env::vars_os()
            .filter(|(name, _)| !given.contains_key(name))
            .filter_map(|(name, _)| name.into_string().ok())
            .collect()
    }

    /// Gives the absolute paths in the variables of toolchains, and of registries if those are reached.
    pub fn paths(&self, reach: Reach) -> Vec<PathBuf> {
        let variables = self
            .toolchains
            .iter()
            .chain(self.registries.iter().filter(|_| reach == Reach::Registries));
        let values = variables.map(|(_, value)| -> &OsStr { value });
        values.flat_map(env::split_paths).filter(|path| path.is_absolute()).collect()
    }

    pub fn masked(&self, text: Vec<u8>) -> Vec<u8> {
        self.secrets.iter().fold(text, |text, secret| masked(&text, secret))
    }
}

/// A runner may shorten a long value to its two ends, with an ellipsis for the rest.
fn masked(text: &[u8], secret: &[u8]) -> Vec<u8> {
    let text = paths::replaced(text, secret, MASK);
    let (mut kept, mut done) = (Vec::with_capacity(text.len()), 0);
    let mut hide = |start: usize, end: usize| {
        kept.extend([text.get(done..start).unwrap_or_default(), MASK].concat());
        done = done.max(end);
    };
    let ellipses = ELLIPSES.iter().flat_map(|dots| {
        memchr::memmem::find_iter(&text, dots).map(|start| (start, start + dots.len()))
    });
    for (start, end) in BTreeSet::from_iter(ellipses) {
        let (before, after) = (text.split_at(start).0, text.split_at(end).1);
        let lengths = || (MIN_SECRET_BYTES..secret.len()).rev();
        if let Some(length) = lengths().find(|length| before.ends_with(secret.split_at(*length).0))
        {
            hide(start - length, start);
        }
        let tail = |length: usize| secret.split_at(secret.len() - length).1;
        if let Some(length) = lengths().find(|length| after.starts_with(tail(*length))) {
            hide(end, end + length);
        }
    }
    kept.extend_from_slice(text.get(done..).unwrap_or_default());
    kept
}

/// Gives the value if its name or its looks suggest a secret, or else the password in a URL.
fn secret_in<'v>(name: &str, value: &'v str) -> Option<&'v str> {
    let name = name.to_uppercase();
    let has = |test: fn(&u8) -> bool| value.as_bytes().iter().any(test);
    let looks_random = value.len() >= MIN_RANDOM_BYTES
        && has(u8::is_ascii_digit)
        && has(u8::is_ascii_alphabetic)
        && !value.contains([' ', ':'])
        && !value.starts_with('/');
    let password = || value.split_once("://")?.1.split_once('@')?.0.rsplit(':').next();
    let is_named_so =
        WORDS_OF_A_SECRET.iter().any(|word| name.contains(word)) && !value.starts_with('/');
    (looks_random || is_named_so).then_some(value).or_else(password)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_left_of_a_shortened_secret_is_masked() {
        for (text, shown) in [
            ("'4f9c2e71...d0b8a356' == 'a'", "'[secret]...[secret]' == 'a'"),
            ("expected '4f9c2e71aa…'", "expected '[secret]…'"),
            ("4f9c2e71aabbd0b8a356 ... 4f9c2e71", "[secret] ... 4f9c2e71"),
        ] {
            assert_eq!(masked(text.as_bytes(), b"4f9c2e71aabbd0b8a356"), shown.as_bytes());
        }
    }

    #[test]
    fn a_secret_is_known_by_its_name_or_its_looks() {
        for (name, value, secret) in [
            ("api_token", "hunter22", Some("hunter22")),
            ("SALT", "4f9c2e71d0b8a3564f9c2e71", Some("4f9c2e71d0b8a3564f9c2e71")),
            ("DATABASE_URL", "postgres://app:hunter22@db/app", Some("hunter22")),
            ("APP_MODE", "strict", None),
            ("KEY_FILE", "/etc/app/key", None),
        ] {
            assert_eq!(secret_in(name, value), secret, "{name}");
        }
    }
}
