//! The shared data of the `lost-state` rule: the code before the change (the *base*), the code
//! after it (the *head*), and the renames detected so far.
//!
//! Every step of the rule receives a [`RevisionComparison`], and uses it for queries that involve
//! both revisions.

use std::cell::{LazyCell, OnceCell};
use std::collections::HashMap;

use regraft_sdk::address::{AddressPattern, Key, MoveChain};
use regraft_sdk::{DirectoryKind, Expansion};

use super::parents::{self, IdentityCache};
use super::revision::{ManagedBlock, Revision};
use super::strays::{StrayBlock, find_strays};
use crate::support::arguments::Similarity;
use crate::support::literal_imports::LiteralImports;
use crate::support::tree::{KeyMismatch, Resolution};

/// The base and head revisions of one directory, with cached results of comparing them.
pub(super) struct RevisionComparison<'a> {
    pub base: &'a Revision<'a>,
    pub head: &'a Revision<'a>,
    /// Whether the directory is a module for other repositories, and so has no state of its own.
    pub is_published: bool,
    pub literal_imports: LiteralImports,
    pub identities: IdentityCache,
    /// The renames that were found, by the name of the old block.
    renames: HashMap<&'a str, Rename<'a>>,
    strays: OnceCell<Vec<StrayBlock>>,
}

/// A block of the base whose address the head does not declare.
pub(super) struct Departure<'a> {
    pub old: &'a ManagedBlock,
    /// The old address after applying the head's `moved` blocks.
    pub end: AddressPattern,
}

/// A block of the base, and the new block that replaces it in the head.
#[derive(Clone)]
pub(super) struct Rename<'a> {
    pub old: &'a ManagedBlock,
    /// The old address after applying the head's `moved` blocks.
    pub end: AddressPattern,
    pub new: &'a ManagedBlock,
}

impl<'a> Rename<'a> {
    pub fn new(departure: &Departure<'a>, new: &'a ManagedBlock) -> Self {
        Self {
            old: departure.old,
            end: departure.end.clone(),
            new,
        }
    }
}

impl<'a> RevisionComparison<'a> {
    pub fn new(base: &'a Revision<'a>, head: &'a Revision<'a>, kind: DirectoryKind) -> Self {
        Self {
            base,
            head,
            is_published: kind == DirectoryKind::Published,
            literal_imports: LiteralImports::read(head.tree),
            identities: IdentityCache::default(),
            renames: HashMap::new(),
            strays: OnceCell::new(),
        }
    }

    pub fn record_rename(&mut self, rename: Rename<'a>) {
        self.renames.insert(&rename.old.name, rename);
    }

    /// Returns the recorded rename of the block at an address of the base.
    pub fn find_rename(&self, old: &AddressPattern) -> Option<&Rename<'a>> {
        self.renames.get(old.keyless().as_str())
    }

    /// Returns the new `moved` and `removed` blocks whose `from` does not exist in the base.
    pub fn strays(&self) -> &[StrayBlock] {
        self.strays
            .get_or_init(|| find_strays(self.base, self.head))
    }

    /// Returns whether a state was passed with `--state` and does not contain `address`.
    pub fn is_absent_from_state(&self, address: &AddressPattern) -> bool {
        self.head.tree.directory.in_state(&address.to_address()) == Some(false)
    }

    /// Compares the arguments of a block in the base with those of a block in the head.
    ///
    /// Uses the first instance of each block, since `each` and `count` have no value outside an
    /// instance.
    pub fn similarity(&self, old: &AddressPattern, new: &AddressPattern) -> Similarity {
        let old_arguments = self.base.blocks.arguments(&self.base.first_instance(old));
        let new_arguments = self.head.blocks.arguments(&self.head.first_instance(new));

        let reparented_paths = LazyCell::new(|| parents::find_reparented(self, old, new));
        old_arguments
            .similarity_with_fallback(&new_arguments, &|path| reparented_paths.contains(path))
    }

    /// Returns whether a chain of moves ends at an instance that exists, or may exist, in the head.
    pub fn destination_may_exist(&self, chain: &MoveChain) -> bool {
        match self.head.tree.resolve(&chain.end) {
            Resolution::Exists | Resolution::MayExist => true,
            Resolution::WrongKeyKind(mismatch) => {
                self.allows_implied_move(chain, &mismatch)
                    && is_implied_move(chain.end.key(), mismatch.block.expansion)
            }
            Resolution::Undeclared { .. } | Resolution::NoSuchKey(_) => false,
        }
    }

    /// Returns whether the engine may fix a key mismatch with an implicit move.
    ///
    /// Implicit moves apply only to the key of a resource, not of a module call, and only if no
    /// `moved` block mentions the resource.
    pub fn allows_implied_move(&self, chain: &MoveChain, mismatch: &KeyMismatch) -> bool {
        mismatch.index + 1 == chain.end.len()
            && !chain.end.is_call()
            && chain.moves.is_empty()
            && !self.head.tree.is_named_by_move(&chain.end)
    }
}

/// Returns whether the engine implicitly moves an instance with `key` into a resource with
/// `expansion`. That happens from `a.b` to `a.b[0]` when `count` is added, and the reverse when it
/// is removed.
fn is_implied_move(key: &Key, expansion: Expansion) -> bool {
    matches!(
        (key, expansion),
        // `AnyNumber` stands for all indexes of a `count`, and so includes `[0]`.
        (Key::None, Expansion::Count) | (Key::Number(0) | Key::AnyNumber, Expansion::Single)
    )
}
