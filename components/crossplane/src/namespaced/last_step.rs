//! A last step that orphans, labels and stages whatever a program or a template has composed.
//!
//! It works on their output, so it holds for resources that the source does not show.

use regraft_crossplane_shared::object::Object;
use regraft_crossplane_shared::{Draft, Refusable, label_value};
use regraft_sdk::{Version, Yaml, YamlEdit};

use super::Migration;
use super::api::Api;
use crate::composition;
use crate::functions::GO_TEMPLATING;

pub const NAME: &str = "regraft-migration";
const FRAME: &str = include_str!("../../steps/frame.gotmpl");
const OLD: &str = include_str!("../../steps/old.gotmpl");
const NEW: &str = include_str!("../../steps/new.gotmpl");
/// For a source whose deletion policies could not all be rewritten.
const POLICY: &str = include_str!("../../steps/deletion-policy.gotmpl");

pub fn is_ours(step: &Yaml) -> bool {
    step.key("step").text() == NAME
}

pub fn for_old(
    migration: &Migration,
    api: &Api,
    old: &Object,
    draft: &mut Draft,
) -> Refusable<Vec<YamlEdit>> {
    if composition::coded_steps(old).is_empty()
        || composition::steps(old).last().as_ref().is_some_and(is_ours)
    {
        return Ok(Vec::new());
    }
    let groups = migration
        .apis
        .iter()
        .filter(|it| it.is_nested)
        .map(|it| &it.group);
    step(
        migration,
        old,
        &template(OLD, 1, &api.group, old, groups),
        draft,
    )
}

/// `code` is the new composition's sources.
pub fn for_new(
    migration: &Migration,
    api: &Api,
    old: &Object,
    code: &str,
    draft: &mut Draft,
) -> Refusable<Vec<YamlEdit>> {
    if composition::coded_steps(old).is_empty() {
        return Ok(Vec::new());
    }
    let body = if crate::source_lines::may_set_deletion_policy(code) {
        format!("{POLICY}{NEW}")
    } else {
        NEW.to_owned()
    };
    let groups = migration
        .apis
        .iter()
        .filter(|it| it.is_nested)
        .map(|it| &it.new_group);
    step(
        migration,
        old,
        &template(&body, 2, &api.new_group, old, groups),
        draft,
    )
}

fn template<'g>(
    body: &str,
    side: u8,
    domain: &str,
    old: &Object,
    nested: impl Iterator<Item = &'g String>,
) -> String {
    let nested: std::collections::BTreeSet<String> =
        nested.map(|group| format!(" \"{group}\"")).collect();
    FRAME
        .replace("\r\n", "\n")
        .replace("BODY\n", &body.replace("\r\n", "\n"))
        .replace("SIDE", &side.to_string())
        .replace(" NESTED", &nested.into_iter().collect::<String>())
        .replace("DOMAIN", domain)
        .replace("COMPOSITION", &label_value(&old.name()))
}

fn step(
    migration: &Migration,
    old: &Object,
    template: &str,
    draft: &mut Draft,
) -> Refusable<Vec<YamlEdit>> {
    if old.file.is_template() {
        return Err("It is in a Helm template, which would expand the step that makes its resources safe. Move it to a plain file first.".to_owned());
    }
    let (function, provided) =
        migration
            .context
            .functions
            .provide(&GO_TEMPLATING, Version::new(0, 4, 0), old)?;
    draft.absorb(provided);
    draft.note(format!("Where a program or a template composes, the last step, `{NAME}`, sets the policies, the pause and the labels. Check its result with `crossplane render`."));
    let input = format!(
        "{{apiVersion: gotemplating.fn.crossplane.io/v1beta1, kind: GoTemplate, source: Inline, inline: {{template: {}}}}}",
        Yaml::quote(template)
    );
    let earlier = composition::steps(old)
        .filter(is_ours)
        .map(|step| step.remove());
    let step = format!(
        "{{step: {NAME}, functionRef: {{name: {}}}, input: {input}}}",
        Yaml::quote(&function)
    );
    Ok([old.get("spec.pipeline").append(step)]
        .into_iter()
        .chain(earlier)
        .collect())
}
