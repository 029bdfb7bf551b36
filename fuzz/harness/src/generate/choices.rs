//! The source of the generator's choices: ChaCha words for a seed, or a fuzzer's bytes.
//!
//! Every choice is made by [`Choices::below`]. When the bytes run out it gives 0 for ever, so 0
//! must always be a choice that leads to an end.

use arbitrary::Unstructured;
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use super::CaseId;

pub(super) enum Choices {
    Words(Box<ChaCha8Rng>),
    /// A fuzzer's input, and how much of it has been used.
    Bytes(Box<[u8]>, usize),
}

impl Choices {
    pub fn of_id(id: &CaseId) -> Self {
        let mut words = ChaCha8Rng::from_seed(id.seed.key());
        words.set_stream(id.index);
        Self::Words(Box::new(words))
    }

    /// A number from 0 to `count - 1`.
    pub fn below(&mut self, count: u32) -> u32 {
        match self {
            // Only the raw words are stable between versions of the library.
            Self::Words(words) => ((u64::from(words.next_u32()) * u64::from(count)) >> 32) as u32,
            Self::Bytes(bytes, used) => {
                let mut rest = Unstructured::new(&bytes[*used..]);
                let choice = rest.int_in_range(0..=count.saturating_sub(1)).unwrap_or(0);
                *used = bytes.len() - rest.len();
                choice
            }
        }
    }

    /// A number from `least` to `most`, both included.
    pub fn between(&mut self, least: u32, most: u32) -> u32 {
        least + self.below(most.saturating_sub(least) + 1)
    }

    /// True `percent` times in a hundred.
    pub fn chance(&mut self, percent: u32) -> bool {
        self.below(100) + percent >= 100
    }

    pub fn one_of<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len() as u32) as usize].clone()
    }

    pub fn any_of<T>(&mut self, options: impl IntoIterator<Item = T>) -> Option<T> {
        let mut options: Vec<T> = options.into_iter().collect();
        let count = options.len() as u32;
        (count > 0).then(|| options.swap_remove(self.below(count) as usize))
    }

    /// An index into `weights`, each as likely as its weight.
    pub fn weighted(&mut self, weights: &[u32]) -> usize {
        let mut left = self.below(weights.iter().sum());
        let passes = |&weight: &u32| left.checked_sub(weight).map(|rest| left = rest).is_none();
        weights.iter().position(passes).unwrap_or(0)
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for place in 1..items.len() {
            items.swap(place, place - self.below(place as u32 + 1) as usize);
        }
    }

    /// The two in either order.
    pub fn either_way<T>(&mut self, a: T, b: T) -> (T, T) {
        if self.chance(30) { (b, a) } else { (a, b) }
    }
}
