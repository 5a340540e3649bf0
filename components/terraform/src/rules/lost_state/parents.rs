//! Compares the *parents* of two blocks: the resources, data sources and calls that their
//! arguments refer to.
//!
//! Two subnets with `vpc_id = aws_vpc.a.id` and `vpc_id = aws_vpc.b.id` are written alike. They
//! are the same object only if `aws_vpc.a` of the base is `aws_vpc.b` of the head, which takes a
//! `moved` block or a rename whose own patch is not unsafe.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};

use regraft_sdk::address::{AddressPattern, Key, Segment};
use regraft_sdk::{Attribute, Block, Expr, ExpressionKind, Fix, Safety};

use super::carry;
use super::comparison::Comparison;
use super::revision::Revision;
use crate::support::arguments::identifying_attributes;
use crate::support::successors::are_successive;

/// How many parents of parents are followed, which keeps the stack from overflowing.
const MAX_DEPTH: usize = 100;

/// Remembers which addresses of the base and of the head are the same object.
#[derive(Default)]
pub(super) struct IdentityCache {
    answers: RefCell<HashMap<AddressPair, bool>>,
    /// How many questions are waiting for the answer about a parent.
    depth: Cell<usize>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct AddressPair {
    old: AddressPattern,
    new: AddressPattern,
}

/// The arguments of a block as they are written.
#[derive(Default)]
struct BlockShape {
    /// The identifying arguments, by dotted path.
    arguments: BTreeMap<String, ExpressionShape>,
    for_each: Option<ExpressionShape>,
}

/// An expression as it is written, with its parents taken out.
#[derive(Default)]
struct ExpressionShape {
    /// The expression with `@` in place of each parent.
    text: String,
    parents: Vec<AddressPattern>,
    reads_each_value: bool,
}

/// Returns the paths of the arguments that are written alike, but refer to a different object than
/// in the base. It does not depend on any renames, so it can be used to find them.
pub(super) fn find_reparented(
    comparison: &Comparison,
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
        let mut parents = old_shape.parents.iter().zip(&new_shape.parents);
        if old_shape.text == new_shape.text
            && parents.any(|(old, new)| are_different_objects(comparison, old, new))
        {
            paths.insert(path);
        }
    }
    paths
}

/// Returns whether the arguments of two blocks are written alike, and refer to the same objects.
pub(super) fn have_same_arguments(
    comparison: &Comparison,
    old: &AddressPattern,
    new: &AddressPattern,
) -> bool {
    let old_arguments = BlockShape::read(comparison.base, old).arguments;
    let new_arguments = BlockShape::read(comparison.head, new).arguments;
    if !old_arguments.keys().eq(new_arguments.keys()) {
        return false;
    }

    let mut pairs = old_arguments.values().zip(new_arguments.values());
    pairs.all(|(old, new)| is_same_expression(comparison, old, new))
}

/// Returns whether the `for_each` of two blocks is written alike, and refers to the same objects.
/// Also returns true if either has none, or if the new block never reads `each.value`.
pub(super) fn have_same_for_each(
    comparison: &Comparison,
    old: &AddressPattern,
    new: &AddressPattern,
) -> bool {
    let old_block = BlockShape::read(comparison.base, old);
    let new_block = BlockShape::read(comparison.head, new);
    let (Some(old_for_each), Some(new_for_each)) = (&old_block.for_each, &new_block.for_each)
    else {
        return true;
    };

    let mut shapes = new_block.arguments.values().chain([new_for_each]);
    let reads_each_value = shapes.any(|shape| shape.reads_each_value);
    !reads_each_value || is_same_expression(comparison, old_for_each, new_for_each)
}

fn is_same_expression(
    comparison: &Comparison,
    old: &ExpressionShape,
    new: &ExpressionShape,
) -> bool {
    let mut parents = old.parents.iter().zip(&new.parents);
    old.text == new.text && parents.all(|(old, new)| are_same_object(comparison, old, new))
}

/// Returns whether two addresses are known to be different objects: no move joins them, and one
/// revision declares both.
fn are_different_objects(
    comparison: &Comparison,
    old: &AddressPattern,
    new: &AddressPattern,
) -> bool {
    !ends_up_at(comparison, old, new)
        && (comparison.head.declares(old) || comparison.base.declares(new))
}

/// Returns whether an address of the base and one of the head are known to be the same object.
fn are_same_object(comparison: &Comparison, old: &AddressPattern, new: &AddressPattern) -> bool {
    let IdentityCache { answers, depth } = &comparison.identities;
    let pair = AddressPair {
        old: old.clone(),
        new: new.clone(),
    };
    if let Some(answer) = answers.borrow().get(&pair) {
        return *answer;
    }
    if depth.get() == MAX_DEPTH {
        return false;
    }

    // Two calls may read each other's outputs. Such a cycle is no concern, so the answer is yes
    // for as long as it is being worked out.
    answers.borrow_mut().insert(pair.clone(), true);
    depth.set(depth.get() + 1);
    let answer = ends_up_at(comparison, old, new) || is_soundly_renamed(comparison, old, new);
    depth.set(depth.get() - 1);

    answers.borrow_mut().insert(pair, answer);
    answer
}

/// Returns whether the old address keeps its name, or `moved` blocks take it to the new one.
fn ends_up_at(comparison: &Comparison, old: &AddressPattern, new: &AddressPattern) -> bool {
    let instances = comparison.base.every_instance(old);
    let chains = comparison.head.tree.follow_moves(&instances);

    let new_name = new.keyless();
    chains.iter().any(|chain| chain.end.keyless() == new_name)
}

/// Returns whether `old` was renamed to `new`, with a patch that needs no person's judgement.
fn is_soundly_renamed(comparison: &Comparison, old: &AddressPattern, new: &AddressPattern) -> bool {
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

/// Returns whether two data sources read the same thing. A data source has no state to carry, so
/// its type and its arguments decide.
fn is_same_data_source(
    comparison: &Comparison,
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
    /// Reads an argument of the block at `address`. One that cannot be parsed is taken as text.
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
            Some(expr) => shape.append(&expr, &address.parent().with_all_keys(&Key::None)),
            None => shape.text.clone_from(&attribute.source),
        }
        shape
    }

    /// Appends an expression that is written in `module`.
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

/// Returns the address of a resource, a data source or a call, if the expression is just that.
fn referenced_object(expr: &Expr) -> Option<String> {
    let mut start = expr;
    while let (ExpressionKind::Member(_), [operand]) = (&start.kind, &start.children[..]) {
        start = operand;
    }
    if !matches!(start.kind, ExpressionKind::Name(_)) {
        return None;
    }

    match expr.names()[..] {
        ["resource", kind, name] => Some(format!("{kind}.{name}")),
        ["data", kind, name] => Some(format!("data.{kind}.{name}")),
        // An underscore tells a resource type from `var`, `local` and the like.
        [kind, name] if kind == "module" || kind.contains('_') => Some(format!("{kind}.{name}")),
        _ => None,
    }
}
