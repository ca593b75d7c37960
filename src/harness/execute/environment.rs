//! The user's variables that a run is given. Exactly these are in the key of its result.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use anyhow::Result;

use super::secrets::{Secrets, may_hold_secret};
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
const REGISTRIES: [&str; 4] = [
    "{npm_config_*,NPM_CONFIG_*,NPM_TOKEN,NODE_AUTH_TOKEN,YARN_*,COREPACK_*,PIP_*,UV_*,POETRY_*}",
    "CARGO_{REGISTRY,REGISTRIES,HTTP,NET}_*",
    "GO{PROXY,NOPROXY,PRIVATE,SUMDB,NOSUMDB,INSECURE,AUTH}",
    // An install has caches, stores and an environment of its own.
    "!*{cache,CACHE,store,STORE,prefix,PREFIX,_HOME,_FOLDER,VIRTUALENVS}*",
];
/// Not even `env = ["*"]` passes these. They would aim a run at the user's repository or build.
const NEVER: [&str; 2] = [
    "!GIT_{DIR,WORK_TREE,INDEX_FILE,PREFIX}",
    "!{CARGO_BUILD_*,PYTHONPYCACHEPREFIX,XDG_*,OLDPWD,SHLVL,_}",
];

pub type Variables = BTreeMap<OsString, OsString>;

/// What a command may reach beyond its own loopback.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Nothing,
    Network,
    /// This is for fetching a change's dependencies. It has the user's mirrors, and no secret.
    Mirrors,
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
    pub secrets: Secrets,
}

impl Environment {
    pub fn new(settings: &Settings) -> Result<Self> {
        let named = matching(&Vec::from_iter(settings.env.iter().map(String::as_str)))?;
        let (mut toolchains, proxies, registries) =
            (matching(&TOOLCHAINS)?, matching(&[PROXIES])?, matching(&REGISTRIES)?);
        // A family such as `CMAKE_*` may also hold a password for signing.
        toolchains.retain(|name, _| !may_hold_secret(&name.to_string_lossy()));
        let values = named
            .iter()
            .chain(&proxies)
            .chain(&registries)
            .filter(|(name, _)| !toolchains.contains_key(*name));
        let secrets = Secrets::among(values);
        Ok(Self { toolchains, named, proxies, registries, secrets })
    }

    pub fn given(&self, reach: Reach) -> Variables {
        let Self { toolchains, named, proxies, registries, .. } = self;
        let is_public = |(name, value): &(&OsString, &OsString)| {
            // These are the public keys by which a mirror is trusted.
            *name == "COREPACK_INTEGRITY_KEYS"
                || !may_hold_secret(&format!("{}={}", name.display(), value.display()))
        };
        let more: Vec<_> = match reach {
            Reach::Nothing => named.iter().collect(),
            Reach::Network => named.iter().chain(proxies).collect(),
            Reach::Mirrors => proxies.iter().chain(registries).filter(is_public).collect(),
            Reach::Registries => named.iter().chain(proxies).chain(registries).collect(),
        };
        toolchains.iter().chain(more).map(|(name, value)| (name.clone(), value.clone())).collect()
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
        // A file of settings may hold a token, and a certificate does not.
        let is_readable = |(name, _): &(&OsString, _)| {
            let name = name.to_string_lossy().to_uppercase();
            reach == Reach::Registries
                || (reach == Reach::Mirrors
                    && ["CAFILE", "CAINFO", "FIND_LINKS"].iter().any(|word| name.contains(word)))
        };
        let variables = self.toolchains.iter().chain(self.registries.iter().filter(is_readable));
        let values = variables.map(|(_, value)| -> &OsStr { value });
        // A mirror may be a folder, and may stand in a list of several.
        let mirrors = self.registries.values().filter(|_| reach >= Reach::Mirrors);
        let urls =
            mirrors.filter_map(|value| value.to_str()).flat_map(|list| list.split([',', '|', ' ']));
        let folders = urls.filter_map(|url| url.strip_prefix("file://")).map(PathBuf::from);
        values.flat_map(env::split_paths).chain(folders).filter(|path| path.is_absolute()).collect()
    }
}
