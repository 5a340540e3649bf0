//! Answers what a rule asks about one address.

use super::inventory::expansion;
use super::wit::model as wire;
use crate::lift::{self, Identities, Instance};
use crate::model::{CallPath, Directory, Model};
use crate::syntax::{Expr, Kind, parse_expr, print};

pub fn lookup(
    model: &Model,
    identities: &Identities,
    directory: &Directory,
    address: &wire::Address,
) -> wire::Lookup {
    let instance = match find(model, directory, address) {
        Ok(instance) => instance,
        Err(missing) => return missing,
    };
    let Some(item) = instance.item else {
        return wire::Lookup::Undeclared;
    };
    let switched = item
        .block
        .body
        .block("lifecycle")
        .is_some_and(|it| it.body.value("enabled").is_some());
    let (module, name) = (&instance.path.end().module, item.address());
    let is_stub = module
        .refactoring()
        .stubs
        .iter()
        .any(|stub| stub.from.keyless() == name);
    if switched || is_stub || module.contested(&name).is_some() {
        return wire::Lookup::Unknown;
    }
    let repetition = item.value("count").or_else(|| item.value("for_each"));
    let key = |key: Expr| match key.as_str() {
        Some(text) => Some(wire::InstanceKey::Text(text.to_owned())),
        None => key.as_integer().map(wire::InstanceKey::Number),
    };
    let keys = repetition.and_then(|_| lift::instance_keys(model, identities, &instance));
    wire::Lookup::Declared(wire::Declaration {
        location: (&item.place()).into(),
        expansion: expansion(item),
        repetition: repetition.map(print::flat),
        keys: keys.and_then(|keys| keys.into_iter().map(key).collect()),
    })
}

pub fn evaluate(
    model: &Model,
    identities: &Identities,
    directory: Option<&Directory>,
    address: &wire::Address,
    sources: &[String],
) -> Vec<Expr> {
    let instance = directory.and_then(|directory| find(model, directory, address).ok());
    let value = |source: &String| {
        // A heredoc ends with a line break, which an argument's span leaves out.
        let expr = parse_expr(source, 0).or_else(|| parse_expr(&format!("{source}\n"), 0))?;
        Some(if expr.is_literal() {
            expr
        } else {
            lift::evaluate(model, identities, instance.as_ref()?, &expr)
        })
    };
    sources
        .iter()
        .map(|source| value(source).unwrap_or_else(|| Kind::Opaque(Vec::new()).into()))
        .collect()
}

fn find<'m>(
    model: &'m Model,
    top: &'m Directory,
    address: &wire::Address,
) -> Result<Instance<'m>, wire::Lookup> {
    let key = |key: &Option<wire::InstanceKey>| match key {
        Some(wire::InstanceKey::Text(text)) => Some(Expr::string(text)),
        Some(wire::InstanceKey::Number(number)) => Some(Expr::number(*number)),
        _ => None,
    };
    let calls = address
        .modules
        .iter()
        .map(|step| (format!("module.{}", step.name), key(&step.key)));
    let resource = address.resource.iter().map(|step| {
        (
            format!(
                "{}{}.{}",
                if step.data { "data." } else { "" },
                step.type_,
                step.name
            ),
            key(&step.key),
        )
    });
    let mut instance = Instance {
        path: CallPath::at(top),
        item: None,
        keys: Vec::new(),
    };
    for (name, key) in calls.chain(resource) {
        if let Some(call) = instance.item {
            instance.path = model
                .step_down(instance.path, call.block.label(0))
                .ok_or(wire::Lookup::Unknown)?;
        }
        let module = &instance.path.end().module;
        let missing = || {
            if module.fault().is_some() {
                wire::Lookup::Unknown
            } else {
                wire::Lookup::Undeclared
            }
        };
        instance.item = Some(module.get(&name).ok_or_else(missing)?);
        instance.keys.push(key);
    }
    Ok(instance)
}
