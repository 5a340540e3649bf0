//! References that 0.11 resolved, and later releases do not.

use regraft_sdk::ExpressionKind as Kind;

use super::change::Change;
use super::module::{Member, Module, Node, plain_names};
use super::source::span;

pub const ID: &str = "terraform/legacy-reference";

const REMOTE_STATE_MEMBERS: [&str; 5] = ["backend", "config", "defaults", "outputs", "workspace"];

pub fn check<'a>(module: &Module<'a>, changes: &mut Vec<Change<'a>>) {
    changes.extend(
        module
            .values()
            .filter_map(|(member, node)| reference(module, member, node)),
    );
}

fn reference<'a>(module: &Module<'a>, member: &Member<'a>, node: &Node<'a>) -> Option<Change<'a>> {
    let (place, names) = (&member.place, plain_names(node.expr)?);
    let (at, written) = (place.source.bare(node.expr.span), names.join("."));
    if written == "terraform.env" {
        let change = place.error(ID, at, "`terraform.env` is now `terraform.workspace`");
        return Some(change.replacing(at, "terraform.workspace"));
    }
    // An override file may add or take away the `count`.
    let overridden = |address: &str| {
        module
            .members
            .iter()
            .any(|it| it.place.address == address && it.place.source.path.ends_with("override.tf"))
    };
    let resource = |address: &str| {
        module
            .declaration(address)
            .filter(|it| it.path.is_empty() && ["resource", "data"].contains(&it.entry.name))
    };
    if let Some(declared) = resource(&written) {
        let index = node.parent.filter(|it| {
            matches!(it.kind, Kind::Index) && std::ptr::eq(&it.children[0], node.expr)
        })?;
        let end = at.start + written.len() as u32;
        let step = span(end, end + 2);
        let single = declared.get("count").or(declared.get("for_each")).is_none();
        let first = matches!(index.children.get(1)?.kind, Kind::Number(0.0))
            && place.source.slice(step) == ".0";
        let message = format!("`{written}` has no `count`, so it takes no index");
        return (single && first && !overridden(&written))
            .then(|| place.error(ID, at, message).replacing(step, ""));
    }
    let (address, attribute) = written.rsplit_once('.')?;
    let declared =
        resource(address).filter(|_| place.source.slice(at) == written && !overridden(address))?;
    let (counted, end) = (
        declared.get("count").is_some(),
        at.start + address.len() as u32,
    );
    if attribute == "count" {
        let change = place.error(
            ID,
            at,
            format!("`{address}` no longer has a `count` attribute"),
        );
        if counted && place.address == address {
            return Some(
                change.manual("A block cannot count itself. Move its `count` to a local, and use that in both places."),
            );
        }
        return Some(change.replacing(
            at,
            if counted {
                format!("length({address})")
            } else {
                "1".to_owned()
            },
        ));
    }
    let is_output = address.starts_with("data.terraform_remote_state.")
        && !REMOTE_STATE_MEMBERS.contains(&attribute);
    let (message, step) = match (counted, is_output) {
        (false, false) => return None,
        (false, true) => (
            format!("The outputs of `{address}` now lie under `outputs`"),
            ".outputs",
        ),
        (true, _) => (
            format!("`{address}` has `count`, so it needs an index"),
            if is_output { "[0].outputs" } else { "[0]" },
        ),
    };
    Some(place.error(ID, at, message).replacing(span(end, end), step))
}
