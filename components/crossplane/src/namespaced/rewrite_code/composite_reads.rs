//! Rewrites the expressions in a line of code that read a field of the composite which moves.

use crate::manifests::NEW_SUFFIX;

use super::Language;
use crate::namespaced::api::LegacyApi;
use crate::namespaced::composite_paths::{
    CLAIM_NAME_LABEL, CLAIM_NAMESPACE_LABEL, CROSSPLANE_FIELDS,
};
use crate::source_lines::{find_word, is_word_character, replace_word};

/// The pairs of operators that can read two fields in a row. KCL's `?.` allows a missing parent.
const OPERATOR_PAIRS: [(&str, &str); 4] = [(".", "."), ("?.", "?."), (".", "?."), ("?.", ".")];

/// Returns the line as it must read a namespaced composite.
pub(super) fn rewrite(api: &LegacyApi, line: &str, language: Language) -> String {
    let mut line = rewrite_claim_field(line, "namespace", CLAIM_NAMESPACE_LABEL);
    // A nested composite does not have the name of the claim.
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

/// Turns each read of the claim's name or namespace into a read of that `field` of the composite's
/// own metadata. The old composite has the value in `spec.claimRef`, and in `label`.
fn rewrite_claim_field(line: &str, field: &str, label: &str) -> String {
    let mut line = line.to_owned();
    for (first, second) in OPERATOR_PAIRS {
        // A NUL stands in for `claimRef` and its operators. That way only reads after a dot are
        // replaced, and only where `field` is a whole word.
        let claim_reference = format!(".spec{first}claimRef{second}");
        line = line.replace(&claim_reference, ".spec\0");
        line = replace_word(
            &line,
            &format!("spec\0{field}"),
            &format!("metadata{first}{field}"),
        );
        line = line.replace(".spec\0", &claim_reference);

        let own_field = format!(".metadata{first}{field}");
        for quote in ['"', '\''] {
            for bracket in ["[", "?["] {
                let label_read = format!(".metadata{first}labels{bracket}{quote}{label}{quote}]");
                line = line.replace(&label_read, &own_field);
            }
        }
    }

    while let Some(rewritten) = rewrite_label_lookup(&line, field, label) {
        line = rewritten;
    }
    line
}

/// Turns the first `index $xr.metadata.labels "LABEL"` of a Go template into `$xr.metadata.FIELD`.
/// The function may be `get` too. Returns `None` if there is no such call.
fn rewrite_label_lookup(line: &str, field: &str, label: &str) -> Option<String> {
    let (before, after) = line.split_once(&format!(".metadata.labels \"{label}\""))?;
    let (up_to_function, composite) = before.rsplit_once(' ')?;
    let before_call = up_to_function
        .strip_suffix("index")
        .or(up_to_function.strip_suffix("get"))?;

    Some(format!("{before_call}{composite}.metadata.{field}{after}"))
}

/// Makes each read of the composition's name take the suffix off, so that it gives the old name.
fn keep_old_composition_name(line: &str, language: Language) -> String {
    let mut result = String::new();
    let mut rest = line;
    while let Some(end) = find_end_of_name_read(rest) {
        let before = rest[..end].trim_end_matches(is_path_character);
        let read = &rest[before.len()..end];
        rest = &rest[end..];

        // Only a read of the composite's own field has been given `.crossplane`.
        let reads_composite = read.contains(".crossplane");
        result += before;
        result += &match language {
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

fn is_path_character(character: char) -> bool {
    is_word_character(character) || ".$?".contains(character)
}
