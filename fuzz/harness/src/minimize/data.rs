//! Edits of events, rows, limits, numbers and the lane limit.

use lockstep_executor::MAX_LANES;
use lockstep_reference::Reference;
use lockstep_syntax::{Data, ExprKind, Limits, ParamType, StateKind, Value};

use crate::case::{Case, Event};
use crate::needs::Resource;
use crate::tree::{self, Owner};
use crate::ways::{Ending, Runner};

/// Numbers up to this one are likely to be counts, and are searched for their least value.
const COUNTS: f64 = 4096.0;

/// Those up to this one may be counts too.
const HEAVY_COUNTS: f64 = 4e6;

/// The places of ever shorter runs of `count` things: all of them, their halves, and so on.
pub(super) fn runs(count: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    let lengths = std::iter::successors((count > 0).then_some(count), |&length| {
        (length > 1).then(|| length.div_ceil(2))
    });
    lengths.flat_map(move |length| {
        (0..count).step_by(length).map(move |start| start..count.min(start + length))
    })
}

/// Drops a run of the events before the last, or the last.
pub(super) fn drop_events(case: &Case, site: usize) -> Option<Vec<Case>> {
    let last = case.events.len().checked_sub(1)?;
    let run = runs(last).chain(std::iter::once(last..last + 1)).nth(site)?;
    Some(vec![case.edited(|case| drop(case.events.drain(run)))])
}

pub(super) fn drop_rows(case: &Case, site: usize) -> Option<Vec<Case>> {
    let fields = case.events.iter().enumerate().flat_map(|(event, sent)| {
        sent.message.fields.iter().enumerate().map(move |(field, data)| (event, field, data))
    });
    let mut choices = fields.flat_map(|(event, field, data)| {
        let count = if let Data::Rows(rows) = data { rows.iter().len() } else { 0 };
        runs(count).map(move |run| (event, field, run))
    });
    let (event, field, run) = choices.nth(site)?;
    Some(vec![case.edited(|case| {
        if let Data::Rows(rows) = &mut case.events[event].message.fields[field] {
            rows.cells.drain(run.start * rows.fields..run.end * rows.fields);
        }
    })])
}

/// Lifts an event's memory limit, or makes it the same as the last event.
pub(super) fn simplify_event(case: &Case, site: usize) -> Option<Vec<Case>> {
    let last = case.events.last().filter(|_| site < case.events.len())?;
    Some(vec![
        case.edited(|case| case.events[site].limits.memory = Limits::default().memory),
        case.edited(|case| case.events[site].message = last.message.clone()),
    ])
}

/// How each event ends on the reference.
pub(super) fn endings(case: &Case) -> Vec<Ending> {
    let mut reference = Reference::new(&case.program);
    case.events.iter().map(|event| Runner::send(&mut reference, event)).collect()
}

/// Each event's work on the reference.
pub(super) fn work_done(case: &Case) -> Vec<u64> {
    endings(case).iter().map(|ending| ending.work).collect()
}

/// A limit of the last event that is below its need, or at most 1 above. Almost any edit would move
/// the need, and so the place where the limit is met, unless the limit moved with it.
#[derive(Clone, Copy)]
pub(super) struct Tie {
    resource: Resource,
    /// The limit less the need.
    slack: i64,
}

/// The reference before a case's last event, and that event.
fn before_last(case: &Case) -> Option<(Reference<'_>, Event)> {
    let (last, earlier) = case.events.split_last()?;
    let mut reference = Reference::new(&case.program);
    earlier.iter().for_each(|event| _ = Runner::send(&mut reference, event));
    Some((reference, last.clone()))
}

/// How far past a limit its need is sought, as an event may be endless.
fn beyond(limit: u64) -> u64 {
    limit.saturating_mul(2).saturating_add(64)
}

impl Tie {
    pub fn of(case: &Case) -> Option<Self> {
        let (before, mut last) = before_last(case)?;
        [Resource::Memory, Resource::Work].into_iter().find_map(|resource| {
            let limit = *resource.limit(&mut last.limits);
            let edge = limit.saturating_sub(2);
            if edge > 0 && resource.need(&before, &last, edge..edge + 1) == edge {
                return None;
            }
            let most = beyond(limit);
            let need = resource.need(&before, &last, edge..most);
            let slack = limit.wrapping_sub(need).cast_signed();
            (need > 0 && need < most && slack <= 1).then_some(Self { resource, slack })
        })
    }

    /// Moves the limit of a candidate's last event to the same place beside its own need.
    pub fn keep(self, case: &mut Case) -> Option<()> {
        let (before, mut last) = before_last(case)?;
        let most = beyond(*self.resource.limit(&mut last.limits));
        let need = Some(self.resource.need(&before, &last, 0..most)).filter(|&need| need < most)?;
        *self.resource.limit(&mut case.events.last_mut()?.limits) =
            need.saturating_add_signed(self.slack);
        Some(())
    }
}

/// Edits each number of a case, always in the same order.
///
/// Work limits take part only where `work` reaches them; the rest are there to bound candidates.
pub(super) fn edit_numbers(case: &mut Case, work: &[u64], mut edit: impl FnMut(&mut f64)) {
    let Case { program, events, .. } = case;
    let mut value = |value: &mut Value| {
        if let Value::Number(number) = value {
            edit(number);
        }
    };
    for (place, event) in events.iter_mut().enumerate() {
        let Limits { work: most_work, memory } = &mut event.limits;
        let limits = [
            (work.get(place) >= Some(most_work), most_work),
            (*memory != Limits::default().memory, memory),
        ];
        for (_, limit) in limits.into_iter().filter(|(is_tight, _)| *is_tight) {
            let mut number = Value::Number(*limit as f64);
            value(&mut number);
            *limit = if let Value::Number(number) = number { number as u64 } else { *limit };
        }
        for (data, param) in
            event.message.fields.iter_mut().zip(&program.inputs[event.message.input.index()].params)
        {
            match data {
                Data::Rows(rows) => rows.cells.iter_mut().for_each(&mut value),
                Data::Scalar(scalar) => {
                    value(scalar);
                    if let (Value::Number(number), ParamType::U32) = (scalar, param.ty) {
                        *number = f64::from(*number as u32);
                    }
                }
            }
        }
    }
    for owner in Owner::all(program) {
        tree::edit_exprs(program, owner, |expr| {
            if let ExprKind::Constant(constant) = &mut expr.kind {
                value(constant);
            }
        });
    }
    program
        .records
        .iter_mut()
        .flat_map(|record| &mut record.fields)
        .for_each(|field| value(&mut field.default));
    for state in &mut program.states {
        if let StateKind::Scalar(first) = &mut state.kind {
            value(first);
        }
    }
}

/// Orders numbers from plain to odd: whole ones by size, then fractions by the length of their text.
pub(super) fn oddness(number: f64) -> u128 {
    let rank = match number.fract() == 0.0 {
        true => u128::from(number.abs().to_bits()),
        false => (1 << 64) + number.abs().to_string().len() as u128,
    };
    rank * 2 + u128::from(number.is_sign_negative())
}

fn plainer(number: f64) -> Vec<f64> {
    let size = number.abs();
    let mut sizes = vec![1.0, 2.0];
    if size.fract() != 0.0 {
        sizes.extend([size.floor(), 0.5, 0.1]);
    } else {
        if size > COUNTS {
            sizes.extend([3.0, 128.0, 256.0, 32768.0, 65536.0, 2147483648.0, 4294967296.0, 1e16]);
        }
        // Each try of a count from the heavy tail is slow, so that is found only roughly.
        let most_halvings = if size <= COUNTS { 11 } else { 3 * u32::from(size <= HEAVY_COUNTS) };
        sizes.extend((1..=most_halvings).map(|halvings| size - f64::from(size as u32 >> halvings)));
    }
    let signed = sizes.into_iter().map(|size| size.copysign(number));
    [0.0]
        .into_iter()
        .chain(signed)
        .chain([size])
        .filter(|&new| oddness(new) < oddness(number))
        .collect()
}

fn numbers(case: &Case, work: &[u64]) -> Vec<f64> {
    let mut numbers = Vec::new();
    edit_numbers(&mut case.clone(), work, |number| numbers.push(*number));
    numbers
}

/// Divides all the large counts of a long case alike, so that the other passes have short runs.
pub(super) fn scale_down(case: &Case, site: usize) -> Option<Vec<Case>> {
    let work = (site == 0).then(|| work_done(case))?;
    (work.iter().sum::<u64>() > COUNTS as u64).then_some(())?;
    let divided = |divisor: f64| {
        case.edited(|case| {
            edit_numbers(case, &work, |number| {
                if (256.0..=HEAVY_COUNTS).contains(number) && number.fract() == 0.0 {
                    *number = (*number / divisor).ceil();
                }
            })
        })
    };
    Some([1000.0, 200.0, 30.0, 4.0, 2.0].map(divided).into())
}

/// Shrinks all occurrences of one number together, such as a table's size and a trip count.
pub(super) fn shrink_equal_numbers(case: &Case, site: usize) -> Option<Vec<Case>> {
    let work = work_done(case);
    let mut all = numbers(case, &work);
    all.sort_by(|a, b| b.total_cmp(a));
    let old = all
        .chunk_by(|a, b| a.to_bits() == b.to_bits())
        .filter(|equal| equal.len() > 1)
        .nth(site)?[0];
    let with = |new| {
        case.edited(|case| {
            edit_numbers(case, &work, |number| {
                *number = if number.to_bits() == old.to_bits() { new } else { *number }
            })
        })
    };
    Some(plainer(old).into_iter().map(with).collect())
}

pub(super) fn shrink_number(case: &Case, site: usize) -> Option<Vec<Case>> {
    let work = work_done(case);
    let old = *numbers(case, &work).get(site)?;
    let with = |new| {
        let mut places = 0..;
        case.edited(|case| {
            edit_numbers(case, &work, |number| {
                *number = if places.next() == Some(site) { new } else { *number }
            })
        })
    };
    Some(plainer(old).into_iter().map(with).collect())
}

/// Lowers the lane limit: with the counts that lie near its multiples, or alone.
pub(super) fn shrink_lanes(case: &Case, site: usize) -> Option<Vec<Case>> {
    let old = case.tuning.lanes.filter(|_| site == 0)?;
    let work = work_done(case);
    let scaled = |number: f64, new: usize| {
        let batches = (number / old as f64).round();
        let beyond = number - batches * old as f64;
        match (1.0..=COUNTS).contains(&batches) && number <= COUNTS && number.fract() == 0.0 {
            true => batches * new as f64 + beyond.clamp(-1.0, 2.0),
            false => number,
        }
    };
    let lower = [2, 3, 4, 8, 16, 64, 256, MAX_LANES / 2, old - 1]
        .into_iter()
        .filter(|new| (2..old).contains(new));
    let candidates = lower.flat_map(|new| {
        let alone = case.edited(|case| case.tuning.lanes = Some(new));
        [
            alone.edited(|case| edit_numbers(case, &work, |number| *number = scaled(*number, new))),
            alone,
        ]
    });
    Some(candidates.collect())
}
