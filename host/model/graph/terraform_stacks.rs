//! Finds the modules that Terraform's stacks deploy.
//!
//! Each component of a stack has a state of its own, so its module counts as a root.

use super::{Callees, UnfollowedCalls, callees_of_expression};
use crate::model::Model;
use crate::syntax::{Block, Body, Expr};
use crate::workspace::{Obstacle, Tree, UnreadPath, path};

const STACK_FILE_ENDINGS: [&str; 4] = [
    ".tfcomponent.hcl",
    ".tfcomponent.json",
    ".tfstack.hcl",
    ".tfstack.json",
];

const DEPLOYED_BY_STACK: Obstacle = Obstacle::from_static(
    "it deploys that as a stack's component, whose providers and states regraft cannot see",
    "migrate it by hand",
);

/// A component that a stack no longer has.
pub struct LostComponent<'m> {
    /// The first file of the stack.
    pub file: &'m str,
    pub name: String,
}

impl Model {
    /// Finds the components that the stack in `folder` had in the base, and now neither declares
    /// nor removes.
    pub fn lost_components<'m>(&'m self, base: &Model, folder: &'m str) -> Vec<LostComponent<'m>> {
        let mut files = self.tree.directly_in(folder);
        let Some((first_file, _)) = files.find(|(path, _)| is_stack_file(path)) else {
            return Vec::new();
        };

        let mut lost = Vec::new();
        for name in stack_bodies(&base.tree, folder).flat_map(component_names) {
            let mut in_head = stack_bodies(&self.tree, folder);
            if !in_head.any(|body| declares_or_removes(body, name)) {
                lost.push(LostComponent {
                    file: first_file,
                    name: name.to_owned(),
                });
            }
        }
        lost
    }

    /// Returns the folder of each file of a Terraform stack.
    pub fn stack_folders(&self) -> impl Iterator<Item = &str> {
        self.tree
            .iter()
            .filter(|(path, _)| is_stack_file(path))
            .map(|(path, _)| path::parent(path))
    }
}

/// Marks the directories that a stack deploys, and records the stack as their hidden caller.
pub(super) fn link_components(model: &mut Model, unfollowed: &mut UnfollowedCalls) {
    let mut deployed = Vec::new();

    for (path, file) in model.tree.iter() {
        if !is_stack_file(path) {
            continue;
        }
        let folder = path::parent(path);

        if let Some(cause) = file.first_error() {
            deployed.extend(unfollowed.add_unparsed_file(model, file, path, folder, &cause));
            model.unknown_units.push(UnreadPath::new(path, cause));
        }

        let Some(body) = file.body() else {
            continue;
        };
        for source in component_sources(body) {
            let callees = callees_of_expression(model, folder, source);
            if let Callees::Certain(paths) = &callees {
                deployed.extend_from_slice(paths);
            }
            unfollowed.add(path, &DEPLOYED_BY_STACK, callees);
        }
    }

    for path in deployed {
        if let Some(directory) = model.directories.get_mut(&path) {
            directory.is_stack_component = true;
        }
    }
}

fn is_stack_file(path: &str) -> bool {
    let mut endings = STACK_FILE_ENDINGS.iter();
    endings.any(|ending| path.ends_with(ending))
}

/// Returns the body of each stack file in `folder` that parses.
fn stack_bodies<'t>(tree: &'t Tree, folder: &'t str) -> impl Iterator<Item = &'t Body> {
    tree.directly_in(folder)
        .filter(|(path, _)| is_stack_file(path))
        .filter_map(|(_, file)| file.body())
}

fn declares_or_removes(stack: &Body, component: &str) -> bool {
    let mut removals = stack.blocks_of("removed");
    component_names(stack).contains(&component)
        || removals.any(|removed| removed_component(removed) == Some(component))
}

/// Returns the name in a block's `from = component.NAME`.
fn removed_component(removed: &Block) -> Option<&str> {
    let (_, steps) = removed.body.value("from")?.as_reference()?;
    steps.first()?.name()
}

fn component_names(stack: &Body) -> Vec<&str> {
    let mut names = Vec::new();
    for block in stack.blocks_of("component") {
        if is_json_component_list(block) {
            for component in &block.body.attributes {
                names.push(component.name.as_str());
            }
        }
        for label in &block.labels {
            names.push(label.text.as_str());
        }
    }
    names
}

/// Returns the `source` of each module that a stack runs.
fn component_sources(stack: &Body) -> Vec<&Expr> {
    let mut sources = Vec::new();

    for block in &stack.blocks {
        // A `removed` block runs the module too, to destroy what it holds.
        if !matches!(block.kind.as_str(), "component" | "removed") {
            continue;
        }

        if let Some(source) = block.body.value("source") {
            sources.push(source);
        }
        if is_json_component_list(block) {
            let components = block.body.attributes.iter();
            sources.extend(components.filter_map(|component| component.value.field("source")));
        }
    }
    sources
}

/// Returns whether a block holds components as its attributes. That is how the JSON form comes out,
/// since it is read without a schema.
fn is_json_component_list(block: &Block) -> bool {
    block.kind == "component" && block.labels.is_empty()
}
