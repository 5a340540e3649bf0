//! Recognises the files that steer a tool, which no third party's rule may edit.
//!
//! These are pipelines, and the settings of git, of version managers and of regraft itself.

use crate::model::{Model, Role};
use crate::syntax::without_bom;
use crate::syntax::yaml::Document;
use crate::workspace::{CONFIG_FILE, path};

/// The names of pipeline files, up to their first dot.
const PIPELINE_STEMS: [&str; 6] = [
    "action",
    "atlantis",
    "buildspec",
    "cloudbuild",
    "digger",
    "jenkinsfile",
];

/// The parts of a name that mark a pipeline file, wherever they stand.
const PIPELINE_NAME_PARTS: [&str; 2] = ["-pipelines", "gitlab-ci"];

/// The top-level keys that mark a YAML file of any name as a pipeline.
const PIPELINE_KEYS: [&str; 3] = ["jobs", "stages", "steps"];

/// Returns whether a file is a pipeline, or holds the settings of a tool.
pub(super) fn steers_a_tool(model: &Model, file: &str) -> bool {
    path::name(file).to_lowercase() == CONFIG_FILE
        || has_pipeline_name(file)
        || is_hidden_setting(file)
        || holds_jobs(model, file)
}

fn has_pipeline_name(file: &str) -> bool {
    let name = path::name(file).to_lowercase();
    if Role::from_path(file).is_some() || name.ends_with(".md") {
        return false;
    }

    let stem = name.split('.').next().unwrap_or_default();
    PIPELINE_STEMS.contains(&stem) || PIPELINE_NAME_PARTS.iter().any(|part| name.contains(part))
}

/// Returns whether a file is hidden or lies in a hidden folder, and is not Terraform code.
fn is_hidden_setting(file: &str) -> bool {
    let is_hidden = file.split('/').any(|segment| segment.starts_with('.'));
    is_hidden && !Role::from_path(file).is_some_and(Role::is_code)
}

fn holds_jobs(model: &Model, file: &str) -> bool {
    if !path::is_yaml(file) {
        return false;
    }

    let text = model.tree.text(file).unwrap_or_default();
    let Ok(documents) = Document::parse_all(file, text) else {
        // A template is not YAML until it is rendered.
        return without_bom(text).lines().any(starts_with_pipeline_key);
    };
    documents.iter().any(has_pipeline_key)
}

fn has_pipeline_key(document: &Document) -> bool {
    let root = document.root();
    PIPELINE_KEYS.iter().any(|key| root.get(key).is_some())
}

fn starts_with_pipeline_key(line: &str) -> bool {
    line.split_once(':')
        .is_some_and(|(key, _)| PIPELINE_KEYS.contains(&key))
}
