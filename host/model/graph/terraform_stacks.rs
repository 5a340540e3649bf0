//! Finds the modules that Terraform Stacks deploy.
//!
//! A stack file, such as `main.tfcomponent.hcl`, deploys modules through `component` blocks. Each
//! component has its own state, so its module is classified as a root. regraft cannot see those
//! states, so the stack is also recorded as a *hidden caller*: one that a patch cannot update.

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

/// A component that was deleted from a stack without a `removed` block.
pub struct LostComponent<'m> {
    /// The first file of the stack.
    pub file: &'m str,
    pub name: String,
}

impl Model {
    /// Finds the components of the stack in `folder` that exist in the base revision, and now have
    /// neither a `component` block nor a `removed` block.
    pub fn lost_components<'m>(&'m self, base: &Model, folder: &'m str) -> Vec<LostComponent<'m>> {
        let Some((first_file, _)) = self
            .tree
            .files_directly_in(folder)
            .find(|(path, _)| is_stack_file(path))
        else {
            return Vec::new();
        };

        let mut lost_components = Vec::new();
        for name in stack_bodies(&base.tree, folder).flat_map(component_names) {
            if !stack_bodies(&self.tree, folder).any(|body| declares_or_removes(body, name)) {
                lost_components.push(LostComponent {
                    file: first_file,
                    name: name.to_owned(),
                });
            }
        }
        lost_components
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
    let mut deployed_paths = Vec::new();

    for (path, file) in model.tree.iter() {
        if !is_stack_file(path) {
            continue;
        }
        let folder = path::parent(path);

        if let Some(cause) = file.first_error() {
            deployed_paths.extend(unfollowed.add_unparsed_file(model, file, path, folder, &cause));
            model.unknown_units.push(UnreadPath::new(path, cause));
        }

        let Some(body) = file.body() else {
            continue;
        };
        for source in component_sources(body) {
            let callees = callees_of_expression(model, folder, source);
            if let Callees::Certain(paths) = &callees {
                deployed_paths.extend_from_slice(paths);
            }
            unfollowed.add(path, &DEPLOYED_BY_STACK, callees);
        }
    }

    for path in deployed_paths {
        if let Some(directory) = model.directories.get_mut(&path) {
            directory.is_stack_component = true;
        }
    }
}

fn is_stack_file(path: &str) -> bool {
    STACK_FILE_ENDINGS
        .iter()
        .any(|ending| path.ends_with(ending))
}

/// Returns the body of each stack file in `folder` that parses.
fn stack_bodies<'t>(tree: &'t Tree, folder: &'t str) -> impl Iterator<Item = &'t Body> {
    tree.files_directly_in(folder)
        .filter(|(path, _)| is_stack_file(path))
        .filter_map(|(_, file)| file.body())
}

fn declares_or_removes(stack: &Body, component: &str) -> bool {
    component_names(stack).contains(&component)
        || stack
            .blocks_of("removed")
            .any(|removed| removed_component(removed) == Some(component))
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
        // A `removed` block also runs the module, in order to destroy its resources.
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

/// Returns whether a block is the JSON form of `component`, with one attribute per component. JSON
/// is parsed without a schema, so the names do not become labels.
fn is_json_component_list(block: &Block) -> bool {
    block.kind == "component" && block.labels.is_empty()
}
