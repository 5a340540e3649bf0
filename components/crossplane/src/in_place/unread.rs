//! Files that are not plain YAML. They are listed as not inspected, and searched line by line for what version 2 removed.

use regraft_crossplane_shared::path;
use regraft_sdk::{Finding, Fix, Gap, Outcome};

use super::{api_versions, controller_config, native, secret_store};
use crate::{Context, EXTENSIONS};

pub fn check(context: &Context, outcome: &mut Outcome) {
    let repository = context.repository;
    let speaks_of_crossplane = |line: &str| {
        (line
            .trim_start_matches(['-', ' '])
            .starts_with("apiVersion")
            || line.contains("\"apiVersion\""))
            && (line.contains("crossplane.io/") || line.contains("upbound.io/"))
    };
    let listed = repository
        .kustomizations
        .iter()
        .flat_map(|kustomization| &kustomization.reach);
    // The host says nothing of other JSON that it cannot read, since that is mostly data.
    for file in listed.filter(|file| path::is_json(file) && repository.paths.contains(*file)) {
        if repository.plain(file).is_none() {
            let reason = "a kustomization lists it, but it is too large or cannot be read as text"
                .to_owned();
            outcome.not_inspected.push(Gap {
                path: file.clone(),
                reason,
            });
        }
    }
    let open: std::collections::BTreeSet<&str> = repository
        .objects
        .iter()
        .filter(|it| it.is_open())
        .map(|it| it.file.path.as_str())
        .collect();
    for file in repository
        .files
        .iter()
        .filter(|file| file.lines().any(|(_, line)| speaks_of_crossplane(line)))
    {
        let reason = match &file.fault {
            _ if file.is_template() && (file.fault.is_some() || open.contains(file.path.as_str())) => {
                "it is a template, and was read only in part; run regraft on what `helm template` prints too".to_owned()
            }
            Some(fault) if path::is_json(&file.path) => format!("it is not one JSON value ({fault}); mend it"),
            Some(fault) => format!("it is not valid YAML ({fault}); mend it"),
            None => continue,
        };
        outcome.not_inspected.push(Gap {
            path: file.path.clone(),
            reason,
        });
        let has_kind = |kind: &str| {
            file.lines().any(|(_, line)| {
                line.strip_prefix("kind:")
                    .is_some_and(|it| it.trim().trim_matches('"') == kind)
            })
        };
        let by_hand = "The file is not plain YAML. Make the change by hand.";
        for (range, line) in file.lines().filter(|_| file.fault.is_some()) {
            let (rule, message, step) = match line
                .split_once(':')
                .map_or((line, ""), |(key, value)| {
                    (key, value.trim().trim_matches('"'))
                }) {
                ("compositeTypeRef", _) if !file.holds("pipeline:") => (
                    native::RULE,
                    "This composition uses native patch-and-transform, which Crossplane 2 does not run.",
                    by_hand,
                ),
                ("kind", "ControllerConfig") | ("controllerConfigRef", _) => (
                    controller_config::RULE,
                    "Crossplane 2 removed ControllerConfig.",
                    by_hand,
                ),
                ("kind", "StoreConfig")
                | (secret_store::PUBLISH | "publishConnectionDetailsWithStoreConfigRef", _) => (
                    secret_store::RULE,
                    "This uses a secret store, and Crossplane 2 has none.",
                    secret_store::STEP,
                ),
                ("apiVersion", version)
                    if version == format!("{EXTENSIONS}/v1alpha1")
                        && has_kind("EnvironmentConfig") =>
                {
                    (
                        api_versions::RULE,
                        "Crossplane 2 does not serve `v1alpha1` of EnvironmentConfig.",
                        by_hand,
                    )
                }
                _ => continue,
            };
            let severity = context.releases.of(&file.path).on_version_2();
            outcome.findings.push(Finding::new(
                rule,
                severity,
                file.at(range),
                message,
                Fix::Manual(step.to_owned()),
            ));
        }
    }
}
