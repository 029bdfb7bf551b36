//! Holds all that a list keeps beside its cells against the cells themselves, between events.
//!
//! A wrong index or undo record changes no result until a later event happens to use its wrong part.
//! This check sees it at once. It works from a plain sort of the keys, and relies on none of the
//! structures that it checks.

use super::{List, Order};
use crate::probe::Probe;

/// Something that a list keeps, and that disagrees with its cells.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flaw {
    /// Which: `column`, `order`, `index`, `ranks`, `directory`, `undo record` or `cell count`.
    pub part: &'static str,
    /// What is wrong with it.
    pub detail: String,
}

/// Returns a [`Flaw`] in `$part` unless the condition holds.
macro_rules! ensure {
    ($part:literal, $holds:expr, $($detail:tt)+) => {
        if !$holds {
            return Err($crate::lists::Flaw { part: $part, detail: format!($($detail)+) });
        }
    };
}
pub(crate) use ensure;

pub(crate) fn verify(list: &List, probe: &impl Probe) -> Result<(), Flaw> {
    let rows = list.shape.rows();
    for column in &list.columns {
        column.verify(rows.clone())?;
    }
    let Some(key) = list.key else {
        let is_dense = list.shape.order == Order::Dense && list.shape.first == 0;
        ensure!("order", is_dense, "a plain list's positions do not start at 0");
        return Ok(());
    };
    let cells = &list.columns[key].cells;
    let mut keys: Vec<(f64, usize)> = rows.clone().map(|row| (cells.get(row), row)).collect();
    verify_order(list, &keys)?;
    keys.sort_by(|a, b| a.0.total_cmp(&b.0));
    for pair in keys.windows(2) {
        ensure!("order", pair[0].0 != pair[1].0, "the key {} is in two rows", pair[0].0);
    }
    if let Some(index) = &list.index {
        let (entries, count) = (index.entries(), keys.len());
        ensure!("index", entries == count, "it has {entries} entries for {count} keys");
        for &(key, row) in &keys {
            let found = index.find(key, cells, probe);
            ensure!("index", found == row as i32, "it gives row {found} for {key}, not {row}");
        }
    }
    if let Some(ranks) = &list.ranks {
        let (ranked, count) = (ranks.verified_count()?, keys.len());
        ensure!("ranks", ranked == count, "they hold {ranked} of {count} keys");
        for (position, &(key, _)) in keys.iter().enumerate() {
            let (rank, at) = (ranks.rank(key), ranks.key_at(position));
            ensure!("ranks", rank == position, "they put {key} at {rank}, not {position}");
            ensure!("ranks", at == key, "they have {at} at {position}, not {key}");
        }
    }
    if let Some(directory) = &list.directory {
        for &(key, row) in &keys {
            for (bound, first) in [(key, row), (key.next_up(), row + 1)] {
                let found = directory.first_from(cells, bound);
                ensure!(
                    "directory",
                    found == first || bound.is_infinite(),
                    "it starts the keys from {bound} at row {found}, not {first}"
                );
            }
        }
    }
    Ok(())
}

/// Holds what the shape claims against the keys, which come in the order of their rows.
fn verify_order(list: &List, keys: &[(f64, usize)]) -> Result<(), Flaw> {
    for (place, &(key, row)) in keys.iter().enumerate() {
        let holds = match list.shape.order {
            Order::Dense => key == f64::from(list.shape.first) + place as f64,
            Order::Sorted => place == 0 || keys[place - 1].0 < key,
            Order::Loose => true,
        };
        ensure!("order", holds, "row {row} has the key {key}, which is out of its place");
        ensure!("order", key != 0.0 || key.is_sign_positive(), "row {row} has the key -0");
    }
    Ok(())
}
