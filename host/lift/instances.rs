//! Works out the single instances of a resource, so that the code can be compared with a state.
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
use super::tidy::FreeSymbols;
use crate::model::{Address, CallPath, Model, TopLevelBlock, pattern};
use crate::syntax::{Expr, ExprKind, TraversalStep};

/// Listing gives up once a level has this many instances and more to come.
const MAX_LISTED: usize = 10_000;

/// The id of a resource, and how it repeats along one call path.
pub struct InstanceIds<'m> {
    lifter: Lifter<'m>,
    resource: LiftedResource,
}

/// An instance whose keys are chosen down to some level.
#[derive(Clone)]
struct PartialInstance {
    address: Address,
    /// The values of the symbols of those levels.
    bindings: Vec<Binding>,
}

impl<'m> InstanceIds<'m> {
    /// Lifts `id`, or else the id from the successor tables. Returns `None` if there is neither.
    ///
    /// With `assume_values`, a root variable takes its default, or the value that the engine loads
    /// without being asked. Such a value is evidence, and never becomes part of a patch.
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
        Some(instances.into_iter().map(|found| found.address).collect())
    }

    /// Returns the id that the code gives an instance, if that cannot be the `real` id.
    pub fn find_contradicting_id(&mut self, instance: &Address, real: &str) -> Option<Expr> {
        let folder = &mut self.lifter.folder;
        folder.refuel();

        let keys: Vec<_> = instance.keys().collect();
        let mut bindings = Vec::new();
        for level in &self.resource.levels {
            let Some(&Some(key)) = keys.get(level.step) else {
                return None;
            };

            let collection = folder.substitute(&level.collection, &bindings);
            let value = if level.is_counted || folder.type_of(&collection).is_set() {
                key.clone()
            } else {
                folder.traverse(collection, &[TraversalStep::Index(key.clone())])
            };
            bindings.extend(level.bind(key.clone(), value));
        }

        let id = folder.substitute(&self.resource.id, &bindings);
        if folder.is_exhausted() || could_equal(&id, real) {
            return None;
        }
        Some(self.lifter.tidy(&id, &FreeSymbols::default()))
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

/// Returns whether `id` could come to the text `real`, for some values of its unknown parts.
fn could_equal(id: &Expr, real: &str) -> bool {
    match id.kind() {
        ExprKind::String(text) => text == real,
        ExprKind::Conditional(_, yes, no) => could_equal(yes, real) || could_equal(no, real),
        ExprKind::Template(parts) => {
            // Each part that is no literal matches any text.
            let mut literals: Vec<String> = Vec::new();
            for run in parts.split(|part| part.as_str().is_none()) {
                literals.push(run.iter().filter_map(Expr::as_str).collect());
            }
            let literals: Vec<&str> = literals.iter().map(String::as_str).collect();
            pattern::wildcard(&literals, real)
        }
        _ => true,
    }
}
