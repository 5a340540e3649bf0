//! Finds the source of each step that is a program or a template, inline or in files, and writes its twin.

use std::ops::Range;
use std::rc::Rc;

use regraft_crossplane_shared::object::{File, Object, group_of};
use regraft_crossplane_shared::repository::Repository;
use regraft_crossplane_shared::{NEW_SUFFIX, Refusable, path};
use regraft_sdk::{Edit, NewFile, Yaml, YamlEdit};

use super::api::Api;
use super::code::{self, Language};
use super::{Migration, Work, last_step};
use crate::composition;
use crate::step_kind::StepKind;

enum Source {
    Inline(Yaml, Language),
    /// The node that names it, the file or folder, and its files.
    Files(Yaml, String, Vec<Rc<File>>),
}

fn language_of(file: &File) -> Language {
    if file.path.ends_with(".k") {
        Language::Kcl
    } else {
        Language::GoTemplate
    }
}

/// Calls `visit` with each source that can be found: its file, its bytes there, its text and its language.
pub fn each(
    repository: &Repository,
    composition: &Object,
    mut visit: impl FnMut(&File, Range<usize>, &str, Language),
) {
    for source in of(repository, composition).into_iter().flatten() {
        match source {
            Source::Inline(node, language) => node
                .span()
                .into_iter()
                .for_each(|span| visit(&composition.file, span.range(), node.text(), language)),
            Source::Files(.., files) => files
                .iter()
                .for_each(|file| visit(file, 0..file.text.len(), &file.text, language_of(file))),
        }
    }
}

fn of(repository: &Repository, old: &Object) -> Refusable<Vec<Source>> {
    let mut sources = Vec::new();
    for step in composition::coded_steps(old)
        .iter()
        .filter(|step| !last_step::is_ours(step))
    {
        let (input, function) = (step.key("input"), step.get("functionRef.name"));
        let (program, folder) = (input.get("spec.source"), input.get("fileSystem.dirPath"));
        let templates = input
            .get("inline.templates")
            .items()
            .into_iter()
            .chain([input.get("inline.template")])
            .filter(Yaml::exists);
        let found: Vec<Source> = match StepKind::of(step) {
            StepKind::GoTemplating if folder.exists() => {
                in_files(repository, old, &folder).into_iter().collect()
            }
            StepKind::GoTemplating => templates
                .map(|it| Source::Inline(it, Language::GoTemplate))
                .collect(),
            StepKind::Kcl if program.text().contains(['\n', ' ']) => {
                vec![Source::Inline(program, Language::Kcl)]
            }
            StepKind::Kcl if !program.text().contains("://") => {
                in_files(repository, old, &program).into_iter().collect()
            }
            _ if group_of(&input).is_empty() => {
                embedded(repository, &function).into_iter().collect()
            }
            _ => Vec::new(),
        };
        if found.is_empty() {
            return Err(format!(
                "The step `{}` has no go-templating or KCL source in this repository, so its resources cannot be rewritten. Bring its source in, or write the new composition by hand.",
                step.key("step").text()
            ));
        }
        sources.extend(found);
    }
    Ok(sources)
}

fn files_at(repository: &Repository, place: &str) -> Vec<Rc<File>> {
    let sources = repository
        .paths
        .iter()
        .filter(|file| path::is_within(file, place) && !path::is_json(file));
    sources.filter_map(|file| repository.plain(file)).collect()
}

/// A function sees its files where they are mounted, so only the last name can be looked for. The nearest counts.
fn in_files(repository: &Repository, old: &Object, node: &Yaml) -> Option<Source> {
    let name = path::name(node.text().trim_end_matches('/'));
    let places = repository
        .paths
        .iter()
        .flat_map(|it| [it.as_str(), path::parent(it)])
        .filter(|it| path::name(it) == name);
    let shared = |place: &&str| {
        place
            .split('/')
            .zip(old.file.path.split('/'))
            .take_while(|(one, other)| one == other)
            .count()
    };
    let places = places.filter(|it| {
        !path::is_within(&old.file.path, it)
            && !repository.paths.contains(&path::join(it, "../Chart.yaml"))
    });
    let place = places.max_by_key(shared)?;
    Some(Source::Files(
        node.clone(),
        place.to_owned(),
        files_at(repository, place),
    ))
}

/// A project builds each folder under `functions/` as a function whose name ends with the folder's.
fn embedded(repository: &Repository, function: &Yaml) -> Option<Source> {
    let code = repository
        .paths
        .iter()
        .filter(|it| [".k", ".gotmpl"].iter().any(|ending| it.ends_with(ending)))
        .map(|it| path::parent(it));
    let folders = code.filter(|it| {
        path::name(path::parent(it)) == "functions" && function.text().ends_with(path::name(it))
    });
    let folder = folders.max_by_key(|it| path::name(it).len())?;
    Some(Source::Files(
        function.clone(),
        folder.to_owned(),
        files_at(repository, folder),
    ))
}

/// The same name with the suffix, which goes before the ending of a KCL file.
fn twin_name(name: &str) -> String {
    let name = name.trim_end_matches('/');
    name.strip_suffix(".k").map_or_else(
        || format!("{name}{NEW_SUFFIX}"),
        |stem| format!("{stem}{NEW_SUFFIX}.k"),
    )
}

/// Returns all the new sources as one text.
pub fn twin(
    migration: &Migration,
    api: &Api,
    old: &Object,
    edits: &mut Vec<YamlEdit>,
    work: &mut Work,
) -> Refusable<String> {
    let (repository, mut all) = (migration.context.repository, String::new());
    for source in of(repository, old)? {
        match source {
            Source::Inline(node, language) => {
                let text = code::rewrite(migration, api, node.text(), language, &mut work.nested)?;
                edits.push(node.set_text(&text));
                all += &text;
            }
            Source::Files(node, place, files) => {
                edits.push(node.set_text(&twin_name(node.text())));
                for file in files {
                    let text = match file.path.ends_with("kcl.mod") {
                        true => file.text.clone(),
                        false => code::rewrite(
                            migration,
                            api,
                            &file.text,
                            language_of(&file),
                            &mut work.nested,
                        )
                        .map_err(|why| format!("{}: {why}", file.path))?,
                    };
                    all += &text;
                    let path = twin_name(&place) + &file.path[place.len()..];
                    if !repository.paths.contains(&path) {
                        work.draft.edits.push(Edit::Create(NewFile { path, text }));
                    }
                }
                work.draft.note(format!("{} is the new composition's source. Mount or build it as you do {place}, with the same links and the models of the new groups.", twin_name(&place)));
            }
        }
    }
    Ok(all)
}
