//! The declarations of one directory.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use super::Place;
use super::refactoring::Refactoring;
use super::references::{Reference, References, VALUES};
use crate::syntax::{Attribute, Block, Expr, Span};
use crate::workspace::{File, path};

/// What a file is to the engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Code,
    Override,
    Values,
    Test,
    Lock,
}

impl Role {
    pub fn of(path: &str) -> Option<Self> {
        let name = path::name(path);
        if name == ".terraform.lock.hcl" {
            return Some(Self::Lock);
        }
        // The engines skip hidden files and editors' leftovers.
        let name = Some(name.strip_suffix(".json").unwrap_or(name))
            .filter(|name| !name.starts_with(['.', '#']))?;
        match name.strip_suffix(".hcl").unwrap_or(name).rsplit_once('.')? {
            (_, "tftest" | "tofutest" | "tfmock")
                if name != path::name(path) || name.ends_with(".hcl") =>
            {
                Some(Self::Test)
            }
            _ if name.ends_with(".hcl") => None,
            (stem, "tf" | "tofu") if stem == "override" || stem.ends_with("_override") => {
                Some(Self::Override)
            }
            (_, "tf" | "tofu") => Some(Self::Code),
            (_, "tfvars") => Some(Self::Values),
            _ => None,
        }
    }

    pub fn is_code(self) -> bool {
        matches!(self, Self::Code | Self::Override)
    }
}

#[derive(Clone, Debug)]
pub struct Source {
    /// As the directory sees it, which may be a link.
    pub path: String,
    pub role: Role,
    pub file: Arc<File>,
}

impl Source {
    pub fn blocks(&self) -> impl Iterator<Item = Item<'_>> {
        self.file
            .body()
            .into_iter()
            .flat_map(|body| &body.blocks)
            .map(|block| Item {
                source: self,
                block,
            })
    }

    pub fn place(&self, span: Span) -> Place {
        Place {
            path: self.path.clone(),
            span,
        }
    }

    pub fn excerpt(&self, span: Span) -> &str {
        self.file
            .text()
            .ok()
            .and_then(|text| text.get(span.range()))
            .unwrap_or_default()
    }

    pub fn is_json(&self) -> bool {
        self.path.ends_with(".json")
    }

    /// Why its declarations are unknown.
    pub fn fault(&self) -> Option<String> {
        self.file.fault()
    }
}

/// A top-level block, and the file that holds it.
#[derive(Clone, Copy)]
pub struct Item<'m> {
    pub source: &'m Source,
    pub block: &'m Block,
}

impl<'m> Item<'m> {
    pub fn place(&self) -> Place {
        self.source.place(self.block.header)
    }

    pub fn value(&self, name: &str) -> Option<&'m Expr> {
        self.block.body.value(name)
    }

    /// How expressions name it, such as `var.x` or `data.type.x`. Outputs are `output.x`.
    pub fn address(&self) -> String {
        let prefix = match self.block.kind.as_str() {
            "resource" => None,
            "variable" => Some("var"),
            other => Some(other),
        };
        prefix
            .into_iter()
            .chain(self.block.labels.iter().map(|label| label.text.as_str()))
            .collect::<Vec<_>>()
            .join(".")
    }
}

/// The file, the block and, for a local or a check's data source, its place in that block.
type Position = (usize, usize, usize);

pub struct Module {
    pub path: String,
    /// Every file of the directory that has a role, and the tests in its `tests` folder, sorted by path.
    pub sources: Vec<Source>,
    declared: BTreeMap<String, Vec<Position>>,
    by_kind: HashMap<String, Vec<(usize, usize)>>,
    /// The first file of code that cannot be read.
    faulty: Option<usize>,
    /// Local provider names, and their `namespace/name`.
    providers: HashMap<String, String>,
    references: OnceLock<References>,
    references_to_objects: OnceLock<References>,
    refactoring: OnceLock<Refactoring>,
}

impl Module {
    pub fn new(path: &str, sources: Vec<Source>) -> Self {
        let mut declared: BTreeMap<String, Vec<Position>> = BTreeMap::new();
        let mut by_kind: HashMap<String, Vec<(usize, usize)>> = HashMap::new();
        let mut in_order: Vec<_> = sources
            .iter()
            .enumerate()
            .filter(|(_, source)| source.role.is_code())
            .collect();
        in_order.sort_by_key(|(_, source)| source.role == Role::Override);
        for (file, source) in in_order {
            for (index, item) in source
                .blocks()
                .enumerate()
                .filter(|(_, item)| item.becomes().is_none())
            {
                by_kind
                    .entry(item.block.kind.clone())
                    .or_default()
                    .push((file, index));
                match (item.block.kind.as_str(), item.block.labels.len()) {
                    ("locals", _) => {
                        for (position, local) in item.block.body.attributes.iter().enumerate() {
                            declared
                                .entry(format!("local.{}", local.name))
                                .or_default()
                                .push((file, index, position));
                        }
                    }
                    ("check", _) => {
                        for (position, block) in item
                            .block
                            .body
                            .blocks
                            .iter()
                            .enumerate()
                            .filter(|(_, it)| it.kind == "data")
                        {
                            declared
                                .entry(Item { block, source }.address())
                                .or_default()
                                .push((file, index, position));
                        }
                    }
                    ("resource" | "data" | "ephemeral", 2)
                    | ("variable" | "output" | "module", 1) => {
                        declared
                            .entry(item.address())
                            .or_default()
                            .push((file, index, 0));
                    }
                    _ => {}
                }
            }
        }
        let faulty = sources
            .iter()
            .position(|source| source.role.is_code() && source.fault().is_some());
        let (references, references_to_objects, refactoring) = Default::default();
        let mut module = Self {
            path: path.to_owned(),
            sources,
            declared,
            by_kind,
            faulty,
            providers: HashMap::new(),
            references,
            references_to_objects,
            refactoring,
        };
        let named = module.required_providers().filter_map(|(_, entry)| {
            Some((
                entry.name.clone(),
                provider_name(entry.value.field("source")?.as_str()?),
            ))
        });
        module.providers = named.collect();
        module
    }

    pub fn code(&self) -> impl Iterator<Item = &Source> {
        self.sources.iter().filter(|source| source.role.is_code())
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &Source> {
        self.sources
            .iter()
            .filter(move |source| source.role == role)
    }

    /// Top-level blocks of a kind, override files included. A stub counts as no block.
    pub fn blocks<'m>(&'m self, kind: &'m str) -> impl Iterator<Item = Item<'m>> {
        self.by_kind
            .get(kind)
            .into_iter()
            .flatten()
            .filter_map(|(file, block)| {
                let source = &self.sources[*file];
                Some(Item {
                    source,
                    block: source.file.body()?.blocks.get(*block)?,
                })
            })
    }

    pub fn source(&self, path: &str) -> Option<&Source> {
        self.sources
            .binary_search_by(|source| source.path.as_str().cmp(path))
            .ok()
            .map(|index| &self.sources[index])
    }

    /// Every top-level block, and the data sources inside `check` blocks.
    pub fn all_blocks(&self) -> impl Iterator<Item = Item<'_>> {
        self.code()
            .flat_map(Source::blocks)
            .filter(|item| item.becomes().is_none())
            .flat_map(|item| {
                let scoped = item
                    .block
                    .body
                    .blocks_of("data")
                    .filter(move |_| item.block.kind == "check");
                [item]
                    .into_iter()
                    .chain(scoped.map(move |block| Item { block, ..item }))
            })
    }

    /// The first declaration of each resource, call or whatever else has blocks of this kind.
    pub fn declared<'m>(&'m self, kind: &'m str) -> impl Iterator<Item = Item<'m>> {
        self.blocks(kind).filter(|item| self.is_first(*item))
    }

    /// False for an override, and for the second of two twin files.
    pub fn is_first(&self, item: Item) -> bool {
        self.get(&item.address())
            .is_none_or(|first| std::ptr::eq(first.block, item.block))
    }

    pub fn get(&self, address: &str) -> Option<Item<'_>> {
        self.declarations(address).next()
    }

    pub fn declarations<'m>(&'m self, address: &str) -> impl Iterator<Item = Item<'m>> + use<'m> {
        self.declared
            .get(address)
            .into_iter()
            .flatten()
            .filter_map(|position| self.at(*position))
    }

    pub fn local(&self, name: &str) -> Option<(&Source, &Attribute)> {
        let position = *self.declared.get(&format!("local.{name}"))?.first()?;
        self.at(position)
            .map(|item| (item.source, &item.block.body.attributes[position.2]))
    }

    fn at(&self, (file, block, inner): Position) -> Option<Item<'_>> {
        let source = &self.sources[file];
        let block = source.file.body()?.blocks.get(block)?;
        Some(Item {
            source,
            block: if block.kind == "check" {
                block.body.blocks.get(inner)?
            } else {
                block
            },
        })
    }

    /// Why the first declaration of an address may not be the one that counts.
    pub fn contested(&self, address: &str) -> Option<String> {
        let positions = self.declared.get(address)?;
        let text = |position: &Position| {
            let span = |block: &Block| {
                if block.kind == "locals" {
                    block.body.attributes[position.2].span
                } else {
                    block.span
                }
            };
            self.at(*position)
                .map_or("", |item| item.source.excerpt(span(item.block)))
                .lines()
        };
        let source = |position: &Position| &self.sources[position.0];
        if let Some(overriding) = positions
            .iter()
            .map(source)
            .find(|source| source.role == Role::Override)
        {
            return Some(format!(
                "the override file {} changes `{address}`; merge it into the main code",
                overriding.path
            ));
        }
        let first = &source(&positions[0]).path;
        let twin = match first.rsplit_once('.') {
            Some((stem, "tf")) => format!("{stem}.tofu"),
            Some((stem, "tofu")) => format!("{stem}.tf"),
            _ => String::new(),
        };
        match &positions[1..] {
            [] if self.source(&twin).is_none() => None,
            [second] if source(second).path == twin && text(second).eq(text(&positions[0])) => None,
            [second, ..] if source(second).path != twin => Some(format!(
                "`{address}` is declared again in {}; remove one",
                source(second).path
            )),
            _ => Some(format!(
                "{first} and {twin} differ on `{address}`, so it depends on the engine; make them agree"
            )),
        }
    }

    /// The first file of code that cannot be read, and why.
    pub fn fault(&self) -> Option<(&Source, String)> {
        let source = &self.sources[self.faulty?];
        Some((source, source.fault()?))
    }

    /// An entry in an override file takes the place of those before it.
    pub fn required_providers(&self) -> impl Iterator<Item = (&Source, &Attribute)> {
        self.provider_entries()
            .enumerate()
            .filter_map(|(index, (source, entry))| {
                let mut later = self.provider_entries().skip(index + 1);
                (!later.any(|(source, it)| source.role == Role::Override && it.name == entry.name))
                    .then_some((source, entry))
            })
    }

    fn provider_entries(&self) -> impl Iterator<Item = (&Source, &Attribute)> {
        let blocks = self.blocks("terraform").flat_map(|item| {
            item.block
                .body
                .blocks_of("required_providers")
                .map(move |block| (item.source, block))
        });
        blocks.flat_map(|(source, block)| {
            block
                .body
                .attributes
                .iter()
                .map(move |entry| (source, entry))
        })
    }

    /// The `namespace/name` behind a local provider name.
    pub fn provider_named(&self, local: &str) -> String {
        self.providers
            .get(local)
            .cloned()
            .unwrap_or_else(|| provider_name(local))
    }

    /// The `namespace/name` behind a resource, data source or provider block.
    pub fn provider_of(&self, block: &Block) -> Option<String> {
        let chosen = block.body.value("provider").and_then(|it| {
            it.as_reference()
                .map(|(name, _)| name)
                .or_else(|| it.as_str()?.split('.').next())
        });
        match block.kind.as_str() {
            "provider" => Some(block.label(0)),
            "resource" | "data" | "ephemeral" => {
                chosen.or_else(|| block.label(0).split('_').next())
            }
            _ => None,
        }
        .map(|local| self.provider_named(local))
    }

    pub fn references(&self) -> &References {
        self.references.get_or_init(|| References::of(self, true))
    }

    pub fn references_to<'m>(
        &'m self,
        target: &str,
    ) -> impl Iterator<Item = &'m Reference> + use<'m> {
        match target
            .split('.')
            .next()
            .is_some_and(|first| VALUES.contains(&first))
        {
            true => self.references().to(target),
            false => self
                .references_to_objects
                .get_or_init(|| References::of(self, false))
                .to(target),
        }
    }

    pub fn refactoring(&self) -> &Refactoring {
        self.refactoring.get_or_init(|| Refactoring::of(self))
    }
}

/// `namespace/name`, whatever the registry. OpenTofu republishes HashiCorp's providers under its own name.
pub fn provider_name(source: &str) -> String {
    let source = source.to_lowercase();
    let mut parts = source.rsplit('/');
    let name = parts.next().unwrap_or_default();
    format!(
        "{}/{name}",
        parts
            .next()
            .filter(|namespace| !["opentofu", "-"].contains(namespace))
            .unwrap_or("hashicorp")
    )
}

#[cfg(test)]
mod tests {
    use super::Role;

    #[test]
    fn a_file_name_gives_its_role() {
        for (name, role) in [
            ("a/main.tf", Some(Role::Code)),
            ("main.tofu.json", Some(Role::Code)),
            ("x_override.tf", Some(Role::Override)),
            ("prod.auto.tfvars.json", Some(Role::Values)),
            ("a.tftest.hcl", Some(Role::Test)),
            ("a.tftest.json", Some(Role::Test)),
            ("a.tftest", None),
            ("a.tf.hcl", None),
            (".hidden.tf", None),
            ("package.json", None),
        ] {
            assert_eq!(Role::of(name), role, "{name}");
        }
    }
}
