//! Holds the passes that read and change lists against what the lists really hold.

use lockstep_executor::{Operation, PassInfo, Test};

use super::order::Order;
use super::plain::{self, is_same};
use super::table::Table;
use super::values::{each, none};
use super::{Audited, in_lane, live, shown, wrong_number};

/// Room to work in, kept from pass to pass.
#[derive(Default)]
pub(super) struct Lists {
    cells: Table<f64>,
    /// The keys that a claim's lanes miss, each with its lane.
    missed: Vec<(u64, usize)>,
}

/// The row that a number names, if the list has an item there.
fn row(pass: &PassInfo, row: f64) -> Option<usize> {
    usize::try_from(row as i64).ok().filter(|row| pass.rows.contains(row))
}

/// The first and last of some lanes, for checks that cost a walk over the list.
fn ends(mut lanes: impl DoubleEndedIterator<Item = usize>) -> impl Iterator<Item = usize> {
    lanes.next().into_iter().chain(lanes.next_back())
}

impl Lists {
    pub fn check(&mut self, pass: &PassInfo, order: &Order) -> Audited {
        let Some(list) = pass.list else { return Ok(()) };
        let (first, values) = (&pass.operands()[0], &pass.values);
        let is_absent = |rows: &[f64], lane: usize| row(pass, rows[lane]).is_none();
        none(pass, |lane| pass.is_needed && is_absent(values, lane))?;
        match pass.operation {
            Operation::Find => look_up(pass, order.inserted(list)),
            Operation::Need => none(pass, |lane| is_absent(first, lane)),
            Operation::Present => each("row", pass, |lane| (!is_absent(first, lane)).into()),
            Operation::Claim => self.claim(pass),
            Operation::RowAt => positions(pass, values, first),
            Operation::Position => positions(pass, first, values),
            Operation::KeysBelow if !pass.keys.is_empty() => {
                ends(live(pass)).try_for_each(|lane| below(pass, lane, first[lane], values[lane]))
            }
            Operation::Load | Operation::Initial => {
                each("cell", pass, |lane| pass.stored[lane].unwrap_or(values[lane]))
            }
            Operation::Store | Operation::Tally | Operation::Exchange => self.write(pass),
            Operation::Offer(test) => self.offer(pass, test),
            Operation::Insert => insert(pass),
            _ => Ok(()),
        }
    }

    fn claim(&mut self, pass: &PassInfo) -> Audited {
        let (rows, keys) = (&pass.operands()[0], &pass.operands()[1]);
        let key = |lane: usize| (keys[lane] + 0.0).to_bits();
        let misses = |&lane: &usize| row(pass, rows[lane]).is_none();
        self.missed.clear();
        self.missed.extend(live(pass).filter(misses).map(|lane| (key(lane), lane)));
        self.missed.sort_unstable();
        self.missed.dedup_by_key(|&mut (key, _)| key);
        each("claim", pass, |lane| self.missed.binary_search(&(key(lane), lane)).is_err().into())
    }

    /// Does a store or a tally again, lane by lane, and compares the cells that it leaves.
    fn write(&mut self, pass: &PassInfo) -> Audited {
        let lanes = pass.live.len();
        self.cells.clear();
        for (lane, step, row) in accesses(pass) {
            let operand = pass.operands()[3 * step + 1][lane];
            let Some(&combine) = pass.steps.get(step) else {
                *self.cells.entry(row, operand) = operand;
                continue;
            };
            let cell = self.cells.entry(row, pass.found[step * lanes + lane].unwrap_or(f64::NAN));
            if let Some(&got) = pass.values.get(lane).filter(|&&got| !is_same(got, *cell)) {
                return Err(wrong_number("cell", pass, lane, *cell, got));
            }
            if pass.operands()[3 * step + 2][lane] != 0.0 {
                *cell = plain::step(combine, *cell, operand);
            }
        }
        self.are_stored(pass)
    }

    fn offer(&mut self, pass: &PassInfo, test: Test) -> Audited {
        let (values, bounds) = (&pass.operands()[1], &pass.operands()[2]);
        self.cells.clear();
        for (lane, _, row) in accesses(pass) {
            let cell = self.cells.entry(row, pass.found[lane].unwrap_or(f64::NAN));
            let (a, b) = if test.flipped { (bounds[lane], *cell) } else { (*cell, bounds[lane]) };
            let outcome = plain::compare(test.compare, a, b);
            if pass.values[lane] != f64::from(outcome) {
                return Err(wrong_number("cell", pass, lane, outcome.into(), pass.values[lane]));
            }
            if outcome == test.stores_if {
                *cell = values[lane];
            }
        }
        self.are_stored(pass)
    }

    /// Holds the cells that a pass has left against those that doing it again has.
    fn are_stored(&mut self, pass: &PassInfo) -> Audited {
        let lanes = pass.live.len();
        accesses(pass).try_for_each(|(lane, step, row)| {
            holds(pass, lane, pass.stored[step * lanes + lane], *self.cells.entry(row, f64::NAN))
        })
    }
}

/// The lane, the step and the row of each access that a pass makes to a live row, in order.
pub(super) fn accesses(pass: &PassInfo) -> impl Iterator<Item = (usize, usize, usize)> {
    (0..pass.live.len()).flat_map(move |lane| {
        pass.operands().chunks(3).enumerate().filter_map(move |(step, args)| {
            let is_live = match pass.operation {
                Operation::Tally => args[2][lane] != 0.0,
                Operation::Exchange => pass.live[lane] || args[2][lane] != 0.0,
                _ => pass.live[lane],
            };
            Some((lane, step, row(pass, args[0][lane]).filter(|_| is_live)?))
        })
    })
}

fn holds(pass: &PassInfo, lane: usize, stored: Option<f64>, expected: f64) -> Audited {
    if stored.is_some_and(|stored| is_same(stored, expected)) {
        return Ok(());
    }
    Err(in_lane(
        "cell",
        pass,
        lane,
        format_args!("a cell that holds {}", shown(expected)),
        stored.map_or("no cell".into(), shown),
    ))
}

fn look_up(pass: &PassInfo, inserted: usize) -> Audited {
    let keys = &pass.operands()[0];
    for lane in live(pass) {
        if let Some(stored) = pass.stored[lane].filter(|&stored| stored != keys[lane]) {
            let got = format_args!("row {}, whose key is {}", pass.values[lane], shown(stored));
            return Err(in_lane("row", pass, lane, "the key's row", got));
        }
    }
    // A lane may be kept from seeing what this batch has added.
    let old = pass.rows.len() - inserted;
    let is_there = |key: f64| match pass.key {
        Some(_) => pass.keys.iter().take(old).any(|&other| other == key),
        None => key.fract() == 0.0 && (0.0..old as f64).contains(&key),
    };
    let missed = live(pass).filter(|&lane| pass.stored[lane].is_none());
    match ends(missed).find(|&lane| is_there(keys[lane])) {
        Some(lane) => Err(in_lane("row", pass, lane, "the key's row", "no row")),
        None => Ok(()),
    }
}

/// Holds that so many of the list's keys are less than `key`.
fn below(pass: &PassInfo, lane: usize, key: f64, claimed: f64) -> Audited {
    let count = pass.keys.iter().filter(|&&other| other < key).count();
    if count as f64 == claimed {
        return Ok(());
    }
    Err(in_lane("position", pass, lane, format_args!("{count} keys below {}", shown(key)), claimed))
}

fn positions(pass: &PassInfo, rows: &[f64], positions: &[f64]) -> Audited {
    ends(live(pass)).try_for_each(|lane| {
        let Some(place) = row(pass, rows[lane]).map(|row| row - pass.rows.start) else {
            return Ok(());
        };
        match pass.keys.get(place) {
            Some(&key) => below(pass, lane, key, positions[lane]),
            None if pass.key.is_some() || place as f64 == positions[lane] => Ok(()),
            None => Err(wrong_number("position", pass, lane, place as f64, positions[lane])),
        }
    })
}

fn insert(pass: &PassInfo) -> Audited {
    let count = live(pass).count();
    for (field, values) in pass.operands().iter().enumerate() {
        let is_key = pass.key.is_some_and(|key| key.index() == field);
        for (item, lane) in live(pass).enumerate() {
            let expected = if is_key { values[lane] + 0.0 } else { values[lane] };
            holds(pass, lane, pass.stored[field * count + item], expected)?;
        }
    }
    Ok(())
}
