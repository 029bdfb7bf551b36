//! Turns cells into variables, where a round or an inner round reads what an earlier one wrote.
//!
//! ```text
//! xs[i].v = xs[i - 1].v + e        v = xs[first i - 1].v;  each round: v = v + e;  xs[i].v = v
//! ```
//!
//! The cell may be one that an inner loop updates, a fixed one, one stored up to three rounds before,
//! or a field of an item just appended. The variable is then a reduction or a recurrence like any
//! other. Linear forms only suggest a distance; `Trails` has each batch check it.

use super::kinds::{Linear, kinds, rounds_behind};
use super::steps::Steps;
use super::updates::Update;
use super::{Draft, Options, Second};
use crate::graph::{ALL, Graph, Input, NodeId, ONE, Op, PerNode, TOP, Variable};
use crate::names::{ColumnId, Layout, ListId};
use crate::operator::Arith;
use crate::probe::{Bug, Decide, Guard, Kind, Mark, Path, Probe};
use crate::sets::sorted_set;

/// The most rounds that a value is handed on for.
pub(super) const FARTHEST: u8 = 3;

/// A load or a look-up, and how many rounds back the write is that it sees.
type Read = (NodeId, u8);

struct Promoter<'a, P> {
    graph: &'a mut Graph,
    kinds: PerNode<Kind>,
    /// The live nodes, in program order, as the pass found them.
    nodes: Vec<NodeId>,
    probe: &'a mut P,
}

pub(super) fn cells_to_variables(
    draft: &mut Draft,
    layout: &Layout,
    options: Options,
    probe: &mut impl Probe,
) {
    let graph = &mut draft.graph;
    let nodes = graph.in_order(&graph.live([]));
    let ops = || nodes.iter().map(|&id| &graph[id].op);
    let is_loaded =
        |list| ops().any(|op| matches!(op, Op::Load { column, .. } if column.list() == list));
    let changed: Vec<_> = ops().filter(|op| op.changed_list().is_some_and(is_loaded)).collect();
    if changed.is_empty() {
        return;
    }
    let columns = sorted_set(changed.iter().filter_map(|op| op.column()).collect());
    let grown = sorted_set(
        changed.iter().filter(|op| op.column().is_none()).filter_map(|op| op.list()).collect(),
    );
    let mut this = Promoter { kinds: kinds(graph, probe), graph, nodes, probe };
    let near: Vec<_> = columns.iter().map(|&column| this.near_loads(column)).collect();
    // Where no store needs such a load, the two can just change places.
    let is_chained = |column| {
        let stores = this.graph.needed_within_round(this.accesses(column, true));
        near.iter().flatten().any(|&(load, _)| stores[load])
    };
    let chained: Vec<_> = columns.iter().copied().map(is_chained).collect();
    for ((&column, loads), is_chained) in columns.iter().zip(&near).zip(chained) {
        // A load of one cell may have become a variable, and what came from it is then uniform no longer.
        this.kinds = kinds(this.graph, this.probe);
        if !loads.is_empty()
            && this.probe.takes(Path::Forward, [(Guard::FeedsItsOwnStore, is_chained)])
        {
            this.forward(column, loads);
        } else if this.fixed_cell(column).is_none() {
            this.accesses(column, true).into_iter().for_each(|store| _ = this.promote(store));
        }
    }
    for list in grown.into_iter().filter(|&list| !layout.is_keyed(list)) {
        this.kinds = kinds(this.graph, this.probe);
        if this.appended(list, options.second != Some(Second::OtherOrder)) == Some(true) {
            draft.doubt = Some(Second::OtherOrder);
        }
    }
}

impl<P: Probe> Promoter<'_, P> {
    fn matching(&self, wanted: impl Fn(&Op<NodeId>) -> bool) -> Vec<NodeId> {
        self.nodes.iter().copied().filter(|&id| wanted(&self.graph[id].op)).collect()
    }

    /// The stores to a column, or its loads.
    fn accesses(&self, column: ColumnId, are_stores: bool) -> Vec<NodeId> {
        self.matching(|op| op.column() == Some(column) && op.changed_list().is_some() == are_stores)
    }

    /// Whether a node of the top level is of a kind, and can be computed in every lane before any write.
    fn is_of_counters(&self, node: NodeId, kind: Kind) -> bool {
        let behind =
            self.graph.reach([node], |node, found| found.extend(self.graph[node].op.operands()));
        let is_plain = |id: NodeId| {
            let op = &self.graph[id].op;
            matches!(op, Op::Input { .. } | Op::Constant { .. })
                || op.is_pure()
                    && self.graph.level_of(id) == TOP
                    && self.graph[id].version.is_none()
                    && op.column().is_none_or(|column| self.accesses(column, true).is_empty())
        };
        !self.kinds.lacks(node)
            && self.kinds[node] == kind
            && self.graph.ids().all(|id| !behind[id] || is_plain(id))
    }

    /// Has such a node computed in every lane.
    fn unmasked(&mut self, node: NodeId) -> NodeId {
        let behind =
            self.graph.reach([node], |node, found| found.extend(self.graph[node].op.operands()));
        for id in self.graph.ids().filter(|&id| behind[id]) {
            if self.graph[id].mask != ALL {
                self.graph.lift(id, ALL);
            }
        }
        node
    }

    /// Makes a variable for each of the last rounds' cells, at `rows` as the batch opens, and has the
    /// loads read those. `left` makes what a round leaves, given what the one before has.
    fn hand_on(
        &mut self,
        path: Path,
        (column, rows): (ColumnId, &[NodeId]),
        loads: &[Read],
        left: impl FnOnce(&mut Self, NodeId) -> NodeId,
    ) {
        let mut starts = Vec::new();
        for &rows in rows {
            let first = self.graph.add_after(rows, Op::Initial { column, rows }, ALL);
            let next = starts.last().copied().unwrap_or(first);
            let start = self.graph.add_after(rows, Op::Start { first, next }, ALL);
            self.graph[TOP].variables.push(Variable { name: None, start, result: start });
            starts.push(self.graph.credit(path, start));
        }
        let (first, next) = (self.graph.ends(starts[0]).0, left(self, starts[0]));
        self.graph.replace(starts[0], Op::Start { first, next });
        loads
            .iter()
            .for_each(|&(load, back)| self.graph.substitute(load, starts[usize::from(back) - 1]));
    }

    /// What a cell holds after a write that may be masked.
    fn after(&mut self, write: NodeId, then: NodeId, otherwise: NodeId) -> NodeId {
        let (mask, graph) = (self.graph[write].mask, &mut *self.graph);
        let own = graph[graph[mask].level].mask;
        if mask == own || self.probe.planted(Bug::ForwardsMaskedStore) {
            return then;
        }
        let (test, outcome) = graph[mask]
            .test
            .filter(|_| graph[mask].parent == own)
            .unwrap_or((graph[mask].node, true));
        let arms = if outcome { [test, then, otherwise] } else { [test, otherwise, then] };
        let choice = self.choice(arms);
        self.graph.add_after(write, choice, own)
    }

    fn choice(&mut self, [test, then, otherwise]: [NodeId; 3]) -> Op<NodeId> {
        let extreme = self.graph.extreme([test, then, otherwise], self.probe);
        extreme.filter(|_| self.probe.takes(Path::IfAsExtreme, [])).unwrap_or(Op::Select {
            test,
            then,
            otherwise,
        })
    }

    fn stored(&self, store: NodeId) -> NodeId {
        let Op::Store { value, .. } = self.graph[store].op else { unreachable!("it is a store") };
        value
    }

    /// The loads of cells stored just before, if all the column's stores go to one cell per round.
    fn near_loads(&self, column: ColumnId) -> Vec<Read> {
        let (graph, stores) = (&*self.graph, self.accesses(column, true));
        let behind = |access: NodeId| {
            let rows = graph.rows(access);
            let rounds = rounds_behind(graph, &self.kinds, rows, graph.rows(stores[0]))?;
            (graph.level_of(access) == TOP && self.is_of_counters(rows, Kind::Affine))
                .then_some(rounds)
        };
        if graph.grows(column.list()) || !stores.iter().all(|&store| behind(store) == Some(0.0)) {
            return Vec::new();
        }
        let near = |load| behind(load).and_then(near).map(|back| (load, back));
        self.accesses(column, false).into_iter().filter_map(near).collect()
    }

    fn forward(&mut self, column: ColumnId, loads: &[Read]) {
        let stores = self.accesses(column, true);
        let ahead = self.unmasked(self.graph.rows(stores[0]));
        for (access, rounds) in
            stores[1..].iter().map(|&store| (store, 0)).chain(loads.iter().copied())
        {
            let behind = self.unmasked(self.graph.rows(access));
            self.graph.add_before(access, Op::Trails { rounds, behind, ahead }, ALL);
        }
        let farthest = loads.iter().map(|&(_, back)| back).max().unwrap_or(0);
        let rows = (1..=farthest)
            .map(|rounds| self.graph.add_after(ahead, Op::Earlier { rounds, line: ahead }, ALL));
        let rows: Vec<_> = rows.collect();
        self.hand_on(Path::Forward, (column, &rows), loads, |this, _| {
            let own = this.graph.add_after(ahead, Op::Load { column, rows: ahead }, ALL);
            this.joined(&stores)
                .into_iter()
                .fold(own, |cell, store| this.after(store, this.stored(store), cell))
        });
    }

    /// Makes one store of each two to one cell that end the two arms of a branch. Returns those that are left.
    fn joined(&mut self, stores: &[NodeId]) -> Vec<NodeId> {
        let mut left: Vec<NodeId> = Vec::new();
        for &store in stores {
            while let Some(&other) = left.last() {
                let graph = &*self.graph;
                let (own, first) = (&graph[graph[store].mask], &graph[graph[other].mask]);
                let Some((test, outcome)) = own.test else { break };
                let is_read = |&id: &NodeId| {
                    let is_alike =
                        graph[id].op.column() == graph[store].op.column() && !graph[id].is_covered;
                    graph.is_between(id, other, store)
                        && is_alike
                        && graph.is_within(graph[id].mask, graph[other].mask)
                };
                if (first.parent, first.test) != (own.parent, Some((test, !outcome)))
                    || self.nodes.iter().any(is_read)
                    || !self.probe.takes(Path::JoinStores, [])
                {
                    break;
                }
                let (mask, [a, b]) = (own.parent, [store, other].map(|store| self.stored(store)));
                let choice = self.choice(if outcome { [test, a, b] } else { [test, b, a] });
                let (column, rows) =
                    (self.graph[store].op.column().expect("it is a store"), self.graph.rows(store));
                let value = self.graph.add_before(store, choice, mask);
                self.graph.replace(store, Op::Store { column, rows, value });
                (self.graph[store].mask, self.graph[store].version, self.graph[other].is_covered) =
                    (mask, Some(store), true);
                self.graph.credit(Path::JoinStores, store);
                left.pop();
            }
            left.push(store);
        }
        left
    }

    /// Makes a variable of the one cell that all of a column's accesses go to, unless a fold can take it as it is.
    fn fixed_cell(&mut self, column: ColumnId) -> Option<()> {
        let (accesses, stores) =
            (self.matching(|op| op.column() == Some(column)), self.accesses(column, true));
        let (graph, loads) = (&*self.graph, self.accesses(column, false));
        let (rows, &load) = (graph.rows(accesses[0]), loads.first()?);
        let is_alike = |&id: &NodeId| graph.rows(id) == rows && graph.level_of(id) == TOP;
        (accesses.iter().all(is_alike)
            && !graph.grows(column.list())
            && self.is_of_counters(rows, Kind::Uniform))
        .then_some(())?;
        let is_folded = |this: &mut Self| {
            let (value, mask) = (this.stored(stores[0]), this.graph[stores[0]].mask);
            let steps = Steps::between(this.graph, load, value, mask);
            steps.is_some_and(|steps| {
                steps.are_private(this.graph, &this.graph.live([]), |user| user == stores[0])
            })
        };
        let is_needed = accesses.len() > 2 || !is_folded(self);
        self.probe.takes(Path::FixedCell, [(Guard::CellIsNoFold, is_needed)]).then_some(())?;
        self.unmasked(rows);
        let last = stores[stores.len() - 1];
        self.hand_on(Path::FixedCell, (column, &[rows]), &[], |this, mut cell| {
            for access in accesses {
                if stores.contains(&access) {
                    (cell, this.graph[access].is_covered) =
                        (this.after(access, this.stored(access), cell), true);
                } else {
                    this.graph.substitute(access, cell);
                }
            }
            let store = this.graph.add_after(last, Op::Store { column, rows, value: cell }, ALL);
            this.graph[store].version = Some(store);
            cell
        });
        Some(())
    }

    /// Keeps a cell that an inner loop updates in a variable of that loop: it is loaded once before, and stored once after.
    fn promote(&mut self, store: NodeId) -> Option<()> {
        let (level, rows) = (self.graph.level_of(store), self.graph.rows(store));
        (level != TOP
            && self.graph[level].exits.is_empty()
            && self.graph.unit_in(level, rows).is_none())
        .then_some(())?;
        let Update { load, column, .. } = Update::of(self.graph, store, self.probe)?;
        let graph = &mut *self.graph;
        let inside: Vec<_> =
            self.nodes.iter().copied().filter(|&id| graph.unit_in(level, id).is_some()).collect();
        let unsettles_row = |&id: &NodeId| match graph[id].op {
            Op::Insert { list, .. } => list == column.list(),
            Op::Need { rows: other, .. } => other == rows,
            _ => false,
        };
        let is_alone = !inside
            .iter()
            .any(|&id| graph[id].op.column() == Some(column) && id != load && id != store);
        let guards = [
            (Guard::NoOtherAccess, is_alone),
            (Guard::CellPerLane, self.kinds[rows] == Kind::Affine),
        ];
        (graph.level_of(load) == level
            && !inside.iter().any(unsettles_row)
            && self.probe.takes(Path::Promote, guards))
        .then_some(())?;
        let (the_loop, own) = (graph[level].node, graph[level].mask);
        let (entry, first) = (
            graph[the_loop].mask,
            graph.add_before(graph[own].node, Op::Load { column, rows }, graph[the_loop].mask),
        );
        let next = self.after(store, self.stored(store), load);
        let graph = &mut *self.graph;
        graph.replace(load, Op::Carried { first, next });
        let result = graph.add_after(
            the_loop,
            Op::Result { the_loop, carried: load, at_exits: Vec::new() },
            entry,
        );
        graph[level].variables.push(Variable { name: None, start: load, result });
        graph.replace(store, Op::Store { column, rows, value: result });
        (graph[load].mask, graph[store].mask, graph[store].order) =
            (own, entry, graph[the_loop].order + 1);
        [load, store].into_iter().for_each(|node| _ = graph.credit(Path::Promote, node));
        Some(())
    }

    /// The look-ups before a plain list's one append, by how many items from its end they are; and whether that is a guess.
    fn last_items(
        &mut self,
        list: ListId,
        insert: NodeId,
        count: Option<NodeId>,
        may_guess: bool,
    ) -> (Vec<Read>, bool) {
        let graph = &*self.graph;
        // The row itself must go nowhere, as it is not there yet.
        let is_only_read = |find| {
            self.matching(|op| op.operands().contains(&find))
                .iter()
                .all(|&user| matches!(graph[user].op, Op::Load { .. } | Op::Need { .. }))
        };
        let mut finds =
            self.matching(|op| matches!(op, Op::Find { list: own, .. } if *own == list));
        finds.retain(|&find| find < insert && graph.level_of(find) == TOP && is_only_read(find));
        let key = |find: NodeId| graph[find].op.operands()[0];
        let Some(count) = count else {
            let is_count = |node: NodeId| matches!(graph[node].op, Op::Start { first, .. } if graph[first].op == Op::Input { input: Input::Count(list) });
            finds.retain(|&find| {
                graph
                    .arith(key(find), Arith::Subtract)
                    .is_some_and(|(count, back)| back == ONE && is_count(count))
            });
            return (finds.into_iter().map(|find| (find, 1)).collect(), false);
        };
        finds.retain(|&find| {
            self.is_of_counters(key(find), Kind::Affine)
                && Linear::of(graph, find).stride(graph, &self.kinds) == Some(1.0)
        });
        let behind = |base: NodeId, more: f64| -> Vec<Read> {
            let back = |&find: &NodeId| {
                Some((find, near(Linear::difference(graph, base, find).constant()? + more)?))
            };
            finds.iter().filter_map(back).collect()
        };
        let sure = behind(count, 0.0);
        // The last item is likely to be the furthest of some rows, with a key such as `i × width + j - 1`.
        let is_furthest = |&&find: &&NodeId| {
            !finds
                .iter()
                .any(|&other| Linear::difference(graph, other, find).constant() > Some(0.0))
        };
        let guess = finds
            .iter()
            .filter(is_furthest)
            .min_by_key(|&&find| Linear::of(graph, find).offset != -1.0);
        match guess
            .filter(|_| sure.is_empty() && may_guess && self.probe.allows(Path::GuessAppended, []))
        {
            Some(&last) => (behind(last, 1.0), true),
            None => (sure, false),
        }
    }

    /// Turns the reads of a plain list's last few items into variables. Returns whether it has guessed.
    fn appended(&mut self, list: ListId, may_guess: bool) -> Option<bool> {
        let [insert] =
            self.matching(|op| matches!(op, Op::Insert { list: own, .. } if *own == list))[..]
        else {
            return None;
        };
        let input = |input| self.graph.ids().find(|&id| self.graph[id].op == Op::Input { input });
        let (old_count, lane) = (input(Input::Count(list))?, input(Input::Lane)?);
        (self.graph.level_of(insert) == TOP).then_some(())?;
        let count = (self.graph[insert].mask == ALL).then(|| {
            self.graph.add_after(
                old_count,
                Op::Arith { op: Arith::Add, a: old_count, b: lane },
                ALL,
            )
        });
        count.into_iter().for_each(|count| self.graph[count].is_covered = true);
        let (reads, is_guess) = self.last_items(list, insert, count, may_guess);
        let farthest = reads.iter().map(|&(_, back)| back).max()?;
        let is_stored = !self
            .matching(|op| matches!(op, Op::Store { column, .. } if column.list() == list))
            .is_empty();
        self.probe.takes(Path::HandOn, [(Guard::NoStoreToList, !is_stored)]).then_some(())?;
        if is_guess {
            self.probe.mark(Mark::GuessAppended);
            self.graph.credit(Path::GuessAppended, reads[0].0);
        }
        let mut loads = Vec::new();
        for &(find, rounds) in &reads {
            if let Some(ahead) = count.filter(|_| !self.probe.planted(Bug::GuessGoesUnchecked)) {
                let behind = self.unmasked(self.graph[find].op.operands()[0]);
                self.graph.add_before(find, Op::Trails { rounds, behind, ahead }, ALL);
            }
            for user in self.matching(|op| op.operands().contains(&find)) {
                self.graph[user].is_covered = true;
                loads.extend(self.graph[user].op.column().map(|column| (column, (user, rounds))));
            }
        }
        // The last items as the batch finds them. They are there, and so are all that follow.
        let (mut keys, mut rows) = (old_count, Vec::new());
        for _ in 0..farthest {
            keys = self.graph.add_after(
                old_count,
                Op::Arith { op: Arith::Subtract, a: keys, b: ONE },
                ALL,
            );
            rows.push(self.graph.add_after(old_count, Op::find(list, keys), ALL));
            self.graph.add_after(old_count, Op::Need { list, rows: rows[rows.len() - 1] }, ALL);
        }
        for column in sorted_set(loads.iter().map(|&(column, _)| column).collect()) {
            let own: Vec<_> =
                loads.iter().filter(|load| load.0 == column).map(|load| load.1).collect();
            self.hand_on(Path::HandOn, (column, &rows), &own, |this, last| {
                this.after(insert, this.graph[insert].op.operands()[column.field().index()], last)
            });
        }
        Some(is_guess)
    }
}

/// A distance that a value is handed on for.
fn near(rounds: f64) -> Option<u8> {
    (1..=FARTHEST).find(|&near| rounds == near.into())
}
