//! The summaries of a campaign's shards as one.

use std::collections::BTreeSet;

use super::{MarkRule, Summary};
use crate::campaign::Shard;
use crate::error::{Error, Result};

impl Summary {
    /// Joins the summaries of shards, each with the name of its file. They must be of one campaign.
    pub fn merged(mut shards: Vec<(String, Self)>) -> Result<Self> {
        shards.sort_by_key(|(_, summary)| summary.shard);
        let mut shards = shards.into_iter();
        let Some((first, mut whole)) = shards.next() else { return Ok(Self::default()) };
        let mut missing: BTreeSet<Shard> = whole.shard.siblings().collect();
        missing.remove(&whole.shard);
        let count = whole.shard.count();
        for (name, shard) in shards {
            let differences = [
                ("seeds", whole.seeds != shard.seeds),
                ("commit", whole.commit != shard.commit),
                ("generator", whole.generator != shard.generator),
                ("options", whole.options != shard.options),
                ("number of shards", count != shard.shard.count()),
            ];
            if let Some((what, _)) = differences.iter().find(|(_, differs)| *differs) {
                let cause = format!(
                    "{first} and {name} are not of one campaign: they differ in their {what}"
                );
                return Err(Error::usage(cause));
            }
            if !missing.remove(&shard.shard) {
                return Err(Error::usage(format!("{name} is shard {} once more", shard.shard)));
            }
            whole.add(shard);
        }
        whole.missing_shards.extend(missing);
        if whole.missing_shards.is_empty() {
            whole.shard = Shard::WHOLE;
        }
        if whole.mark_rule == MarkRule::Deferred && whole.shard == Shard::WHOLE && count > 1 {
            whole.mark_rule = MarkRule::Due;
        }
        Ok(whole)
    }

    fn add(&mut self, other: Self) {
        self.time.started = self.time.started.clone().min(other.time.started);
        self.time.seconds += other.time.seconds;
        self.cases += other.cases;
        self.rounds += other.rounds;
        self.batched += other.batched;
        self.unsupported += other.unsupported;
        self.known += other.known;
        let counts = [
            (&mut self.marks, other.marks),
            (&mut self.refusals, other.refusals),
            (&mut self.skipped, other.skipped),
        ];
        for (own, more) in counts {
            more.into_iter().for_each(|(name, count)| *own.entry(name).or_default() += count);
        }
        self.pairs.extend(other.pairs);
        self.sources.extend(other.sources);
        self.not_reproduced.extend(other.not_reproduced);
        self.warnings.extend(other.warnings);
        for bug in other.known_bugs {
            match self.known_bugs.iter_mut().find(|own| own.file == bug.file) {
                Some(own) => own.cases.extend(bug.cases),
                None => self.known_bugs.push(bug),
            }
        }
        for entry in other.findings {
            match self.gather(&entry.profiles) {
                Some(place) => self.findings[place].join(entry),
                None => self.findings.push(entry),
            }
        }
        self.finished &= other.finished;
        self.interrupted |= other.interrupted;
        self.error = self.error.take().or(other.error);
        if self.mark_rule == MarkRule::Deferred {
            self.mark_rule = other.mark_rule;
        }
    }
}
