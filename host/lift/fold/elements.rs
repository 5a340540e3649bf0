//! Enumerates the elements of a collection whose keys are statically known, in Terraform's
//! iteration order.
//!
//! The other folding modules use this to unroll loops and to evaluate functions. The values may be
//! arbitrary expressions:
//!
//! ```text
//! [var.x, var.y]          =>  0 => var.x,    1 => var.y
//! { b = var.x, a = 1 }    =>  "a" => 1,      "b" => var.x
//! toset(["b", "a", "b"])  =>  "a" => "a",    "b" => "b"
//! var.names               =>  not known
//! ```

use std::collections::BTreeMap;

use super::{ConstantFolder, MAX_UNROLLED};
use crate::lift::marker;
use crate::syntax::{Expr, ExprKind};

/// The key and the value of one element, as a `for` expression would bind them.
pub(in crate::lift) struct Element {
    /// A literal string or number.
    pub key: Expr,
    pub value: Expr,
}

impl ConstantFolder<'_> {
    /// Lists the elements of a collection. Returns `None` unless all of its keys are known.
    pub(in crate::lift) fn known_elements(&self, collection: &Expr) -> Option<Vec<Element>> {
        match collection.kind() {
            ExprKind::Tuple(items) => Some(list_elements(items)),
            ExprKind::Object(entries) => object_elements(entries),
            ExprKind::Call {
                name,
                args,
                expand: false,
            } if args.len() == 1 => self.result_elements(name, &args[0]),
            _ => None,
        }
    }

    /// Lists the keys of a collection, if they are known.
    pub(in crate::lift) fn known_keys(&self, collection: &Expr) -> Option<Vec<Expr>> {
        let elements = self.known_elements(collection)?;
        Some(elements.into_iter().map(|element| element.key).collect())
    }

    /// Lists the values of a collection, if its keys are known.
    pub(super) fn known_values(&self, collection: &Expr) -> Option<Vec<Expr>> {
        let elements = self.known_elements(collection)?;
        Some(elements.into_iter().map(|element| element.value).collect())
    }

    /// Returns whether a collection is known to have no elements.
    pub(in crate::lift) fn is_known_empty(&self, collection: &Expr) -> bool {
        matches!(self.known_elements(collection).as_deref(), Some([]))
    }

    /// Returns the elements of `function(argument)`, for `range` and the collection conversions.
    fn result_elements(&self, function: &str, argument: &Expr) -> Option<Vec<Element>> {
        match function {
            "range" => range_elements(argument.as_integer()?),
            "toset" | marker::SET => set_elements(&self.known_values(argument)?),
            marker::MAP => self.known_elements(argument),
            marker::LIST => Some(list_elements(&self.known_values(argument)?)),
            // `tomap` and `tolist` convert the values to a common type, so the elements are only
            // known if all values already have the same type.
            "tomap" => {
                let elements = self.known_elements(argument)?;
                let values = elements.iter().map(|element| &element.value);
                self.have_same_type(values).then_some(elements)
            }
            "tolist" => {
                let values = self.known_values(argument)?;
                if !self.have_same_type(&values) {
                    return None;
                }
                Some(list_elements(&values))
            }
            _ => None,
        }
    }
}

/// Returns the value of the element with the given key.
pub(super) fn find_value(elements: Vec<Element>, key: &Expr) -> Option<Expr> {
    let element = elements.into_iter().find(|element| element.key == *key)?;
    Some(element.value)
}

/// Returns the entries of an object sorted by key, or `None` if a key is not a literal. The last
/// value of a repeated key wins.
pub(super) fn object_elements(entries: &[(Expr, Expr)]) -> Option<Vec<Element>> {
    let mut sorted_by_key = BTreeMap::new();
    for (key, value) in entries {
        sorted_by_key.insert(key.scalar_text()?, value);
    }

    let mut elements = Vec::with_capacity(sorted_by_key.len());
    for (key, value) in sorted_by_key {
        elements.push(Element {
            key: Expr::string(key),
            value: value.clone(),
        });
    }
    Some(elements)
}

fn list_elements(items: &[Expr]) -> Vec<Element> {
    let mut elements = Vec::with_capacity(items.len());
    for (index, item) in (0..).zip(items) {
        elements.push(Element {
            key: Expr::number(index),
            value: item.clone(),
        });
    }
    elements
}

/// Returns the sorted, deduplicated elements of a set, or `None` unless all items are literal
/// strings.
fn set_elements(items: &[Expr]) -> Option<Vec<Element>> {
    let mut sorted_by_key = BTreeMap::new();
    for item in items {
        sorted_by_key.insert(item.as_str()?, item);
    }

    let mut elements = Vec::with_capacity(sorted_by_key.len());
    for item in sorted_by_key.into_values() {
        elements.push(Element {
            key: item.clone(),
            value: item.clone(),
        });
    }
    Some(elements)
}

/// Returns the elements of `range(count)`, or `None` if `count` is negative or too large to unroll.
fn range_elements(count: i64) -> Option<Vec<Element>> {
    if !(0..=MAX_UNROLLED as i64).contains(&count) {
        return None;
    }

    let indexes: Vec<Expr> = (0..count).map(Expr::number).collect();
    Some(list_elements(&indexes))
}
