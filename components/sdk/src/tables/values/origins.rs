//! Traces an expression to its *origins*: the expressions that produce its value.
//!
//! The search follows locals, variables, module outputs and collections. The host's `resolve` only
//! returns constants, whereas this also finds the function call or data source behind a value.
//! Here, the origin of `local.scripts.web` is the call to `filebase64`:
//!
//! ```hcl
//! locals {
//!   scripts = { web = filebase64("web.sh") }
//! }
//! ```

use super::properties::{branches, calls_any};
use crate::{Attribute, Block, Directory, DirectoryKind, Expr, ExpressionKind};

/// Limits on the size and depth of one search. Anything beyond them is reported as unknown.
const MAX_VISITS: usize = 2_000;
const MAX_DEPTH: usize = 64;

/// The functions that return one of their arguments, or a collection of their arguments' items.
const PASSTHROUGH_FUNCTIONS: [&str; 15] = [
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

/// The place where an expression is written, which determines what its names refer to.
#[derive(Clone, Copy, Default)]
pub struct Scope<'a> {
    /// The module that contains the expression. If `None`, references are not followed.
    pub directory: Option<&'a Directory>,
    /// The enclosing top-level block, whose `for_each` defines `each`.
    pub holder: Option<&'a Block>,
}

/// A callback for each origin and its scope. Receives `None` for an origin that is unknown.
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

/// Visits every expression that may produce the value at `path` within `expr`.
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
    let mut expressions = Vec::new();
    visit_origins(expr, path, scope, &mut |origin| {
        expressions.push(origin.map(|(expr, _)| expr.clone()));
    });
    expressions
}

/// Returns an argument's expression tree. A JSON argument has no HCL source, so its evaluated
/// values are returned instead.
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
    let mut pending_callers = directory.callers();
    if pending_callers.is_empty() || directory.kind() != DirectoryKind::Child {
        visit(directory);
        return;
    }

    let mut seen = vec![directory.path()];
    while let Some((caller, _)) = pending_callers.pop() {
        if seen.contains(&caller.path()) {
            continue;
        }
        seen.push(caller.path());
        match caller.kind() {
            DirectoryKind::Child => pending_callers.extend(caller.callers()),
            _ => visit(&caller),
        }
    }
}

/// Splits a traversal into its root name and its steps: `var.a[0]` yields `var`, `Key("a")`, `Any`.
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
        // The children of `a[key]` are the operand and the key.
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

/// The state of one search: its callback, and counters for the limits.
struct Search<'s, 'v> {
    visit: &'s mut Visitor<'v>,
    visits: usize,
    depth: usize,
}

impl Search<'_, '_> {
    fn follow(&mut self, expr: &Expr, path: &[Selector], scope: Scope) {
        self.visits += 1;
        if self.visits > MAX_VISITS || self.depth > MAX_DEPTH {
            self.report_unknown();
            return;
        }

        self.depth += 1;
        match split_traversal(expr) {
            Some((name, steps)) => {
                self.follow_reference(expr, name, &[&steps[..], path].concat(), scope)
            }
            None => self.follow_value(expr, path, scope),
        }
        self.depth -= 1;
    }

    fn follow_all(&mut self, expressions: &[Expr], path: &[Selector], scope: Scope) {
        for expr in expressions {
            self.follow(expr, path, scope);
        }
    }

    /// Reports an unknown origin.
    fn report_unknown(&mut self) {
        (self.visit)(None);
    }

    /// Follows an expression that is not a reference. `path` is the part of its value being traced.
    fn follow_value(&mut self, expr: &Expr, path: &[Selector], scope: Scope) {
        match (&expr.kind, &expr.children[..], path) {
            // A step on something other than a name, as in `merge(a, b).key`.
            (_, [operand, ..], _) if let Some(selector) = last_selector(expr) => {
                self.follow(operand, &prepend(selector, path), scope);
            }
            (ExpressionKind::Conditional, ..) => self.follow_all(branches(expr), path, scope),
            (_, arguments, _) if calls_any(expr, &PASSTHROUGH_FUNCTIONS) => {
                self.follow_all(arguments, path, scope)
            }
            (_, [list, ..], _) if calls_any(expr, &["one", "element"]) => {
                self.follow(list, &prepend(Selector::Any, path), scope);
            }
            (_, [map, key, default @ ..], _) if expr.calls("lookup") => {
                self.follow(map, &prepend(selector_for(key), path), scope);
                self.follow_all(default, path, scope);
            }
            // Indexes are not tracked, so any item of the list may be the selected one.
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
            // Null has no members, so it contributes no origin.
            (ExpressionKind::Null, _, [_, ..]) => {}
            // The value is unknown, or the path leads into something opaque, such as the result of
            // another function.
            (ExpressionKind::Unknown, ..) | (_, _, [_, ..]) => self.report_unknown(),
            // Nothing is left to select, so this expression is an origin.
            (_, _, []) => (self.visit)(Some((expr, scope))),
        }
    }

    /// Follows a reference that starts with `name`, such as `var` or `local`. `path` contains the
    /// reference's own steps, followed by the steps still to be selected from its value.
    fn follow_reference(&mut self, expr: &Expr, name: &str, path: &[Selector], scope: Scope) {
        let (Some(directory), [Selector::Key(member), rest @ ..]) = (scope.directory, path) else {
            self.report_unknown();
            return;
        };

        let keys_left = rest.iter().filter(|step| **step != Selector::Any).count();
        match name {
            "local" => {
                self.follow_argument(
                    directory,
                    // `locals.NAME` asks the host for the `locals` blocks that set that name.
                    directory.find(&[&format!("locals.{member}")], None).last(),
                    member,
                    rest,
                );
            }
            "var" => self.follow_variable(directory, member, rest),
            "module" => self.follow_output(directory, member, rest),
            "each" if member == "value" => {
                let path = prepend(Selector::Any, rest);
                self.follow_argument(directory, scope.holder, "for_each", &path);
            }
            // An attribute of a resource or data source, or a list of them, is an origin unless the
            // path selects a key within it.
            _ if keys_left < expr.names().len() - 1 => (self.visit)(Some((expr, scope))),
            _ => self.report_unknown(),
        }
    }

    fn follow_argument(
        &mut self,
        directory: &Directory,
        block: Option<&Block>,
        name: &str,
        path: &[Selector],
    ) {
        let (Some(block), Some(argument)) = (block, block.and_then(|block| block.attribute(name)))
        else {
            self.report_unknown();
            return;
        };
        let scope = Scope::in_block(directory, block);
        self.follow_all(&trees_of(directory, block, argument), path, scope);
    }

    /// Follows a variable to the arguments that callers pass, and to its default where that
    /// applies.
    fn follow_variable(&mut self, directory: &Directory, name: &str, path: &[Selector]) {
        let variable_with_default = find_block(directory, "variable", name, &["default"]);
        let takes_default = match directory.kind() {
            DirectoryKind::Child => self.follow_into_callers(directory, name, path),
            // Use only the default. The values that consumers pass are checked at their own calls.
            DirectoryKind::Published => variable_with_default.is_some(),
            // An example runs with its defaults, unless it has a `.tfvars` file, which rules cannot
            // read.
            DirectoryKind::Example if !has_variable_file(directory) => true,
            // A deployment may pass any value, through a flag, the environment, a workspace or
            // Terragrunt.
            _ => {
                self.report_unknown();
                variable_with_default.is_some()
            }
        };
        if takes_default {
            self.follow_argument(directory, variable_with_default.as_ref(), "default", path);
        }
    }

    /// Follows the argument that each caller passes for a variable. Returns whether any caller
    /// omits it.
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

    /// Follows `module.CALL.OUTPUT` to the output's value, skipping the instance key of a repeated
    /// call.
    fn follow_output(&mut self, directory: &Directory, call: &str, path: &[Selector]) {
        let is_repeated = find_block(directory, "module", call, &["count", "for_each"]).is_some();
        let after_key = path.get(usize::from(is_repeated)..);
        let (Some(called), Some([Selector::Key(name), rest @ ..])) =
            (directory.called(call), after_key)
        else {
            self.report_unknown();
            return;
        };
        let output = find_block(&called, "output", name, &["value"]);
        self.follow_argument(&called, output.as_ref(), "value", rest);
    }
}

/// Finds the block with this kind and name, if it sets any of `arguments`. The host omits blocks
/// that set none.
fn find_block(directory: &Directory, kind: &str, name: &str, arguments: &[&str]) -> Option<Block> {
    let paths: Vec<String> = arguments
        .iter()
        .map(|argument| format!("{kind}.{argument}"))
        .collect();
    let paths: Vec<&str> = paths.iter().map(String::as_str).collect();
    directory
        .find(&paths, None)
        .into_iter()
        .find(|block| block.label(0) == name)
}

fn has_variable_file(directory: &Directory) -> bool {
    directory
        .files()
        .iter()
        .any(|file| file.path.contains(".tfvars"))
}
