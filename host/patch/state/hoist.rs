//! Moves each long expression that a root's imports repeat into a local.
//!
//! It takes three passes over the imports. The first counts every part. The second counts only
//! the parts that do not lie in a larger repeat, since that takes its parts with it. The third
//! replaces the parts that still repeat.

use std::collections::{BTreeMap, BTreeSet};

use crate::lift::LiftedImport;
use crate::model::Module;
use crate::syntax::{Expr, ExprKind, TraversalStep, print};

/// An expression that is shorter than this reads better in place.
const SHORTEST_HOISTED: usize = 45;

/// When the engine evaluates a part of an expression.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evaluation {
    Always,
    /// In a branch or a loop, so it may fail in the cases where it is not reached.
    Sometimes,
    /// Under `try` or `can`, where its failure means something.
    Tested,
}

/// A long expression that could stand in a local.
struct Candidate {
    occurrences: usize,
    /// The occurrences that lie in no larger repeat.
    outermost_occurrences: usize,
    /// The most certain evaluation among its occurrences.
    evaluation: Evaluation,
    /// The name of its local, once it has one.
    name: Option<String>,
}

struct Hoister<'m> {
    root: &'m Module,
    /// By printed text.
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
    /// Counts a part. Replaces nothing, so that the parts within it are counted too.
    fn count(&mut self, part: &Expr, evaluation: Evaluation) -> Option<Expr> {
        let text = print::flat(part);
        if text.len() < SHORTEST_HOISTED {
            return None;
        }

        let candidate = self.candidates.entry(text).or_insert(Candidate {
            occurrences: 0,
            outermost_occurrences: 0,
            evaluation,
            name: None,
        });
        candidate.occurrences += 1;
        candidate.evaluation = candidate.evaluation.min(evaluation);
        None
    }

    /// Counts a repeated part. Replaces it by itself, so that the parts within it are skipped.
    fn count_outermost(&mut self, part: &Expr) -> Option<Expr> {
        let candidate = self.candidates.get_mut(&print::flat(part))?;
        if candidate.occurrences < 2 {
            return None;
        }

        candidate.outermost_occurrences += 1;
        Some(part.clone())
    }

    /// Replaces a repeated part by a reference to its local, which the first occurrence declares.
    fn replace(&mut self, part: &Expr) -> Option<Expr> {
        let candidate = self.candidates.get_mut(&print::flat(part))?;
        if candidate.outermost_occurrences < 2 {
            return None;
        }
        if let Some(name) = &candidate.name {
            return Some(Expr::member("local", name));
        }

        // A local is always evaluated, so it must not fail where the part was never reached.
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

/// Names a local after the first variable or local that it reads, with a number if that is taken.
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
    let mut first = None;
    expr.any(&mut |part| {
        if let Some(("var" | "local", [TraversalStep::Attr(name, _), ..])) = part.as_reference() {
            first = Some(name.clone());
        }
        first.is_some()
    });
    first
}

/// Looks at a part of an expression, and may return its replacement.
type Visitor<'a> = &'a mut dyn FnMut(&Expr, Evaluation) -> Option<Expr>;

fn rewrite_imports(imports: &mut [&mut LiftedImport], visit: Visitor) {
    for import in imports {
        let mut id_evaluation = Evaluation::Always;
        if let Some(collection) = &mut import.for_each {
            *collection = rewrite(collection, Evaluation::Always, &["each"], visit);
            id_evaluation = Evaluation::Sometimes;
        }
        import.id = rewrite(&import.id, id_evaluation, &["each"], visit);
    }
}

/// Offers each part that could stand alone to `visit`, from the outside in.
///
/// Goes no deeper into a part that is replaced. `bound_names` are the names that exist only here.
fn rewrite(expr: &Expr, evaluation: Evaluation, bound_names: &[&str], visit: Visitor) -> Expr {
    if can_stand_alone(expr, evaluation, bound_names)
        && let Some(replacement) = visit(expr, evaluation)
    {
        return replacement;
    }

    // A `for` binds its names in all of its parts but the first, which is its collection.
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
        let child_evaluation = evaluation.max(evaluation_of_child(expr.kind(), position));
        position += 1;
        rewrite(child, child_evaluation, names, visit)
    });
    rewritten.into()
}

fn can_stand_alone(expr: &Expr, evaluation: Evaluation, bound_names: &[&str]) -> bool {
    let is_computed = !expr.is_literal() && expr.as_reference().is_none();
    is_computed
        && evaluation != Evaluation::Tested
        && !bound_names.iter().any(|name| expr.mentions(name))
}

/// Returns when an expression of this kind evaluates its child at `position`.
fn evaluation_of_child(parent: &ExprKind, position: usize) -> Evaluation {
    match parent {
        ExprKind::Call { name, .. } if name == "try" || name == "can" => Evaluation::Tested,
        ExprKind::For(_) | ExprKind::Conditional(..) | ExprKind::Binary(..) if position > 0 => {
            Evaluation::Sometimes
        }
        _ => Evaluation::Always,
    }
}
