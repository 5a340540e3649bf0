//! Lists the units that Terragrunt's stacks make from templates.

use std::collections::BTreeSet;

use super::reader::{Reader, Strings, Work};
use super::{Source, unit_file_in};
use crate::model::Facts;
use crate::workspace::{File, Tree, path};

const STACK_FILE: &str = "terragrunt.stack.hcl";
const GENERATED_FOLDER: &str = ".terragrunt-stack";
/// A stack may hold itself.
const DEEPEST: usize = 8;
const MOST_PARTS: usize = 20_000;

/// A unit as a stack makes it.
pub struct Instance<'t> {
    /// Where `terragrunt stack generate` puts it.
    pub folder: String,
    pub template: &'t File,
    pub values: Strings,
    /// The folder of the outermost stack.
    pub stack: String,
    /// Present if the template is fetched from this repository: the `ref`, or `HEAD`.
    pub release: Option<String>,
}

#[derive(Default)]
pub struct Stacks<'t> {
    pub instances: Vec<Instance<'t>>,
    /// Each stack file whose units cannot all be listed, and why.
    pub unknown: BTreeSet<(String, String)>,
    /// The stack files that other stacks use as templates.
    nested: BTreeSet<String>,
    parts: usize,
}

impl<'t> Stacks<'t> {
    pub fn read(tree: &'t Tree, facts: &Facts) -> Self {
        let mut stacks = Self::default();
        for (file_path, file) in tree
            .iter()
            .filter(|(path, _)| path::name(path) == STACK_FILE)
        {
            let folder = path::parent(file_path).to_owned();
            let stack = Instance {
                stack: folder.clone(),
                folder,
                template: file,
                values: Strings::new(),
                release: None,
            };
            stacks.expand(tree, facts, &stack, 0);
        }
        let nested = &stacks.nested;
        stacks
            .instances
            .retain(|unit| !nested.contains(&path::child(&unit.stack, STACK_FILE)));
        stacks
    }

    fn expand(&mut self, tree: &'t Tree, facts: &Facts, stack: &Instance<'t>, depth: usize) {
        let (file, work) = (stack.template, Work::default());
        let Some(reader) = Reader::new(tree, &stack.folder, file, &stack.values, &work) else {
            self.unknown
                .extend(file.fault().map(|fault| (file.path.clone(), fault)));
            return;
        };
        for block in reader
            .body
            .blocks
            .iter()
            .filter(|block| ["unit", "stack"].contains(&block.kind.as_str()))
        {
            self.parts += 1;
            if depth > DEEPEST || self.parts > MOST_PARTS {
                self.unknown.insert((
                    file.path.clone(),
                    "it nests too many stacks and units; split it".to_owned(),
                ));
                return;
            }
            let setting = |name: &str| {
                block
                    .body
                    .value(name)
                    .map(|value| reader.text(value))
                    .unwrap_or_default()
            };
            // For a nested stack, a relative source starts at its template or at its copy, by Terragrunt's release.
            let at_file = Reader::new(tree, path::parent(&file.path), file, &stack.values, &work)
                .unwrap_or(reader);
            let source = match Source::of(at_file, facts, setting("source")) {
                Source::Local(folder) if tree.below(&folder).next().is_some() => {
                    Source::Local(folder)
                }
                _ => Source::of(reader, facts, setting("source")),
            };
            let (template, release) = match source {
                Source::Local(folder) => (folder, stack.release.clone()),
                Source::Release { folder, reference } => (folder, Some(reference)),
                Source::Elsewhere => continue,
                Source::Unknown(_) => {
                    let why = format!(
                        "the source of `{}` cannot be worked out without running Terragrunt; write it as a path",
                        block.label(0)
                    );
                    self.unknown.insert((file.path.clone(), why));
                    continue;
                }
            };
            let inside = if setting("no_dot_terragrunt_stack") == "true" {
                "."
            } else {
                GENERATED_FOLDER
            };
            let template = match block.kind.as_str() {
                "unit" => unit_file_in(tree, &template),
                _ => tree
                    .get(&path::child(&template, STACK_FILE))
                    .map(|file| &**file),
            };
            let Some((folder, template)) =
                path::join(&stack.folder, &format!("{inside}/{}", setting("path"))).zip(template)
            else {
                continue;
            };
            let values = block
                .body
                .value("values")
                .map(|values| reader.strings(values))
                .unwrap_or_default();
            let instance = Instance {
                folder,
                template,
                values,
                stack: stack.stack.clone(),
                release,
            };
            if block.kind == "unit" {
                self.instances.push(instance);
            } else {
                self.nested
                    .extend((template.path != file.path).then(|| template.path.clone()));
                self.expand(tree, facts, &instance, depth + 1);
            }
        }
    }
}
