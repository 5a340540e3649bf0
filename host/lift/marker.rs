//! Markers are calls that exist only while lifting. No real function has a name with a `%`.
//!
//! A marker keeps the meaning of a step in a form that is easy to fold. `tidy` writes out those
//! that are left at the end:
//!
//! ```text
//! %default(null, "web")      =>  "web"                                 (folded)
//! %default(var.name, "web")  =>  var.name != null ? var.name : "web"   (written out)
//! ```

use crate::syntax::Expr;

/// `%refused(index)` stands for a value that could not be lifted. It is harmless if folding
/// drops it.
pub(super) const REFUSED: &str = "%refused";

/// `%guard(value, result)` is null if the value is null, and otherwise the result.
pub(super) const GUARD: &str = "%guard";

/// `%default(value, default)` is the default if the value is null, and otherwise the value.
pub(super) const DEFAULT: &str = "%default";

/// `%fallback(value, default)` is like [`DEFAULT`], for a default that a provider applies. It is
/// written out only where there is a sign that the value can be null.
pub(super) const FALLBACK: &str = "%fallback";

/// `%optional(object, name)` reads an attribute that may be left out.
pub(super) const OPTIONAL: &str = "%optional";

/// `%all_or_nothing(value)` wraps a collection that is built inside `try`. The failure of any part
/// decides the result there, so no part may be picked out or dropped.
pub(super) const ALL_OR_NOTHING: &str = "%all_or_nothing";

/// `%list(collection)` is `tolist` for elements that have one type already.
pub(super) const LIST: &str = "%list";

/// `%set(collection)` is `toset` for elements that have one type already.
pub(super) const SET: &str = "%set";

/// `%map(collection)` is `tomap` for elements that have one type already.
pub(super) const MAP: &str = "%map";

/// Returns the index in the first [`REFUSED`] marker of an expression.
pub(super) fn first_refusal(expr: &Expr) -> Option<usize> {
    let mut index = None;
    expr.any(&mut |part| {
        index = refusal_index(part);
        index.is_some()
    });
    index
}

/// Returns whether an expression depends on a value that could not be lifted.
pub(super) fn has_refusal(expr: &Expr) -> bool {
    first_refusal(expr).is_some()
}

fn refusal_index(expr: &Expr) -> Option<usize> {
    let index = expr.args_of(REFUSED)?.first()?.as_integer()?;
    usize::try_from(index).ok()
}
