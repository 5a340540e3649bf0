//! Records where a directory uses the features that its engines may lack.

use std::cell::RefCell;
use std::collections::HashMap;

use regraft_sdk::Location;

use crate::support::context::Context;
use crate::support::engine::features::Feature;

pub(super) struct FeatureUse {
    pub feature: &'static Feature,
    pub site: UseSite,
}

#[derive(Clone, PartialEq)]
pub(super) struct UseSite {
    pub location: Location,
    /// What happens on an engine without the feature, if the plan does not simply fail.
    pub caveat: Option<&'static str>,
}

pub(super) struct Finder<'c, 'd> {
    pub context: &'c Context<'d>,
    pub found: Vec<FeatureUse>,
    /// The answers of [`Self::wants`], by the name of the feature.
    wanted: RefCell<HashMap<&'static str, bool>>,
}

impl UseSite {
    pub fn always_failing(location: Location) -> Self {
        Self {
            location,
            caveat: None,
        }
    }
}

impl<'c, 'd> Finder<'c, 'd> {
    pub fn new(context: &'c Context<'d>) -> Self {
        Self {
            context,
            found: Vec::new(),
            wanted: RefCell::default(),
        }
    }

    /// Returns whether an engine may lack a feature. There is no need to search for any other.
    pub fn wants(&self, feature: &Feature) -> bool {
        let mut wanted = self.wanted.borrow_mut();
        *wanted
            .entry(feature.name)
            .or_insert_with(|| self.context.engines().may_lack(feature))
    }

    /// Records a use that always fails without the feature.
    pub fn add(&mut self, feature: &'static Feature, location: Location) {
        self.add_with_caveat(feature, location, None);
    }

    /// Records a use, unless every engine has the feature.
    pub fn add_with_caveat(
        &mut self,
        feature: &'static Feature,
        location: Location,
        caveat: Option<&'static str>,
    ) {
        if self.wants(feature) {
            let site = UseSite { location, caveat };
            self.found.push(FeatureUse { feature, site });
        }
    }
}
