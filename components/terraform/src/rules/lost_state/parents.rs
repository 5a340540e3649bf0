//! Compares the *parents* of two blocks: the resources, data sources and module calls that their
//! arguments refer to. `lost-state` uses this to match renamed blocks, and to decide whether a move
//! is safe.
//!
//! ```hcl
//! vpc_id = aws_vpc.a.id  # a subnet in the base (before the change)
//! vpc_id = aws_vpc.b.id  # a subnet in the head (after the change)
//! ```
//!
//! These two arguments have the same *shape*: they differ only in their parents. The subnets are
//! the same object only if `aws_vpc.a` became `aws_vpc.b`, through a `moved` block or through a
//! detected rename whose own patch is not unsafe.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};

use regraft_sdk::address::{AddressPattern, Key, Segment};
use regraft_sdk::{Attribute, Block, Expr, ExpressionKind, Fix, Safety};

use super::carry;
use super::comparison::RevisionComparison;
use super::revision::Revision;
use crate::support::arguments::identifying_attributes;
use crate::support::successors::are_successive;

/// The recursion limit when following parents of parents. Prevents a stack overflow.
const MAX_DEPTH: usize = 100;

/// The cache for [`are_same_object`].
#[derive(Default)]
pub(super) struct IdentityCache {
    results: RefCell<HashMap<AddressPair, bool>>,
    /// The current recursion depth.
    depth: Cell<usize>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct AddressPair {
    old: AddressPattern,
    new: AddressPattern,
}

/// The shapes of a block's arguments and of its `for_each`.
#[derive(Default)]
struct BlockShape {
    /// The identifying arguments, by dotted path.
    arguments: BTreeMap<String, ExpressionShape>,
    for_each: Option<ExpressionShape>,
}

/// An unevaluated expression, split into its structure and the parents that it refers to.
#[derive(Default)]
struct ExpressionShape {
    /// The serialized expression, with `@` in place of each parent.
    text: String,
    parents: Vec<AddressPattern>,
    reads_each_value: bool,
}

/// Returns the paths of the arguments that have the same shape in both blocks, but refer to
/// different objects.
///
/// The result does not depend on detected renames, so rename detection can use it.
pub(super) fn find_reparented(
    comparison: &RevisionComparison,
    old: &AddressPattern,
    new: &AddressPattern,
) -> HashSet<String> {
    let old_block = BlockShape::read(comparison.base, old);
    let new_block = BlockShape::read(comparison.head, new);

    let mut paths = HashSet::new();
    for (path, old_shape) in old_block.arguments {
        let Some(new_shape) = new_block.arguments.get(&path) else {
            continue;
        };
        // Equal text has its `@` placeholders in the same positions, so the parents pair up.
        if old_shape.text == new_shape.text
            && old_shape
                .parents
                .iter()
                .zip(&new_shape.parents)
                .any(|(old, new)| are_different_objects(comparison, old, new))
        {
            paths.insert(path);
        }
    }
    paths
}

/// Returns whether the arguments of two blocks have the same shape and refer to the same objects.
pub(super) fn have_same_arguments(
    comparison: &RevisionComparison,
    old: &AddressPattern,
    new: &AddressPattern,
) -> bool {
    let old_arguments = BlockShape::read(comparison.base, old).arguments;
    let new_arguments = BlockShape::read(comparison.head, new).arguments;
    if !old_arguments.keys().eq(new_arguments.keys()) {
        return false;
    }

    old_arguments
        .values()
        .zip(new_arguments.values())
        .all(|(old, new)| is_same_expression(comparison, old, new))
}

/// Returns whether the `for_each` of two blocks has the same shape and refers to the same objects.
///
/// Also returns `true` if either block has no `for_each`, or if the new block never reads
/// `each.value`.
pub(super) fn have_same_for_each(
    comparison: &RevisionComparison,
    old: &AddressPattern,
    new: &AddressPattern,
) -> bool {
    let old_block = BlockShape::read(comparison.base, old);
    let new_block = BlockShape::read(comparison.head, new);
    let (Some(old_for_each), Some(new_for_each)) = (&old_block.for_each, &new_block.for_each)
    else {
        return true;
    };

    let reads_each_value = new_block
        .arguments
        .values()
        .chain([new_for_each])
        .any(|shape| shape.reads_each_value);
    !reads_each_value || is_same_expression(comparison, old_for_each, new_for_each)
}

fn is_same_expression(
    comparison: &RevisionComparison,
    old: &ExpressionShape,
    new: &ExpressionShape,
) -> bool {
    old.text == new.text
        && old
            .parents
            .iter()
            .zip(&new.parents)
            .all(|(old, new)| are_same_object(comparison, old, new))
}

/// Returns whether two addresses are known to be different objects: no move connects them, and one
/// revision declares both.
fn are_different_objects(
    comparison: &RevisionComparison,
    old: &AddressPattern,
    new: &AddressPattern,
) -> bool {
    !resolves_to(comparison, old, new)
        && (comparison.head.declares(old) || comparison.base.declares(new))
}

/// Returns whether an address of the base and one of the head are known to be the same object.
fn are_same_object(
    comparison: &RevisionComparison,
    old: &AddressPattern,
    new: &AddressPattern,
) -> bool {
    let IdentityCache { results, depth } = &comparison.identities;
    let pair = AddressPair {
        old: old.clone(),
        new: new.clone(),
    };
    if let Some(is_same) = results.borrow().get(&pair) {
        return *is_same;
    }
    if depth.get() == MAX_DEPTH {
        return false;
    }

    // Cache `true` before recursing. Two module calls can read each other's outputs, and such a
    // cycle must terminate without counting as a difference.
    results.borrow_mut().insert(pair.clone(), true);
    depth.set(depth.get() + 1);
    let is_same = resolves_to(comparison, old, new) || is_safely_renamed(comparison, old, new);
    depth.set(depth.get() - 1);

    results.borrow_mut().insert(pair, is_same);
    is_same
}

/// Returns whether `old` equals `new` after applying the head's `moved` blocks, ignoring keys.
fn resolves_to(
    comparison: &RevisionComparison,
    old: &AddressPattern,
    new: &AddressPattern,
) -> bool {
    let instances = comparison.base.wildcard_address(old);
    let chains = comparison.head.tree.follow_moves(&instances);

    let new_name = new.keyless();
    chains.iter().any(|chain| chain.end.keyless() == new_name)
}

/// Returns whether `old` was renamed to `new`, and the patch for that rename needs no review.
fn is_safely_renamed(
    comparison: &RevisionComparison,
    old: &AddressPattern,
    new: &AddressPattern,
) -> bool {
    if old.is_data() {
        return is_same_data_source(comparison, old, new);
    }
    let Some(rename) = comparison.find_rename(old) else {
        return false;
    };
    if rename.new.name != new.keyless() {
        return false;
    }

    let fix = carry::build_fix(comparison, rename);
    matches!(fix, Fix::Patch(patch) if patch.safety != Safety::Unsafe)
}

/// Returns whether two data sources read the same data.
///
/// A data source has no state to migrate, so only its type and arguments are compared.
fn is_same_data_source(
    comparison: &RevisionComparison,
    old: &AddressPattern,
    new: &AddressPattern,
) -> bool {
    comparison.base.blocks.get(old).is_some()
        && comparison.head.blocks.get(new).is_some()
        && new.is_data()
        && (old.kind() == new.kind() || are_successive(old.kind(), new.kind()))
        && have_same_arguments(comparison, old, new)
        && have_same_for_each(comparison, old, new)
}

impl BlockShape {
    fn read(revision: &Revision, address: &AddressPattern) -> Self {
        let mut shape = Self::default();
        let Some(block) = revision.blocks.get(address) else {
            return shape;
        };

        for nested in identifying_attributes(&block) {
            let argument = ExpressionShape::read(revision, address, &block, nested.attribute);
            shape.arguments.insert(nested.path, argument);
        }
        if let Some(for_each) = block.attribute("for_each") {
            shape.for_each = Some(ExpressionShape::read(revision, address, &block, for_each));
        }
        shape
    }
}

impl ExpressionShape {
    /// Computes the shape of an argument of the block at `address`. Falls back to the source
    /// text if the argument cannot be parsed.
    fn read(
        revision: &Revision,
        address: &AddressPattern,
        block: &Block,
        attribute: &Attribute,
    ) -> Self {
        let parsed = revision
            .tree
            .read_declaring_directory(address, |directory| directory.written(block, attribute));

        let mut shape = Self::default();
        match parsed.flatten() {
            // A reference in a module names its target without the keys of the enclosing calls.
            Some(expr) => shape.append(&expr, &address.parent().with_all_keys(&Key::None)),
            None => shape.text.clone_from(&attribute.source),
        }
        shape
    }

    /// Serializes `expr` into this shape. References are resolved relative to `module`.
    fn append(&mut self, expr: &Expr, module: &AddressPattern) {
        if let Some(name) = referenced_object(expr) {
            let parent = AddressPattern::join(&module.segments, &[Segment::keyless(name)]);
            self.parents.push(parent);
            self.text.push('@');
            return;
        }

        self.reads_each_value |= expr.names() == ["each", "value"];
        self.text += &format!("{:?}(", expr.kind);
        for child in &expr.children {
            self.append(child, module);
        }
        self.text.push(')');
    }
}

/// Returns the address of the resource, data source or module call that `expr` refers to.
///
/// The expression must be exactly that address: `aws_vpc.a` matches, but `aws_vpc.a.id` does not.
fn referenced_object(expr: &Expr) -> Option<String> {
    // Check that the expression is a name followed only by attribute accesses.
    let mut start = expr;
    while let (ExpressionKind::Member(_), [operand]) = (&start.kind, &start.children[..]) {
        start = operand;
    }
    if !matches!(start.kind, ExpressionKind::Name(_)) {
        return None;
    }

    match expr.names()[..] {
        // `resource.aws_vpc.a` is the explicit spelling of `aws_vpc.a`.
        ["resource", kind, name] => Some(format!("{kind}.{name}")),
        ["data", kind, name] => Some(format!("data.{kind}.{name}")),
        // A resource type contains an underscore, unlike `var`, `local` or `each`.
        [kind, name] if kind == "module" || kind.contains('_') => Some(format!("{kind}.{name}")),
        _ => None,
    }
}
