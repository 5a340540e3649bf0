//! Works out what an expression comes to in a directory, for each way that a root reaches that.

use std::collections::HashSet;

use super::convert::unknown;
use super::encoded_files::reveal_base64;
use crate::lift;
use crate::model::{CallPath, Directory};
use crate::rules::LANGUAGE;
use crate::rules::wasm::OpenDirectory;
use crate::syntax::{Expr, parse_expr, print};
use crate::trust::Trust;

/// Returns each distinct value of some HCL. What cannot be worked out is one unknown value.
pub(super) fn resolve(open: &OpenDirectory, source: &str) -> Vec<Expr> {
    let mut values = match (parse_expr(source, 0), open.code()) {
        (Some(expr), _) if expr.is_literal() => vec![expr],
        (Some(expr), Some(directory)) => on_each_call_path(open, directory, &expr),
        _ => vec![unknown()],
    };

    let mut seen = HashSet::new();
    values.retain(|value| seen.insert((print::flat(value), value.is_literal())));
    values
}

/// Only a built-in rule learns of the files that are not code.
fn on_each_call_path(open: &OpenDirectory, directory: &Directory, expr: &Expr) -> Vec<Expr> {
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

    // The upgrade from 0.11 must know the values that variable files give too.
    let is_language = is_built_in && open.component().description.name == LANGUAGE;
    if is_language && model.facts.targets.contains_key(LANGUAGE) {
        values.extend(model.legacy_values(directory.path(), expr));
    }
    values
}
