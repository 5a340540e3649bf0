//! Resolves an address to the block that declares it, and to that block's instances.
//!
//! An address has one *segment* per module call or resource, each with an optional instance key:
//! `module.a["x"].aws_vpc.b[0]` has two. A *wildcard* key represents all instances of its block.
//! Rules use these methods to check the addresses in `moved`, `removed` and `import` blocks.

use std::rc::Rc;

use regraft_sdk::address::{AddressPattern, Key};
use regraft_sdk::{Declaration, Expansion, Expr, ExpressionKind, Location, Lookup};

use super::ModuleTree;
use crate::support::hcl::evaluate_in;

/// The maximum number of instances that a wildcard is expanded to.
const MAX_INSTANCES: usize = 20_000;

/// How many of a block's keys a message lists.
const MAX_KEYS_SHOWN: usize = 5;

/// The `resource` or `module` block that declares an address.
pub struct DeclaredBlock {
    pub location: Location,
    pub expansion: Expansion,
    /// The source text of the block's `count` or `for_each`.
    pub repetition: Option<String>,
    /// The block's instance keys in sorted order, or `None` if they are not statically known.
    pub keys: Option<Vec<Key>>,
}

/// The result of checking whether the instance at an address exists.
pub enum Resolution {
    Exists,
    /// The result depends on unknown values, or on a module that could not be read.
    MayExist,
    /// No block declares the segment at `index`.
    Undeclared {
        index: usize,
    },
    /// A key has the wrong type, is missing, or is given for a block without `count` or `for_each`.
    WrongKeyKind(KeyMismatch),
    /// A key is of the right kind, but is not among the keys of its block.
    NoSuchKey(KeyMismatch),
}

/// The first segment of an address whose key does not fit its block.
pub struct KeyMismatch {
    pub index: usize,
    pub block: Rc<DeclaredBlock>,
}

/// The host's [`Lookup`], in a form that is cheap to clone.
#[derive(Clone)]
pub(super) enum CachedLookup {
    Declared(Rc<DeclaredBlock>),
    Undeclared,
    Unknown,
}

impl ModuleTree<'_> {
    /// Returns the block that declares the last segment of an address.
    pub fn declaration(&self, address: &AddressPattern) -> Option<Rc<DeclaredBlock>> {
        match self.lookup(address) {
            CachedLookup::Declared(block) => Some(block),
            CachedLookup::Undeclared | CachedLookup::Unknown => None,
        }
    }

    /// Checks each segment of an address against the block that declares it.
    pub fn resolve(&self, address: &AddressPattern) -> Resolution {
        let mut resolution = Resolution::Exists;
        for index in 0..address.len() {
            let block = match self.lookup(&address.through(index)) {
                CachedLookup::Declared(block) => block,
                CachedLookup::Undeclared => return Resolution::Undeclared { index },
                CachedLookup::Unknown => return Resolution::MayExist,
            };

            let key = address.key_at(index);
            if !key.is_valid_for(block.expansion) {
                return Resolution::WrongKeyKind(KeyMismatch { index, block });
            }
            // No key on a single block, or a wildcard for any key, needs no particular instance.
            if matches!(key, Key::None | Key::Any) {
                continue;
            }
            match block.has_key(key) {
                Some(true) => {}
                Some(false) => return Resolution::NoSuchKey(KeyMismatch { index, block }),
                // Keep going: a later segment may still be certain not to exist.
                None => resolution = Resolution::MayExist,
            }
        }
        resolution
    }

    /// Lists the instances of `address` by expanding its wildcards. A wildcard is kept if the keys
    /// of its block are not statically known.
    ///
    /// ```text
    /// aws_vpc.a with a wildcard key, count = 2  ->  aws_vpc.a[0], aws_vpc.a[1]
    /// ```
    pub fn instances(&self, address: &AddressPattern) -> Vec<AddressPattern> {
        self.instances_from(address, 0)
    }

    /// Lists the instances of `address`, expanding only the wildcards from segment `first` onward.
    pub fn instances_from(&self, address: &AddressPattern, first: usize) -> Vec<AddressPattern> {
        let mut instances = vec![address.clone()];
        for index in first..address.len() {
            if address.key_at(index).is_exact() {
                continue;
            }
            if let Some(expanded_addresses) = self.expand_wildcard(&instances, index) {
                instances = expanded_addresses;
            }
        }
        instances
    }

    /// Evaluates the `count` or `for_each` of the last segment of an address.
    pub fn evaluate_repetition(&self, address: &AddressPattern) -> Option<Expr> {
        let block = self.declaration(address)?;
        let source = block.repetition.as_ref()?;
        evaluate_in(self.directory, &address.with_key(Key::None), source)
    }

    /// Returns whether the last segment of an address has a `count` such as `var.on ? 1 : 0`.
    pub fn has_conditional_count(&self, address: &AddressPattern) -> bool {
        let Some(count) = self.evaluate_repetition(address) else {
            return false;
        };
        count.kind == ExpressionKind::Conditional
            // Skip the condition, which is the first child, and test both branches.
            && count.children.iter().skip(1).all(is_zero_or_one)
    }

    /// Expands the key at `index` of each address into all keys of its block. Returns `None` if the
    /// result would exceed [`MAX_INSTANCES`].
    fn expand_wildcard(
        &self,
        addresses: &[AddressPattern],
        index: usize,
    ) -> Option<Vec<AddressPattern>> {
        let mut expanded_addresses = Vec::new();
        for address in addresses {
            let block = self.declaration(&address.through(index));
            let constant_keys = block.as_ref().and_then(|block| block.keys.as_deref());
            // If the block's keys are unknown, keep the wildcard as the only key.
            let keys = constant_keys.unwrap_or(std::slice::from_ref(address.key_at(index)));
            if expanded_addresses.len() + keys.len() > MAX_INSTANCES {
                return None;
            }

            for key in keys {
                expanded_addresses.push(address.with_key_at(index, key.clone()));
            }
        }
        Some(expanded_addresses)
    }

    fn lookup(&self, address: &AddressPattern) -> CachedLookup {
        let mut lookups = self.lookups.borrow_mut();
        lookups
            // All instances share one block, so the last key is left out of the cache key.
            .entry(address.with_key(Key::None))
            .or_insert_with_key(|block| self.directory.lookup(&block.to_address()).into())
            .clone()
    }
}

impl From<Lookup> for CachedLookup {
    fn from(lookup: Lookup) -> Self {
        match lookup {
            Lookup::Declared(declaration) => Self::Declared(Rc::new(declaration.into())),
            Lookup::Undeclared => Self::Undeclared,
            Lookup::Unknown => Self::Unknown,
        }
    }
}

impl From<Declaration> for DeclaredBlock {
    fn from(declaration: Declaration) -> Self {
        let keys = declaration
            .keys
            .map(|keys| keys.into_iter().map(Key::from_instance_key).collect());
        Self {
            location: declaration.location,
            expansion: declaration.expansion,
            repetition: declaration.repetition,
            keys,
        }
    }
}

impl DeclaredBlock {
    /// Explains why a key does not fit the block, in a clause that follows the block's name.
    pub fn explain_mismatch(&self, key: &Key) -> String {
        let reason = match (self.expansion, key) {
            (Expansion::Single, _) => "has no `count` or `for_each`, so it takes no key",
            (Expansion::Count, Key::None) => "has `count`, so it needs an index",
            (Expansion::ForEach, Key::None) => "has `for_each`, so it needs a key",
            (Expansion::Count, Key::Text(_) | Key::AnyText) => {
                "has `count`, so its keys are numbers"
            }
            (Expansion::ForEach, Key::Number(_) | Key::AnyNumber) => {
                "has `for_each`, so its keys are strings"
            }
            // The key is of the right kind, but the block has no such instance.
            _ => return self.explain_missing_instance(key),
        };
        reason.to_owned()
    }

    /// Returns the key that the author intended instead of the mismatched `key`, if unambiguous.
    ///
    /// ```text
    /// no count or for_each      [0]     ->  no key
    /// count = 2                 ["0"]   ->  [0]
    /// for_each = toset(["1"])   [1]     ->  ["1"]
    /// count = 1                 no key  ->  [0]
    /// ```
    pub fn intended_key(&self, key: &Key) -> Option<Key> {
        if self.expansion == Expansion::Single && *key == Key::Number(0) {
            return Some(Key::None);
        }

        let keys = self.keys.as_ref()?;
        let candidate_key = match (self.expansion, key) {
            (Expansion::Count, Key::Text(text)) => Key::Number(text.parse().ok()?),
            (Expansion::ForEach, Key::Number(number)) => Key::Text(number.to_string()),
            (_, Key::None) if keys.len() == 1 => keys[0].clone(),
            _ => return None,
        };
        keys.contains(&candidate_key).then_some(candidate_key)
    }

    /// Returns whether the block has an instance with this key. Returns `None` unless both the
    /// key and the block's keys are constants.
    fn has_key(&self, key: &Key) -> Option<bool> {
        if !key.is_exact() {
            return None;
        }
        Some(self.keys.as_ref()?.binary_search(key).is_ok())
    }

    fn explain_missing_instance(&self, key: &Key) -> String {
        let keys = self.keys.as_deref().unwrap_or_default();
        if keys.is_empty() {
            return "has no instances".to_owned();
        }

        let shown_keys: Vec<String> = keys
            .iter()
            .take(MAX_KEYS_SHOWN)
            .map(Key::to_string)
            .collect();
        let more = if keys.len() > shown_keys.len() {
            " and more"
        } else {
            ""
        };
        format!(
            "has no instance {key}, only {}{more}",
            shown_keys.join(", ")
        )
    }
}

fn is_zero_or_one(value: &Expr) -> bool {
    matches!(Key::from_value(value), Some(Key::Number(0 | 1)))
}
