//! The directory under check. What costs a call to the host is asked for once, and only if it is needed.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::draft::Draft;
use super::hcl::Range;
use super::table::Head;
use crate::{Block, Directory, ProviderUse, Reference, Span};

pub struct Module<'a> {
    pub directory: &'a Directory,
    pub head: &'a Head,
    pub provider: ProviderUse,
    /// The provider's resources, data sources and configurations.
    pub blocks: Vec<Block>,
    /// What override files add to those resources and data sources.
    pub overrides: Vec<Block>,
    texts: RefCell<BTreeMap<String, Rc<str>>>,
    references: OnceCell<Vec<Reference>>,
    variables: OnceCell<Vec<Block>>,
    consumers: OnceCell<Vec<Block>>,
    /// The resource types in the roots that reach the directory.
    pub(super) deployed_types: OnceCell<BTreeSet<String>>,
}

/// What a table calls the block.
pub fn target_of(block: &Block) -> String {
    match block.kind.as_str() {
        "provider" => "provider".to_owned(),
        "data" => format!("data.{}", block.label(0)),
        _ => block.label(0).to_owned(),
    }
}

pub fn address_of(block: &Block) -> String {
    if block.kind == "provider" {
        format!("provider.{}", block.label(0))
    } else {
        block.address()
    }
}

impl<'a> Module<'a> {
    pub fn new(directory: &'a Directory, head: &'a Head) -> Self {
        let mut module = Self {
            directory,
            head,
            provider: directory.provider(&head.provider),
            blocks: directory.find(&["resource", "data", "provider"], Some(&head.provider)),
            overrides: Vec::new(),
            texts: RefCell::default(),
            references: OnceCell::new(),
            variables: OnceCell::new(),
            consumers: OnceCell::new(),
            deployed_types: OnceCell::new(),
        };
        module.overrides = module.read_overrides();
        module
    }

    pub fn text(&self, path: &str) -> Rc<str> {
        let read = || self.directory.text(path).unwrap_or_default().into();
        self.texts
            .borrow_mut()
            .entry(path.to_owned())
            .or_insert_with(read)
            .clone()
    }

    /// A block in JSON is read through a stand-in, which shows only its own arguments.
    pub fn draft(&self, block: &Block) -> Draft {
        if block.path.ends_with(".json") {
            let arguments: String = block
                .attributes
                .iter()
                .map(|it| format!("{} = {}\n", it.name, it.source))
                .collect();
            return Draft::new(&block.path, 0, &format!("json {{\n{arguments}}}"));
        }
        let span = block.span.range();
        Draft::new(
            &block.path,
            span.start,
            self.text(&block.path).get(span.clone()).unwrap_or_default(),
        )
    }

    pub fn references_to(&self, target: &str) -> Vec<&Reference> {
        let all = self.references.get_or_init(|| {
            let mut all = self.directory.references();
            all.sort_by(|one, other| one.target.cmp(&other.target));
            all
        });
        all[all.partition_point(|it| it.target.as_str() < target)..]
            .iter()
            .take_while(|it| it.target == target)
            .collect()
    }

    pub fn variable(&self, name: &str) -> Option<&Block> {
        self.variables
            .get_or_init(|| self.directory.find(&["variable"], None))
            .iter()
            .find(|it| it.label(0) == name)
    }

    /// The `TYPE.argument` of any provider whose value holds a place, and whether the place is all of that value.
    pub fn consumer(&self, path: &str, place: &Range) -> Option<(String, bool)> {
        let all = self
            .consumers
            .get_or_init(|| self.directory.find(&["resource", "data"], None));
        let holds = |span: Span| span.range().contains(&place.start);
        let top = all
            .iter()
            .find(|block| block.path == path && holds(block.span))?;
        let mut block = top;
        while let Some(child) = block.children.iter().find(|child| holds(child.span)) {
            block = child;
        }
        let argument = block.attributes.iter().find(|it| holds(it.value_span))?;
        Some((
            format!("{}.{}", target_of(top), argument.name),
            argument.value_span.range() == *place,
        ))
    }
}
