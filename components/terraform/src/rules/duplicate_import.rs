//! Finds an instance that is imported more than once. The plan fails, or Terraform silently drops
//! one of the ids.
//!
//! ```hcl
//! import {
//!   for_each = toset(["i-1", "i-2"])
//!   to       = aws_instance.web  # the same instance for both elements
//!   id       = each.key
//! }
//! ```

use std::collections::HashMap;

use regraft_sdk::address::AddressPattern;
use regraft_sdk::{Engine, Finding, Fix, Patch, Safety, Severity};

use crate::support::context::RuleContext;
use crate::support::hcl::argument_source;
use crate::support::imports::Import;
use crate::support::tree::Resolution;

pub const ID: &str = "terraform/duplicate-import";
pub const PAGE: &str = include_str!("duplicate_import.md");

/// An instance that two blocks import, or that one block imports twice.
struct Duplicate<'a> {
    instance: &'a AddressPattern,
    first: &'a Import,
    second: &'a Import,
}

pub fn check(context: &RuleContext, findings: &mut Vec<Finding>) {
    let mut first_imports = HashMap::new();
    for import in context.imports() {
        let Some(duplicate) = record_instances(import, &mut first_imports) else {
            continue;
        };
        // Skip duplicates that are caused by a missing key or a key of the wrong kind.
        // `import-key-mismatch` reports those.
        let resolution = context.tree().resolve(duplicate.instance);
        if matches!(resolution, Resolution::WrongKeyKind(_)) {
            continue;
        }
        findings.push(report(context, &duplicate));
    }
}

/// Adds the instances of `import` to `first_imports`, which maps each instance to the first block
/// that imports it. Returns the first instance that was already in the map.
fn record_instances<'a>(
    import: &'a Import,
    first_imports: &mut HashMap<&'a AddressPattern, &'a Import>,
) -> Option<Duplicate<'a>> {
    let mut duplicate = None;
    for instance in import.known_instances() {
        // A key that could not be evaluated may or may not equal that of another import.
        if !instance.to.is_exact() {
            continue;
        }
        let Some(first) = first_imports.get(&instance.to) else {
            first_imports.insert(&instance.to, import);
            continue;
        };
        duplicate.get_or_insert(Duplicate {
            instance: &instance.to,
            first,
            second: import,
        });
    }
    duplicate
}

impl Duplicate<'_> {
    fn is_within_one_block(&self) -> bool {
        std::ptr::eq(self.first, self.second)
    }

    fn involves_for_each(&self) -> bool {
        self.first.for_each_source().is_some() || self.second.for_each_source().is_some()
    }

    /// Returns whether the second block is an exact copy of the first, and so can be deleted.
    fn is_copy(&self) -> bool {
        let first = &self.first.block;
        let second = &self.second.block;
        !self.involves_for_each()
            && ["id", "identity", "provider"]
                .iter()
                .all(|name| argument_source(first, name) == argument_source(second, name))
    }
}

fn report(context: &RuleContext, duplicate: &Duplicate) -> Finding {
    // Both engines reject a duplicate between two plain blocks. If `for_each` is involved, only
    // OpenTofu does.
    let always_fails =
        !duplicate.involves_for_each() || context.engines().certainly_include(Engine::Opentofu);
    let (severity, result) = if always_fails {
        (Severity::Error, "so the plan fails")
    } else {
        (
            Severity::Warning,
            "so Terraform silently drops one id, and OpenTofu fails",
        )
    };

    let message = format!(
        "`{}` is imported more than once, {result}",
        duplicate.instance
    );
    let fix = build_fix(context, duplicate);
    let finding = Finding::new(ID, severity, duplicate.second.location(), message, fix)
        .about(duplicate.instance.keyless());
    if duplicate.is_within_one_block() {
        return finding;
    }
    finding.related(duplicate.first.location(), "the other import")
}

/// Builds a patch that deletes the second block if it is a copy. Otherwise, returns advice.
fn build_fix(context: &RuleContext, duplicate: &Duplicate) -> Fix {
    if duplicate.is_within_one_block() {
        let advice = "Give each element an instance of its own, with a key in `to`.";
        return Fix::Manual(advice.to_owned());
    }
    if !duplicate.is_copy() {
        let advice = "Keep the import with the right id, and take this instance out of the other.";
        return Fix::Manual(advice.to_owned());
    }

    let edit = duplicate.second.deletion_edit(context.directory);
    Patch::new(vec![edit]).safety(Safety::State).into()
}
