//! Builds the `moved` blocks that migrate the instances of an old block to a new one. `carry` calls
//! it for renames, and `instances` for changes of `count` or `for_each`.
//!
//! The *base* is the code before the change, and the *head* is the code after it. A *concern* is a
//! reason why the plan may do more than move the objects. Each concern becomes a note on the patch,
//! and marks the patch as unsafe.

use regraft_sdk::address::{AddressPattern, Key, Segment};
use regraft_sdk::{Edit, Fix, Patch, Route, Safety};

use super::comparison::RevisionComparison;
use super::revision::Revision;
use super::{instance_moves, parents};
use crate::support::arguments::{CanonicalValue, Similarity};
use crate::support::hcl::argument_source;

/// A block that needs to move. Each address has a wildcard key wherever there is a `count` or a
/// `for_each`.
pub(super) struct Relocation<'a> {
    /// The block's address in the base.
    pub old: &'a AddressPattern,
    /// The old address after applying the head's existing `moved` blocks.
    pub end: &'a AddressPattern,
    /// The block's address in the head.
    pub new: &'a AddressPattern,
    /// Whether the two blocks have the same source, ignoring which resources they refer to.
    pub is_written_alike: bool,
}

/// The edits and the concerns of a patch that is being built.
#[derive(Default)]
pub(super) struct MovePlan {
    edits: Vec<Edit>,
    pub concerns: Vec<String>,
}

/// Builds a patch that adds `moved` blocks. Returns advice instead if the mapping from old to new
/// instances is not statically known.
pub(super) fn build_fix(comparison: &RevisionComparison, relocation: &Relocation) -> Fix {
    let mut plan = MovePlan::default();
    add_location_concerns(comparison, relocation, &mut plan.concerns);

    if relocation.fits_one_block() {
        add_whole_move_concerns(comparison, relocation, &mut plan.concerns);
        plan.add_move(relocation.end, relocation.new);
    } else {
        instance_moves::plan_moves(comparison, relocation, &mut plan);
    }
    if plan.edits.is_empty() {
        return advise_moves_by_hand(relocation);
    }

    let safety = if plan.concerns.is_empty() {
        Safety::State
    } else {
        Safety::Unsafe
    };
    Fix::Patch(Patch {
        safety,
        edits: plan.edits,
        notes: plan.concerns,
    })
}

impl MovePlan {
    pub fn add_move(&mut self, from: &AddressPattern, to: &AddressPattern) {
        self.edits.push(Edit::carry(from, to, Route::Moved));
    }
}

impl Relocation<'_> {
    /// Counts the leading module calls that `end` and `new` have in common. The move happens inside
    /// the module that those calls lead to.
    ///
    /// For example, `module.a.module.b.t.x` and `module.a.t.x` share one call.
    pub fn shared_calls(&self) -> usize {
        let calls = self.end.calls().iter().zip(self.new.calls());
        calls.take_while(|(from, to)| from == to).count()
    }

    /// Counts the leading module calls of `old` that lead to the module in which the move happens.
    ///
    /// The result differs from [`Self::shared_calls`] if the head's `moved` blocks change the
    /// nesting depth of that module.
    pub fn shared_calls_in_base(&self) -> usize {
        let moving_segments = self.end.len() - self.shared_calls();
        self.old.len().saturating_sub(moving_segments)
    }

    /// Returns whether a single `moved` block can move all instances with their keys unchanged.
    fn fits_one_block(&self) -> bool {
        let shared_count = self.shared_calls();
        let calls_left = &self.end.calls()[shared_count..];
        let calls_entered = &self.new.calls()[shared_count..];

        // A `moved` block cannot have a wildcard key, so a call with `count` or `for_each` that the
        // object leaves or enters needs one block per instance.
        self.end.key() == self.new.key()
            && !calls_left.iter().any(Segment::has_key)
            && !calls_entered.iter().any(Segment::has_key)
    }
}

/// Adds the concerns that result from the block's new location.
///
/// Identical source can evaluate differently in another module, or with other provider
/// configurations.
fn add_location_concerns(
    comparison: &RevisionComparison,
    relocation: &Relocation,
    concerns: &mut Vec<String>,
) {
    let RevisionComparison { base, head, .. } = comparison;
    let Relocation { old, end, new, .. } = relocation;

    let old_providers = find_remapped_providers(base, old, relocation.shared_calls_in_base());
    let new_providers = find_remapped_providers(head, new, relocation.shared_calls());
    if old_providers != new_providers {
        concerns.push(provider_concern(old, new));
    }

    if end.keyless_parent() == new.keyless_parent() {
        return;
    }
    // The block moves to another module, where a value such as `var.name` may differ.
    if base.blocks.arguments(old).has_unknowns() || head.blocks.arguments(new).has_unknowns() {
        concerns.push(unknown_values_concern(new));
    }
}

/// Lists the `providers` entries of the module calls in `address`, starting at segment `first`.
/// Entries that map a provider to itself are omitted.
///
/// ```text
/// providers = { aws = aws.west, tls = tls }  ->  ["aws=aws.west"]
/// ```
fn find_remapped_providers(
    revision: &Revision,
    address: &AddressPattern,
    first: usize,
) -> Vec<String> {
    let mut entries = Vec::new();
    for index in first..address.len() {
        if let Some(block) = revision.blocks.get(&address.through(index))
            && block.kind == "module"
            && let Some(providers) = argument_source(&block, "providers")
        {
            // Join each entry into one word, then split on whitespace and the map's punctuation.
            let compact_source = providers.replace(" = ", "=");
            let words = compact_source.split([' ', '\t', '\r', '\n', ',', '{', '}']);
            entries.extend(words.filter(|word| is_remapping(word)).map(str::to_owned));
        }
    }
    entries
}

fn is_remapping(entry: &str) -> bool {
    match entry.split_once('=') {
        Some((inner, outer)) => inner != outer,
        // A word without `=` comes from another spelling, such as `aws : aws.west`. Treat it as a
        // remapping to be safe.
        None => !entry.is_empty(),
    }
}

/// Adds concerns if a single `moved` block for all instances may change their arguments or keys.
fn add_whole_move_concerns(
    comparison: &RevisionComparison,
    relocation: &Relocation,
    concerns: &mut Vec<String>,
) {
    let Relocation { old, new, .. } = relocation;
    let keeps_arguments = keeps_arguments(comparison, relocation);
    let keeps_keys = keeps_keys(comparison, old, new);

    if !keeps_arguments || (keeps_keys && !keeps_each_values(comparison, old, new)) {
        concerns.push(arguments_concern(new));
    }
    if !keeps_keys {
        concerns.push(keys_concern(old, new));
    }
}

/// Returns whether the arguments of the first instance are known to be unchanged.
fn keeps_arguments(comparison: &RevisionComparison, relocation: &Relocation) -> bool {
    let Relocation { old, new, .. } = relocation;
    match comparison.similarity(old, new) {
        Similarity::Same => true,
        // Some values are unknown. They are still equal if the source and the module are the same,
        // and the references point to the same objects.
        Similarity::Unsure => {
            relocation.is_written_alike
                && old.calls() == new.calls()
                && parents::have_same_arguments(comparison, old, new)
        }
        Similarity::Close | Similarity::Different => false,
    }
}

/// Returns whether the new block is known to have every key that the old one had.
fn keeps_keys(comparison: &RevisionComparison, old: &AddressPattern, new: &AddressPattern) -> bool {
    let RevisionComparison { base, head, .. } = comparison;
    if let Some(old_block) = base.tree.declaration(old)
        && let Some(new_block) = head.tree.declaration(new)
    {
        if let (Some(old_keys), Some(new_keys)) = (&old_block.keys, &new_block.keys) {
            return old_keys
                .iter()
                // The keys of a declared block are sorted.
                .all(|key| new_keys.binary_search(key).is_ok());
        }
        // The keys are unknown, but the same source in the same module yields the same keys.
        if old.calls() == new.calls() && old_block.repetition == new_block.repetition {
            return true;
        }
    }
    repetition_text(base, old) == repetition_text(head, new)
}

/// Returns the evaluated `count` or `for_each` of a block, as a string for comparison.
fn repetition_text(revision: &Revision, address: &AddressPattern) -> Option<String> {
    let value = revision.tree.evaluate_repetition(address)?;
    Some(CanonicalValue::new(&value).text)
}

/// Returns whether `each.value` is unchanged for every old instance, or is never used.
fn keeps_each_values(
    comparison: &RevisionComparison,
    old: &AddressPattern,
    new: &AddressPattern,
) -> bool {
    let RevisionComparison { base, head, .. } = comparison;
    if parents::have_same_for_each(comparison, old, new) {
        return true;
    }
    let Some(old_block) = base.tree.declaration(old) else {
        return false;
    };

    // If the keys are not constant, `keeps_keys` has compared the whole `for_each` value. That also
    // covers `each.value`, provided that no part of the value is unknown.
    let Some(keys) = &old_block.keys else {
        let for_each = base.tree.evaluate_repetition(old);
        return for_each.is_some_and(|value| !CanonicalValue::new(&value).has_unknowns);
    };

    for key in keys {
        let old_arguments = base.blocks.arguments(&old.with_key(key.clone()));
        let new_arguments = head.blocks.arguments(&new.with_key(key.clone()));
        if old_arguments.has_unknowns()
            || old_arguments.similarity(&new_arguments) != Similarity::Same
        {
            return false;
        }
    }
    true
}

fn advise_moves_by_hand(relocation: &Relocation) -> Fix {
    let shared_count = relocation.shared_calls();
    Fix::Manual(format!(
        "The files do not show which instance becomes which. Write one `moved` block for each, \
         such as `{}` to `{}`.",
        example_instance(relocation.end, shared_count),
        example_instance(relocation.new, shared_count)
    ))
}

/// Replaces each wildcard key with `[0]` or `["KEY"]`, starting at segment `first`. Used to show an
/// example address in advice.
fn example_instance(address: &AddressPattern, first: usize) -> AddressPattern {
    let mut example = address.clone();
    for segment in example.segments.iter_mut().skip(first) {
        match segment.key {
            Key::AnyNumber => segment.key = Key::Number(0),
            Key::AnyText => segment.key = Key::Text("KEY".to_owned()),
            _ => {}
        }
    }
    example
}

pub(super) fn arguments_concern(new: &AddressPattern) -> String {
    format!(
        "The arguments of `{new}` may not come to what they did. Check that the plan replaces \
         nothing."
    )
}

fn keys_concern(old: &AddressPattern, new: &AddressPattern) -> String {
    format!(
        "`{new}` may not have all the keys that `{old}` had. An instance whose key is gone is \
         destroyed."
    )
}

fn provider_concern(old: &AddressPattern, new: &AddressPattern) -> String {
    format!(
        "`{new}` may get another provider configuration than `{old}` had. Check that the plan \
         finds the same objects."
    )
}

fn unknown_values_concern(new: &AddressPattern) -> String {
    format!(
        "`{new}` reads values that only the state knows, from within another module than before. \
         Check that the plan replaces nothing."
    )
}
