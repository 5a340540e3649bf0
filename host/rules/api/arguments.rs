//! Implements the `rename-argument` and `set-argument` functions that rules call.
//!
//! Each returns all the text edits that the change needs, taking override files into account, or an
//! error that explains why it cannot be made.

use super::blocks::may_read;
use super::hcl::check_size;
use crate::model::reads::{Read, ReadStep};
use crate::model::{Place, Role, TopLevelBlock};
use crate::rules::wasm::OpenDirectory;
use crate::rules::wit::results::{Edit, Replacement};
use crate::syntax::edit::{EditError, HclChange, HclEdit, PathStep, checked_name, edit_hcl};
use crate::syntax::tokens::{Form, tokens};
use crate::syntax::{Expr, Span};
use crate::trust::QueryLimits;

pub(super) type Edits = Result<Vec<Edit>, EditError>;

/// The kinds of block whose arguments other code can read as attributes.
const KINDS_WITH_ATTRIBUTES: [&str; 3] = ["resource", "data", "ephemeral"];

/// An argument to edit, identified by its block's address and its path within that block.
pub(super) struct Argument<'a> {
    pub open: &'a OpenDirectory<'a>,
    pub limits: QueryLimits,
    pub address: &'a str,
    /// The dotted path to the argument, such as `versioning.enabled`.
    pub path: &'a str,
}

impl Argument<'_> {
    /// Renames the argument in its block, in overrides of that block, and in the expressions that
    /// read it.
    ///
    /// ```hcl
    /// resource "a" "b" { old = 1 }     # becomes `new = 1`
    /// output "c" { value = a.b.old }   # becomes `a.b.new`
    /// ```
    pub fn rename(&self, new_name: &str, reads: &[Read]) -> Edits {
        let blocks = self.blocks()?;
        let change = HclChange::Rename(checked_name(new_name)?.to_owned());
        // The argument has this name already.
        if self.path.rsplit('.').next() == Some(new_name) {
            return Ok(Vec::new());
        }
        self.refuse_clash_with_override(&blocks, new_name)?;

        let mut edits = Vec::new();
        for &item in &blocks {
            // `edit_block` refuses JSON, so skip a JSON block that does not set the argument.
            if !item.source.is_json() || self.is_written_in(item) {
                edits.extend(self.edit_block(item, change.clone())?);
            }
        }

        // Only update reads for blocks that expose arguments as attributes. For example,
        // `module.a.size` reads an output, not the argument `size`.
        if !KINDS_WITH_ATTRIBUTES.contains(&blocks[0].block.kind.as_str()) {
            return Ok(edits);
        }
        for read in reads {
            if let Some(step) = self.find_argument_step(read) {
                edits.push(rename_step(read, step, new_name)?);
            }
        }
        Ok(edits)
    }

    /// Sets the argument's value, adding the argument if it is missing. Fails if an override file
    /// would mask the new value.
    pub fn set(&self, value: &str) -> Edits {
        let blocks = self.blocks()?;
        let has_main_block = !blocks.iter().all(is_override);

        let mut edits = Vec::new();
        for item in blocks {
            // Write the value to the main block. Override blocks get it only if there is no other.
            if !(has_main_block && is_override(&item)) {
                edits.extend(self.edit_block(item, HclChange::Set(value.to_owned()))?);
            } else if self.is_written_in(item) {
                let cause = format!("The override file {} sets it too.", item.source.path);
                return Err(EditError::misfit(cause));
            }
        }
        Ok(edits)
    }

    /// Fails if the old and new names are both set across a block and its overrides.
    ///
    /// The blocks are merged, so after the rename one value would hide the other. Nested blocks are
    /// never merged.
    fn refuse_clash_with_override(
        &self,
        blocks: &[TopLevelBlock],
        new_name: &str,
    ) -> Result<(), EditError> {
        let has_old_name = blocks.iter().any(|item| has_member(*item, self.path));
        if !has_old_name || !blocks.iter().any(is_override) {
            return Ok(());
        }

        for &item in blocks {
            if has_member(item, new_name) {
                let cause = format!("`{new_name}` is set as well, in {}.", item.source.path);
                return Err(EditError::misfit(cause));
            }
        }
        Ok(())
    }

    /// Finds the blocks at the address. `provider.NAME` matches every provider block with that
    /// name.
    pub fn blocks(&self) -> Result<Vec<TopLevelBlock<'_>>, EditError> {
        let mut items = Vec::new();
        if let Some(directory) = self.open.code() {
            let module = &directory.module;
            items.extend(module.declarations(self.address));
            items.extend(
                module
                    .blocks("provider")
                    .filter(|item| item.address() == self.address),
            );
        }

        // A local has an address too, but is no block.
        items.retain(|item| item.block.kind != "locals");
        if items.is_empty() {
            let cause = format!("No block has the address `{}`.", self.address);
            return Err(EditError::misfit(cause));
        }
        if let Some(hidden) = items.iter().find(|item| !may_read(self.open, **item)) {
            let cause = format!("It lies in {}, which no rule may read.", hidden.source.path);
            return Err(EditError::misfit(cause));
        }
        Ok(items)
    }

    /// Returns whether a block contains the first segment of the argument's path.
    fn is_written_in(&self, item: TopLevelBlock) -> bool {
        has_member(item, self.path.split('.').next().unwrap_or_default())
    }

    /// Returns the edits that apply `change` to the argument in one block.
    pub fn edit_block(&self, item: TopLevelBlock, change: HclChange) -> Edits {
        if item.source.is_json() {
            let cause = format!("{} is JSON, which regraft does not edit.", item.source.path);
            return Err(EditError::misfit(cause));
        }

        let text = item.source.excerpt(item.block.span);
        // `text` is the whole block, so the path starts with its kind:
        // `resource.versioning.enabled`.
        let path = PathStep::split(&format!("{}.{}", item.block.kind, self.path));
        let edit = [HclEdit { path, change }];
        check_size(text, &edit, self.limits)?;

        let edited = edit_hcl(text, &edit)?;
        if differ_only_in_spaces(text, &edited.text) {
            return Ok(Vec::new());
        }

        // Convert the splices to file offsets. `Set` and `Rename` produce them from the end of the
        // text backwards, so no splice shifts a later one.
        let offset = item.block.span.start;
        let mut edits = Vec::new();
        for splice in edited.splices {
            let span = Span::new(offset + splice.span.start, offset + splice.span.end);
            edits.push(replace(&item.source.place(span), splice.text));
        }
        Ok(edits)
    }

    /// Finds the traversal step that names the argument in a read, such as `.old` in `a.b.old[0]`.
    fn find_argument_step<'r>(&self, read: &'r Read) -> Option<&'r ReadStep> {
        let mut names = self.path.split('.');
        // `through` lists the names that were selected before this expression, so they must be the
        // start of the path.
        for passed in &read.through {
            if names.next()? != passed {
                return None;
            }
        }

        // Skip indexes and splats, so that `.versioning[0].enabled` matches `versioning.enabled`.
        let mut steps = read.steps.iter().filter(|step| step.name().is_some());
        let mut last = None;
        for name in names {
            last = Some(steps.next().filter(|step| step.name() == Some(name))?);
        }
        last
    }
}

fn is_override(item: &TopLevelBlock) -> bool {
    item.source.role == Role::Override
}

/// Returns whether a block has an argument, a block or a `dynamic` block of this name.
fn has_member(item: TopLevelBlock, name: &str) -> bool {
    let body = &item.block.body;
    let mut dynamic = body.blocks_of("dynamic");
    // The last test is for `.tf.json`, where `"dynamic": { "name": ... }` parses as an argument.
    body.attribute(name).is_some()
        || body.block(name).is_some()
        || dynamic.any(|block| block.label(0) == name)
        || body
            .value("dynamic")
            .is_some_and(|json| has_key(json, name))
}

/// Returns whether JSON-syntax blocks include one with this label.
///
/// JSON represents blocks as an object keyed by label, or as a list of such objects.
fn has_key(blocks: &Expr, label: &str) -> bool {
    match blocks.items() {
        Some(objects) => objects.iter().any(|object| has_key(object, label)),
        None => blocks.field(label).is_some(),
    }
}

fn differ_only_in_spaces(old: &str, new: &str) -> bool {
    let old_tokens = tokens(old, Form::Body).map(|token| token.text);
    let new_tokens = tokens(new, Form::Body).map(|token| token.text);
    old_tokens.eq(new_tokens)
}

/// Returns the edit that renames one step of a read, keeping its form: `.old` or `["old"]`.
fn rename_step(read: &Read, step: &ReadStep, new_name: &str) -> Result<Edit, EditError> {
    if let Some(indirect) = &read.indirect {
        // The source is empty if the rule may not read that file.
        let cause = match indirect.source.as_str() {
            "" => format!(
                "{} reads it, and the rule may not see that file.",
                indirect.path
            ),
            source => format!("{} reads it in `{source}`.", indirect.path),
        };
        return Err(EditError::misfit(cause));
    }
    if read.is_mixed {
        let cause = format!(
            "A read of it in {} may get other values too.",
            read.place.path
        );
        return Err(EditError::misfit(cause));
    }

    let place = Place {
        path: read.place.path.clone(),
        span: step.span,
    };
    let text = match step.source.chars().next() {
        Some('.') => format!(".{new_name}"),
        Some('[') => format!("[\"{new_name}\"]"),
        // The step is a bare name, as in `ignore_changes = [old]`.
        _ => new_name.to_owned(),
    };
    Ok(replace(&place, text))
}

fn replace(place: &Place, text: String) -> Edit {
    Edit::Replace(Replacement {
        at: place.into(),
        text,
    })
}
