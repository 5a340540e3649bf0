//! `path.module` and `path.root`, which were absolute in 0.11 and are relative now.

use std::collections::BTreeMap;

use regraft_sdk::{DirectoryKind, Expr, ExpressionKind as Node};

use super::change::Change;
use super::changed_value::ID;
use super::module::{Member, Module, plain_names};

/// Functions that pass a path on, so that the result names the same file in either form.
const PASS_ON: [&str; 9] = [
    "coalesce",
    "concat",
    "element",
    "format",
    "formatlist",
    "join",
    "list",
    "lookup",
    "map",
];

/// What becomes of a path, from the least telling to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    /// It only names a file to read, which either form does.
    Opened,
    /// Its form may matter during a run, as to a command that changes directory.
    Used,
    /// It may reach a state.
    Stored,
}

pub fn check<'a>(module: &Module<'a>, changes: &mut Vec<Change<'a>>) {
    let names_a_path = || {
        module
            .values()
            .any(|(_, node)| node.expr.names().first() == Some(&"path"))
    };
    if module.recent || !names_a_path() {
        return;
    }
    let mut flow = Flow {
        module,
        fates: BTreeMap::new(),
    };
    for (member, node) in module
        .values()
        .filter(|(member, node)| node.parent.is_none() && member.top.name != "locals")
    {
        flow.follow(node.expr, fate_in(module, member));
    }
    let is_root = matches!(
        module.directory.kind(),
        DirectoryKind::Root | DirectoryKind::Example
    );
    for (member, node) in module.values().filter(|(_, node)| node.string.is_some()) {
        let Some(["path", name @ ("module" | "root")]) =
            plain_names(node.expr).as_deref().and_then(as_pair)
        else {
            continue;
        };
        let Some(fate) = flow
            .fates
            .get(&std::ptr::from_ref(node.expr))
            .filter(|fate| **fate > Fate::Opened)
        else {
            continue;
        };
        let at = member.place.source.bare(node.expr.span);
        let change = member.place.warning(
            ID,
            at,
            format!("`path.{name}` was absolute in 0.11, and now it is relative"),
        );
        // 0.11 reached a called module through a link in `.terraform/modules`, whose name is a hash.
        if *fate == Fate::Stored && name == "module" && !is_root {
            changes.push(change.manual(
                "No expression gives the old text, so whatever stores it is updated or replaced. \
                 Put that argument in `ignore_changes`, or accept the change: upgrade with `--unsafe`, and write `abspath(path.module)`.",
            ));
        } else if module.old {
            changes.push(change.wrapping(at, "abspath(", ")"));
        }
    }
}

fn as_pair<'n>(names: &[&'n str]) -> Option<[&'n str; 2]> {
    names.try_into().ok()
}

/// Whether an argument's value may reach a state.
pub fn is_stored(module: &Module, member: &Member) -> bool {
    fate_in(module, member) == Fate::Stored
}

fn fate_in(module: &Module, member: &Member) -> Fate {
    let argument = member.path.get(1).copied().unwrap_or(member.entry.name);
    let is_ignored = || {
        let mut lists = module.members.iter().filter(|other| {
            other.place.address == member.place.address
                && other.is(&["resource", "lifecycle"], "ignore_changes")
        });
        lists.any(|list| {
            let mut entries = list.text().split(['[', ']', ',', '"', ' ', '\n', '\r']);
            entries.any(|entry| [argument, "*", "all"].contains(&entry))
        })
    };
    match member.top.name {
        "resource" if ["provisioner", "connection"].contains(&argument) || is_ignored() => {
            Fate::Used
        }
        "resource" | "module" | "output" => Fate::Stored,
        _ => Fate::Used,
    }
}

/// Follows each argument back to the expressions that its text is made of.
struct Flow<'m, 'a> {
    module: &'m Module<'a>,
    fates: BTreeMap<*const Expr, Fate>,
}

impl Flow<'_, '_> {
    fn follow(&mut self, start: &Expr, fate: Fate) {
        let mut waiting = vec![(start, fate)];
        while let Some((expr, fate)) = waiting.pop() {
            if self
                .fates
                .get(&std::ptr::from_ref(expr))
                .is_some_and(|known| *known >= fate)
            {
                continue;
            }
            self.fates.insert(expr, fate);
            waiting.extend(
                definitions(self.module, expr)
                    .into_iter()
                    .map(|value| (value, fate)),
            );
            let inner = match &expr.kind {
                Node::Call(name) if name.starts_with("file") || name == "abspath" => Fate::Opened,
                Node::Call(name) if name == "basename" && ends_in_a_name(expr) => Fate::Opened,
                Node::Call(name) if name == "templatefile" => {
                    waiting.extend(
                        expr.children
                            .iter()
                            .skip(1)
                            .map(|variables| (variables, fate)),
                    );
                    Fate::Opened
                }
                Node::Call(name) if !PASS_ON.contains(&name.as_str()) => fate.max(Fate::Used),
                Node::Operation(_) => fate.max(Fate::Used),
                _ => fate,
            };
            waiting.extend(expr.children.iter().map(|child| (child, inner)));
        }
    }
}

fn ends_in_a_name(call: &Expr) -> bool {
    let last = call
        .children
        .first()
        .filter(|path| path.kind == Node::Template)
        .and_then(|path| path.children.last());
    last.and_then(Expr::text)
        .is_some_and(|text| text.trim_end_matches('/').contains('/'))
}

/// A local's value, or the arguments of a data source that an attribute of it repeats.
pub fn definitions<'a>(module: &Module<'a>, reference: &Expr) -> Vec<&'a Expr> {
    let (address, argument) = match reference.names()[..] {
        ["local", name] => {
            return module
                .declaration(&format!("local.{name}"))
                .map(|local| local.entry.value)
                .into_iter()
                .collect();
        }
        ["data", kind, name, attribute] => {
            let argument = match (kind, attribute) {
                ("template_file", "rendered") => vec!["template", "vars"],
                ("template_cloudinit_config", "rendered") => vec!["part"],
                ("null_data_source", "outputs") => vec!["inputs"],
                _ => vec![attribute],
            };
            (format!("data.{kind}.{name}"), argument)
        }
        _ => return Vec::new(),
    };
    let arguments = module
        .members
        .iter()
        .filter(|member| member.path.len() == 1 && member.place.address == address);
    arguments
        .filter(|member| argument.contains(&member.entry.name))
        .map(|member| member.entry.value)
        .collect()
}
