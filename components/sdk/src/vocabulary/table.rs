//! A table in a compact form, from which one type's entries can be read without the rest.
//!
//! After the head comes the index, which gives each target and the offsets of its entries, and then the entries.

use std::borrow::Cow;

use borsh::{BorshDeserialize, BorshSerialize};

use super::entry::{Entry, Release};

/// One provider's changes.
pub struct Table(Cow<'static, [u8]>);

#[derive(Default, BorshSerialize, BorshDeserialize)]
pub(super) struct Head {
    /// The component's name, which starts each rule id.
    pub name: String,
    /// `namespace/name`.
    pub provider: String,
    pub sensitive: Vec<String>,
    /// Each is said with a bump to its major or a later one.
    pub advice: Vec<(u32, String)>,
    pub first_updates: Vec<FirstUpdate>,
    pub same_effects: Vec<SameEffect>,
    /// The old and the new type of each resource that a `retype` imports.
    pub retypes: Vec<(String, String)>,
    /// The majors that it takes code between. With none, any bump is taken on trust.
    pub majors: Vec<u32>,
    /// Whether any entry belongs to a release, so that `--to` has a meaning.
    pub versioned: bool,
}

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
    /// Lists whose items each set the value that they name, with the attribute that holds that name.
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

pub(super) struct Contents<'t> {
    pub head: Head,
    index: &'t [u8],
    entries: &'t [u8],
}

const WHOLE: &str = "a table is compiled by the SDK that reads it";

impl Table {
    /// The output of [`build`](super::build).
    pub const fn compiled(bytes: &'static [u8]) -> Self {
        Self(Cow::Borrowed(bytes))
    }

    pub(super) fn contents(&self) -> Contents<'_> {
        let mut rest = &self.0[..];
        let head = Head::deserialize(&mut rest).expect(WHOLE);
        Contents {
            head,
            index: take(&mut rest).expect(WHOLE),
            entries: rest,
        }
    }
}

#[cfg(feature = "toml")]
impl Table {
    /// Each entry comes with its targets.
    pub(super) fn new(head: &Head, entries: &[(Vec<String>, Entry)]) -> Self {
        const IN_MEMORY: &str = "writing to memory cannot fail";
        let mut offsets = std::collections::BTreeMap::<&str, Vec<u8>>::new();
        let mut area = Vec::new();
        for (targets, entry) in entries {
            for target in targets {
                offsets
                    .entry(target)
                    .or_default()
                    .extend((area.len() as u32).to_le_bytes());
            }
            entry.serialize(&mut area).expect(IN_MEMORY);
        }
        let index: Vec<u8> = offsets
            .iter()
            .flat_map(|row| borsh::to_vec(&row).expect(IN_MEMORY))
            .collect();
        Self(Cow::Owned(
            [borsh::to_vec(&(head, index)).expect(IN_MEMORY), area].concat(),
        ))
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.0
    }
}

impl<'t> Contents<'t> {
    /// `target` is `provider`, `TYPE` or `data.TYPE`.
    pub fn entries_of(&self, target: &str) -> Vec<Entry> {
        self.rows()
            .find(|(name, _)| *name == target.as_bytes())
            .map_or(Vec::new(), |(_, offsets)| self.read(offsets))
    }

    pub fn all(&self) -> impl Iterator<Item = (Cow<'t, str>, Vec<Entry>)> {
        self.rows()
            .map(|(name, offsets)| (String::from_utf8_lossy(name), self.read(offsets)))
    }

    fn rows(&self) -> impl Iterator<Item = (&'t [u8], &'t [u8])> + use<'t> {
        let mut rest = self.index;
        std::iter::from_fn(move || Some((take(&mut rest)?, take(&mut rest)?)))
    }

    fn read(&self, offsets: &[u8]) -> Vec<Entry> {
        let at = |offset: &[u8; 4]| &self.entries[u32::from_le_bytes(*offset) as usize..];
        offsets
            .as_chunks()
            .0
            .iter()
            .map(|offset| Entry::deserialize(&mut at(offset)).expect(WHOLE))
            .collect()
    }
}

/// A length and that many bytes, without a copy.
fn take<'b>(bytes: &mut &'b [u8]) -> Option<&'b [u8]> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (taken, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    *bytes = rest;
    Some(taken)
}
