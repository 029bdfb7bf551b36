//! Offers: each lane tests its cell, and on one outcome stores to it.
//!
//! All the lanes first test the cells as they stand, side by side. Mostly a store cannot make
//! another lane want to store, and then only those that wanted to need go one by one.

use super::machine::{Machine, Stopped};
use super::pool::Val;
use crate::kernels;
use crate::names::ColumnId;
use crate::number::Range;
use crate::operator::{Compare, Logic, Test};
use crate::plan::Instr;
use crate::probe::{Bug, Guard, Mark, Path, Probe};

impl<P: Probe> Machine<'_, '_, P> {
    /// Runs an offer, and returns its outcomes.
    #[inline(never)]
    pub fn offer(&mut self, instr: &Instr, id: ColumnId, test: Test) -> Result<Val, Stopped> {
        let mask = self.get(instr.mask);
        if !instr.is_only_writer {
            self.briefly(|this| this.note(instr, &this.get(instr.first_args[0]), &mask))?;
        }
        self.detach_from(instr, id);
        let ([rows, values, bounds], mask) =
            (instr.first_args.map(|slot| self.get(slot)), self.get(instr.mask));
        let storing = |stores_if| if stores_if { Logic::And } else { Logic::AndNot };
        let at_first = self.keeping(|this| {
            let cells = this.load(id, &rows);
            let [a, b] = test.operands(&cells, &bounds);
            this.compare(test.compare, a, b)
        });
        let wanting = self.keeping(|this| this.logic(storing(test.stores_if), &mask, &at_first));
        if self.briefly(|this| this.live_count(&wanting)) == 0 {
            return Ok(at_first);
        }
        self.has_effects = true;
        let stays_refused = self.stays_refused(instr, test);
        let stays_refused = self.takes(Path::Offer, [(Guard::StaysRefused, stays_refused)]);
        if !stays_refused {
            self.mark(Mark::OfferInEveryLane);
        }
        let taking_part = if stays_refused { wanting } else { mask };
        self.admit(id, &values, &taking_part);
        let undo = if instr.site.is_some() { self.undo_needed() } else { self.undo_of(instr) };
        let mut out = self.fresh();
        self.briefly(|this| {
            out.lanes().copy_from_slice(this.briefly(|this| this.int_lanes(&at_first)));
            let (lanes, rows) = (this.lane_numbers(&taking_part), this.as_ints(&rows));
            this.briefly(|this| {
                let rows = this.packed(&rows, lanes);
                this.save(id, &rows, lanes.len(), undo);
            });
            let (cpu, operands) = (this.cpu, [values, bounds].map(|val| this.floats(&val)));
            let (rows, cells) = (rows.lanes(this.space.lanes), &mut this.column_mut(id).0.cells);
            kernels::offer(cpu, test, cells, [lanes, rows], operands, out.lanes());
        });
        let outcomes = out.into_val(Range::BOOL);
        if instr.is_only_writer {
            // A lane that has stored nothing has only read, which no other read can be at odds with.
            self.pool.taken = outcomes.buffers();
            let stores_if = test.stores_if != self.planted(Bug::OfferNotesOtherLanes);
            let stored = self.logic(storing(stores_if), &mask, &outcomes);
            self.note(instr, &rows, &stored)?;
        }
        Ok(outcomes)
    }

    /// Whether a lane that would not store at first never will, whatever the lanes before it do.
    fn stays_refused(&mut self, instr: &Instr, test: Test) -> bool {
        let [_, values, bounds] = instr.first_args;
        // Then cells move only one way.
        let is_extreme =
            values == bounds && matches!(test.compare, Compare::Less | Compare::LessEqual);
        let [a, b] = test.operands(self.operand(instr, 1), self.operand(instr, 2));
        is_extreme || self.decided(test.compare, a, b) == Some(!test.stores_if)
    }
}
