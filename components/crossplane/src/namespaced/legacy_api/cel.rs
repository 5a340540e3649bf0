//! Rewrites the CEL validation rules of a definition for a namespaced composite.
//!
//! Crossplane's own fields move under `spec.crossplane`, which may be absent, and composition names
//! get a `-v2` suffix. For example, `self.compositionRef.name == 'a'` becomes:
//!
//! ```text
//! !(has(self.crossplane) && has(self.crossplane.compositionRef))
//!     || (self.crossplane.compositionRef.name == 'a-v2')
//! ```

use crate::manifests::object::Object;
use crate::manifests::{NEW_SUFFIX, Refusal};
use regraft_sdk::{Yaml, YamlEdit};

use crate::namespaced::api::LegacyApi;
use crate::namespaced::composite_paths::CROSSPLANE_FIELDS;
use crate::source_lines::{has_word, replace_word};

/// The fields of `spec` that a rule can no longer read.
const REMOVED_FIELDS: [&str; 4] = [
    "claimRef",
    "resourceRef",
    "compositeDeletePolicy",
    "publishConnectionDetailsTo",
];

const COMPOSITION_NAME: &str = "compositionRef.name";

/// The end of a rewritten read of the composition's name. The `.crossplane` prefix distinguishes it
/// from a user-defined field of the same name.
const MOVED_COMPOSITION_NAME: &str = ".crossplane.compositionRef.name";

/// The operators and methods on the composition's name that cannot be adjusted for the suffix.
const UNSUPPORTED_NAME_TESTS: [&str; 3] = ["in ", ".endsWith", ".matches"];

/// A CEL expression that has been rewritten for the namespaced schema.
struct RewrittenExpression {
    text: String,
    /// Conditions to prepend so that the rule passes when a field it reads is absent. Each ends in
    /// `|| `.
    presence_checks: String,
}

/// A field that an expression reads in a way which cannot be rewritten.
struct UnsupportedRead {
    field: &'static str,
}

/// Rewrites the rules at the top of one version's schema, and those on its `spec`.
pub(super) fn update_validations(
    api: &LegacyApi,
    definition: &Object,
    schema: &Yaml,
    edits: &mut Vec<YamlEdit>,
) -> Result<(), Refusal> {
    edits.extend(update_rules_on(api, definition, schema, "self.spec")?);
    edits.extend(update_rules_on(
        api,
        definition,
        &schema.get("properties.spec"),
        "self",
    )?);
    Ok(())
}

/// Rewrites the rules on one schema. `spec` is the CEL expression for the composite's `spec` at
/// that level: `self.spec` or `self`.
fn update_rules_on(
    api: &LegacyApi,
    definition: &Object,
    schema: &Yaml,
    spec: &str,
) -> Result<Vec<YamlEdit>, Refusal> {
    let mut edits = Vec::new();
    for validation in schema.key("x-kubernetes-validations").items() {
        for node in [validation.key("rule"), validation.key("messageExpression")] {
            if !node.exists() {
                continue;
            }

            let RewrittenExpression {
                mut text,
                presence_checks,
            } = rewrite(api, node.text(), spec)
                .map_err(|read| refusal(definition, &node, &read))?;
            // A `messageExpression` yields a string, so it cannot take the boolean guards.
            if node.name() == "rule" && !presence_checks.is_empty() {
                text = format!("{presence_checks}({})", text.trim());
            }
            if text != node.text() {
                edits.push(node.set_text(&text));
            }
        }
    }
    Ok(edits)
}

/// Rewrites one CEL expression, or returns the first field whose use cannot be rewritten.
fn rewrite(api: &LegacyApi, old: &str, spec: &str) -> Result<RewrittenExpression, UnsupportedRead> {
    let mut expression = RewrittenExpression {
        text: old.to_owned(),
        presence_checks: String::new(),
    };

    // A transition rule also reads the stored object, as `oldSelf`.
    for parent in [spec, &spec.replace("self", "oldSelf")] {
        if let Some(field) = REMOVED_FIELDS
            .into_iter()
            .find(|field| reads_field(old, parent, field))
        {
            return Err(UnsupportedRead { field });
        }
        for field in CROSSPLANE_FIELDS {
            if reads_field(old, parent, field) {
                expression.move_field(old, parent, field);
            }
        }
    }

    // Each piece after the first is the text that follows one read of the name.
    for after_name in expression.text.split(MOVED_COMPOSITION_NAME).skip(1) {
        if UNSUPPORTED_NAME_TESTS
            .iter()
            .any(|test| after_name.trim_start().starts_with(test))
        {
            return Err(UnsupportedRead {
                field: COMPOSITION_NAME,
            });
        }
    }
    for composition in &api.compositions {
        expression.rename_composition(&composition.name());
    }
    Ok(expression)
}

/// Returns whether an expression reads `parent.field`, and not just a field with a longer name.
fn reads_field(expression: &str, parent: &str, field: &str) -> bool {
    has_word(expression, &format!("{parent}.{field}"))
}

impl RewrittenExpression {
    /// Replaces `parent.field` with `parent.crossplane.field`. `old` is the original expression.
    fn move_field(&mut self, old: &str, parent: &str, field: &str) {
        let old_read = format!("{parent}.{field}");
        let new_read = format!("{parent}.crossplane.{field}");
        let is_present = format!("has({parent}.crossplane) && has({new_read})");

        // Add a guard unless the rule already checks for the field. Its default no longer applies
        // when `crossplane` is absent.
        if !old.contains(&format!("has({old_read})")) {
            self.presence_checks += &format!("!({is_present}) || ");
        }

        self.text = replace_word(&self.text, &old_read, &new_read);
        // CEL's `has(a.b.c)` fails if `a.b` is absent, so test for `crossplane` first.
        self.text = self
            .text
            .replace(&format!("has({new_read})"), &format!("({is_present})"));
    }

    /// Adds the suffix where the name of the composition is compared with `name`.
    fn rename_composition(&mut self, name: &str) {
        for operator in ["==", "!="] {
            for quote in ['\'', '"'] {
                let up_to_name = format!("{MOVED_COMPOSITION_NAME} {operator} {quote}{name}");
                self.text = self.text.replace(
                    &format!("{up_to_name}{quote}"),
                    &format!("{up_to_name}{NEW_SUFFIX}{quote}"),
                );
            }
        }
    }
}

fn refusal(definition: &Object, rule: &Yaml, read: &UnsupportedRead) -> String {
    format!(
        "The rule at {} reads `{}` in a way that has no match on a namespaced composite. Change \
         that rule first.",
        definition.path_and_line(rule),
        read.field
    )
}
