//! Traces a value through locals, variables and outputs to the resource arguments that use it.
//!
//! Those arguments are called *readers*. `dependents` and `deferred_data` use them to find the
//! resources that are affected when the value changes. Here, `triggers_replace` is a reader of
//! `a.b.id`:
//!
//! ```hcl
//! locals {
//!   id = a.b.id
//! }
//!
//! resource "terraform_data" "example" {
//!   triggers_replace = local.id
//! }
//! ```

use std::collections::HashSet;

use super::whole_values::selects_part_of_value;
use crate::model::{Caller, Directory, Model, Place, Reference, call_address};

/// The arguments whose purpose is to replace their resource whenever they change.
///
/// No component declares these, since they are not specific to a provider. They are a convention of
/// `terraform_data` and many providers, so they are recognized on every resource type.
const TRIGGERS: [&str; 3] = ["triggers", "triggers_replace", "keepers"];

/// The arguments and blocks whose values do not become part of an object.
const IGNORED_ARGUMENTS: [&str; 5] = [
    "depends_on",
    "lifecycle",
    "provisioner",
    "connection",
    "precondition",
];

/// An argument that uses a traced value, in a managed resource or in a call to an unreadable
/// module.
pub(super) struct Reader {
    pub place: Place,
    /// The address of the block that contains the argument.
    pub holder: String,
    /// The directory that declares that block.
    pub directory: String,
    /// Whether a change to the argument replaces its resource.
    pub is_trigger: bool,
    /// The address that the value comes from. `None` represents any data source in an unreadable
    /// module.
    pub source: Option<String>,
}

/// Which uses of a value a [`ValueFlow`] follows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tracking {
    /// Follows every use of the value or of a part of it.
    AnyPart,
    /// Follows only uses of the whole value, and stops where the code selects a part.
    WholeValue,
}

/// A search for the readers of some values, within one root.
pub(super) struct ValueFlow<'m> {
    model: &'m Model,
    root: &'m Directory,
    tracking: Tracking,
    followed: HashSet<FollowedValue<'m>>,
    readers: Vec<Reader>,
}

/// A value that has already been traced, recorded to avoid cycles and repeated work.
#[derive(PartialEq, Eq, Hash)]
struct FollowedValue<'m> {
    directory: &'m str,
    address: String,
    output: Option<String>,
}

impl<'m> ValueFlow<'m> {
    pub(super) fn new(model: &'m Model, root: &'m Directory, tracking: Tracking) -> Self {
        Self {
            model,
            root,
            tracking,
            followed: HashSet::new(),
            readers: Vec::new(),
        }
    }

    pub(super) fn into_readers(self) -> Vec<Reader> {
        self.readers
    }

    /// Follows the value of a data source.
    pub(super) fn follow_data_source(&mut self, directory: &'m Directory, address: &str) {
        self.follow_address(directory, address, None, address);
    }

    /// Follows the value of one reference in `directory`. `source` is where that value comes from.
    pub(super) fn follow_reference(
        &mut self,
        directory: &'m Directory,
        reference: &Reference,
        source: &str,
    ) {
        let argument = reference.argument.as_str();
        // A nested argument is a dotted path, such as `lifecycle.replace_triggered_by`.
        let outermost_argument = argument.split('.').next().unwrap_or_default();
        if IGNORED_ARGUMENTS.contains(&outermost_argument) {
            return;
        }
        if self.tracking == Tracking::WholeValue && selects_part_of_value(directory, reference) {
            return;
        }

        // The holder is the block that contains the reference: `local.x` gives `local` and `x`.
        let (kind, name) = reference.holder.split_once('.').unwrap_or_default();
        // The value is an input of a readable module, so continue from that module's variable.
        if kind == "module"
            && !matches!(argument, "count" | "for_each")
            && let Some(called) = self.model.callee(directory, name)
        {
            self.follow_address(called, &format!("var.{argument}"), None, source);
            return;
        }

        match kind {
            "local" | "data" => self.follow_address(directory, &reference.holder, None, source),
            "output" => self.follow_output(directory, name, source),
            // Variables, checks and blocks without an address do not affect any resource.
            "" | "var" | "check" => {}
            // A managed resource, a call to an unreadable module, or a call's `count` or
            // `for_each`.
            _ => self.readers.push(Reader {
                place: reference.place.clone(),
                holder: reference.holder.clone(),
                directory: directory.path().to_owned(),
                is_trigger: TRIGGERS.contains(&argument),
                source: Some(source.to_owned()),
            }),
        }
    }

    /// Records a call to an unreadable module as a reader, since it may contain deferred data
    /// sources.
    pub(super) fn add_unread_call(&mut self, caller: &Directory, reference: &Reference) {
        self.readers.push(Reader {
            place: reference.place.clone(),
            holder: reference.holder.clone(),
            directory: caller.path().to_owned(),
            is_trigger: false,
            source: None,
        });
    }

    /// Follows an output of a module into each of its callers within the root.
    fn follow_output(&mut self, module: &'m Directory, output: &str, source: &str) {
        let root_modules = self.model.with_callees(self.root);

        for Caller {
            path: caller_path,
            call,
        } in &module.callers
        {
            if let Some(caller) = root_modules
                .iter()
                .find(|directory| directory.path() == caller_path)
            {
                self.follow_address(caller, &call_address(call), Some(output), source);
            }
        }
    }

    /// Follows every reference to `address`, unless it has been traced already. For a module call,
    /// `output` restricts this to the references that may read that output.
    fn follow_address(
        &mut self,
        directory: &'m Directory,
        address: &str,
        output: Option<&str>,
        source: &str,
    ) {
        let value = FollowedValue {
            directory: directory.path(),
            address: address.to_owned(),
            output: output.map(str::to_owned),
        };
        if !self.followed.insert(value) {
            return;
        }

        for reference in directory.module.references_to(address) {
            // Skip `module.m.other`. A bare `module.m` has no members, and includes every output.
            if let Some(output) = output
                && let Some(read_output) = reference.members.first()
                && read_output != output
            {
                continue;
            }
            self.follow_reference(directory, reference, source);
        }
    }
}
