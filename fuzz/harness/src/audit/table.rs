//! A value for each of a list's rows, in a table that costs nothing to empty.

#[derive(Default)]
pub(super) struct Table<T> {
    /// An entry counts only if it was made in the present era.
    entries: Vec<(u32, T)>,
    era: u32,
}

impl<T: Copy + Default> Table<T> {
    /// Empties it. That must come before its first use too.
    pub fn clear(&mut self) {
        self.era += 1;
    }

    /// A row's value, which is `first` if the row has had none.
    pub fn entry(&mut self, row: usize, first: T) -> &mut T {
        if row >= self.entries.len() {
            self.entries.resize(row + 1, Default::default());
        }
        let entry = &mut self.entries[row];
        if entry.0 != self.era {
            *entry = (self.era, first);
        }
        &mut entry.1
    }
}
