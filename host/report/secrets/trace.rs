//! Goes from a secret expression to the literals in it, and notes the variables, locals and outputs that it reads.

use super::Source;
use super::marks::Marks;
use crate::syntax::{Expr, Kind, Step};

/// The way to the secret part of a value. `None` is any key, and no keys are the whole value.
pub type Keys = Vec<Option<String>>;

/// Functions whose result has the keys of their arguments.
const KEEP_KEYS: [&str; 12] = [
    "coalesce",
    "compact",
    "concat",
    "merge",
    "nonsensitive",
    "object",
    "optional",
    "sensitive",
    "tolist",
    "tomap",
    "toset",
    "try",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol<'a> {
    Variable(&'a str),
    Local(&'a str),
    Output(&'a str),
    /// A `module` block. The first key, or the second if it has instances, is an output.
    Call(&'a str),
}

/// A secret part of something that is declared elsewhere.
pub struct Wanted<'a> {
    pub scope: &'a str,
    pub symbol: Symbol<'a>,
    pub keys: Keys,
}

/// A name that stands for each element of a collection.
#[derive(Clone, Copy)]
pub struct Binding<'a> {
    pub name: &'a str,
    pub collection: &'a Expr,
    /// `each` and a dynamic block's iterator have the element under `value`. In a `for`, the name is the element.
    pub is_pair: bool,
}

pub struct Tracer<'a> {
    pub source: Source<'a>,
    /// From the outermost in.
    pub bindings: Vec<Binding<'a>>,
    pub marks: Marks,
    pub wanted: Vec<Wanted<'a>>,
    /// Collections that were traced whole. Nested `for` expressions would reach one again and again.
    traced: Vec<&'a Expr>,
}

impl<'a> Tracer<'a> {
    pub fn new(source: Source<'a>) -> Self {
        Self {
            source,
            bindings: Vec::new(),
            marks: Marks::default(),
            wanted: Vec::new(),
            traced: Vec::new(),
        }
    }

    /// Takes the part of `expr` that `keys` lead to as secret.
    pub fn trace(&mut self, expr: &'a Expr, keys: &[Option<String>]) {
        match expr.kind() {
            Kind::Null | Kind::Bool(_) => {}
            Kind::Number(_) | Kind::String(_) => self.marks.literal(self.source, expr),
            Kind::Template(parts) | Kind::Opaque(parts) => {
                self.marks.literal(self.source, expr);
                for part in parts.iter().filter(|part| part.as_str().is_none()) {
                    self.trace(part, &[]);
                }
            }
            Kind::Object(entries) => self.object(entries, keys),
            Kind::Tuple(items) => {
                for item in items {
                    self.trace(item, in_element(keys));
                }
            }
            Kind::Name(name, _) => self.reference(name, &[], keys),
            Kind::Traversal(base, steps) => match base.kind() {
                Kind::Name(name, _) => self.reference(name, steps, keys),
                _ => self.trace(base, &joined(steps, keys)),
            },
            Kind::Call { name, args, .. } => self.call(name, args, keys),
            Kind::Conditional(_, yes, no) => {
                self.trace(yes, keys);
                self.trace(no, keys);
            }
            Kind::For(each) => {
                let inner = if each.key.is_some() {
                    keys.get(1..).unwrap_or_default()
                } else {
                    in_element(keys)
                };
                self.bindings.push(Binding {
                    name: &each.value_name,
                    collection: &each.collection,
                    is_pair: false,
                });
                self.trace(&each.value, inner);
                self.bindings.pop();
            }
            Kind::Unary(..) | Kind::Binary(..) => expr
                .kind()
                .each_child(&mut |operand| self.trace(operand, &[])),
        }
    }

    fn object(&mut self, entries: &'a [(Expr, Expr)], keys: &[Option<String>]) {
        let (wanted, rest) = keys.split_first().unwrap_or((&None, &[]));
        for (key, value) in entries {
            let is_another = wanted
                .as_ref()
                .zip(key.scalar_text())
                .is_some_and(|(wanted, key)| *wanted != key);
            if !is_another {
                self.trace(value, rest);
            }
        }
    }

    fn call(&mut self, function: &str, args: &'a [Expr], keys: &[Option<String>]) {
        if let ("lookup", [map, key, defaults @ ..]) = (function, args) {
            self.trace(map, &[&[key.scalar_text()], keys].concat());
            for default in defaults {
                self.trace(default, keys);
            }
            return;
        }

        // In a type constraint, the defaults lie where their attributes will.
        if let ("list" | "map" | "set", [element]) = (function, args) {
            return self.trace(
                element,
                if function == "map" {
                    keys.get(1..).unwrap_or_default()
                } else {
                    in_element(keys)
                },
            );
        }

        let keys = if KEEP_KEYS.contains(&function) {
            keys
        } else {
            &[]
        };
        // The name of a file is no secret, whatever the file holds.
        let reads_a_file = function.starts_with("file") || function == "templatefile";
        for argument in args.iter().skip(usize::from(reads_a_file)) {
            self.trace(argument, keys);
        }
    }

    fn reference(&mut self, first: &str, steps: &'a [Step], keys: &[Option<String>]) {
        if let Some(depth) = self
            .bindings
            .iter()
            .rposition(|iterator| iterator.name == first)
        {
            return self.element(depth, steps, keys);
        }

        let Some((Step::Attr(name, _), rest)) = steps.split_first() else {
            return;
        };
        let symbol = match first {
            "var" => Symbol::Variable(name),
            "local" => Symbol::Local(name),
            "module" => Symbol::Call(name),
            // What a resource holds is secret only if its own schema says so.
            _ => return,
        };
        self.wanted.push(Wanted {
            scope: self.source.scope,
            symbol,
            keys: joined(rest, keys),
        });
    }

    /// Follows an iterator to its collection, in which only the iterators around it are bound.
    fn element(&mut self, depth: usize, steps: &[Step], keys: &[Option<String>]) {
        let Binding {
            collection,
            is_pair,
            ..
        } = self.bindings[depth];
        let steps = match steps.split_first() {
            Some((first, _)) if is_pair && first.name() == Some("key") => return,
            Some((_, rest)) if is_pair => rest,
            _ => steps,
        };

        // Only a plain reference or a literal is traced in part, which bounds the work.
        let mut keys = [vec![None], joined(steps, keys)].concat();
        if collection.any(&mut |inner| matches!(inner.kind(), Kind::For(_))) || depth > 1 {
            if self
                .traced
                .iter()
                .any(|traced| std::ptr::eq(*traced, collection))
            {
                return;
            }
            self.traced.push(collection);
            keys.clear();
        }

        let inner = self.bindings.split_off(depth);
        self.trace(collection, &keys);
        self.bindings.extend(inner);
    }
}

fn joined(steps: &[Step], keys: &[Option<String>]) -> Keys {
    steps
        .iter()
        .map(Step::key)
        .chain(keys.iter().cloned())
        .collect()
}

/// The keys within each element of a list. A schema's path has no key for the index, so a name passes through.
fn in_element(keys: &[Option<String>]) -> &[Option<String>] {
    match keys.split_first() {
        Some((None, rest)) => rest,
        Some((Some(index), rest)) if index.parse::<usize>().is_ok() => rest,
        _ => keys,
    }
}
