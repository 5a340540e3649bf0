//! The objects that a block's arguments name, which are its parents. Two blocks that are written alike are one object
//! only if their parents are: under one name, or under two names that a sound move joins.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};

use regraft_sdk::{Expr, ExpressionKind, Fix, Safety};

use super::Change;
use super::revision::{Item, Revision};
use crate::arguments::attributes;
use crate::refactoring::{Key, Step, Target};

/// How many parents of parents are followed, as a bound on the stack.
const DEEPEST: usize = 100;
const FOR_EACH: &str = "for_each";

/// An old block and its twin. `end` is where the `moved` blocks leave the old address.
#[derive(Clone)]
pub struct Rename {
    pub old: Item,
    pub end: Target,
    pub new: Item,
}

/// All renames of a root, by old address.
#[derive(Default)]
pub struct Renames {
    all: RefCell<HashMap<String, Rename>>,
    /// Whether an old and a new address are one object, for those that were asked about.
    verdicts: RefCell<HashMap<(Target, Target), bool>>,
    depth: Cell<usize>,
}

/// An expression as it is written, with its parents taken out.
#[derive(Default)]
struct Written {
    shape: String,
    parents: Vec<Target>,
    reads_each_value: bool,
}

impl Rename {
    pub fn new(old: &Item, end: &Target, new: &Item) -> Self {
        Self {
            old: old.clone(),
            end: end.clone(),
            new: new.clone(),
        }
    }
}

impl Renames {
    pub fn add(&self, rename: Rename) {
        self.all
            .borrow_mut()
            .insert(rename.old.name.clone(), rename);
    }
}

impl Change<'_> {
    /// The paths of the arguments that name another object than before. It needs no renames, so it serves to find them.
    pub(super) fn with_other_parents(&self, old: &Target, new: &Target) -> HashSet<String> {
        let now = written(self.now, new);
        let differs = |before: &Written, now: &Written| {
            before.shape == now.shape
                && before
                    .parents
                    .iter()
                    .zip(&now.parents)
                    .any(|(old, new)| self.are_two(old, new))
        };
        written(self.before, old)
            .into_iter()
            .filter(|(path, before)| now.get(path).is_some_and(|now| differs(before, now)))
            .map(|(path, _)| path)
            .collect()
    }

    /// Whether two blocks' arguments are written alike, and name the same objects.
    pub(super) fn has_same_parents(&self, old: &Target, new: &Target) -> bool {
        let (mut before, mut now) = (written(self.before, old), written(self.now, new));
        before.remove(FOR_EACH);
        now.remove(FOR_EACH);
        before.keys().eq(now.keys())
            && before
                .values()
                .zip(now.values())
                .all(|(old, new)| self.is_same(old, new))
    }

    /// Whether `for_each` is written alike and names the same objects, or no argument reads its values.
    pub(super) fn repeats_alike(&self, old: &Target, new: &Target) -> bool {
        let (before, now) = (written(self.before, old), written(self.now, new));
        match before.get(FOR_EACH).zip(now.get(FOR_EACH)) {
            Some((old, new)) if now.values().any(|argument| argument.reads_each_value) => {
                self.is_same(old, new)
            }
            _ => true,
        }
    }

    fn is_same(&self, old: &Written, new: &Written) -> bool {
        old.shape == new.shape
            && old
                .parents
                .iter()
                .zip(&new.parents)
                .all(|(old, new)| self.are_one(old, new))
    }

    /// Whether the old address keeps its name, or `moved` blocks take it to the new one.
    fn leads_to(&self, old: &Target, new: &Target) -> bool {
        let (old, new) = (self.before.every_instance(old), new.keyless());
        self.now
            .tree
            .trace(&old)
            .iter()
            .any(|trail| trail.at.keyless() == new)
    }

    /// Two resources or calls are known to be two if one revision has both.
    fn are_two(&self, old: &Target, new: &Target) -> bool {
        !self.leads_to(old, new) && (self.now.declares(old) || self.before.declares(new))
    }

    fn are_one(&self, old: &Target, new: &Target) -> bool {
        let Renames {
            verdicts, depth, ..
        } = &self.renames;
        let pair = (old.clone(), new.clone());
        if let Some(verdict) = verdicts.borrow().get(&pair) {
            return *verdict;
        }
        if depth.get() == DEEPEST {
            return false;
        }
        // Two calls may read each other's outputs. Such a cycle is no reason for doubt.
        verdicts.borrow_mut().insert(pair.clone(), true);
        depth.set(depth.get() + 1);
        let verdict = self.leads_to(old, new) || self.is_soundly_renamed(old, new);
        depth.set(depth.get() - 1);
        verdicts.borrow_mut().insert(pair, verdict);
        verdict
    }

    fn is_soundly_renamed(&self, old: &Target, new: &Target) -> bool {
        // A data source has no state, so it is what its arguments say.
        if old.is_data() {
            let is_declared =
                self.before.bodies.block(old).is_some() && self.now.bodies.block(new).is_some();
            let is_alike = || self.has_same_parents(old, new) && self.repeats_alike(old, new);
            return is_declared
                && new.is_data()
                && is_same_type(old.kind(), new.kind())
                && is_alike();
        }
        let rename = self.renames.all.borrow().get(&old.keyless()).cloned();
        let Some(rename) = rename.filter(|rename| rename.new.name == new.keyless()) else {
            return false;
        };
        let fix = self.carry(&rename.old, &rename.end, &rename.new, false);
        matches!(fix, Fix::Patch(patch) if patch.safety != Safety::Unsafe)
    }
}

fn is_same_type(old: &str, new: &str) -> bool {
    old == new || crate::successors::are_successive(old, new)
}

/// A block's arguments and its `for_each`, by dotted path.
fn written(revision: &Revision, target: &Target) -> BTreeMap<String, Written> {
    let Some(block) = revision.bodies.block(target) else {
        return BTreeMap::new();
    };
    let module = Target(
        target
            .parent()
            .0
            .into_iter()
            .map(|step| Step {
                key: Key::None,
                ..step
            })
            .collect(),
    );
    let mut arguments = attributes(&block);
    arguments.extend(
        block
            .attribute(FOR_EACH)
            .map(|attribute| (FOR_EACH.to_owned(), attribute)),
    );
    let read = |attribute| {
        let mut written = Written::default();
        match revision
            .tree
            .in_home(target, |home| home.written(&block, attribute))
            .flatten()
        {
            Some(expr) => written.add(&expr, &module),
            None => written.shape.clone_from(&attribute.source),
        }
        written
    };
    arguments
        .into_iter()
        .map(|(path, attribute)| (path, read(attribute)))
        .collect()
}

impl Written {
    fn add(&mut self, expr: &Expr, module: &Target) {
        if let Some(name) = object_named(expr) {
            self.shape.push('@');
            self.parents.push(Target(
                [
                    &module.0[..],
                    &[Step {
                        name,
                        key: Key::None,
                    }],
                ]
                .concat(),
            ));
            return;
        }
        self.reads_each_value |= expr.names() == ["each", "value"];
        self.shape += &format!("{:?}(", expr.kind);
        expr.children
            .iter()
            .for_each(|child| self.add(child, module));
        self.shape.push(')');
    }
}

/// The address, if the expression is just that of a resource, a data source or a call.
fn object_named(expr: &Expr) -> Option<String> {
    let mut part = expr;
    while let (ExpressionKind::Member(_), [operand]) = (&part.kind, &part.children[..]) {
        part = operand;
    }
    if !matches!(part.kind, ExpressionKind::Name(_)) {
        return None;
    }
    match expr.names()[..] {
        ["resource", kind, name] => Some(format!("{kind}.{name}")),
        ["data", kind, name] => Some(format!("data.{kind}.{name}")),
        [kind, name] if kind == "module" || kind.contains('_') => Some(format!("{kind}.{name}")),
        _ => None,
    }
}
