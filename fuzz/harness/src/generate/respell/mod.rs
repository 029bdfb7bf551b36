//! Respellings: the same program in other words, with the same results and the same work.
//!
//! A respelling may assume what programs mostly have, such as whole bounds and operands that do not
//! both fault. [`Respelling::everywhere`] keeps only the changes that a run shows to leave a
//! case's events as they were. As mutations they need no such proof.

mod expressions;
mod statements;

use std::cell::LazyCell;

use lockstep_executor::{Instance, Loaded, Settings};
use lockstep_reference::Reference;
use lockstep_syntax::{Block, Data, Expr, FaultKind, LocalId, Program, Scope, Stmt, Type};

use self::expressions::*;
use self::statements::*;
use crate::case::{Case, Named};
use crate::tree::{self, Owner, StmtSite};
use crate::ways::{Ending, Runner};

/// One way to say the same thing.
pub struct Respelling {
    /// Its name, as `NEW-for-OLD` where that fits.
    pub name: &'static str,
    rewrite: Rewrite,
}

enum Rewrite {
    /// Gives the statements that take a statement's place.
    Stmt(fn(&mut Rewriting, &Stmt) -> Option<Block>),
    /// Gives the expression that takes an expression's place.
    Expr(fn(Scope, &Expr) -> Option<Expr>),
}

const fn of_stmt(
    name: &'static str,
    rewrite: fn(&mut Rewriting, &Stmt) -> Option<Block>,
) -> Respelling {
    Respelling { name, rewrite: Rewrite::Stmt(rewrite) }
}

const fn of_expr(name: &'static str, rewrite: fn(Scope, &Expr) -> Option<Expr>) -> Respelling {
    Respelling { name, rewrite: Rewrite::Expr(rewrite) }
}

/// Every respelling.
pub static RESPELLINGS: [Respelling; 23] = [
    of_stmt("while-for-for", while_for_for),
    of_stmt("count-for-walk", count_for_walk),
    of_stmt("if-for-where", if_for_where),
    of_stmt("loop-for-fold", loop_for_fold),
    of_stmt("negated-if", negated_if),
    of_stmt("nested-ifs", nested_ifs),
    of_stmt("joined-ifs", joined_ifs),
    of_stmt("if-for-extreme", if_for_extreme),
    of_stmt("if-for-choice", if_for_choice),
    of_stmt("choice-for-if", choice_for_if),
    of_stmt("let-put-in", let_put_in),
    of_stmt("let-taken-out", let_taken_out),
    of_stmt("state-for-local", state_for_local),
    of_stmt("call-for-expression", call_for_expression),
    of_stmt("name-for-constant", name_for_constant),
    of_expr("index-by-item", index_by_item),
    of_expr("extreme-for-abs", extreme_for_abs),
    of_expr("step-for-index", step_for_index),
    of_expr("index-for-end", index_for_end),
    of_expr("choice-for-extreme", choice_for_extreme),
    of_expr("extremes-for-clamp", extremes_for_clamp),
    of_expr("swapped-operands", swapped_operands),
    of_expr("negated-comparison", negated_comparison),
];

type Afterwards = dyn FnOnce(&mut Program);

/// A program while one of its statements is rewritten.
struct Rewriting<'a> {
    /// What names meant before.
    scope: Scope<'a>,
    input: usize,
    program: Program,
    /// An edit of the whole handler, to be made once the statement has been replaced.
    afterwards: Option<Box<Afterwards>>,
}

impl Rewriting<'_> {
    fn new_local(&mut self, ty: Type) -> LocalId {
        tree::new_local(&mut self.program, self.input, ty)
    }
}

impl Respelling {
    /// The program with one statement respelt, if this applies to it. It may not be well typed.
    pub(super) fn at(&self, program: &Program, site: StmtSite) -> Option<Program> {
        let (input, owner) = (site.input, Owner::Handler(site.input));
        let scope = owner.scope(program);
        match self.rewrite {
            Rewrite::Stmt(rewrite) => {
                let mut rewriting =
                    Rewriting { scope, input, program: program.clone(), afterwards: None };
                let new = rewrite(&mut rewriting, site.stmt)?;
                let Rewriting { mut program, afterwards, .. } = rewriting;
                tree::replace_stmt(&mut program, site, new);
                afterwards.into_iter().for_each(|edit| edit(&mut program));
                Some(program)
            }
            Rewrite::Expr(rewrite) => {
                let parts: Vec<_> = site.stmt.exprs().flat_map(tree::descendants).collect();
                parts.iter().find(|part| rewrite(scope, part).is_some())?;
                let mut program = program.clone();
                tree::edit_exprs(&mut program, owner, |expr| {
                    if parts.iter().any(|part| part.span == expr.span)
                        && let Some(new) = rewrite(scope, expr)
                    {
                        *expr = new;
                    }
                });
                Some(program)
            }
        }
    }

    /// The case with every statement respelt that can be, if there is one.
    ///
    /// Each change is kept only if the case's events end as they did, so this runs them once for each
    /// statement that it applies to.
    pub fn everywhere(&self, case: &Case, witness: Witness) -> Option<Case> {
        let original = case.clone().checked()?;
        let (states, mut case) = (original.program.states.len(), original.clone());
        let expected = LazyCell::new(|| witness.outcomes(&original, states));
        // From the last statement back, so that the places of those still to come do not move.
        for place in (0..tree::stmts(&original.program).len()).rev() {
            let program = self.at(&case.program, tree::stmts(&case.program)[place]);
            let respelt = program.and_then(|program| Case { program, ..case.clone() }.checked());
            case = respelt.filter(|it| witness.outcomes(it, states) == *expected).unwrap_or(case);
        }
        (case != original).then_some(case)
    }
}

/// Who runs a case to show that a respelling has left its events as they were.
#[derive(Clone, Copy, Debug)]
pub enum Witness {
    /// The reference.
    Reference,
    /// The executor, for programs that would take the reference too long.
    Executor,
}

/// What one event leaves to be seen, but for the places of faults.
#[derive(PartialEq)]
struct Outcome {
    fault: Option<FaultKind>,
    work: u64,
    values: Vec<Option<Data>>,
}

impl Witness {
    /// The outcome of each event, with only the first so many `states`.
    fn outcomes(self, case: &Case, states: usize) -> Vec<Outcome> {
        let loaded;
        let runner: &mut dyn Runner = match self {
            Self::Reference => &mut Reference::new(&case.program),
            Self::Executor => {
                loaded = Loaded::new(&case.program);
                &mut Instance::new(&loaded, Settings::default())
            }
        };
        let is_old = |named: &Named| !matches!(named, Named::State(id) if id.index() >= states);
        let outcomes = case.events.iter().map(|event| {
            let Ending { fault, work, .. } = runner.send(event);
            let values = Named::all(&case.program).filter(is_old).map(|it| runner.read(it).ok());
            Outcome { fault: fault.map(|fault| fault.kind), work, values: values.collect() }
        });
        outcomes.collect()
    }
}
