//! Works out a module's `source` from locals and variables, as OpenTofu 1.8 and Terraform 1.15 do at `init`.

use std::cell::Cell;
use std::collections::BTreeSet;

use hcl::expr::BinaryOperator;

use super::sources::{UNKNOWN, formatted, is_known};
use super::{Directory, Model, Role, Source};
use crate::syntax::{Expr, Kind, Step};
use crate::workspace::path;

const MOST_STEPS: usize = 5000;
const DEEPEST: usize = 64;
const MOST_TEXTS: usize = 256;
const LONGEST_TEXT: usize = 4096;

/// What an expression may come to. A text may have unknown parts.
type Texts = BTreeSet<String>;

/// An expression, and the directory in whose terms it is written. Nothing if it cannot be found.
type Origin<'m> = Option<(&'m Directory, &'m Expr)>;

#[derive(Default)]
pub(super) struct Computed {
    /// The one text that the repository's own files give it.
    pub expected: Option<String>,
    /// All that it may come to, since whoever runs a root can set its variables.
    pub possible: Texts,
}

impl Computed {
    pub fn exactly(text: &str) -> Self {
        Self {
            expected: Some(text.to_owned()),
            possible: [text.to_owned()].into(),
        }
    }
}

#[derive(Clone, Copy)]
struct Evaluator<'m> {
    model: &'m Model,
    /// Whether a root's variable may have any value.
    is_open: bool,
    steps: &'m Cell<usize>,
    depth: usize,
}

impl Model {
    pub(super) fn compute_source(&self, directory: &Directory, source: &Expr) -> Computed {
        let [closed, possible] = [false, true].map(|is_open| {
            Evaluator {
                model: self,
                is_open,
                steps: &Cell::new(0),
                depth: 0,
            }
            .texts(directory, source)
        });
        Computed {
            expected: only(&closed).map(str::to_owned),
            possible,
        }
    }
}

impl<'m> Evaluator<'m> {
    fn deeper(self) -> Option<Self> {
        self.steps.set(self.steps.get() + 1);
        (self.steps.get() < MOST_STEPS && self.depth < DEEPEST).then_some(Self {
            depth: self.depth + 1,
            ..self
        })
    }

    fn texts(self, directory: &'m Directory, expr: &'m Expr) -> Texts {
        let Some(inner) = self.deeper() else {
            return unknown();
        };
        let mut texts = Texts::new();
        for origin in inner.origins(directory, expr) {
            texts.extend(
                origin
                    .and_then(|(directory, expr)| inner.built(directory, expr))
                    .unwrap_or_else(unknown),
            );
        }
        let is_small =
            texts.len() <= MOST_TEXTS && texts.iter().all(|text| text.len() <= LONGEST_TEXT);
        if is_small && !texts.is_empty() {
            texts
        } else {
            unknown()
        }
    }

    /// The texts of an expression that is no reference and no choice.
    fn built(self, directory: &'m Directory, expr: &'m Expr) -> Option<Texts> {
        let known = |expr: &'m Expr| only(&self.texts(directory, expr)).map(str::to_owned);
        let rows =
            |parts: &'m [Expr]| combinations(parts.iter().map(|part| self.texts(directory, part)));
        match expr.kind() {
            Kind::Template(parts) => Some(rows(parts)?.iter().map(|row| row.concat()).collect()),
            Kind::Binary(operator @ (BinaryOperator::Eq | BinaryOperator::NotEq), left, right) => {
                let is_equal = known(left)? == known(right)?;
                Some([(is_equal == (*operator == BinaryOperator::Eq)).to_string()].into())
            }
            Kind::Call {
                name,
                args,
                expand: false,
            } => match (name.as_str(), &args[..]) {
                ("format", [pattern, values @ ..]) => {
                    let pattern = known(pattern)?;
                    rows(values)?
                        .iter()
                        .map(|row| formatted(&pattern, row))
                        .collect()
                }
                ("join", [separator, list]) => {
                    let separator = known(separator)?;
                    Some(
                        rows(list.items()?)?
                            .iter()
                            .map(|row| row.join(&separator))
                            .collect(),
                    )
                }
                _ => None,
            },
            _ => Some([expr.scalar_text()?].into()),
        }
    }

    /// The expressions that a reference or a choice may lead to. Any other stays as it is.
    fn origins(self, directory: &'m Directory, expr: &'m Expr) -> Vec<Origin<'m>> {
        let Some(inner) = self.deeper() else {
            return vec![None];
        };
        let all_of = |choices: &[&'m Expr]| {
            choices
                .iter()
                .flat_map(|choice| inner.origins(directory, choice))
                .collect()
        };
        match expr.kind() {
            Kind::Conditional(test, yes, no) => match only(&inner.texts(directory, test)) {
                Some("true") => all_of(&[yes]),
                Some("false") => all_of(&[no]),
                _ => all_of(&[yes, no]),
            },
            Kind::Call {
                name,
                args,
                expand: false,
            } => match (name.as_str(), &args[..]) {
                ("try" | "coalesce" | "tostring" | "tomap", _) => {
                    all_of(&args.iter().collect::<Vec<_>>())
                }
                ("lookup", [map, key, default @ ..]) => {
                    let found =
                        inner.elements(inner.origins(directory, map), &inner.texts(directory, key));
                    [found, all_of(&default.iter().collect::<Vec<_>>())].concat()
                }
                _ => vec![Some((directory, expr))],
            },
            Kind::Traversal(base, steps) => {
                let (mut found, rest) = match (base.as_reference(), &steps[..]) {
                    (Some(("local", [])), [Step::Attr(name, _), rest @ ..]) => {
                        (inner.local(directory, name), rest)
                    }
                    (Some(("var", [])), [Step::Attr(name, _), rest @ ..]) => {
                        (inner.variable(directory, name), rest)
                    }
                    _ => (inner.origins(directory, base), &steps[..]),
                };
                for step in rest {
                    let keys = match step {
                        Step::Attr(name, _) => [name.clone()].into(),
                        Step::Index(index) => inner.texts(directory, index),
                        Step::Splat => return vec![None],
                    };
                    found = inner.elements(found, &keys);
                }
                found
            }
            _ => vec![Some((directory, expr))],
        }
    }

    /// The elements of these collections that have one of these keys.
    fn elements(self, collections: Vec<Origin<'m>>, keys: &Texts) -> Vec<Origin<'m>> {
        let fits = |key: Option<String>| {
            key.is_none_or(|key| {
                keys.iter()
                    .any(|wanted| !is_known(wanted) || *wanted == key)
            })
        };
        let mut found = Vec::new();
        for collection in collections {
            let Some((directory, collection)) = collection else {
                return vec![None];
            };
            let elements: Vec<(Option<String>, &Expr)> = match collection.kind() {
                Kind::Object(fields) => fields
                    .iter()
                    .map(|(key, value)| (key.scalar_text(), value))
                    .collect(),
                Kind::Tuple(items) => (0..)
                    .map(|index: usize| Some(index.to_string()))
                    .zip(items)
                    .collect(),
                _ => return vec![None],
            };
            for (key, element) in elements {
                if fits(key) {
                    found.extend(self.origins(directory, element));
                }
            }
        }
        found
    }

    fn local(self, directory: &'m Directory, name: &str) -> Vec<Origin<'m>> {
        match directory.module.local(name) {
            Some((_, local))
                if directory
                    .module
                    .contested(&format!("local.{name}"))
                    .is_none() =>
            {
                self.origins(directory, &local.value)
            }
            _ => vec![None],
        }
    }

    fn variable(self, directory: &'m Directory, name: &str) -> Vec<Origin<'m>> {
        let declarations = directory.module.declarations(&format!("var.{name}"));
        let default = declarations
            .filter_map(|variable| variable.value("default"))
            .last();
        let default = || default.map_or_else(Vec::new, |default| self.origins(directory, default));
        let mut found = Vec::new();
        for (caller, call) in &directory.callers {
            let Some(caller) = self.model.get(caller) else {
                continue;
            };
            let blocks = caller.module.declarations(&format!("module.{call}"));
            found.extend(match blocks.filter_map(|call| call.value(name)).last() {
                Some(argument) => self.origins(caller, argument),
                None => default(),
            });
        }
        if !directory.callers.is_empty()
            && directory.backend().is_none()
            && directory.units.is_empty()
        {
            return found;
        }
        let value_in = |file: &'m Source| file.file.body()?.value(name);
        let files = directory
            .module
            .with_role(Role::Values)
            .chain(&self.model.stray_values);
        let is_loaded =
            |file: &'m Source| is_loaded_unasked(file, directory) && value_in(file).is_some();
        if !directory.module.with_role(Role::Values).any(is_loaded) {
            found.extend(default());
        }
        found.extend(
            files
                .filter_map(value_in)
                .flat_map(|value| self.origins(directory, value)),
        );
        // A Terragrunt unit sets variables through its `inputs`.
        if self.is_open || !directory.units.is_empty() {
            found.push(None);
        }
        found
    }
}

/// Whether the engine reads a tfvars file in a root without a flag.
pub(super) fn is_loaded_unasked(values: &Source, root: &Directory) -> bool {
    let name = path::name(&values.path);
    path::parent(&values.path) == root.path()
        && (name.contains(".auto.") || name.starts_with("terraform.tfvars"))
}

fn unknown() -> Texts {
    [UNKNOWN.to_owned()].into()
}

fn only(texts: &Texts) -> Option<&str> {
    texts
        .first()
        .map(String::as_str)
        .filter(|text| texts.len() == 1 && is_known(text))
}

/// Each way to take one text from each set. Nothing if there are too many.
fn combinations(sets: impl Iterator<Item = Texts>) -> Option<Vec<Vec<String>>> {
    let mut rows = vec![Vec::new()];
    for set in sets {
        if rows.len() * set.len() > MOST_TEXTS {
            return None;
        }
        let longer = |row: &Vec<String>, text: &String| [row.clone(), vec![text.clone()]].concat();
        rows = rows
            .iter()
            .flat_map(|row| set.iter().map(move |text| longer(row, text)))
            .collect();
    }
    Some(rows)
}
