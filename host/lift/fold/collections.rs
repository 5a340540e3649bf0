//! Constant-folds calls to collection functions such as `keys`, `merge` and `flatten`.
//!
//! Most of these folds require the keys of the collection to be statically known, but not its
//! values. Each method returns `None` if the call must be left unchanged.
//!
//! ```text
//! keys({ b = var.x, a = 1 })             =>  ["a", "b"]
//! merge({ a = 1 }, null, { a = var.x })  =>  { a = var.x }
//! flatten([["a"], ["b", ["c"]]])         =>  ["a", "b", "c"]
//! length([for x in var.apps : x.name])   =>  length(var.apps)
//! ```
//!
//! These are not left to hcl-rs, which has no sets and does not put keys in the engines' order.

use super::ConstantFolder;
use super::elements::object_elements;
use super::loops::ElementwiseLoop;
use crate::lift::types::Type;
use crate::syntax::{Expr, ExprKind};

impl ConstantFolder<'_> {
    /// Folds `length`, `keys` or `values`.
    pub(super) fn fold_length_keys_or_values(
        &mut self,
        function: &str,
        collection: &Expr,
    ) -> Option<Expr> {
        // Remove any null check from the argument, because all three functions fail on null anyway.
        let unchecked = self.without_null_check(collection);
        if unchecked != *collection {
            return Some(self.call(function, vec![unchecked]));
        }

        match function {
            "keys" => Some(ExprKind::Tuple(self.known_keys(collection)?).into()),
            "values" => Some(ExprKind::Tuple(self.known_values(collection)?).into()),
            _ => self.fold_length(collection),
        }
    }

    /// Folds `one`, which returns the only element of a list, or null for an empty list.
    pub(super) fn fold_one(&self, list: &Expr) -> Option<Expr> {
        match &self.known_values(list)?[..] {
            [] => Some(Expr::null()),
            [only] => Some(only.clone()),
            _ => None,
        }
    }

    /// Folds `element`, whose index wraps around at the end of the list.
    pub(super) fn fold_element(&self, list: &Expr, index: &Expr) -> Option<Expr> {
        let items = self.known_values(list)?;
        let index = usize::try_from(index.as_integer()?).ok()?;
        items.get(index.checked_rem(items.len())?).cloned()
    }

    /// Folds `contains`, if all the values are literal strings.
    pub(super) fn fold_contains(&self, list: &Expr, wanted: &Expr) -> Option<Expr> {
        let items = self.known_values(list)?;
        let wanted = wanted.as_str()?;

        let mut is_found = false;
        for item in &items {
            is_found |= item.as_str()? == wanted;
        }
        Some(ExprKind::Bool(is_found).into())
    }

    pub(super) fn fold_concat(&self, lists: &[Expr]) -> Option<Expr> {
        let mut items = Vec::new();
        for list in lists {
            items.extend(self.known_values(list)?);
        }

        // Give up if the items may need conversion. Unless an argument is a tuple, Terraform
        // converts all items to a common type.
        let has_tuple = lists.iter().any(|list| list.items().is_some());
        if !has_tuple && !self.have_same_type(&items) {
            return None;
        }
        Some(ExprKind::Tuple(items).into())
    }

    pub(super) fn fold_flatten(&self, list: &Expr) -> Option<Expr> {
        Some(ExprKind::Tuple(self.flattened_items(list)?).into())
    }

    /// Folds `merge`. Null arguments are skipped, and the last value of a repeated key wins.
    pub(super) fn fold_merge(&self, maps: &[Expr]) -> Option<Expr> {
        let mut all_entries = Vec::new();
        for map in maps {
            if map.is_null() {
                continue;
            }
            for element in self.known_elements(map)? {
                all_entries.push((element.key, element.value));
            }
        }

        let mut merged = Vec::new();
        for element in object_elements(&all_entries)? {
            merged.push((element.key, element.value));
        }
        Some(ExprKind::Object(merged).into())
    }

    fn fold_length(&mut self, collection: &Expr) -> Option<Expr> {
        if let Some(elements) = self.known_elements(collection) {
            return Some(Expr::number(elements.len().try_into().ok()?));
        }

        // Reduce the length of an unfiltered loop to the length of its source. This is invalid
        // inside `try`, because it would hide an error in the loop's body.
        if self.in_try {
            return None;
        }
        let source = &ElementwiseLoop::recognize(collection)?.for_expr.collection;
        match source.as_call_to("range") {
            // `length(range(n))` is `n`, which may be written as a string such as `"3"`.
            Some([count]) => Some(self.call("tonumber", vec![count.clone()])),
            _ => Some(self.call("length", vec![source.clone()])),
        }
    }

    /// Lists the items of nested lists. Returns `None` if an item may be a list of unknown length.
    fn flattened_items(&self, list: &Expr) -> Option<Vec<Expr>> {
        let mut items = Vec::new();
        for item in self.known_values(list)? {
            let item_type = self.type_of(&item);
            if item_type == Type::Any {
                return None;
            }

            if item_type.is_sequence() || item_type.is_set() {
                items.extend(self.flattened_items(&item)?);
            } else {
                items.push(item);
            }
        }
        Some(items)
    }
}
