//! Collects scalar instructions on virtual registers, and finishes them as code.
//!
//! SSA form leaves a move wherever a variable's values meet. Within each loop nest, the two registers
//! of a move become one if they are never live together (Chaitin's coalescing), so that
//! `x = x + 1` is one instruction again. Jumps are then shortened, and handlers chosen.

use std::ops::Range;

use lockstep_syntax::Span;
use rustc_hash::FxHashMap;

use super::instructions::{Kind, handler_of};
use super::machine::{Assembly, Aux, Code, Instr};
use crate::frame::{Frame, Reg};
use crate::operator::Compare;
use crate::probe::{Probe, Threshold};
use crate::word::Word;

/// The most instructions times registers for which a nest's moves are coalesced.
const MOST_LIVENESS: usize = 1 << 23;

/// A register, and the type that it holds.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Place {
    pub(super) reg: Reg,
    pub(super) is_word: bool,
}

impl Place {
    #[inline(always)]
    pub fn get(self, frame: &Frame) -> f64 {
        if self.is_word { Word(frame.bits(self.reg)).number() } else { frame.get(self.reg) }
    }

    /// Its number, which is `Ok` if its type shows it to be exact.
    #[inline(always)]
    pub fn get_exact(self, frame: &Frame) -> Result<f64, f64> {
        let int = Word(frame.bits(self.reg)).int().filter(|_| self.is_word);
        int.map(|int| int as f64).ok_or_else(|| self.get(frame))
    }

    /// A counter or a bound, which is an integer word wherever code pauses for batches.
    #[inline(always)]
    pub fn int(self, frame: &Frame) -> i64 {
        Word(frame.bits(self.reg)).raw()
    }

    #[inline(always)]
    pub fn set_int(self, frame: &mut Frame, int: i64) {
        frame.bits_mut()[self.reg.index()] = Word::unchecked(int).0;
    }

    #[inline(always)]
    pub fn set(self, frame: &mut Frame, x: f64) {
        frame.bits_mut()[self.reg.index()] = if self.is_word { Word::of(x).0 } else { x.to_bits() };
    }
}

/// An instruction before its registers and jumps are final. With no kind it only keeps what it reads live.
#[derive(Clone, Copy, Default)]
pub(super) struct Draft {
    pub kind: Option<Kind>,
    pub to: Option<Reg>,
    pub reads: [Option<Reg>; 3],
    pub aux: Aux,
    pub target: Option<usize>,
    pub at: Span,
}

impl Draft {
    pub fn new(kind: Kind, to: Option<Reg>, reads: &[Reg]) -> Self {
        let reads = std::array::from_fn(|at| reads.get(at).copied());
        Self { kind: Some(kind), to, reads, ..Self::default() }
    }

    pub fn copy(to: Place, from: Place) -> Self {
        let kinds = [[Kind::Move, Kind::ToWord], [Kind::ToFloat, Kind::MoveWord]];
        Self::new(
            kinds[usize::from(from.is_word)][usize::from(to.is_word)],
            Some(to.reg),
            &[from.reg],
        )
    }

    fn moved(&self) -> Option<(Reg, Reg)> {
        self.to
            .zip(self.reads[0])
            .filter(|_| matches!(self.kind, Some(Kind::Move | Kind::MoveWord)))
    }

    fn falls_through(&self) -> bool {
        !matches!(self.kind, Some(Kind::Jump | Kind::Fail))
    }

    /// The conditional jump that is taken just where this one is not.
    fn inverted(mut self) -> Option<Self> {
        let mut jumps = Compare::ALL.into_iter().flat_map(|op| [(op, false), (op, true)]);
        let (op, is_word) =
            jumps.find(|&(op, is_word)| self.kind == Some(Kind::jump_if(op, is_word)))?;
        let (op, is_swapped) = op.negated();
        self.reads.swap(0, is_swapped.into());
        Some(Self { kind: Some(Kind::jump_if(op, is_word)), ..self })
    }
}

pub(super) struct Assembler<'a> {
    pub drafts: Vec<Draft>,
    /// The drafts of each outermost loop. What they write is read only there, or kept live to the end.
    pub nests: Vec<Range<usize>>,
    assembly: &'a mut Assembly,
    constants: FxHashMap<u64, Reg>,
}

impl<'a> Assembler<'a> {
    pub fn new(assembly: &'a mut Assembly) -> Self {
        Self { drafts: Vec::new(), nests: Vec::new(), assembly, constants: Default::default() }
    }

    pub fn fresh(&mut self, is_word: bool) -> Place {
        Place { reg: self.assembly.frame.fresh(0), is_word }
    }

    pub fn constant(&mut self, x: f64, is_word: bool) -> Place {
        let bits = if is_word { Word::of(x).0 } else { x.to_bits() };
        Place {
            reg: *self.constants.entry(bits).or_insert_with(|| self.assembly.frame.fresh(bits)),
            is_word,
        }
    }

    /// The code, and the register that has taken the place of each that was coalesced.
    pub fn finish(self, probe: &impl Probe) -> (Code, FxHashMap<Reg, Reg>) {
        let (mut drafts, mut renamed) = (self.drafts, FxHashMap::default());
        fuse_loads(&mut drafts);
        self.nests.into_iter().for_each(|nest| renamed.extend(coalesce(&drafts, nest)));
        for draft in &mut drafts {
            let regs = draft.reads.iter_mut().chain([&mut draft.to]).flatten();
            regs.for_each(|reg| *reg = renamed.get(reg).copied().unwrap_or(*reg));
            draft.kind.take_if({
                let is_idle = draft.moved().is_some_and(|(to, from)| to == from);
                move |_| is_idle
            });
        }
        for _ in 0..2 {
            drafts = compacted(drafts, usize::MAX);
            shorten_jumps(&mut drafts);
        }
        (
            encode(&compacted(drafts, probe.threshold(Threshold::StraightRun)), self.assembly),
            renamed,
        )
    }
}

/// Whether each draft, and the place past the last, is jumped to.
fn labels(drafts: &[Draft]) -> Vec<bool> {
    let mut is_label = vec![false; drafts.len() + 1];
    drafts.iter().filter_map(|draft| draft.target).for_each(|target| is_label[target] = true);
    is_label
}

/// Makes one instruction of a look-up and the load that is its only use.
fn fuse_loads(drafts: &mut [Draft]) {
    let mut uses = FxHashMap::<Reg, u32>::default();
    drafts
        .iter()
        .flat_map(|draft| draft.reads)
        .flatten()
        .for_each(|reg| *uses.entry(reg).or_default() += 1);
    let (is_label, mut before) = (labels(drafts), None);
    for at in 0..drafts.len() {
        let (load, find) = (drafts[at], before.filter(|_| !is_label[at]));
        before = if load.kind.is_some() { Some(at) } else { find };
        let kind = match load.kind {
            Some(Kind::Load) => Kind::Get,
            Some(Kind::LoadWord) => Kind::GetWord,
            _ => continue,
        };
        if let Some(find) = find.filter(|&find| drafts[find].kind == Some(Kind::Locate))
            && drafts[find].to.is_some_and(|row| load.reads[0] == Some(row) && uses[&row] == 1)
        {
            let find = std::mem::take(&mut drafts[find]);
            drafts[at] = Draft { kind: Some(kind), reads: find.reads, at: find.at, ..load };
        }
    }
}

/// Rows of bits, all of one length.
struct Bits {
    words: Vec<u64>,
    width: usize,
}

impl Bits {
    fn new(rows: usize, bits: usize) -> Self {
        Self { words: vec![0; rows * bits.div_ceil(64)], width: bits.div_ceil(64) }
    }

    fn row(&mut self, row: usize) -> &mut [u64] {
        &mut self.words[row * self.width..][..self.width]
    }
}

fn has(row: &[u64], bit: usize) -> bool {
    row[bit / 64] >> (bit % 64) & 1 == 1
}

fn put(row: &mut [u64], bit: usize, is_set: bool) {
    row[bit / 64] = row[bit / 64] & !(1 << (bit % 64)) | u64::from(is_set) << (bit % 64);
}

fn add_all(row: &mut [u64], more: &[u64]) {
    row.iter_mut().zip(more).for_each(|(word, more)| *word |= more);
}

/// The registers of a nest that can become others, each with that other.
fn coalesce(all: &[Draft], nest: Range<usize>) -> Vec<(Reg, Reg)> {
    let drafts = &all[nest.clone()];
    let written = crate::sets::sorted_set(drafts.iter().filter_map(|draft| draft.to).collect());
    let moves = || {
        drafts
            .iter()
            .filter_map(Draft::moved)
            .filter(|(_, from)| written.binary_search(from).is_ok())
    };
    let regs = crate::sets::sorted_set(moves().flat_map(|(to, from)| [to, from]).collect());
    if regs.is_empty() || regs.len() * drafts.len().max(regs.len()) > MOST_LIVENESS {
        return Vec::new();
    }
    let number = |reg: Option<Reg>| regs.binary_search(&reg?).ok();
    let numbered: Vec<_> =
        drafts.iter().map(|draft| (number(draft.to), draft.reads.map(number))).collect();
    // What is live before each draft, and for each register those that are live where it is written.
    let (mut live, mut meets) =
        (Bits::new(drafts.len() + 1, regs.len()), Bits::new(regs.len(), regs.len()));
    let (mut now, mut has_grown) = (vec![0; live.width], true);
    while std::mem::take(&mut has_grown) {
        for (at, (draft, &(to, reads))) in drafts.iter().zip(&numbered).enumerate().rev() {
            now.fill(0);
            let target = draft
                .target
                .filter(|target| nest.contains(target))
                .map(|target| target - nest.start);
            for next in target.into_iter().chain(draft.falls_through().then_some(at + 1)) {
                add_all(&mut now, live.row(next));
            }
            if let Some(to) = to {
                // A move's two registers hold one value, whichever is used later.
                let source = reads[0].filter(|_| draft.moved().is_some());
                source.into_iter().chain([to]).for_each(|reg| put(&mut now, reg, false));
                add_all(meets.row(to), &now);
            }
            reads.into_iter().flatten().for_each(|reg| put(&mut now, reg, true));
            has_grown |= live.row(at) != now;
            live.row(at).copy_from_slice(&now);
        }
    }
    let mut classes: Vec<Vec<usize>> = (0..regs.len()).map(|reg| vec![reg]).collect();
    let mut class_of: Vec<_> = (0..regs.len()).collect();
    // The moves at a loop's end come after those that begin it, and run far more often.
    for (to, from) in
        moves().rev().filter_map(|(to, from)| number(Some(to)).zip(number(Some(from))))
    {
        let (kept, gone) = (class_of[to], class_of[from]);
        let mut meet = |a: usize, b: usize| classes[b].iter().any(|&reg| has(meets.row(a), reg));
        if kept != gone && !meet(kept, gone) && !meet(gone, kept) {
            now.copy_from_slice(meets.row(gone));
            add_all(meets.row(kept), &now);
            let members = std::mem::take(&mut classes[gone]);
            members.iter().for_each(|&reg| class_of[reg] = kept);
            classes[kept].extend(members);
        }
    }
    regs.iter().zip(class_of).map(|(&reg, class)| (reg, regs[class])).collect()
}

/// The drafts that do something, with a jump to the next after every so many that have none.
fn compacted(drafts: Vec<Draft>, most_straight: usize) -> Vec<Draft> {
    let (mut kept, mut places) =
        (Vec::with_capacity(drafts.len()), Vec::with_capacity(drafts.len() + 1));
    for (at, draft) in drafts.into_iter().enumerate() {
        // Batches go on at the instruction after the one that asked for them, whatever that is.
        if draft.kind.is_some() && (kept.len() + 1).is_multiple_of(most_straight) {
            kept.push(Draft { target: Some(at), ..Draft::new(Kind::Jump, None, &[]) });
        }
        places.push(kept.len());
        kept.extend(draft.kind.map(|_| draft));
    }
    places.push(kept.len());
    kept.iter_mut().for_each(|draft| draft.target = draft.target.map(|target| places[target]));
    kept
}

/// Aims jumps past jumps, and drops those that change nothing or that nothing reaches.
fn shorten_jumps(drafts: &mut [Draft]) {
    let jump_at = |drafts: &[Draft], at: usize| {
        drafts.get(at).filter(|draft| draft.kind == Some(Kind::Jump))?.target
    };
    for at in (0..drafts.len()).rev() {
        let further = drafts[at].target.and_then(|target| jump_at(drafts, target));
        drafts[at].target = further.or(drafts[at].target);
    }
    let (is_label, mut is_reached) = (labels(drafts), true);
    for at in 0..drafts.len() {
        let (draft, inverted) = (drafts[at], drafts[at].inverted());
        is_reached |= is_label[at];
        if !is_reached
            || draft.target == Some(at + 1)
                && (inverted.is_some() || draft.kind == Some(Kind::Jump))
        {
            drafts[at] = Draft::default();
        } else if let (Some(inverted), Some(target)) = (inverted, jump_at(drafts, at + 1))
            && draft.target == Some(at + 2)
            && !is_label[at + 1]
        {
            (drafts[at], drafts[at + 1]) =
                (Draft { target: Some(target), ..inverted }, Draft::default());
        }
        is_reached &= drafts[at].falls_through();
    }
}

fn encode(drafts: &[Draft], assembly: &mut Assembly) -> Code {
    let is_label = labels(drafts);
    // The registers whose values are the latest float and the latest word.
    let mut latest = [None; 2];
    let mut with_last = |(at, draft): (usize, &Draft)| {
        let kind = draft.kind.expect("the drafts are compact");
        if is_label[at] {
            latest = [None; 2];
        }
        let [a, b, _, out] = kind.types().map(|is_word| is_word.map(usize::from));
        let is_last = |ty: Option<usize>, reg| ty.is_some_and(|ty| latest[ty] == reg);
        let last =
            if is_last(a, draft.reads[0]) { 1 } else { 2 * u8::from(is_last(b, draft.reads[1])) };
        match out {
            _ if matches!(kind, Kind::Try | Kind::TryWhile) => latest = [None; 2],
            Some(ty) => latest[ty] = draft.to,
            None => {}
        }
        (kind, last)
    };
    let kinds: Vec<_> = drafts.iter().enumerate().map(&mut with_last).collect();
    let instrs = drafts.iter().enumerate().map(|(at, draft)| Instr {
        handler: Some(handler_of(&kinds[at..])),
        to: draft.to.unwrap_or_default(),
        reads: draft.reads.map(Option::unwrap_or_default),
        aux: draft.aux,
        target: draft.target.unwrap_or(at) as isize - at as isize,
    });
    assembly.add(instrs.zip(drafts.iter().map(|draft| draft.at)))
}
