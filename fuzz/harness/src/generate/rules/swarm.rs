//! Tables of rules, and the weights that each case draws for them (swarm testing).
//!
//! A case leaves out about half of the optional rules of each table and reweights the rest. It then
//! uses its few features often enough for them to meet, which an even mix of all of them rarely does.

use super::Generator;
use crate::generate::Feature;

/// One way to make a `T`. It gives `None` where it does not apply.
pub(super) struct Rule<A, T> {
    name: &'static str,
    weight: u32,
    presence: Presence,
    /// The feature of the language without which it is left out.
    needs: Option<Feature>,
    emit: Emit<A, T>,
}

type Emit<A, T> = fn(&mut Generator, A) -> Option<T>;

enum Presence {
    Always,
    Sometimes,
}

/// A rule that every case may use.
pub(super) const fn always<A, T>(name: &'static str, weight: u32, emit: Emit<A, T>) -> Rule<A, T> {
    Rule { name, weight, presence: Presence::Always, needs: None, emit }
}

/// A rule that about half of the cases leave out.
pub(super) const fn sometimes<A, T>(
    name: &'static str,
    weight: u32,
    emit: Emit<A, T>,
) -> Rule<A, T> {
    Rule { name, weight, presence: Presence::Sometimes, needs: None, emit }
}

impl<A, T> Rule<A, T> {
    pub const fn needing(self, feature: Feature) -> Self {
        Self { needs: Some(feature), ..self }
    }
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
            let rule = &rules[self.choices.weighted(&self.swarm.0[table].1)];
            let made = self.allows(rule).then(|| (rule.emit)(self, argument))??;
            if !self.steps.contains(&rule.name) {
                self.steps.push(rule.name);
            }
            Some(made)
        })
    }

    fn allows<A, T>(&self, rule: &Rule<A, T>) -> bool {
        rule.needs.is_none_or(|feature| self.features.has(feature))
    }

    fn emphasis<A, T>(&mut self, rule: &Rule<A, T>) -> u32 {
        match rule.presence {
            _ if !self.allows(rule) => 0,
            Presence::Always => self.choices.one_of(&[1, 1, 2]),
            Presence::Sometimes => self.choices.one_of(&[0, 0, 0, 0, 1, 1, 2, 7]),
        }
    }
}
