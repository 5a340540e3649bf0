//! An import that always runs, to a resource that a condition can switch off.

use regraft_sdk::{
    Edit, Expr, ExpressionKind, Finding, Fix, Outcome, Patch, Safety, Severity, Span,
};

use crate::arguments::Bodies;
use crate::refactoring::{Fit, Import, Key, Target, Tree};

pub const ID: &str = "terraform/unguarded-import";

pub fn check(tree: &Tree, imports: &[Import], outcome: &mut Outcome) {
    let bodies = Bodies::new(tree);
    for import in imports {
        // A `for_each` that is not constant may be the guard.
        let Some(to) = import
            .instances
            .iter()
            .flatten()
            .map(|instance| &instance.to)
            .next()
        else {
            continue;
        };
        if !matches!(tree.fit(to), Fit::Maybe) {
            continue;
        }
        let steps = (1..=to.len()).map(|length| to.upto(length));
        let switched: Vec<Target> = steps
            .filter(|step| tree.repetition(step).is_some_and(|it| can_be_off(&it)))
            .collect();
        let Some((step, Ok(declared))) = switched.first().map(|step| (step, tree.declared(step)))
        else {
            continue;
        };
        let guard = (switched.len() == 1 && step.len() == 1)
            .then(|| guard(tree, &bodies, import, step))
            .flatten();
        let fix = guard.map_or_else(
            || {
                Fix::Manual(
                    "Give the import a `for_each` that is empty under the same condition."
                        .to_owned(),
                )
            },
            |edit| Patch::new(vec![edit]).safety(Safety::State).into(),
        );
        let name = step.keyless();
        let message = format!(
            "The import to `{}` always runs, so the plan fails wherever `{name}` is switched off",
            import.to
        );
        let finding = Finding::new(ID, Severity::Warning, import.location(), message, fix)
            .about(to.keyless());
        outcome.findings.push(finding.related(
            declared.location.clone(),
            format!("`{name}` is conditional"),
        ));
    }
}

fn can_be_off(repetition: &Expr) -> bool {
    match &repetition.kind {
        ExpressionKind::Conditional => repetition.children.iter().skip(1).any(gives_none),
        _ => repetition.calls("toset") && repetition.children.iter().any(can_be_off),
    }
}

fn gives_none(branch: &Expr) -> bool {
    let converts = branch.calls("toset") || branch.calls("tomap");
    Key::of_value(branch) == Some(Key::Number(0))
        || branch.is_empty()
        || (converts && branch.children.iter().all(gives_none))
}

/// A `for_each` with the condition of a block in this directory. It is a tuple, since OpenTofu takes no list.
fn guard(tree: &Tree, bodies: &Bodies, import: &Import, step: &Target) -> Option<Edit> {
    let block = bodies.block(step).filter(|_| import.for_each().is_none())?;
    let written = tree.directory.written(
        &block,
        block
            .attribute("count")
            .or_else(|| block.attribute("for_each"))?,
    )?;
    let ([test, yes, no], ExpressionKind::Conditional) = (&written.children[..], &written.kind)
    else {
        return None;
    };
    let text = tree.directory.text(&block.path)?;
    let test = text
        .get(test.span.range())
        .filter(|it| !it.contains('\n'))?;
    let condition = match (gives_none(yes), gives_none(no)) {
        (false, true) => test.to_owned(),
        (true, false) => format!("!({test})"),
        _ => return None,
    };
    let first = import.block.attributes.first()?.span.start;
    let own = tree.directory.text(&import.block.path)?;
    let before = own.get(..first as usize)?;
    let indent = before
        .rsplit('\n')
        .next()
        .filter(|it| it.trim().is_empty())?;
    // Right after the brace, so that a comment stays with the argument that it is about.
    let start = import.block.header.end
        + before
            .get(import.block.header.end as usize..)?
            .find(['\r', '\n'])? as u32;
    let line = format!("\n{indent}for_each = [for i in [0] : i if {condition}]\n");
    Some(Edit::replace(
        import.block.at(Span { start, end: start }),
        line,
    ))
}
