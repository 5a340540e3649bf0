//! Renames or sets an argument in one call, with all the edits that this takes.

use super::blocks::may_read;
use super::hcl::check_size;
use crate::model::reads::{Read, ReadStep};
use crate::model::{Item, Place, Role};
use crate::rules::wasm::OpenDirectory;
use crate::rules::wit::results::{Edit, Replacement};
use crate::syntax::Span;
use crate::syntax::edit::{EditError, HclChange, HclEdit, PathStep, edit_hcl};
use crate::trust::QueryLimits;

type Edits = Result<Vec<Edit>, EditError>;

/// One argument of the blocks with one address.
pub(super) struct Argument<'a> {
    pub open: &'a OpenDirectory<'a>,
    pub limits: QueryLimits,
    pub address: &'a str,
    /// Dotted.
    pub path: &'a str,
}

impl Argument<'_> {
    /// Renames it in its block and the overrides of that, and in each of these reads of the block.
    pub fn rename(&self, new_name: &str, reads: &[Read]) -> Edits {
        let mut edits = Vec::new();
        for item in self.blocks()? {
            if item.source.is_json() && !self.is_written_in(item) {
                continue;
            }
            edits.extend(self.edit_block(item, HclChange::Rename(new_name.to_owned()))?);
        }

        for read in reads {
            if let Some(step) = self.step_in(read) {
                edits.push(rename_step(read, step, new_name)?);
            }
        }
        Ok(edits)
    }

    /// Gives it a value, or adds it.
    pub fn set(&self, value: &str) -> Edits {
        let mut edits = Vec::new();
        for item in self.blocks()? {
            let is_override = item.source.role == Role::Override && !edits.is_empty();
            if !is_override {
                edits.extend(self.edit_block(item, HclChange::Set(value.to_owned()))?);
            } else if self.is_written_in(item) {
                let cause = format!("The override file {} sets it too.", item.source.path);
                return Err(EditError::misfit(cause));
            }
        }
        Ok(edits)
    }

    /// Finds the blocks at the address. `provider.NAME` stands for all with that name.
    fn blocks(&self) -> Result<Vec<Item<'_>>, EditError> {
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

    /// Tells whether a block has the first name of the path.
    fn is_written_in(&self, item: Item) -> bool {
        let first = self.path.split('.').next().unwrap_or_default();
        let body = &item.block.body;
        let mut dynamic = body.blocks_of("dynamic");
        body.attribute(first).is_some()
            || body.block(first).is_some()
            || dynamic.any(|block| block.label(0) == first)
    }

    fn edit_block(&self, item: Item, change: HclChange) -> Edits {
        if item.source.is_json() {
            let cause = format!("{} is JSON, which regraft does not edit.", item.source.path);
            return Err(EditError::misfit(cause));
        }

        let text = item.source.excerpt(item.block.span);
        let path = PathStep::split(&format!("{}.{}", item.block.kind, self.path));
        let edit = [HclEdit { path, change }];
        check_size(text, &edit, self.limits)?;

        // These two changes work from the end of the text, so no splice moves a later one.
        let offset = item.block.span.start;
        let mut edits = Vec::new();
        for splice in edit_hcl(text, &edit)?.splices {
            let span = Span::new(offset + splice.span.start, offset + splice.span.end);
            edits.push(replace(&item.source.place(span), splice.text));
        }
        Ok(edits)
    }

    /// Finds the step with which a read names the argument.
    fn step_in<'r>(&self, read: &'r Read) -> Option<&'r ReadStep> {
        let mut names = self.path.split('.');
        for passed in &read.through {
            if names.next()? != passed {
                return None;
            }
        }

        let mut steps = read.steps.iter().filter(|step| step.name().is_some());
        let mut last = None;
        for name in names {
            last = Some(steps.next().filter(|step| step.name() == Some(name))?);
        }
        last
    }
}

fn rename_step(read: &Read, step: &ReadStep, new_name: &str) -> Result<Edit, EditError> {
    if let Some(indirect) = &read.indirect {
        let cause = format!("{} reads it in `{}`.", indirect.path, indirect.source);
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
