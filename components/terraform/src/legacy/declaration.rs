//! Declarations that 0.11 accepted, and later releases reject.

use regraft_sdk::{Directory, Expr};

use super::change::Change;
use super::module::{Member, Module, plain_names};
use super::source::{holds, is_identifier, span};

pub const ID: &str = "terraform/legacy-declaration";

const RESERVED: [&str; 9] = [
    "count",
    "depends_on",
    "for_each",
    "lifecycle",
    "locals",
    "provider",
    "providers",
    "source",
    "version",
];

pub fn check<'a>(module: &Module<'a>, changes: &mut Vec<Change<'a>>) {
    for member in &module.members {
        match (&member.path[..], member.entry.name) {
            ([], "resource" | "data" | "module" | "variable" | "output") => {
                changes.extend(name(member))
            }
            (["provider"], "alias") | (["resource" | "data"], "provider") => {
                changes.extend(computed_alias(member))
            }
            (["module"], "count") => changes.extend(count_as_input(module, member)),
            (["module"], "source") => changes.extend(local_source(member)),
            (["resource"], "provisioner") => changes.extend(destroy_provisioner(module, member)),
            (["resource"] | ["resource", "provisioner"], "connection") => {
                changes.extend(hostless(member))
            }
            _ => {}
        }
    }
}

fn name<'a>(member: &Member<'a>) -> Option<Change<'a>> {
    let (place, label) = (&member.place, member.entry.labels().last()?);
    let name = label.text()?;
    if member.entry.name == "variable" && RESERVED.contains(&name) {
        let message = format!("A variable can no longer be named `{name}`");
        let step = "Rename it here, in its uses, and wherever it is set: in calls, tfvars files and the environment.";
        return Some(place.error(ID, label.span, message).manual(step));
    }
    let step = match member.entry.name {
        "resource" | "module" => {
            "No `moved` block can name it. While still on 0.11, rename it and run `terraform state mv`."
        }
        _ => "Rename it, with all its uses.",
    };
    let message = format!("`{name}` is no longer a valid name");
    (!is_identifier(name)).then(|| place.error(ID, label.span, message).manual(step))
}

fn computed_alias<'a>(member: &Member<'a>) -> Option<Change<'a>> {
    let (source, value) = (member.place.source, member.entry.value);
    (source.is_string(value.span) && value.text().is_none()).then(|| {
        member.place.error(ID, value.span, "A provider's alias cannot be interpolated").manual(
            "0.11 took this text as it stands. Choose a fixed alias, and use it in the provider block and in each \
             `provider` argument. If the state holds the old one, make that change while still on 0.11.",
        )
    })
}

fn count_as_input<'a>(module: &Module<'a>, member: &Member<'a>) -> Option<Change<'a>> {
    let (place, value) = (&member.place, member.entry.value.span);
    let declares = |called: Directory| {
        called
            .find(&["variable"], None)
            .iter()
            .any(|it| it.label(0) == "count")
    };
    let suspect = match module.directory.called(member.top.label(0)).map(declares) {
        Some(declared) => declared || module.old,
        None => module.old || place.source.interpolated(value).is_some(),
    };
    let message = "In 0.11 `count` was an input of the module, and now it repeats the whole module";
    let step = "If this was last applied with 0.11, use a module whose variable has another name, and set that.";
    suspect.then(|| place.warning(ID, value, message).manual(step))
}

/// Whatever was neither a URL nor a registry address was a path.
fn local_source<'a>(member: &Member<'a>) -> Option<Change<'a>> {
    let value = member.entry.value;
    let text = value.text().filter(|text| {
        !text.is_empty() && member.place.source.slice(value.span).starts_with('"')
    })?;
    let parts: Vec<&str> = text.split("//").next()?.split('/').collect();
    let other = text.contains([':', '@', '\\'])
        || parts[0].is_empty()
        || parts[0].contains('.')
        || parts.len() == 3;
    let start = value.span.start + 1;
    let message = "The path of a local module must start with `./` or `../`";
    (!other).then(|| {
        member
            .place
            .error(ID, value.span, message)
            .replacing(span(start, start), "./")
    })
}

fn destroy_provisioner<'a>(module: &Module<'a>, provisioner: &Member<'a>) -> Option<Change<'a>> {
    let source = provisioner.place.source;
    provisioner
        .get("when")
        .filter(|when| source.slice(when.value.span).trim_matches('"') == "destroy")?;
    let shared = provisioner
        .top
        .get(source, "connection")
        .map(|it| it.span());
    let inside = |expr: &Expr| {
        holds(provisioner.entry.span(), expr.span) || shared.is_some_and(|it| holds(it, expr.span))
    };
    let mut nodes = module
        .each_node()
        .filter(|(it, node)| std::ptr::eq(it.place.source, source) && inside(node.expr));
    let (at, address) = nodes.find_map(|(_, node)| {
        let address = plain_names(node.expr)?.join(".");
        module
            .declaration(&address)
            .map(|_| (node.expr.span, address))
    })?;
    Some(provisioner.place.error(ID, at, format!("A destroy provisioner can no longer use `{address}`")).manual(
        "It may use only `self`, `count.index` and `each.key`. Keep the value in an attribute and read it from `self`. \
         Adding it to `triggers` replaces the resource, and so runs this provisioner.",
    ))
}

fn hostless<'a>(connection: &Member<'a>) -> Option<Change<'a>> {
    let shared = connection.top.get(connection.place.source, "connection");
    let has_host = connection
        .get("host")
        .or_else(|| shared?.get(connection.place.source, "host"))
        .is_some();
    let step = "0.11 let the provider choose the address. Set `host`, for example to an attribute of `self`.";
    (!has_host).then(|| {
        connection
            .place
            .warning(ID, connection.entry.key.span, "A connection needs a `host`")
            .manual(step)
    })
}
