//! Gathers the values that must not be published.

use std::sync::Arc;

use super::Analysis;
use crate::model::Role;
use crate::report::secrets::{Finder, Secrets};
use crate::workspace::path;

impl Analysis {
    /// Those of the base count too, since a rule can quote it.
    pub fn secrets(&self) -> Secrets {
        let arguments = self.catalog().components.iter().flat_map(|it| &it.description.sensitive_arguments);
        let mut finder = Finder::new(arguments.map(String::as_str));
        let tree = &self.workspace.tree;
        let earlier = self.base().into_iter().flat_map(|base| base.tree.iter());
        let earlier = earlier.filter(|(path, old)| tree.get(path).is_none_or(|file| !Arc::ptr_eq(file, old)));
        for (path, file) in tree.iter().chain(earlier) {
            let is_terraform = Role::of(path).is_some() || path.ends_with(".tfvars") || path.ends_with(".tfvars.json");
            if let Some(Ok(text)) = (is_terraform || path::is_yaml(path)).then(|| file.text()) {
                finder.read(path, text, is_terraform.then(|| file.body()).flatten());
            }
        }
        finder.finish()
    }
}
