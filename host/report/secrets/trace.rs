//! Traces a secret expression within one file. The literals in it are recorded, and the variables,
//! locals and outputs that it reads are queued for `flow` to follow.
//!
//! Often only a part of a value is secret, and a list of keys leads to it. If `local.db.password`
//! is secret, then the definition of `local.db` is traced with the key `password`, and its `host`
//! stays readable. An empty list of keys means the whole value.

use super::ScannedFile;
use super::literals::SecretLiterals;
use crate::syntax::{Block, Expr, ExprKind, For, TraversalStep};

/// One step into a value: an attribute name or an index. `None` is a wildcard.
pub(super) type Key = Option<String>;

/// The functions whose result has the same structure as their arguments, so that keys pass through.
const KEY_PRESERVING_FUNCTIONS: [&str; 12] = [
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

/// Something that an expression can read by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Symbol<'a> {
    Variable(&'a str),
    Local(&'a str),
    Output(&'a str),
    /// A `module` block. The first key is an output name, preceded by an instance key if the block
    /// has `count` or `for_each`.
    Call(&'a str),
}

/// A secret part of a symbol, whose definition may be in another file.
pub(super) struct SecretSymbol<'a> {
    pub scope: &'a str,
    pub symbol: Symbol<'a>,
    pub keys: Vec<Key>,
}

/// An iterator variable, such as `each` or the `x` in `for x in ...`, with its collection.
#[derive(Clone, Copy)]
struct Binding<'a> {
    name: &'a str,
    collection: &'a Expr,
    /// Whether the name has a `key` and a `value`, as `each` and a dynamic block's iterator do. In
    /// a `for` expression, the name is the element itself.
    is_pair: bool,
}

/// Collects the secret literals and symbols that expressions in one file depend on.
pub(super) struct Tracer<'a> {
    pub file: ScannedFile<'a>,
    /// The secret literals that were found.
    pub literals: SecretLiterals,
    /// The secret symbols that were found, which are still to be followed.
    pub symbols: Vec<SecretSymbol<'a>>,
    /// The iterators in scope, from the outermost in.
    bindings: Vec<Binding<'a>>,
    /// The collections that were already traced in full. This prevents exponential work on nested
    /// `for` expressions.
    traced_collections: Vec<&'a Expr>,
}

impl<'a> Tracer<'a> {
    pub fn new(file: ScannedFile<'a>) -> Self {
        Self {
            file,
            literals: SecretLiterals::default(),
            symbols: Vec::new(),
            bindings: Vec::new(),
            traced_collections: Vec::new(),
        }
    }

    /// Marks the whole value of an expression as secret.
    pub fn trace_whole(&mut self, expr: &'a Expr) {
        self.trace(expr, &[]);
    }

    /// Marks the part of an expression's value that `keys` select as secret.
    ///
    /// With the key `pin`, this records `"1234"` but not `"db"`:
    ///
    /// ```hcl
    /// { host = "db", pin = "1234" }
    /// ```
    pub fn trace(&mut self, expr: &'a Expr, keys: &[Key]) {
        match expr.kind() {
            ExprKind::Null | ExprKind::Bool(_) => {}
            ExprKind::Number(_) | ExprKind::String(_) => self.literals.add_literal(self.file, expr),
            ExprKind::Template(parts) | ExprKind::Opaque(parts) => {
                self.literals.add_literal(self.file, expr);
                for part in parts {
                    self.trace_interpolation(part);
                }
            }
            ExprKind::Object(entries) => self.trace_object(entries, keys),
            ExprKind::Tuple(items) => {
                for item in items {
                    self.trace(item, keys_in_element(keys));
                }
            }
            // A bare name matters only if it is an iterator, such as the `x` of `for x in ...`.
            ExprKind::Name(name, _) => self.trace_reference(name, &[], keys),
            ExprKind::Traversal(base, steps) => match base.kind() {
                ExprKind::Name(name, _) => self.trace_reference(name, steps, keys),
                _ => self.trace(base, &prepend_steps(steps, keys)),
            },
            ExprKind::Call { name, args, .. } => self.trace_call(name, args, keys),
            // The condition only chooses a branch, and is no part of the value.
            ExprKind::Conditional(_, if_true, if_false) => {
                self.trace(if_true, keys);
                self.trace(if_false, keys);
            }
            ExprKind::For(comprehension) => self.trace_for(comprehension, keys),
            ExprKind::Unary(..) | ExprKind::Binary(..) => {
                let operation = expr.kind();
                operation.for_each_child(&mut |operand| self.trace_whole(operand));
            }
        }
    }

    /// Traces a part of a template, unless it is plain text.
    pub fn trace_interpolation(&mut self, part: &'a Expr) {
        if part.as_str().is_none() {
            self.trace_whole(part);
        }
    }

    /// Runs `work` with the block's iterator in scope, if the block has `for_each`.
    pub fn with_iterator_of(&mut self, block: &'a Block, work: &mut dyn FnMut(&mut Self)) {
        let Some(collection) = block.body.value("for_each") else {
            work(self);
            return;
        };

        self.bindings.push(Binding {
            name: iterator_name(block),
            collection,
            is_pair: true,
        });
        work(self);
        self.bindings.pop();
    }

    /// Traces the entry that the first key names, and each entry whose key is computed.
    fn trace_object(&mut self, entries: &'a [(Expr, Expr)], keys: &[Key]) {
        // With no key left, `first_key` is the wildcard `None`, which matches every entry.
        let (first_key, keys_within) = keys.split_first().unwrap_or((&None, &[]));

        for (key, value) in entries {
            if let Some(wanted) = first_key
                && let Some(name) = key.scalar_text()
                && name != *wanted
            {
                continue;
            }
            self.trace(value, keys_within);
        }
    }

    /// Traces the value expression of a `for`, with its iterator variable in scope.
    fn trace_for(&mut self, comprehension: &'a For, keys: &[Key]) {
        // Only the map form, `{ for x in xs : key => value }`, has a key expression.
        let makes_map = comprehension.key.is_some();
        let keys_within = if makes_map {
            keys_in_map_value(keys)
        } else {
            keys_in_element(keys)
        };

        self.bindings.push(Binding {
            name: &comprehension.value_name,
            collection: &comprehension.collection,
            is_pair: false,
        });
        self.trace(&comprehension.value, keys_within);
        self.bindings.pop();
    }

    /// Traces the arguments of a function call that can end up in the selected part of its result.
    fn trace_call(&mut self, function: &str, args: &'a [Expr], keys: &[Key]) {
        match (function, args) {
            // `lookup(map, key, default)` evaluates to `map[key]` or to the default.
            ("lookup", [map, key, defaults @ ..]) => {
                let mut keys_in_map = vec![key.scalar_text()];
                keys_in_map.extend_from_slice(keys);
                self.trace(map, &keys_in_map);
                self.trace_each(defaults, keys);
            }

            // These are type constraints. Step into the element type, which may contain `optional`
            // defaults.
            ("map", [element]) => self.trace(element, keys_in_map_value(keys)),
            ("list" | "set", [element]) => self.trace(element, keys_in_element(keys)),

            // Skip the first argument: a file's path is not secret, even if its content is.
            (_, [_, rest @ ..]) if reads_a_file(function) => self.trace_each(rest, &[]),

            _ if KEY_PRESERVING_FUNCTIONS.contains(&function) => self.trace_each(args, keys),
            _ => self.trace_each(args, &[]),
        }
    }

    fn trace_each(&mut self, exprs: &'a [Expr], keys: &[Key]) {
        for expr in exprs {
            self.trace(expr, keys);
        }
    }

    /// Traces a reference that starts with the name `root`, such as `var` or an iterator.
    fn trace_reference(&mut self, root: &str, steps: &'a [TraversalStep], keys: &[Key]) {
        // Search from the end, since an inner iterator shadows an outer one of the same name.
        if let Some(depth) = self
            .bindings
            .iter()
            .rposition(|binding| binding.name == root)
        {
            self.trace_iterator(depth, steps, keys);
            return;
        }

        let [TraversalStep::Attr(name, _), rest @ ..] = steps else {
            return;
        };
        let symbol = match root {
            "var" => Symbol::Variable(name),
            "local" => Symbol::Local(name),
            "module" => Symbol::Call(name),
            // Do not follow resource attributes. They are secret only if their own schema marks
            // them.
            _ => return,
        };

        self.symbols.push(SecretSymbol {
            scope: self.file.scope,
            symbol,
            keys: prepend_steps(rest, keys),
        });
    }

    /// Follows the iterator at this index of `bindings` to its collection.
    fn trace_iterator(&mut self, depth: usize, mut steps: &[TraversalStep], keys: &[Key]) {
        let binding = self.bindings[depth];
        let collection = binding.collection;
        // For `each` and dynamic iterators, `.key` is not secret, and `.value` is the element
        // itself.
        if binding.is_pair
            && let [first, rest @ ..] = steps
        {
            if first.name() == Some("key") {
                return;
            }
            steps = rest;
        }

        // To bound the work, trace a collection in full and only once if it contains a `for` or is
        // deeply nested. Otherwise trace just the selected part of each element.
        let mut keys_in_collection = Vec::new();
        if has_for_expression(collection) || depth > 1 {
            if self
                .traced_collections
                .iter()
                .any(|traced| std::ptr::eq(*traced, collection))
            {
                return;
            }
            self.traced_collections.push(collection);
        } else {
            let any_element = None;
            keys_in_collection.push(any_element);
            keys_in_collection.extend(prepend_steps(steps, keys));
        }

        // Evaluate the collection in its own scope, where only the outer iterators are visible.
        let inner_bindings = self.bindings.split_off(depth);
        self.trace(collection, &keys_in_collection);
        self.bindings.extend(inner_bindings);
    }
}

/// Returns the name by which a block with `for_each` reads the current element.
fn iterator_name(block: &Block) -> &str {
    if block.kind != "dynamic" {
        return "each";
    }
    // The iterator of `dynamic "rule"` is called `rule`, unless `iterator = name` renames it.
    match block.body.value("iterator").and_then(Expr::as_reference) {
        Some((name, _)) => name,
        None => block.label(0),
    }
}

fn reads_a_file(function: &str) -> bool {
    // The prefix covers `file`, `filebase64`, `filesha256` and the like.
    function.starts_with("file") || function == "templatefile"
}

fn has_for_expression(expr: &Expr) -> bool {
    expr.any(&mut |part| matches!(part.kind(), ExprKind::For(_)))
}

/// Prepends the steps of a traversal to `keys`.
///
/// For `a.b.c` with the keys `[d]`, the result is `[b, c, d]`, which selects the same part of `a`.
fn prepend_steps(steps: &[TraversalStep], keys: &[Key]) -> Vec<Key> {
    let mut full_keys: Vec<Key> = steps.iter().map(TraversalStep::key).collect();
    full_keys.extend_from_slice(keys);
    full_keys
}

/// Drops the first key, which selects a map entry, and returns the keys that apply to its value.
fn keys_in_map_value(keys: &[Key]) -> &[Key] {
    keys.get(1..).unwrap_or_default()
}

/// Drops a leading list index, and returns the keys that apply to each element.
///
/// Paths from a schema omit list indexes, so a leading attribute name is kept.
fn keys_in_element(keys: &[Key]) -> &[Key] {
    match keys {
        [None, rest @ ..] => rest,
        [Some(index), rest @ ..] if index.parse::<usize>().is_ok() => rest,
        _ => keys,
    }
}
