//! `crossplane/lost-template`

use regraft_crossplane_shared::object::{Object, group_of};
use regraft_crossplane_shared::policy::Policies;
use regraft_sdk::{Finding, Fix, Severity, Yaml};

use crate::composition::{self, Template};

const RULE: &str = "crossplane/lost-template";

pub fn check(old: &Object, new: &Object, findings: &mut Vec<Finding>) {
    let with_base = |it: &Object| {
        composition::templates(it)
            .into_iter()
            .filter(|it| it.base().exists())
            .collect::<Vec<_>>()
    };
    let (before, after) = (with_base(old), with_base(new));
    let kind = old.text("spec.compositeTypeRef.kind");
    let mut report =
        |severity: Severity, node: &Yaml, subject: &str, message: String, step: &str| {
            let finding = new.finding(RULE, severity, node, &message, Fix::Manual(step.to_owned()));
            findings.push(finding.about(format!("{} {}", new.address(), new.file.show(subject))));
        };
    let (code_before, code) = (code_of(old), code_of(new));
    let by_position = before.iter().any(|it| it.name().is_empty());
    if by_position && !composition::is_native(new) {
        let message = format!(
            "{} becomes a pipeline, though its templates had no names. It fails on every resource that they have made, or deletes it and makes it again.",
            new.address()
        );
        return report(
            Severity::Error,
            &new.get("spec.mode"),
            "mode",
            message,
            "Name the templates and deploy that first. `regraft fix --to crossplane@2` does it in two steps.",
        );
    }
    let type_of = |it: &Template| (group_of(&it.base()), it.kind());
    for (position, template) in before.iter().enumerate() {
        let name = Some(template.name())
            .filter(|it| !it.is_empty())
            .unwrap_or_else(|| format!("number {}", position + 1));
        let is_named_as_before = |it: &&Template| template.name().is_empty() || it.name() == name;
        let now = if by_position {
            after.get(position).filter(is_named_as_before)
        } else {
            after.iter().find(is_named_as_before)
        };
        let newcomer = after.iter().find(|it| {
            type_of(it) == type_of(template) && before.iter().all(|known| known.name() != it.name())
        });
        let (node, how) = match (now, newcomer) {
            (Some(now), _) if type_of(now) == type_of(template) => continue,
            (Some(now), _) => (
                now.node.get("base.kind"),
                format!("now makes a {} of `{}`", now.kind(), type_of(now).0),
            ),
            (None, _) if holds_word(&code, &name) => continue,
            (None, Some(renamed)) => (
                renamed.node.key("name"),
                format!("is renamed to `{}`", renamed.name()),
            ),
            (None, None) => (new.root.clone(), "is gone".to_owned()),
        };
        let is_kept = template.writing("spec.deletionPolicy").next().is_none()
            && Policies::in_effect(&template.base().key("spec")).is_some_and(|it| !it.deletes());
        let fate = if is_kept {
            "The cloud resource is left behind, unmanaged"
        } else {
            "The cloud resource goes with it"
        };
        let message = format!(
            "The template `{name}` of {} {how}. Crossplane deletes the {} that it made for each {kind}. {fate}.",
            new.address(),
            template.kind()
        );
        // A function whose source is elsewhere may have taken it over.
        let may_have_moved = now.is_none()
            && newcomer.is_none()
            && composition::coded_steps(new).len() > composition::coded_steps(old).len();
        report(
            if may_have_moved {
                Severity::Warning
            } else {
                Severity::Error
            },
            &node,
            &name,
            message,
            KEEP,
        );
    }
    for name in names_in(&code_before)
        .into_iter()
        .filter(|name| !holds_word(&code, name) && after.iter().all(|it| it.name() != *name))
    {
        let message = format!(
            "No step of {} names the resource `{name}` any more. Crossplane deletes it for each {kind}.",
            new.address()
        );
        let is_readable = composition::coded_steps(new)
            .iter()
            .all(|step| code_in(step).contains('\n'));
        report(
            if is_readable {
                Severity::Error
            } else {
                Severity::Warning
            },
            &new.root,
            name,
            message,
            KEEP,
        );
    }
}

const KEEP: &str = "Keep the old name and kind. If the resource should go, say so with `# regraft:ignore crossplane/lost-template`.";

fn code_in(step: &Yaml) -> String {
    step.key("input")
        .descendants()
        .iter()
        .map(Yaml::text)
        .filter(|it| it.contains(' '))
        .collect::<Vec<_>>()
        .join("\n")
}

/// The inline sources of a composition's steps.
pub fn code_of(composition: &Object) -> String {
    composition::coded_steps(composition)
        .iter()
        .map(code_in)
        .collect::<Vec<_>>()
        .join("\n")
}

fn is_name_part(character: char) -> bool {
    character.is_alphanumeric() || "-_.".contains(character)
}

/// As a quoted text, or as the value of the annotation.
fn holds_word(code: &str, name: &str) -> bool {
    ['"', '\'']
        .iter()
        .any(|quote| code.contains(&format!("{quote}{name}{quote}")))
        || names_in(code).contains(&name)
}

/// The resource names that a source writes out.
fn names_in(code: &str) -> Vec<&str> {
    let rests = ["setResourceNameAnnotation", "/composition-resource-name"]
        .into_iter()
        .flat_map(|mark| code.split(mark).skip(1));
    let literal = |rest| -> Option<&str> {
        let rest: &str = rest;
        let line = rest.lines().next()?;
        let value = line
            .trim_start_matches(['"', '\'', ']'])
            .trim_start_matches([' ', ':', '=', '(']);
        let inner = value.trim_start_matches(['"', '\'']);
        let (name, after) =
            inner.split_at(inner.find(|it| !is_name_part(it)).unwrap_or(inner.len()));
        let is_whole = match value.len() > inner.len() {
            true => {
                after.starts_with(['"', '\'']) && !after[1..].trim_start().starts_with(['+', '.'])
            }
            false => line.starts_with(':') && after.trim().is_empty(),
        };
        (is_whole && !name.is_empty()).then_some(name)
    };
    rests.filter_map(literal).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_names_that_are_written_out_count() {
        let code = r#"{{ setResourceNameAnnotation ("vpc") }} {{ setResourceNameAnnotation $name }}
            {{ setResourceNameAnnotation (printf "subnet-%s" $zone) }}
            gotemplating.fn.crossplane.io/composition-resource-name: gateway
            gotemplating.fn.crossplane.io/composition-resource-name: route-{{ $i }}
            "krm.kcl.dev/composition-resource-name" = "table"
            "krm.kcl.dev/composition-resource-name" = "rule-" + name"#;
        assert_eq!(super::names_in(code), ["vpc", "gateway", "table"]);
    }
}
