//! A program made ready to run: scalar code for each handler and view, and a plan for each loop.
//! Nothing here changes after loading, so threads share it.

use lockstep_syntax::{
    Block, Input, ListRef, ListType, Local, LocalId, LocalKind, ParamId, ParamType, Program, Scope,
    StateId, StateKind, Type, View,
};
use rustc_hash::FxHashMap;

use crate::frame::Reg;
use crate::graph::{self, Graph, Op};
use crate::lists::Visit;
use crate::message::Schema;
use crate::names::{Home, Layout, ListId, ListLayout, LoopId, Names, number, shrinking};
use crate::plan::{self, LoopReport, Planned, Source};
use crate::probe::{Bug, Plain, Probe};
use crate::scalar::{Assembly, Code, Entry, Wanted, compile_routine};
use crate::sets::sorted_set;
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
    pub assembly: Assembly,
    pub layout: Layout,
    /// Each loop's plan, and where scalar code keeps the values that it shares with that plan.
    pub loops: Vec<Planned>,
    pub entries: Vec<Entry>,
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
    fn register(&mut self, first_value: f64) -> Home {
        Home::Reg(self.assembly.frame.fresh(first_value.to_bits()))
    }

    fn list(
        &mut self,
        program: &Program,
        name: &str,
        name_in_tree: ListRef,
        list: ListType,
    ) -> Home {
        let first_window = self
            .layout
            .lists
            .last()
            .map_or(0, |last| last.first_window + last.fields.len().max(1) as u32);
        self.layout.lists.push(ListLayout {
            first_window,
            name: name.to_owned(),
            name_in_tree,
            fields: program.records[list.record.index()].fields.clone(),
            key: list.key.map(|key| key.index()),
            visit: Visit::Keys,
        });
        Home::List(ListId(self.layout.lists.len() as u32 - 1))
    }

    fn names<'a>(&mut self, scope: Scope<'a>, states: &'a [Home]) -> Names<'a> {
        let params = scope.params.iter().zip(0..).map(|(param, id)| match param.ty {
            ParamType::Rows(record) => self.list(
                scope.program,
                &param.name,
                ListRef::Rows(ParamId(id)),
                ListType { record, key: None },
            ),
            _ => self.register(0.0),
        });
        let params = params.collect();
        let locals = scope.locals.iter().zip(0..).map(|(Local { name, kind }, id)| match *kind {
            LocalKind::List(list) => {
                self.list(scope.program, name, ListRef::Local(LocalId(id)), list)
            }
            LocalKind::Value(_) => self.register(0.0),
        });
        Names { scope, states, params, locals: locals.collect(), shrinking: Vec::new() }
    }

    /// Plans a graph's loops, inner ones first, and compiles the scalar code around them.
    fn compile(&mut self, graph: &Graph, probe: &mut impl Probe) -> Code {
        for op in graph.nodes.iter().map(|node| &node.op).filter(|op| op.needs_order()) {
            let known =
                &mut self.layout.lists[op.list().expect("it is a list's order").index()].visit;
            *known = (*known).max(if matches!(op, Op::KeysBelow { .. }) {
                Visit::Slices
            } else {
                Visit::Part
            });
        }
        let live = graph.live_in_rounds();
        let (levels, first_loop) = (graph.by_level(&live), LoopId(self.loops.len() as u32));
        let source =
            Source { graph, live: &live, levels: &levels, layout: &self.layout, first_loop };
        let (mut has_plan, mut wanted) = (vec![false; levels.len()], FxHashMap::default());
        for level in graph.inner_levels().rev() {
            let (planned, values) =
                plan::plan(&source, level, &has_plan, &mut self.assembly, probe);
            has_plan[level.index()] = planned.outcome.is_ok();
            wanted.extend(
                planned
                    .outcome
                    .is_ok()
                    .then(|| (level, Wanted { id: source.loop_of(level), values })),
            );
            self.loops.push(planned);
        }
        self.loops[first_loop.index()..].reverse();
        self.entries.resize_with(self.loops.len(), Entry::default);
        let (code, entries) = compile_routine(
            graph,
            (&levels, &live),
            &wanted,
            (&self.layout, &mut self.assembly),
            probe,
        );
        entries.into_iter().for_each(|(id, entry)| self.entries[id.index()] = entry);
        code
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
        let (first_own_list, first_own_reg) =
            (ListId(self.layout.lists.len() as u32), self.assembly.frame.fresh(0));
        let mut names = self.names(Scope { program, params: &input.params, locals }, states);
        let mut removed_from = Vec::new();
        shrinking(body, &names, &mut removed_from);
        names.shrinking = sorted_set(removed_from);
        let graph = graph::lower(graph::Routine::Handler(body), &names, &self.layout, probe);

        let ops = || graph.nodes.iter().map(|node| &node.op);
        let written_states = ops().filter_map(|op| match *op {
            Op::Set { reg, .. } if reg < first_own_reg => Some(reg),
            _ => None,
        });
        let is_forgotten = |op: &Op<_>| {
            matches!(op, Op::Remove { .. }) && probe.planted(Bug::RollBackForgetsRemove)
        };
        let written_lists = ops().filter(|op| !is_forgotten(op)).filter_map(Op::changed_list);
        let own_lists = names.locals.iter().filter_map(|home| match home {
            Home::List(list) => Some(*list),
            Home::Reg(_) => None,
        });
        Routine {
            own_lists: own_lists.collect(),
            params: names.params,
            written_states: sorted_set(written_states.collect()),
            written_lists: sorted_set(
                written_lists.filter(|list| *list < first_own_list).collect(),
            ),
            code: self.compile(&graph, probe),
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
        let result = self.assembly.frame.fresh(0);
        let graph =
            graph::lower(graph::Routine::View(&view.value, result), &names, &self.layout, probe);
        (self.compile(&graph, probe), result, names.scope.type_of(&view.value))
    }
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
        let states: Vec<_> = (program.states.iter().zip(0..))
            .map(|(state, id)| match state.kind {
                StateKind::Scalar(value) => (tables.register(number(value)), value.ty()),
                StateKind::List(list) => (
                    tables.list(program, &state.name, ListRef::State(StateId(id)), list),
                    Type::Number,
                ),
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
