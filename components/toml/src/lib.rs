//! Runs a third party's TOML rule. It has no rules of its own: each file is loaded as one more copy of it.

use regraft_sdk::vocabulary::Table;
use regraft_sdk::{Component, Description, Directory, Outcome, definition, stop};

/// The host cuts a long reason short.
const MISTAKES_SHOWN: usize = 3;

pub struct Toml;

regraft_sdk::export!(Toml);

impl Component for Toml {
    fn describe() -> Description {
        table().describe()
    }

    fn check(directory: &Directory, outcome: &mut Outcome) {
        table().check(directory, outcome);
    }
}

fn table() -> Table {
    let text = definition().unwrap_or_else(|| stop("it only runs TOML rules. Name one of those"));
    Table::parse(&text).unwrap_or_else(|mistakes| {
        let mut lines: Vec<String> = mistakes
            .iter()
            .take(MISTAKES_SHOWN)
            .map(ToString::to_string)
            .collect();
        if mistakes.len() > MISTAKES_SHOWN {
            lines.push(format!("and {} more", mistakes.len() - MISTAKES_SHOWN));
        }
        stop(&lines.join(" | "))
    })
}
