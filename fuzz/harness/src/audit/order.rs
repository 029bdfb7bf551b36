//! Checks that a batch met each cell, each reduced variable and each list's end in round order.
//!
//! Accesses to cells are only noted as they run, since the batch may yet be cut or dropped. Those
//! of the rounds that it keeps are then replayed against the latest round to read and write each.

use std::ops::Range;

use lockstep_executor::{Arith, Operation, PassInfo};
use lockstep_syntax::{FieldId, Span};

use super::Mismatch;
use super::plain::is_same;
use super::table::Table;
use super::{Audited, in_lane, lists, live, values, wrong_number};

type Column = (usize, FieldId);

/// One pass's accesses to a column.
struct Run {
    at: Span,
    column: Column,
    is_write: bool,
    accesses: Range<usize>,
}

#[derive(Clone, Copy)]
struct Access {
    row: u32,
    round: u16,
    is_write: bool,
}

/// The latest rounds that have read and written a cell.
#[derive(Clone, Copy, Default)]
struct Latest {
    read: u16,
    written: u16,
}

/// What must meet its rounds in order, over all its passes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Target {
    Variable(usize),
    List(usize),
}

/// What the running batch has done.
#[derive(Default)]
pub(super) struct Order {
    runs: Vec<Run>,
    accesses: Vec<Access>,
    /// Each new item, and its list.
    inserts: Vec<(usize, Access)>,
    /// The latest round to have changed each.
    reached: Vec<(Target, usize)>,
    cells: Table<Latest>,
}

impl Order {
    pub fn clear(&mut self) {
        self.runs.clear();
        self.accesses.clear();
        self.inserts.clear();
        self.reached.clear();
    }

    /// How many items the batch has put in a list.
    pub fn inserted(&self, list: usize) -> usize {
        self.inserts.iter().filter(|&&(other, _)| other == list).count()
    }

    pub fn note(&mut self, pass: &PassInfo) -> Audited {
        match (pass.operation, pass.list, pass.field) {
            (Operation::Reduce, ..) => return self.reduce(pass),
            (Operation::Insert, Some(list), _) => return self.insert(pass, list),
            (Operation::Keep, ..) => return keep(pass),
            // It reads for the first round alone, which nothing comes before.
            (Operation::Initial, ..) => {}
            (_, Some(list), Some(field)) => self.access(pass, (list, field)),
            _ => {}
        }
        Ok(())
    }

    fn access(&mut self, pass: &PassInfo, column: Column) {
        let start = self.accesses.len();
        let is_write = pass.operation != Operation::Load;
        let writes = |lane: usize| match pass.operation {
            Operation::Offer(test) => pass.values[lane] == f64::from(test.stores_if),
            // To store what a cell holds is as good as to read it.
            Operation::Store => {
                !pass.found[lane].is_some_and(|old| is_same(old, pass.operands()[1][lane]))
            }
            _ => is_write,
        };
        let access = |(lane, _, row)| Access {
            row: row as u32,
            round: pass.rounds[lane] as u16,
            is_write: writes(lane),
        };
        self.accesses.extend(lists::accesses(pass).map(access));
        let accesses = start..self.accesses.len();
        self.runs.push(Run { at: pass.at, column, is_write, accesses });
    }

    /// Notes that `lanes` change a target. Returns the latest round that had changed it before.
    fn reach(
        &mut self,
        pass: &PassInfo,
        target: Target,
        mut lanes: impl DoubleEndedIterator<Item = usize> + Clone,
    ) -> Result<usize, Mismatch> {
        let at = self.reached.iter().position(|&(other, _)| other == target).unwrap_or_else(|| {
            self.reached.push((target, 0));
            self.reached.len() - 1
        });
        let before = self.reached[at].1;
        if let Some(last) = lanes.clone().next_back() {
            self.reached[at].1 = before.max(pass.rounds[last]);
        }
        match lanes.next().filter(|&first| pass.is_in_order && pass.rounds[first] < before) {
            Some(lane) => Err(in_lane(
                "order",
                pass,
                lane,
                "round order, as planned",
                format_args!("round {before} has already run"),
            )),
            None => Ok(before),
        }
    }

    fn reduce(&mut self, pass: &PassInfo) -> Audited {
        let (lanes, each) = (0..pass.live.len(), pass.steps.len() / pass.variables.len());
        for (index, &(variable, before, after)) in pass.variables.iter().enumerate() {
            let steps = index * each..(index + 1) * each;
            let masks = steps.clone().map(|step| &pass.operands()[2 * step + 1]);
            let mut live =
                lanes.clone().filter(|&lane| masks.clone().any(|mask| mask[lane] != 0.0));
            let latest = self.reach(pass, Target::Variable(variable), live.clone())?;
            let last = live.next_back().unwrap_or(0);
            let is_overruled =
                pass.steps.iter().all(|step| step.op == Arith::Take) && pass.rounds[last] < latest;
            let expected = if is_overruled {
                before
            } else {
                values::fold(pass, steps, before, lanes.clone())
            };
            if !is_same(after, expected) {
                return Err(wrong_number("reduction", pass, last, expected, after));
            }
        }
        Ok(())
    }

    fn insert(&mut self, pass: &PassInfo, list: usize) -> Audited {
        let rows = pass.rows.end - live(pass).count()..;
        let access = |(lane, row)| Access {
            row: row as u32,
            round: pass.rounds[lane] as u16,
            is_write: true,
        };
        self.inserts.extend(live(pass).zip(rows).map(|item| (list, access(item))));
        // A keyed list's order is that of its keys, whenever they came.
        if pass.key.is_none() {
            self.reach(pass, Target::List(list), live(pass))?;
        }
        Ok(())
    }

    /// Holds the accesses of the first `kept` rounds to round order.
    pub fn check(&mut self, kept: usize) -> Audited {
        for (index, first) in self.runs.iter().enumerate() {
            let is_sibling = |run: &&Run| run.column == first.column;
            if self.runs[..index].iter().rev().any(|run| is_sibling(&run)) {
                continue;
            }
            let runs = self.runs[index..].iter().filter(is_sibling);
            let inserts = self.inserts.iter().filter(|(list, _)| *list == first.column.0);
            if inserts.clone().next().is_none() && !runs.clone().any(|run| run.is_write) {
                continue;
            }
            self.cells.clear();
            // A row is live, and so noted, only after its insert.
            for (_, Access { row, round, .. }) in inserts {
                self.cells.entry(*row as usize, Latest::default()).written = *round;
            }
            for run in runs {
                let accesses = self.accesses[run.accesses.clone()].iter();
                for &access in accesses.filter(|access| usize::from(access.round) < kept) {
                    self.cells.entry(access.row as usize, Latest::default()).meet(run, access)?;
                }
            }
        }
        Ok(())
    }
}

/// A variable must take its value in the batch's last round.
fn keep(pass: &PassInfo) -> Audited {
    let last = (0..pass.rounds.len()).max_by_key(|&lane| pass.rounds[lane]).unwrap_or(0);
    let (expected, (.., got)) = (pass.operands()[0][last], pass.variables[0]);
    if is_same(got, expected) {
        Ok(())
    } else {
        Err(wrong_number("last", pass, last, expected, got))
    }
}

impl Latest {
    fn meet(&mut self, run: &Run, Access { row, round, is_write }: Access) -> Audited {
        let (later, did) = if self.written > round {
            (self.written, "written")
        } else if is_write && self.read > round {
            (self.read, "read")
        } else {
            let own = if is_write { &mut self.written } else { &mut self.read };
            *own = round.max(*own);
            return Ok(());
        };
        let does = if is_write { "writes" } else { "reads" };
        let description = format!("two of the batch's rounds meet at row {row}");
        let got = format_args!("round {round} {does} it after round {later} has {did} it");
        Err(Mismatch::new(
            "dependence",
            run.at,
            description,
            format_args!("round {round} {does} it first"),
            got,
        ))
    }
}
