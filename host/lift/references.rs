//! Follows a reference to what it names.
//!
//! ```text
//! in a module:  var.name     =>  the argument `name` of the call, lifted in the caller's scope
//!               local.name   =>  the local's value, lifted
//!               each.key     =>  key#1
//!               path.module  =>  "modules/app"
//! in the root:  var.env      =>  var.env
//! ```

use super::lifter::{Lifter, Purpose};
use super::need::Need;
use super::scope::Scope;
use super::variables::GivenValue;
use super::{Link, marker};
use crate::model::{Module, Place, Role, call_name, split_reference};
use crate::syntax::{Expr, ExprKind, TraversalStep, print};
use crate::workspace::Obstacle;

/// A reference such as `var.tags["Name"]`.
#[derive(Clone, Copy)]
pub(super) struct Reference<'a> {
    /// The first name, such as `var`.
    pub first: &'a str,
    /// The steps after the first name. Their indexes are lifted already.
    pub steps: &'a [TraversalStep],
    /// The whole reference, as the module has it.
    pub written: &'a Expr,
}

impl Reference<'_> {
    /// Returns the reference itself, for one that needs no lifting.
    fn keep(self) -> Expr {
        ExprKind::Traversal(Expr::name(self.first), self.steps.to_vec()).into()
    }
}

impl<'m> Lifter<'m> {
    /// Replaces a reference by what it names, unless it is valid in the root and best kept.
    pub(super) fn lift_reference(
        &mut self,
        reference: Reference,
        scope: &Scope<'m>,
        need: &Need,
    ) -> Expr {
        let Reference { first, steps, .. } = reference;
        if let Some(symbol) = scope.find_symbol(first) {
            return self.read_symbol(symbol, steps, need);
        }

        if first == "self"
            && let Some(block) = scope.self_block
        {
            let object = self.lift_instance(block, scope, &need.for_base(steps));
            return self.folder.traverse(object, steps);
        }

        // `var.tags["Name"]` has the target `var.tags`, and the rest `["Name"]`.
        let Some((target, rest)) = split_reference(first, steps) else {
            return self.refuse(Obstacle::new(format!("`{first}` names nothing"), "mend it"));
        };
        if let Some(symbol) = scope.find_symbol(&target) {
            return self.read_symbol(symbol, rest, need);
        }

        match first {
            "path" if target == "path.module" && !scope.is_root() => {
                Expr::string(&scope.frame.module_path)
            }
            "path" | "terraform" | "tofu" => reference.keep(),
            "each" | "count" | "self" => self.refuse(Obstacle::without_step(format!(
                "`{target}` has no value here"
            ))),
            "var" if scope.is_root() => match self.lift_assumed_value(&target, rest, scope, need) {
                Some(value) => value,
                None => reference.keep(),
            },
            _ => self.follow_or_keep(reference, &target, rest, scope, need),
        }
    }

    /// Takes `steps` from a symbol, and records what that reads of the symbol.
    fn read_symbol(&mut self, symbol: &str, steps: &[TraversalStep], need: &Need) -> Expr {
        let read_so_far = self.symbol_needs.remove(symbol).unwrap_or_default();
        let read = read_so_far.union(need.for_base(steps));
        self.symbol_needs.insert(symbol.to_owned(), read);

        self.folder.traverse(Expr::name(symbol), steps)
    }

    /// Lifts the value that a root variable has if the command line sets nothing. Returns `None`
    /// if it has none, or if this lift assumes no values.
    fn lift_assumed_value(
        &mut self,
        target: &str,
        rest: &[TraversalStep],
        scope: &Scope<'m>,
        need: &Need,
    ) -> Option<Expr> {
        if self.purpose != Purpose::EvaluateWithAssumedValues {
            return None;
        }

        let module = &scope.frame.directory.module;
        let variable = module.get(target)?;
        let given = match find_auto_loaded_value(module, variable.block.label(0)) {
            Some(expr) => Some(GivenValue { expr, scope }),
            None if variable.value("default").is_some() => None,
            None => return None,
        };

        let value = self.lift_variable(variable, given, scope, &need.for_base(rest));
        Some(self.folder.traverse(value, rest))
    }

    /// Follows a reference to a declaration. In the root, the reference itself may be the result.
    fn follow_or_keep(
        &mut self,
        reference: Reference,
        target: &str,
        rest: &[TraversalStep],
        scope: &Scope<'m>,
        need: &Need,
    ) -> Expr {
        let followed_count = self.followed.len();
        let concern_count = self.concerns.len();

        // The outputs of a call are followed one by one, so only they can close a cycle.
        let address = if call_name(target).is_some() {
            None
        } else {
            Some(format!("{}{target}", scope.frame.address_prefix))
        };
        let link = link_for(reference.written, scope);
        let declared = self.with_link(address, link, |lifter| {
            lifter.follow(target, scope, &need.for_base(rest))
        });
        let value = self.folder.traverse(declared, rest);

        // The resource depends on this reference of the root already, so an import can too. Its
        // value is known from the state.
        if scope.is_root() && self.should_keep_reference(target, &value) {
            self.followed.truncate(followed_count);
            self.concerns.truncate(concern_count);
            return reference.keep();
        }
        value
    }

    /// Returns whether a reference to `target` in the root serves better than its lifted `value`.
    fn should_keep_reference(&self, target: &str, value: &Expr) -> bool {
        if self.purpose == Purpose::ImportForConsumers {
            return false;
        }
        if marker::has_refusal(value) {
            return true;
        }
        if self.purpose != Purpose::Import {
            return false;
        }

        let (kind, _name) = target.rsplit_once('.').unwrap_or((target, ""));
        match kind {
            "local" => value.scalar_text().is_none() && !value.is_null(),
            "module" => false,
            // A provider may normalise an argument, so the state is more reliable than the code.
            resource_type => !self.identities.contains_key(resource_type),
        }
    }

    /// Records that `target` was followed, and lifts its declaration.
    fn follow(&mut self, target: &str, scope: &Scope<'m>, need: &Need) -> Expr {
        if !self.followed.iter().any(|seen| seen == target) {
            self.followed.push(target.to_owned());
        }

        // `try` does not catch a failure in what a reference names.
        let was_in_try = std::mem::replace(&mut self.folder.in_try, false);
        let value = self.lift_declaration(target, scope, need);
        self.folder.in_try = was_in_try;
        value
    }

    /// Lifts the local, variable, resource or module call that has the address `target`.
    fn lift_declaration(&mut self, target: &str, scope: &Scope<'m>, need: &Need) -> Expr {
        let module = &scope.frame.directory.module;
        if let Some(reason) = module.find_conflict(target) {
            return self.refuse(reason);
        }

        if let Some(name) = target.strip_prefix("local.")
            && let Some(local) = module.local(name)
        {
            return self.lift(&local.attribute.value, &scope.for_file(local.source), need);
        }

        let Some(item) = module.get(target) else {
            let reason = Obstacle::new(
                format!("it is not declared in {}", module.path),
                "declare it",
            );
            return self.refuse(reason);
        };

        if item.block.kind == "variable"
            && let Some(call) = &scope.frame.call
        {
            let argument = call.item.value(item.block.label(0));
            let given = argument.map(|expr| GivenValue {
                expr,
                scope: &call.scope,
            });
            return self.lift_variable(item, given, scope, need);
        }

        self.lift_block(item, scope, need)
    }
}

/// Describes a reference for the chain of a failure.
fn link_for(written: &Expr, scope: &Scope) -> Link {
    let path = match scope.source {
        Some(source) => source.path.clone(),
        None => String::new(),
    };

    Link {
        text: print::flat(written),
        place: Place {
            path,
            span: written.span,
        },
    }
}

/// Finds the value of a root variable in the files that the engine loads without being asked.
fn find_auto_loaded_value<'m>(root: &'m Module, variable: &str) -> Option<&'m Expr> {
    let mut sources = Vec::new();
    for source in root.with_role(Role::Values) {
        if source.is_loaded_automatically(&root.path) {
            sources.push(source);
        }
    }

    // The engine loads `terraform.tfvars` first and then `*.auto.tfvars`. The last value wins.
    sources.sort_by_key(|source| source.is_auto_tfvars());
    let mut last_first = sources.into_iter().rev();
    last_first.find_map(|source| source.file.body()?.value(variable))
}
