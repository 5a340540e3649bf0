//! Updates `terraform test` files when `retype` changes the type of a resource.
//!
//! A test that runs the resource's own module can refer to the resource directly. A test of any
//! calling module can also override the resource, or mock its type.

use super::rename::rename_type;
use crate::model::{Address, CallPath, Directory, Model, ModuleFile, TopLevelBlock, references_in};
use crate::patch::edit_set::Splice;
use crate::patch::editable::add_splice;
use crate::patch::{EditSet, Refusal};
use crate::syntax::{Block, Span};

/// Renames the type of the resource `old`, declared in `directory`, in every test that can refer to
/// it.
pub(super) fn retype_in_tests(
    model: &Model,
    directory: &Directory,
    old: &Address,
    new_type: &str,
    edit_set: &mut EditSet,
) -> Result<(), Refusal> {
    let retype = TestRetype {
        model,
        directory,
        old,
        old_address: old.keyless(),
        new_type,
    };

    for caller in model.with_callers(directory) {
        for test in &caller.tests {
            retype.apply_to_file(test, edit_set)?;
        }
    }
    Ok(())
}

/// A change of resource type to apply to test files.
struct TestRetype<'a> {
    model: &'a Model,
    /// The directory that declares the resource.
    directory: &'a Directory,
    old: &'a Address,
    /// The old address without instance keys, as it appears in references.
    old_address: String,
    new_type: &'a str,
}

impl TestRetype<'_> {
    fn apply_to_file(&self, test: &ModuleFile, edit_set: &mut EditSet) -> Result<(), Refusal> {
        let Some(owner) = self.model.test_owner(test) else {
            return Ok(());
        };

        if let Some(error) = test.first_error()
            && self.may_be_named_in(test)
        {
            let relevance = format!("The test {} may use it", test.path);
            return Err(Refusal::unread(&relevance, &error));
        }

        for item in test.blocks() {
            // A `run` block can test another module than its own, with `module { source = "./setup"
            // }`.
            let Some(tested_module) = self.model.tested_directory(owner, item.block) else {
                continue;
            };

            // Assertions can name only the resources of the tested module itself, not those of its
            // children.
            if item.block.kind == "run" && tested_module.path() == self.directory.path() {
                self.rename_references(item, edit_set)?;
            }
            self.rename_targets(item, tested_module, edit_set)?;
        }

        if let Some(body) = test.file.body() {
            self.copy_mocks(test, &body.blocks, edit_set)?;
        }
        Ok(())
    }

    /// Returns whether a test file that does not parse may refer to the resource. An unreadable
    /// file is assumed to.
    fn may_be_named_in(&self, test: &ModuleFile) -> bool {
        match test.file.text() {
            Ok(text) => text.contains(&self.old_address),
            Err(_) => true,
        }
    }

    /// Renames the references in a `run` block, such as those of its assertions.
    fn rename_references(&self, run: TopLevelBlock, edit_set: &mut EditSet) -> Result<(), Refusal> {
        for reference in references_in(run.source, "run", &run.block.body) {
            if reference.target == self.old_address {
                let span = reference.type_span;
                rename_type(self.model, run.source, span, self.new_type, edit_set)?;
            }
        }
        Ok(())
    }

    /// Renames the type in the `target` and `replace` arguments of a block and its nested blocks.
    ///
    /// These addresses are relative to `tested_module`, the module that the block runs.
    ///
    /// ```text
    /// target = module.app.old_type.a   ->   target = module.app.new_type.a
    /// ```
    fn rename_targets(
        &self,
        item: TopLevelBlock,
        tested_module: &Directory,
        edit_set: &mut EditSet,
    ) -> Result<(), Refusal> {
        for target in targeted_addresses(item) {
            if let Some(resource) = &target.resource
                && resource.local() == self.old_address
                && let Some(path) = self
                    .model
                    .descend(&CallPath::starting_at(tested_module), target.calls())
                && path.end().path() == self.directory.path()
            {
                let span = resource.kind_span;
                rename_type(self.model, item.source, span, self.new_type, edit_set)?;
            }
        }

        // The arguments can be nested, as in `run { override_resource { target = a.b } }`.
        for block in &item.block.body.blocks {
            self.rename_targets(TopLevelBlock { block, ..item }, tested_module, edit_set)?;
        }
        Ok(())
    }

    /// Copies each mock of the old type for the new type, unless the new type is already mocked.
    ///
    /// A mock applies to every resource of its type. The old mock is kept, since other resources
    /// may still have that type.
    ///
    /// ```hcl
    /// mock_resource "new_type" {} # inserted
    ///
    /// mock_resource "old_type" {}
    /// ```
    fn copy_mocks(
        &self,
        test: &ModuleFile,
        blocks: &[Block],
        edit_set: &mut EditSet,
    ) -> Result<(), Refusal> {
        let Some(resource) = &self.old.resource else {
            return Ok(());
        };

        let mock_kind = if resource.data {
            "mock_data"
        } else {
            "mock_resource"
        };
        if let Some(mock) = find_mock(blocks, mock_kind, &resource.kind)
            && find_mock(blocks, mock_kind, self.new_type).is_none()
        {
            add_splice(self.model, insert_copy(test, mock, self.new_type), edit_set)?;
        }

        // Mocks are at the top level of a `.tfmock.hcl` file, but inside `mock_provider` in a test.
        for block in blocks {
            if block.kind == "mock_provider" {
                self.copy_mocks(test, &block.body.blocks, edit_set)?;
            }
        }
        Ok(())
    }
}

/// Lists the addresses in a block's `target` and `replace` arguments. Each may be a single address
/// or a list.
fn targeted_addresses(item: TopLevelBlock) -> Vec<Address> {
    let mut addresses = Vec::new();
    for argument in ["target", "replace"] {
        let Some(value) = item.value(argument) else {
            continue;
        };
        let expressions = value.items().unwrap_or(std::slice::from_ref(value));
        addresses.extend(expressions.iter().filter_map(Address::from_expr));
    }
    addresses
}

fn find_mock<'b>(blocks: &'b [Block], mock_kind: &str, mocked_type: &str) -> Option<&'b Block> {
    blocks
        .iter()
        // The first label is the mocked type: `mock_resource "aws_vpc"`.
        .find(|block| block.kind == mock_kind && block.label(0) == mocked_type)
}

/// Returns the splice that inserts a copy of a mock for `new_type` above that mock.
fn insert_copy(test: &ModuleFile, mock: &Block, new_type: &str) -> Splice {
    // Copy the text before and after the first label, which is the mocked type.
    let label = mock.labels[0].span;
    let head = test.excerpt(Span::new(mock.span.start, label.start));
    let tail = test.excerpt(Span::new(label.end, mock.span.end));

    let text_before = test.excerpt(Span::new(0, mock.span.start));
    let indent = &text_before[text_before.trim_end_matches([' ', '\t']).len()..];

    let place = test.place(Span::empty_at(mock.span.start));
    // The copy takes over the existing indentation, so the original needs it again.
    Splice::replace(place, format!("{head}{new_type}{tail}\n\n{indent}"))
}
