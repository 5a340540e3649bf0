//! Finds imports that the pinned release of Terraform is known to get wrong, though they are valid.
//!
//! ```hcl
//! import {
//!   for_each = var.adopt ? [1] : []
//!   to       = aws_instance.web  # 1.10.0 rejects this, as `web` has no `count` or `for_each`
//!   id       = "i-1"
//! }
//! ```
//!
//! And 1.16.0 honours only the first of several `import` blocks for one resource.

use std::collections::BTreeMap;

use regraft_sdk::address::Key;
use regraft_sdk::{
    Directory, Engine, EngineBound, Expansion, Finding, Fix, Patch, Safety, Severity, Version,
    quote,
};

use crate::support::MAX_RELATED;
use crate::support::context::Context;
use crate::support::engine::features::{IGNORES_SECOND_IMPORT, REJECTS_CONDITIONAL_IMPORT};
use crate::support::engine::version::{next_patch, single_release};
use crate::support::engine::{Engines, RootBounds, Shortfall};
use crate::support::hcl::argument_source;
use crate::support::imports::Import;

pub const ID: &str = "terraform/faulty-release";
pub const PAGE: &str = include_str!("faulty_release.md");

/// The source of each import's id, by the key of its instance.
type IdsByKey<'a> = BTreeMap<&'a Key, &'a str>;

pub fn check(context: &Context, findings: &mut Vec<Finding>) {
    if let Some(pin) = find_pin(context.engines(), REJECTS_CONDITIONAL_IMPORT) {
        check_conditional_imports(context, &pin, findings);
    }
    if let Some(pin) = find_pin(context.engines(), IGNORES_SECOND_IMPORT) {
        check_repeated_imports(context, &pin, findings);
    }
}

/// Finds a bound that holds a root at just this release of Terraform. It prefers a certain one.
fn find_pin(engines: &Engines, release: Version) -> Option<Shortfall<'_>> {
    let mut pins = Vec::new();
    for root in &engines.roots {
        for bound in &root.bounds {
            if is_about_terraform(root, bound) && single_release(&bound.versions) == Some(release) {
                pins.push(Shortfall {
                    root,
                    bound,
                    engine: Engine::Terraform,
                    is_certain: bound.certain,
                });
            }
        }
    }
    pins.into_iter().min_by_key(|pin| !pin.is_certain)
}

/// Returns whether a bound limits Terraform. One that names no engine does, unless its root has
/// pins of OpenTofu alone.
fn is_about_terraform(root: &RootBounds, bound: &EngineBound) -> bool {
    match bound.engine {
        Some(engine) => engine == Engine::Terraform,
        None => root.pinned_engines() != [Engine::Opentofu],
    }
}

fn check_conditional_imports(context: &Context, pin: &Shortfall, findings: &mut Vec<Finding>) {
    for import in context.imports() {
        if import.for_each_source().is_some()
            && let Some(resource) = context.tree().declaration(&import.to)
            && resource.expansion == Expansion::Single
        {
            findings.push(pin.relate_to(rejected_import(import, pin)));
        }
    }
}

fn check_repeated_imports(context: &Context, pin: &Shortfall, findings: &mut Vec<Finding>) {
    let mut by_resource: BTreeMap<String, Vec<&Import>> = BTreeMap::new();
    for import in context.imports() {
        let resource = import.to.keyless();
        by_resource.entry(resource).or_default().push(import);
    }

    for imports in by_resource.values() {
        let [first, second, rest @ ..] = &imports[..] else {
            continue;
        };
        let fix = merge_imports(context.directory, imports).unwrap_or_else(advise_one_import);

        let mut finding = ignored_import(second, fix);
        for import in rest.iter().take(MAX_RELATED) {
            finding = finding.related(import.location(), "ignored too");
        }
        finding = finding.related(first.location(), "the one that is honoured");
        findings.push(pin.relate_to(finding));
    }
}

/// Builds a patch that replaces the imports with one that has `for_each`. Returns `None` unless
/// they differ only in the resource's key and in the id.
fn merge_imports(directory: &Directory, imports: &[&Import]) -> Option<Fix> {
    let (first, others) = imports.split_first()?;

    let mut ids = IdsByKey::new();
    for import in imports {
        let id = argument_source(&import.block, "id")?;
        let is_plain = !id.contains('\n')
            && import.block.attributes.len() == 2
            && import.to.calls() == first.to.calls();
        if !is_plain || ids.insert(import.to.key(), id).is_some() {
            return None;
        }
    }

    let merged = match first.to.key() {
        Key::Number(_) => write_import_by_index(first, &ids)?,
        _ => write_import_by_name(first, &ids)?,
    };
    let mut edits = vec![first.replacement(directory, merged)];
    for import in others {
        edits.push(import.removal(directory));
    }
    Some(Patch::new(edits).safety(Safety::State).into())
}

/// Writes an import over a map from keys to ids. Returns `None` if a key is not a string.
fn write_import_by_name(first: &Import, ids: &IdsByKey) -> Option<String> {
    let mut rows = Vec::new();
    for (key, id) in ids {
        let Key::Text(name) = key else { return None };
        rows.push((quote(name), id));
    }
    let width = rows.iter().map(|(name, _)| name.chars().count()).max()?;

    let mut map = "{\n".to_owned();
    for (name, id) in rows {
        map += &format!("    {name:width$} = {id}\n");
    }
    map += "  }";
    Some(write_import(first, &map, "each.key", "each.value"))
}

/// Writes an import over a list of indexes and ids. Returns `None` if a key is not a number.
///
/// A map will not do here: its keys are strings, and Terraform takes no function call in `to`.
fn write_import_by_index(first: &Import, ids: &IdsByKey) -> Option<String> {
    let mut list = "[\n".to_owned();
    for (key, id) in ids {
        let Key::Number(index) = key else { return None };
        list += &format!("    {{ index = {index}, id = {id} }},\n");
    }
    list += "  ]";
    Some(write_import(
        first,
        &list,
        "each.value.index",
        "each.value.id",
    ))
}

fn write_import(first: &Import, collection: &str, key: &str, id: &str) -> String {
    let to = first.to.with_key(Key::Computed(key.to_owned()));
    format!("import {{\n  for_each = {collection}\n\n  to = {to}\n  id = {id}\n}}")
}

fn rejected_import(import: &Import, pin: &Shortfall) -> Finding {
    let resource = import.to.keyless();
    let message = format!(
        "Terraform {REJECTS_CONDITIONAL_IMPORT} rejects an import with `for_each` to \
         `{resource}`, which has neither that nor `count`"
    );
    let severity = if pin.is_certain {
        Severity::Error
    } else {
        Severity::Warning
    };
    let fix = pin.raise_to(next_patch(REJECTS_CONDITIONAL_IMPORT));
    Finding::new(ID, severity, import.location(), message, fix).about(resource)
}

fn ignored_import(import: &Import, fix: Fix) -> Finding {
    let resource = import.to.keyless();
    let message = format!(
        "Terraform {IGNORES_SECOND_IMPORT} honours only the first import to `{resource}`, so `{}` \
         is planned as new. A single import with `for_each` over all the keys works",
        import.to
    );
    Finding::new(ID, Severity::Warning, import.location(), message, fix).about(resource)
}

fn advise_one_import() -> Fix {
    Fix::Manual(format!(
        "Write one import with `for_each` over all the keys, or run {} or later.",
        next_patch(IGNORES_SECOND_IMPORT)
    ))
}
