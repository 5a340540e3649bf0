//! Finds the directories that a runner deploys, whether or not it pins their engine.

use super::products::ci::{ATLANTIS_FILES, SPACELIFT_FILES};
use super::{resources, shell, yaml};
use crate::model::Model;
use crate::syntax::yaml::Cursor;

/// One project, stack or workspace of a runner.
pub struct Deployment {
    pub directory: String,
    /// The file that declares it.
    pub file: String,
    /// The product that runs it. Two deployments of one runner are two states, while two runners
    /// may describe the same state.
    pub runner: &'static str,
    /// Whether its `count` or `for_each` may make more of it.
    pub is_repeated: bool,
}

/// Lists the deployments that resources, Atlantis and Spacelift declare.
pub fn find_deployments(model: &Model) -> Vec<Deployment> {
    let mut deployments = resources::find_deployments(model);

    for path in ATLANTIS_FILES.into_iter().chain(SPACELIFT_FILES) {
        let Some(file) = model.tree.get(path) else {
            continue;
        };
        // A file that does not parse counts as an unread pin, which already blocks patches in the
        // roots that it names.
        let Ok(documents) = yaml::parse_documents(path, file) else {
            continue;
        };

        for document in documents {
            read_deployments(document.root(), path, &mut deployments);
        }
    }
    deployments
}

fn read_deployments(root: Cursor, path: &str, deployments: &mut Vec<Deployment>) {
    for project in root.items_at("projects") {
        if let Some(folder) = project.text_at("dir")
            && let Some(deployment) = new_deployment("Atlantis", path, folder)
        {
            deployments.push(deployment);
        }
    }

    let default_folder = root.text_at("stack_defaults.project_root");
    for stack in root.values_at("stacks") {
        if let Some(folder) = stack.text_at("project_root").or(default_folder)
            && let Some(deployment) = new_deployment("Spacelift", path, folder)
        {
            deployments.push(deployment);
        }
    }
}

/// Returns `None` if `folder` is no plain path inside the repository.
fn new_deployment(runner: &'static str, file: &str, folder: &str) -> Option<Deployment> {
    Some(Deployment {
        directory: shell::resolve_from_top(folder)?,
        file: file.to_owned(),
        runner,
        is_repeated: false,
    })
}
