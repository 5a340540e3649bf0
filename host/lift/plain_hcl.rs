//! Converts a lifted expression to plain HCL, as the last step of lifting.
//!
//! *Markers* (internal pseudo-functions such as `%default`) are expanded to real HCL, and *symbols*
//! (unique loop variable names such as `app#2`) get readable names.
//!
//! ```text
//! [for app#2 in var.apps : %default(%optional(app#2, "tier"), "web")]
//!
//! =>  [for app in var.apps : try(app.tier, null) != null ? app.tier : "web"]
//! ```

use hcl::expr::BinaryOperator;

use super::fold::{self, Binding};
use super::lifter::Lifter;
use super::marker;
use crate::syntax::{Expr, ExprKind, For, TraversalStep, is_identifier};

/// The names that a loop variable must not take.
const RESERVED_NAMES: [&str; 16] = [
    "var",
    "local",
    "module",
    "data",
    "resource",
    "ephemeral",
    "each",
    "count",
    "path",
    "terraform",
    "self",
    "for",
    "if",
    "null",
    "true",
    "false",
];

/// The character between a symbol's base name and its number, as in `key#3`. No HCL identifier
/// contains it.
const SYMBOL_SEPARATOR: char = '#';

/// The calls that [`without_conversions`] removes.
const CONVERSIONS: [&str; 6] = [
    marker::ALL_OR_NOTHING,
    marker::LIST,
    marker::MAP,
    "tolist",
    "tomap",
    "tostring",
];

/// The symbols that an expression uses but that are bound outside it.
#[derive(Clone, Default)]
pub(super) struct FreeSymbols {
    /// The replacement for each symbol, with the innermost last.
    pub bindings: Vec<Binding>,
    /// Whether any of the symbols may contain null.
    pub nullable: bool,
}

impl Lifter<'_> {
    /// Turns a lifted expression into plain HCL.
    pub(super) fn to_plain_hcl(&self, expr: &Expr, symbols: &FreeSymbols) -> Expr {
        match expr.kind() {
            ExprKind::Name(name, _) => {
                match symbols.bindings.iter().rfind(|free| free.symbol == *name) {
                    Some(binding) => binding.value.clone(),
                    None => expr.clone(),
                }
            }
            ExprKind::For(for_expr) => self.for_to_plain_hcl(for_expr, symbols),
            ExprKind::Call {
                name,
                args,
                expand: false,
            } => self.call_to_plain_hcl(name, args, symbols),
            ExprKind::Template(parts) => self.template_to_plain_hcl(parts, symbols),
            kind => match kind.map(&mut |child| self.to_plain_hcl(child, symbols)) {
                // Join the steps if a symbol became a traversal: `each.value` and `.id`.
                ExprKind::Traversal(base, steps) => fold::append_steps(base, &steps),
                other => other.into(),
            },
        }
    }

    /// Expands a marker to plain HCL, or converts the arguments of an ordinary call.
    fn call_to_plain_hcl(&self, name: &str, args: &[Expr], symbols: &FreeSymbols) -> Expr {
        match (name, args) {
            (marker::IF_NOT_NULL, [value, result]) => {
                let is_null =
                    compare_to_null(BinaryOperator::Eq, self.to_plain_hcl(value, symbols));
                ExprKind::Conditional(is_null, Expr::null(), self.to_plain_hcl(result, symbols))
                    .into()
            }
            (marker::DEFAULT, [value, default]) => self.expand_default(value, default, symbols),
            (marker::FALLBACK, [value, default]) => self.expand_fallback(value, default, symbols),
            (marker::ALL_OR_NOTHING, [value]) => self.to_plain_hcl(value, symbols),
            (marker::OPTIONAL, [object, attribute]) => {
                let read = self.to_plain_hcl(&read_attribute(object, attribute), symbols);
                Expr::call("try", vec![read, Expr::null()])
            }
            (marker::LIST, [value]) => {
                Expr::call("tolist", vec![self.to_plain_hcl(value, symbols)])
            }
            (marker::SET, [value]) => Expr::call("toset", vec![self.to_plain_hcl(value, symbols)]),
            (marker::MAP, [value]) => Expr::call("tomap", vec![self.to_plain_hcl(value, symbols)]),
            _ => {
                let args = args.iter().map(|arg| self.to_plain_hcl(arg, symbols));
                Expr::call(name, args.collect())
            }
        }
    }

    /// Expands `%default` to `value != null ? value : default`.
    fn expand_default(&self, value: &Expr, default: &Expr, symbols: &FreeSymbols) -> Expr {
        // Test `x` rather than `tostring(x)`, since one is null exactly when the other is.
        let tested_value = fold::null_source(value).unwrap_or(value);
        let is_set = compare_to_null(
            BinaryOperator::NotEq,
            self.to_plain_hcl(tested_value, symbols),
        );

        let non_null_value = assume_present(&self.folder.without_null_check(value));
        let non_null_value = self.to_plain_hcl(&non_null_value, symbols);
        ExprKind::Conditional(is_set, non_null_value, self.to_plain_hcl(default, symbols)).into()
    }

    /// Expands `%fallback` to `coalesce(value, default)`, or to just the value if nothing suggests
    /// that it can be null.
    fn expand_fallback(&self, value: &Expr, default: &Expr, symbols: &FreeSymbols) -> Expr {
        let plain_value = self.to_plain_hcl(value, symbols);

        let has_nullable_symbol = symbols.nullable && value.any(&mut is_symbol);
        if has_nullable_symbol || self.properties(value).nullable {
            return Expr::call("coalesce", vec![plain_value, default.clone()]);
        }
        plain_value
    }

    fn template_to_plain_hcl(&self, parts: &[Expr], symbols: &FreeSymbols) -> Expr {
        let mut plain_parts = Vec::with_capacity(parts.len());
        for part in parts {
            let part = self.to_plain_hcl(part, symbols);
            // Drop a redundant `tostring`. A template with several parts converts each one to a
            // string.
            match part.as_call_to("tostring") {
                Some([inner, ..]) if parts.len() > 1 => plain_parts.push(inner.clone()),
                _ => plain_parts.push(part),
            }
        }
        ExprKind::Template(plain_parts).into()
    }

    /// Assigns readable names to the variables of a `for` expression, and omits an unused key
    /// variable.
    fn for_to_plain_hcl(&self, for_expr: &For, outer: &FreeSymbols) -> Expr {
        let mut inner = outer.clone();
        inner.nullable = outer.nullable || self.properties(&for_expr.collection).nullable;

        let key_name = match &for_expr.key_name {
            Some(key) if fold::body_mentions(for_expr, key) => {
                Some(inner.assign_name(key, for_expr))
            }
            _ => None,
        };
        let value_name = inner.assign_name(&for_expr.value_name, for_expr);

        let plain_for = For {
            key_name,
            value_name,
            collection: self.to_plain_hcl(&for_expr.collection, outer),
            key: for_expr
                .key
                .as_ref()
                .map(|key| self.to_plain_hcl(key, &inner)),
            value: self.to_plain_hcl(&for_expr.value, &inner),
            condition: for_expr
                .condition
                .as_ref()
                .map(|test| self.to_plain_hcl(test, &inner)),
            grouping: for_expr.grouping,
        };
        ExprKind::from(plain_for).into()
    }
}

impl FreeSymbols {
    /// Picks a name for a symbol that `for_expr` binds, and returns it. `key#3` becomes `key`, or
    /// `key2` if that is taken.
    fn assign_name(&mut self, symbol: &str, for_expr: &For) -> String {
        let mut hint = symbol_base_name(symbol);
        // A hint may come from a block's label, which can be any string.
        if !is_identifier(hint) {
            hint = "item";
        }

        let mut name = hint.to_owned();
        let mut suffix = 2;
        while self.is_taken(&name, for_expr) {
            name = format!("{hint}{suffix}");
            suffix += 1;
        }

        self.bindings.push(Binding::new(symbol, Expr::name(&name)));
        name
    }

    /// Returns whether `name` is reserved, or would shadow a name that the body of `for_expr` can
    /// use.
    fn is_taken(&self, name: &str, for_expr: &For) -> bool {
        RESERVED_NAMES.contains(&name)
            || fold::body_mentions(for_expr, name)
            || self.bindings.iter().any(|free| free.value.mentions(name))
    }
}

/// Returns a symbol without its number: `key` for `key#3`.
pub(super) fn symbol_base_name(symbol: &str) -> &str {
    symbol.split(SYMBOL_SEPARATOR).next().unwrap_or_default()
}

/// Recursively removes the [`CONVERSIONS`], so that `tomap({ a = 1 })` becomes `{ a = 1 }`.
///
/// Rules inspect the contents of a value, and do not distinguish a map from an object.
pub(super) fn without_conversions(expr: &Expr) -> Expr {
    for conversion in CONVERSIONS {
        if let Some([value]) = expr.as_call_to(conversion) {
            return without_conversions(value);
        }
    }
    expr.kind().map(&mut without_conversions).into()
}

/// Replaces `%optional(object, "name")` with `object.name`. This is valid in a branch that has
/// already checked the value for null.
fn assume_present(value: &Expr) -> Expr {
    if let Some([inner]) = value.as_call_to("tostring") {
        return Expr::call("tostring", vec![assume_present(inner)]);
    }
    if let Some([object, attribute]) = value.as_call_to(marker::OPTIONAL) {
        return read_attribute(object, attribute);
    }
    value.clone()
}

/// Builds `object.attribute` from the arguments of a [`marker::OPTIONAL`].
fn read_attribute(object: &Expr, attribute: &Expr) -> Expr {
    let step = TraversalStep::attr(attribute.as_str().unwrap_or_default());
    ExprKind::Traversal(object.clone(), vec![step]).into()
}

fn compare_to_null(operator: BinaryOperator, value: Expr) -> Expr {
    ExprKind::Binary(operator, value, Expr::null()).into()
}

fn is_symbol(expr: &Expr) -> bool {
    matches!(expr.kind(), ExprKind::Name(name, _) if name.contains(SYMBOL_SEPARATOR))
}
