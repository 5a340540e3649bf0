//! `--wait`: polls until each new resource has found the object that the old one manages.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::cluster::{Cluster, Fetched};
use super::outcome::{Notes, Row};
use super::pair::Pair;
use super::resource::{Resource, text};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// How far a new resource has come.
#[derive(Debug, PartialEq)]
pub(super) enum Progress {
    /// It is not there yet, for this reason.
    Waiting(String),
    /// It is Ready and Synced, with the old resource's id.
    Verified,
    /// It was refused, or is Ready and Synced with no id to compare. The notes say which.
    Unverified,
}

/// A pair that is still waited for.
struct Pending<'a> {
    pair: &'a Pair,
    row: &'a mut Row,
    /// Why the last poll did not end the wait.
    reason: String,
}

/// Waits for every pair, and notes the result in its row, which has the same index.
pub(super) async fn wait_until_ready(
    cluster: &Cluster,
    pairs: &[Pair],
    rows: &mut [Row],
    timeout: Duration,
) {
    let started = Instant::now();
    let mut pause = FIRST_PAUSE;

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
        tokio::time::sleep(pause.min(time_left)).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }

    for Pending { row, reason, .. } in pending {
        let message = format!("Not confirmed in {} s: {reason}.", timeout.as_secs());
        row.notes.refuse("timeout", message);
    }
}

/// Reads each new resource once, and returns those that must still be waited for.
async fn poll<'a>(cluster: &Cluster, mut pending: Vec<Pending<'a>>) -> Vec<Pending<'a>> {
    let objects: Vec<_> = pending
        .iter()
        .map(|waiting| waiting.pair.new.object_ref())
        .collect();

    let answers = match cluster.get_all(&objects).await {
        Ok(answers) => answers,
        // The names are written by now, so a server that is briefly away is worth waiting for.
        Err(error) => {
            for waiting in &mut pending {
                waiting.reason = format!("{error:#}");
            }
            return pending;
        }
    };

    let mut still_pending = Vec::new();
    for (Pending { pair, row, .. }, fetched) in pending.into_iter().zip(answers) {
        let progress = match fetched {
            Fetched::Found(current) => check_progress(pair, &current, &mut row.notes),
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

/// Checks `current`, which is the pair's new resource as it is now.
pub(super) fn check_progress(pair: &Pair, current: &Resource, notes: &mut Notes) -> Progress {
    let wanted_name = pair.wanted_name();
    let lost_name = wanted_name.is_some() && current.external_name() != wanted_name;
    if current.uid() != pair.new.uid() || lost_name {
        let message =
            "It was replaced, or lost the external name. Find out what did that, and run again.";
        notes.refuse("changed", message);
        return Progress::Unverified;
    }

    for condition in ["Synced", "Ready"] {
        let Some(reason) = why_unmet(current, condition) else {
            continue;
        };
        if current.is_paused() {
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

/// Returns why a condition does not hold for the resource's current spec, or `None` if it does.
fn why_unmet(resource: &Resource, name: &str) -> Option<String> {
    let Some(condition) = resource.condition(name) else {
        return Some(format!("it has no {name} condition"));
    };

    let status = text(&condition["status"]);
    if status != "True" {
        let reason = text(&condition["reason"]);
        let cause = condition["message"].as_str().unwrap_or(reason);
        return Some(format!("{name} is {status} ({cause})"));
    }

    if let Some(observed) = condition["observedGeneration"].as_u64()
        && let Some(generation) = resource.json["metadata"]["generation"].as_u64()
        && observed < generation
    {
        return Some(format!("{name} is about an earlier spec"));
    }
    None
}

/// Returns the id that the provider reports, or for an Object the uid of what it manages.
fn observed_id(resource: &Resource) -> Option<&Value> {
    let observed = resource.at_provider();
    let candidates = [&observed["id"], &observed["manifest"]["metadata"]["uid"]];
    candidates.into_iter().find(|id| !id.is_null() && *id != "")
}

/// Warns of the arguments that the resource would change, once it may write.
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

/// Returns the paths of the declared values that the provider reports otherwise.
fn find_drift(declared: &Value, observed: &Value, path: &str) -> Vec<String> {
    let mut paths = Vec::new();
    if let (Value::Object(fields), Value::Object(_)) = (declared, observed) {
        for (key, value) in fields {
            paths.extend(find_drift(value, &observed[key], &format!("{path}.{key}")));
        }
    } else if !agrees(declared, observed) {
        paths.push(path.to_owned());
    }
    paths
}

/// Returns whether the provider reports a value as it is declared.
fn agrees(declared: &Value, observed: &Value) -> bool {
    match (declared, observed) {
        // What the provider does not report cannot be compared.
        (_, Value::Null) => true,
        (Value::Object(fields), Value::Object(_)) => fields
            .iter()
            .all(|(key, value)| agrees(value, &observed[key])),
        // Many lists are sets, which come back in another order.
        (Value::Array(declared), Value::Array(observed)) => {
            declared.len() == observed.len()
                && declared.iter().all(|item| agrees_with_any(item, observed))
        }
        (Value::Number(declared), Value::Number(observed)) => {
            declared.as_f64() == observed.as_f64()
        }
        _ => declared == observed,
    }
}

fn agrees_with_any(declared: &Value, observed: &[Value]) -> bool {
    observed.iter().any(|item| agrees(declared, item))
}
