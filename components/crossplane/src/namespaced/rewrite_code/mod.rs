//! Rewrites a go-templating or KCL source for the namespaced twin of its composition.
//!
//! It goes line by line, and changes only what is certain. The rule `template-place` lists what is
//! left, and the last step of the new pipeline sees to the policies.

mod api_versions;
mod composite_reads;
mod spec_fields;

use crate::manifests::groups::GroupKind;
use crate::manifests::{NEW_SUFFIX, Refusable};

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
) -> Refusable<RewrittenCode> {
    require_no_plain_objects(code)?;

    let named_apis: Vec<&LegacyApi> = migration
        .apis
        .iter()
        .filter(|named| has_word(code, &named.kind))
        .collect();
    let mut nested_apis: Vec<GroupKind> = named_apis
        .iter()
        .map(|named| named.composite_type())
        .collect();
    nested_apis.retain(|nested| *nested != api.composite_type());

    // A list of policies would win over a `deletionPolicy`. And in KCL that composes other
    // composites, a `deletionPolicy` may be a parameter of one of those.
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

struct CodeRewriter<'a> {
    migration: &'a Migration<'a>,
    api: &'a LegacyApi<'a>,
    code: &'a str,
    language: Language,
    /// The old lines, with their line breaks.
    lines: Vec<&'a str>,
    /// The cluster-scoped APIs whose kind occurs in the code.
    named_apis: Vec<&'a LegacyApi<'a>>,
    can_rewrite_policies: bool,
    /// False if the code may compose a provider config, whose users need another kind of reference.
    can_rewrite_configs: bool,
    /// Whether the object that was composed last, above the current line, is a managed resource.
    is_in_managed_resource: bool,
}

impl CodeRewriter<'_> {
    /// Returns the new text for one line, which may be several lines.
    fn rewrite_line(&mut self, index: usize) -> Refusable<String> {
        let old_line = self.lines[index];
        let mut line = composite_reads::rewrite(self.api, old_line, self.language);
        if is_comment(&line) {
            return Ok(old_line.to_owned());
        }

        // A read that was rewritten takes the suffix off the name.
        if has_word(&line, "compositionRef") && !line.contains(&format!("\"{NEW_SUFFIX}\"")) {
            return Err(composition_reference_refusal(old_line));
        }
        if sets_field(old_line, "managementPolicy") {
            return Err(SINGLE_POLICY_REFUSAL.to_owned());
        }

        // The twin must wrap the very object that the old resource does.
        if is_wrapped(&self.lines, index) {
            return Ok(line);
        }

        // `apiVersion: str` declares an attribute of a KCL schema.
        let composed =
            composed_api_version(&self.lines, index).filter(|value| !value.starts_with("str"));
        if let Some(api_version) = composed {
            self.enter_composed_object(api_version)?;
        }

        line = api_versions::rewrite_in_line(self.migration, &self.lines, index, composed, line)?;
        if self.language == Language::Kcl
            && let Some(import) = api_versions::rewrite_import(self.migration, &line, self.code)?
        {
            line = import;
        }
        for named in &self.named_apis {
            if old_line.contains("kind") || has_word(old_line, &format!(".{}", named.kind)) {
                line = replace_word(&line, &named.kind, &named.new_kind);
            }
        }

        Ok(self.rewrite_spec_field(index, &line).unwrap_or(line))
    }

    /// Records whether the object with this `apiVersion` is a managed resource. Refuses if nothing
    /// can be told about it.
    fn enter_composed_object(&mut self, api_version: &str) -> Refusable<()> {
        let resolved = self.find_variable_value(api_version).unwrap_or(api_version);
        let kinds = &self.migration.kinds;
        self.is_in_managed_resource = source_lines::api_versions(resolved)
            .iter()
            .any(|found| kinds.knows(found.group));

        let is_written_out = !source_lines::api_versions(api_version).is_empty();
        let is_that_of_composite = api_version.contains("composite") || api_version.contains("xr");
        if !is_written_out && !is_that_of_composite && !self.is_in_managed_resource {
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
        // In KCL the fields of an object may stand anywhere, so the last `apiVersion` says nothing.
        if self.language == Language::GoTemplate && !self.is_in_managed_resource {
            return None;
        }

        let mut rewritten = None;
        if self.can_rewrite_policies {
            rewritten = spec_fields::rewrite_deletion_policy(line, self.language);
        }
        if self.can_rewrite_configs && rewritten.is_none() {
            rewritten = spec_fields::add_config_kind(line, self.lines_under(index), self.language);
        }

        if rewritten.is_some() && is_in_spec(&self.lines, index) {
            rewritten
        } else {
            None
        }
    }

    /// Returns the lines that are indented under a line.
    fn lines_under(&self, index: usize) -> &[&str] {
        let depth = indent(self.lines[index]);
        let below = &self.lines[index + 1..];
        let count = below.iter().take_while(|line| indent(line) > depth).count();
        &below[..count]
    }
}

/// Refuses KCL that imports the models of Kubernetes's own kinds, and wraps nothing in a
/// `manifest`.
fn require_no_plain_objects(code: &str) -> Refusable<()> {
    if has_word(code, "manifest") {
        return Ok(());
    }

    for line in code.lines() {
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
