//! Stores and validates the metadata of all loaded components.
//!
//! A *component* is a named set of rules. It may also declare *successors* (resource types that
//! replace older ones), schemas and data tables. `Sandbox::load` fills the catalog, and the rest of
//! regraft queries it.

use std::collections::{BTreeMap, HashSet};
use std::ops::Index;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::api::described_schema;
use super::wit::catalog::{Description, FirstUpdate, RuleInfo, Successor};
use super::wit::knowledge::{ReplacementInfo, UpgradeInfo};
use super::{Interests, Upgrade, upgrades};
use crate::lift::{Identities, Identity};
use crate::model::schema::Schema;
use crate::model::{ImportId, provider_name};
use crate::syntax::{Expr, is_identifier, parse_expr};
use crate::trust::description::{LONGEST_SUMMARY, confine};
use crate::trust::{Trust, sanitize};
use crate::workspace::File;

const RENAME: &str = "Give the component another `name`, or load only one of the two";

/// The metadata of all loaded components, in load order.
#[derive(Default)]
pub struct Catalog {
    pub components: Vec<Component>,
    /// The import id of each type that has a successor.
    pub identities: Identities,
    pub schemas: Vec<Schema>,
}

/// Names a component by its position in the catalog.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ComponentId(usize);

/// The validated metadata of one loaded component.
pub struct Component {
    pub description: Description,
    /// The upgrades that the component takes part in, one per provider, module or other subject.
    pub upgrades: Vec<Upgrade>,
    /// The ids of its rules whose patches raise a constraint to the version of `--to`.
    pub constraint_rules: Vec<String>,
    replacements: Vec<ReplacementInfo>,
    pub trust: Trust,
    pub interests: Interests,
}

/// What a component's `describe` returns, and what it declares to the host meanwhile.
#[derive(Serialize, Deserialize)]
pub struct Declarations {
    pub description: Description,
    pub upgrades: Vec<UpgradeInfo>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub constraint_rules: Vec<String>,
    pub replacements: Vec<ReplacementInfo>,
}

impl Catalog {
    /// Validates a component's declarations and adds it to the catalog.
    pub(super) fn add(&mut self, mut declarations: Declarations, trust: Trust) -> Result<()> {
        if trust != Trust::BuiltIn {
            confine(&mut declarations, trust, &self.identities);
        }
        let Declarations {
            description,
            upgrades: declared_upgrades,
            constraint_rules,
            replacements,
        } = declarations;
        self.check_names(&description)?;

        for successor in &description.successors {
            self.add_identity(successor, &description.name, trust)?;
        }
        for schema in &description.schemas {
            self.schemas.push(described_schema(schema)?);
        }

        let interests = Interests::new(&description.interests)?;
        let upgrades = upgrades::collect(&description, declared_upgrades, &interests);

        self.components.push(Component {
            interests,
            description,
            upgrades,
            constraint_rules,
            replacements,
            trust,
        });
        Ok(())
    }

    /// Checks that a component's name is free, and that its rules and options start with it.
    fn check_names(&self, description: &Description) -> Result<()> {
        // Each error here follows "Cannot load the rule ORIGIN", which is what "its" refers to.
        let name = &description.name;
        ensure!(is_identifier(name), "its name `{name}` is not a plain word");

        let mut taken: HashSet<&str> = self.rules().map(|rule| rule.id.as_str()).collect();
        for RuleInfo { id, .. } in &description.rules {
            ensure!(
                taken.insert(id),
                "the rule id `{id}` is already taken. {RENAME}"
            );
        }
        ensure!(
            self.descriptions().all(|other| other.name != *name),
            "the name `{name}`, with which its rule ids start, is already taken. {RENAME}"
        );

        for RuleInfo { id, .. } in &description.rules {
            let word = id.strip_prefix(&format!("{name}/"));
            ensure!(
                word.is_some_and(is_identifier),
                "its rule `{id}` must be named `{name}/WORD`"
            );
        }
        for setting in &description.settings {
            let key = &setting.key;
            ensure!(
                key.starts_with(&format!("{name}.")),
                "its option `{key}` must start with `{name}.`"
            );
        }
        Ok(())
    }

    /// Records the import id template for a successor's old and new types.
    ///
    /// Existing entries are kept, so a third party cannot override a built-in id.
    fn add_identity(&mut self, successor: &Successor, owner: &str, trust: Trust) -> Result<()> {
        let mut identity = Identity {
            id: None,
            defaults: BTreeMap::new(),
            concern: None,
        };
        for (path, value) in &successor.defaults {
            let default = parse_in_entry(value, successor)?;
            identity.defaults.entry(path.clone()).or_insert(default);
        }
        if let Some(id) = &successor.id {
            identity.id = Some(parse_in_entry(id, successor)?);
        }
        if trust == Trust::Untrusted {
            identity.concern = Some(format!(
                "The id of `{}` comes from the third-party rule `{owner}`. Check it in the plan.",
                successor.old_type
            ));
        }

        // A data source may have the same type as a resource, so its key is `data.TYPE`.
        let prefix = if successor.data { "data." } else { "" };
        for kind in [&successor.old_type, &successor.new_type] {
            let slot = self.identities.entry(format!("{prefix}{kind}"));
            slot.or_insert_with(|| identity.clone());
        }
        Ok(())
    }

    fn descriptions(&self) -> impl Iterator<Item = &Description> {
        self.components
            .iter()
            .map(|component| &component.description)
    }

    /// Lists the components that are built in, or that the user trusts.
    fn trusted(&self) -> impl Iterator<Item = &Component> {
        self.components
            .iter()
            .filter(|component| component.trust != Trust::Untrusted)
    }

    pub fn rules(&self) -> impl Iterator<Item = &RuleInfo> {
        self.descriptions()
            .flat_map(|description| &description.rules)
    }

    /// Lists the components, each with its id.
    pub fn iter(&self) -> impl Iterator<Item = (ComponentId, &Component)> {
        (0..).map(ComponentId).zip(&self.components)
    }

    /// Finds the first component that `is_wanted` accepts.
    pub fn find(&self, is_wanted: impl Fn(&Component) -> bool) -> Option<ComponentId> {
        self.components.iter().position(is_wanted).map(ComponentId)
    }

    /// Finds the component that has a rule.
    pub fn component_of(&self, rule: &str) -> Option<ComponentId> {
        self.find(|component| has_rule(&component.description, rule))
    }

    /// Lists the path patterns of the blocks and arguments that make a provider run a program.
    pub fn commands(&self) -> impl Iterator<Item = &str> {
        let commands = self
            .descriptions()
            .flat_map(|description| &description.commands);
        commands.map(String::as_str)
    }

    /// Lists the arguments whose literals are secret, as `type.argument`.
    pub fn sensitive_arguments(&self) -> impl Iterator<Item = &String> {
        self.descriptions()
            .flat_map(|description| &description.sensitive_arguments)
    }

    pub fn successors(&self) -> impl Iterator<Item = &Successor> {
        self.descriptions()
            .flat_map(|description| &description.successors)
    }

    /// Lists the updates that are expected in a first plan, each with the trust level of its
    /// component.
    pub fn first_updates(&self) -> impl Iterator<Item = (&FirstUpdate, Trust)> {
        self.components.iter().flat_map(|component| {
            component
                .description
                .first_updates
                .iter()
                .map(|update| (update, component.trust))
        })
    }

    /// Finds the arguments that force replacement of a resource type. Untrusted components are
    /// ignored.
    pub fn replacement(&self, provider: &str, resource_type: &str) -> Option<&ReplacementInfo> {
        let provider = provider_name(provider);
        self.trusted()
            .flat_map(|component| &component.replacements)
            .find(|info| {
                info.resource_type == resource_type && provider_name(&info.provider) == provider
            })
    }

    /// Lists the rows of a data table whose first column is the resource type `kind`, without that
    /// column. Untrusted components are ignored.
    pub fn trusted_rows<'c>(
        &'c self,
        table: &'c str,
        kind: &'c str,
    ) -> impl Iterator<Item = &'c str> {
        let rows = self
            .trusted()
            .flat_map(|component| table_rows(&component.description, table));
        rows.filter_map(|row| strip_first_column(row, kind))
    }

    /// Finds the template that builds a resource type's import id from its attributes.
    pub fn import_id(&self, kind: &str) -> Option<ImportId> {
        for entry in self.successors() {
            if entry.data || (entry.old_type != kind && entry.new_type != kind) {
                continue;
            }
            // Each row of this table is `OLD_TYPE NEW_TYPE TEMPLATE`.
            let mut rows = self.trusted_rows("import-ids", &entry.old_type);
            let template = rows.find_map(|row| strip_first_column(row, &entry.new_type));
            if let Some(id) = template.and_then(ImportId::parse) {
                return Some(id);
            }
        }
        None
    }

    /// Finds the successor entry that links two resource types, in either direction.
    pub fn successor_entry_between(&self, one: &str, other: &str) -> Option<&Successor> {
        self.successors().find(|entry| {
            let types = (entry.old_type.as_str(), entry.new_type.as_str());
            !entry.data && (types == (one, other) || types == (other, one))
        })
    }

    /// Returns the schema versions of `from` and `to`, if the two types have the same state layout.
    pub fn schema_versions(&self, from: &str, to: &str) -> Option<((u32, u32), &Successor)> {
        let entry = self.successor_entry_between(from, to)?;
        let (old, new) = entry.schema_versions?;
        let versions = if entry.old_type == from {
            (old, new)
        } else {
            (new, old)
        };
        Some((versions, entry))
    }
}

impl Index<ComponentId> for Catalog {
    type Output = Component;

    fn index(&self, id: ComponentId) -> &Component {
        &self.components[id.0]
    }
}

impl ComponentId {
    /// Returns the component's position, for indexing a list with one entry per component.
    pub fn index(self) -> usize {
        self.0
    }
}

impl Component {
    /// Returns whether the component may query Terraform code.
    pub fn reads_code(&self) -> bool {
        self.interests.reads_code(self.trust)
    }

    /// Returns whether the component may read the text of a Terraform file.
    pub fn may_read_code(&self, path: &str, file: &File) -> bool {
        self.interests.may_read_code(self.trust, path, file)
    }

    /// Returns whether a setting belongs to the component or its family. For example, `acme-aws`
    /// may read `acme.region`.
    pub fn may_read_setting(&self, key: &str) -> bool {
        let Some((owner, _)) = key.split_once('.') else {
            return false;
        };
        is_of_family(&self.description.name, owner)
    }
}

/// Lists the lines of a component's tables with this name.
pub(super) fn table_rows<'d>(
    description: &'d Description,
    table: &'d str,
) -> impl Iterator<Item = &'d str> {
    let tables = description
        .tables
        .iter()
        .filter(move |(name, _)| name == table);
    tables.flat_map(|(_, text)| text.lines())
}

/// Returns the rest of a space-separated row if its first column is `first`.
fn strip_first_column<'r>(row: &'r str, first: &str) -> Option<&'r str> {
    row.strip_prefix(first)?.strip_prefix(' ')
}

fn has_rule(description: &Description, id: &str) -> bool {
    description.rules.iter().any(|rule| rule.id == id)
}

fn parse_in_entry(source: &str, successor: &Successor) -> Result<Expr> {
    parse_expr(source, 0).with_context(|| {
        let shown = sanitize(source, LONGEST_SUMMARY);
        format!(
            "`{shown}`, in its entry for `{}`, is not HCL",
            successor.old_type
        )
    })
}

/// Returns whether `name` is `family` or `family-MORE`.
fn is_of_family(name: &str, family: &str) -> bool {
    let more = name.strip_prefix(family);
    more.is_some_and(|more| more.is_empty() || more.starts_with('-'))
}

#[cfg(test)]
mod tests {
    use super::is_of_family;

    #[test]
    fn the_name_of_a_family_may_hold_a_dash() {
        assert!(is_of_family("acme-rules", "acme-rules"));
        assert!(is_of_family("acme-rules-aws", "acme-rules"));
        assert!(!is_of_family("acme", "acme-rules"));
        assert!(!is_of_family("acmes", "acme"));
    }
}
