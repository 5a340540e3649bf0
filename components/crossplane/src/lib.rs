//! Rules for Crossplane's own kinds.

mod composition;
mod functions;
mod guards;
mod in_place;
mod namespaced;
mod release;
mod source_lines;
mod step_kind;

use std::cell::OnceCell;

use regraft_crossplane_shared::MANIFEST_FILES;
use regraft_crossplane_shared::kinds::OWN_TABLES;
use regraft_crossplane_shared::repository::Repository;
use regraft_sdk::{
    Component, Description, Directory, Interest, Outcome, RepositoryInterest, RuleInfo, SettingInfo,
};

use functions::Functions;
use release::Releases;

const EXTENSIONS: &str = "apiextensions.crossplane.io";
const PACKAGES: &str = "pkg.crossplane.io";
const XRD: &str = "CompositeResourceDefinition";

/// Files that may name a path which moves, hold a function's source, or install Crossplane.
const OTHER_FILES: [&str; 5] = [
    OWN_TABLES,
    "**/*.{k,tmpl,gotmpl,tpl}",
    "**/*.{sh,rego,jsonnet,libsonnet,tf}",
    "**/{Makefile,Kustomization}",
    "**/kcl.mod",
];

macro_rules! rules {
    ($($name:literal),+ $(,)?) => {
        vec![$(RuleInfo::new(concat!("crossplane/", $name), include_str!(concat!("../pages/", $name, ".md")))),+]
    };
}

pub struct Crossplane;

regraft_sdk::export!(Crossplane);

/// What every rule reads.
struct Context<'c> {
    repository: &'c Repository<'c>,
    releases: Releases,
    functions: Functions<'c>,
    mentions: OnceCell<in_place::Mentions>,
}

impl Component for Crossplane {
    fn describe() -> Description {
        let rules = rules![
            "changing-name",
            "cluster-provider-config",
            "controller-config",
            "immutable-field",
            "inactive-kind",
            "leftover-deletion-policy",
            "legacy-api",
            "lost-definition",
            "lost-protection",
            "lost-template",
            "missing-scope",
            "native-composition",
            "old-api-version",
            "old-constraint",
            "orphan-with-delete",
            "removed-flag",
            "secret-store",
            "short-package-name",
            "template-place",
            "unknown-provider-config",
            "unmapped-group",
            "unnamed-template",
            "unsupported-policies",
        ];
        let setting = |key: &str, summary: &str, values: &[&str]| SettingInfo {
            key: format!("crossplane.{key}"),
            summary: summary.to_owned(),
            values: values.iter().map(|value| (*value).to_owned()).collect(),
        };
        let markers = [
            "crossplane.io/",
            "crossplane.io\\/",
            "upbound.io/",
            "forProvider",
        ]
        .into_iter()
        .chain(in_place::CORE_FLAGS)
        .chain(release::SIGNS.into_iter().take(release::CHART_SIGNS));
        let interest = RepositoryInterest {
            globs: MANIFEST_FILES.map(str::to_owned).to_vec(),
            markers: markers.map(str::to_owned).collect(),
            other_globs: OTHER_FILES.map(str::to_owned).to_vec(),
        };
        Description {
            settings: vec![
                setting(
                    "namespaced",
                    "Write namespaced twins of claims and managed resources.",
                    &["true", "false"],
                ),
                setting(
                    "group",
                    "The API group of the new definitions. Default: the old one, with `m.` in it.",
                    &[],
                ),
                setting(
                    "namespace",
                    "Where twins of cluster-scoped objects go. Default: `default`.",
                    &[],
                ),
                setting(
                    "registry",
                    "The host of new functions, and of packages whose name has none.",
                    &[],
                ),
            ],
            ..Description::new("crossplane", vec![Interest::Repository(interest)], rules)
        }
    }

    fn check(directory: &Directory, outcome: &mut Outcome) {
        let before = directory.changed_from();
        let before = before.as_ref().map(read);
        let mut repository = read(directory);
        repository.add_files_with(&release::SIGNS.map(str::to_owned));
        let context = Context {
            releases: Releases::read(&repository),
            functions: Functions::new(&repository),
            repository: &repository,
            mentions: OnceCell::new(),
        };
        in_place::check(&context, outcome);
        context.releases.check(&repository, &mut outcome.findings);
        guards::check(&repository, before.as_ref(), &mut outcome.findings);
        if regraft_crossplane_shared::wants_namespaced() {
            namespaced::check(&context, &mut outcome.findings);
        }
    }
}

/// Claims name no group of Crossplane's, so they are found by the groups that the repository defines.
fn read(directory: &Directory) -> Repository<'_> {
    let mut repository = Repository::read(directory);
    let mut groups: Vec<String> = repository
        .of_kind(EXTENSIONS, XRD)
        .map(|it| it.text("spec.group") + "/")
        .collect();
    groups.retain(|group| group.contains('.'));
    groups.sort();
    groups.dedup();
    repository.add_files_with(&groups);
    repository
}
