//! What the loaded components say about themselves, checked.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use globset::{GlobBuilder, GlobMatcher};

use super::repository::Reach;
use super::type_interest::Types;
use super::wit::catalog::{Description, FirstUpdate, Interest, RuleInfo, Successor};
use crate::lift::{Identities, Identity};
use crate::model::schema::Schema;
use crate::model::{ImportId, Model};
use crate::syntax::{is_identifier, parse_expr};
use crate::trust::Trust;
use crate::trust::may_hold_secrets;
use crate::trust::sanitize;
use crate::workspace::File;

const LONGEST_SUMMARY: usize = 300;
const RENAME: &str = "Give the component another `name`, or load only one of the two";

#[derive(Default)]
pub struct Catalog {
    pub components: Vec<Component>,
    pub identities: Identities,
    pub schemas: Vec<Schema>,
}

pub struct Component {
    pub description: Description,
    pub trust: Trust,
    pub interests: Interests,
}

#[derive(Default)]
pub struct Interests {
    any_terraform: bool,
    providers: Vec<String>,
    types: Vec<Types>,
    /// Each pattern, and the text that a file must hold.
    files: Vec<(GlobMatcher, Option<String>)>,
    /// If it is set, no other counts.
    pub repository: Option<Reach>,
}

impl Catalog {
    pub(super) fn add(&mut self, mut description: Description, trust: Trust) -> Result<()> {
        if trust != Trust::BuiltIn {
            self.confine(&mut description, trust);
        }
        let name = &description.name;
        ensure!(is_identifier(name), "its name `{name}` is not a plain word");
        let mut ids: HashSet<&str> = self.rules().map(|rule| rule.id.as_str()).collect();
        if let Some(rule) = description.rules.iter().find(|rule| !ids.insert(&rule.id)) {
            bail!("the rule id `{}` is already taken. {RENAME}", rule.id);
        }
        ensure!(
            self.components
                .iter()
                .all(|other| other.description.name != *name),
            "the name `{name}`, with which its rule ids start, is already taken. {RENAME}"
        );
        for rule in &description.rules {
            ensure!(
                rule.id
                    .strip_prefix(&format!("{name}/"))
                    .is_some_and(is_identifier),
                "its rule `{}` must be named `{name}/WORD`",
                rule.id
            );
        }
        for setting in &description.settings {
            ensure!(
                setting.key.starts_with(&format!("{name}.")),
                "its option `{}` must start with `{name}.`",
                setting.key
            );
        }
        for successor in &description.successors {
            let parse = |text: &str| {
                let shown = || sanitize(text, LONGEST_SUMMARY);
                parse_expr(text, 0).with_context(|| {
                    format!(
                        "`{}`, in its entry for `{}`, is not HCL",
                        shown(),
                        successor.old_type
                    )
                })
            };
            let defaults = successor
                .defaults
                .iter()
                .map(|(path, value)| Ok((path.clone(), parse(value)?)))
                .collect::<Result<_>>()?;
            let doubt = (trust == Trust::Untrusted).then(|| {
                format!(
                    "The id of `{}` comes from the third-party rule `{name}`. Check it in the plan.",
                    successor.old_type
                )
            });
            let identity = Identity {
                id: successor.id.as_deref().map(parse).transpose()?,
                defaults,
                doubt,
            };
            // The first table has the last word, so a later component cannot change a built-in id.
            for kind in [&successor.old_type, &successor.new_type] {
                self.identities
                    .entry(format!(
                        "{}{kind}",
                        if successor.data { "data." } else { "" }
                    ))
                    .or_insert_with(|| identity.clone());
            }
        }
        for schema in &description.schemas {
            self.schemas.push(super::schemas::described(schema)?);
        }
        let mut interests = Interests::default();
        for interest in &description.interests {
            match interest {
                Interest::Terraform => interests.any_terraform = true,
                Interest::Provider(source) => interests
                    .providers
                    .push(crate::model::provider_name(source)),
                Interest::Repository(wanted) => interests.repository = Some(Reach::new(wanted)?),
                Interest::Types(types) => interests.types.push(Types::new(types)),
                Interest::Files(files) => {
                    let glob = GlobBuilder::new(&files.glob)
                        .literal_separator(true)
                        .build()?;
                    interests
                        .files
                        .push((glob.compile_matcher(), files.marker.clone()));
                }
            }
        }
        self.components.push(Component {
            description,
            trust,
            interests,
        });
        Ok(())
    }

    /// Makes a third party's words safe to print, and keeps it from excusing updates to another component's types.
    fn confine(&self, description: &mut Description, trust: Trust) {
        let rules = description
            .rules
            .iter_mut()
            .flat_map(|it| [&mut it.id, &mut it.summary]);
        let settings = description.settings.iter_mut().flat_map(|it| {
            [&mut it.key, &mut it.summary]
                .into_iter()
                .chain(&mut it.values)
        });
        let interests = description
            .interests
            .iter_mut()
            .flat_map(|interest| match interest {
                Interest::Terraform => Vec::new(),
                Interest::Provider(source) => vec![source],
                Interest::Repository(it) => it
                    .globs
                    .iter_mut()
                    .chain(&mut it.markers)
                    .chain(&mut it.other_globs)
                    .collect(),
                Interest::Types(types) => vec![&mut types.provider],
                Interest::Files(files) => [&mut files.glob]
                    .into_iter()
                    .chain(&mut files.marker)
                    .collect(),
            });
        // Built-in rules quote these.
        let successors = description.successors.iter_mut().flat_map(|it| {
            let names = [
                &mut it.provider,
                &mut it.old_type,
                &mut it.new_type,
                &mut it.since,
            ];
            names
                .into_iter()
                .chain(&mut it.moved_since)
                .chain(&mut it.unique_attribute)
                .chain(&mut it.expected_updates)
        });
        let updates = description.first_updates.iter_mut().flat_map(|it| {
            let placeholders = it.placeholders.iter_mut().map(|(name, _)| name);
            [&mut it.provider, &mut it.resource_type]
                .into_iter()
                .chain(placeholders)
                .chain(&mut it.unknown)
        });
        let schemas = description
            .schemas
            .iter_mut()
            .flat_map(|it| [&mut it.provider, &mut it.since]);
        let lines = [&mut description.name]
            .into_iter()
            .chain(rules)
            .chain(settings)
            .chain(interests);
        lines
            .chain(successors)
            .chain(updates)
            .chain(schemas)
            .for_each(|text| *text = sanitize(text, LONGEST_SUMMARY));
        let tables = description.tables.iter_mut().map(|(_, text)| text);
        for text in description
            .rules
            .iter_mut()
            .map(|rule| &mut rule.page)
            .chain(tables)
        {
            *text = text
                .lines()
                .map(|line| sanitize(line, usize::MAX) + "\n")
                .collect();
        }
        for entry in description
            .successors
            .iter_mut()
            .filter(|_| trust == Trust::Untrusted)
        {
            if [&entry.old_type, &entry.new_type]
                .iter()
                .any(|kind| self.identities.contains_key(*kind))
            {
                entry.expected_updates.clear();
            }
        }
    }

    /// Where code makes a provider start a program.
    pub fn commands(&self) -> impl Iterator<Item = &str> {
        self.components
            .iter()
            .flat_map(|component| &component.description.commands)
            .map(String::as_str)
    }

    pub fn rules(&self) -> impl Iterator<Item = &RuleInfo> {
        self.components
            .iter()
            .flat_map(|component| &component.description.rules)
    }

    pub fn successors(&self) -> impl Iterator<Item = &Successor> {
        self.components
            .iter()
            .flat_map(|component| &component.description.successors)
    }

    /// Each with the trust in its component.
    pub fn first_updates(&self) -> impl Iterator<Item = (&FirstUpdate, Trust)> {
        self.components.iter().flat_map(|it| {
            it.description
                .first_updates
                .iter()
                .map(|update| (update, it.trust))
        })
    }

    /// The rows of one of the components' tables that start with a type, without it. An untrusted component has no say.
    pub fn trusted_rows<'c>(
        &'c self,
        table: &'c str,
        kind: &'c str,
    ) -> impl Iterator<Item = &'c str> {
        let trusted = self
            .components
            .iter()
            .filter(|component| component.trust != Trust::Untrusted);
        let tables = trusted
            .flat_map(|component| &component.description.tables)
            .filter(move |(name, _)| name == table);
        tables
            .flat_map(|(_, text)| text.lines())
            .filter_map(move |row| row.strip_prefix(kind)?.strip_prefix(' '))
    }

    /// How the id of an import follows from the attributes of a type, if a table says so.
    pub fn import_id(&self, kind: &str) -> Option<ImportId> {
        let mut retypes = self
            .successors()
            .filter(|it| !it.data && (it.old_type == kind || it.new_type == kind));
        retypes.find_map(|entry| {
            let mut rows = self.trusted_rows("import-ids", &entry.old_type);
            ImportId::parse(
                rows.find_map(|row| row.strip_prefix(&entry.new_type)?.strip_prefix(' '))?,
            )
        })
    }

    /// The entry that joins two resource types, in either direction.
    pub fn succession(&self, one: &str, other: &str) -> Option<&Successor> {
        self.successors().find(|it| {
            !it.data
                && [[one, other], [other, one]]
                    .contains(&[it.old_type.as_str(), it.new_type.as_str()])
        })
    }

    /// The schema versions of two types in this order, if their state has one shape.
    pub fn schema_versions(&self, from: &str, to: &str) -> Option<((u32, u32), &Successor)> {
        let entry = self.succession(from, to)?;
        let (old, new) = entry.schema_versions?;
        Some((
            if entry.old_type == from {
                (old, new)
            } else {
                (new, old)
            },
            entry,
        ))
    }

    /// Arguments whose literals are secret, as `type.argument`.
    pub fn sensitive_arguments(&self) -> impl Iterator<Item = &String> {
        self.components
            .iter()
            .flat_map(|component| &component.description.sensitive_arguments)
    }
}

impl Component {
    /// Whether it gets answers about Terraform code at all.
    pub fn reads_code(&self) -> bool {
        let declared = self.interests.any_terraform || self.interests.providers().next().is_some();
        self.interests.repository.is_none() && (self.trust == Trust::BuiltIn || declared)
    }

    pub fn may_read_setting(&self, key: &str) -> bool {
        key.split_once('.')
            .is_some_and(|(owner, _)| is_of_family(&self.description.name, owner))
    }

    /// Whether it gets the text of one of a directory's Terraform files.
    pub fn may_read_code(&self, path: &str, file: &File) -> bool {
        self.reads_code() && (self.trust == Trust::BuiltIn || !may_hold_secrets(path, file))
    }
}

/// Whether `name` is `family` or `family-MORE`.
fn is_of_family(name: &str, family: &str) -> bool {
    name.strip_prefix(family)
        .is_some_and(|more| more.is_empty() || more.starts_with('-'))
}

impl Interests {
    pub fn providers(&self) -> impl Iterator<Item = &String> {
        self.providers
            .iter()
            .chain(self.types.iter().map(|types| &types.provider))
    }

    pub fn has_patterns(&self) -> bool {
        !self.files.is_empty()
    }

    pub fn matches_file(&self, path: &str, file: &File) -> bool {
        let marked = |marker: &Option<String>| {
            marker
                .as_ref()
                .is_none_or(|marker| file.text().is_ok_and(|text| text.contains(marker)))
        };
        self.files
            .iter()
            .any(|(glob, marker)| glob.is_match(path) && marked(marker))
            && !may_hold_secrets(path, file)
    }

    pub fn matches_directory(&self, model: &Model, path: &str) -> bool {
        let in_code = model.get(path).is_some_and(|it| {
            self.any_terraform
                || self
                    .providers
                    .iter()
                    .any(|provider| it.module.uses_provider(provider))
                || self
                    .types
                    .iter()
                    .any(|types| types.occur_in(model, &it.module))
        });
        in_code
            || (self.has_patterns()
                && model
                    .tree
                    .directly_in(path)
                    .any(|(path, file)| self.matches_file(path, file)))
    }
}

#[cfg(test)]
mod tests {
    use super::is_of_family;

    #[test]
    fn the_name_of_a_family_may_hold_a_dash() {
        assert!(
            is_of_family("acme-rules", "acme-rules")
                && is_of_family("acme-rules-aws", "acme-rules")
        );
        assert!(!is_of_family("acme", "acme-rules") && !is_of_family("acmes", "acme"));
    }
}
