//! Finds an import whose instance keys do not match the `count` or `for_each` of the target
//! resource, or of a module call in its address. Such an import fails the plan.
//!
//! ```hcl
//! resource "aws_instance" "web" {
//!   count = 1
//! }
//! import {
//!   to = aws_instance.web  # must be aws_instance.web[0]
//!   id = "i-1"
//! }
//! ```

use regraft_sdk::address::{AddressPattern, Key};
use regraft_sdk::{Directory, Expansion, Finding, Fix, Severity};

use crate::support::context::RuleContext;
use crate::support::hcl::evaluate;
use crate::support::imports::Import;
use crate::support::refactoring::replace_address;
use crate::support::tree::{DeclaredBlock, KeyMismatch, ModuleTree, Resolution};

pub const ID: &str = "terraform/import-key-mismatch";
pub const PAGE: &str = include_str!("import_key_mismatch.md");

/// An instance key in an import's `to` that does not match the block it indexes.
struct WrongKey<'a> {
    key: &'a Key,
    /// The address of that block, without keys.
    name: String,
    mismatch: KeyMismatch,
}

pub fn check(context: &RuleContext, findings: &mut Vec<Finding>) {
    for import in context.imports() {
        let Some(wrong_key) = find_wrong_key(context.tree(), import) else {
            continue;
        };
        // An empty `for_each` imports nothing, so only a wrong kind of key matters.
        if import.has_empty_for_each()
            && wrong_key
                .key
                .is_valid_for(wrong_key.mismatch.block.expansion)
        {
            continue;
        }

        let fix = match intended_key(context.directory, import, &wrong_key.mismatch) {
            Some(key) => {
                let to = import.to.with_key_at(wrong_key.mismatch.index, key);
                replace_address(import.location(), &to)
            }
            None => Fix::Manual(advice(import, &wrong_key)),
        };
        findings.push(report(import, &wrong_key, fix));
    }
}

/// Finds the first mismatched key. Checks the evaluated instances first, then the import's address
/// pattern.
fn find_wrong_key<'a>(tree: &ModuleTree, import: &'a Import) -> Option<WrongKey<'a>> {
    import
        .known_instances()
        .iter()
        .map(|instance| &instance.to)
        .chain([&import.pattern])
        .find_map(|address| find_wrong_key_in_address(tree, address))
}

fn find_wrong_key_in_address<'a>(
    tree: &ModuleTree,
    address: &'a AddressPattern,
) -> Option<WrongKey<'a>> {
    match tree.resolve(address) {
        Resolution::WrongKeyKind(mismatch) | Resolution::NoSuchKey(mismatch) => Some(WrongKey {
            key: address.key_at(mismatch.index),
            name: address.through(mismatch.index).keyless(),
            mismatch,
        }),
        _ => None,
    }
}

/// Returns the key that the author intended, if unambiguous.
fn intended_key(directory: &Directory, import: &Import, mismatch: &KeyMismatch) -> Option<Key> {
    let KeyMismatch { index, block } = mismatch;
    let written_key = import.to.key_at(*index);
    let Some(collection) = import.for_each_source() else {
        return block.intended_key(written_key);
    };
    if block.expansion != Expansion::ForEach {
        return None;
    }

    let intended_source = match written_key {
        // The import iterates over the same collection as the block, but omits the key.
        Key::None if *index == 0 && block.repetition.as_deref() == Some(collection) => "each.key",
        // The import iterates over a list of the block's keys. In a list, `each.key` is the index
        // and `each.value` is the key.
        Key::Computed(source)
            if source == "each.key"
                && *import.pattern.key_at(*index) == Key::AnyNumber
                && contains_only_keys(directory, collection, block) =>
        {
            "each.value"
        }
        _ => return None,
    };
    Some(Key::Computed(intended_source.to_owned()))
}

/// Returns whether every item of a collection is a key of the block.
fn contains_only_keys(directory: &Directory, collection: &str, block: &DeclaredBlock) -> bool {
    let (Some(list), Some(keys)) = (evaluate(directory, collection), &block.keys) else {
        return false;
    };
    for item in &list.children {
        if !Key::from_value(item).is_some_and(|key| keys.contains(&key)) {
            return false;
        }
    }
    true
}

fn report(import: &Import, wrong_key: &WrongKey, fix: Fix) -> Finding {
    let (severity, result) = if import.has_empty_for_each() {
        (
            Severity::Warning,
            "fails once its `for_each` has an element",
        )
    } else {
        (Severity::Error, "fails")
    };

    let name = &wrong_key.name;
    let block = &wrong_key.mismatch.block;
    let reason = block.explain_mismatch(wrong_key.key);
    // For example: "The import to `a.b` fails: `a.b` has `count`, so it needs an index".
    let message = format!("The import to `{}` {result}: `{name}` {reason}", import.to);
    Finding::new(ID, severity, import.location(), message, fix)
        .about(import.to.keyless())
        .related(block.location.clone(), format!("`{name}` is declared here"))
}

/// Returns instructions for fixing the key by hand.
fn advice(import: &Import, wrong_key: &WrongKey) -> String {
    let name = &wrong_key.name;
    let has_for_each = import.for_each_source().is_some();

    match (wrong_key.mismatch.block.expansion, wrong_key.key) {
        (Expansion::Single, _) if has_for_each => {
            format!("Give `{name}` the same `for_each`, or drop the key and import one object.")
        }
        (Expansion::Single, _) => format!("Drop the key after `{name}`."),
        (_, Key::None) => format!("Add the instance's key after `{name}`."),
        (expansion, key) if has_for_each && !key.is_valid_for(expansion) => {
            "`each.key` is a number over a list, and a string over a set or a map. Change the \
             collection or the key."
                .to_owned()
        }
        // The key is usually of the right kind here, but names an instance that does not exist.
        _ => format!(
            "Use a key that `{name}` has. If the instance is gone, take it out of the import."
        ),
    }
}
