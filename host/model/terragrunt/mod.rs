//! Reads Terragrunt's units: the code that each one deploys, and the code that it adds.

mod generate;
mod links;
mod overlay;
mod reader;
mod stacks;

use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;

use super::sources::{UNKNOWN, is_known, is_url, reference_in};
use super::{Facts, Place, Role};
use crate::workspace::{File, Tree, path};
use generate::Generated;
pub use overlay::Overlay;
pub(super) use reader::TOP;
use reader::{Reader, Strings, Work};
use stacks::Stacks;

const UNIT_FILE: &str = "terragrunt.hcl";

/// One state that Terragrunt manages.
#[derive(Default)]
pub struct Unit {
    /// Where Terragrunt runs.
    pub folder: String,
    /// Its `terragrunt.hcl`, which for a stack's unit is the template's.
    pub file: String,
    /// The folder in which `terragrunt stack generate` makes it.
    pub stack: Option<String>,
    /// Present if it fetches this repository's code by URL: the `ref`, or `HEAD`.
    pub release: Option<String>,
    /// Its `terraform_version_constraint`: the text, if that can be worked out, and the place.
    pub constraint: Option<(Option<String>, Place)>,
    /// Its `source` as far as that is known, if it is another repository's.
    pub remote_source: Option<String>,
    /// Why it may stand for more than one state.
    pub sign_of_copies: Option<Copies>,
    /// Empty if it deploys its own folder, and several if a condition chooses.
    sources: Vec<Source>,
    generated: Vec<Generated>,
    includes: Vec<String>,
    misses_include: bool,
    /// The files that it needs, and that cannot be read.
    faulty: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Copies {
    /// It reads `values`, and no stack here gives it any.
    Template,
    /// Its state's name has a part that only a run can tell, such as a variable of the environment.
    ByEnvironment,
}

/// What a `source` leads to.
enum Source {
    Local(String),
    /// A folder of this repository, fetched by URL.
    Release {
        folder: String,
        reference: String,
    },
    Elsewhere,
    /// As much of its text as could be worked out.
    Unknown(String),
}

#[derive(Default)]
pub struct Units {
    /// By folder.
    pub all: BTreeMap<String, Unit>,
    /// Each stack file whose units cannot all be listed, and why.
    pub unknown_stacks: Vec<(String, String)>,
}

impl Units {
    pub fn read(tree: &Tree, facts: &Facts) -> Self {
        let stacks = Stacks::read(tree, facts);
        let templates: HashSet<&str> = stacks
            .instances
            .iter()
            .map(|unit| unit.template.path.as_str())
            .collect();
        let is_unit_file = |path: &str| path::name(path).trim_end_matches(".json") == UNIT_FILE;
        let files: Vec<_> = tree
            .iter()
            .filter(|(path, _)| is_unit_file(path) && !templates.contains(path))
            .collect();
        let plain = files.par_iter().map(|(path, file)| Unit {
            file: (*path).to_owned(),
            ..Unit::read(tree, facts, path::parent(path), file, None)
        });
        let of_stacks = stacks.instances.par_iter().map(|instance| {
            let unit = Unit::read(
                tree,
                facts,
                &instance.folder,
                instance.template,
                Some(&instance.values),
            );
            // A source on the disk is the checkout's, wherever the template came from.
            let of_template = instance.release.clone().filter(|_| unit.sources.is_empty());
            Unit {
                stack: Some(instance.stack.clone()),
                release: unit.release.clone().or(of_template),
                ..unit
            }
        });
        let mut units: Vec<Unit> = plain.chain(of_stacks).collect();

        // A `terragrunt.hcl` that units below it include, and that deploys nothing itself, is just their common part.
        let parents: HashSet<String> = units
            .iter()
            .flat_map(Unit::includes_from_above)
            .cloned()
            .collect();
        units.retain(|unit| {
            !parents.contains(&unit.file)
                || !unit.sources.is_empty()
                || has_code(tree, &unit.folder)
        });
        let all = units
            .into_iter()
            .map(|unit| (unit.folder.clone(), unit))
            .collect();
        Self {
            all,
            unknown_stacks: stacks.unknown.into_iter().collect(),
        }
    }

    /// The file of each unit, and those that it includes.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.all
            .values()
            .flat_map(|unit| unit.includes.iter().chain([&unit.file]))
            .map(String::as_str)
    }
}

impl Unit {
    fn read(
        tree: &Tree,
        facts: &Facts,
        folder: &str,
        file: &File,
        values: Option<&Strings>,
    ) -> Self {
        let unit = Self {
            folder: folder.to_owned(),
            file: file.path.clone(),
            ..Self::default()
        };
        let (work, no_values) = (Work::default(), Strings::new());
        let Some(reader) = Reader::new(tree, folder, file, values.unwrap_or(&no_values), &work)
        else {
            return Self {
                faulty: vec![file.path.clone()],
                ..unit
            };
        };
        let readers: Vec<Reader> = reader.with_includes().collect();
        let source = readers.iter().find_map(|reader| {
            Some(reader.choices(reader.body.block("terraform")?.body.value("source")?))
        });
        let texts = source.unwrap_or_default();
        let sources: Vec<Source> = texts
            .iter()
            .map(|text| Source::of(reader, facts, text.clone()))
            .collect();
        let is_remote = sources
            .iter()
            .any(|source| matches!(source, Source::Elsewhere));
        let constraint = readers.iter().find_map(|reader| {
            let constraint = reader.body.value("terraform_version_constraint")?;
            Some((
                reader.known(constraint),
                Place {
                    path: reader.path.to_owned(),
                    span: constraint.span,
                },
            ))
        });
        let generated = generate::generated_by(reader);
        let uses_values = work.read_values.get()
            || reader
                .body
                .attributes
                .iter()
                .any(|own| own.value.mentions("values"));
        let sign_of_copies = if values.is_none() && uses_values {
            Some(Copies::Template)
        } else if readers
            .iter()
            .any(|reader| state_depends_on_environment(*reader))
            || generated.iter().any(Generated::leaves_state_open)
        {
            Some(Copies::ByEnvironment)
        } else {
            None
        };
        Self {
            release: sources.iter().find_map(|source| match source {
                Source::Release { reference, .. } => Some(reference.clone()),
                _ => None,
            }),
            constraint,
            remote_source: is_remote.then(|| texts.concat()),
            sign_of_copies,
            sources,
            generated,
            includes: readers[1..]
                .iter()
                .map(|reader| reader.path.to_owned())
                .collect(),
            misses_include: readers.len() <= reader.body.blocks_of("include").count(),
            faulty: work.faulty.take().into_iter().collect(),
            ..unit
        }
    }

    /// Whether a condition that could not be decided chooses its source.
    pub fn has_unsure_source(&self) -> bool {
        self.sources.len() > 1
    }

    /// The folder whose files Terragrunt lays over the source.
    fn own_folder(&self) -> &str {
        path::parent(&self.file)
    }

    /// The folders of this repository whose code it deploys.
    pub fn roots(&self) -> impl Iterator<Item = &str> {
        let of_sources = self.sources.iter().filter_map(|source| match source {
            Source::Local(folder) | Source::Release { folder, .. } => Some(folder.as_str()),
            Source::Elsewhere | Source::Unknown(_) => None,
        });
        of_sources.chain(self.sources.is_empty().then(|| self.own_folder()))
    }

    fn includes_from_above(&self) -> impl Iterator<Item = &String> {
        self.includes
            .iter()
            .filter(|file| path::is_within(path::parent(&self.folder), path::parent(file)))
    }
}

impl Source {
    fn of(reader: Reader, facts: &Facts, text: String) -> Self {
        let without_query = text.split('?').next().unwrap_or_default();
        if !is_known(without_query) {
            // What starts as another repository's URL stays one, whatever follows.
            let start = without_query.split(UNKNOWN).next().unwrap_or_default();
            return match is_url(start) {
                true if !facts.may_be_own_url(without_query) => Self::Elsewhere,
                // Unlike Terraform, Terragrunt takes a relative path without its `./`.
                false if !start.is_empty() && !start.starts_with('/') => {
                    Self::Unknown(format!("./{text}"))
                }
                _ => Self::Unknown(text),
            };
        }
        match facts.own_folder(&text) {
            Some(folder) => Self::Release {
                folder,
                reference: reference_in(&text).unwrap_or("HEAD").to_owned(),
            },
            None if is_url(&text) => Self::Elsewhere,
            // An absolute path may lead into some checkout of this repository.
            None if text.starts_with('/') && !text.starts_with(TOP) => Self::Unknown(text),
            None => reader
                .locate(without_query)
                .map_or(Self::Elsewhere, Self::Local),
        }
    }
}

/// Whether the environment, the account or a command has a part in the state's name.
/// Credentials and regions often come from there, and name no state.
fn state_depends_on_environment(reader: Reader) -> bool {
    let Some(config) = reader
        .body
        .block("remote_state")
        .and_then(|block| block.body.value("config"))
    else {
        return false;
    };
    let Some((reader, config)) = reader.follow(config) else {
        return false;
    };
    reader.work.read_environment.set(false);
    for name in ["key", "prefix", "path", "bucket"]
        .iter()
        .filter_map(|name| config.field(name))
    {
        reader.text(name);
    }
    reader.work.read_environment.get()
}

fn unit_file_in<'t>(tree: &'t Tree, folder: &str) -> Option<&'t File> {
    let file = tree.get(&path::child(folder, UNIT_FILE));
    file.or_else(|| tree.get(&path::child(folder, "terragrunt.hcl.json")))
        .map(|file| &**file)
}

fn has_code(tree: &Tree, folder: &str) -> bool {
    tree.directly_in(folder)
        .any(|(path, _)| Role::of(path).is_some_and(Role::is_code))
}
