//! What a lifted expression may turn out to be, judging by it and by the root's declarations that it names.

use std::collections::HashSet;

use super::types::Type;
use super::{Lifter, marker};
use crate::model::{Role, split_reference};
use crate::syntax::{Expr, Kind};

pub const IMPURE: [&str; 4] = ["timestamp", "plantimestamp", "uuid", "bcrypt"];

#[derive(Default)]
pub struct Traits {
    pub sensitive: bool,
    /// There is a sign that it can be null.
    pub nullable: bool,
    /// A function that it calls, and that gives a new result each time.
    pub impure: Option<String>,
}

pub fn impure_reason(function: &str) -> String {
    format!(
        "`{function}()` gives a new result each time; write the import by hand with the id from the state"
    )
}

impl Lifter<'_> {
    pub(super) fn traits(&self, expr: &Expr) -> Traits {
        let root = self.fold.root;
        let mut traits = Traits::default();
        let mut seen = HashSet::new();
        let mut open = vec![expr];
        while let Some(expr) = open.pop() {
            expr.kind().each_child(&mut |child| open.push(child));
            match expr.kind() {
                Kind::Null => traits.nullable = true,
                Kind::Call { name, .. } if IMPURE.contains(&name.as_str()) => {
                    traits.impure = Some(name.clone())
                }
                Kind::Call { name, .. } => {
                    traits.sensitive |= name == "sensitive" || name.contains("::");
                    traits.nullable |= [marker::OPTIONAL, "one", "yamldecode", "jsondecode"]
                        .contains(&name.as_str());
                }
                _ => {}
            }
            let Some((target, _)) = expr
                .as_reference()
                .and_then(|(first, steps)| split_reference(first, steps))
            else {
                continue;
            };
            match (target.split_once('.'), root.get(&target)) {
                _ if !seen.insert(target.clone()) => {}
                (Some(("local", name)), Some(_)) if root.contested(&target).is_none() => {
                    open.extend(root.local(name).map(|(_, local)| &local.value))
                }
                (Some(("var", _)), Some(_)) => {
                    for variable in root.declarations(&target) {
                        let mut given = root
                            .with_role(Role::Values)
                            .filter_map(|file| file.file.body()?.value(variable.block.label(0)));
                        traits.nullable |= given.any(|value| value.any(&mut Expr::is_null));
                        traits.sensitive |= variable
                            .value("sensitive")
                            .is_some_and(|it| it.as_bool() != Some(false));
                        traits.nullable |= variable
                            .value("default")
                            .is_some_and(|default| default.any(&mut Expr::is_null))
                            || Type::parse(variable.value("type"))
                                .is_some_and(|kind| kind.has_bare_optional());
                    }
                }
                // A provider or a module can mark any value.
                (Some(("var" | "local", _)), _) | (_, Some(_)) => traits.sensitive = true,
                _ => {}
            }
        }
        traits
    }
}
