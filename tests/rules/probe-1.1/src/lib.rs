//! A rule that makes one call of world 1.1, and reports the host's answer.
//!
//! The option `probe.call` holds the function's name and its arguments, parted by `|`. An argument
//! `repeat:3:ab` stands for `ababab`. The call is made in the directory `probe.in`, or at the top.

mod declarations;
mod questions;

use regraft_sdk::{
    Component, Description, Directory, Edit, Finding, Fix, Interest, Location, Outcome, Patch,
    Refusal, RuleInfo, SettingInfo, Severity, Version, setting,
};

const RULE: &str = "probe/answer";

pub struct Probe;

regraft_sdk::export!(Probe);

impl Component for Probe {
    fn describe() -> Description {
        declarations::declare_while_describing();

        let rules = vec![RuleInfo::new(RULE, "Reports what the host answers")];
        Description {
            settings: vec![
                option("probe.call", "The call to make"),
                option("probe.in", "The directory to make it in"),
            ],
            ..Description::new("probe", vec![Interest::Terraform], rules)
        }
    }

    fn check(directory: &Directory, outcome: &mut Outcome) {
        if directory.path() != setting("probe.in").as_deref().unwrap_or(".") {
            return;
        }
        let call = setting("probe.call").unwrap_or_default();
        let words: Vec<String> = call.split('|').map(expand).collect();
        let words: Vec<&str> = words.iter().map(String::as_str).collect();

        // An answer is the message of a finding, and edits are its patch.
        let no_fix = Fix::Manual("Nothing.".to_owned());
        let (message, fix) = match ask_for_edits(directory, &words) {
            Some(Ok(edits)) if edits.is_empty() => return,
            Some(Ok(edits)) => ("edits".to_owned(), Patch::new(edits).into()),
            Some(Err(refusal)) => (show_refusal(&refusal), no_fix),
            None => (format!("[{}]", questions::ask(directory, &words)), no_fix),
        };

        let start = Location::new(&directory.files()[0].path, 0..0);
        let finding = Finding::new(RULE, Severity::Warning, start, message, fix);
        outcome.findings.push(finding);
    }
}

/// Makes a call that gives edits. Returns `None` for any other.
fn ask_for_edits(directory: &Directory, call: &[&str]) -> Option<Result<Vec<Edit>, Refusal>> {
    Some(match *call {
        ["rename-argument", address, path, name] => directory.rename_argument(address, path, name),
        ["set-argument", address, path, value] => directory.set_argument(address, path, value),
        ["raise-module", name, release] => directory.raise_module(name, Version::parse(release)?),
        ["raise-to-target", name] => match regraft_sdk::target("network") {
            Some(release) => directory.raise_module(name, release),
            None => Ok(Vec::new()),
        },
        _ => return None,
    })
}

fn show_refusal(refusal: &Refusal) -> String {
    format!("{}: {}", case_name(&refusal.kind), refusal.cause)
}

/// Returns `Misfit` for `RefusalKind::Misfit`.
fn case_name(case: &impl std::fmt::Debug) -> String {
    let path = format!("{case:?}");
    path.rsplit("::").next().unwrap_or_default().to_owned()
}

fn expand(word: &str) -> String {
    match word.splitn(3, ':').collect::<Vec<_>>()[..] {
        ["repeat", times, piece] => piece.repeat(number(times)),
        _ => word.to_owned(),
    }
}

fn number(word: &str) -> usize {
    word.parse().expect("the argument should be a number")
}

fn option(key: &str, summary: &str) -> SettingInfo {
    SettingInfo {
        key: key.to_owned(),
        summary: summary.to_owned(),
        values: Vec::new(),
    }
}
