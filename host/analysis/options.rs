//! Validates the configuration against the loaded rules, and parses it into [`Options`].
//!
//! This happens once, when an analysis is created. The result contains the filters for findings,
//! and the *facts*: information that is not in the code itself, such as state files and upgrade
//! targets.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use globset::{GlobBuilder, GlobSet};

use crate::model::schema::Schema;
use crate::model::{
    DirectoryKind, Engine, GivenEngine, MIGRATIONS_FILE, Model, Range, RepositoryFacts, State,
    Version, pattern,
};
use crate::rules::{Catalog, Component, LANGUAGE};
use crate::workspace::{
    Baseline, CONFIG_FILE, Config, StateFile, Workspace, git, json, path, suggest_nearest,
};

/// How many days of history are searched for the age of a generated file.
const MAX_HISTORY_DAYS: u32 = 365;

/// A configuration that has been checked and parsed.
pub(super) struct Options {
    /// The information, other than files, that every model of this run is built with.
    pub facts: Arc<RepositoryFacts>,
    exclude: GlobSet,
    addresses: Vec<String>,
    /// The selected rule and component ids. An upgrade's id is replaced by its component's name.
    select: Vec<String>,
    ignore: Vec<String>,
}

impl Options {
    /// Parses the configuration, and reads the files that it names. Fails at the first mistake.
    pub fn new(
        config: &Config,
        catalog: &Catalog,
        workspace: &Workspace,
        baseline: &Baseline,
    ) -> Result<Self> {
        check_rule_ids(config, catalog)?;
        check_settings(&config.set, catalog)?;

        let facts = RepositoryFacts {
            roots: compile_globs(&config.roots, "roots")?,
            modules: compile_globs(&config.modules, "modules")?,
            calls_nothing: compile_globs(&config.calls_nothing, "calls-nothing")?,
            remotes: git::remotes(&workspace.top),
            states: read_states(config, workspace)?,
            ages: workspace.ages(MIGRATIONS_FILE, MAX_HISTORY_DAYS),
            schemas: read_schemas(config, workspace)?,
            engines: parse_engines(&config.engine)?,
            targets: parse_upgrade_targets(&config.to, catalog)?,
            base_is_implied: baseline.base.as_ref().is_some_and(|base| base.is_implied),
        };

        let select = resolve_selected(&config.select, catalog);
        let ignore = resolve_ignored(&config.ignore, catalog, &facts);

        Ok(Self {
            facts: Arc::new(facts),
            exclude: compile_globs(&config.exclude, "exclude")?,
            addresses: config.address.clone(),
            select,
            ignore,
        })
    }

    /// Returns whether `select` and `ignore` leave a rule turned on.
    pub fn selects(&self, rule: &str) -> bool {
        let is_selected = self.select.is_empty() || includes_rule(&self.select, rule);
        is_selected && !includes_rule(&self.ignore, rule)
    }

    /// Returns whether `--address` matches a resource, by its address within its module or by its
    /// full address from any root.
    ///
    /// For example, `a.b` in a module called as `module.db` is also tried as `module.db.a.b`.
    pub fn selects_address(&self, model: &Model, directory: &str, address: &str) -> bool {
        if self.addresses.is_empty() || self.matches_address(address) {
            return true;
        }
        let Some(directory) = model.get(directory) else {
            return false;
        };

        let call_paths = model.paths_to(directory).unwrap_or_default();
        call_paths
            .iter()
            .any(|call_path| self.matches_address(&(call_path.prefix() + address)))
    }

    fn matches_address(&self, address: &str) -> bool {
        self.addresses
            .iter()
            .any(|wanted| pattern::matches(wanted, address))
    }

    /// Returns whether `exclude` matches a path, or any folder above it.
    pub fn excludes(&self, path: &str) -> bool {
        !self.exclude.is_empty() && path::ancestors(path).any(|path| self.exclude.is_match(path))
    }
}

/// Checks that the directories named by `--state`, `roots` and `modules` exist, and that those of
/// `--state` are roots.
///
/// Without this check, a misspelt path would be silently ignored.
pub(super) fn check_directories(config: &Config, model: &Model) -> Result<()> {
    let mut roots = Vec::new();
    for directory in model.directories.values() {
        if directory.kind == DirectoryKind::Root {
            roots.push(directory.path());
        }
    }
    for folder in model.facts.states.keys() {
        if !roots.contains(&folder.as_str()) {
            let suggestion = suggest_nearest(folder, roots);
            bail!("`{folder}` in --state is not a root. {suggestion}");
        }
    }

    check_globs_match(&config.roots, "roots", model)?;
    check_globs_match(&config.modules, "modules", model)
}

/// Lists the names of the loaded components.
pub(super) fn component_names(catalog: &Catalog) -> impl Iterator<Item = &str> {
    catalog
        .components
        .iter()
        .map(|component| component.description.name.as_str())
}

/// Lists the ids that an ignore comment may use: every component name and rule id.
///
/// `select` and `ignore` also accept upgrade ids.
pub(super) fn selectable_ids(catalog: &Catalog) -> impl Iterator<Item = &str> {
    let rule_ids = catalog.rules().map(|rule| rule.id.as_str());
    component_names(catalog).chain(rule_ids)
}

/// Returns whether `ids` contains the rule's id or the name of its component.
pub(super) fn includes_rule(ids: &[impl AsRef<str>], rule: &str) -> bool {
    // A rule id is `component/name`, so it can be matched like a path below its component.
    ids.iter().any(|id| path::is_within(rule, id.as_ref()))
}

/// Checks that every id in `select` and `ignore` refers to a loaded rule, component or upgrade.
fn check_rule_ids(config: &Config, catalog: &Catalog) -> Result<()> {
    let upgrade_ids: Vec<String> = catalog.upgraders().map(Component::upgrade_id).collect();
    let mut valid_ids: Vec<&str> = selectable_ids(catalog).collect();
    valid_ids.extend(upgrade_ids.iter().map(String::as_str));

    for id in config.select.iter().chain(&config.ignore) {
        if !valid_ids.contains(&id.as_str()) {
            let suggestion = suggest_nearest(id, valid_ids);
            bail!("There is no rule or component `{id}`. {suggestion} `regraft rules` lists them.");
        }
    }
    Ok(())
}

/// Replaces each upgrade id with its component's name, since an upgrade uses all of that
/// component's rules.
fn resolve_selected(ids: &[String], catalog: &Catalog) -> Vec<String> {
    let mut resolved = Vec::new();
    for id in ids {
        match catalog.upgrader(id) {
            Some(component) => resolved.push(component.description.name.clone()),
            None => resolved.push(id.clone()),
        }
    }
    resolved
}

/// Resolves the `ignore` list like [`resolve_selected`], but drops the id of the Terraform upgrade
/// unless `--to` requests that upgrade.
///
/// That upgrade's component also checks every change for lost state. Ignoring the upgrade should
/// not turn those checks off.
fn resolve_ignored(ids: &[String], catalog: &Catalog, facts: &RepositoryFacts) -> Vec<String> {
    let mut ids = ids.to_vec();
    // `LANGUAGE` is the name under which `--to terraform@1.13` is stored.
    if !facts.targets.contains_key(LANGUAGE) {
        ids.retain(|id| !catalog.upgrader(id).is_some_and(Component::upgrades_engine));
    }
    resolve_selected(&ids, catalog)
}

/// Checks that a component declares each key of `--set`, and allows its value.
fn check_settings(settings: &BTreeMap<String, String>, catalog: &Catalog) -> Result<()> {
    let mut declared = Vec::new();
    for component in &catalog.components {
        declared.extend(&component.description.settings);
    }

    for (key, value) in settings {
        let Some(setting) = declared.iter().find(|setting| setting.key == *key) else {
            let keys = declared.iter().map(|setting| setting.key.as_str());
            bail!("There is no option `{key}`. {}", suggest_nearest(key, keys));
        };
        if !setting.values.is_empty() && !setting.values.contains(value) {
            let allowed = setting.values.join(", ");
            bail!("`{value}` is not a value of `{key}`. Use one of: {allowed}.");
        }
    }
    Ok(())
}

/// Reads the files of `--state`, and groups them by root.
fn read_states(config: &Config, workspace: &Workspace) -> Result<BTreeMap<String, Vec<State>>> {
    let mut states: BTreeMap<String, Vec<State>> = BTreeMap::new();

    for StateFile { root, file } in &config.state {
        let Some(folder) = resolve_folder(root, workspace) else {
            bail!(
                "`{}` in --state is no directory of this repository. Write `--state ROOT=FILE`.",
                root.display()
            );
        };

        let name = file.display().to_string();
        let state = json::read(file)
            .and_then(|text| State::parse(&name, &text))
            .with_context(|| format!("Cannot use the state {name}"))?;

        // Reject one state that is given for two roots, which is almost certainly a mistake.
        for (other, other_states) in &states {
            if *other != folder
                && other_states
                    .iter()
                    .any(|existing| is_same_state(existing, &state))
            {
                bail!(
                    "{name} is given for {folder}, and that same state for {other}. Pull each \
                     root's own."
                );
            }
        }
        states.entry(folder).or_default().push(state);
    }
    Ok(states)
}

/// Resolves a folder to a repository-relative path. Tries the working directory first, and then the
/// repository root.
fn resolve_folder(folder: &Path, workspace: &Workspace) -> Option<String> {
    for candidate in [folder, &workspace.top.join(folder)] {
        if let Ok(real_path) = dunce::canonicalize(candidate)
            && let Some(relative) = path::relative(&workspace.top, &real_path)
        {
            return Some(relative);
        }
    }
    None
}

fn is_same_state(one: &State, other: &State) -> bool {
    // `name` is the file that was passed. The lineage is a random id that Terraform gives a state
    // when it creates it.
    one.name == other.name && one.lineage.is_some() && one.lineage == other.lineage
}

/// Reads the files of `--schema`. Each may describe several providers.
fn read_schemas(config: &Config, workspace: &Workspace) -> Result<Vec<Schema>> {
    let mut schemas = Vec::new();
    for file in &config.schema {
        let file = workspace.top.join(file);
        let parsed = json::read(&file).and_then(|text| Schema::parse_all(&text));
        let parsed = parsed.with_context(|| {
            format!(
                "Cannot read the schema {}. Write it with `terraform providers schema -json`",
                file.display()
            )
        })?;
        schemas.extend(parsed);
    }
    Ok(schemas)
}

/// Parses the values of `--engine`.
fn parse_engines(values: &[String]) -> Result<Vec<GivenEngine>> {
    let mut engines = Vec::new();
    for value in values {
        let Release { name, range } = parse_release(value, "engine", "terraform@1.9.8")?;
        let Some(engine) = Engine::from_name(name) else {
            let suggestion = suggest_nearest(name, ["terraform", "opentofu"]);
            bail!("There is no engine `{name}`. {suggestion}");
        };
        engines.push(GivenEngine { engine, range });
    }
    Ok(engines)
}

/// Parses the values of `--to`, and checks that a loaded rule upgrades each.
fn parse_upgrade_targets(values: &[String], catalog: &Catalog) -> Result<BTreeMap<String, Range>> {
    let upgradable: BTreeSet<&str> = catalog
        .upgrades()
        .map(|upgrade| upgrade.subject.name())
        .collect();

    let mut targets = BTreeMap::new();
    for value in values {
        let Release { name, range } = parse_release(value, "to", "NAME@3")?;

        if !upgradable.contains(name) {
            let suggestion = suggest_nearest(name, upgradable.iter().copied());
            let known = Vec::from_iter(upgradable).join(", ");
            bail!("No loaded rule upgrades `{name}`. {suggestion} The rules upgrade: {known}.");
        }
        // `None`, for a range with no lower bound, also compares below 1.0.0.
        if name == LANGUAGE && range.lowest < Some(Version(1, 0, 0)) {
            bail!(
                "The upgrade writes code for Terraform 1.0 or later. Pass `--to terraform@1.13`, \
                 for example."
            );
        }
        targets.insert(name.to_owned(), range);
    }
    Ok(targets)
}

/// A flag's value of the form `name@version`. The version may be a prefix, such as `3`.
struct Release<'a> {
    name: &'a str,
    range: Range,
}

fn parse_release<'a>(value: &'a str, flag: &str, example: &str) -> Result<Release<'a>> {
    if let Some((name, version)) = value.split_once('@')
        && let Some(range) = Range::parse_prefix(version)
    {
        return Ok(Release { name, range });
    }
    bail!("`{value}` is not a name and a version. Write it as `--{flag} {example}`.")
}

/// Compiles the patterns of one key of the configuration. A `*` does not match a `/`.
fn compile_globs(patterns: &[String], key: &str) -> Result<GlobSet> {
    let mut set = GlobSet::builder();
    for pattern in patterns {
        let glob = GlobBuilder::new(&path::clean(pattern))
            .literal_separator(true)
            .build()
            .with_context(|| format!("{CONFIG_FILE}: mend `{pattern}` in `{key}`"))?;
        set.add(glob);
    }
    Ok(set.build()?)
}

/// Checks that each pattern of a key matches a directory with Terraform code.
fn check_globs_match(patterns: &[String], key: &str, model: &Model) -> Result<()> {
    for pattern in patterns {
        let glob = compile_globs(std::slice::from_ref(pattern), key)?;
        if !model.directories.keys().any(|path| glob.is_match(path)) {
            let suggestion = suggest_nearest(pattern, model.directories.keys().map(String::as_str));
            bail!(
                "{CONFIG_FILE}: `{pattern}` in `{key}` matches no directory with Terraform code. \
                 {suggestion}"
            );
        }
    }
    Ok(())
}
