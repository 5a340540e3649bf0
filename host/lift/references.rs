//! Lifts references by replacing them with the expressions that they refer to.
//!
//! The goal is an expression that is valid in the root module, so references that are already valid
//! there may be kept. Loop variables become *symbols*, which are unique names such as `key#1`.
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
use super::scope::LexicalScope;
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
    /// The whole reference as written in the source, for error messages.
    pub original: &'a Expr,
}

impl Reference<'_> {
    /// Converts the reference back to an expression, for when it is already valid in the root
    /// module.
    fn to_expr(self) -> Expr {
        ExprKind::Traversal(Expr::name(self.first), self.steps.to_vec()).into()
    }
}

impl<'m> Lifter<'m> {
    /// Replaces a reference with its definition, unless it is valid in the root module and should
    /// be kept.
    pub(super) fn lift_reference(
        &mut self,
        reference: Reference,
        scope: &LexicalScope<'m>,
        need: &Need,
    ) -> Expr {
        let Reference { first, steps, .. } = reference;
        // The variable of an enclosing `for` shadows every other meaning of the name.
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
        // `each.key`, `each.value` and `count.index` are bound under their two-part names.
        if let Some(symbol) = scope.find_symbol(&target) {
            return self.read_symbol(symbol, rest, need);
        }

        match first {
            "path" if target == "path.module" && !scope.is_root() => {
                Expr::string(&scope.frame.module_path)
            }
            // `path.root`, `path.cwd` and `terraform.workspace` are the same in every module.
            "path" | "terraform" | "tofu" => reference.to_expr(),
            // These were not bound above, as with `each.key` in a block without `for_each`.
            "each" | "count" | "self" => self.refuse(Obstacle::without_step(format!(
                "`{target}` has no value here"
            ))),
            "var" if scope.is_root() => match self.lift_assumed_value(&target, rest, scope, need) {
                Some(value) => value,
                None => reference.to_expr(),
            },
            _ => self.follow_or_keep(reference, &target, rest, scope, need),
        }
    }

    /// Applies `steps` to a loop variable's symbol, and records which parts of the variable are
    /// read.
    fn read_symbol(&mut self, symbol: &str, steps: &[TraversalStep], need: &Need) -> Expr {
        let previous_need = self.symbol_needs.remove(symbol).unwrap_or_default();
        let combined_need = previous_need.union(need.for_base(steps));
        self.symbol_needs.insert(symbol.to_owned(), combined_need);

        self.folder.traverse(Expr::name(symbol), steps)
    }

    /// Lifts the value that a root variable has when no `-var` or `-var-file` flag is passed.
    /// Returns `None` if it has none, or if this lift does not assume values.
    fn lift_assumed_value(
        &mut self,
        target: &str,
        rest: &[TraversalStep],
        scope: &LexicalScope<'m>,
        need: &Need,
    ) -> Option<Expr> {
        if self.purpose != Purpose::EvaluateWithAssumedValues {
            return None;
        }

        let module = &scope.frame.directory.module;
        let variable = module.get(target)?;
        let given_value = match find_auto_loaded_value(module, variable.block.name()) {
            Some(expr) => Some(GivenValue { expr, scope }),
            // No file sets the variable. Given no value, `lift_variable` uses the default.
            None if variable.value("default").is_some() => None,
            None => return None,
        };

        let value = self.lift_variable(variable, given_value, scope, &need.for_base(rest));
        Some(self.folder.traverse(value, rest))
    }

    /// Lifts the declaration that a reference points to. In the root module, returns the reference
    /// unchanged if that is preferable.
    fn follow_or_keep(
        &mut self,
        reference: Reference,
        target: &str,
        rest: &[TraversalStep],
        scope: &LexicalScope<'m>,
        need: &Need,
    ) -> Expr {
        let followed_count = self.followed.len();
        let concern_count = self.concerns.len();

        // Skip cycle detection for a module call. Its outputs are followed and checked
        // individually.
        let address = if call_name(target).is_some() {
            None
        } else {
            Some(format!("{}{target}", scope.frame.address_prefix))
        };
        let link = link_for(reference.original, scope);
        let declared_value = self.with_link(address, link, |lifter| {
            lifter.follow(target, scope, &need.for_base(rest))
        });
        let value = self.folder.traverse(declared_value, rest);

        // Keep the root module's reference, and discard what following it recorded. The resource
        // already depends on the reference, so the import can too, and its value is known from the
        // state.
        if scope.is_root() && self.should_keep_reference(target, &value) {
            self.followed.truncate(followed_count);
            self.concerns.truncate(concern_count);
            return reference.to_expr();
        }
        value
    }

    /// Returns whether a root module reference to `target` should be kept rather than replaced by
    /// its lifted `value`.
    fn should_keep_reference(&self, target: &str, value: &Expr) -> bool {
        // The block goes into a caller's code, which cannot see this module's locals and resources.
        if self.purpose == Purpose::ImportForConsumers {
            return false;
        }
        if marker::has_unliftable_part(value) {
            return true;
        }
        if self.purpose != Purpose::Import {
            return false;
        }

        // `kind` is `local`, `module`, or a type such as `aws_vpc` or `data.aws_vpc`.
        let (kind, _name) = target.rsplit_once('.').unwrap_or((target, ""));
        match kind {
            // Inline a local only if it is a literal scalar or null. Otherwise its name reads
            // better.
            "local" => value.scalar_text().is_none() && !value.is_null(),
            "module" => false,
            // A provider may normalise an argument, so the state is more reliable than the code.
            resource_type => !self.identities.contains_key(resource_type),
        }
    }

    /// Records that `target` was followed, and lifts its declaration.
    fn follow(&mut self, target: &str, scope: &LexicalScope<'m>, need: &Need) -> Expr {
        if !self.followed.iter().any(|seen| seen == target) {
            self.followed.push(target.to_owned());
        }

        // Reset `in_try`, because `try` does not catch errors in the declaration that a reference
        // points to.
        let was_in_try = std::mem::replace(&mut self.folder.in_try, false);
        let value = self.lift_declaration(target, scope, need);
        self.folder.in_try = was_in_try;
        value
    }

    /// Lifts the local, variable, resource or module call that has the address `target`.
    fn lift_declaration(&mut self, target: &str, scope: &LexicalScope<'m>, need: &Need) -> Expr {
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
            let argument = call.item.value(item.block.name());
            let given_value = argument.map(|expr| GivenValue {
                expr,
                scope: &call.scope,
            });
            return self.lift_variable(item, given_value, scope, need);
        }

        self.lift_block(item, scope, need)
    }
}

/// Records the text and location of a reference, for reporting a failure.
fn link_for(original: &Expr, scope: &LexicalScope) -> Link {
    let path = match scope.source {
        Some(source) => source.path.clone(),
        None => String::new(),
    };

    Link {
        text: print::flat(original),
        place: Place {
            path,
            span: original.span,
        },
    }
}

/// Finds the value of a root variable in the `.tfvars` files that Terraform loads automatically.
fn find_auto_loaded_value<'m>(root: &'m Module, variable: &str) -> Option<&'m Expr> {
    let mut sources = Vec::new();
    for source in root.with_role(Role::Values) {
        if source.is_loaded_automatically(&root.path) {
            sources.push(source);
        }
    }

    // The engine loads `terraform.tfvars` first and then `*.auto.tfvars`. The last value wins.
    sources.sort_by_key(|source| source.is_auto_tfvars());
    sources
        .into_iter()
        .rev()
        .find_map(|source| source.file.body()?.value(variable))
}
