//! Determines which findings a change silences by editing `regraft.toml`.
//!
//! A pull request could otherwise pass by turning off the rule that it violates. The checkout is
//! checked a second time with the old configuration, and the findings that only that check reports
//! are listed as silenced. So is each *loosened* key: one whose new value makes the check less
//! strict.

use std::collections::{BTreeSet, HashMap};

use toml::{Table, Value};

use super::Analysis;
use crate::report::escape::printable;
use crate::report::{Finding, Report, Severity, Silenced, Silencer};
use crate::rules::Sandbox;
use crate::syntax::without_bom;
use crate::workspace::{Baseline, CONFIG_FILE, Config, Tree};

/// The keys that describe the code or its upgrade target, and do not filter findings.
///
/// An edit that changes only these keys is reported only if it hides a new error.
const FACT_KEYS: [&str; 4] = ["engine", "to", "set", "schema"];

/// The values of `fail-on`, from the strictest to the laxest.
const THRESHOLDS: [&str; 4] = ["note", "warning", "error", "never"];

/// An edit of `regraft.toml`.
pub(super) struct ConfigEdit {
    keys: Vec<ChangedKey>,
    /// The same analysis, configured as before the edit.
    without_edit: Option<Box<Analysis>>,
}

/// A top-level key of `regraft.toml` whose value the edit changes.
struct ChangedKey {
    name: String,
    /// How the new value makes the check less strict, as in "gains `aws`". `None` if it does not.
    loosening: Option<String>,
}

impl Analysis {
    /// Compares the configuration with the one in `base_tree`, and records any edit for the report.
    /// `baseline` is the base that the old configuration would select.
    ///
    /// `flags` is `None` if this run does not use the edited configuration. No finding can be
    /// hidden then, so the second check is skipped.
    pub fn compare_configuration(
        &mut self,
        base_tree: &Tree,
        baseline: &Baseline,
        flags: Option<Config>,
    ) {
        let keys = changed_keys(&read_table(base_tree), &read_table(&self.workspace.tree));
        if keys.is_empty() {
            return;
        }

        let without_edit =
            flags.and_then(|flags| self.analysis_without_edit(base_tree, baseline, flags));
        self.config_edit = Some(ConfigEdit { keys, without_edit });
    }

    /// Compares the configuration with the base's.
    ///
    /// The edit may itself set `base`. Then the file is compared with the default branch's.
    pub(super) fn detect_config_edit(&mut self, flags: Config) {
        let base_comes_from_file = flags.base.is_none() && self.config.base.is_some();
        if base_comes_from_file {
            let implied = Baseline::implied(&self.workspace);
            if let Some(default_branch) = &implied.base {
                let old_base = Config::from_tree(&default_branch.tree)
                    .unwrap_or_default()
                    .base;
                if old_base != self.config.base {
                    let old_baseline = Baseline::find(&self.workspace, old_base.as_deref());
                    let baseline = old_baseline.as_ref().unwrap_or(&implied);
                    self.compare_configuration(&default_branch.tree, baseline, Some(flags));
                    return;
                }
            }
        }

        let baseline = self.baseline.clone();
        if let Some(base) = &baseline.base {
            self.compare_configuration(&base.tree, &baseline, Some(flags));
        }
    }

    /// Prepares an analysis of the checkout under the configuration in `base_tree`.
    fn analysis_without_edit(
        &self,
        base_tree: &Tree,
        baseline: &Baseline,
        flags: Config,
    ) -> Option<Box<Self>> {
        let mut config = Config::from_tree(base_tree)
            .unwrap_or_default()
            .overlay(flags);
        // Keep the current rules and schemas. The files that the old configuration names may have
        // been deleted, and its rules are no longer trusted.
        config.rule = self.config.rule.clone();
        config.schema = self.config.schema.clone();

        let workspace = self.workspace.clone();
        let loaded = Sandbox::load(&config.rule, Some(&workspace.top))
            .and_then(|sandbox| Self::load(sandbox.into(), workspace, config, baseline.clone()));
        match loaded {
            Ok(analysis) => Some(Box::new(analysis)),
            Err(error) => {
                tracing::info!("the base's {CONFIG_FILE} cannot be used: {error:#}");
                None
            }
        }
    }

    /// Lists the findings that the edit hides from `report`, followed by the loosened keys.
    pub(super) fn silenced_by_config_edit(&self, report: &Report) -> Vec<Silenced> {
        let Some(edit) = &self.config_edit else {
            return Vec::new();
        };
        let mut silenced = edit.hidden_findings(report);

        // If findings are hidden but no key is recognisably loosened, list every changed key as a
        // possible cause.
        let is_unexplained =
            !silenced.is_empty() && edit.keys.iter().all(|key| key.loosening.is_none());

        for key in &edit.keys {
            let how = match &key.loosening {
                Some(loosening) => loosening,
                None if is_unexplained => "has changed",
                None => continue,
            };
            silenced.push(Silenced {
                by: Silencer::Configuration,
                path: CONFIG_FILE.to_owned(),
                line: line_of_key(&self.workspace.tree, &key.name),
                // For example: "`ignore` gains `aws`", or "`engine` has changed".
                message: printable(&format!("`{}` {how}", key.name)),
                rule: None,
                severity: None,
                fingerprint: None,
            });
        }
        silenced
    }
}

impl ConfigEdit {
    /// Runs the check with the old configuration, and returns the findings that `report` omits,
    /// reports with a lower severity, or no longer marks as new.
    fn hidden_findings(&self, report: &Report) -> Vec<Silenced> {
        let Some(without_edit) = &self.without_edit else {
            return Vec::new();
        };

        let mut reported: HashMap<&str, &Finding> = HashMap::new();
        for finding in &report.findings {
            reported.insert(&finding.fingerprint, finding);
        }
        let edits_only_facts = self
            .keys
            .iter()
            .all(|key| FACT_KEYS.contains(&key.name.as_str()));

        let mut hidden = Vec::new();
        let findings = without_edit.check().report.findings;
        for finding in findings {
            // Not hidden: the report has it at the same or a higher severity, and as new if it was
            // new.
            if let Some(reported) = reported.get(finding.fingerprint.as_str())
                && reported.severity >= finding.severity
                && (reported.new || !finding.new)
            {
                continue;
            }

            let is_new_error = finding.new && finding.severity == Severity::Error;
            if is_new_error || !edits_only_facts {
                hidden.push(Silenced::from_finding(&finding, Silencer::Configuration));
            }
        }
        hidden
    }
}

/// Parses a tree's `regraft.toml`. Returns an empty table if the file is missing or invalid.
fn read_table(tree: &Tree) -> Table {
    let Some(text) = tree.text(CONFIG_FILE) else {
        return Table::new();
    };
    let text = without_bom(text);
    text.parse().unwrap_or_default()
}

/// Returns the number of the line that sets a key or opens its table, or 1 if there is none.
fn line_of_key(tree: &Tree, key: &str) -> usize {
    let text = tree.text(CONFIG_FILE).unwrap_or_default();
    for (index, line) in text.lines().enumerate() {
        // Extract `key` from `key = 1`, `"key" = 1`, `[key]` or `[[key]]`.
        let name = line.split(['=', ']']).next().unwrap_or_default();
        if name.trim_matches(['[', '"', ' ']) == key {
            return index + 1;
        }
    }
    1
}

/// Lists the top-level keys whose values differ between two configurations.
fn changed_keys(base: &Table, head: &Table) -> Vec<ChangedKey> {
    let names: BTreeSet<&String> = base.keys().chain(head.keys()).collect();

    let mut changed = Vec::new();
    for name in names {
        let old = values_of_key(base, name);
        let new = values_of_key(head, name);
        if old != new {
            changed.push(ChangedKey {
                name: name.clone(),
                loosening: describe_loosening(name, &old, &new),
            });
        }
    }
    changed
}

/// Returns a key's one value, or each value of its list, as text.
fn values_of_key(table: &Table, key: &str) -> BTreeSet<String> {
    match table.get(key) {
        Some(Value::Array(values)) => values.iter().map(value_as_text).collect(),
        Some(value) => BTreeSet::from([value_as_text(value)]),
        None => BTreeSet::new(),
    }
}

/// Converts a value to text. A `[[rule]]` table is identified by its path or its URL.
fn value_as_text(value: &Value) -> String {
    let value = value.get("path").or(value.get("url")).unwrap_or(value);
    match value.as_str() {
        Some(text) => text.to_owned(),
        None => value.to_string(),
    }
}

/// Describes how a key's new values make the check less strict. Returns `None` if they do not.
///
/// ```text
/// (unset)       ->  ignore = "a"         gains `a`
/// (unset)       ->  fail-on = "never"    is now `never`
/// select = "a"  ->  select = ["a", "b"]  None
/// ```
fn describe_loosening(key: &str, old: &BTreeSet<String>, new: &BTreeSet<String>) -> Option<String> {
    let gained = new - old;
    let lost = old - new;
    // An empty `select` or `address` selects everything, so adding a first value narrows it.
    let selects_less = !new.is_empty() && (old.is_empty() || !lost.is_empty());

    match key {
        _ if FACT_KEYS.contains(&key) => None,

        "select" | "address" if selects_less => Some(format!("takes only {}", quoted_list(new))),
        "select" | "address" => None,

        "fail-on" if laxness(new) <= laxness(old) => None,
        "fail-on" | "base" if new.is_empty() => Some(format!("is no longer {}", quoted_list(old))),
        "fail-on" | "base" => Some(format!("is now {}", quoted_list(new))),

        "rule" if lost.is_empty() => None,
        "rule" => Some(format!("loses {}", quoted_list(&lost))),

        // The other keys list things to skip or reclassify, so any added value loosens them.
        _ if gained.is_empty() => None,
        _ => Some(format!("gains {}", quoted_list(&gained))),
    }
}

/// Ranks a value of `fail-on`, where higher is less strict. An unset value counts as `error`.
fn laxness(fail_on: &BTreeSet<String>) -> Option<usize> {
    let value = fail_on.first().map_or("error", String::as_str);
    THRESHOLDS.iter().position(|threshold| *threshold == value)
}

fn quoted_list(values: &BTreeSet<String>) -> String {
    let quoted: Vec<_> = values.iter().map(|value| format!("`{value}`")).collect();
    quoted.join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_edit_that_lets_more_pass_is_a_loosening() {
        for (base, head, expected) in [
            ("", "ignore = 'a'", Some("gains `a`")),
            ("ignore = ['a', 'b']", "ignore = 'a'", None),
            ("", "select = 'a'", Some("takes only `a`")),
            ("select = 'a'", "select = ['a', 'b']", None),
            ("select = 'a'", "", None),
            ("", "fail-on = 'never'", Some("is now `never`")),
            ("", "fail-on = 'warning'", None),
            ("fail-on = 'warning'", "", Some("is no longer `warning`")),
            ("[[rule]]\npath = 'a.toml'", "", Some("loses `a.toml`")),
            ("", "engine = 'terraform@1.9.8'", None),
        ] {
            let keys = changed_keys(&base.parse().unwrap(), &head.parse().unwrap());
            assert_eq!(keys[0].loosening.as_deref(), expected, "{base} to {head}");
        }
    }
}
