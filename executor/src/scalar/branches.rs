//! The jumps that wait for a target while scalar code is written, and what is known along each.
//!
//! A mask's test is needed wherever control enters it, but control often comes from a place that has
//! settled it: the end of the other arm, or the failed left side of an `&&`. Such an edge goes
//! straight to where the test would send it, so masks become the branches that were written.

use smallvec::SmallVec;

use super::assemble::{Assembler, Draft};
use super::instructions::Kind;
use crate::graph::{Graph, MaskId, NodeId};

/// The most outcomes that an edge remembers, beside those of its mask.
const MOST_OUTCOMES: usize = 4;

/// A way by which control comes to a place.
#[derive(Clone)]
pub(super) struct Edge {
    /// The jump, unless it falls through from the last instruction.
    jump: Option<usize>,
    mask: MaskId,
    outcomes: SmallVec<[(NodeId, bool); MOST_OUTCOMES]>,
}

impl Edge {
    /// How a test comes out on this edge, if that is known.
    pub fn outcome(&self, graph: &Graph, test: NodeId) -> Option<bool> {
        let is_known = |test, outcome| {
            self.outcomes
                .iter()
                .copied()
                .chain(graph.tests(self.mask))
                .any(|known| known == (test, outcome))
        };
        [true, false].into_iter().find(|&outcome| graph.follows(test, outcome, 3, &is_known))
    }

    fn knowing(mut self, outcome: (NodeId, bool)) -> Self {
        self.outcomes.truncate(MOST_OUTCOMES - 1);
        self.outcomes.insert(0, outcome);
        self
    }

    pub fn falls_through(&self) -> bool {
        self.jump.is_none()
    }
}

pub(super) struct Branches<'a> {
    pub code: Assembler<'a>,
    /// The edges to the next instruction.
    pub arriving: Vec<Edge>,
    /// The mask that all of them are within.
    pub mask: MaskId,
}

impl<'a> Branches<'a> {
    pub fn new(code: Assembler<'a>, mask: MaskId) -> Self {
        Self { code, arriving: vec![Edge { jump: None, mask, outcomes: SmallVec::new() }], mask }
    }

    /// Ends the arriving edges at the next instruction, and returns its index.
    pub fn land(&mut self) -> usize {
        let here = self.code.drafts.len();
        let jumps = self.arriving.iter_mut().filter_map(|edge| edge.jump.take());
        jumps.for_each(|jump| self.code.drafts[jump].target = Some(here));
        if let [edge] = &mut self.arriving[..] {
            edge.mask = self.mask;
        } else {
            self.forget();
        }
        here
    }

    /// As [`Self::land`], for a place that later jumps come back to.
    pub fn label(&mut self) -> usize {
        let here = self.land();
        self.forget();
        here
    }

    fn forget(&mut self) {
        self.arriving.clear();
        self.arriving.push(Edge { jump: None, mask: self.mask, outcomes: SmallVec::new() });
    }

    pub fn emit(&mut self, draft: Draft) -> usize {
        let here = self.land();
        self.code.drafts.push(draft);
        here
    }

    /// Emits an instruction that may jump, and returns that edge.
    pub fn fork(&mut self, draft: Draft) -> Edge {
        let jump = Some(self.emit(draft));
        Edge { jump, ..self.arriving[0].clone() }
    }

    /// Emits a jump that is taken unless a test has an outcome, and returns that edge.
    pub fn fork_unless(&mut self, draft: Draft, test: NodeId, outcome: bool) -> Edge {
        let taken = self.fork(draft).knowing((test, !outcome));
        self.arriving[0] = self.arriving[0].clone().knowing((test, outcome));
        taken
    }

    /// Makes jumps of some edges, so that they can wait while other instructions are written.
    pub fn set_aside(&mut self, mut edges: Vec<Edge>) -> Vec<Edge> {
        for edge in edges.iter_mut().filter(|edge| edge.falls_through()) {
            edge.jump = Some(self.code.drafts.len());
            self.code.drafts.push(Draft::new(Kind::Jump, None, &[]));
        }
        edges
    }

    /// Sets all the arriving edges aside.
    pub fn leave(&mut self) -> Vec<Edge> {
        let edges = std::mem::take(&mut self.arriving);
        self.set_aside(edges)
    }

    /// Sends the arriving edges back to a label.
    pub fn jump_back(&mut self, label: usize) {
        for jump in self.leave().into_iter().filter_map(|edge| edge.jump) {
            self.code.drafts[jump].target = Some(label);
        }
    }
}
