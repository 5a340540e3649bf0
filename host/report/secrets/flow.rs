//! Follows secrets across files, through locals, variables, module inputs and outputs, to the
//! literals that define them.
//!
//! Here the default is masked, because it flows into a password:
//!
//! ```hcl
//! variable "initial" { default = "hunter2" }
//! locals { db_password = var.initial }
//! ```
//!
//! A *symbol* is a variable, local, output or module call. A list of *keys* selects the part of its
//! value that is secret.

use std::collections::HashMap;

use super::literals::SecretLiterals;
use super::trace::{Key, SecretSymbol, Symbol, Tracer};
use super::{FileFormat, ModuleCall, ScannedFile};
use crate::syntax::{Block, Body, Expr, ExprKind};

/// The number of secret parts of one value above which the whole value is treated as secret. This
/// also guarantees that cycles terminate.
const MAX_PARTS: usize = 32;

/// An index of the expressions that define each symbol in the repository.
#[derive(Default)]
pub(super) struct Flow<'a> {
    /// The definitions of each symbol. Those of a variable are its default and each caller's
    /// argument.
    definitions: HashMap<ScopedSymbol<'a>, Vec<Definition<'a>>>,
    /// The inputs set by Terragrunt units, stacks and tests, by variable name. They are assumed to
    /// apply to every module.
    inputs: HashMap<&'a str, Vec<Definition<'a>>>,
    /// The `module` blocks.
    calls: HashMap<ScopedSymbol<'a>, CallTargets<'a>>,
    /// The names of each directory's outputs.
    outputs: HashMap<&'a str, Vec<&'a str>>,
}

/// A symbol, qualified by the directory or file that declares it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ScopedSymbol<'a> {
    scope: &'a str,
    symbol: Symbol<'a>,
}

impl<'a> ScopedSymbol<'a> {
    fn new(scope: &'a str, symbol: Symbol<'a>) -> Self {
        Self { scope, symbol }
    }
}

/// An expression that defines a symbol's value.
#[derive(Clone, Copy)]
struct Definition<'a> {
    file: ScannedFile<'a>,
    value: &'a Expr,
    /// The block whose iterator the expression may read.
    block: Option<&'a Block>,
}

/// The modules that a `module` block calls.
#[derive(Default)]
struct CallTargets<'a> {
    /// The called directories. There are several if the base and the head call different modules.
    directories: Vec<&'a str>,
    /// Whether the block has `count` or `for_each`.
    has_instances: bool,
}

impl<'a> Flow<'a> {
    pub fn new(files: &[ScannedFile<'a>], calls: &[ModuleCall<'a>]) -> Self {
        let mut flow = Self::default();
        for call in calls {
            let key = ScopedSymbol::new(call.caller, Symbol::Call(call.name));
            let targets = flow.calls.entry(key).or_default();
            targets.directories.push(call.called);
        }

        for &file in files {
            let Some(body) = file.body else {
                continue;
            };
            for block in &body.blocks {
                flow.index_block(file, block);
            }
            if file.format == FileFormat::Settings {
                flow.index_inputs(file, body);
            }
        }
        flow
    }

    /// Follows each secret symbol to its definitions, and those to theirs, until only literals
    /// are left.
    pub fn follow(&self, mut pending: Vec<SecretSymbol<'a>>, literals: &mut SecretLiterals) {
        let mut followed: HashMap<ScopedSymbol, FollowedParts> = HashMap::new();
        let mut followed_inputs: HashMap<&str, FollowedParts> = HashMap::new();

        while let Some(secret) = pending.pop() {
            let scoped = ScopedSymbol::new(secret.scope, secret.symbol);
            // `add` returns `None` if this part of the symbol was already followed.
            let Some(keys) = followed.entry(scoped).or_default().add(secret.keys) else {
                continue;
            };

            if let Symbol::Call(_) = secret.symbol {
                pending.extend(self.referenced_outputs(scoped, &keys));
                continue;
            }

            if let Some(definitions) = self.definitions.get(&scoped) {
                for definition in definitions {
                    definition.trace(&keys, literals, &mut pending);
                }
            }

            // Inputs are matched by name alone, so they are followed once, however many modules
            // declare a variable of that name.
            if let Symbol::Variable(name) = secret.symbol
                && let Some(inputs) = self.inputs.get(name)
                && let Some(keys) = followed_inputs.entry(name).or_default().add(keys)
            {
                for input in inputs {
                    input.trace(&keys, literals, &mut pending);
                }
            }
        }
    }

    /// Indexes the symbols that a top-level block defines.
    fn index_block(&mut self, file: ScannedFile<'a>, block: &'a Block) {
        let scope = file.scope;
        // The name in `variable "name"` or `output "name"`. A `locals` block has none.
        let name = block.label(0);

        match block.kind.as_str() {
            "locals" => {
                for local in &block.body.attributes {
                    let symbol = ScopedSymbol::new(scope, Symbol::Local(&local.name));
                    self.define(symbol, file, block, &local.value);
                }
            }
            "variable" => {
                // Include `type`, because it contains the defaults of `optional` attributes.
                for argument in ["default", "type"] {
                    if let Some(value) = block.body.value(argument) {
                        let symbol = ScopedSymbol::new(scope, Symbol::Variable(name));
                        self.define(symbol, file, block, value);
                    }
                }
            }
            "output" => {
                if let Some(value) = block.body.value("value") {
                    let symbol = ScopedSymbol::new(scope, Symbol::Output(name));
                    self.define(symbol, file, block, value);
                    self.outputs.entry(scope).or_default().push(name);
                }
            }
            "module" => self.index_call(file, block),
            _ => {}
        }
    }

    /// Indexes the arguments of a `module` block as definitions of the called module's variables.
    fn index_call(&mut self, file: ScannedFile<'a>, block: &'a Block) {
        let call = ScopedSymbol::new(file.scope, Symbol::Call(block.label(0)));
        // A call whose module was not read has no entry.
        let Some(targets) = self.calls.get_mut(&call) else {
            return;
        };
        if block.body.value("count").is_some() || block.body.value("for_each").is_some() {
            targets.has_instances = true;
        }

        for called in targets.directories.clone() {
            for argument in &block.body.attributes {
                let variable = ScopedSymbol::new(called, Symbol::Variable(&argument.name));
                self.define(variable, file, block, &argument.value);
            }
        }
    }

    fn define(
        &mut self,
        symbol: ScopedSymbol<'a>,
        file: ScannedFile<'a>,
        block: &'a Block,
        value: &'a Expr,
    ) {
        let definitions = self.definitions.entry(symbol).or_default();
        definitions.push(Definition {
            file,
            value,
            block: Some(block),
        });
    }

    /// Indexes `inputs = { ... }` and `variables { ... }`, at any depth.
    fn index_inputs(&mut self, file: ScannedFile<'a>, body: &'a Body) {
        if let Some(inputs) = body.value("inputs") {
            self.index_input_objects(file, inputs);
        }

        for block in &body.blocks {
            if block.kind == "variables" {
                for variable in &block.body.attributes {
                    self.define_input(&variable.name, file, &variable.value);
                }
            }
            self.index_inputs(file, &block.body);
        }
    }

    /// Indexes each outermost object in an expression, such as the arguments of a `merge`.
    fn index_input_objects(&mut self, file: ScannedFile<'a>, inputs: &'a Expr) {
        let mut pending = vec![inputs];
        while let Some(expr) = pending.pop() {
            if let ExprKind::Object(entries) = expr.kind() {
                for (key, value) in entries {
                    self.define_input(key.as_str().unwrap_or_default(), file, value);
                }
            } else {
                expr.kind().for_each_child(&mut |child| pending.push(child));
            }
        }
    }

    fn define_input(&mut self, name: &'a str, file: ScannedFile<'a>, value: &'a Expr) {
        self.inputs.entry(name).or_default().push(Definition {
            file,
            value,
            block: None,
        });
    }

    /// Lists the outputs that `keys` lead to within a call.
    ///
    /// For `module.db[0].login.password`, the keys are `0`, `login` and `password`. That makes the
    /// part `password` of the output `login` secret.
    fn referenced_outputs(
        &self,
        call: ScopedSymbol<'a>,
        mut keys: &[Key],
    ) -> Vec<SecretSymbol<'a>> {
        let Some(targets) = self.calls.get(&call) else {
            return Vec::new();
        };
        // Drop the instance key: the `0` of `module.db[0].login`.
        if targets.has_instances {
            keys = keys.get(1..).unwrap_or_default();
        }
        // With no key left, `output_name` is `None`, which matches every output.
        let (output_name, keys_within) = keys.split_first().unwrap_or((&None, &[]));

        let mut secrets = Vec::new();
        for directory in &targets.directories {
            let Some(outputs) = self.outputs.get(directory) else {
                continue;
            };
            for name in outputs {
                if output_name.as_ref().is_none_or(|wanted| wanted == name) {
                    secrets.push(SecretSymbol {
                        scope: directory,
                        symbol: Symbol::Output(name),
                        keys: keys_within.to_vec(),
                    });
                }
            }
        }
        secrets
    }
}

impl<'a> Definition<'a> {
    /// Records the literals in the secret part of the value, and queues the symbols that it reads.
    fn trace(
        &self,
        keys: &[Key],
        literals: &mut SecretLiterals,
        pending: &mut Vec<SecretSymbol<'a>>,
    ) {
        let mut tracer = Tracer::new(self.file);
        match self.block {
            Some(block) => {
                tracer.with_iterator_of(block, &mut |tracer| tracer.trace(self.value, keys))
            }
            None => tracer.trace(self.value, keys),
        }

        literals.merge(tracer.literals);
        pending.extend(tracer.symbols);
    }
}

/// The parts of one symbol's value that have been followed.
#[derive(Default)]
struct FollowedParts(Vec<Vec<Key>>);

impl FollowedParts {
    /// Records the part selected by `keys`, and returns the keys to follow. Returns `None` if a
    /// part that contains it was already followed.
    fn add(&mut self, mut keys: Vec<Key>) -> Option<Vec<Key>> {
        if self.0.iter().any(|followed| keys.starts_with(followed)) {
            return None;
        }
        if self.0.len() >= MAX_PARTS {
            // An empty list selects the whole value, and is a prefix of every later list.
            keys.clear();
        }

        self.0.push(keys.clone());
        Some(keys)
    }
}
