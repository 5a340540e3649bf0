//! Implements the functions with which a rule lists, searches and parses a directory's files.
//!
//! `directory` delegates to this module. Results are limited to the files that the calling
//! component may access.

use super::expressions::flatten;
use crate::model::{Place, Role};
use crate::rules::VisibleFile;
use crate::rules::wasm::OpenDirectory;
use crate::rules::wit::model as wire;
use crate::rules::wit::syntax::ExpressionNode;
use crate::syntax::{self, parse_expr, parse_legacy};
use crate::trust::Trust;
use crate::workspace::File;

/// Lists the files, each with its syntax error.
pub(super) fn list(open: &OpenDirectory) -> Vec<wire::File> {
    let mut files = open.view.files(open.model, open.component, open.path);

    // Also list variable files for built-in rules, so that they can report syntax errors. The
    // content of those files is never exposed.
    if let Some(directory) = open.code()
        && open.component().trust == Trust::BuiltIn
    {
        for source in directory.module.with_role(Role::Values) {
            files.push(VisibleFile {
                path: &source.path,
                file: &source.file,
            });
        }
    }

    let mut listed = Vec::new();
    for VisibleFile { path, file } in files {
        listed.push(wire::File {
            path: path.to_owned(),
            error: syntax_error(path, file),
        });
    }
    listed
}

/// Lists the paths of the files that contain any of `texts`.
pub(super) fn containing_any(
    open: &OpenDirectory,
    texts: &[String],
) -> anyhow::Result<Vec<String>> {
    open.view
        .files_with(open.model, open.component, open.path, texts)
}

/// Parses a file into a single object expression, falling back to Terraform 0.11 syntax if it is
/// not valid HCL 2.
pub(super) fn outline(open: &OpenDirectory, path: &str) -> Option<Vec<ExpressionNode>> {
    if Role::from_path(path).is_none() || path.ends_with(".json") {
        return None;
    }
    let text = open.text(path)?;
    let tree = match open.model.tree.get(path)?.parsed()? {
        Ok(body) => syntax::outline(body, text),
        Err(error) if error.is_limit => return None,
        Err(_) => parse_legacy(text)?,
    };
    Some(flatten(&tree))
}

/// Returns the expression at a place, as it is written.
pub(super) fn expression(open: &OpenDirectory, place: &Place) -> Option<Vec<ExpressionNode>> {
    let source = open.text(&place.path)?.get(place.span.range())?;
    Some(flatten(&parse_expr(source, place.span.start)?))
}

/// Returns a file's syntax error. Exceeding one of regraft's parser limits is not the user's error,
/// so it is ignored.
fn syntax_error(path: &str, file: &File) -> Option<wire::SyntaxError> {
    // A file without a role, such as YAML, is not parsed as HCL.
    Role::from_path(path)?;
    let error = file.parsed()?.err().filter(|error| !error.is_limit)?;
    Some(wire::SyntaxError {
        message: error.message.clone(),
        span: error.span.into(),
    })
}
