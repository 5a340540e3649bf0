//! Finds the Terraform actions that a change to a resource triggers.
//!
//! An action can have arbitrary side effects, so each one is reported as a *concern*: a note that
//! makes the patch unsafe. For example, updating a resource with this block runs an action:
//!
//! ```hcl
//! lifecycle {
//!   action_trigger {
//!     events  = [after_update]
//!     actions = [action.aws_lambda_invoke.notify]
//!   }
//! }
//! ```

use super::value_flow::Reader;
use crate::model::{Directory, Model, TopLevelBlock};
use crate::syntax::{Body, Expr, print};

/// The kind of change that a plan makes to a resource.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Event {
    Update,
    /// A changed argument, which may or may not replace the resource.
    UpdateOrReplacement,
}

/// The arguments of an `action_trigger` block.
struct ActionTrigger<'m> {
    events: Option<&'m Expr>,
    condition: Option<&'m Expr>,
    actions: Option<&'m Expr>,
}

/// Returns a concern that lists the actions which `event` triggers on a resource, if there are any.
pub(super) fn describe_actions(
    model: &Model,
    directory: &Directory,
    address: &str,
    event: Event,
) -> Option<String> {
    let mut fired_actions = Vec::new();

    // Check every declaration, since an override file can add triggers too.
    for declaration in directory.module.declarations(address) {
        let actions = find_fired_actions(declaration, event);
        if !actions.is_empty() {
            let citation = model.format_place(&declaration.place());
            fired_actions.push(format!("`{}` ({citation})", actions.join("`, `")));
        }
    }
    if fired_actions.is_empty() {
        return None;
    }

    let verb = match event {
        Event::Update => "update",
        Event::UpdateOrReplacement => "change",
    };
    Some(format!(
        "The first plan may {verb} `{address}`, which fires {}. Check that it may run, \
         or give its trigger `condition = false` for the migration.",
        fired_actions.join(" and ")
    ))
}

/// Returns a concern for each reader that triggers actions when the value that it reads changes.
pub(super) fn describe_actions_of_readers(model: &Model, readers: &[Reader]) -> Vec<String> {
    let mut concerns = Vec::new();
    for reader in readers {
        let Some(directory) = model.get(&reader.directory) else {
            continue;
        };

        let event = Event::UpdateOrReplacement;
        if let Some(concern) = describe_actions(model, directory, &reader.holder, event) {
            concerns.push(concern);
        }
    }
    concerns
}

fn find_fired_actions(resource: TopLevelBlock, event: Event) -> Vec<String> {
    let mut names = Vec::new();
    for lifecycle in resource.block.body.blocks_of("lifecycle") {
        for trigger in read_triggers(&lifecycle.body) {
            if trigger.fires_on(event)
                && let Some(actions) = trigger.actions
            {
                names.extend(as_list(actions).iter().map(unquoted_text));
            }
        }
    }
    names
}

fn read_triggers(lifecycle: &Body) -> Vec<ActionTrigger<'_>> {
    let mut triggers = Vec::new();

    for block in lifecycle.blocks_of("action_trigger") {
        triggers.push(ActionTrigger::read(|name| block.body.value(name)));
    }

    // In JSON syntax, the blocks are parsed as an object or a list of objects.
    if let Some(value) = lifecycle.value("action_trigger") {
        for object in as_list(value) {
            triggers.push(ActionTrigger::read(|name| object.field(name)));
        }
    }

    triggers
}

impl<'m> ActionTrigger<'m> {
    fn read(argument: impl Fn(&str) -> Option<&'m Expr>) -> Self {
        Self {
            events: argument("events"),
            condition: argument("condition"),
            actions: argument("actions"),
        }
    }

    /// Returns whether `event` may fire the trigger. An unknown condition or event is assumed to.
    fn fires_on(&self, event: Event) -> bool {
        if self.condition.and_then(Expr::as_bool) == Some(false) {
            return false;
        }
        // A replacement also destroys and creates, so it can fire a trigger on any event.
        if event == Event::UpdateOrReplacement {
            return true;
        }

        match self.events {
            Some(events) => !as_list(events).iter().all(is_create_or_destroy),
            None => true,
        }
    }
}

fn is_create_or_destroy(event: &Expr) -> bool {
    let name = unquoted_text(event);
    // The events are `before_create`, `after_create` and so on.
    name.ends_with("_create") || name.ends_with("_destroy")
}

/// Returns the items of a list, or any other value as a one-element slice.
fn as_list(value: &Expr) -> &[Expr] {
    value.items().unwrap_or(std::slice::from_ref(value))
}

/// Returns the text of a keyword or an address, without the quotes that JSON puts around it.
fn unquoted_text(expr: &Expr) -> String {
    match expr.as_str() {
        Some(text) => text.to_owned(),
        None => print::flat(expr),
    }
}
