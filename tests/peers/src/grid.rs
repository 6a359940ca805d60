//! The native peers' search for neighbours: a plain grid, sorted afresh in each tick.

use crate::kernels::Vec2;

#[derive(Clone, Copy)]
struct Point<T> {
    /// Tickwright measures distances in doubles, and near ties must fall the same way here.
    position: [f64; 2],
    number: u32,
    value: T,
}

/// A point within the radius of a search. The fields are in the order that ranks them.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
struct Candidate {
    /// The bits of a float that is not negative, which order as it does and compare faster.
    squared_distance: u64,
    number: u32,
    index: u32,
}

/// Covers a square from the origin, with cells as wide as the radius of its searches.
pub struct Grid<T> {
    radius: f64,
    cells_per_unit: f64,
    columns: usize,
    /// Where each cell's points begin, row by row, and then where the last cell's end.
    starts: Vec<u32>,
    points: Vec<Point<T>>,
    unsorted: Vec<(u32, Point<T>)>,
    candidates: Vec<Candidate>,
}

impl<T: Copy> Grid<T> {
    pub fn new(side: f32, radius: f32) -> Self {
        let columns = (side / radius) as usize + 1;
        Self {
            radius: radius.into(),
            cells_per_unit: 1.0 / f64::from(radius),
            columns,
            starts: vec![0; columns * columns + 1],
            points: Vec::new(),
            unsorted: Vec::new(),
            candidates: Vec::new(),
        }
    }

    fn cell(&self, position: [f64; 2]) -> [usize; 2] {
        position.map(|part| ((part * self.cells_per_unit) as u32 as usize).min(self.columns - 1))
    }

    /// Sorts the entities by cell. Each is a number of its own, a position, and what searches give.
    pub fn rebuild(&mut self, entities: impl Iterator<Item = (u32, Vec2, T)>) {
        self.starts.fill(0);
        self.unsorted.clear();
        for (number, position, value) in entities {
            let position = position.map(f64::from);
            let [column, row] = self.cell(position);
            let cell = row * self.columns + column;
            self.starts[cell] += 1;
            self.unsorted.push((cell as u32, Point { position, number, value }));
        }
        let mut end = 0;
        for start in &mut self.starts {
            end += *start;
            *start = end;
        }
        if let Some(&(_, filler)) = self.unsorted.first() {
            self.points.resize(self.unsorted.len(), filler);
        } else {
            self.points.clear();
        }
        // Each cell fills from its end, which leaves `starts` at the beginnings.
        for &(cell, point) in &self.unsorted {
            let start = &mut self.starts[cell as usize];
            *start -= 1;
            self.points[*start as usize] = point;
        }
        self.candidates.resize(self.points.len(), Candidate::default());
    }

    /// The offsets and values of up to `limit` others around the entity `number`, nearest first.
    #[inline]
    pub fn nearest(
        &mut self,
        number: u32,
        centre: Vec2,
        limit: usize,
    ) -> impl Iterator<Item = (Vec2, &T)> {
        let centre = centre.map(f64::from);
        let offset = move |point: &Point<T>| [0, 1].map(|axis| point.position[axis] - centre[axis]);
        let ([column, row], last) = (self.cell(centre), self.columns - 1);
        let (reach, mut count) = (self.radius * self.radius, 0);
        for row in row.saturating_sub(1)..=(row + 1).min(last) {
            let start = self.starts[row * self.columns + column.saturating_sub(1)];
            let end = self.starts[row * self.columns + (column + 1).min(last) + 1];
            for (point, index) in self.points[start as usize..end as usize].iter().zip(start..) {
                let [x, y] = offset(point);
                let squared = x * x + y * y;
                // Writing every point and counting some avoids a branch that cannot be predicted.
                self.candidates[count] =
                    Candidate { squared_distance: squared.to_bits(), number: point.number, index };
                count += usize::from((squared <= reach) & (point.number != number));
            }
        }

        // An insertion sort, which keeps only the first `limit` in order.
        let candidates = &mut self.candidates[..count];
        for next in 1..count {
            let (candidate, mut place) = (candidates[next], next.min(limit));
            while place > 0 && candidate < candidates[place - 1] {
                candidates[place] = candidates[place - 1];
                place -= 1;
            }
            candidates[place] = candidate;
        }
        let points = &self.points;
        candidates[..count.min(limit)].iter().map(move |candidate| {
            let point = &points[candidate.index as usize];
            (offset(point).map(|part| part as f32), &point.value)
        })
    }
}
