//! Gives a run a loopback and temporary folders of its own, so that no two runs can meet.

use std::collections::BTreeMap;
use std::ffi::{CString, OsString};
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use nix::sched::{CloneFlags, unshare};
use rustix::fs::{Mode, OFlags, StatVfsMountFlags, statvfs};
use rustix::io::Errno;
use rustix::mount::{
    MountFlags, MountPropagationFlags, mount, mount_bind_recursive, mount_change, mount_remount,
};
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketType, recv, send, socket};
use rustix::process::{getegid, geteuid};
use rustix::thread::{CapabilitySet, remove_capability_from_bounding_set};

use super::{Access, Mounts};

const SHARED_FOLDERS: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];
/// Most of the machine's Unix sockets lie here, such as Docker's.
const SOCKETS: &str = "/run";

const TERMINALS: &str = "/dev/pts";

pub fn enter(access: &mut Access, mounts: &Mounts) -> Result<()> {
    let (mut here, user, group) =
        (std::env::current_dir()?, geteuid().as_raw(), getegid().as_raw());
    let mut kinds = CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNS | CloneFlags::CLONE_NEWIPC;
    kinds.set(CloneFlags::CLONE_NEWNET, !access.has_network);
    unshare(kinds).context("could not make a namespace")?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;

    for (theirs, own) in &mounts.read_only {
        // An earlier command of the run may have removed the place.
        if Path::new(own).symlink_metadata().is_ok_and(|found| !found.is_symlink()) {
            bind(theirs.as_ref(), own.as_ref(), false)?;
        }
    }
    for (theirs, own) in &mounts.underneath {
        // Not every file system can do this. The run then starts with only what is its own.
        let _ = lay_underneath(theirs.as_ref(), own.as_ref());
    }
    protect_all_but(&access.write).context("could not make the user's files read-only")?;
    // Not every container lets it be mounted, and then the run gets no terminal at all.
    if own_terminals().is_err() {
        access.write.retain(|path| !Path::new(path).starts_with(TERMINALS));
    }
    for folder in SHARED_FOLDERS.into_iter().chain((!access.has_network).then_some(SOCKETS)) {
        let is_granted = access.write.iter().chain(&access.read).any(|path| path == folder);
        if !is_granted && Path::new(folder).symlink_metadata().is_ok_and(|found| found.is_dir()) {
            cover(folder.as_ref(), access).with_context(|| format!("could not cover {folder}"))?;
            access.write.push(folder.into());
        }
    }
    if let Some((own, place)) = &mounts.moved {
        fs::create_dir_all(place)?;
        bind(own.as_ref(), place.as_ref(), true)?;
        here = Path::new(place).join(here.strip_prefix(own)?);
    }
    // These come last, since each step above would copy every one of their mounts.
    for (theirs, own, names) in &mounts.spread {
        spread(theirs.as_ref(), own.as_ref(), names).context("could not mount the dependencies")?;
    }
    if !access.has_network {
        raise_loopback()?;
    }
    // Root would keep this across `exec`, and could make a read-only folder writable again.
    remove_capability_from_bounding_set(CapabilitySet::SYS_ADMIN)?;
    Ok(std::env::set_current_dir(here)?)
}

fn bind(source: &Path, place: &Path, keeps_flags: bool) -> Result<()> {
    let mounted = mount_bind_recursive(source, place)
        .and_then(|()| if keeps_flags { Ok(()) } else { protect(place) });
    mounted.with_context(|| format!("could not mount {}", place.display()))
}

fn spread(theirs: &Path, own: &Path, names: &[OsString]) -> Result<()> {
    // An earlier command of the run may have removed the place.
    if !own.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        return Ok(());
    }
    // A mount takes this flag from the one that it is made of.
    let is_protected = statvfs(theirs)?.f_flag.contains(StatVfsMountFlags::RDONLY);
    mount("tmpfs", own, "tmpfs", MountFlags::NOSUID | MountFlags::NODEV, c"mode=755")?;
    for (source, place) in names.iter().map(|name| (theirs.join(name), own.join(name))) {
        match source.symlink_metadata()?.file_type() {
            kind if kind.is_symlink() => {
                std::os::unix::fs::symlink(fs::read_link(source)?, place)?;
                continue;
            }
            kind if kind.is_dir() => fs::create_dir(&place)?,
            _ => drop(File::create(&place)?),
        }
        bind(&source, &place, is_protected)?;
    }
    Ok(())
}

fn protect(mount_point: &Path) -> rustix::io::Result<()> {
    // The kernel refuses to drop any of these.
    let locked = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
    let kept = MountFlags::from_bits_truncate(statvfs(mount_point)?.f_flag.bits() as u32) & locked;
    mount_remount(mount_point, MountFlags::BIND | MountFlags::RDONLY | kept, "")
}

/// Landlock does not guard a file's mode, owner or times. A read-only mount does, and still lets
/// a device be written.
fn protect_all_but(writable: &[OsString]) -> Result<()> {
    let listing = fs::read("/proc/self/mountinfo")?;
    let writable = Vec::from_iter(
        writable
            .iter()
            .map(Path::new)
            .filter(|path| path.is_file() || (path.is_dir() && !path.starts_with("/dev"))),
    );
    writable.iter().try_for_each(|path| bind(path, path, true))?;
    let fields = listing
        .split(|byte| *byte == b'\n')
        .filter_map(|line| line.split(|byte| *byte == b' ').nth(4));
    for point in fields.map(unescaped) {
        let is_kept =
            point.starts_with("/proc") || writable.iter().any(|own| point.starts_with(own));
        // What another mount covers, or what the user cannot reach, a run cannot reach either.
        match if is_kept { Ok(()) } else { protect(&point) } {
            Err(Errno::NOENT | Errno::ACCESS | Errno::INVAL | Errno::NOTCONN)
                if point.parent().is_some() => {}
            other => other.with_context(|| point.display().to_string())?,
        }
    }
    Ok(())
}

/// proc_pid_mountinfo(5) writes a space or a backslash as `\` and three octal digits.
fn unescaped(field: &[u8]) -> PathBuf {
    let mut pieces = field.split(|byte| *byte == b'\\');
    let mut path = pieces.next().unwrap_or_default().to_vec();
    for (digits, rest) in pieces.filter_map(|piece| piece.split_at_checked(3)) {
        path.push(digits.iter().fold(0, |byte: u8, digit| byte << 3 | digit & 7));
        path.extend(rest);
    }
    OsString::from_vec(path).into()
}

fn own_terminals() -> rustix::io::Result<()> {
    mount(
        "devpts",
        TERMINALS,
        "devpts",
        MountFlags::NOSUID | MountFlags::NOEXEC,
        c"newinstance,ptmxmode=0666",
    )?;
    mount_bind_recursive("/dev/pts/ptmx", "/dev/ptmx")
}

fn lay_underneath(theirs: &Path, own: &Path) -> Result<()> {
    let work = own.with_extension("work");
    fs::create_dir_all(&work)?;
    // A path could hold a comma, which would end its option.
    let folders = [File::open(theirs)?, File::open(own)?, File::open(work)?];
    let [lower, upper, work] =
        folders.each_ref().map(|folder| by_descriptor(folder).display().to_string());
    let options =
        CString::new(format!("lowerdir={lower},upperdir={upper},workdir={work},userxattr"))?;
    Ok(mount("overlay", own, "overlay", MountFlags::empty(), options.as_c_str())?)
}

fn by_descriptor(file: &impl AsRawFd) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

/// Puts an empty folder in its place, which shows only what the run is given there.
fn cover(folder: &Path, access: &Access) -> Result<()> {
    let given = [(&access.read, false), (&access.write, true)].into_iter().flat_map(
        |(paths, is_writable)| {
            paths.iter().map(move |path: &OsString| (Path::new(path), is_writable))
        },
    );
    let given: BTreeMap<_, _> = given.filter(|(path, _)| path.starts_with(folder)).collect();
    let opened = given.into_iter().filter_map(|(path, is_writable)| {
        let source = rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).ok()?;
        Some((path, source, path.is_dir(), is_writable))
    });
    let opened: Vec<_> = opened.collect();
    mount("tmpfs", folder, "tmpfs", MountFlags::NOSUID | MountFlags::NODEV, c"mode=1777")?;
    // A folder comes before all that is in it.
    for (path, source, is_folder, is_writable) in opened {
        match path.symlink_metadata() {
            Ok(found) if found.is_symlink() || !is_writable => continue,
            Ok(_) => {}
            Err(_) if is_folder => fs::create_dir_all(path)?,
            Err(_) => {
                path.parent().map(fs::create_dir_all).transpose()?;
                File::create(path)?;
            }
        }
        bind(&by_descriptor(&source), path, is_writable)?;
    }
    Ok(())
}

/// Sends an `nlmsghdr` and an `ifinfomsg`, as rtnetlink(7) describes them. The loopback is link 1.
fn raise_loopback() -> Result<()> {
    let (flags, up) =
        ((libc::NLM_F_REQUEST | libc::NLM_F_ACK) as u16, (libc::IFF_UP as u32).to_ne_bytes());
    let header = [
        &32_u32.to_ne_bytes()[..],
        &libc::RTM_NEWLINK.to_ne_bytes(),
        &flags.to_ne_bytes(),
        &[0; 8],
    ];
    let link = [&[0; 4][..], &1_u32.to_ne_bytes(), &up, &up];
    let (route, mut answer) = (socket(AddressFamily::NETLINK, SocketType::RAW, None)?, [0_u8; 20]);
    send(&route, &[header.concat(), link.concat()].concat(), SendFlags::empty())?;
    recv(&route, &mut answer, RecvFlags::empty())?;
    ensure!(answer.ends_with(&[0; 4]), "could not bring the loopback up");
    Ok(())
}
