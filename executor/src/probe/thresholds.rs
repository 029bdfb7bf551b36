//! The sizes at which the executor changes its ways.
//!
//! Each is a constant in the plain build. A probe may give one another value, so that a case of ten
//! items reaches the code that otherwise takes a million. No value changes a result.

macro_rules! thresholds {
    ($($variant:ident = $name:literal, $usual:expr, [$($other:expr),+]: $about:literal,)*) => {
        named! {
            /// A size at which the executor changes its ways.
            Threshold { $($variant = $name: $about,)* }
        }

        impl Threshold {
            /// Its value in the plain build.
            #[inline(always)]
            pub fn usual(self) -> usize {
                match self {
                    $(Self::$variant => $usual,)*
                }
            }

            /// Other values that are worth trying. They and the usual one span all that are allowed.
            pub fn others(self) -> &'static [usize] {
                match self {
                    $(Self::$variant => &[$($other),+],)*
                }
            }
        }
    };
}

thresholds! {
    LookBack = "plan.look_back", 8, [1, 2]: "writes, or equal nodes, in other arms of a branch that a read looks past",
    SsaStatements = "plan.ssa_statements", 1000, [8, 30, 100]: "statements above which a loop keeps its variables in their registers, and has no plan",
    StraightRun = "rounds.straight_run", 128, [2, 5]: "scalar instructions that run without a jump, and so without a look at the stack",
    UnrolledRounds = "plan.unrolled_rounds", 12, [2, 20]: "rounds of an inner loop that may be written out",
    UnrolledNodes = "plan.unrolled_nodes", 1000, [24, 1200]: "nodes that an inner loop may be written out to",
    LeastRounds = "plan.least_rounds", 32, [2, 3]: "rounds that are worth a batch, whatever its plan costs",
    Restarts = "batch.restarts", 4, [1, 2]: "times that a batch may start again",
    RunAhead = "batch.run_ahead", 4096, [2, 16]: "inner rounds that a batch may always take in step",
    LoggedPerLane = "batch.logged_per_lane", 6, [1]: "accesses that a batch may log, for each lane of its limit",
    StagedPerLane = "batch.staged_per_lane", 8, [1]: "steps that a batch may stage, for each lane of its limit",
    LongestSpread = "batch.longest_spread", 1 << 22, [64]: "inner rounds above which a spread leaves the lanes to its inner loop",
    Unmeasured = "batch.unmeasured", 1 << 24, [0]: "the size up to which a column's range grows without a look at the stored lanes",
    Chunk = "list.chunk", 64, [1, 2, 4]: "rows that an event saves together",
    ShortColumn = "list.short_column", 1 << 16, [0]: "rows below which a column that is mostly saved is saved whole",
    JournalSlack = "list.journal_slack", 256, [0, 4]: "cells by which a batch's record may outgrow its column",
    SpareRows = "list.spare_rows", 1024, [0, 4]: "rows of unused room that a state's column may always keep",
    OwnRows = "list.own_rows", 1 << 16, [0, 4]: "rows of room that a handler's own list keeps between events",
    CompactSlack = "list.compact_slack", 16, [0, 1]: "removed rows that may always stay at a list's front",
    MendSlack = "list.mend_slack", 128, [0, 2]: "changed rows for which a roll-back always mends an index",
    SearchCost = "list.search_cost", 16, [0, 1, 1024]: "keys that can be indexed for the cost of a binary search",
    DirectSlots = "list.direct_slots", 16, [0, 1, 256]: "slots that a direct index may have for each key",
    SmallTable = "list.small_table", 1 << 18, [0]: "slots below which a hash table grows in larger steps",
    TagBits = "list.tag_bits", 32, [1, 3]: "bits in the hash of a key that does not fit 4 bytes",
    LongestProbe = "list.longest_probe", 128, [0, 2]: "slots that a key may lie from its home, before a tree takes over",
    BucketKeys = "list.bucket_keys", 4, [1, 32]: "keys in a bucket of the radix directory, on average",
    RankNode = "list.rank_node", 64, [4, 5, 6]: "entries at which a node of the counted B-tree splits",
}

impl Threshold {
    /// The values that a probe may give it.
    pub fn allowed(self) -> std::ops::RangeInclusive<usize> {
        let values = || self.others().iter().copied();
        values().fold(self.usual(), usize::min)..=values().fold(self.usual(), usize::max)
    }
}
