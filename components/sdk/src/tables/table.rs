//! The compiled, binary form of a provider's table, in which the entries for one type can be
//! decoded without decoding the rest.
//!
//! The bytes have four parts: the head; the HCL snippets, which only `describe` reads; an index
//! from each target to the offsets of its entries; and the entries. A *target* is the value of an
//! entry's `on` key: `provider`, `TYPE` or `data.TYPE`.

use std::borrow::Cow;

use borsh::{BorshDeserialize, BorshSerialize};

use super::entry::{Entry, Operation, Release};
use super::snippets::Snippet;

/// The panic message for a decoding failure, which would be a bug in the SDK.
const DECODE_FAILURE: &str = "a table is compiled by the SDK that reads it";

/// A compiled list of the changes between one provider's releases.
pub struct Table(Cow<'static, [u8]>);

/// The table's metadata: everything except its entries and snippets.
#[derive(Default, BorshSerialize, BorshDeserialize)]
pub(super) struct Head {
    /// The component's name, which starts each rule id.
    pub name: String,
    /// The provider's source address, as `namespace/name`.
    pub provider: String,
    pub sensitive: Vec<String>,
    pub advice: Vec<Advice>,
    pub first_updates: Vec<FirstUpdate>,
    pub same_effects: Vec<SameEffect>,
    /// The old and the new type of each resource that a `retype` imports.
    pub retypes: Vec<(String, String)>,
    /// The range of major versions that each file covers. If empty, every upgrade is assumed
    /// covered.
    pub steps: Vec<MajorStep>,
    /// Whether any entry belongs to a release, so that `--to` has a meaning.
    pub is_versioned: bool,
}

/// A note shown when the provider is upgraded to `major` or later.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Advice {
    pub major: u32,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub(super) struct MajorStep {
    pub from: u32,
    pub to: u32,
}

/// The update that the first plan on a new major shows for every resource of a type.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct FirstUpdate {
    pub major: u32,
    pub resource_type: String,
    pub placeholders: Vec<(String, String)>,
    pub unknown: Vec<String>,
    /// Arguments that the old major may have left out of the state.
    pub unstored: Vec<String>,
    /// Arguments that the update sends again with their values from the state, overwriting the live
    /// values.
    pub resent: Vec<String>,
    /// Lists whose items each set one named value, paired with the attribute that contains the
    /// name.
    pub lists: Vec<(String, String)>,
    /// Collections like `lists`, except that the old major applied the items in its own order.
    pub sets: Vec<(String, String)>,
}

/// An update that a release adds to the plan, but that does not change the live object's behaviour.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct SameEffect {
    pub resource_types: Vec<String>,
    pub path: String,
    pub changed: Release,
    /// The value before the update, as JSON. `to` is the value after it.
    pub from: String,
    pub to: String,
    /// Arguments in the same block as `path` that must be set.
    pub with: Vec<String>,
    /// Arguments in the same block as `path` that must be unset.
    pub without: Vec<String>,
}

/// A table split into its four parts, of which only the head is decoded.
pub(super) struct Contents<'t> {
    pub head: Head,
    snippets: &'t [u8],
    index: &'t [u8],
    entries: &'t [u8],
}

impl Table {
    /// Wraps the bytes that `build` wrote.
    pub const fn compiled(bytes: &'static [u8]) -> Self {
        Self(Cow::Borrowed(bytes))
    }

    /// Wraps bytes previously returned by [`bytes`](Self::bytes).
    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self(Cow::Owned(bytes))
    }

    /// Returns the compiled form, which only this release of the SDK can read.
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub(super) fn contents(&self) -> Contents<'_> {
        let mut rest = self.bytes();
        Contents {
            head: Head::deserialize(&mut rest).expect(DECODE_FAILURE),
            snippets: take_bytes(&mut rest).expect(DECODE_FAILURE),
            index: take_bytes(&mut rest).expect(DECODE_FAILURE),
            entries: rest,
        }
    }

    /// Compiles a table. Each entry comes with its targets.
    #[cfg(feature = "toml")]
    pub(super) fn encode(
        head: &Head,
        snippets: &[Snippet],
        entries: &[(Vec<String>, Entry)],
    ) -> Self {
        let mut offsets = std::collections::BTreeMap::<&str, Vec<u8>>::new();
        let mut entry_bytes = Vec::new();
        for (targets, entry) in entries {
            for target in targets {
                offsets
                    .entry(target)
                    .or_default()
                    .extend((entry_bytes.len() as u32).to_le_bytes());
            }
            entry_bytes.extend(serialize(entry));
        }

        let index: Vec<u8> = offsets.iter().flat_map(|row| serialize(&row)).collect();
        // Serialize the snippets on their own first. That gives them a length prefix, like the
        // index, so that `contents` can skip them without decoding.
        let start = serialize(&(head, serialize(&snippets), index));
        Self::from_bytes([start, entry_bytes].concat())
    }
}

impl Head {
    /// Returns the provider's name as `--to` expects it: `aws` for `hashicorp/aws`.
    pub fn provider_name(&self) -> &str {
        self.provider.rsplit('/').next().unwrap_or_default()
    }

    pub fn rule_id(&self, rule: &str) -> String {
        format!("{}/{rule}", self.name)
    }
}

impl<'t> Contents<'t> {
    pub fn snippets(&self) -> Vec<Snippet> {
        borsh::from_slice(self.snippets).expect(DECODE_FAILURE)
    }

    /// Decodes the entries of one target, in the order in which they apply.
    pub fn entries_of(&self, target: &str) -> Vec<Entry> {
        match self.rows().find(|(name, _)| *name == target.as_bytes()) {
            Some((_, offsets)) => self.decode(offsets),
            None => Vec::new(),
        }
    }

    /// Decodes every target with its entries.
    pub fn all(&self) -> impl Iterator<Item = (Cow<'t, str>, Vec<Entry>)> {
        self.rows()
            .map(|(name, offsets)| (String::from_utf8_lossy(name), self.decode(offsets)))
    }

    /// Iterates over the index, yielding each target's name and the offsets of its entries.
    fn rows(&self) -> impl Iterator<Item = (&'t [u8], &'t [u8])> + use<'t> {
        let mut rest = self.index;
        std::iter::from_fn(move || Some((take_bytes(&mut rest)?, take_bytes(&mut rest)?)))
    }

    /// Decodes the entries at `offsets`, and records in each one the reshapes that precede it.
    fn decode(&self, offsets: &[u8]) -> Vec<Entry> {
        let mut entries = Vec::new();
        let mut reshaped = Vec::new();
        // Each offset is a little-endian `u32`.
        for offset in offsets.as_chunks().0 {
            let mut bytes = &self.entries[u32::from_le_bytes(*offset) as usize..];
            let mut entry = Entry::deserialize(&mut bytes).expect(DECODE_FAILURE);

            for inner in &mut entry.inner {
                inner.reshaped.clone_from(&reshaped);
            }
            entry.reshaped.clone_from(&reshaped);
            if let Operation::Reshape(reshape) = &entry.operation {
                reshaped.push((reshape.to.clone(), reshape.shape.clone()));
            }
            entries.push(entry);
        }
        entries
    }
}

#[cfg(feature = "toml")]
fn serialize(value: &impl BorshSerialize) -> Vec<u8> {
    borsh::to_vec(value).expect("writing to memory cannot fail")
}

/// Splits a length-prefixed slice off the front of `bytes`, without copying.
fn take_bytes<'b>(bytes: &mut &'b [u8]) -> Option<&'b [u8]> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (taken, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    *bytes = rest;
    Some(taken)
}
