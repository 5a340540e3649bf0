//! Lifting, against evaluation: the import's addresses and ids must be those that running the modules gives.

mod evaluate;
mod generate;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hcl::Value;
use hcl::eval::Context;
use regraft::lift::{Identities, ImportOptions, lift_import};
use regraft::model::Model;
use regraft::syntax::{Expr, parse_expr, print};
use regraft::workspace::Tree;

use super::Choices;
use evaluate::{context, object, value, with};
use generate::{Generator, Type};

/// Both modules have these variables and locals, so a name that is lifted wrongly finds another value.
const NAMES: [(&str, Type); 4] = [
    ("s", Type::String),
    ("b", Type::Bool),
    ("l", Type::List),
    ("m", Type::Map),
];
const ROOT_VALUES: &str = r#"{ s = "Root", b = true, l = ["p", "q"], m = { k1 = "u", k2 = "V" } }"#;

type Assignments = Vec<(&'static str, String)>;

struct Code {
    root_locals: Assignments,
    for_each: String,
    arguments: Assignments,
    child_locals: Assignments,
    count: String,
    id: String,
}

pub fn run(data: &[u8]) {
    let code = Code::generate(Choices(data.iter()));
    let files = code.files();
    let model = Model::build(Tree::default().with(&files), Arc::default(), None);
    let child = model.get("child").unwrap();
    let (path, id) = (
        model.paths_to(child).unwrap().remove(0),
        parse_expr("self.name", 0).unwrap(),
    );
    let options = ImportOptions {
        id: Some(&id),
        ..ImportOptions::default()
    };
    let resource = child.module.get("thing.it").unwrap();
    let import = match lift_import(&model, &Identities::new(), &path, resource, &options) {
        Ok(import) => import,
        Err(refusal) => {
            return assert!(
                refusal.reason.contains("too large"),
                "{}\n{files:#?}",
                refusal.reason
            );
        }
    };
    let root = scope(value(ROOT_VALUES, &context()), &code.root_locals);
    let lifted = |expr: &Expr, scope: &Context| value(&print::wrapped(expr, 0, 0), scope);
    let instances = import
        .for_each
        .as_ref()
        .map_or_else(|| vec![root.clone()], |it| each(lifted(it, &root), &root));
    let imported = instances.iter().map(|scope| {
        let keys = import
            .to
            .keys()
            .map(|key| lifted(key.unwrap(), scope).to_string());
        (keys.collect(), lifted(&import.id, scope))
    });
    let mut imported: Vec<_> = imported.map(|(keys, id)| (keys, id.to_string())).collect();
    imported.sort();
    assert_eq!(
        imported,
        Vec::from_iter(code.deployed(&root)),
        "{}",
        files.into_values().collect::<String>()
    );
}

impl Code {
    fn generate(choices: Choices) -> Self {
        let mut generator = Generator {
            choices,
            names: Vec::new(),
        };
        let declare = |generator: &mut Generator, root: &str| {
            generator
                .names
                .extend(NAMES.map(|(name, kind)| (format!("{root}.{name}"), kind)));
        };
        let assign = |generator: &mut Generator| {
            NAMES
                .map(|(name, kind)| (name, generator.expr(kind, 2)))
                .to_vec()
        };
        let locals = |generator: &mut Generator| {
            generator.names.clear();
            declare(generator, "var");
            let locals = assign(generator);
            declare(generator, "local");
            locals
        };
        let child_locals = locals(&mut generator);
        let count = format!("length({})", generator.expr(Type::List, 1));
        let id = format!(
            "\"${{{}}}/${{count.index}}\"",
            generator.expr(Type::String, 3)
        );
        let root_locals = locals(&mut generator);
        let for_each = generator.expr(Type::Map, 1);
        generator
            .names
            .extend(["each.key", "each.value"].map(|name| (name.to_owned(), Type::String)));
        Self {
            root_locals,
            for_each,
            arguments: assign(&mut generator),
            child_locals,
            count,
            id,
        }
    }

    fn files(&self) -> BTreeMap<String, String> {
        let lines = |all: &Assignments| {
            all.iter()
                .map(|(name, it)| format!("{name} = {it}\n"))
                .collect::<String>()
        };
        let variables = NAMES
            .map(|(name, kind)| format!("variable \"{name}\" {{\ntype = {}\n}}\n", kind.spelt()));
        let module = |locals, rest: String| {
            format!(
                "{}locals {{\n{}}}\n{rest}",
                variables.concat(),
                lines(locals)
            )
        };
        let Self {
            for_each,
            count,
            id,
            ..
        } = self;
        let arguments = lines(&self.arguments);
        let call = format!(
            "module \"it\" {{\nsource = \"./child\"\nfor_each = {for_each}\n{arguments}}}\n"
        );
        let resource = format!("resource \"thing\" \"it\" {{\ncount = {count}\nname = {id}\n}}\n");
        BTreeMap::from([
            ("main.tf".to_owned(), module(&self.root_locals, call)),
            (
                "child/main.tf".to_owned(),
                module(&self.child_locals, resource),
            ),
        ])
    }

    /// The keys and the id of each instance.
    fn deployed(&self, root: &Context) -> BTreeSet<(Vec<String>, String)> {
        let mut all = BTreeSet::new();
        for call in each(value(&self.for_each, root), root) {
            let child = scope(values(&self.arguments, &call), &self.child_locals);
            for index in 0..value(&self.count, &child).as_u64().unwrap() {
                let id = value(
                    &self.id,
                    &with(&child, "count", object([("index", index.into())])),
                );
                all.insert((
                    vec![value("each.key", &call).to_string(), index.to_string()],
                    id.to_string(),
                ));
            }
        }
        all
    }
}

fn values(assignments: &Assignments, scope: &Context) -> Value {
    object(
        assignments
            .iter()
            .map(|(name, source)| (*name, value(source, scope))),
    )
}

fn scope(variables: Value, locals: &Assignments) -> Context<'static> {
    let scope = with(&context(), "var", variables);
    with(&scope, "local", values(locals, &scope))
}

fn each<'c>(collection: Value, scope: &Context<'c>) -> Vec<Context<'c>> {
    let entries: Vec<(Value, Value)> = match collection {
        Value::Array(items) => (0..).map(Value::from).zip(items).collect(),
        Value::Object(entries) => entries
            .into_iter()
            .map(|(key, value)| (key.into(), value))
            .collect(),
        other => panic!("{other} is no collection"),
    };
    entries
        .into_iter()
        .map(|(key, value)| with(scope, "each", object([("key", key), ("value", value)])))
        .collect()
}
