//! The repository files of Atlantis and Spacelift.

use super::yaml::Node;
use super::{Found, Pin, Reach, resources, shell};
use crate::model::{Engine, Model};

/// `default` is the server's `--default-tf-version`, if the repository holds it.
pub fn atlantis(top: Node, default: Option<&Pin>, found: &mut Found) {
    for project in top.items_at("projects") {
        let Some(folder) = project.text_at("dir").and_then(|it| shell::enter(Some("."), it)) else { continue };
        let named = project.text_at("terraform_distribution").and_then(Engine::named);
        let engine = named.or_else(|| default?.engine).or(Some(Engine::Terraform));
        let own = project.get("terraform_version").map(|version| version.pin(engine));
        // The server prefers a release that `required_version` picks to its default.
        let pin = own.or_else(|| Some(Pin { engine, firm: false, ..default?.clone() }));
        let pin = pin.or_else(|| Some(project.get("terraform_distribution")?.pin(engine)));
        found.extend(pin.map(|pin| (pin, Reach::Directory(folder))));
    }
}

/// The file overrules a stack's own version, but not its tool.
pub fn spacelift(model: &Model, top: Node, found: &mut Found) {
    let defaults = top.get("stack_defaults");
    let stacks = top.get("stacks").map(Node::entries).unwrap_or_default();
    let all: Vec<Node> =
        if stacks.is_empty() { defaults.into_iter().collect() } else { stacks.iter().map(|(_, it)| *it).collect() };
    for stack in all {
        let setting = |key: &str| stack.get(key).or_else(|| defaults?.get(key));
        let Some(version) = setting("terraform_version") else { continue };
        let folder = setting("project_root").and_then(Node::text).and_then(|it| shell::enter(Some("."), it));
        let Some(reach) = folder.map(Reach::Directory) else {
            found.push((version.pin(None), Reach::Unstated));
            continue;
        };
        let of_stack = |(pin, at): &(Pin, Reach)| *at == reach && resources::is_spacelift_stack(model, &pin.place);
        let engine = found.iter().find(|it| of_stack(it)).and_then(|(pin, _)| pin.engine);
        found.retain(|it| !of_stack(it));
        found.push((version.pin(engine), reach));
    }
}
