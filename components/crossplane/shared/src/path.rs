//! Paths in the repository, whose top is `.`.

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or(".", |(parent, _)| parent)
}

pub fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn is_json(path: &str) -> bool {
    path.ends_with(".json")
}

pub fn join(folder: &str, rest: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(rest.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    if parts.is_empty() {
        ".".to_owned()
    } else {
        parts.join("/")
    }
}

pub fn is_within(path: &str, folder: &str) -> bool {
    folder == "."
        || path
            .strip_prefix(folder)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Whether it lies where things are shown or tested, and not shipped.
pub fn is_sample(path: &str) -> bool {
    path.split('/')
        .any(|part| ["example", "examples", "test", "tests", "e2e", "docs"].contains(&part))
}
