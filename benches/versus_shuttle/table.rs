//! Prints a row for each case, and the geometric mean of each column.

pub struct Table<const COLUMNS: usize> {
    rows: Vec<[f64; COLUMNS]>,
}

impl<const COLUMNS: usize> Table<COLUMNS> {
    pub fn new(title: &str, headings: [&str; COLUMNS]) -> Self {
        println!("{title:32}{}", headings.map(|heading| format!("{heading:>10}")).concat());
        Self { rows: Vec::new() }
    }

    pub fn add(&mut self, name: &str, row: [f64; COLUMNS]) {
        let cell = |value: f64| format!("{value:10.*}", if value < 1.0 { 2 } else { 1 });
        println!("{name:32}{}", row.map(cell).concat());
        self.rows.push(row);
    }

    /// Gives the means.
    pub fn finish(mut self) -> [f64; COLUMNS] {
        let means = std::array::from_fn(|column| {
            let logs: f64 = self.rows.iter().map(|row| row[column].ln()).sum();
            (logs / self.rows.len() as f64).exp()
        });
        self.add("geometric mean", means);
        means
    }
}
