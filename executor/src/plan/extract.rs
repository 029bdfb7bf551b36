//! Takes one loop out of its handler's graph, as the body of a batch.
//!
//! A round that leaves the loop, by `break` or a fault, is kept out of the batch by a `Fail`, and runs
//! by itself afterwards. So the plan holds only what the other rounds do. On the way each node is put
//! in `normal` form, what an inner loop does not change moves out of it, and short inner loops are
//! written out.
//!
//! ```text
//! while k < n {                      v1 = start v0 v4      the variable k
//!   if xs[k].v == 0 { break }        fail if !(v1 < n)
//!   k = k + 1                        fail if xs[v1].v == 0
//! }                                  v4 = add v1 1;  keep v4
//! ```

use lockstep_syntax::{FaultKind, Span, deep};
use rustc_hash::{FxHashMap, FxHashSet};

use super::normal::{self, Induction};
use super::{Draft, Refusal, Source};
use crate::graph::{
    ALL, Bounds, Dag, Form, Graph, Input, LevelId, MaskId, Memory, NodeId, ONE, Op, Shared, TOP,
    Variable, ZERO, written,
};
use crate::names::ListId;
use crate::number::as_int;
use crate::operator::{Arith, Compare};
use crate::probe::{Bug, Decide, Facts, Guard, Path, Probe, Role, Threshold};

/// The most nodes in one plan, and in the loop that it comes from.
const MOST_NODES: usize = 1500;
const MOST_SOURCE_NODES: usize = 4000;

/// The deepest nest of loops inside a batched one.
const MOST_DEPTH: usize = 4;

/// A list that the loop puts items in.
#[derive(Clone, Copy)]
struct Growth {
    list: ListId,
    /// Its count at this point of a round.
    count: NodeId,
    /// Whether it has just one `append` or `add`, and that is in no inner loop.
    is_direct: bool,
}

struct Extractor<'a, P> {
    source: &'a Source<'a>,
    root: LevelId,
    dag: Dag<'a, P>,
    shared: &'a mut Vec<NodeId>,
    values: FxHashMap<NodeId, NodeId>,
    /// For a mask of the source, its lanes; and the masks of those that have left it since.
    masks: FxHashMap<MaskId, (MaskId, Vec<MaskId>)>,
    /// The source's masks whose rounds all leave the batched loop.
    leaving: FxHashSet<MaskId>,
    writes: Vec<Memory>,
    grown: Vec<Growth>,
    /// For each exit of the innermost loop, the counts of the grown lists there.
    exit_counts: Vec<Vec<NodeId>>,
    /// The latest look-up of each key in a list that the loop adds to.
    look_ups: FxHashMap<Op<NodeId>, NodeId>,
    unrolls: bool,
    facts: Facts,
    follows_a_queue: bool,
}

pub(super) fn extract<'a, P: Probe>(
    source: &'a Source<'a>,
    root: LevelId,
    shared: &'a mut Vec<NodeId>,
    unrolls: bool,
    probe: &'a mut P,
) -> Result<Draft, Refusal> {
    let (old, level) = (source.graph, &source.graph[root]);
    let at = old[level.node].at;
    let leaving: FxHashSet<_> = level.exits.iter().map(|&exit| old[exit].mask).collect();
    if level.is_large || level.node.index() - old[level.mask].node.index() > MOST_SOURCE_NODES {
        return Err(Refusal::too_large(at));
    } else if leaving.contains(&level.mask) {
        return Err(Refusal::new(at, "it always leaves in its first round"));
    }
    let (values, masks, writes, grown, exit_counts, look_ups, facts, follows_a_queue) =
        Default::default();
    let dag = Dag::new(Form::Lanes, at, source.layout, probe);
    let mut this = Extractor {
        source,
        root,
        dag,
        shared,
        values,
        masks,
        leaving,
        writes,
        grown,
        exit_counts,
        look_ups,
        unrolls,
        facts,
        follows_a_queue,
    };
    this.survey()?;
    this.masks.insert(level.mask, (ALL, Vec::new()));
    this.dag.leaf(Op::Input { input: Input::Lane });
    this.values.extend(
        level.round.map(|round| (round, this.dag.leaf(Op::Input { input: Input::Counter }))),
    );
    let (live, dead): (Vec<&Variable>, _) =
        level.variables.iter().partition(|variable| source.live[variable.start]);
    this.facts
        .variables
        .extend(dead.iter().filter_map(|variable| Some((variable.name?, Role::Unread))));
    let mut starts = Vec::new();
    for variable in &live {
        let var = this.share(variable.start);
        starts.push((Some(var), this.start(Input::Outer(var), old[variable.start].at)));
        this.values.insert(variable.start, starts[starts.len() - 1].1);
    }
    for index in 0..this.grown.len() {
        this.grown[index].count = this.start(Input::Count(this.grown[index].list), at);
        starts.push((None, this.grown[index].count));
    }
    this.nodes(&source.levels[root.index()])?;

    let mut nexts: Vec<_> =
        live.iter().map(|variable| this.value(old.ends(variable.start).1)).collect();
    nexts.extend(this.grown.iter().map(|growth| growth.count));
    let mut graph = this.dag.graph;
    for (index, (&(var, start), next)) in starts.iter().zip(nexts).enumerate() {
        graph[start].op = Op::Start { first: graph.ends(start).0, next };
        let keep = var
            .filter(|_| next != start)
            .map(|var| graph.add(Op::Keep { var, value: next }, ALL, at));
        let name = live.get(index).and_then(|variable| variable.name);
        graph[TOP].variables.push(Variable { name, start, result: keep.unwrap_or(start) });
    }
    for (_, start) in starts {
        if let (first, next) = graph.ends(start)
            && next == start
        {
            graph.substitute(start, first);
            graph[TOP].variables.retain(|variable| variable.start != start);
        }
    }
    Ok(Draft {
        graph,
        stages: Vec::new(),
        facts: this.facts,
        follows_a_queue: this.follows_a_queue,
        doubt: None,
    })
}

impl<P: Probe> Extractor<'_, P> {
    /// The live nodes of a level and of those inside it that run in a batch.
    fn within(&self, level: LevelId) -> impl Iterator<Item = NodeId> {
        let old = self.source.graph;
        let ids = (old[old[level].mask].node.0..old[level].node.0).map(NodeId);
        ids.filter(move |&id| {
            self.source.live[id] && old.level_of(id) >= level && !self.is_left_out(id)
        })
    }

    /// Whether a node runs only in rounds that go on to leave the batched loop.
    fn is_left_out(&self, id: NodeId) -> bool {
        let (old, own) = (self.source.graph, self.source.graph[self.root].mask);
        let is_exit = matches!(old[id].op, Op::Exit {}) && old.level_of(id) == self.root;
        let mut masks =
            old.ancestry(old[id].mask).take_while(|&mask| mask > own).skip(is_exit.into());
        !self.leaving.is_empty() && masks.any(|mask| self.leaving.contains(&mask))
    }

    /// Finds what the rounds write.
    fn survey(&mut self) -> Result<(), Refusal> {
        let old = self.source.graph;
        for id in self.within(self.root).collect::<Vec<_>>() {
            self.writes.extend(written(&old[id].op));
            match old[id].op {
                Op::Remove { .. } => {
                    return Err(Refusal::new(
                        old[id].at,
                        "`remove` moves the items that later rounds use",
                    ));
                }
                Op::Insert { list, .. } => {
                    match self.grown.iter_mut().find(|growth| growth.list == list) {
                        Some(growth) => growth.is_direct = false,
                        None => self.grown.push(Growth {
                            list,
                            count: ZERO,
                            is_direct: old.level_of(id) == self.root,
                        }),
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn share(&mut self, node: NodeId) -> Shared {
        let index =
            self.shared.iter().position(|&other| other == node).unwrap_or(self.shared.len());
        self.shared.extend((index == self.shared.len()).then_some(node));
        Shared(index as u16)
    }

    fn start(&mut self, input: Input, at: Span) -> NodeId {
        let first = self.dag.leaf(Op::Input { input });
        self.dag.graph.add(Op::Start { first, next: first }, ALL, at)
    }

    /// The plan's node for one of the source.
    fn value(&mut self, id: NodeId) -> NodeId {
        let old = self.source.graph;
        match (self.values.get(&id), &old[id].op) {
            (Some(&node), _) => node,
            (_, &Op::Constant { bits }) => self.dag.leaf(Op::Constant { bits }),
            // Only rounds that the batch does not keep would take it.
            _ if old.unit_in(self.root, id).is_some() => {
                assert!(
                    !P::WATCHES || self.is_left_out(id),
                    "a value is used that the plan has not made"
                );
                ZERO
            }
            // `k` and `k + 1` must stay a known distance apart, wherever the sum was made.
            (_, &Op::Arith { op, a, b })
                if old.offset(a, id).is_some() && !old[a].op.is_arithmetic() =>
            {
                let (a, b) = (self.value(a), self.value(b));
                self.dag.node_under(ALL, Op::Arith { op, a, b }, old[id].at)
            }
            _ => {
                let input = Input::Outer(self.share(id));
                self.dag.leaf(Op::Input { input })
            }
        }
    }

    /// The lanes of a mask of the source.
    fn mask(&mut self, id: MaskId) -> MaskId {
        let old = &self.source.graph[id];
        let mask = match (self.masks.remove(&id), old.test) {
            (Some((mask, left)), _) => {
                left.into_iter().fold(mask, |mask, left| self.without(mask, left))
            }
            (None, test) => {
                let (test, outcome) = test.expect("a level's own mask is known");
                let (parent, test) = (deep(|| self.mask(old.parent)), self.value(test));
                self.dag.graph.narrow(parent, test, outcome)
            }
        };
        self.masks.insert(id, (mask, Vec::new()));
        mask
    }

    /// What is left of an inner round's mask once some of its lanes have left the loop.
    fn without(&mut self, mask: MaskId, left: MaskId) -> MaskId {
        let graph = &mut self.dag.graph;
        let (test, outcome) = match graph[left].test {
            _ if left == mask => (ONE, true),
            Some(test) if graph[left].parent == mask => test,
            _ => (graph[left].node, !self.dag.probe.planted(Bug::BrokenLanesGoOn)),
        };
        let rest = graph.narrow(mask, test, !outcome);
        graph[rest].is_rest = true;
        rest
    }

    fn nodes(&mut self, nodes: &[NodeId]) -> Result<(), Refusal> {
        let old = self.source.graph;
        for &id in nodes {
            if self.dag.graph.nodes.len() > MOST_NODES {
                return Err(Refusal::too_large(old[id].at));
            } else if self.is_left_out(id) {
                continue;
            }
            self.dag.mask = self.mask(old[id].mask);
            match old[id].op {
                Op::Loop { level, bounds } => self.inner_loop(level, bounds)?,
                Op::Exit {} if old.level_of(id) != self.root => self.exit(id),
                Op::Exit {} | Op::Fail { .. } => self.guard(old[id].at),
                Op::Work { .. } if old.level_of(id) == self.root => {}
                Op::Settle { .. } => {}
                ref op => {
                    let op = op.map(|operand| self.value(operand));
                    let node = self.node(op, old[id].at)?;
                    self.values.insert(id, self.dag.graph.credit_all(old[id].paths, node));
                }
            }
        }
        Ok(())
    }

    fn growth(&self, list: ListId) -> Option<Growth> {
        self.grown.iter().copied().find(|growth| growth.list == list)
    }

    fn count(&mut self, list: ListId) -> NodeId {
        self.growth(list).map_or_else(
            || self.dag.leaf(Op::Input { input: Input::Count(list) }),
            |growth| growth.count,
        )
    }

    fn node(&mut self, op: Op<NodeId>, at: Span) -> Result<NodeId, Refusal> {
        let growth = op.list().and_then(|list| self.growth(list));
        let is_plain = op.list().is_some_and(|list| !self.source.layout.is_keyed(list));
        Ok(match op {
            _ if op.needs_order() && growth.is_some() && !is_plain => {
                return Err(Refusal::new(
                    at,
                    "it needs the order of a list that the rounds before have added to",
                ));
            }
            Op::Count { list } => self.count(list),
            Op::Find { list, keys, .. } => self.find(list, keys, at),
            Op::RowAt { list, positions } if is_plain => {
                let rows = self.find(list, positions, at);
                // A walk over a list that grows may come to items that no lane has yet appended.
                growth.map(|_| self.pure(Op::Need { list, rows }, at));
                rows
            }
            Op::Step { list, rows, places } => {
                let (count, position) =
                    (self.count(list), self.node(Op::Position { list, rows }, at)?);
                let moved = self.pure(Op::Arith { op: Arith::Add, a: position, b: places }, at);
                let is_stored = self
                    .writes
                    .iter()
                    .any(|write| matches!(write, Memory::Cells(column) if column.list() == list));
                let positions = normal::stepped(
                    &mut self.dag,
                    [moved, places, count],
                    (growth.is_some(), is_stored),
                    at,
                );
                let rows = self.node(Op::RowAt { list, positions }, at)?;
                self.pure(Op::Need { list, rows }, at);
                rows
            }
            Op::Insert { list, .. } => {
                let (insert, mask) = (self.dag.effect(op, at), self.dag.mask);
                let index = self
                    .grown
                    .iter()
                    .position(|growth| growth.list == list)
                    .expect("the survey has found it");
                let before = self.grown[index].count;
                let after =
                    self.dag.graph.add(Op::Arith { op: Arith::Add, a: before, b: ONE }, mask, at);
                self.dag.graph[after].is_covered = true;
                self.grown[index].count = self.in_mask(after, before, at);
                insert
            }
            Op::Store { .. } | Op::Work { .. } => self.dag.effect(op, at),
            op => match normal::rewritten(&mut self.dag, op, is_plain, at) {
                Ok(node) => node,
                Err(op) => self.pure(op, at),
            },
        })
    }

    /// One value in the lanes of the present mask, and another in the rest of its level.
    fn in_mask(&mut self, then: NodeId, otherwise: NodeId, at: Span) -> NodeId {
        let (graph, mask) = (&self.dag.graph, self.dag.mask);
        let (own, test) = (graph[graph[mask].level].mask, graph[mask].node);
        if mask == own {
            then
        } else {
            self.dag.node_under(own, Op::Select { test, then, otherwise }, at)
        }
    }

    /// The node of a pure operation, as far out as it gains from being.
    fn pure(&mut self, op: Op<NodeId>, at: Span) -> NodeId {
        let (graph, older) = (&self.dag.graph, self.dag.graph.nodes.len());
        let mut mask = self.dag.mask;
        let own = graph[graph[mask].level].mask;
        // Arithmetic on counters costs nothing in lanes, and every arm may share it.
        let is_lifted = mask != own && normal::is_index_arithmetic(graph, &op, own);
        mask = if is_lifted { own } else { mask };
        let is_stored =
            op.column().is_some_and(|column| self.writes.contains(&Memory::Cells(column)));
        let is_grown = op.list().is_some_and(|list| self.growth(list).is_some());
        let unhoisted = mask;
        while graph[mask].level != TOP
            && graph[mask].test.is_none()
            && op.operands().iter().all(|&operand| graph.level_of(operand) != graph[mask].level)
            && !is_grown
            && self.dag.probe.takes(Path::Hoist, [(Guard::ColumnIsUnchanged, !is_stored)])
        {
            mask = graph[mask].parent;
        }
        let node = self.dag.node_under(mask, op, at);
        if mask != unhoisted {
            self.dag.graph.credit(Path::Hoist, node);
        } else if is_lifted && node.index() >= older && !self.dag.graph[node].op.is_given() {
            self.dag.graph.lift(node, own);
        }
        node
    }

    fn find(&mut self, list: ListId, keys: NodeId, at: Span) -> NodeId {
        let (op, older) = (Op::find(list, keys), self.dag.graph.nodes.len());
        let rows = self.pure(op.clone(), at);
        let Some(growth) = self.growth(list).filter(|_| rows.index() >= older) else { return rows };
        if self.source.layout.is_keyed(list) {
            let graph = &mut self.dag.graph;
            let before = self
                .look_ups
                .insert(op, rows)
                .filter(|&before| graph.is_within(graph[rows].mask, graph[before].mask));
            if let Op::Find { earlier, .. } = &mut graph[rows].op {
                *earlier = before;
            }
        } else if (!growth.is_direct || self.dag.graph[rows].version.is_some())
            && !self.dag.probe.planted(Bug::SeesLaterAppends)
        {
            // The list has rows that later lanes appended, or that are not yet in their places.
            let a = if growth.is_direct {
                growth.count
            } else {
                self.dag.leaf(Op::Input { input: Input::Count(list) })
            };
            let is_unseen = self.dag.node(Op::Compare { op: Compare::LessEqual, a, b: keys }, at);
            let mask = self.dag.graph.narrow(self.dag.mask, is_unseen, true);
            self.dag.graph.add(Op::Fail { kind: FaultKind::NotFound }, mask, at);
        }
        rows
    }

    /// Ends the batch before the first lane of the present mask.
    fn guard(&mut self, at: Span) {
        let counts: Vec<_> = self.grown.iter().map(|growth| (growth.list, growth.count)).collect();
        let early = normal::before_growth(&mut self.dag, &counts);
        self.follows_a_queue |= early.is_some();
        self.dag.graph.add(Op::Fail { kind: FaultKind::Limit }, early.unwrap_or(self.dag.mask), at);
    }

    /// The lanes of an exit's mask leave their inner loop, and take no part in the rest of the round.
    fn exit(&mut self, id: NodeId) {
        let (old, left) = (self.source.graph, self.dag.mask);
        let (exit, level) = (self.dag.effect(Op::Exit {}, old[id].at), self.dag.graph[left].level);
        self.dag.graph[level].exits.push(exit);
        self.exit_counts.push(self.grown.iter().map(|growth| growth.count).collect());
        let (own, source_level) = (old[id].mask, old.level_of(id));
        self.masks.retain(|&mask, (_, gone)| {
            let is_around = old.is_within(own, mask);
            gone.extend((is_around && old[mask].level == source_level).then_some(left));
            is_around || old[mask].level != source_level
        });
    }

    /// Makes one round of an inner loop under a mask.
    fn round(&mut self, level: LevelId, mask: MaskId, nodes: &[NodeId]) -> Result<(), Refusal> {
        let old = self.source.graph;
        self.masks.retain(|&mask, _| old[mask].level != level);
        self.masks.insert(old[level].mask, (mask, Vec::new()));
        self.nodes(nodes)
    }

    fn inner_loop(
        &mut self,
        level: LevelId,
        bounds: Option<Bounds<NodeId>>,
    ) -> Result<(), Refusal> {
        let (old, entry) = (self.source.graph, self.dag.mask);
        let (at, mut body) = (old[old[level].node].at, &self.source.levels[level.index()][..]);
        let mut bounds = bounds.map(|Bounds { from, to, is_work }| Bounds {
            from: self.value(from),
            to: self.value(to),
            is_work,
        });
        let induction = Induction::of(old, level, body, &self.writes)
            .filter(|_| self.dag.probe.takes(Path::CountedWhile, []));
        let mut counter = None;
        if let Some(induction) = induction {
            self.round(level, entry, &body[..induction.test])?;
            self.dag.mask = entry;
            let ends = [old.ends(induction.start).0, induction.bound].map(|end| self.value(end));
            let (counted, line) = induction.counted(&mut self.dag, ends, at);
            (body, bounds, counter) =
                (&body[induction.rest..], Some(counted), Some((induction.start, line)));
        }
        let exits = &old[level].exits[usize::from(counter.is_some())..];
        let variables: Vec<_> = old[level]
            .variables
            .iter()
            .filter(|variable| self.source.live[variable.start])
            .collect();
        for variable in &variables {
            let first = self.value(old.ends(variable.start).0);
            self.values.insert(variable.start, first);
        }
        let count_from = |this: &mut Self, round| {
            this.values.extend(old[level].round.map(|own| (own, round)));
            this.values
                .extend(counter.map(|(start, line)| (start, line.at(&mut this.dag, round, at))));
        };
        if let Some(rounds) =
            bounds.filter(|_| exits.is_empty()).and_then(|bounds| self.short_rounds(level, bounds))
        {
            return self.unroll(level, rounds, body, &variables, count_from);
        }

        let graph = &mut self.dag.graph;
        if graph.ancestry(entry).filter(|&mask| graph[mask].test.is_none()).count() > MOST_DEPTH {
            return Err(Refusal::new(at, "its loops are nested too deeply for one plan"));
        }
        let inner = graph.open_level(entry, at);
        let own = graph[inner].mask;
        (graph[inner].source, self.dag.mask) = (level, own);
        graph[inner].round =
            bounds.map(|Bounds { from, .. }| graph.add(Op::Round { from }, own, at));
        let writes: Vec<_> = self.within(level).flat_map(|id| written(&old[id].op)).collect();
        let grown: Vec<_> = (0..self.grown.len())
            .filter(|&at| writes.contains(&Memory::Keys(self.grown[at].list)))
            .collect();
        self.dag.write_in_loop(writes);
        let firsts = variables
            .iter()
            .map(|variable| self.values[&variable.start])
            .chain(grown.iter().map(|&at| self.grown[at].count));
        let starts: Vec<_> = firsts
            .map(|first| self.dag.graph.add(Op::Carried { first, next: first }, own, at))
            .collect();
        self.values
            .extend(variables.iter().map(|variable| variable.start).zip(starts.iter().copied()));
        grown
            .iter()
            .zip(&starts[variables.len()..])
            .for_each(|(&at, &start)| self.grown[at].count = start);
        self.dag.graph[inner].round.into_iter().for_each(|round| count_from(self, round));
        let outer_counts = std::mem::take(&mut self.exit_counts);
        self.round(level, own, body)?;
        self.dag.graph[inner].end = self.mask(old[level].mask);

        let (exit_counts, mut ends) =
            (std::mem::replace(&mut self.exit_counts, outer_counts), Vec::new());
        for (variable, &start) in variables.iter().zip(&starts) {
            let Op::Result { at_exits, .. } = &old[variable.result].op else {
                unreachable!("it is a result")
            };
            let at_exits = at_exits[at_exits.len() - exits.len()..].iter();
            // Nothing has made the values of a result that is not live.
            let at_exits = at_exits
                .map(
                    |&value| {
                        if self.source.live[variable.result] { self.value(value) } else { start }
                    },
                )
                .collect();
            ends.push((variable.name, start, self.value(old.ends(variable.start).1), at_exits));
        }
        for (&at, &start) in grown.iter().zip(&starts[variables.len()..]) {
            ends.push((
                None,
                start,
                self.grown[at].count,
                exit_counts.iter().map(|counts| counts[at]).collect(),
            ));
        }
        self.dag.graph.close_level(inner, bounds, ends);
        let results: Vec<_> =
            self.dag.graph[inner].variables.iter().map(|variable| variable.result).collect();
        self.values
            .extend(variables.iter().map(|variable| variable.result).zip(results.iter().copied()));
        self.dag.mask = entry;
        for ((&index, &start), &result) in
            grown.iter().zip(&starts[variables.len()..]).zip(&results[variables.len()..])
        {
            self.grown[index].count = self.in_mask(result, self.dag.graph.ends(start).0, at);
        }
        if let (Some((start, line)), Some(Bounds { from, to, .. }), []) = (counter, bounds, exits) {
            let variable = variables
                .iter()
                .find(|variable| variable.start == start)
                .expect("the counter is live");
            let last = self.dag.arith(Arith::Max, from, to, at);
            self.values.insert(variable.result, line.at(&mut self.dag, last, at));
        }
        Ok(())
    }

    /// The counter's values, if an inner loop is short enough to write out.
    fn short_rounds(
        &mut self,
        level: LevelId,
        bounds: Bounds<NodeId>,
    ) -> Option<std::ops::Range<i32>> {
        let [from, to] =
            [bounds.from, bounds.to].map(|bound| self.dag.graph.constant(bound).and_then(as_int));
        let (rounds, most) = (from?..to?, self.dag.probe.threshold(Threshold::UnrolledRounds));
        let size = rounds.len().checked_mul(self.written_out_size(
            level,
            level,
            [most, rounds.len()],
        )?)?;
        let fits =
            rounds.len() <= most && size <= self.dag.probe.threshold(Threshold::UnrolledNodes);
        (self.unrolls && fits && self.dag.probe.takes(Path::Unroll, [])).then_some(rounds)
    }

    /// The most nodes that a round of a level comes to, if all that is in it can be written out with `outer`.
    fn written_out_size(
        &self,
        outer: LevelId,
        level: LevelId,
        most_rounds: [usize; 2],
    ) -> Option<usize> {
        let old: &Graph = self.source.graph;
        let size = |&id: &NodeId| match old[id].op {
            // Flattened, a loop makes its new items in round order.
            Op::Insert { .. } => None,
            Op::Loop { level, bounds } => {
                let rounds = normal::most_rounds(old, outer, level, bounds, most_rounds)?;
                Some(
                    deep(|| self.written_out_size(outer, level, most_rounds))?
                        .saturating_mul(rounds),
                )
            }
            _ => Some(1),
        };
        self.source.levels[level.index()]
            .iter()
            .map(size)
            .try_fold(0usize, |all, size| all.checked_add(size?))
    }

    /// Writes an inner loop out. Its rounds then share their loads, their accesses are each on one
    /// line, and a value that passes through them can be a recurrence of the batched loop.
    fn unroll(
        &mut self,
        level: LevelId,
        rounds: std::ops::Range<i32>,
        body: &[NodeId],
        variables: &[&Variable],
        count_from: impl Fn(&mut Self, NodeId),
    ) -> Result<(), Refusal> {
        let (old, entry, older) = (self.source.graph, self.dag.mask, self.dag.graph.nodes.len());
        let (at, graph) = (old[old[level].node].at, &mut self.dag.graph);
        self.facts.unrolled.extend((!self.facts.unrolled.contains(&at)).then_some(at));
        if !rounds.is_empty() {
            let mask = if self.dag.probe.planted(Bug::UnrolledWorkIgnoresMask) {
                graph[graph[entry].level].mask
            } else {
                entry
            };
            graph.add(Op::Work { rounds: rounds.len() as u8 }, mask, at);
        }
        for round in rounds {
            self.dag.mask = entry;
            let round = self.dag.constant(round.into());
            count_from(self, round);
            self.round(level, entry, body)?;
            let nexts: Vec<_> =
                variables.iter().map(|variable| self.value(old.ends(variable.start).1)).collect();
            self.values.extend(variables.iter().map(|variable| variable.start).zip(nexts));
        }
        variables.iter().for_each(|variable| {
            _ = self.values.insert(variable.result, self.values[&variable.start])
        });
        self.dag
            .graph
            .ids()
            .skip(older)
            .for_each(|node| _ = self.dag.graph.credit(Path::Unroll, node));
        Ok(())
    }
}
