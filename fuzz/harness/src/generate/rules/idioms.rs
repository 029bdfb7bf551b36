//! A plain loop around one idiom or two: the parent of most mutants.

use lockstep_syntax::StmtKind;

use super::Generator;
use super::swarm::{Rule, always};
use crate::generate::Feature;

/// Idioms on lists have the most preconditions, and so the most ways to be nearly met.
static IDIOMS: [Rule<(), ()>; 6] = [
    always("store-idiom", 8, |g, ()| g.store()).needing(Feature::Lists),
    always("growth-idiom", 8, |g, ()| g.growth()).needing(Feature::Lists),
    always("reduction-idiom", 2, |g, ()| g.reduction()),
    always("recurrence-idiom", 3, |g, ()| g.recurrence()),
    always("inner-idiom", 2, |g, ()| {
        g.style.focus = Some(idiom);
        g.any_loop()
    }),
    always("exit-idiom", 1, |g, ()| {
        idiom(g);
        if g.choices.chance(50) { g.early_exit() } else { g.runaway() }
    }),
];

fn idiom(g: &mut Generator) -> Option<()> {
    g.apply(&IDIOMS, ())
}

impl Generator<'_> {
    pub fn idiom_loop(&mut self) {
        let has_lists = self.features.has(Feature::Lists);
        if has_lists && self.choices.chance(4) && self.queue_loop().is_some() {
            return;
        }
        let body = |g: &mut Self| {
            if g.far_dependence().is_some() {
                return;
            }
            for _ in 0..g.choices.one_of(&[1, 1, 1, 2]) {
                g.maybe_masked(g.style.masks, |g| _ = idiom(g));
            }
        };
        if let Some((walk, frame)) = self.choices.chance(15).then(|| self.walk_head()).flatten() {
            let (block, ()) = self.inside(frame, body);
            self.emit_loop(StmtKind::Walk(walk, block));
        } else {
            self.counted(0.into(), self.size.into(), self.size, |g, _| body(g));
        }
    }
}
