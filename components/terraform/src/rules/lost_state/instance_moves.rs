//! Plans one `moved` block for each instance, where the keys of a block change.
//!
//! Instances are paired by the values of their arguments. When `count = 2` becomes a `for_each`,
//! `a.b[0]` moves to the key whose instance has the arguments that `a.b[0]` had.

use std::collections::{BTreeSet, HashMap, HashSet};

use regraft_sdk::address::{AddressPattern, Key};

use super::comparison::Comparison;
use super::moves::{MovePlan, Relocation, arguments_concern};
use super::revision::Revision;
use crate::support::arguments::Similarity;

/// The instances of the old block and of the new one.
struct InstanceLists {
    old: Vec<AddressPattern>,
    new: Vec<AddressPattern>,
}

/// An instance of the base that has no place in the head.
struct StrandedInstance {
    old: AddressPattern,
    /// Where the head's `moved` blocks leave it.
    end: AddressPattern,
}

/// What an old and a new instance must have in common to be paired.
#[derive(PartialEq, Eq, Hash)]
struct PairingKey {
    /// The instance of the module in which the move happens.
    module: AddressPattern,
    arguments: String,
}

/// Adds a move to the plan for each instance that can be paired. It adds none if the keys are not
/// constants.
pub(super) fn plan_moves(comparison: &Comparison, relocation: &Relocation, plan: &mut MovePlan) {
    let mut assumptions = BTreeSet::new();
    let Some(mut instances) = list_both_sides(comparison, relocation, &mut assumptions) else {
        return;
    };
    plan.concerns.extend(assumptions);

    // Moves that were written by hand may carry some of the instances already.
    let mut stranded = Vec::new();
    let mut occupied = HashSet::new();
    for old in instances.old {
        let Some(chain) = comparison.head.tree.follow_moves(&old).into_iter().next() else {
            return;
        };
        if comparison.has_place(&chain) {
            occupied.insert(chain.end);
        } else {
            let end = chain.end;
            stranded.push(StrandedInstance { old, end });
        }
    }
    instances.new.retain(|new| !occupied.contains(new));

    if let ([only_old], [only_new]) = (&stranded[..], &instances.new[..]) {
        plan_only_pair(comparison, only_old, only_new, plan);
    } else {
        let shared_calls = relocation.shared_calls();
        pair_by_arguments(comparison, &stranded, &instances.new, shared_calls, plan);
    }
}

/// Lists the instances of both blocks. Returns `None` if their keys are not constants.
fn list_both_sides(
    comparison: &Comparison,
    relocation: &Relocation,
    assumptions: &mut BTreeSet<String>,
) -> Option<InstanceLists> {
    let Comparison { base, head, .. } = comparison;

    // A move with no key but `[0]` is written in the module itself, where it holds for every
    // instance of the calls above. The keys of those calls need not be known then.
    let old_first = relocation.shared_calls_in_base();
    let new_first = relocation.shared_calls();
    let old = list_instances(base, relocation.old, old_first, assumptions);
    let new = list_instances(head, relocation.new, new_first, assumptions);
    if let (Some(old), Some(new)) = (old, new)
        && has_no_key_but_zero(&old, old_first)
        && has_no_key_but_zero(&new, new_first)
    {
        return Some(InstanceLists { old, new });
    }

    Some(InstanceLists {
        old: list_instances(base, relocation.old, 0, assumptions)?,
        new: list_instances(head, relocation.new, 0, assumptions)?,
    })
}

/// Lists the instances of an address, with exact keys from the segment `first` on. Returns `None`
/// if any of those keys is not a constant.
///
/// A `count` such as `var.on ? 1 : 0` is taken to be 1, which adds an assumption.
fn list_instances(
    revision: &Revision,
    address: &AddressPattern,
    first: usize,
    assumptions: &mut BTreeSet<String>,
) -> Option<Vec<AddressPattern>> {
    let mut address = address.clone();
    for index in first..address.len() {
        let block = address.through(index);
        if *block.key() == Key::AnyNumber && revision.tree.has_conditional_count(&block) {
            assumptions.insert(condition_concern(&block));
            address.segments[index].key = Key::Number(0);
        }
    }

    let instances = revision.tree.instances_from(&address, first);
    let are_exact = keys_from(&instances, first).all(Key::is_exact);
    are_exact.then_some(instances)
}

fn has_no_key_but_zero(instances: &[AddressPattern], first: usize) -> bool {
    keys_from(instances, first).all(|key| matches!(key, Key::None | Key::Number(0)))
}

/// Returns the keys of all the instances, from the segment `first` on.
fn keys_from(instances: &[AddressPattern], first: usize) -> impl Iterator<Item = &Key> {
    instances
        .iter()
        .flat_map(move |instance| &instance.segments[first..])
        .map(|segment| &segment.key)
}

/// Moves the only old instance to the only new one, even if their arguments differ.
fn plan_only_pair(
    comparison: &Comparison,
    stranded: &StrandedInstance,
    new: &AddressPattern,
    plan: &mut MovePlan,
) {
    let old_arguments = comparison.base.blocks.arguments(&stranded.old);
    let new_arguments = comparison.head.blocks.arguments(new);
    if old_arguments.similarity(&new_arguments) != Similarity::Same {
        plan.concerns.push(arguments_concern(new));
    }
    plan.add_move(&stranded.end, new);
}

/// Moves each stranded instance to the first free instance that has its arguments.
fn pair_by_arguments(
    comparison: &Comparison,
    stranded: &[StrandedInstance],
    free: &[AddressPattern],
    shared_calls: usize,
    plan: &mut MovePlan,
) {
    // Each list is in reverse order, so that `pop` takes the first instance.
    let mut candidates: HashMap<PairingKey, Vec<&AddressPattern>> = HashMap::new();
    for new in free.iter().rev() {
        let key = PairingKey {
            module: new.prefix(shared_calls),
            arguments: comparison.head.blocks.arguments(new).fingerprint(),
        };
        candidates.entry(key).or_default().push(new);
    }

    let mut first_ambiguous = None;
    let mut first_unpaired = None;
    for StrandedInstance { old, end } in stranded {
        let key = PairingKey {
            module: end.prefix(shared_calls),
            arguments: comparison.base.blocks.arguments(old).fingerprint(),
        };
        let equals = candidates.entry(key).or_default();
        let Some(new) = equals.pop() else {
            first_unpaired.get_or_insert(end);
            continue;
        };
        if !equals.is_empty() {
            first_ambiguous.get_or_insert(new);
        }
        plan.add_move(end, new);
    }

    if let Some(new) = first_ambiguous {
        plan.concerns.push(order_concern(new));
    }
    if let Some(end) = first_unpaired {
        plan.concerns.push(unpaired_concern(end));
    }
}

fn condition_concern(block: &AddressPattern) -> String {
    format!(
        "It takes the condition in the `count` of `{}` to hold.",
        block.keyless()
    )
}

fn order_concern(new: &AddressPattern) -> String {
    format!(
        "Several instances have the same arguments as `{new}`, so the keys are paired in order. \
         Check what refers to them."
    )
}

fn unpaired_concern(end: &AddressPattern) -> String {
    format!(
        "No new instance has the arguments of `{end}`, so it is not moved, and will be destroyed."
    )
}
