//! Finds the edits of an untrusted rule that may change a resource, so that `third_party_patch` can
//! mark the patch unsafe.
//!
//! The check is conservative. Only changes to formatting, ordinary comments, variable and output
//! descriptions, and Markdown files that no code reads are considered harmless.

use std::collections::BTreeMap;

use super::comments::find_changed_directive;
use super::semantic_diff::FileDiff;
use super::third_party_patch::FileConcern;
use crate::model::{Model, Role};
use crate::workspace::path;

/// The paths of the values that cannot affect any resource.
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

/// Describes how a file's new text may change a resource, or returns `None` if it cannot. The
/// result completes a sentence whose subject is the rule.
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

/// Describes the first change to a Terraform file that is not known to be harmless.
fn describe_code_change(
    model: &Model,
    file: &str,
    new_text: &str,
    diff: &FileDiff,
) -> Option<String> {
    for statement in diff.added().into_iter().chain(diff.removed()) {
        if !statement.matches_any_path_prefix(&HARMLESS_VALUES) {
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
/// A file matches if it contains a string that ends in the Markdown file's name, `*.md` or
/// `${...}.md`.
fn find_markdown_reader<'m>(model: &'m Model, markdown_file: &str) -> Option<&'m str> {
    // The quote ends an HCL string, as in `"README.md"`, `"docs/*.md"` or `"${name}.md"`.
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
            if text
                .match_indices(ending)
                .any(|(offset, _)| !file.comments().contains(offset))
            {
                return Some(path);
            }
        }
    }
    None
}
