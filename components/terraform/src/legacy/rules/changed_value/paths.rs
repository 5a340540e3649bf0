//! Checks `path.module` and `path.root`, which were absolute in 0.11 and are relative now.
//!
//! That makes no difference to `file("${path.module}/a")`. It does to an argument that stores the
//! path, so each argument is followed back to the expressions that its text is made of.

use std::collections::BTreeMap;

use regraft_sdk::{Expr, ExpressionKind};

use super::ID;
use super::flow::{ExprId, find_definitions, is_stored};
use crate::legacy::module::{Module, plain_names, starts_from};
use crate::legacy::proposal::Proposal;

/// The functions that pass a path on, so that their result names the same file in either form.
const PASSING_FUNCTIONS: [&str; 9] = [
    "coalesce",
    "concat",
    "element",
    "format",
    "formatlist",
    "join",
    "list",
    "lookup",
    "map",
];

/// What a path is used for, in the order of how much its form matters.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Usage {
    /// It only names a file to read, which either form does.
    Opened,
    /// Its form may matter during a run, as it does to a command that changes directory.
    AtRunTime,
    /// It may reach a state.
    Stored,
}

/// The usage that matters most, for each expression that an argument is made of.
type Usages = BTreeMap<ExprId, Usage>;

pub(super) fn check<'a>(module: &Module<'a>, proposals: &mut Vec<Proposal<'a>>) {
    if module.is_modern
        || !module
            .evaluated_nodes()
            .any(|node| starts_from(node.expr, "path"))
    {
        return;
    }
    let usages = find_usages(module);
    let is_root = module.is_root();

    for node in module.evaluated_nodes() {
        let names = plain_names(node.expr).unwrap_or_default();
        let ["path", name @ ("module" | "root")] = names[..] else {
            continue;
        };
        let usage = usages.get(&ExprId::new(node.expr));
        if node.string.is_none() || matches!(usage, None | Some(Usage::Opened)) {
            continue;
        }

        let message = format!("`path.{name}` was absolute in 0.11, and now it is relative");
        let proposal = node.warning(ID, message);
        // 0.11 reached a called module through a link in `.terraform/modules`, named by a hash.
        if usage == Some(&Usage::Stored) && name == "module" && !is_root {
            proposals.push(proposal.manual(
                "No expression gives the old text, so whatever stores it is updated or replaced. \
                 Put that argument in `ignore_changes`, or accept the change: upgrade with \
                 `--unsafe`, and write `abspath(path.module)`.",
            ));
        } else if module.is_legacy {
            proposals.push(proposal.wrapping(node.bare_span(), "abspath(", ")"));
        }
    }
}

fn find_usages(module: &Module) -> Usages {
    let mut usages = Usages::new();
    for value in module.argument_values() {
        // A local gets its usage from the arguments that refer to it.
        if value.member.top_level.name == "locals" {
            continue;
        }
        let usage = if is_stored(module, &value.member) {
            Usage::Stored
        } else {
            Usage::AtRunTime
        };
        propagate(module, value.expr, usage, &mut usages);
    }
    usages
}

/// Records the usage of a value, and passes it down to all that the value is made of.
fn propagate(module: &Module, value: &Expr, usage: Usage, usages: &mut Usages) {
    let mut pending = vec![(value, usage)];
    while let Some((expr, usage)) = pending.pop() {
        if usages.get(&ExprId::new(expr)) >= Some(&usage) {
            continue;
        }
        usages.insert(ExprId::new(expr), usage);

        for definition in find_definitions(module, expr) {
            pending.push((definition, usage));
        }
        for (index, child) in expr.children.iter().enumerate() {
            pending.push((child, usage_of_child(expr, index, usage)));
        }
    }
}

/// Returns the usage of the child at `index`, in an expression that has `usage` itself.
fn usage_of_child(expr: &Expr, index: usize, usage: Usage) -> Usage {
    match &expr.kind {
        ExpressionKind::Call(name) => match name.as_str() {
            "abspath" => Usage::Opened,
            "basename" if ends_with_file_name(expr) => Usage::Opened,
            // The template is opened, and its variables become part of the result.
            "templatefile" if index == 0 => Usage::Opened,
            "templatefile" => usage,
            name if name.starts_with("file") => Usage::Opened,
            name if PASSING_FUNCTIONS.contains(&name) => usage,
            _ => usage.max(Usage::AtRunTime),
        },
        ExpressionKind::Operation(_) => usage.max(Usage::AtRunTime),
        _ => usage,
    }
}

/// Returns whether a call's argument is a template that ends like `/name`, so that its base name
/// does not depend on what comes before.
fn ends_with_file_name(call: &Expr) -> bool {
    if let Some(path) = call.children.first()
        && path.kind == ExpressionKind::Template
        && let Some(ending) = path.children.last().and_then(Expr::text)
    {
        return ending.trim_end_matches('/').contains('/');
    }
    false
}
