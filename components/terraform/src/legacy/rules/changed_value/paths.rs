//! Checks `path.module` and `path.root`, which were absolute in 0.11 and are relative now.
//!
//! The change is harmless if the path is only used to read a file, but it changes the value of an
//! argument that stores the path. This check traces each argument back to the expressions it is
//! built from, and wraps the affected paths in `abspath`.
//!
//! ```hcl
//! content  = "${file("${path.module}/a")}"  # not reported: the same file is read
//! filename = "${path.root}/a"               # becomes "${abspath(path.root)}/a"
//! ```

use std::collections::BTreeMap;

use regraft_sdk::{Expr, ExpressionKind};

use super::ID;
use super::flow::{ExprId, find_definitions, is_stored};
use crate::legacy::detect::Dialect;
use crate::legacy::module::{Module, is_traversal_from, traversal_names};
use crate::legacy::proposal::UpgradeProposal;

/// The functions that copy a path into their result, which then names the same file whether the
/// path is absolute or relative.
const PATH_PRESERVING_FUNCTIONS: [&str; 9] = [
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

/// How a path is used. The variants are ordered by how much it matters that the path is now
/// relative, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Usage {
    /// The result is the same for an absolute and a relative path, as in `file(path)` or
    /// `abspath(path)`.
    Unaffected,
    /// The path is not stored, but may affect a run, as in a command that changes directory.
    AtRunTime,
    /// The path may be stored in the state, where a change causes an update or a replacement.
    Stored,
}

/// The most significant usage of each expression that contributes to an argument.
type Usages = BTreeMap<ExprId, Usage>;

/// Reports each `path.module` and `path.root` whose change to a relative path has an effect.
pub(super) fn check<'a>(module: &Module<'a>, proposals: &mut Vec<UpgradeProposal<'a>>) {
    // Modern code already runs with relative paths.
    if module.dialect == Dialect::Modern {
        return;
    }
    let uses_path = module
        .evaluated_nodes()
        .any(|node| is_traversal_from(node.expr, "path"));
    if !uses_path {
        return;
    }

    let usages = find_usages(module);
    let is_root = module.is_root();

    for node in module.evaluated_nodes() {
        let names = traversal_names(node.expr).unwrap_or_default();
        let ["path", name @ ("module" | "root")] = names[..] else {
            continue;
        };
        // 0.11 allowed references only inside `"${ }"`, so one outside a string was written for a
        // later release and already expects a relative path.
        if node.enclosing_string.is_none() {
            continue;
        }
        let usage = usages.get(&ExprId::new(node.expr));
        if matches!(usage, None | Some(Usage::Unaffected)) {
            continue;
        }

        let message = format!("`path.{name}` was absolute in 0.11, and now it is relative");
        let proposal = node.warning(ID, message);
        // In 0.11, a child module's path was a link in `.terraform/modules` that was named by a
        // hash. `abspath` cannot reproduce that value, so the user has to decide.
        if usage == Some(&Usage::Stored) && name == "module" && !is_root {
            proposals.push(proposal.manual(
                "No expression gives the old text, so whatever stores it is updated or replaced. \
                 Put that argument in `ignore_changes`, or accept the change: upgrade with \
                 `--unsafe`, and write `abspath(path.module)`.",
            ));
        } else if module.dialect == Dialect::Legacy {
            // Patch only code that is known to be legacy. If the dialect is undetermined, the
            // relative path may already have been applied.
            proposals.push(proposal.with_text_around(node.bare_span(), "abspath(", ")"));
        }
    }
}

/// Determines the usage of every expression that contributes to an argument.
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

/// Records `usage` for a value, and propagates it to the value's subexpressions and to the
/// definitions that they refer to.
fn propagate(module: &Module, value: &Expr, usage: Usage, usages: &mut Usages) {
    let mut pending = vec![(value, usage)];
    while let Some((expr, usage)) = pending.pop() {
        // Skip an expression that already has an equal or more significant usage. This also ends
        // cycles between locals.
        if let Some(&recorded_usage) = usages.get(&ExprId::new(expr))
            && recorded_usage >= usage
        {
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

/// Returns the usage of the child at `index`, given the `usage` of its parent `expr`.
fn usage_of_child(expr: &Expr, index: usize, usage: Usage) -> Usage {
    match &expr.kind {
        ExpressionKind::Call(name) => match name.as_str() {
            "abspath" => Usage::Unaffected,
            "basename" if ends_with_file_name(expr) => Usage::Unaffected,
            // The first argument is only read as a file. The variables become part of the result.
            "templatefile" if index == 0 => Usage::Unaffected,
            "templatefile" => usage,
            // `file`, `filemd5` and similar functions depend only on which file the path names.
            name if name.starts_with("file") => Usage::Unaffected,
            name if PATH_PRESERVING_FUNCTIONS.contains(&name) => usage,
            // Any other function may depend on the text of the path.
            _ => usage.max(Usage::AtRunTime),
        },
        ExpressionKind::Operation(_) => usage.max(Usage::AtRunTime),
        _ => usage,
    }
}

/// Returns whether a call's first argument is a template that ends in a literal file name.
///
/// For example, `basename("${path.module}/a.zip")` is `a.zip` for any value of `path.module`.
fn ends_with_file_name(call: &Expr) -> bool {
    if let Some(path) = call.children.first()
        && path.kind == ExpressionKind::Template
        && let Some(literal_suffix) = path.children.last().and_then(Expr::text)
    {
        // Without a `/`, as in `"${path.module}.zip"`, the directory is part of the base name.
        return literal_suffix.trim_end_matches('/').contains('/');
    }
    false
}
