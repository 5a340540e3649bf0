//! Models the management and deletion policies of a managed resource.
//!
//! These policies specify which actions Crossplane may perform on the cloud resource. Rules use
//! [`Policies`] to check whether deleting an object would delete that resource, and to restrict the
//! actions during a migration.

use std::fmt;

use regraft_sdk::{Yaml, YamlEdit};

const OBSERVE: u8 = 1 << 0;
const CREATE: u8 = 1 << 1;
const UPDATE: u8 = 1 << 2;
const DELETE: u8 = 1 << 3;
const LATE_INITIALIZE: u8 = 1 << 4;
const WILDCARD: u8 = 1 << 5;

/// The names of the actions, in the order of their bits.
const ACTION_NAMES: [&str; 6] = [
    "Observe",
    "Create",
    "Update",
    "Delete",
    "LateInitialize",
    "*",
];

/// A value of `managementPolicies`: a set of actions, with one bit for each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Policies(u8);

impl Policies {
    pub const OBSERVE: Self = Self(OBSERVE);
    /// `["*"]`, which is the default.
    pub const ALL: Self = Self(WILDCARD);
    /// The set that allows updates, but neither creation nor deletion.
    pub const UPDATE: Self = Self(OBSERVE | UPDATE | LATE_INITIALIZE);
    /// The set that is equivalent to `deletionPolicy: Orphan`.
    pub const ORPHAN: Self = Self(OBSERVE | CREATE | UPDATE | LATE_INITIALIZE);

    /// Returns the sets that providers support. The API server itself accepts any set.
    pub fn supported() -> Vec<Self> {
        // The empty list is supported too: it pauses the resource.
        let mut sets = vec![Self(0), Self::ALL];
        // `WILDCARD` is the highest bit, so this covers every combination of the named actions.
        for bits in 1..WILDCARD {
            let set = Self(bits);
            // A set that has Delete and more than Observe needs Create too.
            let needs_create = set.has(DELETE) && bits != OBSERVE | DELETE;
            if set.has(OBSERVE) && (set.has(CREATE) || !needs_create) {
                sets.push(set);
            }
        }
        sets
    }

    /// Parses a list of actions. Returns `None` if the node is anything else.
    pub fn parse(list: &Yaml) -> Option<Self> {
        if !list.is_sequence() {
            return None;
        }

        let mut bits = 0;
        for item in list.items() {
            let position = ACTION_NAMES.iter().position(|name| *name == item.text())?;
            bits |= 1 << position;
        }
        Some(Self(bits))
    }

    /// Reads `managementPolicies` from a resource's `spec`, or the older `managementPolicy`.
    ///
    /// Returns [`Self::ALL`] if neither is set, and `None` if the value is not a recognized
    /// literal.
    pub fn declared(spec: &Yaml) -> Option<Self> {
        let list = spec.key("managementPolicies");
        if list.exists() {
            return Self::parse(&list);
        }

        match spec.key("managementPolicy").text() {
            "" | "Default" => Some(Self::ALL),
            "ObserveCreateUpdate" => Some(Self(OBSERVE | CREATE | UPDATE)),
            "ObserveDelete" => Some(Self(OBSERVE | DELETE)),
            "Observe" => Some(Self::OBSERVE),
            _ => None,
        }
    }

    /// Returns the effective policies of a resource. `deletionPolicy` only applies if the
    /// management policies are the default.
    pub fn in_effect(spec: &Yaml) -> Option<Self> {
        let declared = Self::declared(spec)?;
        if declared != Self::ALL {
            return Some(declared);
        }

        match spec.key("deletionPolicy").text() {
            "Orphan" => Some(Self::ORPHAN),
            "" | "Delete" => Some(Self::ALL),
            _ => None,
        }
    }

    /// Returns whether the set lists Delete by name.
    pub fn lists_delete_explicitly(self) -> bool {
        self.has(DELETE)
    }

    /// Returns whether the set allows deleting, by name or by `*`.
    pub fn deletes(self) -> bool {
        self.has(DELETE) || self.has(WILDCARD)
    }

    pub fn without_delete(self) -> Self {
        if self == Self::ALL {
            return Self::ORPHAN;
        }
        // `ORPHAN` has every named action but Delete, so it serves as the mask.
        Self(self.0 & Self::ORPHAN.0)
    }

    /// Returns the set without Create and Delete. The result always observes.
    pub fn limited_to_update(self) -> Self {
        Self((self.without_delete().0 & Self::UPDATE.0) | OBSERVE)
    }

    /// Returns the names of the actions in the set.
    pub fn actions(self) -> Vec<&'static str> {
        let mut names = Vec::new();
        for (position, name) in ACTION_NAMES.into_iter().enumerate() {
            if self.has(1 << position) {
                names.push(name);
            }
        }
        names
    }

    fn has(self, action: u8) -> bool {
        self.0 & action != 0
    }
}

/// Prints the set as a YAML list.
impl fmt::Display for Policies {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // An unquoted `*` would start a YAML alias.
        write!(out, "[{}]", self.actions().join(", ").replace('*', "\"*\""))
    }
}

/// Returns the edits to a resource's `spec` that keep the cloud resource when the object is
/// deleted.
///
/// Sets `deletionPolicy: Orphan`, and removes `Delete` from the management policies.
pub fn build_orphaning_edits(spec: &Yaml) -> Vec<YamlEdit> {
    let mut edits = Vec::new();

    let deletion_policy = spec.key("deletionPolicy");
    if deletion_policy.text() != "Orphan" {
        edits.push(deletion_policy.set("Orphan"));
    }

    let single_policy = spec.key("managementPolicy");
    if single_policy.text() == "ObserveDelete" {
        edits.push(single_policy.set("Observe"));
    }

    // Remove an explicit `Delete` action, because it overrides the deletion policy.
    for action in spec.key("managementPolicies").items().iter().rev() {
        if action.text() == "Delete" {
            edits.push(action.remove());
        }
    }
    edits
}

#[cfg(test)]
mod tests {
    use super::*;

    fn initials(set: Policies) -> String {
        set.actions().iter().map(|action| &action[..1]).collect()
    }

    #[test]
    fn fifteen_sets_work_and_each_still_does_without_delete() {
        let supported = Policies::supported();

        let mut names: Vec<String> = supported.iter().copied().map(initials).collect();
        names.sort();
        assert_eq!(
            names.join(" "),
            " * O OC OCD OCDL OCL OCU OCUD OCUDL OCUL OD OL OU OUL"
        );

        for set in &supported {
            for reduced in [set.without_delete(), set.limited_to_update()] {
                assert!(!reduced.deletes());
                assert!(supported.contains(&reduced));
            }
        }
    }
}
