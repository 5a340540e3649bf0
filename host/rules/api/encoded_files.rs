//! Lets a rule see that a file contains base64, without giving it the file's content.
//!
//! `values` applies this to the expressions that it resolves for built-in rules.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::model::Model;
use crate::syntax::{Expr, ExprKind, print};

/// Wraps each call that reads a base64 file in an equivalent expression that shows the encoding.
/// `root` is the directory in which the engine runs.
///
/// ```text
/// file("init.b64")  =>  base64encode(base64decode(file("init.b64")))
/// ```
pub(super) fn reveal_base64(model: &Model, root: &str, expr: &Expr) -> Expr {
    if text_read_by(model, root, expr).is_some_and(is_base64) {
        let decoded = Expr::call("base64decode", vec![expr.clone()]);
        return Expr::call("base64encode", vec![decoded]);
    }
    expr.kind()
        .map(&mut |child| reveal_base64(model, root, child))
        .into()
}

/// Returns the text of the file, if this calls `file` or `templatefile` on a known path.
fn text_read_by<'m>(model: &'m Model, root: &str, call: &Expr) -> Option<&'m str> {
    let arguments = call
        .as_call_to("file")
        .or(call.as_call_to("templatefile"))?;
    let path = path_from_root(arguments.first()?)?;
    model.tree.text(&model.tree.resolve(root, &path)?)
}

/// Evaluates a path expression relative to the root module.
///
/// A child module's `path.module` has already been substituted, so any that remains refers to the
/// root.
fn path_from_root(path: &Expr) -> Option<String> {
    match path.kind() {
        ExprKind::String(text) => Some(text.clone()),
        ExprKind::Template(parts) => parts.iter().map(path_from_root).collect(),
        _ => match print::flat(path).as_str() {
            "path.module" | "path.root" | "path.cwd" => Some(".".to_owned()),
            _ => None,
        },
    }
}

fn is_base64(text: &str) -> bool {
    let code = text.replace(['\r', '\n'], "");
    !code.is_empty() && BASE64_STANDARD.decode(code).is_ok()
}
