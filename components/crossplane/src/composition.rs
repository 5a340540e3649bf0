//! Reads the steps and templates of a composition, in either of its modes.
//!
//! A native composition lists its templates in `spec.resources`. A pipeline has steps, and those
//! that call function-patch-and-transform list templates in the same form in their `input`.

use crate::manifests::groups::{GroupKind, api_group};
use crate::manifests::object::Object;
use crate::manifests::repository::Repository;
use regraft_sdk::Yaml;

use crate::EXTENSIONS_GROUP;
use crate::patch::{self, PatchEndpoint};
use crate::step_kind::StepKind;

pub const KIND: &str = "Composition";

/// Functions that are known to compose no resources. Each entry is matched against a step's
/// function name and input group, with `-` and `.` removed.
const FUNCTIONS_THAT_ADD_NOTHING: [&str; 7] = [
    "autoready",
    "environmentconfigs",
    "extraresources",
    "sequencer",
    "statustransformer",
    "celfilter",
    "functioncidr",
];

/// An entry of `resources`: a base object, and the patches that fill it in.
pub struct Template {
    pub node: Yaml,
    /// The template's patches, with each patch set reference expanded.
    pub patches: Vec<Yaml>,
}

/// Yields the compositions of the repository, skipping documents that only patch one.
pub fn all<'r>(repository: &'r Repository) -> impl Iterator<Item = &'r Object> {
    repository
        .objects_of_kind(EXTENSIONS_GROUP, KIND)
        .filter(|object| object.get("spec.compositeTypeRef").exists())
}

/// Returns whether a composition uses Crossplane's built-in patch-and-transform.
pub fn is_native(composition: &Object) -> bool {
    // Crossplane 1 defaults `mode` to `Resources`, so a missing mode means native too.
    composition.text("spec.mode") != "Pipeline" && composition.get("spec.resources").exists()
}

/// Returns the group and kind of the composite resources that a composition implements.
pub fn composite_type(composition: &Object) -> GroupKind {
    GroupKind::read(&composition.get("spec.compositeTypeRef"))
}

/// Returns the steps of a pipeline. A native composition runs none, even if it lists some.
pub fn steps(composition: &Object) -> Vec<Yaml> {
    if is_native(composition) {
        return Vec::new();
    }
    composition.get("spec.pipeline").items()
}

/// Returns the mappings that contain `resources` and `patchSets`: the `spec` of a native
/// composition, or the input of each patch-and-transform step.
pub fn inputs(composition: &Object) -> Vec<Yaml> {
    if is_native(composition) {
        return vec![composition.get("spec")];
    }

    let mut inputs = Vec::new();
    for step in steps(composition) {
        if StepKind::detect(&step) == StepKind::PatchAndTransform {
            inputs.push(step.key("input"));
        }
    }
    inputs
}

/// Returns the *code steps*: those that may compose resources with a program or a text template.
pub fn code_steps(composition: &Object) -> Vec<Yaml> {
    let mut steps = steps(composition);
    steps.retain(may_compose_by_code);
    steps
}

fn may_compose_by_code(step: &Yaml) -> bool {
    match StepKind::detect(step) {
        StepKind::PatchAndTransform | StepKind::EnvironmentConfigs => false,
        StepKind::GoTemplating | StepKind::Kcl => true,
        StepKind::Other => {
            let group = api_group(&step.key("input"));
            let function = step.get("functionRef.name");
            let names = format!("{group} {}", function.text()).replace(['-', '.'], "");
            !FUNCTIONS_THAT_ADD_NOTHING
                .iter()
                .any(|name| names.contains(name))
        }
    }
}

/// Returns the inline source code of all code steps, joined with newlines.
pub fn inline_code(composition: &Object) -> String {
    let sources: Vec<String> = code_steps(composition).iter().map(step_code).collect();
    sources.join("\n")
}

/// Returns the inline source code of one step.
///
/// As a heuristic, every string in the step's input that contains a space is treated as code.
pub fn step_code(step: &Yaml) -> String {
    let nodes = step.key("input").descendants();
    let mut texts: Vec<&str> = nodes.iter().map(Yaml::text).collect();
    texts.retain(|text| text.contains(' '));
    texts.join("\n")
}

/// Returns the templates of all of a composition's inputs.
pub fn templates(composition: &Object) -> Vec<Template> {
    inputs(composition).iter().flat_map(templates_in).collect()
}

/// Returns the templates of one input.
pub fn templates_in(input: &Yaml) -> Vec<Template> {
    let mut templates = Vec::new();
    for node in input.key("resources").items() {
        let mut patches = Vec::new();
        for patch in node.key("patches").items() {
            match find_patch_set(input, &patch) {
                Some(set) => patches.extend(set.key("patches").items()),
                None => patches.push(patch),
            }
        }
        templates.push(Template { node, patches });
    }
    templates
}

/// Returns the patch set that a patch of type `PatchSet` refers to. If several sets have that name,
/// the last one wins.
pub fn find_patch_set(input: &Yaml, patch: &Yaml) -> Option<Yaml> {
    if patch.key("type").text() != "PatchSet" {
        return None;
    }

    let name = patch.key("patchSetName");
    input
        .key("patchSets")
        .items()
        .into_iter()
        .rfind(|set| set.key("name").text() == name.text())
}

/// Returns every patch declared in an input's patch sets, templates and environment.
///
/// Patch set references are not expanded, so each patch appears exactly once.
pub fn declared_patches(input: &Yaml) -> Vec<Yaml> {
    let mut owners = input.key("patchSets").items();
    owners.extend(input.key("resources").items());
    owners.push(input.key("environment"));

    owners
        .iter()
        .flat_map(|owner| owner.key("patches").items())
        .collect()
}

impl Template {
    /// Returns the template's name, or an empty string if it has none.
    pub fn name(&self) -> String {
        self.node.key("name").text().to_owned()
    }

    pub fn is_unnamed(&self) -> bool {
        self.node.key("name").text().is_empty()
    }

    pub fn base(&self) -> Yaml {
        self.node.key("base")
    }

    /// Returns the kind of the template's base object.
    pub fn kind(&self) -> String {
        self.node.get("base.kind").text().to_owned()
    }

    /// Returns the group and kind of the template's base object.
    pub fn base_type(&self) -> GroupKind {
        GroupKind::read(&self.base())
    }

    /// Returns whether the template composes a `ProviderConfig`, which manages no cloud resource.
    pub fn is_provider_config(&self) -> bool {
        self.kind() == "ProviderConfig"
    }

    /// Yields the patches that write to the resource.
    pub fn patches_to_resource(&self) -> impl Iterator<Item = &Yaml> {
        self.patches
            .iter()
            .filter(|patch| patch::direction(patch).to == PatchEndpoint::Resource)
    }

    /// Yields the patches that write to `path` in the resource, or to a parent or child of it.
    pub fn patches_writing(&self, path: &str) -> impl Iterator<Item = &Yaml> {
        self.patches_to_resource()
            .filter(move |patch| patch::may_write(patch, path))
    }

    /// Returns whether any patch writes to `path` in the resource, or to a parent or child of it.
    pub fn is_patched_at(&self, path: &str) -> bool {
        self.patches_writing(path).next().is_some()
    }

    /// Returns the first patch whose destination in the resource is exactly `path`.
    pub fn find_patch_to(&self, path: &str) -> Option<&Yaml> {
        self.patches_to_resource()
            .find(|patch| patch::destination(patch).is(path))
    }
}
