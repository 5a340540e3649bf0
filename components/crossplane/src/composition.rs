//! The parts of a composition, in either mode.

use regraft_crossplane_shared::field_path::FieldPath;
use regraft_crossplane_shared::object::{Object, group_of};
use regraft_crossplane_shared::repository::Repository;
use regraft_sdk::Yaml;

use crate::step_kind::StepKind;

/// Functions that add no resources, by how their names or their inputs' groups read without punctuation.
const ADD_NOTHING: [&str; 7] = [
    "autoready",
    "environmentconfigs",
    "extraresources",
    "sequencer",
    "statustransformer",
    "celfilter",
    "functioncidr",
];

/// An entry of `resources`.
pub struct Template {
    pub node: Yaml,
    /// With patch sets put in.
    pub patches: Vec<Yaml>,
}

/// One end of a patch.
#[derive(Clone, Copy, PartialEq)]
pub enum End {
    Composite,
    Resource,
    Environment,
}

/// A document that only patches a composition is none.
pub fn all<'r>(repository: &'r Repository) -> impl Iterator<Item = &'r Object> {
    repository
        .of_kind(crate::EXTENSIONS, "Composition")
        .filter(|it| it.get("spec.compositeTypeRef").exists())
}

pub fn is_native(composition: &Object) -> bool {
    composition.text("spec.mode") != "Pipeline" && composition.get("spec.resources").exists()
}

/// The group and the kind that it composes for.
pub fn composite_type(composition: &Object) -> (String, String) {
    (
        group_of(&composition.get("spec.compositeTypeRef")),
        composition.text("spec.compositeTypeRef.kind"),
    )
}

/// The mappings that hold `resources` and `patchSets`.
pub fn inputs(composition: &Object) -> Vec<Yaml> {
    match is_native(composition) {
        true => vec![composition.get("spec")],
        false => {
            let patching =
                steps(composition).filter(|step| StepKind::of(step) == StepKind::PatchAndTransform);
            patching.map(|step| step.key("input")).collect()
        }
    }
}

pub fn steps(composition: &Object) -> impl Iterator<Item = Yaml> + use<> {
    let is_used = !is_native(composition);
    composition
        .get("spec.pipeline")
        .items()
        .into_iter()
        .filter(move |_| is_used)
}

/// The steps that may add resources by a program or a template.
pub fn coded_steps(composition: &Object) -> Vec<Yaml> {
    let may_add = |step: &Yaml| match StepKind::of(step) {
        StepKind::PatchAndTransform | StepKind::EnvironmentConfigs => false,
        StepKind::GoTemplating | StepKind::Kcl => true,
        StepKind::Other => {
            let group = group_of(&step.key("input"));
            let names =
                format!("{group} {}", step.get("functionRef.name").text()).replace(['-', '.'], "");
            !ADD_NOTHING.iter().any(|known| names.contains(known))
        }
    };
    steps(composition).filter(may_add).collect()
}

pub fn patch_set(input: &Yaml, patch: &Yaml) -> Option<Yaml> {
    let name = patch.key("patchSetName");
    let sets = input
        .key("patchSets")
        .items()
        .into_iter()
        .filter(|_| patch.key("type").text() == "PatchSet");
    sets.into_iter()
        .rfind(|set| set.key("name").text() == name.text())
}

pub fn templates_of(input: &Yaml) -> Vec<Template> {
    let expand = |patch: Yaml| {
        patch_set(input, &patch).map_or_else(|| vec![patch], |set| set.key("patches").items())
    };
    let template = |node: Yaml| Template {
        patches: node
            .key("patches")
            .items()
            .into_iter()
            .flat_map(expand)
            .collect(),
        node,
    };
    input
        .key("resources")
        .items()
        .into_iter()
        .map(template)
        .collect()
}

pub fn templates(composition: &Object) -> Vec<Template> {
    inputs(composition).iter().flat_map(templates_of).collect()
}

/// Every patch as it is written: in patch sets, in templates and in the environment.
pub fn written_patches(input: &Yaml) -> Vec<Yaml> {
    let holders = input
        .key("patchSets")
        .items()
        .into_iter()
        .chain(input.key("resources").items());
    holders
        .chain([input.key("environment")])
        .flat_map(|holder| holder.key("patches").items())
        .collect()
}

/// Where a template's patch reads, and where it writes.
pub fn ends(patch: &Yaml) -> (End, End) {
    let kind = patch.key("type");
    let other = if kind.text().contains("Environment") {
        End::Environment
    } else {
        End::Composite
    };
    let outward = kind.text().starts_with("To") || kind.text().starts_with("CombineTo");
    if outward {
        (End::Resource, other)
    } else {
        (other, End::Resource)
    }
}

pub fn is_required(patch: &Yaml) -> bool {
    patch.get("policy.fromFieldPath").text() == "Required"
}

/// As YAML 1.1 reads a boolean.
pub fn is_on(flag: &Yaml) -> bool {
    ["true", "yes", "on", "y"].contains(&flag.text().to_lowercase().as_str())
}

pub fn destination(patch: &Yaml) -> FieldPath {
    let written = patch.key("toFieldPath");
    FieldPath::parse(
        if written.exists() {
            written
        } else {
            patch.key("fromFieldPath")
        }
        .text(),
    )
}

/// The nodes that name what a patch reads.
pub fn sources(patch: &Yaml) -> Vec<Yaml> {
    let variables = patch
        .get("combine.variables")
        .items()
        .into_iter()
        .chain([patch.clone()]);
    variables
        .map(|holder| holder.key("fromFieldPath"))
        .filter(Yaml::exists)
        .collect()
}

impl Template {
    pub fn name(&self) -> String {
        self.node.key("name").text().to_owned()
    }

    pub fn base(&self) -> Yaml {
        self.node.key("base")
    }

    pub fn kind(&self) -> String {
        self.node.get("base.kind").text().to_owned()
    }

    /// The patches that write to the resource.
    pub fn inward(&self) -> impl Iterator<Item = &Yaml> {
        self.patches
            .iter()
            .filter(|patch| ends(patch).1 == End::Resource)
    }

    /// The patches that write at, above or below a path of the resource.
    pub fn writing<'t>(&'t self, path: &'t str) -> impl Iterator<Item = &'t Yaml> {
        self.inward().filter(move |patch| {
            destination(patch).covers(path) || destination(patch).is_under(path)
        })
    }
}
