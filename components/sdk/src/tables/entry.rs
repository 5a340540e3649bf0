//! What one entry of a table says. Paths are dotted, and values are HCL.

use std::fmt;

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
    /// The blocks that earlier entries of its type have made arguments of, each with its new shape.
    #[borsh(skip)]
    pub reshaped: Vec<(String, Shape)>,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub enum Operation {
    Move(Move),
    Drop,
    /// With no value, there is no patch.
    Ensure(Option<DefaultValue>),
    Decode,
    Reshape(Reshape),
    Reference(Redirect),
    Retype(Retype),
    Extract(Extract),
    Flag,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Move {
    pub to: Vec<String>,
    pub transform: Transform,
    /// Other arguments that the new one replaces.
    pub also_drop: Vec<String>,
}

/// What `ensure` writes.
#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct DefaultValue {
    /// For a block, its braces and what is between them.
    pub source: String,
    pub is_block: bool,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Reshape {
    pub to: String,
    pub shape: Shape,
    /// The blocks were unordered, and of two with the same value here the last one now wins.
    pub key: Option<String>,
}

/// A change only to what reads an attribute.
#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Redirect {
    /// Empty where no attribute gives the old value.
    pub to: String,
    pub index: IndexChange,
    /// Patterns for the `TYPE.argument` that the read lies in.
    pub consumers: Vec<String>,
    pub except: Vec<String>,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Retype {
    pub to: String,
    pub id: Option<String>,
    /// The first release that takes a `moved` block between the two types.
    pub moved: Option<Release>,
    pub import: ImportEffects,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Extract {
    pub to: String,
    /// The arguments that tie the new resource to the old one, each with its value.
    pub links: Vec<(String, String)>,
    pub id: String,
    /// The block's contents become the body of the new resource.
    pub unwrap: bool,
    pub import: ImportEffects,
}

/// What the import of a `retype` or an `extract` does, besides finding the object.
#[derive(Clone, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct ImportEffects {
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
    /// Arguments whose omission resets the live value only in the new resource, each from a release.
    pub unmanaged: Vec<(String, Release)>,
    /// The first release in which it changes the live object, and the first that no longer does.
    pub unsafe_between: Option<(Release, Release)>,
}

/// How a `move` changes the value. With none of its parts, the value stays as it is.
#[derive(Clone, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct Transform {
    /// Each old literal, without quotes, and its new value.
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

/// A value that reads an attribute `from` of a resource type `of` now reads its attribute `to`.
#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Sibling {
    pub of: Vec<String>,
    pub from: Vec<String>,
    pub to: String,
}

#[derive(Clone, Debug, PartialEq, BorshSerialize, BorshDeserialize)]
pub enum Shape {
    Object,
    List,
    /// The names are those of the arguments that take each element, and its position.
    Blocks {
        item: String,
        position: Option<String>,
    },
}

/// What becomes of the `[0]` after a name.
#[derive(Clone, Copy, Debug, PartialEq, BorshSerialize, BorshDeserialize)]
pub enum IndexChange {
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
    pub test: Test,
    pub is_negated: bool,
}

#[derive(Clone, Debug, PartialEq, BorshSerialize, BorshDeserialize)]
pub enum Test {
    /// The values are plain text, without quotes. An omitted argument is `null`.
    OneOf(Vec<String>),
    /// The code shows that it starts with one of these. A null fails the negation too.
    StartsWith(Vec<String>),
    /// It is omitted, or the code provides for a null or an empty value.
    Blank,
    /// A list, or a kind of blocks, has at least one item.
    HasItems,
    /// The code gives no item of a list as an empty string.
    NoBlankItem,
}

/// A provider's version, as a compiled table holds it.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize,
)]
pub struct Release {
    pub major: u32,
    pub minor: u32,
    pub patch: u32,
}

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
    /// Returns the release that it belongs to. A table's entries apply in this order.
    pub fn release(&self) -> Option<Release> {
        self.removed.or(self.changed).or(self.deprecated)
    }

    /// Returns the first release that takes what its patch writes.
    pub fn minimum_release(&self) -> Option<Release> {
        self.available.or(self.release())
    }

    /// Returns the path of the block that holds what it is about.
    pub fn parent(&self) -> &str {
        split_last(&self.path).0
    }

    /// Returns the last name of its path.
    pub fn name(&self) -> &str {
        split_last(&self.path).1
    }

    /// Tells whether a release no longer has the type at all.
    pub fn removes_type(&self) -> bool {
        self.path.is_empty() && self.removed.is_some() && self.when.is_empty()
    }

    /// Tells whether code that reads its path must change too.
    pub fn concerns_reads(&self) -> bool {
        match &self.operation {
            Operation::Reference(_) => true,
            _ if self.readable || self.path.is_empty() => false,
            Operation::Move(moved) => !moved.to.contains(&self.path) && self.changed.is_none(),
            Operation::Reshape(new) => new.to != self.path || new.shape == Shape::Object,
            Operation::Drop | Operation::Flag | Operation::Extract(_) => {
                self.removed.is_some() && self.when.is_empty()
            }
            Operation::Ensure(_) | Operation::Decode | Operation::Retype(_) => false,
        }
    }

    /// Tells whether an earlier entry has reshaped something below its path.
    pub fn has_reshaped_parts(&self) -> bool {
        let prefix = format!("{}.", self.path);
        let mut reshaped = self.reshaped.iter();
        reshaped.any(|(path, _)| path.starts_with(&prefix))
    }

    /// Returns the shape that an earlier entry has given to the block at a path.
    pub fn shape_of(&self, names: &[&str]) -> Option<&Shape> {
        let path = names.join(".");
        let (_, shape) = self.reshaped.iter().rfind(|(own, _)| *own == path)?;
        Some(shape)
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

    /// Returns the new value that its `map` has for a literal.
    pub fn mapped(&self, literal: &str) -> Option<&str> {
        let (_, new) = self.map.iter().find(|(old, _)| old == literal)?;
        Some(new)
    }
}

impl Release {
    pub fn parse(text: &str) -> Option<Self> {
        Version::parse(text).map(Self::from)
    }

    pub fn first_of(major: u32) -> Self {
        Self {
            major,
            ..Self::default()
        }
    }

    pub fn version(self) -> Version {
        Version::new(self.major, self.minor, self.patch)
    }
}

impl From<Version> for Release {
    fn from(
        Version {
            major,
            minor,
            patch,
        }: Version,
    ) -> Self {
        Self {
            major,
            minor,
            patch,
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}", self.major, self.minor)?;
        if self.patch > 0 {
            write!(out, ".{}", self.patch)?;
        }
        Ok(())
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

/// Splits `a.b.c` into `a.b` and `c`.
pub fn split_last(path: &str) -> (&str, &str) {
    path.rsplit_once('.').unwrap_or(("", path))
}

/// Splits a dotted path into its names. The empty path has none.
pub fn names(path: &str) -> Vec<&str> {
    path.split('.').filter(|name| !name.is_empty()).collect()
}

/// Counts the blocks that two paths share above their last names: one for `a.b.c` and `a.d`.
pub fn shared_depth(one: &[&str], other: &[&str]) -> usize {
    let above = one.len().min(other.len()).saturating_sub(1);
    let pairs = one.iter().zip(other).take(above);
    pairs.take_while(|(ours, theirs)| ours == theirs).count()
}
