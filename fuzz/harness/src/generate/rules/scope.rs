//! The handler or view being written: its open blocks, and the names that they hold.
//!
//! Declarations are made on demand. A rule deep in a loop that wants an accumulator or a table puts
//! it in an outer block, where it lands before the statement that is still being written.
//! A name that nothing has read is *owed* a look, which its block pays as it closes.

use lockstep_syntax::{
    Binary, Block, Expr, ExprKind, Local, LocalId, LocalKind, Param, State, StateId, StateKind,
    StmtKind, Type, Value, Var,
};

use super::events::Pool;
use super::lists::{Item, ListId};
use super::ranged::{Num, Range};
use super::{Generator, Palette};
use crate::tree::build::{node, stmt};

/// Words of the grammar that are not reserved, and so must work as names.
const WORDS: [&str; 16] = [
    "sum", "count", "first", "last", "min", "max", "floor", "clamp", "list", "of", "by", "has",
    "add", "message", "number", "position",
];

#[derive(Default)]
pub(super) struct Body {
    pub place: Place,
    pub params: Vec<Param>,
    /// What events may send for each of `params`.
    pub pools: Vec<Pool>,
    pub locals: Vec<Local>,
    /// The open blocks, outermost first.
    pub frames: Vec<Frame>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Place {
    #[default]
    Handler,
    View,
}

#[derive(Default)]
pub(super) struct Frame {
    pub stmts: Block,
    pub names: Vec<Binding>,
    /// Numbers written here before, to be written again.
    pub repeats: Vec<Num>,
    /// Set if this is the body of a loop or fold.
    pub round: Option<Round>,
    /// The depth of the block that declares what the code here carries from round to round.
    pub home: usize,
}

#[derive(Clone)]
pub(super) struct Round {
    /// A whole number that differs from round to round.
    pub counter: Num,
    /// About how many rounds there are at most.
    pub trips: u32,
    /// The item, in a walk.
    pub walked: Option<Item>,
}

#[derive(Clone, Copy)]
pub(super) struct Binding {
    pub var: Var,
    pub holds: Holds,
    pub role: Role,
    pub owed: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Holds {
    Number(Range),
    Bool,
    Item(ListId),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// Only the rule that made it assigns to it.
    Fixed,
    /// Any statement may assign to it.
    Mutable,
    /// An open loop folds into it, and other statements mostly leave it alone.
    Accumulator(Binary),
    /// An open loop assigns to it, and other statements mostly leave it alone.
    Result,
}

impl Binding {
    pub fn expr(self) -> Expr {
        node(ExprKind::Var(self.var))
    }

    pub fn num(self) -> Num {
        let range = if let Holds::Number(range) = self.holds { range } else { Range::LOOSE };
        Num { expr: self.expr(), range }
    }

    pub fn is_settled(self) -> bool {
        matches!(self.role, Role::Fixed | Role::Mutable)
    }
}

impl Generator<'_> {
    pub fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn state(&mut self, prefix: &str, kind: StateKind) -> StateId {
        let word = self.choices.chance(4).then(|| self.choices.one_of(&WORDS));
        let free = word.filter(|word| self.program.states.iter().all(|state| state.name != *word));
        let name = free.map_or_else(|| self.name(prefix), str::to_owned);
        self.program.states.push(State { name, kind });
        StateId(self.program.states.len() as u32 - 1)
    }

    pub fn local(&mut self, prefix: &str, kind: LocalKind) -> LocalId {
        let name = self.name(prefix);
        self.body.locals.push(Local { name, kind });
        LocalId(self.body.locals.len() as u32 - 1)
    }

    pub fn frame(&mut self) -> &mut Frame {
        self.body.frames.last_mut().expect("a body keeps its outermost block open")
    }

    pub fn emit(&mut self, kind: StmtKind) {
        self.frame().stmts.push(stmt(kind));
    }

    pub fn assign(&mut self, to: Binding, value: Num) {
        self.emit(StmtKind::Assign(to.var, value.expr));
    }

    /// `let name = value`, owed a look.
    pub fn bind(&mut self, value: Expr, holds: Holds, role: Role) -> Binding {
        let (prefix, ty) = match holds {
            Holds::Number(_) => ("x", Type::Number),
            Holds::Bool => ("ok", Type::Bool),
            Holds::Item(list) => ("it", Type::Item(self.lists[list].name)),
        };
        let local = self.local(prefix, LocalKind::Value(ty));
        self.emit(StmtKind::Let(local, value));
        let binding = Binding { var: Var::Local(local), holds, role, owed: true };
        self.frame().names.push(binding);
        binding
    }

    /// `let name = value`, which only the caller uses.
    pub fn hidden(&mut self, value: Expr, holds: Holds) -> Binding {
        self.bind(value, holds, Role::Fixed);
        self.frame().names.pop().expect("it was just bound")
    }

    /// The value under a name that the caller will use, or sometimes the value as it is.
    pub fn maybe_named(&mut self, value: Num) -> Num {
        if self.choices.chance(40) {
            return value;
        }
        let binding = self.bind(value.expr, Holds::Number(value.range), Role::Fixed);
        self.read(binding).num()
    }

    /// A state or local that outlives the rounds of an open loop.
    pub fn carried(&mut self, first: Value, holds: Holds, role: Role) -> Binding {
        let depth = self.frame().home;
        self.at_depth(depth, |g| {
            if depth == 0 && g.choices.chance(50) {
                let var = Var::State(g.state("s", StateKind::Scalar(first)));
                let binding = Binding { var, holds, role, owed: false };
                g.frame().names.push(binding);
                return binding;
            }
            let first = match first {
                Value::Number(number) => Num::from(number).expr,
                Value::Bool(_) => node(ExprKind::Constant(first)),
            };
            g.bind(first, holds, role)
        })
    }

    /// A carried number of which nothing is known.
    pub fn carried_number(&mut self, role: Role) -> Binding {
        let first = match self.style.palette {
            Palette::Zeros => self.choices.one_of(&[-0.0, -0.0, 0.0]),
            _ if self.choices.chance(55) => self.constant(),
            _ => 0.0,
        };
        self.carried_from(first, role)
    }

    /// The same, from a chosen first value.
    pub fn carried_from(&mut self, first: f64, role: Role) -> Binding {
        self.carried(Value::Number(first), Holds::Number(Range::LOOSE), role)
    }

    pub fn bindings(&self) -> impl Iterator<Item = Binding> {
        self.body.frames.iter().flat_map(|frame| frame.names.iter().copied())
    }

    /// A name in scope, by preference one that is owed a look.
    pub fn pick(&mut self, wanted: impl Fn(Binding) -> bool) -> Option<Binding> {
        let mut found: Vec<Binding> = self.bindings().filter(|&name| wanted(name)).collect();
        if found.iter().any(|name| name.owed) && self.choices.chance(60) {
            found.retain(|name| name.owed);
        }
        self.choices.any_of(found)
    }

    /// Notes that a name is read. One from outside the innermost loop may change again, and stays owed.
    pub fn read(&mut self, binding: Binding) -> Binding {
        let innermost = self.loop_depths().last().unwrap_or(0);
        let names = self.body.frames[innermost..].iter_mut().flat_map(|frame| &mut frame.names);
        for name in names.filter(|name| name.var == binding.var && name.role == Role::Fixed) {
            name.owed = false;
        }
        binding
    }

    pub fn loop_depths(&self) -> impl Iterator<Item = usize> {
        self.body.frames.iter().enumerate().filter(|(_, f)| f.round.is_some()).map(|(at, _)| at)
    }

    /// The open loops, outermost first.
    pub fn rounds(&self) -> impl Iterator<Item = &Round> {
        self.body.frames.iter().filter_map(|frame| frame.round.as_ref())
    }

    pub fn in_loop(&self) -> bool {
        self.rounds().next().is_some()
    }

    /// About how many times the current block runs in one event.
    pub fn runs(&self) -> u32 {
        self.rounds().fold(1, |runs: u32, round| runs.saturating_mul(round.trips.max(1)))
    }

    /// The counter of an open loop, mostly the innermost.
    pub fn counter(&mut self) -> Option<Num> {
        let loops = self.rounds().count() as u32;
        let outer = loops > 1 && self.choices.chance(35);
        let place = if outer { self.choices.below(loops - 1) } else { loops.checked_sub(1)? };
        self.rounds().nth(place as usize).map(|round| round.counter.clone())
    }

    /// Writes in an outer block, as if those inside it were not open.
    pub fn at_depth<T>(&mut self, depth: usize, write: impl FnOnce(&mut Self) -> T) -> T {
        let inner = self.body.frames.split_off(depth + 1);
        let made = write(self);
        self.body.frames.extend(inner);
        made
    }

    /// Opens `frame` for as long as `write` runs.
    pub fn inside<T>(&mut self, frame: Frame, write: impl FnOnce(&mut Self) -> T) -> (Block, T) {
        let is_loop = frame.round.is_some();
        // An inner loop carries values either through its own rounds alone, or through the whole nest.
        let is_own = is_loop && (!self.in_loop() || self.choices.chance(50));
        let home = if is_own { self.body.frames.len() - 1 } else { self.frame().home };
        self.body.frames.push(Frame { home, ..frame });
        if is_loop {
            self.work += u64::from(self.runs());
        }
        let made = write(self);
        self.pay_looks();
        (self.body.frames.pop().map_or_else(Vec::new, |frame| frame.stmts), made)
    }

    pub fn block(&mut self, write: impl FnOnce(&mut Self)) -> Block {
        self.inside(Frame::default(), write).0
    }

    /// `if test { … }`
    pub fn when(&mut self, test: Expr, write: impl FnOnce(&mut Self)) {
        let then = self.block(write);
        self.emit(StmtKind::If(test, then, Vec::new()));
    }

    /// Emits a finished loop, after which its accumulators are ordinary variables.
    pub fn emit_loop(&mut self, kind: StmtKind) {
        self.emit(kind);
        for name in self.frame().names.iter_mut().filter(|name| !name.is_settled()) {
            name.role = Role::Mutable;
        }
    }

    /// Makes every name of the current block that is owed a look observable.
    pub fn pay_looks(&mut self) {
        // A look may itself name something new, so the names are searched afresh each time.
        while let Some(name) = self.frame().names.iter_mut().find(|name| name.owed) {
            name.owed = false;
            let name = *name;
            self.look_at(name);
        }
    }
}
