//! Finds the directory that each Terragrunt unit deploys. Absolute paths here start at the top of the repository.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use super::{Directory, Model, Place};
use crate::syntax::{Body, Expr, Kind, Span};
use crate::workspace::{File, Tree, path};

const UNIT_FILE: &str = "terragrunt.hcl";
const DEEPEST: usize = 32;
/// Bytes that working out one unit may go through. Locals can double at every step.
const BUDGET: usize = 100_000;

/// What working out one unit has come across.
#[derive(Default)]
struct Work {
    spent: Cell<usize>,
    /// The files that it needs, and that cannot be read.
    faulty: RefCell<BTreeSet<String>>,
}

/// One file, as one unit reads it.
#[derive(Clone, Copy)]
struct Reader<'t> {
    tree: &'t Tree,
    unit: &'t str,
    path: &'t str,
    body: &'t Body,
    depth: usize,
    work: &'t Work,
}

impl Model {
    pub(super) fn link_units(&mut self) {
        let mut deployed = Vec::new();
        let mut hidden = Vec::new();
        let mut unknown = Vec::new();
        for (file_path, file) in
            self.tree.iter().filter(|(path, _)| path::name(path).trim_end_matches(".json") == UNIT_FILE)
        {
            let unit = path::parent(file_path);
            let work = Work::default();
            let mut suspect_all_of = |file_path: &str, file: &File| {
                let why = file.fault().unwrap_or_else(|| "it does not parse; mend it".to_owned());
                let suspects = self.suspects_of(file, unit).into_iter().chain([unit.to_owned()]);
                hidden.extend(suspects.map(|suspect| (suspect, file_path.to_owned(), why.clone())));
                unknown.push((file_path.to_owned(), why));
            };
            let Some(reader) = Reader::of_unit(&self.tree, unit, &work) else {
                suspect_all_of(file_path, file);
                continue;
            };
            let source =
                reader.with_includes().find_map(|it| Some((it, it.body.block("terraform")?.body.value("source")?)));
            let source = source.map(|(reader, source)| (source, reader.text(source)));
            let faulty = work.faulty.take();
            faulty.iter().filter_map(|it| self.tree.get(it)).for_each(|file| suspect_all_of(&file.path, file));
            let misses_include = || reader.with_includes().count() <= reader.body.blocks_of("include").count();
            match source {
                None if faulty.is_empty() && self.get(unit).is_none() && misses_include() => {
                    let why = "its source may be in an include that regraft cannot find; name the directory in `roots`";
                    unknown.push((file_path.to_owned(), why.to_owned()));
                }
                None => deployed.push((unit.to_owned(), unit.to_owned())),
                Some((_, Some(url))) if url.contains(':') || self.own_folder(&url).is_some() => {
                    // A unit that fetches a release of this repository will take the patched code as its root.
                    deployed.extend(self.own_folder(&url).map(|folder| (folder, unit.to_owned())));
                }
                Some((_, Some(local))) => {
                    deployed.extend(reader.locate(&local).map(|folder| (folder, unit.to_owned())))
                }
                Some((source, None)) => {
                    let why =
                        "its source cannot be worked out without running Terragrunt; name the directory in `roots`";
                    let suspects = self.named_in(source).filter(|suspect| !self.facts.roots.is_match(suspect));
                    hidden.extend(suspects.map(|suspect| (suspect, file_path.to_owned(), why.to_owned())));
                    unknown.push((file_path.to_owned(), why.to_owned()));
                }
            }
        }
        for (path, unit) in deployed {
            if path != unit && self.directories.contains_key(&path) {
                let why = "Terragrunt lays the unit's files over its source, so blocks written here would replace the source's; move this code into the source";
                hidden.push((unit.clone(), path::child(&unit, UNIT_FILE), why.to_owned()));
            }
            if let Some(directory) = self.directories.get_mut(&path) {
                directory.units.push(unit);
            }
        }
        for (path, file, why) in hidden {
            if let Some(directory) = self.directories.get_mut(&path) {
                directory.hidden_callers.push((file, why));
            }
        }
        self.unknown_units = unknown;
    }

    /// A file that Terragrunt adds to a root, or generates code from, and that names an address or replaces one of these files.
    pub fn overlay_touching(&self, root: &Directory, address: &str, files: &[&str]) -> Option<Place> {
        root.units.iter().find_map(|unit| {
            let own = self
                .get(unit)
                .filter(|_| unit != root.path())
                .into_iter()
                .flat_map(|it| it.module.code())
                .map(|source| source.path.as_str());
            let work = Work::default();
            let configuration = Reader::of_unit(&self.tree, unit, &work).into_iter().flat_map(Reader::with_includes);
            let generating = configuration
                .flat_map(|reader| reader.body.blocks_of("generate").map(move |block| (reader.path, block.span)));
            own.map(|path| (path, Span::new(0, usize::MAX))).chain(generating).find_map(|(path, span)| {
                let text = self.tree.text(path)?;
                let text = text.get(span.range()).unwrap_or(text);
                let whole = |at: &usize| {
                    !text[at + address.len()..].starts_with(|it: char| it.is_alphanumeric() || "_-".contains(it))
                };
                let named = text.match_indices(address).map(|(at, _)| at).find(whole);
                let at = named.or(files.contains(&path::name(path)).then_some(0))?;
                Some(Place { path: path.to_owned(), span: Span::at(span.start + at) })
            })
        })
    }

    /// A unit's `terraform_version_constraint`.
    pub(super) fn unit_constraint(&self, unit: &str) -> Option<(String, Place)> {
        let work = Work::default();
        Reader::of_unit(&self.tree, unit, &work)?.with_includes().find_map(|reader| {
            let constraint = reader.body.value("terraform_version_constraint")?;
            Some((reader.text(constraint)?, Place { path: reader.path.to_owned(), span: constraint.span }))
        })
    }
}

impl<'t> Reader<'t> {
    fn of_unit(tree: &'t Tree, unit: &'t str, work: &'t Work) -> Option<Self> {
        let file =
            tree.get(&path::child(unit, UNIT_FILE)).or_else(|| tree.get(&path::child(unit, "terragrunt.hcl.json")))?;
        Some(Self { tree, unit, path: &file.path, body: file.body()?, depth: 0, work })
    }

    fn with_includes(self) -> impl Iterator<Item = Self> {
        [self]
            .into_iter()
            .chain(self.body.blocks_of("include").filter_map(move |include| self.open(include.body.value("path")?)))
    }

    fn open(self, path: &Expr) -> Option<Self> {
        let file = self.tree.get(&self.locate(&self.text(path)?)?)?;
        self.work.faulty.borrow_mut().extend(file.body().is_none().then(|| file.path.clone()));
        Some(Self { path: &file.path, body: file.body()?, depth: self.depth + 1, ..self })
    }

    fn locate(self, written: &str) -> Option<String> {
        self.tree.resolve(if written.starts_with('/') { "." } else { self.unit }, written)
    }

    fn local(self, name: &str) -> Option<&'t Expr> {
        self.body.blocks_of("locals").find_map(|locals| locals.body.value(name))
    }

    fn text(self, expr: &Expr) -> Option<String> {
        let deeper = Some(Self { depth: self.depth + 1, ..self }).filter(|reader| reader.depth < DEEPEST)?;
        let spent = self.work.spent.get() + 1 + expr.as_str().map_or(0, str::len);
        self.work.spent.set(Some(spent).filter(|it| *it <= BUDGET)?);
        match expr.kind() {
            Kind::String(text) => Some(text.clone()),
            Kind::Template(parts) => parts.iter().map(|part| deeper.text(part)).collect(),
            Kind::Call { name, args, .. } => {
                deeper.call(name, &args.iter().map(|arg| deeper.text(arg)).collect::<Option<Vec<_>>>()?)
            }
            _ => {
                let (first, steps) = expr.as_reference()?;
                let other = match (first, &steps.iter().map(|step| step.name()).collect::<Option<Vec<_>>>()?[..]) {
                    ("local", [name]) => return deeper.text(self.local(name)?),
                    ("local", [name, "locals", _]) => self.local(name)?.args_of("read_terragrunt_config")?.first()?,
                    ("include", [label, "locals", _]) => {
                        self.body.blocks_of("include").find(|it| it.label(0) == *label)?.body.value("path")?
                    }
                    _ => return None,
                };
                let other = deeper.open(other)?;
                other.text(other.local(steps.last()?.name()?)?)
            }
        }
    }

    fn call(self, function: &str, args: &[String]) -> Option<String> {
        let included = || match path::parent(self.path) {
            own if own == self.unit => self.with_includes().nth(1).map_or(own, |reader| path::parent(reader.path)),
            other => other,
        };
        Some(match (function, args) {
            ("get_repo_root", []) => "/.".to_owned(),
            ("get_terragrunt_dir" | "get_original_terragrunt_dir", []) => format!("/{}", self.unit),
            ("get_parent_terragrunt_dir", _) => format!("/{}", included()),
            ("get_path_to_repo_root", []) => path::between(self.unit, "."),
            ("get_path_from_repo_root", []) => self.unit.to_owned(),
            ("path_relative_to_include", _) => path::between(included(), self.unit),
            ("path_relative_from_include", _) => path::between(self.unit, included()),
            ("dirname", [path]) => path
                .rsplit_once('/')
                .map_or(".", |(parent, _)| if parent.is_empty() { "/." } else { parent })
                .to_owned(),
            ("basename", [path]) => path::name(path).to_owned(),
            ("find_in_parent_folders", _) => {
                let name = args.first().map_or(UNIT_FILE, String::as_str);
                let mut candidates = path::ancestors(self.unit).skip(1).filter_map(|folder| path::join(folder, name));
                format!(
                    "/{}",
                    candidates.find(|it| self.tree.get(it).is_some() || self.tree.below(it).next().is_some())?
                )
            }
            _ => return None,
        })
    }
}
