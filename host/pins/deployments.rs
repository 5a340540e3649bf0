//! Finds the directories that a runner deploys, whether or not it pins their engine.
//!
//! A deployment is one Atlantis project, Spacelift stack or workspace resource. Callers use the
//! list to find out whether a directory is applied to more than one state.

use super::products::ci::{ATLANTIS_FILES, SPACELIFT_FILES};
use super::{resources, shell, yaml};
use crate::model::Model;
use crate::syntax::yaml::Cursor;

/// One project, stack or workspace of a runner.
pub struct Deployment {
    pub directory: String,
    /// The file that declares the deployment.
    pub file: String,
    /// The product that runs the deployment. Two deployments of one runner have separate states,
    /// while two runners may describe the same state.
    pub runner: &'static str,
    /// Whether `count` or `for_each` may create several instances of the deployment.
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

/// Adds the Atlantis projects and Spacelift stacks of one YAML document to `deployments`.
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

/// Creates a deployment, or returns `None` if `folder` is not a literal path inside the repository.
fn new_deployment(runner: &'static str, file: &str, folder: &str) -> Option<Deployment> {
    Some(Deployment {
        directory: shell::resolve_from_top(folder)?,
        file: file.to_owned(),
        runner,
        is_repeated: false,
    })
}
