//! Follows an address through the `moved` blocks of a module tree.
//!
//! The destination of one block can be the source of another, so the result is a *chain* of moves.
//! An address with a wildcard key can split into several chains, because its instances may be moved
//! separately. Rules call [`follow_moves`] to predict where an object in the state ends up.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::{AddressPattern, Key, Segment, join_names};
use crate::Location;

/// How many moves are followed for one address, over all its chains.
const MAX_MOVES: usize = 20_000;

/// A `moved` block between two constant addresses, both of resources or both of calls.
pub struct Move {
    pub from: AddressPattern,
    pub to: AddressPattern,
    /// Where the block's header is.
    pub location: Location,
    /// Where the value of `from` is.
    pub from_location: Location,
    /// Where the value of `to` is.
    pub to_location: Location,
}

/// A sequence of `moved` blocks that apply to an address one after another.
pub struct MoveChain {
    /// The address after the last move.
    pub end: AddressPattern,
    /// The blocks that were applied, in order.
    pub moves: Vec<Rc<Move>>,
    /// The number of leading segments of `end` whose keys the last move specifies literally.
    pub written_keys: usize,
    /// Whether the chain covers only the instances, if any, that single-instance moves left behind.
    pub is_remainder: bool,
}

/// The `moved` blocks of one module, by the names and the last key of their `from`.
pub struct MoveIndex(BTreeMap<(String, Key), Vec<Rc<Move>>>);

/// The chains that are one move longer than a given chain.
#[derive(Default)]
struct Continuations {
    chains: Vec<MoveChain>,
    /// Whether these chains move every instance, leaving none at the end of the given chain.
    moves_all_instances: bool,
}

/// The result of applying one `moved` block to an address.
struct Destination {
    address: AddressPattern,
    /// Whether the block applies to every instance that the address matches.
    is_certain: bool,
}

/// Returns the chains of `moved` blocks that apply to `start`. An address that no block moves
/// yields one chain without moves.
///
/// A wildcard can yield several chains. With a move from `a.b[0]` to `a.c`, the instances of `a.b`
/// yield one chain that ends at `a.c`, and a remainder that ends at `a.b`.
///
/// `indexes_along` returns the moves of the root and of each module on the way to an address, as
/// far as those modules are known.
pub fn follow_moves(
    start: &AddressPattern,
    indexes_along: impl Fn(&AddressPattern) -> Vec<Rc<MoveIndex>>,
) -> Vec<MoveChain> {
    let mut pending = vec![MoveChain {
        end: start.clone(),
        moves: Vec::new(),
        written_keys: 0,
        is_remainder: false,
    }];
    let mut finished = Vec::new();
    let mut budget = MAX_MOVES;

    while let Some(mut chain) = pending.pop() {
        // Wildcards can multiply the chains at every move. Once the budget is spent, each pending
        // chain ends where it is, as if no further block applied.
        let next = if budget > 0 {
            continue_chain(&chain, &indexes_along(&chain.end))
        } else {
            Continuations::default()
        };
        budget = budget.saturating_sub(next.chains.len());

        if !next.moves_all_instances {
            // If some instances moved on, this chain is left with only the others.
            chain.is_remainder |= !next.chains.is_empty();
            finished.push(chain);
        }
        // `pending` is a stack, so reverse the chains to follow the first one first.
        pending.extend(next.chains.into_iter().rev());
    }
    finished
}

/// Applies each move that may come next, from the narrowest to the widest, until one of them
/// takes all the instances.
fn continue_chain(chain: &MoveChain, indexes: &[Rc<MoveIndex>]) -> Continuations {
    let segments = &chain.end.segments;
    let mut nonempty_indexes: Vec<_> = indexes.iter().enumerate().rev().collect();
    nonempty_indexes.retain(|(_, index)| !index.0.is_empty());

    let mut next = Continuations::default();
    // A block declared `depth` calls below the root names `segments[depth..end]`. In
    // `module.a.t.x`, that is `t.x` inside the module, or `module.a.t.x` or `module.a` in the root.
    // Try the longest prefix first, and for each the innermost module first.
    for end in (1..=segments.len()).rev() {
        for &(depth, index) in &nonempty_indexes {
            if depth >= end {
                continue;
            }
            for moved in index.starting_from(&segments[depth..end]) {
                next.try_move(chain, moved, depth);
                if next.moves_all_instances {
                    return next;
                }
            }
        }
    }
    next
}

impl Move {
    /// Returns whether the block moves every instance, each with its key. A key at either end
    /// makes it a move of one instance.
    pub fn is_whole(&self) -> bool {
        *self.from.key() == Key::None && *self.to.key() == Key::None
    }

    pub fn changes_type(&self) -> bool {
        self.from.kind() != self.to.kind()
    }

    /// Returns the instances that the block moves.
    pub fn source_instances(&self) -> AddressPattern {
        self.instances_at(&self.from)
    }

    /// Returns the instances that the block moves objects to.
    pub fn destination_instances(&self) -> AddressPattern {
        self.instances_at(&self.to)
    }

    fn instances_at(&self, end: &AddressPattern) -> AddressPattern {
        // Without a key at either end, `from = a.b` stands for every instance of `a.b`. In a move
        // from `a.b` to `a.b[0]`, it stands only for the instance that has no key.
        if self.is_whole() {
            end.with_key(Key::Any)
        } else {
            end.clone()
        }
    }
}

impl Continuations {
    /// Extends `chain` with a move declared `depth` module calls below the root. Does nothing if
    /// the move does not apply or is already in the chain.
    fn try_move(&mut self, chain: &MoveChain, moved: &Rc<Move>, depth: usize) {
        // Compare by identity. Using each block at most once ends a cycle of moves.
        if chain.moves.iter().any(|used| Rc::ptr_eq(used, moved)) {
            return;
        }
        let (calls, in_module) = chain.end.segments.split_at(depth);
        let Some(destination) = apply_move(moved, in_module) else {
            return;
        };

        let mut moves = chain.moves.clone();
        moves.push(Rc::clone(moved));
        // Instances have left by another move, either earlier in the chain or at this step.
        let has_lost_instances = chain.is_remainder || !self.chains.is_empty();
        self.chains.push(MoveChain {
            end: AddressPattern::join(calls, &destination.address.segments),
            moves,
            // Count the calls above the block and the segments of its `to`. A whole move carries
            // the last key over from the source, so that key is not written.
            written_keys: depth + moved.to.len() - usize::from(moved.is_whole()),
            // A move of `a.b` that follows one of `a.b[0]` takes only what is left. An uncertain
            // move picks out the instances that it names, so it is no remainder.
            is_remainder: destination.is_certain && has_lost_instances,
        });
        // A certain move leaves nothing behind, so the caller tries no wider one.
        self.moves_all_instances = destination.is_certain;
    }
}

impl MoveIndex {
    pub fn new(moves: &[Rc<Move>]) -> Self {
        let mut index: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for moved in moves {
            let source = (moved.from.keyless(), moved.from.key().clone());
            index.entry(source).or_default().push(Rc::clone(moved));
        }
        Self(index)
    }

    /// Returns the moves whose `from` has the names of `segments` and may match their last key.
    fn starting_from(&self, segments: &[Segment]) -> Vec<&Rc<Move>> {
        let Some(last) = segments.last() else {
            return Vec::new();
        };
        let names = join_names(segments);

        let key = &last.key;
        let key_ranges = match key {
            // A move of this one instance comes before a move of the whole block.
            Key::Number(_) | Key::Text(_) => vec![(key, key), (&Key::None, &Key::None)],
            // The key is absent, computed or a wildcard. `Key` sorts `None` first, then the
            // constants, then the wildcards, so this range has every key that may match.
            // `apply_move` rejects the others.
            _ => vec![(&Key::None, key)],
        };

        let mut matching_moves = Vec::new();
        for (lowest, highest) in key_ranges {
            let range = (names.clone(), lowest.clone())..=(names.clone(), highest.clone());
            for (_, moves) in self.0.range(range) {
                matching_moves.extend(moves);
            }
        }
        matching_moves
    }
}

/// Applies a move to an address that starts with the names of its `from`. Returns `None` if their
/// keys differ.
fn apply_move(moved: &Move, segments: &[Segment]) -> Option<Destination> {
    // A move of a whole block matches any last key, so leave that segment out of the comparison.
    let compared_length = moved.from.len() - usize::from(moved.is_whole());
    let mut is_certain = true;
    for (segment, expected) in segments
        .iter()
        .zip(&moved.from.segments)
        .take(compared_length)
    {
        // A wildcard matches `[0]` for only one of its instances, so the rest stay behind.
        if segment.key.may_stand_for(&expected.key) {
            is_certain = false;
        } else if segment.key != expected.key {
            return None;
        }
    }

    let (source, inner_segments) = segments.split_at_checked(moved.from.len())?;
    let mut address = if moved.is_whole() {
        moved.to.with_key(source.last()?.key.clone())
    } else {
        moved.to.clone()
    };
    address.segments.extend_from_slice(inner_segments);
    Some(Destination {
        address,
        is_certain,
    })
}
