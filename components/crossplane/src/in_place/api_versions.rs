//! `crossplane/old-api-version`

use regraft_crossplane_shared::object::{Object, group_of};
use regraft_crossplane_shared::{Draft, Refusable, fix};
use regraft_sdk::{Finding, Fix, Safety, Version, Yaml};

use crate::release::VERSION_2;
use crate::{Context, EXTENSIONS, composition};

pub const RULE: &str = "crossplane/old-api-version";
const ENVIRONMENT: &str = "EnvironmentConfig";
const SINCE: Version = Version::new(1, 18, 0);

pub fn check(context: &Context, findings: &mut Vec<Finding>) {
    for object in context
        .repository
        .objects
        .iter()
        .filter(|it| it.group() == EXTENSIONS)
    {
        let release = context.releases.of(&object.file.path);
        let bases = composition::templates(object)
            .into_iter()
            .map(|it| (it.name(), it.base()));
        for (name, node) in bases
            .chain([(String::new(), object.root.clone())])
            .filter(|(_, it)| group_of(it) == EXTENSIONS)
        {
            let (version, kind) = (node.key("apiVersion"), node.key("kind"));
            let (severity, message, fix) = match kind.text() {
                ENVIRONMENT if version.text().ends_with("/v1alpha1") => (
                    release.severity(Some(SINCE), VERSION_2),
                    "Crossplane 2 does not serve `v1alpha1` of EnvironmentConfig.",
                    release.gate(SINCE, fix(raise(context, object, &version), Safety::Safe)),
                ),
                "Usage" => (
                    release.at_most_warning(),
                    "Crossplane 2 deprecates this group's Usage, but still serves it.",
                    Fix::Manual("Its successor is another object. On Crossplane 2, add a `ClusterUsage` of `protection.crossplane.io/v1beta1` with the same `spec`, and remove this one once that is ready.".to_owned()),
                ),
                _ => continue,
            };
            let subject = if name.is_empty() {
                String::new()
            } else {
                format!(" {name}")
            };
            findings.push(
                object
                    .finding(RULE, severity, &version, message, fix)
                    .about(object.address() + &subject),
            );
        }
    }
}

fn raise(context: &Context, object: &Object, version: &Yaml) -> Refusable<Draft> {
    // A patch selects by version too, and would silently stop applying.
    let mut overlays = context
        .repository
        .overlays_on(object)
        .filter(|_| object.kind() == ENVIRONMENT);
    let mut draft = Draft::default();
    overlays.try_for_each(|(kustomization, overlay)| -> Refusable<()> {
        let selected = overlay.entry.get("target.version");
        draft.edits.extend(
            (selected.text() == "v1alpha1")
                .then(|| kustomization.object.change(&[selected.set("v1beta1")]))
                .transpose()?,
        );
        let names_version = overlay
            .source
            .iter()
            .any(|(file, range)| file.text[range.clone()].contains("v1alpha1"));
        match names_version {
            true => Err(format!(
                "The patch at {} names `v1alpha1` too. Change both by hand.",
                kustomization.object.cite(&overlay.entry)
            )),
            false => Ok(()),
        }
    })?;
    draft
        .edits
        .push(object.change(&[version.set_text(&format!("{EXTENSIONS}/v1beta1"))])?);
    Ok(draft)
}
