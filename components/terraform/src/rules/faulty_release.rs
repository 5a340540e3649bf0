//! Finds valid imports that trigger a known bug in the pinned Terraform release.
//!
//! Terraform 1.10.0 rejects an import with `for_each` whose target is a single resource:
//!
//! ```hcl
//! import {
//!   for_each = var.adopt ? [1] : []
//!   to       = aws_instance.web  # 1.10.0 rejects this, as `web` has no `count` or `for_each`
//!   id       = "i-1"
//! }
//! ```
//!
//! Terraform 1.16.0 ignores all but the first of several `import` blocks for one resource. The fix
//! merges them into one block with `for_each`.

use std::collections::BTreeMap;

use regraft_sdk::address::Key;
use regraft_sdk::{
    Directory, Engine, EngineBound, Expansion, Finding, Fix, Patch, Safety, Severity, Version,
    quote,
};

use crate::support::MAX_RELATED;
use crate::support::context::RuleContext;
use crate::support::engine::features::{IGNORES_SECOND_IMPORT, REJECTS_CONDITIONAL_IMPORT};
use crate::support::engine::version::{next_patch, single_release};
use crate::support::engine::{Engines, RootBounds, Shortfall};
use crate::support::hcl::argument_source;
use crate::support::imports::Import;

pub const ID: &str = "terraform/faulty-release";
pub const PAGE: &str = include_str!("faulty_release.md");

/// Maps each instance key to the source text of its import's `id`.
type IdsByKey<'a> = BTreeMap<&'a Key, &'a str>;

pub fn check(context: &RuleContext, findings: &mut Vec<Finding>) {
    if let Some(pin) = find_pin(context.engines(), REJECTS_CONDITIONAL_IMPORT) {
        report_conditional_imports(context, &pin, findings);
    }
    if let Some(pin) = find_pin(context.engines(), IGNORES_SECOND_IMPORT) {
        report_repeated_imports(context, &pin, findings);
    }
}

/// Finds a version pin or constraint that allows only this Terraform release. Prefers one that is
/// certain to apply.
fn find_pin(engines: &Engines, release: Version) -> Option<Shortfall<'_>> {
    let mut pins = Vec::new();
    for root in &engines.roots {
        for bound in &root.bounds {
            if applies_to_terraform(root, bound) && single_release(&bound.versions) == Some(release)
            {
                pins.push(Shortfall {
                    root,
                    bound,
                    engine: Engine::Terraform,
                    is_certain: bound.certain,
                });
            }
        }
    }
    // `false` sorts before `true`, so this selects the first certain pin, if there is one.
    pins.into_iter().min_by_key(|pin| !pin.is_certain)
}

/// Returns whether a version bound applies to Terraform.
///
/// A bound that names no engine applies unless its root module pins only OpenTofu.
fn applies_to_terraform(root: &RootBounds, bound: &EngineBound) -> bool {
    match bound.engine {
        Some(engine) => engine == Engine::Terraform,
        None => root.pinned_engines() != [Engine::Opentofu],
    }
}

/// Reports each import with `for_each` whose target has neither `count` nor `for_each`.
fn report_conditional_imports(context: &RuleContext, pin: &Shortfall, findings: &mut Vec<Finding>) {
    for import in context.imports() {
        if import.for_each_source().is_some()
            && let Some(resource) = context.tree().declaration(&import.to)
            && resource.expansion == Expansion::Single
        {
            findings.push(pin.add_related_location(report_rejected_import(import, pin)));
        }
    }
}

/// Reports each resource that is the target of more than one `import` block.
fn report_repeated_imports(context: &RuleContext, pin: &Shortfall, findings: &mut Vec<Finding>) {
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

        let mut finding = report_ignored_import(second, fix);
        for import in rest.iter().take(MAX_RELATED) {
            finding = finding.related(import.location(), "ignored too");
        }
        finding = finding.related(first.location(), "the one that is honoured");
        findings.push(pin.add_related_location(finding));
    }
}

/// Builds a patch that merges the imports into one block with `for_each`.
///
/// Returns `None` unless the imports differ only in the resource's instance key and in the id.
fn merge_imports(directory: &Directory, imports: &[&Import]) -> Option<Fix> {
    let (first, others) = imports.split_first()?;

    let mut ids = IdsByKey::new();
    for import in imports {
        let id = argument_source(&import.block, "id")?;
        // Only merge blocks that set nothing but `to` and a single-line `id`, and that target the
        // same module instance.
        let is_mergeable = !id.contains('\n')
            && import.block.attributes.len() == 2
            && import.to.calls() == first.to.calls();
        // `insert` returns the earlier id if two blocks import the same key.
        if !is_mergeable || ids.insert(import.to.key(), id).is_some() {
            return None;
        }
    }

    let merged_block = match first.to.key() {
        Key::Number(_) => render_import_by_index(first, &ids)?,
        // Any key that is not a string, including a missing one, makes this return `None`.
        _ => render_import_by_name(first, &ids)?,
    };
    let mut edits = vec![first.replacement_edit(directory, merged_block)];
    for import in others {
        edits.push(import.deletion_edit(directory));
    }
    Some(Patch::new(edits).safety(Safety::State).into())
}

/// Renders an import that iterates over a map from keys to ids. Returns `None` if a key is not a
/// string.
///
/// ```hcl
/// import {
///   for_each = {
///     "a" = "i-1"
///     "b" = "i-2"
///   }
///
///   to = aws_instance.web[each.key]
///   id = each.value
/// }
/// ```
fn render_import_by_name(first: &Import, ids: &IdsByKey) -> Option<String> {
    let mut rows = Vec::new();
    for (key, id) in ids {
        let Key::Text(name) = key else { return None };
        rows.push((quote(name), id));
    }
    // Pad the keys to one width, so that the `=` signs line up.
    let width = rows.iter().map(|(name, _)| name.chars().count()).max()?;

    let mut map = "{\n".to_owned();
    for (name, id) in rows {
        map += &format!("    {name:width$} = {id}\n");
    }
    map += "  }";
    Some(render_import(first, &map, "each.key", "each.value"))
}

/// Renders an import that iterates over a list of `{ index = 0, id = "i-1" }` objects. Returns
/// `None` if a key is not a number.
///
/// A map cannot be used here: its keys are strings, and Terraform does not allow a function call
/// such as `tonumber` in `to`.
fn render_import_by_index(first: &Import, ids: &IdsByKey) -> Option<String> {
    let mut list = "[\n".to_owned();
    for (key, id) in ids {
        let Key::Number(index) = key else { return None };
        list += &format!("    {{ index = {index}, id = {id} }},\n");
    }
    list += "  ]";
    Some(render_import(
        first,
        &list,
        "each.value.index",
        "each.value.id",
    ))
}

fn render_import(first: &Import, collection: &str, key: &str, id: &str) -> String {
    let to = first.to.with_key(Key::Computed(key.to_owned()));
    format!("import {{\n  for_each = {collection}\n\n  to = {to}\n  id = {id}\n}}")
}

fn report_rejected_import(import: &Import, pin: &Shortfall) -> Finding {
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
    let fix = pin.build_raise_fix(next_patch(REJECTS_CONDITIONAL_IMPORT));
    Finding::new(ID, severity, import.location(), message, fix).about(resource)
}

fn report_ignored_import(import: &Import, fix: Fix) -> Finding {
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
