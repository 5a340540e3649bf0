//! Calls that exist only while lifting. No real function has such a name, and `tidy` writes each one out.

use crate::syntax::Expr;

/// `(index)`: a value that could not be lifted. It is harmless if folding drops it.
pub const REFUSED: &str = "%refused";
/// `(value, result)`: null if the value is, and else the result.
pub const GUARD: &str = "%guard";
/// `(value, default)`: the default if the value is null.
pub const DEFAULT: &str = "%default";
/// `(value, default)`: the same for a provider's default, written out only where there is a sign of null.
pub const FALLBACK: &str = "%fallback";
/// `(object, name)`: an attribute that may be left out.
pub const OPTIONAL: &str = "%optional";
/// `(value)`: built under `try`, where the failure of any part decides the result. So no part may be picked out or dropped.
pub const ALL_OR_NOTHING: &str = "%all_or_nothing";
/// `(collection)`: conversions whose elements have one type already.
pub const LIST: &str = "%list";
pub const SET: &str = "%set";
pub const MAP: &str = "%map";

/// The first refusal that an expression still depends on.
pub fn refusal_in(expr: &Expr) -> Option<usize> {
    let mut found = None;
    expr.any(&mut |part| {
        found = part
            .args_of(REFUSED)
            .and_then(|args| usize::try_from(args.first()?.as_integer()?).ok());
        found.is_some()
    });
    found
}
