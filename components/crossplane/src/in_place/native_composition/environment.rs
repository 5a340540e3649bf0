//! Moves the selection of environment configs from `spec.environment` to the input of
//! function-environment-configs.

use crate::manifests::PatchDraft;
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

/// Writes out the defaults of the selection, and moves it to `destination`.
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

    // The function always resolves, so of the policy only `resolution` is kept.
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

/// Tells the user that the function selects on every run, unless Crossplane did so too. The patch
/// is unsafe if that may select other configs.
pub(super) fn warn_of_reselection(composition: &Object, draft: &mut PatchDraft) {
    let environment = composition.get("spec.environment");
    if environment.get("policy.resolve").text() == "Always" {
        return;
    }

    let configs = environment.key("environmentConfigs").items();
    let mut selectors = configs.iter().map(|config| config.key("selector"));
    match selectors.find(may_select_differently) {
        Some(selector) => draft.mark_unsafe(reselection_concern(composition, &selector)),
        None => draft.note(RESELECTION_NOTE),
    }
}

/// Returns whether a selector may find other configs today than when a composite was made.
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
        composition.cite(selector)
    )
}
