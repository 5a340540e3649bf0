//! A `removed` block that does not say whether to destroy.

use regraft_sdk::{Block, Edit, Engine, Finding, Fix, Outcome, Patch, Safety, Severity, Span};

use crate::engine::{Engines, features};
use crate::refactoring::{Removal, Tree};

pub const ID: &str = "terraform/removed-without-destroy";

pub fn check(tree: &Tree, engines: &Engines, outcome: &mut Outcome) {
    for removal in tree
        .blocks()
        .removals
        .iter()
        .filter(|removal| removal.destroy.is_none())
    {
        let (from, at) = (&removal.from, removal.location());
        let only_opentofu = at.path.ends_with(".tofu") || engines.only_run(Engine::Opentofu);
        // Before 1.10, OpenTofu has no other spelling.
        if only_opentofu && engines.may_lack(&features::REMOVED_LIFECYCLE) {
            continue;
        }
        let patch =
            spelt_out(tree, removal).filter(|_| removal.block.child("provisioner").is_none());
        let fix = match patch.map(|edit| Patch::new(vec![edit])) {
            Some(patch) if only_opentofu => patch.safety(Safety::Safe).into(),
            Some(patch) => {
                patch.note(format!("It keeps the object of `{from}`. To destroy it, write `destroy = true`.")).into()
            }
            None => Fix::Manual(
                "Add `lifecycle { destroy = false }` to keep the object, or `destroy = true` to destroy it.".to_owned(),
            ),
        };
        let (severity, result) = match only_opentofu {
            true => (
                Severity::Warning,
                "OpenTofu keeps the object, but Terraform would destroy it",
            ),
            false => (
                Severity::Error,
                "Terraform destroys the object, though OpenTofu would keep it",
            ),
        };
        let message = format!("The `removed` block for `{from}` has no `destroy`: {result}");
        outcome
            .findings
            .push(Finding::new(ID, severity, at, message, fix).about(from.keyless()));
    }
}

/// Adds `destroy = false` on a line of its own before a closing brace.
fn spelt_out(tree: &Tree, removal: &Removal) -> Option<Edit> {
    let text = tree.directory.text(&removal.block.path)?;
    let before_brace = |block: &Block, lines: &[&str]| {
        let before = text.get(..block.span.end.checked_sub(1)? as usize)?;
        let indent = before
            .rsplit('\n')
            .next()
            .filter(|it| it.trim().is_empty())?;
        let start = (before.len() - indent.len()) as u32;
        let indented = |line: &&str| {
            if line.is_empty() {
                "\n".to_owned()
            } else {
                format!("{indent}  {line}\n")
            }
        };
        Some(Edit::replace(
            block.at(Span { start, end: start }),
            lines.iter().map(indented).collect::<String>(),
        ))
    };
    match removal.block.child("lifecycle") {
        Some(lifecycle) => before_brace(lifecycle, &["destroy = false"]),
        None => before_brace(
            &removal.block,
            &["", "lifecycle {", "  destroy = false", "}"],
        ),
    }
}
