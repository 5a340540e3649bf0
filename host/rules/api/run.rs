//! Implements the functions of `wit/rule.wit` that need no directory handle.
//!
//! The functions read settings and catalog data, parse and edit text, and record declarations.
//! `caller` is `None` while a component describes itself, so queries about the run then return
//! nothing.

use wasmtime::Result;

use super::convert::convert_all;
use super::expressions::flatten_with_scopes;
use crate::rules::wasm::{Guest, TRANSFER_LIMIT, stop};
use crate::rules::wit::hcl::{
    EditedHcl, FlatHcl, HclEdit, Refusal, ScopedExpression, WrittenAddress,
};
use crate::rules::wit::knowledge::{DataFile, ReplacementInfo, UpgradeInfo};
use crate::rules::wit::syntax::{YamlEdit, YamlNode};
use crate::rules::wit::{catalog, estate, hcl, host, knowledge, model, results, syntax};
use crate::syntax::edit::parse_value;
use crate::syntax::yaml;
use crate::trust::Trust;

impl host::Host for Guest {
    fn setting(&mut self, key: String) -> Result<Option<String>> {
        let Some(caller) = &self.caller else {
            return Ok(None);
        };
        if !caller.view.catalog[caller.component].may_read_setting(&key) {
            return Ok(None);
        }
        Ok(caller.view.settings.get(&key).cloned())
    }

    fn target(&mut self, name: String) -> Result<Option<model::Version>> {
        let Some(caller) = &self.caller else {
            return Ok(None);
        };
        let range = caller.view.model.facts.targets.get(&name);
        Ok(range.and_then(|range| range.lowest).map(Into::into))
    }

    fn pinned_releases(&mut self) -> Result<Vec<(model::Engine, model::Version)>> {
        let Some(caller) = &self.caller else {
            return Ok(Vec::new());
        };
        let releases = caller.view.model.pins().releases.iter();
        Ok(releases
            .map(|&(engine, version)| (engine.into(), version.into()))
            .collect())
    }

    fn successors(&mut self) -> Result<Vec<catalog::Successor>> {
        let Some(caller) = &self.caller else {
            return Ok(Vec::new());
        };
        Ok(caller.view.catalog.successors().cloned().collect())
    }

    fn replacement(&mut self, provider: String, kind: String) -> Result<Option<ReplacementInfo>> {
        let Some(caller) = &self.caller else {
            return Ok(None);
        };
        Ok(caller.view.catalog.replacement(&provider, &kind).cloned())
    }

    fn tables(&mut self, name: String) -> Result<Vec<String>> {
        let Some(caller) = &self.caller else {
            return Ok(Vec::new());
        };

        let mut texts = Vec::new();
        for (index, owner) in caller.view.catalog.iter() {
            for (table, text) in &owner.description.tables {
                if *table != name {
                    continue;
                }
                texts.push(text.clone());
                // The runtime marks the patches of this call unsafe, since they may rest on that
                // table.
                if owner.trust == Trust::Untrusted && index != caller.component {
                    self.untrusted_table_owner = Some(owner.description.name.clone());
                }
            }
        }
        Ok(texts)
    }

    fn parse_hcl(&mut self, text: String) -> Result<Result<FlatHcl, Refusal>> {
        Ok(super::hcl::parse(&text, self.query_limits()))
    }

    fn parse_expression(&mut self, source: String) -> Result<Option<ScopedExpression>> {
        if super::hcl::check_size(&source, &[], self.query_limits()).is_err() {
            return Ok(None);
        }
        Ok(parse_value(&source).map(|expr| flatten_with_scopes(&source, &expr)))
    }

    fn parse_address(&mut self, source: String) -> Result<Option<WrittenAddress>> {
        Ok(super::hcl::parse_address(&source, self.query_limits()))
    }

    fn edit_hcl(
        &mut self,
        text: String,
        edits: Vec<HclEdit>,
    ) -> Result<Result<EditedHcl, Refusal>> {
        Ok(super::hcl::edit(&text, edits, self.query_limits()))
    }

    fn parse_yaml(&mut self, text: String) -> Result<Result<Vec<Vec<YamlNode>>, String>> {
        if let Err(cause) = self.query_limits().check_yaml(&text, &[]) {
            return Ok(Err(cause));
        }
        Ok(yaml::parse(&text).map(|documents| documents.into_iter().map(convert_all).collect()))
    }

    fn edit_yaml(&mut self, text: String, edits: Vec<YamlEdit>) -> Result<Result<String, String>> {
        if let Err(cause) = self.query_limits().check_yaml(&text, &edits) {
            return Ok(Err(cause));
        }
        Ok(yaml::edit(&text, &convert_all(edits)))
    }

    fn definition(&mut self) -> Result<Option<String>> {
        Ok(self.data.files.first().map(|file| file.text.clone()))
    }

    fn data_files(&mut self) -> Result<Vec<DataFile>> {
        Ok(self.data.files.to_vec())
    }

    fn keep_compiled(&mut self, bytes: Vec<u8>) -> Result<()> {
        self.declared.compiled = bytes;
        Ok(())
    }

    fn compiled(&mut self) -> Result<Vec<u8>> {
        Ok(self.data.compiled.to_vec())
    }

    fn declare_upgrade(&mut self, upgrade: UpgradeInfo) -> Result<()> {
        self.count_declaration(&upgrade)?;
        self.declared.upgrades.push(upgrade);
        Ok(())
    }

    fn declare_constraint_rule(&mut self, id: String) -> Result<()> {
        self.count_declaration(&id)?;
        self.declared.constraint_rules.push(id);
        Ok(())
    }

    fn declare_replacements(&mut self, types: Vec<ReplacementInfo>) -> Result<()> {
        self.count_declaration(&types)?;
        self.declared.replacements.extend(types);
        Ok(())
    }

    fn log(&mut self, message: String) -> Result<()> {
        self.log.line(&message)
    }

    fn stop(&mut self, reason: String) -> Result<()> {
        Err(stop(reason))
    }
}

impl Guest {
    /// Adds a declaration to the running size total, and stops the call if that exceeds the limit.
    ///
    /// The host stores declarations, so the rule's memory limit does not cover them.
    fn count_declaration(&mut self, declaration: &impl serde::Serialize) -> Result<()> {
        self.declared.bytes += serde_json::to_vec(declaration)?.len();
        if self.declared.bytes > TRANSFER_LIMIT {
            let most = TRANSFER_LIMIT >> 20;
            return Err(stop(format!("it declared more than {most} MiB")));
        }
        Ok(())
    }
}

// These interfaces have only types.
impl syntax::Host for Guest {}
impl model::Host for Guest {}
impl catalog::Host for Guest {}
impl results::Host for Guest {}
impl hcl::Host for Guest {}
impl estate::Host for Guest {}
impl knowledge::Host for Guest {}
