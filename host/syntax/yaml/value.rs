//! Represents a YAML document as plain data, with aliases and `<<` merge keys expanded.
//!
//! [`Value::apply`] defines the meaning of each edit. The editor applies its edits both here and to
//! the text, and accepts the new text only if it parses to the same value.

use super::layout::Layout;
use super::{NodeKind, ROOT, YamlChange, YamlEdit, YamlStep};

/// Unquoted scalars that are not strings, compared case-insensitively. Most come from YAML 1.1.
const RESERVED_WORDS: [&str; 13] = [
    "", "~", "null", "true", "false", "yes", "no", "on", "off", "y", "n", ".inf", ".nan",
];

/// A YAML value. `bare` means that it is written without quotes or brackets.
#[derive(Clone, Debug)]
pub(super) enum Value {
    Scalar { text: String, bare: bool },
    Sequence { items: Vec<Value>, bare: bool },
    Mapping(Vec<Field>),
}

/// A key of a mapping, and its value.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Field {
    pub key: String,
    pub value: Value,
}

impl Value {
    pub const NULL: Self = Self::Scalar {
        text: String::new(),
        bare: true,
    };

    /// Parses a value from YAML text. Returns `None` if the text is not one valid document.
    pub fn parse(text: &str) -> Option<Self> {
        let layout = Layout::new(text).ok()?;
        Some(Self::from_node(&layout, ROOT))
    }

    /// Returns the data that a node of a document represents.
    pub fn from_node(layout: &Layout, index: usize) -> Self {
        let node = &layout.tree.nodes[index];
        match &node.kind {
            NodeKind::Scalar(text) => Self::Scalar {
                text: text.clone(),
                bare: node.bare,
            },
            NodeKind::Alias(anchored) => Self::from_node(layout, *anchored),
            NodeKind::Sequence => {
                let mut items = Vec::new();
                for &item in &layout.tree.children[index] {
                    items.push(Self::from_node(layout, item));
                }
                Self::Sequence {
                    items,
                    bare: node.bare,
                }
            }
            NodeKind::Mapping => {
                let mut fields = Vec::new();
                for entry in layout.tree.entries(index) {
                    fields.push(Field {
                        key: entry.key.to_owned(),
                        value: Self::from_node(layout, entry.value),
                    });
                }
                Self::Mapping(fields)
            }
        }
    }

    /// Creates a sequence that is written with dashes.
    pub fn block_sequence(items: Vec<Self>) -> Self {
        Self::Sequence { items, bare: true }
    }

    pub fn is_null(&self) -> bool {
        match self {
            Self::Scalar { text, bare: true } => matches!(text.as_str(), "" | "~" | "null"),
            _ => false,
        }
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self, Self::Scalar { .. })
    }

    /// Wraps this value in the collections that `path` leads through: `a[0]` yields `{a: [self]}`.
    pub fn nest_under(self, path: &[YamlStep]) -> Self {
        let mut value = self;
        for step in path.iter().rev() {
            value = match step {
                YamlStep::Key(key) => Self::Mapping(vec![Field {
                    key: key.clone(),
                    value,
                }]),
                YamlStep::Index(_) => Self::block_sequence(vec![value]),
            };
        }
        value
    }

    /// Applies an edit. Returns `None` if its value does not parse, or its path does not fit.
    pub fn apply(&mut self, edit: &YamlEdit) -> Option<()> {
        let path = &edit.path;
        match &edit.change {
            YamlChange::Set(text) => *self.get_or_create(path)? = Self::parse(text)?,
            YamlChange::Append(text) => {
                let items = self.get_or_create(path)?.make_sequence()?;
                items.push(Self::parse(text)?);
            }
            YamlChange::Prepend(text) => {
                let items = self.get_or_create(path)?.make_sequence()?;
                items.insert(0, Self::parse(text)?);
            }
            YamlChange::Remove => {
                self.remove(path);
            }
            YamlChange::MoveTo(destination) => {
                if let Some(value) = self.remove(path) {
                    *self.get_or_create(destination)? = value;
                }
            }
            YamlChange::Unwrap => {
                let sequence = self.get_or_create(path)?;
                let items = sequence.make_sequence()?;
                if items.len() != 1 {
                    return None;
                }
                *sequence = items.remove(0);
            }
        }
        Some(())
    }

    /// Returns the items of a sequence, first converting a null to an empty sequence.
    fn make_sequence(&mut self) -> Option<&mut Vec<Self>> {
        if self.is_null() {
            *self = Self::block_sequence(Vec::new());
        }
        match self {
            Self::Sequence { items, .. } => Some(items),
            _ => None,
        }
    }

    fn child(&mut self, step: &YamlStep) -> Option<&mut Self> {
        match (self, step) {
            (Self::Mapping(fields), YamlStep::Key(key)) => {
                let field = fields.iter_mut().find(|field| field.key == *key)?;
                Some(&mut field.value)
            }
            (Self::Sequence { items, .. }, YamlStep::Index(index)) => items.get_mut(*index),
            _ => None,
        }
    }

    /// Returns the value at `path`, creating any missing entries along the path.
    fn get_or_create(&mut self, path: &[YamlStep]) -> Option<&mut Self> {
        let mut value = self;
        for step in path {
            if value.child(step).is_none() {
                value.add_null_child(step);
            }
            value = value.child(step)?;
        }
        Some(value)
    }

    /// Adds a null under a new key or as the last item, if this value can contain one.
    fn add_null_child(&mut self, step: &YamlStep) {
        if self.is_null() {
            *self = Self::NULL.nest_under(std::slice::from_ref(step));
            return;
        }
        match (self, step) {
            (Self::Mapping(fields), YamlStep::Key(key)) => fields.push(Field {
                key: key.clone(),
                value: Self::NULL,
            }),
            // The null is appended whatever the index. If that is not the next free one, the
            // caller's lookup still fails.
            (Self::Sequence { items, .. }, YamlStep::Index(_)) => items.push(Self::NULL),
            // A scalar, a key into a sequence, or an index into a mapping.
            _ => {}
        }
    }

    /// Removes the value at `path` and returns it, if there is one.
    fn remove(&mut self, path: &[YamlStep]) -> Option<Self> {
        let (last_step, parent_path) = path.split_last()?;
        let mut parent = self;
        for step in parent_path {
            parent = parent.child(step)?;
        }

        match (parent, last_step) {
            (Self::Mapping(fields), YamlStep::Key(key)) => {
                let position = fields.iter().position(|field| field.key == *key)?;
                Some(fields.remove(position).value)
            }
            (Self::Sequence { items, .. }, YamlStep::Index(index)) if *index < items.len() => {
                Some(items.remove(*index))
            }
            _ => None,
        }
    }
}

/// Compares values semantically. Key order and block or flow style are ignored, and quotes matter
/// only if they change the type, as with `1` and `"1"`.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        // `~`, `null` and an omitted value are the same, although their texts differ.
        if self.is_null() && other.is_null() {
            return true;
        }
        match (self, other) {
            (
                Self::Scalar { text, bare },
                Self::Scalar {
                    text: other_text,
                    bare: other_bare,
                },
            ) => text == other_text && (bare == other_bare || reads_as_string(text)),
            (Self::Sequence { items: left, .. }, Self::Sequence { items: right, .. }) => {
                left == right
            }
            (Self::Mapping(left), Self::Mapping(right)) => {
                left.len() == right.len() && sort_by_key(left) == sort_by_key(right)
            }
            _ => false,
        }
    }
}

/// Returns whether a scalar is a string even without quotes, in YAML 1.1 too.
pub(super) fn reads_as_string(text: &str) -> bool {
    if RESERVED_WORDS.contains(&text.to_lowercase().as_str()) {
        return false;
    }

    // YAML numbers include `+1`, `1_000`, `0x1F` and `0o17`.
    let digits = text.trim_start_matches(['+', '-']).replace('_', "");
    let is_number =
        digits.parse::<f64>().is_ok() || digits.starts_with("0x") || digits.starts_with("0o");
    !is_number
}

fn sort_by_key(fields: &[Field]) -> Vec<&Field> {
    let mut sorted: Vec<&Field> = fields.iter().collect();
    sorted.sort_by_key(|field| &field.key);
    sorted
}
