//! Finds references that 0.11 resolved, and later releases do not.
//!
//! ```hcl
//! "${aws_instance.web.count}"               # becomes length(aws_instance.web)
//! "${data.terraform_remote_state.net.vpc}"  # needs .outputs before .vpc
//! "${terraform.env}"                        # becomes terraform.workspace
//! ```

use regraft_sdk::ExpressionKind;

use crate::legacy::module::{Member, Module, Node, plain_names};
use crate::legacy::proposal::Proposal;
use crate::legacy::source::span_of_length;

pub const ID: &str = "terraform/legacy-reference";
pub const PAGE: &str = include_str!("legacy_reference.md");

/// The attributes of `terraform_remote_state` that are not outputs of that state.
const REMOTE_STATE_ATTRIBUTES: [&str; 5] =
    ["backend", "config", "defaults", "outputs", "workspace"];

pub fn check<'a>(module: &Module<'a>, proposals: &mut Vec<Proposal<'a>>) {
    for node in module.evaluated_nodes() {
        let Some(names) = plain_names(node.expr) else {
            continue;
        };
        let reference = names.join(".");

        let found = if reference == "terraform.env" {
            Some(rename_env(node))
        } else if let Some(resource) = find_resource(module, &reference) {
            check_index(module, node, resource)
        } else {
            check_attribute(module, node, &reference)
        };
        if let Some(proposal) = found {
            proposals.push(proposal);
        }
    }
}

/// Takes the `.0` off a reference to a resource that has only one instance.
fn check_index<'a>(module: &Module, node: &Node<'a>, resource: &Member) -> Option<Proposal<'a>> {
    let parent = node.parent?;
    if parent.kind != ExpressionKind::Index || !node.is_first_operand() {
        return None;
    }
    if resource.get("count").is_some() || resource.get("for_each").is_some() {
        return None;
    }

    let address = &resource.address;
    let index = span_of_length(node.bare_span().start + address.len() as u32, ".0".len());
    let is_zero = parent.children.get(1)?.kind == ExpressionKind::Number(0.0);
    if !is_zero || node.source().slice(index) != ".0" || is_overridden(module, address) {
        return None;
    }

    let message = format!("`{address}` has no `count`, so it takes no index");
    Some(node.error(ID, message).replacing(index, ""))
}

/// Checks a reference of the form `ADDRESS.attribute`.
fn check_attribute<'a>(module: &Module, node: &Node<'a>, reference: &str) -> Option<Proposal<'a>> {
    let (address, attribute) = reference.rsplit_once('.')?;
    let resource = find_resource(module, address)?;
    let at = node.bare_span();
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
                .inserting(after_address, format!("[0]{outputs}")),
        )
    } else if is_output {
        let message = format!("The outputs of `{address}` now lie under `outputs`");
        Some(node.error(ID, message).inserting(after_address, outputs))
    } else {
        None
    }
}

/// Returns the resource or the data source at an address.
fn find_resource<'m, 'a>(module: &'m Module<'a>, address: &str) -> Option<&'m Member<'a>> {
    let block = module.declaration(address)?;
    (block.is(&[], "resource") || block.is(&[], "data")).then_some(block)
}

/// Returns whether an override file has the block too, and so may add or take away its `count`.
fn is_overridden(module: &Module, address: &str) -> bool {
    let mut members = module.members.iter();
    members.any(|member| member.address == address && member.source.is_override())
}

fn rename_env<'a>(node: &Node<'a>) -> Proposal<'a> {
    node.error(ID, "`terraform.env` is now `terraform.workspace`")
        .replacing(node.bare_span(), "terraform.workspace")
}

/// Replaces `ADDRESS.count` with the number of the resource's instances.
fn replace_count<'a>(node: &Node<'a>, resource: &Member) -> Proposal<'a> {
    let address = &resource.address;
    let proposal = node.error(ID, format!("`{address}` no longer has a `count` attribute"));

    if resource.get("count").is_none() {
        proposal.replacing(node.bare_span(), "1")
    } else if node.member.address == *address {
        proposal.manual(
            "A block cannot count itself. Move its `count` to a local, and use that in both \
             places.",
        )
    } else {
        proposal.replacing(node.bare_span(), format!("length({address})"))
    }
}
