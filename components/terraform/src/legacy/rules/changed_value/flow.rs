//! Tells where values come from, and whether an argument's value may reach a state.

use regraft_sdk::Expr;

use crate::legacy::module::{Member, Module};

/// Identifies one expression of the module by its place in memory.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ExprId(*const Expr);

impl ExprId {
    pub fn new(expr: &Expr) -> Self {
        Self(expr)
    }
}

/// Returns whether the value of an argument may reach a state, or another module.
pub(super) fn is_stored(module: &Module, member: &Member) -> bool {
    match member.top_level.name {
        "module" | "output" => true,
        "resource" => {
            // The argument or the nested block of the resource itself that holds the member.
            let outermost = member.path.get(1).copied().unwrap_or(member.entry.name);
            !matches!(outermost, "provisioner" | "connection")
                && !ignores_changes(module, &member.address, outermost)
        }
        _ => false,
    }
}

/// Returns whether the `ignore_changes` of the resource at `address` covers an argument.
fn ignores_changes(module: &Module, address: &str, argument: &str) -> bool {
    for list in module.members_at(&["resource", "lifecycle"], "ignore_changes") {
        let mut words = list
            .value_text()
            .split(['[', ']', ',', '"', ' ', '\n', '\r']);
        if list.address == address && words.any(|word| [argument, "*", "all"].contains(&word)) {
            return true;
        }
    }
    false
}

/// Returns the expressions that give a reference its value: that of a local, or the arguments of a
/// data source that one of its attributes repeats.
pub(super) fn find_definitions<'a>(module: &Module<'a>, reference: &Expr) -> Vec<&'a Expr> {
    match reference.names()[..] {
        ["local", name] => match module.declaration(&format!("local.{name}")) {
            Some(local) => vec![local.entry.value],
            None => Vec::new(),
        },
        ["data", kind, name, attribute] => find_data_arguments(module, kind, name, attribute),
        _ => Vec::new(),
    }
}

fn find_data_arguments<'a>(
    module: &Module<'a>,
    kind: &str,
    name: &str,
    attribute: &str,
) -> Vec<&'a Expr> {
    let address = format!("data.{kind}.{name}");
    let arguments: &[&str] = match (kind, attribute) {
        ("template_file", "rendered") => &["template", "vars"],
        ("template_cloudinit_config", "rendered") => &["part"],
        ("null_data_source", "outputs") => &["inputs"],
        _ => &[attribute],
    };

    let mut values = Vec::new();
    for member in &module.members {
        if member.path.len() == 1
            && member.address == address
            && arguments.contains(&member.entry.name)
        {
            values.push(member.entry.value);
        }
    }
    values
}
