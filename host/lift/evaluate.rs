//! Evaluates expressions on behalf of rules, in a module or in one instance of a block.
//!
//! Evaluation *lifts* the expression: references are replaced by their definitions, and the result
//! is simplified. A *call path* is the chain of `module` blocks from a root module to the
//! expression.
//!
//! ```text
//! resource "aws_s3_bucket" "this" {
//!   for_each = { logs = "eu" }
//!   bucket   = "${each.key}-${each.value}"
//! }
//!
//! the keys of the instances          =>  ["logs"]
//! `bucket` in the instance ["logs"]  =>  "logs-eu"
//! ```

use super::fold::Binding;
use super::lifter::{Lifter, Purpose};
use super::need::Need;
use super::plain_hcl::{self, FreeSymbols};
use super::repetition::{EnteredModule, Repetition};
use super::{Identities, marker};
use crate::model::{CallPath, Model, TopLevelBlock};
use crate::syntax::{Expr, ExprKind, TraversalStep};

/// One instance of a block in the module at the end of a call path.
pub struct BlockInstance<'m> {
    pub path: CallPath<'m>,
    /// The block, or `None` for the module itself.
    pub item: Option<TopLevelBlock<'m>>,
    /// The instance key of each module call, followed by that of the block. Where a key is `None`,
    /// `each` and `count` remain unknown at that level.
    pub keys: Vec<Option<Expr>>,
}

/// Evaluates an expression in the module at the end of `path`. Each part that is not known becomes
/// an empty [`ExprKind::Opaque`].
pub fn resolve(model: &Model, identities: &Identities, path: &CallPath, expr: &Expr) -> Expr {
    let mut lifter = Lifter::new(model, identities, path.top, Purpose::Evaluate);
    let module = lifter.enter_module(path);
    let value = lifter.lift(expr, &module.scope, &Need::whole());
    lifter.to_rule_value(&value)
}

/// Evaluates an expression in one instance of a block. Each part that is not known becomes an
/// empty [`ExprKind::Opaque`].
pub fn evaluate<'m>(
    model: &'m Model,
    identities: &'m Identities,
    instance: &BlockInstance<'m>,
    expr: &Expr,
) -> Expr {
    let mut lifter = Lifter::new(model, identities, instance.path.top, Purpose::Evaluate);
    let EnteredModule {
        mut scope,
        mut repetitions,
    } = lifter.enter_module(&instance.path);

    if let Some(item) = instance.item {
        let block = lifter.enter_block(item, &scope);
        repetitions.push(block.repetition);
        scope = block.scope;
        // `self` stands for a resource's arguments. A module call would yield its outputs.
        if item.block.kind != "module" {
            scope = scope.with_self_block(item);
        }
    }

    let value = lifter.lift(expr, &scope, &Need::whole());
    let value = lifter.substitute_keys(value, &repetitions, &instance.keys);
    lifter.to_rule_value(&value)
}

/// Returns the instance keys from the block's own `count` or `for_each`, or `None` unless all of
/// them are statically known.
pub fn instance_keys<'m>(
    model: &'m Model,
    identities: &'m Identities,
    instance: &BlockInstance<'m>,
) -> Option<Vec<Expr>> {
    let item = instance.item?;
    let mut lifter = Lifter::new(model, identities, instance.path.top, Purpose::Evaluate);
    let module = lifter.enter_module(&instance.path);
    let repetition = lifter.enter_block(item, &module.scope).repetition?;

    let collection = lifter.lift_collection(&repetition);
    let collection = lifter.substitute_keys(collection, &module.repetitions, &instance.keys);
    if lifter.is_aborted() {
        return None;
    }

    lifter.folder.known_keys(&collection)
}

impl<'m> Lifter<'m> {
    /// Replaces the placeholders for `count.index`, `each.key` and `each.value` with their values
    /// in the instance that `keys` identifies.
    fn substitute_keys(
        &mut self,
        mut value: Expr,
        repetitions: &[Option<Repetition<'m>>],
        keys: &[Option<Expr>],
    ) -> Expr {
        // Substitute the innermost level first, because its collection may refer to the enclosing
        // levels.
        for level in repetitions.iter().zip(keys).rev() {
            let (Some(repetition), Some(key)) = level else {
                continue;
            };

            let mut bindings = vec![Binding::new(&repetition.key_symbol, key.clone())];
            // A symbol has a recorded need only if the expression read it.
            if self.symbol_needs.contains_key(&repetition.value_symbol) {
                let element = self.lift_element(repetition, key);
                bindings.push(Binding::new(&repetition.value_symbol, element));
            }
            value = self.folder.substitute(&value, &bindings);
        }
        value
    }

    /// Lifts `each.value` for the instance with the given key.
    fn lift_element(&mut self, repetition: &Repetition<'m>, key: &Expr) -> Expr {
        let collection = self.lift_collection(repetition);

        let elements = self.folder.known_elements(&collection).unwrap_or_default();
        if let Some(element) = elements.into_iter().find(|element| element.key == *key) {
            return element.value;
        }

        // In a set, `each.value` equals `each.key`.
        if self.folder.type_of(&collection).is_set() {
            return key.clone();
        }
        ExprKind::Traversal(collection, vec![TraversalStep::Index(key.clone())]).into()
    }

    /// Converts a lifted expression to the form that rules receive: plain HCL without type
    /// conversions, in which unresolved parts are opaque.
    fn to_rule_value(&self, lifted: &Expr) -> Expr {
        if self.folder.is_exhausted() {
            return unknown();
        }

        let content = plain_hcl::without_conversions(lifted);
        let symbols = FreeSymbols {
            bindings: Vec::new(),
            nullable: true,
        };
        replace_unliftable_with_unknown(&self.to_plain_hcl(&content, &symbols))
    }
}

/// Replaces each marker for a value that could not be lifted with an unknown value.
fn replace_unliftable_with_unknown(expr: &Expr) -> Expr {
    if expr.as_call_to(marker::REFUSED).is_some() {
        return unknown();
    }
    expr.kind().map(&mut replace_unliftable_with_unknown).into()
}

fn unknown() -> Expr {
    ExprKind::Opaque(Vec::new()).into()
}
