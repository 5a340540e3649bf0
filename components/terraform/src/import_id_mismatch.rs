//! An import whose id names another object than the resource's own arguments do.

use regraft_sdk::{Edit, Expr, ExpressionKind, Finding, Fix, Outcome, Patch, Severity};

use crate::refactoring::{Blocks, Fit, Import, Tree, quoted};
use crate::successors::ID_FORMULAS;

pub const ID: &str = "terraform/import-id-mismatch";

/// Working out one instance's id reads the whole collection, so a larger one would take quadratic time.
const MOST_INSTANCES: usize = 1000;

pub fn check(tree: &Tree, imports: &[Import], outcome: &mut Outcome) {
    for import in imports {
        let Some(formula) = ID_FORMULAS.get(import.to.kind()) else {
            continue;
        };
        let mismatch = import.instances.iter().flatten().find_map(|instance| {
            let declared = tree.declared(&instance.to).ok()?;
            let is_small = declared
                .keys
                .as_ref()
                .is_none_or(|keys| keys.len() <= MOST_INSTANCES);
            if !is_small || !matches!(tree.fit(&instance.to), Fit::Exists | Fit::Maybe) {
                return None;
            }
            let own = tree
                .directory
                .values_at(&instance.to.address(), std::slice::from_ref(formula))
                .pop()?;
            let given = instance
                .id
                .as_ref()
                .filter(|given| contradict(given, &own))?;
            Some((&instance.to, declared, shown(given), own))
        });
        let Some((to, declared, given, own)) = mismatch else {
            continue;
        };
        let at = Blocks::value(import.block, "id");
        let fix = match own.text().filter(|_| import.for_each().is_none()) {
            Some(own) => Patch::new(vec![Edit::replace(at.clone(), quoted(own))])
                .note(format!("It takes the arguments of `{to}` to be right. If the old id was, change those instead."))
                .into(),
            None => Fix::Manual("Build the id from the same values as the resource's arguments.".to_owned()),
        };
        let message = format!(
            "`{to}` imports `{given}`, but its arguments name `{}`, so the plan fails or replaces the imported object",
            shown(&own)
        );
        let finding = Finding::new(ID, Severity::Error, at, message, fix).about(to.keyless());
        outcome
            .findings
            .push(finding.related(declared.location.clone(), "the arguments are here"));
    }
}

/// Whether no values could make two strings equal, going by the text at their starts and ends.
fn contradict(one: &Expr, other: &Expr) -> bool {
    let ends = |id: &Expr| {
        let text = |part: Option<&Expr>| part.and_then(Expr::text).unwrap_or_default().to_owned();
        match &id.kind {
            ExpressionKind::Text(whole) => (whole.clone(), whole.clone()),
            ExpressionKind::Template => (text(id.children.first()), text(id.children.last())),
            _ => (String::new(), String::new()),
        }
    };
    let ((start, end), (other_start, other_end)) = (ends(one), ends(other));
    match (one.text(), other.text()) {
        (Some(one), Some(other)) => one != other,
        _ => {
            !(start.starts_with(&other_start) || other_start.starts_with(&start))
                || !(end.ends_with(&other_end) || other_end.ends_with(&end))
        }
    }
}

fn shown(id: &Expr) -> String {
    id.text().map_or_else(
        || {
            id.children
                .iter()
                .map(|part| part.text().unwrap_or("${...}"))
                .collect()
        },
        str::to_owned,
    )
}
