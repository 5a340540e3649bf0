//! Moves the API versions in a line of code, and the imports of KCL models, to the namespaced
//! groups.

use crate::manifests::Refusable;
use crate::manifests::groups::{is_namespaced, is_under_provider_domain};

use crate::EXTENSIONS_GROUP;
use crate::namespaced::{Migration, NEW_USAGE_API_VERSION};
use crate::source_lines::{
    ApiVersion, api_versions, field_value, is_word_character, replace_word, reverse_labels,
};

/// How the groups end that stay as they are: those of the functions, and that of the new Usage.
const UNCHANGED_GROUPS: [&str; 3] = [
    ".fn.crossplane.io",
    "krm.kcl.dev",
    "protection.crossplane.io",
];

/// An API version in code, with what its surroundings say about it.
struct TypeReference<'a> {
    api_version: ApiVersion<'a>,
    /// Empty if no kind is written nearby. It may also be an expression.
    kind: &'a str,
    /// Whether the code composes an object of this type, and does not just mention it.
    is_composed: bool,
}

/// Replaces each API version of the old line at `index` in `line`, which is its new text so far.
/// `composed` is the API version that the line gives to a composed object, if it does.
pub(super) fn rewrite_in_line(
    migration: &Migration,
    old_lines: &[&str],
    index: usize,
    composed: Option<&str>,
    mut line: String,
) -> Refusable<String> {
    for api_version in api_versions(old_lines[index]) {
        let ApiVersion { group, version } = api_version;
        let reference = TypeReference {
            api_version,
            kind: find_nearest_kind(old_lines, index),
            is_composed: composed.is_some_and(|value| value.contains(group)),
        };

        if let Some(new) = new_api_version(migration, &reference)? {
            line = replace_word(&line, &format!("{group}/{version}"), &new);
        }
    }
    Ok(line)
}

/// Rewrites the import of a typed model. Returns `None` if the line is none, or stays as it is.
///
/// The path of a model is its group reversed, with the `m` joined to the label before it:
/// `models.io.upbound.aws.s3.v1beta1` becomes `models.io.upbound.awsm.s3.v1beta1`.
pub(super) fn rewrite_import(
    migration: &Migration,
    line: &str,
    code: &str,
) -> Refusable<Option<String>> {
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
    let Some(new) = new_api_version(migration, &reference)? else {
        return Ok(None);
    };

    let (new_group, new_version) = new.rsplit_once('/').unwrap_or_default();
    let reversed_group = reverse_labels(&new_group.replacen(".m.", "m.", 1));
    let mut new_module = format!("{reversed_group}.{new_version}");

    // Without an alias, the code calls the module by its version.
    if import.alias.is_none() && new_version != import.version {
        new_module += &format!(" as {}", import.version);
    }
    Ok(Some(line.replacen(import.module, &new_module, 1)))
}

/// A line such as `import models.io.upbound.aws.s3.v1beta1 as s3`.
struct ModelImport<'l> {
    /// All that follows `models.`.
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

/// Returns the API version that takes the place of an old one, or `None` if that stays.
fn new_api_version(migration: &Migration, reference: &TypeReference) -> Refusable<Option<String>> {
    let TypeReference {
        api_version: ApiVersion { group, version },
        kind,
        is_composed,
    } = *reference;

    // Where the code composes a kind that is written out, the kind must match too.
    let is_kind_certain = is_composed && !kind.is_empty() && kind.chars().all(is_word_character);
    for api in migration.apis.iter() {
        if api.group == group && (!is_kind_certain || api.kind == kind) {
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
    // This may be a resource that the code asks for, or a manifest inside an Object.
    if !is_composed && (group == EXTENSIONS_GROUP || !is_under_provider_domain(group)) {
        return Ok(None);
    }

    let kinds = &migration.kinds;
    let new = match kinds.twin(&format!("{group}/{version}"), kind) {
        Ok(shape) => shape.api_version,
        Err(refusal) => kinds.common_api_version(group, version).ok_or(refusal)?,
    };
    Ok(Some(new))
}

/// Returns the kind that is written on the next line, the line before, or the line after next.
fn find_nearest_kind<'l>(lines: &[&'l str], index: usize) -> &'l str {
    let nearby = [Some(index + 1), index.checked_sub(1), Some(index + 2)];
    for position in nearby.into_iter().flatten() {
        if let Some(line) = lines.get(position)
            && let Some(kind) = field_value(line, "kind")
        {
            return kind.trim_matches(['"', '\'']);
        }
    }
    ""
}
