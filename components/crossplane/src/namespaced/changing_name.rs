//! Reports cloud resource names that are derived from a composite's name or UID.
//!
//! The namespaced replacement of a composite (its *twin*) has a new UID, and its name lacks the
//! random suffix that Crossplane gives a claim's composite. This module calls those *changing
//! fields*. A name derived from one would differ after the migration, so the twin would refer to a
//! different cloud resource instead of adopting the existing one.

use crate::manifests::EXTERNAL_NAME;
use crate::manifests::field_path::FieldPath;
use crate::manifests::groups::is_managed;
use crate::manifests::object::Object;
use crate::manifests::repository::Repository;
use regraft_sdk::{Finding, Fix, Severity, Yaml};

use super::api::LegacyApi;
use super::step_sources::{self, CodeFragment};
use crate::composition::{self, Template};
use crate::patch::{self, PatchEndpoint};
use crate::source_lines::is_word_character;

pub const ID: &str = "crossplane/changing-name";
pub const PAGE: &str = include_str!("changing_name.md");

const KEEP_VALUE_STEP: &str = "Give the new composite a field that holds the live value, and use \
    that, before you adopt. Otherwise the twin names another resource.";
const NAME_MANIFEST_STEP: &str = "Give the manifest the live object's name, before you adopt.";
const UNNAMED_MANIFEST_PROBLEM: &str =
    "the manifest takes its name from the Object, whose generated name the twin does not share";

/// Lowercase suffixes of the `forProvider` fields that name a cloud resource.
const NAME_SUFFIXES: [&str; 6] = ["name", "identifier", "bucket", "prefix", "id", "namespace"];

/// Substrings that identify the path of a tag, a label or a reference, none of which name a cloud
/// resource. `abels` matches both `labels` and `matchLabels`.
const NOT_A_NAME_MARKERS: [&str; 3] = ["tags", "abels", "Ref."];

/// Lowercase suffixes of the expressions that commonly refer to the composite, such as `$xr` or
/// `.observed.composite.resource`.
const COMPOSITE_EXPRESSIONS: [&str; 3] = ["composite.resource", "composite", "xr"];

/// An environment field that a patch copies from a changing field of the composite.
struct EnvironmentCopy {
    environment_path: FieldPath,
    composite_path: FieldPath,
}

pub(super) fn check(
    repository: &Repository,
    api: &LegacyApi,
    composition: &Object,
    findings: &mut Vec<Finding>,
) {
    for fragment in step_sources::find_fragments(repository, composition) {
        report_reads_in_code(api, &fragment, findings);
    }

    let copies = find_environment_copies(api, composition);
    for (position, template) in composition::templates(composition).iter().enumerate() {
        if !is_managed(&template.base()) {
            continue;
        }
        let located_template = TemplateInComposition {
            composition,
            template,
            position,
        };

        for patch in template.patches_to_resource() {
            let destination = patch::destination(patch);
            if determines_cloud_name(template, &destination)
                && let Some(source) = find_changing_source(api, &copies, patch)
            {
                let problem = changing_source_problem(&destination, &source);
                findings.push(located_template.finding(
                    patch,
                    &destination.to_string(),
                    &problem,
                    KEEP_VALUE_STEP,
                ));
            }
        }

        if let Some(manifest) = find_unnamed_manifest(template) {
            findings.push(located_template.finding(
                &manifest,
                "manifest",
                UNNAMED_MANIFEST_PROBLEM,
                NAME_MANIFEST_STEP,
            ));
        }
    }
}

/// Reports each line of code that reads a changing field.
///
/// Values are not traced through code, so any such read may end up in a name.
fn report_reads_in_code(api: &LegacyApi, fragment: &CodeFragment, findings: &mut Vec<Finding>) {
    for line in fragment.file.lines() {
        let is_in_fragment =
            line.range.end > fragment.range.start && line.range.start < fragment.range.end;
        if !is_in_fragment || line.text.starts_with('#') {
            continue;
        }

        let field = if reads_composite_metadata(line.text, "uid") {
            "uid"
        } else if composite_name_changes(api) && reads_composite_metadata(line.text, "name") {
            "name"
        } else {
            continue;
        };

        let location = fragment.file.location(line.range);
        let fix = Fix::Manual(KEEP_VALUE_STEP.to_owned());
        findings.push(Finding::new(
            ID,
            Severity::Warning,
            location,
            code_message(field),
            fix,
        ));
    }
}

/// Returns whether the composites of an API have generated names, which their twins do not get.
fn composite_name_changes(api: &LegacyApi) -> bool {
    api.offers_claim() || api.is_nested
}

/// Returns whether a composite field has a different value in the twin.
fn is_changing_field(api: &LegacyApi, path: &FieldPath) -> bool {
    let is_name = path.is("metadata.name") || path.is("metadata.labels[crossplane.io/composite]");
    path.is("metadata.uid") || (is_name && composite_name_changes(api))
}

/// Returns the changing field of the composite that a patch reads, directly or by way of the
/// environment.
fn find_changing_source(
    api: &LegacyApi,
    copies: &[EnvironmentCopy],
    patch: &Yaml,
) -> Option<FieldPath> {
    if patch::direction(patch).from != PatchEndpoint::Environment {
        return find_direct_source(api, patch);
    }

    for source in patch::source_paths(patch) {
        if let Some(copy) = copies.iter().find(|copy| copy.environment_path == source) {
            return Some(copy.composite_path.clone());
        }
    }
    None
}

fn find_direct_source(api: &LegacyApi, patch: &Yaml) -> Option<FieldPath> {
    patch::source_paths(patch)
        .into_iter()
        .find(|source| is_changing_field(api, source))
}

/// Returns the environment fields that `environment.patches` copies from changing fields.
fn find_environment_copies(api: &LegacyApi, composition: &Object) -> Vec<EnvironmentCopy> {
    let mut copies = Vec::new();
    for input in composition::inputs(composition) {
        for patch in input.get("environment.patches").items() {
            if let Some(composite_path) = find_direct_source(api, &patch) {
                copies.push(EnvironmentCopy {
                    environment_path: patch::destination(&patch),
                    composite_path,
                });
            }
        }
    }
    copies
}

/// Returns whether the field at `path` in a template's resource determines a cloud resource's name.
fn determines_cloud_name(template: &Template, path: &FieldPath) -> bool {
    let key = path.last_key().to_lowercase();
    if key == EXTERNAL_NAME {
        return true;
    }
    // The external name defaults to `metadata.name`, unless a patch sets it.
    if path.is("metadata.name") {
        return !template.is_patched_at(&format!("metadata.annotations[{EXTERNAL_NAME}]"));
    }

    let text = path.to_string();
    path.is_at_or_under("spec.forProvider")
        && NAME_SUFFIXES.iter().any(|suffix| key.ends_with(suffix))
        && !NOT_A_NAME_MARKERS
            .iter()
            .any(|marker| text.contains(marker))
}

/// Returns the manifest of a Kubernetes Object, if neither the base nor a patch gives it a name.
fn find_unnamed_manifest(template: &Template) -> Option<Yaml> {
    let manifest = template.base().get("spec.forProvider.manifest");
    if !manifest.exists()
        || manifest.get("metadata.name").exists()
        || template.is_patched_at("spec.forProvider.manifest.metadata.name")
    {
        return None;
    }
    Some(manifest)
}

/// Returns whether a line of code reads a field of the composite's `metadata`.
fn reads_composite_metadata(line: &str, field: &str) -> bool {
    // Treat KCL's optional access, as in `oxr?.metadata`, like a plain one.
    let line = line.replace("?.", ".");
    for (start, path) in line.match_indices(&format!(".metadata.{field}")) {
        // Skip a longer field, such as `namespace` when looking for `name`.
        if line[start + path.len()..].starts_with(is_word_character) {
            continue;
        }

        let before = line[..start].to_lowercase();
        if COMPOSITE_EXPRESSIONS
            .iter()
            .any(|expression| before.ends_with(expression))
        {
            return true;
        }
    }
    false
}

/// The template that a finding is about.
struct TemplateInComposition<'a> {
    composition: &'a Object,
    template: &'a Template,
    position: usize,
}

impl TemplateInComposition<'_> {
    /// Creates a finding for the template. `part` distinguishes it from other findings for the same
    /// template.
    fn finding(&self, node: &Yaml, part: &str, problem: &str, step: &str) -> Finding {
        let address = self.composition.address();
        let message = format!(
            "In the template `{}` of {address}, {problem}.",
            self.template.name()
        );
        let fix = Fix::Manual(step.to_owned());

        let finding = self
            .composition
            .finding(ID, Severity::Warning, node, &message, fix);
        finding.about(format!("{address} {} {part}", self.position + 1))
    }
}

fn changing_source_problem(destination: &FieldPath, source: &FieldPath) -> String {
    format!(
        "`{destination}` is built from the composite's `{source}`, which the namespaced twin does \
         not share"
    )
}

fn code_message(field: &str) -> String {
    format!(
        "This reads the composite's `metadata.{field}`, which the namespaced twin does not share. \
         A name in the cloud may be built from it."
    )
}
