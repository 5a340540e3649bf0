//! Reads one Terragrunt unit from its `terragrunt.hcl` and the files that it includes.
//!
//! A *unit* is a folder in which Terragrunt runs Terraform, with its own state. It deploys either
//! the code that its `source` names or the code in its own folder. A *stack* creates units by
//! copying a template folder; see `stacks`.

use super::generate::read_generated_files;
use super::generated_file::GeneratedFile;
use super::reader::{ReadLog, Reader, Strings};
use super::stacks::TemplateCopy;
use super::unit_source::{UnitSource, source_argument};
use crate::model::state::state_name_arguments;
use crate::model::{Place, RepositoryFacts};
use crate::workspace::{File, Tree, path};

/// A Terragrunt unit: one deployment of a root module.
#[derive(Default)]
pub struct Unit {
    /// The folder in which Terragrunt runs.
    pub folder: String,
    /// The path of the unit's `terragrunt.hcl`, or of the template's if a stack creates the unit.
    pub file: String,
    /// The folder in which to run `terragrunt stack generate`, if a stack creates the unit.
    pub stack: Option<String>,
    /// The git `ref`, or `HEAD`, if the unit fetches this repository's code by URL.
    pub release: Option<String>,
    /// The known parts of the `source`, if it points to another repository.
    pub remote_source: Option<String>,
    /// Evidence that the unit may be deployed to more than one state.
    pub sign_of_copies: Option<Copies>,
    /// The unit's `terraform_version_constraint`.
    pub(in crate::model) engine_constraint: Option<UnitConstraint>,
    /// The possible targets of the `source`. Empty if the unit deploys its own folder, and more
    /// than one if the source depends on an unknown condition.
    pub(super) sources: Vec<UnitSource>,
    /// The Terraform files that the unit generates.
    pub(super) generated: Vec<GeneratedFile>,
    /// The paths of the included files.
    pub(super) includes: Vec<String>,
    /// Whether an `include` block refers to a file that is missing or unreadable.
    pub(super) has_missing_include: bool,
    /// The required files that cannot be read or parsed.
    pub(super) unreadable_files: Vec<String>,
}

/// The reason why a unit may be deployed to more than one state.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Copies {
    /// The unit reads `values`, but no stack in this repository supplies them.
    Template,
    /// The state's location depends on a run-time value, such as an environment variable.
    ByEnvironment,
}

/// A unit's constraint on the engine's version.
pub struct UnitConstraint {
    /// The constraint string, or `None` if it cannot be evaluated.
    pub text: Option<String>,
    pub place: Place,
}

impl Unit {
    /// Returns whether the `source` depends on a condition that cannot be evaluated.
    pub fn has_unsure_source(&self) -> bool {
        self.sources.len() > 1
    }

    /// Returns the folders of this repository whose code the unit deploys.
    pub fn roots(&self) -> impl Iterator<Item = &str> {
        let mut roots: Vec<&str> = self.sources.iter().filter_map(UnitSource::folder).collect();
        if self.sources.is_empty() {
            roots.push(self.own_folder());
        }
        roots.into_iter()
    }

    /// Returns the folder of the `terragrunt.hcl`, whose files Terragrunt copies over the source.
    pub(super) fn own_folder(&self) -> &str {
        path::parent(&self.file)
    }

    /// Reads the unit whose `terragrunt.hcl` is at `path`, which may be a link to `file`.
    pub(super) fn from_file(tree: &Tree, facts: &RepositoryFacts, path: &str, file: &File) -> Self {
        let mut unit = Self::read(tree, facts, path::parent(path), file, None);
        unit.file = path.to_owned();
        unit
    }

    /// Reads a unit that a stack makes from a template.
    pub(super) fn from_stack(tree: &Tree, facts: &RepositoryFacts, copy: &TemplateCopy) -> Self {
        let mut unit = Self::read(tree, facts, &copy.folder, copy.template, Some(&copy.values));
        unit.stack = Some(copy.outermost_stack.clone());

        // A unit without a source deploys the template's own code, so it inherits the template's
        // release. A local source refers to the checkout, wherever the template came from.
        if unit.sources.is_empty() {
            unit.release = copy.release.clone();
        }
        unit
    }

    /// Evaluates `file` as Terragrunt would in `folder`. `values` are supplied by a stack, if any.
    fn read(
        tree: &Tree,
        facts: &RepositoryFacts,
        folder: &str,
        file: &File,
        values: Option<&Strings>,
    ) -> Self {
        let mut unit = Self {
            folder: folder.to_owned(),
            file: file.path.clone(),
            ..Self::default()
        };

        let log = ReadLog::default();
        let no_values = Strings::new();
        let Some(reader) = Reader::new(tree, folder, file, values.unwrap_or(&no_values), &log)
        else {
            unit.unreadable_files.push(file.path.clone());
            return unit;
        };

        // The unit's own file comes first, so its settings win over those of its includes.
        let readers: Vec<Reader> = reader.with_includes().collect();
        for included in &readers[1..] {
            unit.includes.push(included.path.to_owned());
        }
        // `with_includes` silently omits the includes that it cannot open.
        unit.has_missing_include = unit.includes.len() < reader.body.blocks_of("include").count();

        unit.set_sources(reader, facts, &read_source_texts(&readers));
        unit.engine_constraint = readers.iter().copied().find_map(read_engine_constraint);
        unit.generated = read_generated_files(reader);

        // `values` is `None` unless a stack creates this unit.
        if values.is_none() && uses_values(reader) {
            unit.sign_of_copies = Some(Copies::Template);
        } else if readers.iter().copied().any(state_depends_on_environment)
            || unit.generated.iter().any(GeneratedFile::has_unknown_state)
        {
            unit.sign_of_copies = Some(Copies::ByEnvironment);
        }

        // Take these last, because each evaluation above may add to them.
        unit.unreadable_files = log.unreadable_files.take().into_iter().collect();
        unit
    }

    /// Resolves and stores each possible value of the unit's `source`.
    fn set_sources(&mut self, reader: Reader, facts: &RepositoryFacts, texts: &[String]) {
        for text in texts {
            let source = UnitSource::resolve(reader, facts, text);
            match &source {
                UnitSource::Release { git_ref, .. } if self.release.is_none() => {
                    self.release = Some(git_ref.clone());
                }
                UnitSource::OtherRepository => self.remote_source = Some(texts.concat()),
                // A local or unknown source, or a second release: the first `ref` is kept.
                _ => {}
            }
            self.sources.push(source);
        }
    }
}

/// Returns the possible values of the first `source` found in these files.
fn read_source_texts(readers: &[Reader]) -> Vec<String> {
    for reader in readers {
        if let Some(source) = source_argument(reader.body) {
            return reader.possible_texts(source);
        }
    }
    Vec::new()
}

fn read_engine_constraint(reader: Reader) -> Option<UnitConstraint> {
    let value = reader.body.value("terraform_version_constraint")?;
    Some(UnitConstraint {
        text: reader.known_text(value),
        place: reader.place(value.span),
    })
}

/// Returns whether evaluation has read `values` so far, or a top-level argument mentions it.
fn uses_values(reader: Reader) -> bool {
    reader.log.has_read_values.get()
        || reader
            .body
            .attributes
            .iter()
            .any(|argument| argument.value.mentions("values"))
}

/// Returns whether the state location in a `remote_state` block depends on an environment variable,
/// the cloud account or a command's output.
fn state_depends_on_environment(reader: Reader) -> bool {
    let Some(remote_state) = reader.body.block("remote_state") else {
        return false;
    };
    let Some(config) = remote_state.body.value("config") else {
        return false;
    };
    let Some(config) = reader.follow(config) else {
        return false;
    };

    // Evaluate the location fields only for the side effect on `has_read_environment`. Other
    // fields, such as credentials and regions, often use the environment but identify no state.
    reader.log.has_read_environment.set(false);
    for name in state_name_arguments() {
        if let Some(value) = config.expr.field(name) {
            config.reader.text(value);
        }
    }
    reader.log.has_read_environment.get()
}
