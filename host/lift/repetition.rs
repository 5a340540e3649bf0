//! Creates the scopes inside blocks and module calls, and handles their `count` and `for_each`.
//!
//! `count.index`, `each.key` and `each.value` are bound to *symbols*: unique placeholder names such
//! as `i#1`.
//!
//! A repeated block is lifted once, for all of its instances:
//!
//! ```text
//! resource "aws_s3_bucket" "this" {
//!   count  = var.copies           # repeats over  range(var.copies)
//!   bucket = "b-${count.index}"   # lifts to      "b-${i#1}"
//! }
//! ```

use super::Link;
use super::lifter::Lifter;
use super::need::Need;
use super::scope::LexicalScope;
use crate::model::{CallPath, FollowedCall, TopLevelBlock};
use crate::syntax::Expr;

/// The `count` or `for_each` of a block, and the symbols for its iteration variables.
pub(super) struct Repetition<'m> {
    item: TopLevelBlock<'m>,
    /// The scope in which the `count` or `for_each` expression is evaluated.
    outer_scope: LexicalScope<'m>,
    /// Whether the block has `count`, and not `for_each`.
    pub is_counted: bool,
    /// The symbol for `count.index` or `each.key`.
    pub key_symbol: String,
    /// The symbol for `each.value`.
    pub value_symbol: String,
}

/// The scope inside a block, and the block's `count` or `for_each`, if any.
pub(super) struct EnteredBlock<'m> {
    pub scope: LexicalScope<'m>,
    pub repetition: Option<Repetition<'m>>,
}

/// The scope inside the module at the end of a chain of module calls.
pub(super) struct EnteredModule<'m> {
    pub scope: LexicalScope<'m>,
    /// The `count` or `for_each` of each call in the chain, starting at the root module.
    pub repetitions: Vec<Option<Repetition<'m>>>,
}

impl<'m> Lifter<'m> {
    /// Enters each module call in `path`, starting at the root module, and returns the innermost
    /// scope.
    pub(super) fn enter_module(&mut self, path: &CallPath<'m>) -> EnteredModule<'m> {
        let mut scope = LexicalScope::root(path.top);
        let mut repetitions = Vec::new();

        for FollowedCall {
            name,
            called: directory,
        } in &path.steps
        {
            let Some(call) = scope.frame.directory.module.call(name) else {
                continue;
            };
            let entered_block = self.enter_block(call, &scope);
            repetitions.push(entered_block.repetition);
            scope = entered_block.scope.into_called_module(call, directory);
        }

        EnteredModule { scope, repetitions }
    }

    /// Creates the scope inside a block, in which `count.index` or `each` are bound if it repeats.
    pub(super) fn enter_block(
        &mut self,
        item: TopLevelBlock<'m>,
        scope: &LexicalScope<'m>,
    ) -> EnteredBlock<'m> {
        let mut scope = scope.for_file(item.source);
        let Some(repetition) = self.new_repetition(item, &scope) else {
            return EnteredBlock {
                scope,
                repetition: None,
            };
        };

        if repetition.is_counted {
            scope.bind("count.index", &repetition.key_symbol);
        } else {
            scope.bind("each.key", &repetition.key_symbol);
            scope.bind("each.value", &repetition.value_symbol);
        }

        EnteredBlock {
            scope,
            repetition: Some(repetition),
        }
    }

    /// Lifts the collection that a block iterates over: `range(count)`, or its `for_each` value.
    ///
    /// Call this after lifting all that reads `each.value`, since that decides how much of the
    /// collection is needed.
    pub(super) fn lift_collection(&mut self, repetition: &Repetition<'m>) -> Expr {
        let item = repetition.item;
        let argument = if repetition.is_counted {
            "count"
        } else {
            "for_each"
        };
        let Some(argument_value) = item.value(argument) else {
            return Expr::null();
        };

        let need = Need::each(self.symbol_needs.remove(&repetition.value_symbol));
        let link = Link {
            text: format!("{argument} of {}", item.address()),
            place: item.source.place(argument_value.span),
        };
        let collection = self.with_link(None, link, |lifter| {
            lifter.lift(argument_value, &repetition.outer_scope, &need)
        });

        if repetition.is_counted {
            // Terraform accepts a quoted number, as in `count = "3"`.
            return Expr::call("range", vec![unquote_number(collection)]);
        }

        // Convert a list back to a set. `for_each` does not accept lists, so this must be a set
        // that folding reduced to its elements.
        if self.folder.type_of(&collection).is_sequence() {
            return self.folder.call("toset", vec![collection]);
        }
        self.folder.without_null_check(&collection)
    }

    /// Creates the symbols of a block. Returns `None` if it has neither `count` nor `for_each`.
    fn new_repetition(
        &mut self,
        item: TopLevelBlock<'m>,
        scope: &LexicalScope<'m>,
    ) -> Option<Repetition<'m>> {
        let is_counted = item.value("count").is_some();
        if !is_counted && item.value("for_each").is_none() {
            return None;
        }

        // The hints become the names of the loop variables in the `import` block.
        let is_call = item.block.kind == "module";
        // The `app` of `module "app"`. It is used only for module calls.
        let name = item.block.label(0);
        let key_hint = match (is_call, is_counted) {
            (true, true) => format!("{name}_index"),
            (true, false) => format!("{name}_key"),
            (false, true) => "i".to_owned(),
            (false, false) => "key".to_owned(),
        };
        let value_hint = if is_call { name } else { "value" };

        Some(Repetition {
            item,
            outer_scope: scope.clone(),
            is_counted,
            key_symbol: self.new_symbol(&key_hint),
            value_symbol: self.new_symbol(value_hint),
        })
    }
}

/// Turns `"3"` into `3`, and leaves any other expression as it is.
fn unquote_number(expr: Expr) -> Expr {
    match expr.as_str().map(str::parse) {
        Some(Ok(number)) => Expr::number(number),
        _ => expr,
    }
}
