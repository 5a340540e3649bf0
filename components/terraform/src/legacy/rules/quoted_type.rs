//! Finds a variable's type in quotes, which fails from Terraform 0.15 on.
//!
//! ```hcl
//! variable "zones" {
//!   type    = "list"  # becomes list(string)
//!   default = ["a", "b"]
//! }
//! ```

use std::collections::BTreeSet;

use regraft_sdk::{Expr, ExpressionKind};

use crate::legacy::module::{Member, Module};
use crate::legacy::proposal::UpgradeProposal;

pub const ID: &str = "terraform/quoted-type";
pub const PAGE: &str = include_str!("quoted_type.md");

/// The nesting structure of a value. Values with equal structures can share one type.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Structure<'e> {
    /// Any value that is not a list or map literal.
    Scalar,
    /// A list, with the distinct structures of its items.
    List(BTreeSet<Structure<'e>>),
    /// An object, with each key (if constant) and the structure of its value.
    Object(BTreeSet<(Option<&'e str>, Structure<'e>)>),
}

pub fn check<'a>(module: &Module<'a>, proposals: &mut Vec<UpgradeProposal<'a>>) {
    for member in module.members_at(&["variable"], "type") {
        let value = member.entry.value;
        let Some(name) = value.text() else { continue };

        let proposal = member.error(ID, value.span, "A type can no longer be quoted");
        proposals.push(match name {
            "string" => proposal.with_replacement(value.span, name),
            "list" | "map" => {
                proposal.with_replacement(value.span, collection_type(module, member, name))
            }
            _ => proposal.manual("No release accepted this one. Write the type without quotes."),
        });
    }
}

/// Returns the narrowest type for a `"list"` or `"map"` variable that accepts its default and every
/// value assigned to it.
///
/// ```text
/// ["a", "b"]    ->  list(string)
/// [["a"]]       ->  list(any)
/// ["a", ["b"]]  ->  any
/// ```
fn collection_type(module: &Module, member: &Member, collection: &str) -> String {
    // Start with the values that module calls and tfvars files assign to the variable.
    let mut values = module.directory.values_of(&member.address);
    let mut has_string_elements = false;
    if let Some(default) = member.top_level.get(member.source, "default") {
        // 0.11 allowed any element, so only a default can show that they are strings.
        let elements = elements(default.value);
        has_string_elements = !elements.is_empty() && elements.into_iter().all(is_scalar_literal);
        values.push(default.value.clone());
    }

    for value in &values {
        let structures = element_structures(value);
        // Even `list(any)` needs all its elements to have one type.
        if structures.len() > 1 {
            return "any".to_owned();
        }
        has_string_elements &= structures
            .iter()
            .all(|element_structure| *element_structure == Structure::Scalar);
    }

    let element = if has_string_elements { "string" } else { "any" };
    format!("{collection}({element})")
}

/// Returns the items of a list, or the values of a map.
fn elements(collection: &Expr) -> Vec<&Expr> {
    match collection.kind {
        ExpressionKind::Sequence => collection.children.iter().collect(),
        // Keys and values alternate. Select the values.
        ExpressionKind::Object => collection.children.iter().skip(1).step_by(2).collect(),
        _ => Vec::new(),
    }
}

fn element_structures(collection: &Expr) -> BTreeSet<Structure<'_>> {
    elements(collection).into_iter().map(structure).collect()
}

fn structure(value: &Expr) -> Structure<'_> {
    if let Some(entries) = value.entries() {
        let members = entries.map(|(key, value)| (key.text(), structure(value)));
        return Structure::Object(members.collect());
    }
    match value.kind {
        ExpressionKind::Sequence => Structure::List(element_structures(value)),
        _ => Structure::Scalar,
    }
}

fn is_scalar_literal(value: &Expr) -> bool {
    matches!(
        value.kind,
        ExpressionKind::Text(_) | ExpressionKind::Number(_) | ExpressionKind::Boolean(_)
    )
}
