//! A choice between two values, which is often a `min` or a `max` spelt with `if`.

use lockstep_syntax::Span;

use super::graph::{Graph, MaskId, NodeId, ONE, ZERO};
use super::op::Op;
use crate::operator::{Arith, Compare, Logic};
use crate::probe::{Bug, Decide, Path, Probe};

impl Graph {
    /// The `min` or `max` that `if test { then } else { otherwise }` is, down to ties between zeros.
    pub fn extreme(
        &self,
        test: NodeId,
        then: NodeId,
        otherwise: NodeId,
        probe: &impl Probe,
    ) -> Option<(Arith, [NodeId; 2])> {
        // `if !flag { flag = true }`, and the reverse.
        match (then, otherwise) {
            (flag, ONE) if flag == test => return Some((Arith::Max, [test, ONE])),
            (ZERO, flag) if flag == test => return Some((Arith::Min, [test, ZERO])),
            _ => {}
        }
        let Op::Compare(compare) = self[test].op else { return None };
        let (low, high) = (self[test].args[0], self[test].args[1]);
        let op = match (then, otherwise) {
            taken if taken == (high, low) => Arith::Max,
            taken if taken == (low, high) => Arith::Min,
            _ => return None,
        };
        match compare {
            Compare::Less => Some((op, [otherwise, then])),
            Compare::LessEqual if probe.planted(Bug::TieGoesToFirst) => {
                Some((op, [otherwise, then]))
            }
            Compare::LessEqual => Some((op, [then, otherwise])),
            Compare::Equal | Compare::NotEqual => None,
        }
    }

    /// The node for `if test { then } else { otherwise }`.
    pub fn choose(
        &mut self,
        [test, then, otherwise]: [NodeId; 3],
        (mask, at): (MaskId, Span),
        probe: &mut impl Probe,
    ) -> NodeId {
        let (test, outcome) = self.plain_test(test, true);
        let (then, otherwise) = if outcome { (then, otherwise) } else { (otherwise, then) };
        if then == otherwise {
            return then;
        }
        if let Some((op, operands)) = self.extreme(test, then, otherwise, probe)
            && probe.takes(Path::IfAsExtreme, [])
        {
            let extreme = self.add(Op::Arith(op), &operands, mask, at);
            return self.credit(Path::IfAsExtreme, extreme);
        }
        if let Some((a, b)) = self.operands(test, Op::Logic(Logic::And))
            && let Some((op, operands)) = self.extreme(b, then, otherwise, probe)
            && probe.takes(Path::IfAsExtreme, [])
        {
            let passed = self.narrow(mask, a, true);
            let extreme = self.add(Op::Arith(op), &operands, passed, at);
            self.credit(Path::IfAsExtreme, extreme);
            return self.add(Op::Select, &[a, extreme, otherwise], mask, at);
        }
        self.add(Op::Select, &[test, then, otherwise], mask, at)
    }
}
