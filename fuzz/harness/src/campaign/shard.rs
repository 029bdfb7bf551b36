//! Equal parts of a campaign.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The most parts that a campaign may have.
const MOST: u64 = 1_000_000;

/// One of `count` equal parts of a campaign.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Shard {
    /// From 0.
    pub(super) place: u64,
    pub(super) count: u64,
}

impl Shard {
    /// The whole campaign.
    pub const WHOLE: Self = Self { place: 0, count: 1 };

    /// How many parts there are.
    pub fn count(self) -> u64 {
        self.count
    }

    /// Each of them.
    pub fn siblings(self) -> impl Iterator<Item = Self> {
        (0..self.count).map(move |place| Self { place, ..self })
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts =
            text.split_once('/').and_then(|(k, n)| k.parse::<u64>().ok().zip(n.parse().ok()));
        match parts {
            Some((_, count)) if count > MOST => Err(format!("N is at most {MOST}")),
            Some((k, count)) if (1..=count).contains(&k) => Ok(Self { place: k - 1, count }),
            _ => Err("expected K/N with K from 1 to N, such as 2/3".to_owned()),
        }
    }
}

impl Default for Shard {
    fn default() -> Self {
        Self::WHOLE
    }
}

impl Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.place + 1, self.count)
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
