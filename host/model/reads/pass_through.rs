//! Describes the Terraform functions whose result contains one of their arguments.
//!
//! `try(acme_pool.a, null).size` still reads `size` of `acme_pool.a`, whereas the result of
//! `length(acme_pool.a)` no longer contains the resource. The walker calls [`call_result`] for each
//! argument that contains the resource, to learn where it is in the result.

use super::flow::{Flow, Layer};
use crate::syntax::{Expr, ExprKind};

/// Functions that return one of their arguments unchanged.
const CHOOSING_FUNCTIONS: [&str; 4] = ["coalesce", "nonsensitive", "sensitive", "try"];

/// Functions that return a collection of their arguments' elements.
const COMBINING_FUNCTIONS: [&str; 7] = [
    "coalescelist",
    "concat",
    "merge",
    "setunion",
    "tolist",
    "tomap",
    "toset",
];

/// Functions that return some or all of the elements of their first argument.
const SELECTING_FUNCTIONS: [&str; 3] = ["distinct", "reverse", "slice"];

/// Functions whose first argument must be a list, and cannot be a set.
pub(super) const LIST_ONLY_FUNCTIONS: [&str; 4] = ["concat", "element", "index", "slice"];

/// Returns the flow of a call's result, given the `flow` of its argument at `position`. Returns
/// `None` if the result does not contain that argument.
///
/// For example, if `pools` is a map of resources:
///
/// ```text
/// values(pools)         a list of resources
/// lookup(pools, key)    one resource
/// merge(pools, other)   a map of resources, mixed with other values
/// length(pools)         None
/// ```
pub(super) fn call_result(name: &str, args: &[Expr], position: usize, flow: Flow) -> Option<Flow> {
    let has_others = has_other_values(args, position);
    // Only `lookup(map, key, default)` uses this: the default is its third argument.
    let has_default = args.get(2).is_some_and(|default| !is_empty(default));
    match (name, position) {
        // The resource is the default value, so the result may be an element of the map instead.
        ("lookup", 2) => Some(flow.mark_mixed()),
        // These return one element of their first argument.
        ("element" | "lookup" | "one", 0) => {
            let flow = flow.mark_converted().mixed_if(has_default);
            match looked_up_name(name, args) {
                Some(key) => flow.select_key(key),
                None => Some(flow.element()),
            }
        }
        ("values", _) => Some(flow.mark_converted().element().wrapped_in(Layer::List)),
        ("flatten", _) => Some(flow.mark_converted().flattened()),
        (_, 0) if SELECTING_FUNCTIONS.contains(&name) => Some(flow.mark_converted()),
        _ if COMBINING_FUNCTIONS.contains(&name) => {
            Some(flow.mark_converted().mixed_if(has_others))
        }
        _ if CHOOSING_FUNCTIONS.contains(&name) => Some(flow.mixed_if(has_others)),
        _ => None,
    }
}

/// Returns the key if the call is `lookup(map, "key")` with a literal key.
pub(super) fn looked_up_name<'e>(function: &str, args: &'e [Expr]) -> Option<&'e str> {
    if function != "lookup" {
        return None;
    }
    args.get(1)?.as_str()
}

/// Returns whether any of `values`, other than the one at `position`, is non-empty.
pub(super) fn has_other_values(values: &[Expr], position: usize) -> bool {
    values
        .iter()
        .enumerate()
        .any(|(index, value)| index != position && !is_empty(value))
}

/// Returns whether `value` is a literal `null`, `[]` or `{}`.
///
/// No attribute can be read from such a value, so it does not make a flow mixed.
pub(super) fn is_empty(value: &Expr) -> bool {
    match value.kind() {
        ExprKind::Null => true,
        ExprKind::Tuple(items) => items.is_empty(),
        ExprKind::Object(entries) => entries.is_empty(),
        _ => false,
    }
}
