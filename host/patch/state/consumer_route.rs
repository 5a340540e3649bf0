//! Migrates state by `removed` and `import` blocks for a *published module*, whose callers
//! (*consumers*) are in other repositories.
//!
//! Only a root module can contain an `import` block. The published module therefore ships the
//! `removed` block, together with an upgrade guide that lists the `import` blocks for consumers to
//! add. `import_route` calls this for each call path that starts at a published module.

use super::engine_features::{REMOVED, require_feature};
use super::migrations_file::{format_import, format_removed};
use super::root_import::ImportTransfer;
use super::transfer::with_type_of;
use crate::impact;
use crate::lift::{ImportOptions, LiftedImport, lift_import};
use crate::model::{Address, CallPath, Directory, Model};
use crate::patch::edit_set::Appendix;
use crate::patch::editable::{prepare_edit, whole_file};
use crate::patch::{EditSet, Refusal};
use crate::report::RefusalKind;
use crate::rules::Run;
use crate::syntax::{Expr, ExprKind, TraversalStep, is_identifier};
use crate::workspace::path;

/// The placeholder for the name of a consumer's `module` block.
const CALL_PLACEHOLDER: &str = "NAME";

const GUIDE_FILE: &str = "regraft_upgrade.md";
const GUIDE_HEADING: &str = "\
# Upgrading to this release

**This is a major version.** Some resources have a new type, and the provider cannot move their \
state.

- A new consumer has nothing to do.
- An existing consumer must add the `import` blocks below to its root, in the change that raises \
the version. Without them
  the apply fails with \"already exists\", and the objects leave the state, though nothing is \
destroyed.

`regraft fix --base REF` writes them, after `init` has installed this release. By hand, write the \
name of your call for `NAME`,
and what you pass for each `<input>`. If the call has `count` or `for_each`, add its key and \
import each instance.
The blocks need Terraform 1.7 or OpenTofu 1.10, or later. Delete them once they are applied.

After that, going back to an earlier release would destroy the objects. \
`regraft fix --state ROOT=FILE` writes the way back.
";

/// Adds the blocks that consumers need to the upgrade guide, for one call path from a published
/// module.
pub(super) fn add_consumer_imports_to_guide(
    run: &Run,
    path_to_owner: &CallPath,
    import: &ImportTransfer,
    edit_set: &mut EditSet,
) -> Result<(), Refusal> {
    let model = &*run.view.model;
    let transfer = import.transfer;
    let module = path_to_owner.top;
    let Some(path) = model.descend(path_to_owner, transfer.to.calls()) else {
        return Ok(());
    };

    if let Some(cause) = &import.effects.id_in_state {
        return Err(explain_for_consumers(Refusal::given_by_rule(cause), module));
    }
    let options = ImportOptions {
        id: import.id,
        for_consumers: true,
        ..ImportOptions::default()
    };
    let identities = &run.view.catalog.identities;
    let lifted_import = lift_import(model, identities, &path, transfer.resource, &options)
        .map_err(|failure| Refusal::for_obstacle(RefusalKind::UnknownId, &failure.reason))
        .map_err(|refusal| explain_for_consumers(refusal, module))?;

    require_feature(model, module, &REMOVED)?;
    impact::refuse_or_mark_risky_import(
        model,
        &path,
        transfer.resource,
        &import.effects,
        edit_set,
    )?;
    edit_set.add_concerns(&lifted_import.concerns);

    let from = transfer.from.prefixed_with_calls(path_to_owner.names());
    let blocks = format_consumer_blocks(&from, &transfer.to, lifted_import);
    add_to_guide(model, module, &from, &blocks, edit_set)
}

/// Extends an "unknown id" refusal with its consequences for a published module.
fn explain_for_consumers(refusal: Refusal, module: &Directory) -> Refusal {
    refusal
        .followed_by("Its consumers could not write the import.")
        .followed_by(explain_published(module))
}

/// Explains why a directory gets no `import` blocks of its own, and how to change that.
fn explain_published(module: &Directory) -> String {
    // For example: "regraft takes modules/db for a published module, named in `modules`; if it is a
    // root, ...".
    format!(
        "regraft takes {} for a {}; if it is a root, name it in `roots`.",
        module.display_name(),
        module.role
    )
}

/// Prints the `removed` and `import` blocks as a consumer writes them, with placeholders.
fn format_consumer_blocks(from: &Address, to: &Address, mut import: LiftedImport) -> String {
    import.to = with_type_of(&import.to, to).prefixed_with_calls([CALL_PLACEHOLDER]);
    import.for_each = import.for_each.as_ref().map(with_placeholders);
    import.id = with_placeholders(&import.id);

    let removed_block = format_removed(&from.prefixed_with_calls([CALL_PLACEHOLDER]));
    unwrap_placeholders(&format!("{removed_block}\n{}", format_import(&import)))
}

/// Adds the blocks to the module's upgrade guide, and to the notes of the patch.
fn add_to_guide(
    model: &Model,
    module: &Directory,
    from: &Address,
    blocks: &str,
    edit_set: &mut EditSet,
) -> Result<(), Refusal> {
    let file = path::child(module.path(), GUIDE_FILE);
    // An existing guide must be editable. A new one needs no check.
    if model.tree.get(&file).is_some() {
        prepare_edit(model, &whole_file(&file), edit_set)?;
    }

    edit_set.mark_unsafe(format!(
        "{} Release this as a major version: each existing consumer must add the imports in \
         {file}.",
        explain_published(module)
    ));
    edit_set.add_note(format!(
        "A consumer of {} needs these, of which the module ships the first:\n{}",
        module.display_name(),
        blocks.trim_end()
    ));

    let section = format!(
        "\n## `{}`\n\n\
         The module ships this `removed` block itself. Repeating it does no harm.\n\n\
         ```hcl\n{blocks}```\n",
        from.keyless()
    );
    edit_set.directories.insert(module.path().to_owned());
    edit_set.appendices.push(Appendix {
        path: file,
        heading: GUIDE_HEADING,
        section,
    });
    Ok(())
}

/// Replaces each `var.x` in an expression with `<x>`.
fn with_placeholders(expr: &Expr) -> Expr {
    if let Some(("var", [TraversalStep::Attr(name, _), rest @ ..])) = expr.as_reference() {
        let placeholder = ExprKind::Traversal(Expr::name(&format!("<{name}>")), rest.to_vec());
        return placeholder.map(&mut with_placeholders).into();
    }

    expr.kind().map(&mut with_placeholders).into()
}

/// Replaces each `${<x>}` in printed HCL with `<x>`, so that `"${<name>}-logs"` becomes
/// `"<name>-logs"`.
fn unwrap_placeholders(text: &str) -> String {
    const OPENING: &str = "${<";

    let mut pieces = text.split(OPENING);
    let mut result = pieces.next().unwrap_or_default().to_owned();

    for piece in pieces {
        if let Some((name, rest)) = piece.split_once(">}")
            && is_identifier(name)
        {
            result += &format!("<{name}>{rest}");
        } else {
            // This `${<` did not open a placeholder, so keep the text as it was.
            result += OPENING;
            result += piece;
        }
    }
    result
}
