//! Defines [`Lifter`], the state of one *lift*: the rewriting of an expression so that it is valid
//! in the root module.
//!
//! This file tracks the references being followed and records failures. The sibling modules add the
//! methods that lift each kind of expression.
//!
//! A value that cannot be lifted does not abort the lift, because the result may not depend on it.
//! The value becomes a `%refused` marker, and the lift fails only if a marker remains at the end:
//!
//! ```text
//! true ? "web" : %refused(0)     =>  "web"
//! var.on ? "web" : %refused(0)   =>  the failure with number 0
//! ```

use std::collections::HashMap;

use super::fold::ConstantFolder;
use super::need::Need;
use super::{Identities, LiftFailure, Link, marker, properties};
use crate::model::{Directory, Model};
use crate::syntax::Expr;
use crate::workspace::Obstacle;

/// The maximum depth of nested references, which prevents a stack overflow.
const MAX_CHAIN_LENGTH: usize = 500;

/// The purpose of a lift, which determines which of the root module's references are kept in the
/// result.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// Generating an `import` block in the root module. Root references are kept where that is more
    /// readable.
    Import,
    /// Generating an `import` block for the callers of a published module, which is treated as the
    /// root. The result may refer only to that module's variables.
    ImportForConsumers,
    /// Computing a value. The root module's locals are inlined.
    Evaluate,
    /// Like `Evaluate`, but root variables are also replaced by their `.tfvars` or default values.
    EvaluateWithAssumedValues,
}

/// Rewrites expressions so that they are valid in one root module.
pub(super) struct Lifter<'m> {
    pub model: &'m Model,
    pub identities: &'m Identities,
    pub purpose: Purpose,
    pub folder: ConstantFolder<'m>,
    /// The parts of each loop variable that have been read so far, by symbol.
    pub symbol_needs: HashMap<String, Need>,
    /// The references that were followed, without duplicates.
    pub followed: Vec<String>,
    /// The reasons why the user must review the result.
    pub concerns: Vec<String>,
    /// The number of symbols created so far, which is used to make their names unique.
    symbol_count: usize,
    /// The references that are being followed, with the innermost last.
    chain: Vec<ActiveReference>,
    /// The failures so far. The argument of a [`marker::REFUSED`] is an index into this list.
    failures: Vec<LiftFailure>,
    /// The index of the first failure caused by a reference cycle. A cycle fails the lift even if
    /// its marker is folded away.
    cycle: Option<usize>,
}

/// An entry on the stack of references that are being followed.
struct ActiveReference {
    /// The full address of the referenced object, for cycle detection. `None` skips that check.
    address: Option<String>,
    link: Link,
}

impl<'m> Lifter<'m> {
    pub fn new(
        model: &'m Model,
        identities: &'m Identities,
        root: &'m Directory,
        purpose: Purpose,
    ) -> Self {
        Self {
            model,
            identities,
            purpose,
            folder: ConstantFolder::new(&root.module),
            symbol_needs: HashMap::new(),
            followed: Vec::new(),
            concerns: Vec::new(),
            symbol_count: 0,
            chain: Vec::new(),
            failures: Vec::new(),
            cycle: None,
        }
    }

    /// Creates a unique name such as `key#3`. HCL identifiers cannot contain `#`, so it cannot
    /// collide with one.
    pub fn new_symbol(&mut self, hint: &str) -> String {
        self.symbol_count += 1;
        format!("{hint}#{}", self.symbol_count)
    }

    /// Records a reason why the user must review the result, ignoring duplicates.
    pub fn add_concern(&mut self, concern: String) {
        if !self.concerns.contains(&concern) {
            self.concerns.push(concern);
        }
    }

    /// Records why a value cannot be lifted, and returns a `%refused` marker as its placeholder.
    pub fn refuse(&mut self, reason: Obstacle) -> Expr {
        let index = self.failures.len();
        self.failures.push(LiftFailure {
            reason,
            chain: self.chain.iter().map(|open| open.link.clone()).collect(),
        });

        Expr::call(marker::REFUSED, vec![Expr::number(index as i64)])
    }

    /// Pushes `link` onto the chain of references, runs `lift`, and pops the link again.
    ///
    /// Records a failure instead of running `lift` if `address` is already in the chain, or if the
    /// chain is too long.
    pub fn with_link(
        &mut self,
        address: Option<String>,
        link: Link,
        lift: impl FnOnce(&mut Self) -> Expr,
    ) -> Expr {
        let is_cycle = address.is_some() && self.chain.iter().any(|open| open.address == address);
        self.chain.push(ActiveReference { address, link });

        let value = if is_cycle {
            // This is the index that `refuse` is about to give the failure.
            self.cycle.get_or_insert(self.failures.len());
            self.refuse(Obstacle::new("it depends on itself", "break the cycle"))
        } else if self.chain.len() > MAX_CHAIN_LENGTH {
            self.refuse(Obstacle::new(
                "the chain of references is too long",
                "write the import by hand",
            ))
        } else {
            lift(self)
        };

        self.chain.pop();
        value
    }

    /// Returns whether the lift exceeded a size limit or found a cycle, which invalidates its
    /// results.
    pub fn is_aborted(&self) -> bool {
        self.folder.is_exhausted() || self.cycle.is_some()
    }

    /// Checks that a finished expression can be used in an `import` block.
    pub fn check_usable_in_import(&self, expr: &Expr) -> Result<(), LiftFailure> {
        if let Some(index) = self.cycle.or_else(|| marker::first_failure_index(expr)) {
            return Err(self.failures[index].clone());
        }

        if self.folder.is_exhausted() {
            return Err(LiftFailure::without_chain(Obstacle::new(
                "it grows too large to review",
                "write the import by hand",
            )));
        }

        if let Some(function) = self.properties(expr).impure_function {
            let reason = properties::impure_function_obstacle(&function);
            return Err(LiftFailure::without_chain(reason));
        }

        Ok(())
    }
}
