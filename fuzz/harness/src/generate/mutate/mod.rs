//! The mutator: a case with a few well-typed edits, all in one of its loops.
//!
//! The planner recognises idioms, and its bugs are where one nearly applies, or where two meet on
//! one value. An edit that uses what its loop already uses makes such near misses of every idiom,
//! without knowing any. A mutant is kept only if the reference shows that it still does its work.
//!
//! | Module | Edits |
//! |---|---|
//! | `touch` | new statements on the loop's own variables, cells and lists |
//! | `control` | statements moved, masked, repeated and left early |
//! | `values` | expressions and data changed in place |
//! | `invent` | new expressions of any form, about the loop's lists |
//! | `bulk` | bodies padded to the planner's limits |
//!
//! `site` finds what an edit has to work with.

mod bulk;
mod control;
mod invent;
mod site;
mod touch;
mod values;

use lockstep_syntax::{Program, Stmt, StmtKind};

use self::site::Site;
use super::choices::Choices;
use super::respell::RESPELLINGS;
use super::trial::Trial;
use super::{Draft, Features};
use crate::case::Case;
use crate::tree::{self, StmtSite};

/// A named edit and its weight. The edit gives `None` where it does not apply.
type Edit = (&'static str, u32, fn(&mut Site) -> Option<()>);

const EDITS: [Edit; 23] = [
    ("write-beside", 18, touch::write_beside),
    ("read-beside", 14, touch::read_beside),
    ("grow-beside", 3, touch::grow_beside),
    ("mask", 12, control::mask),
    ("fork", 5, control::fork),
    ("delay", 4, touch::delay),
    ("restore", 4, touch::restore),
    ("unmask", 3, control::unmask),
    ("hoist", 7, control::hoist),
    ("swap", 3, control::swap),
    ("repeat-varied", 4, control::repeat_varied),
    ("drop", 1, control::drop),
    ("leave", 6, control::leave),
    ("nest", 4, control::nest),
    ("nest-in-while", 7, control::nest_in_while),
    ("split", 5, control::split),
    ("ask", 7, invent::ask),
    ("splice", 3, control::splice),
    ("graft", 7, values::graft),
    ("vary", 6, values::vary_in_place),
    ("outline", 4, values::outline),
    ("other-data", 2, values::other_data),
    ("respell", 4, respell),
];

/// How many edits that do not apply, or spoil the case, are drawn for each one that is wanted.
const TRIES: u32 = 4;

/// The parent with one to four edits.
pub(super) fn edited(parent: Draft, choices: &mut Choices, features: Features) -> Option<Draft> {
    let count = choices.one_of(&[1, 1, 1, 2, 2, 2, 3, 4]);
    mutant(parent, &EDITS, count, choices, features)
}

/// The parent with some statements and expressions in other words.
pub(super) fn respelt(parent: Draft, choices: &mut Choices, features: Features) -> Option<Draft> {
    let count = choices.between(2, 5);
    mutant(parent, &[("respell", 1, respell)], count, choices, features)
}

/// The parent with a loop that is near one of the planner's limits.
pub(super) fn bulked(parent: Draft, choices: &mut Choices, features: Features) -> Option<Draft> {
    mutant(parent, &bulk::EDITS, 1, choices, features)
}

fn respell(site: &mut Site) -> Option<()> {
    let mut respellings: Vec<_> = RESPELLINGS.iter().collect();
    site.choices.shuffle(&mut respellings);
    let program = &site.old.program;
    site.new.program = respellings.iter().find_map(|it| it.at(program, site.at))?;
    Some(())
}

fn mutant(
    Draft { case, mut steps }: Draft,
    edits: &[Edit],
    count: u32,
    choices: &mut Choices,
    features: Features,
) -> Option<Draft> {
    let mut case = case.checked()?;
    let parent = Trial::of(&case);
    let ample =
        case.events.iter().map(|event| event.limits.work).min().filter(|&work| work > 1 << 32);
    bound_work(&mut case, parent);
    let focus = Focus::drawn(&case, choices)?;
    let weights: Vec<u32> = edits.iter().map(|&(_, weight, _)| weight).collect();
    let (mut made, mut last_place) = (0, None);
    for _ in 0..count * TRIES {
        let (name, _, edit) = edits[choices.weighted(&weights)];
        let sites = focus.statements(&case.program);
        // Edits at one statement compound into what no single edit makes.
        let place = last_place.filter(|&place| place < sites.len() && choices.chance(40));
        let place = place
            .unwrap_or_else(|| choices.weighted(&sites.iter().map(interest).collect::<Vec<_>>()));
        let mut site = Site::new(&case, &sites, *sites.get(place)?, parent.longest, choices);
        let Some(edited) = edit(&mut site).and_then(|()| site.new.checked()) else { continue };
        if features.allow(&edited.program) && is_lively(Trial::of(&edited), parent) {
            (case, made, last_place) = (edited, made + 1, Some(place));
            steps.push(name);
            if made == count {
                break;
            }
        }
    }
    // Such a limit is there to show lanes that run ahead for ever. The mutant itself is known to end.
    if let Some(work) = ample {
        case.events.iter_mut().for_each(|event| event.limits.work = work);
    }
    (made > 0).then_some(Draft { case, steps })
}

/// How likely an edit is to be made at a statement. Idioms hang on their tests and their effects.
fn interest(site: &StmtSite) -> u32 {
    match site.stmt.kind {
        StmtKind::If(..) => 4,
        StmtKind::Store(..) | StmtKind::Insert(..) => 3,
        StmtKind::Assign(..) | StmtKind::Let(..) => 2,
        _ => 1,
    }
}

/// Leaves room for edits that add rounds, and little more, since one may make a loop endless.
/// A limit that the parent meets is there on purpose.
fn bound_work(case: &mut Case, parent: Trial) {
    for event in &mut case.events {
        if parent.exhausted == 0 || event.limits.work > parent.longest {
            event.limits.work = parent.longest * 5 + 200;
        }
    }
}

/// Whether a mutant does enough of its parent's work, and keeps some of it, to show anything.
fn is_lively(mutant: Trial, parent: Trial) -> bool {
    mutant.work * 2 >= parent.work
        && mutant.commits * 2 >= parent.commits
        && mutant.exhausted <= parent.exhausted
}

/// The outermost loop that the edits go in, or a whole handler that has none.
#[derive(Clone, Copy)]
struct Focus {
    input: usize,
    /// Counted from the handler's end, since edits put loops of their own at its start.
    from_last: usize,
}

fn outermost_loops(program: &Program, input: usize) -> Vec<StmtSite<'_>> {
    let is_outermost =
        |site: &StmtSite| site.input == input && site.inside.is_none() && tree::is_loop(site.stmt);
    tree::stmts(program).into_iter().rev().filter(is_outermost).collect()
}

/// How much there is in a statement to go wrong: its own expressions' nodes, and those inside it.
fn substance(stmt: &Stmt) -> usize {
    let own: usize = stmt.exprs().map(|expr| tree::descendants(expr).len()).sum();
    own + stmt
        .blocks()
        .flatten()
        .map(|inner| lockstep_syntax::deep(|| 4 + substance(inner)))
        .sum::<usize>()
}

impl Focus {
    /// Mostly a large loop of the last event's handler, since the others tend to fill lists.
    fn drawn(case: &Case, choices: &mut Choices) -> Option<Self> {
        let event =
            if choices.chance(75) { case.events.last() } else { choices.any_of(&case.events) };
        let input = event?.message.input.index();
        let loops = outermost_loops(&case.program, input);
        let weight = |site: &StmtSite| substance(site.stmt).min(60).pow(2) as u32;
        let from_last = choices.weighted(&loops.iter().map(weight).collect::<Vec<_>>());
        Some(Self { input, from_last })
    }

    /// Its statements, each before those inside it. The loop itself is the first.
    fn statements(self, program: &Program) -> Vec<StmtSite<'_>> {
        let within =
            outermost_loops(program, self.input).get(self.from_last).map(|it| it.stmt.span);
        let is_within = |site: &StmtSite| {
            site.input == self.input
                && within.is_none_or(|span| span.range().contains(&site.stmt.span.range().start))
        };
        tree::stmts(program).into_iter().filter(is_within).collect()
    }
}
