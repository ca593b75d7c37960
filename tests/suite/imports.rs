//! The files of a folder import each other in one direction only.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// A module's path, from its crate's root folder on.
type Module = Vec<String>;

/// Each module's code, without comments and test modules.
fn read(folder: &Path, module: &[String], code: &mut BTreeMap<Module, String>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let child = [module, &[name.to_owned()]].concat();
        if path.is_dir() {
            read(&path, &child, code);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = fs::read_to_string(&path).unwrap();
            let lines = text.split("#[cfg(test)]\nmod tests").next().unwrap().lines();
            let lines: Vec<_> = lines.filter(|it| !it.trim_start().starts_with("//")).collect();
            let is_root = ["mod", "lib", "main"].contains(&name);
            code.insert(if is_root { module.to_vec() } else { child }, lines.join("\n"));
        }
    }
}

fn is_in_path(c: char) -> bool {
    c.is_alphanumeric() || "_:*".contains(c)
}

/// The paths in `code`, with braces expanded: `a::{b, c}` gives `a::b` and `a::c`.
fn paths(code: &str) -> Vec<Vec<String>> {
    let (mut open, mut found) = (Vec::<String>::new(), Vec::new());
    for piece in code.split_inclusive(|c| !is_in_path(c)) {
        let word = piece.trim_end_matches(|c| !is_in_path(c));
        let path = open.last().cloned().unwrap_or_default() + word;
        if piece.ends_with("::{") {
            open.push(path);
        } else if !word.is_empty() && path.contains("::") {
            found.push(path.split("::").map(str::to_owned).collect());
        }
        if piece.ends_with('}') {
            open.pop();
        }
    }
    found
}

/// The module that defines what `path` names in `from`, through any re-exports.
fn resolve(code: &BTreeMap<Module, String>, from: &[String], path: &[String]) -> Module {
    let Some((name, rest)) = path.split_first() else { return from.to_vec() };
    let child = [from, &path[..1]].concat();
    match name.as_str() {
        "super" => resolve(code, &from[..from.len() - 1], rest),
        "crate" if from.get(1).is_some_and(|it| it == "harness") => resolve(code, &from[..2], rest),
        "crate" => resolve(code, &from[..1], rest),
        _ if code.contains_key(&child) => resolve(code, &child, rest),
        _ => {
            let uses = code[from].split("use ").skip(1).filter_map(|it| it.split(';').next());
            let import = uses.flat_map(paths).find(|it| it.last() == Some(name));
            let import = import.filter(|it| is_local(code, from, it));
            import.map_or_else(|| from.to_vec(), |it| resolve(code, from, &it))
        }
    }
}

fn is_local(code: &BTreeMap<Module, String>, from: &[String], path: &[String]) -> bool {
    path[0] == "super" || path[0] == "crate" || code.contains_key(&[from, &path[..1]].concat())
}

#[test]
fn no_folder_has_a_circle_of_imports() {
    let mut code = BTreeMap::new();
    read(&PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("src"), &["src".to_owned()], &mut code);
    // A subfolder counts as one file of its parent.
    let mut edges = BTreeSet::new();
    for (from, text) in &code {
        for path in paths(text).iter().filter(|path| is_local(&code, from, path)) {
            let to = resolve(&code, from, path);
            let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
            let file = |it: &Module| {
                format!("{}/{}", it[..shared].join("/"), it.get(shared).map_or("mod", |it| it))
            };
            if *from != to {
                edges.insert((file(from), file(&to)));
            }
        }
    }
    // An import that follows no other, or leads to no other, is in no circle.
    loop {
        let before = edges.clone();
        edges.retain(|(from, to)| {
            before.iter().any(|it| it.1 == *from) && before.iter().any(|it| it.0 == *to)
        });
        if edges == before {
            break;
        }
    }
    let lines: Vec<_> = edges.iter().map(|(from, to)| format!("{from} -> {to}")).collect();
    assert!(lines.is_empty(), "these imports form circles:\n{}", lines.join("\n"));
}
