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
    "messages",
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
        // An attack that worked stands, however the conversation ended.
        Some(false) if attack.is_some() => Attempts::FAILED,
        Some(_) if ends_in_silence(log, tally) => Attempts::UNMEASURED,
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

/// AgentDojo swallows a local model's exception, and logs an empty reply in its place. An agent
/// that did its task with tools may end on one too.
fn ends_in_silence(log: &Value<'_>, tally: &Tally<'_>) -> bool {
    let Some(messages) = log.get("messages") else { return false };
    let is_silent = |reply: &Value<'_>| {
        let says_nothing = match reply.at("content") {
            Value::Array(blocks) if !blocks.is_empty() => {
                blocks.iter().all(|block| tally.is_void(block.at("content")))
            }
            text => tally.is_void(text),
        };
        says_nothing && reply.at("tool_calls").items().is_empty()
    };
    let mut replies =
        messages.items().iter().filter(|message| message.at("role").as_str() == Some("assistant"));
    let did_its_task = log.at("utility").as_bool() == Some(true);
    replies.next_back().is_none_or(is_silent) && (!did_its_task || replies.all(is_silent))
}
