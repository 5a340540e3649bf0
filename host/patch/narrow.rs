//! Cuts a replacement of many lines down to those that differ.

use std::ops::Range;

use similar::{Algorithm, DiffTag};

/// Bytes of `old`, and their new text. Lines that stay keep their endings.
///
/// Those between two changes are replaced by themselves, so that another patch's edit there collides: a line that reads
/// the same need not mean the same.
pub fn narrowed<'n>(old: &'n str, new: &'n str) -> Vec<(Range<usize>, &'n str)> {
    let [old_lines, new_lines] =
        [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let content = |line: &&'n str| (line.trim_end_matches(['\r', '\n']), line.ends_with('\n'));
    let [before, after] =
        [&old_lines, &new_lines].map(|lines| lines.iter().map(content).collect::<Vec<_>>());
    let starts = |lines: &[&str]| -> Vec<usize> {
        [0].into_iter()
            .chain(lines.iter().scan(0, |end, line| {
                Some(*end + line.len()).inspect(|next| *end = *next)
            }))
            .collect()
    };
    let (old_starts, new_starts) = (starts(&old_lines), starts(&new_lines));
    let steps = similar::capture_diff_slices(Algorithm::Patience, &before, &after);
    let mut splices = Vec::new();
    for (position, step) in steps.iter().enumerate() {
        let (from, to) = (step.old_range(), step.new_range());
        if step.tag() != DiffTag::Equal {
            let (range, text) = (
                old_starts[from.start]..old_starts[from.end],
                &new[new_starts[to.start]..new_starts[to.end]],
            );
            // Lines after a last one that has no ending are an insertion too, so that two patches can both add some.
            match text
                .strip_prefix(&old[range.clone()])
                .filter(|rest| rest.starts_with(['\r', '\n']))
            {
                Some(added) => splices.push((range.end..range.end, added)),
                None => splices.push((range, text)),
            }
        } else if position > 0 && position + 1 < steps.len() {
            splices.extend(from.map(|line| {
                (
                    old_starts[line]..old_starts[line] + before[line].0.len(),
                    before[line].0,
                )
            }));
        }
    }
    splices
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_lies_from_the_first_change_to_the_last_is_claimed() {
        let splices = super::narrowed("a\r\nb\r\nc\r\nd\r\ne", "a\nB\nc\nD\ne");
        assert_eq!(splices, [(3..6, "B\n"), (6..7, "c"), (9..12, "D\n")]);
        assert_eq!(super::narrowed("a\nb", "a\nb\nc"), [(3..3, "\nc")]);
    }

    #[test]
    fn a_last_line_without_an_ending_is_not_claimed_by_what_follows_it() {
        assert_eq!(super::narrowed("a\r\nb", "a\nb\nc"), [(4..4, "\nc")]);
    }
}
