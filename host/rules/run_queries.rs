//! Answers what a rule asks about the run, and not about one directory.

use std::sync::Arc;

use wasmtime::Result;

use super::guest::Guest;
use super::log::Stopped;
use super::wit::{catalog, host, model as wire, results, syntax};
use super::{View, flatten};
use crate::syntax::yaml;
use crate::trust::Trust;

impl host::Host for Guest {
    fn setting(&mut self, key: String) -> Result<Option<String>> {
        let own = |(component, view): &&(usize, Arc<View>)| {
            view.catalog.components[*component].may_read_setting(&key)
        };
        Ok(self
            .context
            .as_ref()
            .filter(own)
            .and_then(|(_, view)| view.settings.get(&key).cloned()))
    }

    fn target(&mut self, name: String) -> Result<Option<wire::Version>> {
        let target = self
            .context
            .as_ref()
            .and_then(|(_, view)| view.model.facts.targets.get(&name)?.lowest);
        Ok(target.map(Into::into))
    }

    fn parse_yaml(&mut self, text: String) -> Result<Result<Vec<Vec<syntax::YamlNode>>, String>> {
        let flat = |nodes: Vec<yaml::Node>| nodes.into_iter().map(flatten::yaml_node).collect();
        Ok(self
            .query_limits()
            .yaml(&text, &[])
            .and_then(|()| yaml::parse(&text))
            .map(|documents| documents.into_iter().map(flat).collect()))
    }

    fn edit_yaml(
        &mut self,
        text: String,
        edits: Vec<syntax::YamlEdit>,
    ) -> Result<Result<String, String>> {
        let allowed = self.query_limits().yaml(&text, &edits);
        Ok(allowed.and_then(|()| {
            yaml::edit(
                &text,
                &edits
                    .into_iter()
                    .map(flatten::yaml_edit)
                    .collect::<Vec<_>>(),
            )
        }))
    }

    fn tables(&mut self, name: String) -> Result<Vec<String>> {
        let Some((asker, view)) = &self.context else {
            return Ok(Vec::new());
        };
        let mut texts = Vec::new();
        for (index, component) in view.catalog.components.iter().enumerate() {
            for (_, text) in component
                .description
                .tables
                .iter()
                .filter(|(own, _)| *own == name)
            {
                texts.push(text.clone());
                if component.trust == Trust::Untrusted && index != *asker {
                    self.untrusted_table_owner = Some(component.description.name.clone());
                }
            }
        }
        Ok(texts)
    }

    fn successors(&mut self) -> Result<Vec<catalog::Successor>> {
        Ok(self
            .context
            .iter()
            .flat_map(|(_, view)| view.catalog.successors())
            .cloned()
            .collect())
    }

    fn pinned_releases(&mut self) -> Result<Vec<(wire::Engine, wire::Version)>> {
        let releases = self
            .context
            .iter()
            .flat_map(|(_, view)| &view.model.pins().releases);
        Ok(releases
            .map(|&(engine, version)| (engine.into(), version.into()))
            .collect())
    }

    fn log(&mut self, message: String) -> Result<()> {
        self.log.line(&message)
    }

    fn stop(&mut self, reason: String) -> Result<()> {
        Err(Stopped::new(&reason).into())
    }

    fn definition(&mut self) -> Result<Option<String>> {
        Ok(self.definition.as_deref().map(str::to_owned))
    }
}

impl syntax::Host for Guest {}
impl wire::Host for Guest {}
impl catalog::Host for Guest {}
impl results::Host for Guest {}
