//! Lifts references to resources, data sources and module calls, by reconstructing their values
//! from the configuration.
//!
//! The value is an object with only the arguments or outputs that are read. A block with `count` or
//! `for_each` becomes a list or a map of such objects. Attributes that the provider computes cannot
//! be lifted:
//!
//! ```text
//! resource "aws_s3_bucket" "logs" { bucket = "${var.env}-logs" }
//!
//! aws_s3_bucket.logs.bucket  =>  { bucket = "${var.env}-logs" }.bucket  =>  "${var.env}-logs"
//! aws_s3_bucket.logs.arn     =>  fails, because the value exists only in the state
//! ```

use super::lifter::Lifter;
use super::need::Need;
use super::scope::LexicalScope;
use super::{Identity, Link, marker};
use crate::model::TopLevelBlock;
use crate::syntax::{Body, Expr, ExprKind, For, TraversalStep};
use crate::workspace::Obstacle;

const ONLY_IN_STATE: Obstacle = Obstacle::from_static(
    "it is known only after apply, and a root cannot read a module's resources",
    "pass the value in from the root, or write the import by hand with the id from the state",
);

/// The body of a resource, or of a block that is nested in it.
#[derive(Clone, Copy)]
struct ResourceBody<'m, 'a> {
    resource: TopLevelBlock<'m>,
    body: &'m Body,
    /// The dotted path from the resource to the body, such as `metadata.`.
    prefix: &'a str,
    /// The scope inside the resource.
    scope: &'a LexicalScope<'m>,
}

impl<'m> Lifter<'m> {
    /// Lifts all instances of a block: one object, a list of objects, or a map of them.
    pub(super) fn lift_block(
        &mut self,
        item: TopLevelBlock<'m>,
        scope: &LexicalScope<'m>,
        need: &Need,
    ) -> Expr {
        // With OpenTofu's `lifecycle { enabled = false }`, a reference to the block is null.
        if lifecycle_argument(item, "enabled").is_some() {
            return self.refuse(Obstacle::new(
                "it has `lifecycle.enabled`, which is not followed",
                "write the import by hand",
            ));
        }

        let entered_block = self.enter_block(item, scope);
        let Some(repetition) = entered_block.repetition else {
            return self.lift_instance(item, &entered_block.scope, need);
        };

        // A block with `count` is a list of instances, and one with `for_each` is a map.
        let instance_need = if repetition.is_counted {
            need.for_item(None)
        } else {
            need.for_value(None)
        };
        let instance = match instance_need {
            Some(need) => self.lift_instance(item, &entered_block.scope, &need),
            None => Expr::null(),
        };

        let collection = self.lift_collection(&repetition);
        let key = &repetition.key_symbol;
        let instances = if repetition.is_counted {
            For::list(key, collection, instance)
        } else {
            For::map(key, &repetition.value_symbol, collection, instance)
        };
        self.folder.fold(instances.into())
    }

    /// Lifts one instance of a block to an object. `scope` is the scope inside the block.
    pub(super) fn lift_instance(
        &mut self,
        item: TopLevelBlock<'m>,
        scope: &LexicalScope<'m>,
        need: &Need,
    ) -> Expr {
        if item.block.kind == "module" {
            return self.lift_outputs(item, scope, need);
        }

        let body = ResourceBody {
            resource: item,
            body: &item.block.body,
            prefix: "",
            scope,
        };
        self.lift_body(body, need)
    }

    /// Lifts a module call to an object that contains the outputs which `need` reads.
    fn lift_outputs(
        &mut self,
        call: TopLevelBlock<'m>,
        scope: &LexicalScope<'m>,
        need: &Need,
    ) -> Expr {
        let caller = scope.frame.directory;
        let directory = match self.model.callee(caller, call.block.name()) {
            Some(directory) if directory.module.first_error().is_none() => directory,
            _ => {
                return self.refuse(Obstacle::new(
                    "it is an output of a module whose code was not read",
                    "pass the value in from the root",
                ));
            }
        };
        let module_scope = scope.clone().into_called_module(call, directory);

        let mut entries = Vec::new();
        for output in directory.module.declared("output") {
            let name = output.block.name();
            let Some(value) = output.value("value") else {
                continue;
            };
            let output_need = need.for_value(Some(name));
            // Skip an unread output, unless the names are read, as in `keys(module.app)`.
            if output_need.is_none() && !need.keys {
                continue;
            }

            let address = format!("{}{}", module_scope.frame.address_prefix, output.address());
            let link = Link {
                text: format!("output {name}"),
                place: output.source.place(value.span),
            };
            let lifted = self.with_link(Some(address), link, |lifter| {
                lifter.lift_output(output, value, &module_scope, output_need)
            });
            entries.push((Expr::string(name), lifted));
        }

        ExprKind::Object(entries).into()
    }

    fn lift_output(
        &mut self,
        output: TopLevelBlock<'m>,
        value: &Expr,
        scope: &LexicalScope<'m>,
        need: Option<Need>,
    ) -> Expr {
        if let Some(reason) = scope
            .frame
            .directory
            .module
            .find_conflict(&output.address())
        {
            return self.refuse(reason);
        }
        // A declared type converts the value, and that conversion is not reproduced here.
        if output.value("type").is_some() {
            return self.refuse(Obstacle::new(
                "an output's `type` is not followed",
                "pass the value in from the root",
            ));
        }

        self.lift_if_read(value, &scope.for_file(output.source), need)
    }

    /// Lifts a resource body to an object that contains the arguments and nested blocks which
    /// `need` reads.
    fn lift_body(&mut self, body: ResourceBody<'m, '_>, need: &Need) -> Expr {
        // Fail unless attributes are read by name. The provider adds computed attributes, so the
        // full set is unknown.
        if need.whole || need.keys || need.elements.is_some() {
            return self.refuse(ONLY_IN_STATE);
        }

        let mut entries = Vec::new();
        for (name, need) in &need.fields {
            entries.push((Expr::string(name), self.lift_attribute(body, name, need)));
        }
        ExprKind::Object(entries).into()
    }

    /// Lifts the attribute `name` of a body, which is a nested block, the id or an argument.
    fn lift_attribute(&mut self, body: ResourceBody<'m, '_>, name: &str, need: &Need) -> Expr {
        let path = format!("{}{name}", body.prefix);

        if body
            .body
            .blocks_of("dynamic")
            .any(|block| block.name() == name)
        {
            return self.refuse(Obstacle::new(
                format!(
                    "`{path}` of `{}` is a dynamic block",
                    body.resource.address()
                ),
                "write it as a plain one",
            ));
        }

        if let Some(first_block) = body.body.block(name) {
            let nested_body = ResourceBody {
                body: &first_block.body,
                prefix: &format!("{path}."),
                ..body
            };
            // Infer from the access whether the nested block is an object (`metadata.name`) or a
            // list (`metadata[0].name`). The provider's schema is not available here.
            if need.for_item(None).is_none() && !need.keys {
                return self.lift_body(nested_body, need);
            }
            return self.lift_block_list(body, name, nested_body.prefix, need);
        }

        let Some(identity) = self.find_identity(body.resource) else {
            return self.lift_argument(body, name, None, need);
        };

        let default = identity.default_for(&path);
        // The identity's concern applies only if its id or one of its defaults is used.
        if (path == "id" || default.is_some())
            && let Some(concern) = &identity.concern
        {
            self.add_concern(concern.clone());
        }

        // The provider computes `id`, but the identity says how, as in `self.bucket`.
        if path == "id"
            && let Some(id) = &identity.id
        {
            let scope = body.scope.clone().with_self_block(body.resource);
            return self.lift(id, &scope, need);
        }

        self.lift_argument(body, name, default, need)
    }

    /// Lifts the nested blocks called `name` to a tuple. `prefix` is their dotted path, such as
    /// `metadata.`.
    fn lift_block_list(
        &mut self,
        parent: ResourceBody<'m, '_>,
        name: &str,
        prefix: &str,
        need: &Need,
    ) -> Expr {
        let mut items = Vec::new();
        for (index, block) in parent.body.blocks_of(name).enumerate() {
            let nested_body = ResourceBody {
                body: &block.body,
                prefix,
                ..parent
            };
            items.push(match need.for_item(Some(index)) {
                Some(need) => self.lift_body(nested_body, &need),
                None => Expr::null(),
            });
        }
        ExprKind::Tuple(items).into()
    }

    /// Lifts the argument `name`. `default` is the value that the provider uses if the argument is
    /// omitted.
    fn lift_argument(
        &mut self,
        body: ResourceBody<'m, '_>,
        name: &str,
        default: Option<&Expr>,
        need: &Need,
    ) -> Expr {
        let value = match body.body.value(name) {
            Some(value) => self.lift(value, body.scope, need),
            None => Expr::null(),
        };
        // With `bucket_prefix` set, a `bucket` that is null gets a generated name.
        if !self.folder.is_never_null(&value) && self.may_be_generated(body, name) {
            return self.refuse(ONLY_IN_STATE);
        }

        let address = body.resource.address();
        let path = format!("{}{name}", body.prefix);
        if ignores_changes_to(body.resource, &path) {
            self.add_concern(format!(
                "`{address}` ignores changes to `{path}`, so the live object may not match the \
                 code. Check the id in the plan."
            ));
        }

        if let Some(default) = default {
            let args = vec![value, default.clone()];
            return self.folder.call(marker::FALLBACK, args);
        }
        if !value.is_null() {
            return value;
        }

        // The argument is unset. `self` is bound when the id itself is being lifted, so name the
        // argument that the id lacks. Otherwise assume that the provider computes the attribute.
        if body.scope.self_block.is_some() {
            return self.refuse(Obstacle::new(
                format!("`{address}` does not set `{path}`"),
                "write the import by hand with the id from the state",
            ));
        }
        self.refuse(ONLY_IN_STATE)
    }

    /// Returns whether the provider may generate the value of the argument `name`.
    ///
    /// By convention, setting `generate_NAME` or `NAME_prefix` requests this, as with
    /// `bucket_prefix`.
    fn may_be_generated(&mut self, body: ResourceBody<'m, '_>, name: &str) -> bool {
        for generator in [format!("generate_{name}"), format!("{name}_prefix")] {
            if let Some(value) = body.body.value(&generator)
                && !self.lift(value, body.scope, &Need::whole()).is_null()
            {
                return true;
            }
        }
        false
    }

    fn find_identity(&self, resource: TopLevelBlock<'m>) -> Option<&'m Identity> {
        let address = resource.address();
        // Dropping the name leaves `aws_vpc` or `data.aws_vpc`, which is how identities are keyed.
        let (resource_type, _name) = address.rsplit_once('.').unwrap_or_default();
        self.identities.get(resource_type)
    }
}

/// Returns whether a resource's `ignore_changes` covers the entire attribute at a dotted path.
///
/// For the path `metadata.name`:
///
/// ```text
/// ignore_changes = all                   =>  true
/// ignore_changes = [metadata]            =>  true
/// ignore_changes = [metadata[0].labels]  =>  false
/// ```
pub fn ignores_changes_to(item: TopLevelBlock, path: &str) -> bool {
    let Some(ignore_changes) = lifecycle_argument(item, "ignore_changes") else {
        return false;
    };
    // `ignore_changes = all` is a bare keyword, so treat it as a list of one entry.
    let entries = ignore_changes
        .items()
        .unwrap_or(std::slice::from_ref(ignore_changes));

    for (first, steps) in entries.iter().filter_map(Expr::as_reference) {
        if first == "all" {
            return true;
        }

        // Indexes are dropped: `metadata[0].name` becomes `metadata.name.`. The final dot keeps
        // `name` from matching `name_prefix`.
        let mut ignored_prefix = format!("{first}.");
        for name in steps.iter().filter_map(TraversalStep::name) {
            ignored_prefix.push_str(name);
            ignored_prefix.push('.');
        }
        if format!("{path}.").starts_with(&ignored_prefix) {
            return true;
        }
    }
    false
}

fn lifecycle_argument<'m>(item: TopLevelBlock<'m>, name: &str) -> Option<&'m Expr> {
    item.block.body.block("lifecycle")?.body.value(name)
}
