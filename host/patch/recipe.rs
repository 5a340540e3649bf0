//! A published module cannot import. This tells its consumers what to write.

use super::import_route::Transfer;
use super::{Blocked, migrations_file, sentences};
use crate::lift::{Identities, ImportOptions, LiftedImport, lift_import};
use crate::model::{CallPath, Model};
use crate::syntax::{Expr, Kind, Step};

const CALL: &str = "NAME";

pub fn for_consumers(
    model: &Model,
    identities: &Identities,
    to_owner: &CallPath,
    transfer: &Transfer,
    id: Option<&Expr>,
) -> Blocked {
    let module = to_owner.top;
    let cause = format!(
        "It belongs to {}, a {}, and only a root can import. If that is a root, name it in `roots`.",
        module.spoken(),
        module.role
    );
    let options = ImportOptions { id, inline_locals: true, ..ImportOptions::default() };
    let lifted = model
        .descend(to_owner, transfer.to.calls())
        .map(|whole| lift_import(model, identities, &whole, transfer.resource, &options));
    let import = match lifted {
        Some(Ok(import)) => import,
        Some(Err(refusal)) => {
            return Blocked::new(format!(
                "{cause} Its consumers cannot derive the id either. {}",
                sentences(&refusal.reason)
            ));
        }
        None => return Blocked::new(cause),
    };
    let to = import.to.with_type(transfer.to.resource.as_ref().map_or("", |step| &step.kind)).under([CALL]);
    let import = LiftedImport {
        to,
        for_each: import.for_each.as_ref().map(with_placeholders),
        id: with_placeholders(&import.id),
        ..import
    };
    let removed = migrations_file::removed(&transfer.from.under(to_owner.names()).under([CALL]).keyless());
    let blocks = format!("{removed}\n{}", migrations_file::import(&import));
    Blocked::new(format!(
        "{cause} Otherwise release the new type as a major version with no `moved` block, and have each consumer add these, \
         with its call's name and the values of its inputs:\n\n{}",
        bare_placeholders(blocks.trim_end())
    ))
}

/// `var.x` becomes `<x>`.
fn with_placeholders(expr: &Expr) -> Expr {
    match expr.as_reference() {
        Some(("var", [Step::Attr(name, _), rest @ ..])) => {
            Kind::Traversal(Expr::name(&format!("<{name}>")), rest.to_vec()).map(&mut with_placeholders).into()
        }
        _ => expr.kind().map(&mut with_placeholders).into(),
    }
}

/// `"${<x>}"` becomes `"<x>"`.
fn bare_placeholders(text: &str) -> String {
    let mut pieces = text.split("${<");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| {
        match piece.split_once(">}").filter(|(name, _)| crate::syntax::is_identifier(name)) {
            Some((name, rest)) => format!("{text}<{name}>{rest}"),
            None => format!("{text}${{<{piece}"),
        }
    })
}
