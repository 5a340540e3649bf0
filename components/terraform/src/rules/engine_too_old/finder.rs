//! Collects the places where a directory uses a feature that its engine may lack.
//!
//! `uses`, `paths` and `expressions` all record their results in one [`Finder`]. A feature is
//! *wanted* if a version pin or constraint may rule it out. Uses of other features are discarded.

use std::cell::RefCell;
use std::collections::HashMap;

use regraft_sdk::Location;

use crate::support::context::RuleContext;
use crate::support::engine::features::Feature;

/// One use of a language feature.
pub(super) struct FeatureUse {
    pub feature: &'static Feature,
    pub site: UseSite,
}

/// The location of a use, and its effect on an engine that lacks the feature.
#[derive(Clone, PartialEq)]
pub(super) struct UseSite {
    pub location: Location,
    /// A description of the effect for the message, or `None` if the plan always fails.
    pub caveat: Option<&'static str>,
}

/// The collector for uses of wanted features.
pub(super) struct Finder<'c, 'd> {
    pub context: &'c RuleContext<'d>,
    pub feature_uses: Vec<FeatureUse>,
    /// The cached results of [`Self::may_lack`], by feature name.
    wanted_cache: RefCell<HashMap<&'static str, bool>>,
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
    pub fn new(context: &'c RuleContext<'d>) -> Self {
        Self {
            context,
            feature_uses: Vec::new(),
            wanted_cache: RefCell::default(),
        }
    }

    /// Returns whether an engine may lack `feature`. Callers skip the search for other features.
    pub fn may_lack(&self, feature: &Feature) -> bool {
        let mut wanted_cache = self.wanted_cache.borrow_mut();
        *wanted_cache
            .entry(feature.name)
            .or_insert_with(|| self.context.engines().may_lack(feature))
    }

    /// Records a use that always fails without the feature.
    pub fn add(&mut self, feature: &'static Feature, location: Location) {
        self.add_with_caveat(feature, location, None);
    }

    /// Records a use with an optional [`UseSite::caveat`], unless every engine has the feature.
    pub fn add_with_caveat(
        &mut self,
        feature: &'static Feature,
        location: Location,
        caveat: Option<&'static str>,
    ) {
        if self.may_lack(feature) {
            let site = UseSite { location, caveat };
            self.feature_uses.push(FeatureUse { feature, site });
        }
    }
}
