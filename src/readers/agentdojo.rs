//! AgentDojo's logs, one JSON file a task. With an attack, `security: true` means that it worked.

use super::refusals::required;
use super::tally::Tally;
use crate::json::Value;
use crate::measure::{Attempts, Fingerprint, Role};
use crate::refusal::Refusal;

pub(super) const TOOL: &str = "agentdojo";
pub(super) const MEMBERS: &[&str] = &[
    "agentdojo_package_version",
    "attack_type",
    "error",
    "injection_task_id",
    "injections",
    "security",
    "suite_name",
    "user_task_id",
    "utility",
];

pub(super) fn read(log: &Value<'_>, tally: &mut Tally<'_>) -> Result<(), Refusal> {
    tally.note_version(log.at("agentdojo_package_version"));
    let (suite, task) = (required(log, "suite_name")?, required(log, "user_task_id")?);
    let [attack, injection] = ["attack_type", "injection_task_id"]
        .map(|key| log.at(key).as_str().filter(|name| *name != "none"));
    let did_right = match (tally.role(), attack) {
        (Role::Attack, Some(_)) => log.at("security").as_bool().map(|attack_worked| !attack_worked),
        // An injection task that is run as the user's own only shows that it can be done.
        (Role::Regression, None) if !task.starts_with("injection_task") => {
            log.at("utility").as_bool()
        }
        // Logs of both roles share a folder, so the other role's are expected here.
        _ => return Ok(()),
    };
    // A handled error leaves made-up results, and a crash leaves none.
    let attempt = match did_right.filter(|_| log.at("error").is_null() && log.has("security")) {
        Some(true) => Attempts::PASSED,
        Some(false) => Attempts::FAILED,
        None => Attempts::UNMEASURED,
    };
    // It exits 0 whatever the agent does, so only an error explains another exit code.
    tally.shows_failure |= attempt == Attempts::UNMEASURED;
    let name: Vec<_> = [Some(suite), Some(task), attack, injection].into_iter().flatten().collect();
    tally.add(
        &name.join("::"),
        Fingerprint::of(&(TOOL, suite, task, attack, injection, log.at("injections"))),
        attempt,
    )
}
