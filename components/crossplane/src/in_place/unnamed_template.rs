//! Finds native compositions that have unnamed templates.
//!
//! A pipeline matches live resources to templates by name, and fails on a resource that was created
//! without one. The names must therefore be deployed before the composition is converted. The patch
//! adds the names and a *pending mark*: a comment that blocks the conversion until the user runs
//! `regraft cleanup --applied`.

use std::collections::BTreeSet;

use crate::manifests::file::{BYTE_ORDER_MARK, line_start};
use crate::manifests::kustomize::Overlay;
use crate::manifests::names::numbered_names;
use crate::manifests::object::Object;
use crate::manifests::repository::Repository;
use crate::manifests::{FixDraft, Refusal, path, to_fix};
use regraft_sdk::{Edit, Finding, PENDING_MARK, Safety, YamlEdit};

use super::native_composition::DEPRECATED_IN;
use crate::Context;
use crate::composition::{self, Template};
use crate::release::{VERSION_1, VERSION_2};
use crate::source_lines::is_comment;

pub const ID: &str = "crossplane/unnamed-template";
pub const PAGE: &str = include_str!("unnamed_template.md");

const DEPLOY_NOTE: &str = "Deploy the names, and wait until every composed resource has the \
    annotation `crossplane.io/composition-resource-name`. Then run `regraft cleanup --applied`, \
    and `fix` again.";
const PENDING_REFUSAL: &str = "It waits for the new template names to be deployed. Once they are, \
    run `regraft cleanup --applied`.";

pub(super) fn check(context: &Context, findings: &mut Vec<Finding>) {
    for object in composition::all(context.repository) {
        if !composition::is_native(object) || object.has_templated_keys() {
            continue;
        }
        let Some(first_unnamed) = composition::templates(object)
            .into_iter()
            .find(Template::is_unnamed)
        else {
            continue;
        };

        let releases = context.releases.for_object(object);
        let severity = releases.severity(Some(DEPRECATED_IN), VERSION_2);
        let draft = draft_fix(context.repository, object);
        // Every release is at least 1.0, so this blocks the fix if no lowest release is known.
        let fix = releases.block_unless_at_least(VERSION_1, to_fix(draft, Safety::Safe));
        findings.push(object.finding(ID, severity, &first_unnamed.node, &message(object), fix));
    }
}

/// Returns an error unless every template has a unique name and no pending mark remains.
pub(super) fn require_deployed_names(composition: &Object) -> Result<(), Refusal> {
    let templates = composition::templates(composition);
    if templates.iter().any(Template::is_unnamed) {
        return Err(format!(
            "Its templates must be named, and deployed so, first. See `regraft explain {ID}`."
        ));
    }

    let mut names = BTreeSet::new();
    for template in &templates {
        if !names.insert(template.name()) {
            return Err(duplicate_name_refusal(composition, template));
        }
    }

    if is_pending(composition) {
        return Err(PENDING_REFUSAL.to_owned());
    }
    Ok(())
}

fn draft_fix(repository: &Repository, composition: &Object) -> Result<FixDraft, Refusal> {
    if path::is_json(&composition.file.path) {
        return Err(json_refusal(composition));
    }
    if repository
        .overlays_on(composition)
        .any(|applied| may_add_templates(applied.overlay))
    {
        // This completes "<file:line> patches Composition/<name>, and <consequence>."
        let consequence = "may give it templates that would be left with no name";
        repository.require_untouched_by_overlays(composition, &["spec.resources"], consequence)?;
    }

    let mut draft = FixDraft::default();
    if !is_pending(composition) {
        draft.edits.push(add_pending_mark(composition));
    }
    draft
        .edits
        .push(composition.edit(&name_templates(composition))?);
    draft.note(DEPLOY_NOTE);
    Ok(draft)
}

/// Returns whether a kustomize overlay may write the template list or a whole template, as with
/// `spec.resources` or `spec.resources.0`. Deeper paths only modify an existing template.
fn may_add_templates(overlay: &Overlay) -> bool {
    // The paths are unknown if the overlay cannot be read.
    let Some(paths) = overlay.paths() else {
        return true;
    };
    paths
        .iter()
        .any(|path| path.starts_with("spec.resources") && path.split('.').count() <= 3)
}

/// Returns the edits that name each unnamed template after its kind: `bucket`, `bucket-2`, etc.
///
/// The order is preserved, because Crossplane matches unnamed templates by position.
fn name_templates(composition: &Object) -> Vec<YamlEdit> {
    let templates = composition::templates(composition);
    let mut used_names: BTreeSet<String> = templates.iter().map(Template::name).collect();

    let mut edits = Vec::new();
    for template in templates.iter().filter(|template| template.is_unnamed()) {
        let kind = template.node.get("base.kind");
        let stem = if kind.text().is_empty() || composition.is_templated(&kind) {
            "resource".to_owned()
        } else {
            kind.text().to_lowercase()
        };

        if let Some(name) = numbered_names(&stem).find(|name| !used_names.contains(name)) {
            edits.push(template.node.key("name").set_text(&name));
            used_names.insert(name);
        }
    }
    edits
}

fn add_pending_mark(composition: &Object) -> Edit {
    let start = line_start(&composition.file.text, composition.range.start);
    let mark = format!(
        "{PENDING_MARK} deploy the new template names, then run `regraft cleanup --applied`\n"
    );
    Edit::replace(composition.file.location(start..start), mark)
}

/// Returns whether the pending mark appears in the composition or in the comments above it.
fn is_pending(composition: &Object) -> bool {
    let text = &composition.file.text;
    if text[composition.range.clone()].contains(PENDING_MARK) {
        return true;
    }

    let preceding_text = &text[..line_start(text, composition.range.start)];
    preceding_text
        .trim_start_matches(BYTE_ORDER_MARK)
        .lines()
        .rev()
        .take_while(|line| line.trim().is_empty() || is_comment(line))
        .any(|line| line.contains(PENDING_MARK))
}

fn message(composition: &Object) -> String {
    format!(
        "{} has templates with no name. A pipeline fails on the resources that they have made.",
        composition.address()
    )
}

fn json_refusal(composition: &Object) -> String {
    format!(
        "{} is JSON, which cannot hold the mark that makes the conversion wait. Name each template \
         by hand, in the same order, and deploy that before you run `fix` again.",
        composition.file.path
    )
}

fn duplicate_name_refusal(composition: &Object, template: &Template) -> String {
    format!(
        "Two of its templates are named `{}`. Give the one at {} a name of its own first.",
        template.name(),
        composition.path_and_line(&template.node)
    )
}
