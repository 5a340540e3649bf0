//! A directory and all that it calls: what stands at an address, and where the `moved` blocks take one.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use regraft_sdk::{
    Directory, Expansion, Expr, ExpressionKind, InstanceKey, Inventory, Location, Lookup,
};

use super::blocks::{Blocks, Move};
use super::target::{Key, Step, Target, keyless};

/// Bounds the instances that are listed, and the steps that one address is followed for.
const MOST: usize = 20_000;

pub struct Tree<'d> {
    pub directory: &'d Directory,
    top: Rc<Module>,
    declared: RefCell<HashMap<Target, Result<Rc<Declared>, Missing>>>,
    inventory: OnceCell<Inventory>,
}

pub struct Module {
    /// Absent for the top.
    directory: Option<Directory>,
    pub blocks: Blocks,
    /// By the names and the last key of `from`.
    moves: BTreeMap<(String, Key), Vec<Rc<Move>>>,
    /// Both ends of every move.
    mentioned: HashSet<String>,
    removed: HashSet<String>,
    called: RefCell<HashMap<String, Option<Rc<Module>>>>,
}

pub struct Declared {
    pub location: Location,
    pub expansion: Expansion,
    pub repetition: Option<String>,
    /// In order, if they are constants.
    pub keys: Option<Vec<Key>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Missing {
    Undeclared,
    Unknown,
}

/// How an address meets the code. The number is the first step that does not.
pub enum Fit {
    Exists,
    /// That depends on values, or on code that was not read.
    Maybe,
    Undeclared(usize),
    /// The key is of the wrong kind, or is missing, or there should be none.
    WrongKind(usize, Rc<Declared>),
    /// The key is not among the block's.
    Absent(usize, Rc<Declared>),
}

/// One way that the `moved` blocks take an address.
#[derive(Clone)]
pub struct Trail {
    pub at: Target,
    pub moves: Vec<Rc<Move>>,
    /// How many of the first steps have keys that the last move wrote.
    pub written: usize,
    /// It holds only the instances, if there are any, that no move of single instances takes elsewhere.
    pub rest: bool,
}

impl Module {
    fn new(blocks: Blocks, directory: Option<Directory>) -> Self {
        let mut moves: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for moved in &blocks.moves {
            moves
                .entry((moved.from.keyless(), moved.from.key().clone()))
                .or_default()
                .push(moved.clone());
        }
        let mentioned = blocks
            .moves
            .iter()
            .flat_map(|it| [it.from.keyless(), it.to.keyless()])
            .collect();
        let removed = blocks.removals.iter().map(|it| it.from.keyless()).collect();
        Self {
            directory,
            blocks,
            moves,
            mentioned,
            removed,
            called: RefCell::default(),
        }
    }

    /// The moves that start from these names, and may start from this last key.
    fn moves_from(&self, steps: &[Step]) -> Vec<&Rc<Move>> {
        let (names, Some(last)) = (keyless(steps), steps.last()) else {
            return Vec::new();
        };
        let between = |low: &Key, high: &Key| {
            self.moves
                .range((names.clone(), low.clone())..=(names.clone(), high.clone()))
        };
        let ranges = match &last.key {
            key @ (Key::Number(_) | Key::Text(_)) => {
                vec![between(key, key), between(&Key::None, &Key::None)]
            }
            key => vec![between(&Key::None, key)],
        };
        ranges
            .into_iter()
            .flatten()
            .flat_map(|(_, moves)| moves)
            .collect()
    }
}

impl<'d> Tree<'d> {
    pub fn new(directory: &'d Directory) -> Self {
        let top = Rc::new(Module::new(Blocks::of(directory), None));
        Self {
            directory,
            top,
            declared: RefCell::default(),
            inventory: OnceCell::new(),
        }
    }

    pub fn inventory(&self) -> &Inventory {
        self.inventory.get_or_init(|| self.directory.inventory())
    }

    pub fn blocks(&self) -> &Blocks {
        &self.top.blocks
    }

    /// The top, and each local module that the steps before the last lead through.
    fn modules(&self, target: &Target) -> Vec<Rc<Module>> {
        let mut modules = vec![self.top.clone()];
        for name in target
            .0
            .iter()
            .take(target.len().saturating_sub(1))
            .map_while(Step::call)
        {
            let caller = modules[modules.len() - 1].clone();
            let open = || {
                let called = caller
                    .directory
                    .as_ref()
                    .unwrap_or(self.directory)
                    .called(name)?;
                Some(Rc::new(Module::new(Blocks::of(&called), Some(called))))
            };
            let Some(called) = caller
                .called
                .borrow_mut()
                .entry(name.to_owned())
                .or_insert_with(open)
                .clone()
            else {
                break;
            };
            modules.push(called);
        }
        modules
    }

    /// Runs `read` on the directory that declares the last step, if that is local.
    pub fn in_home<T>(&self, target: &Target, read: impl FnOnce(&Directory) -> T) -> Option<T> {
        let home = self
            .modules(target)
            .get(target.len().checked_sub(1)?)?
            .clone();
        Some(read(home.directory.as_ref().unwrap_or(self.directory)))
    }

    /// The block at the last step.
    pub fn declared(&self, target: &Target) -> Result<Rc<Declared>, Missing> {
        let target = target.with_key(Key::None);
        let lookup = |target: &Target| match self.directory.lookup(&target.address()) {
            Lookup::Declared(it) => {
                let key = |key| match key {
                    InstanceKey::Number(number) => Key::Number(number),
                    InstanceKey::Text(text) => Key::Text(text),
                    InstanceKey::Computed => Key::Any,
                };
                let keys = it.keys.map(|keys| keys.into_iter().map(key).collect());
                Ok(Rc::new(Declared {
                    location: it.location,
                    expansion: it.expansion,
                    repetition: it.repetition,
                    keys,
                }))
            }
            Lookup::Undeclared => Err(Missing::Undeclared),
            Lookup::Unknown => Err(Missing::Unknown),
        };
        self.declared
            .borrow_mut()
            .entry(target)
            .or_insert_with_key(lookup)
            .clone()
    }

    pub fn fit(&self, target: &Target) -> Fit {
        let mut fit = Fit::Exists;
        for (index, step) in target.0.iter().enumerate() {
            let declared = match self.declared(&target.upto(index + 1)) {
                Ok(declared) => declared,
                Err(Missing::Undeclared) => return Fit::Undeclared(index),
                Err(Missing::Unknown) => return Fit::Maybe,
            };
            match (&step.key, &declared.keys) {
                (key, _) if !key.suits(declared.expansion) => {
                    return Fit::WrongKind(index, declared);
                }
                (Key::None | Key::Any, _) => {}
                (key, Some(keys)) if key.is_exact() && keys.binary_search(key).is_err() => {
                    return Fit::Absent(index, declared);
                }
                (key, Some(_)) if key.is_exact() => {}
                _ => fit = Fit::Maybe,
            }
        }
        fit
    }

    /// The instances of an address, with the keys from step `first` on written out wherever they are constants.
    pub fn instances(&self, target: &Target, first: usize) -> Vec<Target> {
        let mut instances = vec![target.clone()];
        for index in (first..target.len()).filter(|index| !target.0[*index].key.is_exact()) {
            let expand = |instance: &Target| match self
                .declared(&instance.upto(index + 1))
                .ok()
                .and_then(|it| it.keys.clone())
            {
                Some(keys) => keys
                    .into_iter()
                    .map(|key| instance.keyed(index, key))
                    .collect(),
                None => vec![instance.clone()],
            };
            let longer: Vec<Target> = instances.iter().flat_map(expand).take(MOST + 1).collect();
            if longer.len() <= MOST {
                instances = longer;
            }
        }
        instances
    }

    /// What the `count` or `for_each` of the last step comes to.
    pub fn repetition(&self, target: &Target) -> Option<Expr> {
        let source = self.declared(target).ok()?.repetition.clone()?;
        self.directory
            .values_at(&target.with_key(Key::None).address(), &[source])
            .pop()
    }

    /// Whether the last step has a `count` that is 0 or 1 by a condition.
    pub fn is_switched(&self, target: &Target) -> bool {
        let is_bit = |branch: &Expr| matches!(Key::of_value(branch), Some(Key::Number(0 | 1)));
        self.repetition(target).is_some_and(|it| {
            it.kind == ExpressionKind::Conditional && it.children.iter().skip(1).all(is_bit)
        })
    }

    /// Whether a `removed` block names the address or a call above it.
    pub fn is_removed(&self, target: &Target) -> bool {
        self.modules(target)
            .iter()
            .enumerate()
            .any(|(depth, module)| {
                (depth + 1..=target.len())
                    .any(|end| module.removed.contains(&keyless(&target.0[depth..end])))
            })
    }

    /// Whether a `moved` block names the resource. That turns off the move that adding or dropping `count` implies.
    pub fn is_mentioned(&self, target: &Target) -> bool {
        let mut modules = self.modules(target).into_iter().enumerate();
        modules.any(|(depth, module)| module.mentioned.contains(&keyless(&target.0[depth..])))
    }

    /// Where an address ends up. With a key that is not exact, moves of single instances give several places.
    pub fn trace(&self, start: &Target) -> Vec<Trail> {
        let mut open = vec![Trail {
            at: start.clone(),
            moves: Vec::new(),
            written: 0,
            rest: false,
        }];
        let mut ends = Vec::new();
        let mut budget = MOST;
        while let Some(mut trail) = open.pop() {
            let (next, taken) = if budget > 0 {
                self.next(&trail)
            } else {
                (Vec::new(), false)
            };
            budget = budget.saturating_sub(next.len());
            trail.rest |= !next.is_empty();
            ends.extend((!taken).then_some(trail));
            open.extend(next.into_iter().rev());
        }
        ends
    }

    /// The trails one move further, and whether one of them takes all of it. The narrowest move goes first.
    fn next(&self, trail: &Trail) -> (Vec<Trail>, bool) {
        let steps = &trail.at.0;
        let modules = self.modules(&trail.at);
        let moving: Vec<_> = modules
            .iter()
            .enumerate()
            .filter(|(_, it)| !it.moves.is_empty())
            .collect();
        let mut next = Vec::new();
        for end in (1..=steps.len()).rev() {
            for &(depth, module) in moving.iter().rev().filter(|(depth, _)| *depth < end) {
                let candidates = module.moves_from(&steps[depth..end]);
                for moved in candidates
                    .into_iter()
                    .filter(|moved| !trail.moves.iter().any(|it| Rc::ptr_eq(it, moved)))
                {
                    let Some((to, sure)) = moved.apply(&steps[depth..]) else {
                        continue;
                    };
                    next.push(Trail {
                        at: Target([&steps[..depth], &to.0].concat()),
                        moves: [&trail.moves[..], std::slice::from_ref(moved)].concat(),
                        written: depth + moved.to.len() - usize::from(moved.is_whole()),
                        rest: sure && (trail.rest || !next.is_empty()),
                    });
                    if sure {
                        return (next, true);
                    }
                }
            }
        }
        (next, false)
    }
}

impl Declared {
    /// Why a key does not fit this block, as a clause that follows its name.
    pub fn objection(&self, key: &Key) -> String {
        match (self.expansion, key) {
            (Expansion::Single, _) => "has no `count` or `for_each`, so it takes no key".to_owned(),
            (Expansion::Count, Key::None) => "has `count`, so it needs an index".to_owned(),
            (Expansion::ForEach, Key::None) => "has `for_each`, so it needs a key".to_owned(),
            (Expansion::Count, Key::Text(_) | Key::AnyText) => {
                "has `count`, so its keys are numbers".to_owned()
            }
            (Expansion::ForEach, Key::Number(_) | Key::AnyNumber) => {
                "has `for_each`, so its keys are strings".to_owned()
            }
            _ => match self.keys.as_deref().unwrap_or_default() {
                [] => "has no instances".to_owned(),
                keys => {
                    let shown: Vec<String> = keys.iter().take(5).map(Key::to_string).collect();
                    format!(
                        "has no instance {key}, only {}{}",
                        shown.join(", "),
                        if keys.len() > 5 { " and more" } else { "" }
                    )
                }
            },
        }
    }

    /// The key that was meant, where the block leaves only one reading.
    pub fn meant(&self, key: &Key) -> Option<Key> {
        let converted = match (self.expansion, key) {
            (Expansion::Single, Key::Number(0)) => return Some(Key::None),
            (Expansion::Count, Key::Text(text)) => Key::Number(text.parse().ok()?),
            (Expansion::ForEach, Key::Number(number)) => Key::Text(number.to_string()),
            (_, Key::None) => {
                return self
                    .keys
                    .as_ref()
                    .filter(|keys| keys.len() == 1)?
                    .first()
                    .cloned();
            }
            _ => return None,
        };
        self.keys
            .as_ref()?
            .contains(&converted)
            .then_some(converted)
    }
}
