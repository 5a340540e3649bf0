//! Implements `--wait`, which verifies an adoption after the patches are written.
//!
//! Each new resource is polled until it is Ready and Synced, and its observed id is then compared
//! with the old resource's id. Differences between its declared and observed arguments (drift) are
//! reported as warnings.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::cluster::{Cluster, Fetched};
use super::outcome::{Notes, Row};
use super::pair::Pair;
use super::resource::{Resource, text};

const FIRST_POLL_INTERVAL: Duration = Duration::from_millis(250);
const LONGEST_POLL_INTERVAL: Duration = Duration::from_secs(5);

/// The result of polling a new resource once.
#[derive(Debug, PartialEq)]
pub(super) enum Progress {
    /// The resource cannot be verified yet, for the given reason.
    Waiting(String),
    /// The resource is Ready and Synced, and has the same id as the old resource.
    Verified,
    /// Polling is over, but a check failed or there was no id to compare. The notes specify which.
    Unverified,
}

/// A pair whose new resource is still being polled.
struct Pending<'a> {
    pair: &'a Pair,
    row: &'a mut Row,
    /// Why the last poll did not end the wait.
    reason: String,
}

/// Polls with exponential backoff until every pair has a result or `timeout` expires.
///
/// The result for `pairs[i]` is recorded in `rows[i]`.
pub(super) async fn wait_until_ready(
    cluster: &Cluster,
    pairs: &[Pair],
    rows: &mut [Row],
    timeout: Duration,
) {
    let started = Instant::now();
    let mut interval = FIRST_POLL_INTERVAL;

    let mut pending = Vec::new();
    for (pair, row) in pairs.iter().zip(rows) {
        let reason = String::new();
        pending.push(Pending { pair, row, reason });
    }

    loop {
        pending = poll(cluster, pending).await;

        let time_left = timeout.saturating_sub(started.elapsed());
        if pending.is_empty() || time_left.is_zero() {
            break;
        }
        tracing::debug!("Waiting for {} of {}", pending.len(), pairs.len());
        tokio::time::sleep(interval.min(time_left)).await;
        interval = LONGEST_POLL_INTERVAL.min(interval * 2);
    }

    for Pending { row, reason, .. } in pending {
        let message = format!("Not confirmed in {} s: {reason}.", timeout.as_secs());
        row.notes.refuse("timeout", message);
    }
}

/// Fetches each new resource once, and returns the pairs that are still pending.
async fn poll<'a>(cluster: &Cluster, mut pending: Vec<Pending<'a>>) -> Vec<Pending<'a>> {
    let objects: Vec<_> = pending
        .iter()
        .map(|waiting| waiting.pair.new.object_ref())
        .collect();

    let responses = match cluster.get_all(&objects).await {
        Ok(responses) => responses,
        // Keep polling. The patches are already written, and the outage may be brief.
        Err(error) => {
            for waiting in &mut pending {
                waiting.reason = format!("{error:#}");
            }
            return pending;
        }
    };

    let mut still_pending = Vec::new();
    for (Pending { pair, row, .. }, fetched) in pending.into_iter().zip(responses) {
        let progress = match fetched {
            Fetched::Found(current) => assess_progress(pair, &current, &mut row.notes),
            Fetched::Missing => Progress::Waiting("it no longer exists".into()),
            Fetched::Forbidden(message) => Progress::Waiting(message),
        };
        row.verified = progress == Progress::Verified;
        if let Progress::Waiting(reason) = progress {
            still_pending.push(Pending { pair, row, reason });
        }
    }
    still_pending
}

/// Determines whether `current`, the latest state of the pair's new resource, has found the same
/// external object as the old resource.
pub(super) fn assess_progress(pair: &Pair, current: &Resource, notes: &mut Notes) -> Progress {
    let wanted_name = pair.wanted_name();
    let lost_name = wanted_name.is_some() && current.external_name() != wanted_name;
    if current.uid() != pair.new.uid() || lost_name {
        let message =
            "It was replaced, or lost the external name. Find out what did that, and run again.";
        notes.refuse("changed", message);
        return Progress::Unverified;
    }

    for condition in ["Synced", "Ready"] {
        let Some(reason) = unmet_condition_reason(current, condition) else {
            continue;
        };
        if current.is_paused() {
            // Each reason completes "Not confirmed in 600 s: ...".
            let reason = "it is paused. Set the XR's migrationStage to Observe";
            return Progress::Waiting(reason.into());
        }
        return Progress::Waiting(reason);
    }

    let Some(old_id) = observed_id(&pair.old) else {
        let message =
            "The old resource shows no id to compare. Check the new one's status by hand.";
        notes.warn("no-id", message);
        warn_of_drift(current, notes);
        return Progress::Unverified;
    };
    let Some(new_id) = observed_id(current) else {
        return Progress::Waiting("it shows no id in status.atProvider".into());
    };
    if old_id != new_id {
        let message = format!(
            "The old resource has the id {old_id}, and the new one {new_id}. \
             Do not go on; use --undo."
        );
        notes.refuse("other-id", message);
        return Progress::Unverified;
    }

    warn_of_drift(current, notes);
    Progress::Verified
}

/// Returns why the status condition `name` is not satisfied for the resource's current spec, or
/// `None` if it is satisfied.
fn unmet_condition_reason(resource: &Resource, name: &str) -> Option<String> {
    let Some(condition) = resource.condition(name) else {
        return Some(format!("it has no {name} condition"));
    };

    let status = text(&condition["status"]);
    if status != "True" {
        let reason = text(&condition["reason"]);
        let cause = condition["message"].as_str().unwrap_or(reason);
        return Some(format!("{name} is {status} ({cause})"));
    }

    // Kubernetes increments `generation` on each change to the spec. A condition's
    // `observedGeneration` is the one that the provider had seen when it set the condition.
    if let Some(observed) = condition["observedGeneration"].as_u64()
        && let Some(generation) = resource.json["metadata"]["generation"].as_u64()
        && observed < generation
    {
        return Some(format!("{name} is about an earlier spec"));
    }
    None
}

/// Returns the id that the provider reports. For an `Object` of the Kubernetes provider, this is
/// the uid of the object it manages.
fn observed_id(resource: &Resource) -> Option<&Value> {
    let observed = resource.at_provider();
    let candidates = [&observed["id"], &observed["manifest"]["metadata"]["uid"]];
    candidates.into_iter().find(|id| !id.is_null() && *id != "")
}

/// Warns about the arguments that the provider would update once it is allowed to write.
fn warn_of_drift(resource: &Resource, notes: &mut Notes) {
    let paths = find_drift(
        resource.for_provider(),
        resource.at_provider(),
        "forProvider",
    );
    if !paths.is_empty() {
        let message = format!(
            "The stage Update would change {}. Check that you mean it.",
            paths.join(", ")
        );
        notes.warn("drift", message);
    }
}

/// Returns the paths at which the observed value differs from the declared one. For example:
///
/// ```text
/// declared: {"size": 1, "zones": ["a", "b"]}
/// observed: {"size": 2, "zones": ["b", "a"], "id": "vpc-1"}
/// result:   ["forProvider.size"]
/// ```
fn find_drift(declared: &Value, observed: &Value, path: &str) -> Vec<String> {
    let mut paths = Vec::new();
    if let (Value::Object(fields), Value::Object(_)) = (declared, observed) {
        for (key, value) in fields {
            paths.extend(find_drift(value, &observed[key], &format!("{path}.{key}")));
        }
    } else if !matches_observed(declared, observed) {
        paths.push(path.to_owned());
    }
    paths
}

/// Returns whether the observed value matches the declared one, ignoring extra observed fields.
fn matches_observed(declared: &Value, observed: &Value) -> bool {
    match (declared, observed) {
        // A value that the provider does not report cannot be compared, so assume it matches.
        (_, Value::Null) => true,
        (Value::Object(fields), Value::Object(_)) => fields
            .iter()
            .all(|(key, value)| matches_observed(value, &observed[key])),
        // Ignore the order, since many lists are sets that the provider returns reordered.
        (Value::Array(declared), Value::Array(observed)) => {
            declared.len() == observed.len()
                && declared
                    .iter()
                    .all(|item| matches_any_observed(item, observed))
        }
        (Value::Number(declared), Value::Number(observed)) => {
            // Compare as floats, since serde_json considers `1` and `1.0` different.
            declared.as_f64() == observed.as_f64()
        }
        _ => declared == observed,
    }
}

fn matches_any_observed(declared: &Value, observed: &[Value]) -> bool {
    observed.iter().any(|item| matches_observed(declared, item))
}
