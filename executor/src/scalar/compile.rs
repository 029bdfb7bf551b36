//! From a graph to scalar instructions.
//!
//! A comparison is made where it is tested, and is a value only where one is wanted. An innermost
//! loop is written twice: its first round does everything, and the later ones leave out what no
//! round changes. So nothing is computed that the program would not, and each fault keeps its place.

use lockstep_syntax::{FaultKind, Span, deep};
use rustc_hash::FxHashMap;

use super::assemble::{Assembler, Draft, Place};
use super::branches::{Branches, Edge};
use super::instructions::Kind;
use super::machine::{Assembly, Aux, Code};
use super::types;
use crate::frame::Reg;
use crate::graph::{
    ALL, Bounds, Graph, LevelId, MaskId, Memory, NodeId, ONE, Op, PerNode, TOP, Whole, written,
};
use crate::lists::Visit;
use crate::names::{Layout, LoopId};
use crate::operator::{Compare, Function, Logic};
use crate::probe::{Bug, Decide, Guard, Path, Probe};
use crate::store::WindowId;
use crate::world::STREAM_LEN;

/// What the plan of a loop needs of the code around it.
pub(crate) struct Wanted {
    pub id: LoopId,
    /// The values that it reads, among them the variables that it also writes.
    pub values: Vec<NodeId>,
}

/// Where those are while the code pauses for batches.
#[derive(Debug, Default)]
pub(crate) struct Entry {
    pub values: Box<[Place]>,
    /// A counted loop's counter, its end, and its value at which the code is to ask again.
    pub counter: Option<[Place; 3]>,
}

/// Where a node's value is.
#[derive(Clone, Copy, Default)]
struct Home {
    place: Place,
    /// The draft just after its definition that is kept for converting it, and the result if it does.
    converter: usize,
    converted: Option<Place>,
}

struct Compiler<'a, P> {
    layout: &'a Layout,
    graph: &'a Graph,
    levels: &'a [Vec<NodeId>],
    live: &'a PerNode<bool>,
    wanted: &'a FxHashMap<LevelId, Wanted>,
    probe: &'a mut P,
    is_word: PerNode<bool>,
    /// The tests that are made where they are used.
    is_lazy: PerNode<bool>,
    homes: PerNode<Home>,
    out: Branches<'a>,
    /// The masks that control is within, each with the edges that go past it.
    open: Vec<(MaskId, Vec<Edge>)>,
    /// The edges that leave the innermost loop.
    exits: Vec<Edge>,
    entries: Vec<(LoopId, Entry)>,
    /// Whether it is in a loop whose moves will be coalesced.
    is_in_nest: bool,
    is_stage: bool,
}

/// A handler's or a view's code, and the entry of each loop that has a plan.
pub(crate) fn compile_routine(
    graph: &Graph,
    (levels, live): (&[Vec<NodeId>], &PerNode<bool>),
    wanted: &FxHashMap<LevelId, Wanted>,
    (layout, assembly): (&Layout, &mut Assembly),
    probe: &mut impl Probe,
) -> (Code, Vec<(LoopId, Entry)>) {
    let mut compiler = Compiler::new(graph, (levels, live), wanted, (layout, assembly), probe);
    compiler.nodes(&levels[TOP.index()], ALL);
    compiler.out.land();
    let ((code, renamed), mut entries) =
        (compiler.out.code.finish(compiler.probe), compiler.entries);
    for (_, Entry { values, counter }) in &mut entries {
        for place in values.iter_mut().chain(counter.iter_mut().flatten()) {
            place.reg = renamed.get(&place.reg).copied().unwrap_or(place.reg);
        }
    }
    (code, entries)
}

/// The code of a serial stage, which runs its graph once for each lane.
pub(crate) fn compile_stage(
    graph: &Graph,
    (levels, live): (&[Vec<NodeId>], &PerNode<bool>),
    (layout, assembly): (&Layout, &mut Assembly),
    probe: &mut impl Probe,
) -> Code {
    let wanted = FxHashMap::default();
    let mut compiler = Compiler::new(graph, (levels, live), &wanted, (layout, assembly), probe);
    (compiler.is_stage, compiler.is_in_nest) = (true, true);
    let is_uniform = |id: &&NodeId| matches!(graph[**id].op, Op::Stream { is_uniform: true, .. });
    let (uniform, body): (Vec<_>, Vec<_>) = levels[TOP.index()].iter().partition(is_uniform);
    compiler.nodes(&uniform, ALL);
    let start = compiler.begin(TOP);
    let top = compiler.out.label();
    compiler.round(TOP, &body);
    compiler.out.emit(Draft { target: Some(top), ..Draft::new(Kind::NextLane, None, &[]) });
    compiler.out.code.nests.push(start..compiler.out.code.drafts.len());
    compiler.out.code.finish(compiler.probe).0
}

impl<'a, P: Probe> Compiler<'a, P> {
    fn new(
        graph: &'a Graph,
        (levels, live): (&'a [Vec<NodeId>], &'a PerNode<bool>),
        wanted: &'a FxHashMap<LevelId, Wanted>,
        (layout, assembly): (&'a Layout, &'a mut Assembly),
        probe: &'a mut P,
    ) -> Self {
        let nodes = graph.in_order(live);
        let (is_word, mut is_lazy) = (types::words(graph, &nodes), graph.per_node(false));
        // A test costs no more to make again than to read, unless it has parts or is wanted as a value.
        let mut cost = graph.per_node(0usize);
        for &id in &nodes {
            let is_branch =
                |operand| matches!(graph[id].op, Op::Select { test, .. } if test == operand);
            graph[id]
                .op
                .each_operand(|operand| cost[operand] += if is_branch(operand) { 0 } else { 2 });
        }
        for (test, _) in graph.masks.iter().filter_map(|mask| mask.test) {
            cost[test] += usize::from(matches!(graph[test].op, Op::Logic { .. }));
        }
        for &id in &nodes {
            is_lazy[id] =
                matches!(graph[id].op, Op::Compare { .. } | Op::Logic { .. }) && cost[id] < 4;
        }
        let (homes, out) =
            (graph.per_node(Home::default()), Branches::new(Assembler::new(assembly), ALL));
        let (open, exits, entries, is_in_nest, is_stage) = Default::default();
        Self {
            layout,
            graph,
            levels,
            live,
            wanted,
            probe,
            is_word,
            is_lazy,
            homes,
            out,
            open,
            exits,
            entries,
            is_in_nest,
            is_stage,
        }
    }

    /// Gives a node a new register, with room after it for a conversion.
    fn define(&mut self, node: NodeId, place: Place) {
        self.homes[node] =
            Home { place, converter: self.out.emit(Draft::default()), converted: None };
    }

    /// A register that holds a node's value in one of the types.
    fn operand(&mut self, node: NodeId, is_word: bool) -> Place {
        let (graph, Home { mut place, converter, converted }) = (self.graph, self.homes[node]);
        match graph[node].op {
            Op::Constant { bits } => return self.out.code.constant(f64::from_bits(bits), is_word),
            Op::Alive { .. } => return self.operand(ONE, is_word),
            _ if self.is_lazy[node] => {
                place = deep(|| self.compute(node)).expect("a test has a value")
            }
            _ => {}
        }
        assert!(place.reg != Reg::default(), "a value is used before it is defined");
        if place.is_word == is_word {
            return place;
        }
        if let Some(converted) = converted {
            return converted;
        }
        // An arm converts for itself, unless it is in a loop that the value is not.
        let (own, other) = (graph[node].mask, self.out.code.fresh(is_word));
        if self.is_lazy[node]
            || own != self.out.mask && graph[own].level == graph[self.out.mask].level
        {
            self.out.emit(Draft::copy(other, place));
        } else {
            (self.out.code.drafts[converter], self.homes[node].converted) =
                (Draft::copy(other, place), Some(other));
        }
        other
    }

    fn assign(&mut self, to: Place, value: NodeId) {
        let is_held = !self.graph[value].op.is_given() && !self.is_lazy[value];
        let from =
            self.operand(value, if is_held { self.homes[value].place.is_word } else { to.is_word });
        self.out.emit(Draft::copy(to, from));
    }

    /// Emits an instruction on nodes' values, and returns its result's register if it has one.
    fn emit(&mut self, kind: Kind, operands: &[NodeId], aux: Aux, at: Span) -> Option<Place> {
        let draft = self.draft(kind, operands);
        let to = kind.types()[3].map(|is_word| self.out.code.fresh(is_word));
        self.out.emit(Draft { to: to.map(|to| to.reg), aux, at, ..draft });
        to
    }

    fn draft(&mut self, kind: Kind, operands: &[NodeId]) -> Draft {
        let types = kind.types().into_iter().flatten();
        let reads =
            operands.iter().zip(types).map(|(&node, is_word)| self.operand(node, is_word).reg);
        Draft::new(kind, None, &reads.collect::<smallvec::SmallVec<[Reg; 3]>>())
    }

    /// Whether two values are compared as words.
    fn are_words(&self, a: NodeId, b: NodeId) -> bool {
        let is_whole = |node| {
            self.is_word[node] || self.graph.constant(node).is_some_and(|x| x.fract() == 0.0)
        };
        is_whole(a) && is_whole(b)
    }

    /// Goes on along the edges on which a test has this outcome, and returns the others.
    fn split(&mut self, test: NodeId, outcome: bool) -> Vec<Edge> {
        let (graph, (test, outcome)) = (self.graph, self.graph.plain_test(test, outcome));
        let [mut passing, mut failing, mut unknown] = Default::default();
        for edge in std::mem::take(&mut self.out.arriving) {
            let known = edge.outcome(graph, test).map(|known| known == outcome);
            Vec::push(
                known.map_or(
                    &mut unknown,
                    |passes| if passes { &mut passing } else { &mut failing },
                ),
                edge,
            );
        }
        failing = self.out.set_aside(failing);
        if !unknown.is_empty() {
            passing = self.out.set_aside(passing);
            self.out.arriving = unknown;
            let (op, a, b) = match graph[test].op {
                Op::Logic { op, a, b } if self.is_lazy[test] => {
                    // Past both parts, an `&&` holds and an `||` fails.
                    let goes_on = op != Logic::Or;
                    let mut settled = deep(|| self.split(a, goes_on));
                    settled.extend(deep(|| self.split(b, goes_on != (op == Logic::AndNot))));
                    if outcome == goes_on {
                        failing.extend(settled);
                    } else {
                        failing.extend(self.out.leave());
                        self.out.arriving = settled;
                    }
                    self.out.arriving.extend(passing);
                    return failing;
                }
                Op::Compare { op, a, b } if self.is_lazy[test] => (op, a, b),
                _ => (Compare::Equal, test, ONE),
            };
            let (op, is_swapped) = if outcome { op.negated() } else { (op, false) };
            let jump = self.draft(
                Kind::jump_if(op, self.are_words(a, b)),
                &if is_swapped { [b, a] } else { [a, b] },
            );
            failing.push(self.out.fork_unless(jump, test, outcome));
        }
        self.out.arriving.extend(passing);
        failing
    }

    /// Has what follows run in just the rounds of a mask.
    fn enter(&mut self, mask: MaskId) {
        let graph = self.graph;
        while !graph.is_within(mask, self.out.mask) {
            let (closed, past) = self.open.pop().expect("a level's own mask holds its nodes");
            self.out.arriving.extend(past);
            self.out.mask = graph[closed].parent;
        }
        let inner: Vec<_> =
            graph.ancestry(mask).take_while(|&above| above != self.out.mask).collect();
        for mask in inner.into_iter().rev() {
            let (test, outcome) = graph[mask].test.expect("only a loop enters its own mask");
            let past = self.split(test, outcome);
            self.open.push((mask, past));
            self.out.mask = mask;
        }
    }

    /// Compiles nodes of one level, whose own mask is `outer`.
    fn nodes(&mut self, nodes: &[NodeId], outer: MaskId) {
        let graph = self.graph;
        let nodes: Vec<_> = nodes.iter().copied().filter(|&id| !self.is_lazy[id]).collect();
        let go_together = |&a: &NodeId, &b: &NodeId| match (&graph[a].op, &graph[b].op) {
            _ if graph[a].mask != graph[b].mask => false,
            (Op::Select { test, .. }, Op::Select { test: other, .. }) => test == other,
            (Op::Find { .. }, Op::Need { rows, .. }) => *rows == a,
            _ => false,
        };
        for group in nodes.chunk_by(go_together) {
            let (id, node) = (group[0], &graph[group[0]]);
            self.enter(node.mask);
            let result = match node.op {
                Op::Select { test, .. } => self.selects(test, group),
                Op::Find { list, keys, .. } if group.len() > 1 => self.emit(
                    Kind::Locate,
                    &[keys],
                    Aux(list.0, WindowId::of(self.layout, list, None).0),
                    graph[group[1]].at,
                ),
                Op::Loop { level, bounds } => deep(|| self.repeat(level, bounds)),
                _ => self.compute(id),
            };
            result.into_iter().for_each(|place| self.define(id, place));
        }
        self.enter(outer);
    }

    /// Whether making an operand reads one of some nodes: it is one, or is a test on one.
    fn reads_any(&self, operand: NodeId, nodes: &[NodeId]) -> bool {
        let reads = |part| deep(|| self.reads_any(part, nodes));
        nodes.contains(&operand)
            || self.is_lazy[operand] && self.graph[operand].op.operands().into_iter().any(reads)
    }

    /// Joins the variables after a branch: by moves at the ends of its arms, or if it has none, without a jump.
    fn selects(&mut self, test: NodeId, group: &[NodeId]) -> Option<Place> {
        let graph = self.graph;
        let known = |edge: &Edge| edge.outcome(graph, test);
        let arms = |id: NodeId| {
            <[NodeId; 3]>::try_from(&graph[id].op.operands()[..]).expect("it is a select")
        };
        let is_at_hand = |&arm: &NodeId| graph.is_within(self.out.mask, graph[arm].mask);
        let is_straight = self.out.arriving.iter().all(|edge| known(edge).is_none())
            && group.iter().all(|&id| arms(id)[1..].iter().all(is_at_hand));
        let are_apart =
            group.iter().all(|&id| arms(id).iter().all(|&arm| !self.reads_any(arm, group)));
        if is_straight && group.len() <= 2 || !are_apart {
            let test = self.operand(test, true).reg;
            for &id in group {
                let (is_word, to) = (self.is_word[id], self.out.code.fresh(self.is_word[id]));
                let [a, b] = [1, 2].map(|arm| self.operand(arms(id)[arm], is_word).reg);
                let kind = if is_word { Kind::SelectWords } else { Kind::Select };
                self.out.emit(Draft::new(kind, Some(to.reg), &[test, a, b]));
                self.define(id, to);
            }
            return None;
        }
        let places: Vec<_> =
            group.iter().map(|&id| self.out.code.fresh(self.is_word[id])).collect();
        let first = self
            .out
            .arriving
            .iter()
            .find(|edge| edge.falls_through())
            .and_then(known)
            .unwrap_or(true);
        let mut waiting = self.split(test, first);
        for outcome in [first, !first] {
            if !self.out.arriving.is_empty() {
                group
                    .iter()
                    .zip(&places)
                    .for_each(|(&id, &to)| self.assign(to, arms(id)[2 - usize::from(outcome)]));
            }
            let done = self.out.leave();
            self.out.arriving = std::mem::replace(&mut waiting, done);
        }
        self.out.arriving.extend(waiting);
        group.iter().zip(places).for_each(|(&id, place)| self.define(id, place));
        None
    }

    /// Emits a node's instruction, and returns its result's register if it has one.
    fn compute(&mut self, id: NodeId) -> Option<Place> {
        let (graph, is_word, at) = (self.graph, self.is_word[id], self.graph[id].at);
        let op = &graph[id].op;
        let typed = |is_word, float, word| if is_word { word } else { float };
        let field = op.column().map(|column| column.field());
        let on_list = op
            .list()
            .map_or(Aux::default(), |list| Aux(list.0, WindowId::of(self.layout, list, field).0));
        let (kind, aux) = match *op {
            Op::Arith { op, .. } => {
                (Kind::of_arith(op, is_word).unwrap_or(Kind::Arith), Aux(op as u32, 0))
            }
            Op::Function { function: Function::Floor, .. } => (Kind::Floor, Aux::default()),
            Op::Function { function, .. } => (Kind::Function, Aux(function as u32, 0)),
            Op::Compare { op, a, b } => (
                typed(self.are_words(a, b), Kind::Compare, Kind::CompareWords),
                Aux::of_compare(op),
            ),
            Op::Logic { op, .. } => (Kind::Logic, Aux::of_logic(op)),
            Op::Whole { role, .. } if self.is_stage => {
                (Kind::Exact, Aux((role == Whole::Counter).into(), 0))
            }
            Op::Whole { role, .. } => (Kind::Whole, Aux((role != Whole::Places).into(), 0)),
            Op::Fail { kind } => {
                self.emit(Kind::Fail, &[], Aux((kind == FaultKind::NotFound).into(), 0), at);
                self.out.arriving.clear();
                return None;
            }
            Op::Exit {} => return self.exit(id),
            Op::Work { rounds } => (Kind::Work, Aux(rounds.into(), 0)),
            Op::Get { reg } => {
                let to = self.out.code.fresh(is_word);
                self.out.emit(Draft::copy(to, Place { reg, is_word: false }));
                return Some(to);
            }
            Op::Set { reg, value } => {
                self.assign(Place { reg, is_word: false }, value);
                return None;
            }
            Op::Count { .. } => (Kind::Count, on_list),
            Op::Find { keys, .. } => return self.emit(Kind::Find, &[keys], on_list, at),
            Op::Present { .. } => (Kind::Present, on_list),
            Op::Need { rows, .. } if matches!(graph[rows].op, Op::RowAt { .. }) => return None,
            Op::Need { .. } => (Kind::Need, on_list),
            Op::RowAt { .. } => (Kind::RowAt, on_list),
            Op::Position { .. } => (Kind::Position, on_list),
            Op::Step { .. } => (Kind::Step, on_list),
            Op::KeysBelow { .. } => (Kind::KeysBelow, on_list),
            Op::Settle { visit, .. } => {
                (Kind::Settle, Aux(on_list.0, (visit == Visit::Whole).into()))
            }
            Op::Load { .. } => (typed(is_word, Kind::Load, Kind::LoadWord), on_list),
            Op::Store { rows, value, .. } => {
                if self.is_stage && !self.probe.planted(Bug::StageSavesNothing) {
                    self.emit(Kind::Save, &[rows], on_list, at);
                }
                (typed(self.are_words(value, ONE), Kind::Store, Kind::StoreWord), on_list)
            }
            Op::Insert { ref fields, .. } => {
                for (three, first) in fields.chunks(3).zip((0..).step_by(3)) {
                    self.emit(Kind::Fields, &[three, &[ONE; 2]].concat(), Aux(first, 0), at);
                }
                return self.emit(Kind::Insert, &[], on_list, at);
            }
            Op::Remove { .. } => (Kind::Remove, on_list),
            Op::Stream { index, .. } => (
                typed(is_word, Kind::Stream, Kind::StreamWord),
                Aux((index * STREAM_LEN) as u32, 0),
            ),
            Op::Emit { index, value } => (
                typed(self.is_word[value], Kind::Emit, Kind::EmitWord),
                Aux((index * STREAM_LEN) as u32 + 1, 0),
            ),
            _ => unreachable!("`{}` has no scalar instruction", op.name()),
        };
        self.emit(kind, &op.operands(), aux, at)
    }

    /// A loop's variables that are live: their starts, and their results if those are live too.
    fn variables(
        &self,
        level: LevelId,
    ) -> impl Iterator<Item = (NodeId, Option<NodeId>)> + use<'a, P> {
        let live = self.live;
        let variables =
            self.graph[level].variables.iter().filter(move |variable| live[variable.start]);
        variables.map(move |variable| {
            (variable.start, Some(variable.result).filter(|&id| level != TOP && live[id]))
        })
    }

    /// Sets a loop's results from an exit's values, or from its variables, and leaves the loop.
    fn leave_loop(&mut self, level: LevelId, exit: Option<usize>) {
        for (start, result) in self.variables(level) {
            if let Some((result, Op::Result { at_exits, .. })) =
                result.map(|id| (id, &self.graph[id].op))
            {
                match exit {
                    Some(exit) => self.assign(self.homes[result].place, at_exits[exit]),
                    None => {
                        _ = self
                            .out
                            .emit(Draft::copy(self.homes[result].place, self.homes[start].place))
                    }
                }
            }
        }
        let edges = self.out.leave();
        self.exits.extend(edges);
    }

    fn exit(&mut self, id: NodeId) -> Option<Place> {
        let level = self.graph.level_of(id);
        self.leave_loop(level, self.graph[level].exits.binary_search(&id).ok());
        None
    }

    /// Gives a loop's variables their registers and first values. Returns the index of its first draft.
    fn begin(&mut self, level: LevelId) -> usize {
        let start = self.out.land();
        for (start, result) in self.variables(level) {
            for node in result.into_iter().chain([start]) {
                self.homes[node].place = self.out.code.fresh(self.is_word[node]);
            }
            self.assign(self.homes[start].place, self.graph.ends(start).0);
        }
        start
    }

    /// One round of a loop, up to where its variables have their next values.
    fn round(&mut self, level: LevelId, nodes: &[NodeId]) {
        let graph = self.graph;
        let starts: Vec<_> = self.variables(level).map(|(start, _)| start).collect();
        for &node in starts.iter().chain(&graph[level].round) {
            self.define(node, self.homes[node].place);
        }
        self.nodes(nodes, graph[level].mask);
        // One variable's next value may be another's present one.
        let is_in_turn = self.probe.planted(Bug::RoundAssignsInTurn);
        let mut moves = Vec::new();
        for start in starts {
            let own = self.homes[start].place;
            let next = if is_in_turn { own } else { self.out.code.fresh(own.is_word) };
            self.assign(next, graph.ends(start).1);
            moves.push(Draft::copy(own, next));
        }
        moves.into_iter().for_each(|draft| _ = self.out.emit(draft));
    }

    /// The nodes of an innermost loop that its later rounds need, if they can leave any out.
    fn varying(&mut self, level: LevelId) -> Option<Vec<NodeId>> {
        let (graph, nodes) = (self.graph, &self.levels[level.index()]);
        if graph[level].is_large || nodes.iter().any(|&id| matches!(graph[id].op, Op::Loop { .. }))
        {
            return None;
        }
        let writes =
            crate::sets::sorted_set(nodes.iter().flat_map(|&id| written(&graph[id].op)).collect());
        let mut fixed = rustc_hash::FxHashSet::default();
        for &id in nodes
            .iter()
            .filter(|&&id| graph[id].op.is_pure() && graph[id].mask == graph[level].mask)
        {
            let op = &graph[id].op;
            let is_fixed = |&node: &NodeId| graph.level_of(node) != level || fixed.contains(&node);
            let reads = op.column().map(Memory::Cells).or(op.list().map(Memory::Keys));
            let is_changed = |memory| writes.binary_search(&memory).is_ok();
            let is_unchanged =
                !reads.into_iter().chain(op.list().map(Memory::Rows)).any(is_changed);
            if !self.is_lazy[id]
                && op.operands().iter().all(is_fixed)
                && self.probe.takes(Path::Peel, [(Guard::LoopLeavesMemory, is_unchanged)])
            {
                fixed.insert(id);
            }
        }
        (!fixed.is_empty())
            .then(|| nodes.iter().copied().filter(|id| !fixed.contains(id)).collect())
    }

    fn repeat(&mut self, level: LevelId, bounds: Option<Bounds<NodeId>>) -> Option<Place> {
        let (graph, at, entry) = (self.graph, self.graph[self.graph[level].node].at, self.out.mask);
        let opens_nest = !self.is_in_nest && !graph[level].is_large;
        self.is_in_nest |= opens_nest;
        let (start, outer_exits) = (self.begin(level), std::mem::take(&mut self.exits));
        let wanted = self.wanted.get(&level);
        let counter = bounds.zip(graph[level].round).map(|(Bounds { from, to, .. }, round)| {
            self.homes[round].place = self.out.code.fresh(true);
            self.assign(self.homes[round].place, from);
            let end = self.operand(to, true);
            [
                self.homes[round].place,
                end,
                if wanted.is_some() { self.out.code.fresh(true) } else { end },
            ]
        });
        let shared = wanted.map_or(&[][..], |wanted| &wanted.values);
        let mut place_of = |&node: &NodeId| match self.is_lazy[node]
            || graph[node].op.is_given() && graph.level_of(node) != level
        {
            true => self.operand(node, self.is_word[node]),
            false => self.homes[node].place,
        };
        let values: Box<[_]> = shared.iter().map(&mut place_of).collect();
        let work = Aux(bounds.is_some_and(|bounds| bounds.is_work).into(), 0);
        let of_plan = Aux(wanted.map_or(0, |wanted| wanted.id.0), 0);
        let keep_live = |this: &mut Self, places: &[Place]| {
            let read =
                |place: &Place| Draft { reads: [Some(place.reg), None, None], ..Draft::default() };
            places.iter().for_each(|place| _ = this.out.emit(read(place)));
        };

        self.out.mask = graph[level].mask;
        let top = self.out.label();
        if let Some(wanted) = wanted {
            let ask = counter.map_or(Draft::new(Kind::TryWhile, None, &[]), |[at, end, stop]| {
                Draft::new(Kind::Try, Some(stop.reg), &[at.reg, end.reg])
            });
            self.out.emit(Draft { aux: of_plan, ..ask });
            keep_live(self, &values);
            self.entries.push((wanted.id, Entry { values, counter }));
        }
        let mut ended = Vec::from_iter(counter.map(|[counter, end, _]| {
            self.out.fork(Draft {
                aux: work,
                at,
                ..Draft::new(Kind::Enter, None, &[counter.reg, end.reg])
            })
        }));
        let again = match counter {
            Some([counter, _, stop]) => Draft {
                aux: work,
                at,
                ..Draft::new(Kind::Next, Some(counter.reg), &[counter.reg, stop.reg])
            },
            None if wanted.is_some() => {
                Draft { aux: of_plan, ..Draft::new(Kind::Again, None, &[]) }
            }
            None => Draft::new(Kind::Jump, None, &[]),
        };
        let (mut body, mut stopped) = (&self.levels[level.index()], Vec::new());
        let varying = self.varying(level);
        if let Some(varying) = &varying {
            self.round(level, body);
            if counter.is_some() {
                let goes_on = self.out.fork(again);
                stopped = self.out.leave();
                self.out.arriving.push(goes_on);
            }
            body = varying;
        }
        let next_round = self.out.label();
        self.round(level, body);
        self.out.emit(Draft { target: Some(next_round), ..again });
        self.out.arriving.extend(stopped);
        match counter {
            Some([counter, end, _]) => {
                if wanted.is_some() {
                    let more = Draft::new(Kind::JumpLessWords, None, &[counter.reg, end.reg]);
                    self.out.emit(Draft { target: Some(top), ..more });
                }
                self.out.arriving.append(&mut ended);
                self.leave_loop(level, None);
            }
            None => self.out.jump_back(top),
        }

        (self.out.arriving, self.out.mask) =
            (std::mem::replace(&mut self.exits, outer_exits), entry);
        self.out.label();
        let results: Vec<_> = self.variables(level).filter_map(|(_, result)| result).collect();
        if opens_nest {
            let places: Vec<_> = results.iter().map(|&id| self.homes[id].place).collect();
            keep_live(self, &places);
            self.out.code.nests.push(start..self.out.code.drafts.len());
            self.is_in_nest = false;
        }
        results.into_iter().for_each(|id| self.define(id, self.homes[id].place));
        None
    }
}
