//! Simplifies markers whose effect is statically known.
//!
//! A *marker* is an internal pseudo-function, such as `%default`, that represents an implicit step
//! like applying a variable's default. The `marker` module documents each one.
//!
//! ```text
//! %if_not_null({ n = 1 }, { n = "1" })  =>  { n = "1" }
//! %default(null, "web")                 =>  "web"
//! %optional({ n = 1 }, "tier")          =>  null
//! %list([for x in var.set : x])         =>  %list(var.set)
//! ```

use super::elements::find_value;
use super::loops::ElementwiseLoop;
use super::{ConstantFolder, never_fails};
use crate::lift::marker;
use crate::lift::types::Type;
use crate::syntax::{Expr, TraversalStep};

impl ConstantFolder<'_> {
    pub(super) fn fold_marker(&mut self, name: &str, args: &[Expr]) -> Option<Expr> {
        match (name, args) {
            (marker::ALL_OR_NOTHING, [value]) if never_fails(value) => Some(value.clone()),
            (marker::IF_NOT_NULL, [value, result]) => self.fold_if_not_null(value, result),
            // Apply the default to an empty string too, because providers treat it as an unset
            // argument.
            (marker::FALLBACK, [value, default]) if value.as_str() == Some("") => {
                Some(default.clone())
            }
            (marker::DEFAULT | marker::FALLBACK, [value, default]) => {
                self.fold_default(value, default)
            }
            (marker::OPTIONAL, [object, attribute]) => self.fold_optional(object, attribute),
            (marker::LIST | marker::SET | marker::MAP, [collection]) => {
                self.fold_collection_marker(name, collection)
            }
            _ => None,
        }
    }

    /// Unwraps `%if_not_null(value, result)` to `result`, for callers whose operation fails on null
    /// anyway.
    ///
    /// Inside `try` the null check is kept, because that failure affects the result.
    pub(in crate::lift) fn without_null_check(&self, expr: &Expr) -> Expr {
        match expr.as_call_to(marker::IF_NOT_NULL) {
            Some([_, result]) if !self.in_try => self.without_null_check(result),
            _ => expr.clone(),
        }
    }

    /// Folds `%if_not_null(value, result)` if `value` is known to be null, or if the null check is
    /// redundant.
    fn fold_if_not_null(&self, value: &Expr, result: &Expr) -> Option<Expr> {
        if value.is_null() {
            return Some(Expr::null());
        }
        if self.is_never_null(value) || passes_null_through(result, value) {
            return Some(result.clone());
        }
        None
    }

    /// Folds `%default(value, default)` if it is statically known whether `value` is null.
    fn fold_default(&self, value: &Expr, default: &Expr) -> Option<Expr> {
        if value.is_null() {
            return Some(default.clone());
        }
        if self.is_never_null(value) {
            return Some(value.clone());
        }
        None
    }

    /// Folds `%optional(object, attribute)` if it is statically known whether the attribute exists.
    fn fold_optional(&mut self, object: &Expr, attribute: &Expr) -> Option<Expr> {
        let name = attribute.as_str()?;
        let object = self.without_null_check(object);

        if let Some(elements) = self.known_elements(&object) {
            return Some(find_value(elements, attribute).unwrap_or_else(Expr::null));
        }

        let object_type = self.type_of(&object);
        if !matches!(object_type, Type::Object(_)) {
            return None;
        }
        // An object type lists all its attributes, so one that is not listed is missing.
        match object_type.field(name) {
            Some(_) => Some(self.traverse(object, &[TraversalStep::attr(name)])),
            None => Some(Expr::null()),
        }
    }

    /// Folds `%list`, `%set` or `%map` around a value of that type, or around a loop that only
    /// copies a collection.
    fn fold_collection_marker(&mut self, name: &str, collection: &Expr) -> Option<Expr> {
        if matches!(
            (name, self.type_of(collection)),
            (marker::LIST, Type::List(_))
                | (marker::SET, Type::Set(_))
                | (marker::MAP, Type::Map(_))
        ) {
            return Some(collection.clone());
        }

        let elementwise = ElementwiseLoop::recognize(collection)?;
        let for_expr = elementwise.for_expr;
        if elementwise.is_conversion || for_expr.value != Expr::name(&for_expr.value_name) {
            return None;
        }

        // Drop the loop only if the source has a single element type and is the same kind of
        // collection. Converting a tuple directly would coerce its items to a common type.
        let source_type = self.type_of(&for_expr.collection);
        if source_type.element() == Type::Any || source_type.is_keyed() != (name == marker::MAP) {
            return None;
        }
        Some(self.call(name, vec![for_expr.collection.clone()]))
    }
}

/// Returns the first argument of a `%if_not_null` or `tostring` call. That argument is null exactly
/// when `expr` is, so a null check can test it instead.
pub(in crate::lift) fn null_source(expr: &Expr) -> Option<&Expr> {
    let args = expr
        .as_call_to(marker::IF_NOT_NULL)
        .or(expr.as_call_to("tostring"))?;
    args.first()
}

/// Returns whether `result` evaluates to null whenever `value` does, which makes a null check
/// redundant.
fn passes_null_through(result: &Expr, value: &Expr) -> bool {
    for conversion in [marker::LIST, marker::SET, marker::MAP] {
        if result.as_call_to(conversion) == Some(std::slice::from_ref(value)) {
            return true;
        }
    }
    result == value
}
