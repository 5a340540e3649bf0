//! Simplifies `for` expressions.
//!
//! A loop over statically known elements is *unrolled* into a tuple or an object. A loop over the
//! result of another loop is *fused* with it into a single loop:
//!
//! ```text
//! [for n in ["a", "b"] : "${n}-logs"]                  =>  ["a-logs", "b-logs"]
//! [for n in [for a in var.apps : a.name] : upper(n)]   =>  [for n in var.apps : upper(n.name)]
//! ```

use super::{Binding, ConstantFolder, MAX_UNROLLED, scalar_to_string};
use crate::lift::marker;
use crate::lift::types::Type;
use crate::syntax::{Expr, ExprKind, For};

/// A `for` expression that transforms each element, but preserves all elements and their keys.
///
/// ```text
/// { for k, v in var.apps : k => v.name }     elementwise
/// { for k, v in var.apps : v.name => v }     not elementwise: changes the keys
/// [for v in var.apps : v if v.enabled]       not elementwise: filters
/// ```
#[derive(Clone, Copy)]
pub(super) struct ElementwiseLoop<'e> {
    pub for_expr: &'e For,
    /// Whether the loop is wrapped in a `%list` or `%map` marker, which means that it converts a
    /// value to a variable's declared type.
    pub is_conversion: bool,
}

impl<'e> ElementwiseLoop<'e> {
    /// Matches an elementwise loop. Returns `None` if `expr` is not a loop, or if it filters,
    /// groups or changes keys.
    pub fn recognize(expr: &'e Expr) -> Option<Self> {
        let conversion_args = expr
            .as_call_to(marker::MAP)
            .or(expr.as_call_to(marker::LIST));
        let converted_expr = conversion_args.and_then(<[Expr]>::first);
        let ExprKind::For(for_expr) = converted_expr.unwrap_or(expr).kind() else {
            return None;
        };

        let original_key = for_expr.key_name.as_deref().map(Expr::name);
        let changes_keys = for_expr.key.is_some() && for_expr.key != original_key;
        if changes_keys || for_expr.condition.is_some() || for_expr.grouping {
            return None;
        }

        Some(Self {
            for_expr,
            is_conversion: converted_expr.is_some(),
        })
    }
}

/// The unique names of a loop's key and value variables.
#[derive(Clone, Copy)]
pub(in crate::lift) struct LoopSymbols<'a> {
    pub key: Option<&'a str>,
    pub value: &'a str,
}

/// A collection that is expressed as a `source` collection and a transformation of each element.
pub(in crate::lift) struct Reshaping {
    pub source: Expr,
    /// The transformed element, in terms of the variables of a loop over `source`.
    pub element: Expr,
}

impl ConstantFolder<'_> {
    pub(super) fn fold_for(&mut self, for_expr: &For) -> Expr {
        let mut for_expr = for_expr.clone();
        for_expr.collection = self.without_null_check(&for_expr.collection);
        if for_expr.condition.as_ref().and_then(Expr::as_bool) == Some(true) {
            for_expr.condition = None;
        }

        if let Some(unrolled) = self.unroll(&for_expr) {
            return unrolled;
        }
        if let Some(fused) = self.fuse(&for_expr) {
            return fused;
        }
        ExprKind::from(for_expr).into()
    }

    /// Splits an elementwise loop into its source and its per-element expression, so that an outer
    /// loop can iterate over the source directly.
    ///
    /// `symbols` are the variables of the outer loop, and `is_used` returns whether that loop reads
    /// the given key variable. Returns `None` if the outer loop would see different keys or a
    /// different order. With the outer value variable `n`:
    ///
    /// ```text
    /// [for a in var.apps : a.name]  =>  source: var.apps, element: n.name
    /// ```
    pub(in crate::lift) fn as_reshaping(
        &mut self,
        collection: &Expr,
        symbols: LoopSymbols,
        is_used: impl Fn(&str) -> bool,
    ) -> Option<Reshaping> {
        // Fusing could drop an error in the inner loop's body, which `try` would have caught.
        if self.in_try {
            return None;
        }
        let elementwise = ElementwiseLoop::recognize(collection)?;
        let inner = elementwise.for_expr;

        let source_type = self.type_of(&inner.collection);
        // `{ for k, v in x : k => ... }` keeps the keys of a map or a set of strings, but turns a
        // list's indexes into strings. `[for ...]` renumbers from 0, which matches only a list.
        let sees_same_keys = if inner.key.is_some() {
            elementwise.is_conversion
                || source_type.is_keyed()
                || source_type == Type::Set(Box::new(Type::String))
        } else {
            source_type.is_sequence() || !symbols.key.is_some_and(is_used)
        };
        if !sees_same_keys {
            return None;
        }

        let mut renames = Vec::new();
        // Give up if the inner body reads its key, and the outer loop has no key variable.
        if let Some(inner_key) = &inner.key_name
            && inner.value.mentions(inner_key)
        {
            renames.push(Binding::new(inner_key, Expr::name(symbols.key?)));
        }
        renames.push(Binding::new(&inner.value_name, Expr::name(symbols.value)));

        Some(Reshaping {
            source: inner.collection.clone(),
            element: self.substitute(&inner.value, &renames),
        })
    }

    /// Unrolls a loop over statically known elements. Returns `None` if the `if` condition is
    /// unknown for any element.
    fn unroll(&mut self, for_expr: &For) -> Option<Expr> {
        let elements = self.known_elements(&for_expr.collection)?;
        if elements.len() > MAX_UNROLLED || for_expr.grouping {
            return None;
        }

        let mut items = Vec::new();
        let mut entries = Vec::new();
        for element in elements {
            let bindings = loop_bindings(for_expr, element.key, element.value);
            let body = self.substitute_in_body(for_expr, &bindings);
            if let Some(condition) = &body.condition
                && !condition.as_bool()?
            {
                continue;
            }

            match body.key {
                Some(key) => entries.push((scalar_to_string(key), body.value)),
                None => items.push(body.value),
            }
        }

        if for_expr.key.is_some() {
            Some(ExprKind::Object(entries).into())
        } else {
            Some(ExprKind::Tuple(items).into())
        }
    }

    /// Fuses a loop over an elementwise loop into a single loop over the inner loop's collection.
    fn fuse(&mut self, outer: &For) -> Option<Expr> {
        let symbols = LoopSymbols {
            key: outer.key_name.as_deref(),
            value: &outer.value_name,
        };
        let reshaping =
            self.as_reshaping(&outer.collection, symbols, |key| body_mentions(outer, key))?;

        let element = Binding::new(symbols.value, reshaping.element);
        let mut fused = self.substitute_in_body(outer, &[element]);
        fused.collection = reshaping.source;
        Some(self.fold(fused.into()))
    }
}

/// Returns whether the key, the value or the condition of a loop uses a name.
pub(in crate::lift) fn body_mentions(for_expr: &For, name: &str) -> bool {
    for_expr.body_parts().any(|part| part.mentions(name))
}

/// Binds the symbols of a loop to one element.
pub(super) fn loop_bindings(for_expr: &For, key: Expr, value: Expr) -> Vec<Binding> {
    let mut bindings = Vec::with_capacity(2);
    if let Some(key_symbol) = &for_expr.key_name {
        bindings.push(Binding::new(key_symbol, key));
    }
    bindings.push(Binding::new(&for_expr.value_name, value));
    bindings
}
