//! Reads one Terragrunt unit from its file and the files that it includes.

use super::generate::read_generated_files;
use super::generated_file::GeneratedFile;
use super::reader::{ReadLog, Reader, Strings};
use super::stacks::TemplateCopy;
use super::unit_source::{UnitSource, source_argument};
use crate::model::state::state_name_arguments;
use crate::model::{Place, RepositoryFacts};
use crate::workspace::{File, Tree, path};

/// One state that Terragrunt manages.
#[derive(Default)]
pub struct Unit {
    /// The folder in which Terragrunt runs.
    pub folder: String,
    /// The path of its `terragrunt.hcl`. For a unit of a stack, that is the template's.
    pub file: String,
    /// The folder in which `terragrunt stack generate` makes it, if it is a unit of a stack.
    pub stack: Option<String>,
    /// The `ref`, or `HEAD`, if it fetches this repository's code by URL.
    pub release: Option<String>,
    /// Its `source` as far as that is known, if it is another repository's.
    pub remote_source: Option<String>,
    /// Why it may stand for more than one state.
    pub sign_of_copies: Option<Copies>,
    /// Its `terraform_version_constraint`.
    pub(in crate::model) engine_constraint: Option<UnitConstraint>,
    /// Where its `source` leads. There is none if it deploys its own folder, and there are several
    /// if a condition chooses.
    pub(super) sources: Vec<UnitSource>,
    /// The files of code that it generates.
    pub(super) generated: Vec<GeneratedFile>,
    /// The paths of the files that it includes.
    pub(super) includes: Vec<String>,
    /// Whether one of its `include` blocks leads to no file that can be read.
    pub(super) has_missing_include: bool,
    /// The files that it needs, and that cannot be read or parsed.
    pub(super) unreadable_files: Vec<String>,
}

/// Why a unit may stand for more than one state.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Copies {
    /// It reads `values`, and no stack in this repository gives it any.
    Template,
    /// The name of its state has a part that only a run can tell, such as an environment variable.
    ByEnvironment,
}

/// A unit's constraint on the engine's version.
pub struct UnitConstraint {
    /// The text, or `None` if it cannot be worked out.
    pub text: Option<String>,
    pub place: Place,
}

impl Unit {
    /// Returns whether a condition that could not be decided chooses its source.
    pub fn has_unsure_source(&self) -> bool {
        self.sources.len() > 1
    }

    /// Returns the folders of this repository whose code it deploys.
    pub fn roots(&self) -> impl Iterator<Item = &str> {
        let mut roots: Vec<&str> = self.sources.iter().filter_map(UnitSource::folder).collect();
        if self.sources.is_empty() {
            roots.push(self.own_folder());
        }
        roots.into_iter()
    }

    /// Returns the folder of its `terragrunt.hcl`, whose files Terragrunt lays over the source.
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

        // A unit without a source deploys the template's own code, in the template's release. But a
        // source on the disk is that of the checkout, wherever the template came from.
        if unit.sources.is_empty() {
            unit.release = copy.release.clone();
        }
        unit
    }

    /// Reads `file` as Terragrunt would in `folder`. `values` is what a stack gives the unit.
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
        unit.has_missing_include = unit.includes.len() < reader.body.blocks_of("include").count();

        unit.set_sources(reader, facts, &read_source_texts(&readers));
        unit.engine_constraint = readers.iter().copied().find_map(read_engine_constraint);
        unit.generated = read_generated_files(reader);

        if values.is_none() && uses_values(reader) {
            unit.sign_of_copies = Some(Copies::Template);
        } else if readers.iter().copied().any(environment_names_state)
            || unit.generated.iter().any(GeneratedFile::has_unknown_state)
        {
            unit.sign_of_copies = Some(Copies::ByEnvironment);
        }

        unit.unreadable_files = log.unreadable_files.take().into_iter().collect();
        unit
    }

    /// Resolves each text that the unit's `source` may have.
    fn set_sources(&mut self, reader: Reader, facts: &RepositoryFacts, texts: &[String]) {
        for text in texts {
            let source = UnitSource::resolve(reader, facts, text);
            match &source {
                UnitSource::Release { git_ref, .. } if self.release.is_none() => {
                    self.release = Some(git_ref.clone());
                }
                UnitSource::OtherRepository => self.remote_source = Some(texts.concat()),
                _ => {}
            }
            self.sources.push(source);
        }
    }
}

/// Returns the texts that the first `source` in these files may have.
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

/// Returns whether `values` was read so far, or one of the file's top-level arguments names it.
fn uses_values(reader: Reader) -> bool {
    let mut arguments = reader.body.attributes.iter();
    reader.log.has_read_values.get() || arguments.any(|argument| argument.value.mentions("values"))
}

/// Returns whether the environment, the account or a command has a part in the name of the state
/// that a file's `remote_state` block sets.
fn environment_names_state(reader: Reader) -> bool {
    let Some(remote_state) = reader.body.block("remote_state") else {
        return false;
    };
    let Some(config) = remote_state.body.value("config") else {
        return false;
    };
    let Some(config) = reader.follow(config) else {
        return false;
    };

    // The fields are evaluated only for what that leaves in the log. Credentials and regions often
    // come from the environment too, but they name no state.
    reader.log.has_read_environment.set(false);
    for name in state_name_arguments() {
        if let Some(value) = config.expr.field(name) {
            config.reader.text(value);
        }
    }
    reader.log.has_read_environment.get()
}
