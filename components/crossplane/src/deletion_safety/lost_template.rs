//! Reports templates that a change removes from a composition, renames, or changes to another kind.
//!
//! Crossplane associates each composed resource with its template by name, or by position if the
//! templates are unnamed. When it no longer finds the template, it deletes the resource for every
//! composite. The rule compares the composition before the change (`base`) and after it (`head`).

use crate::manifests::object::Object;
use crate::manifests::policy::Policies;
use regraft_sdk::{Finding, Fix, Severity, Yaml};

use crate::composition::{self, Template};

pub const ID: &str = "crossplane/lost-template";
pub const PAGE: &str = include_str!("lost_template.md");

const KEEP_STEP: &str = "Keep the old name and kind. If the resource should go, say so with `# \
    regraft:ignore crossplane/lost-template`.";
const NAME_FIRST_STEP: &str = "Name the templates and deploy that first. `regraft fix --to \
    crossplane@2` does it in two steps.";

/// The strings that precede the name of a composed resource in go-templating or KCL code.
const NAME_MARKERS: [&str; 2] = ["setResourceNameAnnotation", "/composition-resource-name"];

const QUOTES: [char; 2] = ['"', '\''];

/// A composition in one revision.
struct CompositionRevision<'a> {
    object: &'a Object,
    /// The templates that create a resource. Templates without a base are excluded, since they only
    /// patch a resource from another step.
    templates: Vec<Template>,
    /// The composition's inline go-templating and KCL code.
    code: String,
}

/// The way in which a template was lost. `Retyped` and `Renamed` contain its replacement.
enum TemplateLoss<'a> {
    Retyped(&'a Template),
    Renamed(&'a Template),
    Removed,
}

pub(super) fn check(old: &Object, new: &Object, findings: &mut Vec<Finding>) {
    let base = CompositionRevision::read(old);
    let head = CompositionRevision::read(new);

    // A pipeline matches resources to templates only by name, so it cannot find those that unnamed
    // templates made.
    if base.matches_by_position() && !composition::is_native(new) {
        let message = unnamed_pipeline_message(new);
        let fix = Fix::Manual(NAME_FIRST_STEP.to_owned());
        let finding = new.finding(ID, Severity::Error, &new.get("spec.mode"), &message, fix);
        findings.push(finding.about(subject(new, "mode")));
        return;
    }

    report_lost_templates(&base, &head, findings);
    report_names_lost_from_code(&base, &head, findings);
}

fn report_lost_templates(
    base: &CompositionRevision,
    head: &CompositionRevision,
    findings: &mut Vec<Finding>,
) {
    for (position, template) in base.templates.iter().enumerate() {
        let Some(loss) = find_loss(base, head, position) else {
            continue;
        };

        // Only warn if a code step was added, since its external source may now create the
        // resource.
        let may_have_moved = matches!(loss, TemplateLoss::Removed)
            && head.count_code_steps() > base.count_code_steps();
        let severity = if may_have_moved {
            Severity::Warning
        } else {
            Severity::Error
        };
        let node = match loss {
            TemplateLoss::Retyped(successor) => successor.node.get("base.kind"),
            TemplateLoss::Renamed(successor) => successor.node.key("name"),
            TemplateLoss::Removed => head.object.root.clone(),
        };

        let name = display_name(template, position);
        // For example: "The template `vpc` of Composition/network is gone. Crossplane deletes the
        // VPC that it made for each XNetwork. The cloud resource goes with it."
        let message = format!(
            "The template `{name}` of {} {}. Crossplane deletes the {} that it made for each {}. \
             {}.",
            head.object.address(),
            describe_loss(&loss),
            template.kind(),
            base.composite_kind(),
            describe_cloud_resource(template)
        );
        findings.push(head.lost_resource_finding(severity, &node, &name, &message));
    }
}

/// Reports each resource name that appears in the base's code but nowhere in the head.
fn report_names_lost_from_code(
    base: &CompositionRevision,
    head: &CompositionRevision,
    findings: &mut Vec<Finding>,
) {
    for name in resource_names(&base.code) {
        if head.code_mentions(name) || head.has_template_named(name) {
            continue;
        }

        // Only warn if some code is external, since it may still use the name.
        let severity = if head.has_only_inline_code() {
            Severity::Error
        } else {
            Severity::Warning
        };
        let message = lost_name_message(base, head, name);
        findings.push(head.lost_resource_finding(severity, &head.object.root, name, &message));
    }
}

/// Returns how the template at `position` in the base was lost, or `None` if the head still makes
/// its resource.
fn find_loss<'a>(
    base: &CompositionRevision,
    head: &'a CompositionRevision,
    position: usize,
) -> Option<TemplateLoss<'a>> {
    let template = &base.templates[position];
    let base_type = template.base_type();

    let successor = if base.matches_by_position() {
        head.templates
            .get(position)
            .filter(|new| template.is_unnamed() || new.name() == template.name())
    } else {
        head.templates
            .iter()
            .find(|new| new.name() == template.name())
    };
    if let Some(successor) = successor {
        if successor.base_type() == base_type {
            return None;
        }
        return Some(TemplateLoss::Retyped(successor));
    }

    // The resource may have moved from a template into code.
    if head.code_mentions(&display_name(template, position)) {
        return None;
    }

    // Treat a newly added template of the same type as a rename.
    for new in &head.templates {
        if new.base_type() == base_type && !base.has_template_named(&new.name()) {
            return Some(TemplateLoss::Renamed(new));
        }
    }
    Some(TemplateLoss::Removed)
}

impl<'a> CompositionRevision<'a> {
    fn read(object: &'a Object) -> Self {
        let mut templates = composition::templates(object);
        templates.retain(|template| template.base().exists());
        Self {
            object,
            templates,
            code: composition::inline_code(object),
        }
    }

    /// Returns whether Crossplane ties resources to these templates by position, as it does if any
    /// has no name.
    fn matches_by_position(&self) -> bool {
        self.templates.iter().any(Template::is_unnamed)
    }

    fn has_template_named(&self, name: &str) -> bool {
        self.templates
            .iter()
            .any(|template| template.name() == name)
    }

    /// Returns whether the code contains `name` as a string literal or as a resource name.
    fn code_mentions(&self, name: &str) -> bool {
        let is_quoted = QUOTES
            .iter()
            .any(|quote| self.code.contains(&format!("{quote}{name}{quote}")));
        is_quoted || resource_names(&self.code).contains(&name)
    }

    fn count_code_steps(&self) -> usize {
        composition::code_steps(self.object).len()
    }

    /// Returns whether all code steps are inline. Multi-line text is taken to be code rather than a
    /// path or URL.
    fn has_only_inline_code(&self) -> bool {
        composition::code_steps(self.object)
            .iter()
            .all(|step| composition::step_code(step).contains('\n'))
    }

    fn composite_kind(&self) -> String {
        composition::composite_type(self.object).kind
    }

    fn lost_resource_finding(
        &self,
        severity: Severity,
        node: &Yaml,
        name: &str,
        message: &str,
    ) -> Finding {
        let fix = Fix::Manual(KEEP_STEP.to_owned());
        let finding = self.object.finding(ID, severity, node, message, fix);
        finding.about(subject(self.object, name))
    }
}

/// Returns the literal resource names in `code`. Computed names are skipped.
fn resource_names(code: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for marker in NAME_MARKERS {
        // The first piece is the code before any marker. Each later one starts just after a marker.
        names.extend(code.split(marker).skip(1).filter_map(parse_literal_name));
    }
    names
}

/// Parses a literal resource name from the text after one of the [`NAME_MARKERS`].
///
/// ```text
///  ("vpc")            ->  vpc
/// : gateway           ->  gateway
/// " = "table"         ->  table
/// " = "rule-" + name  ->  None
/// ```
fn parse_literal_name(after_marker: &str) -> Option<&str> {
    let line = after_marker.lines().next()?;
    // Skip the end of a quoted or bracketed key, then the assignment or opening parenthesis.
    let value = line
        .trim_start_matches(['"', '\'', ']'])
        .trim_start_matches([' ', ':', '=', '(']);

    let unquoted = value.trim_start_matches(QUOTES);
    let rest = unquoted.trim_start_matches(is_name_character);
    let name = &unquoted[..unquoted.len() - rest.len()];

    let is_whole_value = if value.starts_with(QUOTES) {
        // Require a closing quote that is not followed by a concatenation or a method call.
        rest.starts_with(QUOTES) && !rest[1..].trim_start().starts_with(['+', '.'])
    } else {
        // An unquoted name is only a literal if it is a whole YAML value.
        line.starts_with(':') && rest.trim().is_empty()
    };
    if !is_whole_value || name.is_empty() {
        return None;
    }
    Some(name)
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || "-_.".contains(character)
}

/// Returns the subject that identifies a finding: the composition's address followed by `part`.
fn subject(composition: &Object, part: &str) -> String {
    format!(
        "{} {}",
        composition.address(),
        composition.file.unmask(part)
    )
}

fn display_name(template: &Template, position: usize) -> String {
    if template.is_unnamed() {
        format!("number {}", position + 1)
    } else {
        template.name()
    }
}

fn describe_loss(loss: &TemplateLoss) -> String {
    match loss {
        TemplateLoss::Retyped(successor) => format!(
            "now makes a {} of `{}`",
            successor.kind(),
            successor.base_type().group
        ),
        TemplateLoss::Renamed(successor) => format!("is renamed to `{}`", successor.name()),
        TemplateLoss::Removed => "is gone".to_owned(),
    }
}

/// Describes what happens to the cloud resource when Crossplane deletes a template's resource.
fn describe_cloud_resource(template: &Template) -> &'static str {
    let policies = Policies::in_effect(&template.base().key("spec"));
    let base_orphans = policies.is_some_and(|policies| !policies.deletes());

    if base_orphans && !template.is_patched_at("spec.deletionPolicy") {
        "The cloud resource is left behind, unmanaged"
    } else {
        "The cloud resource goes with it"
    }
}

fn unnamed_pipeline_message(composition: &Object) -> String {
    format!(
        "{} becomes a pipeline, though its templates had no names. It fails on every resource that \
         they have made, or deletes it and makes it again.",
        composition.address()
    )
}

fn lost_name_message(base: &CompositionRevision, head: &CompositionRevision, name: &str) -> String {
    format!(
        "No step of {} names the resource `{name}` any more. Crossplane deletes it for each {}.",
        head.object.address(),
        base.composite_kind()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_that_are_written_out_count() {
        let code = r#"
            {{ setResourceNameAnnotation ("vpc") }} {{ setResourceNameAnnotation $name }}
            {{ setResourceNameAnnotation (printf "subnet-%s" $zone) }}
            gotemplating.fn.crossplane.io/composition-resource-name: gateway
            gotemplating.fn.crossplane.io/composition-resource-name: route-{{ $i }}
            "krm.kcl.dev/composition-resource-name" = "table"
            "krm.kcl.dev/composition-resource-name" = "rule-" + name"#;

        assert_eq!(resource_names(code), ["vpc", "gateway", "table"]);
    }
}
