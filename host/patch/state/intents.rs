//! Parses the intents that change a resource address: `retype`, `carry` and `split`.
//!
//! An *intent* is a goal that a rule states and that the host turns into edits. Rules pass
//! addresses as strings, which are parsed once per finding, for use by both the patch and the
//! report.

use std::collections::BTreeMap;

use crate::model::Address;
use crate::patch::Refusal;
use crate::rules::wit::results::{self, Edit, Route};
use crate::syntax::{Expr, is_identifier, parse_expr};

/// The parsed address-changing intents of one patch, keyed by their index among its edits.
#[derive(Default)]
pub struct StateIntents(BTreeMap<usize, Result<StateIntent, Refusal>>);

pub(in crate::patch) enum StateIntent {
    Retype(Retype),
    Carry(Carry),
    Split(Split),
}

/// A request to change the type of a resource or data source in the checked directory.
pub(in crate::patch) struct Retype {
    pub resource: Address,
    pub new_type: String,
    pub route: Route,
}

/// A request to migrate state from an address that is no longer declared to one that is.
pub(in crate::patch) struct Carry {
    pub from: Address,
    pub to: Address,
    pub route: Route,
}

/// A request to import a part of a resource in the checked directory as a resource of another type.
pub(in crate::patch) struct Split {
    pub resource: Address,
    pub new_type: String,
    /// The import id of the part. In this expression, `self` refers to the original resource.
    pub id: Expr,
}

impl StateIntents {
    /// Parses the intents among a patch's edits. A malformed intent is stored as a refusal.
    pub fn parse(edits: &[Edit]) -> Self {
        let mut intents = BTreeMap::new();
        for (position, edit) in edits.iter().enumerate() {
            let parsed = match edit {
                Edit::Retype(intent) => parse_retype(intent),
                Edit::Carry(intent) => parse_carry(intent),
                Edit::Split(intent) => parse_split(intent),
                // Text edits and the intents that raise a version change no address.
                _ => continue,
            };
            intents.insert(position, parsed);
        }
        Self(intents)
    }

    /// Returns the addresses of the resources whose type is changed.
    pub fn retyped(&self) -> impl Iterator<Item = &Address> {
        self.0.values().filter_map(|intent| match intent {
            Ok(StateIntent::Retype(retype)) => Some(&retype.resource),
            // A `carry`, a `split`, or a malformed intent.
            _ => None,
        })
    }

    /// Returns the intent at index `position` of the edits. Panics if that edit is not a state
    /// intent.
    pub(in crate::patch) fn get(&self, position: usize) -> Result<&StateIntent, Refusal> {
        self.0[&position].as_ref().map_err(Refusal::clone)
    }
}

/// Builds the refusal for a `retype` with an invalid resource address or type.
pub(super) fn invalid_retype(resource: &str, new_type: &str) -> Refusal {
    // `rule_error` puts "The rule" before each of these messages.
    Refusal::rule_error(&format!(
        "retypes `{resource}` to `{new_type}`, which is not a resource and a type"
    ))
}

/// Builds the refusal for a `split` with an invalid resource address, type or id.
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

/// Parses an intent's address. Returns `None` if the address is inside a child module, or if
/// `new_type` is not a valid identifier.
fn parse_local_address(address: &str, new_type: &str) -> Option<Address> {
    let address = Address::parse(address)?;
    let is_valid = address.modules.is_empty() && is_identifier(new_type);
    is_valid.then_some(address)
}
