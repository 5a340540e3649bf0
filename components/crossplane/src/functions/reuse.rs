//! Finds an existing installation of a composition function, and upgrades it if it is too old for
//! the generated steps.
//!
//! The parent module tries this first, and only declares the function if nothing is found.

use crate::manifests::object::Object;
use crate::manifests::repository::Repository;
use crate::manifests::{FixDraft, Refusal, path};
use regraft_sdk::{Version, Yaml};

use super::{ANY_VERSION, Function, Functions, PATCH_AND_TRANSFORM, ProvidedFunction};
use crate::in_place::native_composition::update_early_pipeline;
use crate::package::{PackageReference, dependency_reference, installed_name};
use crate::step_kind::StepKind;
use crate::{PACKAGES_GROUP, composition, version_range};

/// The explanation shown when the version of function-patch-and-transform is unknown.
const OLD_RELEASE_RISK: &str = "Before v0.3.0 it deletes a resource whose patch fails.";

/// Searches for the function in the dependencies of `package`, then in `Function` objects, and then
/// in the steps of other compositions.
///
/// Returns `None` if it is not found, and an error if it is found but cannot be used or upgraded.
pub(super) fn find(
    functions: &Functions,
    function: &Function,
    minimum: Version,
    package: Option<&Object>,
) -> Result<Option<ProvidedFunction>, Refusal> {
    let search = FunctionSearch {
        repository: functions.repository,
        function,
        minimum,
        package,
    };

    if let Some(dependency) = search.find_in_dependencies()? {
        return Ok(Some(dependency));
    }
    if let Some(declared_function) = search.find_in_function_objects()? {
        return Ok(Some(declared_function));
    }
    Ok(search.find_in_steps(&functions.compositions_in(package)))
}

/// The parameters of a search for one function.
struct FunctionSearch<'a> {
    repository: &'a Repository<'a>,
    function: &'a Function,
    minimum: Version,
    /// The package that the composition belongs to.
    package: Option<&'a Object>,
}

/// A YAML field that specifies the installed version of a function.
struct VersionField<'a> {
    object: &'a Object,
    node: &'a Yaml,
    /// The text before the version in the field's value, such as `registry/name:`.
    prefix: &'a str,
    /// The version, as an image tag or a constraint.
    version: &'a str,
}

impl FunctionSearch<'_> {
    /// Finds the function in the package's `dependsOn` list, and upgrades it if necessary.
    fn find_in_dependencies(&self) -> Result<Option<ProvidedFunction>, Refusal> {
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
            let draft = self.upgrade_if_needed(&VersionField {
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

    /// Finds a `Function` object that installs the function. There may be one copy per cluster, so
    /// all objects with the same name are upgraded.
    fn find_in_function_objects(&self) -> Result<Option<ProvidedFunction>, Refusal> {
        let mut candidates = Vec::new();
        for object in self.repository.objects_of_kind(PACKAGES_GROUP, "Function") {
            // Ignore a package's examples, since they are not installed with the package.
            let is_example = self.package.is_some() && path::is_sample(&object.file.path);
            if !is_example && self.function.is_named_by(&object.text("spec.package")) {
                candidates.push(object);
            }
        }

        // Prefer an object that is not a sample (`false` sorts before `true`).
        let Some(chosen_object) = candidates
            .iter()
            .min_by_key(|object| path::is_sample(&object.file.path))
        else {
            return Ok(None);
        };
        if chosen_object.is_templated(&chosen_object.get("metadata.name")) {
            return Err(templated_name_refusal(chosen_object));
        }

        let name = chosen_object.name();
        let mut draft = FixDraft::default();
        for copy in candidates.iter().filter(|copy| copy.name() == name) {
            let node = copy.get("spec.package");
            let reference = PackageReference::parse(node.text());
            draft.merge(self.upgrade_if_needed(&VersionField {
                object: copy,
                node: &node,
                prefix: &format!("{}:", reference.source),
                version: reference.tag.unwrap_or_default(),
            })?);
        }

        draft.note(format!(
            "The new steps call `{name}`, which {} declares. Deploy that first.",
            chosen_object.file.path
        ));
        Ok(Some(ProvidedFunction { name, draft }))
    }

    /// Finds a function that other compositions call, and that is installed from elsewhere.
    fn find_in_steps(&self, compositions: &[&Object]) -> Option<ProvidedFunction> {
        let mut steps = Vec::new();
        for composition in compositions {
            steps.extend(composition::steps(composition));
        }
        steps.retain(|step| StepKind::detect_by_name(step) == self.function.kind);
        let name = steps.first()?.get("functionRef.name").text().to_owned();

        let mut draft = FixDraft::default();
        draft.note(format!(
            "The new steps call `{name}`, as other compositions do. It is installed from \
             elsewhere, and must be v{} or later.",
            self.minimum
        ));
        if *self.function == PATCH_AND_TRANSFORM && !steps.iter().any(implies_recent_release) {
            draft.mark_unsafe(format!(
                "Nothing here shows which release `{name}` is. {OLD_RELEASE_RISK}"
            ));
        }
        Some(ProvidedFunction { name, draft })
    }

    /// Returns the edits that upgrade the version in `field` if it allows releases older than the
    /// required minimum.
    fn upgrade_if_needed(&self, field: &VersionField) -> Result<FixDraft, Refusal> {
        let mut draft = FixDraft::default();
        if self.minimum == ANY_VERSION {
            return Ok(draft);
        }

        let object = field.object;
        let allowed_range = if object.is_templated(field.node) {
            None
        } else {
            version_range::parse(field.version)
        };
        let is_unknown = allowed_range.is_none()
            || self
                .repository
                .is_touched_by_overlay(object, &["spec.package"]);
        if *self.function == PATCH_AND_TRANSFORM && is_unknown {
            draft.mark_unsafe(self.unknown_release_concern(field));
        }

        // Check the lower bound of the range, because Crossplane keeps a dependency at the version
        // that it first installed.
        let Some(allowed_range) = allowed_range else {
            return Ok(draft);
        };
        if allowed_range.requires_at_least(self.minimum) {
            return Ok(draft);
        }

        // Keep an open-ended range open-ended. Anything else becomes an exact version.
        let operator = if allowed_range.below.is_none() {
            ">="
        } else {
            ""
        };
        let new_value = format!("{}{operator}v{}", field.prefix, self.function.version);
        draft
            .edits
            .push(object.edit(&[field.node.set_text(&new_value)])?);
        draft.note(self.upgrade_note(field));

        if *self.function == PATCH_AND_TRANSFORM {
            self.update_early_pipelines(&mut draft)?;
        }
        Ok(draft)
    }

    /// Removes `mergeOptions` from existing pipelines that call function-patch-and-transform,
    /// because the new release rejects that field.
    fn update_early_pipelines(&self, draft: &mut FixDraft) -> Result<(), Refusal> {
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
            field.object.path_and_line(field.node),
            self.function.name,
            self.minimum
        )
    }

    fn upgrade_note(&self, field: &VersionField) -> String {
        format!(
            "{} at {} is too old for the new steps, and goes from {} to v{}. Check that its \
             registry has that release.",
            self.function.name,
            field.object.path_and_line(field.node),
            field.version,
            self.function.version
        )
    }
}

/// Returns whether a step uses `policy.toFieldPath`.
///
/// That field implies a release of function-patch-and-transform recent enough not to delete a
/// resource whose patch fails.
fn implies_recent_release(step: &Yaml) -> bool {
    let patches = composition::declared_patches(&step.key("input"));
    patches
        .iter()
        .any(|patch| patch.get("policy.toFieldPath").exists())
}

fn templated_name_refusal(function: &Object) -> String {
    format!(
        "A template decides the name of the function at {}. Write that name out first.",
        function.path_and_line(&function.get("spec.package"))
    )
}
