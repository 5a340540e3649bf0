//! Finds an import whose target resource, or a module call in its address, is not declared. Such an
//! import fails the plan.
//!
//! ```hcl
//! resource "aws_instance" "web" {}
//!
//! import {
//!   to = aws_instance.wbe
//!   id = "i-1"
//! }
//! ```

use regraft_sdk::address::Key;
use regraft_sdk::{Finding, Fix, Severity};

use crate::support::context::RuleContext;
use crate::support::imports::Import;
use crate::support::tree::{ModuleTree, Resolution};

pub const ID: &str = "terraform/import-without-target";
pub const PAGE: &str = include_str!("import_without_target.md");

pub fn check(context: &RuleContext, findings: &mut Vec<Finding>) {
    let tree = context.tree();
    for import in context.imports() {
        // Replace the keys with wildcards to check only the names. `import-key-mismatch` checks the
        // keys.
        let any_instance = import.to.with_all_keys(&Key::Any);
        let Resolution::Undeclared { index } = tree.resolve(&any_instance) else {
            continue;
        };

        let missing = import.to.through(index).keyless();
        let fix = Fix::Manual(advice(tree, import, &missing));
        let finding = Finding::new(
            ID,
            Severity::Error,
            import.location(),
            message(&missing),
            fix,
        );
        findings.push(finding.about(import.to.keyless()));
    }
}

fn message(missing: &str) -> String {
    format!("This import leads to `{missing}`, which is not declared, so the plan fails")
}

/// Returns instructions for fixing the import. If a `moved` block has renamed the target, they
/// include its new address.
fn advice(tree: &ModuleTree, import: &Import, missing: &str) -> String {
    let chains = tree.follow_moves(&import.pattern);
    match chains.iter().find(|chain| !chain.moves.is_empty()) {
        Some(chain) => format!(
            "It has moved to `{}`. Import to that, or delete the block if it is applied \
             everywhere.",
            chain.end
        ),
        None => format!(
            "Correct the address, or declare `{missing}`. If the resource is gone, delete the \
             block."
        ),
    }
}
