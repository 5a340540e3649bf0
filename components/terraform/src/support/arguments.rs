//! The values of a block's arguments, so that two blocks can be compared however they are written.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use regraft_sdk::address::AddressPattern;
use regraft_sdk::{Attribute, Block, Directory, Expr, ExpressionKind};

/// The arguments and nested blocks that say nothing about which object a block manages.
const META_ARGUMENTS: [&str; 6] = [
    "count",
    "for_each",
    "depends_on",
    "lifecycle",
    "provisioner",
    "connection",
];

/// The evaluated arguments of one instance, by dotted path. Those that are null are left out.
#[derive(Default)]
pub struct Arguments(BTreeMap<String, Argument>);

struct Argument {
    source: String,
    value: CanonicalValue,
}

/// A value in a form that can be compared.
pub struct CanonicalValue {
    /// A text that is equal for equal values.
    pub text: String,
    /// Whether part of the value could not be evaluated.
    pub has_unknowns: bool,
    is_constant: bool,
}

/// How well the arguments of two blocks agree, from the worst to the best.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Similarity {
    /// More arguments differ than agree.
    Different,
    /// Some differ, but at least as many agree.
    Close,
    /// None is known to differ, but some cannot be compared.
    Unsure,
    Same,
}

/// An argument of a block, or of a block nested in it.
pub struct NestedAttribute<'b> {
    /// A dotted path such as `ingress.0.port`.
    pub path: String,
    pub attribute: &'b Attribute,
}

impl Arguments {
    /// Evaluates the identifying arguments of `block` for one of its instances.
    pub(super) fn evaluate(root: &Directory, block: &Block, instance: &AddressPattern) -> Self {
        let attributes = identifying_attributes(block);
        let sources: Vec<String> = attributes
            .iter()
            .map(|nested| nested.attribute.source.clone())
            .collect();
        let values = root.values_at(&instance.to_address(), &sources);

        let mut arguments = BTreeMap::new();
        for ((nested, source), value) in attributes.into_iter().zip(sources).zip(values) {
            if !value.is_null() {
                let value = CanonicalValue::new(&value);
                arguments.insert(nested.path, Argument { source, value });
            }
        }
        Self(arguments)
    }

    /// Returns whether part of any argument could not be evaluated. Providers do not count.
    pub fn has_unknowns(&self) -> bool {
        self.0
            .iter()
            .any(|(path, argument)| argument.value.has_unknowns && !path.starts_with("provider"))
    }

    /// Returns a text that is equal for instances whose arguments are the same.
    pub fn fingerprint(&self) -> String {
        let mut fingerprint = String::new();
        for (path, Argument { source, value }) in &self.0 {
            let text = if value.has_unknowns {
                source
            } else {
                &value.text
            };
            fingerprint += &format!("{path}={text};");
        }
        fingerprint
    }

    /// Compares the arguments of two instances by their values.
    pub fn similarity(&self, other: &Self) -> Similarity {
        self.similarity_given(other, &|_| false)
    }

    /// Compares the arguments of two instances. Where their values cannot tell, `differs` is asked
    /// whether the arguments at that path are known to differ for another reason.
    pub fn similarity_given(&self, other: &Self, differs: &dyn Fn(&str) -> bool) -> Similarity {
        let mut equal = 0;
        let mut different = 0;
        let mut undecided = 0;
        for (path, ours) in &self.0 {
            let Some(theirs) = other.0.get(path) else {
                different += 1;
                continue;
            };
            match ours.equals(theirs) {
                Some(true) => equal += 1,
                Some(false) => different += 1,
                None if differs(path) => different += 1,
                None => undecided += 1,
            }
        }
        for path in other.0.keys() {
            if !self.0.contains_key(path) {
                different += 1;
            }
        }

        if different > equal {
            Similarity::Different
        } else if different > 0 {
            Similarity::Close
        } else if undecided > 0 {
            Similarity::Unsure
        } else {
            Similarity::Same
        }
    }
}

impl Argument {
    /// Returns whether two arguments have the same value. Returns `None` if the code cannot tell.
    fn equals(&self, other: &Self) -> Option<bool> {
        if self.value.has_unknowns || other.value.has_unknowns {
            return (self.source == other.source).then_some(true);
        }
        if self.value.text == other.value.text {
            return Some(true);
        }
        // Two different references may still give the same value.
        (self.value.is_constant && other.value.is_constant).then_some(false)
    }
}

impl CanonicalValue {
    pub fn new(value: &Expr) -> Self {
        let mut canonical = Self {
            text: String::new(),
            has_unknowns: false,
            is_constant: true,
        };
        canonical.append(value);
        canonical
    }

    fn append(&mut self, value: &Expr) {
        // Strings, numbers and booleans are all quoted, since the engines convert between them.
        // Writing to a string cannot fail.
        let _ = match &value.kind {
            ExpressionKind::Text(text) => write!(self.text, "{text:?}"),
            ExpressionKind::Number(number) => write!(self.text, "\"{number}\""),
            ExpressionKind::Boolean(flag) => write!(self.text, "\"{flag}\""),
            ExpressionKind::Null => write!(self.text, "null"),
            ExpressionKind::Sequence => write!(self.text, "list"),
            ExpressionKind::Object => write!(self.text, "map"),
            ExpressionKind::Name(_) => {
                self.is_constant = false;
                write!(self.text, "{}", value.comparable_name().unwrap_or_default())
            }
            other => {
                self.is_constant = false;
                self.has_unknowns |= *other == ExpressionKind::Unknown;
                write!(self.text, "{other:?}")
            }
        };

        self.text.push('(');
        for child in &value.children {
            self.append(child);
        }
        self.text.push(')');
    }
}

/// Lists the arguments that say which object a block manages, those of nested blocks included.
pub fn identifying_attributes(block: &Block) -> Vec<NestedAttribute<'_>> {
    let mut found = Vec::new();
    collect_attributes(block, "", &mut found);
    found
}

fn collect_attributes<'b>(block: &'b Block, prefix: &str, found: &mut Vec<NestedAttribute<'b>>) {
    let is_top_level = prefix.is_empty();
    for attribute in &block.attributes {
        if is_top_level && is_meta_argument(block, &attribute.name) {
            continue;
        }
        let path = format!("{prefix}{}", attribute.name);
        found.push(NestedAttribute { path, attribute });
    }

    let mut next_index: HashMap<&str, usize> = HashMap::new();
    for child in &block.children {
        if is_top_level && is_meta_argument(block, &child.kind) {
            continue;
        }
        let index = next_index.entry(&child.kind).or_default();
        collect_attributes(child, &format!("{prefix}{}.{index}.", child.kind), found);
        *index += 1;
    }
}

fn is_meta_argument(block: &Block, name: &str) -> bool {
    META_ARGUMENTS.contains(&name) || (name == "source" && block.kind == "module")
}
