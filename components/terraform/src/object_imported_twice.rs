//! One id imported to two addresses.

use std::collections::HashMap;

use regraft_sdk::{Finding, Fix, Outcome, Severity};

use crate::arguments::Bodies;
use crate::refactoring::{Import, Target, Tree};

pub const ID: &str = "terraform/object-imported-twice";

pub fn check(tree: &Tree, imports: &[Import], outcome: &mut Outcome) {
    let bodies = Bodies::new(tree);
    let provider = |import: &Import, to: &Target| {
        let own = import
            .block
            .attribute("provider")
            .map(|it| it.source.clone());
        own.or_else(|| Some(bodies.block(to)?.attribute("provider")?.source.clone()))
    };
    // Another module call may have another provider configuration, where the same id is another object.
    let mut first: HashMap<(String, &str, &str), (&Import, &Target)> = HashMap::new();
    for import in imports {
        let mut clash = None;
        for instance in import.instances.iter().flatten() {
            let (to, Some(id)) = (&instance.to, instance.id.as_ref().and_then(|id| id.text()))
            else {
                continue;
            };
            let (earlier, other) = *first
                .entry((to.parent().keyless(), to.kind(), id))
                .or_insert((import, to));
            if clash.is_none() && other != to && provider(import, to) == provider(earlier, other) {
                clash = Some((to, id, earlier, other));
            }
        }
        let Some((to, id, earlier, other)) = clash else {
            continue;
        };
        let message = format!(
            "`{to}` and `{other}` both import `{id}`, so destroying either deletes the other's object"
        );
        let fix = Fix::Manual(
            "Correct one id. If both need the object, let one read it with a data source."
                .to_owned(),
        );
        let finding = Finding::new(ID, Severity::Warning, import.location(), message, fix)
            .about(to.keyless());
        outcome
            .findings
            .push(finding.related(earlier.location(), format!("the import to `{other}`")));
    }
}
