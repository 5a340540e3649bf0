//! How far a third party's word on its own patch is taken.
//!
//! The host cannot know which arguments force a replacement, or what feeds them. So it lists what cannot reach a
//! resource, and doubts all else unless the user trusts the rule. Code that runs is doubted even then.

use std::collections::{BTreeMap, BTreeSet};

use super::content::{self, Statement};
use super::expand::{Draft, faulty};
use super::{EditSet, Refusal, Splice, beyond_code, render};
use crate::model::{Address, Model, Role};
use crate::report::Safety;
use crate::rules::Run;
use crate::rules::wit::results::{Edit, Route};
use crate::syntax::{Body, parse_body, yaml};
use crate::trust::Trust;
use crate::workspace::{CONFIG_FILE, path};

/// What the language itself runs or fetches. Components add what providers run.
const RUNS_CODE: [&str; 7] = [
    "resource.*.provisioner",
    "resource.*.connection",
    "resource.*.lifecycle.action_trigger",
    "removed.provisioner",
    "action",
    "check.*.data",
    "module.*.source",
];
/// Without one of these the engine takes a default: the newest release, another publisher, or an empty state.
const CHOOSES_CODE: [&str; 5] = [
    "module.*.version",
    "terraform.required_providers.*.source",
    "terraform.backend",
    "terraform.cloud",
    "terraform.encryption",
];
/// Keys with which a manifest names something to run.
const RUNS_CODE_IN_YAML: [&str; 6] = ["image", "package", "command", "args", "script", "run"];
const REACHES_NO_RESOURCE: [&str; 2] = ["variable.*.description", "output.*.description"];
const HOW_TO_TRUST: &str =
    "Read the plan, or give the rule `trust = true` in its `[[rule]]` entry.";

impl Draft<'_> {
    /// Refuses what no third party may do, and makes the unit unsafe where its word is not enough.
    pub fn weigh_trust(
        &mut self,
        edits: &[Edit],
        component: usize,
        directory: &str,
    ) -> Result<(), Refusal> {
        let trust = self.run.view.catalog.components[component].trust;
        if trust == Trust::BuiltIn {
            return Ok(());
        }
        // The host writes the text of an intent, so only the other edits are the rule's own.
        let mut own = Draft::new(
            self.run,
            EditSet::new(&self.unit.rule, Safety::Safe, directory),
        );
        edits
            .iter()
            .filter(|edit| !is_intent(edit))
            .try_for_each(|edit| own.edit(edit, component, directory))?;
        let files = own
            .unit
            .splices
            .iter()
            .map(|it| &it.place.path)
            .chain(own.unit.new_files.iter().map(|it| &it.0));
        if let Some(file) = files
            .into_iter()
            .find(|file| steers_a_tool(self.model, file))
        {
            return Err(faulty(&format!(
                "edits {file}, though it may change nothing in a workflow, a hidden file or {CONFIG_FILE} but an engine pin"
            )));
        }
        let overlap = |file| faulty(&format!("gave edits to {file} that overlap"));
        let own_texts = render(self.model, &[&own.unit]).map_err(overlap)?;
        if let Some(what) = beyond_code::forbidden(self.model, &own_texts) {
            return Err(faulty(&what));
        }
        let mut doubts: Vec<String> = running_code(
            self.run,
            &render(self.model, &[&self.unit]).map_err(overlap)?,
        )
        .map(|(_, what)| format!("{what} Read it before any plan."))
        .into_iter()
        .collect();
        doubts.extend(
            self.unseen(component, directory)
                .filter(|_| !own.unit.splices.is_empty()),
        );
        if trust == Trust::Untrusted {
            let edited = reach(self.model, &own_texts).map(|(_, what)| what);
            let all = edited.into_iter().chain(
                edits
                    .iter()
                    .filter_map(|edit| self.unproven(edit, directory)),
            );
            doubts.extend(all.map(|what| format!("{what} {HOW_TO_TRUST}")));
        }
        doubts
            .into_iter()
            .for_each(|doubt| self.unit.mark_unsafe(doubt));
        if !self.unit.blocks.is_empty() {
            self.unit.safety = self.unit.safety.max(Safety::State);
        }
        self.unit
            .own_splices
            .extend(own.unit.splices.into_iter().map(|splice| (trust, splice)));
        Ok(())
    }

    /// A file that is kept from the rule may use what it edits.
    fn unseen(&self, component: usize, directory: &str) -> Option<String> {
        let rule =
            Some(&self.run.view.catalog.components[component]).filter(|it| it.reads_code())?;
        let module = &self.model.get(directory)?.module;
        let mut uses = module
            .references()
            .all
            .iter()
            .filter(|it| !it.target.starts_with("var."));
        let is_hidden = |path: &str| {
            self.model
                .tree
                .get(path)
                .is_some_and(|file| !rule.may_read_code(path, file))
        };
        let file = &uses.find(|it| is_hidden(&it.place.path))?.place.path;
        Some(format!(
            "A third party's rule cannot read {file}, which git ignores. Make the same change there."
        ))
    }

    /// What only the rule vouches for in an intent. The engine itself checks a move.
    fn unproven(&self, edit: &Edit, directory: &str) -> Option<String> {
        let (old, new_type, route) = match edit {
            Edit::Retype(it) => (&it.resource, it.new_type.clone(), &it.route),
            Edit::Carry(it) => (&it.from, Address::parse(&it.to)?.resource?.kind, &it.route),
            Edit::Split(it) => {
                return Some(format!(
                    "A third party's rule supplies the import id of a part of `{}`.",
                    it.resource
                ));
            }
            _ => return None,
        };
        let step = Address::parse(old)?.resource?;
        let mut vouching = self
            .run
            .view
            .catalog
            .components
            .iter()
            .filter(|it| it.trust != Trust::Untrusted);
        let vouched = vouching.any(|component| {
            let mut entries = component.description.successors.iter();
            entries.any(|it| {
                it.data == step.data && it.old_type == step.kind && it.new_type == new_type
            })
        });
        let is_read = || {
            self.model
                .get(directory)
                .is_some_and(|it| it.module.references_to(old).next().is_some())
        };
        match route {
            _ if step.data => (!vouched && is_read()).then(|| {
                format!("A third party's rule retypes `{old}`, whose values may then be others.")
            }),
            Route::Import(id) if id.is_some() || !vouched => Some(format!(
                "A third party's rule supplies the import id of `{old}`."
            )),
            _ => None,
        }
    }
}

/// Edits that are harmless alone may not be so together: one ends a comment, and another fills it.
pub fn joint_objection(run: &Run, units: &[&EditSet]) -> Option<(String, String)> {
    let model = &*run.view.model;
    let believed: Vec<_> = units
        .iter()
        .filter(|it| it.safety != Safety::Unsafe && !it.own_splices.is_empty())
        .collect();
    let texts = |wanted: &dyn Fn(Trust) -> bool| {
        let all = believed
            .iter()
            .flat_map(|unit| &unit.own_splices)
            .filter(|(trust, _)| wanted(*trust));
        let splices: Vec<Splice> = all.map(|(_, splice)| splice.clone()).collect();
        render(
            model,
            &[&EditSet {
                splices,
                ..EditSet::new("", Safety::Safe, ".")
            }],
        )
        .ok()
    };
    let (file, _) = Some(()).filter(|()| believed.len() > 1).and_then(|()| {
        running_code(run, &texts(&|_| true)?)
            .or_else(|| reach(model, &texts(&|it| it == Trust::Untrusted)?))
    })?;
    Some((
        path::parent(&file).to_owned(),
        format!("together with another fix it changes more of {file} than each does"),
    ))
}

fn is_intent(edit: &Edit) -> bool {
    matches!(
        edit,
        Edit::Retype(_)
            | Edit::Carry(_)
            | Edit::Split(_)
            | Edit::RequireProvider(_)
            | Edit::RaiseEngine(_)
    )
}

/// Pipelines, and the settings of git, of version managers and of regraft itself.
fn steers_a_tool(model: &Model, file: &str) -> bool {
    let name = path::name(file).to_lowercase();
    let stem = name.split('.').next().unwrap_or_default();
    let is_pipeline = Role::of(file).is_none()
        && !name.ends_with(".md")
        && ([
            "action",
            "atlantis",
            "buildspec",
            "cloudbuild",
            "digger",
            "jenkinsfile",
        ]
        .contains(&stem)
            || ["-pipelines", "gitlab-ci"]
                .iter()
                .any(|part| name.contains(part)));
    let holds_jobs = || {
        let starts_jobs = |line: &str| {
            ["jobs:", "stages:", "steps:"]
                .iter()
                .any(|key| line.starts_with(key))
        };
        path::is_yaml(file)
            && model
                .tree
                .text(file)
                .is_some_and(|text| text.lines().any(starts_jobs))
    };
    let is_hidden = file.split('/').any(|part| part.starts_with('.'))
        && !Role::of(file).is_some_and(Role::is_code);
    name == CONFIG_FILE || is_pipeline || is_hidden || holds_jobs()
}

/// The first file in which new texts may change a resource, and a sentence that says how.
fn reach(model: &Model, texts: &BTreeMap<String, String>) -> Option<(String, String)> {
    let edits = |what: &str| format!("edits {what}, and regraft cannot tell what that replaces");
    texts.iter().find_map(|(file, text)| {
        let what = match Versions::of(model, file, text) {
            Some(Versions { before, after, .. }) => {
                let changed = content::surplus(&after, &before)
                    .into_iter()
                    .chain(content::surplus(&before, &after));
                let reaches = |it: &&Statement| {
                    !REACHES_NO_RESOURCE
                        .iter()
                        .any(|pattern| it.is_under(pattern))
                };
                let edited = changed
                    .into_iter()
                    .find(reaches)
                    .map(|it| edits(&it.holder));
                edited.or_else(|| beyond_code::steering(model, file, text))?
            }
            None if file.ends_with(".md") => edits(&format!(
                "{file}, which {} may read",
                beyond_code::reader_of(model, file)?
            )),
            None => edits(file),
        };
        Some((file.clone(), format!("A third party's rule {what}.")))
    })
}

/// The first file to which new texts add code that runs, and a sentence that says how.
fn running_code(run: &Run, texts: &BTreeMap<String, String>) -> Option<(String, String)> {
    let model = &*run.view.model;
    let patterns = || {
        RUNS_CODE
            .into_iter()
            .chain(CHOOSES_CODE)
            .chain(run.view.catalog.commands())
    };
    texts
        .iter()
        .filter(|(file, _)| !file.ends_with(".md"))
        .find_map(|(file, text)| {
            let what = match Versions::of(model, file, text) {
                Some(versions) => new_provider(model, file, &versions.body).or_else(|| {
                    let running = |all: Vec<Statement>| -> Vec<Statement> {
                        let found = all
                            .into_iter()
                            .filter(|it| patterns().any(|pattern| it.is_under(pattern)));
                        found.map(Statement::of_any_resource).collect()
                    };
                    let chooses =
                        |it: &&Statement| CHOOSES_CODE.iter().any(|pattern| it.is_under(pattern));
                    let lost = content::surplus(&versions.before, &versions.after)
                        .into_iter()
                        .find(chooses);
                    if let Some(lost) = lost {
                        return Some(format!(
                            "changes which code runs, or on which state, in {}",
                            lost.holder
                        ));
                    }
                    let holders = versions.after.clone();
                    let (before, after) = (running(versions.before), running(versions.after));
                    let added = *content::surplus(&after, &before).first()?;
                    let holder = holders
                        .into_iter()
                        .find(|it| it.clone().of_any_resource() == *added)?
                        .holder;
                    Some(format!("adds or changes code that runs, in {holder}"))
                })?,
                None if path::is_yaml(file) => {
                    let before = model.tree.text(file).unwrap_or_default();
                    let known = run_by_manifest(before).unwrap_or_default();
                    match run_by_manifest(text) {
                        Some(all) if all.is_subset(&known) => return None,
                        Some(_) => format!("adds or changes code that runs, in {file}"),
                        None => format!("edits {file}, a template that may be code that runs"),
                    }
                }
                None => format!("edits {file}, which may be code that runs"),
            };
            Some((file.clone(), format!("A third party's rule {what}.")))
        })
}

/// Each key that names something to run, with the scalars under it. Nothing unless the text is plain YAML.
fn run_by_manifest(text: &str) -> Option<BTreeSet<Vec<String>>> {
    let mut found = BTreeSet::new();
    for nodes in yaml::parse(text).ok()? {
        let children = yaml::children(&nodes);
        let scalars = |top: usize| {
            let (mut texts, mut waiting) = (Vec::new(), vec![top]);
            while let Some(index) = waiting.pop() {
                match &nodes[index].kind {
                    yaml::Kind::Scalar(text) => texts.push(text.clone()),
                    yaml::Kind::Alias(anchored) => waiting.push(*anchored),
                    _ => waiting.extend(&children[index]),
                }
            }
            texts
        };
        let mappings = children
            .iter()
            .zip(&nodes)
            .filter(|(_, node)| node.kind == yaml::Kind::Mapping);
        for pair in mappings.flat_map(|(members, _)| members.chunks_exact(2)) {
            let key = scalars(pair[0]);
            if key
                .iter()
                .any(|key| RUNS_CODE_IN_YAML.contains(&key.as_str()))
            {
                found.insert([key, scalars(pair[1])].concat());
            }
        }
    }
    Some(found)
}

/// Naming a provider is enough for `init` to fetch it, and for a plan to run it.
fn new_provider(model: &Model, file: &str, body: &Body) -> Option<String> {
    let Some(module) = model.get(path::parent(file)).map(|it| &it.module) else {
        return Some(format!(
            "adds Terraform code to {}, which has none",
            path::parent(file)
        ));
    };
    let settings = body
        .blocks_of("terraform")
        .flat_map(|block| block.body.blocks_of("required_providers"));
    let required = settings
        .flat_map(|block| &block.body.attributes)
        .map(|entry| module.provider_named(&entry.name));
    let imported = body
        .blocks_of("import")
        .filter_map(|block| Address::of(block.body.value("to")?)?.resource);
    let imported =
        imported.map(|step| module.provider_named(step.kind.split('_').next().unwrap_or_default()));
    let named = body
        .blocks
        .iter()
        .filter_map(|block| module.provider_of(block))
        .chain(required)
        .chain(imported);
    let named: BTreeSet<String> = named.collect();
    let new = named
        .into_iter()
        .find(|it| *it != module.provider_named("terraform") && !module.uses_provider(it))?;
    Some(format!(
        "brings in the provider `{new}`, which is code that runs"
    ))
}

/// A Terraform file before and after a patch.
struct Versions {
    before: Vec<Statement>,
    after: Vec<Statement>,
    body: Body,
}

impl Versions {
    /// Nothing unless both are HCL that the engine reads as code.
    fn of(model: &Model, file: &str, text: &str) -> Option<Self> {
        Role::of(file)
            .filter(|role| role.is_code() || *role == Role::Test)
            .filter(|_| !file.ends_with(".json"))?;
        let before = match model.tree.get(file) {
            Some(old) => content::statements(old.body()?, old.text().ok()?),
            None => Vec::new(),
        };
        let body = parse_body(text).ok()?;
        Some(Self {
            before,
            after: content::statements(&body, text),
            body,
        })
    }
}
