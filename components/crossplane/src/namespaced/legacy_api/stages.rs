//! Generates the patches that control composed resources during a migration.
//!
//! The user advances a composite through *stages* by setting `spec.migrationStage`. The patches
//! map each stage to the management policies of the old resource and of its namespaced
//! replacement, the *twin*:
//!
//! | Stage     | Old resource  | New resource                                |
//! |-----------|---------------|---------------------------------------------|
//! | none      | orphans       |                                             |
//! | `Paused`  |               | is paused                                   |
//! | `Observe` | only observes | only observes                               |
//! | `Update`  |               | updates, but neither creates nor deletes    |
//! | `Manage`  |               | does what the old one did before migrating  |
//!
//! Patch transforms cannot operate on lists. A list of policies is therefore formatted as a string
//! and matched against one regular expression for each combination that providers support.

use std::cmp::Reverse;

use crate::manifests::kinds::TwinShape;
use crate::manifests::policy::Policies;
use crate::manifests::{FixDraft, PAUSED, Refusal};
use regraft_sdk::Yaml;

use super::patch_yaml::{MatchPattern, copy_patch, match_transform, transform_patch};
use crate::composition::Template;
use crate::namespaced::stage_field::{STAGE_PATH, reads_stage};
use crate::patch;

pub(super) const MANAGEMENT_POLICIES: &str = "spec.managementPolicies";
pub(super) const DELETION_POLICY: &str = "spec.deletionPolicy";

/// The older field that contains a single policy instead of a list.
pub(super) const SINGLE_POLICY: &str = "spec.managementPolicy";

/// Returns a patch that copies the stage from a composite to a nested composite.
pub(super) fn stage_forwarding_patch() -> String {
    copy_patch(STAGE_PATH, STAGE_PATH)
}

/// Returns the patch that makes an old resource only observe, at the stage `Observe`.
pub(super) fn old_resource_patch(shape: &TwinShape) -> String {
    if shape.has_single_policy() {
        transform_patch(
            STAGE_PATH,
            SINGLE_POLICY,
            "{type: map, map: {Observe: Observe}}",
        )
    } else {
        transform_patch(
            STAGE_PATH,
            MANAGEMENT_POLICIES,
            "{type: map, map: {Observe: [Observe]}}",
        )
    }
}

/// Returns the two transforms that remove `Delete` from a list of policies supplied by the
/// composite: one formats the list as a string, and the other maps it to a list without `Delete`.
pub(super) fn delete_filter() -> [String; 2] {
    let mut patterns = Vec::new();
    for set in sets_in_matching_order() {
        // A set with Delete needs no pattern: it matches that of the same set without Delete.
        if !set.lists_delete_explicitly() {
            patterns.push(pattern(regexp_for(set), set.without_delete()));
        }
    }

    let print_list = "{type: string, string: {type: Format, fmt: \"%v\"}}".to_owned();
    [print_list, match_transform(&patterns, "[]")]
}

/// Returns whether a patch ends with the transforms of [`delete_filter`].
pub(super) fn has_delete_filter(patch: &Yaml) -> bool {
    let Some(last_transform) = patch::transforms(patch).pop() else {
        return false;
    };

    // The filter's first pattern is always the one for `["*"]`, which identifies it.
    let first_pattern = last_transform.get("match.patterns").item(0);
    first_pattern.key("regexp").text() == regexp_for(Policies::ALL)
}

/// Returns the patches that pause the twin of a template's resource and set its policies.
///
/// At `Manage`, the twin gets the policies that the old resource would have had, derived from the
/// same composite fields. If it cannot be determined whether the old resource would delete, the
/// twin never deletes.
pub(super) fn new_resource_patches(
    template: &Template,
    draft: &mut FixDraft,
) -> Result<Vec<String>, Refusal> {
    let spec = template.base().key("spec");
    let Some(effective_policies) = Policies::in_effect(&spec) else {
        return Err(non_literal_policies_refusal(template));
    };
    let mut policies = FinalPolicies {
        default: effective_policies,
        overrides: Vec::new(),
    };

    // The deletion policy only takes effect when the management policies are the default.
    if Policies::declared(&spec) == Some(Policies::ALL) {
        for patch in user_patches_to(template, DELETION_POLICY) {
            policies.translate_deletion_policy_patch(template, patch, draft);
        }
    }
    for patch in user_patches_to(template, MANAGEMENT_POLICIES) {
        policies.translate_policies_patch(template, patch, draft)?;
    }

    let mut patches = vec![pause_patch(template), policies_patch(policies.default)];
    patches.extend(policies.overrides);
    Ok(patches)
}

/// The policies that a twin has at the final stage, `Manage`.
struct FinalPolicies {
    /// The policies to use when no override applies.
    default: Policies,
    /// Patches that select the policies based on the stage and a composite field. The last
    /// applicable patch takes precedence.
    overrides: Vec<String>,
}

impl FinalPolicies {
    /// Translates a patch to the old resource's `deletionPolicy` into an override. If the patch is
    /// too complex to analyze, falls back to never deleting and adds a note.
    fn translate_deletion_policy_patch(
        &mut self,
        template: &Template,
        patch: &Yaml,
        draft: &mut FixDraft,
    ) {
        let Some(deleting_values) = find_deleting_values(patch) else {
            self.default = Policies::ORPHAN;
            self.overrides.clear();
            draft.note(computed_deletion_policy_note(template));
            return;
        };

        // The patterns match "<stage> <value>", such as `Manage Delete`, and the first match wins.
        let mut patterns = Vec::new();
        for value in deleting_values {
            // Escape the value with `\Q` and `\E`, except for the plain word `Delete`.
            let regexp = format!("^Manage \\Q{value}\\E$").replace("\\QDelete\\E", "Delete");
            patterns.push(pattern(regexp, Policies::ALL));
        }
        patterns.push(pattern("^Manage ".to_owned(), Policies::ORPHAN));
        patterns.push(pattern("^Update ".to_owned(), Policies::UPDATE));

        self.overrides.push(override_patch(patch, &patterns));
    }

    /// Translates a patch to the old resource's `managementPolicies` into an override. Returns an
    /// error unless the patch simply copies one composite field.
    fn translate_policies_patch(
        &mut self,
        template: &Template,
        patch: &Yaml,
        draft: &mut FixDraft,
    ) -> Result<(), Refusal> {
        let is_plain_copy = patch::transforms(patch).is_empty() || has_delete_filter(patch);
        if !reads_one_composite_field(patch) || !is_plain_copy {
            return Err(computed_policies_refusal(template));
        }

        // With `["*"]`, the deletion policy determined whether the old resource deletes. Only keep
        // `["*"]` if that policy is known to be `Delete`.
        let wildcard_deletes = self.default == Policies::ALL && self.overrides.is_empty();
        if !wildcard_deletes {
            draft.note(wildcard_note(template));
        }

        let mut patterns = Vec::new();
        for set in sets_in_matching_order() {
            let result = if set == Policies::ALL && !wildcard_deletes {
                Policies::ORPHAN
            } else {
                set
            };
            patterns.push(pattern(format!("^Manage .*{}", regexp_for(set)), result));
        }
        for set in sets_in_matching_order() {
            // Only `["*"]` and the sets that are already valid at `Update` need a pattern. Every
            // other set matches the pattern of the subset that it is reduced to.
            let update_policies = set.limited_to_update();
            if set == update_policies || set == Policies::ALL {
                patterns.push(pattern(
                    format!("^Update .*{}", regexp_for(set)),
                    update_policies,
                ));
            }
        }

        self.overrides.push(override_patch(patch, &patterns));
        Ok(())
    }
}

/// Yields the patches that write at or below `path`, apart from those that the migration added.
fn user_patches_to<'t>(template: &'t Template, path: &str) -> impl Iterator<Item = &'t Yaml> {
    template
        .patches_to_resource()
        .filter(move |patch| patch::destination(patch).is_at_or_under(path) && !reads_stage(patch))
}

fn reads_one_composite_field(patch: &Yaml) -> bool {
    // A patch without a `type` is a `FromCompositeFieldPath`.
    matches!(patch.key("type").text(), "" | "FromCompositeFieldPath")
}

/// Returns the values of the composite field for which a patch evaluates to `Delete`. Returns
/// `None` unless the patch copies the field or applies a single `map` transform.
///
/// ```text
/// no transforms                     ->  ["Delete"]
/// map: {dev: Delete, prod: Orphan}  ->  ["dev"]
/// ```
fn find_deleting_values(patch: &Yaml) -> Option<Vec<String>> {
    if !reads_one_composite_field(patch) {
        return None;
    }

    // Ignore conversions to string, since the value is formatted as a string before matching.
    let mut transforms = patch::transforms(patch);
    transforms.retain(|transform| transform.get("convert.toType").text() != "string");

    match &transforms[..] {
        [] => Some(vec!["Delete".to_owned()]),
        [only] if only.key("map").exists() => {
            let mut entries = only.key("map").values();
            entries.retain(|entry| entry.text() == "Delete");
            Some(
                entries
                    .iter()
                    .map(|entry| entry.name().to_owned())
                    .collect(),
            )
        }
        _ => None,
    }
}

/// Returns the patch that pauses a twin at the stage `Paused`.
fn pause_patch(template: &Template) -> String {
    // A resource that the template explicitly pauses remains paused at every stage.
    let stays_paused = template
        .base()
        .get("metadata.annotations")
        .key(PAUSED)
        .text()
        == "true";
    let later = format!("\"{stays_paused}\"");

    let transform = format!(
        "{{type: map, map: {{Paused: \"true\", Observe: {later}, Update: {later}, Manage: \
         {later}}}}}"
    );
    transform_patch(
        STAGE_PATH,
        &format!("metadata.annotations[{PAUSED}]"),
        &transform,
    )
}

/// Returns the patch that sets the policies of a twin by the stage alone.
fn policies_patch(at_manage: Policies) -> String {
    let at_update = at_manage.limited_to_update();
    let transform = format!(
        "{{type: map, map: {{Paused: [Observe], Observe: [Observe], Update: {at_update}, Manage: \
         {at_manage}}}}}"
    );
    transform_patch(STAGE_PATH, MANAGEMENT_POLICIES, &transform)
}

/// Returns a patch that sets the policies based on the stage and the field that `old_patch` reads.
///
/// Both values are combined into one string, such as `Manage [Observe Update]`, and matched against
/// `patterns`. If none matches, the twin only observes. If the composite lacks the field, the patch
/// has no effect.
fn override_patch(old_patch: &Yaml, patterns: &[MatchPattern]) -> String {
    let field = Yaml::quote(old_patch.key("fromFieldPath").text());
    let transform = match_transform(patterns, &Policies::OBSERVE.to_string());
    format!(
        "{{type: CombineFromComposite, combine: {{variables: [{{fromFieldPath: {STAGE_PATH}}}, \
         {{fromFieldPath: {field}}}], strategy: string, string: {{fmt: \"%s %v\"}}}}, toFieldPath: \
         {MANAGEMENT_POLICIES}, transforms: [{transform}]}}"
    )
}

fn pattern(regexp: String, result: Policies) -> MatchPattern {
    MatchPattern {
        regexp,
        result: result.to_string(),
    }
}

/// Returns a regular expression that matches a printed list with all the actions of `set`, in any
/// order. For `[Observe, Create, Update]` it is `((Create|Update).*){2}`.
fn regexp_for(set: Policies) -> String {
    // Omit `Observe`: every supported set contains it, so it does not distinguish them.
    let mut actions = set.actions();
    if set != Policies::OBSERVE {
        actions.retain(|action| *action != "Observe");
    }

    match actions[..] {
        // `[*]` is a character class that matches a literal asterisk.
        ["*"] => "[*]".to_owned(),
        [only] => only.to_owned(),
        _ => format!("(({}).*){{{}}}", actions.join("|"), actions.len()),
    }
}

/// Returns the non-empty supported policy sets in the order in which to match them: `["*"]` first,
/// then from largest to smallest.
///
/// The order matters because the regular expression for a set also matches its supersets.
fn sets_in_matching_order() -> Vec<Policies> {
    let mut sets = Policies::supported();
    sets.retain(|set| !set.actions().is_empty());
    sets.sort_by_key(|set| (*set != Policies::ALL, Reverse(set.actions().len())));
    sets
}

fn non_literal_policies_refusal(template: &Template) -> String {
    format!(
        "The policies of `{}` are not written out, so the last stage cannot match them. Write them \
         out first.",
        template.name()
    )
}

fn computed_policies_refusal(template: &Template) -> String {
    format!(
        "The management policies of `{}` are computed, so the stages cannot follow them. Copy them \
         from one field first.",
        template.name()
    )
}

fn computed_deletion_policy_note(template: &Template) -> String {
    format!(
        "The deletion policy of `{}` is computed, so at `Manage` its twin never deletes. Change \
         that by hand if it should.",
        template.name()
    )
}

fn wildcard_note(template: &Template) -> String {
    format!(
        "Where a composite gives `[\"*\"]`, the twin of `{}` never deletes, since a deletion \
         policy also had a say.",
        template.name()
    )
}
