//! A published module cannot import. It ships the `removed` block, and a note with the `import` that each consumer adds.

use super::dependents::{self, Effects};
use super::expand::Draft;
use super::import_route::Transfer;
use super::{Refusal, engines, migrations_file, sentences};
use crate::lift::{ImportOptions, LiftedImport, lift_import};
use crate::model::{CallPath, Place};
use crate::syntax::{Expr, Kind, Span, Step, is_identifier};
use crate::workspace::path;

const CALL: &str = "NAME";
const NOTE_FILE: &str = "regraft_upgrade.md";
const NOTE_HEADING: &str = "\
# Upgrading to this release

**This is a major version.** Some resources have a new type, and the provider cannot move their state.

- A new consumer has nothing to do.
- An existing consumer must add the `import` blocks below to its root, in the change that raises the version. Without them
  the apply fails with \"already exists\", and the objects leave the state, though nothing is destroyed.

`regraft fix --base REF` writes them, after `init` has installed this release. By hand, write the name of your call for `NAME`,
and what you pass for each `<input>`. If the call has `count` or `for_each`, add its key and import each instance.
The blocks need Terraform 1.7 or OpenTofu 1.10, or later. Delete them once they are applied.

After that, going back to an earlier release would destroy the objects. `regraft fix --state ROOT=FILE` writes the way back.
";

impl<'a> Draft<'a> {
    pub fn for_consumers(
        &mut self,
        to_owner: &CallPath<'a>,
        transfer: &Transfer<'a>,
        id: Option<&Expr>,
        effects: &Effects,
    ) -> Result<(), Refusal> {
        let module = to_owner.top;
        let Some(whole) = self.model.descend(to_owner, transfer.to.calls()) else {
            return Ok(());
        };
        let taken_for = format!(
            "regraft takes {} for a {}; if it is a root, name it in `roots`.",
            module.display_name(),
            module.role
        );
        let unknown = |why: String| {
            Refusal::new(format!(
                "{why} Its consumers could not write the import. {taken_for}"
            ))
        };
        effects
            .id_in_state
            .clone()
            .map_or(Ok(()), |why| Err(unknown(why)))?;
        let options = ImportOptions {
            id,
            for_consumers: true,
            ..ImportOptions::default()
        };
        let import = lift_import(
            self.model,
            &self.run.view.catalog.identities,
            &whole,
            transfer.resource,
            &options,
        );
        let import = import.map_err(|refusal| unknown(sentences(&refusal.reason)))?;
        engines::require(self.model, module, &engines::REMOVED)?;
        dependents::check(
            self.model,
            &whole,
            transfer.resource,
            effects,
            &mut self.unit,
        )?;
        import
            .doubts
            .iter()
            .for_each(|doubt| self.unit.mark_unsafe(doubt));
        let to = import
            .to
            .with_type(transfer.to.resource.as_ref().map_or("", |step| &step.kind))
            .under([CALL]);
        let import = LiftedImport {
            to,
            for_each: import.for_each.as_ref().map(with_placeholders),
            id: with_placeholders(&import.id),
            ..import
        };
        let from = transfer.from.under(to_owner.names());
        let blocks = bare_placeholders(&format!(
            "{}\n{}",
            migrations_file::removed(&from.under([CALL]).keyless()),
            migrations_file::import(&import)
        ));
        let file = path::child(module.path(), NOTE_FILE);
        if self.model.tree.get(&file).is_some() {
            self.editable(&Place {
                path: file.clone(),
                span: Span::default(),
            })?;
        }
        self.unit.mark_unsafe(format!(
            "{taken_for} Release this as a major version: each existing consumer must add the imports in {file}."
        ));
        self.unit.note(format!(
            "A consumer of {} needs these, of which the module ships the first:\n{}",
            module.display_name(),
            blocks.trim_end()
        ));
        let section = format!(
            "\n## `{}`\n\nThe module ships this `removed` block itself. Repeating it does no harm.\n\n```hcl\n{blocks}```\n",
            from.keyless()
        );
        self.unit.directories.insert(module.path().to_owned());
        self.unit.appendices.push((file, NOTE_HEADING, section));
        Ok(())
    }
}

/// `var.x` becomes `<x>`.
fn with_placeholders(expr: &Expr) -> Expr {
    match expr.as_reference() {
        Some(("var", [Step::Attr(name, _), rest @ ..])) => {
            Kind::Traversal(Expr::name(&format!("<{name}>")), rest.to_vec())
                .map(&mut with_placeholders)
                .into()
        }
        _ => expr.kind().map(&mut with_placeholders).into(),
    }
}

/// `"${<x>}"` becomes `"<x>"`.
fn bare_placeholders(text: &str) -> String {
    let mut pieces = text.split("${<");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| {
        match piece
            .split_once(">}")
            .filter(|(name, _)| is_identifier(name))
        {
            Some((name, rest)) => format!("{text}<{name}>{rest}"),
            None => format!("{text}${{<{piece}"),
        }
    })
}
