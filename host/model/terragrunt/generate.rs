//! The Terraform code that a unit's `generate` blocks write.

use std::sync::{Arc, OnceLock};

use super::reader::{Reader, TOP};
use crate::model::several_states::{STATE_NAMES, STORES};
use crate::model::sources::{UNKNOWN, is_known};
use crate::model::{Module, Place, Role, Source};
use crate::syntax::{Block, Expr, Kind, Span};
use crate::workspace::File;

/// One generated file of code.
pub struct Generated {
    /// Its name in the folder where the engine runs.
    pub name: String,
    /// The block that writes it.
    pub place: Place,
    /// The files that its text was read from.
    pub templates: Vec<String>,
    /// Its text, as far as that could be worked out.
    pub file: Arc<File>,
    /// Its text is just what Terragrunt writes.
    pub is_exact: bool,
    pub if_exists: IfExists,
    module: OnceLock<Module>,
}

/// What becomes of a file that has the same name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfExists {
    Stays,
    IsReplaced,
    /// Terragrunt replaces only what it wrote, and fails otherwise.
    MustBeGenerated,
}

impl Generated {
    pub fn text(&self) -> &str {
        self.file.text().unwrap_or_default()
    }

    pub fn as_module(&self) -> &Module {
        self.module.get_or_init(|| {
            Module::new(
                ".",
                vec![Source {
                    path: self.name.clone(),
                    role: Role::Code,
                    file: self.file.clone(),
                }],
            )
        })
    }

    /// Spares most files a parse.
    pub fn may_call_modules(&self) -> bool {
        self.text().contains("module")
    }

    pub fn calls(&self) -> impl Iterator<Item = &Block> {
        let body = self.may_call_modules().then(|| self.file.body()).flatten();
        body.into_iter().flat_map(|body| body.blocks_of("module"))
    }

    /// Whether it declares something that a state holds.
    pub fn manages_objects(&self) -> bool {
        let may_declare =
            Role::of(&self.name) == Some(Role::Code) && self.text().contains("resource");
        let body = may_declare.then(|| self.file.body()).flatten();
        self.calls().next().is_some() || body.is_some_and(|body| body.block("resource").is_some())
    }

    /// Whether it has a backend, and a part of that state's name is unknown.
    pub fn leaves_state_open(&self) -> bool {
        let body = self
            .text()
            .contains("backend")
            .then(|| self.file.body())
            .flatten();
        let Some(backend) = body.and_then(|body| body.block("terraform")?.body.block("backend"))
        else {
            return false;
        };
        let mut parts = STATE_NAMES
            .iter()
            .chain(&STORES)
            .filter_map(|name| backend.body.value(name));
        parts.any(|part| !part.as_str().is_some_and(is_known))
    }

    /// Whether whole blocks of it are unknown, and not just values.
    pub fn is_opaque(&self) -> bool {
        if is_known(self.text()) {
            return self.file.text().is_err();
        }
        if self.name.ends_with(".json") {
            let json = serde_json::from_str::<serde_json::Value>(self.text()).unwrap_or_default();
            let lists_calls = |calls: &serde_json::Value| {
                calls
                    .as_object()
                    .is_some_and(|calls| calls.values().all(|call| call.is_object()))
            };
            return !json.is_object() || !json.get("module").is_none_or(lists_calls);
        }
        let mut depth = 0usize;
        self.text().lines().map(str::trim).any(|line| {
            let stands_alone = depth == 0 && line.starts_with(UNKNOWN);
            depth = (depth + line.matches('{').count()).saturating_sub(line.matches('}').count());
            stands_alone
        })
    }

    /// Whether its calls and their arguments are just as the engine will see them.
    pub fn shows_its_calls(&self) -> bool {
        // An absolute path is known only as the way to a module.
        let sources = self
            .calls()
            .filter_map(|call| call.body.value("source")?.as_str());
        let absolute_sources = sources.filter(|source| source.starts_with(TOP)).count();
        self.is_exact
            && self.file.body().is_some()
            && self.text().matches(TOP).count() == absolute_sources
    }
}

/// The settings of one file to generate, from a block or from an object.
struct Recipe<'t> {
    label: String,
    reader: Reader<'t>,
    span: Span,
    settings: Vec<(&'t str, &'t Expr)>,
}

/// What a unit and its includes generate. Of two with one label, the unit's own counts.
pub fn generated_by(unit: Reader) -> Vec<Generated> {
    let mut recipes: Vec<Recipe> = Vec::new();
    for recipe in unit.with_includes().flat_map(recipes_in) {
        if recipes.iter().all(|earlier| earlier.label != recipe.label) {
            recipes.push(recipe);
        }
    }
    recipes.iter().filter_map(Recipe::generated).collect()
}

fn recipes_in(reader: Reader<'_>) -> Vec<Recipe<'_>> {
    let of_blocks = reader.body.blocks_of("generate").map(|block| Recipe {
        label: block.label(0).to_owned(),
        reader,
        span: block.span,
        settings: block
            .body
            .attributes
            .iter()
            .map(|setting| (setting.name.as_str(), &setting.value))
            .collect(),
    });
    let mut recipes: Vec<Recipe> = of_blocks.collect();
    if let Some(all) = reader.body.value("generate") {
        // With no settings, a recipe generates code of which nothing is known.
        let unknown = || {
            vec![Recipe {
                label: UNKNOWN.to_owned(),
                reader,
                span: all.span,
                settings: Vec::new(),
            }]
        };
        recipes.extend(recipes_of_attribute(reader, all).unwrap_or_else(unknown));
    }
    recipes
}

/// `generate = { ... }`, or `generate = local.common.generate`, which takes over another file's.
fn recipes_of_attribute<'t>(reader: Reader<'t>, all: &'t Expr) -> Option<Vec<Recipe<'t>>> {
    if let Some(other) = reader.owner_of(all, "generate") {
        return Some(recipes_in(other));
    }
    let (reader, all) = reader.follow(all)?;
    let Kind::Object(entries) = all.kind() else {
        return None;
    };
    let mut recipes = Vec::new();
    for (label, settings) in entries {
        let (reader, settings) = reader.follow(settings)?;
        let Kind::Object(fields) = settings.kind() else {
            return None;
        };
        let fields = fields
            .iter()
            .filter_map(|(name, value)| Some((name.as_str()?, value)));
        recipes.push(Recipe {
            label: reader.text(label),
            reader,
            span: settings.span,
            settings: fields.collect(),
        });
    }
    Some(recipes)
}

impl Recipe<'_> {
    fn setting(&self, name: &str) -> Option<String> {
        self.settings
            .iter()
            .find(|(known, _)| *known == name)
            .map(|(_, value)| self.reader.text(value))
    }

    /// Nothing if it is switched off, or is no code.
    fn generated(&self) -> Option<Generated> {
        let work = self.reader.work;
        work.approximate.set(false);
        work.templates.take();
        let disable = self.setting("disable").unwrap_or_default();
        let name = self.setting("path").unwrap_or_else(|| UNKNOWN.to_owned());
        let may_be_code = name.ends_with(UNKNOWN) || Role::of(&name).is_some_and(Role::is_code);
        if disable == "true" || !may_be_code {
            return None;
        }
        let text = self
            .setting("contents")
            .unwrap_or_else(|| UNKNOWN.to_owned());
        Some(Generated {
            place: Place {
                path: self.reader.path.to_owned(),
                span: self.span,
            },
            templates: work.templates.take(),
            is_exact: !work.approximate.get()
                && [&disable, &name, &text].iter().all(|part| is_known(part)),
            if_exists: match self.setting("if_exists").as_deref() {
                Some("skip") => IfExists::Stays,
                Some("overwrite_terragrunt" | "error") => IfExists::MustBeGenerated,
                _ => IfExists::IsReplaced,
            },
            file: Arc::new(File::from_bytes(&name, text.into_bytes())),
            module: OnceLock::new(),
            name,
        })
    }
}
