//! Reads changed lists back by key and position.
//!
//! The oracle sees a list's items in order, which says nothing of the indexes behind it. Those show
//! only when a program looks something up: after the loop that changed the list, or in a view,
//! which also runs after a roll-back.

use lockstep_syntax::{Binary, ExprKind, Fold, StmtKind};

use super::Generator;
use super::lists::{Item, ListId, Stock, Usage};
use super::ranged::{Num, Range, select};
use super::scope::{Holds, Role};
use crate::generate::Feature;

impl Generator<'_> {
    /// Walks some of the bags that the last outermost statement changed.
    pub fn inspect_bags(&mut self) {
        for list in
            self.lists.matching(|list| list.stock == Stock::Bag && list.usage == Usage::Written)
        {
            if !self.is_worth_inspecting(list) {
                continue;
            }
            let holds_an_item = self.choices.chance(30);
            self.guarded(holds_an_item.then(|| self.count(list).is(Binary::Greater, 0)), |g| {
                if holds_an_item {
                    // It is looked at after the walk, for which the list may rearrange itself.
                    let end = g.end(list);
                    g.bind(end.expr, Holds::Item(list), Role::Result);
                }
                let (walk, frame, item) = g.whole_walk(list);
                let (body, ()) = g.inside(frame, |g| {
                    let found = g.looked_up(&item);
                    g.add_up(found);
                });
                g.emit_loop(StmtKind::Walk(walk, body));
            });
        }
    }

    /// Folds over some of the states that are bags.
    pub fn inspect_in_views(&mut self) {
        self.lists.leave_handler();
        for list in self.lists.matching(|list| list.stock == Stock::Bag) {
            if self.features.has(Feature::Folds) && self.is_worth_inspecting(list) {
                self.view(|g| {
                    let (walk, frame, item) = g.whole_walk(list);
                    let (_, found) = g.inside(frame, |g| g.looked_up(&item));
                    Num::new(
                        ExprKind::Fold(Box::new(walk), Fold::Sum(Box::new(found.expr))),
                        Range::LOOSE,
                    )
                    .expr
                });
            }
        }
    }

    /// A plain list that only grows has no index to go wrong.
    fn is_worth_inspecting(&mut self, list: ListId) -> bool {
        (self.style.removes || self.lists[list].keys.is_some()) && self.choices.chance(35)
    }

    /// Something about `item` that takes a search of its list.
    fn looked_up(&mut self, item: &Item) -> Num {
        let (list, size) = (item.list, self.lists[item.list].size);
        let key =
            self.lists[list].keys.map_or_else(|| item.position(size), |keys| item.cell(keys.field));
        match self.choices.below(4) {
            0 => item.position(size),
            1 => self.index(list, key).position(size),
            2 => self.index(list, key).cell(self.lists[list].columns[0].field) % 1000,
            _ => select(self.has(list, key + 1), item.position(size), 0.5),
        }
    }
}
