//! Detects which composition function a pipeline step calls.
//!
//! Rules use this to decide how to interpret a step's `input`. Functions do not validate the API
//! group of their input, so the group alone is unreliable. Detection also uses the input's kind,
//! the function's name and the input's structure.

use crate::manifests::groups::GroupKind;
use regraft_sdk::Yaml;

/// The API group of the input of function-patch-and-transform.
pub const PATCH_INPUT_GROUP: &str = "pt.fn.crossplane.io";

/// The function that a pipeline step calls.
#[derive(Clone, Copy, PartialEq)]
pub enum StepKind {
    PatchAndTransform,
    GoTemplating,
    Kcl,
    EnvironmentConfigs,
    Other,
}

/// How to recognize the steps that call one function.
struct KnownFunction {
    kind: StepKind,
    input_group: &'static str,
    /// The kinds of input that only this function takes.
    input_kinds: &'static [&'static str],
    /// A substring of the function's name, with `-` and `.` removed.
    name: &'static str,
}

const KNOWN_FUNCTIONS: [KnownFunction; 4] = [
    KnownFunction {
        kind: StepKind::PatchAndTransform,
        input_group: PATCH_INPUT_GROUP,
        input_kinds: &[],
        name: "patchandtransform",
    },
    KnownFunction {
        kind: StepKind::GoTemplating,
        input_group: "gotemplating.fn.crossplane.io",
        input_kinds: &["GoTemplate"],
        name: "gotemplating",
    },
    KnownFunction {
        kind: StepKind::Kcl,
        input_group: "krm.kcl.dev",
        input_kinds: &["KCLInput", "KCLRun"],
        name: "functionkcl",
    },
    KnownFunction {
        kind: StepKind::EnvironmentConfigs,
        input_group: "environmentconfigs.fn.crossplane.io",
        input_kinds: &[],
        name: "environmentconfigs",
    },
];

impl StepKind {
    /// Detects a step's function by name, falling back to the structure of its input.
    pub fn detect(step: &Yaml) -> Self {
        match Self::detect_by_name(step) {
            Self::Other if has_patch_and_transform_shape(&step.key("input")) => {
                Self::PatchAndTransform
            }
            kind => kind,
        }
    }

    /// Detects a step's function from its input's group and kind, falling back to the function's
    /// name.
    ///
    /// The input's structure is ignored, because a custom function may use the same one.
    pub fn detect_by_name(step: &Yaml) -> Self {
        let input = step.key("input");
        if !input.exists() {
            return Self::Other;
        }

        let GroupKind { group, kind } = GroupKind::read(&input);
        for function in &KNOWN_FUNCTIONS {
            if group == function.input_group || function.input_kinds.contains(&kind.as_str()) {
                return function.kind;
            }
        }

        let name = step.get("functionRef.name").text().replace(['-', '.'], "");
        for function in &KNOWN_FUNCTIONS {
            if name.contains(function.name) {
                return function.kind;
            }
        }
        Self::Other
    }
}

/// Returns whether an input has the structure that function-patch-and-transform expects.
fn has_patch_and_transform_shape(input: &Yaml) -> bool {
    let templates = input.key("resources").items();
    if templates
        .iter()
        .any(|template| template.get("base.kind").exists())
    {
        return true;
    }

    // No template has a base. Such a step may still patch the environment, or resources from other
    // steps.
    input.key("kind").text() == "Resources"
        && (templates.iter().any(has_patches) || has_patches(&input.key("environment")))
}

fn has_patches(node: &Yaml) -> bool {
    node.key("patches").exists()
}
