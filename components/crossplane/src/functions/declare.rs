//! Declares a composition function that the repository does not install yet.
//!
//! If the composition is part of a Crossplane package, the function becomes a dependency of that
//! package. Otherwise it gets a `Function` manifest in a new file. The parent module calls this
//! when `reuse` finds no existing installation.

use std::cmp::Reverse;

use crate::manifests::kustomize::Kustomization;
use crate::manifests::object::Object;
use crate::manifests::repository::Repository;
use crate::manifests::{FixDraft, Refusal, path};
use regraft_sdk::{Edit, NewFile, Yaml};

use super::{
    ENVIRONMENT_CONFIGS, Function, Functions, GO_TEMPLATING, PATCH_AND_TRANSFORM, ProvidedFunction,
    reuse,
};
use crate::PACKAGES_GROUP;
use crate::package::installed_name;

/// Adds the function to the `dependsOn` list of a package.
///
/// The edit adds all missing functions that any composition in the package needs. Every patch then
/// contains an identical edit, which allows the patches to be merged.
pub(super) fn as_dependency(
    functions: &Functions,
    function: &Function,
    package: &Object,
) -> Result<ProvidedFunction, Refusal> {
    let compositions = functions.compositions_in(Some(package));

    let mut edits = Vec::new();
    for candidate in [&PATCH_AND_TRANSFORM, &ENVIRONMENT_CONFIGS, &GO_TEMPLATING] {
        let is_needed = candidate == function
            || compositions
                .iter()
                .any(|composition| candidate.is_needed_by(composition));
        if !is_needed {
            continue;
        }

        // Only add a function that was not found. An error means that it exists but cannot be used.
        if let Ok(None) = reuse::find(functions, candidate, candidate.version, Some(package)) {
            edits.push(
                package
                    .get("spec.dependsOn")
                    .append(dependency_entry(candidate)),
            );
        }
    }

    Ok(ProvidedFunction {
        name: installed_name(&function.source()),
        draft: FixDraft::from(package.edit(&edits)?),
    })
}

/// Writes a `Function` manifest to a new file.
///
/// The file is added to the kustomization that includes most of the compositions calling the
/// function. If there is none, it is placed next to the first such composition.
pub(super) fn in_new_file(
    functions: &Functions,
    function: &Function,
) -> Result<ProvidedFunction, Refusal> {
    let repository = functions.repository;
    require_not_in_unparsed_file(repository, function)?;

    let mut callers = functions.compositions_in(None);
    callers.retain(|composition| function.is_needed_by(composition));
    // Prefer a composition that is not a sample (`false` sorts before `true`).
    let first_caller = callers
        .iter()
        .min_by_key(|caller| path::is_sample(&caller.file.path));
    let kustomization = choose_kustomization(repository, &callers);

    let folder = if let Some(kustomization) = kustomization {
        require_no_renaming(repository, kustomization.folder(), function)?;
        kustomization.folder()
    } else if let Some(caller) = first_caller {
        caller.file.folder()
    } else {
        "."
    };
    let file_name = format!("{}.yaml", function.name);
    let path = path::join(folder, &file_name);

    let mut text = function_manifest(function);
    if let Some(caller) = first_caller {
        text = caller.file.match_line_endings(text);
    }

    let mut draft = FixDraft::default();
    draft.note(format!(
        "Deploy {path} first, and wait until the function is healthy."
    ));
    draft.edits.push(Edit::Create(NewFile { path, text }));
    if let Some(kustomization) = kustomization {
        draft.edits.push(kustomization.add_resource(&file_name)?);
    }
    Ok(ProvidedFunction {
        name: function.name.to_owned(),
        draft,
    })
}

/// Returns the kustomization that includes the most callers. Ties go to the one that includes the
/// fewest files.
fn choose_kustomization<'r>(
    repository: &'r Repository,
    callers: &[&Object],
) -> Option<&'r Kustomization> {
    repository
        .kustomizations
        .iter()
        .filter(|candidate| count_included(candidate, callers) > 0)
        .filter(|candidate| candidate.object.get("resources").exists())
        .min_by_key(|candidate| {
            (
                Reverse(count_included(candidate, callers)),
                candidate.included.len(),
            )
        })
}

fn count_included(kustomization: &Kustomization, objects: &[&Object]) -> usize {
    objects
        .iter()
        .filter(|object| kustomization.included.contains(&object.file.path))
        .count()
}

/// Returns an error if a file that failed to parse mentions the function, since it may already
/// declare it.
fn require_not_in_unparsed_file(
    repository: &Repository,
    function: &Function,
) -> Result<(), Refusal> {
    let end_of_reference = format!("/{}", function.name);
    for file in &repository.files {
        if file.parse_error.is_some() && file.text.contains(&end_of_reference) {
            return Err(format!(
                "{} may install {}, but cannot be read as YAML. Declare the function in a plain \
                 file first.",
                file.path, function.name
            ));
        }
    }
    Ok(())
}

/// Returns an error if a kustomization adds a name prefix or suffix to the objects in `folder`.
/// That would rename the function but not the steps that refer to it.
fn require_no_renaming(
    repository: &Repository,
    folder: &str,
    function: &Function,
) -> Result<(), Refusal> {
    for kustomization in &repository.kustomizations {
        if !kustomization.builds_folder(folder) {
            continue;
        }

        let object = &kustomization.object;
        if object.get("namePrefix").exists() || object.get("nameSuffix").exists() {
            return Err(format!(
                "{} would rename the function, but not the steps that call it. Declare {} outside \
                 that kustomization first.",
                object.file.path, function.name
            ));
        }
    }
    Ok(())
}

fn dependency_entry(function: &Function) -> String {
    format!(
        "{{function: {}, version: \"v{}\"}}",
        Yaml::quote(&function.source()),
        function.version
    )
}

fn function_manifest(function: &Function) -> String {
    format!(
        "apiVersion: {PACKAGES_GROUP}/v1\nkind: Function\nmetadata:\n  name: {}\nspec:\n  package: \
         {}:v{}\n",
        function.name,
        function.source(),
        function.version
    )
}
