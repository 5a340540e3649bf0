//! Bounds the questions of a third party. The host's work on them lies outside the rule's own memory limit.

use wasmtime::{Result, ensure};

use crate::rules::wit::syntax::{YamlChange, YamlEdit};

const LONGEST_EXPRESSION: usize = 64 << 10;
const MOST_EXPRESSIONS: usize = 500;
const MOST_SEARCH_BYTES: usize = 1 << 20;
const LONGEST_YAML: usize = 4 << 20;
const MOST_YAML_EDITS: usize = 10_000;
const DEEPEST_YAML_PATH: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum QueryLimits {
    Whole,
    Bounded,
}

impl QueryLimits {
    /// A longer one is the code's doing, not the rule's, so it only comes to `unknown`.
    pub fn takes_expression(self, source: &str) -> bool {
        self == Self::Whole || source.len() <= LONGEST_EXPRESSION
    }

    pub fn expressions(self, sources: &[String]) -> Result<()> {
        let fits = self == Self::Whole || sources.len() <= MOST_EXPRESSIONS;
        ensure!(
            fits,
            "it asked for more than {MOST_EXPRESSIONS} expressions at once"
        );
        Ok(())
    }

    pub fn search(self, texts: &[String]) -> Result<()> {
        let fits = self == Self::Whole
            || texts.iter().map(|it| it.len() + 1).sum::<usize>() <= MOST_SEARCH_BYTES;
        ensure!(
            fits,
            "it searched for more than {} MiB of text at once",
            MOST_SEARCH_BYTES >> 20
        );
        Ok(())
    }

    /// The error is the rule's to report.
    pub fn yaml(self, text: &str, edits: &[YamlEdit]) -> Result<(), String> {
        let bytes = text.len() + edits.iter().map(|edit| value_of(edit).len()).sum::<usize>();
        let depth = |edit: &YamlEdit| match &edit.change {
            YamlChange::MoveTo(target) => target.len().max(edit.path.len()),
            _ => edit.path.len(),
        };
        // A few bytes of aliases stand for a million nodes.
        let has_anchor = |edit| value_of(edit).contains('&') && has_alias(value_of(edit));
        match self {
            Self::Whole => Ok(()),
            _ if bytes > LONGEST_YAML => {
                Err(format!("it is larger than {} MiB", LONGEST_YAML >> 20))
            }
            _ if edits.len() > MOST_YAML_EDITS => {
                Err(format!("it has more than {MOST_YAML_EDITS} edits"))
            }
            _ if edits.iter().any(|edit| depth(edit) > DEEPEST_YAML_PATH) => Err(format!(
                "an edit's path has more than {DEEPEST_YAML_PATH} steps"
            )),
            _ if edits.iter().any(has_anchor) => Err("an edit's value holds an alias".to_owned()),
            Self::Bounded => Ok(()),
        }
    }
}

fn value_of(edit: &YamlEdit) -> &str {
    match &edit.change {
        YamlChange::Set(value) | YamlChange::Append(value) | YamlChange::Prepend(value) => value,
        _ => "",
    }
}

fn has_alias(text: &str) -> bool {
    use crate::syntax::yaml::{Kind, parse};
    parse(text).is_ok_and(|documents| {
        documents
            .iter()
            .flatten()
            .any(|node| matches!(node.kind, Kind::Alias(_)))
    })
}
