//! An import to a resource or a module that is not declared.

use regraft_sdk::{Finding, Fix, Outcome, Severity};

use crate::refactoring::{Fit, Import, Key, Target, Tree};

pub const ID: &str = "terraform/import-without-target";

pub fn check(tree: &Tree, imports: &[Import], outcome: &mut Outcome) {
    for import in imports {
        let any = (0..import.to.len()).fold(import.to.clone(), |to: Target, index| {
            to.keyed(index, Key::Any)
        });
        let Fit::Undeclared(step) = tree.fit(&any) else {
            continue;
        };
        let missing = import.to.upto(step + 1).keyless();
        let moved_to = tree
            .trace(&import.shape)
            .into_iter()
            .find(|trail| !trail.moves.is_empty());
        let step = match moved_to {
            Some(trail) => format!(
                "It has moved to `{}`. Import to that, or delete the block if it is applied everywhere.",
                trail.at
            ),
            None => format!(
                "Correct the address, or declare `{missing}`. If the resource is gone, delete the block."
            ),
        };
        let message =
            format!("This import leads to `{missing}`, which is not declared, so the plan fails");
        let finding = Finding::new(
            ID,
            Severity::Error,
            import.location(),
            message,
            Fix::Manual(step),
        );
        outcome.findings.push(finding.about(import.to.keyless()));
    }
}
