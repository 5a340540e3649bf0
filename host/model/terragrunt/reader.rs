//! Evaluates the string expressions in a Terragrunt file, without running Terragrunt.
//!
//! Any part that is known only at run time becomes the placeholder [`UNKNOWN`]. The result for
//! `"../${get_env("APP")}/db"` is therefore still recognisable as a relative path that ends in
//! `/db`. Units, stacks and `generate` blocks are all read through a [`Reader`], which delegates
//! function calls to `functions`.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use super::functions;
use crate::model::Place;
use crate::model::source_text::{REPOSITORY_PATH, UNKNOWN, is_known};
use crate::syntax::{Body, Expr, ExprKind, Span, TraversalStep};
use crate::workspace::{File, Tree, path};

const MAX_DEPTH: usize = 96;

/// The maximum number of bytes processed for one unit. Without a limit, a chain of locals could
/// double the text at every step.
const BYTE_BUDGET: usize = 2_000_000;

/// The fixed cost of one evaluation step, in addition to the length of its text.
const BYTES_PER_STEP: usize = 20;

/// Named strings: the `values` that a stack passes to a unit, or the variables of a template.
pub(super) type Strings = BTreeMap<String, String>;

/// Side effects recorded while evaluating one unit, shared by all of the unit's readers.
#[derive(Default)]
pub(super) struct ReadLog {
    bytes_spent: Cell<usize>,
    /// The Terragrunt files that were needed, and cannot be read or parsed.
    pub unreadable_files: RefCell<BTreeSet<String>>,
    /// The files that were read with `file` or `templatefile`.
    pub templates: RefCell<Vec<String>>,
    /// Whether a result contains both branches of a conditional, or only one iteration of a loop.
    pub is_approximate: Cell<bool>,
    /// Whether evaluation needed a run-time input, such as `get_env` or a feature flag.
    pub has_read_environment: Cell<bool>,
    /// Whether evaluation read a stack's `values`.
    pub has_read_values: Cell<bool>,
}

/// An evaluator for the expressions of one file, in the context of one unit.
///
/// An included file evaluates differently for each unit, because many functions depend on the
/// folder in which Terragrunt runs.
#[derive(Clone, Copy)]
pub(super) struct Reader<'t> {
    pub tree: &'t Tree,
    /// The folder in which Terragrunt runs.
    pub unit_folder: &'t str,
    /// The unit's own file. For a unit of a stack, this is the template outside `unit_folder`.
    pub unit_file: &'t File,
    /// The path of the file that is being read.
    pub path: &'t str,
    /// The parsed contents of the file at `path`.
    pub body: &'t Body,
    pub log: &'t ReadLog,
    /// The `values` that a stack passes to the unit.
    values: &'t Strings,
    /// The variables of the template, while one is being rendered.
    template_variables: Option<&'t Strings>,
    depth: usize,
}

/// An expression, with the reader for the file that contains it.
#[derive(Clone, Copy)]
pub(super) struct Resolved<'t> {
    pub reader: Reader<'t>,
    pub expr: &'t Expr,
}

impl<'t> Reader<'t> {
    /// Creates a reader for a unit's own file. Returns `None` if that does not parse.
    pub fn new(
        tree: &'t Tree,
        unit_folder: &'t str,
        unit_file: &'t File,
        values: &'t Strings,
        log: &'t ReadLog,
    ) -> Option<Self> {
        Some(Self {
            tree,
            unit_folder,
            unit_file,
            path: &unit_file.path,
            body: unit_file.body()?,
            log,
            values,
            template_variables: None,
            depth: 0,
        })
    }

    /// Returns this reader, and then one for each included file that can be read.
    pub fn with_includes(self) -> impl Iterator<Item = Self> {
        let included_readers = self
            .body
            .blocks_of("include")
            .filter_map(move |block| self.open(block.body.value("path")?));
        std::iter::once(self).chain(included_readers)
    }

    /// Returns a reader for the inside of a template, where only these variables exist.
    pub fn in_template(self, variables: &'t Strings) -> Self {
        Self {
            template_variables: Some(variables),
            ..self
        }
    }

    /// Returns the place of `span` in the file that is being read.
    pub fn place(self, span: Span) -> Place {
        Place {
            path: self.path.to_owned(),
            span,
        }
    }

    /// Evaluates an expression to a string, with [`UNKNOWN`] in place of any unknown part.
    pub fn text(self, expr: &'t Expr) -> String {
        self.evaluate(expr).unwrap_or_else(|| UNKNOWN.to_owned())
    }

    /// Evaluates an expression to a string, or returns `None` if any part is unknown.
    pub fn known_text(self, expr: &'t Expr) -> Option<String> {
        let text = self.text(expr);
        is_known(&text).then_some(text)
    }

    /// Returns the possible values of an expression: one for each branch of a conditional whose
    /// condition is unknown, and otherwise a single value.
    pub fn possible_texts(self, expr: &'t Expr) -> Vec<String> {
        let Some(Resolved { reader, expr }) = self.follow(expr) else {
            return vec![self.text(expr)];
        };

        if let ExprKind::Conditional(test, if_true, if_false) = expr.kind()
            && reader.known_text(test).is_none()
        {
            let mut texts = reader.possible_texts(if_true);
            texts.extend(reader.possible_texts(if_false));
            return texts;
        }
        vec![reader.text(expr)]
    }

    /// Evaluates the fields of an object, skipping those whose name is unknown.
    pub fn field_texts(self, object: &'t Expr) -> Strings {
        let mut texts = Strings::new();

        if let Some(Resolved { reader, expr }) = self.follow(object)
            && let ExprKind::Object(fields) = expr.kind()
        {
            for (name, value) in fields {
                if let Some(name) = reader.known_text(name) {
                    texts.insert(name, reader.text(value));
                }
            }
        }
        texts
    }

    /// Resolves a reference to the expression that defines it, which may be in another file.
    ///
    /// Other expressions, and references to `values`, are returned unchanged. The supported forms
    /// are:
    ///
    /// ```text
    /// local.region                  a local of this file
    /// include.locals.region         a local of the unlabelled include
    /// include.root.locals.region    a local of the include labelled "root"
    /// local.common.locals.region    a local of a file read with read_terragrunt_config
    /// ```
    pub fn follow(self, expr: &'t Expr) -> Option<Resolved<'t>> {
        let reader = self.descend(0)?;
        let ExprKind::Traversal(base, steps) = expr.kind() else {
            return Some(Resolved { reader, expr });
        };

        let mut keys = Vec::new();
        for step in steps {
            keys.push(reader.evaluate_key(step)?);
        }
        let keys: Vec<&str> = keys.iter().map(String::as_str).collect();

        match (base.as_reference(), &keys[..]) {
            (Some(("values", [])), _) => Some(Resolved { reader, expr }),
            (Some(("local", [])), [name, rest @ ..]) => reader.local(name)?.select(rest),
            (Some(("include", [])), ["locals", name, rest @ ..]) => {
                reader.open_include("")?.local(name)?.select(rest)
            }
            (Some(("include", [])), [label, "locals", name, rest @ ..]) => {
                reader.open_include(label)?.local(name)?.select(rest)
            }
            _ => reader.follow(base)?.select(&keys),
        }
    }

    /// Opens the other Terragrunt file, if `reference` is `local.NAME.<attribute>` and that local
    /// is a call of `read_terragrunt_config`.
    pub fn open_owner_of(self, reference: &'t Expr, attribute: &str) -> Option<Self> {
        let ("local", [name, last]) = reference.as_reference()? else {
            return None;
        };

        let local = self.local(name.name()?)?;
        if last.name() != Some(attribute) {
            return None;
        }
        local.open_config()
    }

    /// Converts an absolute or unit-relative path to a path relative to the repository root.
    pub fn resolve_path(self, path_text: &str) -> Option<String> {
        // `REPOSITORY_PATH` is the placeholder for the checkout's absolute path, with which the
        // results of functions such as `get_repo_root()` start.
        if let Some(relative) = path_text.strip_prefix(REPOSITORY_PATH) {
            return self.tree.resolve(".", relative);
        }
        // Any other absolute path depends on the machine, so it cannot be mapped into the
        // repository.
        if path_text.starts_with('/') {
            return None;
        }
        self.tree.resolve(self.unit_folder, path_text)
    }

    /// Finds the file at an absolute or unit-relative path.
    pub fn find_file(self, path_text: &str) -> Option<&'t File> {
        let path = self.resolve_path(path_text)?;
        if let Some(file) = self.tree.get(&path) {
            return Some(file);
        }

        // Fall back to the template's folder, since a stack's unit has not been copied from it yet.
        let within_unit = path.strip_prefix(self.unit_folder)?.strip_prefix('/')?;
        let template_folder = path::parent(&self.unit_file.path);
        let file = self.tree.get(&path::child(template_folder, within_unit))?;
        Some(file)
    }

    /// Charges one step plus `bytes` to the budget, and returns a reader one level deeper. Returns
    /// `None` once the budget or the depth limit is exceeded.
    pub fn descend(self, bytes: usize) -> Option<Self> {
        let spent = self.log.bytes_spent.get() + BYTES_PER_STEP + bytes;
        self.log.bytes_spent.set(spent);
        if self.depth >= MAX_DEPTH || spent > BYTE_BUDGET {
            return None;
        }

        Some(Self {
            depth: self.depth + 1,
            ..self
        })
    }

    /// Evaluates an expression to a string, or returns `None` if it is entirely unknown.
    pub fn evaluate(self, expr: &'t Expr) -> Option<String> {
        let reader = self.descend(expr.as_str().map_or(0, str::len))?;

        match expr.kind() {
            ExprKind::Template(parts) => Some(parts.iter().map(|part| reader.text(part)).collect()),
            ExprKind::Conditional(test, if_true, if_false) => {
                reader.evaluate_condition(test, if_true, if_false)
            }
            ExprKind::Call {
                name,
                args,
                expand: false,
            } => functions::call(reader, name, args),
            ExprKind::Name(..) | ExprKind::Traversal(..) => reader.evaluate_reference(expr),
            _ => expr.scalar_text(),
        }
    }

    /// Returns an approximate result if it has several lines, and logs the approximation.
    ///
    /// Multi-line text is assumed to be code, which still reveals the blocks that may be generated.
    /// An approximate single value would simply be wrong.
    pub fn accept_approximate_code(self, text: String) -> Option<String> {
        if !text.contains('\n') {
            return None;
        }
        self.log.is_approximate.set(true);
        Some(text)
    }

    fn evaluate_condition(
        self,
        test: &'t Expr,
        if_true: &'t Expr,
        if_false: &'t Expr,
    ) -> Option<String> {
        match self.known_text(test).as_deref() {
            Some("true") => Some(self.text(if_true)),
            Some("false") => Some(self.text(if_false)),
            _ => {
                // The condition is unknown. Concatenate the branches, so that the blocks of both
                // are seen.
                let both_branches = self.text(if_true) + &self.text(if_false);
                self.accept_approximate_code(both_branches)
            }
        }
    }

    fn evaluate_reference(self, reference: &'t Expr) -> Option<String> {
        if let Some(variables) = self.template_variables {
            // In a template, only a bare name such as `${region}` is evaluated, not `${tags.team}`.
            let (name, []) = reference.as_reference()? else {
                return None;
            };
            return self.copy_within_budget(variables.get(name)?);
        }

        match reference.as_reference() {
            // Feature flags are set at run time, like environment variables.
            Some(("feature", _)) => {
                self.log.has_read_environment.set(true);
                None
            }
            Some(("values", steps)) => {
                self.log.has_read_values.set(true);
                // Values are stored as strings, so `values.name` is known but `values.db.name` is
                // not.
                let [step] = steps else {
                    return None;
                };
                self.copy_within_budget(self.values.get(&step.key()?)?)
            }
            _ => {
                let Resolved { reader, expr } = self.follow(reference)?;
                reader.evaluate(expr)
            }
        }
    }

    fn copy_within_budget(self, text: &str) -> Option<String> {
        self.descend(text.len())?;
        Some(text.to_owned())
    }

    fn evaluate_key(self, step: &'t TraversalStep) -> Option<String> {
        match step {
            TraversalStep::Index(index) => self.known_text(index),
            TraversalStep::Attr(..) | TraversalStep::Splat => step.key(),
        }
    }

    /// Follows a local of this file to its value.
    fn local(self, name: &str) -> Option<Resolved<'t>> {
        let value = self
            .body
            .blocks_of("locals")
            .find_map(|locals| locals.body.value(name))?;
        self.follow(value)
    }

    /// Opens the file of the `include` block with this label. A block without one has the label "".
    fn open_include(self, label: &str) -> Option<Self> {
        let include = self
            .body
            .blocks_of("include")
            .find(|block| block.label(0) == label)?;
        self.open(include.body.value("path")?)
    }

    /// Returns a reader for the Terragrunt file at `path`.
    fn open(self, path: &'t Expr) -> Option<Self> {
        let file = self.find_file(&self.known_text(path)?)?;
        let Some(body) = file.body() else {
            let mut unreadable_files = self.log.unreadable_files.borrow_mut();
            unreadable_files.insert(file.path.clone());
            return None;
        };

        Some(Self {
            path: &file.path,
            body,
            depth: self.depth + 1,
            ..self
        })
    }
}

impl<'t> Resolved<'t> {
    /// Selects a nested value by `keys`, descending into object fields and into the locals of files
    /// read with `read_terragrunt_config`.
    fn select(self, mut keys: &[&str]) -> Option<Self> {
        let mut current = self;
        loop {
            // Open the file even if no keys remain, so that an unreadable file is logged.
            let config = current.open_config();

            match (keys, config) {
                ([], _) => return Some(current),
                (["locals", name, rest @ ..], Some(config)) => {
                    current = config.local(name)?;
                    keys = rest;
                }
                ([key, rest @ ..], _) => {
                    current = current.reader.follow(current.expr.field(key)?)?;
                    keys = rest;
                }
            }
        }
    }

    /// Opens the file that this expression reads, if it is a call of `read_terragrunt_config`.
    fn open_config(self) -> Option<Reader<'t>> {
        let path = self.expr.as_call_to("read_terragrunt_config")?.first()?;
        self.reader.open(path)
    }
}
