//! Parses a resource's `ignore_changes`, and tests whether it covers a given path.
//!
//! The import checks need this because Terraform does not plan an update for an ignored attribute,
//! so the value that the import read remains in the state.

use regraft_sdk::{Block, Directory, Expr, ExpressionKind};

/// A path into a resource, as attribute names and map keys. List indexes are omitted, so
/// `metadata[0].labels["a"]` is `metadata`, `labels`, `a`.
type AttributePath = Vec<String>;

/// The paths in one resource's `ignore_changes`.
#[derive(Default)]
pub(super) struct IgnoreChanges {
    /// The ignored paths. The keyword `all` is stored as the empty path, a prefix of every path.
    paths: Vec<AttributePath>,
}

impl IgnoreChanges {
    /// Parses `lifecycle.ignore_changes` of `resource`. Nothing is ignored if it is absent.
    pub fn read(directory: &Directory, resource: &Block) -> Self {
        let Some(lifecycle) = resource.child("lifecycle") else {
            return Self::default();
        };
        let Some(attribute) = lifecycle.attribute("ignore_changes") else {
            return Self::default();
        };

        let mut paths: Vec<AttributePath> = match directory.written(lifecycle, attribute) {
            Some(list) if list.kind == ExpressionKind::Sequence => {
                list.children.iter().map(read_path).collect()
            }
            Some(keyword) => vec![read_path(&keyword)],
            // A JSON file has no expression to read, only its text.
            None => attribute.source.split(',').map(parse_path).collect(),
        };

        // Discard the items that could not be parsed. They are empty, and would be mistaken for
        // `all`.
        paths.retain(|path| !path.is_empty());
        for path in &mut paths {
            if *path == ["all"] {
                path.clear();
            }
        }
        Self { paths }
    }

    /// Returns whether everything at a dotted path is ignored.
    pub fn covers(&self, path: &str) -> bool {
        self.covers_steps(&split_dotted(path))
    }

    /// Returns whether one key of the map at a dotted path is ignored. The key may contain dots.
    pub fn covers_key(&self, map_path: &str, key: &str) -> bool {
        let mut steps = split_dotted(map_path);
        steps.push(key.to_owned());
        self.covers_steps(&steps)
    }

    /// Returns whether a dotted path, or anything below it, is ignored.
    pub fn overlaps(&self, path: &str) -> bool {
        let steps = split_dotted(path);
        self.covers_steps(&steps) || self.paths.iter().any(|ignored| ignored.starts_with(&steps))
    }

    fn covers_steps(&self, steps: &[String]) -> bool {
        self.paths.iter().any(|ignored| steps.starts_with(ignored))
    }
}

fn split_dotted(path: &str) -> AttributePath {
    path.split('.').map(str::to_owned).collect()
}

/// Converts one list item to a path. Returns an empty path if the item is not a valid path.
fn read_path(item: &Expr) -> AttributePath {
    match (&item.kind, &item.children[..]) {
        (ExpressionKind::Name(name), _) => vec![name.clone()],
        // Terraform and OpenTofu still accept a quoted path, with a warning.
        (ExpressionKind::Text(text), _) => parse_path(text),
        (ExpressionKind::Member(name), [base]) => {
            let mut path = read_path(base);
            path.push(name.clone());
            path
        }
        (ExpressionKind::Index, [base, index]) => {
            let mut path = read_path(base);
            // Keep a map key such as `["a"]`, and omit a list index such as `[0]`.
            if let Some(key) = index.text() {
                path.push(key.to_owned());
            }
            path
        }
        _ => Vec::new(),
    }
}

/// Parses a path from text such as `metadata[0].labels["a.b/c"]`.
fn parse_path(text: &str) -> AttributePath {
    let mut path = Vec::new();
    for (position, part) in text.split('"').enumerate() {
        // Splitting at the quotes leaves the quoted keys at the odd positions.
        let is_quoted_key = position % 2 == 1;
        if is_quoted_key {
            path.push(part.to_owned());
            continue;
        }

        for name in part.split(['.', '[', ']']).map(str::trim) {
            let is_list_index = name.parse::<u32>().is_ok();
            if !name.is_empty() && !is_list_index {
                path.push(name.to_owned());
            }
        }
    }
    path
}
