//! *Lifts* an expression out of a module: rewrites it so that it is valid in a root module that
//! calls that module.
//!
//! An `import` block must be in the root, but the id of a resource is written in terms of its own
//! module. Lifting replaces each reference with its definition, until only root names are left:
//!
//! ```text
//! in the root:    module "app" { prefix = var.env }
//! in the module:  locals { name = "${var.prefix}-web" }
//!
//! local.name  =>  "${var.env}-web"
//! ```
//!
//! The work has three parts:
//!
//! 1. The `Lifter` walks the expression and follows its references. A `Need` says which parts of a
//!    value are read, so that the other parts can be left out.
//! 2. The `ConstantFolder` simplifies each node that the lifter builds.
//! 3. `plain_hcl` turns the result into plain HCL.
//!
//! While lifting, each name that a loop binds is replaced by a unique *symbol* such as `key#3`, so
//! that a name of the module cannot capture a name of the root.

mod evaluate;
mod expressions;
mod fold;
mod import;
mod instances;
mod lifter;
mod marker;
mod need;
mod plain_hcl;
mod properties;
mod references;
mod repetition;
mod resources;
mod scope;
mod types;
mod variables;

use std::collections::{BTreeMap, HashMap};

pub use import::{ImportOptions, lift_import};

pub(crate) use evaluate::{BlockInstance, evaluate, instance_keys, resolve};
pub(crate) use import::LiftedImport;
pub(crate) use instances::InstanceIds;
pub(crate) use resources::ignores_changes_to;

use crate::model::Place;
use crate::syntax::Expr;
use crate::workspace::Obstacle;

/// Describes how to compute the import id of a resource type. Rules provide this in their tables of
/// successor types.
#[derive(Clone, Default)]
pub struct Identity {
    /// The id, as an expression in which `self` refers to the resource.
    pub id: Option<Expr>,
    /// The provider's default for each omitted argument, keyed by the argument's dotted path.
    pub defaults: BTreeMap<String, Expr>,
    /// The reason why the user must review an id that is computed from this identity, if any.
    pub concern: Option<String>,
}

impl Identity {
    /// Returns the value that the provider uses when the argument at `path` is omitted.
    fn default_for(&self, path: &str) -> Option<&Expr> {
        self.defaults.get(path)
    }
}

/// The known identities, by `TYPE` or `data.TYPE`.
pub type Identities = HashMap<String, Identity>;

/// Why an expression cannot be lifted.
#[derive(Clone, Debug)]
pub struct LiftFailure {
    pub reason: Obstacle,
    /// The references that were followed, up to the one that failed.
    pub chain: Vec<Link>,
}

impl LiftFailure {
    /// Creates a failure that is not caused by a specific reference.
    fn without_chain(reason: Obstacle) -> Self {
        Self {
            reason,
            chain: Vec::new(),
        }
    }
}

/// One reference in the chain of a [`LiftFailure`].
#[derive(Clone, Debug)]
pub struct Link {
    pub text: String,
    pub place: Place,
}
