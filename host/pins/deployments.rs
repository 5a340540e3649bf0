//! The directories that a runner deploys, whether or not it pins their engine.

use super::{resources, shell, yaml};
use crate::model::Model;

const ATLANTIS_FILES: [&str; 2] = ["atlantis.yaml", "atlantis.yml"];
const SPACELIFT_FILES: [&str; 2] = [".spacelift/config.yml", ".spacelift/config.yaml"];

/// One project, stack or workspace of a runner.
pub struct Deployment {
    pub directory: String,
    /// The file that declares it.
    pub file: String,
    /// Who runs it. Two of one runner are two states, while two runners may describe the same one.
    pub runner: &'static str,
    /// Its `count` or `for_each` may make more of it.
    pub is_repeated: bool,
}

pub fn find(model: &Model) -> Vec<Deployment> {
    let mut found = resources::deployments(model);
    for path in ATLANTIS_FILES.into_iter().chain(SPACELIFT_FILES) {
        let Some(file) = model.tree.get(path) else {
            continue;
        };
        let mut add = |runner, folder: Option<&str>| {
            if let Some(directory) = folder.and_then(|folder| shell::enter(Some("."), folder)) {
                found.push(Deployment {
                    directory,
                    file: path.to_owned(),
                    runner,
                    is_repeated: false,
                });
            }
        };
        // A file that does not parse holds the roots that it names already, as a pin that was not read.
        let _ = yaml::each_document(path, file, &mut |top| {
            for project in top.items_at("projects") {
                add("Atlantis", project.text_at("dir"));
            }
            for (_, stack) in top
                .get("stacks")
                .map(yaml::Node::entries)
                .unwrap_or_default()
            {
                add(
                    "Spacelift",
                    stack
                        .text_at("project_root")
                        .or(top.text_at("stack_defaults.project_root")),
                );
            }
        });
    }
    found
}
