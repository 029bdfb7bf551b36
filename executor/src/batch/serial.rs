//! Runs a serial stage: hands its inputs to scalar code, which goes through the lanes one by one, and
//! takes its outputs back. Like a scan, each of its variables has one more value past the lanes.

use super::machine::Machine;
use super::nest::SURE;
use super::stop::Ran;
use super::value::Value;
use crate::kernels;
use crate::plan::{Instr, Slot};
use crate::probe::{Mark, Probe, Threshold};
use crate::scalar::Pause;
use crate::world::STREAM_LEN;

#[inline(never)]
pub(super) fn run<P: Probe>(
    machine: &mut Machine<P>,
    instr: &Instr,
    stage: usize,
    inputs: &[Slot],
) -> Ran {
    let stage = &machine.plan.stages[stage];
    if stage.has_effects {
        machine.detach(instr, |_| true);
        (machine.has_effects, machine.has_saved) = (true, true);
    }
    let (slots, lanes, count) =
        (&mut machine.scratch.slots, &mut machine.lanes, machine.scratch.dependences.rounds);
    let mut streams = std::mem::take(&mut lanes.world.streams);
    streams.resize(streams.len().max((inputs.len() + instr.outs.len()) * STREAM_LEN), 0.0);
    let (given, results) = streams.split_at_mut(inputs.len() * STREAM_LEN);
    for (index, (&slot, stream)) in inputs.iter().zip(given.chunks_mut(STREAM_LEN)).enumerate() {
        lanes.write_floats(
            &slots[slot],
            &mut stream[..if stage.is_uniform[index] { 1 } else { count }],
        );
    }
    for (index, stream) in results.chunks_mut(STREAM_LEN).take(instr.outs.len()).enumerate() {
        // Only the lanes of its mask set an output that is no variable.
        if index < stage.variables {
            stream[0] = given[index * STREAM_LEN]
        } else {
            stream[..=count].fill(0.0)
        }
    }

    // Lanes past a later `break` may never leave an inner loop.
    let world = &mut *lanes.world;
    let run_ahead = SURE * world.probe.threshold(Threshold::RunAhead) as u64 + world.work();
    let (work_left, budget) = (world.work_left, world.work_left.min(run_ahead));
    (world.streams, world.lane, world.lanes, world.work_left) = (streams, 0, count, budget);
    let pause = machine.scalar.run(stage.code, world);
    let (work, lane) = (budget - std::mem::replace(&mut world.work_left, work_left), world.lane);
    if stage.has_effects {
        machine.spend(work)?;
    }
    let (slots, lanes) = (&mut machine.scratch.slots, &mut machine.lanes);
    if !matches!(pause, Pause::Done) {
        lanes.mark(Mark::StageFault);
        return Err(lanes.space.fault_in(lane));
    }
    let results = lanes.world.streams.chunks(STREAM_LEN).skip(inputs.len());
    for (index, (&slot, stream)) in instr.outs.iter().zip(results).enumerate() {
        let values = &stream[usize::from(index >= stage.variables)..=count];
        let mut out = lanes.pool.fresh(values.len());
        out.copy_from_slice(values);
        slots.set(slot, Value::of(out, kernels::measure_floats(lanes.cpu, values)));
    }
    Ok(())
}
