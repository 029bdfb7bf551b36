//! Effects that a batch meets out of round order, and puts back in order as it ends: items
//! appended from several places, and the steps of reductions in inner loops that are not exact.

use super::fold::total::Total;
use super::fold::{Ready, Steps};
use super::lanes::Lanes;
use super::stop::{Ran, Stop};
use super::value::Value;
use crate::graph::Shared;
use crate::names::ListId;
use crate::operator::Combine;
use crate::probe::{Bug, Mark, Probe, Threshold};

#[derive(Clone, Copy)]
struct Term {
    round: u16,
    var: Shared,
    combine: Combine,
    operand: f64,
}

#[derive(Default)]
pub(super) struct Deferred {
    /// For each item appended out of order, its list and its round.
    appended: Vec<(ListId, u16)>,
    terms: Vec<Term>,
    starts: Vec<u32>,
    order: Vec<u32>,
}

/// Puts in `order` the indices of `rounds`, all below `count`, by round and then as they came.
fn sort_by_round(
    rounds: impl Iterator<Item = usize> + Clone,
    count: usize,
    starts: &mut Vec<u32>,
    order: &mut Vec<u32>,
) {
    starts.clear();
    starts.resize(count + 1, 0);
    rounds.clone().for_each(|round| starts[round + 1] += 1);
    (0..count).for_each(|round| starts[round + 1] += starts[round]);
    order.resize(starts[count] as usize, 0);
    for (round, from) in rounds.zip(0..) {
        order[starts[round] as usize] = from;
        starts[round] += 1;
    }
}

impl Deferred {
    #[inline]
    pub fn clear(&mut self) {
        self.appended.clear();
        self.terms.clear();
    }

    /// Notes that some lanes have each appended an item.
    pub fn note_appends<P: Probe>(&mut self, lanes: &Lanes<P>, id: ListId, live: &[i32]) {
        self.appended
            .extend(live.iter().map(|&lane| (id, lanes.space.round(lane as usize) as u16)));
    }

    /// Puts the items that the batch has appended to a list in round order.
    pub fn order_appends<P: Probe>(&mut self, lanes: &mut Lanes<P>, id: ListId) {
        let rounds = self
            .appended
            .iter()
            .filter(|&&(list, _)| list == id)
            .map(|&(_, round)| usize::from(round));
        if !rounds.clone().is_sorted() {
            lanes.mark(Mark::AppendsSorted);
            sort_by_round(rounds, lanes.count(), &mut self.starts, &mut self.order);
            let list = &mut lanes.world.lists[id];
            list.rearrange_tail(list.end_before_batch(), &self.order);
        }
    }

    /// Keeps a reduction's steps for the end of the batch.
    #[inline(never)]
    pub fn note_steps<P: Probe>(&mut self, lanes: &mut Lanes<P>, var: Shared, steps: Steps) -> Ran {
        lanes.mark(Mark::FoldStaged);
        let (ready, is_single) = (Ready::of(lanes, steps, false), steps.list.len() == 1);
        let live =
            if is_single { lanes.numbers(steps.first().mask) } else { lanes.numbers(&Value::ONE) };
        let steps = ready.steps();
        if self.terms.len() + live.len() * steps.len()
            > lanes.world.probe.threshold(Threshold::StagedPerLane) * lanes.most.max(8)
        {
            return Err(Stop::Full);
        }
        let term = |lane: usize, step: &crate::kernels::Step| Term {
            round: lanes.space.round(lane) as u16,
            var,
            combine: step.combine,
            operand: step.operand.get(lane),
        };
        let live = live.iter().map(|&lane| lane as usize);
        match &steps[..] {
            [step] if is_single => self.terms.extend(live.map(|lane| term(lane, step))),
            steps => live.for_each(|lane| {
                self.terms.extend(
                    steps
                        .iter()
                        .filter(|step| step.mask.get(lane) != 0)
                        .map(|step| term(lane, step)),
                )
            }),
        }
        Ok(())
    }

    pub fn step_count(&self) -> usize {
        self.terms.len()
    }

    /// Takes the steps that were kept, in round order.
    #[inline(never)]
    pub fn take_steps<P: Probe>(&mut self, lanes: &Lanes<P>, totals: &mut [Total]) -> Ran {
        sort_by_round(
            self.terms.iter().map(|term| term.round.into()),
            lanes.count(),
            &mut self.starts,
            &mut self.order,
        );
        if lanes.planted(Bug::StagedStepsNotSorted) {
            self.order.sort_unstable();
        }
        for Term { round, var, combine, operand } in
            self.order.iter().map(|&index| self.terms[index as usize])
        {
            let total = &mut totals[var.index()].value;
            *total = combine.apply(*total, operand);
            if !total.is_finite() {
                return Err(Stop::Round(round));
            }
        }
        Ok(())
    }
}
