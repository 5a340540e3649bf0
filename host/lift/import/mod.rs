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
//! `count` or `for_each`. `levels` then removes the levels that need no loop, and `shapes` builds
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

/// The options for generating an `import` block.
#[derive(Default)]
pub struct ImportOptions<'a> {
    /// The import id, as an expression over `self` and the resource's scope. Defaults to the id in
    /// the resource type's [`Identities`] entry.
    pub id: Option<&'a Expr>,
    /// A condition, valid in the root module, that must be true for anything to be imported.
    pub switch: Option<Expr>,
    /// The instances that other blocks import already.
    pub except: Vec<Address>,
    /// Whether the call path starts at a published module, so that the block is meant for the root
    /// modules in other repositories that call it.
    pub for_consumers: bool,
}

/// The arguments of an `import` block, in plain HCL.
#[derive(Clone, Debug)]
pub struct LiftedImport {
    /// The `for_each` argument: a tuple, a map or a set of strings, which both Terraform and
    /// OpenTofu accept.
    pub for_each: Option<Expr>,
    pub to: Address,
    pub id: Expr,
    /// The full id expression, for messages. `id` itself may be just `each.value.id`.
    pub shown_id: Expr,
    /// The references that were inlined to compute the id.
    pub through: Vec<String>,
    /// The reasons why the user must review the block.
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

/// The lifted id of a resource, and the levels whose loop variables the id may refer to.
pub(super) struct LiftedResource {
    /// The address, without any keys.
    pub address: Address,
    pub id: Expr,
    /// The levels, from the root inwards.
    pub levels: Vec<Level>,
    /// The references that were inlined to compute the id.
    through: Vec<String>,
}

/// A module call or a resource in an address that has `count` or `for_each`.
pub(super) struct Level {
    /// The position of the step in the address.
    pub step: usize,
    /// Whether the step has `count`, and not `for_each`.
    pub is_counted: bool,
    /// The collection that the step iterates over. May refer to the loop variables of outer levels.
    pub collection: Expr,
    key_symbol: String,
    value_symbol: String,
}

impl Level {
    /// Creates the bindings that replace this level's key and value variables with the given
    /// expressions.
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
    let arguments = shapes::build_arguments(&mut lifter, &mut address, &loops)?;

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
    /// Lifts the id of a resource and the collection of each of its levels. If `given_id` is
    /// `None`, the id is looked up by resource type.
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
            None => self.look_up_import_id(resource.block.resource_type())?,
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

    /// Looks up the id expression of a resource type, and records any reason why it needs review.
    fn look_up_import_id(&mut self, resource_type: &str) -> Result<&'m Expr, LiftFailure> {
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
        // Lift the innermost level first, because it determines which parts of the enclosing levels
        // are read.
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
            kind: resource.block.resource_type().to_owned(),
            name: resource.block.resource_name().to_owned(),
            key: None,
            kind_span: Default::default(),
        }),
    }
}
