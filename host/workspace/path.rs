//! Manipulates paths that are relative to the repository root.
//!
//! These paths are plain strings that use `/` as the separator on every platform, and the root
//! itself is `.`. They are the keys of a tree and appear in reports. No function here accesses the
//! file system.

use std::path::Path;

/// Converts an absolute path to a repository-relative one. Returns `None` if the path is outside
/// `repo_root`, or is not UTF-8.
pub fn relative(repo_root: &Path, path: &Path) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.strip_prefix(repo_root).ok()? {
        parts.push(part.to_str()?);
    }
    Some(from_parts(&parts))
}

/// Returns the parent folder of a path. The parent of the root, `.`, is the root itself.
pub fn parent(path: &str) -> &str {
    match path.rsplit_once('/') {
        Some((parent, _name)) => parent,
        None => ".",
    }
}

/// Returns the last part of a path.
pub fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn is_yaml(path: &str) -> bool {
    path.ends_with(".yaml") || path.ends_with(".yml")
}

/// Returns whether a path ends in `.tf` or `.tofu`, or in the JSON form of either.
pub fn is_code(path: &str) -> bool {
    path.ends_with(".tf") || path.ends_with(".tf.json") || is_opentofu_code(path)
}

/// Returns whether a path ends in `.tofu` or `.tofu.json`, which only OpenTofu reads.
pub fn is_opentofu_code(path: &str) -> bool {
    path.ends_with(".tofu") || path.ends_with(".tofu.json")
}

/// Swaps the Terraform and OpenTofu extensions of a path.
///
/// OpenTofu ignores a `.tf` file if a `.tofu` file with the same stem exists.
///
/// ```text
/// a.tf         =>  a.tofu
/// a.tofu.json  =>  a.tf.json
/// a.yaml       =>  None
/// ```
pub fn swap_engine_extension(path: &str) -> Option<String> {
    let native = path.strip_suffix(".json").unwrap_or(path);
    let json_ending = &path[native.len()..];

    match native.rsplit_once('.')? {
        (stem, "tf") => Some(format!("{stem}.tofu{json_ending}")),
        (stem, "tofu") => Some(format!("{stem}.tf{json_ending}")),
        _ => None,
    }
}

/// Returns the name of a folder for use in a message, which spells out `.`.
pub fn display_name(folder: &str) -> &str {
    if folder == "." {
        "the top directory"
    } else {
        folder
    }
}

/// Appends a name to a folder, without normalizing the result.
pub fn child(folder: &str, name: &str) -> String {
    if folder == "." {
        name.to_owned()
    } else {
        format!("{folder}/{name}")
    }
}

/// Returns the folder itself, followed by each of its ancestors up to the repository root.
pub fn ancestors(folder: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder), |folder| folder_above(folder))
}

/// Returns whether `path` is `folder` or one of its descendants.
pub fn is_within(path: &str, folder: &str) -> bool {
    if folder == "." {
        return true;
    }
    match path.strip_prefix(folder) {
        Some(rest) => rest.is_empty() || rest.starts_with('/'),
        None => false,
    }
}

/// Normalizes a path by resolving `.` and `..` segments, and converting backslashes to `/`.
///
/// ```text
/// a/./b/../c  =>  a/c
/// a/../../b   =>  ../b
/// ```
pub fn clean(path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split(['/', '\\']) {
        match part {
            "" | "." => {}
            // A `..` cancels the previous name. With none to cancel, it is kept by the next arm.
            ".." if parts.last().is_some_and(|last| *last != "..") => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    from_parts(&parts)
}

/// Resolves the relative path `rest` against `folder`. Returns `None` if the result is outside the
/// repository.
pub fn join(folder: &str, rest: &str) -> Option<String> {
    let joined = clean(&format!("{folder}/{rest}"));
    if is_within(&joined, "..") {
        return None;
    }
    Some(joined)
}

/// Returns the relative path from the folder `from` to `to`: `../c/d` from `a/b` to `a/c/d`.
pub fn relative_between(from: &str, to: &str) -> String {
    let mut way_up = String::new();
    let mut common = from;
    while !is_within(to, common) {
        way_up.push_str("../");
        common = parent(common);
    }

    // If `common` is a real prefix, the rest starts with `/`, which `clean` tidies up.
    let way_down = if common == "." {
        to
    } else {
        &to[common.len()..]
    };
    clean(&format!("{way_up}{way_down}"))
}

fn folder_above(folder: &str) -> Option<&str> {
    if folder == "." {
        return None;
    }
    Some(parent(folder))
}

fn from_parts(parts: &[&str]) -> String {
    if parts.is_empty() {
        ".".to_owned()
    } else {
        parts.join("/")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_stay_inside_the_repository() {
        assert_eq!(join("a/b", "../..//c/./d").as_deref(), Some("c/d"));
        assert_eq!(join("a", "..").as_deref(), Some("."));
        assert_eq!(join("a", "../../x"), None);
        assert_eq!(relative_between("a/b", "a/c/d"), "../c/d");
        assert!(!is_within("ab/c", "a"));
    }
}
