//! Follows a value through locals, variables and outputs, to the resources that take it.

use std::collections::HashSet;

use super::whole_values::picks_a_part;
use crate::model::{Caller, Directory, Model, Place, Reference, call_address};

/// The arguments that exist to replace their resource whenever they change.
///
/// No component declares them, since they belong to no provider. They are a convention that
/// `terraform_data` and many providers follow, so they count on every type, known or not.
const TRIGGERS: [&str; 3] = ["triggers", "triggers_replace", "keepers"];

/// The arguments and blocks whose values do not become part of an object.
const WITHOUT_EFFECT: [&str; 5] = [
    "depends_on",
    "lifecycle",
    "provisioner",
    "connection",
    "precondition",
];

/// An argument that a value reaches, in a managed resource or in a call that cannot be followed.
pub(super) struct Reader {
    pub place: Place,
    /// The address of the block that holds the argument.
    pub holder: String,
    /// The directory that declares that block.
    pub directory: String,
    /// Whether a change to the argument replaces its resource.
    pub is_trigger: bool,
    /// The address that the value comes from. `None` stands for any data source in a module that
    /// was not read.
    pub source: Option<String>,
}

/// How far a flow follows a value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tracking {
    AnyPart,
    /// Stops where the code picks a part of the value.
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

/// A value whose references were followed already.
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
        let outermost_argument = argument.split('.').next().unwrap_or_default();
        if WITHOUT_EFFECT.contains(&outermost_argument) {
            return;
        }
        if self.tracking == Tracking::WholeValue && picks_a_part(directory, reference) {
            return;
        }

        let (kind, name) = reference.holder.split_once('.').unwrap_or_default();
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
            "" | "var" | "check" => {}
            _ => self.readers.push(Reader {
                place: reference.place.clone(),
                holder: reference.holder.clone(),
                directory: directory.path().to_owned(),
                is_trigger: TRIGGERS.contains(&argument),
                source: Some(source.to_owned()),
            }),
        }
    }

    /// Records a reference in the call of a module that was not read, whose data sources may wait.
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
        let in_root = self.model.with_callees(self.root);

        for Caller {
            path: caller_path,
            call,
        } in &module.callers
        {
            if let Some(caller) = in_root
                .iter()
                .find(|directory| directory.path() == caller_path)
            {
                self.follow_address(caller, &call_address(call), Some(output), source);
            }
        }
    }

    /// Follows every reference to an address, once. `output` narrows a call to one of its outputs.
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
