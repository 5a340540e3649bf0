//! Finds secrets in YAML and JSON manifests.
//!
//! These are the data of a Kubernetes Secret, private keys, and values whose name suggests a
//! secret. Both values here are masked:
//!
//! ```yaml
//! rootPassword: hunter2
//! env:
//!   - name: API_TOKEN
//!     value: abc123
//! ```

use std::ops::Range;

use super::ScannedFile;
use super::literals::SecretLiterals;
use super::names::{contains_private_key, is_secret_name, mentions_a_secret};
use crate::syntax::yaml::{Cursor, Document, SourceEntry};

/// The fields in which a Kubernetes Secret has its values.
pub(super) const SECRET_FIELDS: [&str; 2] = ["data", "stringData"];

/// Records the secrets in the YAML at `range`, which is a whole file or the content of a heredoc.
pub(super) fn scan(file: ScannedFile, range: Range<usize>, literals: &mut SecretLiterals) {
    let Some(text) = file.text.get(range.clone()) else {
        return;
    };
    if !mentions_a_secret(text) {
        return;
    }

    let Ok(documents) = Document::parse_all(file.path, text) else {
        // The text may be a template, which is not valid YAML until it is rendered. If it declares
        // a Secret, mask every value.
        if declares_a_secret(text) {
            literals.add_after_each_key(file, range);
        }
        return;
    };

    for mapping in documents.iter().flat_map(Document::mappings) {
        for node in secret_values(mapping) {
            let value = node.text().unwrap_or_default();
            if matches!(value, "" | "true" | "false") {
                continue;
            }

            let span = node.span();
            // Record both forms, since quotes, escapes or folding make the source differ from the
            // value. `span` is relative to `range`.
            literals.add_value(value);
            literals.add_range(file, range.start + span.start..range.start + span.end);
        }
    }
}

/// Returns whether any line is `kind: Secret`, with or without quotes.
pub(super) fn declares_a_secret(text: &str) -> bool {
    text.lines()
        .filter(|line| line.contains("Secret"))
        .any(|line| line.trim().replace(['"', '\''], "") == "kind: Secret")
}

/// Returns whether the `toFieldPath` of a Crossplane patch leads to a secret.
fn is_secret_field_path(field_path: &str) -> bool {
    is_secret_name(field_path)
        || field_path
            .split(['.', '['])
            .any(|step| step == "stringData")
}

/// Lists the secret values of one mapping, including those overridden by a later duplicate key.
fn secret_values(mapping: Cursor<'_>) -> Vec<Cursor<'_>> {
    let is_secret_object = mapping.text_at("kind") == Some("Secret");
    // An environment variable is a pair of `name` and `value`.
    let has_secret_name = mapping.text_at("name").is_some_and(is_secret_name);
    let patched_field = mapping.text_at("toFieldPath");
    let patches_a_secret = patched_field.is_some_and(is_secret_field_path);

    let mut secrets = Vec::new();
    for SourceEntry { key, value } in mapping.source_entries() {
        let key = key.text().unwrap_or_default();

        if is_secret_object && SECRET_FIELDS.contains(&key) {
            secrets.extend(values_at_any_depth(value));
        } else if is_secret_name(key)
            || (has_secret_name && key == "value")
            || value.text().is_some_and(contains_private_key)
        {
            secrets.push(value);
        } else if patches_a_secret && key == "transforms" {
            secrets.extend(transform_results(value));
        }
    }
    secrets
}

/// Lists the literals that the `map` and `match` transforms of a Crossplane patch can produce.
fn transform_results(transforms: Cursor<'_>) -> Vec<Cursor<'_>> {
    let mut results = Vec::new();
    for SourceEntry { key, value } in entries_at_any_depth(transforms) {
        match key.text() {
            // A `map` transform yields one of its values. A `match` transform yields a pattern's
            // `result`, or its `fallbackValue`.
            Some("map") => results.extend(values_at_any_depth(value)),
            Some("result" | "fallbackValue") => results.push(value),
            _ => {}
        }
    }
    results
}

/// Lists the values of a mapping and of those below it, such as the ones that `<<` merges in.
fn values_at_any_depth(node: Cursor<'_>) -> impl Iterator<Item = Cursor<'_>> {
    entries_at_any_depth(node).map(|entry| entry.value)
}

fn entries_at_any_depth(node: Cursor<'_>) -> impl Iterator<Item = SourceEntry<'_>> {
    node.descendants()
        .into_iter()
        .flat_map(Cursor::source_entries)
}
