//! Constant-folds function calls whose result is statically known. Any other call is left unchanged
//! for Terraform to evaluate.
//!
//! This file dispatches on the function name. It also folds type conversions, and the functions
//! that select one of their arguments:
//!
//! ```text
//! tostring(80)                       =>  "80"
//! try({ a = 1 }.b, var.name)         =>  var.name
//! coalesce(null, "web", var.name)    =>  "web"
//! lookup({ a = 1 }, "b", 2)          =>  2
//! ```

use super::elements::find_value;
use super::{ConstantFolder, strings};
use crate::lift::marker;
use crate::lift::types::Type;
use crate::syntax::{Expr, ExprKind};

impl ConstantFolder<'_> {
    /// Folds a call to the function `name`. Returns `None` if the call cannot be simplified.
    pub(super) fn fold_call(&mut self, name: &str, args: &[Expr]) -> Option<Expr> {
        match (name, args) {
            _ if marker::is_marker_name(name) => self.fold_marker(name, args),

            ("tostring" | "tonumber" | "tobool" | "toset" | "tolist" | "tomap", [value]) => {
                self.fold_conversion(name, value)
            }
            ("sensitive" | "nonsensitive", [value]) if value.is_literal() => Some(value.clone()),

            // Inside `try`, keep the call if a later argument may fail. That error would affect the
            // result even if the argument is not selected.
            ("coalesce" | "lookup", [_, rest @ ..])
                if self.in_try && !rest.iter().all(never_fails) =>
            {
                None
            }
            ("coalesce", [first, rest @ ..]) => self.fold_coalesce(first, rest),
            ("lookup", [map, key, rest @ ..]) => self.fold_lookup(map, key, rest.first()),
            ("try", [first, rest @ ..]) => self.fold_try(first, rest),
            ("can", [value]) => self.fold_can(value),

            ("length" | "keys" | "values", [collection]) => {
                self.fold_length_keys_or_values(name, collection)
            }
            ("one", [list]) => self.fold_one(list),
            ("element", [list, index]) => self.fold_element(list, index),
            ("contains", [list, wanted]) => self.fold_contains(list, wanted),
            ("concat", lists) => self.fold_concat(lists),
            ("flatten", [list]) => self.fold_flatten(list),
            ("merge", [_, ..]) => self.fold_merge(args),

            ("join", [separator, list]) if separator.as_str().is_some() => {
                self.fold_join(separator, list)
            }
            ("format", [pattern, values @ ..]) => self.fold_format(pattern, values),
            _ => strings::fold_string_function(name, args),
        }
    }

    /// Folds `f(a, [b, c]...)` as `f(a, b, c)`.
    pub(super) fn fold_expanded_call(&mut self, name: &str, args: &[Expr]) -> Option<Expr> {
        let (expanded, leading) = args.split_last()?;
        let args = [leading, expanded.items()?].concat();
        Some(self.call(name, args))
    }

    /// Folds a type conversion such as `tostring`, if it is redundant or its argument is a literal.
    fn fold_conversion(&mut self, name: &str, value: &Expr) -> Option<Expr> {
        if value.is_null() {
            return Some(Expr::null());
        }

        match (name, self.type_of(value)) {
            ("tostring", Type::String)
            | ("tonumber", Type::Number)
            | ("tobool", Type::Bool)
            | ("toset", Type::Set(_))
            | ("tolist", Type::List(_))
            | ("tomap", Type::Map(_)) => Some(value.clone()),
            ("tostring", _) => Some(Expr::string(value.scalar_text()?)),
            ("tonumber", _) => Some(Expr::number(value.as_str()?.parse().ok()?)),
            ("tobool", _) => Some(ExprKind::Bool(value.as_bool()?).into()),
            ("toset", _) => {
                // Drop the intermediate list conversion: `toset(%list(x))` becomes `toset(x)`.
                let list_args = value.as_call_to(marker::LIST)?;
                Some(self.call(name, list_args.to_vec()))
            }
            _ => None,
        }
    }

    /// Folds `coalesce` by dropping a null or empty first argument, or by selecting a first
    /// argument that is known to be a non-empty string.
    fn fold_coalesce(&mut self, first: &Expr, rest: &[Expr]) -> Option<Expr> {
        if let Some(second) = rest.first() {
            // `coalesce` skips `""` as well as null. But `""` also makes the result a string, so it
            // can be dropped only if the next argument is one too.
            let is_empty_text = first.as_str() == Some("") && self.type_of(second) == Type::String;
            if first.is_null() || is_empty_text {
                return Some(self.call("coalesce", rest.to_vec()));
            }
        }

        let has_text = match first.kind() {
            // `"app-${x}"` is not empty, whatever `x` is.
            ExprKind::Template(parts) => parts.iter().any(is_non_empty_string),
            _ => is_non_empty_string(first),
        };
        has_text.then(|| first.clone())
    }

    fn fold_lookup(&self, map: &Expr, key: &Expr, default: Option<&Expr>) -> Option<Expr> {
        let elements = self.known_elements(map)?;
        let key = Expr::string(key.scalar_text()?);
        if let Some(value) = find_value(elements, &key) {
            return Some(value);
        }

        // The key is missing, so use the default unless Terraform might convert it. For a map,
        // unlike an object, the default is converted to the element type.
        let default = default?;
        let stays_unchanged = matches!(map.kind(), ExprKind::Object(_))
            || self.type_of(default) == Type::String
            || default.is_null();
        stays_unchanged.then(|| default.clone())
    }

    /// Folds `try` if its first argument is known to always succeed or to always fail.
    fn fold_try(&mut self, first: &Expr, rest: &[Expr]) -> Option<Expr> {
        if rest.is_empty() {
            return Some(first.clone());
        }
        if self.always_fails(first) {
            return Some(self.call("try", rest.to_vec()));
        }
        if never_fails(first) {
            return Some(first.clone());
        }
        None
    }

    fn fold_can(&self, value: &Expr) -> Option<Expr> {
        if never_fails(value) {
            return Some(ExprKind::Bool(true).into());
        }
        if self.always_fails(value) {
            return Some(ExprKind::Bool(false).into());
        }
        None
    }

    /// Returns whether a folded expression accesses a key that is known not to exist, as in
    /// `{ a = 1 }.b`.
    fn always_fails(&self, expr: &Expr) -> bool {
        let ExprKind::Traversal(base, steps) = expr.kind() else {
            return false;
        };

        // Folding has already resolved every access to an existing key, so a remaining literal key
        // on a known collection must be missing.
        let has_known_key = steps.first().is_some_and(|step| step.key().is_some());
        has_known_key && (base.is_null() || self.known_elements(base).is_some())
    }
}

/// Returns whether a function catches the errors in its arguments.
pub(in crate::lift) fn catches_errors(function: &str) -> bool {
    function == "try" || function == "can"
}

/// Returns whether evaluating an expression cannot raise an error.
///
/// This is true if it consists only of literals, bare names, and references such as `var.x` or
/// `local.x`. A further access, as in `var.x.y`, may fail.
pub(in crate::lift) fn never_fails(expr: &Expr) -> bool {
    match expr.kind() {
        ExprKind::Tuple(items) => items.iter().all(never_fails),
        ExprKind::Object(entries) => entries
            .iter()
            .all(|(key, value)| key.is_literal() && never_fails(value)),
        _ => {
            expr.is_literal()
                || matches!(expr.as_reference(), Some((_, []) | ("var" | "local", [_])))
        }
    }
}

fn is_non_empty_string(expr: &Expr) -> bool {
    expr.as_str().is_some_and(|text| !text.is_empty())
}
