//! Follows an expression to the places where its value is made: through locals, variables, outputs
//! and collections.
//!
//! The host's `resolve` gives a value only if it is a constant. This also finds the call or the
//! data source behind one.

use super::properties::{branches, calls_any};
use crate::{Attribute, Block, Directory, DirectoryKind, Expr, ExpressionKind};

/// How many expressions one search visits, and how deep it goes. What lies beyond is unknown.
const MOST_VISITS: usize = 2_000;
const DEEPEST: usize = 64;

/// Each gives one of its arguments, or a collection of their items.
const PASS_ON: [&str; 15] = [
    "chomp",
    "coalesce",
    "coalescelist",
    "compact",
    "concat",
    "distinct",
    "merge",
    "nonsensitive",
    "sensitive",
    "tolist",
    "tomap",
    "toset",
    "tostring",
    "trimspace",
    "try",
];

/// One step from a collection down to a value in it.
#[derive(Clone, PartialEq)]
pub enum Selector {
    Key(String),
    Any,
}

/// Where an expression is written.
#[derive(Clone, Copy, Default)]
pub struct Scope<'a> {
    /// Absent if names are not to be followed.
    pub directory: Option<&'a Directory>,
    /// The top-level block, which gives `each` its meaning.
    pub holder: Option<&'a Block>,
}

/// Takes each origin with its scope, or `None` for one that the code does not show.
pub type Visitor<'v> = dyn FnMut(Option<(&Expr, Scope)>) + 'v;

impl<'a> Scope<'a> {
    pub fn of(directory: &'a Directory) -> Self {
        Self {
            directory: Some(directory),
            holder: None,
        }
    }

    pub fn in_block(directory: &'a Directory, block: &'a Block) -> Self {
        Self {
            directory: Some(directory),
            holder: Some(block),
        }
    }
}

/// Visits every expression that may give the value at `path` within `expr`.
pub fn visit_origins(expr: &Expr, path: &[Selector], scope: Scope, visit: &mut Visitor) {
    let mut search = Search {
        visit,
        visits: 0,
        depth: 0,
    };
    search.follow(expr, path, scope);
}

/// Lists what [`visit_origins`] visits, without the scopes.
pub fn origins(expr: &Expr, path: &[Selector], scope: Scope) -> Vec<Option<Expr>> {
    let mut all = Vec::new();
    visit_origins(expr, path, scope, &mut |origin| {
        all.push(origin.map(|(expr, _)| expr.clone()));
    });
    all
}

/// Returns an argument as a tree. One in JSON has no text of its own, so it comes resolved.
pub fn trees_of(directory: &Directory, block: &Block, attribute: &Attribute) -> Vec<Expr> {
    if !block.path.ends_with(".json")
        && let Some(written) = directory.written(block, attribute)
    {
        return vec![written];
    }
    directory.values_of(&attribute.source)
}

/// Visits each root or published module that reaches a directory, once.
pub fn visit_entry_points(directory: &Directory, visit: &mut dyn FnMut(&Directory)) {
    let mut waiting = directory.callers();
    if waiting.is_empty() || directory.kind() != DirectoryKind::Child {
        visit(directory);
        return;
    }

    let mut seen = vec![directory.path()];
    while let Some((caller, _)) = waiting.pop() {
        if seen.contains(&caller.path()) {
            continue;
        }
        seen.push(caller.path());
        match caller.kind() {
            DirectoryKind::Child => waiting.extend(caller.callers()),
            _ => visit(&caller),
        }
    }
}

/// Splits a traversal into the name that it starts with, and its steps.
pub fn split_traversal(expr: &Expr) -> Option<(&str, Vec<Selector>)> {
    if let ExpressionKind::Name(name) = &expr.kind {
        return Some((name, Vec::new()));
    }
    let last = last_selector(expr)?;
    let (name, mut path) = split_traversal(expr.children.first()?)?;
    path.push(last);
    Some((name, path))
}

/// Returns the step that a node takes from its operand, if it is a member, an index or a splat.
pub fn last_selector(expr: &Expr) -> Option<Selector> {
    match &expr.kind {
        ExpressionKind::Member(name) => Some(Selector::Key(name.clone())),
        ExpressionKind::Index => Some(selector_for(expr.children.get(1)?)),
        ExpressionKind::Splat => Some(Selector::Any),
        _ => None,
    }
}

fn selector_for(key: &Expr) -> Selector {
    match key.text() {
        Some(key) => Selector::Key(key.to_owned()),
        None => Selector::Any,
    }
}

fn prepend(first: Selector, rest: &[Selector]) -> Vec<Selector> {
    [&[first], rest].concat()
}

struct Search<'s, 'v> {
    visit: &'s mut Visitor<'v>,
    visits: usize,
    depth: usize,
}

impl Search<'_, '_> {
    fn follow(&mut self, expr: &Expr, path: &[Selector], scope: Scope) {
        self.visits += 1;
        if self.visits > MOST_VISITS || self.depth > DEEPEST {
            self.give_up();
            return;
        }

        self.depth += 1;
        match split_traversal(expr) {
            Some((name, own)) => {
                self.follow_reference(expr, name, &[&own[..], path].concat(), scope)
            }
            None => self.follow_value(expr, path, scope),
        }
        self.depth -= 1;
    }

    fn follow_all(&mut self, all: &[Expr], path: &[Selector], scope: Scope) {
        for expr in all {
            self.follow(expr, path, scope);
        }
    }

    fn give_up(&mut self) {
        (self.visit)(None);
    }

    fn follow_value(&mut self, expr: &Expr, path: &[Selector], scope: Scope) {
        match (&expr.kind, &expr.children[..], path) {
            (_, [operand, ..], _) if let Some(selector) = last_selector(expr) => {
                self.follow(operand, &prepend(selector, path), scope);
            }
            (ExpressionKind::Conditional, ..) => self.follow_all(branches(expr), path, scope),
            (_, arguments, _) if calls_any(expr, &PASS_ON) => {
                self.follow_all(arguments, path, scope)
            }
            (_, [list, ..], _) if calls_any(expr, &["one", "element"]) => {
                self.follow(list, &prepend(Selector::Any, path), scope);
            }
            (_, [map, key, default @ ..], _) if expr.calls("lookup") => {
                self.follow(map, &prepend(selector_for(key), path), scope);
                self.follow_all(default, path, scope);
            }
            (ExpressionKind::Sequence, items, [_, rest @ ..]) => {
                self.follow_all(items, rest, scope)
            }
            (ExpressionKind::Object, _, [wanted, rest @ ..]) => {
                for (key, value) in expr.entries().into_iter().flatten() {
                    let key = selector_for(key);
                    if key == *wanted || key == Selector::Any || *wanted == Selector::Any {
                        self.follow(value, rest, scope);
                    }
                }
            }
            (ExpressionKind::Null, _, [_, ..]) => {}
            (ExpressionKind::Unknown, ..) | (_, _, [_, ..]) => self.give_up(),
            (_, _, []) => (self.visit)(Some((expr, scope))),
        }
    }

    /// `path` has the steps after `name`, and then those that are still to be taken.
    fn follow_reference(&mut self, expr: &Expr, name: &str, path: &[Selector], scope: Scope) {
        let (Some(directory), [Selector::Key(member), rest @ ..]) = (scope.directory, path) else {
            self.give_up();
            return;
        };

        let keys_left = rest.iter().filter(|step| **step != Selector::Any).count();
        match name {
            "local" => {
                let blocks = directory.find(&[&format!("locals.{member}")], None);
                self.follow_argument(directory, blocks.last(), member, rest);
            }
            "var" => self.follow_variable(directory, member, rest),
            "module" => self.follow_output(directory, member, rest),
            "each" if member == "value" => {
                let path = prepend(Selector::Any, rest);
                self.follow_argument(directory, scope.holder, "for_each", &path);
            }
            // A resource's or a data source's attribute, or one of a list of them.
            _ if keys_left < expr.names().len() - 1 => (self.visit)(Some((expr, scope))),
            _ => self.give_up(),
        }
    }

    fn follow_argument(
        &mut self,
        directory: &Directory,
        block: Option<&Block>,
        name: &str,
        path: &[Selector],
    ) {
        let (Some(block), Some(argument)) = (block, block.and_then(|own| own.attribute(name)))
        else {
            self.give_up();
            return;
        };
        let scope = Scope::in_block(directory, block);
        self.follow_all(&trees_of(directory, block, argument), path, scope);
    }

    fn follow_variable(&mut self, directory: &Directory, name: &str, path: &[Selector]) {
        let with_default = find_block(directory, "variable", name, &["default"]);
        let takes_default = match directory.kind() {
            DirectoryKind::Child => self.follow_into_callers(directory, name, path),
            // Its consumers' values are judged where they call it.
            DirectoryKind::Published => with_default.is_some(),
            // An example runs as it is written. A rule is never shown the values in a variable file.
            DirectoryKind::Example if !has_variable_file(directory) => true,
            // A deployment may pass any value: by a flag, the environment, a workspace or Terragrunt.
            _ => {
                self.give_up();
                with_default.is_some()
            }
        };
        if takes_default {
            self.follow_argument(directory, with_default.as_ref(), "default", path);
        }
    }

    /// Follows the argument that each caller gives for a variable. Tells whether any omits it.
    fn follow_into_callers(
        &mut self,
        directory: &Directory,
        name: &str,
        path: &[Selector],
    ) -> bool {
        let mut is_omitted = false;
        for (caller, call) in directory.callers() {
            match find_block(&caller, "module", &call, &[name, "for_each"]) {
                Some(call) if call.attribute(name).is_some() => {
                    self.follow_argument(&caller, Some(&call), name, path);
                }
                _ => is_omitted = true,
            }
        }
        is_omitted
    }

    fn follow_output(&mut self, directory: &Directory, call: &str, path: &[Selector]) {
        let is_repeated = find_block(directory, "module", call, &["count", "for_each"]).is_some();
        let after_key = path.get(usize::from(is_repeated)..);
        let (Some(called), Some([Selector::Key(name), rest @ ..])) =
            (directory.called(call), after_key)
        else {
            self.give_up();
            return;
        };
        let output = find_block(&called, "output", name, &["value"]);
        self.follow_argument(&called, output.as_ref(), "value", rest);
    }
}

/// Finds a block if it has any of these arguments. The host hands over no others.
fn find_block(directory: &Directory, kind: &str, name: &str, arguments: &[&str]) -> Option<Block> {
    let paths: Vec<String> = arguments
        .iter()
        .map(|own| format!("{kind}.{own}"))
        .collect();
    let paths: Vec<&str> = paths.iter().map(String::as_str).collect();
    let mut blocks = directory.find(&paths, None).into_iter();
    blocks.find(|block| block.label(0) == name)
}

fn has_variable_file(directory: &Directory) -> bool {
    directory
        .files()
        .iter()
        .any(|file| file.path.contains(".tfvars"))
}
