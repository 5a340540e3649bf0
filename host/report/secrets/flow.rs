//! Follows secrets back to where they are written: through locals, variables, module inputs and outputs.

use std::collections::HashMap;

use super::marks::Marks;
use super::trace::{Keys, Symbol, Tracer, Wanted};
use super::{Call, Format, Source};
use crate::syntax::{Block, Body, Expr, Kind};

/// Past this many different parts, all of a value is taken as secret. That ends cycles too.
const MOST_PARTS: usize = 32;

/// An expression that gives a symbol its value, and the block whose iterator it may read.
#[derive(Clone, Copy)]
struct Definition<'a> {
    source: Source<'a>,
    value: &'a Expr,
    block: Option<&'a Block>,
}

#[derive(Default)]
pub struct Flow<'a> {
    /// By scope and symbol. A variable has its default and each caller's argument.
    definitions: HashMap<(&'a str, Symbol<'a>), Vec<Definition<'a>>>,
    /// By name, what Terragrunt units, stacks and tests give to a variable of any module.
    inputs: HashMap<&'a str, Vec<Definition<'a>>>,
    /// By scope and name, the directory behind each call.
    called: HashMap<(&'a str, &'a str), Vec<&'a str>>,
    /// The scope and name of each call with `count` or `for_each`.
    expanded: Vec<(&'a str, &'a str)>,
    /// The names of each directory's outputs.
    outputs: HashMap<&'a str, Vec<&'a str>>,
}

impl<'a> Flow<'a> {
    pub fn new(sources: &[Source<'a>], calls: &[Call<'a>]) -> Self {
        let mut flow = Self::default();
        for call in calls {
            flow.called
                .entry((call.caller, call.name))
                .or_default()
                .push(call.called);
        }
        for source in sources {
            let Some(body) = source.body else { continue };
            for block in &body.blocks {
                flow.declare(*source, block);
            }
            if source.format == Format::Settings {
                flow.collect_inputs(*source, body);
            }
        }
        flow.expanded.sort_unstable();
        flow
    }

    fn declare(&mut self, source: Source<'a>, block: &'a Block) {
        let (scope, name) = (source.scope, block.label(0));
        let mut define = |scope, symbol, value| {
            self.definitions
                .entry((scope, symbol))
                .or_default()
                .push(Definition {
                    source,
                    value,
                    block: Some(block),
                });
        };
        match block.kind.as_str() {
            "locals" => {
                for local in &block.body.attributes {
                    define(scope, Symbol::Local(&local.name), &local.value);
                }
            }
            "variable" => {
                if let Some(default) = block.body.value("default") {
                    define(scope, Symbol::Variable(name), default);
                }
                // A type constraint holds the defaults of `optional` attributes.
                if let Some(constraint) = block.body.value("type") {
                    define(scope, Symbol::Variable(name), constraint);
                }
            }
            "output" => {
                if let Some(value) = block.body.value("value") {
                    define(scope, Symbol::Output(name), value);
                    self.outputs.entry(scope).or_default().push(name);
                }
            }
            "module" => {
                for called in self.called.get(&(scope, name)).into_iter().flatten() {
                    for argument in &block.body.attributes {
                        define(called, Symbol::Variable(&argument.name), &argument.value);
                    }
                }
                if block
                    .body
                    .value("count")
                    .or(block.body.value("for_each"))
                    .is_some()
                {
                    self.expanded.push((scope, name));
                }
            }
            _ => {}
        }
    }

    /// `inputs = { ... }` and `variables { ... }`, at any depth.
    fn collect_inputs(&mut self, source: Source<'a>, body: &'a Body) {
        let mut open: Vec<&Expr> = body.value("inputs").into_iter().collect();
        while let Some(expr) = open.pop() {
            let Kind::Object(entries) = expr.kind() else {
                expr.kind().each_child(&mut |argument| open.push(argument));
                continue;
            };
            for (key, value) in entries {
                let name = key.as_str().unwrap_or_default();
                self.inputs.entry(name).or_default().push(Definition {
                    source,
                    value,
                    block: None,
                });
            }
        }

        for block in &body.blocks {
            for variable in block
                .body
                .attributes
                .iter()
                .filter(|_| block.kind == "variables")
            {
                let definition = Definition {
                    source,
                    value: &variable.value,
                    block: None,
                };
                self.inputs
                    .entry(&variable.name)
                    .or_default()
                    .push(definition);
            }
            self.collect_inputs(source, &block.body);
        }
    }

    pub fn follow(&self, mut open: Vec<Wanted<'a>>, marks: &mut Marks) {
        let mut seen: HashMap<(Option<&str>, Symbol), Vec<Keys>> = HashMap::new();
        while let Some(Wanted {
            scope,
            symbol,
            keys,
        }) = open.pop()
        {
            let Some(keys) = unseen(seen.entry((Some(scope), symbol)).or_default(), keys) else {
                continue;
            };
            if let Symbol::Call(name) = symbol {
                open.extend(self.outputs_of(scope, name, &keys));
                continue;
            }

            for definition in self.definitions.get(&(scope, symbol)).into_iter().flatten() {
                definition.trace(&keys, marks, &mut open);
            }
            if let Symbol::Variable(name) = symbol
                && let Some(inputs) = self.inputs.get(name)
                && let Some(keys) = unseen(seen.entry((None, symbol)).or_default(), keys)
            {
                for input in inputs {
                    input.trace(&keys, marks, &mut open);
                }
            }
        }
    }

    /// The outputs that `keys` lead to within a call.
    fn outputs_of(
        &self,
        scope: &'a str,
        call: &'a str,
        keys: &[Option<String>],
    ) -> Vec<Wanted<'a>> {
        let has_instances = self.expanded.binary_search(&(scope, call)).is_ok();
        let keys = keys.get(usize::from(has_instances)..).unwrap_or_default();
        let (wanted, rest) = keys.split_first().unwrap_or((&None, &[]));

        let mut found = Vec::new();
        for called in self.called.get(&(scope, call)).into_iter().flatten() {
            for name in self.outputs.get(called).into_iter().flatten() {
                if wanted.as_ref().is_none_or(|wanted| wanted == name) {
                    found.push(Wanted {
                        scope: called,
                        symbol: Symbol::Output(name),
                        keys: rest.to_vec(),
                    });
                }
            }
        }
        found
    }
}

impl<'a> Definition<'a> {
    fn trace(&self, keys: &[Option<String>], marks: &mut Marks, open: &mut Vec<Wanted<'a>>) {
        let mut tracer = Tracer::new(self.source);
        match self.block {
            Some(block) => tracer.within(block, &mut |tracer| tracer.trace(self.value, keys)),
            None => tracer.trace(self.value, keys),
        }
        marks.absorb(tracer.marks);
        open.extend(tracer.wanted);
    }
}

/// The part of a value to follow next, unless one that was followed holds it.
fn unseen(followed: &mut Vec<Keys>, keys: Keys) -> Option<Keys> {
    if followed.iter().any(|known| keys.starts_with(known)) {
        return None;
    }
    let keys = if followed.len() < MOST_PARTS {
        keys
    } else {
        Keys::new()
    };
    followed.push(keys.clone());
    Some(keys)
}
