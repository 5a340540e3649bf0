//! Predicts what the first apply does to a resource after it is imported under a new type.
//!
//! An import cannot read every argument back, so the next plan may update the live object. An
//! [`ImportNote`] lists those updates and any risk of data loss. The host applies the note to every
//! patch that imports the resource, whichever rule made the patch.

use super::context::Context;
use super::draft::ParsedBlock;
use super::entry::{Entry, ImportEffects, Operation, Retype, Safety, names};
use super::table::Contents;
use super::values::Truth;
use crate::{Block, Expr, HclMember, ImportNote};

/// Returns a note for each resource that has the old or the new type of a `retype` entry. The new
/// type is included because the user may have changed the type by hand.
pub fn import_notes(context: &Context, table: &Contents) -> Vec<ImportNote> {
    let mut notes = Vec::new();
    for (old_type, new_type) in &context.head.retypes {
        let mut blocks: Vec<&Block> = context.blocks.iter().collect();
        blocks.retain(|block| {
            block.kind == "resource"
                && (block.resource_type() == old_type || block.resource_type() == new_type)
        });
        if blocks.is_empty() {
            continue;
        }

        for entry in table.entries_of(old_type) {
            if let Operation::Retype(retype) = &entry.operation
                && retype.to == *new_type
            {
                notes.extend(
                    blocks
                        .iter()
                        .map(|block| import_note(context, block, &entry, retype)),
                );
            }
        }
    }
    notes
}

fn import_note(context: &Context, block: &Block, entry: &Entry, retype: &Retype) -> ImportNote {
    let import = &retype.import;
    let resource = ImportedResource {
        context,
        block,
        import,
        parsed: &context.draft(block).parsed(),
    };
    let mut note = resource.note_on_updates();

    let rewritten_paths = resource.effective_paths(&import.unread);
    if rewritten_paths.is_empty() {
        note.doubt = resource.warn_about_ignored(&note.altered);
    } else {
        note.doubt = Some(format!(
            "An import cannot read `{}` back, so the first apply writes that to the live object \
             again. Whatever was changed there outside Terraform is lost.",
            rewritten_paths.join("` or `")
        ));
        note.altered.extend_from_slice(&import.unknown);
    }

    // Add these effects only if the resource already has the new type. Otherwise the table's own
    // patch handles them, and updates the references.
    if block.resource_type() == retype.to {
        for (attribute, since) in &import.altered {
            if context.provider.may_reach(since.version()) {
                note.altered.push(attribute.clone());
            }
        }
        if entry.safety == Safety::Unsafe && note.doubt.is_none() {
            note.doubt.clone_from(&entry.step);
        }
    }
    note
}

/// A resource to be imported, with the effects that its table entry lists for the import.
struct ImportedResource<'a> {
    context: &'a Context<'a>,
    block: &'a Block,
    import: &'a ImportEffects,
    parsed: &'a ParsedBlock,
}

impl ImportedResource<'_> {
    /// Creates a note that classifies each path the import leaves empty as a certain update, a
    /// possible update or an altered value.
    fn note_on_updates(&self) -> ImportNote {
        let mut paths: Vec<&String> = self
            .import
            .updates
            .iter()
            .chain(&self.import.unread)
            .collect();
        paths.sort();
        paths.dedup();

        let mut note = ImportNote {
            resource: self.block.address(),
            refusal: None,
            id_in_state: None,
            doubt: None,
            updates: Vec::new(),
            possible_updates: Vec::new(),
            altered: Vec::new(),
        };
        for path in paths {
            match self.has_value(path) {
                Truth::No => {}
                // An ignored value is never written to the state, so references to it become null.
                _ if self.is_ignored(path) => note.altered.push(path.clone()),
                Truth::Yes => note.updates.push(path.clone()),
                Truth::Partly | Truth::Unknown => note.possible_updates.push(path.clone()),
            }
        }
        note
    }

    /// Returns a warning if a later update would write the object without an `ignored` argument.
    fn warn_about_ignored(&self, ignored: &[String]) -> Option<String> {
        let unread = self
            .import
            .unread
            .iter()
            .filter(|path| ignored.contains(path));
        let lost_paths: Vec<&str> = unread.map(String::as_str).collect();
        let rewriters = self.effective_paths(&self.import.rewritten_by);
        if lost_paths.is_empty() || rewriters.is_empty() {
            return None;
        }
        Some(format!(
            "An import cannot read `{}` back, and `ignore_changes` keeps it out of the state. So \
             the next change to `{}` writes the live object without it.",
            lost_paths.join("` or `"),
            rewriters.join("` or `")
        ))
    }

    /// Returns the `paths` that may be set and are not in `ignore_changes`.
    fn effective_paths<'p>(&self, paths: &'p [String]) -> Vec<&'p str> {
        let mut effective: Vec<&str> = paths.iter().map(String::as_str).collect();
        effective.retain(|path| self.has_value(path) != Truth::No && !self.is_ignored(path));
        effective
    }

    fn is_ignored(&self, path: &str) -> bool {
        self.parsed
            .ignored()
            .covers(&self.parsed.body, &names(path))
    }

    /// Returns whether a path is set to something other than the empty value that an import leaves.
    fn has_value(&self, path: &str) -> Truth {
        let steps = names(path);
        let body = &self.parsed.body;
        // Overrides are looked up by top-level name, which is the path's first step.
        if self.context.is_overridden(self.block, steps[0])
            || !body.opaque_members_along(&steps).is_empty()
        {
            return Truth::Unknown;
        }

        // Treat `false` as unset, except in an `unread` argument, where it may be the string
        // "false".
        let is_switch = !self.import.unread.iter().any(|unread| unread == path);
        let truths = body
            .members_at(&steps)
            .into_iter()
            .map(|member| self.is_set(member, is_switch));
        truths.max().unwrap_or(Truth::No)
    }

    fn is_set(&self, member: &HclMember, is_switch: bool) -> Truth {
        if member.is_dynamic() {
            return Truth::Unknown;
        }
        if member.is_block() {
            return Truth::Yes;
        }

        let values = self.context.directory.values_of(&member.source);
        let mut truths = values.iter().map(|value| is_set_value(value, is_switch));
        match truths.next() {
            Some(first) if truths.all(|truth| truth == first) => first,
            _ => Truth::Unknown,
        }
    }
}

/// Returns whether a provider considers `value` set. Empty values count as unset, and so does
/// `false` if `is_switch` is true.
fn is_set_value(value: &Expr, is_switch: bool) -> Truth {
    let is_off = is_switch && value.boolean() == Some(false);
    if value.is_empty() || value.text() == Some("") || is_off {
        Truth::No
    } else if value.text().is_some() || value.boolean().is_some() {
        Truth::Yes
    } else {
        Truth::Unknown
    }
}
