//! Gives templates more patches. Those that get the same ones share a patch set.

use regraft_crossplane_shared::numbered;
use regraft_sdk::{Yaml, YamlEdit};

use crate::composition::Template;

pub struct NewSets {
    list: Yaml,
    /// Each set's name and its patches. Those that the input has already have none.
    sets: Vec<(String, Option<String>)>,
    pub edits: Vec<YamlEdit>,
}

impl NewSets {
    pub fn new(input: &Yaml) -> Self {
        let list = input.key("patchSets");
        Self {
            sets: list
                .items()
                .iter()
                .map(|set| (set.key("name").text().to_owned(), None))
                .collect(),
            list,
            edits: Vec::new(),
        }
    }

    fn named(&mut self, stem: &str, patches: &[String]) -> String {
        let patches = format!("[{}]", patches.join(", "));
        if let Some((name, _)) = self
            .sets
            .iter()
            .find(|(_, known)| known.as_ref() == Some(&patches))
        {
            return name.clone();
        }
        let (name, _) = self.add(stem, &patches);
        self.sets
            .last_mut()
            .into_iter()
            .for_each(|(_, known)| *known = Some(patches.clone()));
        name
    }

    /// Adds a set under a name that is free.
    pub fn add(&mut self, stem: &str, patches: &str) -> (String, Yaml) {
        let name = numbered(stem)
            .find(|name| self.sets.iter().all(|(taken, _)| taken != name))
            .unwrap_or_default();
        self.edits.push(self.list.append(format!(
            "{{name: {}, patches: {patches}}}",
            Yaml::quote(&name)
        )));
        self.sets.push((name.clone(), None));
        (name, self.list.item(self.sets.len() - 1))
    }

    /// They come last, so that they have the last word.
    pub fn give(&mut self, template: &Template, stem: &str, patches: &[String]) {
        let name = self.named(stem, patches);
        self.edits.push(template.node.key("patches").append(format!(
            "{{type: PatchSet, patchSetName: {}}}",
            Yaml::quote(&name)
        )));
    }
}

pub fn copy(from: &str, to: &str) -> String {
    format!(
        "{{type: FromCompositeFieldPath, fromFieldPath: {}, toFieldPath: {}}}",
        Yaml::quote(from),
        Yaml::quote(to)
    )
}

pub fn transformed(from: &str, to: &str, transform: &str) -> String {
    format!(
        "{}, transforms: [{transform}]}}",
        copy(from, to).trim_end_matches('}')
    )
}

/// Each pattern is a regular expression, with its result as YAML.
pub fn matching(patterns: &[(String, String)], fallback: &str) -> String {
    let patterns = patterns.iter().map(|(regexp, result)| {
        format!(
            "{{type: regexp, regexp: {}, result: {result}}}",
            Yaml::quote(regexp)
        )
    });
    format!(
        "{{type: match, match: {{patterns: [{}], fallbackTo: Value, fallbackValue: {fallback}}}}}",
        patterns.collect::<Vec<_>>().join(", ")
    )
}

/// Writes a fixed text, after a patch that replaced all around it.
pub fn constant(to: &str, text: &str) -> String {
    transformed(
        "kind",
        to,
        &matching(&[(".".to_owned(), Yaml::quote(text))], &Yaml::quote(text)),
    )
}
