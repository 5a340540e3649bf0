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
use crate::legacy::proposal::Proposal;

pub const ID: &str = "terraform/quoted-type";
pub const PAGE: &str = include_str!("quoted_type.md");

/// The structure of a value. It is equal for values that can have one type.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Structure<'e> {
    /// Anything that is not written out as a collection.
    Scalar,
    List(BTreeSet<Structure<'e>>),
    /// The keys, where they are constants, and the structures of their values.
    Object(BTreeSet<(Option<&'e str>, Structure<'e>)>),
}

pub fn check<'a>(module: &Module<'a>, proposals: &mut Vec<Proposal<'a>>) {
    for member in module.members_at(&["variable"], "type") {
        let value = member.entry.value;
        let Some(name) = value.text() else { continue };

        let proposal = member.error(ID, value.span, "A type can no longer be quoted");
        proposals.push(match name {
            "string" => proposal.replacing(value.span, name),
            "list" | "map" => proposal.replacing(value.span, collection_type(module, member, name)),
            _ => proposal.manual("No release accepted this one. Write the type without quotes."),
        });
    }
}

/// Returns the narrowest type for a `"list"` or a `"map"` that takes the variable's default, and
/// every value that it is given.
fn collection_type(module: &Module, member: &Member, collection: &str) -> String {
    let mut values = module.directory.values_of(&member.address);
    let mut holds_strings = false;
    if let Some(default) = member.top_level.get(member.source, "default") {
        // 0.11 allowed any element, so only a default can show that they are strings.
        let elements = elements(default.value);
        holds_strings = !elements.is_empty() && elements.into_iter().all(is_scalar_literal);
        values.push(default.value.clone());
    }

    for value in &values {
        let structures = element_structures(value);
        // Even `list(any)` needs all its elements to have one type.
        if structures.len() > 1 {
            return "any".to_owned();
        }
        holds_strings &= structures.iter().all(|found| *found == Structure::Scalar);
    }

    let element = if holds_strings { "string" } else { "any" };
    format!("{collection}({element})")
}

/// Returns the items of a list, or the values of a map.
fn elements(collection: &Expr) -> Vec<&Expr> {
    match collection.kind {
        ExpressionKind::Sequence => collection.children.iter().collect(),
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
