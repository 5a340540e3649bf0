//! Whether a value may be an empty string, list or map, which a provider often takes for an omitted one.

use super::hcl;
use super::module::Module;
use crate::{DirectoryKind, Expr, ExpressionKind};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Empty {
    Never,
    Unknown,
    /// The code provides for it.
    Likely,
}

/// The functions that give a document.
const GIVE_TEXT: [&str; 4] = ["jsonencode", "yamlencode", "file", "templatefile"];

impl Module<'_> {
    pub fn emptiness(&self, value: &str) -> Empty {
        let unwrapped = hcl::interpolated(value);
        let value = unwrapped
            .filter(|inner| hcl::term(inner) == *inner)
            .unwrap_or(value);
        let is_term = hcl::term(value) == value;
        let gives_text = value
            .split_once('(')
            .is_some_and(|(function, _)| GIVE_TEXT.contains(&function));
        // A provider gives the attributes that others build on a value.
        if value.starts_with("<<") || (is_term && (gives_text || self.is_attribute(value))) {
            return Empty::Never;
        }
        self.directory
            .values_of(value)
            .iter()
            .map(|it| self.emptiness_of(it))
            .max()
            .unwrap_or(Empty::Unknown)
    }

    fn emptiness_of(&self, value: &Expr) -> Empty {
        let worst = |parts: &[Expr]| {
            parts
                .iter()
                .map(|it| self.emptiness_of(it))
                .max()
                .unwrap_or(Empty::Unknown)
        };
        match &value.kind {
            ExpressionKind::Text(text) if text.is_empty() => Empty::Likely,
            ExpressionKind::Sequence | ExpressionKind::Object if value.children.is_empty() => {
                Empty::Likely
            }
            ExpressionKind::Template => value
                .children
                .iter()
                .map(|part| self.emptiness_of(part))
                .min()
                .unwrap_or(Empty::Likely),
            ExpressionKind::Conditional => worst(value.children.get(1..).unwrap_or_default()),
            ExpressionKind::Call(name) if GIVE_TEXT.contains(&name.as_str()) => Empty::Never,
            // As in `try(x, "")` and `join("", x)`.
            ExpressionKind::Call(_) => worst(&value.children).max(Empty::Unknown),
            ExpressionKind::Member(_) if self.has_empty_default(value) => Empty::Likely,
            ExpressionKind::Name(_)
            | ExpressionKind::Member(_)
            | ExpressionKind::Index
            | ExpressionKind::Splat
            | ExpressionKind::Comprehension
            | ExpressionKind::Unknown => Empty::Unknown,
            _ => Empty::Never,
        }
    }

    /// In a child module, a variable that is left after the callers' arguments are put in is a root's.
    fn has_empty_default(&self, value: &Expr) -> bool {
        let ["var", name] = value.names()[..] else {
            return false;
        };
        let default = self
            .variable(name)
            .and_then(|variable| variable.attribute("default"));
        self.directory.kind() != DirectoryKind::Child
            && default
                .is_some_and(|default| ["\"\"", "[]", "{}"].contains(&default.source.as_str()))
    }
}
