//! Plans one `moved` block per instance when the keys of a block change. `moves` calls this when a
//! single block cannot move all instances.
//!
//! Instances are paired by the values of their arguments. For example, if each instance sets its
//! `name` from a list of names:
//!
//! ```text
//! count = 2  ->  for_each = toset(["a", "b"])
//!
//! aws_iam_user.u[0] (name = "a")  moves to  aws_iam_user.u["a"]
//! aws_iam_user.u[1] (name = "b")  moves to  aws_iam_user.u["b"]
//! ```

use std::collections::{BTreeSet, HashMap, HashSet};

use regraft_sdk::address::{AddressPattern, Key};

use super::comparison::RevisionComparison;
use super::moves::{MovePlan, Relocation, arguments_concern};
use super::revision::Revision;
use crate::support::arguments::Similarity;

/// The instances of the old block and of the new one.
struct InstanceLists {
    old: Vec<AddressPattern>,
    new: Vec<AddressPattern>,
}

/// An instance that exists before the change (in the base), but not after it (in the head).
struct StrandedInstance {
    old: AddressPattern,
    /// The instance's address after applying the head's `moved` blocks.
    end: AddressPattern,
}

/// The values that an old and a new instance must share to be paired.
#[derive(PartialEq, Eq, Hash)]
struct PairingKey {
    /// The instance of the module in which the move happens.
    module: AddressPattern,
    arguments: String,
}

/// Adds a move to `plan` for each instance that can be paired. Adds nothing if the keys are not
/// statically known.
pub(super) fn plan_moves(
    comparison: &RevisionComparison,
    relocation: &Relocation,
    plan: &mut MovePlan,
) {
    let mut assumptions = BTreeSet::new();
    let Some(mut instances) = list_old_and_new_instances(comparison, relocation, &mut assumptions)
    else {
        return;
    };
    plan.concerns.extend(assumptions);

    // Exclude the old instances that existing `moved` blocks already handle, and the new instances
    // that they move to.
    let mut stranded_instances = Vec::new();
    let mut occupied_addresses = HashSet::new();
    for old in instances.old {
        let Some(chain) = comparison.head.tree.follow_moves(&old).into_iter().next() else {
            return;
        };
        if comparison.destination_may_exist(&chain) {
            occupied_addresses.insert(chain.end);
        } else {
            let end = chain.end;
            stranded_instances.push(StrandedInstance { old, end });
        }
    }
    instances
        .new
        .retain(|new| !occupied_addresses.contains(new));

    if let ([only_old], [only_new]) = (&stranded_instances[..], &instances.new[..]) {
        plan_only_pair(comparison, only_old, only_new, plan);
    } else {
        let shared_calls = relocation.shared_calls();
        pair_by_arguments(
            comparison,
            &stranded_instances,
            &instances.new,
            shared_calls,
            plan,
        );
    }
}

/// Lists the instances of both blocks. Returns `None` if their keys are not constants.
fn list_old_and_new_instances(
    comparison: &RevisionComparison,
    relocation: &Relocation,
    assumptions: &mut BTreeSet<String>,
) -> Option<InstanceLists> {
    let RevisionComparison { base, head, .. } = comparison;

    // First try without expanding the enclosing module calls. A move whose only key is `[0]` is
    // written inside the module, where it applies to every instance of those calls, so their keys
    // need not be known.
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

    // Otherwise, each move must name a full instance, so expand the keys of every segment.
    Some(InstanceLists {
        old: list_instances(base, relocation.old, 0, assumptions)?,
        new: list_instances(head, relocation.new, 0, assumptions)?,
    })
}

/// Lists the instances of `address`, expanding the keys from segment `first` onward. Returns `None`
/// if any of those keys is not constant.
///
/// A `count` such as `var.on ? 1 : 0` is assumed to be 1, and a note about that is added to
/// `assumptions`.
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
    comparison: &RevisionComparison,
    stranded_instance: &StrandedInstance,
    new: &AddressPattern,
    plan: &mut MovePlan,
) {
    let old_arguments = comparison.base.blocks.arguments(&stranded_instance.old);
    let new_arguments = comparison.head.blocks.arguments(new);
    if old_arguments.similarity(&new_arguments) != Similarity::Same {
        plan.concerns.push(arguments_concern(new));
    }
    plan.add_move(&stranded_instance.end, new);
}

/// Moves each stranded instance to the first unused new instance with the same arguments.
///
/// Adds a concern, which marks the patch as unsafe, if a pairing is ambiguous or an instance has no
/// match.
fn pair_by_arguments(
    comparison: &RevisionComparison,
    stranded_instances: &[StrandedInstance],
    unused_instances: &[AddressPattern],
    shared_calls: usize,
    plan: &mut MovePlan,
) {
    // Each list is in reverse order, so that `pop` takes the first instance.
    let mut candidates: HashMap<PairingKey, Vec<&AddressPattern>> = HashMap::new();
    for new in unused_instances.iter().rev() {
        let key = PairingKey {
            module: new.prefix(shared_calls),
            arguments: comparison.head.blocks.arguments(new).fingerprint(),
        };
        candidates.entry(key).or_default().push(new);
    }

    let mut first_ambiguous = None;
    let mut first_unpaired = None;
    for StrandedInstance { old, end } in stranded_instances {
        let key = PairingKey {
            module: end.prefix(shared_calls),
            arguments: comparison.base.blocks.arguments(old).fingerprint(),
        };
        let equal_instances = candidates.entry(key).or_default();
        let Some(new) = equal_instances.pop() else {
            first_unpaired.get_or_insert(end);
            continue;
        };
        if !equal_instances.is_empty() {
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
