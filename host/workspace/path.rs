//! Paths relative to the repository, with `/`. The top is `.`.

use std::path::Path;

pub fn relative(top: &Path, path: &Path) -> Option<String> {
    let parts = path
        .strip_prefix(top)
        .ok()?
        .iter()
        .map(|part| part.to_str())
        .collect::<Option<Vec<_>>>()?;
    Some(if parts.is_empty() {
        ".".to_owned()
    } else {
        parts.join("/")
    })
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or(".", |(parent, _)| parent)
}

pub fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn is_yaml(path: &str) -> bool {
    path.ends_with(".yaml") || path.ends_with(".yml")
}

/// A folder as a sentence names it.
pub fn display_name(folder: &str) -> &str {
    if folder == "." {
        "the top directory"
    } else {
        folder
    }
}

pub fn child(folder: &str, name: &str) -> String {
    if folder == "." {
        name.to_owned()
    } else {
        format!("{folder}/{name}")
    }
}

/// The folder itself, then each one above it, up to the top.
pub fn ancestors(folder: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder), |folder| {
        (*folder != ".").then(|| parent(folder))
    })
}

pub fn is_within(path: &str, folder: &str) -> bool {
    folder == "."
        || path
            .strip_prefix(folder)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Without `.`, and with `..` only at the start.
pub fn clean(path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in path
        .split(['/', '\\'])
        .filter(|part| !["", "."].contains(part))
    {
        match parts.last() {
            Some(last) if part == ".." && *last != ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    if parts.is_empty() {
        ".".to_owned()
    } else {
        parts.join("/")
    }
}

/// Nothing if the result leaves the repository.
pub fn join(folder: &str, rest: &str) -> Option<String> {
    Some(clean(&format!("{folder}/{rest}"))).filter(|path| !is_within(path, ".."))
}

/// The way from one folder to a path.
pub fn between(from: &str, to: &str) -> String {
    let common = ancestors(from)
        .find(|folder| is_within(to, folder))
        .unwrap_or(".");
    let up = "../".repeat(
        ancestors(from)
            .take_while(|folder| *folder != common)
            .count(),
    );
    clean(&format!(
        "{up}{}",
        if common == "." {
            to
        } else {
            &to[common.len()..]
        }
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_stay_inside_the_repository() {
        assert_eq!(join("a/b", "../..//c/./d").as_deref(), Some("c/d"));
        assert_eq!(join("a", "..").as_deref(), Some("."));
        assert_eq!(join("a", "../../x"), None);
        assert_eq!(between("a/b", "a/c/d"), "../c/d");
        assert!(!is_within("ab/c", "a"));
    }
}
