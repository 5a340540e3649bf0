//! Where a value that changes, and that is left to a person, may reach a state.

use std::collections::BTreeMap;

use regraft_sdk::{DirectoryKind, Expr};

use super::change::Change;
use super::changed_value::ID;
use super::module::{Member, Module};
use super::paths;

/// Gives each such finding the argument that takes its value. The host then makes the whole upgrade unsafe.
pub fn trace(module: &Module, changes: &mut [Change]) {
    let mut open = changes
        .iter_mut()
        .filter(|change| change.rule == ID && change.is_manual())
        .peekable();
    if !module.old || open.peek().is_none() {
        return;
    }
    let takers = takers(module);
    for change in open {
        let holds_it = |member: &Member, expr: &Expr| {
            member.place.source.path == change.source.path
                && expr.span.start <= change.span.start
                && change.span.end <= expr.span.end
        };
        let mut values = module
            .values()
            .filter(|(member, node)| node.parent.is_none() && holds_it(member, node.expr));
        if let Some(taker) = values.find_map(|(_, node)| takers.get(&std::ptr::from_ref(node.expr)))
        {
            change.stored_at = Some(taker.place.source.at(taker.entry.value.span));
        }
    }
}

/// By expression, an argument that stores it or hands it to another module.
fn takers<'m, 'a>(module: &'m Module<'a>) -> BTreeMap<*const Expr, &'m Member<'a>> {
    let is_root = matches!(
        module.directory.kind(),
        DirectoryKind::Root | DirectoryKind::Example
    );
    let mut takers = BTreeMap::new();
    for (member, node) in module.values().filter(|(_, node)| node.parent.is_none()) {
        // A root's output updates no object.
        if !paths::is_stored(module, member) || (is_root && member.top.name == "output") {
            continue;
        }
        let mut waiting = vec![node.expr];
        while let Some(expr) = waiting.pop() {
            if takers.contains_key(&std::ptr::from_ref(expr)) {
                continue;
            }
            takers.insert(std::ptr::from_ref(expr), member);
            waiting.extend(&expr.children);
            waiting.extend(paths::definitions(module, expr));
            waiting.extend(module.value_of(expr));
        }
    }
    takers
}
