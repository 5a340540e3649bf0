//! String helpers for repository-relative file paths.
//!
//! These paths always use `/` as the separator, on every platform. The repository root is `.`.

/// Names of folders that contain examples, tests or documentation instead of deployed code.
const SAMPLE_FOLDERS: [&str; 6] = ["example", "examples", "test", "tests", "e2e", "docs"];

/// Returns the parent folder of a path, or `.` for a top-level path.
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

pub fn is_json(path: &str) -> bool {
    path.ends_with(".json")
}

/// Joins two paths, and resolves `.` and `..`. A `..` that leaves the repository is kept.
pub fn join(folder: &str, relative: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }

    if parts.is_empty() {
        return ".".to_owned();
    }
    parts.join("/")
}

/// Returns whether `path` is `folder` or is inside it.
pub fn is_in_folder(path: &str, folder: &str) -> bool {
    if folder == "." {
        return true;
    }
    path.strip_prefix(folder)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Returns whether a path is inside a folder of examples, tests or documentation.
pub fn is_sample(path: &str) -> bool {
    path.split('/').any(|part| SAMPLE_FOLDERS.contains(&part))
}
