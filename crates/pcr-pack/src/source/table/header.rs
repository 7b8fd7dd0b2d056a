//! Tells a table's header from its titles, and from rows whose files are missing.

use crate::source::columns;
use crate::source::names::has_image_extension;

pub(super) type Cells = Vec<String>;

/// The first rows of a table, cut at the first one that names a file.
pub(super) struct Start<'a> {
    pub above: &'a [Cells],
    pub data: &'a [Cells],
    /// The column that names the files.
    pub image: usize,
}

impl Start<'_> {
    /// The number of cells that most rows have.
    pub fn width(&self) -> usize {
        let widths = || self.data.iter().map(Vec::len);
        let rank = |width: &usize| (widths().filter(|other| other == width).count(), *width);
        widths().max_by_key(rank).unwrap_or(0)
    }

    /// The header's place among the rows above: the widest, then the one with the most known names,
    /// then the last. `is_known` tells whether a cell is a likely name for a column.
    pub fn header(&self, is_known: impl Fn(&str) -> bool) -> Option<usize> {
        let width = self.width();
        let rank = |(at, cells): (usize, &Cells)| {
            let known = cells.iter().filter(|cell| is_known(cell)).count();
            let filled = cells.iter().filter(|cell| !cell.is_empty()).count();
            let is_wide = filled + 1 >= width && filled >= width.min(2);
            let is_header = known > 0 || (is_wide && !self.is_like_data(cells));
            let names_image = cells.iter().any(|cell| has_image_extension(cell));
            (is_header && !names_image).then_some((is_wide, known, at))
        };
        self.above.iter().enumerate().filter_map(rank).max().map(|(.., at)| at)
    }

    fn is_like_data(&self, cells: &[String]) -> bool {
        cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty()).any(|(at, cell)| {
            let is_id = at == self.image
                && cells.len() >= self.width()
                && cell.contains(|c: char| c.is_ascii_digit());
            is_id
                || cell.parse::<i64>().is_ok()
                || self.data.iter().any(|row| row.get(at) == Some(cell))
        })
    }

    /// A name for each column. CelebA and R leave out the name of the first.
    pub fn names(&self, header: &[String]) -> Cells {
        let names_image = header.get(self.image).is_some_and(|name| columns::is_image_name(name));
        let is_short = header.len() + 1 == self.width() && !names_image;
        is_short.then(String::new).into_iter().chain(header.iter().cloned()).collect()
    }

    /// In a table without a header, how many of the rows above are titles.
    pub fn titles(&self) -> usize {
        let is_title = |cells: &&Cells| {
            cells.len() < self.width() && !cells.iter().any(|cell| has_image_extension(cell))
        };
        self.above.iter().take_while(is_title).count()
    }
}
