//! Provides the data flow analysis for `paths` and `stored`.
//!
//! A changed value matters most when it is *stored*, meaning that it may be written to the
//! Terraform state. The helpers here decide whether an argument is stored, and trace a reference
//! back to the expressions that define it.

use regraft_sdk::Expr;

use crate::legacy::module::{Member, Module};

/// A map key that identifies an expression by its memory address.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ExprId(*const Expr);

impl ExprId {
    pub fn new(expr: &Expr) -> Self {
        Self(expr)
    }
}

/// Returns whether the value of an argument may be stored in the state or passed to another module.
pub(super) fn is_stored(module: &Module, member: &Member) -> bool {
    match member.top_level.name {
        "module" | "output" => true,
        "resource" => {
            // Find the resource's direct child that contains the member, or is the member itself.
            let outermost_name = member.path.get(1).copied().unwrap_or(member.entry.name);
            // Provisioners and connections are used during an apply, and are not written to the
            // state.
            !matches!(outermost_name, "provisioner" | "connection")
                && !ignores_changes(module, &member.address, outermost_name)
        }
        _ => false,
    }
}

/// Returns whether the `ignore_changes` of the resource at `address` covers an argument.
fn ignores_changes(module: &Module, address: &str, argument: &str) -> bool {
    for list in module.members_at(&["resource", "lifecycle"], "ignore_changes") {
        // Split a list such as `["tags", "ami"]` into its names, whether or not they are quoted.
        let mut words = list
            .value_text()
            .split(['[', ']', ',', '"', ' ', '\n', '\r']);
        // `"*"` is the 0.11 spelling of `all`.
        if list.address == address && words.any(|word| [argument, "*", "all"].contains(&word)) {
            return true;
        }
    }
    false
}

/// Returns the expressions that define the value of a reference.
///
/// For `local.x`, this is the local's value. For an attribute of a data source, these are the
/// arguments that the attribute is computed from.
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

/// Returns the values of the arguments that a data source's `attribute` is computed from.
///
/// Apart from a few well-known data sources, this is the argument with the same name.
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
