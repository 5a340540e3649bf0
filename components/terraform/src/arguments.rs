//! What a block's arguments come to, so that two blocks can be compared however they are written.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::rc::Rc;

use regraft_sdk::{Attribute, Block, Expr, ExpressionKind};

use crate::refactoring::{Target, Tree};

/// They say nothing of which object it is.
const META: [&str; 7] = [
    "count",
    "for_each",
    "depends_on",
    "lifecycle",
    "provisioner",
    "connection",
    "source",
];

/// The resource and module blocks of a tree, read when they are first asked for.
pub struct Bodies<'t> {
    tree: &'t Tree<'t>,
    /// By the calls above, then by the last step.
    blocks: RefCell<HashMap<String, HashMap<String, Rc<Block>>>>,
}

/// By dotted path.
#[derive(Default)]
pub struct Arguments(BTreeMap<String, Argument>);

struct Argument {
    source: String,
    /// A text that is equal for equal values.
    value: String,
    is_constant: bool,
    /// Part of it could not be worked out.
    has_gaps: bool,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Likeness {
    /// Most arguments differ.
    Different,
    /// Some differ.
    Close,
    /// None is known to differ, but some cannot be compared.
    Unsure,
    Same,
}

impl<'t> Bodies<'t> {
    pub fn new(tree: &'t Tree<'t>) -> Self {
        Self {
            tree,
            blocks: RefCell::default(),
        }
    }

    pub fn block(&self, target: &Target) -> Option<Rc<Block>> {
        let read = || {
            let blocks = self.tree.in_home(target, |home| {
                home.find(&["resource", "data", "module"], None)
            });
            let name = |it: &Block| {
                if it.kind == "module" {
                    format!("module.{}", it.label(0))
                } else {
                    it.address()
                }
            };
            blocks
                .into_iter()
                .flatten()
                .map(|block| (name(&block), Rc::new(block)))
                .collect()
        };
        self.blocks
            .borrow_mut()
            .entry(target.parent().keyless())
            .or_insert_with(read)
            .get(&target.0.last()?.name)
            .cloned()
    }

    pub fn arguments(&self, instance: &Target) -> Arguments {
        let Some(block) = self.block(instance) else {
            return Arguments::default();
        };
        let (paths, sources): (Vec<String>, Vec<String>) = attributes(&block)
            .into_iter()
            .map(|(path, attribute)| (path, attribute.source.clone()))
            .unzip();
        let values = self.tree.directory.values_at(&instance.address(), &sources);
        let set = paths
            .into_iter()
            .zip(sources)
            .zip(values)
            .filter(|(_, value)| !value.is_null());
        Arguments(
            set.map(|((path, source), value)| (path, Argument::new(source, &value)))
                .collect(),
        )
    }
}

/// The arguments that say which object a block is, by dotted path.
pub fn attributes(block: &Block) -> Vec<(String, &Attribute)> {
    let mut written = Vec::new();
    flatten(block, "", &mut written);
    written
}

fn flatten<'b>(block: &'b Block, prefix: &str, written: &mut Vec<(String, &'b Attribute)>) {
    let counts = |name: &str| {
        !prefix.is_empty() || !META.contains(&name) || (name == "source" && block.kind != "module")
    };
    let attributes = block.attributes.iter().filter(|it| counts(&it.name));
    written.extend(attributes.map(|it| (format!("{prefix}{}", it.name), it)));
    let mut seen: HashMap<&str, usize> = HashMap::new();
    for child in block.children.iter().filter(|child| counts(&child.kind)) {
        let index = seen
            .entry(&child.kind)
            .and_modify(|index| *index += 1)
            .or_default();
        flatten(child, &format!("{prefix}{}.{index}.", child.kind), written);
    }
}

impl Argument {
    fn new(source: String, value: &Expr) -> Self {
        let mut argument = Self {
            source,
            value: String::new(),
            is_constant: true,
            has_gaps: false,
        };
        argument.add(value);
        argument
    }

    fn add(&mut self, value: &Expr) {
        // The engines convert between strings, numbers and booleans.
        let _ = match &value.kind {
            ExpressionKind::Text(text) => write!(self.value, "{text:?}"),
            ExpressionKind::Number(number) => write!(self.value, "\"{number}\""),
            ExpressionKind::Boolean(flag) => write!(self.value, "\"{flag}\""),
            ExpressionKind::Null => write!(self.value, "null"),
            ExpressionKind::Sequence => write!(self.value, "list"),
            ExpressionKind::Object => write!(self.value, "map"),
            other => {
                self.is_constant = false;
                self.has_gaps |= *other == ExpressionKind::Unknown;
                match other {
                    ExpressionKind::Name(name) => {
                        write!(self.value, "{}", name.split('#').next().unwrap_or(name))
                    }
                    other => write!(self.value, "{other:?}"),
                }
            }
        };
        self.value.push('(');
        value.children.iter().for_each(|child| self.add(child));
        self.value.push(')');
    }

    /// Nothing if the files cannot tell.
    fn equals(&self, other: &Self) -> Option<bool> {
        match self.has_gaps || other.has_gaps {
            true => (self.source == other.source).then_some(true),
            false if self.value == other.value => Some(true),
            false => (self.is_constant && other.is_constant).then_some(false),
        }
    }
}

impl Arguments {
    pub fn has_gaps(&self) -> bool {
        self.0
            .iter()
            .any(|(path, argument)| argument.has_gaps && !path.starts_with("provider"))
    }

    /// Equal for arguments that are the same.
    pub fn fingerprint(&self) -> String {
        let each = self.0.iter().map(|(path, it)| {
            format!(
                "{path}={};",
                if it.has_gaps { &it.source } else { &it.value }
            )
        });
        each.collect()
    }

    pub fn likeness(&self, other: &Self) -> Likeness {
        self.likeness_given(other, &|_| false)
    }

    /// `differs` tells of a path whose values cannot be compared whether they are known to differ all the same.
    pub fn likeness_given(&self, other: &Self, differs: &dyn Fn(&str) -> bool) -> Likeness {
        let ours = self.0.iter().map(|(path, ours)| match other.0.get(path) {
            Some(theirs) => ours
                .equals(theirs)
                .or_else(|| differs(path).then_some(false)),
            None => Some(false),
        });
        let only_theirs = other
            .0
            .keys()
            .filter(|path| !self.0.contains_key(*path))
            .map(|_| Some(false));
        let verdicts: Vec<Option<bool>> = ours.chain(only_theirs).collect();
        let count = |wanted: Option<bool>| {
            verdicts
                .iter()
                .filter(|verdict| **verdict == wanted)
                .count()
        };
        match (count(Some(false)), count(None)) {
            (0, 0) => Likeness::Same,
            (0, _) => Likeness::Unsure,
            (differing, _) if differing <= count(Some(true)) => Likeness::Close,
            _ => Likeness::Different,
        }
    }
}

/// Equal for equal values.
pub fn text_of(value: &Expr) -> String {
    Argument::new(String::new(), value).value
}

/// Whether part of a value could not be worked out.
pub fn has_gaps(value: &Expr) -> bool {
    Argument::new(String::new(), value).has_gaps
}
