//! A case's events: the values in their messages, and limits swept around what they really use.

use lockstep_reference::Reference;
use lockstep_syntax::{
    Data, FaultKind, InputId, Limits, Message, Program, RecordId, Rows, StateId, Value,
};

use super::{Generator, Theme};
use crate::case::Event;
use crate::needs::{self, Resource};
use crate::ways::{Ending, Runner};

/// What events may send in one field.
#[derive(Clone)]
pub(super) enum Pool {
    /// A hostile event mostly takes a `hostile` value, which is likely to fault.
    Numbers {
        usual: Vec<f64>,
        hostile: Vec<f64>,
    },
    Flag,
    Rows {
        record: RecordId,
        size: u32,
        values: Vec<f64>,
    },
}

#[derive(Clone, Copy, PartialEq)]
enum Mood {
    Usual,
    Hostile,
}

/// The most rounds of an event that is run a dozen times to find its exact need for memory.
const SHORT: u64 = 200;
/// A work limit that would take hours to reach.
const AMPLE: u64 = 1 << 44;

impl Generator<'_> {
    /// Sends to each input in turn, so that earlier handlers fill the tables that later ones read.
    pub fn events(&mut self, pools: &[Vec<Pool>], count: usize) -> Vec<Event> {
        let count = count.max(pools.len());
        let limits = Limits { work: (self.work + 20) * (count as u64 + 1), ..Limits::default() };
        let mut events = Vec::new();
        for place in 0..count {
            let input = if place < pools.len() {
                place
            } else {
                self.choices.below(pools.len() as u32) as usize
            };
            let is_hostile = self.choices.chance(if place == 0 { 15 } else { 45 });
            let mood = if is_hostile { Mood::Hostile } else { Mood::Usual };
            let fields = pools[input].iter().map(|pool| self.draw(pool, mood)).collect();
            events
                .push(Event { limits, message: Message { input: InputId(input as u32), fields } });
        }
        if self.has_runaway && !needs::runs_out_of_work(&self.program, &events) {
            // Only the executor's own budget now stands between a lane that runs ahead and a hang.
            events.iter_mut().for_each(|event| event.limits.work = AMPLE);
        }
        let sweeps = match self.theme {
            // A tight limit changes what later events find, and so how long they take.
            _ if self.has_runaway => 0,
            Theme::Scalars => self.choices.below(4),
            _ => self.choices.chance(18).into(),
        };
        for _ in 0..sweeps {
            self.sweep(&mut events);
        }
        events
    }

    fn draw(&mut self, pool: &Pool, mood: Mood) -> Data {
        match pool {
            Pool::Numbers { usual, hostile } => {
                let turns = mood == Mood::Hostile && !hostile.is_empty() && self.choices.chance(75);
                Data::Scalar(Value::Number(self.choices.one_of(if turns {
                    hostile
                } else {
                    usual
                })))
            }
            Pool::Flag => Data::Scalar(Value::Bool(self.choices.chance(60))),
            &Pool::Rows { record, size, ref values } => {
                let is_short = mood == Mood::Hostile && self.choices.chance(40);
                let count = if is_short { self.choices.below(size) } else { size };
                let fields = self.program.records[record.index()].fields.iter();
                let defaults: Vec<Value> = fields.map(|field| field.default).collect();
                let cells = defaults.iter().cycle().take(defaults.len() * count as usize);
                let cells = cells.map(|&default| self.cell(default, values)).collect();
                Data::Rows(Rows { fields: defaults.len(), cells })
            }
        }
    }

    fn cell(&mut self, default: Value, values: &[f64]) -> Value {
        match default {
            _ if self.choices.chance(15) => default,
            Value::Number(_) => Value::Number(self.choices.one_of(values)),
            Value::Bool(_) => Value::Bool(self.choices.chance(50)),
        }
    }

    /// Sends one event twice: first under a limit that it barely meets or misses, then as it was.
    fn sweep(&mut self, events: &mut Vec<Event>) {
        let mut reference = Reference::new(&self.program);
        let mut trials = Vec::new();
        for event in events.iter() {
            let before = reference.clone();
            trials.push(Trial {
                before,
                ending: Runner::send(&mut reference, event),
                cells: cells(&self.program, &reference),
            });
        }
        // A limit and another fault in the same round show which of the two is checked first.
        let interest = |trial: &Trial| match trial.ending.fault.map(|fault| fault.kind) {
            Some(FaultKind::Exists) => 12,
            Some(FaultKind::Work | FaultKind::Memory) => 1,
            fault => 1 + u32::from(trial.ending.work > 0) * (2 + u32::from(fault.is_some())),
        };
        let place = self.choices.weighted(&trials.iter().map(interest).collect::<Vec<_>>());
        let (trial, mut tight) = (&trials[place], events[place].clone());
        let work = trial.ending.work;
        let (limit, needed) = if trial.cells + work == 0 || self.choices.chance(50) {
            (&mut tight.limits.work, work)
        } else if work <= SHORT {
            let range = trial.cells..trial.cells + work * 4 + 32;
            (&mut tight.limits.memory, Resource::Memory.need(&trial.before, &events[place], range))
        } else {
            (&mut tight.limits.memory, trial.cells)
        };
        let needed = needed.min(u32::MAX.into()) as u32;
        *limit = u64::from(match self.choices.weighted(&[3, 3, 1, 4]) {
            0 => needed,
            1 => needed.saturating_sub(1),
            2 => needed.saturating_add(1),
            _ => self.boundary(needed),
        });
        events.insert(place, tight);
    }
}

/// One event on the reference.
struct Trial<'a> {
    before: Reference<'a>,
    ending: Ending,
    /// In the states, afterwards.
    cells: u64,
}

fn cells(program: &Program, reference: &Reference) -> u64 {
    let cells = |state| match reference.state(StateId(state)) {
        Data::Rows(rows) => rows.cells.len() as u64,
        Data::Scalar(_) => 0,
    };
    (0..program.states.len() as u32).map(cells).sum()
}
