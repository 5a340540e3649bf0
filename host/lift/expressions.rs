//! Implements the recursive traversal that *lifts* an expression, that is, rewrites it so that it
//! is valid in the root module.
//!
//! Each method takes a [`Need`], which specifies the parts of the result that the caller reads. The
//! other parts are *pruned*, so it does not matter whether they could be lifted.
//!
//! A list must keep its length, so a pruned item is replaced by null:
//!
//! ```text
//! [var.first, var.second][1]  =>  [null, "b"][1]  =>  "b"     (the call sets `second = "b"`)
//! ```

use hcl::expr::BinaryOperator;

use super::lifter::Lifter;
use super::need::Need;
use super::references::Reference;
use super::scope::LexicalScope;
use super::{fold, marker, properties};
use crate::syntax::{Expr, ExprKind, For, TraversalStep};
use crate::workspace::Obstacle;

impl<'m> Lifter<'m> {
    /// Rewrites an expression so that it is valid in the root module, pruning the parts that `need`
    /// does not read.
    pub(super) fn lift(&mut self, expr: &Expr, scope: &LexicalScope<'m>, need: &Need) -> Expr {
        if self.is_aborted() {
            return Expr::null();
        }

        // Inside `try`, do not prune a collection that may fail. An error in an unread element
        // still makes `try` move on to its next argument.
        let is_collection = matches!(
            expr.kind(),
            ExprKind::Tuple(_) | ExprKind::Object(_) | ExprKind::For(_)
        );
        if is_collection && self.folder.in_try && !fold::never_fails(expr) {
            let lifted = self.lift_node(expr, scope, &Need::whole());
            if lifted.is_literal() {
                return lifted;
            }
            return Expr::call(marker::ALL_OR_NOTHING, vec![lifted]);
        }

        self.lift_node(expr, scope, need)
    }

    /// Lifts an expression if `need` is `Some`, and otherwise returns null as a placeholder.
    pub(super) fn lift_if_read(
        &mut self,
        expr: &Expr,
        scope: &LexicalScope<'m>,
        need: Option<Need>,
    ) -> Expr {
        match need {
            Some(need) => self.lift(expr, scope, &need),
            None => Expr::null(),
        }
    }

    fn lift_whole(&mut self, expr: &Expr, scope: &LexicalScope<'m>) -> Expr {
        self.lift(expr, scope, &Need::whole())
    }

    /// Lifts the children of a node, and then simplifies the node.
    fn lift_node(&mut self, expr: &Expr, scope: &LexicalScope<'m>, need: &Need) -> Expr {
        let lifted = match expr.kind() {
            ExprKind::Name(..) => return self.lift_traversal(expr, expr, &[], scope, need),
            ExprKind::Traversal(base, steps) => {
                return self.lift_traversal(expr, base, steps, scope, need);
            }
            ExprKind::Opaque(_) => {
                return self.refuse(Obstacle::new("its value is not known", "write it out"));
            }
            ExprKind::Tuple(items) => self.lift_tuple(items, scope, need),
            ExprKind::Object(entries) => self.lift_object(entries, scope, need),
            ExprKind::Call { name, args, expand } => {
                if let Some(reason) = find_call_obstacle(name, scope) {
                    return self.refuse(reason);
                }
                ExprKind::Call {
                    name: name.clone(),
                    args: self.lift_arguments(name, args, *expand, scope, need),
                    expand: *expand,
                }
            }
            ExprKind::Binary(
                operator @ (BinaryOperator::Eq | BinaryOperator::NotEq),
                left,
                right,
            ) if left.is_null() || right.is_null() => {
                // Lift as little as possible, because a null check reads none of the value's
                // contents.
                let left = self.lift(left, scope, &Need::default());
                let right = self.lift(right, scope, &Need::default());
                ExprKind::Binary(*operator, left, right)
            }
            ExprKind::Conditional(test, yes, no) => {
                self.lift_conditional(test, yes, no, scope, need)
            }
            ExprKind::For(for_expr) => self.lift_for(for_expr, scope, need).into(),
            other => other.map(&mut |child| self.lift_whole(child, scope)),
        };

        self.folder.fold(lifted)
    }

    /// Lifts a traversal such as `var.tags["Name"]`. `original` is the whole expression, which
    /// consists of `base` followed by `steps`.
    fn lift_traversal(
        &mut self,
        original: &Expr,
        base: &Expr,
        steps: &[TraversalStep],
        scope: &LexicalScope<'m>,
        need: &Need,
    ) -> Expr {
        let mut lifted_steps = Vec::with_capacity(steps.len());
        for step in steps {
            lifted_steps.push(match step {
                TraversalStep::Index(key) => TraversalStep::Index(self.lift_whole(key, scope)),
                other => other.clone(),
            });
        }

        if let ExprKind::Name(first, _) = base.kind() {
            let reference = Reference {
                first,
                steps: &lifted_steps,
                original,
            };
            return self.lift_reference(reference, scope, need);
        }

        let base = self.lift(base, scope, &need.for_base(&lifted_steps));
        self.folder.fold(ExprKind::Traversal(base, lifted_steps))
    }

    fn lift_tuple(&mut self, items: &[Expr], scope: &LexicalScope<'m>, need: &Need) -> ExprKind {
        let mut lifted = Vec::with_capacity(items.len());
        for (index, item) in items.iter().enumerate() {
            lifted.push(self.lift_if_read(item, scope, need.for_item(Some(index))));
        }
        ExprKind::Tuple(lifted)
    }

    /// Lifts an object, and drops each entry of which neither the key nor the value is read.
    fn lift_object(
        &mut self,
        entries: &[(Expr, Expr)],
        scope: &LexicalScope<'m>,
        need: &Need,
    ) -> ExprKind {
        let mut lifted = Vec::new();
        for (key, value) in entries {
            let key = self.lift_whole(key, scope);
            let value_need = need.for_value(key.scalar_text().as_deref());
            if value_need.is_none() && !need.keys {
                continue;
            }

            let value = self.lift_if_read(value, scope, value_need);
            lifted.push((fold::scalar_to_string(key), value));
        }
        ExprKind::Object(lifted)
    }

    /// Lifts the arguments of a function call. `expand` is true if the last one is followed by
    /// `...`.
    fn lift_arguments(
        &mut self,
        function: &str,
        args: &[Expr],
        expand: bool,
        scope: &LexicalScope<'m>,
        need: &Need,
    ) -> Vec<Expr> {
        let was_in_try = self.folder.in_try;
        self.folder.in_try |= fold::catches_errors(function);

        let mut lifted = Vec::with_capacity(args.len());
        for (position, arg) in args.iter().enumerate() {
            // `lookup(map, "key", ...)` with a literal key reads only that entry of the map.
            let mut arg_need = match (function, position, args.get(1).and_then(Expr::as_str)) {
                ("lookup", 0, Some(key)) => Need::field(key.to_owned(), need.clone()),
                _ => need.for_argument(function, position),
            };

            // An expanded list supplies this argument and all later ones, so combine their needs.
            if expand && position + 1 == args.len() {
                let later_need = need.for_argument(function, position + 1);
                arg_need = Need::each(Some(arg_need.union(later_need)));
            }
            lifted.push(self.lift(arg, scope, &arg_need));
        }

        self.folder.in_try = was_in_try;
        lifted
    }

    /// Lifts `test ? yes : no`.
    fn lift_conditional(
        &mut self,
        test: &Expr,
        yes: &Expr,
        no: &Expr,
        scope: &LexicalScope<'m>,
        need: &Need,
    ) -> ExprKind {
        let test = self.lift_whole(test, scope);
        let pruned_yes = self.lift(yes, scope, need);
        let pruned_no = self.lift(no, scope, need);

        // Both branches must have the same type, which pruning can break. In that case, use the
        // unpruned branches, provided that they can be lifted completely.
        if !need.whole && test.as_bool().is_none() && self.types_may_differ(&pruned_yes, &pruned_no)
        {
            let whole_yes = self.lift_whole(yes, scope);
            let whole_no = self.lift_whole(no, scope);
            if !marker::has_unliftable_part(&whole_yes) && !marker::has_unliftable_part(&whole_no) {
                return ExprKind::Conditional(test, whole_yes, whole_no);
            }
        }

        ExprKind::Conditional(test, pruned_yes, pruned_no)
    }

    /// Returns whether pruning may have left the two branches of a conditional with different
    /// types.
    fn types_may_differ(&self, yes: &Expr, no: &Expr) -> bool {
        // Null and an empty collection take the type of the other branch.
        for branch in [yes, no] {
            if branch.is_null() || self.folder.is_known_empty(branch) {
                return false;
            }
        }
        may_be_pruned(yes) || may_be_pruned(no)
    }

    /// Lifts a `for` expression, renaming its loop variables to unique symbols such as `key#3`.
    fn lift_for(&mut self, for_expr: &For, scope: &LexicalScope<'m>, need: &Need) -> For {
        let mut body_scope = scope.clone();
        let mut key_name = None;
        if let Some(source_name) = &for_expr.key_name {
            let symbol = self.new_symbol(source_name);
            body_scope.bind(source_name, &symbol);
            key_name = Some(symbol);
        }
        let value_name = self.new_symbol(&for_expr.value_name);
        body_scope.bind(&for_expr.value_name, &value_name);

        // Lift the body first, because it determines which parts of the collection are read.
        let value = self.lift_if_read(&for_expr.value, &body_scope, body_need(for_expr, need));
        let key = for_expr
            .key
            .as_ref()
            .map(|key| self.lift_whole(key, &body_scope));
        let condition = for_expr
            .condition
            .as_ref()
            .map(|test| self.lift_whole(test, &body_scope));

        // Lifting the body recorded which parts of the loop variable it reads.
        let element_need = self.symbol_needs.remove(&value_name);
        let collection = self.lift(&for_expr.collection, scope, &Need::each(element_need));

        For {
            key_name,
            value_name,
            collection,
            key,
            value,
            condition,
            grouping: for_expr.grouping,
        }
    }
}

/// Returns the reason why a call to `function` cannot be moved to the root module, if any.
fn find_call_obstacle(function: &str, scope: &LexicalScope) -> Option<Obstacle> {
    if properties::IMPURE_FUNCTIONS.contains(&function) {
        return Some(properties::impure_function_obstacle(function));
    }

    // A function such as `provider::aws::arn_parse` works only in a module that requires its
    // provider.
    if function.contains("::") && !scope.is_root() {
        return Some(Obstacle::new(
            format!("`{function}` is a function of a provider that the root may not have"),
            "pass its result in from the root",
        ));
    }
    None
}

/// Returns which parts of a `for` expression's body are read, given the `need` for its result.
fn body_need(for_expr: &For, need: &Need) -> Option<Need> {
    if for_expr.key.is_none() {
        return need.for_item(None);
    }

    let value_need = need.for_value(None)?;
    // With `k => v...`, each value of the result is a list, and the body is one of its items.
    if for_expr.grouping {
        value_need.for_item(None)
    } else {
        Some(value_need)
    }
}

/// Returns whether a lifted value contains an object or a null, either of which may result from
/// pruning.
fn may_be_pruned(lifted: &Expr) -> bool {
    lifted.any(&mut |part| matches!(part.kind(), ExprKind::Object(_) | ExprKind::Null))
}
