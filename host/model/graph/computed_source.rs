//! Evaluates a module `source` that uses locals and variables, as OpenTofu 1.8 and Terraform 1.15
//! do during `init`.
//!
//! An expression may have several values, because a module can have several callers and a condition
//! may not be statically known. Evaluation therefore has two stages: references and conditionals
//! are resolved to candidate expressions, and each candidate is then converted to a set of strings.
//!
//! ```hcl
//! locals {
//!   flavor = "small"
//! }
//!
//! module "db" {
//!   source = "./db-${local.flavor}" # evaluates to "./db-small"
//! }
//! ```

use std::cell::Cell;
use std::collections::BTreeSet;

use hcl::expr::BinaryOperator;

use crate::model::source_text::{UNKNOWN, evaluate_format, is_known};
use crate::model::{Caller, Directory, Local, Model, ModuleFile, Role, call_address};
use crate::syntax::{Expr, ExprKind, TraversalStep};

// A value is treated as unknown once its evaluation exceeds any of these limits.
const MAX_STEPS: usize = 5000;
const MAX_DEPTH: usize = 64;
const MAX_TEXTS: usize = 256;
const MAX_TEXT_LENGTH: usize = 4096;

/// The strings that an expression may evaluate to. Each may contain [`UNKNOWN`] placeholders.
type Texts = BTreeSet<String>;

/// The result of evaluating a module's `source`.
#[derive(Default)]
pub(super) struct SourceTexts {
    /// The value according to the repository's own files, if they determine exactly one.
    pub expected: Option<String>,
    /// Every possible value, given that a root's variables can be overridden at run time.
    pub possible: Texts,
}

impl SourceTexts {
    pub fn exactly(text: &str) -> Self {
        Self {
            expected: Some(text.to_owned()),
            possible: single(text.to_owned()),
        }
    }
}

/// Evaluates the `source` of a `module` block in `directory`.
pub(super) fn compute_source(model: &Model, directory: &Directory, source: &Expr) -> SourceTexts {
    let from_files = evaluate(model, directory, source, RootVariables::FromFiles);
    let possible = evaluate(model, directory, source, RootVariables::AnyValue);

    SourceTexts {
        expected: only_known_text(&from_files).map(str::to_owned),
        possible,
    }
}

fn evaluate(model: &Model, directory: &Directory, expr: &Expr, variables: RootVariables) -> Texts {
    let evaluator = Evaluator {
        model,
        root_variables: variables,
        steps: &Cell::new(0),
        depth: 0,
    };
    evaluator.texts(directory, expr)
}

/// The values assumed for a root module's variables.
#[derive(Clone, Copy, PartialEq)]
enum RootVariables {
    /// Only the values from defaults and tfvars files.
    FromFiles,
    /// The values from the files, plus an unknown value that is set at run time.
    AnyValue,
}

/// One possible result of resolving a reference or a conditional.
#[derive(Clone, Copy)]
enum Candidate<'m> {
    /// An expression, whose references are to the variables and locals of `directory`.
    Expression {
        directory: &'m Directory,
        expr: &'m Expr,
    },
    Unknown,
}

/// A recursive evaluator for string expressions, copied for each level of recursion.
#[derive(Clone, Copy)]
struct Evaluator<'m> {
    model: &'m Model,
    root_variables: RootVariables,
    /// The number of evaluation steps so far, shared by all levels.
    steps: &'m Cell<usize>,
    depth: usize,
}

impl<'m> Evaluator<'m> {
    /// Counts a step, and returns the evaluator for the next level. Returns `None` past a limit.
    fn descend(self) -> Option<Self> {
        self.steps.set(self.steps.get() + 1);
        if self.steps.get() >= MAX_STEPS || self.depth >= MAX_DEPTH {
            return None;
        }

        Some(Self {
            depth: self.depth + 1,
            ..self
        })
    }

    /// Returns the strings that an expression may evaluate to. The result is never empty.
    fn texts(self, directory: &'m Directory, expr: &'m Expr) -> Texts {
        let Some(nested_evaluator) = self.descend() else {
            return unknown();
        };

        let mut texts = Texts::new();
        for candidate in nested_evaluator.resolve(directory, expr) {
            let candidate_texts = match candidate {
                Candidate::Expression { directory, expr } => {
                    nested_evaluator.build_texts(directory, expr)
                }
                Candidate::Unknown => None,
            };
            texts.extend(candidate_texts.unwrap_or_else(unknown));
        }

        let has_long_text = texts.iter().any(|text| text.len() > MAX_TEXT_LENGTH);
        if texts.is_empty() || texts.len() > MAX_TEXTS || has_long_text {
            return unknown();
        }
        texts
    }

    /// Returns the value of an expression, if it has exactly one and that is fully known.
    fn known_text(self, directory: &'m Directory, expr: &'m Expr) -> Option<String> {
        only_known_text(&self.texts(directory, expr)).map(str::to_owned)
    }

    /// Evaluates a literal, a template, an equality test, or a call to `format` or `join`. Returns
    /// `None` for anything else.
    fn build_texts(self, directory: &'m Directory, expr: &'m Expr) -> Option<Texts> {
        if let Some([pattern, values @ ..]) = expr.as_call_to("format") {
            let pattern = self.known_text(directory, pattern)?;
            let rows = self.combinations(directory, values)?;
            let formatted = rows.iter().map(|row| evaluate_format(&pattern, row));
            return formatted.collect();
        }

        if let Some([separator, list]) = expr.as_call_to("join") {
            let separator = self.known_text(directory, separator)?;
            let rows = self.combinations(directory, list.items()?)?;
            return Some(rows.iter().map(|row| row.join(&separator)).collect());
        }

        match expr.kind() {
            ExprKind::Template(parts) => {
                let rows = self.combinations(directory, parts)?;
                Some(rows.iter().map(|row| row.concat()).collect())
            }
            ExprKind::Binary(
                operator @ (BinaryOperator::Eq | BinaryOperator::NotEq),
                left,
                right,
            ) => {
                let left = self.known_text(directory, left)?;
                let right = self.known_text(directory, right)?;
                let result = match operator {
                    BinaryOperator::Eq => left == right,
                    _ => left != right,
                };
                Some(single(result.to_string()))
            }
            _ => expr.scalar_text().map(single),
        }
    }

    /// Returns the Cartesian product of the parts' possible values, or `None` if it is too large.
    fn combinations(self, directory: &'m Directory, parts: &'m [Expr]) -> Option<Vec<Vec<String>>> {
        let mut rows: Vec<Vec<String>> = vec![Vec::new()];

        for part in parts {
            let texts = self.texts(directory, part);
            if rows.len() * texts.len() > MAX_TEXTS {
                return None;
            }

            let mut longer_rows = Vec::new();
            for row in &rows {
                for text in &texts {
                    let mut longer_row = row.clone();
                    longer_row.push(text.clone());
                    longer_rows.push(longer_row);
                }
            }
            rows = longer_rows;
        }
        Some(rows)
    }

    /// Resolves a reference or a conditional to the expressions that it may evaluate to. Any other
    /// expression resolves to itself.
    fn resolve(self, directory: &'m Directory, expr: &'m Expr) -> Vec<Candidate<'m>> {
        let Some(nested_evaluator) = self.descend() else {
            return vec![Candidate::Unknown];
        };

        match expr.kind() {
            ExprKind::Conditional(test, if_true, if_false) => {
                match nested_evaluator.known_text(directory, test).as_deref() {
                    Some("true") => nested_evaluator.resolve(directory, if_true),
                    Some("false") => nested_evaluator.resolve(directory, if_false),
                    // The condition is unknown or has several values, so either branch may be
                    // taken.
                    _ => nested_evaluator.resolve_all(directory, [if_true, if_false]),
                }
            }
            ExprKind::Call {
                name,
                args,
                expand: false,
            } => match (name.as_str(), &args[..]) {
                // Each of these functions returns one of its arguments.
                ("try" | "coalesce" | "tostring" | "tomap", _) => {
                    nested_evaluator.resolve_all(directory, args)
                }
                ("lookup", [map, key, default @ ..]) => {
                    let maps = nested_evaluator.resolve(directory, map);
                    let keys = nested_evaluator.texts(directory, key);
                    let mut candidates = nested_evaluator.resolve_elements(maps, &keys);
                    candidates.extend(nested_evaluator.resolve_all(directory, default));
                    candidates
                }
                _ => vec![Candidate::Expression { directory, expr }],
            },
            ExprKind::Traversal(base, steps) => {
                nested_evaluator.resolve_traversal(directory, base, steps)
            }
            _ => vec![Candidate::Expression { directory, expr }],
        }
    }

    fn resolve_all(
        self,
        directory: &'m Directory,
        exprs: impl IntoIterator<Item = &'m Expr>,
    ) -> Vec<Candidate<'m>> {
        let mut candidates = Vec::new();
        for expr in exprs {
            candidates.extend(self.resolve(directory, expr));
        }
        candidates
    }

    /// Resolves a traversal such as `local.sources["db"]`: first the local or variable, and then
    /// each remaining step as a key.
    fn resolve_traversal(
        self,
        directory: &'m Directory,
        base: &'m Expr,
        steps: &'m [TraversalStep],
    ) -> Vec<Candidate<'m>> {
        let (mut candidates, rest) = match (base.as_reference(), steps) {
            (Some(("local", [])), [TraversalStep::Attr(name, _), rest @ ..]) => {
                (self.resolve_local(directory, name), rest)
            }
            (Some(("var", [])), [TraversalStep::Attr(name, _), rest @ ..]) => {
                (self.resolve_variable(directory, name), rest)
            }
            // The base is not a local or a variable, as in `{ a = "x" }["a"]`.
            _ => (self.resolve(directory, base), steps),
        };

        for step in rest {
            let keys = match step {
                TraversalStep::Attr(name, _) => single(name.clone()),
                TraversalStep::Index(index) => self.texts(directory, index),
                TraversalStep::Splat => return vec![Candidate::Unknown],
            };
            candidates = self.resolve_elements(candidates, &keys);
        }
        candidates
    }

    /// Resolves the elements of these collections that may have one of these keys.
    fn resolve_elements(self, collections: Vec<Candidate<'m>>, keys: &Texts) -> Vec<Candidate<'m>> {
        let mut candidates = Vec::new();

        for collection in collections {
            let Candidate::Expression { directory, expr } = collection else {
                return vec![Candidate::Unknown];
            };
            let Some(elements) = select_elements(expr, keys) else {
                return vec![Candidate::Unknown];
            };
            candidates.extend(self.resolve_all(directory, elements));
        }
        candidates
    }

    fn resolve_local(self, directory: &'m Directory, name: &str) -> Vec<Candidate<'m>> {
        let module = &directory.module;
        let Some(Local {
            attribute: local, ..
        }) = module.local(name)
        else {
            return vec![Candidate::Unknown];
        };
        // An override file or a second definition may replace this local's value.
        if module.find_conflict(&format!("local.{name}")).is_some() {
            return vec![Candidate::Unknown];
        }
        self.resolve(directory, &local.value)
    }

    /// Resolves a variable to each caller's argument, and to its values when the directory is a
    /// root.
    fn resolve_variable(self, directory: &'m Directory, name: &str) -> Vec<Candidate<'m>> {
        let module = &directory.module;
        let default = module.effective_value(&format!("var.{name}"), "default");

        let mut candidates = Vec::new();
        for Caller { path, call } in &directory.callers {
            let Some(caller) = self.model.get(path) else {
                continue;
            };

            let call = call_address(call);
            if let Some(argument) = caller.module.effective_value(&call, name) {
                candidates.extend(self.resolve(caller, argument));
            } else if let Some(default) = default {
                candidates.extend(self.resolve(directory, default));
            }
        }

        // A directory with a backend or a Terragrunt unit is run directly, even if it also has
        // callers.
        let is_run_as_root = directory.callers.is_empty()
            || directory.backend().is_some()
            || !directory.units.is_empty();
        if is_run_as_root {
            candidates.extend(self.resolve_root_variable(directory, name, default));
        }
        candidates
    }

    /// Resolves a root's variable to its default and to its values in tfvars files.
    fn resolve_root_variable(
        self,
        root: &'m Directory,
        name: &str,
        default: Option<&'m Expr>,
    ) -> Vec<Candidate<'m>> {
        let mut candidates = Vec::new();

        if !is_always_set(root, name)
            && let Some(default) = default
        {
            candidates.extend(self.resolve(root, default));
        }

        let own_files = root.module.with_role(Role::Values);
        // `stray_values` are the tfvars files outside every code directory. Any root may be given
        // one with `-var-file`.
        for file in own_files.chain(&self.model.stray_values) {
            if let Some(value) = value_in_tfvars(file, name) {
                candidates.extend(self.resolve(root, value));
            }
        }

        // A Terragrunt unit may set the variable through its `inputs`.
        if self.root_variables == RootVariables::AnyValue || !root.units.is_empty() {
            candidates.push(Candidate::Unknown);
        }
        candidates
    }
}

/// Returns the elements of an object or a tuple that may have one of these keys. Returns `None` for
/// any other expression.
fn select_elements<'e>(collection: &'e Expr, keys: &Texts) -> Option<Vec<&'e Expr>> {
    let mut elements = Vec::new();

    match collection.kind() {
        ExprKind::Object(fields) => {
            for (key, value) in fields {
                // A field with a computed key may be the one that is selected.
                if key.scalar_text().is_none_or(|key| may_contain(keys, &key)) {
                    elements.push(value);
                }
            }
        }
        ExprKind::Tuple(items) => {
            for (index, item) in items.iter().enumerate() {
                if may_contain(keys, &index.to_string()) {
                    elements.push(item);
                }
            }
        }
        _ => return None,
    }
    Some(elements)
}

fn may_contain(texts: &Texts, wanted: &str) -> bool {
    texts.iter().any(|text| !is_known(text) || text == wanted)
}

/// Returns whether a tfvars file that the engine always loads sets the variable, so that its
/// default is never used.
fn is_always_set(root: &Directory, name: &str) -> bool {
    for file in root.module.with_role(Role::Values) {
        if file.is_loaded_automatically(root.path()) && value_in_tfvars(file, name).is_some() {
            return true;
        }
    }
    false
}

fn value_in_tfvars<'s>(tfvars: &'s ModuleFile, name: &str) -> Option<&'s Expr> {
    tfvars.file.body()?.value(name)
}

fn single(text: String) -> Texts {
    Texts::from([text])
}

fn unknown() -> Texts {
    single(UNKNOWN.to_owned())
}

fn only_known_text(texts: &Texts) -> Option<&str> {
    let text = texts.first()?;
    (texts.len() == 1 && is_known(text)).then_some(text.as_str())
}
