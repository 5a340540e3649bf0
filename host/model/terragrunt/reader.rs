//! Works out the strings in a Terragrunt file, without running Terragrunt.
//!
//! A part that only a run could tell becomes [`UNKNOWN`]. So `"../${get_env("APP")}/db"` still
//! shows that it is a relative path, and that it ends in `/db`. The functions are in `functions`.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use super::functions;
use crate::model::Place;
use crate::model::source_text::{REPOSITORY_PATH, UNKNOWN, is_known};
use crate::syntax::{Body, Expr, ExprKind, Span, TraversalStep};
use crate::workspace::{File, Tree, path};

const MAX_DEPTH: usize = 96;

/// How many bytes the evaluation of one unit may go through. Locals can double at every step.
const BYTE_BUDGET: usize = 2_000_000;

/// What each step takes from the budget, besides the bytes of its text.
const BYTES_PER_STEP: usize = 20;

/// Strings by name: the `values` that a stack gives a unit, or the variables of a template.
pub(super) type Strings = BTreeMap<String, String>;

/// What the evaluation of one unit has met so far. All the readers of the unit share it.
#[derive(Default)]
pub(super) struct ReadLog {
    bytes_spent: Cell<usize>,
    /// The Terragrunt files that were needed, and cannot be read or parsed.
    pub unreadable_files: RefCell<BTreeSet<String>>,
    /// The files that were read with `file` or `templatefile`.
    pub templates: RefCell<Vec<String>>,
    /// Whether a result holds both branches of a condition, or only one round of a loop.
    pub is_approximate: Cell<bool>,
    pub has_read_environment: Cell<bool>,
    pub has_read_values: Cell<bool>,
}

/// Evaluates the expressions of one file on behalf of one unit. An included file gives each unit
/// other results, since many functions depend on where Terragrunt runs.
#[derive(Clone, Copy)]
pub(super) struct Reader<'t> {
    pub tree: &'t Tree,
    /// The folder in which Terragrunt runs.
    pub unit_folder: &'t str,
    /// The unit's own file. For a unit of a stack it lies elsewhere, since the stack copies it.
    pub unit_file: &'t File,
    /// The path of the file that is being read.
    pub path: &'t str,
    /// The contents of that file.
    pub body: &'t Body,
    pub log: &'t ReadLog,
    /// What a stack gives the unit as `values`.
    values: &'t Strings,
    /// The variables of the template, while one is being rendered.
    template_variables: Option<&'t Strings>,
    depth: usize,
}

/// An expression, and the reader of the file that holds it.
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
        let blocks = self.body.blocks_of("include");
        let included = blocks.filter_map(move |block| self.open(block.body.value("path")?));
        std::iter::once(self).chain(included)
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

    /// Returns the text of an expression, which may be unknown in part or as a whole.
    pub fn text(self, expr: &'t Expr) -> String {
        self.evaluate(expr).unwrap_or_else(|| UNKNOWN.to_owned())
    }

    /// Returns the text of an expression, if all of it is known.
    pub fn known_text(self, expr: &'t Expr) -> Option<String> {
        let text = self.text(expr);
        is_known(&text).then_some(text)
    }

    /// Returns the text of each branch of a condition that cannot be decided, or the one text of
    /// any other expression.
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

    /// Returns the text of each field of an object whose name is known.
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

    /// Follows a reference to the expression that it names, which may be in another file. Any other
    /// expression stays as it is, and so does a reference to `values`.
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

    /// Turns a path that is absolute, or starts at the unit, into a path in the repository.
    pub fn resolve_path(self, written: &str) -> Option<String> {
        if let Some(relative) = written.strip_prefix(REPOSITORY_PATH) {
            return self.tree.resolve(".", relative);
        }
        if written.starts_with('/') {
            return None;
        }
        self.tree.resolve(self.unit_folder, written)
    }

    /// Finds the file at a path that is absolute, or starts at the unit.
    pub fn find_file(self, written: &str) -> Option<&'t File> {
        let path = self.resolve_path(written)?;
        if let Some(file) = self.tree.get(&path) {
            return Some(file);
        }

        // The folder of a stack's unit does not exist yet, but will have the template's files.
        let within_unit = path.strip_prefix(self.unit_folder)?.strip_prefix('/')?;
        let template_folder = path::parent(&self.unit_file.path);
        let file = self.tree.get(&path::child(template_folder, within_unit))?;
        Some(file)
    }

    /// Takes one step and `bytes` from the budget, and returns the reader for the next level.
    /// Returns `None` once the budget or the depth is used up.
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

    /// Returns the text of an expression, or `None` if nothing of it is known.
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

    /// Accepts a text that only approximates the true one, if it is lines of code. Those still show
    /// which blocks may be there, whereas an approximate value would just be wrong.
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
                let both_branches = self.text(if_true) + &self.text(if_false);
                self.accept_approximate_code(both_branches)
            }
        }
    }

    fn evaluate_reference(self, reference: &'t Expr) -> Option<String> {
        if let Some(variables) = self.template_variables {
            let (name, []) = reference.as_reference()? else {
                return None;
            };
            return self.copy_within_budget(variables.get(name)?);
        }

        match reference.as_reference() {
            // A feature flag is set by whoever runs Terragrunt.
            Some(("feature", _)) => {
                self.log.has_read_environment.set(true);
                None
            }
            Some(("values", steps)) => {
                self.log.has_read_values.set(true);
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
        let mut blocks = self.body.blocks_of("locals");
        let value = blocks.find_map(|locals| locals.body.value(name))?;
        self.follow(value)
    }

    /// Opens the file of the `include` block with this label. A block without one has the label "".
    fn open_include(self, label: &str) -> Option<Self> {
        let mut blocks = self.body.blocks_of("include");
        let include = blocks.find(|block| block.label(0) == label)?;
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
    /// Goes down from this value by `keys`: into the fields of objects, and into the locals of the
    /// files that `read_terragrunt_config` reads.
    fn select(self, mut keys: &[&str]) -> Option<Self> {
        let mut current = self;
        loop {
            // This is done for the last value too, so that an unreadable file is logged.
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
        let path = self.expr.args_of("read_terragrunt_config")?.first()?;
        self.reader.open(path)
    }
}
