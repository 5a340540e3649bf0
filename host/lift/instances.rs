//! Enumerates the instances of a resource and computes their ids, so that the code can be compared
//! with a Terraform state.
//!
//! A *level* is a module call or a resource with `count` or `for_each`. Each instance has one key
//! per level.
//!
//! ```text
//! resource "aws_s3_bucket" "this" {
//!   for_each = toset(["a", "b"])
//!   bucket   = "${var.env}-${each.key}"   # the id
//! }
//!
//! the declared instances       =>  this["a"], this["b"]
//! this["a"] has id "prod-a"    =>  no contradiction
//! this["a"] has id "prod-old"  =>  contradicts "${var.env}-a"
//! ```

use super::Identities;
use super::fold::Binding;
use super::import::{Level, LiftedResource};
use super::lifter::{Lifter, Purpose};
use super::plain_hcl::FreeSymbols;
use crate::model::{Address, CallPath, Model, TopLevelBlock, pattern};
use crate::syntax::{Expr, ExprKind, TraversalStep};

/// The number of instances at one level beyond which enumeration is abandoned.
const MAX_LISTED: usize = 10_000;

/// The id expression and the levels of a resource, along one chain of module calls.
pub struct InstanceIds<'m> {
    lifter: Lifter<'m>,
    resource: LiftedResource,
}

/// An instance whose keys have been chosen for the outer levels only.
#[derive(Clone)]
struct PartialInstance {
    address: Address,
    /// The values of the loop variables of those outer levels.
    bindings: Vec<Binding>,
}

impl<'m> InstanceIds<'m> {
    /// Lifts `id`, or the id that `identities` defines for the resource type. Returns `None` if
    /// neither exists.
    ///
    /// With `assume_values`, root variables take their values from automatically loaded `.tfvars`
    /// files or from their defaults. Such values are only used for comparison, and never appear in
    /// a patch.
    pub fn lift(
        model: &'m Model,
        identities: &'m Identities,
        path: &CallPath<'m>,
        resource: TopLevelBlock<'m>,
        id: Option<&Expr>,
        assume_values: bool,
    ) -> Option<Self> {
        let purpose = if assume_values {
            Purpose::EvaluateWithAssumedValues
        } else {
            Purpose::Evaluate
        };

        let mut lifter = Lifter::new(model, identities, path.top, purpose);
        let resource = lifter.lift_resource(path, resource, id).ok()?;
        Some(Self { lifter, resource })
    }

    /// Lists every instance that the code declares. Returns `None` unless all keys are known.
    pub fn declared(&mut self) -> Option<Vec<Address>> {
        let mut instances = vec![PartialInstance {
            address: self.resource.address.clone(),
            bindings: Vec::new(),
        }];
        for level in &self.resource.levels {
            instances = expand_level(&mut self.lifter, &instances, level)?;
        }

        if self.lifter.folder.is_exhausted() {
            return None;
        }
        Some(
            instances
                .into_iter()
                .map(|instance| instance.address)
                .collect(),
        )
    }

    /// Returns the id that the code computes for `instance`, if it cannot match `actual_id`.
    /// Returns `None` if the ids may match, or if that cannot be determined.
    pub fn find_contradicting_id(&mut self, instance: &Address, actual_id: &str) -> Option<Expr> {
        let folder = &mut self.lifter.folder;
        folder.reset_budget();

        let keys: Vec<_> = instance.keys().collect();
        let mut bindings = Vec::new();
        for level in &self.resource.levels {
            // The instance has no key where the code repeats, so its id cannot be computed.
            let Some(&Some(key)) = keys.get(level.step) else {
                return None;
            };

            let collection = folder.substitute(&level.collection, &bindings);
            // In `range(count)` and in a set, each element is its own key.
            let value = if level.is_counted || folder.type_of(&collection).is_set() {
                key.clone()
            } else {
                folder.traverse(collection, &[TraversalStep::Index(key.clone())])
            };
            bindings.extend(level.bind(key.clone(), value));
        }

        let id = folder.substitute(&self.resource.id, &bindings);
        if folder.is_exhausted() || may_evaluate_to(&id, actual_id) {
            return None;
        }
        Some(self.lifter.to_plain_hcl(&id, &FreeSymbols::default()))
    }
}

/// Extends each instance by each key of one more level. Returns `None` if the keys are not known,
/// or are too many.
fn expand_level(
    lifter: &mut Lifter,
    parents: &[PartialInstance],
    level: &Level,
) -> Option<Vec<PartialInstance>> {
    let folder = &mut lifter.folder;
    let mut children = Vec::new();

    for parent in parents {
        let collection = folder.substitute(&level.collection, &parent.bindings);
        if children.len() >= MAX_LISTED {
            return None;
        }

        for element in folder.known_elements(&collection)? {
            let mut child = parent.clone();
            child.address.set_key(level.step, element.key.clone());
            child
                .bindings
                .extend(level.bind(element.key, element.value));
            children.push(child);
        }
    }
    Some(children)
}

/// Returns whether `id` could evaluate to `actual_id` for some values of its unknown parts.
///
/// ```text
/// "${var.env}-a" and "prod-a"    =>  true
/// "${var.env}-a" and "prod-old"  =>  false
/// ```
fn may_evaluate_to(id: &Expr, actual_id: &str) -> bool {
    match id.kind() {
        ExprKind::String(text) => text == actual_id,
        ExprKind::Conditional(_, yes, no) => {
            may_evaluate_to(yes, actual_id) || may_evaluate_to(no, actual_id)
        }
        ExprKind::Template(parts) => {
            // Treat each non-literal part as a wildcard.
            let mut literals: Vec<String> = Vec::new();
            for run in parts.split(|part| part.as_str().is_none()) {
                literals.push(run.iter().filter_map(Expr::as_str).collect());
            }
            let literals: Vec<&str> = literals.iter().map(String::as_str).collect();
            pattern::wildcard(&literals, actual_id)
        }
        // A reference, a call or any other expression might yield any id.
        _ => true,
    }
}
