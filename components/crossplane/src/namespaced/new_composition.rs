//! The new composition: the old one's templates, under their names, for namespaced resources.

use regraft_crossplane_shared::field_path::FieldPath;
use regraft_crossplane_shared::kinds::Twin;
use regraft_crossplane_shared::object::{Object, group_of};
use regraft_crossplane_shared::reshape::{
    COPY_SECRETS, Moved, SECRET, forget_identity, pairing_labels,
};
use regraft_crossplane_shared::{Draft, NEW_SUFFIX, Refusable};
use regraft_sdk::{Version, Yaml, YamlEdit};

use super::api::Api;
use super::old_composition::{self, is_resource, labelled};
use super::patch_sets::{NewSets, constant, copy};
use super::paths::{self, COMPOSITE, label};
use super::rewrite::{self, Target};
use super::stages::{self, SWITCH};
use super::{Migration, Work, claims, last_step, sources};
use crate::EXTENSIONS;
use crate::composition::{self, End, Template, destination};
use crate::functions::PATCH_AND_TRANSFORM;
use crate::step_kind::StepKind;

const SET: &str = "migration-v2";
const COMPOSES_SECRETS: Version = Version::new(0, 10, 0);

type Rewritten = Vec<Option<Vec<YamlEdit>>>;

struct Twinning<'t> {
    migration: &'t Migration<'t>,
    api: &'t Api<'t>,
    old: &'t Object,
    work: &'t mut Work,
    edits: Vec<YamlEdit>,
}

pub fn twin(migration: &Migration, api: &Api, old: &Object, work: &mut Work) -> Refusable<Object> {
    let type_reference = old.get("spec.compositeTypeRef");
    let mut edits = forget_identity(&old.root);
    edits.push(
        old.get("metadata.name")
            .set_text(&format!("{}{NEW_SUFFIX}", old.name())),
    );
    edits.push(
        type_reference
            .key("apiVersion")
            .set_text(&api.new_api_version(type_reference.key("apiVersion").text())),
    );
    edits.push(type_reference.key("kind").set_text(&api.new_kind));
    edits.extend(
        [
            "writeConnectionSecretsToNamespace",
            "publishConnectionDetailsWithStoreConfigRef",
        ]
        .map(|key| old.get("spec").key(key).remove()),
    );
    let mut twinning = Twinning {
        migration,
        api,
        old,
        work,
        edits,
    };
    composition::inputs(old)
        .iter()
        .try_for_each(|input| twinning.input(input))?;
    let Twinning { mut edits, .. } = twinning;
    // Other functions read the composite by paths in their input too.
    let others = composition::steps(old)
        .filter(|step| StepKind::of(step) != StepKind::PatchAndTransform)
        .map(|step| step.key("input"));
    for node in others
        .flat_map(|input| input.descendants())
        .filter(|it| it.name() == "valueFromFieldPath")
    {
        let path = FieldPath::parse(node.text());
        edits.extend(
            Some(paths::of_composite(api, &path)?)
                .filter(|new| *new != path)
                .map(|new| node.set_text(&new.to_string())),
        );
    }
    let code = sources::twin(migration, api, old, &mut edits, work)?;
    edits.extend(last_step::for_new(
        migration,
        api,
        old,
        &code,
        &mut work.draft,
    )?);
    old.with(&edits)
}

impl<'t> Twinning<'t> {
    fn input(&mut self, input: &Yaml) -> Refusable<()> {
        let mut sets = NewSets::new(input);
        // For each patch set, what its users need of it, and the name of the set that has that.
        let mut variants: Vec<(Yaml, Rewritten, String)> = Vec::new();
        let mut removals = Vec::new();
        for template in composition::templates_of(input) {
            let within = |why: String| format!("The template `{}`: {why}", template.name());
            let target = self.template(&template, &mut sets).map_err(within)?;
            let rewritten = |patch: &Yaml| {
                rewrite::patch(self.api, &target, patch, composition::ends(patch)).map_err(within)
            };
            for patch in template.node.key("patches").items().iter().rev() {
                let Some(set) = composition::patch_set(input, patch) else {
                    removals.extend(rewrite::placed(&rewritten(patch)?, patch));
                    continue;
                };
                let name = set.key("name").text().to_owned();
                if name.starts_with(old_composition::SET) {
                    self.work.draft.note(format!("{} orphans already, so its old deletion policies cannot be read. At `Manage` its twin never deletes.", self.old.address()));
                    removals.push(patch.remove());
                    continue;
                }
                let needed: Rewritten = set
                    .key("patches")
                    .items()
                    .iter()
                    .map(rewritten)
                    .collect::<Refusable<_>>()?;
                let is_this = |other: &Yaml| other.key("name").text() == name;
                let known = variants
                    .iter()
                    .find(|(other, edits, _)| is_this(other) && *edits == needed)
                    .map(|(.., name)| name.clone());
                let used = known.unwrap_or_else(|| {
                    let (used, place) = match variants.iter().any(|(other, ..)| is_this(other)) {
                        true => sets.add(&name, &set.key("patches").data()),
                        false => (name.clone(), set.clone()),
                    };
                    removals.extend(
                        needed.iter().enumerate().rev().flat_map(|(at, it)| {
                            rewrite::placed(it, &place.key("patches").item(at))
                        }),
                    );
                    variants.push((set.clone(), needed, used.clone()));
                    used
                });
                self.edits
                    .extend((used != name).then(|| patch.key("patchSetName").set_text(&used)));
            }
        }
        for patch in input.get("environment.patches").items().iter().rev() {
            let is_inward = ["ToComposite", "FromEnvironment"]
                .iter()
                .any(|it| patch.key("type").text().contains(it));
            let ends = if is_inward {
                (End::Environment, End::Composite)
            } else {
                (End::Composite, End::Environment)
            };
            removals.extend(rewrite::placed(
                &rewrite::patch(self.api, &Target::Other, patch, ends)?,
                patch,
            ));
        }
        // A set that no template uses would keep its old paths.
        let is_unused = |set: &&Yaml| variants.iter().all(|(used, ..)| used.path != set.path);
        removals.extend(
            input
                .key("patchSets")
                .items()
                .iter()
                .rev()
                .filter(is_unused)
                .map(Yaml::remove),
        );
        // Additions go at the ends of their lists, so they come before anything that shifts an index.
        self.edits.extend(sets.edits.into_iter().chain(removals));
        Ok(())
    }

    fn template(&mut self, template: &Template, sets: &mut NewSets) -> Refusable<Target<'t>> {
        let (base, migration) = (template.base(), self.migration);
        let target = if !base.exists() {
            // It patches what an earlier step made.
            let earlier = composition::templates(self.old)
                .into_iter()
                .find(|it| it.name() == template.name() && it.base().exists());
            if let Some(patch) = template.inward().find(|it| {
                destination(it).to_string().ends_with("Policy")
                    || destination(it).is_under(stages::POLICIES)
            }) {
                return Err(format!(
                    "It patches `{}` of what another step made. Move that patch to that step first.",
                    destination(patch)
                ));
            }
            let twin = earlier.and_then(|it| migration.kinds.twin_of(&it.base()).ok());
            Target::Managed(twin.unwrap_or_default())
        } else if let Some(nested) = migration.apis.of(&base) {
            self.edits.extend(claims::reshape(nested, &base)?);
            sets.give(template, SET, &[copy(SWITCH, SWITCH)]);
            self.work.nested.push(nested.key());
            if template
                .node
                .key("connectionDetails")
                .data()
                .contains("FromConnectionSecretKey")
            {
                self.work.draft.note(format!("`{}` passes on the connection details of a composite, and a namespaced one has none. Read its Secret instead.", template.name()));
            }
            Target::Nested(nested)
        } else if group_of(&base) == EXTENSIONS && template.kind() == "Usage" {
            self.usage(&base)?;
            Target::Other
        } else if is_resource(template) {
            let twin = migration.kinds.twin_of(&base)?;
            self.managed(template, &twin, sets)?;
            Target::Managed(twin)
        } else {
            self.edits.push(
                base.key("apiVersion")
                    .set_text(&migration.kinds.twin_of(&base)?.api_version),
            );
            self.work.draft.note("A composed provider config is namespaced now. It serves only its own namespace, and reads its credentials there.");
            Target::Other
        };
        let details = template.node.key("connectionDetails").items();
        let checks = template.node.key("readinessChecks").items();
        for node in details
            .iter()
            .map(|it| it.key("fromFieldPath"))
            .chain(checks.iter().map(|it| it.key("fieldPath")))
            .filter(Yaml::exists)
        {
            let old = FieldPath::parse(node.text());
            if let Moved::To(new) | Moved::ToItem(new) = target.path(&old)? {
                self.edits
                    .extend((new != old).then(|| node.set_text(&new.to_string())));
            }
        }
        if !details.is_empty() {
            self.work.draft.absorb(
                migration
                    .context
                    .functions
                    .provide(&PATCH_AND_TRANSFORM, COMPOSES_SECRETS, self.old)?
                    .1,
            );
        }
        Ok(target)
    }

    fn managed(&mut self, template: &Template, twin: &Twin, sets: &mut NewSets) -> Refusable<()> {
        let (api, base, kinds) = (self.api, template.base(), &self.migration.kinds);
        let (config, config_kind) = (
            base.get("spec.providerConfigRef"),
            self.config_kind(template),
        );
        self.edits.extend(twin.edits(kinds, &base, config_kind)?);
        if !config.exists() && template.writing("spec.providerConfigRef").next().is_some() {
            self.edits
                .push(config.set(format!("{{name: default, kind: {config_kind}}}")));
        }
        let old_labels = pairing_labels(1, &api.group, "", "")
            .map(|(key, _)| base.get("metadata.labels").key(&key));
        let mut patches = labelled(
            template,
            pairing_labels(2, &api.new_group, &self.old.name(), &template.name()),
            &mut self.edits,
        );
        self.edits.extend(
            old_labels
                .iter()
                .filter(|it| it.is_written())
                .map(Yaml::remove),
        );
        let id = label(&format!("{}/id", api.new_group));
        patches.push(copy("metadata.name", &id));
        patches.extend(api.is_nested.then(|| copy(&label(COMPOSITE), &id)));
        if template
            .inward()
            .any(|patch| destination(patch).is("spec.providerConfigRef"))
        {
            patches.push(constant("spec.providerConfigRef.kind", config_kind));
        }
        patches.extend(stages::new_switch(template, &mut self.work.draft)?);
        sets.give(template, SET, &patches);
        note_secrets(template, twin, &mut self.work.draft);
        Ok(())
    }

    /// A config that the composition makes itself is namespaced. Any other is the like-for-like.
    fn config_kind(&self, template: &Template) -> &'static str {
        let family = self
            .migration
            .kinds
            .family(&group_of(&template.base()))
            .to_owned();
        let own = composition::templates(self.old)
            .into_iter()
            .filter(|it| !is_resource(it) && group_of(&it.base()) == family);
        let reads = |it: &Template, path: &str| {
            it.writing(path).last().map(|patch| {
                composition::sources(patch)
                    .iter()
                    .map(|it| FieldPath::parse(it.text()))
                    .collect::<Vec<_>>()
            })
        };
        let name = template.base().get("spec.providerConfigRef.name");
        let is_named = |config: &Template| match reads(template, "spec.providerConfigRef.name") {
            Some(sources) => Some(sources) == reads(config, "metadata.name"),
            None => name.exists() && name.text() == config.base().get("metadata.name").text(),
        };
        if own.into_iter().any(|config| is_named(&config)) {
            "ProviderConfig"
        } else {
            "ClusterProviderConfig"
        }
    }

    fn usage(&mut self, base: &Yaml) -> Refusable<()> {
        self.edits.push(
            base.key("apiVersion")
                .set_text("protection.crossplane.io/v1beta1"),
        );
        for end in ["spec.of", "spec.by"]
            .map(|keys| base.get(keys))
            .iter()
            .filter(|it| it.exists())
        {
            let (version, kind) = match self.migration.apis.of(end) {
                Some(api) => (
                    api.new_api_version(end.key("apiVersion").text()),
                    api.new_kind.clone(),
                ),
                None => (
                    self.migration.kinds.twin_of(end)?.api_version,
                    end.key("kind").text().to_owned(),
                ),
            };
            self.edits.extend([
                end.key("apiVersion").set_text(&version),
                end.key("kind").set_text(&kind),
            ]);
        }
        Ok(())
    }
}

fn note_secrets(template: &Template, twin: &Twin, draft: &mut Draft) {
    if twin.reads_secrets(&template.base())
        || template.inward().any(|patch| {
            twin.secrets
                .iter()
                .any(|it| destination(patch).is_within(it))
        })
    {
        draft.note(COPY_SECRETS);
    }
    if template.base().get(SECRET).exists() || template.writing(SECRET).next().is_some() {
        draft.note("Each resource now writes its connection Secret in the composite's namespace. If the old one has the same name there, rename the new one: only its owner may write a Secret.");
    }
}
