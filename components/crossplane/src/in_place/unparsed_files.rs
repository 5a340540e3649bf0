//! Handles Crossplane manifests that cannot be fully parsed, such as complex Helm templates.
//!
//! Each one is reported as a *gap*: a file that was not inspected. Files that fail to parse are
//! also searched line by line for features that Crossplane 2 removed, which get a manual fix.

use std::collections::BTreeSet;

use crate::manifests::file::SourceFile;
use crate::manifests::path;
use crate::manifests::repository::Repository;
use regraft_sdk::{Finding, Fix, Gap, Outcome};

use super::{controller_config, native_composition, old_api_version, secret_store};
use crate::{Context, EXTENSIONS_GROUP};

const BY_HAND_STEP: &str = "The file is not plain YAML. Make the change by hand.";
const UNREADABLE_REASON: &str =
    "a kustomization lists it, but it is too large or cannot be read as text";
const TEMPLATE_REASON: &str = "it is a template, and was read only in part; run regraft on what \
    `helm template` prints too";

/// The finding to report when a line uses a feature that Crossplane 2 removed.
struct RemovedFeature {
    rule: &'static str,
    message: &'static str,
    step: &'static str,
}

const NATIVE_COMPOSITION: RemovedFeature = RemovedFeature {
    rule: native_composition::ID,
    message: "This composition uses native patch-and-transform, which Crossplane 2 does not run.",
    step: BY_HAND_STEP,
};

const CONTROLLER_CONFIG: RemovedFeature = RemovedFeature {
    rule: controller_config::ID,
    message: "Crossplane 2 removed ControllerConfig.",
    step: BY_HAND_STEP,
};

const SECRET_STORE: RemovedFeature = RemovedFeature {
    rule: secret_store::ID,
    message: "This uses a secret store, and Crossplane 2 has none.",
    step: secret_store::MOVE_OFF_STEP,
};

const ALPHA_ENVIRONMENT_CONFIG: RemovedFeature = RemovedFeature {
    rule: old_api_version::ID,
    message: old_api_version::ALPHA_MESSAGE,
    step: BY_HAND_STEP,
};

pub(super) fn check(context: &Context, outcome: &mut Outcome) {
    let repository = context.repository;
    list_unreadable_json(repository, &mut outcome.not_inspected);

    let mut partly_read_paths = BTreeSet::new();
    for object in &repository.objects {
        if object.has_templated_keys() {
            partly_read_paths.insert(object.file.path.as_str());
        }
    }

    for file in &repository.files {
        let Some(reason) = not_inspected_reason(file, &partly_read_paths) else {
            continue;
        };
        if !file
            .lines()
            .any(|line| is_crossplane_api_version(line.text))
        {
            continue;
        }

        outcome.not_inspected.push(Gap {
            path: file.path.clone(),
            reason,
        });
        if file.parse_error.is_some() {
            search_lines(context, file, &mut outcome.findings);
        }
    }
}

/// Records a gap for each unreadable JSON file that a kustomization includes.
///
/// The regraft host does not report unreadable JSON itself, because most JSON files are data.
fn list_unreadable_json(repository: &Repository, gaps: &mut Vec<Gap>) {
    for kustomization in &repository.kustomizations {
        for file_path in &kustomization.included {
            if path::is_json(file_path)
                && repository.paths.contains(file_path)
                && repository.read_text(file_path).is_none()
            {
                gaps.push(Gap {
                    path: file_path.clone(),
                    reason: UNREADABLE_REASON.to_owned(),
                });
            }
        }
    }
}

/// Returns the reason why a file was not fully inspected, or `None` if it was.
fn not_inspected_reason(file: &SourceFile, partly_read_paths: &BTreeSet<&str>) -> Option<String> {
    let is_incomplete =
        file.parse_error.is_some() || partly_read_paths.contains(file.path.as_str());
    if is_incomplete && file.is_template() {
        return Some(TEMPLATE_REASON.to_owned());
    }

    let error = file.parse_error.as_ref()?;
    if path::is_json(&file.path) {
        Some(format!("it is not one JSON value ({error}); mend it"))
    } else {
        Some(format!("it is not valid YAML ({error}); mend it"))
    }
}

fn is_crossplane_api_version(line: &str) -> bool {
    let is_api_version = line
        .trim_start_matches(['-', ' '])
        .starts_with("apiVersion")
        || line.contains("\"apiVersion\"");
    is_api_version && (line.contains("crossplane.io/") || line.contains("upbound.io/"))
}

fn search_lines(context: &Context, file: &SourceFile, findings: &mut Vec<Finding>) {
    for line in file.lines() {
        let Some(feature) = find_removed_feature(file, line.text) else {
            continue;
        };

        findings.push(Finding::new(
            feature.rule,
            context
                .releases
                .for_file(&file.path)
                .severity_if_removed_in_2(),
            file.location(line.range),
            feature.message,
            Fix::Manual(feature.step.to_owned()),
        ));
    }
}

/// Returns the removed feature that a trimmed `key: value` line uses, if any.
fn find_removed_feature(file: &SourceFile, line: &str) -> Option<RemovedFeature> {
    let (key, value) = line.split_once(':').unwrap_or((line, ""));
    let value = unquote(value);

    match key {
        // Every composition has `compositeTypeRef`. One without a pipeline is native.
        "compositeTypeRef" if !file.contains("pipeline:") => Some(NATIVE_COMPOSITION),
        "kind" if value == "ControllerConfig" => Some(CONTROLLER_CONFIG),
        "controllerConfigRef" => Some(CONTROLLER_CONFIG),
        "kind" if value == "StoreConfig" => Some(SECRET_STORE),
        secret_store::PUBLISH_FIELD | "publishConnectionDetailsWithStoreConfigRef" => {
            Some(SECRET_STORE)
        }
        "apiVersion" if is_alpha_environment_config(file, value) => Some(ALPHA_ENVIRONMENT_CONFIG),
        _ => None,
    }
}

fn is_alpha_environment_config(file: &SourceFile, api_version: &str) -> bool {
    if api_version != format!("{EXTENSIONS_GROUP}/v1alpha1") {
        return false;
    }

    file.lines()
        .filter_map(|line| line.text.strip_prefix("kind:"))
        .any(|kind| unquote(kind) == old_api_version::ENVIRONMENT_CONFIG)
}

fn unquote(value: &str) -> &str {
    value.trim().trim_matches('"')
}
