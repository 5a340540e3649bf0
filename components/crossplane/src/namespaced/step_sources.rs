//! Locates the source code of the go-templating and KCL steps in a composition's pipeline.
//!
//! The code can be inline in the step, in files mounted into the function, or in a function that
//! the repository builds. The migration rules use this module to find the code to rewrite or
//! inspect.

use std::ops::Range;
use std::rc::Rc;

use crate::manifests::file::SourceFile;
use crate::manifests::groups::api_group;
use crate::manifests::object::Object;
use crate::manifests::repository::Repository;
use crate::manifests::{Refusal, path};
use regraft_sdk::Yaml;

use super::legacy_api::last_step;
use super::rewrite_code::Language;
use crate::composition;
use crate::step_kind::StepKind;

/// The location of a step's code: inline in the composition, or in separate files.
pub(super) enum StepSource {
    Inline { node: Yaml, language: Language },
    Files(SourceFiles),
}

/// Source code that a step loads from a file or a folder.
pub(super) struct SourceFiles {
    /// The node of the step that names the file, the folder, or the function built from it.
    pub reference: Yaml,
    /// The path of that file or folder in the repository.
    pub root: String,
    pub files: Vec<Rc<SourceFile>>,
}

/// A contiguous piece of source code: an inline YAML string or a whole file.
pub(super) struct CodeFragment {
    pub file: Rc<SourceFile>,
    /// The byte range of the code in `file`.
    pub range: Range<usize>,
    pub language: Language,
    /// The YAML string that contains the code, or `None` for a whole file.
    inline_node: Option<Yaml>,
}

impl CodeFragment {
    /// Returns the code as its function sees it, without YAML's indentation and escapes.
    pub fn code(&self) -> &str {
        match &self.inline_node {
            Some(node) => node.text(),
            None => &self.file.text,
        }
    }
}

/// Returns the sources of all code steps in a composition, or an error if the source of any step is
/// not in the repository.
pub(super) fn find_sources(
    repository: &Repository,
    composition: &Object,
) -> Result<Vec<StepSource>, Refusal> {
    let mut sources = Vec::new();
    for step in composition::code_steps(composition) {
        if last_step::is_migration_step(&step) {
            continue;
        }

        let step_sources = find_step_sources(repository, composition, &step);
        if step_sources.is_empty() {
            return Err(format!(
                "The step `{}` has no go-templating or KCL source in this repository, so its \
                 resources cannot be rewritten. Bring its source in, or write the new composition \
                 by hand.",
                step.key("step").text()
            ));
        }
        sources.extend(step_sources);
    }
    Ok(sources)
}

/// Returns all source code of a composition. The result is empty if the source of any step cannot
/// be found.
pub(super) fn find_fragments(repository: &Repository, composition: &Object) -> Vec<CodeFragment> {
    let mut fragments = Vec::new();
    for source in find_sources(repository, composition).unwrap_or_default() {
        match source {
            StepSource::Inline { node, language } => {
                let Some(span) = node.span() else {
                    continue;
                };
                fragments.push(CodeFragment {
                    file: composition.file.clone(),
                    range: span.range(),
                    language,
                    inline_node: Some(node),
                });
            }
            StepSource::Files(source_files) => {
                for file in source_files.files {
                    fragments.push(CodeFragment {
                        range: 0..file.text.len(),
                        language: Language::of_file(&file.path),
                        inline_node: None,
                        file,
                    });
                }
            }
        }
    }
    fragments
}

/// Returns the sources of a single step, or an empty list if they are not in the repository.
fn find_step_sources(
    repository: &Repository,
    composition: &Object,
    step: &Yaml,
) -> Vec<StepSource> {
    let input = step.key("input");
    let template_folder = input.get("fileSystem.dirPath");
    // `spec.source` contains KCL code, a path or a URL. Treat it as code if it contains a space or
    // a line break.
    let program = input.get("spec.source");

    let files = match StepKind::detect(step) {
        StepKind::GoTemplating if template_folder.exists() => {
            find_mounted_files(repository, composition, template_folder)
        }
        StepKind::GoTemplating => return inline_templates(&input),
        StepKind::Kcl if program.text().contains(['\n', ' ']) => {
            return vec![StepSource::Inline {
                node: program,
                language: Language::Kcl,
            }];
        }
        StepKind::Kcl if !program.text().contains("://") => {
            find_mounted_files(repository, composition, program)
        }
        // A function that the project builds itself takes no typed input.
        _ if api_group(&input).is_empty() => {
            find_embedded_function(repository, step.get("functionRef.name"))
        }
        // The source is at a URL, or the function is of another kind.
        _ => None,
    };

    match files {
        Some(files) => vec![StepSource::Files(files)],
        None => Vec::new(),
    }
}

fn inline_templates(input: &Yaml) -> Vec<StepSource> {
    let mut nodes = input.get("inline.templates").items();
    nodes.push(input.get("inline.template"));
    nodes.retain(Yaml::exists);

    nodes
        .into_iter()
        .map(|node| StepSource::Inline {
            node,
            language: Language::GoTemplate,
        })
        .collect()
}

/// Finds the file or folder in the repository that `reference` refers to.
///
/// The reference is a mount path inside the function's container, so only its last component can be
/// matched. If there are several matches, the one closest to the composition is chosen.
fn find_mounted_files(
    repository: &Repository,
    composition: &Object,
    reference: Yaml,
) -> Option<SourceFiles> {
    let name = path::name(reference.text().trim_end_matches('/'));
    let composition_path = &composition.file.path;

    let mut candidates = Vec::new();
    for file_path in &repository.paths {
        for candidate in [file_path.as_str(), path::parent(file_path)] {
            // A folder that contains the composition itself is not taken for its source.
            if path::name(candidate) != name || path::is_in_folder(composition_path, candidate) {
                continue;
            }
            // Skip the `templates` folder of a Helm chart, which is unrelated to functions.
            if !repository
                .paths
                .contains(&path::join(candidate, "../Chart.yaml"))
            {
                candidates.push(candidate);
            }
        }
    }

    let nearest_path = candidates
        .into_iter()
        .max_by_key(|candidate| count_shared_folders(candidate, composition_path))?;
    Some(SourceFiles::read(repository, reference, nearest_path))
}

/// Counts the leading components that two paths have in common.
fn count_shared_folders(one: &str, other: &str) -> usize {
    one.split('/')
        .zip(other.split('/'))
        .take_while(|(left, right)| left == right)
        .count()
}

/// Finds the source of a function that a project builds. Each folder under `functions/` becomes a
/// function whose name ends with that of the folder.
fn find_embedded_function(repository: &Repository, function_name: Yaml) -> Option<SourceFiles> {
    let mut folders = Vec::new();
    for file_path in &repository.paths {
        let folder = path::parent(file_path);
        let is_code = file_path.ends_with(".k") || file_path.ends_with(".gotmpl");
        let is_function_folder = path::name(path::parent(folder)) == "functions";
        if is_code && is_function_folder && function_name.text().ends_with(path::name(folder)) {
            folders.push(folder);
        }
    }

    // A name such as `acme-sql-db` ends with both `db` and `sql-db`. Take the longer.
    let longest_match = folders
        .into_iter()
        .max_by_key(|folder| path::name(folder).len())?;
    Some(SourceFiles::read(repository, function_name, longest_match))
}

impl SourceFiles {
    /// Reads the file at `root`, or all files below it, except for JSON files.
    fn read(repository: &Repository, reference: Yaml, root: &str) -> Self {
        let files = repository
            .paths
            .iter()
            .filter(|file_path| path::is_in_folder(file_path, root) && !path::is_json(file_path))
            .filter_map(|file_path| repository.read_text(file_path));

        Self {
            reference,
            root: root.to_owned(),
            files: files.collect(),
        }
    }
}
