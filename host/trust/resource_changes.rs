//! Finds the edits of an untrusted rule that may change a resource.
//!
//! Every edit counts, except one to the layout, to a plain comment, to a description, or to a
//! Markdown file that no code reads.

use std::collections::BTreeMap;

use super::comments::find_changed_directive;
use super::semantic_diff::FileDiff;
use super::third_party_patch::FileConcern;
use crate::model::{Model, Role};
use crate::workspace::path;

/// The values that can reach no resource.
const HARMLESS_VALUES: [&str; 2] = ["variable.*.description", "output.*.description"];

/// Finds the first file whose new text may change a resource.
pub(super) fn find_resource_change(
    model: &Model,
    new_texts: &BTreeMap<String, String>,
) -> Option<FileConcern> {
    for (file, new_text) in new_texts {
        if let Some(action) = describe_change(model, file, new_text) {
            return Some(FileConcern::new(file, &action));
        }
    }
    None
}

/// Says how a file's new text may change a resource, as the end of a sentence about the rule.
fn describe_change(model: &Model, file: &str, new_text: &str) -> Option<String> {
    if let Some(diff) = FileDiff::parse(model, file, new_text) {
        return describe_code_change(model, file, new_text, &diff);
    }

    if file.ends_with(".md") {
        let reader = find_markdown_reader(model, file)?;
        return Some(describe_edit(&format!("{file}, which {reader} may read")));
    }

    Some(describe_edit(file))
}

fn describe_code_change(
    model: &Model,
    file: &str,
    new_text: &str,
    diff: &FileDiff,
) -> Option<String> {
    for statement in diff.added().into_iter().chain(diff.removed()) {
        if !statement.is_under_any(&HARMLESS_VALUES) {
            return Some(describe_edit(&statement.holder));
        }
    }

    let Some(old_text) = model.tree.text(file) else {
        // Even an empty file may take the place of one that is generated later.
        return Some(format!("adds {file} to the code"));
    };

    let directive = find_changed_directive(file, old_text, new_text)?;
    Some(format!(
        "changes a `{directive}` comment in {file}, which regraft obeys"
    ))
}

fn describe_edit(subject: &str) -> String {
    format!("edits {subject}, and regraft cannot tell what that replaces")
}

/// Finds a Terraform file that may read this Markdown file, as with `file` or `fileset`.
///
/// That is one with a string that ends in the file's name, in `*.md` or in `${...}.md`.
fn find_markdown_reader<'m>(model: &'m Model, markdown_file: &str) -> Option<&'m str> {
    let own_name = format!("{}\"", path::name(markdown_file));
    let endings = [own_name.as_str(), "*.md\"", "}.md\""];

    for (path, file) in model.tree.iter() {
        if !Role::from_path(path).is_some_and(Role::is_code) {
            continue;
        }

        let text = file.text().unwrap_or_default();
        if !text.contains(".md\"") {
            continue;
        }
        for ending in endings {
            let mut found = text.match_indices(ending);
            if found.any(|(offset, _)| !file.comments().contains(offset)) {
                return Some(path);
            }
        }
    }
    None
}
