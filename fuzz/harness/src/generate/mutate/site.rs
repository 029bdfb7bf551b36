//! The statement that an edit is made at, and the values and places that it can use there.

use lockstep_syntax::Binary::*;
use lockstep_syntax::{
    Block, Direction, End, Expr, ExprKind, FieldId, ListRef, LocalId, LocalKind, Scope, StateKind,
    Stmt, StmtKind, Type, Unary, Value, Var,
};

use crate::case::Case;
use crate::generate::choices::Choices;
use crate::tree::build::*;
use crate::tree::{self, ExprSite, Owner, StmtSite};

/// One edit under way.
pub(super) struct Site<'a> {
    pub choices: &'a mut Choices,
    /// The case before the edit, which everything else here points into.
    pub old: &'a Case,
    /// The copy that the edit changes.
    pub new: Case,
    pub scope: Scope<'a>,
    pub at: StmtSite<'a>,
    /// The statements of the loop that is being mutated, which is the first of them.
    pub neighbours: &'a [StmtSite<'a>],
    /// The statements around `at`, outermost first.
    pub around: Vec<&'a Stmt>,
    /// The locals in scope where new code goes.
    pub visible: Vec<LocalId>,
    /// No loop has more rounds than this.
    pub most_rounds: u64,
    /// Whether new statements go after `at`, and not before it.
    is_past: bool,
    /// Whether new extremes are least values, and so start high.
    pub seeks_least: bool,
}

/// Where a number can be kept.
#[derive(Clone)]
pub(super) enum Place {
    Var(Var),
    Cell(Expr, FieldId),
}

impl Place {
    pub fn read(&self) -> Expr {
        match self {
            Self::Var(var) => node(ExprKind::Var(*var)),
            Self::Cell(item, name) => field(item.clone(), *name),
        }
    }

    pub fn write(&self, value: Expr) -> Stmt {
        match self {
            Self::Var(var) => assign(*var, value),
            Self::Cell(item, name) => stmt(StmtKind::Store(item.clone(), *name, value)),
        }
    }
}

impl<'a> Site<'a> {
    pub fn new(
        old: &'a Case,
        neighbours: &'a [StmtSite<'a>],
        at: StmtSite<'a>,
        most_rounds: u64,
        choices: &'a mut Choices,
    ) -> Self {
        let (around, visible) = tree::surroundings(&old.program, at);
        let scope = Owner::Handler(at.input).scope(&old.program);
        let (new, seeks_least) = (old.clone(), choices.chance(50));
        Self {
            choices,
            old,
            new,
            scope,
            at,
            neighbours,
            around,
            visible,
            most_rounds,
            is_past: false,
            seeks_least,
        }
    }

    /// Chooses whether new statements go before this one or after it. They belong inside the loop,
    /// so at the loop itself the site becomes its last statement.
    pub fn choose_side(&mut self) {
        if self.at.inside.is_none()
            && tree::is_loop(self.at.stmt)
            && let Some(last) = self.at.stmt.blocks().flatten().last()
        {
            self.at = StmtSite { stmt: last, inside: Some(self.at.stmt), ..self.at };
            (self.around, self.visible) = tree::surroundings(&self.old.program, self.at);
        }
        self.is_past = self.choices.chance(55);
        self.visible.extend(tree::declared_by(self.at.stmt).filter(|_| self.is_past));
    }

    /// Puts statements on the chosen side.
    pub fn put(&mut self, mut new: Block) {
        new.insert(if self.is_past { 0 } else { new.len() }, self.at.stmt.clone());
        self.replace(new);
    }

    pub fn replace(&mut self, new: Block) {
        tree::replace_stmt(&mut self.new.program, self.at, new);
    }

    pub fn replace_expr(&mut self, expr: &Expr, new: &Expr) {
        let site = ExprSite { owner: Owner::Handler(self.at.input), expr, home: Some(self.at) };
        tree::replace_exprs(&mut self.new.program, &[site], new);
    }

    /// Puts a statement at the start of the handler.
    pub fn prepare(&mut self, new: Stmt) {
        tree::handler(&mut self.new.program, self.at.input).body.insert(0, new);
    }

    pub fn new_local(&mut self, ty: Type) -> LocalId {
        tree::new_local(&mut self.new.program, self.at.input, ty)
    }

    /// Makes room for an edit that adds many rounds.
    pub fn allow_more_work(&mut self) {
        self.new
            .events
            .iter_mut()
            .for_each(|event| event.limits.work = event.limits.work.saturating_mul(4));
    }

    fn first_value(&mut self) -> f64 {
        let far = if self.seeks_least { 1000.0 } else { -1000.0 };
        self.choices.one_of(&[far, far, far, far, 0.0, 3.0, 0.5, -0.0])
    }

    pub fn new_variable(&mut self) -> Var {
        let first = self.first_value();
        Var::State(tree::new_state(&mut self.new.program, StateKind::Scalar(Value::Number(first))))
    }

    /// A plain list of so many items, which the handler fills the first time that it runs.
    pub fn new_table(&mut self, fields: usize, items: u32) -> ListRef {
        let list = tree::new_list(&mut self.new.program, fields, None);
        let first = self.first_value();
        let mut fill = insert(list, vec![(FieldId(0), number(first))]);
        if items > 1 {
            fill = repeat(self.new_local(Type::Number), number(items), vec![fill]);
        }
        self.prepare(when(binary(Equal, count(list), number(0)), vec![fill]));
        list
    }

    /// The expressions of the statement itself, with all their parts.
    pub fn own_exprs(&self) -> Vec<&'a Expr> {
        self.at.stmt.exprs().flat_map(tree::descendants).collect()
    }

    /// The loop's expressions of one type, but for literals, that could be written here.
    pub fn usable(&self, ty: Type) -> Vec<&'a Expr> {
        let roots = self.neighbours.iter().flat_map(|site| site.stmt.exprs());
        let is_usable = |expr: &&Expr| {
            self.scope.type_of(expr) == ty
                && tree::literal(expr).is_none()
                && tree::is_closed(expr, &self.visible)
        };
        roots.flat_map(tree::descendants).filter(is_usable).collect()
    }

    /// The lists that the loop names, and that can be named here.
    pub fn lists(&self) -> Vec<ListRef> {
        let named = self.neighbours.iter().flat_map(|site| {
            let in_exprs = site.stmt.exprs().flat_map(tree::descendants);
            in_exprs.filter_map(tree::list_named_by).chain(self.list_changed_by(site.stmt))
        });
        named.filter(|&list| tree::is_closed(&count(list), &self.visible)).collect()
    }

    fn list_changed_by(&self, stmt: &Stmt) -> Option<ListRef> {
        match &stmt.kind {
            StmtKind::Store(item, ..) => self.scope.list_of(item),
            StmtKind::Insert(list, _) | StmtKind::Remove(list, _) => Some(*list),
            _ => None,
        }
    }

    /// Whether an expression reads a variable or a list that the loop changes.
    fn is_carried(&self, expr: &Expr) -> bool {
        let list = match &expr.kind {
            ExprKind::Var(var) => {
                let assigns = |site: &StmtSite| matches!(site.stmt.kind, StmtKind::Assign(to, _) if to == *var);
                return self.neighbours.iter().any(assigns);
            }
            ExprKind::Field(item, _) | ExprKind::Position(item) => self.scope.list_of(item),
            _ => tree::list_named_by(expr),
        };
        list.is_some() && self.neighbours.iter().any(|site| self.list_changed_by(site.stmt) == list)
    }

    /// A whole number that goes up by one from round to round, if a `for` is around the site.
    pub fn counter(&mut self) -> Option<Expr> {
        let variables: Vec<_> =
            self.around.iter().filter_map(|it| tree::round_variable(it)).collect();
        let variable = match self.choices.chance(70) {
            true => *variables.last()?,
            false => self.choices.any_of(variables)?,
        };
        Some(match self.scope.var_type(Var::Local(variable)) {
            Type::Item(_) => position(local(variable)),
            Type::Number | Type::Bool => local(variable),
        })
    }

    /// A number that the loop already has: by preference one that it carries between rounds.
    pub fn value(&mut self) -> Expr {
        let mut values = self.usable(Type::Number);
        let found = match self.choices.weighted(&[10, 4, 3, 2, 1]) {
            0 => {
                if values.iter().any(|value| self.is_carried(value)) {
                    values.retain(|value| self.is_carried(value));
                }
                self.choices.any_of(values).cloned()
            }
            1 => self.choices.any_of(values).cloned(),
            2 => {
                let number = LocalKind::Value(Type::Number);
                let numbers =
                    self.visible.iter().filter(|id| self.scope.locals[id.index()].kind == number);
                self.choices.any_of(numbers.rev().take(3)).copied().map(local)
            }
            3 => self.place().map(|place| place.read()),
            _ => None,
        };
        found.or_else(|| self.counter()).unwrap_or_else(|| number(self.choices.below(4)))
    }

    /// A whole number from 0 to `count - 1` that depends on the round.
    pub fn slot(&mut self, count: u32) -> Expr {
        let counter = self.counter().filter(|_| self.choices.chance(55));
        let whole = counter.unwrap_or_else(|| unary(Unary::Floor, self.value()));
        binary(Remainder, whole, number(count))
    }

    /// A test that some rounds pass.
    pub fn test(&mut self) -> Expr {
        match self.choices.weighted(&[5, 2, 2]) {
            1 if !self.usable(Type::Bool).is_empty() => {
                let tests = self.usable(Type::Bool);
                let test = self.choices.one_of(&tests).clone();
                if self.choices.chance(30) { not(test) } else { test }
            }
            2 => {
                let op = self.choices.one_of(&[Less, LessEqual, Greater, NotEqual]);
                binary(op, self.value(), self.value())
            }
            _ => {
                let (period, op) =
                    (self.choices.between(2, 5), self.choices.one_of(&[Equal, NotEqual]));
                binary(op, self.slot(period), number(self.choices.below(period)))
            }
        }
    }

    /// A variable or a cell that the loop uses, or a cell near one, if any can be assigned here.
    pub fn place(&mut self) -> Option<Place> {
        let read = self.usable(Type::Number).into_iter().filter_map(|expr| match &expr.kind {
            ExprKind::Var(var) => Some(Place::Var(*var)),
            ExprKind::Field(item, name) => Some(Place::Cell((**item).clone(), *name)),
            _ => None,
        });
        let written = self.neighbours.iter().flat_map(|site| match &site.stmt.kind {
            StmtKind::Assign(var, _) => vec![Place::Var(*var); 2],
            StmtKind::Store(item, name, _) => vec![Place::Cell(item.clone(), *name); 2],
            StmtKind::Insert(list, literal) => {
                let cell = |(name, _): &(FieldId, Expr)| Place::Cell(end(*list, End::Last), *name);
                literal.fields.iter().map(cell).flat_map(|cell| [cell.clone(), cell]).collect()
            }
            _ => Vec::new(),
        });
        let places: Vec<_> =
            read.chain(written).filter(|place| self.is_assignable(place)).collect();
        Some(match self.choices.any_of(places)? {
            Place::Cell(item, name) if self.choices.chance(45) => {
                Place::Cell(self.near(item)?, name)
            }
            place => place,
        })
    }

    pub fn is_assignable(&self, place: &Place) -> bool {
        let read = place.read();
        let is_fixed = match place {
            Place::Var(var) => (self.around.iter().filter_map(|stmt| tree::round_variable(stmt)))
                .any(|variable| *var == Var::Local(variable)),
            Place::Cell(item, name) => self.scope.list_of(item).is_none_or(|list| {
                matches!(list, ListRef::Rows(_)) || self.scope.list_type(list).key == Some(*name)
            }),
        };
        !is_fixed
            && self.scope.type_of(&read) == Type::Number
            && tree::is_closed(&read, &self.visible)
    }

    /// Another item of the same list, which is the same one in some rounds or a few rounds apart.
    pub fn near(&mut self, item: Expr) -> Option<Expr> {
        let list = self.scope.list_of(&item)?;
        let places = number(self.choices.one_of(&[1, 1, 1, 2, 3, 4, 7]));
        Some(match (self.choices.below(7), &item.kind) {
            (0 | 1, ExprKind::Index(_, key)) => {
                index(list, binary(self.choices.one_of(&[Add, Subtract]), (**key).clone(), places))
            }
            (0..=2, _) => {
                step(self.choices.one_of(&[Direction::On, Direction::Back]), item, places)
            }
            (3, _) => end(list, self.choices.one_of(&[End::First, End::Last])),
            (4, _) => index(list, self.counter()?),
            (5, _) => step(Direction::On, end(list, End::First), self.slot(5)),
            _ => {
                let items = self.usable(Type::Item(list));
                self.choices.any_of(items)?.clone()
            }
        })
    }
}
