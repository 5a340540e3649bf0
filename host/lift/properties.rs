//! Determines whether a lifted expression may be sensitive, null, or different on each run.
//!
//! Generated `import` blocks use this to decide where `nonsensitive` and `coalesce` are needed, and
//! to reject unstable ids.
//!
//! The analysis covers the expression and the root module declarations that it refers to:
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

/// The functions that return a different result on each run.
pub(super) const IMPURE_FUNCTIONS: [&str; 4] = ["timestamp", "plantimestamp", "uuid", "bcrypt"];

/// The functions whose use suggests that a value can be null.
const NULLABLE_FUNCTIONS: [&str; 4] = [marker::OPTIONAL, "one", "yamldecode", "jsondecode"];

/// The facts about an expression's value that affect how it can be used in an `import` block.
#[derive(Default)]
pub(super) struct Properties {
    /// Whether the value may be marked as sensitive.
    pub sensitive: bool,
    /// Whether there is evidence that the value can be null. `false` is not a guarantee.
    pub nullable: bool,
    /// The name of an impure function that the expression calls, if any.
    pub impure_function: Option<String>,
}

impl Lifter<'_> {
    /// Finds the properties of a lifted expression, following the locals of the root.
    pub(super) fn properties(&self, expr: &Expr) -> Properties {
        let root = self.folder.root;
        let mut properties = Properties::default();
        let mut visited_targets = HashSet::new();
        let mut pending_exprs = vec![expr];

        while let Some(expr) = pending_exprs.pop() {
            expr.kind()
                .for_each_child(&mut |child| pending_exprs.push(child));
            properties.add_node(expr);

            let Some((first, steps)) = expr.as_reference() else {
                continue;
            };
            let Some((target, _)) = split_reference(first, steps) else {
                continue;
            };
            if !visited_targets.insert(target.clone()) {
                continue;
            }

            let is_declared = root.get(&target).is_some();
            match target.split_once('.') {
                Some(("local", name)) if is_declared && root.find_conflict(&target).is_none() => {
                    if let Some(local) = root.local(name) {
                        pending_exprs.push(&local.attribute.value);
                    }
                }
                Some(("var", _)) if is_declared => {
                    for variable in root.declarations(&target) {
                        properties.sensitive |= may_be_sensitive(variable);
                        properties.nullable |= may_contain_null(root, variable);
                    }
                }
                // Assume that an undeclared or conflicting variable or local is sensitive.
                Some(("var" | "local", _)) => properties.sensitive = true,
                // A provider or a module can mark any value as sensitive.
                _ => properties.sensitive |= is_declared,
            }
        }

        properties
    }
}

impl Properties {
    /// Updates the properties from a single node, without visiting its children.
    fn add_node(&mut self, expr: &Expr) {
        match expr.kind() {
            ExprKind::Null => self.nullable = true,
            ExprKind::Call { name, .. } if IMPURE_FUNCTIONS.contains(&name.as_str()) => {
                self.impure_function = Some(name.clone());
            }
            ExprKind::Call { name, .. } => {
                // As in `provider::aws::arn_parse`. Its result is assumed to be sensitive.
                let is_from_provider = name.contains("::");
                self.sensitive |= name == "sensitive" || is_from_provider;
                self.nullable |= NULLABLE_FUNCTIONS.contains(&name.as_str());
            }
            _ => {}
        }
    }
}

/// Returns the obstacle for an id that depends on one of the [`IMPURE_FUNCTIONS`].
pub(super) fn impure_function_obstacle(function: &str) -> Obstacle {
    Obstacle::new(
        format!("`{function}()` gives a new result each time"),
        "write the import by hand with the id from the state",
    )
}

fn may_be_sensitive(variable: TopLevelBlock) -> bool {
    match variable.value("sensitive") {
        // Anything but a literal `false` may turn out to be true.
        Some(sensitive) => sensitive.as_bool() != Some(false),
        None => false,
    }
}

/// Returns whether a variable may contain null, judging by its `.tfvars` values, its default, and
/// any optional attributes in its type.
fn may_contain_null(root: &Module, variable: TopLevelBlock) -> bool {
    for source in root.with_role(Role::Values) {
        if let Some(body) = source.file.body()
            && body.value(variable.block.name()).is_some_and(has_null)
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
