//! Two imports to one instance.

use std::collections::HashMap;

use regraft_sdk::{Edit, Engine, Finding, Fix, Outcome, Patch, Safety, Severity};

use crate::engine::Engines;
use crate::refactoring::{Fit, Import, Target, Tree};

pub const ID: &str = "terraform/duplicate-import";

pub fn check(tree: &Tree, imports: &[Import], engines: &Engines, outcome: &mut Outcome) {
    let mut first: HashMap<&Target, &Import> = HashMap::new();
    for import in imports {
        let mut clash = None;
        for instance in import
            .instances
            .iter()
            .flatten()
            .filter(|instance| instance.to.is_exact())
        {
            match first.get(&instance.to) {
                Some(earlier) => clash = clash.or(Some((&instance.to, *earlier))),
                None => drop(first.insert(&instance.to, import)),
            }
        }
        // A missing key is the cause, where there is one.
        let Some((to, earlier)) =
            clash.filter(|(to, _)| !matches!(tree.fit(to), Fit::WrongKind(..)))
        else {
            continue;
        };
        let both_plain = import.for_each().is_none() && earlier.for_each().is_none();
        let (severity, result) = match both_plain || engines.surely_run(Engine::Opentofu) {
            true => (Severity::Error, "so the plan fails"),
            false => (
                Severity::Warning,
                "so Terraform silently drops one id, and OpenTofu fails",
            ),
        };
        let is_own = std::ptr::eq(import, earlier);
        let fix = match () {
            _ if is_own => Fix::Manual(
                "Give each element an instance of its own, with a key in `to`.".to_owned(),
            ),
            _ if both_plain && same_arguments(import, earlier) && !has_comment(tree, import) => {
                Patch::new(vec![Edit::Remove(import.block.at(import.block.span))])
                    .safety(Safety::State)
                    .into()
            }
            _ => Fix::Manual(
                "Keep the import with the right id, and take this instance out of the other."
                    .to_owned(),
            ),
        };
        let message = format!("`{to}` is imported more than once, {result}");
        let finding =
            Finding::new(ID, severity, import.location(), message, fix).about(to.keyless());
        outcome.findings.push(if is_own {
            finding
        } else {
            finding.related(earlier.location(), "the other import")
        });
    }
}

fn same_arguments(one: &Import, other: &Import) -> bool {
    let source =
        |import: &Import, name: &str| import.block.attribute(name).map(|it| it.source.clone());
    ["id", "identity", "provider"]
        .iter()
        .all(|name| source(one, name) == source(other, name))
}

/// Whether deleting the block would lose a comment.
pub fn has_comment(tree: &Tree, import: &Import) -> bool {
    let (block, text) = (
        import.block,
        tree.directory.text(&import.block.path).unwrap_or_default(),
    );
    let starts = [block.span.start]
        .into_iter()
        .chain(block.attributes.iter().map(|it| it.span.end));
    let ends = block
        .attributes
        .iter()
        .map(|it| it.span.start)
        .chain([block.span.end]);
    starts.zip(ends).any(|(start, end)| {
        text.get(start as usize..end as usize)
            .is_none_or(|gap| gap.contains(['#', '/']))
    })
}
