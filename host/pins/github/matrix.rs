//! Expands the matrix of a GitHub job into one row for each run of the job.
//!
//! The workflow reader processes a job once per row, since versions and directories may come from
//! the matrix.
//!
//! ```text
//! env: [dev, prod]
//! include: [{ env: prod, version: 1.5.7 }, { env: test }]
//!
//! =>  { env: dev }, { env: prod, version: 1.5.7 }, { env: test }
//! ```

use crate::syntax::yaml::{Cursor, MappingEntry};

/// GitHub runs no more jobs than this from one matrix.
const MAX_ROWS: usize = 256;

/// The values of the matrix in one run of a job.
pub(super) type MatrixRow<'d> = Vec<MappingEntry<'d>>;

/// Lists the rows of a matrix. A job without a matrix has one empty row.
pub(super) fn expand(matrix: Option<Cursor<'_>>) -> Vec<MatrixRow<'_>> {
    let Some(matrix) = matrix else {
        return vec![MatrixRow::new()];
    };

    let mut rows = vec![MatrixRow::new()];
    for axis in matrix.entries() {
        let values = axis.value.items();
        // An axis that is an expression, such as `${{ fromJSON(...) }}`, has no items. It is left
        // out, so its value stays unknown.
        if axis.key != "include" && axis.key != "exclude" && !values.is_empty() {
            rows = add_axis(&rows, axis.key, &values);
        }
    }

    // GitHub applies `exclude` before `include`, so an `include` can add an excluded row back.
    for exclusion in matrix.items_at("exclude") {
        let exclusion = exclusion.entries();
        rows.retain(|row| !is_excluded(row, &exclusion));
    }

    apply_includes(&mut rows, matrix.items_at("include"));

    // Remove the initial empty row, which is left over if the matrix only has `include`.
    if rows.len() > 1 {
        rows.retain(|row| !row.is_empty());
    }
    rows
}

/// Combines each row with each value of one more axis.
fn add_axis<'d>(rows: &[MatrixRow<'d>], key: &'d str, values: &[Cursor<'d>]) -> Vec<MatrixRow<'d>> {
    let mut combined = Vec::new();
    for row in rows {
        for &value in values {
            if combined.len() == MAX_ROWS {
                return combined;
            }

            let mut row = row.clone();
            row.push(MappingEntry { key, value });
            combined.push(row);
        }
    }
    combined
}

/// Merges each `include` entry into the rows that it is compatible with, or else appends it as a
/// new row.
fn apply_includes<'d>(rows: &mut Vec<MatrixRow<'d>>, includes: Vec<Cursor<'d>>) {
    // Compare against the original rows, so that earlier entries do not affect later matches.
    let original_rows = rows.clone();

    for include in includes.into_iter().take(MAX_ROWS) {
        let include = include.entries();

        let mut was_merged = false;
        for (row, original) in rows.iter_mut().zip(&original_rows) {
            if is_compatible(original, &include) {
                row.extend(&include);
                was_merged = true;
            }
        }

        if !was_merged {
            rows.push(include);
        }
    }
}

/// Returns whether a row has all the values of an entry of `exclude`.
fn is_excluded(row: &MatrixRow, exclusion: &MatrixRow) -> bool {
    exclusion
        .iter()
        .all(|entry| has_same_value(row, exclusion, entry.key))
}

/// Returns whether an `include` entry can be merged into a non-empty row without changing any of
/// its values.
fn is_compatible(row: &MatrixRow, include: &MatrixRow) -> bool {
    for entry in include {
        if find_value(row, entry.key).is_some() && !has_same_value(row, include, entry.key) {
            return false;
        }
    }
    !row.is_empty()
}

/// Returns whether both rows have the same text under a key. Values that are no scalars count as
/// equal.
fn has_same_value(row: &MatrixRow, other: &MatrixRow, key: &str) -> bool {
    find_value(row, key).map(Cursor::text) == find_value(other, key).map(Cursor::text)
}

fn find_value<'d>(row: &MatrixRow<'d>, key: &str) -> Option<Cursor<'d>> {
    let entry = row.iter().find(|entry| entry.key == key)?;
    Some(entry.value)
}
