use crate::{
    config::SpaceSettings,
    data::schema::{Catalog, DataId, DataKind, FieldType, Layout, Scalar},
    util::text::{printable, suggest},
};

/// The third part is 0 in a flat world. Cells divide only the first two.
pub(crate) type Point = [f64; 3];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Cell {
    /// Any number that tells realms apart.
    pub realm: u64,
    pub x: i32,
    pub y: i32,
}

impl Cell {
    pub(crate) fn is_black(self) -> bool {
        (self.x ^ self.y) & 1 == 1
    }

    /// Itself and the four that share an edge with it.
    pub(crate) fn and_edge_neighbours(self) -> [Self; 5] {
        let step = |(x, y): (i32, i32)| Self {
            x: self.x.saturating_add(x),
            y: self.y.saturating_add(y),
            ..self
        };
        [(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)].map(step)
    }
}

/// How positions are read and divided into cells.
#[derive(Debug, PartialEq)]
pub(crate) struct Grid {
    pub position: DataId,
    /// The offset and type of each coordinate in a stored row.
    axes: Vec<(usize, Scalar)>,
    pub cell_size: f64,
    pub(super) cells_per_unit: f64,
    pub(super) tier_radii: [u32; 3],
    pub(super) max_observers: usize,
    pub(super) crowd_size: usize,
}

impl Grid {
    pub(crate) fn new(settings: &SpaceSettings, catalog: &Catalog) -> Result<Self, String> {
        let name = settings
            .position
            .as_ref()
            .ok_or("`space.position` is not set; name the position component there")?;
        let Some(position) =
            catalog.id(name).filter(|&data| catalog.layout(data).kind == DataKind::Component)
        else {
            let components =
                catalog.by_name().filter(|(_, layout)| layout.kind == DataKind::Component);
            let remedy = suggest(name, components.map(|(_, layout)| layout.name.as_str()));
            return Err(format!(
                "`space.position` is `{}`, which is not a component; {remedy}",
                printable(name, 120)
            ));
        };
        Ok(Self {
            position,
            axes: axes(catalog.layout(position), &settings.axes)?,
            cell_size: settings.cell_size,
            cells_per_unit: settings.cell_size.recip(),
            tier_radii: settings.tier_radii,
            max_observers: settings.max_observers as usize,
            crowd_size: settings.crowd_size as usize,
        })
    }

    /// The point in a stored row of the position, unless a coordinate is not finite.
    #[inline]
    pub(crate) fn read(&self, row: &[u8]) -> Option<Point> {
        let float = |offset: usize| Some(f32::from_le_bytes(*row.get(offset..)?.first_chunk()?));
        let floats = match self.axes[..] {
            [(x, Scalar::F32), (y, Scalar::F32)] => [float(x)?, float(y)?, 0.0],
            [(x, Scalar::F32), (y, Scalar::F32), (z, Scalar::F32)] => {
                [float(x)?, float(y)?, float(z)?]
            }
            _ => return self.read_any(row),
        };
        floats.iter().all(|coordinate| coordinate.is_finite()).then(|| floats.map(f64::from))
    }

    fn read_any(&self, row: &[u8]) -> Option<Point> {
        let mut point = [0.0; 3];
        for (coordinate, &(offset, scalar)) in point.iter_mut().zip(&self.axes) {
            let bytes = &row[offset..];
            *coordinate = match scalar {
                Scalar::F32 => f32::from_le_bytes(*bytes.first_chunk()?).into(),
                Scalar::F64 => f64::from_le_bytes(*bytes.first_chunk()?),
                Scalar::I16 => i16::from_le_bytes(*bytes.first_chunk()?).into(),
                Scalar::I32 => i32::from_le_bytes(*bytes.first_chunk()?).into(),
                Scalar::I64 => i64::from_le_bytes(*bytes.first_chunk()?) as f64,
                Scalar::U16 => u16::from_le_bytes(*bytes.first_chunk()?).into(),
                _ => u32::from_le_bytes(*bytes.first_chunk()?).into(),
            };
        }
        point.iter().all(|coordinate| coordinate.is_finite()).then_some(point)
    }

    #[inline]
    pub(super) fn is_flat(&self) -> bool {
        self.axes.len() == 2
    }

    /// The cell of a point. Whatever lies beyond 2^31 cells counts as being in the last.
    #[inline]
    pub(crate) fn cell(&self, realm: u64, [x, y, _]: Point) -> Cell {
        // `floor` would be a library call on most x86 targets.
        let index = |coordinate: f64| {
            let exact = coordinate / self.cell_size;
            let exact = if exact > i32::MIN.into() { exact } else { i32::MIN.into() };
            let exact = if exact < i32::MAX.into() { exact } else { i32::MAX.into() };
            round(exact) - i32::from(exact < round(exact).into())
        };
        Cell { realm, x: index(x), y: index(y) }
    }

    /// The same grid with cells of another width.
    pub(crate) fn with_cell_size(&self, cell_size: f64) -> Self {
        Self { cell_size, cells_per_unit: cell_size.recip(), axes: self.axes.clone(), ..*self }
    }

    pub(super) fn block(&self, cell: Cell) -> Cell {
        let width = self.tier_radii[2].max(1) as i32;
        Cell { x: cell.x.div_euclid(width), y: cell.y.div_euclid(width), ..cell }
    }
}

/// The nearest whole number to one within `i32`. Adding 1.5 × 2^52 leaves it in the low bits, which
/// is quicker than a cast, since that saturates.
#[inline(always)]
pub(super) fn round(number: f64) -> i32 {
    (number + 1.5 * (1u64 << 52) as f64).to_bits() as i32
}

fn axes(layout: &Layout, chosen: &[String]) -> Result<Vec<(usize, Scalar)>, String> {
    use Scalar::{F32, F64, I16, I32, I64, U16, U32};
    let mut numbers: Vec<(String, (usize, Scalar))> = Vec::new();
    for field in &layout.fields {
        match &field.ty {
            FieldType::Scalar(scalar) => {
                numbers.push((field.name.clone(), (field.offset, *scalar)))
            }
            FieldType::Array(item, count @ 2..=4) if let FieldType::Scalar(scalar) = **item => {
                let part = |n: usize| {
                    (format!("{}[{n}]", field.name), (field.offset + n * item.size(), scalar))
                };
                numbers.extend((0..*count as usize).map(part));
            }
            _ => {}
        }
    }
    numbers.retain(|(_, (_, scalar))| matches!(scalar, F32 | F64 | I16 | I32 | I64 | U16 | U32));
    let find = |name: &str| numbers.iter().find(|(known, _)| known == name).map(|&(_, axis)| axis);

    if !chosen.is_empty() {
        let unknown = |name: &String| {
            let (shown, remedy) = (
                printable(name, 120),
                suggest(name, numbers.iter().map(|(name, _)| name.as_str())),
            );
            format!(
                "`space.axes` has `{shown}`, which is not a number in `{}`; {remedy}",
                layout.name
            )
        };
        return chosen.iter().map(|name| find(name).ok_or_else(|| unknown(name))).collect();
    }
    let by_name: Vec<_> = ["x", "y", "z"].into_iter().filter_map(find).collect();
    let in_arrays: Vec<_> =
        numbers.iter().filter(|(name, _)| name.ends_with(']')).map(|&(_, axis)| axis).collect();
    [by_name, in_arrays].into_iter().find(|axes| matches!(axes.len(), 2 | 3)).ok_or_else(|| {
        format!("`{}` has neither `x` and `y` nor one array of coordinates; list its fields in `space.axes`", layout.name)
    })
}
