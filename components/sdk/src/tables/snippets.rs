//! Checks the pieces of HCL in a table.
//!
//! Only the host can read HCL, and a build script has no host. So the compiler keeps each piece
//! with its line, and they are checked when the table describes itself.

use borsh::{BorshDeserialize, BorshSerialize};

use crate::ParsedExpr;

#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Snippet {
    /// Empty if the table is one text.
    pub file: String,
    pub line: usize,
    /// The key that holds it.
    pub key: String,
    pub source: String,
    /// Whether the table gives it as a string, and not as `{ hcl = "..." }`.
    pub is_string: bool,
}

impl Snippet {
    /// Says what is wrong with it, and where.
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
    let mut nodes = template.tree.descendants().into_iter();
    nodes.any(|node| template.is_free(node, "value"))
}
