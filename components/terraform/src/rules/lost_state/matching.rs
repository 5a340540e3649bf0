//! Detects renames by pairing each *departed* block (declared only before the change) with an
//! *added* block (declared only after it).
//!
//! Blocks are matched in rounds, from the strongest evidence to the weakest. Each round groups the
//! unmatched blocks by some of their properties, such as type and import id. A group of one old and
//! one new block is a match. A larger group is ambiguous, although a later round may still
//! distinguish its blocks.

use std::collections::HashMap;
use std::rc::Rc;

use super::comparison::{Departure, RevisionComparison};
use super::revision::{ManagedBlock, Revision};
use crate::support::arguments::Similarity;
use crate::support::hcl::argument_source;
use crate::support::successors::type_family;
use Property::{Arguments, Digest, Family, Id, Label, Module, ModuleSource};

const RESOURCE_ROUNDS: [Round; 11] = [
    Round::new(Strength::Conclusive, &[Family, Id, Module, Label]),
    Round::new(Strength::Conclusive, &[Family, Id]),
    Round::new(Strength::Conclusive, &[Family, Module, Label]),
    Round::new(Strength::Conclusive, &[Family, Label, Arguments]),
    Round::new(Strength::Conclusive, &[Family, Arguments]),
    Round::new(Strength::Strong, &[Family, Label, Digest]),
    Round::new(Strength::Strong, &[Family, Digest]),
    // This round finds a change of type that no loaded component knows.
    Round::new(Strength::Conclusive, &[Module, Label, Digest]),
    Round::new(Strength::Weak, &[Family, Label]),
    Round::new(Strength::Weak, &[Family, Module]),
    Round::new(Strength::Weak, &[Family]),
];

const CALL_ROUNDS: [Round; 3] = [
    Round::new(Strength::Conclusive, &[ModuleSource, Arguments]),
    Round::new(Strength::Strong, &[ModuleSource, Digest]),
    Round::new(Strength::Weak, &[ModuleSource]),
];

/// The added block, if any, that replaces a departed block.
pub(super) enum Match<'a> {
    None,
    One(&'a ManagedBlock),
    /// The candidates for a block that was renamed, when more than one pairing is possible.
    Several(Rc<[&'a ManagedBlock]>),
}

/// One matching pass: the properties that two blocks must share, and the strength of that evidence.
struct Round {
    strength: Strength,
    properties: &'static [Property],
}

/// The strength of a round's evidence, which decides what else a match requires.
#[derive(Clone, Copy, PartialEq)]
enum Strength {
    /// Sharing the properties is enough.
    Conclusive,
    /// The arguments must be similar too.
    Strong,
    /// The arguments must be similar and the ids equal. Ambiguous groups are ignored.
    Weak,
}

/// A property by which blocks are grouped.
#[derive(Clone, Copy)]
enum Property {
    /// The resource's type, where types that replace one another count as one.
    Family,
    /// The resource's import id.
    Id,
    /// The module that contains the block.
    Module,
    /// The block's own name.
    Label,
    /// The values of the block's arguments.
    Arguments,
    /// A digest of the block's source, ignoring which resources it refers to.
    Digest,
    /// The module that a call loads.
    ModuleSource,
}

/// The blocks that share the properties of a round, as indexes of departed and of added blocks.
#[derive(Default)]
struct Group {
    old: Vec<usize>,
    new: Vec<usize>,
}

/// The progress of matching across rounds.
struct Matcher<'m, 'a> {
    comparison: &'m RevisionComparison<'a>,
    departed: &'m [Departure<'a>],
    added: &'m [&'a ManagedBlock],
    /// For each departed block, the index of the added block that it is matched with.
    matched: Vec<Option<usize>>,
    /// For each added block, whether it is matched.
    is_added_matched: Vec<bool>,
    ambiguous_groups: Vec<Group>,
}

/// Returns a match for each departed resource.
pub(super) fn match_resources<'a>(
    comparison: &RevisionComparison<'a>,
    departed: &[Departure<'a>],
    added: &[&'a ManagedBlock],
) -> Vec<Match<'a>> {
    Matcher::new(comparison, departed, added).run(&RESOURCE_ROUNDS)
}

/// Returns a match for each departed module call.
pub(super) fn match_calls<'a>(
    comparison: &RevisionComparison<'a>,
    departed: &[Departure<'a>],
    added: &[&'a ManagedBlock],
) -> Vec<Match<'a>> {
    Matcher::new(comparison, departed, added).run(&CALL_ROUNDS)
}

impl<'m, 'a> Matcher<'m, 'a> {
    fn new(
        comparison: &'m RevisionComparison<'a>,
        departed: &'m [Departure<'a>],
        added: &'m [&'a ManagedBlock],
    ) -> Self {
        Self {
            comparison,
            departed,
            added,
            matched: vec![None; departed.len()],
            is_added_matched: vec![false; added.len()],
            ambiguous_groups: Vec::new(),
        }
    }

    fn run(mut self, rounds: &[Round]) -> Vec<Match<'a>> {
        for round in rounds {
            // Stop once either side has no unmatched blocks left.
            if !self.is_added_matched.contains(&false) || !self.matched.contains(&None) {
                break;
            }
            for group in self.group_unmatched(round).into_values() {
                self.match_group(group, round.strength);
            }
        }
        self.into_matches()
    }

    /// Groups the unmatched blocks by the properties of `round`.
    fn group_unmatched(&self, round: &Round) -> HashMap<String, Group> {
        let mut groups: HashMap<String, Group> = HashMap::new();
        for (index, departure) in self.departed.iter().enumerate() {
            if self.matched[index].is_none()
                && let Some(key) = round.group_key(self.comparison.base, departure.old)
            {
                groups.entry(key).or_default().old.push(index);
            }
        }

        for (index, new) in self.added.iter().enumerate() {
            if !self.is_added_matched[index]
                && let Some(key) = round.group_key(self.comparison.head, new)
                && let Some(group) = groups.get_mut(&key)
            {
                group.new.push(index);
            }
        }
        groups
    }

    /// Records a group as a match or as ambiguous, provided that its first old and new blocks pass
    /// the checks that `strength` requires.
    fn match_group(&mut self, group: Group, strength: Strength) {
        // Take the first block of each side. A group with an empty side cannot match.
        let (&[old, ..], &[new, ..]) = (&group.old[..], &group.new[..]) else {
            return;
        };
        let is_pair = group.old.len() == 1 && group.new.len() == 1;
        if !is_pair && strength == Strength::Weak {
            return;
        }
        if !self.passes_extra_checks(self.departed[old].old, self.added[new], strength) {
            return;
        }

        if is_pair {
            self.matched[old] = Some(new);
            self.is_added_matched[new] = true;
        } else {
            self.ambiguous_groups.push(group);
        }
    }

    fn passes_extra_checks(
        &self,
        old: &ManagedBlock,
        new: &ManagedBlock,
        strength: Strength,
    ) -> bool {
        match strength {
            Strength::Conclusive => true,
            Strength::Strong => self.are_similar(old, new),
            Strength::Weak => old.id == new.id && self.are_similar(old, new),
        }
    }

    fn are_similar(&self, old: &ManagedBlock, new: &ManagedBlock) -> bool {
        // `Similarity` is ordered from worst to best, so this accepts `Close`, `Unsure` and `Same`.
        self.comparison.similarity(&old.address, &new.address) > Similarity::Different
    }

    /// Returns the result for each departed block, in order.
    fn into_matches(self) -> Vec<Match<'a>> {
        let mut matches = Vec::new();
        for matched in &self.matched {
            matches.push(match matched {
                Some(new) => Match::One(self.added[*new]),
                None => Match::None,
            });
        }

        // For each block that is still unmatched, use the unmatched new blocks of its first
        // ambiguous group as candidates.
        for group in &self.ambiguous_groups {
            let candidates: Rc<[&ManagedBlock]> = group
                .new
                .iter()
                .filter(|new| !self.is_added_matched[**new])
                .map(|new| self.added[*new])
                .collect();
            if candidates.is_empty() {
                continue;
            }
            for &old in &group.old {
                if matches!(matches[old], Match::None) {
                    matches[old] = Match::Several(Rc::clone(&candidates));
                }
            }
        }
        matches
    }
}

impl Round {
    const fn new(strength: Strength, properties: &'static [Property]) -> Self {
        Self {
            strength,
            properties,
        }
    }

    /// Builds a key that is equal for blocks that share the round's properties. Returns `None` if
    /// the block lacks one of them.
    fn group_key(&self, revision: &Revision, block: &ManagedBlock) -> Option<String> {
        let mut parts = Vec::new();
        for property in self.properties {
            parts.push(match property {
                Family => type_family(block.address.kind()).to_owned(),
                Id => block.id.clone()?,
                Module => block.address.keyless_parent(),
                Label => block.address.label().to_owned(),
                Arguments => revision.blocks.arguments(&block.address).fingerprint(),
                Digest => block.digest.clone(),
                ModuleSource => module_source(revision, block)?,
            });
        }
        Some(parts.join(" "))
    }
}

/// Returns the directory of a local module, or the source of a remote one without its `?ref=`.
fn module_source(revision: &Revision, call: &ManagedBlock) -> Option<String> {
    let name = call.address.segments.last()?.call_name()?;
    let block = revision.blocks.get(&call.address)?;
    let source = argument_source(&block, "source")?.split('?').next()?;
    // `source` still has its opening quote. A local path starts with `./` or `../`.
    if !source.starts_with("\".") {
        return Some(source.to_owned());
    }

    let called_directory = revision
        .tree
        .read_declaring_directory(&call.address, |caller| caller.called(name))?;
    Some(called_directory?.path())
}
