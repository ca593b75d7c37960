//! Landlock, which needs no privilege.

use std::process::{Child, Command};

use anyhow::Result;
use landlock::{ABI, Access as _, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr};
use landlock::{RulesetCreated, RulesetCreatedAttr, Scope, path_beneath_rules};

use super::{Access, namespaces};

/// This came with Linux 6.2. Under earlier versions a run could still truncate any file.
const VERSION: ABI = ABI::V3;

fn ruleset(has_network: bool) -> Result<RulesetCreated> {
    let files = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(VERSION))?;
    let mut rules = files.set_compatibility(CompatLevel::BestEffort).scope(Scope::Signal)?;
    if !has_network {
        rules = rules.handle_access(AccessFs::ResolveUnix)?.scope(Scope::AbstractUnixSocket)?;
    }
    Ok(rules.create()?)
}

pub fn is_available() -> bool {
    ruleset(true).is_ok()
}

/// The process must have only one thread yet.
pub fn prepare(access: &mut Access) -> Result<()> {
    access.mounts.take().map_or(Ok(()), |mounts| namespaces::enter(access, &mounts))
}

/// It restricts the calling thread too, and no other.
pub fn start_shell(mut shell: Command, access: &Access) -> Result<Child> {
    let mut all = AccessFs::from_all(VERSION);
    all.set(AccessFs::ResolveUnix, !access.has_network);
    ruleset(access.has_network)?
        .add_rules(path_beneath_rules(&access.list, AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(&access.read, AccessFs::from_read(VERSION)))?
        .add_rules(path_beneath_rules(&access.write, all))?
        .restrict_self()?;
    Ok(shell.spawn()?)
}
