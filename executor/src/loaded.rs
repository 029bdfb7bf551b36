//! A program made ready to run: scalar code for each handler and view, and a plan for each loop.
//! Nothing here changes after loading, so threads share it.

use lockstep_syntax::{
    Block, Input, ListType, LocalKind, ParamType, Program, Scope, StateKind, StmtKind, Type, Var,
    View,
};

use crate::frame::{Reg, Registers};
use crate::lists::Visit;
use crate::message::Schema;
use crate::names::{Home, ListId, Names, each_statement, number};
use crate::plan::{LoopReport, Planned};
use crate::probe::{Bug, Plain, Probe};
use crate::rounds::{Code, Compiler, LoopId};
use crate::source::BadSource;

/// A program made ready to run. Any number of [`Instance`](crate::Instance)s, on any threads, may
/// share one.
#[derive(Debug)]
pub struct Loaded {
    pub(crate) tables: Tables,
    pub(crate) schema: Schema,
    pub(crate) states: Vec<(Home, Type)>,
    pub(crate) inputs: Vec<Routine>,
    pub(crate) views: Vec<(Code, Reg, Type)>,
}

/// What all of a program's code shares.
#[derive(Debug, Default)]
pub(crate) struct Tables {
    pub registers: Registers,
    pub lists: Vec<ListLayout>,
    /// An outer loop comes just before those inside it.
    pub loops: Vec<Planned>,
}

#[derive(Debug)]
pub(crate) struct ListLayout {
    pub fields: Vec<Type>,
    pub key: Option<usize>,
    /// The most that the program needs of the list's order.
    pub visit: Visit,
}

/// An input's handler, and what must be saved, kept or dropped around it.
#[derive(Debug)]
pub(crate) struct Routine {
    pub code: Code,
    pub params: Vec<Home>,
    pub written_states: Vec<Reg>,
    pub written_lists: Vec<ListId>,
    pub own_lists: Vec<ListId>,
}

impl Tables {
    pub fn reserve_loop(&mut self) -> LoopId {
        self.loops.push(Planned::pending());
        LoopId(self.loops.len() as u32 - 1)
    }

    /// Notes that the program needs so much of a list's order.
    pub fn needs(&mut self, list: ListId, visit: Visit) {
        let known = &mut self.lists[list.index()].visit;
        *known = visit.max(*known);
    }

    fn home(&mut self, program: &Program, list: Option<ListType>, value: f64) -> Home {
        let Some(list) = list else { return Home::Reg(self.registers.fresh(value)) };
        let fields =
            program.records[list.record.index()].fields.iter().map(|f| f.default.ty()).collect();
        self.lists.push(ListLayout {
            fields,
            key: list.key.map(|key| key.index()),
            visit: Visit::Keys,
        });
        Home::List(ListId(self.lists.len() as u32 - 1))
    }

    fn names<'a>(&mut self, scope: Scope<'a>, states: &'a [Home]) -> Names<'a> {
        let params = scope.params.iter().map(|param| match param.ty {
            ParamType::Rows(record) => Some(ListType { record, key: None }),
            _ => None,
        });
        let params = params.map(|list| self.home(scope.program, list, 0.0)).collect();
        let locals = scope.locals.iter().map(|local| match local.kind {
            LocalKind::List(list) => Some(list),
            LocalKind::Value(_) => None,
        });
        let locals = locals.map(|list| self.home(scope.program, list, 0.0)).collect();
        Names { scope, states, params, locals, shrinking: Vec::new() }
    }

    fn input(
        &mut self,
        program: &Program,
        states: &[Home],
        input: &Input,
        probe: &mut impl Probe,
    ) -> Routine {
        let no_body = Block::new();
        let (locals, body) =
            input.handler.as_ref().map_or((&[][..], &no_body), |h| (&h.locals, &h.body));
        let first_own = ListId(self.lists.len() as u32);
        let mut names = self.names(Scope { program, params: &input.params, locals }, states);
        let (mut written_states, mut written_lists, mut shrinking) =
            (Vec::new(), Vec::new(), Vec::new());
        each_statement(body, &mut |stmt| match &stmt.kind {
            StmtKind::Assign(var @ Var::State(_), _) => written_states.push(names.var(*var)),
            StmtKind::Store(item, ..) => written_lists.push(names.list(names.list_of(item))),
            StmtKind::Insert(list, _) => written_lists.push(names.list(*list)),
            StmtKind::Remove(list, _) => shrinking.push(names.list(*list)),
            _ => {}
        });
        if !probe.planted(Bug::RollBackForgetsRemove) {
            written_lists.extend(&shrinking);
        }
        written_lists.retain(|list| *list < first_own);
        names.shrinking = sorted_set(shrinking);
        let code = Compiler::new(&names, self, probe).handler(body);
        let own_lists = names.locals.iter().filter_map(|home| match home {
            Home::List(list) => Some(*list),
            Home::Reg(_) => None,
        });
        Routine {
            code,
            own_lists: own_lists.collect(),
            params: names.params,
            written_states: sorted_set(written_states),
            written_lists: sorted_set(written_lists),
        }
    }

    fn view(
        &mut self,
        program: &Program,
        states: &[Home],
        view: &View,
        probe: &mut impl Probe,
    ) -> (Code, Reg, Type) {
        let names = self.names(Scope { program, params: &[], locals: &view.locals }, states);
        let (code, result) = Compiler::new(&names, self, probe).view(&view.value);
        (code, result, names.scope.type_of(&view.value))
    }
}

pub(crate) fn sorted_set<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort_unstable();
    items.dedup();
    items
}

impl Loaded {
    /// Compiles a checked program and plans its loops.
    pub fn new(program: &Program) -> Self {
        Self::with_probe(program, &mut Plain)
    }

    /// Parses and checks a program's text, and then does as [`Loaded::new`].
    ///
    /// # Errors
    /// The first mistake in the text.
    pub fn from_source(text: &str) -> Result<Self, BadSource> {
        let program = lockstep_syntax::parse(text).map_err(|error| BadSource::new(text, error))?;
        Ok(Self::new(&program))
    }

    /// As [`Loaded::new`], under a probe's marks and planted bugs.
    pub fn with_probe(program: &Program, probe: &mut impl Probe) -> Self {
        let program = &*lockstep_syntax::lower(program);
        let mut tables = Tables::default();
        let states: Vec<_> = (program.states.iter())
            .map(|state| match state.kind {
                StateKind::Scalar(value) => (tables.home(program, None, number(value)), value.ty()),
                StateKind::List(list) => (tables.home(program, Some(list), 0.0), Type::Number),
            })
            .collect();
        let homes: Vec<_> = states.iter().map(|(home, _)| *home).collect();
        let inputs = program
            .inputs
            .iter()
            .map(|input| tables.input(program, &homes, input, probe))
            .collect();
        let views =
            program.views.iter().map(|view| tables.view(program, &homes, view, probe)).collect();
        Self { tables, schema: Schema::of(program), states, inputs, views }
    }

    /// Each loop's plan, or why it has none, in source order.
    pub fn explain(&self) -> Vec<LoopReport> {
        let mut reports: Vec<_> = self.tables.loops.iter().map(Planned::report).collect();
        reports.sort_by_key(|report| report.span.start);
        reports
    }
}
