//! Implements the `resolve` function, which evaluates an expression in a directory.
//!
//! A module can be called with different inputs, so the expression is evaluated once per *call
//! path*: each chain of module calls from a root to the directory.

use std::collections::HashSet;

use super::convert::unknown;
use super::encoded_files::reveal_base64;
use crate::lift;
use crate::model::{CallPath, Directory};
use crate::rules::LANGUAGE;
use crate::rules::wasm::OpenDirectory;
use crate::syntax::{Expr, parse_expr, print};
use crate::trust::Trust;

/// Returns each distinct value that an expression can evaluate to, or one unknown value if it
/// cannot be evaluated.
pub(super) fn resolve(open: &OpenDirectory, source: &str) -> Vec<Expr> {
    let mut values = match (parse_expr(source, 0), open.code()) {
        (Some(expr), _) if expr.is_literal() => vec![expr],
        (Some(expr), Some(directory)) => resolve_per_call_path(open, directory, &expr),
        _ => vec![unknown()],
    };

    let mut seen = HashSet::new();
    values.retain(|value| seen.insert((print::flat(value), value.is_literal())));
    values
}

/// Evaluates an expression once per call path to the directory.
///
/// Only built-in rules receive information derived from files other than Terraform code.
fn resolve_per_call_path(open: &OpenDirectory, directory: &Directory, expr: &Expr) -> Vec<Expr> {
    let model = open.model;
    let is_built_in = open.component().trust == Trust::BuiltIn;
    let mut paths = model.paths_to(directory).unwrap_or_default();
    if paths.is_empty() {
        paths.push(CallPath::starting_at(directory));
    }

    let mut values = Vec::new();
    for path in paths {
        let mut value = lift::resolve(model, &open.view.catalog.identities, &path, expr);
        if is_built_in {
            value = reveal_base64(model, path.top.path(), &value);
        }
        values.push(value);
    }

    // Add the values from variable files, which the upgrade from Terraform 0.11 needs.
    let is_language = is_built_in && open.component().description.name == LANGUAGE;
    if is_language && model.facts.targets.contains_key(LANGUAGE) {
        values.extend(model.legacy_values(directory.path(), expr));
    }
    values
}
