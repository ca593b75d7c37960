//! A run gets only what the settings give it. A test that has never passed may lack something.

use std::collections::BTreeSet;

use crate::change::facts::{Code, Finding, NOT_INSTALLED};
use crate::change::rules::{Context, Table};

const NO_NETWORK: [&str; 14] = [
    "ECONNREFUSED",
    "ENETUNREACH",
    "ENOTFOUND",
    "EAI_AGAIN",
    "onnection refused",
    "ConnectionRefused",
    "etwork is unreachable",
    "name resolution",
    "Name or service not known",
    "fetch failed",
    "no such host",
    "UnknownHostException",
    "dns error",
    "Could not resolve host",
];
const DENIED: [&str; 6] = [
    "ermission denied",
    "EACCES",
    "PermissionDenied",
    "AccessDenied",
    "EROFS",
    "ead-only file system",
];
const NOT_FOUND: [&str; 3] = ["ENOENT", "o such file", "cannot open"];
const WRITING: [&str; 7] = ["EROFS", "ead-only", "mkdir", "touch", "create", "write", "unlink"];
const CHANGING_USER: [&str; 4] = ["chown", "setuid", "seteuid", "setgid"];
const MAX_LINES: usize = 5;

/// Gives a note for each line of settings that would open what seems to be in the way.
pub(super) fn findings(context: &Context<'_>, table: &Table<'_>) -> Vec<Finding> {
    let failing = table
        .rows
        .iter()
        .filter(|row| row.change.is_bad() && (!row.base.passed() || row.old_code.is_bad()));
    // An install has the network already, and says what else would mend it.
    let troubles = table.change.trouble.iter();
    let troubles =
        troubles.filter(|own| table.base.trouble.is_some() && !own.text.starts_with(NOT_INSTALLED));
    let causes = failing
        .filter_map(|row| row.change.failure())
        .chain(troubles.map(|trouble| trouble.text.as_str()));
    notes(context, causes).into_iter().map(|note| note.within(&table.suite.name)).collect()
}

/// Says which layer of the sandbox this system does not grant.
pub(super) fn missing_layer(context: &Context<'_>) -> Option<Finding> {
    let machine = &context.change.machine;
    match (machine.is_confined, machine.has_namespaces) {
        (false, _) => Some(context.finding(Code::Unconfined)),
        (true, has_namespaces) => (!has_namespaces).then(|| context.finding(Code::SharedNetwork)),
    }
}

pub(crate) fn notes<'c>(
    context: &Context<'_>,
    causes: impl Iterator<Item = &'c str>,
) -> Vec<Finding> {
    let lines: BTreeSet<_> = causes.filter_map(|cause| opening(context, cause)).collect();
    lines
        .into_iter()
        .take(MAX_LINES)
        .map(|line| context.finding(Code::Withheld).because(line))
        .collect()
}

fn opening(context: &Context<'_>, cause: &str) -> Option<String> {
    let (machine, has) =
        (&context.change.machine, |signs: &[&str]| signs.iter().any(|sign| cause.contains(sign)));
    // A JSON string is a TOML string too.
    let listing =
        |key: &str, item: &str| format!("at the top, {key} = [{}]", serde_json::Value::from(item));
    let mut names = cause.split(|next: char| !next.is_alphanumeric() && next != '_');
    let variable = names.find(|name| {
        name.len() > 3 && machine.withheld_variables.iter().any(|withheld| withheld == name)
    });
    let words = cause
        .split([' ', '\n', '\'', '"', '`', '‘', '’', '(', ')'])
        .map(|word| word.trim_end_matches([':', ',', '.']));
    let path = words
        .rev()
        .find(|word| word.starts_with("~/") || (word.starts_with('/') && word.len() > 1));
    let file = ignored_path_in(cause, &machine.ignored_paths);
    match (variable, file, path) {
        (Some(variable), ..) => Some(listing("env", variable)),
        (_, Some(file), _) => Some(listing("link", file)),
        _ if !machine.is_confined => None,
        _ if machine.has_namespaces && has(&CHANGING_USER) => Some(
            "at the top, confine = false, since a confined run has only one user, even as root"
                .to_owned(),
        ),
        (.., Some(path)) if has(&DENIED) || (has(&NOT_FOUND) && is_covered(path)) => {
            Some(listing(if has(&WRITING) { "writable" } else { "readable" }, path))
        }
        _ => has(&NO_NETWORK).then(|| "in the suite, network = true".to_owned()),
    }
}

/// A run has these folders of its own, so it finds nothing of the user's there.
fn is_covered(path: &str) -> bool {
    ["~/", "/tmp/", "/var/tmp/", "/run/"].iter().any(|folder| path.starts_with(folder))
}

fn ignored_path_in<'i>(cause: &str, ignored: &'i [String]) -> Option<&'i str> {
    let is_named = |path: &&String| {
        let mut words = cause
            .split([' ', '\'', '"', '`', ':', ','])
            .map(|word| word.trim_start_matches(['.', '/']));
        let path = path.trim_start_matches('.');
        words.any(|word| {
            word == path || word.strip_prefix(path).is_some_and(|rest| rest.starts_with(['/', '.']))
        })
    };
    let is_missing =
        NOT_FOUND.iter().chain(&["Cannot find module"]).any(|sign| cause.contains(sign));
    ignored.iter().filter(|_| is_missing).find(is_named).map(String::as_str)
}
