//! Decides for each pair of braces whether it must be a block or a map. 0.11 took either for the other.

use regraft_sdk::{Directory, Expr, ExpressionKind as Kind, Shape, Span};

use super::source::{Source, is_identifier, span};

/// An argument, a block, or an entry of a map.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub name: &'a str,
    pub key: &'a Expr,
    pub value: &'a Expr,
}

impl<'a> Entry<'a> {
    pub fn all(source: &'a Source, object: &'a Expr) -> impl Iterator<Item = Self> {
        object.entries().into_iter().flatten().map(|(key, value)| {
            let entry = Self {
                name: "",
                key,
                value,
            };
            Self {
                name: entry
                    .word()
                    .text()
                    .unwrap_or_else(|| source.slice(entry.word().span)),
                ..entry
            }
        })
    }

    /// Whether it is written without `=`.
    pub fn is_block(&self) -> bool {
        matches!(self.key.kind, Kind::Sequence)
    }

    /// The key without its labels.
    pub fn word(&self) -> &'a Expr {
        self.key
            .children
            .first()
            .filter(|_| self.is_block())
            .unwrap_or(self.key)
    }

    pub fn labels(&self) -> &'a [Expr] {
        self.key
            .children
            .get(1..)
            .filter(|_| self.is_block())
            .unwrap_or_default()
    }

    pub fn label(&self, index: usize) -> &'a str {
        self.labels()
            .get(index)
            .and_then(Expr::text)
            .unwrap_or_default()
    }

    pub fn span(&self) -> Span {
        span(self.key.span.start, self.value.span.end)
    }

    /// Of several with this name, the last counts.
    pub fn get(&self, source: &'a Source, name: &str) -> Option<Self> {
        Self::all(source, self.value)
            .filter(|entry| entry.name == name)
            .last()
    }

    /// The braces that could be its blocks: one pair, or a list of them.
    pub fn objects(&self, source: &Source) -> &'a [Expr] {
        let is_braces =
            |it: &Expr| it.entries().is_some() && source.slice(it.span).starts_with('{');
        match &self.value.kind {
            Kind::Sequence if self.value.children.iter().all(is_braces) => &self.value.children,
            _ if is_braces(self.value) => std::slice::from_ref(self.value),
            _ => &[],
        }
    }

    /// How expressions name a top-level block.
    pub fn address(&self) -> String {
        let kind = match self.name {
            "resource" => None,
            "variable" => Some("var"),
            other => Some(other),
        };
        kind.into_iter()
            .chain(self.labels().iter().filter_map(Expr::text))
            .collect::<Vec<_>>()
            .join(".")
    }

    /// The local name of the provider behind a top-level block.
    pub fn provider(&self, source: &'a Source) -> Option<&'a str> {
        let chosen = || {
            self.get(source, "provider")
                .map(|it| source.slice(it.value.span).trim_start_matches('"'))
        };
        match self.name {
            "provider" => Some(self.label(0)),
            "resource" | "data" => chosen()
                .and_then(|text| text.split(['.', '"', '[']).next())
                .filter(|name| is_identifier(name))
                .or_else(|| self.label(0).split('_').next()),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Block,
    Value,
    TextMap,
    /// A map, as no block could have such names in it.
    MapByItsKeys,
    /// Either form is right, or nothing is known against the one that it has.
    AsWritten,
    /// Only the provider's schema could tell.
    Unknown,
}

/// The form of `entry`, which lies in the top-level block `top`, inside blocks of the kinds in `path`.
pub fn form(
    directory: &Directory,
    source: &Source,
    top: Entry,
    path: &[&str],
    entry: Entry,
    old: bool,
) -> Form {
    let resource = ["resource", "data"].contains(&top.name);
    match (top.name, path, entry.name) {
        (_, _, "dynamic") if !entry.labels().is_empty() => Form::AsWritten,
        ("variable", [], "default") | ("output", [], "value") | ("locals", [], _) => Form::Value,
        ("module", [], "lifecycle" | "_") => Form::AsWritten,
        ("module", [], _) => Form::Value,
        ("terraform", [], "required_providers") => Form::Block,
        ("terraform", ["backend"], "workspaces") => Form::Block,
        (_, [], "lifecycle" | "connection") | (_, ["provisioner"], "connection") if resource => {
            Form::Block
        }
        ("resource", ["provisioner"], "environment") => Form::TextMap,
        (_, [], "count" | "for_each" | "depends_on" | "provider" | "provisioner" | "_") => {
            Form::AsWritten
        }
        (_, ["lifecycle" | "connection" | "provisioner" | "_", ..] | [.., "dynamic"], _) => {
            Form::AsWritten
        }
        ("data", [], "config" | "defaults") if top.label(0) == "terraform_remote_state" => {
            Form::Value
        }
        _ if top.label(0).starts_with("terraform_") => Form::AsWritten,
        _ => by_schema(directory, source, top, path, entry, old),
    }
}

fn by_schema(
    directory: &Directory,
    source: &Source,
    top: Entry,
    path: &[&str],
    entry: Entry,
    old: bool,
) -> Form {
    let Some(provider) = top.provider(source) else {
        return Form::AsWritten;
    };
    let first = if top.name == "provider" {
        top.name.to_owned()
    } else {
        format!("{}.{}", top.name, top.label(0))
    };
    let steps = path
        .iter()
        .chain([&entry.name])
        .map(|step| (*step).to_owned());
    let objects = entry.objects(source);
    let has_map_keys = || Entry::all(source, entry.value).any(|inner| !is_identifier(inner.name));
    match directory
        .schema(
            provider,
            &[first].into_iter().chain(steps).collect::<Vec<_>>(),
        )
        .map(|it| it.shape)
    {
        Some(Shape::Block) => Form::Block,
        // As a value it would have to be a list, whose objects set every one of their attributes.
        Some(Shape::Objects) if !objects.is_empty() && (old || entry.value.entries().is_some()) => {
            Form::Block
        }
        Some(Shape::Objects) => Form::AsWritten,
        Some(Shape::TextMap | Shape::Collection) if entry.is_block() && has_map_keys() => {
            Form::MapByItsKeys
        }
        Some(Shape::TextMap) => Form::TextMap,
        Some(Shape::Collection) => Form::Value,
        _ if has_map_keys() => Form::MapByItsKeys,
        None if !objects.is_empty() => Form::Unknown,
        _ => Form::AsWritten,
    }
}
