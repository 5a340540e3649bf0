//! Rewrites expressions that read a composite field whose location changes in a namespaced
//! composite.
//!
//! The parent module calls this for each line of go-templating or KCL code. Matching is textual;
//! the code is not parsed.

use crate::manifests::NEW_SUFFIX;

use super::Language;
use crate::namespaced::api::LegacyApi;
use crate::namespaced::composite_paths::{
    CLAIM_NAME_LABEL, CLAIM_NAMESPACE_LABEL, CROSSPLANE_FIELDS,
};
use crate::source_lines::{find_word, is_word_character, replace_word};

/// All combinations of two consecutive field access operators. `?.` is KCL's optional access.
const OPERATOR_PAIRS: [(&str, &str); 4] = [(".", "."), ("?.", "?."), (".", "?."), ("?.", ".")];

/// Rewrites all reads of moved composite fields in `line`.
///
/// ```text
/// $xr.spec.claimRef.namespace  ->  $xr.metadata.namespace
/// oxr.spec?.resourceRefs       ->  oxr.spec?.crossplane?.resourceRefs
/// ```
pub(super) fn rewrite(api: &LegacyApi, line: &str, language: Language) -> String {
    let mut line = rewrite_claim_field(line, "namespace", CLAIM_NAMESPACE_LABEL);
    // A nested composite is not named after the claim, so `metadata.name` would be wrong there.
    if !api.is_nested {
        line = rewrite_claim_field(&line, "name", CLAIM_NAME_LABEL);
    }

    for field in CROSSPLANE_FIELDS {
        line = replace_word(
            &line,
            &format!(".spec.{field}"),
            &format!(".spec.crossplane.{field}"),
        );
        line = replace_word(
            &line,
            &format!(".spec?.{field}"),
            &format!(".spec?.crossplane?.{field}"),
        );
    }
    keep_old_composition_name(&line, language)
}

/// Replaces reads of the claim's name or namespace with `metadata.<field>`.
///
/// The old composite exposes the value both as `spec.claimRef.<field>` and as the label `label`.
fn rewrite_claim_field(line: &str, field: &str, label: &str) -> String {
    let mut line = line.to_owned();
    for (first, second) in OPERATOR_PAIRS {
        // Temporarily replace `claimRef` and its operators with a NUL, and restore any that did not
        // match. This restricts the rewrite to reads that follow a dot and in which `field` is a
        // whole word.
        let claim_reference = format!(".spec{first}claimRef{second}");
        line = line.replace(&claim_reference, ".spec\0");
        line = replace_word(
            &line,
            &format!("spec\0{field}"),
            &format!("metadata{first}{field}"),
        );
        line = line.replace(".spec\0", &claim_reference);

        // Rewrite a subscript too, as in `.metadata.labels["crossplane.io/claim-name"]`.
        let metadata_read = format!(".metadata{first}{field}");
        for quote in ['"', '\''] {
            for bracket in ["[", "?["] {
                let label_read = format!(".metadata{first}labels{bracket}{quote}{label}{quote}]");
                line = line.replace(&label_read, &metadata_read);
            }
        }
    }

    while let Some(rewritten) = rewrite_label_lookup(&line, field, label) {
        line = rewritten;
    }
    line
}

/// Rewrites the first `index` or `get` call that looks up `label` in a Go template. Returns `None`
/// if there is no such call.
///
/// ```text
/// index $xr.metadata.labels "crossplane.io/claim-name"  ->  $xr.metadata.name
/// ```
fn rewrite_label_lookup(line: &str, field: &str, label: &str) -> Option<String> {
    let (before, after) = line.split_once(&format!(".metadata.labels \"{label}\""))?;
    let (up_to_function, composite) = before.rsplit_once(' ')?;
    let before_call = up_to_function
        .strip_suffix("index")
        .or(up_to_function.strip_suffix("get"))?;

    Some(format!("{before_call}{composite}.metadata.{field}{after}"))
}

/// Strips the `-v2` suffix from each read of the composition's name, so that the expression still
/// evaluates to the old name.
///
/// ```text
/// Go:   (trimSuffix "-v2" $xr.spec.crossplane.compositionRef.name)
/// KCL:  oxr.spec.crossplane.compositionRef.name?.removesuffix("-v2")
/// ```
fn keep_old_composition_name(line: &str, language: Language) -> String {
    let mut result = String::new();
    let mut rest = line;
    while let Some(end) = find_end_of_name_read(rest) {
        // Walk back from the end of the read to its start, such as the `$` of `$xr.spec`.
        let before = rest[..end].trim_end_matches(is_path_character);
        let read = &rest[before.len()..end];
        rest = &rest[end..];

        // `rewrite` has already inserted `.crossplane` into reads of the composite's own field,
        // which distinguishes them from other fields named `compositionRef`.
        let reads_composite = read.contains(".crossplane");
        result += before;
        result += &match language {
            // After a `)`, as in `(index . 0).spec`, the read is only the tail of an expression,
            // and cannot be wrapped on its own.
            Language::GoTemplate if reads_composite && !before.ends_with(')') => {
                format!("(trimSuffix \"{NEW_SUFFIX}\" {read})")
            }
            Language::Kcl if reads_composite => format!("{read}?.removesuffix(\"{NEW_SUFFIX}\")"),
            _ => read.to_owned(),
        };
    }
    result + rest
}

/// Returns the offset after the first `compositionRef.name` in a text.
fn find_end_of_name_read(text: &str) -> Option<usize> {
    ["compositionRef.name", "compositionRef?.name"]
        .iter()
        .filter_map(|path| Some(find_word(text, path).next()? + path.len()))
        .min()
}

/// Returns whether a character can be part of a field access such as `$xr.spec` or `oxr?.spec`.
fn is_path_character(character: char) -> bool {
    is_word_character(character) || ".$?".contains(character)
}
