//! A provider family's component: its table, and the rule for its managed resources outside any composition.

use std::collections::BTreeSet;

use regraft_sdk::{
    Description, Directory, Edit, Finding, Fix, Interest, Outcome, RepositoryInterest, RuleInfo,
    Safety, Severity,
};

use crate::kinds::{self, Kinds};
use crate::object::Object;
use crate::policy::{self, Policies};
use crate::repository::Repository;
use crate::reshape::{self, COPY_SECRETS, SECRET};
use crate::{Draft, MANIFEST_FILES, NEW_SUFFIX, Refusable, beside, label_value};

/// In place of a composition's name, in the labels.
const NO_COMPOSITION: &str = "none";

pub struct Family {
    /// What follows `crossplane-` in the component's name.
    pub name: &'static str,
    /// How its cluster-scoped API groups end.
    pub domains: &'static [&'static str],
    pub table: &'static str,
}

/// Makes a [`Family`] the crate's export.
#[macro_export]
macro_rules! export_family {
    ($family:expr) => {
        pub struct ProviderFamily;

        regraft_sdk::export!(ProviderFamily);

        impl regraft_sdk::Component for ProviderFamily {
            fn describe() -> regraft_sdk::Description {
                $family.describe()
            }

            fn check(directory: &regraft_sdk::Directory, outcome: &mut regraft_sdk::Outcome) {
                $family.check(directory, outcome)
            }
        }
    };
}

impl Family {
    fn rule(&self) -> String {
        format!("crossplane-{}/cluster-scoped-resource", self.name)
    }

    pub fn describe(&self) -> Description {
        let old = self.domains.iter().map(|domain| format!("{domain}/"));
        let interest = RepositoryInterest {
            globs: MANIFEST_FILES.map(str::to_owned).to_vec(),
            markers: old.collect(),
            other_globs: ["**/Kustomization", kinds::OWN_TABLES]
                .map(str::to_owned)
                .to_vec(),
        };
        let page = include_str!("../cluster-scoped-resource.md").replace("DOMAIN", self.domains[0]);
        let rules = vec![RuleInfo::new(&self.rule(), &page)];
        Description {
            tables: vec![(kinds::TABLE.to_owned(), self.table.to_owned())],
            ..Description::new(
                &format!("crossplane-{}", self.name),
                vec![Interest::Repository(interest)],
                rules,
            )
        }
    }

    fn owns(&self, group: &str) -> bool {
        self.domains.iter().any(|domain| {
            group
                .strip_suffix(domain)
                .is_some_and(|it| it.is_empty() || it.ends_with('.'))
        })
    }

    pub fn check(&self, directory: &Directory, outcome: &mut Outcome) {
        if !crate::wants_namespaced() {
            return;
        }
        let mut repository = Repository::read(directory);
        let kinds = Kinds::load(&repository);
        repository.add_files_with(&[kinds::namespaced_name(self.domains[0])]);
        let key = |group: String, it: &Object| (group, it.kind(), it.name());
        let present: BTreeSet<_> = repository
            .objects
            .iter()
            .map(|it| key(it.group(), it))
            .collect();
        let is_left = |it: &&Object| {
            let has_twin = kinds
                .new_group(&it.group())
                .is_some_and(|new| present.contains(&key(new.to_owned(), it)));
            self.owns(&it.group()) && kinds::is_managed(&it.root) && !has_twin
        };
        let left: Vec<&Object> = repository.objects.iter().filter(is_left).collect();
        // The resources of one file often refer to each other, and share the new file.
        for objects in left.chunk_by(|one, other| one.file.path == other.file.path) {
            let fix = crate::fix(self.move_all(&repository, &kinds, objects), Safety::Unsafe);
            for object in objects {
                let message = format!(
                    "{} is cluster-scoped, and has no namespaced twin.",
                    object.address()
                );
                outcome.findings.push(object.finding(
                    &self.rule(),
                    Severity::Warning,
                    &object.root,
                    &message,
                    fix.clone(),
                ));
            }
        }
        for file in repository
            .files
            .iter()
            .filter(|file| file.fault.is_some() && file.is_template())
        {
            let group = |line: &str| {
                Some(
                    line.strip_prefix("apiVersion:")?
                        .trim()
                        .trim_matches('"')
                        .rsplit_once('/')?
                        .0
                        .to_owned(),
                )
            };
            for (range, group) in file
                .lines()
                .filter_map(|(range, line)| Some((range, group(line).filter(|it| self.owns(it))?)))
            {
                let reason = match kinds.new_group(&group) {
                    Some(new) => format!(
                        "It is in a template that cannot be read as YAML. Orphan it, and write its twin in `{new}`, by hand."
                    ),
                    None => kinds
                        .twin(&format!("{group}/"), "")
                        .err()
                        .unwrap_or_default(),
                };
                let message = format!("A resource of `{group}` is cluster-scoped.");
                outcome.findings.push(Finding::new(
                    &self.rule(),
                    Severity::Warning,
                    file.at(range),
                    message,
                    Fix::Blocked(reason),
                ));
            }
        }
    }

    fn move_all(
        &self,
        repository: &Repository,
        kinds: &Kinds,
        objects: &[&Object],
    ) -> Refusable<Draft> {
        crate::consent()?;
        let mut draft = Draft::default();
        let (old, new): (Vec<_>, Vec<_>) = objects
            .iter()
            .map(|it| self.move_one(repository, kinds, it, &mut draft))
            .collect::<Refusable<Vec<_>>>()?
            .into_iter()
            .unzip();
        draft.edits.extend(old);
        draft
            .edits
            .extend(beside::write(repository, self.name, &new)?);
        draft.note(format!(
            "Each new managed resource is in the namespace `{}` (`--set crossplane.namespace=NAME`), paused and observing. A comment gives the policies that it should end with.",
            crate::default_namespace()
        ));
        Ok(draft)
    }

    /// The edit to the old resource, and the new one.
    fn move_one(
        &self,
        repository: &Repository,
        kinds: &Kinds,
        object: &Object,
        draft: &mut Draft,
    ) -> Refusable<(Edit, Object)> {
        let (root, spec, name) = (&object.root, object.get("spec"), object.name());
        if let (Some(new_group), Err(why)) = (kinds.new_group(&object.group()), object.with(&[])) {
            return Err(format!(
                "{why} Orphan it first. Its twin is in `{new_group}`, with `managementPolicies` for `deletionPolicy`, and a `kind` in `providerConfigRef`."
            ));
        }
        let twin = kinds.twin_of(root)?;
        repository.unpatched(
            object,
            &["spec", "metadata.annotations"],
            "its twin would not get the same patch",
        )?;
        let last = Policies::in_effect(&spec).filter(|_| !name.is_empty()).ok_or_else(|| {
            format!(
                "The name or the policies of the object at {} are not written out. Write them out first.",
                object.cite(root)
            )
        })?;
        let labels = |side: u8, domain: &str| {
            let id = if object.is_templated(&object.get("metadata.name")) {
                name.clone()
            } else {
                label_value(&name)
            };
            let pair = reshape::pairing_labels(
                side,
                domain,
                NO_COMPOSITION,
                &object.kind().to_lowercase(),
            );
            let all = pair.into_iter().chain([(format!("{domain}/id"), id)]);
            all.map(|(key, value)| object.get("metadata.labels").key(&key).set_text(&value))
                .collect::<Vec<_>>()
        };
        let old = object.change(&[policy::orphan(&spec), labels(1, self.domains[0])].concat())?;
        let mut edits = reshape::forget_identity(root);
        edits.extend(twin.edits(kinds, root, "ClusterProviderConfig")?);
        edits.push(
            object
                .get("metadata.namespace")
                .set_text(&crate::default_namespace()),
        );
        edits.extend(labels(2, &kinds::namespaced_name(self.domains[0])));
        // The old resource owns its Secret, and no other may write it.
        let secret = object.get(SECRET);
        if secret.key("namespace").text() == crate::default_namespace()
            && secret.key("name").exists()
        {
            edits.push(
                secret
                    .key("name")
                    .set_text(&format!("{}{NEW_SUFFIX}", secret.key("name").text())),
            );
            draft.note(format!("A connection Secret that stays in its namespace gets `{NEW_SUFFIX}` in its name. Move its readers before you delete the old resource."));
        }
        if twin.reads_secrets(root) {
            draft.note(COPY_SECRETS);
        }
        Ok((
            old,
            object.with(&edits)?.remarking(&format!(
                "Once it is adopted, and the old one only observes: managementPolicies: {last}"
            )),
        ))
    }
}
