//! The rules for Crossplane's own kinds. They come in three sets:
//!
//! - `in_place` converts what Crossplane 2 removed, and keeps the live objects.
//! - `deletion_safety` finds changes that would delete something, and policies that mislead.
//! - `namespaced` writes a namespaced twin beside each cluster-scoped API, if the user asks.
//!
//! The other modules read what several rules need. The same program runs each provider `family`.
//!
//! A *twin* is the namespaced Crossplane 2 counterpart of a cluster-scoped object. A *family* is a
//! group of providers, such as those for AWS, described by a table of kinds.
//!
//! Three things are called a patch, so names in this crate keep them apart:
//!
//! - `patch` is a composition patch, which copies a field between objects.
//! - `overlay` is a kustomize patch or replacement, which changes a manifest at build time.
//! - `fix` and `draft` are regraft's patch, the change to the repository that a finding offers.

mod chart;
mod composition;
mod deletion_safety;
mod family;
mod functions;
mod in_place;
mod manifests;
mod namespaced;
mod package;
mod patch;
mod release;
mod source_lines;
mod step_kind;
mod version_range;
mod xrd;

use std::cell::OnceCell;

use regraft_sdk::{
    Component, Description, Directory, Interest, Outcome, RepositoryInterest, RuleInfo,
    SettingInfo, data_files, declare_constraint_rule,
};

use family::Family;
use functions::Functions;
use in_place::native_composition::TemplateReaders;
use manifests::MANIFEST_FILES;
use manifests::kinds::OWN_TABLES;
use manifests::repository::Repository;
use manifests::settings::wants_namespaced;
use release::Releases;

/// The API group of definitions and compositions.
const EXTENSIONS_GROUP: &str = "apiextensions.crossplane.io";

/// The API group of providers, functions and their runtime configs.
const PACKAGES_GROUP: &str = "pkg.crossplane.io";

/// Substrings that identify a file as a Crossplane manifest.
const MANIFEST_MARKERS: [&str; 4] = [
    "crossplane.io/",
    "crossplane.io\\/",
    "upbound.io/",
    "forProvider",
];

/// Globs for the other files that rules read: kind tables, function sources, scripts that may refer
/// to a moved field, and files that may install Crossplane.
const OTHER_FILES: [&str; 5] = [
    OWN_TABLES,
    "**/*.{k,tmpl,gotmpl,tpl}",
    "**/*.{sh,rego,jsonnet,libsonnet,tf}",
    "**/{Makefile,Kustomization}",
    "**/kcl.mod",
];

/// The component's entry point, which the regraft host calls to describe and run the rules.
pub struct Crossplane;

regraft_sdk::export!(Crossplane);

/// The inputs shared by the rules during one run.
struct Context<'c> {
    repository: &'c Repository<'c>,
    releases: Releases,
    functions: Functions<'c>,
    /// Files that read `spec.resources`. Computed lazily, when the first composition is converted.
    template_readers: OnceCell<TemplateReaders>,
}

impl Component for Crossplane {
    fn describe() -> Description {
        // Only a provider family's component has data files. It runs the family's rule instead.
        let files = data_files();
        if !files.is_empty() {
            return family::describe(&files);
        }

        declare_constraint_rule(in_place::old_constraint::ID);
        Description {
            settings: settings(),
            ..Description::new("crossplane", vec![interest()], rules())
        }
    }

    fn check(directory: &Directory, outcome: &mut Outcome) {
        if let Some(family) = Family::current() {
            family.check(directory, outcome);
            return;
        }

        let base_directory = directory.changed_from();
        let base = base_directory.as_ref().map(read_repository);

        let mut repository = read_repository(directory);
        repository.add_files_containing(&chart::all_markers());
        let context = Context {
            repository: &repository,
            releases: Releases::read(&repository),
            functions: Functions::new(&repository),
            template_readers: OnceCell::new(),
        };

        in_place::check(&context, outcome);
        deletion_safety::check(&repository, base.as_ref(), &mut outcome.findings);
        if wants_namespaced() {
            namespaced::check(&context, &mut outcome.findings);
        }
    }
}

/// Builds a `RuleInfo` for each given module from its `ID` and `PAGE` constants.
macro_rules! describe_rules {
    ($($set:ident::$rule:ident),+ $(,)?) => {
        vec![$(RuleInfo::new($set::$rule::ID, $set::$rule::PAGE)),+]
    };
}

/// Lists the rules in the order of their ids.
fn rules() -> Vec<RuleInfo> {
    describe_rules![
        namespaced::changing_name,
        namespaced::cluster_provider_config,
        in_place::controller_config,
        deletion_safety::immutable_field,
        namespaced::inactive_kind,
        deletion_safety::leftover_deletion_policy,
        namespaced::legacy_api,
        deletion_safety::lost_definition,
        deletion_safety::lost_protection,
        deletion_safety::lost_template,
        deletion_safety::missing_scope,
        in_place::native_composition,
        in_place::old_api_version,
        in_place::old_constraint,
        deletion_safety::orphan_with_delete,
        in_place::removed_flag,
        in_place::secret_store,
        in_place::short_package_name,
        namespaced::template_place,
        namespaced::unknown_provider_config,
        namespaced::unmapped_group,
        in_place::unnamed_template,
        deletion_safety::unsupported_policies,
    ]
}

/// Declares which repositories the component runs on, and which of their files it may read.
fn interest() -> Interest {
    let markers = MANIFEST_MARKERS
        .into_iter()
        .chain(in_place::removed_flag::CROSSPLANE_ONLY_FLAGS)
        .chain(chart::SURE_MARKERS);

    Interest::Repository(RepositoryInterest {
        globs: MANIFEST_FILES.map(str::to_owned).to_vec(),
        markers: markers.map(str::to_owned).collect(),
        other_globs: OTHER_FILES.map(str::to_owned).to_vec(),
    })
}

fn settings() -> Vec<SettingInfo> {
    vec![
        describe_setting(
            "namespaced",
            "Write namespaced twins of claims and managed resources.",
            &["true", "false"],
        ),
        describe_setting(
            "group",
            "The API group of the new definitions. Default: the old one, with `m.` in it.",
            &[],
        ),
        describe_setting(
            "namespace",
            "Where twins of cluster-scoped objects go. Default: `default`.",
            &[],
        ),
        describe_setting(
            "registry",
            "The host of new functions, and of packages whose name has none.",
            &[],
        ),
    ]
}

/// Describes one `--set` option. If `values` is empty, any string is accepted.
fn describe_setting(key: &str, summary: &str, values: &[&str]) -> SettingInfo {
    SettingInfo {
        key: format!("crossplane.{key}"),
        summary: summary.to_owned(),
        values: values.iter().copied().map(str::to_owned).collect(),
    }
}

/// Loads the Crossplane manifests and the claims of a repository.
///
/// A claim does not mention any Crossplane API group, so claims are found in a second pass that
/// searches for the groups declared by the repository's XRDs.
fn read_repository(directory: &Directory) -> Repository<'_> {
    let mut repository = Repository::read(directory);

    let mut markers = Vec::new();
    for definition in xrd::all(&repository) {
        let group = definition.text("spec.group");
        // Kubernetes requires a dot in a custom group. This skips empty and fully templated ones.
        if group.contains('.') {
            markers.push(group + "/");
        }
    }
    markers.sort();
    markers.dedup();

    repository.add_files_containing(&markers);
    repository
}
