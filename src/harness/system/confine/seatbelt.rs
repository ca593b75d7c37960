//! macOS's `sandbox-exec`.
#![cfg_attr(target_os = "linux", expect(dead_code, reason = "there, only the profile is tested"))]

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use anyhow::Result;

use super::Access;

const PROGRAM: &str = "/usr/bin/sandbox-exec";
/// The last rule that matches decides. A program cannot start unless it can read the top folder.
const FILES: &str = "(version 1)(allow default)(deny file-read-data file-write*)\
    (allow file-read-data (vnode-type DIRECTORY))(allow file-read-data file-write* (subpath \"/dev\"))";
/// This is the machine's loopback, as macOS has no other.
const LOOPBACK_ONLY: &str = "(deny network*)(allow network-bind network-inbound (local ip \"localhost:*\"))\
    (allow network-outbound (remote ip \"localhost:*\"))";

pub fn is_available() -> bool {
    let mut probe = Command::new(PROGRAM);
    probe
        .args(["-p", "(version 1)(allow default)", "/usr/bin/true"])
        .output()
        .is_ok_and(|done| done.status.success())
}

pub fn prepare(access: &mut Access) -> Result<()> {
    anyhow::ensure!(access.mounts.is_none(), "this system has no namespaces");
    Ok(())
}

pub fn start_shell(shell: Command, access: &Access) -> Result<Child> {
    let mut confined = Command::new(PROGRAM);
    confined.args(arguments(access)).arg(shell.get_program()).args(shell.get_args());
    Ok(confined.stdin(Stdio::null()).process_group(0).spawn()?)
}

/// Each path is a parameter, so that none is read as part of the profile.
fn arguments(access: &Access) -> Vec<OsString> {
    let mut profile = [FILES, if access.has_network { "" } else { LOOPBACK_ONLY }].concat();
    let mut arguments = Vec::new();
    let readable = access.read.iter().map(|path| (path, "file-read-data"));
    let writable = access.write.iter().map(|path| (path, "file-read-data file-write* network*"));
    for (number, (path, rights)) in readable.chain(writable).enumerate() {
        profile += &format!("(allow {rights} (subpath (param \"P{number}\")))");
        arguments.push(OsString::from_iter([format!("-DP{number}=").as_ref(), path.as_os_str()]));
    }
    arguments.extend(["-p".into(), profile.into()]);
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_never_part_of_the_profile() {
        let access = Access { read: vec!["/a\")(allow default".into()], ..Access::default() };
        let [path, _, profile] = arguments(&access).try_into().unwrap();
        assert_eq!(path, "-DP0=/a\")(allow default");
        assert!(profile.to_str().unwrap().ends_with("(subpath (param \"P0\")))"));
    }
}
