//! The booleans and negative numbers that reach a variable, which Terraform 0.11 read in its own way.
//!
//! The call graph cannot give them, as it holds no file that only 0.11 parses and no `source` without its `./`.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use super::{Model, Role, Source};
use crate::syntax::{Body, Expr, Kind, body_of, parse_legacy};

#[derive(Default)]
pub struct Assignments {
    /// By the directory and `var.NAME` or `local.NAME`: each value that it is given, and the directory that gives it.
    values: HashMap<(String, String), Vec<(String, Expr)>>,
    /// By directory, those that it calls and those that call it.
    neighbours: HashMap<String, Vec<String>>,
}

impl Model {
    /// What a default, a local, a call or a tfvars file may give an expression, if it names a variable.
    /// Any negative number comes as -1, so no value of a tfvars file gets out.
    pub fn legacy_values(&self, directory: &str, variable: &Expr) -> Vec<Expr> {
        let Some(name) = symbol(variable).filter(|name| name.starts_with("var.")) else {
            return Vec::new();
        };
        let assignments = self.assignments.get_or_init(|| self.find_assignments());
        let mut waiting = vec![(directory.to_owned(), name)];
        let (mut seen, mut found) = (HashSet::new(), Vec::new());
        while let Some(key) = waiting.pop() {
            if !seen.insert(key.clone()) {
                continue;
            }
            for (giver, value) in assignments.values.get(&key).into_iter().flatten() {
                if let Some(name) = symbol(value) {
                    waiting.push((giver.clone(), name));
                } else if matches!(value.kind(), Kind::Bool(_)) {
                    found.push(value.clone());
                } else if is_negative(value) {
                    found.push(Expr::number(-1));
                }
            }
        }
        found
    }

    /// A directory, and all that calls link to it in either direction.
    pub fn legacy_group<'m>(&'m self, directory: &'m str) -> HashSet<&'m str> {
        let neighbours = &self
            .assignments
            .get_or_init(|| self.find_assignments())
            .neighbours;
        let mut group = HashSet::new();
        let mut waiting = vec![directory];
        while let Some(member) = waiting.pop() {
            if group.insert(member) {
                waiting.extend(
                    neighbours
                        .get(member)
                        .into_iter()
                        .flatten()
                        .map(String::as_str),
                );
            }
        }
        group
    }

    fn find_assignments(&self) -> Assignments {
        let of_directories: Vec<Assignments> = self
            .directories
            .par_iter()
            .map(|(path, directory)| {
                let mut found = Assignments::default();
                for source in directory.module.code() {
                    read_in_either_dialect(source, |body| {
                        self.add_from_code(path, body, &mut found)
                    });
                }
                // A flag may give a root any file that belongs to no directory.
                let files = directory.module.with_role(Role::Values);
                let strays = self
                    .stray_values
                    .iter()
                    .filter(|_| directory.callers.is_empty());
                for source in files.chain(strays) {
                    read_in_either_dialect(source, |body| found.add_all(path, "var", path, body));
                }
                found
            })
            .collect();

        let mut all = Assignments::default();
        for found in of_directories {
            for (directory, neighbours) in found.neighbours {
                all.neighbours
                    .entry(directory)
                    .or_default()
                    .extend(neighbours);
            }
            for (key, values) in found.values {
                all.values.entry(key).or_default().extend(values);
            }
        }
        all
    }

    fn add_from_code(&self, directory: &str, body: &Body, found: &mut Assignments) {
        for variable in body.blocks_of("variable") {
            if let Some(default) = variable.body.value("default") {
                found.add(
                    directory,
                    format!("var.{}", variable.label(0)),
                    directory,
                    default,
                );
            }
        }
        for locals in body.blocks_of("locals") {
            found.add_all(directory, "local", directory, &locals.body);
        }
        for call in body.blocks_of("module") {
            let source = call.body.value("source").and_then(Expr::as_str);
            let called = source.and_then(|source| self.tree.resolve(directory, source));
            if let Some(called) = called.filter(|called| self.get(called).is_some()) {
                found.add_all(&called, "var", directory, &call.body);
                found
                    .neighbours
                    .entry(called.clone())
                    .or_default()
                    .push(directory.to_owned());
                found
                    .neighbours
                    .entry(directory.to_owned())
                    .or_default()
                    .push(called);
            }
        }
    }
}

impl Assignments {
    fn add_all(&mut self, taker: &str, kind: &str, giver: &str, body: &Body) {
        for attribute in &body.attributes {
            self.add(
                taker,
                format!("{kind}.{}", attribute.name),
                giver,
                &attribute.value,
            );
        }
    }

    fn add(&mut self, taker: &str, name: String, giver: &str, value: &Expr) {
        if matches!(value.kind(), Kind::Bool(_)) || is_negative(value) || symbol(value).is_some() {
            self.values
                .entry((taker.to_owned(), name))
                .or_default()
                .push((giver.to_owned(), value.clone()));
        }
    }
}

fn read_in_either_dialect(source: &Source, read: impl FnOnce(&Body)) {
    match source.file.parsed() {
        Some(Ok(body)) => read(body),
        Some(Err(error)) if !error.is_limit => {
            if let Some(outline) = source.file.text().ok().and_then(parse_legacy) {
                read(&body_of(&outline));
            }
        }
        _ => {}
    }
}

/// `var.NAME` or `local.NAME`, if the expression is just that.
fn symbol(expr: &Expr) -> Option<String> {
    match expr.as_reference()? {
        (kind @ ("var" | "local"), [step]) => Some(format!("{kind}.{}", step.name()?)),
        _ => None,
    }
}

fn is_negative(value: &Expr) -> bool {
    match value.kind() {
        Kind::Unary(_, operand) => matches!(operand.kind(), Kind::Number(_)),
        _ => value
            .scalar_text()
            .and_then(|text| text.parse::<i64>().ok())
            .is_some_and(i64::is_negative),
    }
}
