//! Implements the `deployments`, `instances` and `module-calls` functions that rules call.
//!
//! A *deployment* is a root module, or a Terragrunt unit of one, that applies a directory's code.
//! Rules use these functions to find every instance of a resource across all states.

use super::inventory::{own_address, qualify_address};
use super::lookup::{constant_keys, is_uncertain};
use crate::lift::BlockInstance;
use crate::model::{CallPath, Directory, DirectoryKind, Module, TopLevelBlock};
use crate::rules::wasm::OpenDirectory;
use crate::rules::wit::estate::{Deployment, InstanceList, ModuleCall};
use crate::rules::wit::model::{Address, InstanceKey};

/// The maximum number of instances to list. A longer list is truncated and marked incomplete.
const MOST_INSTANCES: usize = 10_000;

/// The keys of one instance: one for each call on its path, and one for its block.
type Keys = Vec<Option<InstanceKey>>;

/// Lists each root that reaches the directory, or each Terragrunt unit of such a root.
pub(super) fn deployments(open: &OpenDirectory) -> Vec<Deployment> {
    let Some(directory) = open.code() else {
        return Vec::new();
    };

    let mut deployments = Vec::new();
    for root in open.model.entry_points(directory) {
        if root.kind != DirectoryKind::Root {
            continue;
        }
        let mut folders: Vec<&str> = root.units.iter().map(String::as_str).collect();
        // A root that no Terragrunt unit deploys is its own deployment.
        if folders.is_empty() {
            folders.push(root.path());
        }
        for folder in folders {
            let sign = open
                .model
                .weak_sign_of_several_states_in_deployment(root, folder);
            deployments.push(Deployment {
                id: folder.to_owned(),
                root: root.path().to_owned(),
                sign_of_more: sign.map(str::to_owned),
            });
        }
    }
    deployments
}

/// Lists the instances that a deployment has of one of the directory's resources or calls.
pub(super) fn instances(open: &OpenDirectory, deployment: &str, address: &str) -> InstanceList {
    let mut list = InstanceList {
        known: Vec::new(),
        is_complete: false,
    };
    let Some(directory) = open.code() else {
        return list;
    };
    let Some(root) = root_of(open, deployment) else {
        return list;
    };
    let (Some(item), Ok(paths)) = (
        declaration(directory, address),
        open.model.paths_to(directory),
    ) else {
        return list;
    };

    list.is_complete = true;
    for path in paths.iter().filter(|path| path.top.path() == root) {
        for keys in expand(open, path, item, &mut list.is_complete) {
            if list.known.len() == MOST_INSTANCES {
                list.is_complete = false;
                return list;
            }
            list.known.push(keyed_address(path, item, keys));
        }
    }
    list
}

/// Lists the calls of the directory, and of all that it calls.
pub(super) fn module_calls(open: &OpenDirectory) -> Vec<ModuleCall> {
    let Some(directory) = open.code() else {
        return Vec::new();
    };

    let mut calls = Vec::new();
    for path in open.model.paths_from(directory) {
        let module = &path.end().module;
        for item in module.declared("module") {
            calls.push(ModuleCall {
                address: qualify_address(&path, &own_address(item)),
                location: (&item.place()).into(),
                source: text_in_effect(module, item, "source"),
                version: text_in_effect(module, item, "version"),
            });
        }
    }
    calls
}

/// Returns a module call's argument after applying overrides, if it is a string literal.
fn text_in_effect(module: &Module, call: TopLevelBlock, argument: &str) -> Option<String> {
    let value = module.effective_value(&call.address(), argument);
    Some(value?.as_str()?.to_owned())
}

fn root_of(open: &OpenDirectory, id: &str) -> Option<String> {
    let deployment = deployments(open).into_iter().find(|own| own.id == id)?;
    Some(deployment.root)
}

fn declaration<'d>(directory: &'d Directory, address: &str) -> Option<TopLevelBlock<'d>> {
    let item = directory.module.get(address)?;
    matches!(item.block.kind.as_str(), "resource" | "data" | "module").then_some(item)
}

/// Computes the instance keys of a block, combined with those of every module call on `path`.
/// Clears `is_complete` if some are unknown.
///
/// ```text
/// module.a has for_each keys x and y, and its resource has count = 1
/// =>  ["x", 0], ["y", 0]
/// ```
fn expand(
    open: &OpenDirectory,
    path: &CallPath,
    item: TopLevelBlock,
    is_complete: &mut bool,
) -> Vec<Keys> {
    let mut key_lists: Vec<Keys> = vec![Vec::new()];
    let mut parent_path = CallPath::starting_at(path.top);
    // The directories start with the root, so skipping it pairs each call with the module it calls.
    for (name, called) in path.names().zip(path.directories().skip(1)) {
        let Some(call) = parent_path.end().module.call(name) else {
            *is_complete = false;
            return Vec::new();
        };
        key_lists = expand_level(open, &parent_path, call, key_lists, is_complete);
        parent_path = parent_path.with_call(name, called);
    }
    expand_level(open, &parent_path, item, key_lists, is_complete)
}

/// Extends the keys of each enclosing module instance in `outer` with each key of the block.
fn expand_level(
    open: &OpenDirectory,
    path: &CallPath,
    item: TopLevelBlock,
    outer: Vec<Keys>,
    is_complete: &mut bool,
) -> Vec<Keys> {
    let mut expanded = Vec::new();
    for keys in outer {
        let Some(own_keys) = keys_within(open, path, item, &keys) else {
            *is_complete = false;
            continue;
        };
        for key in own_keys {
            expanded.push([&keys[..], &[key]].concat());
        }
        if expanded.len() > MOST_INSTANCES {
            *is_complete = false;
            break;
        }
    }
    expanded
}

/// Returns the keys of a block in the instance of its module that `outer` names.
fn keys_within(
    open: &OpenDirectory,
    path: &CallPath,
    item: TopLevelBlock,
    outer: &Keys,
) -> Option<Keys> {
    if is_uncertain(&path.end().module, item) {
        return None;
    }
    if item.value("count").is_none() && item.value("for_each").is_none() {
        // The block has one instance, which has no key.
        return Some(vec![None]);
    }

    let instance = BlockInstance {
        path: path.clone(),
        item: Some(item),
        keys: outer
            .iter()
            .map(|key| key.as_ref().map(Into::into))
            .collect(),
    };
    Some(
        constant_keys(open, &instance)?
            .into_iter()
            .map(Some)
            .collect(),
    )
}

/// Builds the full address of one instance, such as `module.a["x"].aws_vpc.b[0]`.
fn keyed_address(path: &CallPath, item: TopLevelBlock, keys: Keys) -> Address {
    let mut address = qualify_address(path, &own_address(item));
    let mut keys = keys.into_iter();
    for step in &mut address.modules {
        step.key = keys.next().flatten();
    }
    if let Some(resource) = &mut address.resource {
        resource.key = keys.next().flatten();
    }
    address
}
