//! What the first apply after an import does to a resource, as notes that bind every rule's patch.

use super::context::Context;
use super::draft::ParsedBlock;
use super::entry::{Entry, ImportEffects, Operation, Retype, Safety, names};
use super::table::Contents;
use super::values::Truth;
use crate::{Block, Expr, HclMember, ImportNote};

/// Writes a note for each resource that has the old or the new type of a `retype`. The new one may
/// be written by hand.
pub fn import_notes(context: &Context, table: &Contents) -> Vec<ImportNote> {
    let mut notes = Vec::new();
    for (old_type, new_type) in &context.head.retypes {
        let mut blocks: Vec<&Block> = context.blocks.iter().collect();
        blocks.retain(|block| {
            block.kind == "resource" && (block.label(0) == old_type || block.label(0) == new_type)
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
    let resource = Resource {
        context,
        block,
        import,
        parsed: &context.draft(block).parsed(),
    };
    let mut note = resource.note_on_updates();

    let rewritten = resource.applied(&import.unread);
    if rewritten.is_empty() {
        note.doubt = resource.concern_about_ignored(&note.altered);
    } else {
        note.doubt = Some(format!(
            "An import cannot read `{}` back, so the first apply writes that to the live object \
             again. Whatever was changed there outside Terraform is lost.",
            rewritten.join("` or `")
        ));
        note.altered.extend_from_slice(&import.unknown);
    }

    // The table's own patch sees to these itself, and it changes the readers.
    if block.label(0) == retype.to {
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

/// A resource's arguments, as an import would meet them.
struct Resource<'a> {
    context: &'a Context<'a>,
    block: &'a Block,
    import: &'a ImportEffects,
    parsed: &'a ParsedBlock,
}

impl Resource<'_> {
    /// Sorts the paths that an import leaves empty by what the first plan does about them.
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
                // The state never gets an ignored value, so whatever reads it gets null.
                _ if self.is_ignored(path) => note.altered.push(path.clone()),
                Truth::Yes => note.updates.push(path.clone()),
                Truth::Partly | Truth::Unknown => note.possible_updates.push(path.clone()),
            }
        }
        note
    }

    /// Warns if a later update would write the object without an argument that is `ignored`.
    fn concern_about_ignored(&self, ignored: &[String]) -> Option<String> {
        let unread = self
            .import
            .unread
            .iter()
            .filter(|path| ignored.contains(path));
        let lost: Vec<&str> = unread.map(String::as_str).collect();
        let rewriters = self.applied(&self.import.rewritten_by);
        if lost.is_empty() || rewriters.is_empty() {
            return None;
        }
        Some(format!(
            "An import cannot read `{}` back, and `ignore_changes` keeps it out of the state. So \
             the next change to `{}` writes the live object without it.",
            lost.join("` or `"),
            rewriters.join("` or `")
        ))
    }

    /// Lists those of the paths that may have a value, and whose changes count.
    fn applied<'p>(&self, paths: &'p [String]) -> Vec<&'p str> {
        let mut applied: Vec<&str> = paths.iter().map(String::as_str).collect();
        applied.retain(|path| self.has_value(path) != Truth::No && !self.is_ignored(path));
        applied
    }

    fn is_ignored(&self, path: &str) -> bool {
        self.parsed
            .ignored()
            .covers(&self.parsed.body, &names(path))
    }

    /// Tells whether a path is set to more than an import leaves there.
    fn has_value(&self, path: &str) -> Truth {
        let steps = names(path);
        let body = &self.parsed.body;
        if self.context.is_overridden(self.block, steps[0]) || !body.opaque_on(&steps).is_empty() {
            return Truth::Unknown;
        }

        // `false` leaves a switch unset, but a text that is written again may be just that word.
        let is_switch = !self.import.unread.iter().any(|unread| unread == path);
        let members = body.members_at(&steps).into_iter();
        let truths = members.map(|member| self.is_set(member, is_switch));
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

/// To a provider, an empty value is an unset one.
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
