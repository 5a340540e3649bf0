//! Holds a patch that would have to reach a caller which regraft cannot read, or a folder which it cannot write.

use std::collections::BTreeSet;

use super::expand::Draft;
use super::{Refusal, sentences};
use crate::model::{Address, Directory, MIGRATIONS_FILE, Overlay, Place, Role};
use crate::syntax::Span;
use crate::workspace::path;

impl<'a> Draft<'a> {
    /// Fails if code that regraft cannot follow may call a directory, at any depth.
    pub fn has_no_hidden_caller(&self, directory: &'a Directory) -> Result<(), Refusal> {
        for above in self.model.above(directory) {
            if let Some((place, why)) = above.hidden_callers.first() {
                let mut reason = sentences(&format!(
                    "{} may use {}, but {why}",
                    path::display_name(place),
                    above.display_name()
                ));
                // A path keeps its case.
                if place != "." && reason.is_char_boundary(place.len()) {
                    reason.replace_range(..place.len(), place);
                }
                let blocked = Refusal::new(reason);
                // A folder has no line to point at.
                if self.model.tree.get(place).is_none() {
                    return Err(blocked);
                }
                return Err(blocked.at(
                    &Place {
                        path: place.clone(),
                        span: Span::default(),
                    },
                    "this may be a caller",
                ));
            }
        }
        Ok(())
    }

    /// Fails if code that Terragrunt adds may name a resource, or replaces one of the files that its retype changes.
    pub fn is_clear_of_overlays(
        &self,
        directory: &Directory,
        resource: &str,
        files: &[&str],
    ) -> Result<(), Refusal> {
        let (reason, place) = match self.model.overlay_touching(directory, resource, files) {
            None => return Ok(()),
            Some(Overlay::Touches(place)) => (
                format!(
                    "Terragrunt adds {} to this root, and it names the resource or replaces a file that must change. Move that code into the source.",
                    place.path
                ),
                place,
            ),
            Some(Overlay::Unknown(place)) => (
                format!(
                    "{} generates code that cannot be worked out, and that may name the resource. Write that code in a file, or name {0} in `calls-nothing` in regraft.toml.",
                    place.path
                ),
                place,
            ),
        };
        Err(Refusal::new(reason).at(&place, "Terragrunt adds this"))
    }

    /// Fails if Terragrunt generates a constraint that shuts out a provider release which the patch needs.
    fn fits_generated_constraints(&self, directory: &'a Directory) -> Result<(), Refusal> {
        for (settings, place) in self
            .model
            .entry_points(directory)
            .into_iter()
            .flat_map(|root| self.model.generated_settings(root))
        {
            for (provider, floor) in &self.unit.needs {
                let target = self
                    .model
                    .target_of(provider)
                    .and_then(|target| target.lowest)
                    .filter(|_| self.unit.upgrades);
                let version = target.map_or(*floor, |target| target.max(*floor));
                let constraints = settings.constraints(provider);
                if let Some(ceiling) = constraints
                    .iter()
                    .find(|constraint| !constraint.range.reaches(version))
                {
                    let reason = format!(
                        "It needs {} {} or later, and {} generates the constraint `{}`. Raise that.",
                        path::name(provider),
                        version.short(),
                        self.model.cite(place),
                        ceiling.text
                    );
                    return Err(
                        Refusal::new(reason).at(place, "the provider's version is set here")
                    );
                }
            }
        }
        Ok(())
    }

    /// A block in `owner` for a change inside a module that it calls does nothing for that module's other callers.
    pub fn reaches_every_caller(
        &self,
        owner: &'a Directory,
        from: &Address,
        to: &Address,
    ) -> Result<(), Refusal> {
        let mut changed = owner;
        let stays_inside = |address: &Address, depth: usize| address.keys().count() > depth + 1;
        for (depth, (old, new)) in from.calls().zip(to.calls()).enumerate() {
            let is_shared = old == new && stays_inside(from, depth) && stays_inside(to, depth);
            let Some(called) = self.model.called(changed, new).filter(|_| is_shared) else {
                break;
            };
            changed = called;
        }
        if changed.path() == owner.path() || changed.is_installed() {
            Ok(())
        } else {
            self.has_no_hidden_caller(changed)
        }
    }

    /// A hidden caller may hold a provider at any release that the module allows, and has resources and values of its
    /// own that an upgrade would reach.
    pub fn weigh_hidden_versions(&self, checked: &str) -> Result<(), Refusal> {
        let Some(directory) = self
            .model
            .get(checked)
            .filter(|_| !self.unit.needs.is_empty())
        else {
            return Ok(());
        };
        self.fits_generated_constraints(directory)?;
        let is_assured = |(provider, floor): &(String, _)| {
            directory
                .module
                .constraints(provider)
                .iter()
                .any(|constraint| constraint.range.lowest >= Some(*floor))
        };
        if self.unit.upgrades || !self.unit.needs.iter().all(is_assured) {
            self.has_no_hidden_caller(directory)?;
        }
        let raised = self.unit.floors.iter().filter(|_| self.unit.upgrades);
        let mut modules = raised
            .filter_map(|(constraint, _)| self.model.get(path::parent(&constraint.place.path)));
        modules.try_for_each(|module| self.has_no_hidden_caller(module))
    }

    /// A file in a folder that a sparse checkout leaves out would be the only one there, and git would not add it.
    pub fn writes_only_checked_out_files(&self) -> Result<(), Refusal> {
        let (tree, unit) = (&self.model.tree, &self.unit);
        if tree.left_out.is_empty() {
            return Ok(());
        }
        let places = unit.splices.iter().map(|splice| &splice.place);
        let places = places.chain(unit.floors.iter().map(|(constraint, _)| &constraint.place));
        let mut files: Vec<String> = places
            .chain(unit.pins.iter().map(|pin| &pin.place))
            .map(|place| place.path.clone())
            .collect();
        files.extend(unit.new_files.iter().map(|(file, _)| file.clone()));
        files.extend(unit.appendices.iter().map(|(file, ..)| file.clone()));
        files.extend(
            unit.blocks
                .iter()
                .map(|(directory, _)| path::child(directory, MIGRATIONS_FILE)),
        );
        let is_left_out = |file: &&String| match tree.get(file) {
            Some(_) => tree.left_out.contains(*file),
            None => tree.directly_in(path::parent(file)).any(|(neighbour, _)| {
                tree.left_out.contains(neighbour)
                    && (Role::of(neighbour).is_some()
                        || path::is_yaml(neighbour)
                        || neighbour.ends_with(".hcl"))
            }),
        };
        let folders: BTreeSet<&str> = files
            .iter()
            .filter(is_left_out)
            .map(|file| path::parent(file))
            .collect();
        if folders.is_empty() {
            return Ok(());
        }
        Err(Refusal::new(format!(
            "It must also change what this sparse checkout leaves out, in {}. Check that out with `git sparse-checkout add`.",
            Vec::from_iter(folders).join(", ")
        )))
    }
}
