//! Sums modulo a number: `x = (x + e) % m`. On naturals, each term can be reduced beforehand, in lanes.

use super::machine::Machine;
use super::pool::Val;
use crate::kernels;
use crate::number::{EXACT, Range, low_int};
use crate::operator::{Arith, Combine};
use crate::plan::Slot;
use crate::probe::{Bug, Path, Probe};

impl<P: Probe> Machine<'_, '_, P> {
    /// If the steps are such a sum, its reduced terms, with zero in the dead lanes, and its modulus.
    fn modular_terms(
        &mut self,
        combines: &[Combine],
        args: &[Slot],
        start: f64,
    ) -> Option<(Val, f64)> {
        let (
            &[
                Combine::ADD,
                Combine { op: Arith::Remainder | Arith::FloorRemainder, flipped: false },
            ],
            &[terms, mask, modulus, other_mask],
        ) = (combines, args)
        else {
            return None;
        };
        let (mut terms, modulus) = (self.get(terms), self.get(modulus));
        let residues = Range { lo: 0.0, hi: modulus.range().hi - 1.0 };
        if !(mask == other_mask
            && modulus.is_uniform()
            && modulus.range().fits_int()
            && Range::of(start).within(residues))
        {
            return None;
        }
        if !terms.range().is_exact() {
            terms = self.measured(terms);
        }
        if !(terms.range().lo >= 0.0
            && terms.range().hi + 2.0 * modulus.base() < EXACT
            && self.takes(Path::SumModular, []))
        {
            return None;
        }
        let reduced = self.arith(Arith::Remainder, &terms, &modulus, &Val::ZERO).ok()?;
        let mask = if self.planted(Bug::ModularSumIgnoresMask) { Val::ONE } else { self.get(mask) };
        Some((self.select(&mask, &reduced, &Val::ZERO), modulus.base()))
    }

    pub fn modular_sum(&mut self, combines: &[Combine], args: &[Slot], start: f64) -> Option<f64> {
        self.briefly(|this| {
            let (terms, modulus) = this.modular_terms(combines, args, start)?;
            let sum = this.sum_lanes(&terms, &Val::ONE, f64::MAX);
            Some(Arith::Remainder.apply(start + sum, modulus))
        })
    }

    pub fn modular_scan(&mut self, combines: &[Combine], args: &[Slot], start: f64) -> Option<Val> {
        let (terms, modulus) = self.modular_terms(combines, args, start)?;
        let (terms, mut out) = (self.int_lanes(&terms), self.pool.take(self.space.lanes + 1));
        out.lanes()[0] = low_int(start);
        kernels::scan_modular(
            self.cpu,
            terms,
            low_int(modulus),
            low_int(start),
            &mut out.lanes()[1..],
        );
        Some(out.into_val(Range { lo: 0.0, hi: modulus - 1.0 }))
    }
}
