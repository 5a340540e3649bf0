//! Detects edits whose effect is not visible in a diff.
//!
//! There are two kinds: adding control characters that can hide text, and creating a `.tofu` file
//! that makes OpenTofu ignore a `.tf` file. No legitimate rule needs either, so `third_party_patch`
//! rejects them.

use std::collections::{BTreeMap, BTreeSet};

use super::sanitize::hides_text;
use crate::model::{MIGRATIONS_FILE, Model};
use crate::workspace::path;

/// Describes the first edit that hides text or shadows a file. The result completes a sentence
/// whose subject is the rule.
pub(super) fn find_hidden_effect(
    model: &Model,
    new_texts: &BTreeMap<String, String>,
) -> Option<String> {
    for (file, new_text) in new_texts {
        let old_text = model.tree.text(file);

        let old_characters = hiding_characters(old_text.unwrap_or_default());
        let new_characters = hiding_characters(new_text);
        if let Some(added) = new_characters.difference(&old_characters).next() {
            return Some(format!(
                "writes {} into {file}, a character that can hide text",
                added.escape_unicode()
            ));
        }

        if old_text.is_none()
            && let Some(shadowed) = find_shadowed_file(model, file, new_texts)
        {
            return Some(format!(
                "creates {file}, for which OpenTofu would pass over {shadowed}"
            ));
        }
    }
    None
}

/// Returns the characters of a text that can hide others. Tabs and line endings do not count.
fn hiding_characters(text: &str) -> BTreeSet<char> {
    text.replace("\r\n", "\n")
        .chars()
        .filter(|&character| hides_text(character) && !matches!(character, '\t' | '\n'))
        .collect()
}

/// Finds the `.tf` file that a `.tofu` file shadows, whether it exists or is yet to be written.
fn find_shadowed_file(
    model: &Model,
    file: &str,
    new_texts: &BTreeMap<String, String>,
) -> Option<String> {
    if !path::is_opentofu_code(file) {
        return None;
    }
    let shadowed = path::swap_engine_extension(file)?;

    // regraft may write its migrations file later, so that one counts even if it is absent.
    let is_in_use = model.tree.get(&shadowed).is_some()
        || new_texts.contains_key(&shadowed)
        || path::name(&shadowed) == MIGRATIONS_FILE;
    is_in_use.then_some(shadowed)
}
