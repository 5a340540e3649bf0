//! What a resource's `ignore_changes` covers.

use regraft_sdk::{Block, Directory, Expr, ExpressionKind};

/// Each path is a list of names and map keys, without list indexes. The empty path is `all`.
pub struct Ignored(Vec<Vec<String>>);

impl Ignored {
    pub fn of(directory: &Directory, block: &Block) -> Self {
        let Some(lifecycle) = block.child("lifecycle") else {
            return Self(Vec::new());
        };
        let Some(attribute) = lifecycle.attribute("ignore_changes") else {
            return Self(Vec::new());
        };
        let paths: Vec<_> = match directory.written(lifecycle, attribute) {
            Some(list) if list.kind == ExpressionKind::Sequence => {
                list.children.iter().map(path_of).collect()
            }
            Some(keyword) => vec![path_of(&keyword)],
            // A JSON file has no expression to read, only its text.
            None => attribute.source.split(',').map(path_in_text).collect(),
        };
        let paths = paths.into_iter().filter(|path| !path.is_empty());
        Self(
            paths
                .map(|path| if path == ["all"] { Vec::new() } else { path })
                .collect(),
        )
    }

    /// Whether all of a dotted path is ignored.
    pub fn covers(&self, path: &str) -> bool {
        self.covers_steps(&steps(path))
    }

    pub fn covers_key(&self, map: &str, key: &str) -> bool {
        self.covers_steps(&[steps(map), vec![key.to_owned()]].concat())
    }

    /// Whether a dotted path is ignored, wholly or in part.
    pub fn touches(&self, path: &str) -> bool {
        let steps = steps(path);
        self.covers_steps(&steps) || self.0.iter().any(|ignored| ignored.starts_with(&steps))
    }

    fn covers_steps(&self, steps: &[String]) -> bool {
        self.0.iter().any(|ignored| steps.starts_with(ignored))
    }
}

fn steps(path: &str) -> Vec<String> {
    path.split('.').map(str::to_owned).collect()
}

fn path_of(item: &Expr) -> Vec<String> {
    let (operand, last) = match (&item.kind, &item.children[..]) {
        (ExpressionKind::Name(name), _) => return vec![name.clone()],
        // The engines still take a path in quotes, with a warning.
        (ExpressionKind::Text(text), _) => return path_in_text(text),
        (ExpressionKind::Member(name), [operand]) => (operand, Some(name.as_str())),
        (ExpressionKind::Index, [operand, key]) => (operand, key.text()),
        _ => return Vec::new(),
    };
    let mut path = path_of(operand);
    path.extend(last.map(str::to_owned));
    path
}

/// Reads a path such as `metadata[0].labels["a.b/c"]`.
fn path_in_text(text: &str) -> Vec<String> {
    let mut path = Vec::new();
    for (index, part) in text.split('"').enumerate() {
        let is_quoted_key = index % 2 == 1;
        if is_quoted_key {
            path.push(part.to_owned());
        } else {
            let names = part.split(['.', '[', ']']).map(str::trim);
            path.extend(
                names
                    .filter(|name| !name.is_empty() && name.parse::<u32>().is_err())
                    .map(str::to_owned),
            );
        }
    }
    path
}
