//! `--wait`: sees each new resource find what the old one manages.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::cluster::{Cluster, Read};
use super::outcome::{Notes, Row};
use super::pair::Pair;
use super::resource::{Resource, text};

const LONGEST_PAUSE: Duration = Duration::from_secs(5);

#[derive(Debug, PartialEq)]
pub enum Progress {
    /// With the reason.
    Waiting(String),
    Verified,
    /// Refused, or Ready and Synced with no id to compare. The notes say which.
    Over,
}

/// Each pair belongs to the row at its index.
pub async fn wait(cluster: &Cluster, pairs: &[Pair], rows: &mut [Row], limit: Duration) {
    let (started, mut pause) = (Instant::now(), Duration::from_millis(250));
    let mut open: Vec<(usize, String)> = (0..pairs.len())
        .map(|index| (index, String::new()))
        .collect();
    loop {
        let places: Vec<_> = open
            .iter()
            .map(|(index, _)| pairs[*index].new.place())
            .collect();
        match cluster.get_all(&places).await {
            Ok(reads) => {
                let look = |((index, _), read): ((usize, String), Read)| {
                    let progress = match read {
                        Read::Found(now) => progress(&pairs[index], &now, &mut rows[index].notes),
                        Read::Missing => Progress::Waiting("it no longer exists".into()),
                        Read::Forbidden(message) => Progress::Waiting(message),
                    };
                    rows[index].verified = progress == Progress::Verified;
                    if let Progress::Waiting(reason) = progress {
                        Some((index, reason))
                    } else {
                        None
                    }
                };
                open = open.into_iter().zip(reads).filter_map(look).collect();
            }
            // The names are written by now, so a server that is briefly away is worth waiting for.
            Err(error) => open
                .iter_mut()
                .for_each(|(_, reason)| *reason = format!("{error:#}")),
        }
        let left = limit.saturating_sub(started.elapsed());
        if open.is_empty() || left.is_zero() {
            break;
        }
        tracing::debug!("Waiting for {} of {}", open.len(), pairs.len());
        tokio::time::sleep(pause.min(left)).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
    for (index, reason) in open {
        rows[index].notes.refuse(
            "timeout",
            format!("Not confirmed in {} s: {reason}.", limit.as_secs()),
        );
    }
}

pub fn progress(pair: &Pair, now: &Resource, notes: &mut Notes) -> Progress {
    if now.uid() != pair.new.uid()
        || pair
            .wanted_name()
            .is_some_and(|name| now.external_name() != Some(name))
    {
        notes.refuse(
            "changed",
            "It was replaced, or lost the external name. Find out what did that, and run again.",
        );
        return Progress::Over;
    }
    if let Some(reason) = ["Synced", "Ready"]
        .into_iter()
        .find_map(|name| unmet(now, name))
    {
        let paused = "it is paused. Set the XR's migrationStage to Observe";
        return Progress::Waiting(if now.is_paused() {
            paused.into()
        } else {
            reason
        });
    }
    let progress = match (id(&pair.old), id(now)) {
        (Some(_), None) => return Progress::Waiting("it shows no id in status.atProvider".into()),
        (Some(old), Some(new)) if old != new => {
            let message = format!(
                "The old resource has the id {old}, and the new one {new}. Do not go on; use --undo."
            );
            notes.refuse("other-id", message);
            return Progress::Over;
        }
        (Some(_), Some(_)) => Progress::Verified,
        (None, _) => {
            notes.warn(
                "no-id",
                "The old resource shows no id to compare. Check the new one's status by hand.",
            );
            Progress::Over
        }
    };
    let paths = drift(now.for_provider(), now.at_provider(), "forProvider");
    if !paths.is_empty() {
        notes.warn(
            "drift",
            format!(
                "The stage Update would change {}. Check that you mean it.",
                paths.join(", ")
            ),
        );
    }
    progress
}

fn unmet(resource: &Resource, name: &str) -> Option<String> {
    let Some(condition) = resource.condition(name) else {
        return Some(format!("it has no {name} condition"));
    };
    let generation = resource.json["metadata"]["generation"].as_u64();
    if condition["status"] != "True" {
        let why = condition["message"]
            .as_str()
            .unwrap_or(text(&condition["reason"]));
        Some(format!("{name} is {} ({why})", text(&condition["status"])))
    } else {
        let stale = condition["observedGeneration"]
            .as_u64()
            .is_some_and(|seen| Some(seen) < generation);
        stale.then(|| format!("{name} is about an earlier spec"))
    }
}

fn id(resource: &Resource) -> Option<&Value> {
    let observed = resource.at_provider();
    [&observed["id"], &observed["manifest"]["metadata"]["uid"]]
        .into_iter()
        .find(|id| !id.is_null() && *id != "")
}

/// The declared values that the provider reports otherwise. What it does not report cannot be judged.
fn drift(declared: &Value, observed: &Value, path: &str) -> Vec<String> {
    match (declared, observed) {
        (_, Value::Null) => Vec::new(),
        (Value::Object(fields), Value::Object(_)) => fields
            .iter()
            .flat_map(|(key, value)| drift(value, &observed[key], &format!("{path}.{key}")))
            .collect(),
        // Many lists are sets, which come back in another order.
        (Value::Array(wanted), Value::Array(seen))
            if wanted.len() == seen.len()
                && wanted
                    .iter()
                    .all(|item| seen.iter().any(|other| drift(item, other, path).is_empty())) =>
        {
            Vec::new()
        }
        (Value::Number(a), Value::Number(b)) if a.as_f64() == b.as_f64() => Vec::new(),
        _ if declared == observed => Vec::new(),
        _ => vec![path.to_owned()],
    }
}
