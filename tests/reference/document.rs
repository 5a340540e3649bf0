//! Renders the rule reference: an index of the rules, the upgrades, and a section for each page.

use crate::pages::{Catalog, Page};

const INTRODUCTION: &str = "\
# Rules

<!-- Generated from the rules' pages by `UPDATE_EXPECT=1 cargo test --test reference`. -->

These are the built-in rules. `regraft explain ID` prints a rule's page in a terminal, and
`--select ID` and `--ignore ID` choose which rules run.

A test runs every example. Each block is a whole file, and **After** shows only the files that
change. An example may leave out arguments that a provider requires but the rule does not read.

| Rule | Finds |
|---|---|
";

const UPGRADES: &str = "
## Upgrades

With `--to`, a component's patches land together, under the id of its
[upgrade](commands.md#upgrades).

| Upgrade | Does |
|---|---|
";

pub fn render(catalog: &Catalog) -> String {
    let mut text = INTRODUCTION.to_owned();
    for rule in &catalog.rules {
        // GitHub drops the slash from a heading's anchor.
        let anchor = heading(&catalog.pages[rule.page]).replace('/', "");
        text += &format!("| [`{}`](#{anchor}) | {} |\n", rule.id, rule.summary);
    }

    text += UPGRADES;
    for upgrade in &catalog.upgrades {
        text += &format!("| `{}` | {} |\n", upgrade.id, upgrade.summary);
    }

    for page in &catalog.pages {
        text += &format!("\n## {}\n\n", heading(page));
        if page.rule_ids.len() > 1 {
            text += &list_rules(page);
        }
        text += &demote_headings(&page.text);
    }
    text
}

/// Returns the id of the page's rule, or for a shared page the name that its rules have in common.
fn heading(page: &Page) -> &str {
    match &page.rule_ids[..] {
        [id] => id,
        _ => &page.name,
    }
}

/// Names the rules that share a page, and says what its placeholder stands for.
fn list_rules(page: &Page) -> String {
    let mut text = format!("The page of `{}`.\n", page.rule_ids.join("`, `"));
    if let Some(placeholder) = page.placeholder() {
        text += &format!("{} stands for {}.\n", placeholder.word, placeholder.meaning);
    }
    text + "\n"
}

/// Puts each heading one level lower. A comment in a fenced block is no heading.
fn demote_headings(page: &str) -> String {
    let mut text = String::new();
    let mut is_fenced = false;
    for line in page.split_inclusive('\n') {
        if line.starts_with("```") {
            is_fenced = !is_fenced;
        }
        if !is_fenced && line.starts_with('#') {
            text += "#";
        }
        text += line;
    }
    text
}
