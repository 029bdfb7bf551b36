//! From the checked tree to scalar code: statements and loops. Each loop gets its plan here.
//!
//! An expression changes no variable and no list, so an operand may stay in its variable's
//! register while the other is evaluated.

use lockstep_syntax::{
    Block, Expr, ExprKind, FaultKind, ListRef, Literal, LocalKind, Span, Stmt, StmtKind, Type, Var,
    Walk, deep,
};
use rustc_hash::FxHashMap;

use super::code::{Code, Counter, LoopId, Target};
use super::ops::Op;
use crate::frame::Reg;
use crate::lists::Visit;
use crate::loaded::Tables;
use crate::names::{
    Body, ColumnId, Folding, Head, ListId, Loop, Names, Naming, Supply, each_statement,
};
use crate::plan;
use crate::probe::{Bug, Probe};

/// The most instructions that run without a jump, and so without a look at the stack.
pub(super) const MOST_STRAIGHT: usize = 128;

/// Jumps that wait for their target.
pub(super) type Jumps = Vec<usize>;

pub(crate) struct Compiler<'a, P> {
    pub(super) names: &'a Names<'a>,
    pub(super) tables: &'a mut Tables,
    pub(super) probe: &'a mut P,
    ops: Vec<Op>,
    spans: Vec<Span>,
    constants: FxHashMap<u64, Reg>,
    /// How many variables and temporaries hold a row of each list, which then must not be sorted.
    held: FxHashMap<ListId, u32>,
    /// The `break`s of the innermost loop.
    breaks: Jumps,
    /// The item being stored to and its row, so that `xs[k].f = xs[k].f + e` looks up `k` once.
    pub(super) stored: Option<(&'a Expr, Reg)>,
}

impl<'a, P: Probe> Compiler<'a, P> {
    pub fn new(names: &'a Names<'a>, tables: &'a mut Tables, probe: &'a mut P) -> Self {
        let (constants, held) = Default::default();
        Self {
            names,
            tables,
            probe,
            ops: Vec::new(),
            spans: Vec::new(),
            constants,
            held,
            breaks: Vec::new(),
            stored: None,
        }
    }

    pub fn handler(mut self, body: &'a Block) -> Code {
        self.block(body);
        Code::new(self.ops, self.spans)
    }

    pub fn view(mut self, value: &'a Expr) -> (Code, Reg) {
        let result = self.value(value);
        (Code::new(self.ops, self.spans), result)
    }

    pub(super) fn emit(&mut self, op: Op, at: Span) -> usize {
        if (self.ops.len() + 1).is_multiple_of(MOST_STRAIGHT) {
            self.ops.push(Op::Jump(Target::at(self.ops.len() + 1)));
            self.spans.push(at);
        }
        self.ops.push(op);
        self.spans.push(at);
        self.ops.len() - 1
    }

    pub(super) fn temporary(&mut self) -> Reg {
        self.tables.registers.fresh(0.0)
    }

    pub(super) fn constant(&mut self, x: f64) -> Reg {
        *self.constants.entry(x.to_bits()).or_insert_with(|| self.tables.registers.fresh(x))
    }

    fn here(&self) -> Target {
        Target::at(self.ops.len())
    }

    /// Makes jumps land on the next instruction.
    pub(super) fn land(&mut self, jumps: impl IntoIterator<Item = usize>) {
        self.aim(jumps, self.here());
    }

    fn aim(&mut self, jumps: impl IntoIterator<Item = usize>, to: Target) {
        for jump in jumps {
            *self.ops[jump].target().expect("it is a jump") = to;
        }
    }

    /// Compiles something while a row of `list` is in a register.
    pub(super) fn holding<T>(&mut self, list: ListId, compile: impl FnOnce(&mut Self) -> T) -> T {
        *self.held.entry(list).or_default() += 1;
        let result = compile(self);
        *self.held.entry(list).or_default() -= 1;
        result
    }

    fn is_held(&self, list: ListId) -> bool {
        self.held.get(&list).is_some_and(|&count| count > 0)
            && !self.probe.planted(Bug::SortUnderHeldItem)
    }

    fn block(&mut self, block: &'a Block) {
        let mut items = Vec::new();
        for stmt in block {
            deep(|| self.statement(stmt));
            if let StmtKind::Let(local, _) = stmt.kind
                && let LocalKind::Value(Type::Item(list)) =
                    self.names.scope.locals[local.index()].kind
                && self.names.naming(list) == Naming::Row
            {
                items.push(self.names.list(list));
                *self.held.entry(self.names.list(list)).or_default() += 1;
            }
        }
        for list in items {
            *self.held.entry(list).or_default() -= 1;
        }
    }

    fn statement(&mut self, stmt: &'a Stmt) {
        let at = stmt.span;
        match &stmt.kind {
            StmtKind::Let(local, value) => self.assign(Var::Local(*local), value),
            StmtKind::Assign(var, value) => self.assign(*var, value),
            StmtKind::LetList(_) => {}
            StmtKind::Store(item, field, value) => {
                self.store(item, self.names.column(self.names.list_of(item), *field), value, at);
            }
            StmtKind::If(test, then, otherwise) => match (then.as_slice(), otherwise.is_empty()) {
                ([Stmt { kind: StmtKind::Break, .. }], true) => {
                    let jumps = self.branch(test, true);
                    self.breaks.extend(jumps);
                }
                (_, has_no_else) => {
                    let mut skip = self.branch(test, false);
                    self.block(then);
                    if !has_no_else {
                        let end = self.emit(Op::Jump(Target::OPEN), at);
                        self.land(std::mem::replace(&mut skip, vec![end]));
                        self.block(otherwise);
                    }
                    self.land(skip);
                }
            },
            StmtKind::Count(..) | StmtKind::Walk(..) | StmtKind::While(..) => {
                self.repeat(Loop::of_statement(&stmt.kind, at).expect("it is a loop"));
            }
            StmtKind::Break => {
                let jump = self.emit(Op::Jump(Target::OPEN), at);
                self.breaks.push(jump);
            }
            StmtKind::Require(test) => {
                let holds = self.branch(test, true);
                self.fail_unless(holds, FaultKind::Limit, at);
            }
            StmtKind::Insert(list, literal) => self.insert(*list, literal, at),
            StmtKind::Remove(list, which) => {
                let id = self.names.list(*list);
                let row = if self.names.scope.list_of(which).is_some() {
                    self.row(which, at)
                } else {
                    let key = self.value(which);
                    self.result(at, |row| Op::Find(row, id, key))
                };
                self.emit(Op::Remove(id, row), at);
            }
        }
    }

    pub(super) fn fail_unless(
        &mut self,
        jumps: impl IntoIterator<Item = usize>,
        kind: FaultKind,
        at: Span,
    ) {
        self.emit(Op::Fail(kind), at);
        self.land(jumps);
    }

    fn assign(&mut self, var: Var, value: &'a Expr) {
        self.value_into(value, self.names.var(var));
    }

    fn store(&mut self, item: &'a Expr, column: ColumnId, value: &'a Expr, at: Span) {
        if let (ExprKind::Index(_, key), Some(source)) = (&item.kind, self.at_hand(value)) {
            let key = self.value(key);
            self.emit(Op::Set(column, key, source), item.span);
            return;
        }
        let row = self.row(item, at);
        self.stored = Some((item, row));
        let source = self.holding(column.list(), |this| this.value(value));
        self.stored = None;
        self.emit(Op::Store(column, row, source), at);
    }

    fn insert(&mut self, list: ListRef, literal: &'a Literal, at: Span) {
        let supplies = self.names.supplies(list, literal);
        let fields = self.tables.registers.fresh_run(supplies.iter().map(|supply| match supply {
            Supply::Default(x) => *x,
            _ => 0.0,
        }));
        for (field, value) in &literal.fields {
            self.value_into(value, fields.get(field.index()));
        }
        if let Some(rest) = &literal.rest {
            let row = self.row(rest, at);
            for (field, supply) in supplies.into_iter().enumerate() {
                if let Supply::Rest(column) = supply {
                    self.emit(Op::Load(fields.get(field), column, row), at);
                }
            }
        }
        self.emit(Op::Insert(self.names.list(list), fields), at);
    }

    /// Compiles a loop. Returns a fold's result.
    pub(super) fn repeat(&mut self, the_loop: Loop<'a>) -> Reg {
        let at = the_loop.at;
        let id = self.tables.reserve_loop();
        let (total, seen) = (self.temporary(), self.temporary());
        let counter = self.counter(the_loop);
        let folding = match the_loop.body {
            Body::Fold(fold) => Some(Folding::of(fold)),
            Body::Block(_) => None,
        };
        let zero = self.constant(0.0);
        if let Some(folding) = folding {
            let start = self.constant(folding.start);
            self.emit(Op::Move(total, start), at);
            if folding.needs_value {
                self.emit(Op::Move(seen, zero), at);
            }
        }

        let outer_breaks = std::mem::take(&mut self.breaks);
        let enter = self.emit(Op::Jump(Target::OPEN), at);
        let top = self.here();
        match the_loop.head {
            Head::Count(..) => self.round(the_loop, total, seen),
            Head::Walk(walk) => {
                self.walk_round(walk, counter, |this| this.round(the_loop, total, seen))
            }
            Head::While(_) => {
                self.emit(Op::Work, at);
                self.round(the_loop, total, seen);
            }
        }

        let around = plan::Surroundings {
            names: self.names,
            loops: &self.tables.loops,
            is_keyed: &|list| self.tables.lists[list.index()].key.is_some(),
            is_held: &|list| self.held.get(&list).is_some_and(|&count| count > 0),
        };
        let planned = plan::plan(
            plan::Root { id, the_loop, counter: counter.at, total, seen },
            &around,
            &mut self.tables.registers,
            self.probe,
        );
        let batched: Option<LoopId> = planned.is_ok().then_some(id);
        self.tables.loops[id.0 as usize] = plan::Planned { at, outcome: planned };
        if let Head::While(test) = the_loop.head {
            self.land([enter]);
            if let Some(id) = batched {
                self.emit(Op::Again(id), at);
            }
            let holds = self.branch(test, true);
            self.aim(holds, top);
        } else {
            self.ops[enter] = Op::Enter(counter, batched, Target::OPEN);
            self.emit(Op::Next(counter, top), at);
            self.land([enter]);
        }
        let breaks = std::mem::replace(&mut self.breaks, outer_breaks);
        self.land(breaks);

        if folding.is_some_and(|folding| folding.needs_value) {
            let has_value = self.emit(Op::JumpNotEqual(seen, zero, Target::OPEN), at);
            self.fail_unless([has_value], FaultKind::NotFound, at);
        }
        total
    }

    /// Evaluates a loop's bounds into a new counter.
    fn counter(&mut self, the_loop: Loop<'a>) -> Counter {
        let at = the_loop.at;
        let mut counter =
            Counter { at: self.temporary(), end: self.temporary(), stop: self.temporary() };
        match the_loop.head {
            Head::Count(local, from, to) => {
                counter.at = self.names.local(local);
                let (from, to) = (self.value(from), self.value(to));
                self.emit(Op::Bounds(counter.at, counter.end, from, to), at);
            }
            Head::Walk(walk) => {
                let list = self.names.list(walk.list);
                let slice =
                    walk.slice.as_ref().map(|(from, to)| (self.value(from), self.value(to)));
                self.tables.needs(list, if slice.is_some() { Visit::Slices } else { Visit::Part });
                if self.names.key_column(walk.list).is_some() && !self.is_held(list) {
                    let whole = slice.is_none() && !may_break(the_loop.body);
                    self.emit(Op::Settle(list, if whole { Visit::Whole } else { Visit::Part }), at);
                }
                if let Some((from, to)) = slice {
                    self.emit(Op::KeysBelow(counter.at, list, from), at);
                    self.emit(Op::KeysBelow(counter.end, list, to), at);
                } else {
                    let zero = self.constant(0.0);
                    self.emit(Op::Move(counter.at, zero), at);
                    self.emit(Op::Count(counter.end, list), at);
                }
            }
            Head::While(_) => {}
        }
        counter
    }

    fn walk_round(&mut self, walk: &'a Walk, counter: Counter, round: impl FnOnce(&mut Self)) {
        let (list, item) = (self.names.list(walk.list), self.names.local(walk.local));
        self.emit(Op::RowAt(item, list, counter.at), Span::default());
        self.name_row(walk.list, item, item);
        self.holding(list, |this| {
            let skip = walk.filter.as_ref().map(|filter| this.branch(filter, false));
            round(this);
            this.land(skip.into_iter().flatten());
        });
    }

    fn round(&mut self, Loop { at, body, .. }: Loop<'a>, total: Reg, seen: Reg) {
        match body {
            Body::Block(block) => self.block(block),
            Body::Fold(fold) => {
                let folding = Folding::of(fold);
                let one = self.constant(1.0);
                let value = folding.value.map_or(one, |value| self.value(value));
                self.emit(Op::arith(folding.op, total, total, value), at);
                if folding.needs_value {
                    self.emit(Op::Move(seen, one), at);
                }
            }
        }
    }
}

fn may_break(body: Body) -> bool {
    let mut found = false;
    if let Body::Block(block) = body {
        each_statement(block, &mut |stmt| found |= stmt.kind == StmtKind::Break);
    }
    found
}
