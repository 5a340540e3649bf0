//! Builds one `import` block for all instances of a resource along one call path.
//!
//! ```text
//! in the root:    module "app" { for_each = var.apps, name = each.key }
//! in the module:  resource "aws_s3_bucket" "logs" { bucket = "${var.name}-logs" }
//!
//! import {
//!   for_each = var.apps
//!   to       = module.app[each.key].aws_s3_bucket.logs
//!   id       = "${each.key}-logs"
//! }
//! ```
//!
//! This file lifts the id, and the collection of each *level*: a step of the address that has
//! `count` or `for_each`. `levels` then removes the levels that need no loop, and `shapes` writes
//! the block.

mod levels;
mod shapes;

use super::fold::Binding;
use super::lifter::{Lifter, Purpose};
use super::need::Need;
use super::repetition::Repetition;
use super::{Identities, LiftFailure};
use crate::model::{Address, CallPath, CallStep, Model, ResourceStep, TopLevelBlock};
use crate::syntax::Expr;
use crate::workspace::Obstacle;

/// What the caller wants of an `import` block.
#[derive(Default)]
pub struct ImportOptions<'a> {
    /// The id, in terms of `self` and the resource's scope. The default is the successor table's.
    pub id: Option<&'a Expr>,
    /// A condition in the root's terms. Nothing is imported unless it holds.
    pub switch: Option<Expr>,
    /// The instances that other blocks import already.
    pub except: Vec<Address>,
    /// Whether the path starts at a published module, and the block is for the roots that call it.
    pub for_consumers: bool,
}

/// The arguments of an `import` block, in plain HCL.
#[derive(Clone, Debug)]
pub struct LiftedImport {
    /// A tuple, a map or a set of strings, which both engines accept.
    pub for_each: Option<Expr>,
    pub to: Address,
    pub id: Expr,
    /// The id as one expression, for messages. `id` may only pick it out of `for_each`.
    pub shown_id: Expr,
    /// The references that the id was lifted through.
    pub through: Vec<String>,
    /// Why a person must check the block.
    pub concerns: Vec<String>,
}

impl LiftedImport {
    /// Returns whether the block imports nothing, whatever values the variables have.
    pub fn is_empty(&self) -> bool {
        match &self.for_each {
            Some(for_each) => matches!(for_each.items(), Some([])),
            None => false,
        }
    }
}

/// The id of a resource in the root's terms, and the levels whose symbols it may use.
pub(super) struct LiftedResource {
    /// The address, without any keys.
    pub address: Address,
    pub id: Expr,
    /// The levels, from the root inwards.
    pub levels: Vec<Level>,
    /// The references that the id was lifted through.
    through: Vec<String>,
}

/// A step of an address that has `count` or `for_each`.
pub(super) struct Level {
    /// The position of the step in the address.
    pub step: usize,
    /// Whether the step has `count`, and not `for_each`.
    pub is_counted: bool,
    /// What the step repeats over. It may use the symbols of the levels above.
    pub collection: Expr,
    key_symbol: String,
    value_symbol: String,
}

impl Level {
    /// Binds the two symbols of this level.
    pub fn bind(&self, key: Expr, value: Expr) -> [Binding; 2] {
        [
            Binding::new(&self.key_symbol, key),
            Binding::new(&self.value_symbol, value),
        ]
    }
}

/// Builds the `import` block for a resource in the module at the end of `path`.
pub fn lift_import<'m>(
    model: &'m Model,
    identities: &'m Identities,
    path: &CallPath<'m>,
    resource: TopLevelBlock<'m>,
    options: &ImportOptions,
) -> Result<LiftedImport, LiftFailure> {
    let purpose = if options.for_consumers {
        Purpose::ImportForConsumers
    } else {
        Purpose::Import
    };
    let mut lifter = Lifter::new(model, identities, path.top, purpose);

    let LiftedResource {
        mut address,
        id,
        levels,
        through,
    } = lifter.lift_resource(path, resource, options.id)?;
    let loops = levels::simplify(&mut lifter, &mut address, &id, levels, options);
    let arguments = shapes::write_arguments(&mut lifter, &mut address, &loops)?;

    Ok(LiftedImport {
        for_each: arguments.for_each,
        to: address,
        id: arguments.id,
        shown_id: arguments.shown_id,
        through,
        concerns: lifter.concerns,
    })
}

impl<'m> Lifter<'m> {
    /// Lifts the id of a resource, and the collections of its levels. Without a `given_id`, the id
    /// is the one from the successor tables.
    pub(super) fn lift_resource(
        &mut self,
        path: &CallPath<'m>,
        resource: TopLevelBlock<'m>,
        given_id: Option<&Expr>,
    ) -> Result<LiftedResource, LiftFailure> {
        let module = self.enter_module(path);
        let block = self.enter_block(resource, &module.scope);
        let mut repetitions = module.repetitions;
        repetitions.push(block.repetition);

        let id = match given_id {
            Some(id) => id,
            None => self.id_from_tables(resource.block.label(0))?,
        };
        let id = self.lift(id, &block.scope.with_self_block(resource), &Need::whole());
        let through = self.followed.clone();

        Ok(LiftedResource {
            address: address_without_keys(path, resource),
            id,
            levels: self.lift_levels(repetitions),
            through,
        })
    }

    /// Looks up the id of a resource type, and records the concern that comes with it.
    fn id_from_tables(&mut self, resource_type: &str) -> Result<&'m Expr, LiftFailure> {
        if let Some(identity) = self.identities.get(resource_type)
            && let Some(id) = &identity.id
        {
            if let Some(concern) = &identity.concern {
                self.add_concern(concern.clone());
            }
            return Ok(id);
        }

        Err(LiftFailure::without_chain(Obstacle::new(
            format!("no loaded rule knows the id of `{resource_type}`"),
            "write the import by hand",
        )))
    }

    fn lift_levels(&mut self, repetitions: Vec<Option<Repetition<'m>>>) -> Vec<Level> {
        // Go from the inside out, since each level decides how much is read of the one above.
        let mut levels = Vec::new();
        for (step, repetition) in repetitions.into_iter().enumerate().rev() {
            let Some(repetition) = repetition else {
                continue;
            };
            levels.push(Level {
                step,
                is_counted: repetition.is_counted,
                collection: self.lift_collection(&repetition),
                key_symbol: repetition.key_symbol,
                value_symbol: repetition.value_symbol,
            });
        }

        levels.reverse();
        levels
    }
}

fn address_without_keys(path: &CallPath, resource: TopLevelBlock) -> Address {
    Address {
        modules: path.names().map(CallStep::without_key).collect(),
        resource: Some(ResourceStep {
            data: false,
            kind: resource.block.label(0).to_owned(),
            name: resource.block.label(1).to_owned(),
            key: None,
            kind_span: Default::default(),
        }),
    }
}
