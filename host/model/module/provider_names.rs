//! Resolves the local names of providers, such as `aws`, to their `namespace/name`.
//!
//! A module chooses its local names in `required_providers`, so one provider may have different
//! names in different modules. A name without an entry defaults to the `hashicorp` namespace.

use std::collections::HashMap;

use super::{Module, ModuleFile, Role};
use crate::model::Address;
use crate::syntax::{Attribute, Block, Expr};

impl Module {
    /// Returns the entries of the `required_providers` blocks, each with its file. An entry in an
    /// override file replaces earlier entries of the same name.
    pub fn required_providers(&self) -> impl Iterator<Item = (&ModuleFile, &Attribute)> {
        let mut entries: Vec<(&ModuleFile, &Attribute)> = Vec::new();

        for terraform in self.blocks("terraform") {
            for block in terraform.block.body.blocks_of("required_providers") {
                for entry in &block.body.attributes {
                    if terraform.source.role == Role::Override {
                        entries.retain(|(_, replaced)| replaced.name != entry.name);
                    }
                    entries.push((terraform.source, entry));
                }
            }
        }
        entries.into_iter()
    }

    /// Returns the `namespace/name` that a local provider name refers to.
    pub fn provider_named(&self, local: &str) -> String {
        match self.providers.get(local) {
            Some(provider) => provider.clone(),
            None => provider_name(local),
        }
    }

    /// Returns the `namespace/name` of the provider of a resource, a data source or a `provider`
    /// block. Returns `None` for any other block.
    pub fn provider_of(&self, block: &Block) -> Option<String> {
        let local_name = match block.kind.as_str() {
            "provider" => block.label(0),
            "resource" | "data" | "ephemeral" => {
                chosen_provider(block).unwrap_or_else(|| implied_provider(block.resource_type()))
            }
            _ => return None,
        };
        Some(self.provider_named(local_name))
    }

    /// Returns whether the module requires or configures `provider`, or uses one of its resource
    /// types.
    pub fn uses_provider(&self, provider: &str) -> bool {
        for address in refactored_addresses(self) {
            if let Some(resource) = &address.resource
                && self.provider_named(implied_provider(&resource.kind)) == provider
            {
                return true;
            }
        }

        if self
            .required_providers()
            .any(|(_, entry)| self.provider_named(&entry.name) == provider)
        {
            return true;
        }

        self.all_blocks()
            .any(|item| self.provider_of(item.block).as_deref() == Some(provider))
    }
}

/// Normalises a provider source to `namespace/name`, dropping the registry host.
///
/// ```text
/// registry.terraform.io/DataDog/datadog   datadog/datadog
/// aws                                     hashicorp/aws
/// ```
pub fn provider_name(source: &str) -> String {
    let source = source.to_lowercase();
    let mut parts = source.rsplit('/');
    let name = parts.next().unwrap_or_default();

    let namespace = match parts.next() {
        // OpenTofu republishes HashiCorp's providers under its own name, and `-` is the legacy
        // placeholder for the default namespace.
        None | Some("opentofu" | "-") => "hashicorp",
        Some(namespace) => namespace,
    };
    format!("{namespace}/{name}")
}

/// Maps the local name of each required provider that has a `source` to its `namespace/name`.
pub(super) fn resolve_local_names(module: &Module) -> HashMap<String, String> {
    let mut providers = HashMap::new();
    for (_, entry) in module.required_providers() {
        if let Some(source) = entry.value.field("source").and_then(Expr::as_str) {
            providers.insert(entry.name.clone(), provider_name(source));
        }
    }
    providers
}

/// Returns the local name in a block's `provider` argument: `aws` for `aws.west` or `"aws.west"`.
fn chosen_provider(block: &Block) -> Option<&str> {
    let value = block.body.value("provider")?;
    match value.as_reference() {
        Some((name, _)) => Some(name),
        None => value.as_str()?.split('.').next(),
    }
}

/// Returns the local name that a type implies: `aws` for `aws_s3_bucket`.
fn implied_provider(resource_type: &str) -> &str {
    resource_type.split('_').next().unwrap_or_default()
}

/// Returns the addresses that a module moves from, removes or imports to.
fn refactored_addresses(module: &Module) -> impl Iterator<Item = &Address> {
    let blocks = module.refactoring();
    let moved = blocks.moves.iter().map(|moved| &moved.from);
    let removed = blocks.removals.iter().map(|removed| &removed.from);
    let imported = blocks.imports.iter().map(|import| &import.to);
    moved.chain(removed).chain(imported)
}
