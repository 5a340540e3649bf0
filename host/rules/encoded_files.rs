//! Shows a rule which of the files that an expression reads hold base64, without showing it their text.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::model::Model;
use crate::syntax::{Expr, Kind, print};

/// The same value, with `base64encode(base64decode(...))` around each call that reads such a file.
/// `root` is the directory in which the engine runs.
pub fn reveal(model: &Model, root: &str, expr: &Expr) -> Expr {
    let arguments = expr
        .args_of("file")
        .or_else(|| expr.args_of("templatefile"));
    let path = arguments.and_then(<[Expr]>::first).and_then(path_from_root);
    let text = path.and_then(|path| model.tree.text(&model.tree.resolve(root, &path)?));
    if text.is_some_and(is_base64) {
        return Expr::call(
            "base64encode",
            vec![Expr::call("base64decode", vec![expr.clone()])],
        );
    }
    expr.kind()
        .map(&mut |child| reveal(model, root, child))
        .into()
}

/// Lifting has put in a child's `path.module` already, so one that is left is the root's.
fn path_from_root(path: &Expr) -> Option<String> {
    match path.kind() {
        Kind::String(text) => Some(text.clone()),
        Kind::Template(parts) => parts.iter().map(path_from_root).collect(),
        _ => ["path.module", "path.root", "path.cwd"]
            .contains(&print::flat(path).as_str())
            .then(|| ".".to_owned()),
    }
}

fn is_base64(text: &str) -> bool {
    let code = text.replace(['\r', '\n'], "");
    !code.is_empty() && BASE64_STANDARD.decode(code).is_ok()
}
