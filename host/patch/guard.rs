//! The *guard*: a safety check that every patch must pass before it is offered to the user.
//!
//! The guard applies edit sets in memory and runs the rules again on the result. It raises an
//! [`Objection`] if edits overlap, if a file cannot be saved or no longer parses, or if the rules
//! report lost state or a new error. `propose` withholds the edit sets that cause one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::regressions::RegressionCheck;
use super::{EditSet, render};
use crate::model::{Model, Role};
use crate::rules::{LANGUAGE, Run};
use crate::syntax::yaml;
use crate::trust;
use crate::workspace::encoding::UNDECODABLE;
use crate::workspace::path;

/// A problem that applying some edit sets together would cause in one directory.
pub struct Objection {
    pub directory: String,
    /// A description of the problem, as a clause that can follow "because".
    pub harm: String,
}

impl Objection {
    /// Creates an objection for the directory that contains `file`.
    pub(crate) fn in_file(file: &str, harm: String) -> Self {
        Self {
            directory: path::parent(file).to_owned(),
            harm,
        }
    }
}

/// Applies the edit sets together in memory, and returns the problems that they cause.
pub fn find_objections(run: &Run, edit_sets: &[&EditSet]) -> Vec<Objection> {
    let model = &run.view.model;
    let new_texts = match render(model, edit_sets) {
        Ok(new_texts) => new_texts,
        Err(file) => {
            // The user reads this as "Its patch is withheld, because its edits to FILE collide with
            // ...".
            let harm = format!("its edits to {file} collide with another fix's");
            return vec![Objection::in_file(&file, harm)];
        }
    };

    let unsaveable = find_unsaveable_files(model, &new_texts);
    if !unsaveable.is_empty() {
        return unsaveable;
    }

    // Run the rules again on the patched code, with the current code as the base revision.
    let patched = Arc::new(model.patched(&new_texts));
    let patched_run = run.for_model(patched.clone(), Some(model.clone()));
    let directories = directories_to_recheck(model, &patched_run, edit_sets);

    let mut objections = find_broken_files(model, &patched, &new_texts);
    if let Some(objection) = trust::find_harmful_combination(run, edit_sets) {
        objections.push(objection);
    }

    let regression_check = RegressionCheck::new(run, &patched_run, edit_sets);
    let regressions = directories
        .into_par_iter()
        .filter_map(|directory| regression_check.find_regression(directory));
    objections.par_extend(regressions);

    // Drop the patched tree in the background, since freeing it is slow.
    rayon::spawn(move || drop((patched_run, patched, new_texts)));
    objections
}

/// Returns the edited directories, their callers, and the folders of repository-wide rules.
fn directories_to_recheck<'a>(
    model: &'a Model,
    patched_run: &'a Run,
    edit_sets: &[&'a EditSet],
) -> BTreeSet<&'a str> {
    let mut directories = BTreeSet::new();

    for edited in edit_sets.iter().flat_map(|edit_set| &edit_set.directories) {
        directories.insert(edited.as_str());

        let Some(directory) = model.get(edited) else {
            continue;
        };
        for caller in model.with_callers(directory) {
            directories.insert(caller.path());
        }
    }

    directories.extend(patched_run.folders_with_repository_results());
    directories
}

fn find_unsaveable_files(model: &Model, new_texts: &BTreeMap<String, String>) -> Vec<Objection> {
    let mut objections = Vec::new();
    for (file, new_text) in new_texts {
        if let Some(harm) = why_unsaveable(model, file, new_text) {
            objections.push(Objection::in_file(file, harm));
        }
    }
    objections
}

/// Returns why the new text of a file cannot be saved without corruption, or `None` if it can.
///
/// Bytes that are not valid UTF-8 are decoded to a placeholder character. Saving must restore all
/// of those bytes, and the placeholder must not be copied elsewhere, such as into an import id.
fn why_unsaveable(model: &Model, path: &str, new_text: &str) -> Option<String> {
    if let Some(file) = model.tree.get(path)
        && file.text().is_ok()
    {
        if file.is_utf16() {
            return Some(format!(
                "{path} is UTF-16, and regraft edits only a file that is saved as UTF-8"
            ));
        }
        if file.encode(new_text).is_none() {
            return Some(format!(
                "it would change or copy a word of {path} that is not saved as UTF-8"
            ));
        }
    }

    let old_text = model.tree.text(path).unwrap_or_default();
    if new_text.matches(UNDECODABLE).count() > old_text.matches(UNDECODABLE).count() {
        // If no file has invalid UTF-8, the character is ordinary text and can be saved.
        let source = model.tree.find_file_with_invalid_utf8()?;
        return Some(format!(
            "{path} would get text that could not be decoded, and {source} is not saved as UTF-8"
        ));
    }

    None
}

fn find_broken_files(
    model: &Model,
    patched: &Model,
    new_texts: &BTreeMap<String, String>,
) -> Vec<Objection> {
    new_texts
        .par_iter()
        .filter(|(file, new_text)| breaks_file(model, patched, file, new_text))
        .map(|(file, _)| Objection::in_file(file, describe_parse_error(patched, file)))
        .collect()
}

/// Returns whether the patch is responsible for a file that does not parse.
fn breaks_file(model: &Model, patched: &Model, file: &str, new_text: &str) -> bool {
    // Ignore a file that was already broken, except in a language upgrade. A partly upgraded file
    // is valid in neither the old syntax nor the new, so no later run could read it.
    let upgrades_language = model.facts.targets.contains_key(LANGUAGE);
    if !upgrades_language && !parses(model, file) {
        return false;
    }
    if parses(patched, file) {
        return false;
    }

    // Allow new templates, which are not valid YAML until they are rendered.
    // A file with no role is not a Terraform file. `{{` opens a Go template action.
    let is_new_template = Role::from_path(file).is_none()
        && model.tree.get(file).is_none()
        && new_text.contains("{{");
    !is_new_template
}

/// Returns whether a file parses. A missing file, or one of unknown syntax, counts as valid.
fn parses(model: &Model, path: &str) -> bool {
    let Some(file) = model.tree.get(path) else {
        return true;
    };

    // A file with a role is a Terraform file.
    if Role::from_path(path).is_some() {
        file.body().is_some()
    } else if path.ends_with(".json") {
        file.text().is_ok_and(yaml::is_json)
    } else if path::is_yaml(path) {
        file.text().is_ok_and(|text| yaml::parse(text).is_ok())
    } else {
        true
    }
}

fn describe_parse_error(patched: &Model, path: &str) -> String {
    if Role::from_path(path).is_some()
        && let Some(file) = patched.tree.get(path)
        && let Some(Err(error)) = file.parsed()
        && error.is_limit
    {
        return format!(
            "{path} would be past a limit of regraft's, since {}",
            error.message
        );
    }

    format!("{path} would not parse")
}
