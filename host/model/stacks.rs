//! Finds the modules that Terraform's stacks deploy. Each component has a state of its own, so its module is a root.

use super::Model;
use super::suspects::{Doubts, Reach};
use crate::syntax::{Body, Expr};
use crate::workspace::path;

const ENDINGS: [&str; 4] = [
    ".tfcomponent.hcl",
    ".tfcomponent.json",
    ".tfstack.hcl",
    ".tfstack.json",
];
const DEPLOYED: &str = "it deploys that as a stack's component, whose providers and states regraft cannot see; migrate it by hand";

impl Model {
    pub(super) fn link_components(&mut self, doubts: &mut Doubts) {
        let mut deployed = Vec::new();
        for (place, file) in self.tree.iter().filter(|(path, _)| is_stack(path)) {
            let folder = path::parent(place);
            if let Some(fault) = file.fault() {
                deployed.extend(self.suspect_calls_in(file, place, folder, &fault, doubts));
                self.unknown_units.push((place.to_owned(), fault));
            }
            for source in file.body().into_iter().flat_map(component_sources) {
                let reach = self.reach_of_expression(folder, source);
                if let Reach::Surely(named) = &reach {
                    deployed.extend(named.iter().cloned());
                }
                doubts.add(place, DEPLOYED, reach);
            }
        }
        for path in deployed {
            if let Some(directory) = self.directories.get_mut(&path) {
                directory.is_component = true;
            }
        }
    }

    /// The components that a stack had in the base and no longer names, each with one of the stack's files.
    pub fn lost_components<'m>(&'m self, base: &Model, folder: &'m str) -> Vec<(&'m str, String)> {
        let files: Vec<_> = self
            .tree
            .directly_in(folder)
            .filter(|(path, _)| is_stack(path))
            .collect();
        let Some((first, _)) = files.first() else {
            return Vec::new();
        };
        let bodies = || files.iter().filter_map(|(_, file)| file.body());
        let is_removed = |name: &str| {
            let mut sources = bodies()
                .flat_map(|body| body.blocks_of("removed"))
                .filter_map(|it| it.body.value("from"));
            sources.any(|from| {
                from.as_reference()
                    .and_then(|(_, steps)| steps.first()?.name())
                    == Some(name)
            })
        };
        let is_kept = |name: &str| {
            bodies().flat_map(component_names).any(|kept| kept == name) || is_removed(name)
        };

        let earlier = base
            .tree
            .directly_in(folder)
            .filter(|(path, _)| is_stack(path));
        let names = earlier
            .filter_map(|(_, file)| file.body())
            .flat_map(component_names);
        names
            .filter(|name| !is_kept(name))
            .map(|name| (*first, name.to_owned()))
            .collect()
    }

    /// The folders of Terraform's stacks.
    pub fn stack_folders(&self) -> impl Iterator<Item = &str> {
        self.tree
            .iter()
            .filter(|(path, _)| is_stack(path))
            .map(|(file, _)| path::parent(file))
    }
}

fn is_stack(path: &str) -> bool {
    ENDINGS.iter().any(|ending| path.ends_with(ending))
}

fn component_names(stack: &Body) -> impl Iterator<Item = &str> {
    stack.blocks_of("component").flat_map(|block| {
        let in_json = block
            .body
            .attributes
            .iter()
            .filter(|_| block.labels.is_empty());
        block
            .labels
            .iter()
            .map(|label| label.text.as_str())
            .chain(in_json.map(|component| component.name.as_str()))
    })
}

/// A `removed` block runs the module too, to destroy what it holds.
fn component_sources(stack: &Body) -> impl Iterator<Item = &Expr> {
    let blocks = stack
        .blocks
        .iter()
        .filter(|block| ["component", "removed"].contains(&block.kind.as_str()));
    blocks.flat_map(|block| {
        // The JSON form is read without a schema, so there each component is an attribute of one block.
        let in_json = block
            .body
            .attributes
            .iter()
            .filter(|_| block.kind == "component" && block.labels.is_empty());
        block
            .body
            .value("source")
            .into_iter()
            .chain(in_json.filter_map(|component| component.value.field("source")))
    })
}
