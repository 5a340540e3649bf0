//! What a change silences by editing `regraft.toml`.

use std::collections::{BTreeSet, HashMap};

use toml::{Table, Value};

use super::Analysis;
use super::findings::printable;
use crate::report::{Finding, Report, Severity, Silenced, Silencer};
use crate::workspace::{Baseline, CONFIG_FILE, Config, Tree};

/// These say what is true of the code, or what it is to become. They are named only if a new error goes with them.
const FACTS: [&str; 4] = ["engine", "to", "set", "schema"];
/// From the strictest.
const THRESHOLDS: [&str; 4] = ["note", "warning", "error", "never"];

/// An edit of `regraft.toml`.
pub struct Edit {
    keys: Vec<ChangedKey>,
    /// The same check without the edit.
    without: Option<Box<Analysis>>,
}

struct ChangedKey {
    name: String,
    /// How it lets more pass, if it does.
    loosening: Option<String>,
}

impl Analysis {
    /// Compares the configuration with the one in `earlier`, under which the base would be `baseline`.
    /// `flags` is absent if the run does not obey the edit, so that nothing is hidden yet.
    pub fn compare_configuration(
        &mut self,
        earlier: &Tree,
        baseline: &Baseline,
        flags: Option<Config>,
    ) {
        let keys = changed_keys(&table_of(earlier), &table_of(&self.workspace.tree));
        if keys.is_empty() {
            return;
        }
        let without = flags.and_then(|flags| {
            // The files that the earlier one names may be gone, and the rules that it loads are not vouched for now.
            let (rule, schema) = (self.config.rule.clone(), self.config.schema.clone());
            let config = Config {
                rule,
                schema,
                ..Config::of(earlier).unwrap_or_default().overlay(flags)
            };
            let without = Self::build(self.workspace.clone(), config, baseline.clone());
            without
                .inspect_err(|error| {
                    tracing::info!("the base's {CONFIG_FILE} cannot be used: {error:#}")
                })
                .ok()
        });
        self.edit = Some(Edit {
            keys,
            without: without.map(Box::new),
        });
    }

    /// The base may itself come from the edit. Then the file is compared with the default branch's.
    pub(super) fn compare_own_configuration(&mut self, flags: Config) {
        if flags.base.is_none() && self.config.base.is_some() {
            let default = Baseline::implied(&self.workspace);
            if let Some(base) = &default.base {
                let named = Config::of(&base.tree).ok().and_then(|config| config.base);
                if named != self.config.base {
                    let baseline = Baseline::find(&self.workspace, named.as_deref());
                    return self.compare_configuration(
                        &base.tree,
                        baseline.as_ref().unwrap_or(&default),
                        Some(flags),
                    );
                }
            }
        }
        let baseline = self.baseline.clone();
        if let Some(base) = &baseline.base {
            self.compare_configuration(&base.tree, &baseline, Some(flags));
        }
    }

    /// The findings that `report` lacks because of the edit, and the keys that let more pass.
    pub(super) fn silenced_by_configuration(&self, report: &Report) -> Vec<Silenced> {
        let Some(Edit { keys, without }) = &self.edit else {
            return Vec::new();
        };
        let shown: HashMap<&str, &Finding> = report
            .findings
            .iter()
            .map(|it| (it.fingerprint.as_str(), it))
            .collect();
        let is_shown = |hidden: &Finding| {
            shown
                .get(hidden.fingerprint.as_str())
                .is_some_and(|it| it.severity >= hidden.severity && it.new >= hidden.new)
        };
        let only_facts = keys.iter().all(|key| FACTS.contains(&key.name.as_str()));
        let matters =
            |hidden: &Finding| !only_facts || (hidden.new && hidden.severity == Severity::Error);
        let findings = without
            .iter()
            .flat_map(|without| without.check().report.findings);
        let hidden = findings.filter(|finding| !is_shown(finding) && matters(finding));
        let mut silenced: Vec<_> = hidden
            .map(|finding| Silenced::of(&finding, Silencer::Configuration))
            .collect();

        // If no key plainly lets more pass, any of them may be the cause.
        let is_unexplained = !silenced.is_empty() && keys.iter().all(|key| key.loosening.is_none());
        for key in keys {
            let Some(how) = key
                .loosening
                .as_deref()
                .or(is_unexplained.then_some("has changed"))
            else {
                continue;
            };
            silenced.push(Silenced {
                by: Silencer::Configuration,
                path: CONFIG_FILE.to_owned(),
                line: line_of(&self.workspace.tree, &key.name),
                message: printable(&format!("`{}` {how}", key.name)),
                rule: None,
                severity: None,
                fingerprint: None,
            });
        }
        silenced
    }
}

/// A file that is absent or broken sets nothing.
fn table_of(tree: &Tree) -> Table {
    tree.text(CONFIG_FILE)
        .and_then(|text| text.trim_start_matches('\u{feff}').parse().ok())
        .unwrap_or_default()
}

fn line_of(tree: &Tree, key: &str) -> usize {
    let sets_it = |line: &str| {
        line.split(['=', ']'])
            .next()
            .is_some_and(|name| name.trim_matches(['[', '"', ' ']) == key)
    };
    tree.text(CONFIG_FILE)
        .and_then(|text| text.lines().position(sets_it))
        .map_or(1, |index| index + 1)
}

fn changed_keys(before: &Table, now: &Table) -> Vec<ChangedKey> {
    let names: BTreeSet<&String> = before.keys().chain(now.keys()).collect();
    let changed = names
        .into_iter()
        .map(|name| (name, items(before.get(name)), items(now.get(name))));
    changed
        .filter(|(_, before, now)| before != now)
        .map(|(name, before, now)| ChangedKey {
            name: name.clone(),
            loosening: loosening(name, &before, &now),
        })
        .collect()
}

/// One value, or each of a list. A `[[rule]]` goes by where it comes from.
fn items(value: Option<&Value>) -> BTreeSet<String> {
    let item = |value: &Value| {
        let value = value
            .get("path")
            .or_else(|| value.get("url"))
            .unwrap_or(value);
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned)
    };
    match value {
        Some(Value::Array(values)) => values.iter().map(item).collect(),
        value => value.map(item).into_iter().collect(),
    }
}

fn loosening(key: &str, before: &BTreeSet<String>, now: &BTreeSet<String>) -> Option<String> {
    let listed = |items: &BTreeSet<String>| {
        items
            .iter()
            .map(|item| format!("`{item}`"))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let (gained, lost) = (now - before, before - now);
    let threshold = |value: &BTreeSet<String>| {
        THRESHOLDS
            .iter()
            .position(|threshold| *threshold == value.first().map_or("error", String::as_str))
    };
    match key {
        _ if FACTS.contains(&key) => None,
        "select" | "address" => (!now.is_empty() && (before.is_empty() || !lost.is_empty()))
            .then(|| format!("takes only {}", listed(now))),
        "fail-on" if threshold(now) <= threshold(before) => None,
        "fail-on" | "base" if now.is_empty() => Some(format!("is no longer {}", listed(before))),
        "fail-on" | "base" => Some(format!("is now {}", listed(now))),
        "rule" => (!lost.is_empty()).then(|| format!("loses {}", listed(&lost))),
        // Each other key lists what is left out, or taken for something else.
        _ => (!gained.is_empty()).then(|| format!("gains {}", listed(&gained))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_edit_that_lets_more_pass_is_a_loosening() {
        for (before, now, expected) in [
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
            let keys = changed_keys(&before.parse().unwrap(), &now.parse().unwrap());
            assert_eq!(keys[0].loosening.as_deref(), expected, "{before} to {now}");
        }
    }
}
