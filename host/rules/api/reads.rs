//! Implements the `reads` function that rules call.
//!
//! A *read* is an expression that uses a resource or one of its attributes, such as `aws_vpc.a.id`.
//! The model finds the reads, and this module redacts those in files that the rule may not see.

use crate::model::reads::{Read, ReadContext, ReadStep, ReadStepKind, Reads, find_reads};
use crate::rules::wasm::OpenDirectory;
use crate::rules::wit::hcl as wire;

/// Finds the reads of the resource or data source at an address.
pub(super) fn find(open: &OpenDirectory, address: &str) -> Reads {
    let Some(directory) = open.code() else {
        return Reads::default();
    };

    let mut reads = find_reads(open.model, directory, address);
    for read in &mut reads.all {
        let holder = read
            .indirect
            .as_ref()
            .map_or(&read.place.path, |indirect| &indirect.path);
        let file = open.model.tree.get(holder);
        if !file.is_some_and(|file| open.component().may_read_code(holder, file)) {
            let path = holder.clone();
            hide_text(read, path);
        }
    }
    reads
}

/// Redacts the source text of a read, keeping only attribute names.
///
/// The read is also marked indirect, which prevents the rule from editing it.
fn hide_text(read: &mut Read, path: String) {
    for step in &mut read.steps {
        // Regenerate each step's text, since the original may contain a comment.
        step.source = match &step.kind {
            ReadStepKind::Name(name) => format!(".{name}"),
            ReadStepKind::Index => "[...]".to_owned(),
            ReadStepKind::Splat => "[*]".to_owned(),
        };
    }
    let source = String::new();
    read.indirect = Some(crate::model::reads::IndirectRead { path, source });
}

impl From<Read> for wire::Read {
    fn from(read: Read) -> Self {
        let context = match read.context {
            ReadContext::Value => wire::ReadContext::Value,
            ReadContext::List => wire::ReadContext::Sequence,
            ReadContext::Trigger => wire::ReadContext::Trigger,
            ReadContext::Ignored => wire::ReadContext::Ignored,
        };
        let indirect = read.indirect.map(|indirect| wire::IndirectRead {
            path: indirect.path,
            source: indirect.source,
        });
        Self {
            location: (&read.place).into(),
            through: read.through,
            steps: super::convert::convert_all(read.steps),
            context,
            is_followed: read.is_followed,
            is_mixed: read.is_mixed,
            indirect,
        }
    }
}

impl From<ReadStep> for wire::ReadStep {
    fn from(step: ReadStep) -> Self {
        let kind = match step.kind {
            ReadStepKind::Name(name) => wire::ReadStepKind::Name(name),
            ReadStepKind::Index => wire::ReadStepKind::Index,
            ReadStepKind::Splat => wire::ReadStepKind::Splat,
        };
        Self {
            kind,
            span: step.span.into(),
            source: step.source,
        }
    }
}
