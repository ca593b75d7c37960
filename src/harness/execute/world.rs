//! All that one command is given: its variables, its home folder, and what it may read and write.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{FileTypeExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Result;

use super::environment::{Environment, Reach, Variables};
use super::paths;
use super::secrets::may_hold_secret;
use super::toolchains::{self, LOCATIONS, expand};
use super::workplace::Workplace;
use crate::project::Project;
use crate::runners::Installer;
use crate::system::confine::{self, Access, Mounts};
use crate::system::home::{remove, user_cache};
use crate::system::supervisor;

/// Maven needs the mirrors in its settings to find what it has fetched. These parts hold passwords.
const MAVEN_SETTINGS: (&str, [&str; 2]) = (".m2/settings.xml", ["servers", "proxies"]);

const MIRROR_SETTINGS: [&str; 6] = [
    ".npmrc",
    ".yarnrc",
    ".yarnrc.yml",
    ".pip/pip.conf",
    ".config/pip/pip.conf",
    ".config/uv/uv.toml",
];

/// What is the same for all the runs of a project.
pub struct Sandbox {
    pub environment: Environment,
    pub is_confined: bool,
    pub has_namespaces: bool,
    toolchains: BTreeSet<PathBuf>,
    /// No run may read these, though a folder that it may read holds them.
    hidden: Vec<PathBuf>,
}

/// What one command needs beyond that.
pub struct Needs {
    pub reach: Reach,
    pub variables: Variables,
    /// These come first on the `PATH`.
    pub programs: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    pub reads_held_out: bool,
    pub mounts: Mounts,
}

pub struct World {
    pub variables: Variables,
    /// With none, the command is not confined.
    pub access: Option<Access>,
}

impl World {
    /// Leads the installer, and the tools that read what it fetched, to stores that are not the user's.
    pub fn use_stores(&mut self, installer: &Installer, stores: &Path) {
        for (name, pattern) in installer.stores {
            let (own, value) = (
                pattern.replace("{}", &stores.to_string_lossy()),
                self.variables.entry(name.into()).or_default(),
            );
            // An option joins the others that the variable holds.
            *value = if own.starts_with('-') { format!("{} {own}", value.display()) } else { own }
                .into();
        }
    }
}

impl Sandbox {
    /// `programs` are folders of the project's own programs, which are not on the user's `PATH`.
    pub fn new(project: &Project<'_>, programs: impl Iterator<Item = PathBuf>) -> Result<Self> {
        let (comparison, environment) = (project.comparison, Environment::new(&project.settings)?);
        let repository = comparison.repository();
        let is_confined = project.settings.confine && confine::is_available();
        let own =
            [repository.root.clone(), repository.common_dir.clone(), comparison.home.root.clone()];
        // A CI runner keeps its tokens in its temporary folder.
        let runners =
            env::var_os("RUNNER_TEMP").and_then(|folder| Path::new(&folder).canonicalize().ok());
        // A path into the working tree stands for the same path in the copy.
        let named = environment
            .paths(Reach::Nothing)
            .into_iter()
            .filter(|path| !path.starts_with(&repository.root));
        let mut toolchains = toolchains::readable(named.chain(programs));
        toolchains.retain(|path| !path.starts_with(&repository.root));
        Ok(Self {
            has_namespaces: is_confined && supervisor::has_namespaces(),
            hidden: own.into_iter().chain(project.held_out.clone()).chain(runners).collect(),
            toolchains,
            environment,
            is_confined,
        })
    }

    pub fn needs(&self, reach: Reach) -> Needs {
        let (programs, readable, writable, mounts) = Default::default();
        Needs {
            reach,
            variables: self.environment.given(reach),
            programs,
            readable,
            writable,
            reads_held_out: false,
            mounts,
        }
    }

    pub fn world(
        &self,
        project: &Project<'_>,
        workplace: &Workplace,
        mut needs: Needs,
    ) -> Result<World> {
        let root = &project.comparison.repository().root;
        let [copy, folder] =
            [&workplace.copy, &workplace.folder_of(project)].map(|own| workplace.as_seen(own));
        needs.mounts.moved =
            workplace.shown_at.clone().map(|place| (workplace.surroundings().into(), place.into()));
        let mut variables = std::mem::take(&mut needs.variables);
        for value in variables.values_mut() {
            *value = OsString::from_vec(paths::moved(value.as_encoded_bytes(), root, &copy));
        }
        let path = variables.remove::<std::ffi::OsStr>("PATH".as_ref()).unwrap_or_default();
        let path = env::join_paths(needs.programs.iter().cloned().chain(env::split_paths(&path)))?;
        let mut set =
            |name: &str, value: &std::ffi::OsStr| drop(variables.insert(name.into(), value.into()));
        set("PATH", &path);
        set("CI", "true".as_ref());
        set("PWD", folder.as_ref());
        set("TMPDIR", workplace.temporary.as_ref());
        set("CARGO_TARGET_DIR", folder.join("target").as_ref());
        set("HOME", env::home_dir().unwrap_or_default().as_ref());
        for (name, _) in LOCATIONS {
            expand(&format!("${name}")).inspect(|place| set(name, place.as_ref()));
        }
        if needs.reach == Reach::Nothing {
            // Without these they try for a long time. The harness then fetches what they lack.
            set("CARGO_NET_OFFLINE", "true".as_ref());
            set("GOPROXY", "off".as_ref());
            set("UV_NO_SYNC", "1".as_ref());
        }
        if !self.is_confined {
            return Ok(World { variables, access: None });
        }

        set("HOME", workplace.home.as_ref());
        set("GOCACHE", workplace.go_cache.as_ref());
        // Java takes the home folder from the list of users.
        let mut maven = env::var_os("MAVEN_OPTS").unwrap_or_default();
        maven.push(format!(" -Duser.home={}", workplace.home.display()));
        if !workplace.home.to_string_lossy().contains(' ') {
            set("MAVEN_OPTS", &maven);
        }
        needs.mounts.underneath.extend(
            expand("$GOCACHE").map(|theirs| (theirs.into(), workplace.go_cache.clone().into())),
        );
        needs.readable.extend(self.toolchains.iter().cloned());
        if needs.reach == Reach::Registries {
            needs.readable.extend(toolchains::registry_settings());
        }
        if matches!(needs.reach, Reach::Mirrors | Reach::Registries) {
            needs.readable.extend(toolchains::readable(self.environment.paths(needs.reach)));
            // An install starts from stores of its own.
            needs.readable.retain(|path| !path.ends_with(".m2/repository"));
        }
        make_home(&workplace.home, needs.readable.iter().chain(&needs.writable).collect())?;
        if needs.reach == Reach::Mirrors {
            copy_mirrors(&workplace.home)?;
        }
        Ok(World { variables, access: Some(self.access(project, workplace, needs)) })
    }

    fn access(&self, project: &Project<'_>, workplace: &Workplace, needs: Needs) -> Access {
        let (store, secret, mut access) =
            (&project.comparison.store, project.held_out.as_slice(), Access::default());
        // Many tools list the folders above their own. A name gives away only a held-out case.
        access.list(Path::new("/"), secret);
        let own = [store.objects(), workplace.input.clone(), workplace.surroundings()];
        for path in needs.readable.iter().chain(&store.borrowed).chain(&own) {
            access.read(path, &self.hidden);
        }
        secret.iter().filter(|_| needs.reads_held_out).for_each(|folder| access.read(folder, &[]));

        // With no namespace to give it its own, a run gets the machine's, as many tests name them.
        let shared =
            ["/tmp", "/dev/shm"].into_iter().filter_map(|path| Path::new(path).canonicalize().ok());
        let is_harmless = |path: &PathBuf| {
            !self
                .hidden
                .iter()
                .cloned()
                .chain(env::home_dir())
                .any(|hidden| hidden.starts_with(path))
        };
        let shared = shared.filter(|path| !self.has_namespaces && is_harmless(path));
        let own = [
            &workplace.copy,
            &workplace.temporary,
            &workplace.output,
            &workplace.home,
            &workplace.go_cache,
        ];
        for path in shared.chain(devices()).chain(needs.writable).chain(own.map(PathBuf::clone)) {
            access.write(&path, &self.hidden);
        }
        access.has_network = needs.reach > Reach::Nothing;
        access.mounts = self.has_namespaces.then_some(needs.mounts);
        access
    }
}

fn devices() -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir("/dev").into_iter().flatten().flatten();
    let characters =
        entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_char_device()));
    // These are other terminals and their screens. `/dev/tty` is the run's own.
    let is_terminal = |name: &str| {
        name != "tty" && ["tty", "vcs", "console"].iter().any(|kind| name.starts_with(kind))
    };
    characters
        .filter(move |entry| !is_terminal(&entry.file_name().to_string_lossy()))
        .map(|entry| entry.path())
        .chain(["/dev/ptmx", "/dev/pts", "/dev/dri"].map(PathBuf::from))
}

/// Gives this home folder the user's settings for registries, less each line that may hold a secret.
fn copy_mirrors(home: &Path) -> Result<()> {
    for name in MIRROR_SETTINGS {
        let Some(text) =
            env::home_dir().and_then(|theirs| fs::read_to_string(theirs.join(name)).ok())
        else {
            continue;
        };
        let own = home.join(name);
        // A link on the way would lead to the user's own file.
        if !own.ancestors().take_while(|path| *path != home).any(Path::is_symlink) {
            own.parent().map(fs::create_dir_all).transpose()?;
            fs::write(
                own,
                String::from_iter(text.split_inclusive('\n').filter(|line| !may_hold_secret(line))),
            )?;
        }
    }
    Ok(())
}

/// Makes a run's home folder anew, with a link for each of the given paths that lies in the user's.
fn make_home(home: &Path, given: BTreeSet<&PathBuf>) -> Result<()> {
    remove(home)?;
    fs::create_dir(home)?;
    let (theirs, cache) = (env::home_dir().unwrap_or_default(), user_cache().unwrap_or_default());
    let mut linked = Vec::<PathBuf>::new();
    for path in given.into_iter().filter(|path| path.is_absolute() && path.exists()) {
        let in_cache = path.strip_prefix(&cache).map(|rest| Path::new(".cache").join(rest));
        let Ok(name) = in_cache.or_else(|_| path.strip_prefix(&theirs).map(Path::to_owned)) else {
            continue;
        };
        let place: PathBuf = home.join(&name).components().collect();
        if !linked.iter().any(|link| place.starts_with(link))
            && !name.iter().any(|part| part == "..")
            && remove(&place).is_ok()
        {
            place.parent().map(fs::create_dir_all).transpose()?;
            symlink(path, &place)?;
            linked.push(place);
        }
    }
    let (name, secret_parts) = MAVEN_SETTINGS;
    let own = home.join(name);
    if let Ok(mut text) = fs::read_to_string(theirs.join(name))
        && !linked.iter().any(|link| own.starts_with(link))
    {
        for part in secret_parts {
            if let Some(((before, _), (_, after))) =
                text.split_once(&format!("<{part}>")).zip(text.rsplit_once(&format!("</{part}>")))
            {
                text = [before, after].concat();
            }
        }
        own.parent().map(fs::create_dir_all).transpose()?;
        fs::write(own, text)?;
    }
    Ok(())
}
