//! Lists the elements of a collection whose keys are known, in the order that the engine has.
//!
//! ```text
//! [var.x, var.y]          =>  0 => var.x,    1 => var.y
//! { b = var.x, a = 1 }    =>  "a" => 1,      "b" => var.x
//! toset(["b", "a", "b"])  =>  "a" => "a",    "b" => "b"
//! var.names               =>  not known
//! ```

use std::collections::BTreeMap;

use super::{Folder, MAX_UNROLLED};
use crate::lift::marker;
use crate::syntax::{Expr, ExprKind};

/// One element of a collection, as a loop sees it.
pub(in crate::lift) struct Element {
    /// A literal string or number.
    pub key: Expr,
    pub value: Expr,
}

impl Folder<'_> {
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

    /// Lists the elements of `function(argument)`.
    fn result_elements(&self, function: &str, argument: &Expr) -> Option<Vec<Element>> {
        match function {
            "range" => range_elements(argument.as_integer()?),
            "toset" | marker::SET => set_elements(&self.known_values(argument)?),
            marker::MAP => self.known_elements(argument),
            marker::LIST => Some(list_elements(&self.known_values(argument)?)),
            // `tomap` and `tolist` change the values, unless those have one type already.
            "tomap" => {
                let elements = self.known_elements(argument)?;
                let values = elements.iter().map(|element| &element.value);
                self.have_one_type(values).then_some(elements)
            }
            "tolist" => {
                let values = self.known_values(argument)?;
                if !self.have_one_type(&values) {
                    return None;
                }
                Some(list_elements(&values))
            }
            _ => None,
        }
    }
}

/// Finds the value under a key, among the elements of a collection.
pub(super) fn find_value(elements: Vec<Element>, key: &Expr) -> Option<Expr> {
    let element = elements.into_iter().find(|element| element.key == *key)?;
    Some(element.value)
}

/// Sorts the entries of an object by key. Of repeated keys, the last one counts.
pub(super) fn object_elements(entries: &[(Expr, Expr)]) -> Option<Vec<Element>> {
    let mut sorted = BTreeMap::new();
    for (key, value) in entries {
        sorted.insert(key.scalar_text()?, value);
    }

    let mut elements = Vec::with_capacity(sorted.len());
    for (key, value) in sorted {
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

/// Sorts the items of a set, and drops repeats. Returns `None` unless all are literal strings.
fn set_elements(items: &[Expr]) -> Option<Vec<Element>> {
    let mut sorted = BTreeMap::new();
    for item in items {
        sorted.insert(item.as_str()?, item);
    }

    let mut elements = Vec::with_capacity(sorted.len());
    for item in sorted.into_values() {
        elements.push(Element {
            key: item.clone(),
            value: item.clone(),
        });
    }
    Some(elements)
}

fn range_elements(count: i64) -> Option<Vec<Element>> {
    if !(0..=MAX_UNROLLED as i64).contains(&count) {
        return None;
    }

    let indexes: Vec<Expr> = (0..count).map(Expr::number).collect();
    Some(list_elements(&indexes))
}
