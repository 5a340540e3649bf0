//! What the loaded components say about themselves, checked.

use anyhow::{Context, Result, ensure};
use globset::{GlobBuilder, GlobMatcher};

use super::wit::catalog::{Description, Interest, RuleInfo, Successor};
use crate::lift::{Identities, Identity};
use crate::model::schema::Schema;
use crate::model::{Model, Role};
use crate::syntax::{is_identifier, parse_expr};
use crate::workspace::File;

#[derive(Default)]
pub struct Catalog {
    pub components: Vec<Component>,
    pub identities: Identities,
    pub schemas: Vec<Schema>,
}

pub struct Component {
    pub description: Description,
    pub built_in: bool,
    pub interests: Interests,
}

#[derive(Default)]
pub struct Interests {
    any_terraform: bool,
    pub providers: Vec<String>,
    /// Each pattern, and the text that a file must hold.
    files: Vec<(GlobMatcher, Option<String>)>,
}

impl Catalog {
    pub(super) fn add(&mut self, description: Description, built_in: bool) -> Result<()> {
        let name = &description.name;
        ensure!(is_identifier(name), "its name `{name}` is not a plain word");
        ensure!(
            self.components.iter().all(|other| other.description.name != *name),
            "a component named `{name}` is loaded already"
        );
        for rule in &description.rules {
            ensure!(
                rule.id.strip_prefix(&format!("{name}/")).is_some_and(is_identifier),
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
                parse_expr(text, 0)
                    .with_context(|| format!("`{text}`, in its entry for `{}`, is not HCL", successor.old_type))
            };
            let defaults = successor
                .defaults
                .iter()
                .map(|(path, value)| Ok((path.clone(), parse(value)?)))
                .collect::<Result<_>>()?;
            let identity = Identity { id: successor.id.as_deref().map(parse).transpose()?, defaults };
            // The first table has the last word, so a later component cannot change a built-in id.
            for kind in [&successor.old_type, &successor.new_type] {
                self.identities
                    .entry(format!("{}{kind}", if successor.data { "data." } else { "" }))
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
                Interest::Provider(source) => interests.providers.push(crate::model::provider_name(source)),
                Interest::Files(files) => {
                    let glob = GlobBuilder::new(&files.glob).literal_separator(true).build()?;
                    interests.files.push((glob.compile_matcher(), files.marker.clone()));
                }
            }
        }
        self.components.push(Component { description, built_in, interests });
        Ok(())
    }

    pub fn rules(&self) -> impl Iterator<Item = &RuleInfo> {
        self.components.iter().flat_map(|component| &component.description.rules)
    }

    pub fn successors(&self) -> impl Iterator<Item = &Successor> {
        self.components.iter().flat_map(|component| &component.description.successors)
    }

    /// The entry that joins two resource types, in either direction.
    pub fn succession(&self, one: &str, other: &str) -> Option<&Successor> {
        self.successors()
            .find(|it| !it.data && [[one, other], [other, one]].contains(&[it.old_type.as_str(), it.new_type.as_str()]))
    }

    /// The schema versions of two types in this order, if their state has one shape.
    pub fn schema_versions(&self, from: &str, to: &str) -> Option<((u32, u32), &Successor)> {
        let entry = self.succession(from, to)?;
        let (old, new) = entry.schema_versions?;
        Some((if entry.old_type == from { (old, new) } else { (new, old) }, entry))
    }

    /// Arguments whose literals are secret, as `type.argument`.
    pub fn sensitive_arguments(&self) -> impl Iterator<Item = &String> {
        self.components.iter().flat_map(|component| &component.description.sensitive_arguments)
    }
}

impl Interests {
    pub fn has_patterns(&self) -> bool {
        !self.files.is_empty()
    }

    /// Variable values, and whatever git ignores, are where secrets live.
    pub fn matches_file(&self, path: &str, file: &File) -> bool {
        let marked = |marker: &Option<String>| {
            marker.as_ref().is_none_or(|marker| file.text().is_ok_and(|text| text.contains(marker)))
        };
        !file.ignored
            && Role::of(&file.path) != Some(Role::Values)
            && self.files.iter().any(|(glob, marker)| glob.is_match(path) && marked(marker))
    }

    pub fn matches_directory(&self, model: &Model, path: &str) -> bool {
        let in_code = model.get(path).is_some_and(|it| {
            self.any_terraform || self.providers.iter().any(|provider| it.module.uses_provider(provider))
        });
        in_code
            || (self.has_patterns() && model.tree.directly_in(path).any(|(path, file)| self.matches_file(path, file)))
    }
}
