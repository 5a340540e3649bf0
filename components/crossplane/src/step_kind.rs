//! Which function a pipeline step calls. No function checks its input's API group, so the group alone does not tell.

use regraft_crossplane_shared::object::group_of;
use regraft_sdk::Yaml;

pub const PATCH_INPUT: &str = "pt.fn.crossplane.io";

#[derive(Clone, Copy, PartialEq)]
pub enum StepKind {
    PatchAndTransform,
    GoTemplating,
    Kcl,
    EnvironmentConfigs,
    Other,
}

/// Each function's input group, its name without punctuation, and the kinds of input that only it takes.
const SIGNS: [(StepKind, &str, &str, &[&str]); 4] = [
    (
        StepKind::PatchAndTransform,
        PATCH_INPUT,
        "patchandtransform",
        &[],
    ),
    (
        StepKind::GoTemplating,
        "gotemplating.fn.crossplane.io",
        "gotemplating",
        &["GoTemplate"],
    ),
    (
        StepKind::Kcl,
        "krm.kcl.dev",
        "functionkcl",
        &["KCLInput", "KCLRun"],
    ),
    (
        StepKind::EnvironmentConfigs,
        "environmentconfigs.fn.crossplane.io",
        "environmentconfigs",
        &[],
    ),
];

impl StepKind {
    pub fn of(step: &Yaml) -> Self {
        match Self::named_by(step) {
            Self::Other if holds_templates(&step.key("input")) => Self::PatchAndTransform,
            kind => kind,
        }
    }

    /// Leaves out the shape of the input, which a team's own function may share.
    pub fn named_by(step: &Yaml) -> Self {
        let input = step.key("input");
        if !input.exists() {
            return Self::Other;
        }
        let (group, kind) = (group_of(&input), input.key("kind"));
        let function = step.get("functionRef.name").text().replace(['-', '.'], "");
        let by_input = SIGNS
            .iter()
            .find(|(_, own_group, _, kinds)| group == *own_group || kinds.contains(&kind.text()));
        let by_name = || SIGNS.iter().find(|(_, _, name, _)| function.contains(name));
        by_input
            .or_else(by_name)
            .map_or(Self::Other, |(kind, ..)| *kind)
    }
}

/// Whether an input is laid out as function-patch-and-transform takes it.
fn holds_templates(input: &Yaml) -> bool {
    let templates = input.key("resources").items();
    if templates
        .iter()
        .any(|template| template.get("base.kind").exists())
    {
        return true;
    }
    let has_patches = |holder: &Yaml| holder.key("patches").exists();
    input.key("kind").text() == "Resources"
        && (templates.iter().any(has_patches) || has_patches(&input.key("environment")))
}
