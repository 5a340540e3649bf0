//! Constant-folds *traversals*: sequences of attribute accesses, indexes and splats.
//!
//! Each access is a *step*. Steps are resolved from left to right for as long as the result is
//! statically known, and are pushed into conditionals and loops where that is valid.
//!
//! ```text
//! { name = var.env }.name                      =>  var.env
//! (var.on ? { n = "a" } : { n = "b" }).n       =>  var.on ? "a" : "b"
//! [{ n = "a" }, { n = "b" }][*].n              =>  ["a", "b"]
//! [for i in range(var.copies) : "b-${i}"][2]   =>  "b-2"
//! ```

use super::ConstantFolder;
use super::loops::{ElementwiseLoop, loop_bindings};
use crate::syntax::{Expr, ExprKind, TraversalStep};

impl ConstantFolder<'_> {
    /// Applies `steps` to `base`, resolving as many as possible and appending the rest unchanged.
    pub(in crate::lift) fn traverse(&mut self, base: Expr, steps: &[TraversalStep]) -> Expr {
        let Some((step, rest)) = steps.split_first() else {
            return base;
        };

        if *step == TraversalStep::Splat {
            return match self.fold_splat(&base, rest) {
                Some(items) => items,
                None => append_steps(base, steps),
            };
        }

        let base = self.without_null_check(&base);
        match self.fold_step(&base, step) {
            Some(next) => self.traverse(next, rest),
            None => append_steps(base, steps),
        }
    }

    /// Folds `base[*]`, followed by `steps`.
    fn fold_splat(&mut self, base: &Expr, steps: &[TraversalStep]) -> Option<Expr> {
        let items = match base.kind() {
            // `null[*]` is an empty list.
            ExprKind::Null => Vec::new(),
            // A splat wraps a non-list value in a single-element list.
            ExprKind::Object(_) => vec![base.clone()],
            ExprKind::For(for_expr) if for_expr.key.is_none() => {
                let mut for_expr = for_expr.clone();
                for_expr.value = self.traverse(for_expr.value, steps);
                return Some(ExprKind::For(for_expr).into());
            }
            _ if self.type_of(base).is_keyed() => return None,
            _ => self.known_values(base)?,
        };

        let results = items.into_iter().map(|item| self.traverse(item, steps));
        Some(ExprKind::Tuple(results.collect()).into())
    }

    /// Resolves one attribute access or index on `base`. Returns `None` if it cannot be simplified.
    fn fold_step(&mut self, base: &Expr, step: &TraversalStep) -> Option<Expr> {
        // Sets are excluded because they cannot be indexed: `toset(["a"])["a"]` is an error.
        if let Some(key) = step.key()
            && let Some(elements) = self.known_elements(base)
            && !self.type_of(base).is_set()
        {
            let matching_element = elements
                .into_iter()
                .find(|element| element.key.scalar_text().as_ref() == Some(&key))?;
            return Some(matching_element.value);
        }

        // Stop inside `try`. The rewrites below assume that the access succeeds, which is what
        // `try` tests.
        if self.in_try {
            return None;
        }

        if let ExprKind::Conditional(test, yes, no) = base.kind() {
            let steps = std::slice::from_ref(step);
            let yes = self.traverse(yes.clone(), steps);
            let no = self.traverse(no.clone(), steps);
            return Some(self.fold(ExprKind::Conditional(test.clone(), yes, no)));
        }

        self.fold_step_into_loop(ElementwiseLoop::recognize(base)?, step)
    }

    /// Resolves an index into a loop by evaluating the loop's body for that one key.
    ///
    /// The key is assumed to exist, since the original expression would fail otherwise.
    fn fold_step_into_loop(
        &mut self,
        elementwise: ElementwiseLoop,
        step: &TraversalStep,
    ) -> Option<Expr> {
        let for_expr = elementwise.for_expr;
        let mut key = match step {
            TraversalStep::Index(key) => key.clone(),
            other => Expr::string(other.key()?),
        };

        let value = self.source_element(elementwise, step, &key)?;
        // An object's keys are strings, so `x[1]` reads the key `"1"`.
        if for_expr.key.is_some() {
            key = self.call("tostring", vec![key]);
        }

        Some(self.substitute(&for_expr.value, &loop_bindings(for_expr, key, value)))
    }

    /// Returns the element of a loop's input collection that produces the result at `key`.
    fn source_element(
        &mut self,
        elementwise: ElementwiseLoop,
        step: &TraversalStep,
        key: &Expr,
    ) -> Option<Expr> {
        let for_expr = elementwise.for_expr;
        let source = &for_expr.collection;
        let source_type = self.type_of(source);
        let produces_object = for_expr.key.is_some();

        // In a set and in `range(count)`, each element is its own key.
        let is_own_key = if produces_object {
            source_type.is_set()
        } else {
            matches!(source.as_call_to("range"), Some([_]))
        };
        if is_own_key {
            return Some(key.clone());
        }

        let has_same_keys = if produces_object {
            elementwise.is_conversion || source_type.is_keyed()
        } else {
            source_type.is_sequence()
        };
        if has_same_keys {
            return Some(self.traverse(source.clone(), std::slice::from_ref(step)));
        }

        // Use null as a placeholder if the body never reads the element.
        if produces_object && !for_expr.value.mentions(&for_expr.value_name) {
            return Some(Expr::null());
        }
        None
    }
}

/// Appends steps to an expression without folding them.
///
/// An existing traversal is extended in place, unless it contains a splat. In that case it is
/// nested, because the splat would apply the new steps to each item.
pub(in crate::lift) fn append_steps(base: Expr, steps: &[TraversalStep]) -> Expr {
    match base.kind() {
        ExprKind::Traversal(inner, first_steps) if !first_steps.contains(&TraversalStep::Splat) => {
            ExprKind::Traversal(inner.clone(), [first_steps, steps].concat()).into()
        }
        _ => ExprKind::Traversal(base, steps.to_vec()).into(),
    }
}
