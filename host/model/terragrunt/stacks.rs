//! Lists the units that Terragrunt's stacks make from templates.
//!
//! Each `unit` block of a `terragrunt.stack.hcl` copies a template folder to a new path, and gives
//! it `values`. A `stack` block does the same with another stack, which is then expanded in turn.

use std::collections::BTreeSet;

use super::UNIT_FILE;
use super::reader::{ReadLog, Reader, Strings};
use super::unit_source::UnitSource;
use crate::model::RepositoryFacts;
use crate::syntax::Block;
use crate::workspace::{File, Obstacle, Tree, path};

const STACK_FILE: &str = "terragrunt.stack.hcl";
const GENERATED_FOLDER: &str = ".terragrunt-stack";

// Limits on the expansion, since a stack may include itself.
const MAX_DEPTH: usize = 8;
const MAX_BLOCKS: usize = 20_000;

/// The units created by all the stacks of a repository, and the stacks that could not be expanded.
#[derive(Default)]
pub(super) struct Stacks<'t> {
    pub units: Vec<TemplateCopy<'t>>,
    pub unknown: BTreeSet<UnknownStack>,
}

/// A unit or a nested stack that a stack creates by copying a template.
pub(super) struct TemplateCopy<'t> {
    /// The folder in which `terragrunt stack generate` creates the copy.
    pub folder: String,
    /// The unit file or the stack file of the template.
    pub template: &'t File,
    pub values: Strings,
    /// The folder of the stack at which the expansion started.
    pub outermost_stack: String,
    /// The `ref`, or `HEAD`, if the template is fetched from this repository by URL.
    pub release: Option<String>,
}

/// A stack file whose units cannot all be listed.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct UnknownStack {
    pub file: String,
    pub cause: Obstacle,
}

impl<'t> Stacks<'t> {
    /// Expands every stack in the tree.
    pub fn read(tree: &'t Tree, facts: &RepositoryFacts) -> Self {
        let mut expansion = StackExpansion {
            tree,
            facts,
            stacks: Self::default(),
            stack_templates: BTreeSet::new(),
            block_count: 0,
        };

        for (path, file) in tree.iter() {
            if path::name(path) != STACK_FILE {
                continue;
            }

            let folder = path::parent(path);
            let stack = TemplateCopy {
                folder: folder.to_owned(),
                template: file,
                values: Strings::new(),
                outermost_stack: folder.to_owned(),
                release: None,
            };
            expansion.expand_stack(&stack, 0);
        }

        // Drop the units of stacks that are templates for other stacks, since only their copies are
        // deployed.
        let mut stacks = expansion.stacks;
        let templates = expansion.stack_templates;
        stacks
            .units
            .retain(|unit| !templates.contains(&path::child(&unit.outermost_stack, STACK_FILE)));
        stacks
    }
}

/// The state of the recursive expansion of all stacks.
struct StackExpansion<'t, 'f> {
    tree: &'t Tree,
    facts: &'f RepositoryFacts,
    /// The results so far.
    stacks: Stacks<'t>,
    /// The stack files that other stacks use as templates.
    stack_templates: BTreeSet<String>,
    /// How many `unit` and `stack` blocks were expanded.
    block_count: usize,
}

impl<'t> StackExpansion<'t, '_> {
    /// Adds the units of one stack, and recursively expands its nested stacks.
    fn expand_stack(&mut self, stack: &TemplateCopy<'t>, depth: usize) {
        let file = stack.template;
        let log = ReadLog::default();
        let Some(reader) = Reader::new(self.tree, &stack.folder, file, &stack.values, &log) else {
            if let Some(cause) = file.first_error() {
                self.record_unknown(file, cause);
            }
            return;
        };

        for block in &reader.body.blocks {
            if !matches!(block.kind.as_str(), "unit" | "stack") {
                continue;
            }

            self.block_count += 1;
            if depth > MAX_DEPTH || self.block_count > MAX_BLOCKS {
                let cause = Obstacle::new("it nests too many stacks and units", "split it");
                self.record_unknown(file, cause);
                return;
            }

            let Some(copy) = self.read_block(stack, reader, block) else {
                continue;
            };
            if block.kind == "unit" {
                self.stacks.units.push(copy);
                continue;
            }

            // A stack that includes itself is still deployed, so it does not count as a template.
            if copy.template.path != file.path {
                self.stack_templates.insert(copy.template.path.clone());
            }
            self.expand_stack(&copy, depth + 1);
        }
    }

    /// Evaluates a `unit` or `stack` block to the copy that it creates. Returns `None` if the
    /// template is not known to be in this repository.
    fn read_block<'r>(
        &mut self,
        stack: &TemplateCopy<'t>,
        reader: Reader<'r>,
        block: &'r Block,
    ) -> Option<TemplateCopy<'t>> {
        let (template_folder, release) = match self.resolve_source(reader, block) {
            UnitSource::Local(folder) => (folder, stack.release.clone()),
            UnitSource::Release { folder, git_ref } => (folder, Some(git_ref)),
            UnitSource::OtherRepository => return None,
            UnitSource::Unknown(_) => {
                let cause = Obstacle::new(
                    format!(
                        "the source of `{}` cannot be worked out without running Terragrunt",
                        block.label(0)
                    ),
                    "write it as a path",
                );
                self.record_unknown(stack.template, cause);
                return None;
            }
        };

        let folder = path::join(&stack.folder, &destination_path(reader, block))?;
        let template = find_template(self.tree, &template_folder, block)?;
        let values = match block.body.value("values") {
            Some(values) => reader.field_texts(values),
            None => Strings::new(),
        };

        Some(TemplateCopy {
            folder,
            template,
            values,
            outermost_stack: stack.outermost_stack.clone(),
            release,
        })
    }

    /// Resolves the `source` of a block.
    ///
    /// In a nested stack, a relative source starts at the stack's template or at its copy,
    /// depending on Terragrunt's release. The template is tried first.
    fn resolve_source<'r>(&self, reader: Reader<'r>, block: &'r Block) -> UnitSource {
        let mut at_template = reader;
        at_template.unit_folder = path::parent(reader.path);

        let source = UnitSource::resolve(
            at_template,
            self.facts,
            &evaluate_argument(reader, block, "source"),
        );
        if let UnitSource::Local(folder) = &source
            && self.tree.files_below(folder).next().is_some()
        {
            return source;
        }
        UnitSource::resolve(
            reader,
            self.facts,
            &evaluate_argument(reader, block, "source"),
        )
    }

    fn record_unknown(&mut self, stack_file: &File, cause: Obstacle) {
        let file = stack_file.path.clone();
        self.stacks.unknown.insert(UnknownStack { file, cause });
    }
}

/// Returns the path of a block's copy, relative to the stack: `path = "db"` results in
/// `.terragrunt-stack/db` by default.
fn destination_path<'r>(reader: Reader<'r>, block: &'r Block) -> String {
    let parent = if evaluate_argument(reader, block, "no_dot_terragrunt_stack") == "true" {
        "."
    } else {
        GENERATED_FOLDER
    };
    format!("{parent}/{}", evaluate_argument(reader, block, "path"))
}

/// Finds the unit file in `folder` for a `unit` block, or the stack file for a `stack` block.
fn find_template<'t>(tree: &'t Tree, folder: &str, block: &Block) -> Option<&'t File> {
    let names: &[&str] = match block.kind.as_str() {
        "unit" => &[UNIT_FILE, "terragrunt.hcl.json"],
        _ => &[STACK_FILE],
    };

    for name in names {
        if let Some(file) = tree.get(&path::child(folder, name)) {
            return Some(file);
        }
    }
    None
}

/// Evaluates an argument of a block. Returns an empty string if the argument is missing.
fn evaluate_argument<'r>(reader: Reader<'r>, block: &'r Block, name: &str) -> String {
    match block.body.value(name) {
        Some(value) => reader.text(value),
        None => String::new(),
    }
}
