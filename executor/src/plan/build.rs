//! From a loop's statements to its graph.
//!
//! A round that leaves the batched loop, by `break`, a failed test or a fault, is kept out of the
//! batch by a guard, and runs by itself afterwards. So the graph holds only what the other rounds do.

use lockstep_syntax::{Binary, Block, Expr, ExprKind, Span, Stmt, StmtKind, Unary, Var, deep};
use rustc_hash::FxHashMap;

use super::graph::{ALL, Args, Carry, Graph, LevelId, MaskId, NodeId, ONE, TOP, Variable};
use super::op::{Input, Op};
use super::survey::{Survey, always_breaks};
use super::unroll::Unrolling;
use super::{Refusal, Root};
use crate::names::{Body, ColumnId, Folding, Head, ListId, Loop, Names};
use crate::operator::{Arith, Compare};
use crate::probe::{Bug, Decide, Path, Probe};

/// What a store or an insert makes stale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Memory {
    Cells(ColumnId),
    Keys(ListId),
}

/// A loop's graph as its statements give it.
#[derive(Clone)]
pub(super) struct Built {
    pub graph: Graph,

    /// Whether a guard holds the loop to the items that a growing list already has.
    pub follows_a_queue: bool,
    pub unrolled: Vec<Span>,
}

/// Whether any lane goes on after a statement.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    On,
    Left,
}

pub(super) struct Builder<'a, P> {
    pub names: &'a Names<'a>,
    pub survey: &'a Survey,
    pub probe: &'a mut P,
    pub graph: Graph,
    pub mask: MaskId,
    /// Each variable in scope that the loop declares or assigns, innermost last.
    pub values: Vec<(Variable, NodeId)>,
    /// Expressions already computed, by operation, operands and the version of what they read.
    pub known: FxHashMap<(Op, Args, u32), (NodeId, MaskId)>,
    pub versions: FxHashMap<Memory, u32>,
    latest_version: u32,
    /// For each exit of the innermost loop, the variables' values there.
    pub exit_values: Vec<Vec<NodeId>>,
    pub unrolling: Unrolling,

    follows_a_queue: bool,
}

pub(super) fn build<'a, P: Probe>(
    root: Root<'a>,
    names: &'a Names<'a>,
    survey: &'a Survey,
    may_unroll: bool,
    probe: &'a mut P,
) -> Result<Built, Refusal> {
    let Loop { at, head, body } = root.the_loop;
    let mut builder = Builder {
        names,
        survey,
        probe,
        graph: Graph::new(at),
        mask: ALL,
        values: Vec::new(),
        known: FxHashMap::with_capacity_and_hasher(56, Default::default()),
        versions: FxHashMap::default(),
        latest_version: 0,
        exit_values: Vec::new(),
        unrolling: Unrolling::new(may_unroll),

        follows_a_queue: false,
    };
    let named = survey
        .assigned
        .iter()
        .map(|&(var, at)| (Variable::Named(var), Input::Outer(names.var(var)), at));
    let counts = survey
        .grown
        .iter()
        .map(|g| (Variable::Count(g.list), Input::Count(names.list(g.list)), g.at));
    let folded = [
        (Variable::Total, Input::Outer(root.total), at),
        (Variable::Seen, Input::Outer(root.seen), at),
    ];
    let mut carries = Vec::new();
    for (variable, input, at) in
        named.chain(counts).chain(folded.into_iter().filter(|_| matches!(body, Body::Fold(_))))
    {
        let (first, start) = (builder.input(input), builder.graph.add(Op::Start, &[], ALL, at));
        builder.values.push((variable, start));
        carries.push(Carry { variable, first, start, end: start });
    }
    if let Body::Block(block) = body
        && always_breaks(block)
    {
        return Err(Refusal { at, why: "it always leaves in its first round" });
    }
    match head {
        Head::While(test) => builder.guard_test(test, false)?,
        Head::Count(..) | Head::Walk(_) => {}
    }
    let counter = builder.input(Input::Counter(root.counter));
    builder.round(root.the_loop, counter)?;
    carries.iter_mut().zip(&builder.values).for_each(|(carry, &(_, end))| carry.end = end);
    carries.retain(|carry| {
        carry.end != carry.start || {
            builder.graph[carry.start].op = builder.graph[carry.first].op;
            false
        }
    });
    builder.graph.carries = carries;
    let Builder { graph, follows_a_queue, unrolling, .. } = builder;
    Ok(Built { graph, follows_a_queue, unrolled: unrolling.loops })
}

impl<'a, P: Probe> Builder<'a, P> {
    pub fn level(&self) -> LevelId {
        self.graph[self.mask].level
    }

    pub fn value_of(&self, variable: Variable) -> Option<NodeId> {
        self.values.iter().rev().find(|(other, _)| *other == variable).map(|&(_, node)| node)
    }

    fn assign(&mut self, variable: Variable, value: NodeId) {
        let entry = self.values.iter_mut().rev().find(|(other, _)| *other == variable);
        entry.expect("the survey saw the assignment").1 = value;
    }

    pub fn update(&mut self, variable: Variable, op: Arith, operand: NodeId, at: Span) {
        let before = self.value_of(variable).expect("the variable is in scope");
        let after = self.node(Op::Arith(op), &[before, operand], at);
        self.assign(variable, after);
    }

    pub fn outdate(&mut self, memory: Memory) {
        self.latest_version += 1;
        self.versions.insert(memory, self.latest_version);
    }

    /// One round of a loop, after a `while`'s test.
    pub fn round(
        &mut self,
        Loop { at, head, body }: Loop<'a>,
        counter: NodeId,
    ) -> Result<Flow, Refusal> {
        let mut filter = None;
        match head {
            Head::Count(local, ..) => {
                self.values.push((Variable::Named(Var::Local(local)), counter))
            }
            Head::Walk(walk) => {
                let rows = self.node(Op::RowAt(self.names.list(walk.list)), &[counter], at);
                let item = self.name_rows(walk.list, rows, at);
                self.values.push((Variable::Named(Var::Local(walk.local)), item));
                filter = walk.filter.as_ref();
            }
            Head::While(_) => {}
        }
        let run = |this: &mut Self| match body {
            Body::Block(block) => this.block(block),
            Body::Fold(fold) => {
                let folding = Folding::of(fold);
                let value = folding.value.map_or(Ok(ONE), |value| this.value(value))?;
                this.update(Variable::Total, folding.op, value, at);
                if folding.needs_value {
                    this.update(Variable::Seen, Arith::Max, ONE, at);
                }
                Ok(Flow::On)
            }
        };
        let Some(filter) = filter else { return run(self) };
        let (test, passed) = self.test(filter)?;
        self.branch(
            test,
            passed,
            at,
            [true, false],
            |this, arm| if arm { run(this) } else { Ok(Flow::On) },
        )
    }

    pub fn block(&mut self, block: &'a Block) -> Result<Flow, Refusal> {
        let outer = self.values.len();
        let mut flow = Flow::On;
        for stmt in block {
            flow = deep(|| self.statement(stmt))?;
            if flow == Flow::Left {
                break;
            }
        }
        self.values.truncate(outer);
        Ok(flow)
    }

    fn statement(&mut self, stmt: &'a Stmt) -> Result<Flow, Refusal> {
        let at = stmt.span;
        match &stmt.kind {
            StmtKind::Let(local, value) => {
                let value = self.value(value)?;
                self.values.push((Variable::Named(Var::Local(*local)), value));
            }
            StmtKind::Assign(var, value) => {
                let value = self.value(value)?;
                self.assign(Variable::Named(*var), value);
            }
            StmtKind::Store(item, field, value) => {
                let (rows, value) = (self.rows(item, at)?, self.value(value)?);
                self.store(self.names.column(self.names.list_of(item), *field), rows, value, at);
            }
            StmtKind::If(test, then, otherwise) => {
                return self.if_statement(test, then, otherwise, at);
            }
            StmtKind::Count(..) | StmtKind::Walk(..) | StmtKind::While(..) => {
                if !self.unroll(stmt)? {
                    self.inner_loop(Loop::of_statement(&stmt.kind, at).expect("it is a loop"))?;
                }
            }
            StmtKind::Break => {
                self.exit(self.mask, at);
                return Ok(Flow::Left);
            }
            StmtKind::Require(test) => self.guard_test(test, false)?,
            StmtKind::Insert(list, literal) => self.insert(*list, literal, at)?,
            StmtKind::LetList(_) | StmtKind::Remove(..) => {
                unreachable!("no surveyed loop has this")
            }
        }
        Ok(Flow::On)
    }

    fn if_statement(
        &mut self,
        test: &'a Expr,
        then: &'a Block,
        otherwise: &'a Block,
        at: Span,
    ) -> Result<Flow, Refusal> {
        if self.level() == TOP {
            for (leaving, staying, outcome) in [(then, otherwise, true), (otherwise, then, false)] {
                if always_breaks(leaving) {
                    self.guard_test(test, outcome)?;
                    if always_breaks(staying) {
                        self.guard(self.mask, at);
                        return Ok(Flow::On);
                    }
                    return self.block(staying);
                }
            }
        }
        let (test, passed) = self.test(test)?;
        // The lanes that add a key go first, so that those that find it there see its row.
        let adds =
            |block: &Block| block.iter().any(|stmt| matches!(stmt.kind, StmtKind::Insert(..)));
        let order = if adds(otherwise) && !adds(then) { [false, true] } else { [true, false] };
        self.branch(test, passed, at, order, |this, arm| {
            this.block(if arm { then } else { otherwise })
        })
    }

    /// Builds both arms of a branch and joins the variables after it.
    fn branch(
        &mut self,
        test: NodeId,
        passed: MaskId,
        at: Span,
        order: [bool; 2],
        mut build: impl FnMut(&mut Self, bool) -> Result<Flow, Refusal>,
    ) -> Result<Flow, Refusal> {
        let (outer, before, level) = (self.mask, self.values.clone(), self.level());
        let exits = self.graph[level].exits.len();
        let (mut arms, mut stored) = ([None, None], Vec::new());
        let versions = self.versions.clone();
        for arm in order {
            self.mask = if arm { passed } else { self.graph.narrow(outer, test, false) };
            let flow = build(self, arm)?;
            let values = std::mem::replace(&mut self.values, before.clone());
            arms[usize::from(arm)] = (flow == Flow::On).then_some((values, self.mask));
            // What one arm stores, the other does not see.
            for (&memory, version) in
                self.versions.iter_mut().filter(|(memory, _)| matches!(memory, Memory::Cells(_)))
            {
                let before = versions.get(&memory).copied().unwrap_or(0);
                if std::mem::replace(version, before) != before {
                    stored.push(memory);
                }
            }
        }
        stored.into_iter().for_each(|memory| self.outdate(memory));
        self.mask = outer;
        match arms {
            [None, None] => return Ok(Flow::Left),
            [Some((values, mask)), None] | [None, Some((values, mask))] => {
                self.values = values;
                self.go_on_under(mask);
            }
            [Some((otherwise, _)), Some((then, _))] => {
                for (index, (then, otherwise)) in then.iter().zip(&otherwise).enumerate() {
                    self.values[index].1 = self.select(test, then.1, otherwise.1, at);
                }
                for exit in exits..self.graph[level].exits.len() {
                    let left = self.graph[self.graph[level].exits[exit].1].node;
                    let rest = self.graph.narrow(
                        self.mask,
                        left,
                        self.probe.planted(Bug::BrokenLanesGoOn),
                    );
                    self.go_on_under(rest);
                }
            }
        }
        Ok(Flow::On)
    }

    /// Makes `rest`, a part of the present mask, the mask of what is left of an inner round.
    pub fn go_on_under(&mut self, rest: MaskId) {
        let narrower: Vec<_> =
            self.graph.ancestry(rest).take_while(|&mask| mask != self.mask).collect();
        narrower.into_iter().for_each(|mask| self.graph[mask].is_rest = true);
        self.mask = rest;
    }

    /// Ends the batch before the first lane of a mask.
    pub fn guard(&mut self, mask: MaskId, at: Span) {
        let level = self.graph[self.level()].mask;
        self.graph.add(Op::Guard, &[self.graph[mask].node], level, at);
    }

    pub fn guard_node(&mut self, test: NodeId, outcome: bool, at: Span) {
        let mask = self.graph.narrow(self.mask, test, outcome);
        self.guard(mask, at);
    }

    /// Ends the batch before the first lane in which a test has this outcome.
    fn guard_test(&mut self, test: &'a Expr, outcome: bool) -> Result<(), Refusal> {
        match (&test.kind, outcome) {
            (ExprKind::Unary(Unary::Not, inner), _) => deep(|| self.guard_test(inner, !outcome)),
            (ExprKind::Binary(Binary::Or, a, b), true)
            | (ExprKind::Binary(Binary::And, a, b), false) => {
                deep(|| self.guard_test(a, outcome))?;
                deep(|| self.guard_test(b, outcome))
            }
            _ => {
                let node = self.value(test)?;
                let (node, outcome) = self.before_growth(node, outcome).unwrap_or((node, outcome));
                self.guard_node(node, outcome, test.span);
                Ok(())
            }
        }
    }

    /// If a guard stops at or past a growing list's count, the same guard on the count that the
    /// batch found. That stops no later, and needs nothing from the rounds before.
    fn before_growth(&mut self, test: NodeId, outcome: bool) -> Option<(NodeId, bool)> {
        let Op::Compare(compare) = self.graph[test].op else { return None };
        let (a, b) = (self.graph[test].args[0], self.graph[test].args[1]);
        let is_count = |node| {
            self.survey
                .grown
                .iter()
                .find(|growth| self.value_of(Variable::Count(growth.list)) == Some(node))
        };
        let (growth, other, stops) = match (compare, outcome, is_count(a), is_count(b)) {
            (Compare::Less | Compare::LessEqual, true, Some(growth), None) => (growth, b, compare),
            (Compare::Less, false, None, Some(growth)) => (growth, a, Compare::LessEqual),
            (Compare::LessEqual, false, None, Some(growth)) => (growth, a, Compare::Less),
            (Compare::Equal, true, Some(growth), None)
            | (Compare::NotEqual, false, Some(growth), None) => (growth, b, Compare::LessEqual),
            (Compare::Equal, true, None, Some(growth))
            | (Compare::NotEqual, false, None, Some(growth)) => (growth, a, Compare::LessEqual),
            _ => return None,
        };
        self.probe.takes(Path::QueueGuard, []).then_some(())?;
        self.follows_a_queue = true;
        let count = self.input(Input::Count(self.names.list(growth.list)));
        let stops = if self.probe.planted(Bug::QueueGuardOffByOne) { Compare::Less } else { stops };
        let test = self.node(Op::Compare(stops), &[count, other], self.graph[test].at);
        Some((self.graph.credit(Path::QueueGuard, test), true))
    }
}
