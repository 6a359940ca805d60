//! The bytes of integers and floats, whatever their width.

use super::Scalar;

impl Scalar {
    /// The least and the greatest value, if it is an integer.
    pub(super) fn integer_range(self) -> Option<(i128, i128)> {
        Some(match self {
            Self::U8 => (0, u8::MAX.into()),
            Self::U16 => (0, u16::MAX.into()),
            Self::U32 => (0, u32::MAX.into()),
            Self::U64 => (0, u64::MAX.into()),
            Self::I8 => (i8::MIN.into(), i8::MAX.into()),
            Self::I16 => (i16::MIN.into(), i16::MAX.into()),
            Self::I32 => (i32::MIN.into(), i32::MAX.into()),
            Self::I64 => (i64::MIN.into(), i64::MAX.into()),
            Self::Bool | Self::F32 | Self::F64 | Self::Entity => return None,
        })
    }

    /// Reads an integer, a flag or an id.
    pub(super) fn read_integer(self, bytes: &[u8]) -> i128 {
        let mut wide = [0; 16];
        wide[..bytes.len()].copy_from_slice(bytes);
        let is_signed = self.integer_range().is_some_and(|(least, _)| least < 0);
        let unused = if is_signed { 128 - 8 * bytes.len() } else { 0 };
        i128::from_le_bytes(wide) << unused >> unused
    }
}

/// Reads an `f32` or an `f64`.
pub(crate) fn read_float(bytes: &[u8]) -> f64 {
    match bytes.len() {
        4 => bytemuck::pod_read_unaligned::<f32>(bytes).into(),
        _ => bytemuck::pod_read_unaligned(bytes),
    }
}
