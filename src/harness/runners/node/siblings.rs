//! The other members of a workspace that must be built before a package's tests can load them.

use std::path::{Path, PathBuf};

use immune_forge::change::shell_word;
use serde_json::Value;

use crate::runners::Survey;
use crate::runners::recipe::OUTPUT_FOLDERS;

const LISTS: [&str; 3] = ["dependencies", "devDependencies", "peerDependencies"];

/// Gives a step for each, followed by `&&`. Each member comes after those that it depends on.
pub fn build_steps(survey: &Survey<'_>) -> String {
    let Ok(root) = survey.root.canonicalize() else { return String::new() };
    let top = root.ancestors().nth(survey.depth).unwrap_or(&root);
    let mut members = Vec::new();
    add_members(&root, top, &mut vec![root.clone()], &mut members);
    let steps = members.iter().filter_map(|(folder, manifest)| {
        let path = "../".repeat(survey.depth) + folder.strip_prefix(top).ok()?.to_str()?;
        let entries = ["main", "module", "exports"].map(|key| manifest.get(key));
        let entries = String::from_iter(entries.into_iter().flatten().map(Value::to_string));
        let is_output = |name: &&str| {
            ["\"", "\"./"].iter().any(|start| entries.contains(&format!("{start}{name}/")))
                && (survey.would_ignore)(&format!("{path}/{name}/index.js"))
        };
        (manifest.pointer("/scripts/build").is_some() && OUTPUT_FOLDERS.iter().any(is_output))
            .then(|| format!("(cd {} && npm run build) && ", shell_word(&path)))
    });
    steps.collect()
}

/// Every installer links a member into `node_modules`, however the workspace is declared.
fn add_members(
    folder: &Path,
    top: &Path,
    seen: &mut Vec<PathBuf>,
    members: &mut Vec<(PathBuf, Value)>,
) {
    let own = manifest(folder);
    for name in LISTS.iter().filter_map(|list| own.get(list)?.as_object()).flat_map(|it| it.keys())
    {
        let mut places = folder.ancestors().map(|above| above.join("node_modules").join(name));
        let member = places.find_map(|place| place.canonicalize().ok()).filter(|real| {
            let inside = real.strip_prefix(top);
            inside.is_ok_and(|inside| inside.iter().all(|part| part != "node_modules"))
        });
        if let Some(member) = member.filter(|member| !seen.contains(member)) {
            seen.push(member.clone());
            add_members(&member, top, seen, members);
            members.push((member.clone(), manifest(&member)));
        }
    }
}

fn manifest(folder: &Path) -> Value {
    let text = std::fs::read(folder.join("package.json")).unwrap_or_default();
    serde_json::from_slice(&text).unwrap_or_default()
}
