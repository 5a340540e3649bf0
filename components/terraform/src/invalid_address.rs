//! An address that the engines reject as they load the code.

use regraft_sdk::{Block, Edit, Finding, Fix, Outcome, Patch, Safety, Severity};

use crate::refactoring::{Blocks, Key, Target, Tree};

pub const ID: &str = "terraform/invalid-address";

pub fn check(tree: &Tree, outcome: &mut Outcome) {
    for block in &tree.blocks().all {
        let names: &[&str] = match block.kind.as_str() {
            "moved" => &["from", "to"],
            "removed" => &["from"],
            _ => &["to"],
        };
        for name in names {
            let Some((message, fix)) = fault(block, name) else {
                continue;
            };
            outcome.findings.push(Finding::new(
                ID,
                Severity::Error,
                Blocks::value(block, name),
                message,
                fix,
            ));
        }
    }
}

fn fault(block: &Block, name: &str) -> Option<(String, Fix)> {
    let kind = block.kind.as_str();
    let manual = |message: String, step: &str| Some((message, Fix::Manual(step.to_owned())));
    let Some(source) = block.attribute(name).map(|it| it.source.as_str()) else {
        return manual(
            format!("This `{kind}` block has no `{name}`"),
            "Give it an address, or delete the block.",
        );
    };
    let Some(target) = Target::parse(source) else {
        let inside = source.strip_prefix('"')?.strip_suffix('"')?;
        let inside = inside
            .strip_prefix("${")
            .and_then(|it| it.strip_suffix('}'))
            .unwrap_or(inside);
        let message =
            format!("The `{name}` of this `{kind}` block is a string, and must be a bare address");
        return match Target::parse(&inside.replace("\\\"", "\"")).filter(Target::is_exact) {
            Some(target) => {
                let edit = Edit::replace(Blocks::value(block, name), target.to_string());
                Some((message, Patch::new(vec![edit]).safety(Safety::State).into()))
            }
            None => manual(message, "Write the address without quotes."),
        };
    };
    match kind {
        "moved" if !target.is_exact() => manual(
            format!("`{target}` has a computed key, and a `moved` block takes only constants"),
            "Write one `moved` block for each key.",
        ),
        "moved" if name == "to" && Blocks::address(block, "from")?.is_call() != target.is_call() => manual(
            "This block moves between a resource and a module call, and both ends must be of one kind".to_owned(),
            "To move a resource into or out of a module, name it in full, as in `module.NAME.TYPE.NAME`.",
        ),
        "removed" if target.0.iter().any(|step| step.key != Key::None) => manual(
            format!("`{target}` has an instance key, and a `removed` block takes none"),
            "Drop the key to remove every instance. To remove one, give it a name of its own with `moved`, and remove that.",
        ),
        "removed" | "import" if target.is_data() => manual(
            format!("`{target}` is a data source, and `{kind}` is only for managed resources"),
            "Delete the block.",
        ),
        "import" if target.is_call() => manual(
            format!("`{target}` is a module call, and an import needs a resource"),
            "Write one `import` for each resource in the module.",
        ),
        _ => None,
    }
}
