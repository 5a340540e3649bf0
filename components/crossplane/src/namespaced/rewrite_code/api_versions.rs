//! Rewrites API versions and KCL model imports to use the namespaced API groups.
//!
//! The parent module calls this for each line of go-templating or KCL code. For example,
//! `s3.aws.upbound.io/v1beta1` becomes `s3.aws.m.upbound.io/v1beta1`.

use crate::manifests::Refusal;
use crate::manifests::groups::{is_namespaced, is_under_provider_domain};

use crate::EXTENSIONS_GROUP;
use crate::namespaced::{Migration, NEW_USAGE_API_VERSION};
use crate::source_lines::{
    ApiVersion, api_versions, field_value, is_word_character, replace_word, reverse_labels,
};

/// Suffixes of the API groups that are never rewritten: those of composition functions and of the
/// new Usage kind.
const UNCHANGED_GROUPS: [&str; 3] = [
    ".fn.crossplane.io",
    "krm.kcl.dev",
    "protection.crossplane.io",
];

/// An API version found in code, with context from the surrounding lines.
struct TypeReference<'a> {
    api_version: ApiVersion<'a>,
    /// The `kind` found on a nearby line, or an empty string. This may be an expression rather than
    /// a literal.
    kind: &'a str,
    /// Whether the code composes an object of this type, as opposed to only mentioning it.
    is_composed: bool,
}

/// Rewrites the API versions in `line`, the partly rewritten form of `old_lines[index]`.
///
/// If the line sets the `apiVersion` of a composed object, `composed_version` is that value.
pub(super) fn rewrite_in_line(
    migration: &Migration,
    old_lines: &[&str],
    index: usize,
    composed_version: Option<&str>,
    mut line: String,
) -> Result<String, Refusal> {
    for api_version in api_versions(old_lines[index]) {
        let ApiVersion { group, version } = api_version;
        let reference = TypeReference {
            api_version,
            kind: find_nearest_kind(old_lines, index),
            is_composed: composed_version.is_some_and(|value| value.contains(group)),
        };

        if let Some(replacement) = new_api_version(migration, &reference)? {
            line = replace_word(&line, &format!("{group}/{version}"), &replacement);
        }
    }
    Ok(line)
}

/// Rewrites the import of a typed KCL model. Returns `None` if the line is not such an import or
/// needs no change.
///
/// The module path is the reversed API group, with `m` appended to the provider's label:
///
/// ```text
/// import models.io.upbound.aws.s3.v1beta1   (before)
/// import models.io.upbound.awsm.s3.v1beta1  (after)
/// ```
pub(super) fn rewrite_import(
    migration: &Migration,
    line: &str,
    code: &str,
) -> Result<Option<String>, Refusal> {
    let Some(import) = ModelImport::parse(line) else {
        return Ok(None);
    };

    let group = reverse_labels(import.reversed_group);
    let reference = TypeReference {
        api_version: ApiVersion {
            group: &group,
            version: import.version,
        },
        kind: import.find_first_used_kind(code),
        is_composed: false,
    };
    let Some(replacement) = new_api_version(migration, &reference)? else {
        return Ok(None);
    };

    let (new_group, new_version) = replacement.rsplit_once('/').unwrap_or_default();
    // `s3.aws.m.upbound.io` becomes `s3.awsm.upbound.io`, and then `io.upbound.awsm.s3`.
    let reversed_group = reverse_labels(&new_group.replacen(".m.", "m.", 1));
    let mut new_module = format!("{reversed_group}.{new_version}");

    // Without an alias, the code refers to the module by its version. If the version changes, add
    // the old one as an alias.
    if import.alias.is_none() && new_version != import.version {
        new_module += &format!(" as {}", import.version);
    }
    Ok(Some(line.replacen(import.module, &new_module, 1)))
}

/// A line such as `import models.io.upbound.aws.s3.v1beta1 as s3`.
struct ModelImport<'l> {
    /// The module path after `models.`.
    module: &'l str,
    reversed_group: &'l str,
    version: &'l str,
    alias: Option<&'l str>,
}

impl<'l> ModelImport<'l> {
    fn parse(line: &'l str) -> Option<Self> {
        let mut words = line.split_whitespace();
        if words.next()? != "import" {
            return None;
        }

        let module = words.next()?.strip_prefix("models.")?;
        let (reversed_group, version) = module.rsplit_once('.')?;
        Some(Self {
            module,
            reversed_group,
            version,
            // The remaining words are `as` and the alias.
            alias: words.nth(1),
        })
    }

    /// Returns the word after the first use of the module's name, such as `Bucket` in `s3.Bucket`.
    fn find_first_used_kind<'c>(&self, code: &'c str) -> &'c str {
        let prefix = format!("{}.", self.alias.unwrap_or(self.version));
        let after_use = code.split(&prefix).nth(1).unwrap_or_default();
        after_use
            .split(|character| !is_word_character(character))
            .next()
            .unwrap_or_default()
    }
}

/// Returns the replacement for an API version, or `None` if it should be kept.
fn new_api_version(
    migration: &Migration,
    reference: &TypeReference,
) -> Result<Option<String>, Refusal> {
    let TypeReference {
        api_version: ApiVersion { group, version },
        kind,
        is_composed,
    } = *reference;

    // Look for one of the repository's own APIs first. If the code composes a literal kind, both
    // the group and the kind must match.
    let composes_literal_kind =
        is_composed && !kind.is_empty() && kind.chars().all(is_word_character);
    for api in migration.apis.iter() {
        if api.group == group && (!composes_literal_kind || api.kind == kind) {
            return Ok(Some(api.new_api_version(version)));
        }
    }

    if group == EXTENSIONS_GROUP && kind == "Usage" {
        return Ok(Some(NEW_USAGE_API_VERSION.to_owned()));
    }
    if is_namespaced(group)
        || UNCHANGED_GROUPS
            .iter()
            .any(|suffix| group.ends_with(suffix))
    {
        return Ok(None);
    }
    // Keep a version that is only mentioned and is not a provider's. It may refer to a resource
    // that the code requests, or to a manifest inside an Object.
    if !is_composed && (group == EXTENSIONS_GROUP || !is_under_provider_domain(group)) {
        return Ok(None);
    }

    let kinds = &migration.kinds;
    let replacement = match kinds.twin_shape(&format!("{group}/{version}"), kind) {
        Ok(shape) => shape.api_version,
        // The kind may be computed or out of sight. That is harmless if all kinds of this version
        // get the same new one.
        Err(refusal) => kinds.common_api_version(group, version).ok_or(refusal)?,
    };
    Ok(Some(replacement))
}

/// Returns the value of the `kind` field near `lines[index]`, or an empty string. Checks the next
/// line, the previous line and the line after next, in that order.
fn find_nearest_kind<'l>(lines: &[&'l str], index: usize) -> &'l str {
    let nearby_positions = [Some(index + 1), index.checked_sub(1), Some(index + 2)];
    for position in nearby_positions.into_iter().flatten() {
        if let Some(line) = lines.get(position)
            && let Some(kind) = field_value(line, "kind")
        {
            return kind.trim_matches(['"', '\'']);
        }
    }
    ""
}
