//! The values of one round as a graph of symbols.
//!
//! Equal expressions are one node, and what is constant or trivial is folded, so that the audit
//! does not find a use of a value in code that a planner may rightly drop.

use rustc_hash::FxHashMap;

use lockstep_executor::{Arith, Function};
use lockstep_syntax::{FieldId, ListRef, ParamId, Var, deep};

use super::plain;

/// A node of the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Id(u32);

/// What a node stands for, with its operands in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Op {
    /// A number's bits. A bool is 0 or 1.
    Constant(u64),
    Param(ParamId),
    /// A variable from outside the loop, as the round finds it.
    Incoming(Var),
    /// The loop's own variable.
    Counter,
    /// An inner loop's variable, or its choice of when to end.
    Inner(Id),
    /// `first, next`: a variable as an inner round begins.
    Carried(Id),
    Arith(Arith),
    Function(Function),
    Less,
    Equal,
    Not,
    And,
    Or,
    /// `test, then, otherwise`
    Select,
    /// `key`
    Item(ListRef),
    /// `item, places`
    Step,
    First(ListRef),
    Last(ListRef),
    Count(ListRef),
    /// `key`
    Has(ListRef),
    /// `item`
    Field(ListRef, FieldId),
    /// `item`
    Position,
    /// `loop, filter, value`
    Fold,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Node {
    op: Op,
    args: [Id; 3],
    arity: usize,
}

/// Tests whose outcomes are known at some point of a round.
pub(super) type Path = Vec<(Id, bool)>;

/// Some of the nodes.
pub(super) struct Set(Vec<bool>);

impl Set {
    pub fn has(&self, id: Id) -> bool {
        self.0[id.0 as usize]
    }
}

#[derive(Default)]
pub(super) struct Graph {
    nodes: Vec<Node>,
    ids: FxHashMap<Node, Id>,
}

impl Graph {
    pub fn op(&self, id: Id) -> Op {
        self.nodes[id.0 as usize].op
    }

    pub fn args(&self, id: Id) -> &[Id] {
        let node = &self.nodes[id.0 as usize];
        &node.args[..node.arity]
    }

    pub fn all(&self) -> impl Iterator<Item = Id> + use<> {
        (0..self.nodes.len() as u32).map(Id)
    }

    pub fn value(&self, id: Id) -> Option<f64> {
        if let Op::Constant(bits) = self.op(id) { Some(f64::from_bits(bits)) } else { None }
    }

    pub fn constant(&mut self, value: impl Into<f64>) -> Id {
        self.add(Op::Constant(value.into().to_bits()), &[])
    }

    /// A node that is equal to no other.
    pub fn unique(&mut self, op: fn(Id) -> Op, args: &[Id]) -> Id {
        self.add(op(Id(self.nodes.len() as u32)), args)
    }

    /// Closes the cycle of an [`Op::Carried`].
    pub fn carry(&mut self, carried: Id, next: Id) {
        self.nodes[carried.0 as usize].args[1] = next;
    }

    pub fn add(&mut self, op: Op, args: &[Id]) -> Id {
        if let Some(simpler) = self.simplified(op, args) {
            return simpler;
        }
        let mut node = Node { op, args: [Id(0); 3], arity: args.len() };
        node.args[..args.len()].copy_from_slice(args);
        if matches!(op, Op::Arith(Arith::Add | Arith::Multiply) | Op::Equal | Op::And | Op::Or) {
            node.args[..2].sort_unstable();
        }
        *self.ids.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            Id(self.nodes.len() as u32 - 1)
        })
    }

    fn simplified(&mut self, op: Op, args: &[Id]) -> Option<Id> {
        let [x, y] = [0, 1].map(|at| args.get(at).and_then(|&arg| self.value(arg)));
        let is_idle =
            |value: Option<f64>, idle: f64| value.is_some_and(|x| plain::is_same(x, idle));
        Some(match (op, args, x, y) {
            (Op::Arith(op), _, Some(x), Some(y)) => {
                self.constant(Some(plain::arith(op, x, y)).filter(|x| x.is_finite())?)
            }
            (Op::Function(function), _, Some(x), _) => {
                self.constant(Some(plain::function(function, x)).filter(|x| x.is_finite())?)
            }
            (Op::Not, _, Some(x), _) => self.constant(x == 0.0),
            (Op::Less, _, Some(x), Some(y)) => self.constant(x < y),
            (Op::Equal, _, Some(x), Some(y)) => self.constant(x == y),
            (Op::Less | Op::Equal, &[a, b], ..) if a == b => self.constant(op == Op::Equal),
            (Op::Arith(Arith::Min | Arith::Max) | Op::And | Op::Or, &[a, b], ..) if a == b => a,
            (Op::Arith(Arith::Multiply | Arith::Divide), &[a, _], _, Some(1.0)) => a,
            (Op::Arith(Arith::Multiply), &[_, b], Some(1.0), _) => b,
            (Op::Arith(Arith::Subtract), &[a, _], ..) if is_idle(y, 0.0) => a,
            (Op::Arith(Arith::Add), &[a, _], ..) if is_idle(y, -0.0) => a,
            (Op::Arith(Arith::Add), &[_, b], ..) if is_idle(x, -0.0) => b,
            // A step stops at the list's ends.
            (Op::Step, &[item, _], _, Some(places)) => match self.op(item) {
                Op::First(_) => (places <= 0.0).then_some(item)?,
                Op::Last(_) => (places >= 0.0).then_some(item)?,
                _ => (places == 0.0).then_some(item)?,
            },
            (Op::Not | Op::Function(Function::Negate), &[a], ..) if self.op(a) == op => {
                self.args(a)[0]
            }
            (Op::And | Op::Or, &[known, other], Some(x), _)
            | (Op::And | Op::Or, &[other, known], _, Some(x)) => {
                if (x != 0.0) == (op == Op::And) {
                    other
                } else {
                    known
                }
            }
            (Op::Select, _, Some(x), _) => args[if x != 0.0 { 1 } else { 2 }],
            (Op::Select, &[_, a, b], ..) if a == b => a,
            (Op::Select, &[test, a, b], ..) if self.op(test) == Op::Not => {
                self.add(op, &[self.args(test)[0], b, a])
            }
            (Op::Select, &[test, a, b], ..) => {
                let arms = [(a, true), (b, false)].map(|(arm, is)| self.under(&[(test, is)], arm));
                (arms != [a, b]).then(|| self.add(op, &[test, arms[0], arms[1]]))?
            }
            _ => return None,
        })
    }

    /// Adds a test's outcome to a path, with all that follows from it.
    pub fn assume(&self, path: &mut Path, test: Id, outcome: bool) {
        path.push((test, outcome));
        for &arg in self.args(test) {
            match (self.op(test), outcome) {
                (Op::Not, _) => deep(|| self.assume(path, arg, !outcome)),
                (Op::And, true) | (Op::Or, false) if !path.contains(&(arg, outcome)) => {
                    deep(|| self.assume(path, arg, outcome));
                }
                _ => {}
            }
        }
    }

    /// A test's outcome, if the path settles it.
    pub fn outcome(&self, path: &[(Id, bool)], test: Id) -> Option<bool> {
        let known = |test: Id| {
            let (test, is_negated) = match self.op(test) {
                Op::Not => (self.args(test)[0], true),
                _ => (test, false),
            };
            let assumed = path.iter().find(|&&(other, _)| other == test).map(|&(_, is)| is);
            assumed.or(self.value(test).map(|x| x != 0.0)).map(|is| is != is_negated)
        };
        known(test).or_else(|| match (self.op(test), self.args(test)) {
            (op @ (Op::And | Op::Or), &[a, b]) => {
                let (sides, decisive) = ([known(a), known(b)], op == Op::Or);
                if sides.contains(&Some(decisive)) {
                    Some(decisive)
                } else {
                    sides[0].and(sides[1])
                }
            }
            _ => None,
        })
    }

    /// A value, without the choices that the path has settled.
    pub fn under(&self, path: &[(Id, bool)], mut id: Id) -> Id {
        while let (Op::Select, &[test, then, otherwise]) = (self.op(id), self.args(id))
            && let Some(outcome) = self.outcome(path, test)
        {
            id = if outcome { then } else { otherwise };
        }
        id
    }

    /// The nodes that are sources, or are computed from one.
    pub fn flowing_from(&self, is_source: impl Fn(Id) -> bool) -> Set {
        let mut set = Set(self.all().map(is_source).collect());
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for id in self.all() {
                if !set.has(id) && self.args(id).iter().any(|&arg| set.has(arg)) {
                    (set.0[id.0 as usize], has_grown) = (true, true);
                }
            }
        }
        set
    }

    /// The roots, and all that they are computed from.
    pub fn needed_by(&self, roots: impl IntoIterator<Item = Id>) -> Set {
        self.reach(roots, |id| self.args(id))
    }

    /// The values that `id` may be, whichever way its choices and inner loops go.
    pub fn alternatives(&self, id: Id) -> impl Iterator<Item = Id> {
        let choices = |id| match self.op(id) {
            Op::Select => &self.args(id)[1..],
            Op::Carried(_) => self.args(id),
            _ => &[],
        };
        let set = self.reach([id], choices);
        self.all().filter(move |&id| set.has(id) && choices(id).is_empty())
    }

    fn reach<'a>(&self, roots: impl IntoIterator<Item = Id>, next: impl Fn(Id) -> &'a [Id]) -> Set {
        let (mut set, mut waiting) = (vec![false; self.nodes.len()], Vec::from_iter(roots));
        while let Some(id) = waiting.pop() {
            if !std::mem::replace(&mut set[id.0 as usize], true) {
                waiting.extend(next(id));
            }
        }
        Set(set)
    }
}
