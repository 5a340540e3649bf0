//! Tells which function a pipeline step calls.
//!
//! No function checks the API group of its input, so the group alone does not tell. The kind of the
//! input, the name of the function and the shape of the input count too.

use crate::manifests::groups::GroupKind;
use regraft_sdk::Yaml;

/// The API group of the input of function-patch-and-transform.
pub const PATCH_INPUT_GROUP: &str = "pt.fn.crossplane.io";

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
    /// A part of its name, without punctuation.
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
    /// Tells the kind of a step by its names, or else by the shape of its input.
    pub fn detect(step: &Yaml) -> Self {
        match Self::detect_by_name(step) {
            Self::Other if holds_templates(&step.key("input")) => Self::PatchAndTransform,
            kind => kind,
        }
    }

    /// Tells the kind of a step by the type of its input, or else by the name of its function. It
    /// ignores the shape of the input, which a team's own function may share.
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

/// Returns whether an input is laid out as function-patch-and-transform takes it.
fn holds_templates(input: &Yaml) -> bool {
    let templates = input.key("resources").items();
    if templates
        .iter()
        .any(|template| template.get("base.kind").exists())
    {
        return true;
    }

    input.key("kind").text() == "Resources"
        && (templates.iter().any(has_patches) || has_patches(&input.key("environment")))
}

fn has_patches(node: &Yaml) -> bool {
    node.key("patches").exists()
}
