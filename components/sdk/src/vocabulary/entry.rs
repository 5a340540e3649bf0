//! What a table says. Paths are dotted, and values are HCL.

use borsh::{BorshDeserialize, BorshSerialize};

use crate::Version;

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Entry {
    /// Empty if it is about the whole type.
    pub path: String,
    pub operation: Operation,
    /// From when the new form works.
    pub available: Option<Release>,
    pub deprecated: Option<Release>,
    /// From when the old form fails.
    pub removed: Option<Release>,
    /// From when the old form, though still valid, means something else.
    pub changed: Option<Release>,
    pub safety: Safety,
    pub severity: Option<Severity>,
    /// It applies only where these hold.
    pub when: Vec<Condition>,
    /// It has a patch only where these hold.
    pub requires: Vec<Condition>,
    /// Its patch is unsafe unless these hold.
    pub safe_when: Vec<Condition>,
    /// It applies only where a root also has a resource of one of these types. With none, anywhere.
    pub beside: Vec<String>,
    /// The change may replace or open an object, though the code does not show that it will.
    pub may_harm: bool,
    /// The path can no longer be set, but may still be read.
    pub readable: bool,
    pub reason: String,
    /// What a person does where there is no patch.
    pub step: Option<String>,
    /// Changes that are part of this one.
    pub inner: Vec<Entry>,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub enum Operation {
    Move {
        to: Vec<String>,
        transform: Transform,
        also_drop: Vec<String>,
    },
    Drop,
    Ensure {
        value: Option<String>,
    },
    Decode,
    Reshape {
        to: String,
        shape: Shape,
        key: Option<String>,
    },
    // `to` is empty where no attribute gives the old value.
    Reference {
        to: String,
        index: Index,
        consumers: Vec<String>,
        except: Vec<String>,
    },
    Retype {
        to: String,
        id: Option<String>,
        moved: Option<Release>,
        import: Import,
    },
    Extract {
        to: String,
        link: Vec<(String, String)>,
        id: String,
        unwrap: bool,
        import: Import,
    },
    Flag,
}

/// What the import of a `retype` or an `extract` does, besides finding the object.
#[derive(Clone, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct Import {
    /// Paths that the first plan may fill in.
    pub updates: Vec<String>,
    /// Arguments that it cannot read back, and that the first apply writes to the live object.
    pub unread: Vec<String>,
    /// Attributes that this write leaves unknown.
    pub unknown: Vec<String>,
    /// Arguments whose change makes the provider write the unread ones.
    pub rewritten_by: Vec<String>,
    /// Attributes that may have another value afterwards, each from a release on.
    pub altered: Vec<(String, Release)>,
    /// Arguments whose omission resets the live value only in the new resource, each from a release on.
    pub unmanaged: Vec<(String, Release)>,
    /// The first release in which it changes the live object, and the first that no longer does.
    pub unsafe_between: Option<(Release, Release)>,
}

/// With none of its parts, the value stays as it is.
#[derive(Clone, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct Transform {
    pub map: Vec<(String, String)>,
    pub negate: bool,
    pub list: bool,
    /// Tried before the template.
    pub sibling: Option<Sibling>,
    pub template: Option<String>,
    /// The old argument could not be null.
    pub required: bool,
    /// Only a value that is surely a string is old.
    pub only_text: bool,
    /// The names among the new arguments that take the value as it is.
    pub verbatim: Vec<String>,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Sibling {
    pub of: Vec<String>,
    pub from: Vec<String>,
    pub to: String,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub enum Shape {
    Object,
    List,
    /// The arguments that take each item, and its position.
    Blocks {
        item: String,
        position: Option<String>,
    },
}

/// What becomes of the `[0]` after a name.
#[derive(Clone, Copy, Debug, PartialEq, BorshSerialize, BorshDeserialize)]
pub enum Index {
    Keep,
    Add,
    Remove,
    /// The list became a set, which takes none.
    Unordered,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Condition {
    /// From the block that holds the entry's path.
    pub path: String,
    /// As plain text, without quotes. An omitted argument is `null`.
    pub values: Vec<String>,
    pub negated: bool,
    pub comparison: Comparison,
    /// It takes the place of `values`.
    pub items: Option<Items>,
}

#[derive(Clone, Copy, Debug, PartialEq, BorshSerialize, BorshDeserialize)]
pub enum Comparison {
    Equals,
    /// The code shows that it starts with one of the values. A null has no start, so it fails the negation too.
    StartsWith,
    /// It is omitted, or the code provides for a null or an empty value.
    Blank,
}

/// A condition on the items of a list, or on a kind of blocks.
#[derive(Clone, Copy, Debug, PartialEq, BorshSerialize, BorshDeserialize)]
pub enum Items {
    AtLeastOne,
    /// The code gives none of them as an empty string.
    NoneBlank,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub struct Release(pub u32, pub u32, pub u32);

#[derive(Clone, Copy, Debug, PartialEq, BorshSerialize, BorshDeserialize)]
pub enum Safety {
    Safe,
    State,
    Unsafe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub enum Severity {
    Note,
    Warning,
    Error,
}

impl Entry {
    /// The release that it belongs to. A table's entries apply in this order.
    pub fn release(&self) -> Option<Release> {
        self.removed.or(self.changed).or(self.deprecated)
    }

    pub fn floor(&self) -> Option<Release> {
        self.available.or(self.release())
    }

    /// The path of the block that holds what it is about, and that thing's name.
    pub fn parent_and_name(&self) -> (&str, &str) {
        split_last(&self.path)
    }
}

impl Transform {
    pub fn is_none(&self) -> bool {
        self.map.is_empty()
            && !self.negate
            && !self.list
            && self.sibling.is_none()
            && self.template.is_none()
    }
}

impl Release {
    pub fn parse(text: &str) -> Option<Self> {
        let parts: Vec<u32> = text
            .split('.')
            .map(|part| part.parse().ok())
            .collect::<Option<_>>()?;
        let part = |index: usize| parts.get(index).copied().unwrap_or(0);
        (parts.len() <= 3).then(|| Self(part(0), part(1), part(2)))
    }

    pub fn version(self) -> Version {
        Version::new(self.0, self.1, self.2)
    }
}

impl std::fmt::Display for Release {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}.{}", self.0, self.1)?;
        if self.2 == 0 {
            Ok(())
        } else {
            write!(out, ".{}", self.2)
        }
    }
}

impl From<Safety> for crate::Safety {
    fn from(safety: Safety) -> Self {
        match safety {
            Safety::Safe => Self::Safe,
            Safety::State => Self::State,
            Safety::Unsafe => Self::Unsafe,
        }
    }
}

impl From<Severity> for crate::Severity {
    fn from(severity: Severity) -> Self {
        match severity {
            Severity::Note => Self::Note,
            Severity::Warning => Self::Warning,
            Severity::Error => Self::Error,
        }
    }
}

pub fn split_last(path: &str) -> (&str, &str) {
    path.rsplit_once('.').unwrap_or(("", path))
}

pub fn names(path: &str) -> Vec<&str> {
    path.split('.').filter(|name| !name.is_empty()).collect()
}

/// How many of the blocks above them two paths share.
pub fn shared_depth(one: &[&str], other: &[&str]) -> usize {
    let above = one.len().min(other.len()).saturating_sub(1);
    one.iter()
        .zip(other)
        .take(above)
        .take_while(|(ours, theirs)| ours == theirs)
        .count()
}
