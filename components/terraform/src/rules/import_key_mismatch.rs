//! Finds an import whose keys do not match the `count` or `for_each` of the resource, or of a call
//! on the way to it. The plan fails.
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

use crate::support::context::Context;
use crate::support::hcl::evaluate;
use crate::support::imports::Import;
use crate::support::refactoring::replace_address;
use crate::support::tree::{DeclaredBlock, KeyMismatch, ModuleTree, Resolution};

pub const ID: &str = "terraform/import-key-mismatch";
pub const PAGE: &str = include_str!("import_key_mismatch.md");

/// A key of an import that does not fit its block.
struct WrongKey<'a> {
    key: &'a Key,
    /// The address of that block, without keys.
    name: String,
    mismatch: KeyMismatch,
}

pub fn check(context: &Context, findings: &mut Vec<Finding>) {
    for import in context.imports() {
        let Some(wrong) = find_wrong_key(context.tree(), import) else {
            continue;
        };
        // An import that is switched off together with its resource is sound.
        if import.is_switched_off() && wrong.key.suits(wrong.mismatch.block.expansion) {
            continue;
        }

        let fix = match correct_key(context.directory, import, &wrong.mismatch) {
            Some(key) => {
                let to = import.to.with_key_at(wrong.mismatch.index, key);
                replace_address(import.location(), &to)
            }
            None => Fix::Manual(advice(import, &wrong)),
        };
        findings.push(report(import, &wrong, fix));
    }
}

/// Finds the first key that does not fit, in the known instances or else in the import's pattern.
fn find_wrong_key<'a>(tree: &ModuleTree, import: &'a Import) -> Option<WrongKey<'a>> {
    let instances = import.known_instances().iter().map(|instance| &instance.to);
    let mut addresses = instances.chain([&import.pattern]);
    addresses.find_map(|address| check_address(tree, address))
}

fn check_address<'a>(tree: &ModuleTree, address: &'a AddressPattern) -> Option<WrongKey<'a>> {
    match tree.resolve(address) {
        Resolution::WrongKeyKind(mismatch) | Resolution::NoSuchKey(mismatch) => Some(WrongKey {
            key: address.key_at(mismatch.index),
            name: address.through(mismatch.index).keyless(),
            mismatch,
        }),
        _ => None,
    }
}

/// Returns the key that must have been meant, if there is just one such reading.
fn correct_key(directory: &Directory, import: &Import, mismatch: &KeyMismatch) -> Option<Key> {
    let KeyMismatch { index, block } = mismatch;
    let written = import.to.key_at(*index);
    let Some(collection) = import.for_each_source() else {
        return block.correct_key(written);
    };
    if block.expansion != Expansion::ForEach {
        return None;
    }

    let corrected = match written {
        // The import repeats over the block's own collection, and only lacks the key.
        Key::None if *index == 0 && block.repetition.as_deref() == Some(collection) => "each.key",
        // The import repeats over a list of the block's keys, where `each.key` is a position.
        Key::Computed(source)
            if source == "each.key"
                && *import.pattern.key_at(*index) == Key::AnyNumber
                && holds_only_keys(directory, collection, block) =>
        {
            "each.value"
        }
        _ => return None,
    };
    Some(Key::Computed(corrected.to_owned()))
}

/// Returns whether every item of a collection is a key of the block.
fn holds_only_keys(directory: &Directory, collection: &str, block: &DeclaredBlock) -> bool {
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

fn report(import: &Import, wrong: &WrongKey, fix: Fix) -> Finding {
    let (severity, result) = if import.is_switched_off() {
        (
            Severity::Warning,
            "fails once its `for_each` has an element",
        )
    } else {
        (Severity::Error, "fails")
    };

    let name = &wrong.name;
    let block = &wrong.mismatch.block;
    let reason = block.explain_mismatch(wrong.key);
    let message = format!("The import to `{}` {result}: `{name}` {reason}", import.to);
    Finding::new(ID, severity, import.location(), message, fix)
        .about(import.to.keyless())
        .related(block.location.clone(), format!("`{name}` is declared here"))
}

fn advice(import: &Import, wrong: &WrongKey) -> String {
    let name = &wrong.name;
    let has_for_each = import.for_each_source().is_some();

    match (wrong.mismatch.block.expansion, wrong.key) {
        (Expansion::Single, _) if has_for_each => {
            format!("Give `{name}` the same `for_each`, or drop the key and import one object.")
        }
        (Expansion::Single, _) => format!("Drop the key after `{name}`."),
        (_, Key::None) => format!("Add the instance's key after `{name}`."),
        (expansion, key) if has_for_each && !key.suits(expansion) => {
            "`each.key` is a number over a list, and a string over a set or a map. Change the \
             collection or the key."
                .to_owned()
        }
        _ => format!(
            "Use a key that `{name}` has. If the instance is gone, take it out of the import."
        ),
    }
}
