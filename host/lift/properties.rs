//! Finds out whether a lifted expression may be sensitive, null, or different on each run.
//!
//! This looks at the expression, and at the declarations of the root that it names:
//!
//! ```text
//! variable "token" { sensitive = true }
//! locals { name = "app-${uuid()}" }
//!
//! "${var.token}/web"  =>  sensitive
//! local.name          =>  calls the impure function `uuid`
//! ```

use std::collections::HashSet;

use super::lifter::Lifter;
use super::marker;
use super::types::Type;
use crate::model::{Module, Role, TopLevelBlock, split_reference};
use crate::syntax::{Expr, ExprKind};
use crate::workspace::Obstacle;

/// The functions that give a new result each time.
pub(super) const IMPURE_FUNCTIONS: [&str; 4] = ["timestamp", "plantimestamp", "uuid", "bcrypt"];

/// The functions whose use is a sign that a value can be null.
const NULLABLE_FUNCTIONS: [&str; 4] = [marker::OPTIONAL, "one", "yamldecode", "jsondecode"];

/// What the value of an expression may turn out to be.
#[derive(Default)]
pub(super) struct Properties {
    /// Whether it may be marked as sensitive.
    pub sensitive: bool,
    /// Whether there is a sign that it can be null.
    pub nullable: bool,
    /// One of the [`IMPURE_FUNCTIONS`] that it calls.
    pub impure_function: Option<String>,
}

impl Lifter<'_> {
    /// Finds the properties of a lifted expression, following the locals of the root.
    pub(super) fn properties(&self, expr: &Expr) -> Properties {
        let root = self.folder.root;
        let mut properties = Properties::default();
        let mut seen = HashSet::new();
        let mut pending = vec![expr];

        while let Some(expr) = pending.pop() {
            expr.kind().each_child(&mut |child| pending.push(child));
            properties.add_node(expr);

            let Some((first, steps)) = expr.as_reference() else {
                continue;
            };
            let Some((target, _)) = split_reference(first, steps) else {
                continue;
            };
            if !seen.insert(target.clone()) {
                continue;
            }

            let is_declared = root.get(&target).is_some();
            match target.split_once('.') {
                Some(("local", name)) if is_declared && root.find_conflict(&target).is_none() => {
                    if let Some(local) = root.local(name) {
                        pending.push(&local.attribute.value);
                    }
                }
                Some(("var", _)) if is_declared => {
                    for variable in root.declarations(&target) {
                        properties.sensitive |= may_be_sensitive(variable);
                        properties.nullable |= may_hold_null(root, variable);
                    }
                }
                // Nothing is known of this variable or local.
                Some(("var" | "local", _)) => properties.sensitive = true,
                // A provider or a module can mark any value as sensitive.
                _ => properties.sensitive |= is_declared,
            }
        }

        properties
    }
}

impl Properties {
    /// Adds what one node shows, without looking at its children.
    fn add_node(&mut self, expr: &Expr) {
        match expr.kind() {
            ExprKind::Null => self.nullable = true,
            ExprKind::Call { name, .. } if IMPURE_FUNCTIONS.contains(&name.as_str()) => {
                self.impure_function = Some(name.clone());
            }
            ExprKind::Call { name, .. } => {
                let is_from_provider = name.contains("::");
                self.sensitive |= name == "sensitive" || is_from_provider;
                self.nullable |= NULLABLE_FUNCTIONS.contains(&name.as_str());
            }
            _ => {}
        }
    }
}

/// Says why an id cannot rest on one of the [`IMPURE_FUNCTIONS`].
pub(super) fn impure_reason(function: &str) -> Obstacle {
    Obstacle::new(
        format!("`{function}()` gives a new result each time"),
        "write the import by hand with the id from the state",
    )
}

fn may_be_sensitive(variable: TopLevelBlock) -> bool {
    match variable.value("sensitive") {
        Some(sensitive) => sensitive.as_bool() != Some(false),
        None => false,
    }
}

/// Returns whether a `.tfvars` file, the default or the type puts a null in a variable's value.
fn may_hold_null(root: &Module, variable: TopLevelBlock) -> bool {
    for source in root.with_role(Role::Values) {
        if let Some(body) = source.file.body()
            && body.value(variable.block.label(0)).is_some_and(has_null)
        {
            return true;
        }
    }

    variable.value("default").is_some_and(has_null)
        || Type::from_variable(variable).is_some_and(|kind| kind.has_optional_without_default())
}

fn has_null(expr: &Expr) -> bool {
    expr.any(&mut Expr::is_null)
}
