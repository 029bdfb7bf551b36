//! What a finding's cause is, and whether two findings have the same one.
//!
//! | Module | Job |
//! |---|---|
//! | `blame` | the paths without which one case passes |
//! | `study` | a bug's profile, from its minimised case and the mutants of that which fail too |
//! | `profile` | whether a case, or another profile, is of the same bug |

mod blame;
mod profile;
mod study;

pub use self::blame::blame;
pub use self::profile::{Likeness, Profile};
pub use self::study::{Sighting, Student};
