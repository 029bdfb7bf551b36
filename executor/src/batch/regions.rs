//! Runs the instructions under one mask: not at all, masked, or with the live lanes packed together.

use smallvec::SmallVec;

use super::lanes::{Owned, Space};
use super::machine::Machine;
use super::stop::Ran;
use super::value::{Live, Value};
use super::watch;
use crate::plan::{Block, Instr, Slot, buffers_held};
use crate::probe::{Bug, Guard, Mark, Path, Probe};
use crate::settings::Select;

/// What a block has set aside to give its values other lanes.
pub(super) struct Outer {
    pub space: Space,
    pub values: SmallVec<[(Slot, Value); 8]>,
}

impl Outer {
    pub fn of<P: Probe>(machine: &mut Machine<P>, instr: &Instr, block: &Block) -> Self {
        // No instruction of the block can copy cells that only this holds.
        machine.detach(instr, |_| true);
        let values =
            block.takes.iter().map(|&slot| (slot, machine.scratch.slots[slot].clone())).collect();
        Self { space: machine.lanes.space.clone(), values }
    }

    pub fn restore<P: Probe>(self, machine: &mut Machine<P>) {
        self.values.into_iter().for_each(|(slot, value)| machine.scratch.slots.set(slot, value));
        machine.lanes.space = self.space;
    }
}

/// Goes on with only the `live` lanes of a mask, which then has them all, and brings the values in `slots` along.
pub(super) fn pack<P: Probe>(
    machine: &mut Machine<P>,
    instr: &Instr,
    mask: Slot,
    live: &Owned<i32>,
    slots: impl Iterator<Item = Slot> + Clone,
) {
    let is_watched = watch::before_packing(machine, instr, mask, slots.clone());
    let (lanes, values) = (&mut machine.lanes, &mut machine.scratch.slots);
    values.set(mask, Value::ONE);
    slots.clone().for_each(|slot| values.set(slot, lanes.gather(&values[slot], live)));
    let earlier =
        lanes.space.places.as_ref().filter(|_| !lanes.planted(Bug::PackForgetsEarlierPacking));
    lanes.space.places =
        Some(earlier.map_or_else(|| live.clone(), |places| lanes.gather_ints(places, live).into()));
    lanes.space.lanes = live.len();
    is_watched.then(|| watch::after_packing(machine, mask, slots));
}

#[inline(never)]
pub(super) fn region<P: Probe>(machine: &mut Machine<P>, instr: &Instr) -> Ran {
    let (block, slots, lanes) = (
        instr.block.as_deref().expect("a region has a body"),
        &mut machine.scratch.slots,
        &mut machine.lanes,
    );
    if slots[instr.mask].live(lanes.count()).is_none() {
        slots.set(instr.mask, lanes.counted(&slots[instr.mask]));
    }
    match slots[instr.mask].live(lanes.count()) {
        Some(Live::None) => {
            lanes.mark(Mark::RegionSkipped);
            instr.outs.iter().for_each(|&slot| slots.set(slot, Value::ZERO));
            return Ok(());
        }
        Some(Live::Some(_, count)) => {
            let (all, live) = (f64::from(lanes.count() as i32), f64::from(count as i32));
            let is_wanted = machine.select == Select::All
                || block.per_lane * (all - live) > block.packing.cost(all, live);
            let held = machine.scratch.nest.packing + buffers_held(block.takes.len());
            if held <= machine.plan.packing_room
                && lanes.takes(Path::RegionPacked, [(Guard::FewLanesInRegion, is_wanted)])
            {
                let outer = std::mem::replace(&mut machine.scratch.nest.packing, held);
                packed_region(machine, instr, block)?;
                machine.scratch.nest.packing = outer;
                return Ok(());
            }
            lanes.mark(Mark::RegionMasked);
        }
        Some(Live::All) | None => {}
    }
    machine.run(&block.body)
}

#[inline(never)]
fn packed_region<P: Probe>(machine: &mut Machine<P>, instr: &Instr, block: &Block) -> Ran {
    machine.lanes.space.places.is_some().then(|| machine.lanes.mark(Mark::RegionPackedAgain));
    let (live, outer) = (
        machine.lanes.numbers(&machine.scratch.slots[instr.mask]),
        Outer::of(machine, instr, block),
    );
    pack(machine, instr, instr.mask, &live, block.takes.iter().copied());
    machine.run(&block.body)?;
    outer.restore(machine);
    let (slots, lanes) = (&mut machine.scratch.slots, &machine.lanes);
    for &slot in &instr.outs {
        // A mask that is full among the packed lanes is the region's own mask among all.
        let is_full =
            slots[slot].number() == Some(1.0) && usize::from(slot.0) < machine.plan.lane_slots;
        let is_full = is_full && !lanes.planted(Bug::FullMaskUnpacksFull);
        slots.set(
            slot,
            if is_full { slots[instr.mask].clone() } else { lanes.unpack(&slots[slot], &live) },
        );
    }
    Ok(())
}
