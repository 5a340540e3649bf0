//! Folds the calls whose result is certain, and leaves any other call to the engine.
//!
//! This file lists the functions that are known. It also folds the conversions, and the functions
//! that pick one of their arguments:
//!
//! ```text
//! tostring(80)                       =>  "80"
//! try({ a = 1 }.b, var.name)         =>  var.name
//! coalesce(null, "web", var.name)    =>  "web"
//! lookup({ a = 1 }, "b", 2)          =>  2
//! ```

use super::elements::find_value;
use super::{Folder, strings};
use crate::lift::marker;
use crate::lift::types::Type;
use crate::syntax::{Expr, ExprKind};

impl Folder<'_> {
    /// Folds a call. Returns `None` if it must stay as it is.
    pub(super) fn fold_call(&mut self, name: &str, args: &[Expr]) -> Option<Expr> {
        match (name, args) {
            _ if name.starts_with('%') => self.fold_marker(name, args),

            ("tostring" | "tonumber" | "tobool" | "toset" | "tolist" | "tomap", [value]) => {
                self.fold_conversion(name, value)
            }
            ("sensitive" | "nonsensitive", [value]) if value.is_literal() => Some(value.clone()),

            // Inside `try`, the failure of an argument that is not picked still decides the result.
            ("coalesce" | "lookup", [_, rest @ ..])
                if self.in_try && !rest.iter().all(never_fails) =>
            {
                None
            }
            ("coalesce", [first, rest @ ..]) => self.fold_coalesce(first, rest),
            ("lookup", [map, key, rest @ ..]) => self.fold_lookup(map, key, rest.first()),
            ("try", [first, rest @ ..]) => self.fold_try(first, rest),
            ("can", [value]) => self.fold_can(value),

            ("length" | "keys" | "values", [collection]) => self.fold_listing(name, collection),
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
                // What becomes a set need not become a list first.
                let list_args = value.args_of(marker::LIST)?;
                Some(self.call(name, list_args.to_vec()))
            }
            _ => None,
        }
    }

    fn fold_coalesce(&mut self, first: &Expr, rest: &[Expr]) -> Option<Expr> {
        if let Some(second) = rest.first() {
            let is_empty_text = first.as_str() == Some("") && self.type_of(second) == Type::String;
            if first.is_null() || is_empty_text {
                return Some(self.call("coalesce", rest.to_vec()));
            }
        }

        let has_text = match first.kind() {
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

        // With a map, unlike an object, the default is converted to the type of the elements.
        let default = default?;
        let stays_unchanged = matches!(map.kind(), ExprKind::Object(_))
            || self.type_of(default) == Type::String
            || default.is_null();
        stays_unchanged.then(|| default.clone())
    }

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

    /// Returns whether a folded expression reads a key that is certain to be missing.
    fn always_fails(&self, expr: &Expr) -> bool {
        let ExprKind::Traversal(base, steps) = expr.kind() else {
            return false;
        };

        // Folding has taken every step that leads somewhere, so this key must be missing.
        let has_known_key = steps.first().is_some_and(|step| step.key().is_some());
        has_known_key && (base.is_null() || self.known_elements(base).is_some())
    }
}

/// Returns whether a function catches the errors in its arguments.
pub(in crate::lift) fn catches_errors(function: &str) -> bool {
    function == "try" || function == "can"
}

/// Returns whether an expression is made only of literals, symbols, and whole variables or locals.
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
