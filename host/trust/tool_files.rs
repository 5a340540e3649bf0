//! Detects CI pipelines and tool configuration, such as the settings of git, version managers and
//! regraft itself.
//!
//! `third_party_patch` rejects a third-party rule's text edits to these files.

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

/// The substrings that mark a file name as a pipeline.
const PIPELINE_NAME_PARTS: [&str; 2] = ["-pipelines", "gitlab-ci"];

/// The top-level keys that mark a YAML file of any name as a pipeline.
const PIPELINE_KEYS: [&str; 3] = ["jobs", "stages", "steps"];

/// Returns whether a file is a CI pipeline or a tool's configuration.
pub(super) fn is_tool_config(model: &Model, file: &str) -> bool {
    path::name(file).to_lowercase() == CONFIG_FILE
        || has_pipeline_name(file)
        || is_hidden_setting(file)
        || defines_jobs(model, file)
}

fn has_pipeline_name(file: &str) -> bool {
    let name = path::name(file).to_lowercase();
    // `atlantis.tf` and `action.md` are not pipelines, despite their stems.
    if Role::from_path(file).is_some() || name.ends_with(".md") {
        return false;
    }

    let stem = name.split('.').next().unwrap_or_default();
    PIPELINE_STEMS.contains(&stem) || PIPELINE_NAME_PARTS.iter().any(|part| name.contains(part))
}

/// Returns whether a file is hidden or in a hidden folder, and is not Terraform code.
fn is_hidden_setting(file: &str) -> bool {
    let is_hidden = file.split('/').any(|segment| segment.starts_with('.'));
    is_hidden && !Role::from_path(file).is_some_and(Role::is_code)
}

/// Returns whether a YAML file has a top-level `jobs`, `stages` or `steps` key.
fn defines_jobs(model: &Model, file: &str) -> bool {
    if !path::is_yaml(file) {
        return false;
    }

    let text = model.tree.text(file).unwrap_or_default();
    let Ok(documents) = Document::parse_all(file, text) else {
        // Fall back to a line search, since a template is not valid YAML until it is rendered.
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
