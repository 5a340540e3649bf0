//! The data model of a table's entries.
//!
//! A *table* lists what changed between a provider's releases, and an *entry* is one such change,
//! like a renamed argument. `parse` builds entries from TOML, and `check` applies them. Paths are
//! dotted names such as `disk.size`, and values are HCL source. `docs/reference/tables.md`
//! documents each key.

use std::fmt;

use borsh::{BorshDeserialize, BorshSerialize};

use crate::Version;

/// One change to a provider's schema, with the releases and conditions under which it applies.
#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Entry {
    /// The path of the affected argument or block. Empty if the entry is about the whole type.
    pub path: String,
    pub operation: Operation,
    /// The first release that accepts the new form.
    pub available: Option<Release>,
    pub deprecated: Option<Release>,
    /// The first release that rejects the old form.
    pub removed: Option<Release>,
    /// The first release in which the old form is still valid but has a different meaning.
    pub changed: Option<Release>,
    pub safety: Safety,
    pub severity: Option<Severity>,
    /// The conditions that must be true for the entry to apply.
    pub when: Vec<Condition>,
    /// The conditions that must be true for the finding to have a patch.
    pub requires: Vec<Condition>,
    /// The conditions that must be true for the patch not to be marked unsafe.
    pub safe_when: Vec<Condition>,
    /// Resource types of which a root module must contain one for the entry to apply. Empty for no
    /// restriction.
    pub beside: Vec<String>,
    /// Whether the change may replace or expose a live object, even if the code shows no sign of
    /// it.
    pub may_harm: bool,
    /// Whether the path can still be read, although it can no longer be set.
    pub readable: bool,
    pub reason: String,
    /// The instructions shown to the user when there is no patch.
    pub step: Option<String>,
    /// Nested entries that are applied as part of this one.
    pub inner: Vec<Entry>,
    /// The blocks that earlier entries for this type turned into arguments, each with its new
    /// shape.
    #[borsh(skip)]
    pub reshaped: Vec<(String, Shape)>,
}

/// The kind of change that an entry makes.
#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub enum Operation {
    /// Renames or relocates an argument or block, and may transform its value.
    Move(Move),
    /// Removes an argument or block.
    Drop,
    /// Adds a missing argument or block. Without a default value, the finding has no patch.
    Ensure(Option<DefaultValue>),
    /// Rewrites an argument that no longer accepts base64.
    Decode,
    /// Converts between blocks and an argument.
    Reshape(Reshape),
    /// Rewrites the expressions that read an attribute.
    Reference(Redirect),
    /// Changes the type of a resource or data source.
    Retype(Retype),
    /// Moves part of a resource into a new resource.
    Extract(Extract),
    /// Reports the code without changing it.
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
    /// The HCL to write. For a block, this includes the braces.
    pub source: String,
    pub is_block: bool,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Reshape {
    pub to: String,
    pub shape: Shape,
    /// The argument that identifies each of the formerly unordered blocks. If two have the same
    /// value, the last one now wins.
    pub key: Option<String>,
}

/// A change that only affects the expressions that read an attribute.
#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Redirect {
    /// The attribute to read instead. Empty if no attribute has the old value.
    pub to: String,
    pub index: IndexChange,
    /// Patterns for the `TYPE.argument` in which a read must appear.
    pub consumers: Vec<String>,
    pub except: Vec<String>,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Retype {
    pub to: String,
    pub id: Option<String>,
    /// The first release that supports a `moved` block between the two types.
    pub moved: Option<Release>,
    pub import: ImportEffects,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Extract {
    pub to: String,
    /// The arguments that tie the new resource to the old one, each with its value.
    pub links: Vec<(String, String)>,
    pub id: String,
    /// Whether the block's contents become the body of the new resource.
    pub unwrap: bool,
    pub import: ImportEffects,
}

/// The side effects of importing an object for a `retype` or an `extract`.
#[derive(Clone, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct ImportEffects {
    /// Paths that the first plan may fill in.
    pub updates: Vec<String>,
    /// Arguments that the import cannot read back, so the first apply writes them to the live
    /// object.
    pub unread: Vec<String>,
    /// Attributes that are unknown in the plan because the `unread` arguments are written.
    pub unknown: Vec<String>,
    /// Arguments whose change makes the provider write the unread ones.
    pub rewritten_by: Vec<String>,
    /// Attributes that may have another value afterwards, each from a release on.
    pub altered: Vec<(String, Release)>,
    /// Arguments whose omission resets the live value only in the new resource, each from a
    /// release.
    pub unmanaged: Vec<(String, Release)>,
    /// The first release in which the import modifies the live object, and the first that is fixed.
    pub unsafe_between: Option<(Release, Release)>,
}

/// How a `move` changes the value. With all fields at their defaults, the value is unchanged.
#[derive(Clone, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct Transform {
    /// Each old literal, without quotes, and its new value.
    pub map: Vec<(String, String)>,
    pub negate: bool,
    pub list: bool,
    /// An attribute substitution, which is tried before the template.
    pub sibling: Option<Sibling>,
    pub template: Option<String>,
    /// Whether the old argument could never be null.
    pub required: bool,
    /// Whether only a value known to be a string counts as the old form.
    pub only_text: bool,
    /// The new arguments that receive the value untransformed.
    pub verbatim: Vec<String>,
}

/// Replaces a read of an attribute in `from` with a read of `to`, on resources of a type in `of`.
///
/// For example, `pool.a.name` may become `pool.a.id`.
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
    /// One block per list element. `item` and `position` name the arguments that receive the
    /// element and its index.
    Blocks {
        item: String,
        position: Option<String>,
    },
}

/// How the `[0]` after an attribute's name changes in a read.
#[derive(Clone, Copy, Debug, PartialEq, BorshSerialize, BorshDeserialize)]
pub enum IndexChange {
    Keep,
    Add,
    Remove,
    /// The list became a set, which cannot be indexed.
    Unordered,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Condition {
    /// The path to test, relative to the block that contains the entry's path.
    pub path: String,
    pub test: Test,
    pub is_negated: bool,
}

#[derive(Clone, Debug, PartialEq, BorshSerialize, BorshDeserialize)]
pub enum Test {
    /// The value is one of these, given without quotes. An omitted argument compares as `null`.
    OneOf(Vec<String>),
    /// The value is statically known to start with one of these. Null also fails the negated test.
    StartsWith(Vec<String>),
    /// The argument is omitted, or the code explicitly allows a null or empty value.
    Blank,
    /// A list, or a kind of blocks, has at least one item.
    HasItems,
    /// No item of the list is statically known to be an empty string.
    NoBlankItem,
}

/// A provider's version, in a form that can be serialized into a compiled table.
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
    /// Returns the release that the entry belongs to. A table's entries are applied in this order.
    pub fn release(&self) -> Option<Release> {
        self.removed.or(self.changed).or(self.deprecated)
    }

    /// Returns the first release that accepts the patched code.
    pub fn minimum_release(&self) -> Option<Release> {
        self.available.or(self.release())
    }

    /// Returns the path of the enclosing block: `disk` for an entry on `disk.size`.
    pub fn parent(&self) -> &str {
        split_last(&self.path).0
    }

    /// Returns the last name of the entry's path: `size` for `disk.size`.
    pub fn name(&self) -> &str {
        split_last(&self.path).1
    }

    /// Returns whether the entry moves a value from inside `block` to a path outside it.
    pub fn moves_value_out_of(&self, block: &[&str]) -> bool {
        let Operation::Move(moved) = &self.operation else {
            return false;
        };
        names(self.parent()).starts_with(block) && !names(&moved.to[0]).starts_with(block)
    }

    /// Returns whether a release no longer has the type at all.
    pub fn removes_type(&self) -> bool {
        self.path.is_empty() && self.removed.is_some() && self.when.is_empty()
    }

    /// Returns whether code that reads its path must change too.
    pub fn concerns_reads(&self) -> bool {
        match &self.operation {
            Operation::Reference(_) => true,
            _ if self.readable || self.path.is_empty() => false,
            // The old path still reads if it is among the targets, or if only its meaning changed.
            Operation::Move(moved) => !moved.to.contains(&self.path) && self.changed.is_none(),
            // Blocks and a list are both read as `disk[0]`, but an object loses the index.
            Operation::Reshape(new) => new.to != self.path || new.shape == Shape::Object,
            Operation::Drop | Operation::Flag | Operation::Extract(_) => {
                // With `when`, only some values are rejected, so the attribute still exists.
                self.removed.is_some() && self.when.is_empty()
            }
            Operation::Ensure(_) | Operation::Decode | Operation::Retype(_) => false,
        }
    }

    /// Returns whether an earlier entry has reshaped something below its path.
    pub fn has_reshaped_parts(&self) -> bool {
        let prefix = format!("{}.", self.path);
        self.reshaped
            .iter()
            .any(|(path, _)| path.starts_with(&prefix))
    }

    /// Returns the shape that an earlier entry has given to the block at a path.
    pub fn shape_of(&self, names: &[&str]) -> Option<&Shape> {
        let path = names.join(".");
        let (_, shape) = self
            .reshaped
            .iter()
            .rfind(|(reshaped_path, _)| *reshaped_path == path)?;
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

/// Counts the parent blocks that two paths have in common: one for `a.b.c` and `a.d`.
pub fn shared_depth(one: &[&str], other: &[&str]) -> usize {
    // Leave out the last name, which is the member itself and not a parent.
    let max_depth = one.len().min(other.len()).saturating_sub(1);
    one.iter()
        .zip(other)
        .take(max_depth)
        .take_while(|(ours, theirs)| ours == theirs)
        .count()
}
