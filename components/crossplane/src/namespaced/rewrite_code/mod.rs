//! Rewrites go-templating or KCL code for the namespaced copy of a composition.
//!
//! The rewrite works line by line, and only makes changes that are known to be correct. The
//! `template-place` rule reports the lines that need manual work. Management policies are enforced
//! by an extra step at the end of the new pipeline (see `legacy_api::last_step`).

mod api_versions;
mod composite_reads;
mod spec_fields;

use crate::manifests::groups::GroupKind;
use crate::manifests::{NEW_SUFFIX, Refusal};

use super::api::LegacyApi;
use super::{Migration, PROVIDER_CONFIG};
use crate::source_lines::{
    self, composed_api_version, field_value, has_word, indent, is_comment, is_in_spec, is_wrapped,
    replace_word, sets_field,
};

const SINGLE_POLICY_REFUSAL: &str = "It sets `managementPolicy`, which the namespaced Object \
    lacks. Move to `v1alpha2` and `managementPolicies` first.";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Language {
    GoTemplate,
    Kcl,
}

impl Language {
    pub fn of_file(path: &str) -> Self {
        if path.ends_with(".k") {
            Self::Kcl
        } else {
            Self::GoTemplate
        }
    }
}

/// The result of [`rewrite`].
pub(super) struct RewrittenCode {
    pub text: String,
    /// The other cluster-scoped APIs that the code may compose.
    pub nested_apis: Vec<GroupKind>,
}

/// Rewrites the source of a step in one of the compositions of `api`.
pub(super) fn rewrite(
    migration: &Migration,
    api: &LegacyApi,
    code: &str,
    language: Language,
) -> Result<RewrittenCode, Refusal> {
    require_no_plain_objects(code)?;

    let named_apis: Vec<&LegacyApi> = migration
        .apis
        .iter()
        .filter(|named_api| has_word(code, &named_api.kind))
        .collect();
    let mut nested_apis: Vec<GroupKind> = named_apis
        .iter()
        .map(|named_api| named_api.composite_type())
        .collect();
    nested_apis.retain(|nested| *nested != api.composite_type());

    // Leave `deletionPolicy` alone if the code also sets management policies, which take
    // precedence. Also leave it in KCL that composes other composites, where it may be a parameter
    // of one of them.
    let can_rewrite_policies = !code.contains("managementPolic")
        && (nested_apis.is_empty() || language == Language::GoTemplate);

    let mut rewriter = CodeRewriter {
        migration,
        api,
        code,
        language,
        lines: code.split_inclusive('\n').collect(),
        named_apis,
        can_rewrite_policies,
        can_rewrite_configs: !has_word(code, PROVIDER_CONFIG),
        is_in_managed_resource: false,
    };

    let mut text = String::new();
    for index in 0..rewriter.lines.len() {
        text += &rewriter.rewrite_line(index)?;
    }
    Ok(RewrittenCode { text, nested_apis })
}

/// The state for rewriting one source, line by line.
struct CodeRewriter<'a> {
    migration: &'a Migration<'a>,
    api: &'a LegacyApi<'a>,
    code: &'a str,
    language: Language,
    /// The old lines, with their line breaks.
    lines: Vec<&'a str>,
    /// The cluster-scoped APIs whose kind occurs in the code.
    named_apis: Vec<&'a LegacyApi<'a>>,
    /// Whether `deletionPolicy` can safely be converted to `managementPolicies`.
    can_rewrite_policies: bool,
    /// Whether `kind: ClusterProviderConfig` can be added to each `providerConfigRef`. This is
    /// false if the code may compose its own provider config, which needs a different kind.
    can_rewrite_configs: bool,
    /// Whether the most recent composed object above the current line is a managed resource.
    is_in_managed_resource: bool,
}

impl CodeRewriter<'_> {
    /// Rewrites the line at `index`. The result may span several lines.
    fn rewrite_line(&mut self, index: usize) -> Result<String, Refusal> {
        let old_line = self.lines[index];
        let mut line = composite_reads::rewrite(self.api, old_line, self.language);
        if is_comment(&line) {
            return Ok(old_line.to_owned());
        }

        // Reject any use of `compositionRef` that was not rewritten above. A rewritten read can be
        // recognized by the quoted suffix that it strips.
        if has_word(&line, "compositionRef") && !line.contains(&format!("\"{NEW_SUFFIX}\"")) {
            return Err(composition_reference_refusal(old_line));
        }
        if sets_field(old_line, "managementPolicy") {
            return Err(SINGLE_POLICY_REFUSAL.to_owned());
        }

        // Keep the API versions in a manifest wrapped by a Kubernetes `Object`, because the new
        // resource must manage the same object as the old one.
        if is_wrapped(&self.lines, index) {
            return Ok(line);
        }

        // Ignore `apiVersion: str`, which declares an attribute of a KCL schema.
        let composed_version =
            composed_api_version(&self.lines, index).filter(|value| !value.starts_with("str"));
        if let Some(api_version) = composed_version {
            self.enter_composed_object(api_version)?;
        }

        line = api_versions::rewrite_in_line(
            self.migration,
            &self.lines,
            index,
            composed_version,
            line,
        )?;
        if self.language == Language::Kcl
            && let Some(import) = api_versions::rewrite_import(self.migration, &line, self.code)?
        {
            line = import;
        }
        // Rename composite kinds to their new kinds, on lines that mention `kind` or `.<Kind>`.
        for named_api in &self.named_apis {
            if old_line.contains("kind") || has_word(old_line, &format!(".{}", named_api.kind)) {
                line = replace_word(&line, &named_api.kind, &named_api.new_kind);
            }
        }

        Ok(self.rewrite_spec_field(index, &line).unwrap_or(line))
    }

    /// Records whether the object with this `apiVersion` is a managed resource. Returns an error if
    /// its type cannot be determined statically.
    fn enter_composed_object(&mut self, api_version: &str) -> Result<(), Refusal> {
        let resolved_version = self.find_variable_value(api_version).unwrap_or(api_version);
        let kinds = &self.migration.kinds;
        self.is_in_managed_resource = source_lines::api_versions(resolved_version)
            .iter()
            .any(|version| kinds.is_known_group(version.group));

        let is_literal = !source_lines::api_versions(api_version).is_empty();
        // An expression such as `$xr.apiVersion` or `oxr.apiVersion` names the composite's own
        // type.
        let refers_to_composite = api_version.contains("composite") || api_version.contains("xr");
        if !is_literal && !refers_to_composite && !self.is_in_managed_resource {
            return Err(unknown_object_refusal(api_version));
        }
        Ok(())
    }

    /// Returns the value that an unindented line assigns to a variable.
    fn find_variable_value(&self, name: &str) -> Option<&str> {
        self.lines
            .iter()
            .filter(|line| indent(line) == 0)
            .find_map(|line| field_value(line, name))
    }

    /// Rewrites a line that sets the deletion policy or the provider config of a managed resource.
    /// Returns `None` for any other line.
    fn rewrite_spec_field(&self, index: usize, line: &str) -> Option<String> {
        // In a Go template, only rewrite fields of managed resources. KCL allows fields in any
        // order, so the preceding `apiVersion` does not identify the object there.
        if self.language == Language::GoTemplate && !self.is_in_managed_resource {
            return None;
        }

        let mut new_line = None;
        if self.can_rewrite_policies {
            new_line = spec_fields::rewrite_deletion_policy(line, self.language);
        }
        if self.can_rewrite_configs && new_line.is_none() {
            new_line = spec_fields::add_config_kind(line, self.lines_under(index), self.language);
        }

        if new_line.is_some() && is_in_spec(&self.lines, index) {
            new_line
        } else {
            None
        }
    }

    /// Returns the lines that are indented under a line.
    fn lines_under(&self, index: usize) -> &[&str] {
        let depth = indent(self.lines[index]);
        let following_lines = &self.lines[index + 1..];
        let count = following_lines
            .iter()
            .take_while(|line| indent(line) > depth)
            .count();
        &following_lines[..count]
    }
}

/// Returns an error if KCL code appears to compose plain Kubernetes objects: it imports the
/// built-in Kubernetes models, but never wraps anything in a `manifest`.
fn require_no_plain_objects(code: &str) -> Result<(), Refusal> {
    if has_word(code, "manifest") {
        return Ok(());
    }

    for line in code.lines() {
        // `apimachinery` has only shared types such as `ObjectMeta`, which any resource may use.
        if line.starts_with("import ") && line.contains("k8s.") && !line.contains("apimachinery") {
            return Err(format!(
                "With `{}` it composes plain Kubernetes objects, which go with their claim. Wrap \
                 them in Kubernetes `Object`s first.",
                line.trim()
            ));
        }
    }
    Ok(())
}

fn composition_reference_refusal(line: &str) -> String {
    format!(
        "`{}` uses `compositionRef`, whose place and value change. Only a plain read of the \
         composite's `spec.compositionRef.name` can be rewritten.",
        line.trim()
    )
}

fn unknown_object_refusal(api_version: &str) -> String {
    format!(
        "It composes `{api_version}`, which cannot be told to be a managed resource. Write the API \
         version out, or wrap the object in a Kubernetes `Object`, first."
    )
}
