//! Finds the actions that a change to a resource fires. An action can do anything, so a person must judge it.

use crate::model::{Directory, Model};
use crate::syntax::{Body, Expr, print};

/// What a plan does to a resource.
#[derive(Clone, Copy, PartialEq)]
pub enum Event {
    Update,
    /// A changed argument, which may or may not replace the resource.
    UpdateOrReplacement,
}

/// The actions that the event fires, as the end of a sentence.
pub fn fired(model: &Model, directory: &Directory, address: &str, event: Event) -> Option<String> {
    let mut fired = Vec::new();
    // An override file may hold triggers too.
    for declaration in directory.module.declarations(address) {
        let lifecycles = declaration.block.body.blocks_of("lifecycle");
        let actions: Vec<String> = lifecycles
            .flat_map(|lifecycle| triggers(&lifecycle.body))
            .filter(|trigger| trigger.fires_on(event))
            .flat_map(|trigger| trigger.action_names())
            .collect();
        if !actions.is_empty() {
            fired.push(format!(
                "`{}` ({})",
                actions.join("`, `"),
                model.cite(&declaration.place())
            ));
        }
    }
    (!fired.is_empty()).then(|| format!("fires {}", fired.join(" and ")))
}

/// The arguments of an `action_trigger` block.
struct Trigger<'m> {
    events: Option<&'m Expr>,
    condition: Option<&'m Expr>,
    actions: Option<&'m Expr>,
}

fn triggers(lifecycle: &Body) -> Vec<Trigger<'_>> {
    let mut triggers: Vec<_> = lifecycle
        .blocks_of("action_trigger")
        .map(|block| Trigger::read(|name| block.body.value(name)))
        .collect();
    // In JSON, the blocks read as an object or a list of objects.
    if let Some(value) = lifecycle.value("action_trigger") {
        triggers.extend(
            one_or_many(value)
                .iter()
                .map(|object| Trigger::read(|name| object.field(name))),
        );
    }
    triggers
}

impl<'m> Trigger<'m> {
    fn read(argument: impl Fn(&str) -> Option<&'m Expr>) -> Self {
        Self {
            events: argument("events"),
            condition: argument("condition"),
            actions: argument("actions"),
        }
    }

    fn fires_on(&self, event: Event) -> bool {
        if self.condition.and_then(Expr::as_bool) == Some(false) {
            return false;
        }
        let is_not_an_update = |name: &Expr| {
            ["_create", "_destroy"]
                .iter()
                .any(|end| word(name).ends_with(end))
        };
        event == Event::UpdateOrReplacement
            || !self
                .events
                .is_some_and(|all| one_or_many(all).iter().all(is_not_an_update))
    }

    fn action_names(&self) -> Vec<String> {
        self.actions
            .into_iter()
            .flat_map(one_or_many)
            .map(word)
            .collect()
    }
}

fn one_or_many(value: &Expr) -> &[Expr] {
    value.items().unwrap_or(std::slice::from_ref(value))
}

/// A keyword or an address, which JSON puts in quotes.
fn word(expr: &Expr) -> String {
    expr.as_str()
        .map_or_else(|| print::flat(expr), str::to_owned)
}
