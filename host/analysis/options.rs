//! Checks the configuration against what is loaded.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use globset::{GlobBuilder, GlobSet};

use crate::model::schema::Schema;
use crate::model::{
    DirectoryKind, Engine, Facts, MIGRATIONS_FILE, Model, Range, State, Version, pattern,
};
use crate::rules::Catalog;
use crate::workspace::{CONFIG_FILE, Config, RuleSource, Workspace, git, json, nearest, path};

pub struct Options {
    pub facts: Arc<Facts>,
    exclude: GlobSet,
    addresses: Vec<String>,
    select: Vec<String>,
    ignore: Vec<String>,
}

impl Options {
    pub fn new(config: &Config, catalog: &Catalog, workspace: &Workspace) -> Result<Self> {
        let components = || {
            catalog
                .components
                .iter()
                .map(|component| component.description.name.as_str())
        };
        let ids = || components().chain(catalog.rules().map(|rule| rule.id.as_str()));
        if let Some(unknown) = config
            .select
            .iter()
            .chain(&config.ignore)
            .find(|id| !ids().any(|known| known == *id))
        {
            bail!(
                "There is no rule or component `{unknown}`. {} `regraft rules` lists them.",
                nearest(unknown, ids())
            );
        }
        check_settings(&config.set, catalog)?;
        let mut facts = Facts {
            roots: globs(&config.roots, "roots")?,
            modules: globs(&config.modules, "modules")?,
            calls_nothing: globs(&config.calls_nothing, "calls-nothing")?,
            remotes: git::remotes(&workspace.top),
            states: states(config, workspace)?,
            ages: workspace.ages(MIGRATIONS_FILE, 365),
            ..Facts::default()
        };
        for file in &config.schema {
            let file = workspace.top.join(file);
            let schemas = json::read(&file).and_then(|text| Schema::parse_all(&text));
            facts.schemas.extend(schemas.with_context(|| {
                format!(
                    "Cannot read the schema {}. Write it with `terraform providers schema -json`",
                    file.display()
                )
            })?);
        }
        for text in &config.engine {
            let (name, range) = versioned(text, "engine", "terraform@1.9.8")?;
            let engine = Engine::named(name).with_context(|| {
                format!(
                    "There is no engine `{name}`. {}",
                    nearest(name, ["terraform", "opentofu"])
                )
            })?;
            facts.engines.push((engine, range));
        }
        let providers = || {
            catalog
                .components
                .iter()
                .flat_map(|component| component.interests.providers())
                .map(|source| path::name(source))
                .chain(["terraform"])
                .chain(
                    catalog
                        .components
                        .iter()
                        .filter(|it| it.interests.repository.is_some())
                        .map(|it| it.description.name.as_str()),
                )
        };
        for text in &config.to {
            let (name, range) = versioned(text, "to", "NAME@3")?;
            if !providers().any(|known| known == name) {
                let known = Vec::from_iter(BTreeSet::from_iter(providers())).join(", ");
                bail!(
                    "No loaded rule upgrades `{name}`. {} The rules upgrade: {known}.",
                    nearest(name, providers())
                );
            }
            if name == "terraform" && range.lowest < Some(Version(1, 0, 0)) {
                bail!(
                    "The upgrade writes code for Terraform 1.0 or later. Pass `--to terraform@1.13`, for example."
                );
            }
            facts.targets.insert(name.to_owned(), range);
        }
        Ok(Self {
            facts: Arc::new(facts),
            exclude: globs(&config.exclude, "exclude")?,
            addresses: config.address.clone(),
            select: config.select.clone(),
            ignore: config.ignore.clone(),
        })
    }

    pub fn selects(&self, rule: &str) -> bool {
        let names = |id: &String| path::is_within(rule, id);
        (self.select.is_empty() || self.select.iter().any(names)) && !self.ignore.iter().any(names)
    }

    /// Whether `--address` takes in an address, as its module or as any root names it.
    pub fn takes(&self, model: &Model, directory: &str, address: &str) -> bool {
        let from_roots = || {
            let paths = model
                .get(directory)
                .and_then(|directory| model.paths_to(directory).ok())
                .unwrap_or_default();
            paths.into_iter().map(|path| path.prefix() + address)
        };
        let matches = |address: &str| {
            self.addresses
                .iter()
                .any(|it| pattern::matches(it, address))
        };
        self.addresses.is_empty()
            || matches(address)
            || from_roots().any(|address| matches(&address))
    }

    /// A pattern that matches a folder excludes all below it.
    pub fn excludes(&self, path: &str) -> bool {
        !self.exclude.is_empty() && path::ancestors(path).any(|it| self.exclude.is_match(it))
    }
}

fn states(config: &Config, workspace: &Workspace) -> Result<BTreeMap<String, Vec<State>>> {
    let mut states: BTreeMap<String, Vec<State>> = BTreeMap::new();
    for (root, file) in &config.state {
        let folder = [root.clone(), workspace.top.join(root)]
            .iter()
            .find_map(|it| path::relative(&workspace.top, &dunce::canonicalize(it).ok()?));
        let folder = folder.with_context(|| {
            format!(
                "`{}` in --state is no directory of this repository. Write `--state ROOT=FILE`.",
                root.display()
            )
        })?;
        let name = file.display().to_string();
        let state = json::read(file)
            .and_then(|text| State::parse(&name, &text))
            .with_context(|| format!("Cannot use the state {name}"))?;
        let is_same = |other: &State| {
            other.name == state.name && other.lineage.is_some() && other.lineage == state.lineage
        };
        if let Some((other, _)) = states
            .iter()
            .find(|(other, given)| **other != folder && given.iter().any(is_same))
        {
            bail!(
                "{name} is given for {folder}, and that same state for {other}. Pull each root's own."
            );
        }
        states.entry(folder).or_default().push(state);
    }
    Ok(states)
}

fn check_settings(settings: &BTreeMap<String, String>, catalog: &Catalog) -> Result<()> {
    let known = || {
        catalog
            .components
            .iter()
            .flat_map(|component| &component.description.settings)
    };
    for (key, value) in settings {
        let Some(setting) = known().find(|setting| setting.key == *key) else {
            bail!(
                "There is no option `{key}`. {}",
                nearest(key, known().map(|setting| setting.key.as_str()))
            );
        };
        if !setting.values.is_empty() && !setting.values.contains(value) {
            bail!(
                "`{value}` is not a value of `{key}`. Use one of: {}.",
                setting.values.join(", ")
            );
        }
    }
    Ok(())
}

/// A misspelt root would silently be taken for something else.
pub fn check_directories(config: &Config, model: &Model) -> Result<()> {
    let roots = || {
        model
            .directories
            .values()
            .filter(|it| it.kind == DirectoryKind::Root)
            .map(|it| it.path())
    };
    if let Some(stray) = model
        .facts
        .states
        .keys()
        .find(|folder| !roots().any(|root| root == *folder))
    {
        bail!(
            "`{stray}` in --state is not a root. {}",
            nearest(stray, roots())
        );
    }
    for (key, patterns) in [("roots", &config.roots), ("modules", &config.modules)] {
        for pattern in patterns {
            let glob = globs(std::slice::from_ref(pattern), key)?;
            if !model.directories.keys().any(|path| glob.is_match(path)) {
                bail!(
                    "{CONFIG_FILE}: `{pattern}` in `{key}` matches no directory with Terraform code. {}",
                    nearest(pattern, model.directories.keys().map(String::as_str))
                );
            }
        }
    }
    Ok(())
}

fn versioned<'t>(text: &'t str, flag: &str, example: &str) -> Result<(&'t str, Range)> {
    let parsed = text
        .split_once('@')
        .and_then(|(name, version)| Some((name, Range::prefix(version)?)));
    parsed.with_context(|| {
        format!("`{text}` is not a name and a version. Write it as `--{flag} {example}`.")
    })
}

fn globs(patterns: &[String], key: &str) -> Result<GlobSet> {
    let mut set = GlobSet::builder();
    for pattern in patterns {
        let glob = GlobBuilder::new(&path::clean(pattern))
            .literal_separator(true)
            .build();
        set.add(glob.with_context(|| format!("{CONFIG_FILE}: mend `{pattern}` in `{key}`"))?);
    }
    Ok(set.build()?)
}

/// The arguments that give `regraft fix`, run at the top of the repository, this configuration.
pub fn as_arguments(config: &Config, workspace: &Workspace) -> Vec<String> {
    let settings: Vec<String> = config
        .set
        .iter()
        .map(|(key, value)| format!("{key}={value}"))
        .collect();
    let rules: Vec<String> = config
        .rule
        .iter()
        .filter_map(RuleSource::path)
        .map(|file| {
            path::relative(&workspace.top, file).unwrap_or_else(|| file.display().to_string())
        })
        .collect();
    let states: Vec<String> = config
        .state
        .iter()
        .map(|(root, file)| format!("{}={}", root.display(), file.display()))
        .collect();
    let from_file = workspace.config().unwrap_or_default();
    let rules: Vec<String> = rules
        .into_iter()
        .filter(|rule| {
            !from_file
                .rule
                .iter()
                .filter_map(RuleSource::path)
                .any(|known| known.as_os_str() == rule.as_str())
        })
        .collect();
    let schemas = config
        .schema
        .iter()
        .filter(|file| !from_file.schema.contains(file));
    let schemas: Vec<String> = schemas
        .map(|file| {
            path::relative(&workspace.top, file).unwrap_or_else(|| file.display().to_string())
        })
        .collect();
    let lists = [
        ("select", &config.select[..]),
        ("ignore", &config.ignore),
        ("address", &config.address),
        ("state", &states),
        ("base", config.base.as_slice()),
        ("engine", &config.engine),
        ("to", &config.to),
        ("set", &settings),
        ("rule", &rules),
        ("schema", &schemas),
    ];
    let flags = lists.into_iter().flat_map(|(flag, values)| {
        values
            .iter()
            .flat_map(move |value| [format!("--{flag}"), value.clone()])
    });
    let paths = workspace
        .scope
        .iter()
        .filter(|folder| *folder != ".")
        .map(|folder| {
            if folder.starts_with('-') {
                format!("./{folder}")
            } else {
                folder.clone()
            }
        });
    flags.chain(paths).collect()
}
