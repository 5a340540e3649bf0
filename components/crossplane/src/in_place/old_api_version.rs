//! Finds core Crossplane objects that use a removed or deprecated API version.
//!
//! Crossplane 2 does not serve `v1alpha1` of `EnvironmentConfig`, so the patch changes it to
//! `v1beta1`. It also deprecates `Usage` in `apiextensions.crossplane.io`, which must be replaced
//! manually.

use crate::manifests::groups::api_group;
use crate::manifests::object::Object;
use crate::manifests::repository::Repository;
use crate::manifests::{FixDraft, Refusal, to_fix};
use regraft_sdk::{Finding, Fix, Safety, Version, Yaml};

use crate::release::VERSION_2;
use crate::{Context, EXTENSIONS_GROUP, composition};

pub const ID: &str = "crossplane/old-api-version";
pub const PAGE: &str = include_str!("old_api_version.md");

pub(super) const ENVIRONMENT_CONFIG: &str = "EnvironmentConfig";

/// The first release that serves `v1beta1` of EnvironmentConfig.
const BETA_SINCE: Version = Version::new(1, 18, 0);

pub(super) const ALPHA_MESSAGE: &str =
    "Crossplane 2 does not serve `v1alpha1` of EnvironmentConfig.";
const USAGE_MESSAGE: &str = "Crossplane 2 deprecates this group's Usage, but still serves it.";
const USAGE_STEP: &str = "Its successor is another object. On Crossplane 2, add a `ClusterUsage` \
    of `protection.crossplane.io/v1beta1` with the same `spec`, and remove this one once that is \
    ready.";

pub(super) fn check(context: &Context, findings: &mut Vec<Finding>) {
    for object in &context.repository.objects {
        if object.group() != EXTENSIONS_GROUP {
            continue;
        }

        for template in composition::templates(object) {
            if let Some(finding) = build_finding(context, object, &template.base()) {
                findings.push(finding.about(subject(object, &template.name())));
            }
        }
        if let Some(finding) = build_finding(context, object, &object.root) {
            findings.push(finding);
        }
    }
}

/// Checks `manifest`, which is the object itself or the base of one of its templates.
fn build_finding(context: &Context, object: &Object, manifest: &Yaml) -> Option<Finding> {
    if api_group(manifest) != EXTENSIONS_GROUP {
        return None;
    }

    let api_version = manifest.key("apiVersion");
    match manifest.key("kind").text() {
        ENVIRONMENT_CONFIG if api_version.text().ends_with("/v1alpha1") => {
            let releases = context.releases.for_object(object);
            let severity = releases.severity(Some(BETA_SINCE), VERSION_2);
            let draft = move_to_beta(context.repository, object, &api_version);
            let fix = releases.block_unless_at_least(BETA_SINCE, to_fix(draft, Safety::Safe));
            Some(object.finding(ID, severity, &api_version, ALPHA_MESSAGE, fix))
        }
        "Usage" => {
            let severity = context
                .releases
                .for_object(object)
                .severity_if_deprecated_in_2();
            let fix = Fix::Manual(USAGE_STEP.to_owned());
            Some(object.finding(ID, severity, &api_version, USAGE_MESSAGE, fix))
        }
        _ => None,
    }
}

/// Drafts the patch that moves an EnvironmentConfig to `v1beta1`.
fn move_to_beta(
    repository: &Repository,
    object: &Object,
    api_version: &Yaml,
) -> Result<FixDraft, Refusal> {
    let mut draft = FixDraft::default();
    // `object` may instead be a composition with such a base. Its own version does not change.
    if object.kind() == ENVIRONMENT_CONFIG {
        retarget_overlays(repository, object, &mut draft)?;
    }

    let edit = api_version.set_text(&format!("{EXTENSIONS_GROUP}/v1beta1"));
    draft.edits.push(object.edit(&[edit])?);
    Ok(draft)
}

/// Updates the kustomize overlays that target an object to select `v1beta1`.
///
/// An overlay that still selected `v1alpha1` would silently stop applying.
fn retarget_overlays(
    repository: &Repository,
    object: &Object,
    draft: &mut FixDraft,
) -> Result<(), Refusal> {
    for applied in repository.overlays_on(object) {
        let selected_version = applied.overlay.entry.get("target.version");
        if selected_version.text() == "v1alpha1" {
            let edit = selected_version.set("v1beta1");
            draft
                .edits
                .push(applied.kustomization.object.edit(&[edit])?);
        }

        if applied.overlay.mentions("v1alpha1") {
            return Err(format!(
                "The patch at {} names `v1alpha1` too. Change both by hand.",
                applied.path_and_line()
            ));
        }
    }
    Ok(())
}

/// Returns the subject of a finding in a template, such as `Composition/network vpc`.
fn subject(composition: &Object, template_name: &str) -> String {
    if template_name.is_empty() {
        composition.address()
    } else {
        format!("{} {template_name}", composition.address())
    }
}
