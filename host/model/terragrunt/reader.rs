//! Works out the strings of a Terragrunt file. What only Terragrunt could tell becomes [`UNKNOWN`].

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use super::UNIT_FILE;
use crate::model::sources::{UNKNOWN, formatted, is_known};
use crate::syntax::{Body, Expr, Kind, Step, parse_body};
use crate::workspace::{File, Tree, path};

/// Stands for the absolute path of the repository's top.
pub const TOP: &str = "/regraft_top";

const DEEPEST: usize = 96;
/// Bytes that working out one unit may go through. Locals can double at every step.
const BUDGET: usize = 2_000_000;
const COST_OF_A_STEP: usize = 20;

/// Known strings by name: a stack's `values` for a unit, or a template's variables.
pub type Strings = BTreeMap<String, String>;

/// What working out one unit has come across.
#[derive(Default)]
pub struct Work {
    spent: Cell<usize>,
    /// The files that it needs, and that cannot be read.
    pub faulty: RefCell<BTreeSet<String>>,
    /// The files that it read as text or as a template.
    pub templates: RefCell<Vec<String>>,
    /// A result holds both branches of a condition, or one round of a loop.
    pub approximate: Cell<bool>,
    pub read_environment: Cell<bool>,
    pub read_values: Cell<bool>,
}

/// One file, as one unit reads it.
#[derive(Clone, Copy)]
pub struct Reader<'t> {
    tree: &'t Tree,
    /// The folder in which Terragrunt runs.
    unit: &'t str,
    /// The unit's own file. For a stack's unit that lies elsewhere, since the stack copies it.
    own_file: &'t File,
    pub path: &'t str,
    pub body: &'t Body,
    values: &'t Strings,
    /// Present inside a template file.
    variables: Option<&'t Strings>,
    depth: usize,
    pub work: &'t Work,
}

impl<'t> Reader<'t> {
    pub fn new(
        tree: &'t Tree,
        unit: &'t str,
        file: &'t File,
        values: &'t Strings,
        work: &'t Work,
    ) -> Option<Self> {
        let (path, body) = (file.path.as_str(), file.body()?);
        Some(Self {
            tree,
            unit,
            own_file: file,
            path,
            body,
            values,
            variables: None,
            depth: 0,
            work,
        })
    }

    /// This file, then each one that it includes.
    pub fn with_includes(self) -> impl Iterator<Item = Self> {
        let included = self
            .body
            .blocks_of("include")
            .filter_map(move |block| self.open(block.body.value("path")?));
        [self].into_iter().chain(included)
    }

    /// The Terragrunt file at a path.
    fn open(self, path: &'t Expr) -> Option<Self> {
        let file = self.file_at(&self.known(path)?)?;
        self.work
            .faulty
            .borrow_mut()
            .extend(file.body().is_none().then(|| file.path.clone()));
        Some(Self {
            path: &file.path,
            body: file.body()?,
            depth: self.depth + 1,
            ..self
        })
    }

    /// The place in the repository of a path that is absolute, or starts at the unit.
    pub fn locate(self, written: &str) -> Option<String> {
        match written.strip_prefix(TOP) {
            Some(rest) => self.tree.resolve(".", rest),
            None if written.starts_with('/') => None,
            None => self.tree.resolve(self.unit, written),
        }
    }

    /// A stack's unit has the files of its template, though its own folder does not exist yet.
    fn file_at(self, written: &str) -> Option<&'t File> {
        let place = self.locate(written)?;
        let in_template = || {
            let inside = place.strip_prefix(self.unit)?.strip_prefix('/')?;
            self.tree
                .get(&path::child(path::parent(&self.own_file.path), inside))
        };
        self.tree
            .get(&place)
            .or_else(in_template)
            .map(|file| &**file)
    }

    /// The text, if all of it is known.
    pub fn known(self, expr: &'t Expr) -> Option<String> {
        Some(self.text(expr)).filter(|text| is_known(text))
    }

    /// The text of each branch of a condition that cannot be decided, or the one text of any other expression.
    pub fn choices(self, expr: &'t Expr) -> Vec<String> {
        let Some((reader, expr)) = self.follow(expr) else {
            return vec![self.text(expr)];
        };
        match expr.kind() {
            Kind::Conditional(test, yes, no) if reader.known(test).is_none() => {
                [reader.choices(yes), reader.choices(no)].concat()
            }
            _ => vec![reader.text(expr)],
        }
    }

    pub fn text(self, expr: &'t Expr) -> String {
        self.try_text(expr).unwrap_or_else(|| UNKNOWN.to_owned())
    }

    /// The text of each field of an object.
    pub fn strings(self, object: &'t Expr) -> Strings {
        let Some((reader, object)) = self.follow(object) else {
            return Strings::new();
        };
        let Kind::Object(fields) = object.kind() else {
            return Strings::new();
        };
        fields
            .iter()
            .filter_map(|(name, value)| Some((reader.known(name)?, reader.text(value))))
            .collect()
    }

    /// The reader one level down. Nothing once the work has passed its limits.
    fn deeper(self, bytes: usize) -> Option<Self> {
        self.work
            .spent
            .set(self.work.spent.get() + COST_OF_A_STEP + bytes);
        (self.depth < DEEPEST && self.work.spent.get() <= BUDGET).then_some(Self {
            depth: self.depth + 1,
            ..self
        })
    }

    fn try_text(self, expr: &'t Expr) -> Option<String> {
        let reader = self.deeper(expr.as_str().map_or(0, str::len))?;
        match expr.kind() {
            Kind::Template(parts) => Some(parts.iter().map(|part| reader.text(part)).collect()),
            Kind::Conditional(test, yes, no) => reader.either(test, yes, no),
            Kind::Call {
                name,
                args,
                expand: false,
            } => reader.call(name, args),
            Kind::Name(..) | Kind::Traversal(..) => reader.named(expr),
            _ => expr.scalar_text(),
        }
    }

    fn either(self, test: &'t Expr, yes: &'t Expr, no: &'t Expr) -> Option<String> {
        match self.known(test).as_deref() {
            Some("true") => Some(self.text(yes)),
            Some("false") => Some(self.text(no)),
            _ => {
                // Lines of code can stand one after the other. Two values cannot.
                let both =
                    Some(self.text(yes) + &self.text(no)).filter(|both| both.contains('\n'))?;
                self.work.approximate.set(true);
                Some(both)
            }
        }
    }

    fn named(self, reference: &'t Expr) -> Option<String> {
        let given = match (reference.as_reference(), self.variables) {
            (Some((name, [])), Some(variables)) => variables.get(name)?,
            (_, Some(_)) => return None,
            (Some(("feature", _)), None) => {
                self.work.read_environment.set(true);
                return None;
            }
            (Some(("values", steps)), None) => {
                self.work.read_values.set(true);
                let [step] = steps else { return None };
                self.values.get(&step.key()?)?
            }
            _ => {
                let (reader, value) = self.follow(reference)?;
                return reader.try_text(value);
            }
        };
        self.deeper(given.len()).map(|_| given.clone())
    }

    /// The expression that a reference to a local leads to, and the file that holds it. Any other stays as it is.
    pub fn follow(self, expr: &'t Expr) -> Option<(Self, &'t Expr)> {
        let reader = self.deeper(0)?;
        let (base, steps) = match expr.kind() {
            Kind::Traversal(base, steps) => (base, steps),
            _ => return Some((reader, expr)),
        };
        let keys: Vec<String> = steps
            .iter()
            .map(|step| reader.key(step))
            .collect::<Option<_>>()?;
        let keys: Vec<&str> = keys.iter().map(String::as_str).collect();
        let (mut found, mut rest) = match (base.as_reference(), &keys[..]) {
            (Some(("values", [])), _) => return Some((reader, expr)),
            (Some(("local", [])), [name, rest @ ..]) => (reader.local(name)?, rest),
            (Some(("include", [])), ["locals", name, rest @ ..]) => {
                (reader.included("")?.local(name)?, rest)
            }
            (Some(("include", [])), [label, "locals", name, rest @ ..]) => {
                (reader.included(label)?.local(name)?, rest)
            }
            _ => (reader.follow(base)?, &keys[..]),
        };
        loop {
            let (holder, value) = found;
            (found, rest) = match (rest, holder.configuration(value)) {
                ([], _) => return Some(found),
                (["locals", name, rest @ ..], Some(other)) => (other.local(name)?, rest),
                ([key, rest @ ..], _) => (holder.follow(value.field(key)?)?, rest),
            };
        }
    }

    /// The other Terragrunt file, if this is `local.NAME.part` and that local reads one.
    pub fn owner_of(self, reference: &'t Expr, part: &str) -> Option<Self> {
        let ("local", [name, last]) = reference.as_reference()? else {
            return None;
        };
        let (holder, value) = self
            .local(name.name()?)
            .filter(|_| last.name() == Some(part))?;
        holder.configuration(value)
    }

    /// The file that a call of `read_terragrunt_config` reads.
    fn configuration(self, call: &'t Expr) -> Option<Self> {
        self.open(call.args_of("read_terragrunt_config")?.first()?)
    }

    fn key(self, step: &'t Step) -> Option<String> {
        match step {
            Step::Index(index) => self.known(index),
            other => other.key(),
        }
    }

    fn local(self, name: &str) -> Option<(Self, &'t Expr)> {
        self.follow(
            self.body
                .blocks_of("locals")
                .find_map(|locals| locals.body.value(name))?,
        )
    }

    fn included(self, label: &str) -> Option<Self> {
        self.open(
            self.body
                .blocks_of("include")
                .find(|block| block.label(0) == label)?
                .body
                .value("path")?,
        )
    }

    fn call(self, function: &str, args: &'t [Expr]) -> Option<String> {
        match (function, args) {
            ("file", [path]) => self.read(path).map(str::to_owned),
            ("templatefile", [path, variables]) => {
                self.render(self.read(path)?, &self.strings(variables))
            }
            ("jsonencode", [value]) => Some(self.json(value).to_string()),
            ("join", [separator, list]) => self.join(&self.known(separator)?, list),
            ("format", [pattern, values @ ..]) => {
                let values: Vec<String> = values.iter().map(|value| self.text(value)).collect();
                formatted(&self.known(pattern)?, &values)
            }
            ("trimspace", [text]) => Some(self.text(text).trim().to_owned()),
            ("chomp", [text]) => Some(self.text(text).trim_end_matches(['\r', '\n']).to_owned()),
            ("get_env" | "run_cmd" | "get_aws_account_id" | "get_aws_account_alias", _) => {
                self.work.read_environment.set(true);
                None
            }
            _ => self.path_function(
                function,
                &args
                    .iter()
                    .map(|arg| self.known(arg))
                    .collect::<Option<Vec<_>>>()?,
            ),
        }
    }

    /// A relative path starts at the file that names it, or else at the unit.
    fn read(self, path: &'t Expr) -> Option<&'t str> {
        let written = self.known(path)?;
        let beside = self
            .tree
            .resolve(path::parent(self.path), &written)
            .filter(|_| !written.starts_with('/'));
        let beside = beside
            .and_then(|place| self.tree.get(&place))
            .map(|file| &**file);
        let file = beside.or_else(|| self.file_at(&written))?;
        let text = file.text().ok()?;
        self.work.templates.borrow_mut().push(file.path.clone());
        self.deeper(text.len()).map(|_| text)
    }

    fn render(self, template: &str, variables: &Strings) -> Option<String> {
        let heredoc = parse_body(&format!(
            "text = <<REGRAFT_TEMPLATE\n{template}\nREGRAFT_TEMPLATE\n"
        ))
        .ok()?;
        let inside = Reader {
            variables: Some(variables),
            ..self
        };
        let text = inside.try_text(heredoc.value("text")?)?;
        Some(text.strip_suffix('\n').unwrap_or(&text).to_owned())
    }

    fn join(self, separator: &str, list: &'t Expr) -> Option<String> {
        let (reader, list) = self.follow(list)?;
        match list.kind() {
            Kind::Tuple(items) => Some(
                items
                    .iter()
                    .map(|item| reader.text(item))
                    .collect::<Vec<_>>()
                    .join(separator),
            ),
            Kind::For(each) => {
                let round = Some(reader.text(&each.value)).filter(|round| round.contains('\n'))?;
                self.work.approximate.set(true);
                Some(round)
            }
            _ => None,
        }
    }

    fn json(self, value: &'t Expr) -> serde_json::Value {
        let Some((reader, value)) = self.follow(value) else {
            return UNKNOWN.into();
        };
        match value.kind() {
            Kind::Null => serde_json::Value::Null,
            Kind::Bool(value) => (*value).into(),
            Kind::Number(_) => value.as_integer().map_or(UNKNOWN.into(), Into::into),
            Kind::Tuple(items) => items.iter().map(|item| reader.json(item)).collect(),
            Kind::Object(fields) => fields
                .iter()
                .map(|(name, value)| (reader.text(name), reader.json(value)))
                .collect(),
            _ => reader.text(value).into(),
        }
    }

    fn path_function(self, function: &str, args: &[String]) -> Option<String> {
        let included = || match self.path == self.own_file.path {
            true => self
                .with_includes()
                .nth(1)
                .map_or(self.unit, |reader| path::parent(reader.path)),
            false => path::parent(self.path),
        };
        let absolute = |place: &str| {
            if place == "." {
                TOP.to_owned()
            } else {
                format!("{TOP}/{place}")
            }
        };
        Some(match (function, args) {
            ("get_repo_root", []) => absolute("."),
            ("get_terragrunt_dir" | "get_original_terragrunt_dir", []) => absolute(self.unit),
            ("get_parent_terragrunt_dir", _) => absolute(included()),
            ("get_path_to_repo_root", []) => path::between(self.unit, "."),
            ("get_path_from_repo_root", []) => self.unit.to_owned(),
            ("path_relative_to_include", _) => path::between(included(), self.unit),
            ("path_relative_from_include", _) => path::between(self.unit, included()),
            ("dirname", [path]) if path != TOP => path
                .rsplit_once('/')
                .map_or(".", |(parent, _)| parent)
                .to_owned(),
            ("basename", [path]) if path != TOP => path::name(path).to_owned(),
            ("find_in_parent_folders", _) => {
                let name = args.first().map_or(UNIT_FILE, String::as_str);
                let exists = |place: &String| {
                    self.tree.get(place).is_some() || self.tree.below(place).next().is_some()
                };
                let mut candidates = path::ancestors(self.unit)
                    .skip(1)
                    .filter_map(|folder| path::join(folder, name));
                absolute(&candidates.find(exists)?)
            }
            _ => return None,
        })
    }
}
