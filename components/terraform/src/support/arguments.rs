//! Evaluates a block's arguments, so that two blocks can be compared by value rather than by
//! source.
//!
//! For example, `name = "web"` and `name = local.name` are equal if that local is `"web"`.
//! `lost-state` uses this to recognize a renamed resource, and to pair old instances with new ones.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use regraft_sdk::address::AddressPattern;
use regraft_sdk::{Attribute, Block, Directory, Expr, ExpressionKind};

/// The arguments and nested blocks that do not affect which object a block manages.
const META_ARGUMENTS: [&str; 6] = [
    "count",
    "for_each",
    "depends_on",
    "lifecycle",
    "provisioner",
    "connection",
];

/// The evaluated arguments of one instance, by dotted path. Null arguments are omitted.
#[derive(Default)]
pub struct Arguments(BTreeMap<String, Argument>);

struct Argument {
    source: String,
    value: CanonicalValue,
}

/// A value in a form that can be compared.
pub struct CanonicalValue {
    /// The serialized value. Equal values have equal text.
    pub text: String,
    /// Whether part of the value could not be evaluated.
    pub has_unknowns: bool,
    /// Whether the value consists only of literals. A reference is not constant, but is not unknown
    /// either, because it can be compared by name.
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

    /// Returns whether part of any argument could not be evaluated. Ignores `provider` and
    /// `providers`, which are references to provider configurations and never have a value.
    pub fn has_unknowns(&self) -> bool {
        self.0.iter().any(|(path, argument)| {
            argument.value.has_unknowns && !matches!(path.as_str(), "provider" | "providers")
        })
    }

    /// Serializes the arguments into a string that is equal for instances with the same arguments.
    /// Uses the source text for values that could not be evaluated.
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
        self.similarity_with_fallback(other, &|_| false)
    }

    /// Compares the arguments of two instances, with a fallback for undecidable values.
    ///
    /// `differs` is called with the path of each such argument, and returns whether it is known to
    /// differ for another reason.
    pub fn similarity_with_fallback(
        &self,
        other: &Self,
        differs: &dyn Fn(&str) -> bool,
    ) -> Similarity {
        let mut equal_count = 0;
        let mut different_count = 0;
        let mut undecided_count = 0;
        for (path, our_argument) in &self.0 {
            let Some(their_argument) = other.0.get(path) else {
                different_count += 1;
                continue;
            };
            match our_argument.equals(their_argument) {
                Some(true) => equal_count += 1,
                Some(false) => different_count += 1,
                None if differs(path) => different_count += 1,
                None => undecided_count += 1,
            }
        }
        // An argument that only `other` sets is a difference too.
        for path in other.0.keys() {
            if !self.0.contains_key(path) {
                different_count += 1;
            }
        }

        if different_count > equal_count {
            Similarity::Different
        } else if different_count > 0 {
            Similarity::Close
        } else if undecided_count > 0 {
            Similarity::Unsure
        } else {
            Similarity::Same
        }
    }
}

impl Argument {
    /// Returns whether two arguments have the same value, or `None` if that is not statically
    /// known.
    fn equals(&self, other: &Self) -> Option<bool> {
        if self.value.has_unknowns || other.value.has_unknowns {
            // Identical source is taken as equal. Different source proves nothing.
            return (self.source == other.source).then_some(true);
        }
        if self.value.text == other.value.text {
            return Some(true);
        }
        // Only constants are known to differ. Two different references may evaluate to the same
        // value.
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

    /// Serializes `value` and its children onto the end of `self.text`.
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
            // Anything else, such as a call or an operation, is serialized by its kind.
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

/// Lists the arguments that determine which object a block manages: all except the meta-arguments.
/// Includes the arguments of nested blocks.
pub fn identifying_attributes(block: &Block) -> Vec<NestedAttribute<'_>> {
    let mut nested_attributes = Vec::new();
    collect_attributes(block, "", &mut nested_attributes);
    nested_attributes
}

fn collect_attributes<'b>(
    block: &'b Block,
    prefix: &str,
    nested_attributes: &mut Vec<NestedAttribute<'b>>,
) {
    let is_top_level = prefix.is_empty();
    for attribute in &block.attributes {
        if is_top_level && is_meta_argument(block, &attribute.name) {
            continue;
        }
        let path = format!("{prefix}{}", attribute.name);
        nested_attributes.push(NestedAttribute { path, attribute });
    }

    // Number the nested blocks of each kind separately: `ingress.0`, `ingress.1`, `egress.0`.
    let mut next_index: HashMap<&str, usize> = HashMap::new();
    for child in &block.children {
        if is_top_level && is_meta_argument(block, &child.kind) {
            continue;
        }
        let index = next_index.entry(&child.kind).or_default();
        collect_attributes(
            child,
            &format!("{prefix}{}.{index}.", child.kind),
            nested_attributes,
        );
        *index += 1;
    }
}

fn is_meta_argument(block: &Block, name: &str) -> bool {
    // A module call's `source` selects its code, and is not an input.
    META_ARGUMENTS.contains(&name) || (name == "source" && block.kind == "module")
}
