//! Gives a name to each long expression that a root's imports repeat.

use std::collections::{BTreeMap, BTreeSet};

use crate::lift::LiftedImport;
use crate::model::Module;
use crate::syntax::{Expr, Kind, Step, print};

/// Anything shorter reads better in place.
const SHORTEST: usize = 45;

/// When the engine evaluates a part.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Position {
    Always,
    /// In a branch or a loop, so it may fail where it is not reached.
    Sometimes,
    /// Under `try` or `can`, where its failure means something.
    Tested,
}

/// Rewrites the imports, and returns the new locals.
pub fn name_repeats(imports: &mut [&mut LiftedImport], root: &Module) -> Vec<(String, Expr)> {
    let mut seen: BTreeMap<String, (usize, Position, Expr)> = BTreeMap::new();
    let mut count = |expr: &Expr, position: Position| {
        let text = print::flat(expr);
        if text.len() >= SHORTEST {
            let entry = seen.entry(text).or_insert((0, position, expr.clone()));
            (entry.0, entry.1) = (entry.0 + 1, entry.1.min(position));
        }
        None
    };
    imports
        .iter_mut()
        .for_each(|import| rewrite_import(import, &mut count));
    let mut uses: BTreeMap<String, usize> = BTreeMap::new();
    // The largest repeat takes its parts with it, so a part counts only where it stands outside one.
    let mut outermost = |expr: &Expr, _| {
        let text = print::flat(expr);
        seen.get(&text).filter(|(count, ..)| *count > 1)?;
        *uses.entry(text).or_default() += 1;
        Some(expr.clone())
    };
    imports
        .iter_mut()
        .for_each(|import| rewrite_import(import, &mut outermost));
    let mut locals: Vec<(String, Expr)> = Vec::new();
    let mut names: BTreeMap<String, String> = BTreeMap::new();
    let mut taken = BTreeSet::new();
    let mut replace = |expr: &Expr, _| {
        let text = print::flat(expr);
        let (_, position, _) = seen
            .get(&text)
            .filter(|_| uses.get(&text).is_some_and(|uses| *uses > 1))?;
        let name = names.entry(text).or_insert_with(|| {
            let stem = format!("regraft_{}", hint(expr));
            let mut candidates = [stem.clone()]
                .into_iter()
                .chain((2..).map(|number| format!("{stem}_{number}")));
            let name = candidates
                .find(|name| root.local(name).is_none() && taken.insert(name.clone()))
                .unwrap_or(stem);
            // A local is always evaluated.
            locals.push((
                name.clone(),
                if *position == Position::Always {
                    expr.clone()
                } else {
                    Expr::call("try", vec![expr.clone(), Expr::null()])
                },
            ));
            name
        });
        Some(Expr::member("local", name))
    };
    imports
        .iter_mut()
        .for_each(|import| rewrite_import(import, &mut replace));
    locals
}

type Visit<'a> = &'a mut dyn FnMut(&Expr, Position) -> Option<Expr>;

fn rewrite_import(import: &mut LiftedImport, visit: Visit) {
    let position = if import.for_each.is_some() {
        Position::Sometimes
    } else {
        Position::Always
    };
    import.for_each = import
        .for_each
        .as_ref()
        .map(|it| rewrite(it, Position::Always, &["each"], visit));
    import.id = rewrite(&import.id, position, &["each"], visit);
}

/// Offers each part that could stand alone to `visit`, from the outside in, and goes no deeper where that replaces it.
fn rewrite(expr: &Expr, position: Position, bound: &[&str], visit: Visit) -> Expr {
    let computed = !expr.is_literal() && expr.as_reference().is_none();
    let stands_alone =
        position != Position::Tested && computed && !bound.iter().any(|name| expr.mentions(name));
    if let Some(replacement) = stands_alone.then(|| visit(expr, position)).flatten() {
        return replacement;
    }
    let inner: Vec<&str> = match expr.kind() {
        Kind::For(each) => each
            .names()
            .map(String::as_str)
            .chain(bound.iter().copied())
            .collect(),
        _ => bound.to_vec(),
    };
    let mut first = true;
    let kind = expr.kind().map(&mut |child| {
        let is_first = std::mem::take(&mut first);
        let own = match expr.kind() {
            Kind::Call { name, .. } if name == "try" || name == "can" => Position::Tested,
            Kind::For(_) | Kind::Conditional(..) | Kind::Binary(..) if !is_first => {
                Position::Sometimes
            }
            _ => Position::Always,
        };
        rewrite(
            child,
            position.max(own),
            if is_first { bound } else { &inner },
            visit,
        )
    });
    kind.into()
}

/// The first variable or local that it names.
fn hint(expr: &Expr) -> String {
    let mut hint = "value".to_owned();
    expr.any(&mut |part| match part.as_reference() {
        Some(("var" | "local", [Step::Attr(name, _), ..])) => {
            name.clone_into(&mut hint);
            true
        }
        _ => false,
    });
    hint
}
