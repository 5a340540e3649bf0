//! Pairs each rule that `regraft rules` lists with its page in the source tree.
//!
//! A page may lie anywhere under `components` or `host`. It belongs to a rule if its file has the
//! rule's name, and its first line is the rule's summary.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::repo::Repo;

const SOURCE_FOLDERS: [&str; 2] = ["components", "host"];

/// The words that a component replaces in a shared page, each with what it stands for.
const PLACEHOLDERS: [Placeholder; 2] = [
    Placeholder {
        word: "PROVIDER",
        meaning: "the provider's name",
    },
    Placeholder {
        word: "DOMAIN",
        meaning: "the API domain of the provider family",
    },
];

pub struct Placeholder {
    pub word: &'static str,
    pub meaning: &'static str,
}

pub struct Catalog {
    /// In the order of `regraft rules`.
    pub rules: Vec<Rule>,
    /// In the order of each page's first rule.
    pub pages: Vec<Page>,
    /// In the order of `regraft rules`.
    pub upgrades: Vec<Upgrade>,
}

pub struct Upgrade {
    pub id: String,
    pub summary: String,
}

pub struct Rule {
    pub id: String,
    pub summary: String,
    /// An index into [`Catalog::pages`].
    pub page: usize,
}

#[derive(Clone)]
pub struct Page {
    pub path: PathBuf,
    /// The part of its rules' ids after the slash.
    pub name: String,
    pub text: String,
    pub rule_ids: Vec<String>,
}

impl Catalog {
    /// Lists the rules and finds their pages. Fails if a rule has none.
    pub fn load() -> Result<Self> {
        let candidates = read_markdown_files()?;
        let listing = Repo::new()?.regraft("rules")?;

        let mut catalog = Self {
            rules: Vec::new(),
            pages: Vec::new(),
            upgrades: parse_upgrades(&listing)?,
        };
        // The upgrades follow the rules, after a blank line.
        for line in listing.lines().take_while(|line| !line.is_empty()) {
            let (id, summary) = line.split_once(' ').context("a rule has no summary")?;
            let summary = summary.trim();
            catalog.add(id, summary, find_page(&candidates, id, summary)?);
        }

        ensure!(!catalog.rules.is_empty(), "`regraft rules` lists no rule");
        Ok(catalog)
    }

    fn add(&mut self, id: &str, summary: &str, page: &Page) {
        let known = self.pages.iter().position(|other| other.path == page.path);
        let index = known.unwrap_or(self.pages.len());
        if known.is_none() {
            self.pages.push(page.clone());
        }

        self.pages[index].rule_ids.push(id.to_owned());
        self.rules.push(Rule {
            id: id.to_owned(),
            summary: summary.to_owned(),
            page: index,
        });
    }
}

impl Page {
    /// Returns the rule that the example is about. A shared page must name it.
    pub fn example_rule(&self) -> Result<&str> {
        if let [id] = &self.rule_ids[..] {
            return Ok(id);
        }

        let unwrapped = self.text.replace('\n', " ");
        for id in &self.rule_ids {
            if unwrapped.contains(&format!("The example is for `{id}`")) {
                return Ok(id);
            }
        }
        bail!("a shared page must say \"The example is for `ID`\"")
    }

    /// Returns the placeholder in the summary, which only a shared page has.
    pub fn placeholder(&self) -> Option<&'static Placeholder> {
        PLACEHOLDERS
            .iter()
            .find(|placeholder| self.summary().contains(placeholder.word))
    }

    fn summary(&self) -> &str {
        self.text.lines().next().unwrap_or_default()
    }

    /// Returns whether some value of the page's placeholder gives this summary.
    fn can_expand_to(&self, summary: &str) -> bool {
        let Some(placeholder) = self.placeholder() else {
            return false;
        };
        let Some((start, end)) = self.summary().split_once(placeholder.word) else {
            return false;
        };
        summary.starts_with(start) && summary.ends_with(end)
    }
}

/// Reads the upgrades from the output of `regraft rules`.
fn parse_upgrades(listing: &str) -> Result<Vec<Upgrade>> {
    let (_, section) = listing
        .split_once("\nUpgrades, for --to:\n")
        .context("`regraft rules` lists no upgrades")?;

    let mut upgrades = Vec::new();
    for line in section.lines().take_while(|line| !line.is_empty()) {
        let (id, summary) = line.split_once(' ').context("an upgrade has no summary")?;
        upgrades.push(Upgrade {
            id: id.to_owned(),
            summary: summary.trim().to_owned(),
        });
    }
    Ok(upgrades)
}

/// Finds a rule's page. A page of its own wins over a shared one that fits too.
fn find_page<'a>(candidates: &'a [Page], id: &str, summary: &str) -> Result<&'a Page> {
    let (_, name) = id.split_once('/').context("a rule's id has no slash")?;

    let mut shared = None;
    for page in candidates.iter().filter(|page| page.name == name) {
        if page.summary() == summary {
            return Ok(page);
        }
        if page.can_expand_to(summary) {
            shared = Some(page);
        }
    }

    shared.with_context(|| {
        format!(
            "{id} has no page that is named after it and starts with \"{summary}\". If you \
             changed that line, run components/build.sh"
        )
    })
}

fn read_markdown_files() -> Result<Vec<Page>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));

    let mut pages = Vec::new();
    for folder in SOURCE_FOLDERS {
        for entry in ignore::Walk::new(root.join(folder)) {
            let entry = entry?;
            let file_name = entry.file_name().to_string_lossy();
            let Some(stem) = file_name.strip_suffix(".md") else {
                continue;
            };

            pages.push(Page {
                path: entry.path().strip_prefix(root)?.to_owned(),
                name: stem.replace('_', "-"),
                text: fs::read_to_string(entry.path())?,
                rule_ids: Vec::new(),
            });
        }
    }
    Ok(pages)
}
