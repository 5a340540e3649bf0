//! Finds a function that is installed already, and raises it if it is too old for the new steps.

use crate::manifests::object::Object;
use crate::manifests::repository::Repository;
use crate::manifests::{PatchDraft, Refusable, path};
use regraft_sdk::{Version, Yaml};

use super::{ANY_VERSION, Function, Functions, PATCH_AND_TRANSFORM, ProvidedFunction};
use crate::in_place::native_composition::update_early_pipeline;
use crate::package::{PackageReference, dependency_reference, installed_name};
use crate::step_kind::StepKind;
use crate::{PACKAGES_GROUP, composition, version_range};

/// Why the release of function-patch-and-transform matters.
const OLD_RELEASE_RISK: &str = "Before v0.3.0 it deletes a resource whose patch fails.";

/// Looks for the function among the dependencies of `package`, then among the Function objects, and
/// then in the steps of other compositions.
///
/// Returns `None` if it is nowhere. Refuses if it is there, but cannot be used or raised.
pub(super) fn find(
    functions: &Functions,
    function: &Function,
    minimum: Version,
    package: Option<&Object>,
) -> Refusable<Option<ProvidedFunction>> {
    let search = FunctionSearch {
        repository: functions.repository,
        function,
        minimum,
        package,
    };

    if let Some(dependency) = search.among_dependencies()? {
        return Ok(Some(dependency));
    }
    if let Some(declared) = search.among_function_objects()? {
        return Ok(Some(declared));
    }
    Ok(search.among_steps(&functions.compositions_in(package)))
}

struct FunctionSearch<'a> {
    repository: &'a Repository<'a>,
    function: &'a Function,
    minimum: Version,
    /// The package that the composition belongs to.
    package: Option<&'a Object>,
}

/// A place that says which release of a function is installed.
struct VersionField<'a> {
    object: &'a Object,
    node: &'a Yaml,
    /// What stands before the version in the node's text.
    prefix: &'a str,
    /// A tag or a constraint.
    version: &'a str,
}

impl FunctionSearch<'_> {
    fn among_dependencies(&self) -> Refusable<Option<ProvidedFunction>> {
        let Some(package) = self.package else {
            return Ok(None);
        };

        for entry in package.get("spec.dependsOn").items() {
            let Some(reference) = dependency_reference(&entry) else {
                continue;
            };
            if !self.function.is_named_by(reference.text()) {
                continue;
            }

            let node = entry.key("version");
            let draft = self.raise(&VersionField {
                object: package,
                node: &node,
                prefix: "",
                version: node.text(),
            })?;
            let name = installed_name(PackageReference::parse(reference.text()).source);
            return Ok(Some(ProvidedFunction { name, draft }));
        }
        Ok(None)
    }

    /// Finds a Function object. Each cluster may have a copy, so all with its name are raised.
    fn among_function_objects(&self) -> Refusable<Option<ProvidedFunction>> {
        let mut candidates = Vec::new();
        for object in self.repository.objects_of_kind(PACKAGES_GROUP, "Function") {
            // What the examples of a package install is no part of the package.
            let is_example = self.package.is_some() && path::is_sample(&object.file.path);
            if !is_example && self.function.is_named_by(&object.text("spec.package")) {
                candidates.push(object);
            }
        }

        let Some(chosen) = candidates
            .iter()
            .min_by_key(|object| path::is_sample(&object.file.path))
        else {
            return Ok(None);
        };
        if chosen.is_templated(&chosen.get("metadata.name")) {
            return Err(templated_name_refusal(chosen));
        }

        let name = chosen.name();
        let mut draft = PatchDraft::default();
        for copy in candidates.iter().filter(|copy| copy.name() == name) {
            let node = copy.get("spec.package");
            let reference = PackageReference::parse(node.text());
            draft.merge(self.raise(&VersionField {
                object: copy,
                node: &node,
                prefix: &format!("{}:", reference.source),
                version: reference.tag.unwrap_or_default(),
            })?);
        }

        draft.note(format!(
            "The new steps call `{name}`, which {} declares. Deploy that first.",
            chosen.file.path
        ));
        Ok(Some(ProvidedFunction { name, draft }))
    }

    /// Finds a function that other compositions call, and that is installed from elsewhere.
    fn among_steps(&self, compositions: &[&Object]) -> Option<ProvidedFunction> {
        let mut steps = Vec::new();
        for composition in compositions {
            steps.extend(composition::steps(composition));
        }
        steps.retain(|step| StepKind::detect_by_name(step) == self.function.kind);
        let name = steps.first()?.get("functionRef.name").text().to_owned();

        let mut draft = PatchDraft::default();
        draft.note(format!(
            "The new steps call `{name}`, as other compositions do. It is installed from \
             elsewhere, and must be v{} or later.",
            self.minimum
        ));
        if *self.function == PATCH_AND_TRANSFORM && !steps.iter().any(shows_recent_release) {
            draft.mark_unsafe(format!(
                "Nothing here shows which release `{name}` is. {OLD_RELEASE_RISK}"
            ));
        }
        Some(ProvidedFunction { name, draft })
    }

    /// Raises a release that is too old for what the new step uses.
    fn raise(&self, field: &VersionField) -> Refusable<PatchDraft> {
        let mut draft = PatchDraft::default();
        if self.minimum == ANY_VERSION {
            return Ok(draft);
        }

        let object = field.object;
        let allowed = if object.is_templated(field.node) {
            None
        } else {
            version_range::parse(field.version)
        };
        let is_unknown = allowed.is_none() || self.repository.is_patched(object, &["spec.package"]);
        if *self.function == PATCH_AND_TRANSFORM && is_unknown {
            draft.mark_unsafe(self.unknown_release_concern(field));
        }

        // Crossplane leaves a dependency at the release that it first installed, so a range counts
        // by its start.
        let Some(allowed) = allowed else {
            return Ok(draft);
        };
        if allowed.starts_by(self.minimum) {
            return Ok(draft);
        }

        let operator = if allowed.below.is_none() { ">=" } else { "" };
        let raised = format!("{}{operator}v{}", field.prefix, self.function.version);
        draft
            .edits
            .push(object.edit(&[field.node.set_text(&raised)])?);
        draft.note(self.raised_note(field));

        if *self.function == PATCH_AND_TRANSFORM {
            self.update_early_pipelines(&mut draft)?;
        }
        Ok(draft)
    }

    /// Takes `mergeOptions` out of the pipelines that call function-patch-and-transform already,
    /// since the new release fails on them.
    fn update_early_pipelines(&self, draft: &mut PatchDraft) -> Refusable<()> {
        for composition in composition::all(self.repository) {
            if !composition.file.contains("mergeOptions") {
                continue;
            }

            let edits = update_early_pipeline(composition);
            if !edits.is_empty() {
                draft.edits.push(composition.edit(&edits)?);
            }
        }
        Ok(())
    }

    fn unknown_release_concern(&self, field: &VersionField) -> String {
        format!(
            "{} does not show which release of {} runs. {OLD_RELEASE_RISK} Check that it is v{} or \
             later.",
            field.object.cite(field.node),
            self.function.name,
            self.minimum
        )
    }

    fn raised_note(&self, field: &VersionField) -> String {
        format!(
            "{} at {} is too old for the new steps, and goes from {} to v{}. Check that its \
             registry has that release.",
            self.function.name,
            field.object.cite(field.node),
            field.version,
            self.function.version
        )
    }
}

/// Returns whether a step uses `policy.toFieldPath`. Only releases of function-patch-and-transform
/// that keep resources take that field.
fn shows_recent_release(step: &Yaml) -> bool {
    let patches = composition::written_patches(&step.key("input"));
    patches
        .iter()
        .any(|patch| patch.get("policy.toFieldPath").exists())
}

fn templated_name_refusal(function: &Object) -> String {
    format!(
        "A template decides the name of the function at {}. Write that name out first.",
        function.cite(&function.get("spec.package"))
    )
}
