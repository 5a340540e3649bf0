//! Shows a rule which of the files that an expression reads hold base64, without their text.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::model::Model;
use crate::syntax::{Expr, ExprKind, print};

/// Returns the same value, with `base64encode(base64decode(...))` around each call that reads such
/// a file. `root` is the directory in which the engine runs.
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
    let arguments = call.args_of("file").or(call.args_of("templatefile"))?;
    let path = path_from_root(arguments.first()?)?;
    model.tree.text(&model.tree.resolve(root, &path)?)
}

/// Lifting has put in a child's `path.module` already, so one that is left is the root's.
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
