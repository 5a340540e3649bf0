//! Follows an expression to the places where its value is made: through locals, variables, outputs and collections.
//!
//! The host's `resolve` gives a value only if it is a constant. This also finds the call or the data source behind one.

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

/// From a collection down to a value in it.
#[derive(Clone, PartialEq)]
pub enum Step {
    Key(String),
    Any,
}

/// Where an expression is written.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    /// Absent if names are not to be followed.
    pub directory: Option<&'a Directory>,
    /// The top-level block, which gives `each` its meaning.
    pub holder: Option<&'a Block>,
}

/// Takes each origin and its scope, or nothing for one that the code does not show.
pub type Visitor<'v> = dyn FnMut(Option<(&Expr, Scope)>) + 'v;

/// Visits every expression that may give the value at `steps` within `expr`.
pub fn trace(expr: &Expr, steps: &[Step], scope: Scope, visit: &mut Visitor) {
    Search {
        visit,
        visits: 0,
        depth: 0,
    }
    .follow(expr, steps, scope);
}

/// What `trace` visits, without the scopes.
pub fn origins(expr: &Expr, steps: &[Step], scope: Scope) -> Vec<Option<Expr>> {
    let mut all = Vec::new();
    trace(expr, steps, scope, &mut |origin| {
        all.push(origin.map(|(expr, _)| expr.clone()))
    });
    all
}

/// An argument as a tree. One in JSON has no text of its own, so it comes resolved.
pub fn tree_of(directory: &Directory, block: &Block, attribute: &Attribute) -> Vec<Expr> {
    match directory
        .written(block, attribute)
        .filter(|_| !block.path.ends_with(".json"))
    {
        Some(written) => vec![written],
        None => directory.values_of(&attribute.source),
    }
}

/// Visits each directory at the top of a call path to `directory`, once.
pub fn each_top(directory: &Directory, visit: &mut dyn FnMut(&Directory)) {
    let mut seen = vec![directory.path()];
    let mut open = directory.callers();
    if open.is_empty() || directory.kind() != DirectoryKind::Child {
        return visit(directory);
    }
    while let Some((caller, _)) = open.pop() {
        if seen.contains(&caller.path()) {
            continue;
        }
        seen.push(caller.path());
        match caller.kind() {
            DirectoryKind::Child => open.extend(caller.callers()),
            _ => visit(&caller),
        }
    }
}

/// The name that a traversal starts with, and its steps.
pub fn traversal(expr: &Expr) -> Option<(&str, Vec<Step>)> {
    if let ExpressionKind::Name(name) = &expr.kind {
        return Some((name, Vec::new()));
    }
    let step = last_step(expr)?;
    let (name, mut steps) = traversal(expr.children.first()?)?;
    steps.push(step);
    Some((name, steps))
}

fn last_step(expr: &Expr) -> Option<Step> {
    match &expr.kind {
        ExpressionKind::Member(name) => Some(Step::Key(name.clone())),
        ExpressionKind::Index => Some(key_step(expr.children.get(1))),
        ExpressionKind::Splat => Some(Step::Any),
        _ => None,
    }
}

fn key_step(key: Option<&Expr>) -> Step {
    key.and_then(Expr::text)
        .map_or(Step::Any, |key| Step::Key(key.to_owned()))
}

fn then(first: Step, rest: &[Step]) -> Vec<Step> {
    [&[first], rest].concat()
}

struct Search<'s, 'v> {
    visit: &'s mut Visitor<'v>,
    visits: usize,
    depth: usize,
}

impl Search<'_, '_> {
    fn follow(&mut self, expr: &Expr, steps: &[Step], scope: Scope) {
        self.visits += 1;
        if self.visits > MOST_VISITS || self.depth > DEEPEST {
            return (self.visit)(None);
        }
        self.depth += 1;
        match traversal(expr) {
            Some((name, own)) => self.reference(expr, name, &[&own[..], steps].concat(), scope),
            None => self.value(expr, steps, scope),
        }
        self.depth -= 1;
    }

    fn value(&mut self, expr: &Expr, steps: &[Step], scope: Scope) {
        match (&expr.kind, &expr.children[..], steps) {
            (_, [operand, ..], _) if let Some(step) = last_step(expr) => {
                self.follow(operand, &then(step, steps), scope)
            }
            (ExpressionKind::Conditional, [_, results @ ..], _) => self.each(results, steps, scope),
            (ExpressionKind::Call(name), arguments, _) if PASS_ON.contains(&name.as_str()) => {
                self.each(arguments, steps, scope);
            }
            (_, [list, ..], _) if expr.calls("one") || expr.calls("element") => {
                self.follow(list, &then(Step::Any, steps), scope);
            }
            (_, [map, key, default @ ..], _) if expr.calls("lookup") => {
                self.follow(map, &then(key_step(Some(key)), steps), scope);
                self.each(default, steps, scope);
            }
            (ExpressionKind::Sequence, items, [_, rest @ ..]) => self.each(items, rest, scope),
            (ExpressionKind::Object, _, [step, rest @ ..]) => {
                for (key, value) in expr.entries().into_iter().flatten() {
                    let key = key_step(Some(key));
                    if key == *step || [&key, step].contains(&&Step::Any) {
                        self.follow(value, rest, scope);
                    }
                }
            }
            (ExpressionKind::Null, _, [_, ..]) => {}
            (ExpressionKind::Unknown, ..) | (_, _, [_, ..]) => (self.visit)(None),
            (_, _, []) => (self.visit)(Some((expr, scope))),
        }
    }

    fn each(&mut self, all: &[Expr], steps: &[Step], scope: Scope) {
        all.iter().for_each(|expr| self.follow(expr, steps, scope));
    }

    /// `steps` are those after `name`, and then those that are still to be taken.
    fn reference(&mut self, expr: &Expr, name: &str, steps: &[Step], scope: Scope) {
        let (Some(directory), [Step::Key(member), rest @ ..]) = (scope.directory, steps) else {
            return (self.visit)(None);
        };
        match name {
            "local" => {
                let all = directory.find(&["locals"], None);
                self.argument(
                    directory,
                    all.iter().rfind(|block| block.attribute(member).is_some()),
                    member,
                    rest,
                );
            }
            "var" => self.variable(directory, member, rest),
            "module" => self.output(directory, member, rest),
            "each" if member == "value" => {
                self.argument(directory, scope.holder, "for_each", &then(Step::Any, rest))
            }
            // A resource's or a data source's attribute, or one of a list of them.
            _ if rest.iter().filter(|step| **step != Step::Any).count()
                < expr.names().len() - 1 =>
            {
                (self.visit)(Some((expr, scope)));
            }
            _ => (self.visit)(None),
        }
    }

    fn argument(
        &mut self,
        directory: &Directory,
        block: Option<&Block>,
        name: &str,
        steps: &[Step],
    ) {
        let Some((block, attribute)) =
            block.and_then(|block| Some((block, block.attribute(name)?)))
        else {
            return (self.visit)(None);
        };
        self.each(
            &tree_of(directory, block, attribute),
            steps,
            Scope {
                directory: Some(directory),
                holder: Some(block),
            },
        );
    }

    fn variable(&mut self, directory: &Directory, name: &str, steps: &[Step]) {
        let variable = named(directory, "variable", name);
        let has_default = variable
            .as_ref()
            .is_some_and(|variable| variable.attribute("default").is_some());
        let takes_default = match directory.kind() {
            DirectoryKind::Child => {
                let mut is_omitted = false;
                for (caller, call) in directory.callers() {
                    match named(&caller, "module", &call)
                        .filter(|call| call.attribute(name).is_some())
                    {
                        Some(call) => self.argument(&caller, Some(&call), name, steps),
                        None => is_omitted = true,
                    }
                }
                is_omitted
            }
            // Its consumers' values are judged where they call it.
            DirectoryKind::Published => has_default,
            // An example runs as it is written. A rule is never shown the values in such a file.
            DirectoryKind::Example
                if !directory
                    .files()
                    .iter()
                    .any(|file| file.path.contains(".tfvars")) =>
            {
                true
            }
            // A deployment may pass any value, by a flag, the environment, a workspace or Terragrunt.
            _ => {
                (self.visit)(None);
                has_default
            }
        };
        if takes_default {
            self.argument(directory, variable.as_ref(), "default", steps);
        }
    }

    fn output(&mut self, directory: &Directory, call: &str, steps: &[Step]) {
        let is_repeated = |call: Block| {
            call.attribute("count")
                .or(call.attribute("for_each"))
                .is_some()
        };
        let instance = usize::from(named(directory, "module", call).is_some_and(is_repeated));
        match (directory.called(call), steps.get(instance..)) {
            (Some(called), Some([Step::Key(name), rest @ ..])) => {
                self.argument(
                    &called,
                    named(&called, "output", name).as_ref(),
                    "value",
                    rest,
                );
            }
            _ => (self.visit)(None),
        }
    }
}

fn named(directory: &Directory, kind: &str, name: &str) -> Option<Block> {
    directory
        .find(&[kind], None)
        .into_iter()
        .find(|block| block.label(0) == name)
}
