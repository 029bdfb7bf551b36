//! The names of generated cases: `SEED:INDEX@VERSION`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::VERSION;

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

impl FromStr for CaseId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let malformed = || format!("`{text}` is not a case id, such as 23:417 or 23:417@{VERSION}");
        let (seed, rest) = text.split_once(':').ok_or_else(malformed)?;
        let (index, version) = match rest.split_once('@') {
            Some((index, version)) => (index, version.parse().map_err(|_| malformed())?),
            None => (rest, VERSION),
        };
        if version != VERSION {
            return Err(format!(
                "`{text}` is from generator version {version}, and this is version {VERSION}, \
                 where it would name another case: use the finding's saved file, or the commit \
                 that reported it"
            ));
        }
        Ok(Self { seed: seed.parse()?, index: index.parse().map_err(|_| malformed())? })
    }
}

impl fmt::Display for CaseId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}@{VERSION}", self.seed, self.index)
    }
}
