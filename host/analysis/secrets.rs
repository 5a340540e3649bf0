//! Gathers the files in which the values that no report may show are looked for.

use std::collections::HashSet;
use std::sync::Arc;

use rayon::prelude::*;

use super::{Analysis, Checked};
use crate::model::{Model, Role, Target};
use crate::report::secrets::{Call, Format, Secrets, Source};
use crate::syntax::{self, Body};
use crate::workspace::{File, path};

impl Analysis {
    /// Those of the checkout. Those of the base count too, since a rule can quote it.
    pub fn secrets(&self) -> Secrets {
        self.secrets_in(&self.run.view.model)
    }

    /// The same for the tree that was checked, whose lines a patch may have changed.
    pub fn secrets_of(&self, checked: &Checked) -> Secrets {
        self.secrets_in(checked.model())
    }

    fn secrets_in(&self, shown: &Model) -> Secrets {
        let mut files: Vec<(&str, &Arc<File>)> = shown.tree.iter().collect();
        let mut calls: HashSet<_> = calls_in(shown).collect();
        for other in [&*self.run.view.model].into_iter().chain(self.base()) {
            if std::ptr::eq(other, shown) {
                continue;
            }
            let differs = |path, file| {
                shown
                    .tree
                    .get(path)
                    .is_none_or(|same| !Arc::ptr_eq(same, file))
            };
            files.extend(other.tree.iter().filter(|(path, file)| differs(path, file)));
            calls.extend(calls_in(other));
        }
        // A finding on the merge can quote what only the branch that it goes into has.
        if let Some(base) = &self.baseline.base
            && let Some(Ok(target)) = &base.target
        {
            let changed = target.tree.differences(&base.tree);
            files.extend(changed.filter_map(|path| Some((path, target.tree.get(path)?))));
        }

        let inputs: Vec<Input> = files
            .into_par_iter()
            .filter_map(|(path, file)| Input::read(path, file))
            .collect();
        let sources: Vec<Source> = inputs.iter().map(Input::source).collect();
        let calls: Vec<Call> = calls
            .into_iter()
            .map(|(caller, name, called)| Call {
                caller,
                name,
                called,
            })
            .collect();
        let from_schemas = shown
            .facts
            .schemas
            .iter()
            .flat_map(|schema| &schema.sensitive_arguments);
        Secrets::find(
            &sources,
            &calls,
            self.catalog()
                .sensitive_arguments()
                .chain(from_schemas)
                .map(String::as_str),
        )
    }
}

/// Each caller, the call's name, and the directory that it leads to.
fn calls_in(model: &Model) -> impl Iterator<Item = (&str, &str, &str)> {
    model.directories.values().flat_map(|caller| {
        caller
            .calls
            .iter()
            .filter_map(|(name, target)| match target {
                Target::Local(called) => Some((caller.path(), name.as_str(), called.as_str())),
                _ => None,
            })
    })
}

struct Input<'a> {
    path: &'a str,
    text: &'a str,
    format: Format,
    body: Option<&'a Body>,
    /// Code that only Terraform 0.11 can read.
    legacy_body: Option<Body>,
}

impl<'a> Input<'a> {
    fn read(path: &'a str, file: &'a File) -> Option<Self> {
        let format = match Role::of(path) {
            Some(Role::Code | Role::Override) => Format::Code,
            Some(Role::Values) => Format::Values,
            Some(Role::Lock) => return None,
            _ if path.ends_with(".tfvars") || path.ends_with(".tfvars.json") => Format::Values,
            _ if path.ends_with(".hcl") => Format::Settings,
            _ if path::is_yaml(path) => Format::Manifest,
            _ if path.ends_with(".json")
                && file.text().is_ok_and(|text| text.contains("apiVersion")) =>
            {
                Format::Manifest
            }
            _ => return None,
        };
        let text = file.text().ok()?;
        let is_hcl =
            format == Format::Code || (format != Format::Manifest && !path.ends_with(".json"));
        let body = is_hcl.then(|| file.body()).flatten();
        let is_legacy = format == Format::Code && body.is_none();
        let legacy_body = is_legacy
            .then(|| syntax::parse_legacy(text))
            .flatten()
            .map(|outline| syntax::body_of(&outline));
        Some(Self {
            path,
            text,
            format,
            body,
            legacy_body,
        })
    }

    fn source(&self) -> Source<'_> {
        let Self {
            path, text, format, ..
        } = *self;
        let scope = if format == Format::Code {
            path::parent(path)
        } else {
            path
        };
        Source {
            path,
            text,
            format,
            scope,
            body: self.body.or(self.legacy_body.as_ref()),
        }
    }
}
