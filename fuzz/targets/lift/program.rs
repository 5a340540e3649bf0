//! A generated root module that calls one child module with `for_each`.
//!
//! The child holds one resource with `count`, whose `name` is its id.

use std::collections::{BTreeMap, BTreeSet};

use hcl::Value;
use hcl::eval::Context;

use super::Choices;
use super::evaluate::{bind, evaluate, global_scope, object};
use super::generate::{Generator, Type};

/// Both modules have a variable and a local of each name, so a name that is lifted wrongly finds
/// another value.
const NAMES: [(&str, Type); 4] = [
    ("s", Type::String),
    ("b", Type::Bool),
    ("l", Type::List),
    ("m", Type::Map),
];

/// The values of the root's variables.
const ROOT_VALUES: &str = r#"{ s = "Root", b = true, l = ["p", "q"], m = { k1 = "u", k2 = "V" } }"#;

/// The generated parts of both modules. Each string is the text of an expression.
pub struct Program {
    root_locals: Vec<Assignment>,
    call_for_each: String,
    call_arguments: Vec<Assignment>,
    child_locals: Vec<Assignment>,
    resource_count: String,
    resource_id: String,
}

/// A local or an argument, written `name = source`.
struct Assignment {
    name: &'static str,
    source: String,
}

/// One instance of the child's resource, with its values printed.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ResourceInstance {
    /// The key of the module call, and the index of the resource.
    pub keys: Vec<String>,
    pub id: String,
}

impl Program {
    pub(super) fn generate(choices: Choices) -> Self {
        let mut generator = Generator::new(choices);

        let child_locals = start_module(&mut generator);
        let resource_count = format!("length({})", generator.generate(Type::List, 1));
        let id_prefix = generator.generate(Type::String, 3);
        let resource_id = format!("\"${{{id_prefix}}}/${{count.index}}\"");

        let root_locals = start_module(&mut generator);
        let call_for_each = generator.generate(Type::Map, 1);
        generator.declare("each.key", Type::String);
        generator.declare("each.value", Type::String);
        let call_arguments = generate_assignments(&mut generator);

        Self {
            root_locals,
            call_for_each,
            call_arguments,
            child_locals,
            resource_count,
            resource_id,
        }
    }

    /// Returns the text of both modules, by path.
    pub fn files(&self) -> BTreeMap<String, String> {
        let call = format!(
            "module \"it\" {{\nsource = \"./child\"\nfor_each = {}\n{}}}\n",
            self.call_for_each,
            print_assignments(&self.call_arguments)
        );
        let resource = format!(
            "resource \"thing\" \"it\" {{\ncount = {}\nname = {}\n}}\n",
            self.resource_count, self.resource_id
        );

        let root = print_declarations(&self.root_locals) + &call;
        let child = print_declarations(&self.child_locals) + &resource;
        BTreeMap::from([
            ("main.tf".to_owned(), root),
            ("child/main.tf".to_owned(), child),
        ])
    }

    /// Returns the scope in which the root's expressions are evaluated.
    pub fn root_scope(&self) -> Context<'static> {
        let variables = evaluate(ROOT_VALUES, &global_scope());
        module_scope(variables, &self.root_locals)
    }

    /// Runs both modules as the engines would, and returns the resource's instances in order.
    pub fn deploy(&self, root_scope: &Context) -> Vec<ResourceInstance> {
        let mut instances = BTreeSet::new();
        let calls = evaluate(&self.call_for_each, root_scope);

        for call_scope in expand_for_each(calls, root_scope) {
            let call_key = evaluate("each.key", &call_scope);
            let variables = evaluate_assignments(&self.call_arguments, &call_scope);
            let child_scope = module_scope(variables, &self.child_locals);

            let count = evaluate(&self.resource_count, &child_scope);
            for index in 0..count.as_u64().unwrap() {
                let scope = bind(&child_scope, "count", object([("index", index.into())]));
                instances.insert(ResourceInstance {
                    keys: vec![call_key.to_string(), index.to_string()],
                    id: evaluate(&self.resource_id, &scope).to_string(),
                });
            }
        }
        instances.into_iter().collect()
    }
}

/// Returns a scope with its own `each` for every element of a `for_each`.
pub fn expand_for_each<'c>(collection: Value, scope: &Context<'c>) -> Vec<Context<'c>> {
    let mut scopes = Vec::new();
    match collection {
        Value::Array(items) => {
            for (index, item) in items.into_iter().enumerate() {
                scopes.push(bind_each(scope, index.into(), item));
            }
        }
        Value::Object(entries) => {
            for (key, value) in entries {
                scopes.push(bind_each(scope, key.into(), value));
            }
        }
        other => panic!("{other} is no collection"),
    }
    scopes
}

fn bind_each<'c>(scope: &Context<'c>, key: Value, value: Value) -> Context<'c> {
    bind(scope, "each", object([("key", key), ("value", value)]))
}

/// Generates the locals of a new module, and leaves them and its variables in scope.
fn start_module(generator: &mut Generator) -> Vec<Assignment> {
    generator.clear_scope();
    declare_names(generator, "var");
    let locals = generate_assignments(generator);
    declare_names(generator, "local");
    locals
}

fn declare_names(generator: &mut Generator, prefix: &str) {
    for (name, value_type) in NAMES {
        generator.declare(&format!("{prefix}.{name}"), value_type);
    }
}

/// Generates a value for each of [`NAMES`].
fn generate_assignments(generator: &mut Generator) -> Vec<Assignment> {
    let mut assignments = Vec::new();
    for (name, value_type) in NAMES {
        let source = generator.generate(value_type, 2);
        assignments.push(Assignment { name, source });
    }
    assignments
}

/// Prints the `variable` blocks and the `locals` block of a module.
fn print_declarations(locals: &[Assignment]) -> String {
    let mut variables = String::new();
    for (name, value_type) in NAMES {
        let constraint = value_type.constraint();
        variables.push_str(&format!(
            "variable \"{name}\" {{\ntype = {constraint}\n}}\n"
        ));
    }
    format!("{variables}locals {{\n{}}}\n", print_assignments(locals))
}

fn print_assignments(assignments: &[Assignment]) -> String {
    let mut lines = String::new();
    for Assignment { name, source } in assignments {
        lines.push_str(&format!("{name} = {source}\n"));
    }
    lines
}

/// Returns a module's scope. Its locals read only its variables, so their order does not matter.
fn module_scope(variables: Value, locals: &[Assignment]) -> Context<'static> {
    let scope = bind(&global_scope(), "var", variables);
    bind(&scope, "local", evaluate_assignments(locals, &scope))
}

/// Evaluates each assignment, and returns an object of the results.
fn evaluate_assignments(assignments: &[Assignment], scope: &Context) -> Value {
    let mut entries = Vec::new();
    for Assignment { name, source } in assignments {
        entries.push((*name, evaluate(source, scope)));
    }
    object(entries)
}
