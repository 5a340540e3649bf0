//! Folds the markers that turn out to have no effect, or a certain one.
//!
//! ```text
//! %guard({ n = 1 }, { n = "1" })    =>  { n = "1" }
//! %default(null, "web")             =>  "web"
//! %optional({ n = 1 }, "tier")      =>  null
//! %list([for x in var.set : x])     =>  %list(var.set)
//! ```

use super::elements::find_value;
use super::loops::ElementwiseLoop;
use super::{Folder, never_fails};
use crate::lift::marker;
use crate::lift::types::Type;
use crate::syntax::{Expr, TraversalStep};

impl Folder<'_> {
    pub(super) fn fold_marker(&mut self, name: &str, args: &[Expr]) -> Option<Expr> {
        match (name, args) {
            (marker::ALL_OR_NOTHING, [value]) if never_fails(value) => Some(value.clone()),
            (marker::GUARD, [value, result]) => self.fold_guard(value, result),
            // A provider takes an empty string for an argument that is not set.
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

    /// Removes the guard against null from a value whose next use fails on null anyway. Inside
    /// `try` the guard stays.
    pub(in crate::lift) fn without_guard(&self, expr: &Expr) -> Expr {
        match expr.args_of(marker::GUARD) {
            Some([_, result]) if !self.in_try => self.without_guard(result),
            _ => expr.clone(),
        }
    }

    fn fold_guard(&self, value: &Expr, result: &Expr) -> Option<Expr> {
        if value.is_null() {
            return Some(Expr::null());
        }
        if self.is_never_null(value) || passes_null_through(result, value) {
            return Some(result.clone());
        }
        None
    }

    fn fold_default(&self, value: &Expr, default: &Expr) -> Option<Expr> {
        if value.is_null() {
            return Some(default.clone());
        }
        if self.is_never_null(value) {
            return Some(value.clone());
        }
        None
    }

    /// Reads an optional attribute, if it is certain whether the object has it.
    fn fold_optional(&mut self, object: &Expr, attribute: &Expr) -> Option<Expr> {
        let name = attribute.as_str()?;
        let object = self.without_guard(object);

        if let Some(elements) = self.known_elements(&object) {
            return Some(find_value(elements, attribute).unwrap_or_else(Expr::null));
        }

        let object_type = self.type_of(&object);
        if !matches!(object_type, Type::Object(_)) {
            return None;
        }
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

        // The source must have one element type. The items of a tuple would be converted to one.
        let source_type = self.type_of(&for_expr.collection);
        if source_type.element() == Type::Any || source_type.is_keyed() != (name == marker::MAP) {
            return None;
        }
        Some(self.call(name, vec![for_expr.collection.clone()]))
    }
}

/// Returns the value inside a guard or a `tostring`, which is null exactly when `expr` is.
pub(in crate::lift) fn null_source(expr: &Expr) -> Option<&Expr> {
    let args = expr.args_of(marker::GUARD).or(expr.args_of("tostring"))?;
    args.first()
}

/// Returns whether `result` is null by itself when `value` is, so that it needs no guard.
fn passes_null_through(result: &Expr, value: &Expr) -> bool {
    for conversion in [marker::LIST, marker::SET, marker::MAP] {
        if result.args_of(conversion) == Some(std::slice::from_ref(value)) {
            return true;
        }
    }
    result == value
}
