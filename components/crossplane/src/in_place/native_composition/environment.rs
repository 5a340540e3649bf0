//! Moves the selection of environment configs from `spec.environment` to the input of
//! function-environment-configs.
//!
//! The *environment* is data that a composition loads from `EnvironmentConfig` objects for its
//! patches to read. The `convert` module calls this when it adds the step that loads them.

use crate::manifests::FixDraft;
use crate::manifests::object::Object;
use regraft_sdk::{Yaml, YamlEdit};

use super::defaults::set_default;

const RESELECTION_NOTE: &str = "The function selects environment configs again on every run. \
    Crossplane kept its first choice.";

/// Returns whether a composition fills its environment from configs or from default data.
pub fn selects_environment(composition: &Object) -> bool {
    let environment = composition.get("spec.environment");
    environment.key("environmentConfigs").exists() || environment.key("defaultData").exists()
}

/// Sets the selection's implicit defaults explicitly, and moves it to `destination`.
pub(super) fn move_selection(composition: &Object, destination: &Yaml, edits: &mut Vec<YamlEdit>) {
    let environment = composition.get("spec.environment");

    for config in environment.key("environmentConfigs").items() {
        set_default(&config.key("type"), "Reference", edits);

        let selector = config.key("selector");
        if selector.exists() {
            set_default(&selector.key("mode"), "Single", edits);
        }
        for label in selector.key("matchLabels").items() {
            set_default(&label.key("type"), "FromCompositeFieldPath", edits);
        }
    }

    // Remove `policy.resolve`: the function always resolves, and only supports `resolution`.
    let policy = environment.key("policy");
    if policy.key("resolve").is_written() {
        edits.push(policy.key("resolve").remove());
    }

    for key in ["environmentConfigs", "defaultData"] {
        edits.push(environment.key(key).move_to(&destination.key(key)));
    }
    if policy.key("resolution").exists() {
        edits.push(policy.move_to(&destination.key("policy")));
    }
}

/// Adds a note that the function selects configs on every run, unless `resolve: Always` already
/// made Crossplane do so. Marks the fix unsafe if selecting again may yield other configs.
pub(super) fn note_reselection_or_mark_unsafe(composition: &Object, draft: &mut FixDraft) {
    let environment = composition.get("spec.environment");
    if environment.get("policy.resolve").text() == "Always" {
        return;
    }

    let configs = environment.key("environmentConfigs").items();
    match configs
        .iter()
        .map(|config| config.key("selector"))
        .find(may_select_differently)
    {
        Some(selector) => draft.mark_unsafe(reselection_concern(composition, &selector)),
        None => draft.note(RESELECTION_NOTE),
    }
}

/// Returns whether a selector may match other configs now than when a composite was created.
fn may_select_differently(selector: &Yaml) -> bool {
    let labels = selector.key("matchLabels").items();
    selector.key("mode").text() == "Multiple"
        || labels
            .iter()
            .any(|label| label.key("valueFromFieldPath").exists())
}

fn reselection_concern(composition: &Object, selector: &Yaml) -> String {
    format!(
        "{RESELECTION_NOTE} Check that the selector at {} still finds each composite's \
         `environmentConfigRefs`.",
        composition.path_and_line(selector)
    )
}
