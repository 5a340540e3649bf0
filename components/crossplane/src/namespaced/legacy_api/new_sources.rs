//! Rewrites the go-templating and KCL sources of a composition for its namespaced copy (*twin*).
//!
//! Inline code is rewritten inside the twin. Code in files is copied to a new path with a `-v2`
//! suffix, because the old composition still uses the originals.

use crate::manifests::file::SourceFile;
use crate::manifests::object::Object;
use crate::manifests::{NEW_SUFFIX, Refusal};
use regraft_sdk::{Edit, NewFile, YamlEdit};

use super::ApiFix;
use crate::namespaced::Migration;
use crate::namespaced::api::LegacyApi;
use crate::namespaced::rewrite_code::{self, Language};
use crate::namespaced::step_sources::{self, SourceFiles, StepSource};

/// Rewrites all sources of `old`, and returns the concatenated new code.
///
/// Edits to the twin are added to `edits`, and new files to `api_fix`.
pub(super) fn rewrite_all(
    migration: &Migration,
    api: &LegacyApi,
    old: &Object,
    edits: &mut Vec<YamlEdit>,
    api_fix: &mut ApiFix,
) -> Result<String, Refusal> {
    let mut all_code = String::new();
    for source in step_sources::find_sources(migration.repository, old)? {
        match source {
            StepSource::Inline { node, language } => {
                let code = rewrite_code::rewrite(migration, api, node.text(), language)?;
                api_fix.nested_apis.extend(code.nested_apis);
                edits.push(node.set_text(&code.text));
                all_code += &code.text;
            }
            StepSource::Files(source_files) => {
                let reference = &source_files.reference;
                edits.push(reference.set_text(&twin_name(reference.text())));
                all_code += &copy_files(migration, api, &source_files, api_fix)?;
            }
        }
    }
    Ok(all_code)
}

/// Creates a rewritten copy of each file, unless the copy already exists. Returns the concatenated
/// new code.
fn copy_files(
    migration: &Migration,
    api: &LegacyApi,
    source: &SourceFiles,
    api_fix: &mut ApiFix,
) -> Result<String, Refusal> {
    let old_root = &source.root;
    let new_root = twin_name(old_root);

    let mut all_code = String::new();
    for file in &source.files {
        let text = rewrite_file(migration, api, file, api_fix)?;
        all_code += &text;

        // Keep the part of the path below the root. It is empty if the root is the file itself.
        let path = format!("{new_root}{}", &file.path[old_root.len()..]);
        if !migration.repository.paths.contains(&path) {
            api_fix
                .draft
                .edits
                .push(Edit::Create(NewFile { path, text }));
        }
    }

    api_fix.draft.note(format!(
        "{new_root} is the new composition's source. Mount or build it as you do {old_root}, with \
         the same links and the models of the new groups."
    ));
    Ok(all_code)
}

fn rewrite_file(
    migration: &Migration,
    api: &LegacyApi,
    file: &SourceFile,
    api_fix: &mut ApiFix,
) -> Result<String, Refusal> {
    // `kcl.mod` is a module manifest rather than code, so copy it unchanged.
    if file.path.ends_with("kcl.mod") {
        return Ok(file.text.clone());
    }

    let language = Language::of_file(&file.path);
    let code = rewrite_code::rewrite(migration, api, &file.text, language)
        .map_err(|cause| format!("{}: {cause}", file.path))?;
    api_fix.nested_apis.extend(code.nested_apis);
    Ok(code.text)
}

/// Adds the `-v2` suffix to the name of a folder, function or file.
///
/// ```text
/// templates/  ->  templates-v2
/// main.k      ->  main-v2.k
/// ```
fn twin_name(name: &str) -> String {
    let name = name.trim_end_matches('/');
    match name.strip_suffix(".k") {
        Some(stem) => format!("{stem}{NEW_SUFFIX}.k"),
        None => format!("{name}{NEW_SUFFIX}"),
    }
}
