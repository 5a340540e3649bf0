//! Defines [`EditSet`], the edits that fix a finding.
//!
//! `expand` builds one edit set per finding, and every later step of the pipeline works on edit
//! sets. Besides plain text changes (*splices*), an edit set records changes that can only be
//! turned into text once all edit sets are known, such as a version constraint that several of them
//! raise.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::state::StateBlock;
use crate::model::{Address, Place, Version};
use crate::report::{Plan, Safety};
use crate::rules::{ComponentId, Upgrade};
use crate::trust::Trust;

/// Identifies a finding by its index among the findings of one check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FindingId(pub usize);

/// A set of edits that must be applied together or not at all.
#[derive(Clone)]
pub struct EditSet {
    /// The findings that these edits fix.
    pub findings: Vec<FindingId>,
    pub rule: String,
    /// The rule's component, or `None` if the host makes the edits by itself.
    pub component: Option<ComponentId>,
    pub safety: Safety,
    /// The directories that are edited, and the root modules that are affected.
    pub directories: BTreeSet<String>,
    pub notes: Vec<String>,
    /// The expected plan of each root module after the edits are applied.
    pub plans: BTreeMap<String, Plan>,
    /// The upgrade that this edit set belongs to, if it raises constraints to the `--to` version.
    pub upgrade: Option<Upgrade>,

    /// The directory that the rule checked, and those of any edit sets merged into this one.
    pub(super) checked_directories: BTreeSet<String>,
    pub(crate) splices: Vec<Splice>,
    /// Copies of the splices whose text comes from a third-party rule.
    pub(crate) third_party_splices: Vec<ThirdPartySplice>,
    pub(crate) new_files: Vec<CreatedFile>,
    pub(super) appendices: Vec<Appendix>,
    pub(crate) provider_needs: Vec<ProviderNeed>,
    pub(super) raised_constraints: Vec<RaisedConstraint>,
    pub(super) raised_pins: Vec<RaisedPin>,
    pub(super) retyped: Vec<RetypedResource>,
    pub(crate) generated_blocks: Vec<GeneratedBlock>,
    pub(super) uncovered: Vec<UncoveredResource>,
}

/// A change to a range of bytes in one file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Splice {
    /// The bytes to change. In an edit set, the path is that of the real file behind any link.
    pub place: Place,
    /// The replacement text. `None` removes the bytes, and their lines if those become empty.
    pub text: Option<String>,
    /// Whether every directory that shares the file through a symlink must make this change too.
    pub is_required_of_sharers: bool,
}

/// A splice whose text comes from a third party's rule.
#[derive(Clone)]
pub(crate) struct ThirdPartySplice {
    pub trust: Trust,
    pub splice: Splice,
}

/// A file that does not exist yet.
#[derive(Clone)]
pub(crate) struct CreatedFile {
    pub path: String,
    pub text: String,
}

/// A section to add to the end of a Markdown document.
#[derive(Clone)]
pub(super) struct Appendix {
    pub path: String,
    /// The text that the document starts with, if it is new.
    pub heading: &'static str,
    pub section: String,
}

/// The oldest release of a provider with which the edits work.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct ProviderNeed {
    pub provider: String,
    pub minimum: Version,
}

/// A provider's version constraint, and the minimum version that it must get.
#[derive(Clone)]
pub(super) struct RaisedConstraint {
    /// The location of the constraint's string literal, including the quotes.
    pub place: Place,
    /// The constraint to raise.
    pub text: String,
    pub minimum: Version,
}

/// A Terraform or OpenTofu version to raise, in a pin such as `.terraform-version` or in a
/// `required_version` constraint.
#[derive(Clone)]
pub(super) struct RaisedPin {
    /// The bytes of the version, without any quotes.
    pub place: Place,
    pub text: String,
    pub is_constraint: bool,
    pub version: Version,
}

/// A resource or data source whose type the edit set changes.
#[derive(Clone)]
pub(super) struct RetypedResource {
    pub directory: String,
    pub old_address: Address,
    pub new_type: String,
}

/// A block for the migrations file of a directory.
#[derive(Clone)]
pub(crate) struct GeneratedBlock {
    pub(super) directory: String,
    pub(super) block: StateBlock,
}

/// An old address that deliberately gets no state blocks. The guard does not report it as lost
/// state.
#[derive(Clone)]
pub(super) struct UncoveredResource {
    pub root: String,
    pub address: Address,
}

impl EditSet {
    /// Creates an empty edit set for a rule that checked `directory`.
    pub(crate) fn new(rule: &str, safety: Safety, directory: &str) -> Self {
        Self {
            findings: Vec::new(),
            rule: rule.to_owned(),
            component: None,
            safety,
            directories: BTreeSet::from([directory.to_owned()]),
            notes: Vec::new(),
            plans: BTreeMap::new(),
            upgrade: None,
            checked_directories: BTreeSet::from([directory.to_owned()]),
            splices: Vec::new(),
            third_party_splices: Vec::new(),
            new_files: Vec::new(),
            appendices: Vec::new(),
            provider_needs: Vec::new(),
            raised_constraints: Vec::new(),
            raised_pins: Vec::new(),
            retyped: Vec::new(),
            generated_blocks: Vec::new(),
            uncovered: Vec::new(),
        }
    }

    /// Returns whether the edit set is part of an upgrade requested with `--to`.
    pub fn is_upgrade(&self) -> bool {
        self.upgrade.is_some()
    }

    /// Adds a note for the user, unless it is there already.
    pub(super) fn add_note(&mut self, note: impl Into<String>) {
        let note = note.into();
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// Marks the patch as unsafe, and adds a note that explains what the user must review.
    pub(crate) fn mark_unsafe(&mut self, concern: impl Into<String>) {
        self.safety = Safety::Unsafe;
        self.add_note(concern);
    }

    /// Calls [`Self::mark_unsafe`] for each concern. Does nothing if there are none.
    pub(crate) fn add_concerns(&mut self, concerns: &[String]) {
        for concern in concerns {
            self.mark_unsafe(concern);
        }
    }

    /// Records that the edits affect a root, and returns the plan that is expected there.
    pub(crate) fn plan_for(&mut self, root: &str) -> &mut Plan {
        self.directories.insert(root.to_owned());
        self.plans.entry(root.to_owned()).or_insert_with(|| Plan {
            root: root.to_owned(),
            ..Plan::default()
        })
    }

    /// Merges `other` into this edit set. The result has the less safe of the two safety levels.
    pub(super) fn merge(&mut self, other: EditSet) {
        self.findings.extend(other.findings);
        // `Safety` is ordered from `Safe` to `Unsafe`.
        self.safety = self.safety.max(other.safety);
        self.upgrade = self.upgrade.take().or(other.upgrade);
        self.checked_directories.extend(other.checked_directories);
        self.directories.extend(other.directories);

        for note in other.notes {
            self.add_note(note);
        }
        for (root, plan) in other.plans {
            self.plan_for(&root).add(&plan);
        }

        self.splices.extend(other.splices);
        self.third_party_splices.extend(other.third_party_splices);
        self.new_files.extend(other.new_files);
        self.appendices.extend(other.appendices);
        self.provider_needs.extend(other.provider_needs);
        self.raised_constraints.extend(other.raised_constraints);
        self.raised_pins.extend(other.raised_pins);
        self.retyped.extend(other.retyped);
        self.generated_blocks.extend(other.generated_blocks);
        self.uncovered.extend(other.uncovered);
    }
}

impl Splice {
    /// Creates a splice that replaces the bytes at `place` with `text`.
    pub(super) fn replace(place: Place, text: impl Into<String>) -> Self {
        Self {
            place,
            text: Some(text.into()),
            is_required_of_sharers: false,
        }
    }

    /// Creates a splice that removes the bytes at `place`, and their lines if those end up empty.
    pub(super) fn remove(place: Place) -> Self {
        Self {
            place,
            text: None,
            is_required_of_sharers: false,
        }
    }
}

/// The new type of each resource that some edit sets retype.
pub(super) struct NewTypes<'a> {
    /// The new types, keyed by directory and then by the old address without instance keys.
    by_directory: HashMap<&'a str, HashMap<String, &'a str>>,
}

impl<'a> NewTypes<'a> {
    pub(super) fn collect(edit_sets: &[&'a EditSet]) -> Self {
        let mut by_directory: HashMap<&str, HashMap<String, &str>> = HashMap::new();
        for edit_set in edit_sets {
            for resource in &edit_set.retyped {
                let by_address = by_directory.entry(&resource.directory).or_default();
                by_address.insert(resource.old_address.keyless(), &resource.new_type);
            }
        }

        Self { by_directory }
    }

    /// Returns the new type of the resource at `old_address`, or `None` if it keeps its type.
    pub(super) fn get(&self, directory: &str, old_address: &str) -> Option<&'a str> {
        self.by_directory.get(directory)?.get(old_address).copied()
    }
}
