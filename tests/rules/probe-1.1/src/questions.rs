//! Makes the calls that give no patch, and writes each answer as a list on one line.

use regraft_sdk::{
    Directory, Hcl, HclChange, HclEdit, HclStep, ParsedExpr, ReplacementTrigger, compiled,
    data_files, edit_hcl, replacement, stop,
};

use crate::declarations::declare_while_checking;
use crate::{case_name, number, show_refusal};

pub fn ask(directory: &Directory, call: &[&str]) -> String {
    let items = match *call {
        ["overrides"] => overrides(directory),
        ["reads", address] => reads(directory, address),
        ["deployments"] => deployments(directory),
        ["instances", deployment, address] => instances(directory, deployment, address),
        ["count-instances", deployment, address] => {
            let list = directory.instances(deployment, address);
            vec![list.known.len().to_string(), completeness(list.is_complete)]
        }
        ["module-calls"] => module_calls(directory),
        ["parse-hcl", text, path] => members_at(text, path),
        ["parse-expression", source] => scopes(source),
        ["edit-hcl", text, path, value, times] => set_repeatedly(text, path, value, number(times)),
        ["replacement", provider, resource_type] => replaced_by(provider, resource_type),
        ["declare-late", resource_type] => {
            declare_while_checking(resource_type);
            let mut items = replaced_by("acme/acme", resource_type);
            items.push(String::from_utf8_lossy(&compiled()).into_owned());
            items
        }
        ["declare-often", resource_type, times] => {
            for _ in 0..number(times) {
                declare_while_checking(resource_type);
            }
            Vec::new()
        }
        ["data-files"] => data_files().into_iter().map(|file| file.path).collect(),
        _ => stop(&format!("it knows no call `{}`", call.join("|"))),
    };
    items.join("; ")
}

fn overrides(directory: &Directory) -> Vec<String> {
    let mut items = Vec::new();
    for block in directory.find_overrides() {
        let mut item = format!("{} {}", block.path, block.label(0));
        for attribute in &block.attributes {
            item += &format!(" {}={}", attribute.name, attribute.source);
        }
        items.push(item);
    }
    items
}

/// Writes each read as its file, the attributes before it in parentheses, and its steps.
fn reads(directory: &Directory, address: &str) -> Vec<String> {
    let mut items = Vec::new();
    for read in directory.reads(address) {
        let mut item = format!("{} ({})", read.location.path, read.through.join("."));
        for step in &read.steps {
            item += &step.source;
        }
        item += &format!(" {}", case_name(&read.context));
        if read.is_followed {
            item += " followed";
        }
        if read.is_mixed {
            item += " mixed";
        }
        if let Some(indirect) = read.indirect {
            item += &format!(" by {} {}", indirect.path, indirect.source);
        }
        items.push(item);
    }
    items.sort();
    items
}

fn deployments(directory: &Directory) -> Vec<String> {
    let mut items = Vec::new();
    for deployment in directory.deployments() {
        let mut item = format!("{} runs {}", deployment.id, deployment.root);
        if let Some(sign) = deployment.sign_of_more {
            item += &format!(", and {sign}");
        }
        items.push(item);
    }
    items
}

fn instances(directory: &Directory, deployment: &str, address: &str) -> Vec<String> {
    let list = directory.instances(deployment, address);
    let mut items: Vec<String> = list.known.iter().map(ToString::to_string).collect();
    items.push(completeness(list.is_complete));
    items
}

fn completeness(is_complete: bool) -> String {
    let word = if is_complete {
        "complete"
    } else {
        "incomplete"
    };
    word.to_owned()
}

fn module_calls(directory: &Directory) -> Vec<String> {
    let mut items = Vec::new();
    for call in directory.module_calls() {
        let source = call.source.as_deref().unwrap_or("-");
        let version = call.version.as_deref().unwrap_or("-");
        let file = call.location.path;
        items.push(format!("{file} {} {source} {version}", call.address));
    }
    items
}

/// Lists the values at a dotted path, and then the comments.
fn members_at(text: &str, path: &str) -> Vec<String> {
    let hcl = match Hcl::parse(text) {
        Ok(hcl) => hcl,
        Err(refusal) => return vec![show_refusal(&refusal)],
    };

    let names: Vec<&str> = path.split('.').collect();
    let members = hcl.top.members_at(&names);
    let mut items: Vec<String> = members.iter().map(|own| own.source.clone()).collect();
    for comment in &hcl.comments {
        items.push(text[comment.range()].to_owned());
    }
    items
}

/// Lists the names that each `for` binds to its values, and then the expression as an operand.
fn scopes(source: &str) -> Vec<String> {
    let Some(parsed) = ParsedExpr::parse(source) else {
        return Vec::new();
    };

    let mut items = Vec::new();
    for (_, binding) in &parsed.bindings {
        items.push(binding.value_name.clone());
    }
    items.push(parsed.operand());
    items
}

/// Gives the edited text, with a `/` for each line break.
fn set_repeatedly(text: &str, path: &str, value: &str, times: usize) -> Vec<String> {
    let names = path.split('.').map(|name| HclStep::Name(name.to_owned()));
    let edit = HclEdit {
        path: names.collect(),
        change: HclChange::Set(value.to_owned()),
    };

    match edit_hcl(text, &vec![edit; times]) {
        Ok(edited) => vec![edited.text.replace('\n', "/")],
        Err(refusal) => vec![show_refusal(&refusal)],
    }
}

fn replaced_by(provider: &str, resource_type: &str) -> Vec<String> {
    let Some(info) = replacement(provider, resource_type) else {
        return Vec::new();
    };

    let mut items = vec![info.release, case_name(&info.worth)];
    for argument in info.arguments {
        items.push(match argument.trigger {
            ReplacementTrigger::When(condition) => format!("{} if {condition}", argument.path),
            ReplacementTrigger::Always | ReplacementTrigger::Sometimes => argument.path,
        });
    }
    items
}
