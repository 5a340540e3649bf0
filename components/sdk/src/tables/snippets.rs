//! Validates the *snippets* of a table: the HCL expressions and templates embedded in its TOML.
//!
//! Only the host can parse HCL, and a build script has no host. So the compiler stores each snippet
//! with its line number, and `describe` validates them when the table is loaded.

use borsh::{BorshDeserialize, BorshSerialize};

use crate::ParsedExpr;

/// A piece of HCL from a table, with its position for error messages.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Snippet {
    /// The path of the TOML file. Empty if the table was compiled from a string.
    pub file: String,
    pub line: usize,
    /// The TOML key whose value contains the snippet.
    pub key: String,
    pub source: String,
    /// Whether the snippet is written as a TOML string, as opposed to `{ hcl = "..." }`.
    pub is_string: bool,
}

impl Snippet {
    /// Returns an error message with the file and line if the snippet is invalid.
    pub fn mistake(&self) -> Option<String> {
        let cause = match ParsedExpr::parse(&self.source) {
            None if self.is_string => "expected a string in which each `${` is closed",
            None => "expected one HCL expression",
            Some(template) if self.key == "template" && !uses_value(&template) => {
                "it does not use `value`"
            }
            Some(_) => return None,
        };

        let file = if self.file.is_empty() {
            String::new()
        } else {
            format!("{}, ", self.file)
        };
        Some(format!("{file}line {}: `{}`: {cause}", self.line, self.key))
    }
}

fn uses_value(template: &ParsedExpr) -> bool {
    template
        .tree
        .descendants()
        .into_iter()
        .any(|node| template.is_free(node, "value"))
}
