//! Parses the addresses in the intents `retype`, `carry` and `split`, which a rule gives as text.
//!
//! This happens once for each finding. The patch and the report both use the result.

use std::collections::BTreeMap;

use crate::model::Address;
use crate::patch::Refusal;
use crate::rules::wit::results::{self, Edit, Route};
use crate::syntax::{Expr, is_identifier, parse_expr};

/// The intents of one patch that change an address, by their position among its edits.
#[derive(Default)]
pub struct StateIntents(BTreeMap<usize, Result<StateIntent, Refusal>>);

pub(in crate::patch) enum StateIntent {
    Retype(Retype),
    Carry(Carry),
    Split(Split),
}

/// Gives a resource or a data source of the checked directory another type.
pub(in crate::patch) struct Retype {
    pub resource: Address,
    pub new_type: String,
    pub route: Route,
}

/// Takes the state from an address that is gone to one that the code declares.
pub(in crate::patch) struct Carry {
    pub from: Address,
    pub to: Address,
    pub route: Route,
}

/// Imports a part of a resource of the checked directory, under another type.
pub(in crate::patch) struct Split {
    pub resource: Address,
    pub new_type: String,
    /// The id of the part, in which `self` is the resource.
    pub id: Expr,
}

impl StateIntents {
    /// Parses the intents among a patch's edits. One that is malformed becomes a refusal.
    pub fn parse(edits: &[Edit]) -> Self {
        let mut intents = BTreeMap::new();
        for (position, edit) in edits.iter().enumerate() {
            let parsed = match edit {
                Edit::Retype(intent) => parse_retype(intent),
                Edit::Carry(intent) => parse_carry(intent),
                Edit::Split(intent) => parse_split(intent),
                _ => continue,
            };
            intents.insert(position, parsed);
        }
        Self(intents)
    }

    /// Lists the resources that get another type.
    pub fn retyped(&self) -> impl Iterator<Item = &Address> {
        self.0.values().filter_map(|intent| match intent {
            Ok(StateIntent::Retype(retype)) => Some(&retype.resource),
            _ => None,
        })
    }

    /// Returns the intent at a position of the edits that were parsed.
    pub(in crate::patch) fn get(&self, position: usize) -> Result<&StateIntent, Refusal> {
        self.0[&position].as_ref().map_err(Refusal::clone)
    }
}

/// Refuses a retype that names no resource or no type.
pub(super) fn invalid_retype(resource: &str, new_type: &str) -> Refusal {
    Refusal::rule_error(&format!(
        "retypes `{resource}` to `{new_type}`, which is not a resource and a type"
    ))
}

/// Refuses a split that lacks one of its parts.
pub(super) fn invalid_split(resource: &str) -> Refusal {
    Refusal::rule_error(&format!(
        "splits `{resource}` without a resource, a type and an id"
    ))
}

fn parse_retype(intent: &results::Retype) -> Result<StateIntent, Refusal> {
    let Some(resource) = parse_local_address(&intent.resource, &intent.new_type) else {
        return Err(invalid_retype(&intent.resource, &intent.new_type));
    };

    Ok(StateIntent::Retype(Retype {
        resource,
        new_type: intent.new_type.clone(),
        route: intent.route.clone(),
    }))
}

fn parse_carry(intent: &results::Carry) -> Result<StateIntent, Refusal> {
    let (Some(from), Some(to)) = (Address::parse(&intent.from), Address::parse(&intent.to)) else {
        return Err(Refusal::rule_error(&format!(
            "carries `{}` to `{}`, which are not both addresses",
            intent.from, intent.to
        )));
    };

    Ok(StateIntent::Carry(Carry {
        from,
        to,
        route: intent.route.clone(),
    }))
}

fn parse_split(intent: &results::Split) -> Result<StateIntent, Refusal> {
    let resource = parse_local_address(&intent.resource, &intent.new_type);
    let (Some(resource), Some(id)) = (resource, parse_expr(&intent.id, 0)) else {
        return Err(invalid_split(&intent.resource));
    };

    Ok(StateIntent::Split(Split {
        resource,
        new_type: intent.new_type.clone(),
        id,
    }))
}

/// Parses an intent's address. Returns `None` if it leads into a module, or if the type to give
/// it is no identifier.
fn parse_local_address(address: &str, new_type: &str) -> Option<Address> {
    let address = Address::parse(address)?;
    let is_valid = address.modules.is_empty() && is_identifier(new_type);
    is_valid.then_some(address)
}
