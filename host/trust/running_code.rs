//! Finds third-party edits that add executable code or change which code runs, such as a new
//! provisioner or module source.
//!
//! Reviewing the plan is no protection, because `init` or `plan` may already run that code.
//! `third_party_patch` therefore marks such patches unsafe even for trusted rules.

use std::collections::{BTreeMap, BTreeSet};

use super::semantic_diff::{FileDiff, Statement, subtract_statements};
use super::third_party_patch::FileConcern;
use crate::model::{Address, Model, Module};
use crate::rules::{Catalog, Run};
use crate::syntax::Body;
use crate::syntax::yaml::{Cursor, Document};
use crate::workspace::path;

/// The paths at which Terraform itself runs or downloads code. Components declare more for their
/// providers.
const RUNS_CODE: [&str; 7] = [
    "resource.*.provisioner",
    "resource.*.connection",
    "resource.*.lifecycle.action_trigger",
    "removed.provisioner",
    "action",
    "check.*.data",
    "module.*.source",
];

/// The settings that select code or state, so that removing one is also a risk. Terraform would
/// fall back to the newest release, another publisher or an empty state.
const CHOOSES_CODE: [&str; 5] = [
    "module.*.version",
    "terraform.required_providers.*.source",
    "terraform.backend",
    "terraform.cloud",
    "terraform.encryption",
];

/// The YAML keys that specify something to execute.
const RUNS_CODE_IN_YAML: [&str; 6] = ["image", "package", "command", "args", "script", "run"];

/// Finds the first file whose new text adds or changes code that runs.
pub(super) fn find_running_code(
    run: &Run,
    new_texts: &BTreeMap<String, String>,
) -> Option<FileConcern> {
    for (file, new_text) in new_texts {
        if let Some(action) = describe_running_code_change(run, file, new_text) {
            return Some(FileConcern::new(file, &action));
        }
    }
    None
}

/// Describes how a file's new text changes the code that runs. The result completes a sentence
/// whose subject is the rule.
fn describe_running_code_change(run: &Run, file: &str, new_text: &str) -> Option<String> {
    let model = &*run.view.model;
    if file.ends_with(".md") {
        return None;
    }

    if let Some(diff) = FileDiff::parse(model, file, new_text) {
        return describe_terraform_change(run, file, &diff);
    }
    if path::is_yaml(file) {
        return describe_manifest_change(model, file, new_text);
    }
    Some(format!("edits {file}, which may be code that runs"))
}

fn describe_terraform_change(run: &Run, file: &str, diff: &FileDiff) -> Option<String> {
    let folder = path::parent(file);
    let Some(directory) = run.view.model.get(folder) else {
        return Some(format!("adds Terraform code to {folder}, which has none"));
    };

    if let Some(provider) = find_new_provider(&directory.module, &diff.new_body) {
        return Some(format!(
            "brings in the provider `{provider}`, which is code that runs"
        ));
    }

    for removed in diff.removed() {
        if removed.matches_any_path_prefix(&CHOOSES_CODE) {
            return Some(format!(
                "changes which code runs, or on which state, in {}",
                removed.holder
            ));
        }
    }

    let holder = &find_added_code(&run.view.catalog, diff)?.holder;
    Some(format!("adds or changes code that runs, in {holder}"))
}

/// Finds a provider that the body names, and that the module did not use before.
///
/// Naming a provider is enough for `init` to fetch it, and for a plan to run it.
fn find_new_provider(module: &Module, body: &Body) -> Option<String> {
    // The provider of `terraform_data` is part of Terraform, so nothing is downloaded for it.
    let built_in = module.provider_named("terraform");
    named_providers(module, body)
        .into_iter()
        .find(|provider| *provider != built_in && !module.uses_provider(provider))
}

/// Returns the providers that a body uses, requires, or imports a resource of.
fn named_providers(module: &Module, body: &Body) -> BTreeSet<String> {
    let mut providers = BTreeSet::new();

    for block in &body.blocks {
        if let Some(provider) = module.provider_of(block) {
            providers.insert(provider);
        }
    }

    for settings in body.blocks_of("terraform") {
        for requirements in settings.body.blocks_of("required_providers") {
            for requirement in &requirements.body.attributes {
                providers.insert(module.provider_named(&requirement.name));
            }
        }
    }

    for import in body.blocks_of("import") {
        if let Some(target) = import.body.value("to").and_then(Address::from_expr)
            && let Some(resource) = target.resource
        {
            // A type implies its provider by its first word: `aws_vpc` belongs to `aws`.
            let local_name = resource.kind.split('_').next().unwrap_or_default();
            providers.insert(module.provider_named(local_name));
        }
    }

    providers
}

/// Finds a statement of the new text that runs code, and that the old text did not have.
fn find_added_code<'d>(catalog: &Catalog, diff: &'d FileDiff) -> Option<&'d Statement> {
    let old_code = statements_that_run(catalog, &diff.old_statements);
    let new_code = statements_that_run(catalog, &diff.new_statements);
    let added = *subtract_statements(&new_code, &old_code).first()?;

    // Look up the original statement, because the message needs the resource address that the
    // comparison ignored.
    diff.new_statements
        .iter()
        .find(|statement| statement.without_resource_type() == *added)
}

/// Returns the statements that run or select code, with resource types removed so that changing a
/// type is not a difference.
fn statements_that_run(catalog: &Catalog, statements: &[Statement]) -> Vec<Statement> {
    let mut running = Vec::new();
    for statement in statements {
        if statement.matches_any_path_prefix(&RUNS_CODE)
            || statement.matches_any_path_prefix(&CHOOSES_CODE)
            || catalog
                .commands()
                .any(|pattern| statement.matches_path_prefix(pattern))
        {
            running.push(statement.without_resource_type());
        }
    }
    running
}

/// Describes a YAML edit that adds or changes something executable, or whose result cannot be
/// parsed.
fn describe_manifest_change(model: &Model, file: &str, new_text: &str) -> Option<String> {
    let Some(new_commands) = manifest_commands(file, new_text) else {
        return Some(format!(
            "edits {file}, a template that may be code that runs"
        ));
    };

    let old_text = model.tree.text(file).unwrap_or_default();
    let old_commands = manifest_commands(file, old_text).unwrap_or_default();
    if new_commands.is_subset(&old_commands) {
        return None;
    }
    Some(format!("adds or changes code that runs, in {file}"))
}

/// Returns each key that names something to run, followed by the scalars under it.
///
/// Returns `None` unless the text is plain YAML.
fn manifest_commands(file: &str, text: &str) -> Option<BTreeSet<Vec<String>>> {
    let mut commands = BTreeSet::new();

    for document in Document::parse_all(file, text).ok()? {
        for mapping in document.mappings() {
            for entry in mapping.source_entries() {
                // A YAML key need not be a plain scalar, so every scalar in it is checked.
                let key = scalars_under(entry.key);
                if key
                    .iter()
                    .any(|word| RUNS_CODE_IN_YAML.contains(&word.as_str()))
                {
                    commands.insert([key, scalars_under(entry.value)].concat());
                }
            }
        }
    }

    Some(commands)
}

/// Collects the scalars at and below a node.
fn scalars_under(node: Cursor) -> Vec<String> {
    node.descendants()
        .into_iter()
        .filter_map(Cursor::text)
        .map(str::to_owned)
        .collect()
}
