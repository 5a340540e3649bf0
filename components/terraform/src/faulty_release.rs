//! An import that the pinned release of Terraform is known to get wrong.

use std::collections::BTreeMap;

use regraft_sdk::{
    Edit, Engine, Expansion, Finding, Fix, Outcome, Patch, Safety, Severity, Version,
};

use crate::duplicate_import::has_comment;
use crate::engine::features::{IGNORES_SECOND_IMPORT, REJECTS_CONDITIONAL_IMPORT};
use crate::engine::{Engines, Shortfall, next_patch, only};
use crate::refactoring::{Import, Key, Tree, quoted};

pub const ID: &str = "terraform/faulty-release";

pub fn check(tree: &Tree, imports: &[Import], engines: &Engines, outcome: &mut Outcome) {
    let mut report = |pin: &Shortfall, finding: Finding| {
        outcome.findings.push(match &pin.bound.location {
            Some(at) => finding.related(at.clone(), pin.label()),
            None => finding,
        });
    };
    if let Some(pin) = pinned_to(engines, REJECTS_CONDITIONAL_IMPORT) {
        let is_single = |import: &&Import| {
            tree.declared(&import.to)
                .is_ok_and(|it| it.expansion == Expansion::Single)
        };
        for import in imports
            .iter()
            .filter(|import| import.for_each().is_some())
            .filter(is_single)
        {
            let message = format!(
                "Terraform {REJECTS_CONDITIONAL_IMPORT} rejects an import with `for_each` to `{}`, which has neither that nor `count`",
                import.to.keyless()
            );
            let severity = if pin.certain {
                Severity::Error
            } else {
                Severity::Warning
            };
            let fix = pin.raise(next_patch(REJECTS_CONDITIONAL_IMPORT));
            report(
                &pin,
                Finding::new(ID, severity, import.location(), message, fix)
                    .about(import.to.keyless()),
            );
        }
    }
    let Some(pin) = pinned_to(engines, IGNORES_SECOND_IMPORT) else {
        return;
    };
    let mut by_resource: BTreeMap<String, Vec<&Import>> = BTreeMap::new();
    imports.iter().for_each(|import| {
        by_resource
            .entry(import.to.keyless())
            .or_default()
            .push(import)
    });
    for (resource, blocks) in &by_resource {
        let [first, later @ ..] = &blocks[..] else {
            continue;
        };
        let fix = if later.is_empty() {
            continue;
        } else {
            merged(tree, blocks)
        };
        let fix = fix.unwrap_or_else(|| {
            Fix::Manual(format!(
                "Write one import with `for_each` over all the keys, or run {} or later.",
                next_patch(IGNORES_SECOND_IMPORT)
            ))
        });
        let message = format!(
            "Terraform {IGNORES_SECOND_IMPORT} honours only the first import to `{resource}`, so `{}` is planned as new. \
             A single import with `for_each` over all the keys works",
            later[0].to
        );
        let finding =
            Finding::new(ID, Severity::Warning, later[0].location(), message, fix).about(resource);
        let finding = later[1..].iter().take(10).fold(finding, |it, other| {
            it.related(other.location(), "ignored too")
        });
        report(
            &pin,
            finding.related(first.location(), "the one that is honoured"),
        );
    }
}

fn pinned_to(engines: &Engines, release: Version) -> Option<Shortfall<'_>> {
    let bounds = engines
        .0
        .iter()
        .flat_map(|root| root.bounds.iter().map(move |bound| (root, bound)));
    let pins = bounds.filter(|(root, bound)| {
        let engine = bound
            .engine
            .or_else(|| root.engines().first().copied())
            .unwrap_or(Engine::Terraform);
        engine == Engine::Terraform && only(&bound.versions) == Some(release)
    });
    let (root, bound) = pins.min_by_key(|(_, bound)| !bound.certain)?;
    Some(Shortfall {
        root,
        bound,
        engine: Engine::Terraform,
        certain: bound.certain,
    })
}

/// One block for all, if they differ only in the resource's key and the id.
fn merged(tree: &Tree, blocks: &[&Import]) -> Option<Fix> {
    let (first, later) = blocks.split_first()?;
    let mut entries = BTreeMap::new();
    for import in blocks {
        let id = import
            .block
            .attribute("id")
            .filter(|id| !id.source.contains('\n'))?;
        let is_plain = import.block.attributes.len() == 2
            && import.to.parent() == first.to.parent()
            && !has_comment(tree, import);
        if !is_plain || entries.insert(import.to.key(), &id.source).is_some() {
            return None;
        }
    }
    let is_counted = matches!(first.to.key(), Key::Number(_));
    let width = entries
        .keys()
        .map(|key| key.to_string().chars().count().saturating_sub("[]".len()))
        .max()?;
    // An object's keys are strings, and Terraform takes no function in `to`, so indexes go in rows.
    let line = |(key, id): (&Key, &String)| match key {
        Key::Text(text) if !is_counted => Some(format!("    {:width$} = {id}\n", quoted(text))),
        Key::Number(index) if is_counted => {
            Some(format!("    {{ index = {index}, id = {id} }},\n"))
        }
        _ => None,
    };
    let lines: String = entries.into_iter().map(line).collect::<Option<_>>()?;
    let (open, close, key, id) = if is_counted {
        ('[', ']', "each.value.index", "each.value.id")
    } else {
        ('{', '}', "each.key", "each.value")
    };
    let to = first.to.with_key(Key::Computed(key.to_owned()));
    let block =
        format!("import {{\n  for_each = {open}\n{lines}  {close}\n\n  to = {to}\n  id = {id}\n}}");
    let removals = later
        .iter()
        .map(|import| Edit::Remove(import.block.at(import.block.span)));
    let edits = [Edit::replace(first.block.at(first.block.span), block)]
        .into_iter()
        .chain(removals)
        .collect();
    Some(Patch::new(edits).safety(Safety::State).into())
}
