//! Finds references that 0.11 resolved, and later releases do not.
//!
//! ```hcl
//! "${aws_instance.web.count}"               # becomes length(aws_instance.web)
//! "${data.terraform_remote_state.net.vpc}"  # needs .outputs before .vpc
//! "${terraform.env}"                        # becomes terraform.workspace
//! ```

use regraft_sdk::ExpressionKind;

use crate::legacy::module::{Member, Module, Node, traversal_names};
use crate::legacy::proposal::UpgradeProposal;
use crate::legacy::source::span_of_length;

pub const ID: &str = "terraform/legacy-reference";
pub const PAGE: &str = include_str!("legacy_reference.md");

/// The attributes of `terraform_remote_state` that are not outputs of that state.
const REMOTE_STATE_ATTRIBUTES: [&str; 5] =
    ["backend", "config", "defaults", "outputs", "workspace"];

pub fn check<'a>(module: &Module<'a>, proposals: &mut Vec<UpgradeProposal<'a>>) {
    for node in module.evaluated_nodes() {
        let Some(names) = traversal_names(node.expr) else {
            continue;
        };
        let reference = names.join(".");

        let candidate = if reference == "terraform.env" {
            Some(rename_env(node))
        } else if let Some(resource) = find_resource(module, &reference) {
            check_index(module, node, resource)
        } else {
            check_attribute(module, node, &reference)
        };
        if let Some(proposal) = candidate {
            proposals.push(proposal);
        }
    }
}

/// Removes the `.0` from a reference to a resource that has no `count` or `for_each`.
///
/// For example, `aws_vpc.main.0.id` becomes `aws_vpc.main.id`.
fn check_index<'a>(
    module: &Module,
    node: &Node<'a>,
    resource: &Member,
) -> Option<UpgradeProposal<'a>> {
    let parent = node.parent?;
    if parent.kind != ExpressionKind::Index || !node.is_first_operand() {
        return None;
    }
    if resource.get("count").is_some() || resource.get("for_each").is_some() {
        return None;
    }

    let address = &resource.address;
    // Select the two characters after the address. `.0` and `[0]` both parse as an index, and only
    // the first was 0.11 syntax.
    let index = span_of_length(node.bare_span().start + address.len() as u32, ".0".len());
    let is_zero = parent.children.get(1)?.kind == ExpressionKind::Number(0.0);
    if !is_zero || node.source().slice(index) != ".0" || is_overridden(module, address) {
        return None;
    }

    let message = format!("`{address}` has no `count`, so it takes no index");
    Some(node.error(ID, message).with_replacement(index, ""))
}

/// Checks a reference of the form `ADDRESS.attribute`.
///
/// Inserts `[0]` if the resource has `count`, and `.outputs` before an output of a remote state.
/// For example, `aws_instance.web.id` becomes `aws_instance.web[0].id`.
fn check_attribute<'a>(
    module: &Module,
    node: &Node<'a>,
    reference: &str,
) -> Option<UpgradeProposal<'a>> {
    let (address, attribute) = reference.rsplit_once('.')?;
    let resource = find_resource(module, address)?;
    let at = node.bare_span();
    // The edits below use offsets into `reference`, so the source must be spelled the same.
    if node.source().slice(at) != reference || is_overridden(module, address) {
        return None;
    }
    if attribute == "count" {
        return Some(replace_count(node, resource));
    }

    let is_output = address.starts_with("data.terraform_remote_state.")
        && !REMOTE_STATE_ATTRIBUTES.contains(&attribute);
    let outputs = if is_output { ".outputs" } else { "" };
    let after_address = at.start + address.len() as u32;

    if resource.get("count").is_some() {
        let message = format!("`{address}` has `count`, so it needs an index");
        Some(
            node.error(ID, message)
                .with_insertion(after_address, format!("[0]{outputs}")),
        )
    } else if is_output {
        let message = format!("The outputs of `{address}` now lie under `outputs`");
        Some(
            node.error(ID, message)
                .with_insertion(after_address, outputs),
        )
    } else {
        None
    }
}

/// Returns the resource or the data source at an address.
fn find_resource<'m, 'a>(module: &'m Module<'a>, address: &str) -> Option<&'m Member<'a>> {
    let block = module.declaration(address)?;
    (block.is(&[], "resource") || block.is(&[], "data")).then_some(block)
}

/// Returns whether an override file also declares the block, and so may change its `count`.
fn is_overridden(module: &Module, address: &str) -> bool {
    module
        .members
        .iter()
        .any(|member| member.address == address && member.source.is_override())
}

fn rename_env<'a>(node: &Node<'a>) -> UpgradeProposal<'a> {
    node.error(ID, "`terraform.env` is now `terraform.workspace`")
        .with_replacement(node.bare_span(), "terraform.workspace")
}

/// Replaces `ADDRESS.count` with the number of the resource's instances.
fn replace_count<'a>(node: &Node<'a>, resource: &Member) -> UpgradeProposal<'a> {
    let address = &resource.address;
    let proposal = node.error(ID, format!("`{address}` no longer has a `count` attribute"));

    if resource.get("count").is_none() {
        // A resource without `count` has exactly one instance.
        proposal.with_replacement(node.bare_span(), "1")
    } else if node.member.address == *address {
        // `length(ADDRESS)` inside the resource itself would be a self-reference.
        proposal.manual(
            "A block cannot count itself. Move its `count` to a local, and use that in both \
             places.",
        )
    } else {
        proposal.with_replacement(node.bare_span(), format!("length({address})"))
    }
}
