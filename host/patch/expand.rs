//! Turns a rule's patch into a unit.

use std::sync::OnceLock;

use super::narrow::narrowed;
use super::unread::Unread;
use super::{Details, EditSet, Refusal, Splice, TELL_ITS_AUTHOR, sentences};
use crate::model::{Directory, DirectoryKind, Model, Place, Role};
use crate::report::Safety;
use crate::rules::Run;
use crate::rules::wit::results::{self, Edit, NewFile};
use crate::syntax::Span;
use crate::trust::{Trust, sanitize};
use crate::workspace::{Workspace, path};

/// How the names of new files may end, beside Terraform code.
const CREATABLE: [&str; 8] = [
    ".yaml", ".yml", ".md", ".k", "kcl.mod", ".tmpl", ".gotmpl", ".tpl",
];
const LONGEST_FAULT: usize = 2_000;

pub struct Expander<'a> {
    run: &'a Run,
    workspace: &'a Workspace,
    unread: OnceLock<Unread<'a>>,
}

/// A Kubernetes manifest is edited by key path, which keeps it JSON.
fn is_manifest(file: &crate::workspace::File) -> bool {
    Role::of(&file.path).is_none()
        && file
            .text()
            .is_ok_and(|text| text.contains("\"apiVersion\""))
}

/// A unit in the making.
pub(super) struct Draft<'a> {
    pub run: &'a Run,
    pub model: &'a Model,
    pub unit: EditSet,
    pub details: Details,
}

impl<'a> Expander<'a> {
    pub fn new(run: &'a Run, workspace: &'a Workspace) -> Self {
        Self {
            run,
            workspace,
            unread: OnceLock::new(),
        }
    }

    /// `number` is the caller's number for the finding that holds the patch.
    pub fn expand(
        &self,
        number: usize,
        finding: &results::Finding,
        component: usize,
        directory: &str,
        patch: &results::Patch,
    ) -> (Result<EditSet, Refusal>, Details) {
        let safety = match patch.safety {
            results::Safety::Safe => Safety::Safe,
            results::Safety::State => Safety::State,
            results::Safety::Unsafe => Safety::Unsafe,
        };
        let unit = EditSet {
            findings: vec![number],
            notes: patch.notes.clone(),
            ..EditSet::new(&finding.rule, safety, directory)
        };
        let mut draft = Draft::new(self.run, unit);
        let done = patch
            .edits
            .iter()
            .try_for_each(|edit| draft.edit(edit, component, directory))
            .and_then(|()| draft.weigh_trust(&patch.edits, component, directory))
            .and_then(|()| self.weigh_unread(component))
            .and_then(|()| draft.weigh_hidden_versions(directory))
            .and_then(|()| draft.writes_only_checked_out_files())
            .and_then(|()| self.within_scope(&draft.unit));
        // Even a patch that changes no state has an expectation: an empty plan.
        let entry_points = draft
            .model
            .get(directory)
            .map(|it| draft.model.entry_points(it))
            .unwrap_or_default();
        for root in entry_points
            .iter()
            .filter(|top| top.kind == DirectoryKind::Root)
        {
            draft.unit.plan(root.path());
        }
        let mut result = done.map(|()| draft.unit);
        if self.run.view.catalog.components[component].trust != Trust::BuiltIn {
            sanitize_texts(&mut result);
        }
        (result, draft.details)
    }

    fn weigh_unread(&self, component: usize) -> Result<(), Refusal> {
        if self.run.view.catalog.components[component]
            .interests
            .repository
            .is_none()
        {
            return Ok(());
        }
        self.unread
            .get_or_init(|| Unread::of(self.run))
            .hold(component)
    }

    fn within_scope(&self, unit: &EditSet) -> Result<(), Refusal> {
        match unit
            .directories
            .iter()
            .find(|directory| !self.workspace.covers(directory))
        {
            Some(outside) => Err(Refusal::new(format!(
                "It must also change {outside}, which is outside the paths given. Add that path, or run regraft on the whole repository."
            ))),
            None => Ok(()),
        }
    }
}

impl<'a> Draft<'a> {
    pub fn new(run: &'a Run, unit: EditSet) -> Self {
        Self {
            run,
            model: &run.view.model,
            unit,
            details: Details::default(),
        }
    }

    pub fn edit(&mut self, edit: &Edit, component: usize, directory: &str) -> Result<(), Refusal> {
        let (view, model) = (&self.run.view, self.model);
        let anywhere = view.catalog.components[component]
            .interests
            .repository
            .is_some();
        let own = |place: Place| match view
            .text(model, component, directory, &place.path)
            .and_then(|text| text.get(place.span.range()))
        {
            Some(old) => Ok((place, old.to_owned())),
            None => Err(faulty(&format!(
                "edits bytes of {} that it was not shown",
                place.path
            ))),
        };
        let file = match edit {
            Edit::Replace(results::Replacement { at, .. }) | Edit::Remove(at) => Some(&at.path),
            Edit::Create(file) => Some(&file.path),
            _ => None,
        };
        self.unit.directories.extend(
            file.filter(|_| anywhere)
                .map(|file| path::parent(file).to_owned()),
        );
        let code = || {
            self.model
                .get(directory)
                .ok_or_else(|| faulty("gave an intent for a directory with no Terraform code"))
        };
        match edit {
            Edit::Replace(replacement) => match own((&replacement.at).into())? {
                (Place { path, span }, old) if Role::of(&path).is_none() && old.contains('\n') => {
                    narrowed(&old, &replacement.text)
                        .into_iter()
                        .try_for_each(|(range, text)| {
                            let span = Span::new(span.start + range.start, span.start + range.end);
                            self.splice(
                                &Place {
                                    path: path.clone(),
                                    span,
                                },
                                Some(text.to_owned()),
                                false,
                            )
                        })
                }
                (place, _) => self.splice(&place, Some(replacement.text.clone()), false),
            },
            Edit::Remove(location) => self.splice(&own(location.into())?.0, None, false),
            Edit::Create(file) => self.create(
                file,
                if anywhere {
                    path::parent(&file.path)
                } else {
                    directory
                },
            ),
            Edit::Retype(retype) => self.retype(code()?, retype),
            Edit::Carry(carry) => self.carry(code()?, carry),
            Edit::Split(split) => self.split(code()?, split),
            Edit::RaiseEngine(raise) => self.raise_engine(code()?, raise),
            Edit::RequireProvider(floor) => self.require_provider(code()?, floor),
        }
    }

    fn create(&mut self, file: &NewFile, directory: &str) -> Result<(), Refusal> {
        let name = path::name(&file.path);
        let harmless = Role::of(name) == Some(Role::Code)
            || CREATABLE.iter().any(|ending| name.ends_with(ending));
        let tree = &self.model.tree;
        let hidden = file
            .path
            .split('/')
            .any(|part| part.is_empty() || part.starts_with('.') || part.contains(['\\', ':']))
            || tree.resolve(".", directory).as_deref() != Some(directory)
            || path::ancestors(directory).any(|above| tree.get(above).is_some())
            || tree
                .directly_in(directory)
                .any(|(_, neighbour)| neighbour.foreign);
        if !harmless || hidden || path::child(directory, name) != file.path {
            return Err(faulty(&format!(
                "creates {}, though it may create only code, YAML and Markdown in {directory}",
                file.path
            )));
        }
        if self.model.tree.get(&file.path).is_some() {
            return Err(Refusal::new(format!(
                "It would create {}, which exists. Rename that file.",
                file.path
            )));
        }
        self.unit
            .new_files
            .push((file.path.clone(), file.text.clone()));
        Ok(())
    }

    pub fn splice(
        &mut self,
        place: &Place,
        text: Option<String>,
        binds_sharers: bool,
    ) -> Result<(), Refusal> {
        let place = self.editable(place)?;
        self.unit.splices.push(Splice {
            place,
            text,
            binds_sharers,
        });
        Ok(())
    }

    /// The same place in the real file, if a patch may change that.
    pub fn editable(&mut self, place: &Place) -> Result<Place, Refusal> {
        self.editable_unless(place, place.path.ends_with(".json"))
    }

    /// The same for one string, which a patch can change in JSON too.
    pub fn editable_string(&mut self, place: &Place) -> Result<Place, Refusal> {
        self.editable_unless(place, false)
    }

    fn editable_unless(
        &mut self,
        place: &Place,
        needs_json_writer: bool,
    ) -> Result<Place, Refusal> {
        let Some(file) = self.model.tree.get(&place.path) else {
            return Err(faulty(&format!(
                "edits {}, which does not exist",
                place.path
            )));
        };
        let cause = match self.model.generator_of(&file.path) {
            Some(generated) => Some(format!("is {generated}; make the change in its source")),
            None if crate::workspace::is_installed(&file.path) => {
                Some("belongs to a remote module; use a release that has the change".to_owned())
            }
            None if file.foreign => Some("lies in a nested repository; run regraft there".to_owned()),
            None if file.ignored => Some(
                "is ignored by git, so a patch to it would be lost; commit it, or change whatever writes it".to_owned(),
            ),
            None if needs_json_writer && !is_manifest(file) => {
                Some("is JSON, a form that regraft does not edit; write that part as HCL".to_owned())
            }
            None => None,
        };
        if let Some(cause) = cause {
            let place = Place {
                path: place.path.clone(),
                span: Span::at(place.span.start),
            };
            return Err(Refusal::new(sentences(&format!(
                "it would have to change {}, which {cause}",
                file.path
            )))
            .at(&place, "this would have to change"));
        }
        let owner = path::ancestors(path::parent(&place.path))
            .find_map(|folder| self.model.get(folder))
            .filter(|_| Role::of(&place.path).is_some());
        self.unit.directories.extend(
            self.model
                .sharers(&file.path)
                .chain(owner)
                .map(|it| it.path().to_owned()),
        );
        Ok(Place {
            path: file.path.clone(),
            span: place.span,
        })
    }

    /// Fails unless all of a directory's code could be read.
    pub fn readable(&self, directory: &Directory) -> Result<(), Refusal> {
        match directory.module.fault() {
            Some((source, fault)) => {
                let blocked = Refusal::new(sentences(&format!(
                    "{} could affect it, but {fault}",
                    source.path
                )));
                Err(blocked.at(&source.place(Span::default()), "this file was not read"))
            }
            None => Ok(()),
        }
    }
}

/// The host's own sentences quote a rule's paths, addresses and ids.
fn sanitize_texts(result: &mut Result<EditSet, Refusal>) {
    let sentences = match result {
        Ok(unit) => &mut unit.notes[..],
        Err(blocked) => std::slice::from_mut(&mut blocked.reason),
    };
    sentences
        .iter_mut()
        .for_each(|text| *text = sanitize(text, usize::MAX));
}

/// The rule asked for something that it must not.
pub(super) fn faulty(what: &str) -> Refusal {
    Refusal::new(format!(
        "The rule {}. {TELL_ITS_AUTHOR}",
        sanitize(what, LONGEST_FAULT)
    ))
}
