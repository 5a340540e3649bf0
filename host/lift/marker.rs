//! Defines *markers*: internal pseudo-functions that exist only while an expression is being
//! lifted. Their names start with `%`, so they cannot collide with real functions.
//!
//! A marker represents an implicit operation, such as applying a default, in a form that is easy
//! to simplify. `plain_hcl` expands any remaining markers to plain HCL:
//!
//! ```text
//! %default(null, "web")      =>  "web"                                 (folded)
//! %default(var.name, "web")  =>  var.name != null ? var.name : "web"   (expanded)
//! ```

use crate::syntax::{Expr, ExprKind};

/// `%refused(index)` represents a value that could not be lifted. The index identifies the recorded
/// failure, which is only reported if the marker survives folding.
pub(super) const REFUSED: &str = "%refused";

/// `%if_not_null(value, result)` is null if the value is null, and otherwise the result.
pub(super) const IF_NOT_NULL: &str = "%if_not_null";

/// `%default(value, default)` is the default if the value is null, and otherwise the value.
pub(super) const DEFAULT: &str = "%default";

/// `%fallback(value, default)` is like [`DEFAULT`], but for a default that a provider applies. It
/// becomes a `coalesce` call only if there is evidence that the value can be null.
pub(super) const FALLBACK: &str = "%fallback";

/// `%optional(object, name)` reads an optional attribute, and is null if the attribute is missing.
pub(super) const OPTIONAL: &str = "%optional";

/// `%all_or_nothing(value)` wraps a collection that is built inside `try`. An error in any element
/// affects the result there, so folding must not extract or drop elements.
pub(super) const ALL_OR_NOTHING: &str = "%all_or_nothing";

/// `%list(collection)` is `tolist` for elements that have one type already.
pub(super) const LIST: &str = "%list";

/// `%set(collection)` is `toset` for elements that have one type already.
pub(super) const SET: &str = "%set";

/// `%map(collection)` is `tomap` for elements that have one type already.
pub(super) const MAP: &str = "%map";

/// Returns whether a called function is a marker, and not a Terraform function.
pub(super) fn is_marker_name(function: &str) -> bool {
    function.starts_with('%')
}

/// Returns whether an expression contains any marker.
pub(super) fn occurs_in(expr: &Expr) -> bool {
    expr.any(&mut |part| matches!(part.kind(), ExprKind::Call { name, .. } if is_marker_name(name)))
}

/// Returns the failure index of the first [`REFUSED`] marker in an expression.
pub(super) fn first_failure_index(expr: &Expr) -> Option<usize> {
    let mut index = None;
    expr.any(&mut |part| {
        index = failure_index(part);
        index.is_some()
    });
    index
}

/// Returns whether an expression depends on a value that could not be lifted.
pub(super) fn has_unliftable_part(expr: &Expr) -> bool {
    first_failure_index(expr).is_some()
}

fn failure_index(expr: &Expr) -> Option<usize> {
    let index = expr.as_call_to(REFUSED)?.first()?.as_integer()?;
    usize::try_from(index).ok()
}
