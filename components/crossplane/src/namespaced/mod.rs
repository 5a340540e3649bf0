//! `crossplane/legacy-api`: a namespaced API beside each old one, whose resources can adopt the live ones.

mod api;
mod changing_names;
mod claims;
mod code;
mod definition;
mod last_step;
mod new_composition;
mod old_composition;
mod patch_sets;
mod paths;
mod places;
mod provider_configs;
mod rewrite;
mod sources;
mod stages;
mod warnings;

use regraft_crossplane_shared::kinds::Kinds;
use regraft_crossplane_shared::object::Object;
use regraft_crossplane_shared::{Draft, Refusable, beside, consent, fix};
use regraft_sdk::{Finding, Fix, Safety, Severity};

use crate::{Context, composition, in_place};
use api::{Api, Apis};

const RULE: &str = "crossplane/legacy-api";

/// All that the namespaced rules read.
struct Migration<'c> {
    context: &'c Context<'c>,
    kinds: Kinds,
    apis: Apis<'c>,
}

/// What one API needs, and the APIs that its compositions nest.
#[derive(Default)]
struct Work {
    draft: Draft,
    nested: Vec<(String, String)>,
}

pub fn check(context: &Context, findings: &mut Vec<Finding>) {
    let migration = Migration {
        context,
        kinds: Kinds::load(context.repository),
        apis: Apis::read(context.repository),
    };
    let works: std::collections::BTreeMap<_, _> = migration
        .apis
        .iter()
        .map(|api| (api.key(), migration.work(api)))
        .collect();
    for api in migration.apis.iter() {
        let (mut whole, mut waiting, mut seen) =
            (Ok(Draft::default()), vec![api.key()], Vec::new());
        while let Some(key) = waiting.pop() {
            match (&mut whole, works.get(&key).filter(|_| !seen.contains(&key))) {
                (Ok(whole), Some(Ok(work))) => {
                    whole.absorb(work.draft.clone());
                    waiting.extend(work.nested.iter().cloned());
                }
                (Ok(_), Some(Err(reason))) if key == api.key() => whole = Err(reason.clone()),
                (Ok(_), Some(Err(reason))) => {
                    whole = Err(format!(
                        "It composes {}, which cannot move yet. {reason}",
                        key.1
                    ))
                }
                _ => {}
            }
            seen.push(key);
        }
        if whole.is_ok() {
            claims::report_those_left(&migration, api, findings);
        }
        if works[&api.key()]
            .as_ref()
            .is_ok_and(|work| work.draft.edits.is_empty())
        {
            continue;
        }
        let definition = api.definitions[0];
        let message = format!(
            "{} of `{}` is cluster-scoped, and has no complete namespaced twin.",
            api.kind, api.group
        );
        findings.push(definition.finding(
            RULE,
            Severity::Warning,
            &definition.root,
            &message,
            fix(whole, Safety::Unsafe),
        ));
    }
    for object in
        composition::all(context.repository).filter(|it| migration.apis.definition_is_absent(it))
    {
        let (group, kind) = composition::composite_type(object);
        let reason = format!(
            "The definition of {kind} of `{group}` is not in this repository. Bring it in, or migrate both where it is."
        );
        let message = format!("{} may compose cluster-scoped resources.", object.address());
        findings.push(object.finding(
            RULE,
            Severity::Warning,
            &object.get("spec.compositeTypeRef"),
            &message,
            Fix::Blocked(reason),
        ));
    }
    provider_configs::check(&migration, findings);
    warnings::check(&migration, findings);
}

impl Migration<'_> {
    /// Whatever is still missing, so that half-finished work is completed.
    fn work(&self, api: &Api) -> Refusable<Work> {
        consent()?;
        let (repository, mut work, mut twins) = (
            self.context.repository,
            Work::default(),
            Vec::<Object>::new(),
        );
        self.apis.can_move(api)?;
        for old in api.definitions.iter().chain(&api.compositions) {
            repository.unpatched(old, &["spec"], "its twin would not get the same patch")?;
        }
        for old in &api.definitions {
            work.draft.edits.extend(definition::with_switch(old)?);
            twins.extend(
                (!api.has_twin)
                    .then(|| definition::twin(api, old, &mut work.draft))
                    .transpose()?,
            );
        }
        for old in &api.compositions {
            let (converted, draft) = in_place::convert(self.context, old)
                .map_err(|why| format!("{} must be converted first. {why}", old.address()))?;
            work.draft.absorb(draft);
            let within = |why: String| format!("In {} ({}): {why}", old.address(), old.file.path);
            if !self.apis.has_twin_of(api, old) {
                twins
                    .push(new_composition::twin(self, api, &converted, &mut work).map_err(within)?);
            }
            let orphaned =
                old_composition::orphan(self, api, &converted, &mut work.draft).map_err(within)?;
            work.draft
                .edits
                .extend((orphaned.root.data() != old.root.data()).then(|| orphaned.written_back()));
        }
        for claim in self.apis.claims_without_twin(api) {
            if let Ok((twin, draft)) = claims::twin(self, api, claim) {
                twins.push(twin);
                work.draft.absorb(draft);
            }
        }
        work.draft.edits.extend(beside::write(
            repository,
            &api.new_kind.to_lowercase(),
            &twins,
        )?);
        if !work.draft.edits.is_empty() {
            work.draft.notes.insert(0, "Deploy in the order of the runbook (docs/adopt.md): the old objects on Crossplane 1.20, then Crossplane 2 and providers that have the namespaced groups, then the new files.".to_owned());
        }
        Ok(work)
    }
}
