//! What the probe declares: in `describe`, where it counts, and in `check`, where it must not.

use regraft_sdk::{
    ReplacementInfo, ReplacementTrigger, ReplacingArgument, UpgradeInfo, UpgradeStep,
    UpgradeSubject, Worth, declare_replacements, declare_upgrade, keep_compiled,
};

const PROVIDER: &str = "acme/acme";
const MODULE: &str = "acme/network/aws";

pub fn declare_while_describing() {
    declare_step(UpgradeSubject::Provider(PROVIDER.to_owned()), 1, 2);
    declare_step(UpgradeSubject::Module(MODULE.to_owned()), 5, 6);
    declare_replaced_type("acme_server");
    keep_compiled(b"from describe");
}

pub fn declare_while_checking(resource_type: &str) {
    declare_step(UpgradeSubject::Provider(PROVIDER.to_owned()), 2, 3);
    declare_replaced_type(resource_type);
    keep_compiled(b"from check");
}

fn declare_step(subject: UpgradeSubject, from: u32, to: u32) {
    let steps = vec![UpgradeStep { from, to }];
    declare_upgrade(&UpgradeInfo { subject, steps });
}

fn declare_replaced_type(resource_type: &str) {
    let shrinking_disk = ReplacingArgument {
        path: "disk.size".to_owned(),
        trigger: ReplacementTrigger::When("new < old".to_owned()),
    };
    declare_replacements(&[ReplacementInfo {
        provider: PROVIDER.to_owned(),
        resource_type: resource_type.to_owned(),
        release: "2.1.0".to_owned(),
        worth: Worth::Precious,
        arguments: vec![shrinking_disk],
    }]);
}
