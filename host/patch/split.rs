//! The intent that imports a part of a resource as a resource of its own. Nothing leaves the state.

use super::dependents::Effects;
use super::expand::{Draft, faulty};
use super::{Refusal, StateBlock, deployed, engines, sentences};
use crate::lift::ImportOptions;
use crate::model::{Address, Directory, DirectoryKind};
use crate::rules::wit::results::Split;
use crate::syntax::{is_identifier, parse_expr};

impl<'a> Draft<'a> {
    pub fn split(&mut self, directory: &'a Directory, split: &Split) -> Result<(), Refusal> {
        let old = Address::parse(&split.resource)
            .filter(|old| old.modules.is_empty() && is_identifier(&split.new_type));
        let resource = directory
            .module
            .get(&split.resource)
            .filter(|item| item.block.kind == "resource");
        let (Some(old), Some(resource), Some(id)) = (old, resource, parse_expr(&split.id, 0))
        else {
            return Err(faulty(&format!(
                "splits `{}` without a resource, a type and an id",
                split.resource
            )));
        };
        if let Some(why) = directory.module.contested(&split.resource) {
            return Err(Refusal::new(sentences(&why)));
        }
        self.callers_are_known(directory)?;
        let new = old.with_type(&split.new_type);
        let paths = self.paths_to(directory)?;
        let is_published = paths
            .iter()
            .any(|path| path.top.kind == DirectoryKind::Published);
        if is_published {
            self.unit.mark_unsafe(format!(
                "The module is published. Its consumers must import `{new}`, or their plans create it."
            ));
        } else if directory.kind == DirectoryKind::Child {
            self.note_outside_callers(directory);
        }
        for path in &paths {
            let (root, from, to) = (path.top, old.under(path.names()), new.under(path.names()));
            let base = self
                .run
                .view
                .base
                .as_deref()
                .filter(|_| !self.model.facts.base_is_implied);
            let is_new = base.is_some_and(|base| deployed::is_new(self.model, base, path, &old));
            let is_absent = self
                .pulled(path, &from)
                .is_some_and(|pulled| pulled.is_absent());
            match root.kind {
                DirectoryKind::Published | DirectoryKind::Fragment => continue,
                DirectoryKind::Example if is_published => continue,
                kind if kind == DirectoryKind::Example || is_new || is_absent => {
                    let root = root.display_name();
                    self.unit
                        .mark_unsafe(format!("regraft takes `{from}` in {root} to be undeployed, so `{to}` gets no import."));
                    continue;
                }
                _ if root
                    .module
                    .refactoring()
                    .imports
                    .iter()
                    .any(|import| import.to.covers(&to)) =>
                {
                    continue;
                }
                _ => {}
            }
            self.expansion_is_plain(path, resource)?;
            engines::require(self.model, root, &engines::REMOVED)?;
            let options = ImportOptions {
                id: Some(&id),
                switch: self.switch(root)?,
                ..ImportOptions::default()
            };
            let (import, origin) = self
                .import_block(path, resource, &to, options, None, &Effects::default())
                .map_err(
                    // A state holds the id of the whole, not that of the part.
                    |blocked| Refusal {
                        reason: blocked
                            .reason
                            .replace(super::import_block::WITH_STATE, "")
                            .trim_end()
                            .to_owned(),
                        ..blocked
                    },
                )?;
            self.engine_takes(root, resource, &import)?;
            self.doubt_changed_id(path, resource, Some(&id));
            self.doubt_root(root);
            self.generate(
                root,
                StateBlock::Import {
                    import: Box::new(import),
                    origin,
                },
            )?;
            self.unit.plan(root.path()).imports += 1;
        }
        Ok(())
    }
}
