//! Follows a reference to what it names.

use super::need::Need;
use super::{Lifter, Link, Scope, marker};
use crate::model::{Place, Role, split_reference};
use crate::syntax::{Expr, Kind, Step, print};
use crate::workspace::path;

/// References that one may follow through, as a bound on the stack.
const LONGEST_CHAIN: usize = 500;

impl<'m> Lifter<'m> {
    /// `steps` are lifted already. `written` is the whole reference, as the module has it.
    pub(super) fn reference(
        &mut self,
        first: &str,
        steps: &[Step],
        written: &Expr,
        scope: &Scope<'m>,
        need: &Need,
    ) -> Expr {
        if let Some(symbol) = scope.symbol(first) {
            return self.read_symbol(symbol, steps, need);
        }
        if let Some(this) = scope.this.filter(|_| first == "self") {
            let object = self.instance(this, scope, &need.before(steps));
            return self.fold.traverse(object, steps);
        }
        let Some((target, rest)) = split_reference(first, steps) else {
            return self.refuse(&format!("`{first}` names nothing; mend it"));
        };
        if let Some(symbol) = scope.symbol(&target) {
            return self.read_symbol(symbol, rest, need);
        }
        let at_root = scope.frame.call.is_none();
        let kept = || Expr::from(Kind::Traversal(Expr::name(first), steps.to_vec()));
        match first {
            "path" if target == "path.module" && !at_root => {
                return Expr::string(&scope.frame.folder);
            }
            "path" | "terraform" | "tofu" => return kept(),
            "each" | "count" | "self" => {
                return self.refuse(&format!("`{target}` has no value here"));
            }
            "var" if at_root => {
                return self
                    .assumed(&target, rest, scope, need)
                    .unwrap_or_else(kept);
            }
            _ => {}
        }
        let (trail, doubts) = (self.trail.len(), self.doubts.len());
        let value = self.follow(&target, rest, written, scope, need);
        // The resource depended on this root reference before, so an import can too, and it is known from the state.
        if at_root && !self.for_consumers && self.reads_better_kept(&target, &value) {
            self.trail.truncate(trail);
            self.doubts.truncate(doubts);
            return kept();
        }
        value
    }

    /// A root variable's value from the last file that the engine loads unasked, else its default.
    fn assumed(
        &mut self,
        target: &str,
        rest: &[Step],
        scope: &Scope<'m>,
        need: &Need,
    ) -> Option<Expr> {
        let module = &scope.frame.directory.module;
        let variable = module.get(target).filter(|_| self.assume_values)?;
        let mut files: Vec<_> = module
            .with_role(Role::Values)
            .filter(|file| path::parent(&file.path) == module.path)
            .collect();
        files.retain(|file| {
            file.path.contains(".auto.tfvars")
                || path::name(&file.path).starts_with("terraform.tfvars")
        });
        files.sort_by_key(|file| file.path.contains(".auto.tfvars"));
        let given = files
            .iter()
            .rev()
            .find_map(|file| file.file.body()?.value(variable.block.label(0)));
        given.or(variable.value("default"))?;
        let value = self.variable(
            scope,
            variable,
            given.map(|value| (value, scope.clone())),
            &need.before(rest),
        );
        Some(self.fold.traverse(value, rest))
    }

    fn read_symbol(&mut self, symbol: &str, steps: &[Step], need: &Need) -> Expr {
        let read = self
            .needs
            .remove(symbol)
            .unwrap_or_default()
            .and(need.before(steps));
        self.needs.insert(symbol.to_owned(), read);
        self.fold.traverse(Expr::name(symbol), steps)
    }

    fn reads_better_kept(&self, target: &str, value: &Expr) -> bool {
        let kind = target.rsplit_once('.').map_or(target, |(kind, _)| kind);
        match kind {
            _ if marker::refusal_in(value).is_some() => true,
            _ if self.inline_locals => false,
            "local" => value.scalar_text().is_none() && !value.is_null(),
            "module" => false,
            // A provider may normalise an argument, so the state is the better witness.
            _ => !self.identities.contains_key(kind),
        }
    }

    fn follow(
        &mut self,
        target: &str,
        rest: &[Step],
        written: &Expr,
        scope: &Scope<'m>,
        need: &Need,
    ) -> Expr {
        let place = Place {
            path: scope
                .source
                .map(|source| source.path.clone())
                .unwrap_or_default(),
            span: written.span,
        };
        // A call's outputs are followed one by one, so only they can close a cycle.
        let address = if target.starts_with("module.") {
            String::new()
        } else {
            format!("{}{target}", scope.frame.prefix)
        };
        let value = self.within(
            address,
            Link {
                text: print::flat(written),
                place,
            },
            |lifter| {
                if !lifter.trail.iter().any(|seen| seen == target) {
                    lifter.trail.push(target.to_owned());
                }
                // `try` does not catch a failure in what a reference names.
                let outer = std::mem::take(&mut lifter.fold.tolerant);
                let value = lifter.named(target, scope, &need.before(rest));
                lifter.fold.tolerant = outer;
                value
            },
        );
        self.fold.traverse(value, rest)
    }

    /// Runs `lift` with one more link in the chain.
    pub(super) fn within(
        &mut self,
        address: String,
        link: Link,
        lift: impl FnOnce(&mut Self) -> Expr,
    ) -> Expr {
        let cycle = !address.is_empty() && self.stack.iter().any(|(open, _)| *open == address);
        self.stack.push((address, link));
        let value = match () {
            _ if cycle => {
                self.fatal = self.fatal.or(Some(self.refusals.len()));
                self.refuse("it depends on itself; break the cycle")
            }
            _ if self.stack.len() > LONGEST_CHAIN => {
                self.refuse("the chain of references is too long; write the import by hand")
            }
            _ => lift(self),
        };
        self.stack.pop();
        value
    }

    fn named(&mut self, target: &str, scope: &Scope<'m>, need: &Need) -> Expr {
        let module = &scope.frame.directory.module;
        if let Some(why) = module.contested(target) {
            return self.refuse(&why);
        }
        if let Some((source, local)) = target
            .strip_prefix("local.")
            .and_then(|name| module.local(name))
        {
            return self.lift(&local.value, &scope.reading(source), need);
        }
        let Some(item) = module.get(target) else {
            return self.refuse(&format!(
                "it is not declared in {}; declare it",
                module.path
            ));
        };
        match (item.block.kind.as_str(), &scope.frame.call) {
            ("variable", Some((call, caller))) => {
                let argument = call
                    .value(item.block.label(0))
                    .map(|argument| (argument, caller.clone()));
                self.variable(scope, item, argument, need)
            }
            _ => self.instances(item, scope, need),
        }
    }
}
