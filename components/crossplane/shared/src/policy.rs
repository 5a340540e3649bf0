//! Management and deletion policies.

use std::fmt;

use regraft_sdk::{Yaml, YamlEdit};

const ACTIONS: [&str; 6] = [
    "Observe",
    "Create",
    "Update",
    "Delete",
    "LateInitialize",
    "*",
];

/// A set of actions, one bit for each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Policies(u8);

impl Policies {
    pub const OBSERVE: Self = Self(1);
    const DELETE: Self = Self(8);
    pub const ALL: Self = Self(32);
    /// Can neither create nor delete.
    pub const UPDATE: Self = Self(1 | 4 | 16);
    /// What `deletionPolicy: Orphan` comes to.
    pub const ORPHAN: Self = Self(1 | 2 | 4 | 16);

    /// The sets that the reconciler takes. The API server takes any.
    pub fn supported() -> impl Iterator<Item = Self> {
        let creates_if_it_updates_and_deletes =
            |bits: &u8| bits & 8 == 0 || bits & 2 != 0 || *bits == 9;
        [0, 32]
            .into_iter()
            .chain((1..32).step_by(2).filter(creates_if_it_updates_and_deletes))
            .map(Self)
    }

    /// Nothing if the list holds anything but actions.
    pub fn read(list: &Yaml) -> Option<Self> {
        let bit = |item: &Yaml| ACTIONS.iter().position(|action| *action == item.text());
        list.is_sequence()
            .then(|| {
                list.items()
                    .iter()
                    .try_fold(0, |bits, item| Some(bits | 1 << bit(item)?))
            })?
            .map(Self)
    }

    /// The policies of a resource's `spec`, in either spelling.
    pub fn of(spec: &Yaml) -> Option<Self> {
        match (
            spec.key("managementPolicies"),
            spec.key("managementPolicy").text(),
        ) {
            (list, _) if list.exists() => Self::read(&list),
            (_, "" | "Default") => Some(Self::ALL),
            (_, "ObserveCreateUpdate") => Some(Self(1 | 2 | 4)),
            (_, "ObserveDelete") => Some(Self(1 | 8)),
            (_, "Observe") => Some(Self::OBSERVE),
            _ => None,
        }
    }

    /// What a resource may do, with its `deletionPolicy` worked in.
    pub fn in_effect(spec: &Yaml) -> Option<Self> {
        match (Self::of(spec)?, spec.key("deletionPolicy").text()) {
            (Self::ALL, "Orphan") => Some(Self::ORPHAN),
            (Self::ALL, "" | "Delete") => Some(Self::ALL),
            (Self::ALL, _) => None,
            (list, _) => Some(list),
        }
    }

    pub fn names_delete(self) -> bool {
        self.0 & Self::DELETE.0 != 0
    }

    pub fn deletes(self) -> bool {
        self.names_delete() || self.0 & Self::ALL.0 != 0
    }

    pub fn without_delete(self) -> Self {
        if self == Self::ALL {
            Self::ORPHAN
        } else {
            Self(self.0 & Self::ORPHAN.0)
        }
    }

    /// No more than it may do, and no more than an update.
    pub fn updating(self) -> Self {
        Self(self.without_delete().0 & Self::UPDATE.0 | Self::OBSERVE.0)
    }

    pub fn actions(self) -> Vec<&'static str> {
        ACTIONS
            .iter()
            .enumerate()
            .filter(|(bit, _)| self.0 & 1 << bit != 0)
            .map(|(_, action)| *action)
            .collect()
    }
}

impl fmt::Display for Policies {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "[{}]", self.actions().join(", ").replace('*', "\"*\""))
    }
}

/// The edits after which a resource's `spec` leaves the cloud resource alone when it is deleted.
pub fn orphan(spec: &Yaml) -> Vec<YamlEdit> {
    let mut edits = Vec::new();
    edits.extend(
        (spec.key("deletionPolicy").text() != "Orphan")
            .then(|| spec.key("deletionPolicy").set("Orphan")),
    );
    edits.extend(
        (spec.key("managementPolicy").text() == "ObserveDelete")
            .then(|| spec.key("managementPolicy").set("Observe")),
    );
    // A list that names Delete deletes, whatever the deletion policy says.
    edits.extend(
        spec.key("managementPolicies")
            .items()
            .iter()
            .rev()
            .filter(|it| it.text() == "Delete")
            .map(Yaml::remove),
    );
    edits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fifteen_sets_work_and_each_still_does_without_delete() {
        let letters = |set: Policies| {
            set.actions()
                .iter()
                .map(|action| &action[..1])
                .collect::<String>()
        };
        let mut all: Vec<String> = Policies::supported().map(letters).collect();
        all.sort();
        assert_eq!(
            all.join(" "),
            " * O OC OCD OCDL OCL OCU OCUD OCUDL OCUL OD OL OU OUL"
        );
        for set in Policies::supported().flat_map(|set| [set.without_delete(), set.updating()]) {
            assert!(!set.deletes() && Policies::supported().any(|other| other == set));
        }
    }
}
