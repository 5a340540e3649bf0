//! Extracts long expressions that are repeated in a root's generated imports into locals.
//!
//! `migrations_file` calls this before it prints the imports. For example, with `LONG` as a long
//! expression that reads `var.env`:
//!
//! ```text
//! id = "${LONG}/a"   ->   id = "${local.regraft_env}/a"
//! id = "${LONG}/b"   ->   id = "${local.regraft_env}/b"
//! ```
//!
//! There are three passes. The first counts every subexpression. The second counts only occurrences
//! that are not inside a larger repeated expression, since they would be extracted with it. The
//! third replaces the subexpressions that are still repeated.

use std::collections::{BTreeMap, BTreeSet};

use crate::lift::LiftedImport;
use crate::model::Module;
use crate::syntax::{Expr, ExprKind, TraversalStep, print};

/// The minimum printed length of an expression to extract. Shorter ones are more readable inline.
const MIN_HOISTED_LENGTH: usize = 45;

/// The conditions under which Terraform evaluates a subexpression, from most to least certain.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evaluation {
    Always,
    /// In a branch or a loop, so the expression may be invalid in the cases where it is not
    /// reached.
    Sometimes,
    /// Inside `try` or `can`, where an error affects the result.
    Tested,
}

/// A long expression that could be extracted into a local.
struct Candidate {
    occurrences: usize,
    /// The number of occurrences that are not inside a larger repeated expression.
    outermost_occurrences: usize,
    /// The most certain evaluation among its occurrences.
    evaluation: Evaluation,
    /// The name of the local, once it has been declared.
    name: Option<String>,
}

/// The state shared by the three passes.
struct Hoister<'m> {
    root: &'m Module,
    /// The candidates, keyed by their printed text.
    candidates: BTreeMap<String, Candidate>,
    used_names: BTreeSet<String>,
    locals: Vec<(String, Expr)>,
}

/// Rewrites the imports of a root, and returns the name and value of each new local.
pub(super) fn hoist_repeats(
    imports: &mut [&mut LiftedImport],
    root: &Module,
) -> Vec<(String, Expr)> {
    let mut hoister = Hoister {
        root,
        candidates: BTreeMap::new(),
        used_names: BTreeSet::new(),
        locals: Vec::new(),
    };

    rewrite_imports(imports, &mut |part, evaluation| {
        hoister.count(part, evaluation)
    });
    rewrite_imports(imports, &mut |part, _| hoister.count_outermost(part));
    rewrite_imports(imports, &mut |part, _| hoister.replace(part));
    hoister.locals
}

impl Hoister<'_> {
    /// First pass: counts a subexpression. Always returns `None`, so that its children are visited
    /// too.
    fn count(&mut self, part: &Expr, evaluation: Evaluation) -> Option<Expr> {
        let text = print::flat(part);
        if text.len() < MIN_HOISTED_LENGTH {
            return None;
        }

        let candidate = self.candidates.entry(text).or_insert(Candidate {
            occurrences: 0,
            outermost_occurrences: 0,
            evaluation,
            name: None,
        });
        candidate.occurrences += 1;
        // `Evaluation` is ordered from most to least certain, so `min` keeps the more certain.
        candidate.evaluation = candidate.evaluation.min(evaluation);
        None
    }

    /// Second pass: counts a repeated subexpression. Returns it unchanged, so that its children are
    /// skipped.
    fn count_outermost(&mut self, part: &Expr) -> Option<Expr> {
        let candidate = self.candidates.get_mut(&print::flat(part))?;
        if candidate.occurrences < 2 {
            return None;
        }

        candidate.outermost_occurrences += 1;
        Some(part.clone())
    }

    /// Third pass: replaces a repeated subexpression with a reference to a local, which is declared
    /// at the first occurrence.
    fn replace(&mut self, part: &Expr) -> Option<Expr> {
        let candidate = self.candidates.get_mut(&print::flat(part))?;
        if candidate.outermost_occurrences < 2 {
            return None;
        }
        if let Some(name) = &candidate.name {
            return Some(Expr::member("local", name));
        }

        // Wrap a conditionally evaluated expression in `try`. A local is always evaluated, and must
        // not fail in cases where the original was never reached.
        let value = if candidate.evaluation == Evaluation::Always {
            part.clone()
        } else {
            Expr::call("try", vec![part.clone(), Expr::null()])
        };

        let name = choose_name(part, self.root, &mut self.used_names);
        let reference = Expr::member("local", &name);
        candidate.name = Some(name.clone());
        self.locals.push((name, value));
        Some(reference)
    }
}

/// Names a new local after the first variable or local that `value` reads: `regraft_env` for
/// `var.env`, or `regraft_env_2` if that name is taken.
fn choose_name(value: &Expr, root: &Module, used_names: &mut BTreeSet<String>) -> String {
    let subject = first_input_name(value);
    let stem = format!("regraft_{}", subject.as_deref().unwrap_or("value"));

    let mut name = stem.clone();
    let mut number = 1;
    while root.local(&name).is_some() || used_names.contains(&name) {
        number += 1;
        name = format!("{stem}_{number}");
    }

    used_names.insert(name.clone());
    name
}

fn first_input_name(expr: &Expr) -> Option<String> {
    let mut first_name = None;
    // `any` stops at the first part for which the closure returns `true`.
    expr.any(&mut |part| {
        if let Some(("var" | "local", [TraversalStep::Attr(name, _), ..])) = part.as_reference() {
            first_name = Some(name.clone());
        }
        first_name.is_some()
    });
    first_name
}

/// A callback that receives a subexpression, and may return a replacement for it.
type Visitor<'a> = &'a mut dyn FnMut(&Expr, Evaluation) -> Option<Expr>;

fn rewrite_imports(imports: &mut [&mut LiftedImport], visit: Visitor) {
    for import in imports {
        let mut id_evaluation = Evaluation::Always;
        if let Some(collection) = &mut import.for_each {
            *collection = rewrite(collection, Evaluation::Always, &["each"], visit);
            // The id is never evaluated if the collection is empty.
            id_evaluation = Evaluation::Sometimes;
        }
        import.id = rewrite(&import.id, id_evaluation, &["each"], visit);
    }
}

/// Calls `visit` on each subexpression that could be extracted, outermost first, and applies its
/// replacements.
///
/// The children of a replaced expression are not visited. `bound_names` are the names that a local
/// could not refer to, such as `each` and the variables of an enclosing `for`.
fn rewrite(expr: &Expr, evaluation: Evaluation, bound_names: &[&str], visit: Visitor) -> Expr {
    if can_be_hoisted(expr, evaluation, bound_names)
        && let Some(replacement) = visit(expr, evaluation)
    {
        return replacement;
    }

    // The variables of a `for` are in scope in every child except the first, which is the
    // collection.
    let mut inner_names = bound_names.to_vec();
    if let ExprKind::For(comprehension) = expr.kind() {
        inner_names.extend(comprehension.names().map(String::as_str));
    }

    let mut position = 0;
    let rewritten = expr.kind().map(&mut |child| {
        let names = if position == 0 {
            bound_names
        } else {
            &inner_names
        };
        // `max` picks the less certain: a child is never evaluated more surely than its parent.
        let child_evaluation = evaluation.max(evaluation_of_child(expr.kind(), position));
        position += 1;
        rewrite(child, child_evaluation, names, visit)
    });
    rewritten.into()
}

fn can_be_hoisted(expr: &Expr, evaluation: Evaluation, bound_names: &[&str]) -> bool {
    let is_computed = !expr.is_literal() && expr.as_reference().is_none();
    is_computed
        && evaluation != Evaluation::Tested
        && !bound_names.iter().any(|name| expr.mentions(name))
}

/// Returns when an expression of this kind evaluates its child at `position`.
fn evaluation_of_child(parent: &ExprKind, position: usize) -> Evaluation {
    match parent {
        ExprKind::Call { name, .. } if name == "try" || name == "can" => Evaluation::Tested,
        // Only the first child is certain to be evaluated: the collection of a `for`, the condition
        // of `c ? a : b`, or the left side of `a && b`.
        ExprKind::For(_) | ExprKind::Conditional(..) | ExprKind::Binary(..) if position > 0 => {
            Evaluation::Sometimes
        }
        _ => Evaluation::Always,
    }
}
