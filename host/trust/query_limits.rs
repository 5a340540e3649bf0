//! Limits the size of the requests that a third-party rule makes to the host.
//!
//! Host functions run outside the sandbox, so the rule's memory limit does not cover them.
//! `rules::api` checks these limits before it parses, searches or edits text.

use crate::rules::wit::syntax::{YamlChange, YamlEdit};
use crate::syntax::yaml;

const LONGEST_EXPRESSION: usize = 64 << 10;
const MOST_EXPRESSIONS: usize = 500;
const MOST_SEARCH_BYTES: usize = 1 << 20;
const LONGEST_TEXT: usize = 4 << 20;
const MOST_YAML_EDITS: usize = 10_000;
/// The maximum number of HCL edits per request. It is lower than for YAML because each edit
/// reparses the text.
const MOST_HCL_EDITS: usize = 1_000;
const DEEPEST_PATH: usize = 100;

/// Whether size limits apply to a rule's requests.
///
/// Each `check_*` method returns its error as a clause, such as "it is larger than 4 MiB".
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum QueryLimits {
    /// No limits, for built-in rules.
    None,
    Bounded,
}

/// The size of a request to edit a text.
pub struct EditSize {
    /// The combined length of the text and all new values.
    pub bytes: usize,
    pub edits: usize,
    /// The number of steps in the longest path.
    pub depth: usize,
}

impl QueryLimits {
    /// Returns whether an expression is short enough to evaluate.
    ///
    /// A longer one comes from the user's code and is not the rule's fault, so it evaluates to
    /// `unknown` instead of stopping the rule.
    pub fn is_within_expression_limit(self, source: &str) -> bool {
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
        // Count one extra byte per text, so that a huge list of empty strings is limited too.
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

        // Reject aliases, since a few bytes of them can expand to millions of nodes.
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
    documents
        .iter()
        .flatten()
        .any(|node| matches!(node.kind, yaml::NodeKind::Alias(_)))
}
