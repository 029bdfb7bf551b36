//! How two lists differ: which items are missing, extra or changed, among their neighbours.

use lockstep_syntax::{Record, Rows, Value};
use similar::{Algorithm, DiffTag, capture_diff_slices_by_key, group_diff_ops};

use super::finding::Difference;
use crate::case::json;

/// How many items, from the first that differs, are searched for a match.
const WINDOW: usize = 500;
/// The equal items that are shown on each side of a difference.
const CONTEXT: usize = 2;
/// The most items that differ which are shown.
const MOST_SHOWN: usize = 5;

/// The lines that show how the list `name` differs. An extra item has its position in `got`, and
/// any other its position in `expected`.
pub(super) fn list_diff(
    name: &str,
    record: &Record,
    expected: &Rows,
    got: &Rows,
) -> Vec<Difference> {
    let counts = [expected, got].map(|rows| rows.iter().len());
    let mut lines = Vec::new();
    if counts[0] != counts[1] {
        let [expected, got] = counts.map(|count| format!("{name}.count = {count}"));
        lines.push(Difference::Changed { expected, got });
    }
    let equal = expected.iter().zip(got.iter()).take_while(|(ours, theirs)| ours == theirs);
    let start = equal.count().saturating_sub(CONTEXT);
    let [ours, theirs] =
        [expected, got].map(|rows| rows.iter().skip(start).take(WINDOW).collect::<Vec<_>>());
    let mut edits = capture_diff_slices_by_key(Algorithm::Myers, &ours, &theirs, |item| bits(item));
    // Where the window cuts the lists, items look unmatched only because their partners lie beyond.
    let is_cut = counts[0].max(counts[1]) > start + WINDOW;
    if is_cut && edits.len() > 2 {
        edits.pop_if(|edit| edit.tag() != DiffTag::Equal);
    }
    let line = |items: &[&[Value]], at: usize| {
        format!("{name}, item {} = {}", start + at, json::text(&json::Item(record, items[at])))
    };
    let mut shown = 0;
    for edit in group_diff_ops(edits, CONTEXT).iter().flatten() {
        let (tag, mut old, mut new) = edit.as_tag_tuple();
        loop {
            let difference = match (old.next(), new.next()) {
                (None, None) => break,
                (Some(at), _) if tag == DiffTag::Equal => Difference::Context(line(&ours, at)),
                _ if shown == MOST_SHOWN => {
                    lines.push(Difference::Context(format!("… and more of {name} differs")));
                    return lines;
                }
                (Some(at), None) => Difference::Missing(line(&ours, at)),
                (None, Some(at)) => Difference::Extra(line(&theirs, at)),
                (Some(old), Some(new)) => {
                    Difference::Changed { expected: line(&ours, old), got: line(&theirs, new) }
                }
            };
            shown += usize::from(tag != DiffTag::Equal);
            lines.push(difference);
        }
    }
    lines
}

fn bits(item: &[Value]) -> Vec<u64> {
    let bits = |cell: &Value| match *cell {
        Value::Number(number) => number.to_bits(),
        Value::Bool(value) => value.into(),
    };
    item.iter().map(bits).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One sign for each line: `=` for context, `-` missing, `+` extra and `~` changed.
    fn signs(expected: impl Iterator<Item = i32>, got: impl Iterator<Item = i32>) -> String {
        let program = lockstep_syntax::parse("record R { a = 0 }").unwrap();
        let rows = |cells: Vec<i32>| Rows {
            fields: 1,
            cells: cells.into_iter().map(|cell| Value::Number(cell.into())).collect(),
        };
        let (expected, got) = (rows(expected.collect()), rows(got.collect()));
        let sign = |line: &Difference| match line {
            Difference::Context(_) => '=',
            Difference::Missing(_) => '-',
            Difference::Extra(_) => '+',
            Difference::Changed { .. } => '~',
        };
        list_diff("xs", &program.records[0], &expected, &got).iter().map(sign).collect()
    }

    #[test]
    fn one_item_reads_as_one_item() {
        for count in [20, 5000] {
            let without = || (0..count).filter(|&item| item != 9);
            assert_eq!(signs(0..count, without()), "~==-==");
            assert_eq!(signs(without(), 0..count), "~==+==");
            assert_eq!(signs(0..count, (0..count).map(|a| if a == 9 { -1 } else { a })), "==~==");
            assert_eq!(signs(0..count, 1..count), "~-==");
            assert_eq!(signs(0..count, 0..count + 1), "~==+");
        }
    }

    #[test]
    fn lists_that_differ_throughout_are_cut_short() {
        assert_eq!(signs(0..5000, 5000..10_000), "~~~~~=");
        assert_eq!(signs(0..5000, 0..0), "~-----=");
    }
}
