//! Reads the pins (Terraform or OpenTofu version settings) in `atlantis.yaml`.
//!
//! `collect` calls this module. Each project pins the directories that its `dir` matches:
//!
//! ```yaml
//! projects:
//!   - dir: envs/*
//!     terraform_distribution: opentofu
//!     terraform_version: 1.9.0
//! ```

use globset::GlobBuilder;

use super::yaml::place_of;
use super::{Notation, Pin, PinScope, ScopedPin, shell, unread};
use crate::model::{Engine, Model};
use crate::syntax::yaml::Cursor;

/// Adds the pins of the projects to `found`. `server_default` is the `--default-tf-version` of the
/// server, if the repository has it.
pub(super) fn read_pins(
    model: &Model,
    config: Cursor,
    server_default: Option<&Pin>,
    found: &mut Vec<ScopedPin>,
) {
    for project in config.items_at("projects") {
        let Some(dir) = project.text_at("dir") else {
            continue;
        };
        let Some(pin) = project_pin(project, server_default) else {
            continue;
        };

        for folder in project_folders(model, dir) {
            found.push(pin.clone().with_scope(PinScope::Directory(folder)));
        }
    }
}

/// Returns the pin of a project: its own version, else the server's default, else a pin that only
/// names the engine.
fn project_pin(project: Cursor, server_default: Option<&Pin>) -> Option<Pin> {
    let distribution = project.get("terraform_distribution");
    let own_engine = distribution
        .and_then(Cursor::text)
        .and_then(Engine::from_name);
    let default_engine = server_default.and_then(|pin| pin.engine);
    let engine = own_engine.or(default_engine).unwrap_or(Engine::Terraform);

    if let Some(version) = project.get("terraform_version") {
        return Some(Pin::from_yaml(version, Some(engine), Notation::Release));
    }

    if let Some(default) = server_default {
        return Some(Pin {
            engine: Some(engine),
            // The default is not binding: the server prefers a release that `required_version`
            // selects.
            is_binding: false,
            ..default.clone()
        });
    }

    // A project that sets neither a version nor `terraform_distribution` has no pin.
    Some(Pin::open(Some(engine), place_of(distribution?)))
}

/// Lists the folders that a project's `dir` refers to, expanding it if it is a glob.
fn project_folders(model: &Model, dir: &str) -> Vec<String> {
    if !dir.contains(['*', '?', '[']) {
        return shell::resolve_from_top(dir).into_iter().collect();
    }

    let pattern = dir.trim_start_matches("./").trim_end_matches('/');
    let Ok(glob) = GlobBuilder::new(pattern).literal_separator(true).build() else {
        return Vec::new();
    };
    let matcher = glob.compile_matcher();

    let mut folders = Vec::new();
    for folder in unread::runnable_folders(model) {
        if matcher.is_match(folder) {
            folders.push(folder.to_owned());
        }
    }
    folders
}
