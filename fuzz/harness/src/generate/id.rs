//! The names of generated cases: `SEED:INDEX`, and in reports `SEED:INDEX@VERSION-CHECKSUM`.
//!
//! The version changes once for each release of the generator. The checksum is that of the case's
//! own text, so it also catches a generator that is being edited, and other options.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{VERSION, sweep};
use crate::case::{Case, stable_hash};

/// Stands in the place of a seed in the ids of the sweep.
const SWEEP: &str = "sweep";

/// A number or a commit hash: 1 to 64 hexadecimal digits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seed(String);

impl Seed {
    /// The digits themselves are the ChaCha key, so no two seeds share one.
    pub(super) fn key(&self) -> [u8; 32] {
        let mut key = [0; 32];
        for (place, digit) in self.0.chars().rev().filter_map(|c| c.to_digit(16)).enumerate() {
            key[place / 2] |= (digit as u8) << (place % 2 * 4);
        }
        key
    }

    /// What stands for a seed in the ids of the sweep.
    pub fn sweep() -> Self {
        Self(SWEEP.to_owned())
    }

    /// Whether its cases are those of the sweep, which are not random.
    pub fn is_sweep(&self) -> bool {
        self.0 == SWEEP
    }

    /// The seed's case at `index`.
    pub fn case(&self, index: u64) -> CaseId {
        CaseId { seed: self.clone(), index }
    }
}

impl From<u64> for Seed {
    fn from(number: u64) -> Self {
        Self(number.to_string())
    }
}

impl FromStr for Seed {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if (1..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            Ok(Self(text.to_ascii_lowercase()))
        } else {
            Err("a seed is a number or a commit hash: 1 to 64 hexadecimal digits".to_owned())
        }
    }
}

impl fmt::Display for Seed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// One case of this version of the generator, the same on every machine.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CaseId {
    /// Its seed.
    pub seed: Seed,
    /// Its place among the seed's cases, from 0.
    pub index: u64,
}

impl CaseId {
    /// The id with the checksum of the case that it names.
    pub fn stamped(&self, case: &Case) -> StampedId {
        StampedId { id: self.clone(), checksum: Some(checksum(case)) }
    }
}

fn checksum(case: &Case) -> u32 {
    (stable_hash(&case.to_string()) >> 16 & 0xff_ffff) as u32
}

/// An id as reports give it, and as people type it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StampedId {
    /// The id.
    pub id: CaseId,
    checksum: Option<u32>,
}

impl StampedId {
    /// Checks that `case`, which the id names now, is the one that it named when it was reported.
    ///
    /// # Errors
    /// The reason why it may be another, and what to do.
    pub fn confirm(&self, case: &Case) -> Result<(), String> {
        if self.checksum.is_none_or(|reported| reported == checksum(case)) {
            return Ok(());
        }
        Err(format!(
            "`{self}` named another case when it was reported, so the generator or the options that \
             choose its cases have changed: {ADVICE}"
        ))
    }
}

const ADVICE: &str = "use the finding's saved file, or the commit that reported it";

impl FromStr for StampedId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let malformed = || format!("`{text}` is not a case id, such as 23:417 or 23:417@{VERSION}");
        let (seed, rest) = text.split_once(':').ok_or_else(malformed)?;
        let (index, stamp) = rest.split_once('@').map_or((rest, None), |(a, b)| (a, Some(b)));
        let (version, checksum) = match stamp.map(|stamp| (stamp, stamp.split_once('-'))) {
            None => (Ok(VERSION), None),
            Some((version, None)) => (version.parse(), None),
            Some((_, Some((version, sum)))) => {
                (version.parse(), Some(u32::from_str_radix(sum, 16)))
            }
        };
        let version: u32 = version.map_err(|_| malformed())?;
        if version != VERSION {
            return Err(format!(
                "`{text}` is from generator version {version}, and this is version {VERSION}, \
                 where it would name another case: {ADVICE}"
            ));
        }
        let index = index.parse().map_err(|_| malformed())?;
        let seed = match seed {
            SWEEP if index < sweep::count() => Seed::sweep(),
            SWEEP => return Err(format!("the sweep has only {} cases", sweep::count())),
            _ => seed.parse()?,
        };
        Ok(Self {
            id: CaseId { seed, index },
            checksum: checksum.transpose().map_err(|_| malformed())?,
        })
    }
}

impl FromStr for CaseId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let stamped: StampedId = text.parse()?;
        if stamped.checksum.is_some() {
            stamped.confirm(&super::from_id(&stamped.id))?;
        }
        Ok(stamped.id)
    }
}

impl fmt::Display for CaseId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}@{VERSION}", self.seed, self.index)
    }
}

impl fmt::Display for StampedId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.id)?;
        self.checksum.iter().try_for_each(|checksum| write!(f, "-{checksum:06x}"))
    }
}
