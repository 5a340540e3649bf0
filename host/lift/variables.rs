//! Reproduces what Terraform does when a value is passed to a module's variable: converts it to the
//! declared type, and fills in defaults.
//!
//! Lifting replaces `var.NAME` with the caller's argument, so these implicit steps must become
//! explicit in the resulting expression.
//!
//! ```text
//! variable "app" {
//!   type = object({ port = string, tier = optional(string, "web") })
//! }
//!
//! { port = 80 }  =>  { port = "80", tier = "web" }
//! ```

use super::lifter::Lifter;
use super::marker;
use super::need::Need;
use super::scope::LexicalScope;
use super::types::{Field, Type};
use crate::model::TopLevelBlock;
use crate::syntax::{Expr, ExprKind, For, TraversalStep};
use crate::workspace::Obstacle;

/// The value that a module call or a `.tfvars` file assigns to a variable.
pub(super) struct GivenValue<'m, 'a> {
    pub expr: &'a Expr,
    /// The scope that the value is written in.
    pub scope: &'a LexicalScope<'m>,
}

impl<'m> Lifter<'m> {
    /// Lifts the value that a variable has inside its module. `scope` is a scope in that module.
    pub(super) fn lift_variable(
        &mut self,
        variable: TopLevelBlock<'m>,
        given: Option<GivenValue<'m, '_>>,
        scope: &LexicalScope<'m>,
        need: &Need,
    ) -> Expr {
        let Some(kind) = Type::from_variable(variable) else {
            return self.refuse(Obstacle::new("its type cannot be read", "mend it"));
        };
        let need = conversion_need(need, &kind);
        let scope = scope.for_file(variable.source);
        let default = variable.value("default");

        let Some(given) = given else {
            return match default {
                Some(default) => self.lift_default(default, &kind, &need, &scope),
                None => self.refuse(Obstacle::new(
                    "the call does not set it, and it has no default",
                    "set it",
                )),
            };
        };

        let value = self.lift(given.expr, given.scope, &need);
        let value = self.convert(value, &kind, &need, &scope);

        // With `nullable = false`, Terraform replaces a null argument with the default.
        if variable.value("nullable").and_then(Expr::as_bool) == Some(false)
            && let Some(default) = default
        {
            let default = self.lift_default(default, &kind, &need, &scope);
            return self.folder.call(marker::DEFAULT, vec![value, default]);
        }
        value
    }

    fn lift_default(
        &mut self,
        default: &Expr,
        kind: &Type,
        need: &Need,
        scope: &LexicalScope<'m>,
    ) -> Expr {
        let value = self.lift(default, scope, need);
        self.convert(value, kind, need, scope)
    }

    /// Converts a lifted value to the type `kind`. `scope` is used to lift the defaults of
    /// `optional` attributes.
    fn convert(&mut self, value: Expr, kind: &Type, need: &Need, scope: &LexicalScope<'m>) -> Expr {
        if value.is_null() || self.folder.type_of(&value).fits(kind) {
            return value;
        }

        // Convert each branch separately, where literals can still be folded.
        if let ExprKind::Conditional(test, yes, no) = value.kind() {
            let yes = self.convert(yes.clone(), kind, need, scope);
            let no = self.convert(no.clone(), kind, need, scope);
            return self
                .folder
                .fold(ExprKind::Conditional(test.clone(), yes, no));
        }

        if let Some(function) = conversion_function(kind) {
            return self.folder.call(function, vec![value]);
        }

        let converted = match kind {
            Type::List(_) => self.convert_elements(marker::LIST, &value, kind, need, scope),
            Type::Set(_) => self.convert_elements(marker::SET, &value, kind, need, scope),
            Type::Map(_) => self.convert_elements(marker::MAP, &value, kind, need, scope),
            Type::Tuple(item_types) => self.convert_tuple(&value, item_types, need, scope),
            Type::Object(fields) => self.convert_object(&value, fields, need, scope),
            // `any` needs no conversion, and the primitive types were handled above.
            _ => return value,
        };

        // Add a null check. Terraform passes null through unchanged, but the element-by-element
        // conversion would fail on it.
        self.folder
            .call(marker::IF_NOT_NULL, vec![value, converted])
    }

    /// Builds a `for` expression that converts each element of a collection, and wraps it in the
    /// marker `wrapper`.
    ///
    /// ```text
    /// var.ports as list(string)  =>  %list([for item#2 in var.ports : tostring(item#2)])
    /// ```
    fn convert_elements(
        &mut self,
        wrapper: &str,
        collection: &Expr,
        kind: &Type,
        need: &Need,
        scope: &LexicalScope<'m>,
    ) -> Expr {
        let key = self.new_symbol("key");
        let item = self.new_symbol("item");

        let checkpoint = self.folder.declare_symbols(Some(&key), &item, collection);
        let body = match need.for_value(None) {
            Some(need) => self.convert(Expr::name(&item), &kind.element(), &need, scope),
            None => Expr::null(),
        };
        self.folder.forget_symbols(checkpoint);

        let for_expr = if kind.is_keyed() {
            For::map(&key, &item, collection.clone(), body)
        } else {
            For::list(&item, collection.clone(), body)
        };
        let elements = self.folder.fold(for_expr.into());
        self.folder.call(wrapper, vec![elements])
    }

    fn convert_tuple(
        &mut self,
        tuple: &Expr,
        item_types: &[Type],
        need: &Need,
        scope: &LexicalScope<'m>,
    ) -> Expr {
        let mut items = Vec::new();
        for (index, item_type) in (0..).zip(item_types) {
            let step = TraversalStep::Index(Expr::number(index));
            let item = self.folder.traverse(tuple.clone(), &[step]);
            items.push(self.convert(item, item_type, need, scope));
        }
        ExprKind::Tuple(items).into()
    }

    /// Converts the fields of an object that are read, and leaves out the others.
    fn convert_object(
        &mut self,
        object: &Expr,
        fields: &[Field],
        need: &Need,
        scope: &LexicalScope<'m>,
    ) -> Expr {
        let mut entries = Vec::new();
        for field in fields {
            let Some(need) = need.for_value(Some(&field.name)) else {
                continue;
            };

            let name = Expr::string(&field.name);
            let given = if field.optional {
                let args = vec![object.clone(), name.clone()];
                self.folder.call(marker::OPTIONAL, args)
            } else {
                let step = TraversalStep::attr(&field.name);
                self.folder.traverse(object.clone(), &[step])
            };

            let mut value = self.convert(given, &field.kind, &need, scope);
            if let Some(default) = &field.default {
                let default = self.lift_default(default, &field.kind, &need, scope);
                value = self.folder.call(marker::DEFAULT, vec![value, default]);
            }
            entries.push((name, value));
        }
        ExprKind::Object(entries).into()
    }
}

/// Returns the built-in function that performs the entire conversion to a type, if one exists.
fn conversion_function(kind: &Type) -> Option<&'static str> {
    match kind {
        Type::String => Some("tostring"),
        Type::Number => Some("tonumber"),
        Type::Bool => Some("tobool"),
        Type::List(element) if **element == Type::Any => Some("tolist"),
        Type::Set(element) if **element == Type::Any => Some("toset"),
        Type::Map(element) if **element == Type::Any => Some("tomap"),
        _ => None,
    }
}

/// Returns which parts of a value the conversion to `kind` reads, given the `need` for its result.
fn conversion_need(need: &Need, kind: &Type) -> Need {
    match kind {
        // A set removes duplicates, which requires comparing entire elements.
        Type::Set(element) => elements_need(Some(Need::whole()), element),
        Type::List(element) => elements_need(need.for_item(None), element),
        Type::Map(element) => elements_need(need.for_value(None), element),
        Type::Tuple(_) => Need::whole(),
        Type::Object(fields) => fields_need(need, fields),
        _ => need.clone(),
    }
}

/// Returns the need for converting a collection. The same parts are read of every element, so that
/// all elements keep the same type.
fn elements_need(element_need: Option<Need>, element_type: &Type) -> Need {
    Need::each(element_need.map(|need| conversion_need(&need, element_type)))
}

/// Returns the need for converting an object with the given attributes.
fn fields_need(need: &Need, fields: &[Field]) -> Need {
    let mut input_need = Need::default();
    for field in fields {
        let result_need = match need.for_value(Some(&field.name)) {
            Some(result_need) => result_need,
            // Only the attribute's name is read, as in `keys(var.app)`, so it just has to exist.
            None if need.keys => Need::default(),
            None => continue,
        };
        let field_need = conversion_need(&result_need, &field.kind);
        input_need.fields.insert(field.name.clone(), field_need);
    }
    input_need
}
