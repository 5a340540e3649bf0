//! Folds `for` expressions. A loop over known elements is unrolled, and a loop over another loop
//! is fused with it:
//!
//! ```text
//! [for n in ["a", "b"] : "${n}-logs"]                  =>  ["a-logs", "b-logs"]
//! [for n in [for a in var.apps : a.name] : upper(n)]   =>  [for n in var.apps : upper(n.name)]
//! ```

use super::{Binding, Folder, MAX_UNROLLED, scalar_to_string};
use crate::lift::marker;
use crate::lift::types::Type;
use crate::syntax::{Expr, ExprKind, For};

/// A loop that keeps every element of its collection, under the element's own key.
#[derive(Clone, Copy)]
pub(super) struct ElementwiseLoop<'e> {
    pub for_expr: &'e For,
    /// Whether the loop converts the value of a variable to a list or a map.
    pub is_conversion: bool,
}

impl<'e> ElementwiseLoop<'e> {
    /// Returns `None` if `expr` is no loop, or one that filters, groups or renames elements.
    pub fn recognize(expr: &'e Expr) -> Option<Self> {
        let conversion_args = expr.args_of(marker::MAP).or(expr.args_of(marker::LIST));
        let converted = conversion_args.and_then(<[Expr]>::first);
        let ExprKind::For(for_expr) = converted.unwrap_or(expr).kind() else {
            return None;
        };

        let own_key = for_expr.key_name.as_deref().map(Expr::name);
        let changes_keys = for_expr.key.is_some() && for_expr.key != own_key;
        if changes_keys || for_expr.condition.is_some() || for_expr.grouping {
            return None;
        }

        Some(Self {
            for_expr,
            is_conversion: converted.is_some(),
        })
    }
}

/// The symbols that a loop binds.
#[derive(Clone, Copy)]
pub(in crate::lift) struct LoopSymbols<'a> {
    pub key: Option<&'a str>,
    pub value: &'a str,
}

/// A collection, seen as another collection with each element reshaped.
pub(in crate::lift) struct Reshaping {
    pub source: Expr,
    /// The reshaped element, in terms of the symbols of a loop over `source`.
    pub element: Expr,
}

impl Folder<'_> {
    pub(super) fn fold_for(&mut self, for_expr: &For) -> Expr {
        let mut for_expr = for_expr.clone();
        for_expr.collection = self.without_guard(&for_expr.collection);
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

    /// Finds the collection that `collection` only reshapes, so that a loop with the given symbols
    /// can run over that one. `is_used` says whether the loop reads its key symbol.
    ///
    /// Returns `None` if the loop would then see other keys, or another order.
    pub(in crate::lift) fn as_reshaping(
        &mut self,
        collection: &Expr,
        symbols: LoopSymbols,
        is_used: impl Fn(&str) -> bool,
    ) -> Option<Reshaping> {
        if self.in_try {
            return None;
        }
        let elementwise = ElementwiseLoop::recognize(collection)?;
        let inner = elementwise.for_expr;

        let source_type = self.type_of(&inner.collection);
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

    /// Writes out a loop over known elements. Returns `None` if its condition is not certain for
    /// one of them.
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

    /// Makes a loop over another loop run over that loop's own collection.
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
    for_expr.inner().any(|part| part.mentions(name))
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
