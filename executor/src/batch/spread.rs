//! An inner loop that gives each round of each lane a lane of its own, in round order, a chunk at a time.

use super::machine::{Machine, Space, Stop, Stopped};
use super::pool::{Form, Val};
use crate::kernels::{self, SLACK, Spreading};
use crate::number::Range;
use crate::operator::Arith;
use crate::plan::{Counted, Id, InnerLoop, Instr, Slot};
use crate::probe::{Guard, Mark, Path, Probe, Threshold};

impl<P: Probe> Machine<'_, '_, P> {
    pub fn spread(
        &mut self,
        instr: &Instr,
        inner: &InnerLoop,
        counted: Counted,
        parents: Slot,
        entry: &Val,
        body: &[Instr],
    ) -> Result<(), Stopped> {
        let (trips, total) = self.trips(counted, entry);
        let (from, outer_lanes) = (self.get(counted.from), self.live_count(entry).max(1) as f64);
        let from = self.keeping(|this| this.select(entry, &from, &Val::ZERO));
        let ends = self.briefly(|this| {
            this.arith(Arith::Add, &from, &trips, &Val::ZERO).map(|ends| ends.range())
        })?;
        let rounds = from.range().join(ends);
        if total > self.threshold(Threshold::LongestSpread) as f64 || !rounds.fits_int() {
            return Err(self.stop(Stop::InnerIsBetter));
        }
        self.weigh(inner, total / outer_lanes, total.clamp(1.0, self.most as f64))?;
        self.spend(total as u64)?;
        self.mark(Mark::Spread);
        let (from, trips) = (self.ints(&from), self.int_lanes(&trips));
        for carried in &inner.carried {
            let result = self.briefly(|this| this.copy_as_floats(&this.get(carried.first)));
            self.set(carried.result.expect("a spread's variables are results"), result);
        }
        let outer = self.enter(instr);
        let brought = outer.shadows..self.scratch.shadows.len();
        // A line's places mean nothing among the spread's lanes.
        let mut sources = smallvec::SmallVec::<[(Slot, Val); 16]>::new();
        for index in brought {
            let (slot, val) = self.scratch.shadows[index];
            sources.push((slot, if val.form() == Form::Line { self.as_lanes(&val) } else { val }));
        }
        let is_plain = outer.space.is_plain();
        let outer_rounds = (!is_plain).then(|| {
            let mut out = self.fresh();
            out.lanes()
                .iter_mut()
                .enumerate()
                .for_each(|(lane, out)| *out = outer.space.round(lane) as i32);
            out.into_val(Range::INT)
        });
        let held = self.pool.held | self.pool.taken;
        let mut progress = Spreading::default();
        for index in 0.. {
            (self.pool.held, self.pool.taken) = (held, 0);
            let [mut of, mut at] = [(); 2].map(|()| self.pool.take(self.most + SLACK));
            let chunk = kernels::spread(
                self.cpu,
                from,
                trips,
                &mut progress,
                self.most,
                of.lanes(),
                at.lanes(),
            );
            if chunk.lanes == 0 {
                break;
            }
            if index > 0 {
                self.mark(Mark::SpreadChunks);
            }
            let running = self.scratch.inner.current.as_mut().expect("a spread is running");
            running.chunk = Some((index * self.most, index * self.most + chunk.lanes));
            of.truncate(chunk.lanes);
            at.truncate(chunk.lanes);
            let first = f64::from(at.lanes()[0]);
            let (of, at) =
                (of.into_val(Range { lo: 0.0, hi: (trips.len() - 1) as f64 }), at.into_val(rounds));
            let is_run = self.takes(Path::SpreadRun, [(Guard::SlicesAreAdjacent, chunk.is_run)]);
            self.set(
                counted.round,
                Val::line(first, 1.0, (chunk.lanes - 1) as f64).filter(|_| is_run).unwrap_or(at),
            );
            self.set(parents, of);
            self.set(inner.alive, Val::ONE);
            let chosen = of.lanes(chunk.lanes);
            let rounds = outer_rounds.map_or(of, |rounds| self.gather(&rounds, chosen));
            self.pool.held |= rounds.buffers();
            self.space =
                Space { rounds: Some(rounds.lanes(chunk.lanes)), ..Space::plain(chunk.lanes) };
            for (slot, source) in &sources {
                let val = self.briefly(|this| this.gather(source, chosen));
                self.set(*slot, val);
            }
            self.run(body)?;
        }
        self.leave(outer);
        // The bound on a whole sum allows for all of each chunk going to one lane.
        for slot in inner.carried.iter().filter_map(|carried| carried.result) {
            let result = self.get(slot);
            if result.range().is_exact() && !result.range().fits_int() {
                let result = self.measured(result);
                self.set(slot, result);
            }
        }
        Ok(())
    }

    /// Folds a spread's lanes into their outer lanes' results.
    #[inline(never)]
    pub fn segment(&mut self, instr: &Instr, result: Id, steps: Id) -> Result<(), Stopped> {
        self.mark(Mark::SpreadFold);
        let running = self.scratch.inner.current.expect("a spread is running");
        let slot = self.plan.loops[running.id].carried[usize::from(result)]
            .result
            .expect("it is a result");
        self.fold_into(instr, slot, steps)
    }
}
