//! The repository files of Atlantis and Spacelift.

use globset::GlobBuilder;

use super::yaml::Node;
use super::{Found, Notation, Pin, Reach, resources, shell, unread};
use crate::model::{Engine, Model};

/// `default` is the server's `--default-tf-version`, if the repository holds it.
pub fn atlantis(model: &Model, top: Node, default: Option<&Pin>, found: &mut Found) {
    for project in top.items_at("projects") {
        let Some(dir) = project.text_at("dir") else {
            continue;
        };
        let named = project
            .text_at("terraform_distribution")
            .and_then(Engine::named);
        let engine = named
            .or_else(|| default?.engine)
            .or(Some(Engine::Terraform));
        let own = project
            .get("terraform_version")
            .map(|version| version.pin(engine, Notation::Release));
        // The server prefers a release that `required_version` picks to its default.
        let pin = own.or_else(|| {
            Some(Pin {
                engine,
                firm: false,
                ..default?.clone()
            })
        });
        let pin = pin.or_else(|| {
            Some(Pin::open(
                engine,
                project.get("terraform_distribution")?.place(),
            ))
        });
        let Some(pin) = pin else { continue };
        found.extend(
            project_folders(model, dir)
                .into_iter()
                .map(|folder| (pin.clone(), Reach::Directory(folder))),
        );
    }
}

/// A project's `dir` may be a pattern.
fn project_folders(model: &Model, dir: &str) -> Vec<String> {
    if !dir.contains(['*', '?', '[']) {
        return shell::enter(Some("."), dir).into_iter().collect();
    }
    let pattern = GlobBuilder::new(dir.trim_start_matches("./").trim_end_matches('/'))
        .literal_separator(true)
        .build();
    let Ok(pattern) = pattern.map(|pattern| pattern.compile_matcher()) else {
        return Vec::new();
    };
    unread::run_folders(model)
        .into_iter()
        .filter(|folder| pattern.is_match(folder))
        .map(str::to_owned)
        .collect()
}

/// The file overrules a stack's own version, but not its tool.
pub fn spacelift(model: &Model, top: Node, found: &mut Found) {
    let defaults = top.get("stack_defaults");
    let stacks = top.get("stacks").map(Node::entries).unwrap_or_default();
    let all: Vec<Node> = if stacks.is_empty() {
        defaults.into_iter().collect()
    } else {
        stacks.iter().map(|(_, it)| *it).collect()
    };
    for stack in all {
        let setting = |key: &str| stack.get(key).or_else(|| defaults?.get(key));
        let Some(version) = setting("terraform_version") else {
            continue;
        };
        let folder = setting("project_root")
            .and_then(Node::text)
            .and_then(|it| shell::enter(Some("."), it));
        let Some(reach) = folder.map(Reach::Directory) else {
            found.push((version.pin(None, Notation::Npm), Reach::Unstated));
            continue;
        };
        let of_stack = |(pin, at): &(Pin, Reach)| {
            *at == reach && resources::is_spacelift_stack(model, &pin.place)
        };
        let engine = found
            .iter()
            .find(|it| of_stack(it))
            .and_then(|(pin, _)| pin.engine);
        found.retain(|it| !of_stack(it));
        found.push((version.pin(engine, Notation::Npm), reach));
    }
}
