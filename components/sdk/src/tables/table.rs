//! A table in a compact form, from which one type's entries can be read without the rest.
//!
//! It has four parts: the head; the pieces of HCL, which only `describe` reads; an index, which
//! gives each target with the offsets of its entries; and the entries. A *target* is what an entry
//! is `on`: `provider`, `TYPE` or `data.TYPE`.

use std::borrow::Cow;

use borsh::{BorshDeserialize, BorshSerialize};

use super::entry::{Entry, Operation, Release};
use super::snippets::Snippet;

const WHOLE: &str = "a table is compiled by the SDK that reads it";

/// One provider's changes.
pub struct Table(Cow<'static, [u8]>);

/// What a table says besides its entries.
#[derive(Default, BorshSerialize, BorshDeserialize)]
pub(super) struct Head {
    /// The component's name, which starts each rule id.
    pub name: String,
    /// `namespace/name`.
    pub provider: String,
    pub sensitive: Vec<String>,
    pub advice: Vec<Advice>,
    pub first_updates: Vec<FirstUpdate>,
    pub same_effects: Vec<SameEffect>,
    /// The old and the new type of each resource that a `retype` imports.
    pub retypes: Vec<(String, String)>,
    /// The majors that each file takes code between. With none, any bump is taken on trust.
    pub steps: Vec<MajorStep>,
    /// Whether any entry belongs to a release, so that `--to` has a meaning.
    pub is_versioned: bool,
}

/// A note that comes with a bump to its major, or to a later one.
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

/// What the first plan on a major does to each resource of a type.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct FirstUpdate {
    pub major: u32,
    pub resource_type: String,
    pub placeholders: Vec<(String, String)>,
    pub unknown: Vec<String>,
    /// Arguments that the old major may have left out of the state.
    pub unstored: Vec<String>,
    /// Arguments that the update sends again as the state has them, whatever the live object has.
    pub resent: Vec<String>,
    /// Lists whose items each set the value that they name, with the attribute that holds the name.
    pub lists: Vec<(String, String)>,
    /// The same, where the old major applied the items in an order of its own.
    pub sets: Vec<(String, String)>,
}

/// An update that a release plans by itself, and after which the live object acts as before.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct SameEffect {
    pub resource_types: Vec<String>,
    pub path: String,
    pub changed: Release,
    /// As JSON, like `to`.
    pub from: String,
    pub to: String,
    /// Neighbours of the path that must be set.
    pub with: Vec<String>,
    /// Neighbours of the path that must be unset.
    pub without: Vec<String>,
}

/// A table whose head is decoded.
pub(super) struct Contents<'t> {
    pub head: Head,
    snippets: &'t [u8],
    index: &'t [u8],
    entries: &'t [u8],
}

impl Table {
    /// Takes the output of `build`.
    pub const fn compiled(bytes: &'static [u8]) -> Self {
        Self(Cow::Borrowed(bytes))
    }

    /// Takes what [`bytes`](Self::bytes) gave.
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
            head: Head::deserialize(&mut rest).expect(WHOLE),
            snippets: take_bytes(&mut rest).expect(WHOLE),
            index: take_bytes(&mut rest).expect(WHOLE),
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
        let mut area = Vec::new();
        for (targets, entry) in entries {
            for target in targets {
                offsets
                    .entry(target)
                    .or_default()
                    .extend((area.len() as u32).to_le_bytes());
            }
            area.extend(encoded(entry));
        }

        let index: Vec<u8> = offsets.iter().flat_map(|row| encoded(&row)).collect();
        let start = encoded(&(head, encoded(&snippets), index));
        Self::from_bytes([start, area].concat())
    }
}

impl Head {
    /// Returns the provider's name, as `--to` has it.
    pub fn provider_name(&self) -> &str {
        self.provider.rsplit('/').next().unwrap_or_default()
    }

    pub fn rule_id(&self, rule: &str) -> String {
        format!("{}/{rule}", self.name)
    }
}

impl<'t> Contents<'t> {
    pub fn snippets(&self) -> Vec<Snippet> {
        borsh::from_slice(self.snippets).expect(WHOLE)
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
        let rows = self.rows();
        rows.map(|(name, offsets)| (String::from_utf8_lossy(name), self.decode(offsets)))
    }

    fn rows(&self) -> impl Iterator<Item = (&'t [u8], &'t [u8])> + use<'t> {
        let mut rest = self.index;
        std::iter::from_fn(move || Some((take_bytes(&mut rest)?, take_bytes(&mut rest)?)))
    }

    fn decode(&self, offsets: &[u8]) -> Vec<Entry> {
        let mut entries = Vec::new();
        let mut reshaped = Vec::new();
        for offset in offsets.as_chunks().0 {
            let mut bytes = &self.entries[u32::from_le_bytes(*offset) as usize..];
            let mut entry = Entry::deserialize(&mut bytes).expect(WHOLE);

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
fn encoded(value: &impl BorshSerialize) -> Vec<u8> {
    borsh::to_vec(value).expect("writing to memory cannot fail")
}

/// Takes a length and that many bytes, without a copy.
fn take_bytes<'b>(bytes: &mut &'b [u8]) -> Option<&'b [u8]> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (taken, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    *bytes = rest;
    Some(taken)
}
