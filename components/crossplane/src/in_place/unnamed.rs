//! `crossplane/unnamed-template`

use std::collections::BTreeSet;

use regraft_crossplane_shared::object::Object;
use regraft_crossplane_shared::{Draft, Refusable, fix, numbered, path};
use regraft_sdk::{Edit, Finding, Safety, Version};

use crate::release::VERSION_2;
use crate::{Context, composition};

const RULE: &str = "crossplane/unnamed-template";
const PENDING: &str = "# regraft:pending";

pub fn check(context: &Context, findings: &mut Vec<Finding>) {
    for object in composition::all(context.repository)
        .filter(|it| composition::is_native(it) && !it.is_open())
    {
        let Some(first) = composition::templates(object)
            .into_iter()
            .find(|it| it.name().is_empty())
        else {
            continue;
        };
        let release = context.releases.of(&object.file.path);
        let message = format!(
            "{} has templates with no name. A pipeline fails on the resources that they have made.",
            object.address()
        );
        let fix = release.gate(
            Version::new(1, 0, 0),
            fix(name_all(context, object), Safety::Safe),
        );
        findings.push(object.finding(
            RULE,
            release.severity(Some(Version::new(1, 17, 0)), VERSION_2),
            &first.node,
            &message,
            fix,
        ));
    }
}

/// Crossplane matches unnamed templates by position, so the order stays.
fn name_all(context: &Context, object: &Object) -> Refusable<Draft> {
    if path::is_json(&object.file.path) {
        return Err(format!(
            "{} is JSON, which cannot hold the mark that makes the conversion wait. Name each template by hand, in the same order, and deploy that before you run `fix` again.",
            object.file.path
        ));
    }
    let why = "may give it templates that would be left with no name";
    let replaces =
        |path: &String| path.split('.').count() <= 3 && path.starts_with("spec.resources");
    if context
        .repository
        .overlays_on(object)
        .any(|(_, it)| it.paths().is_none_or(|paths| paths.iter().any(replaces)))
    {
        context
            .repository
            .unpatched(object, &["spec.resources"], why)?;
    }
    let templates = composition::templates(object);
    let mut taken: BTreeSet<String> = templates.iter().map(|it| it.name()).collect();
    let mut edits = Vec::new();
    for template in templates.iter().filter(|it| it.name().is_empty()) {
        let kind = Some(template.kind().to_lowercase())
            .filter(|it| !it.is_empty() && !object.is_templated(&template.node.get("base.kind")));
        let kind = kind.unwrap_or_else(|| "resource".to_owned());
        edits.extend(
            numbered(&kind)
                .find(|name| taken.insert(name.clone()))
                .map(|name| template.node.key("name").set_text(&name)),
        );
    }
    let mut draft = Draft::from(object.change(&edits)?);
    if !is_pending(object) {
        let line = line_start(object);
        let mark = format!(
            "{PENDING} deploy the new template names, then run `regraft cleanup --applied`\n"
        );
        draft
            .edits
            .insert(0, Edit::replace(object.file.at(line..line), mark));
    }
    draft.note("Deploy the names, and wait until every composed resource has the annotation `crossplane.io/composition-resource-name`. Then run `regraft cleanup --applied`, and `fix` again.");
    Ok(draft)
}

fn line_start(object: &Object) -> usize {
    let before = &object.file.text[..object.range.start];
    before.rfind('\n').map_or(
        before.len() - before.trim_start_matches('\u{feff}').len(),
        |at| at + 1,
    )
}

/// The mark may stand in the object, or among the comments above it.
fn is_pending(object: &Object) -> bool {
    let above = object.file.text[..line_start(object)]
        .trim_start_matches('\u{feff}')
        .lines()
        .rev();
    let mut above =
        above.take_while(|line| line.trim().is_empty() || line.trim_start().starts_with('#'));
    above.any(|line| line.contains(PENDING))
        || object.file.text[object.range.clone()].contains(PENDING)
}

pub fn named_and_deployed(object: &Object) -> Refusable<()> {
    let (templates, mut seen) = (composition::templates(object), BTreeSet::new());
    if templates.iter().any(|it| it.name().is_empty()) {
        return Err(format!(
            "Its templates must be named, and deployed so, first. See `regraft explain {RULE}`."
        ));
    }
    if let Some(twice) = templates.iter().find(|it| !seen.insert(it.name())) {
        return Err(format!(
            "Two of its templates are named `{}`. Give the one at {} a name of its own first.",
            twice.name(),
            object.cite(&twice.node)
        ));
    }
    match is_pending(object) {
        true => {
            Err("It waits for the new template names to be deployed. Once they are, run `regraft cleanup --applied`."
                .to_owned())
        }
        false => Ok(()),
    }
}
