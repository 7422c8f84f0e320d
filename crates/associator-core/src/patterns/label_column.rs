//! Text that goes with each pair or event, such as its class.

/// One value for each row.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LabelColumn {
    /// What the column is called.
    pub header: String,
    /// The distinct values, in order of first appearance.
    pub values: Vec<String>,
    /// Each row's place in `values`.
    pub codes: Vec<u32>,
}

impl LabelColumn {
    /// The value of one row.
    pub fn value(&self, row: usize) -> &String {
        &self.values[self.codes[row] as usize]
    }
}
