//! Runs one round of a loop on symbols, and notes all that it does.
//!
//! Only rounds that stay in the loop run in a batch. So a block that ends by leaving the loop, or
//! in a sure fault, leaves nothing behind but the test that led to it.

use std::collections::BTreeMap;

use lockstep_executor::{Arith, Function};
use lockstep_syntax::{
    Binary, Block, Direction, End, Expr, ExprKind, FieldId, Fold, FunctionId, ListRef, Literal,
    LocalId, Program, Scope, Span, Stmt, StmtKind, Unary, Value, Var, Walk, deep,
};

use super::graph::{Graph, Id, Op, Path};

/// More rounds than any plan writes out.
const MOST_WRITTEN_OUT: i32 = 256;

/// Something that a round does.
pub(super) enum Deed {
    /// A value decides an effect, a fault, or how many rounds run.
    Observes(Id),
    /// An operation runs that may fault, whether or not its result is used.
    Computes(Id),
    Assigns(Var, Id),
    /// The node is the [`Op::Field`] that it reads.
    Loads(Id),
    /// The node is the [`Op::Field`] that it overwrites.
    Stores(Id, Path),
    Inserts(ListRef, Path),
}

/// One round of a loop.
pub(super) struct Round<'a> {
    pub at: Span,
    pub scope: Scope<'a>,
    pub graph: Graph,
    pub deeds: Vec<(Span, Deed)>,
    /// The variables from outside that it may change, and what it leaves in them.
    pub changes: Vec<(Var, Id)>,
    /// The inner loops that the plan writes out, and the first of those that cannot be.
    unrolled: Vec<Span>,
    pub wrongly_unrolled: Option<Span>,
    /// Whether the plan writes out a loop whose rounds are not known here. It may then do less than this round does.
    pub is_guesswork: bool,
    /// The variables that are declared inside it.
    own: Vec<Var>,
    /// For each inner loop that is running, the states at its `break`s.
    exits: Vec<Vec<State>>,
}

/// What is known at one point of the round.
#[derive(Clone, Default)]
struct State {
    /// What has taken the place of some [`Op::Incoming`] and [`Op::Field`] nodes.
    values: Vec<(Id, Id)>,
    path: Path,
}

impl State {
    fn get(&self, place: Id) -> Id {
        self.values.iter().find(|&&(other, _)| other == place).map_or(place, |&(_, value)| value)
    }

    fn set(&mut self, place: Id, value: Id) {
        self.values.retain(|&(other, _)| other != place);
        self.values.push((place, value));
    }
}

/// The first statement of a block, at any depth, for which `visit` gives something.
fn find<'a, T>(block: &'a Block, visit: &mut impl FnMut(&'a Stmt) -> Option<T>) -> Option<T> {
    block.iter().find_map(|stmt| {
        visit(stmt).or_else(|| deep(|| stmt.blocks().find_map(|block| find(block, visit))))
    })
}

/// Every statement that holds a block, by its place, with the scope of its handler.
pub(super) fn compound_statements(program: &Program) -> BTreeMap<Span, (Scope<'_>, &Stmt)> {
    let mut all = BTreeMap::new();
    for input in &program.inputs {
        let Some(handler) = &input.handler else { continue };
        let scope = Scope { program, params: &input.params, locals: &handler.locals };
        find(&handler.body, &mut |stmt| {
            all.extend(stmt.blocks().next().map(|_| (stmt.span, (scope, stmt))));
            None::<()>
        });
    }
    all
}

impl<'a> Round<'a> {
    /// A round of the loop `stmt`.
    pub fn of_loop(scope: Scope<'a>, stmt: &Stmt, unrolled: &[Span]) -> Self {
        let (graph, deeds, changes, own, exits) = Default::default();
        let mut round = Self {
            at: stmt.span,
            scope,
            graph,
            deeds,
            changes,
            own,
            exits,
            unrolled: unrolled.to_vec(),
            wrongly_unrolled: None,
            is_guesswork: false,
        };
        let counter = round.graph.add(Op::Counter, &[]);
        let Some(end) = round.body(stmt, counter, State::default()) else {
            round.deeds.clear();
            return round;
        };
        for &(place, value) in &end.values {
            let value = round.graph.under(&end.path, value);
            if let Op::Incoming(var) = round.graph.op(place)
                && !round.own.contains(&var)
                && round.graph.alternatives(value).any(|value| value != place)
            {
                round.changes.push((var, value));
            }
        }
        round
    }

    /// One round of a loop. Like all that run statements, it gives `None` if their end is not reached.
    fn body(&mut self, stmt: &Stmt, counter: Id, mut state: State) -> Option<State> {
        match &stmt.kind {
            StmtKind::Count(local, _, _, body) => {
                self.declare(Var::Local(*local), counter, &mut state);
                self.block(body, state)
            }
            StmtKind::Walk(walk, body) => {
                let filter = self.filter(walk, counter, &mut state);
                self.branch(stmt.span, filter, [body, &Block::new()], state)
            }
            StmtKind::While(test, body) => {
                let test = self.expr(test, &state);
                self.observe(stmt.span, &[test], &state);
                if let Some(exits) = self.exits.last_mut()
                    && self.graph.outcome(&state.path, test) != Some(true)
                {
                    exits.push(state.clone());
                }
                self.block(body, self.assuming(&state, test, true)?)
            }
            _ => unreachable!("only loops have rounds"),
        }
    }

    fn declare(&mut self, var: Var, value: Id, state: &mut State) {
        self.own.push(var);
        state.set(self.graph.add(Op::Incoming(var), &[]), value);
    }

    fn filter(&mut self, walk: &Walk, item: Id, state: &mut State) -> Id {
        self.declare(Var::Local(walk.local), item, state);
        match &walk.filter {
            Some(filter) => self.expr(filter, state),
            None => self.graph.constant(true),
        }
    }

    /// Whether the loop's handler gives a variable a value anywhere outside the loop.
    pub fn is_set_outside(&self, var: Var) -> bool {
        let mut bodies =
            self.scope.program.inputs.iter().filter_map(|input| input.handler.as_ref());
        let own = bodies.find(|handler| {
            find(&handler.body, &mut |stmt| (stmt.span == self.at).then_some(())).is_some()
        });
        let mut sets = |stmt: &Stmt| {
            let is_own = match stmt.kind {
                StmtKind::Let(local, _) => var == Var::Local(local),
                StmtKind::Assign(own, _) => var == own,
                _ => false,
            };
            (is_own && !self.at.range().contains(&stmt.span.range().start)).then_some(())
        };
        own.is_some_and(|handler| find(&handler.body, &mut sets).is_some())
    }

    /// Notes an effect's operands, and the tests that lead to it.
    fn observe(&mut self, at: Span, values: &[Id], state: &State) {
        let values = values.iter().chain(state.path.iter().map(|(test, _)| test));
        self.deeds.extend(values.map(|&value| (at, Deed::Observes(value))));
    }

    fn assuming(&self, state: &State, test: Id, outcome: bool) -> Option<State> {
        let mut state = state.clone();
        match self.graph.outcome(&state.path, test) {
            Some(known) => (known == outcome).then_some(state),
            None => {
                self.graph.assume(&mut state.path, test, outcome);
                Some(state)
            }
        }
    }

    fn block(&mut self, block: &Block, state: State) -> Option<State> {
        let start = self.deeds.len();
        let end = block.iter().try_fold(state, |state, stmt| deep(|| self.stmt(stmt, state)));
        if end.is_none() && self.exits.is_empty() {
            self.deeds.truncate(start);
        }
        end
    }

    fn stmt(&mut self, stmt: &Stmt, mut state: State) -> Option<State> {
        let at = stmt.span;
        match &stmt.kind {
            StmtKind::Let(local, value) => {
                let value = self.expr(value, &state);
                self.declare(Var::Local(*local), value, &mut state);
            }
            StmtKind::Assign(var, value) => {
                let value = self.expr(value, &state);
                self.deeds.push((at, Deed::Assigns(*var, value)));
                state.set(self.graph.add(Op::Incoming(*var), &[]), value);
            }
            StmtKind::Store(item, field, value) => {
                let (cell, value) = (self.cell(item, *field, &state), self.expr(value, &state));
                self.forget_overwritten(cell, &state.path);
                self.observe(at, &[self.graph.args(cell)[0], value], &state);
                self.deeds.push((at, Deed::Stores(cell, state.path.clone())));
                // Any other item of the list may be this one.
                state.values.retain(|&(place, _)| self.graph.op(place) != self.graph.op(cell));
                state.set(cell, value);
            }
            StmtKind::If(test, then, otherwise) => {
                let test = self.expr(test, &state);
                return self.branch(at, test, [then, otherwise], state);
            }
            StmtKind::Count(..) | StmtKind::Walk(..) | StmtKind::While(..) => {
                return self.inner_loop(stmt, state);
            }
            StmtKind::Break => {
                self.observe(at, &[], &state);
                self.exits.last_mut()?.push(state);
                return None;
            }
            StmtKind::Require(test) => {
                let test = self.expr(test, &state);
                self.observe(at, &[test], &state);
                return self.assuming(&state, test, true);
            }
            StmtKind::Insert(..) | StmtKind::Remove(..) | StmtKind::LetList(_) => {
                let mut values: Vec<_> = stmt.exprs().map(|expr| self.expr(expr, &state)).collect();
                if let StmtKind::Insert(list, literal) = &stmt.kind
                    && self.has_idle_rest(*list, literal)
                {
                    values.pop();
                }
                self.observe(at, &values, &state);
                if let StmtKind::Insert(list, _) = stmt.kind {
                    self.deeds.push((at, Deed::Inserts(list, state.path.clone())));
                }
            }
        }
        Some(state)
    }

    /// Takes back what the last access to a column has observed, if it is a store that one on `path` overwrites.
    fn forget_overwritten(&mut self, cell: Id, path: &Path) {
        let (nothing, column) = (self.graph.constant(0), self.graph.op(cell));
        let is_access = |(_, deed): &(Span, Deed)| matches!(deed, Deed::Loads(other) | Deed::Stores(other, _) if self.graph.op(*other) == column);
        let Some(last) = self.deeds.iter().rposition(is_access) else { return };
        if let (before, [(at, Deed::Stores(other, earlier)), ..]) = self.deeds.split_at_mut(last)
            && *other == cell
            && path.iter().all(|test| earlier.contains(test))
        {
            let own = before
                .iter_mut()
                .rev()
                .take_while(|(own, deed)| own == at && matches!(deed, Deed::Observes(_)));
            own.for_each(|(_, deed)| *deed = Deed::Observes(nothing));
        }
    }

    /// Whether a literal has an `..item` that supplies no field, so that any item would do.
    fn has_idle_rest(&self, list: ListRef, literal: &Literal) -> bool {
        let Some(source) = literal.rest.as_ref().and_then(|rest| self.scope.list_of(rest)) else {
            return false;
        };
        let is_given =
            |field: usize| literal.fields.iter().any(|(given, _)| given.index() == field);
        let is_offered = |name: &String| {
            self.scope.record(source).fields.iter().any(|field| field.name == *name)
        };
        self.scope
            .record(list)
            .fields
            .iter()
            .enumerate()
            .all(|(at, field)| is_given(at) || !is_offered(&field.name))
    }

    fn branch(&mut self, at: Span, test: Id, blocks: [&Block; 2], state: State) -> Option<State> {
        if let Some(outcome) = self.graph.outcome(&state.path, test) {
            return self.block(blocks[usize::from(!outcome)], state);
        }
        let ends = [(blocks[0], true), (blocks[1], false)]
            .map(|(block, outcome)| self.block(block, self.assuming(&state, test, outcome)?));
        match ends {
            [Some(then), Some(otherwise)] => Some(self.merge(test, &then, &otherwise)),
            [then, otherwise] => {
                self.observe(at, &[test], &state);
                then.or(otherwise)
            }
        }
    }

    fn merge(&mut self, test: Id, then: &State, otherwise: &State) -> State {
        let path = then.path.iter().copied().filter(|known| otherwise.path.contains(known));
        let mut merged = State { values: Vec::new(), path: path.collect() };
        for &(place, _) in then.values.iter().chain(&otherwise.values) {
            let [a, b] = [then, otherwise].map(|arm| self.graph.under(&arm.path, arm.get(place)));
            let is_untouched = then.get(place) == otherwise.get(place);
            let value = if is_untouched {
                then.get(place)
            } else if matches!(self.graph.op(place), Op::Field(..)) {
                // A later read of the cell is a load again, whichever arm has stored to it.
                continue;
            } else {
                self.graph.add(Op::Select, &[test, a, b])
            };
            merged.set(place, value);
        }
        merged
    }

    fn inner_loop(&mut self, stmt: &Stmt, mut state: State) -> Option<State> {
        let bounds = match &stmt.kind {
            StmtKind::Count(_, from, to, _) => Some((from, to)),
            StmtKind::Walk(walk, _) => walk.slice.as_ref().map(|(from, to)| (from, to)),
            _ => None,
        };
        let bounds = bounds.map(|(from, to)| [from, to].map(|bound| self.expr(bound, &state)));
        self.observe(stmt.span, bounds.as_slice().as_flattened(), &state);
        if self.unrolled.contains(&stmt.span)
            && let Some(end) = self.each_round(stmt, bounds, &state)
        {
            return end;
        }
        let has_rounds = bounds.map(|bounds| self.graph.add(Op::Less, &bounds));
        let has_rounds = has_rounds.and_then(|test| self.graph.outcome(&state.path, test));
        if has_rounds == Some(false) {
            return Some(state);
        }

        let mut carried = Vec::new();
        find(stmt.blocks().next().expect("a loop has a body"), &mut |stmt| {
            match &stmt.kind {
                StmtKind::Assign(var, _) => carried.push(self.graph.add(Op::Incoming(*var), &[])),
                StmtKind::Store(item, field, _) => {
                    let column = self.column(item, *field);
                    state.values.retain(|&(place, _)| self.graph.op(place) != column);
                }
                _ => {}
            }
            None::<()>
        });
        carried.sort_unstable();
        carried.dedup();
        for &place in &carried {
            let first = self.graph.under(&state.path, state.get(place));
            state.set(place, self.graph.unique(Op::Carried, &[first, first]));
        }

        let counter = self.graph.unique(Op::Inner, &[]);
        self.exits.push(Vec::new());
        let end = self.body(stmt, counter, state.clone());
        let mut exits = self.exits.pop().expect("it was pushed above");
        if let Some(end) = &end {
            carried.iter().for_each(|&place| self.graph.carry(state.get(place), end.get(place)));
        }
        match stmt.kind {
            StmtKind::While(..) => {}
            StmtKind::Count(..) if has_rounds == Some(true) => exits.extend(end),
            _ => exits.push(state),
        }
        exits.into_iter().reduce(|a, b| {
            let which = self.graph.unique(Op::Inner, &[]);
            self.merge(which, &a, &b)
        })
    }

    /// Runs an inner loop round by round, as its plan does, unless its rounds are not known here.
    fn each_round(
        &mut self,
        stmt: &Stmt,
        bounds: Option<[Id; 2]>,
        state: &State,
    ) -> Option<Option<State>> {
        let (deeds, mut end) = (self.deeds.len(), Some(state.clone()));
        self.exits.push(Vec::new());
        let mut unknown = None;
        for round in 0..=MOST_WRITTEN_OUT {
            let Some(state) = end.take() else { break };
            let places = self.graph.constant(round);
            let (counter, goes_on) = match (&stmt.kind, bounds) {
                (StmtKind::While(test, _), _) => (places, self.expr(test, &state)),
                (_, bounds) => {
                    let [from, to] = bounds.expect("only a counted loop is written out");
                    let counter = self.graph.add(Op::Arith(Arith::Add), &[from, places]);
                    (counter, self.graph.add(Op::Less, &[counter, to]))
                }
            };
            match self.graph.value(goes_on) {
                Some(0.0) => {
                    end = Some(state);
                    break;
                }
                Some(_) if round < MOST_WRITTEN_OUT => end = self.body(stmt, counter, state),
                _ => unknown = Some(goes_on),
            }
        }
        let has_exits = self.exits.pop().is_some_and(|exits| !exits.is_empty());
        // A planner may know a cell, a position or a variable to be a constant where this graph does not.
        let is_stepped = |var| {
            stmt.blocks().any(|body| {
                find(body, &mut |stmt| {
                    matches!(stmt.kind, StmtKind::Assign(own, _) if own == var).then_some(())
                })
                .is_some()
            })
        };
        let from_cells = self.graph.flowing_from(|id| match self.graph.op(id) {
            Op::Incoming(var) => !is_stepped(var),
            op => matches!(op, Op::Field(..) | Op::Position | Op::Carried(_)),
        });
        if has_exits || unknown.is_some_and(|test| !from_cells.has(test)) {
            self.wrongly_unrolled.get_or_insert(stmt.span);
        }
        if unknown.is_some() {
            self.is_guesswork = true;
            self.deeds.truncate(deeds);
            return None;
        }
        Some(end)
    }

    fn column(&self, item: &Expr, field: FieldId) -> Op {
        Op::Field(self.scope.list_of(item).expect("a field belongs to an item"), field)
    }

    fn cell(&mut self, item: &Expr, field: FieldId, state: &State) -> Id {
        let (column, item) = (self.column(item, field), self.expr(item, state));
        self.graph.add(column, &[item])
    }

    fn expr(&mut self, expr: &Expr, state: &State) -> Id {
        let value = deep(|| self.evaluate(expr, state));
        self.graph.under(&state.path, value)
    }

    /// An expression that is evaluated only on one outcome of a test; `None` if that cannot be.
    fn expr_if(&mut self, test: Id, outcome: bool, expr: &Expr, state: &State) -> Option<Id> {
        self.assuming(state, test, outcome).map(|state| self.expr(expr, &state))
    }

    fn evaluate(&mut self, expr: &Expr, state: &State) -> Id {
        let op = match &expr.kind {
            ExprKind::Constant(Value::Number(x)) => return self.graph.constant(*x),
            ExprKind::Constant(Value::Bool(x)) => return self.graph.constant(*x),
            ExprKind::Var(var) => return state.get(self.graph.add(Op::Incoming(*var), &[])),
            ExprKind::Field(item, field) => {
                let cell = self.cell(item, *field, state);
                if state.get(cell) == cell {
                    self.deeds.push((expr.span, Deed::Loads(cell)));
                }
                return state.get(cell);
            }
            ExprKind::Binary(op, a, b) => return self.binary(expr.span, *op, a, b, state),
            ExprKind::Fold(walk, fold) => return self.fold(expr.span, walk, fold, state.clone()),
            ExprKind::If(parts) => {
                let test = self.expr(&parts[0], state);
                let then = self.expr_if(test, true, &parts[1], state);
                return match (then, self.expr_if(test, false, &parts[2], state)) {
                    (Some(a), Some(b)) => self.graph.add(Op::Select, &[test, a, b]),
                    (a, b) => a.or(b).expect("a test has an outcome"),
                };
            }
            ExprKind::Clamp(parts) => {
                let [x, lo, hi] = parts.each_ref().map(|part| self.expr(part, state));
                let is_crossed = self.graph.add(Op::Less, &[hi, lo]);
                self.deeds.push((expr.span, Deed::Observes(is_crossed)));
                let raised = self.graph.add(Op::Arith(Arith::Max), &[x, lo]);
                return self.graph.add(Op::Arith(Arith::Min), &[raised, hi]);
            }
            ExprKind::Call(id, arguments) => return self.call(*id, arguments, state),
            ExprKind::Bind(..) => unreachable!("the audit reads programs as they are written"),
            ExprKind::ItemIndex(item) => return self.expr(item, state),
            ExprKind::Unary(Unary::Sqrt, a) => {
                let a = self.expr(a, state);
                let root = self.graph.add(Op::Function(Function::Sqrt), &[a]);
                self.deeds.push((expr.span, Deed::Computes(root)));
                return root;
            }
            ExprKind::Unary(Unary::Abs, _) => Op::Function(Function::Abs),
            ExprKind::Param(param) => Op::Param(*param),
            ExprKind::Unary(Unary::Negate, _) => Op::Function(Function::Negate),
            ExprKind::Unary(Unary::Not, _) => Op::Not,
            ExprKind::Unary(Unary::Floor, _) => Op::Function(Function::Floor),
            ExprKind::Index(list, _) => Op::Item(*list),
            ExprKind::Has(list, _) => Op::Has(*list),
            ExprKind::Count(list) => Op::Count(*list),
            ExprKind::End(list, End::First) => Op::First(*list),
            ExprKind::End(list, End::Last) => Op::Last(*list),
            ExprKind::Step(..) => Op::Step,
            ExprKind::Position(_) => Op::Position,
        };
        let mut args: Vec<_> = expr.children().map(|child| self.expr(child, state)).collect();
        if let (Op::Position, &[item]) = (op, &args[..])
            && matches!(self.graph.op(item), Op::Item(list) if self.scope.list_type(list).key.is_none())
        {
            return self.graph.args(item)[0];
        }
        if let ExprKind::Step(Direction::Back, ..) = expr.kind {
            args[1] = self.graph.add(Op::Function(Function::Negate), &args[1..]);
        }
        // A key or a number of places may fault. The tests on the way are not observed by that, as
        // a plan may look an item up in more lanes than it must.
        if let (Op::Item(_) | Op::Step, Some(&checked)) = (op, args.last()) {
            self.deeds.push((expr.span, Deed::Observes(checked)));
        }
        // A plain list's ends can also be named by their positions.
        if let (Op::Item(list), &[key]) = (op, &args[..])
            && self.scope.list_type(list).key.is_none()
        {
            let ends = [self.graph.add(Op::Count(list), &[]), self.graph.constant(1)];
            if key == self.graph.add(Op::Arith(Arith::Subtract), &ends) {
                return self.graph.add(Op::Last(list), &[]);
            } else if self.graph.value(key) == Some(0.0) {
                return self.graph.add(Op::First(list), &[]);
            }
        }
        self.graph.add(op, &args)
    }

    /// The callee's locals have the same ids as the caller's, and hide them until it returns.
    fn call(&mut self, id: FunctionId, arguments: &[Expr], state: &State) -> Id {
        let (mut inside, caller, own) = (state.clone(), self.scope, self.own.len());
        for (argument, local) in arguments.iter().zip(0..) {
            let value = self.expr(argument, state);
            self.declare(Var::Local(LocalId(local)), value, &mut inside);
        }
        self.scope = Scope::of_function(caller.program, id);
        let result = self.expr(&caller.program.functions[id.index()].value, &inside);
        self.scope = caller;
        self.own.truncate(own);
        result
    }

    fn binary(&mut self, at: Span, op: Binary, a: &Expr, b: &Expr, state: &State) -> Id {
        let a = self.expr(a, state);
        if let Binary::And | Binary::Or = op {
            let Some(b) = self.expr_if(a, op == Binary::And, b, state) else {
                return self.graph.constant(op == Binary::Or);
            };
            return self.graph.add(if op == Binary::And { Op::And } else { Op::Or }, &[a, b]);
        }
        // A bool compared with `true` or `false` is itself or its opposite.
        if let ExprKind::Constant(Value::Bool(truth)) = b.kind {
            return if truth == (op == Binary::Equal) { a } else { self.graph.add(Op::Not, &[a]) };
        }
        let b = self.expr(b, state);
        let (node, args) = match op {
            Binary::Add => (Op::Arith(Arith::Add), [a, b]),
            Binary::Subtract => (Op::Arith(Arith::Subtract), [a, b]),
            Binary::Multiply => (Op::Arith(Arith::Multiply), [a, b]),
            Binary::Divide => (Op::Arith(Arith::Divide), [a, b]),
            Binary::Remainder => (Op::Arith(Arith::Remainder), [a, b]),
            Binary::Min => return self.graph.add(Op::Arith(Arith::Min), &[a, b]),
            Binary::Max => return self.graph.add(Op::Arith(Arith::Max), &[a, b]),
            Binary::Less | Binary::GreaterEqual => (Op::Less, [a, b]),
            Binary::Greater | Binary::LessEqual => (Op::Less, [b, a]),
            _ => (Op::Equal, [a, b]),
        };
        let value = self.graph.add(node, &args);
        if matches!(node, Op::Arith(_)) && !args.contains(&value) {
            self.deeds.push((at, Deed::Computes(value)));
        }
        let is_negated = matches!(op, Binary::GreaterEqual | Binary::LessEqual | Binary::NotEqual);
        if is_negated { self.graph.add(Op::Not, &[value]) } else { value }
    }

    fn fold(&mut self, at: Span, walk: &Walk, fold: &Fold, mut state: State) -> Id {
        let bounds = walk.slice.iter().flat_map(|(from, to)| [from, to]);
        let bounds: Vec<_> = bounds.map(|bound| self.expr(bound, &state)).collect();
        self.observe(at, &bounds, &state);
        let item = self.graph.unique(Op::Inner, &[]);
        let filter = self.filter(walk, item, &mut state);
        let value = fold.exprs().next().and_then(|value| self.expr_if(filter, true, value, &state));
        let result = self.graph.add(Op::Fold, &[item, filter, value.unwrap_or(item)]);
        // A sum may overflow. An extreme faults only for want of items, whatever their values.
        let may_fault = match fold {
            Fold::Count => None,
            Fold::Sum(_) => value.and(Some(result)),
            Fold::Min(_) | Fold::Max(_) => Some(filter),
        };
        self.deeds.extend(may_fault.map(|value| (at, Deed::Computes(value))));
        result
    }
}
