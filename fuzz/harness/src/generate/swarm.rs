//! Tables of rules, and the weights that each case draws for them (swarm testing).
//!
//! A case leaves out about half of the optional rules of each table and reweights the rest. It then
//! uses its few features often enough for them to meet, which an even mix of all of them rarely does.

use super::Generator;

/// One way to make a `T`. It gives `None` where it does not apply.
pub(super) struct Rule<A, T> {
    weight: u32,
    presence: Presence,
    emit: fn(&mut Generator, A) -> Option<T>,
}

enum Presence {
    Always,
    Sometimes,
}

/// A rule that every case may use.
pub(super) const fn always<A, T>(
    weight: u32,
    emit: fn(&mut Generator, A) -> Option<T>,
) -> Rule<A, T> {
    Rule { weight, presence: Presence::Always, emit }
}

/// A rule that about half of the cases leave out.
pub(super) const fn sometimes<A, T>(
    weight: u32,
    emit: fn(&mut Generator, A) -> Option<T>,
) -> Rule<A, T> {
    Rule { weight, presence: Presence::Sometimes, emit }
}

/// The case's weights for each table that it has used, by the table's address.
#[derive(Default)]
pub(super) struct Swarm(Vec<(*const (), Vec<u32>)>);

/// How many rules that do not apply are drawn before the caller falls back on something plain.
const TRIES: u32 = 6;

impl Generator<'_> {
    /// Applies one of `rules`, which must be a `static`, so that it has one address.
    pub fn apply<A: Copy, T>(&mut self, rules: &'static [Rule<A, T>], argument: A) -> Option<T> {
        let address = rules.as_ptr().cast();
        let known = self.swarm.0.iter().position(|(table, _)| *table == address);
        let table = known.unwrap_or_else(|| {
            let weights = rules.iter().map(|rule| rule.weight * self.emphasis(rule)).collect();
            self.swarm.0.push((address, weights));
            self.swarm.0.len() - 1
        });
        (0..TRIES).find_map(|_| {
            let rule = self.choices.weighted(&self.swarm.0[table].1);
            (rules[rule].emit)(self, argument)
        })
    }

    fn emphasis<A, T>(&mut self, rule: &Rule<A, T>) -> u32 {
        match rule.presence {
            Presence::Always => self.choices.one_of(&[1, 1, 2]),
            Presence::Sometimes => self.choices.one_of(&[0, 0, 0, 0, 1, 1, 2, 7]),
        }
    }
}
