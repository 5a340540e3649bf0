//! Applies units in memory, and runs the rules again with the old tree as the base.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::{EditSet, render};
use crate::model::{Model, Role};
use crate::rules::Run;
use crate::rules::wit::results::{Finding, Severity};
use crate::syntax::yaml;
use crate::trust::Trust;
use crate::workspace::encoding::UNDECODABLE;
use crate::workspace::path;

/// The one rule that always takes part.
pub const LOST_STATE: &str = "terraform/lost-state";

/// Each directory in which the units together do harm, and what that is.
pub fn objections(run: &Run, units: &[&EditSet]) -> Vec<(String, String)> {
    let model = &run.view.model;
    let texts = match render(model, units) {
        Ok(texts) => texts,
        Err(file) => {
            return vec![(
                path::parent(&file).to_owned(),
                format!("its edits to {file} collide with another fix's"),
            )];
        }
    };
    let unsaveable: Vec<_> = texts
        .iter()
        .filter_map(|(file, text)| {
            Some((
                path::parent(file).to_owned(),
                why_unsaveable(model, file, text)?,
            ))
        })
        .collect();
    if !unsaveable.is_empty() {
        return unsaveable;
    }
    let patched = Arc::new(model.patched(&texts));
    let after = run.on(patched.clone(), Some(model.clone()));
    let edited = || units.iter().flat_map(|unit| &unit.directories);
    let above = edited()
        .filter_map(|path| model.get(path))
        .flat_map(|directory| model.above(directory))
        .map(|it| it.path());
    let directories: BTreeSet<&str> = edited()
        .map(String::as_str)
        .chain(above)
        .chain(after.shared_folders())
        .collect();
    let judge = Judge {
        before: run,
        after: &after,
        uncovered: units
            .iter()
            .flat_map(|unit| &unit.uncovered)
            .map(|(root, address)| (root.as_str(), address.as_str()))
            .collect(),
        renames: units
            .iter()
            .flat_map(|unit| &unit.renames)
            .map(|(at, old, new)| ((at.as_str(), old.as_str()), new.as_str()))
            .collect(),
    };
    // A file that is upgraded in part is in neither language, and no later run could read it.
    let upgrading = model.facts.targets.contains_key("terraform");
    let is_new_template = |file: &String| {
        Role::of(file).is_none() && model.tree.get(file).is_none() && texts[file].contains("{{")
    };
    let broken = texts.par_iter().map(|(file, _)| file).filter(|file| {
        (upgrading || parses(model, file)) && !parses(&patched, file) && !is_new_template(file)
    });
    let mut objections: Vec<_> = broken
        .map(|file| (path::parent(file).to_owned(), unreadable(&patched, file)))
        .collect();
    objections.extend(super::trust::joint_objection(run, units));
    objections.par_extend(
        directories
            .into_par_iter()
            .filter_map(|directory| Some((directory.to_owned(), judge.objection(directory)?))),
    );
    // Freeing a patched tree takes a while, and nothing waits for it.
    rayon::spawn(move || drop((after, patched, texts)));
    objections
}

/// Saving must keep every byte that could not be decoded, and must put its stand-in nowhere else, such as in an id.
fn why_unsaveable(model: &Model, path: &str, text: &str) -> Option<String> {
    let old = model.tree.get(path).filter(|file| file.text().is_ok());
    if old.is_some_and(|file| file.is_utf16()) {
        return Some(format!(
            "{path} is UTF-16, and regraft edits only a file that is saved as UTF-8"
        ));
    }
    if old.is_some_and(|file| file.encode(text).is_none()) {
        return Some(format!(
            "it would change or copy a word of {path} that is not saved as UTF-8"
        ));
    }
    let stand_ins = |text: &str| text.matches(UNDECODABLE).count();
    if stand_ins(text) > stand_ins(model.tree.text(path).unwrap_or_default()) {
        let source = model.tree.partly_undecodable()?;
        return Some(format!(
            "{path} would get text that could not be decoded, and {source} is not saved as UTF-8"
        ));
    }
    None
}

/// A file that does not exist yet counts as sound.
fn parses(model: &Model, path: &str) -> bool {
    model
        .tree
        .get(path)
        .is_none_or(|file| match Role::of(path) {
            Some(_) => file.body().is_some(),
            None if path.ends_with(".json") => file.text().is_ok_and(yaml::is_json),
            None => !path::is_yaml(path) || file.text().is_ok_and(|text| yaml::parse(text).is_ok()),
        })
}

fn unreadable(patched: &Model, path: &str) -> String {
    let error = Role::of(path).and_then(|_| patched.tree.get(path)?.parsed()?.err());
    match error.filter(|error| error.is_limit) {
        Some(limit) => format!(
            "{path} would be past a limit of regraft's, since {}",
            limit.message
        ),
        None => format!("{path} would not parse"),
    }
}

struct Judge<'a> {
    before: &'a Run,
    after: &'a Run,
    uncovered: HashSet<(&'a str, &'a str)>,
    renames: HashMap<(&'a str, &'a str), &'a str>,
}

impl Judge<'_> {
    fn objection(&self, directory: &str) -> Option<String> {
        let destroying = |run: &Run| -> BTreeSet<String> {
            let removals = run
                .view
                .model
                .get(directory)
                .into_iter()
                .flat_map(|it| &it.module.refactoring().removals);
            removals
                .filter(|removed| removed.destroy != Some(false))
                .map(|removed| removed.from.keyless())
                .collect()
        };
        if let Some(address) = destroying(self.after)
            .difference(&destroying(self.before))
            .next()
        {
            return Some(format!(
                "it adds a `removed` block that destroys `{address}`"
            ));
        }
        let (before, after) = (
            self.before.results(directory),
            self.after.results(directory),
        );
        let components = &self.before.view.catalog.components;
        let matters = |component: usize| {
            components[component].trust == Trust::BuiltIn
                || before
                    .crashes
                    .iter()
                    .all(|(earlier, _)| *earlier != component)
        };
        if let Some((component, cause)) = after
            .crashes
            .iter()
            .find(|(component, _)| matters(*component))
        {
            return Some(format!(
                "`{}` crashed on the result: {cause}",
                components[*component].description.name
            ));
        }
        // What an unreadable file declares is unknown, so errors that appear once it is mended are not new.
        let was_unreadable = self
            .before
            .view
            .model
            .get(directory)
            .is_some_and(|it| it.module.fault().is_some());
        let mut known: HashMap<_, usize> = HashMap::new();
        for (_, error) in before
            .findings
            .iter()
            .filter(|(_, finding)| finding.severity == Severity::Error)
        {
            *known.entry(self.key(directory, error)).or_default() += 1;
        }
        let mut is_new = |finding: &Finding| match known
            .get_mut(&self.key(directory, finding))
            .filter(|count| **count > 0)
        {
            Some(count) => {
                *count -= 1;
                false
            }
            None => !was_unreadable,
        };
        let harmful =
            after
                .findings
                .iter()
                .map(|(_, finding)| finding)
                .find(|finding| match finding.rule.as_str() {
                    LOST_STATE => !self
                        .uncovered
                        .contains(&(directory, finding.address.as_deref().unwrap_or_default())),
                    _ => finding.severity == Severity::Error && is_new(finding),
                });
        harmful.map(|finding| format!("{} would report: {}", finding.rule, finding.message))
    }

    /// What stays the same about a finding through the patch.
    fn key(&self, directory: &str, finding: &Finding) -> (String, String) {
        let Some(address) = finding.address.as_deref() else {
            return (finding.rule.clone(), finding.location.path.clone());
        };
        let renamed = self.renames.get(&(directory, address)).and_then(|kind| {
            Some(
                crate::model::Address::parse(address)?
                    .with_type(kind)
                    .keyless(),
            )
        });
        (
            finding.rule.clone(),
            renamed.unwrap_or_else(|| address.to_owned()),
        )
    }
}
