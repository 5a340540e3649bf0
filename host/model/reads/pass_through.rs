//! The functions that pass a value on, such as `try(VALUE, null)` and `values(VALUE)`.

use super::flow::{Flow, Layer};
use crate::syntax::{Expr, ExprKind};

/// Each gives one of its arguments as it is.
const CHOOSE: [&str; 4] = ["coalesce", "nonsensitive", "sensitive", "try"];

/// Each gives a collection of its arguments' elements.
const JOIN: [&str; 7] = [
    "coalescelist",
    "concat",
    "merge",
    "setunion",
    "tolist",
    "tomap",
    "toset",
];

/// Each gives some of the elements of its first argument.
const SELECT: [&str; 3] = ["distinct", "reverse", "slice"];

/// Each needs a list for its first argument, and takes no set.
pub(super) const TAKE_A_LIST: [&str; 4] = ["concat", "element", "index", "slice"];

/// Returns what a call stands for, if its argument at `position` stands for `flow`.
pub(super) fn call_result(name: &str, args: &[Expr], position: usize, flow: Flow) -> Option<Flow> {
    let has_others = has_other_values(args, position);
    let has_default = args.get(2).is_some_and(|default| !is_empty(default));
    match (name, position) {
        ("lookup", 2) => Some(flow.mixed(true)),
        ("element" | "lookup" | "one", 0) => {
            let flow = flow.converted().mixed(has_default);
            match looked_up_name(name, args) {
                Some(key) => flow.under_key(key),
                None => Some(flow.element()),
            }
        }
        ("values", _) => Some(flow.converted().element().inside(Layer::List)),
        ("flatten", _) => Some(flow.converted().flattened()),
        (_, 0) if SELECT.contains(&name) => Some(flow.converted()),
        _ if JOIN.contains(&name) => Some(flow.converted().mixed(has_others)),
        _ if CHOOSE.contains(&name) => Some(flow.mixed(has_others)),
        _ => None,
    }
}

/// Returns the key of `lookup(map, "key")`.
pub(super) fn looked_up_name<'e>(function: &str, args: &'e [Expr]) -> Option<&'e str> {
    if function != "lookup" {
        return None;
    }
    args.get(1)?.as_str()
}

/// Tells whether any of these but the one at `position` may be read from.
pub(super) fn has_other_values(values: &[Expr], position: usize) -> bool {
    let mut all = values.iter().enumerate();
    all.any(|(index, value)| index != position && !is_empty(value))
}

/// Nothing can be read from an empty value, so it mixes nothing in.
pub(super) fn is_empty(value: &Expr) -> bool {
    match value.kind() {
        ExprKind::Null => true,
        ExprKind::Tuple(items) => items.is_empty(),
        ExprKind::Object(entries) => entries.is_empty(),
        _ => false,
    }
}
