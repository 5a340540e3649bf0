//! Bounds the questions of a third party.
//!
//! The host's work on a question lies outside the rule's own memory limit.

use crate::rules::wit::syntax::{YamlChange, YamlEdit};
use crate::syntax::yaml;

const LONGEST_EXPRESSION: usize = 64 << 10;
const MOST_EXPRESSIONS: usize = 500;
const MOST_SEARCH_BYTES: usize = 1 << 20;
const LONGEST_TEXT: usize = 4 << 20;
const MOST_YAML_EDITS: usize = 10_000;
/// The text is parsed again for each of these.
const MOST_HCL_EDITS: usize = 1_000;
const DEEPEST_PATH: usize = 100;

/// Each check gives a clause about the question as its error.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum QueryLimits {
    /// For a built-in rule.
    None,
    Bounded,
}

/// How much an edit of a text asks for.
pub struct EditSize {
    /// Those of the text and of all new values.
    pub bytes: usize,
    pub edits: usize,
    /// The steps of the longest path.
    pub depth: usize,
}

impl QueryLimits {
    /// Tells whether an expression is worked out. A longer one is the code's doing, and not the
    /// rule's, so it only comes to `unknown`.
    pub fn takes_expression(self, source: &str) -> bool {
        self == Self::None || source.len() <= LONGEST_EXPRESSION
    }

    pub fn check_expressions(self, sources: &[String]) -> Result<(), String> {
        if self == Self::Bounded && sources.len() > MOST_EXPRESSIONS {
            return Err(format!(
                "it asked for more than {MOST_EXPRESSIONS} expressions at once"
            ));
        }
        Ok(())
    }

    pub fn check_search(self, texts: &[String]) -> Result<(), String> {
        let bytes: usize = texts.iter().map(|text| text.len() + 1).sum();
        if self == Self::Bounded && bytes > MOST_SEARCH_BYTES {
            let most = MOST_SEARCH_BYTES >> 20;
            return Err(format!(
                "it searched for more than {most} MiB of text at once"
            ));
        }
        Ok(())
    }

    pub fn check_hcl(self, size: &EditSize) -> Result<(), String> {
        self.check_size(size, MOST_HCL_EDITS)
    }

    pub fn check_yaml(self, text: &str, edits: &[YamlEdit]) -> Result<(), String> {
        let new_bytes: usize = edits.iter().map(|edit| new_value(edit).len()).sum();
        let size = EditSize {
            bytes: text.len() + new_bytes,
            edits: edits.len(),
            depth: edits.iter().map(yaml_depth).max().unwrap_or(0),
        };
        self.check_size(&size, MOST_YAML_EDITS)?;

        // A few bytes of aliases can stand for a million nodes.
        if self == Self::Bounded && edits.iter().any(|edit| has_alias(new_value(edit))) {
            return Err("an edit's value holds an alias".to_owned());
        }
        Ok(())
    }

    fn check_size(self, size: &EditSize, most_edits: usize) -> Result<(), String> {
        if self == Self::None {
            return Ok(());
        }
        if size.bytes > LONGEST_TEXT {
            return Err(format!("it is larger than {} MiB", LONGEST_TEXT >> 20));
        }
        if size.edits > most_edits {
            return Err(format!("it has more than {most_edits} edits"));
        }
        if size.depth > DEEPEST_PATH {
            return Err(format!("an edit's path has more than {DEEPEST_PATH} steps"));
        }
        Ok(())
    }
}

fn new_value(edit: &YamlEdit) -> &str {
    match &edit.change {
        YamlChange::Set(value) | YamlChange::Append(value) | YamlChange::Prepend(value) => value,
        _ => "",
    }
}

fn yaml_depth(edit: &YamlEdit) -> usize {
    match &edit.change {
        YamlChange::MoveTo(target) => target.len().max(edit.path.len()),
        _ => edit.path.len(),
    }
}

fn has_alias(text: &str) -> bool {
    // An alias needs an anchor.
    if !text.contains('&') {
        return false;
    }
    let documents = yaml::parse(text).unwrap_or_default();
    let mut nodes = documents.iter().flatten();
    nodes.any(|node| matches!(node.kind, yaml::NodeKind::Alias(_)))
}
