//! What the first apply after an import does to a resource, as notes that bind every rule's patch.

use super::entry::{Entry, Import, Operation, Safety, names};
use super::hcl::{self, Item};
use super::module::Module;
use super::table::Contents;
use super::values::Truth;
use crate::{Block, Expr, ImportNote};

/// A resource's arguments, as an import would meet them.
struct Arguments<'a> {
    module: &'a Module<'a>,
    block: &'a Block,
    import: &'a Import,
    text: &'a str,
    body: &'a Item,
}

impl Module<'_> {
    /// One for each resource that has the old or the new type of a `retype`. The new one may be written by hand.
    pub fn import_notes(&self, table: &Contents) -> Vec<ImportNote> {
        let mut notes = Vec::new();
        for (old_type, new_type) in &self.head.retypes {
            let has_type = |block: &&Block| {
                block.kind == "resource"
                    && (block.label(0) == old_type || block.label(0) == new_type)
            };
            let blocks: Vec<&Block> = self.blocks.iter().filter(has_type).collect();
            if blocks.is_empty() {
                continue;
            }
            for entry in table.entries_of(old_type) {
                if let Operation::Retype { to, import, .. } = &entry.operation
                    && to == new_type
                {
                    notes.extend(
                        blocks
                            .iter()
                            .map(|block| self.import_note(block, &entry, import, to)),
                    );
                }
            }
        }
        notes
    }

    fn import_note(
        &self,
        block: &Block,
        entry: &Entry,
        import: &Import,
        new_type: &str,
    ) -> ImportNote {
        let draft = self.draft(block);
        let (text, body) = (draft.text(), draft.tree());
        let arguments = Arguments {
            module: self,
            block,
            import,
            text: &text,
            body: &body,
        };
        let mut note = ImportNote {
            resource: block.address(),
            refusal: None,
            id_in_state: None,
            doubt: None,
            updates: Vec::new(),
            possible_updates: Vec::new(),
            altered: Vec::new(),
        };
        let mut paths: Vec<&String> = import.updates.iter().chain(&import.unread).collect();
        paths.sort();
        paths.dedup();
        for path in paths {
            match arguments.has_value(path) {
                Truth::No => {}
                // The state never gets an ignored value, so whatever reads it gets null.
                _ if arguments.is_ignored(path) => note.altered.push(path.clone()),
                Truth::Yes => note.updates.push(path.clone()),
                Truth::Partly | Truth::Unknown => note.possible_updates.push(path.clone()),
            }
        }
        let written = arguments.applied(&import.unread);
        let lost: Vec<&str> = import
            .unread
            .iter()
            .filter(|it| note.altered.contains(it))
            .map(String::as_str)
            .collect();
        let rewriters = arguments.applied(&import.rewritten_by);
        if !written.is_empty() {
            note.doubt = Some(format!(
                "An import cannot read `{}` back, so the first apply writes that to the live object again. Whatever was \
                 changed there outside Terraform is lost.",
                written.join("` or `")
            ));
            note.altered.extend_from_slice(&import.unknown);
        } else if !lost.is_empty() && !rewriters.is_empty() {
            note.doubt = Some(format!(
                "An import cannot read `{}` back, and `ignore_changes` keeps it out of the state. So the next change to \
                 `{}` writes the live object without it.",
                lost.join("` or `"),
                rewriters.join("` or `")
            ));
        }
        // The table's own patch weighs these itself, and it changes the readers.
        if block.label(0) == new_type {
            let altered = import
                .altered
                .iter()
                .filter(|(_, since)| self.provider.may_reach(since.version()));
            note.altered
                .extend(altered.map(|(attribute, _)| attribute.clone()));
            if entry.safety == Safety::Unsafe {
                note.doubt = note.doubt.or_else(|| entry.step.clone());
            }
        }
        note
    }
}

impl Arguments<'_> {
    /// Whether it is set to more than an import leaves there. To a provider, an empty value is an unset one.
    fn has_value(&self, path: &str) -> Truth {
        // So is `false` for a switch, but a text that is written out may be just that word.
        let is_switch = !self.import.unread.iter().any(|unread| unread == path);
        let path = names(path);
        if self.module.is_overridden(self.block, path[0]) {
            return Truth::Unknown;
        }
        let of_item = |item: &&Item| {
            if item.is_block {
                return if item.is_dynamic {
                    Truth::Unknown
                } else {
                    Truth::Yes
                };
            }
            let is_unset = |it: &Expr| {
                it.is_empty() || it.text() == Some("") || (is_switch && it.boolean() == Some(false))
            };
            let is_set =
                |it: &Expr| !is_unset(it) && (it.text().is_some() || it.boolean().is_some());
            let values = self
                .module
                .directory
                .values_of(&self.text[item.inside.clone()]);
            if values.is_empty() {
                Truth::Unknown
            } else if values.iter().all(is_unset) {
                Truth::No
            } else if values.iter().all(is_set) {
                Truth::Yes
            } else {
                Truth::Unknown
            }
        };
        self.body
            .at(&path)
            .iter()
            .map(of_item)
            .max()
            .unwrap_or(Truth::No)
    }

    /// Whether `ignore_changes` covers all of it.
    fn is_ignored(&self, path: &str) -> bool {
        let Some(list) = self
            .body
            .at(&["lifecycle", "ignore_changes"])
            .into_iter()
            .next()
        else {
            return false;
        };
        let list = &self.text[list.inside.clone()];
        let covers = |ignored: &str| {
            format!("{path}.").starts_with(&format!("{}.", ignored.trim_matches('"')))
        };
        list == "all"
            || hcl::list_items(list)
                .unwrap_or_default()
                .into_iter()
                .any(|at| covers(&list[at]))
    }

    /// Those of the paths that may have a value, and whose changes count.
    fn applied<'p>(&self, paths: &'p [String]) -> Vec<&'p str> {
        let is_applied = |path: &&str| self.has_value(path) != Truth::No && !self.is_ignored(path);
        paths
            .iter()
            .map(String::as_str)
            .filter(is_applied)
            .collect()
    }
}
