//! Implements the functions with which a rule parses and edits arbitrary HCL text.
//!
//! The work is done in `crate::syntax`. This module enforces size limits and converts to and from
//! the rule interface's types, imported as `wire`.

use super::convert::convert_all;
use crate::model::Address;
use crate::rules::wit::hcl::{self as wire, Refusal, RefusalKind};
use crate::rules::wit::model::InstanceKey;
use crate::syntax::comments;
use crate::syntax::edit::{
    EditError, EditErrorKind, HclChange, HclEdit, NewShape, PathStep, TextSplice, edit_hcl,
    parse_text,
};
use crate::syntax::members::{Member, MemberBody, MemberForm};
use crate::trust::{EditSize, QueryLimits};

/// Parses HCL text into flat lists of bodies, members (arguments and blocks) and comments.
pub(super) fn parse(text: &str, limits: QueryLimits) -> Result<wire::FlatHcl, Refusal> {
    check_size(text, &[], limits)?;
    let body = parse_text(text)?;

    let mut flat = wire::FlatHcl {
        bodies: Vec::new(),
        members: Vec::new(),
        comments: convert_all(comments(text)),
    };
    add_body(&MemberBody::of_text(text, &body), None, &mut flat);
    Ok(flat)
}

/// Parses an unquoted address, and locates its non-literal keys, such as `each.key` in
/// `a.b[each.key]`.
pub(super) fn parse_address(source: &str, limits: QueryLimits) -> Option<wire::WrittenAddress> {
    check_size(source, &[], limits).ok()?;
    // Reject `"${a.b}"` and `(a.b)`. They parse like `a.b`, but Terraform and OpenTofu accept
    // neither as an address.
    if source.trim_start().starts_with(['"', '(']) {
        return None;
    }
    let address = Address::parse(source)?;

    let mut computed_keys = Vec::new();
    for key in address.keys().flatten() {
        if matches!(InstanceKey::from(key), InstanceKey::Computed) {
            computed_keys.push(key.span.into());
        }
    }
    Some(wire::WrittenAddress {
        address: (&address).into(),
        computed_keys,
    })
}

pub(super) fn edit(
    text: &str,
    edits: Vec<wire::HclEdit>,
    limits: QueryLimits,
) -> Result<wire::EditedHcl, Refusal> {
    let edits: Vec<HclEdit> = convert_all(edits);
    check_size(text, &edits, limits)?;

    let edited = edit_hcl(text, &edits)?;
    Ok(wire::EditedHcl {
        text: edited.text,
        splices: convert_all(edited.splices),
    })
}

/// Fails if a text and its edits exceed the limits for the calling rule.
pub(super) fn check_size(
    text: &str,
    edits: &[HclEdit],
    limits: QueryLimits,
) -> Result<(), EditError> {
    let mut size = EditSize {
        bytes: text.len(),
        edits: edits.len(),
        depth: 0,
    };
    for edit in edits {
        size.depth = size.depth.max(edit.path.len());
        match &edit.change {
            HclChange::MoveTo(target) => size.depth = size.depth.max(target.len()),
            HclChange::Set(new)
            | HclChange::AppendBlock(new)
            | HclChange::InsertAfter(new)
            | HclChange::AddComment(new)
            | HclChange::Rename(new)
            | HclChange::Reshape { name: new, .. } => size.bytes += new.len(),
            HclChange::Remove | HclChange::Cut => {}
        }
    }

    limits.check_hcl(&size).map_err(|cause| {
        EditError::new(
            EditErrorKind::Syntax,
            // For example: "The text is not read, since it is larger than 4 MiB."
            format!("The text is not read, since {cause}."),
        )
    })
}

fn add_body(body: &MemberBody, parent: Option<u32>, flat: &mut wire::FlatHcl) {
    let index = flat.bodies.len() as u32;
    flat.bodies.push(wire::BodyNode {
        parent,
        span: body.span.into(),
        is_object: body.is_object,
        is_single: body.is_single,
    });

    for member in &body.members {
        let member_index = flat.members.len() as u32;
        flat.members.push(member_node(member, index));
        for inner in &member.bodies {
            add_body(inner, Some(member_index), flat);
        }
    }
}

fn member_node(member: &Member, parent: u32) -> wire::MemberNode {
    let (form, labels) = match member.form {
        MemberForm::Argument(_) => (wire::MemberForm::Argument, Vec::new()),
        MemberForm::Block(labels) => (wire::MemberForm::Block, convert_all(labels)),
        MemberForm::Dynamic(_) => (wire::MemberForm::DynamicBlock, Vec::new()),
    };
    let repetition = member.repetition().map(|repetition| wire::Repetition {
        iterator: repetition.iterator.to_owned(),
        collection: repetition.collection.span.into(),
    });

    wire::MemberNode {
        parent,
        name: member.name.to_owned(),
        name_span: member.name_span.into(),
        labels,
        form,
        span: member.span.into(),
        value_span: member.value_span.into(),
        repetition,
        is_opaque: member.is_opaque,
    }
}

impl From<EditError> for Refusal {
    fn from(error: EditError) -> Self {
        let (kind, next_step) = match error.kind {
            EditErrorKind::Syntax => (RefusalKind::Syntax, "Tell the rule's author."),
            EditErrorKind::Opaque => (RefusalKind::Opaque, "Change it where the value is made."),
            EditErrorKind::Misfit => (RefusalKind::Misfit, "Make the change by hand."),
            EditErrorKind::Unverified => (RefusalKind::Unverified, "Make the change by hand."),
        };
        Self {
            kind,
            cause: error.cause,
            next_step: next_step.to_owned(),
        }
    }
}

impl From<TextSplice> for wire::Splice {
    fn from(splice: TextSplice) -> Self {
        Self {
            span: splice.span.into(),
            text: splice.text,
        }
    }
}

impl From<wire::HclStep> for PathStep {
    fn from(step: wire::HclStep) -> Self {
        match step {
            wire::HclStep::Name(name) => Self::Name(name),
            wire::HclStep::Index(index) => Self::Index(index as usize),
        }
    }
}

impl From<wire::HclShape> for NewShape {
    fn from(shape: wire::HclShape) -> Self {
        match shape {
            wire::HclShape::Object => Self::Object,
            wire::HclShape::Sequence => Self::List,
            wire::HclShape::Blocks(wire::BlockShape { item, position }) => {
                Self::Blocks { item, position }
            }
        }
    }
}

impl From<wire::HclEdit> for HclEdit {
    fn from(edit: wire::HclEdit) -> Self {
        let change = match edit.change {
            wire::HclChange::Set(value) => HclChange::Set(value),
            wire::HclChange::AppendBlock(block) => HclChange::AppendBlock(block),
            wire::HclChange::InsertAfter(value) => HclChange::InsertAfter(value),
            wire::HclChange::AddComment(comment) => HclChange::AddComment(comment),
            wire::HclChange::Remove => HclChange::Remove,
            wire::HclChange::Cut => HclChange::Cut,
            wire::HclChange::Rename(name) => HclChange::Rename(name),
            wire::HclChange::MoveTo(path) => HclChange::MoveTo(convert_all(path)),
            wire::HclChange::Reshape(wire::Reshaping { name, shape }) => {
                let shape = shape.into();
                HclChange::Reshape { name, shape }
            }
        };
        let path = convert_all(edit.path);
        Self { path, change }
    }
}
