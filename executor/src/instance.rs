//! A running program: its states, and events as transactions on them.

use lockstep_syntax::{Data, Fault, Limits, Message, Record, Rows, StateId, Type, Value, ViewId};

use crate::batch::{Batches, LONG_AGO};
use crate::bulk::{BadRead, Element, Event, Field, convert, read_column};
use crate::lists::{Flaw, List, MAX_CELLS};
use crate::loaded::{Loaded, Routine, Tables};
use crate::message::BadMessage;
use crate::names::{Home, number};
use crate::probe::{Bug, Mark, Plain, Probe};
use crate::scalar::{Code, Interpreter, Pause};
use crate::settings::{MAX_LANES, Settings};
use crate::world::World;

/// How an event went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// The fault that rolled it back, if any.
    pub fault: Option<Fault>,
    /// The rounds that it began.
    pub work: u64,
    /// How many of those were done in two or more lanes, and kept.
    pub batched: u64,
    /// How many batches were kept.
    pub batches: u64,
}

/// A running program with states of its own.
pub struct Instance<'a, P: Probe = Plain> {
    loaded: &'a Loaded,
    scalar: Interpreter<P>,
    /// The states that the running event may write, as it found them.
    saved: Vec<f64>,
    world: World<P>,
    batches: Batches<'a>,
}

impl<'a> Instance<'a> {
    /// An instance with every state at its first value, under the default limits.
    pub fn new(loaded: &'a Loaded, settings: Settings) -> Self {
        Self::with_probe(loaded, settings, Plain)
    }
}

impl<'a, P: Probe> Instance<'a, P> {
    /// As [`Instance::new`], watched by a probe.
    pub fn with_probe(loaded: &'a Loaded, settings: Settings, probe: P) -> Self {
        let settings = Settings { lanes: settings.lanes.clamp(1, MAX_LANES), ..settings };
        let Tables { assembly, layout, loops, entries } = &loaded.tables;
        let batches = Batches::new(loops, entries, settings);
        let world = World::new(layout, batches.gates(), probe);
        let mut instance =
            Self { loaded, scalar: Interpreter::new(assembly), saved: Vec::new(), world, batches };
        instance.set_limits(Limits::default());
        instance
    }

    /// The probe.
    pub fn probe(&self) -> &P {
        &self.world.probe
    }

    /// The probe, to change.
    pub fn probe_mut(&mut self) -> &mut P {
        &mut self.world.probe
    }

    /// Sets the limits for later events and views. A memory limit above [`MAX_CELLS`] acts as that.
    pub fn set_limits(&mut self, limits: Limits) {
        self.world.work_limit = limits.work;
        self.world.cell_limit = limits.memory.min(MAX_CELLS);
    }

    /// Runs one event. After a fault every state is as it was before.
    ///
    /// # Panics
    /// If the message does not fit its input; [`Instance::try_send`] returns that as an error.
    pub fn send(&mut self, message: &Message) -> Outcome {
        self.try_send(message).unwrap_or_else(|error| panic!("{error}"))
    }

    /// As [`Instance::send`], for a message that may not fit its input.
    ///
    /// # Errors
    /// If the program has no such input, a field is missing or of another type, a number is not
    /// finite, a `u32` is out of its range, or rows are ragged. No event has then run.
    pub fn try_send(&mut self, message: &Message) -> Result<Outcome, BadMessage> {
        self.loaded.schema.check(message)?;
        let routine = &self.loaded.inputs[message.input.index()];
        self.receive(routine, message);
        Ok(self.run_event(routine))
    }

    /// As [`Instance::try_send`], for an event whose fields go by name and whose rows are columns.
    ///
    /// # Errors
    /// If a name is unknown, a field is missing, given twice or of another type, columns differ in
    /// length, or a number is not finite or out of its range. No event has then run.
    pub fn deliver(&mut self, event: &Event) -> Result<Outcome, BadMessage> {
        let (input, fields) = event.checked(&self.loaded.schema, self.batches.cpu)?;
        let routine = &self.loaded.inputs[input.index()];
        for (home, field) in routine.params.iter().zip(fields) {
            match field {
                Field::Value(x) => self.scalar.frame.set(home.reg(), x),
                Field::Rows(rows) => {
                    rows.fill(&mut self.world.lists[home.list()], &mut self.world.probe)
                }
            }
        }
        Ok(self.run_event(routine))
    }

    /// Runs a handler whose message has been put in place.
    fn run_event(&mut self, routine: &Routine) -> Outcome {
        self.saved.clear();
        self.saved.extend(routine.written_states.iter().map(|&state| self.scalar.frame.get(state)));
        let cells_before = self.world.cells;

        let fault = self.run(routine.code).err();

        let World { lists, probe, cells, .. } = &mut self.world;
        for &id in &routine.own_lists {
            let list = &mut lists[id];
            *cells -= (list.count() * list.columns.len()) as u64;
            list.clear(probe);
        }
        for home in &routine.params {
            if let Home::List(id) = *home {
                lists[id].clear(probe);
            }
        }
        if fault.is_some() {
            probe.mark(Mark::RollBack);
            routine.written_lists.iter().for_each(|&id| lists[id].roll_back(probe));
            routine
                .written_states
                .iter()
                .zip(&self.saved)
                .for_each(|(&state, &x)| self.scalar.frame.set(state, x));
            if !probe.planted(Bug::RollBackKeepsCellCount) {
                *cells = cells_before;
            }
        } else {
            for &id in &routine.written_lists {
                lists[id].commit(self.loaded.tables.layout.lists[id.index()].visit, probe);
            }
        }
        let (batched, batches) = self.batches.counts;
        Outcome { fault, work: self.world.work(), batched, batches }
    }

    fn receive(&mut self, routine: &Routine, message: &Message) {
        for (home, data) in routine.params.iter().zip(&message.fields) {
            match (home, data) {
                (Home::Reg(reg), Data::Scalar(value)) => {
                    self.scalar.frame.set(*reg, number(*value))
                }
                (Home::List(id), Data::Rows(rows)) => {
                    let list = &mut self.world.lists[*id];
                    list.clear(&self.world.probe);
                    for (field, column) in list.columns.iter_mut().enumerate() {
                        rows.iter()
                            .for_each(|row| column.push(number(row[field]), &mut self.world.probe));
                    }
                    list.extend_dense(rows.iter().len(), &self.world.probe);
                }
                _ => unreachable!("the message has been held against its input"),
            }
        }
    }

    fn run(&mut self, code: Code) -> Result<(), Fault> {
        let world = &mut self.world;
        world.deadline = world.clock().wrapping_add(world.work_limit);
        (world.work_left, self.batches.counts) = (world.work_limit, (0, 0));
        let pause = self.scalar.run(code, world);
        let pause = self.batches.run(pause, &mut self.scalar, world);
        world.earlier_rounds = world.rounds_begun();
        // The next event has other data. After one this long, a wasted batch would be a small cost.
        if world.work() >= MAX_LANES as u64 {
            world.deadline = world.deadline.wrapping_add(LONG_AGO);
        }
        let Pause::Fault(kind, at) = pause else { return Ok(()) };
        Err(Fault { kind, at: self.loaded.tables.assembly.span(at) })
    }

    /// A state's value, or a copy of its items in order.
    pub fn state(&self, id: StateId) -> Data {
        match self.loaded.states[id.index()] {
            (Home::Reg(reg), ty) => Data::Scalar(value(self.scalar.frame.get(reg), ty)),
            (Home::List(id), _) => {
                let (list, types) =
                    (&self.world.lists[id], &self.loaded.tables.layout.lists[id.index()].fields);
                let mut cells = Vec::with_capacity(list.count() * types.len());
                for row in crate::lists::rows_in_order(list) {
                    let fields = list.columns.iter().zip(types);
                    cells.extend(fields.map(|(column, field)| {
                        value(column.cells.get(row as usize), field.default.ty())
                    }));
                }
                Data::Rows(Rows { fields: types.len(), cells })
            }
        }
    }

    /// The value of the state or the view with this name.
    ///
    /// # Errors
    /// If there is none that is a number or a bool, a `T` cannot hold its value, or the view faults.
    pub fn get<T: Element>(&mut self, name: &str) -> Result<T, BadRead> {
        let schema = &self.loaded.schema;
        let found = match (
            schema.state(name).map(|id| self.loaded.states[id.index()]),
            schema.view(name),
        ) {
            (Some((Home::Reg(reg), ty)), _) => convert(self.scalar.frame.get(reg), ty),
            (Some((Home::List(_), _)), _) => Err("is a list: read its columns".to_owned()),
            (None, Some(id)) => {
                let value = self.view(id).map_err(BadRead::Fault)?;
                convert(number(value), value.ty())
            }
            (None, None) => Err("is no state or view of the program".to_owned()),
        };
        found.map_err(|why| BadRead::Request(format!("`{name}` {why}")))
    }

    /// How many items the list with this name has.
    ///
    /// # Errors
    /// If no state of that name is a list.
    pub fn count(&self, list: &str) -> Result<usize, BadRead> {
        Ok(self.list(list)?.0.count())
    }

    /// One field of every item of a list, in the list's order.
    ///
    /// This is a copy, unless the list has keys that were added out of order and that the program has
    /// not needed in order. Each call then sorts them.
    ///
    /// # Errors
    /// If there is no such list or field, or a `T` cannot hold one of the values.
    pub fn column<T: Element>(&self, list: &str, field: &str) -> Result<Vec<T>, BadRead> {
        let mut column = vec![T::default(); self.count(list)?];
        self.read_column(list, field, &mut column).map(|()| column)
    }

    /// As [`Instance::column`], into a slice of [`Instance::count`] values.
    ///
    /// # Errors
    /// Also if the slice has another length. After an error it may be partly written.
    pub fn read_column<T: Element>(
        &self,
        list: &str,
        field: &str,
        out: &mut [T],
    ) -> Result<(), BadRead> {
        let (items, Record { fields, .. }) = self.list(list)?;
        let Some(place) = fields.iter().position(|other| other.name == field) else {
            return Err(BadRead::Request(format!("`{list}` has no field `{field}`")));
        };
        read_column(items, place, fields[place].default.ty(), out)
            .map_err(|why| BadRead::Request(format!("`{list}.{field}` {why}")))
    }

    fn list(&self, name: &str) -> Result<(&List, &Record), BadRead> {
        let Some((id, record)) = self.loaded.schema.list(name) else {
            return Err(BadRead::Request(format!("the program has no list `{name}`")));
        };
        Ok((&self.world.lists[self.loaded.states[id.index()].0.list()], record))
    }

    /// Checks the lists' indexes and undo records against their cells, in time O(n log n).
    ///
    /// # Errors
    /// The first that is wrong, which is a bug in the executor.
    pub fn verify_lists(&self) -> Result<(), Flaw> {
        self.world.verify_lists()
    }

    /// Evaluates a view, with the whole work limit to itself.
    pub fn view(&mut self, id: ViewId) -> Result<Value, Fault> {
        let (code, result, ty) = &self.loaded.views[id.index()];
        self.run(*code).map(|()| value(self.scalar.frame.get(*result), *ty))
    }
}

fn value(x: f64, ty: Type) -> Value {
    if ty == Type::Bool { Value::Bool(x != 0.0) } else { Value::Number(x) }
}
