//! From the checked tree of a handler or a view to its graph.
//!
//! The nodes come in program order, and so do their faults. An `Exit` or a `Fail` ends its rounds:
//! what follows does not run in them, whatever its mask.
//!
//! Inside a loop nest, variables are SSA values. Outside any, and in a loop that is too large, they
//! stay in their registers, which keeps the graph in proportion to the program.

use lockstep_syntax::{
    Binary, Block, Direction, End, Expr, ExprKind, FaultKind, ListRef, Literal, LocalId, LocalKind,
    Span, Stmt, StmtKind, Type, Unary, Value, Var, Walk, deep,
};
use rustc_hash::FxHashMap;

use super::survey::Survey;
use super::{Bounds, Dag, Form, Graph, MaskId, Memory, NodeId, ONE, Op, Sequence, Whole, ZERO};
use crate::frame::Reg;
use crate::lists::Visit;
use crate::names::{
    Body, ColumnId, Folding, Head, Layout, ListId, Loop, Names, Naming, Supply, number,
};
use crate::operator::{Arith, Compare, Function, Logic, Lowered};
use crate::probe::{Bug, Decide, Guard, Path, Probe};

/// What a graph is made of.
#[derive(Clone, Copy)]
pub(crate) enum Routine<'a> {
    Handler(&'a Block),
    /// A view's value, and the register to leave it in.
    View(&'a Expr, Reg),
}

/// Something that a round may assign.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Name {
    Var(Var),
    /// The innermost fold's result so far, and whether it has had a value.
    Total,
    Seen,
}

struct Lowering<'a, P> {
    dag: Dag<'a, P>,
    names: &'a Names<'a>,
    /// The variables in scope that are SSA values, innermost last.
    values: Vec<(Name, NodeId)>,
    /// The mask around the outermost loop that is in SSA form, if one is open.
    nest: Option<MaskId>,
    /// For each exit of the innermost loop, the variables' values there.
    exits: Vec<Vec<NodeId>>,
    /// How many variables and temporaries hold a row of each keyed list.
    held: FxHashMap<ListId, u32>,
    /// Within a mask, the mask of each outcome of a test. A `break` shares none with what is around it,
    /// since a plan leaves its rounds out and narrows the masks that follow.
    arms: FxHashMap<(MaskId, (NodeId, bool)), MaskId>,
}

pub(crate) fn lower(
    routine: Routine,
    names: &Names,
    layout: &Layout,
    probe: &mut impl Probe,
) -> Graph {
    let (dag, (values, exits, held, arms)) =
        (Dag::new(Form::Rounds, Span::default(), layout, probe), Default::default());
    let mut lowering = Lowering { dag, names, values, nest: None, exits, held, arms };
    match routine {
        Routine::Handler(body) => lowering.block(body),
        Routine::View(expr, reg) => {
            let value = lowering.value(expr);
            lowering.dag.effect(Op::Set { reg, value }, expr.span);
        }
    }
    lowering.dag.graph
}

/// Whether every round that enters a block leaves its loop from there.
fn always_breaks(block: &Block) -> bool {
    block.iter().any(|stmt| matches!(stmt.kind, StmtKind::Break))
}

impl<P: Probe> Lowering<'_, P> {
    fn under<T>(&mut self, mask: MaskId, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.dag.mask, mask);
        let result = deep(|| lower(self));
        self.dag.mask = outer;
        result
    }

    /// Changes how many hold a row of a list, which must not be sorted while any does.
    fn hold(&mut self, list: ListRef, change: i32) {
        let id = self.names.list(list);
        if self.dag.layout.is_keyed(id) && !self.dag.probe.planted(Bug::SortUnderHeldItem) {
            match self.held.get(&id).unwrap_or(&0).wrapping_add_signed(change) {
                0 => self.held.remove(&id),
                count => self.held.insert(id, count),
            };
        }
    }

    fn holding<T>(&mut self, list: ListRef, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.hold(list, 1);
        let result = lower(self);
        self.hold(list, -1);
        result
    }

    fn place_of(&self, name: Name) -> Option<usize> {
        self.values.iter().rposition(|&(other, _)| other == name)
    }

    fn get(&mut self, reg: Reg) -> NodeId {
        // A nest assigns no variable in its register, so one read serves all its rounds.
        self.under(self.nest.unwrap_or(self.dag.mask), |this| {
            this.dag.node(Op::Get { reg }, Span::default())
        })
    }

    fn read(&mut self, var: Var) -> NodeId {
        match self.place_of(Name::Var(var)) {
            Some(place) => self.values[place].1,
            None => self.get(self.names.var(var)),
        }
    }

    fn assign(&mut self, var: Var, value: NodeId, at: Span) {
        match self.place_of(Name::Var(var)) {
            Some(place) => self.values[place].1 = value,
            None => _ = self.dag.effect(Op::Set { reg: self.names.var(var), value }, at),
        }
    }

    fn declare(&mut self, local: LocalId, value: NodeId) {
        self.values.push((Name::Var(Var::Local(local)), value));
    }

    fn block(&mut self, block: &Block) {
        let (outer, mut items) = (self.values.len(), Vec::new());
        for stmt in block {
            deep(|| self.statement(stmt));
            match stmt.kind {
                StmtKind::Break => break,
                StmtKind::Let(local, _) => {
                    if let LocalKind::Value(Type::Item(list)) =
                        self.names.scope.locals[local.index()].kind
                        && self.names.naming(list) == Naming::Row
                    {
                        items.push(list);
                        self.hold(list, 1);
                    }
                }
                _ => {}
            }
        }
        items.into_iter().for_each(|list| self.hold(list, -1));
        self.values.truncate(outer);
    }

    fn statement(&mut self, stmt: &Stmt) {
        let at = stmt.span;
        match &stmt.kind {
            StmtKind::Let(local, value) => match self.value(value) {
                value if self.nest.is_some() => self.declare(*local, value),
                value => self.assign(Var::Local(*local), value, at),
            },
            StmtKind::Assign(var, value) => {
                let value = self.value(value);
                self.assign(*var, value, at);
            }
            StmtKind::LetList(_) => {}
            StmtKind::Store(item, field, value) => {
                let (list, rows) = (self.names.list_of(item), self.rows(item, at));
                let value = self.holding(list, |this| this.value(value));
                self.store(self.names.column(list, *field), rows, value, at);
            }
            StmtKind::If(test, then, otherwise) => self.if_statement(test, [otherwise, then], at),
            StmtKind::Count(..) | StmtKind::Walk(..) | StmtKind::While(..) => {
                self.repeat(Loop::of_statement(&stmt.kind, at).expect("it is a loop"));
            }
            StmtKind::Break => self.exit(at),
            StmtKind::Require(test) => {
                let fail = Op::Fail { kind: FaultKind::Limit };
                self.leave_if(test, false, &mut |this| _ = this.dag.effect(fail.clone(), at));
            }
            StmtKind::Insert(list, literal) => self.insert(*list, literal, at),
            StmtKind::Remove(list, which) => {
                let rows = match self.names.scope.list_of(which) {
                    Some(_) => self.rows(which, at),
                    None => {
                        let key = self.value(which);
                        self.locate(*list, key, at)
                    }
                };
                self.dag.effect(Op::Remove { list: self.names.list(*list), rows }, at);
            }
        }
    }

    /// Stores a value. If that is a choice between the cell's own and another, only the other arm stores.
    fn store(&mut self, column: ColumnId, rows: NodeId, value: NodeId, at: Span) {
        if let Op::Select { test, then, otherwise } = self.dag.graph[value].op {
            for (outcome, stored, kept) in [(true, then, otherwise), (false, otherwise, then)] {
                let load = Op::Load { column, rows };
                if self.dag.graph[kept].op != load {
                    continue;
                }
                let [storing, keeping] = [outcome, !outcome].map(|outcome| self.arm(test, outcome));
                let is_as_loaded = self.under(keeping, |this| this.dag.version(&load))
                    == self.dag.graph[kept].version;
                if self.dag.graph.is_within(storing, self.dag.graph[stored].mask)
                    && self
                        .dag
                        .probe
                        .takes(Path::StoreInOneArm, [(Guard::KeptCellIsAsLoaded, is_as_loaded)])
                {
                    return self.under(storing, |this| this.store(column, rows, stored, at));
                }
            }
        }
        self.dag.effect(Op::Store { column, rows, value }, at);
    }

    fn insert(&mut self, list: ListRef, literal: &Literal, at: Span) {
        let supplies = self.names.supplies(list, literal);
        let mut fields = vec![ZERO; supplies.len()];
        for (field, value) in &literal.fields {
            fields[field.index()] = self.value(value);
        }
        let rest = literal.rest.as_ref().map(|rest| self.rows(rest, at));
        for (field, supply) in fields.iter_mut().zip(supplies) {
            match (supply, rest) {
                (Supply::Default(x), _) => *field = self.dag.constant(x),
                (Supply::Rest(column), Some(rows)) => {
                    *field = self.dag.node(Op::Load { column, rows }, at)
                }
                (Supply::Given | Supply::Rest(_), _) => {}
            }
        }
        let (list, sequence) = (self.names.list(list), Sequence::InOrder);
        self.dag.effect(Op::Insert { list, sequence, fields }, at);
    }

    /// `blocks` go by the test's outcome.
    fn if_statement(&mut self, test: &Expr, blocks: [&Block; 2], at: Span) {
        let block = |outcome: bool| blocks[usize::from(outcome)];
        if let Some(leaves) =
            [true, false].into_iter().find(|&outcome| always_breaks(block(outcome)))
        {
            self.arms = Default::default();
            let before = self.values.clone();
            let mut leave = |this: &mut Self| {
                this.block(block(leaves));
                this.values.clone_from(&before);
            };
            if let [_] = block(leaves)[..] {
                self.leave_if(test, leaves, &mut leave);
            } else {
                let test = self.test(test);
                let mask = self.arm(test, leaves);
                self.under(mask, leave);
            }
            return self.block(block(!leaves));
        }
        // The rounds that add a key go first, so that in lanes those that find it there see its row.
        let adds =
            |block: &Block| block.iter().any(|stmt| matches!(stmt.kind, StmtKind::Insert(..)));
        let first = !adds(block(false)) || adds(block(true));
        let test = self.test(test);
        self.branch(test, first, at, |this, outcome| this.block(block(outcome)));
    }

    /// Makes both arms of a branch, and joins the variables after it.
    fn branch(
        &mut self,
        test: NodeId,
        first: bool,
        at: Span,
        mut arm: impl FnMut(&mut Self, bool),
    ) {
        let mut ends = [Vec::new(), Vec::new()];
        let before = self.values.clone();
        for outcome in [first, !first] {
            // If the first arm has a `break`, the second gets a new mask.
            let mask = self.arm(test, outcome);
            self.under(mask, |this| arm(this, outcome));
            ends[usize::from(outcome)] = std::mem::replace(&mut self.values, before.clone());
        }
        for (place, (&(_, otherwise), &(_, then))) in ends[0].iter().zip(&ends[1]).enumerate() {
            self.values[place].1 = self.dag.node(Op::Select { test, then, otherwise }, at);
        }
    }

    /// Has the rounds in which a test has this outcome leave, by each part of the test that settles it.
    fn leave_if(&mut self, test: &Expr, outcome: bool, leave: &mut dyn FnMut(&mut Self)) {
        match (&test.kind, outcome) {
            (ExprKind::Unary(Unary::Not, inner), _) => {
                deep(|| self.leave_if(inner, !outcome, leave))
            }
            (ExprKind::Binary(Binary::Or, a, b), true)
            | (ExprKind::Binary(Binary::And, a, b), false) => {
                [a, b].into_iter().for_each(|part| deep(|| self.leave_if(part, outcome, leave)));
            }
            _ => {
                let test = self.test(test);
                let mask = self.arm(test, outcome);
                self.under(mask, leave);
            }
        }
    }

    fn fail_if(&mut self, node: NodeId, outcome: bool, kind: FaultKind, at: Span) {
        let mask = self.arm(node, outcome);
        self.under(mask, |this| this.dag.effect(Op::Fail { kind }, at));
    }

    fn exit(&mut self, at: Span) {
        let (exit, graph) = (self.dag.effect(Op::Exit {}, at), &mut self.dag.graph);
        let level = graph.level_of(exit);
        graph[level].exits.push(exit);
        self.arms = Default::default();
        self.exits.push(self.values.iter().map(|&(_, value)| value).collect());
    }

    /// Evaluates a loop's bounds.
    fn bounds(&mut self, Loop { at, head, .. }: Loop, is_whole: bool) -> Option<Bounds<NodeId>> {
        let [from, to] = match head {
            Head::While(_) => return None,
            Head::Count(_, from, to) => [self.value(from), self.value(to)]
                .map(|value| self.dag.node(Op::Whole { role: Whole::Bound, value }, at)),
            Head::Walk(Walk { list, slice, .. }) => {
                let list = self.names.list(*list);
                let slice = slice.as_ref().map(|(from, to)| [self.value(from), self.value(to)]);
                if self.dag.layout.is_keyed(list) && !self.held.contains_key(&list) {
                    let visit =
                        if is_whole && slice.is_none() { Visit::Whole } else { Visit::Part };
                    self.dag.effect(Op::Settle { list, visit }, at);
                }
                match slice {
                    Some(keys) => keys.map(|keys| self.dag.node(Op::KeysBelow { list, keys }, at)),
                    None => [ZERO, self.dag.node(Op::Count { list }, at)],
                }
            }
        };
        Some(Bounds { from, to, is_work: true })
    }

    /// Makes a loop. Returns a fold's result.
    fn repeat(&mut self, the_loop: Loop) -> NodeId {
        let (Loop { at, head, body }, outer_values) = (the_loop, self.values.len());
        let survey = Survey::of(body, self.names, self.dag.probe);
        let bounds = self.bounds(the_loop, survey.as_ref().is_some_and(|survey| !survey.may_break));
        let assigned = survey.as_ref().map_or(&[][..], |survey| &survey.assigned);
        let opens_nest = self.nest.is_none() && survey.is_some();
        if opens_nest {
            for &var in assigned {
                let first = self.read(var);
                self.values.push((Name::Var(var), first));
            }
            self.nest = Some(self.dag.mask);
        }
        let mut names: Vec<_> = assigned.iter().map(|&var| Name::Var(var)).collect();
        let folding = body.folding();
        if let Some(folding) = folding {
            let start = self.dag.constant(folding.start);
            self.values.extend([(Name::Total, start), (Name::Seen, ZERO)]);
            names.extend([Name::Total, Name::Seen]);
        }
        let places: Vec<_> = names.iter().filter_map(|&name| self.place_of(name)).collect();

        let level = self.dag.graph.open_level(self.dag.mask, at);
        let (own, graph) = (self.dag.graph[level].mask, &mut self.dag.graph);
        graph[level].is_large = survey.is_none();
        graph[level].held = crate::sets::sorted_set(self.held.keys().copied().collect());
        graph[level].round =
            bounds.map(|Bounds { from, .. }| graph.add(Op::Round { from }, own, at));
        let mut start = |&place: &usize| {
            let first = self.values[place].1;
            self.values[place].1 = graph.add(Op::Carried { first, next: first }, own, at);
            self.values[place].1
        };
        let starts: Vec<_> = places.iter().map(&mut start).collect();
        let (outer_exits, round) = (std::mem::take(&mut self.exits), graph[level].round);
        self.under(own, |this| {
            let written =
                survey.as_ref().map_or(&[Memory::Everything][..], |survey| &survey.written);
            this.dag.write_in_loop(written.iter().copied().chain([Memory::Sorted]));
            this.round(the_loop, round.unwrap_or(ZERO));
        });
        let exits = std::mem::replace(&mut self.exits, outer_exits);
        let variables = places.iter().zip(starts).map(|(&place, start)| {
            let (name, next) = self.values[place];
            let name = if let Name::Var(var) = name { Some(var) } else { None };
            (name, start, next, exits.iter().map(|values| values[place]).collect())
        });
        self.dag.graph.close_level(level, bounds, variables);
        for (&place, variable) in places.iter().zip(&self.dag.graph[level].variables) {
            self.values[place].1 = variable.result;
        }

        let ends = self.values.split_off(outer_values);
        if opens_nest {
            self.nest = None;
            assigned.iter().zip(&ends).for_each(|(&var, &(_, value))| self.assign(var, value, at));
        }
        let (Some(folding), &[.., (_, total), (_, seen)]) = (folding, &ends[..]) else {
            return ZERO;
        };
        if folding.needs_value {
            let has_value = match (head, bounds) {
                (Head::Walk(Walk { filter: None, .. }), Some(Bounds { from, to, .. })) => {
                    self.dag.node(Op::Compare { op: Compare::Less, a: from, b: to }, at)
                }
                _ => seen,
            };
            self.fail_if(has_value, false, FaultKind::NotFound, at);
        }
        total
    }

    fn round(&mut self, Loop { at, head, body }: Loop, counter: NodeId) {
        let outer = self.values.len();
        let run = |this: &mut Self| match body {
            Body::Block(block) => this.block(block),
            Body::Fold(fold) => {
                let Folding { op, value, .. } = Folding::of(fold);
                let value = value.map_or(ONE, |value| this.value(value));
                for (name, op, value) in [(Name::Total, op, value), (Name::Seen, Arith::Max, ONE)] {
                    let place = this.place_of(name).expect("the fold has declared it");
                    this.values[place].1 = this.dag.arith(op, this.values[place].1, value, at);
                }
            }
        };
        match head {
            Head::Count(local, ..) => {
                self.declare(local, counter);
                run(self);
            }
            Head::While(test) => {
                self.leave_if(test, false, &mut |this| this.exit(test.span));
                self.dag.effect(Op::Work { rounds: 1 }, at);
                run(self);
            }
            Head::Walk(walk) => self.holding(walk.list, |this| {
                let list = this.names.list(walk.list);
                let rows = this.dag.node(Op::RowAt { list, positions: counter }, at);
                let item = this.name_rows(walk.list, rows, at);
                this.declare(walk.local, item);
                let Some(filter) = &walk.filter else { return run(this) };
                let test = this.test(filter);
                this.branch(test, true, at, |this, passes| {
                    if passes {
                        run(this)
                    }
                });
            }),
        }
        self.values.truncate(outer);
    }

    /// The mask of the rounds in which a test has this outcome.
    fn arm(&mut self, test: NodeId, outcome: bool) -> MaskId {
        let (mask, graph) = (self.dag.mask, &mut self.dag.graph);
        let plain = graph.plain_test(test, outcome);
        *self.arms.entry((mask, plain)).or_insert_with(|| graph.add_mask(mask, Some(plain), ONE))
    }

    /// Evaluates a test. Each `&&` and `||` narrows the mask of its right side.
    fn test(&mut self, test: &Expr) -> NodeId {
        let negated = |this: &mut Self, inner| {
            let b = deep(|| this.test(inner));
            this.dag.node(Op::Logic { op: Logic::AndNot, a: ONE, b }, test.span)
        };
        match &test.kind {
            ExprKind::Unary(Unary::Not, inner) => negated(self, inner),
            ExprKind::Binary(op @ (Binary::And | Binary::Or), a, b) => {
                let (goes_on, a) = (*op == Binary::And, deep(|| self.test(a)));
                let undecided = self.arm(a, goes_on);
                let (b, past_both) = self.under(undecided, |this| {
                    let b = this.test(b);
                    (b, this.arm(b, goes_on))
                });
                let op = if goes_on { Logic::And } else { Logic::Or };
                let both = self.dag.node(Op::Logic { op, a, b }, test.span);
                self.arms.entry((self.dag.mask, (both, goes_on))).or_insert(past_both);
                both
            }
            ExprKind::Binary(op @ (Binary::Equal | Binary::NotEqual), a, b)
                if matches!(b.kind, ExprKind::Constant(Value::Bool(_))) =>
            {
                let truth = b.kind == ExprKind::Constant(Value::Bool(true));
                if truth == (*op == Binary::Equal) {
                    deep(|| self.test(a))
                } else {
                    negated(self, a)
                }
            }
            _ => self.value(test),
        }
    }

    fn value(&mut self, expr: &Expr) -> NodeId {
        deep(|| self.new_value(expr))
    }

    fn new_value(&mut self, expr: &Expr) -> NodeId {
        let at = expr.span;
        let op = match &expr.kind {
            ExprKind::Constant(value) => return self.dag.constant(number(*value)),
            ExprKind::Var(var) => return self.read(*var),
            ExprKind::Param(id) => return self.get(self.names.param(*id)),
            ExprKind::Unary(op, operand) => match (Function::of(*op), &operand.kind) {
                (None, _) => return self.test(expr),
                (Some(Function::Floor), ExprKind::Binary(Binary::Divide, a, b))
                    if self.dag.probe.takes(Path::FloorDivide, []) =>
                {
                    let (a, b) = (self.value(a), self.value(b));
                    let quotient = self.dag.arith(Arith::FloorDivide, a, b, operand.span);
                    return self.dag.graph.credit(Path::FloorDivide, quotient);
                }
                (Some(function), _) => Op::Function { function, a: self.value(operand) },
            },
            ExprKind::Binary(op, a, b) => match Lowered::of(*op) {
                Lowered::And | Lowered::Or => return self.test(expr),
                Lowered::Compare(_) if matches!(b.kind, ExprKind::Constant(Value::Bool(_))) => {
                    return self.test(expr);
                }
                Lowered::Arith(op) => Op::Arith { op, a: self.value(a), b: self.value(b) },
                Lowered::Compare(op) => Op::Compare { op, a: self.value(a), b: self.value(b) },
                Lowered::Swapped(op) => Op::Compare { op, b: self.value(a), a: self.value(b) },
            },
            ExprKind::Clamp(parts) => {
                let [x, lo, hi] = parts.each_ref().map(|part| self.value(part));
                let crossed = self.dag.node(Op::Compare { op: Compare::Less, a: hi, b: lo }, at);
                self.fail_if(crossed, true, FaultKind::Limit, at);
                Op::Arith { op: Arith::Min, a: self.dag.arith(Arith::Max, x, lo, at), b: hi }
            }
            ExprKind::If(parts) => {
                let test = self.test(&parts[0]);
                let [then, otherwise] =
                    [(true, &parts[1]), (false, &parts[2])].map(|(outcome, part)| {
                        let mask = self.arm(test, outcome);
                        self.under(mask, |this| this.value(part))
                    });
                Op::Select { test, then, otherwise }
            }
            ExprKind::Index(..) | ExprKind::End(..) | ExprKind::Step(..) => {
                let rows = self.rows(expr, at);
                return self.name_rows(self.names.list_of(expr), rows, at);
            }
            ExprKind::Has(list, key) => {
                let (list, keys) = (self.names.list(*list), self.value(key));
                Op::Present { list, rows: self.dag.node(Op::find(list, keys), at) }
            }
            ExprKind::Count(list) => Op::Count { list: self.names.list(*list) },
            ExprKind::Field(item, field) => {
                let column = self.names.column(self.names.list_of(item), *field);
                Op::Load { column, rows: self.rows(item, at) }
            }
            ExprKind::Position(item) => Op::Position {
                list: self.names.list(self.names.list_of(item)),
                rows: self.rows(item, at),
            },
            ExprKind::Fold(walk, fold) => return self.repeat(Loop::of_fold(walk, fold, at)),
            ExprKind::Bind(local, value, body) => {
                let value = self.value(value);
                self.declare(*local, value);
                let result = self.value(body);
                self.values.pop();
                return result;
            }
            ExprKind::Call(..) | ExprKind::ItemIndex(_) => {
                unreachable!("the tree has been lowered")
            }
        };
        self.dag.node(op, at)
    }

    fn need(&mut self, list: ListId, rows: Op<NodeId>, at: Span) -> NodeId {
        let rows = self.dag.node(rows, at);
        self.dag.node(Op::Need { list, rows }, at);
        rows
    }

    fn locate(&mut self, list: ListRef, key: NodeId, at: Span) -> NodeId {
        let list = self.names.list(list);
        self.need(list, Op::find(list, key), at)
    }

    /// The rows of an item. If it has been removed, the fault arises at `user`.
    fn rows(&mut self, item: &Expr, user: Span) -> NodeId {
        let (list, at) = (self.names.list_of(item), item.span);
        let id = self.names.list(list);
        match &item.kind {
            ExprKind::Index(_, key) => {
                let key = self.value(key);
                self.locate(list, key, at)
            }
            ExprKind::End(_, end) => {
                let positions = match end {
                    End::First => ZERO,
                    End::Last => {
                        let count = self.dag.node(Op::Count { list: id }, at);
                        self.dag.arith(Arith::Subtract, count, ONE, at)
                    }
                };
                self.need(id, Op::RowAt { list: id, positions }, at)
            }
            ExprKind::Step(direction, from, places) => {
                // A variable's item is looked for only after `places` has been checked.
                let is_var = matches!(from.kind, ExprKind::Var(_));
                let early = (!is_var).then(|| deep(|| self.rows(from, at)));
                let value = self.holding(list, |this| this.value(places));
                let mut places = self.dag.node(Op::Whole { role: Whole::Places, value }, at);
                let rows = early.unwrap_or_else(|| self.rows(from, at));
                if *direction == Direction::Back {
                    places = self.dag.arith(Arith::Subtract, ZERO, places, at);
                }
                self.dag.node(Op::Step { list: id, rows, places }, at)
            }
            _ => match (self.value(item), self.names.naming(list)) {
                (rows, Naming::Row) => rows,
                (key, Naming::Key) => self.locate(list, key, user),
            },
        }
    }

    /// What a variable holds for the items in these rows.
    fn name_rows(&mut self, list: ListRef, rows: NodeId, at: Span) -> NodeId {
        let id = self.names.list(list);
        let key = match (self.names.naming(list), self.names.key_column(list)) {
            (Naming::Row, _) => return rows,
            (Naming::Key, Some(column)) => self.dag.node(Op::Load { column, rows }, at),
            (Naming::Key, None) => self.dag.node(Op::Position { list: id, rows }, at),
        };
        self.dag.remember(Op::find(id, key), rows);
        key
    }
}
