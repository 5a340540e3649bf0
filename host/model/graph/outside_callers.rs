//! Finds the child modules that are called or deployed from outside the call graph.
//!
//! Examples are a runner such as Atlantis that deploys the module directly, code that git ignores,
//! and CDKTF. A migration writes its `import` blocks only to the roots in the graph, so these users
//! would not get them. Each is therefore recorded as an unfollowed call.

use std::collections::HashSet;

use serde_json::Value;

use super::{Callees, UnfollowedCalls, callees_of_expression};
use crate::model::{Directory, DirectoryKind, Model, Role, terragrunt};
use crate::syntax::{Expr, without_bom};
use crate::workspace::{CONFIG_FILE, File, Obstacle, path};

const DEPLOYED_BY_RUNNER: &str = "it deploys the module as a root, which gets no import";
const HAS_OWN_STATE: &str = "it is a state of the module itself, which gets no import";
const IGNORED_BY_GIT: Obstacle = Obstacle::from_static(
    "git ignores it, so it would get no import",
    "pass its path too, or move it away",
);
const CUSTOM_TERRAGRUNT_FILE: Obstacle = Obstacle::from_static(
    "Terragrunt runs it only when `--config` names it",
    "call it terragrunt.hcl",
);
const CALLED_BY_CDKTF: Obstacle = Obstacle::from_static(
    "CDKTF's code calls it there, and gets no import",
    "migrate it by hand",
);

/// Records every use of a child module from outside the graph. Must run after classification.
pub(super) fn find_outside_callers(model: &Model, unfollowed: &mut UnfollowedCalls) {
    record_deployed_children(model, unfollowed);
    record_calls_in_ignored_code(model, unfollowed);
    record_calls_by_other_tools(model, unfollowed);
}

/// Records the child modules that are also run as roots.
///
/// When a resource changes type, the state of such a run would get the `removed` block but not the
/// matching `import` block.
fn record_deployed_children(model: &Model, unfollowed: &mut UnfollowedCalls) {
    for deployment in &model.deployments {
        if let Some(directory) = model.get(&deployment.directory)
            && is_undeclared_child(model, directory)
        {
            add_deployed_child(unfollowed, &deployment.file, DEPLOYED_BY_RUNNER, directory);
        }
    }

    for directory in model.directories.values() {
        if is_undeclared_child(model, directory)
            && let Some(state) = model.local_states(directory).next()
        {
            add_deployed_child(unfollowed, &state.path, HAS_OWN_STATE, directory);
        }
    }
}

/// Returns whether a directory is a child module that the user has not named in `modules`.
fn is_undeclared_child(model: &Model, directory: &Directory) -> bool {
    directory.kind == DirectoryKind::Child && !model.facts.modules.is_match(directory.path())
}

fn add_deployed_child(
    unfollowed: &mut UnfollowedCalls,
    place: &str,
    cause: &'static str,
    child: &Directory,
) {
    let why = Obstacle::new(
        cause,
        format!(
            "give that state a root of its own, or name the module in `modules` in {CONFIG_FILE}"
        ),
    );
    unfollowed.add(place, &why, Callees::Certain(vec![child.path().to_owned()]));
}

/// Records the module calls and Terragrunt sources in code that git ignores.
fn record_calls_in_ignored_code(model: &Model, unfollowed: &mut UnfollowedCalls) {
    for file in &model.tree.ignored_code {
        let Some(body) = file.body() else {
            continue;
        };

        for block in &body.blocks {
            // `terraform { source = ... }` is how a Terragrunt file names its module.
            if matches!(block.kind.as_str(), "module" | "terraform")
                && let Some(source) = block.body.value("source")
            {
                let children = find_named_children(model, file, source);
                unfollowed.add(path::parent(&file.path), &IGNORED_BY_GIT, children);
            }
        }
    }
}

/// Records the modules used by CDKTF, or by Terragrunt files that belong to no unit.
fn record_calls_by_other_tools(model: &Model, unfollowed: &mut UnfollowedCalls) {
    let unit_files: HashSet<&str> = model.units.files().collect();

    for (path, file) in model.tree.iter() {
        if unit_files.contains(path) {
            continue;
        }

        if path::name(path) == "cdktf.json" {
            for source in read_cdktf_sources(file) {
                let children = find_named_children(model, file, &Expr::string(source));
                unfollowed.add(path, &CALLED_BY_CDKTF, children);
            }
        // Tests and lock files also end in `.hcl`, but have a role.
        } else if path.ends_with(".hcl")
            && Role::from_path(path).is_none()
            && let Some(source) = file.body().and_then(terragrunt::source_argument)
        {
            let children = find_named_children(model, file, source);
            unfollowed.add(path, &CUSTOM_TERRAGRUNT_FILE, children);
        }
    }
}

/// Finds the child modules that a `source` in `file` may refer to.
///
/// Roots are excluded, because a root contains its own `import` blocks however it is deployed.
fn find_named_children(model: &Model, file: &File, source: &Expr) -> Callees {
    let paths = match callees_of_expression(model, path::parent(&file.path), source) {
        Callees::Certain(paths) | Callees::Possible(paths) => paths,
        // A fully computed source would implicate every child module, so it is ignored here.
        Callees::AnyChild => Vec::new(),
    };

    let mut children = Vec::new();
    for path in paths {
        if let Some(directory) = model.get(&path)
            && directory.kind == DirectoryKind::Child
        {
            children.push(path);
        }
    }
    Callees::Possible(children)
}

/// Returns the sources listed under `terraformModules` in a `cdktf.json`. Each entry is a string,
/// or an object with a `source` field.
fn read_cdktf_sources(file: &File) -> Vec<String> {
    let text = file.text().unwrap_or_default();
    let settings: Value = serde_json::from_str(without_bom(text)).unwrap_or_default();
    let Some(modules) = settings["terraformModules"].as_array() else {
        return Vec::new();
    };

    let mut sources = Vec::new();
    for module in modules {
        if let Some(source) = module.as_str().or(module["source"].as_str()) {
            sources.push(source.to_owned());
        }
    }
    sources
}
