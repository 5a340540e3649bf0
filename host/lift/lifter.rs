//! Holds the state of one lift: its symbols, the references being followed, and what failed.
//!
//! A value that cannot be lifted does not end the lift, since nothing may turn out to depend on it.
//! It becomes a marker, and the lift fails only if a marker is left in the result:
//!
//! ```text
//! true ? "web" : %refused(0)     =>  "web"
//! var.on ? "web" : %refused(0)   =>  the failure with number 0
//! ```

use std::collections::HashMap;

use super::fold::Folder;
use super::need::Need;
use super::{Identities, LiftFailure, Link, marker, properties};
use crate::model::{Directory, Model};
use crate::syntax::Expr;
use crate::workspace::Obstacle;

/// The most references that are followed one inside another. This bounds the use of the stack.
const MAX_CHAIN_LENGTH: usize = 500;

/// What a lift is for. This decides which of the root's own names may stay in the result.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// An `import` block in the root. It keeps the root's names where they read better.
    Import,
    /// An `import` block for the callers of a published module, which stands in the root's place.
    /// It may name nothing of that module but its variables.
    ImportForConsumers,
    /// Finding a value. The root's locals are replaced by their values.
    Evaluate,
    /// Like `Evaluate`, and the root's variables take the values that its files suggest.
    EvaluateWithAssumedValues,
}

/// Rewrites expressions in the terms of one root.
pub(super) struct Lifter<'m> {
    pub model: &'m Model,
    pub identities: &'m Identities,
    pub purpose: Purpose,
    pub folder: Folder<'m>,
    /// What has been read of each symbol so far.
    pub symbol_needs: HashMap<String, Need>,
    /// Every reference that was followed, each once.
    pub followed: Vec<String>,
    /// Why a person must check the result.
    pub concerns: Vec<String>,
    symbol_count: usize,
    /// The references that are being followed, with the innermost last.
    chain: Vec<OpenLink>,
    /// The failures so far. A [`marker::REFUSED`] holds an index into this list.
    failures: Vec<LiftFailure>,
    /// The index of the first failure that is a cycle. It counts even if its marker is dropped.
    cycle: Option<usize>,
}

/// A reference that is being followed.
struct OpenLink {
    /// The full address of what it names. A link without one cannot close a cycle.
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
            folder: Folder::new(&root.module),
            symbol_needs: HashMap::new(),
            followed: Vec::new(),
            concerns: Vec::new(),
            symbol_count: 0,
            chain: Vec::new(),
            failures: Vec::new(),
            cycle: None,
        }
    }

    /// Creates a unique symbol such as `key#3`. No name in HCL has a `#`.
    pub fn new_symbol(&mut self, hint: &str) -> String {
        self.symbol_count += 1;
        format!("{hint}#{}", self.symbol_count)
    }

    /// Records why a person must check the result, unless that is recorded already.
    pub fn add_concern(&mut self, concern: String) {
        if !self.concerns.contains(&concern) {
            self.concerns.push(concern);
        }
    }

    /// Records why a value cannot be lifted, and returns the marker that stands in for the value.
    pub fn refuse(&mut self, reason: Obstacle) -> Expr {
        let index = self.failures.len();
        self.failures.push(LiftFailure {
            reason,
            chain: self.chain.iter().map(|open| open.link.clone()).collect(),
        });

        Expr::call(marker::REFUSED, vec![Expr::number(index as i64)])
    }

    /// Runs `lift` with one more link in the chain of references. Refuses instead if `address` is
    /// being followed already, or if the chain gets too long.
    pub fn with_link(
        &mut self,
        address: Option<String>,
        link: Link,
        lift: impl FnOnce(&mut Self) -> Expr,
    ) -> Expr {
        let is_cycle = address.is_some() && self.chain.iter().any(|open| open.address == address);
        self.chain.push(OpenLink { address, link });

        let value = if is_cycle {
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

    /// Returns whether the lift has run out of fuel or met a cycle, so that its results are void.
    pub fn has_given_up(&self) -> bool {
        self.folder.is_exhausted() || self.cycle.is_some()
    }

    /// Checks that a finished expression can be used in an `import` block.
    pub fn check_usable(&self, expr: &Expr) -> Result<(), LiftFailure> {
        if let Some(index) = self.cycle.or_else(|| marker::first_refusal(expr)) {
            return Err(self.failures[index].clone());
        }

        if self.folder.is_exhausted() {
            return Err(LiftFailure::without_chain(Obstacle::new(
                "it grows too large to review",
                "write the import by hand",
            )));
        }

        if let Some(function) = self.properties(expr).impure_function {
            let reason = properties::impure_reason(&function);
            return Err(LiftFailure::without_chain(reason));
        }

        Ok(())
    }
}
