//! Finds the booleans and negative numbers that may be assigned to a variable.
//!
//! Terraform 0.11 interpreted those values differently from later versions, so an upgrade from 0.11
//! needs to know where they occur. The main call graph omits files that only 0.11 can parse, and
//! calls whose `source` has no leading `./`, so this file follows the calls itself.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use super::{Directory, Model, ModuleFile, Role};
use crate::syntax::{Block, Body, Expr, ExprKind, outline_to_body, parse_legacy};

impl Model {
    /// Returns the booleans and negative numbers that may reach `variable` from a default, a local,
    /// a module argument or a tfvars file. The result is empty unless `variable` is `var.NAME`.
    ///
    /// Every negative number is returned as -1, to avoid leaking values from tfvars files.
    pub fn legacy_values(&self, directory: &str, variable: &Expr) -> Vec<Expr> {
        let Some(name) = symbol_name(variable).filter(|name| name.starts_with("var.")) else {
            return Vec::new();
        };
        let assignments = assignments(self);

        let mut values = Vec::new();
        let mut visited = HashSet::new();
        let mut pending = vec![Symbol::new(directory, name)];
        while let Some(symbol) = pending.pop() {
            if !visited.insert(symbol.clone()) {
                continue;
            }
            let Some(assigned) = assignments.values.get(&symbol) else {
                continue;
            };

            for value in assigned {
                match value {
                    AssignedValue::Literal(literal) => values.push(literal.clone()),
                    AssignedValue::Symbol(other) => pending.push(other.clone()),
                }
            }
        }
        values
    }

    /// Returns `directory` and every directory connected to it by module calls, in either
    /// direction.
    pub fn directories_connected_to<'m>(&'m self, directory: &'m str) -> HashSet<&'m str> {
        let assignments = assignments(self);

        let mut group = HashSet::new();
        let mut pending = vec![directory];
        while let Some(member) = pending.pop() {
            if group.insert(member)
                && let Some(neighbours) = assignments.neighbours.get(member)
            {
                pending.extend(neighbours.iter().map(String::as_str));
            }
        }
        group
    }
}

/// A variable or a local of one directory.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Symbol {
    directory: String,
    /// `var.NAME` or `local.NAME`.
    name: String,
}

impl Symbol {
    fn new(directory: &str, name: String) -> Self {
        Self {
            directory: directory.to_owned(),
            name,
        }
    }
}

/// The right-hand side of an assignment: a relevant literal, or a reference to another symbol.
enum AssignedValue {
    /// A boolean, or -1 for any negative number.
    Literal(Expr),
    Symbol(Symbol),
}

/// The values assigned to every variable and local in the repository.
#[derive(Default)]
pub struct Assignments {
    values: HashMap<Symbol, Vec<AssignedValue>>,
    /// For each directory, those that it calls and those that call it.
    neighbours: HashMap<String, Vec<String>>,
}

impl Assignments {
    /// Records the defaults, the locals and the calls of one file of `directory`.
    fn add_code(&mut self, model: &Model, directory: &str, body: &Body) {
        for variable in body.blocks_of("variable") {
            if let Some(default) = variable.body.value("default") {
                let name = format!("var.{}", variable.name());
                self.add(Symbol::new(directory, name), default, directory);
            }
        }

        for locals in body.blocks_of("locals") {
            for local in &locals.body.attributes {
                let name = format!("local.{}", local.name);
                self.add(Symbol::new(directory, name), &local.value, directory);
            }
        }

        for call in body.blocks_of("module") {
            if let Some(called) = find_called_directory(model, directory, call) {
                self.add_inputs(&called, &call.body, directory);
                self.add_neighbour(&called, directory);
                self.add_neighbour(directory, &called);
            }
        }
    }

    /// Records the arguments of a call or of a tfvars file as values of the variables of `module`.
    fn add_inputs(&mut self, module: &str, inputs: &Body, written_in: &str) {
        for input in &inputs.attributes {
            let name = format!("var.{}", input.name);
            self.add(Symbol::new(module, name), &input.value, written_in);
        }
    }

    /// Records an assignment if its value is a symbol, a boolean or a negative number.
    fn add(&mut self, symbol: Symbol, value: &Expr, written_in: &str) {
        let assigned = if let Some(name) = symbol_name(value) {
            AssignedValue::Symbol(Symbol::new(written_in, name))
        } else if matches!(value.kind(), ExprKind::Bool(_)) {
            AssignedValue::Literal(value.clone())
        } else if is_negative(value) {
            AssignedValue::Literal(Expr::number(-1))
        } else {
            return;
        };
        self.values.entry(symbol).or_default().push(assigned);
    }

    fn add_neighbour(&mut self, directory: &str, neighbour: &str) {
        let neighbours = self.neighbours.entry(directory.to_owned()).or_default();
        neighbours.push(neighbour.to_owned());
    }

    fn merge(&mut self, other: Self) {
        for (directory, neighbours) in other.neighbours {
            let existing_neighbours = self.neighbours.entry(directory).or_default();
            existing_neighbours.extend(neighbours);
        }
        for (symbol, values) in other.values {
            self.values.entry(symbol).or_default().extend(values);
        }
    }
}

/// Returns the assignments of the whole repository, computing them on first use.
fn assignments(model: &Model) -> &Assignments {
    model
        .legacy_assignments
        .get_or_init(|| find_all_assignments(model))
}

fn find_all_assignments(model: &Model) -> Assignments {
    let by_directory: Vec<Assignments> = model
        .directories
        .par_iter()
        .map(|(_, directory)| find_assignments(model, directory))
        .collect();

    let mut merged_assignments = Assignments::default();
    for assignments in by_directory {
        merged_assignments.merge(assignments);
    }
    merged_assignments
}

fn find_assignments(model: &Model, directory: &Directory) -> Assignments {
    let path = directory.path();
    let mut assignments = Assignments::default();

    for source in directory.module.code() {
        read_in_either_dialect(source, |body| assignments.add_code(model, path, body));
    }

    let mut tfvars_files: Vec<&ModuleFile> = directory.module.with_role(Role::Values).collect();
    if directory.callers.is_empty() {
        // A root can be given any tfvars file outside the code directories with `-var-file`.
        tfvars_files.extend(&model.stray_values);
    }
    for source in tfvars_files {
        read_in_either_dialect(source, |body| assignments.add_inputs(path, body, path));
    }

    assignments
}

/// Returns the directory that a `module` block calls. The `source` need not start with `./`.
fn find_called_directory(model: &Model, caller: &str, call: &Block) -> Option<String> {
    let source = call.body.value("source")?.as_str()?;
    let called = model.tree.resolve(caller, source)?;
    model.directories.contains_key(&called).then_some(called)
}

/// Passes the parsed body of a file to `read`, falling back to the Terraform 0.11 syntax if the
/// file is not valid HCL 2.
fn read_in_either_dialect(source: &ModuleFile, read: impl FnOnce(&Body)) {
    match source.file.parsed() {
        Some(Ok(body)) => read(body),
        Some(Err(error)) if !error.is_limit => {
            if let Some(outline) = source.file.text().ok().and_then(parse_legacy) {
                read(&outline_to_body(&outline));
            }
        }
        // The file cannot be read, or is past a limit of the parser.
        _ => {}
    }
}

/// Returns `var.NAME` or `local.NAME`, if the expression is just that.
fn symbol_name(expr: &Expr) -> Option<String> {
    match expr.as_reference()? {
        (kind @ ("var" | "local"), [step]) => Some(format!("{kind}.{}", step.name()?)),
        _ => None,
    }
}

/// Returns whether a value is a negative number, with or without quotes.
fn is_negative(value: &Expr) -> bool {
    // `-1` is parsed as an operator applied to the number `1`.
    if let ExprKind::Unary(_, operand) = value.kind() {
        return matches!(operand.kind(), ExprKind::Number(_));
    }

    let Some(text) = value.scalar_text() else {
        return false;
    };
    text.parse().is_ok_and(i64::is_negative)
}
