//! Copying rows between a view's layout and the stored one.

use std::ops::Range;

use super::{
    FieldType, Layout, View, ViewField,
    conversion::{Conversion, Part},
    layout::StoredField,
};
use crate::util::bytes::{append_row, with_constant_size};

/// Bytes that are the same fields in a view's row and in a stored row.
#[derive(Clone, Copy, Debug)]
struct Span {
    view: usize,
    stored: usize,
    len: usize,
}

/// A field whose stored type is wider than the view's.
#[derive(Debug)]
struct NarrowField {
    name: String,
    /// The view's.
    ty: FieldType,
    part: Part,
}

/// What stored rows that are written over stand for.
#[derive(Clone, Copy, PartialEq)]
enum Base {
    /// The view may have read them, so what it leaves as it saw it keeps its wider value.
    Existing,
    Defaults,
}

/// Turns stored rows into a view's rows and back.
#[derive(Debug)]
pub(crate) struct Projection {
    pub name: String,
    pub view_bytes: usize,
    pub stored_bytes: usize,
    /// The view has every stored field, at its stored offset.
    identical: bool,
    /// It is identical, and any bytes make a valid row, with no padding.
    verbatim: bool,
    spans: Vec<Span>,
    narrow_fields: Vec<NarrowField>,
    /// Stored bytes outside the view's fields. If it is identical, those are padding.
    gaps: Vec<Range<usize>>,
    /// Fields for which not all bytes are valid.
    checked: Vec<StoredField>,
    defaults: Vec<u8>,
}

impl Projection {
    /// Fields of the view that `layout` lacks, or has with a type that cannot hold theirs, are left out.
    pub(crate) fn new(view: &View, layout: &Layout) -> Self {
        let mut shared: Vec<(usize, &StoredField)> = (view.fields.iter())
            .filter_map(|field| {
                Some((field.offset, layout.field(&field.name).filter(|it| it.ty == field.ty)?))
            })
            .collect();
        let narrow = |field: &ViewField| {
            let stored = layout.field(&field.name);
            let stored = stored.filter(|it| it.ty != field.ty && it.ty.covers(&field.ty))?;
            let conversion = Conversion::new(&field.ty, &stored.ty);
            let part = Part { view: field.span(), stored: stored.span(), conversion };
            Some(NarrowField { name: stored.name.clone(), ty: field.ty.clone(), part })
        };
        shared.sort_by_key(|(_, stored)| stored.offset);

        let (mut spans, mut gaps, mut end) = (Vec::<Span>::new(), Vec::new(), 0);
        for &(view, stored) in &shared {
            let len = stored.ty.size();
            match spans.last_mut() {
                Some(last) if last.view + last.len == view && end == stored.offset => {
                    last.len += len
                }
                _ => spans.push(Span { view, stored: stored.offset, len }),
            }
            gaps.push(end..stored.offset);
            end = stored.offset + len;
        }
        gaps.push(end..layout.row_bytes());
        gaps.retain(|gap| !gap.is_empty());

        let checked = shared.iter().map(|&(_, stored)| stored).filter(|field| !field.ty.is_plain());
        let checked: Vec<StoredField> = checked.cloned().collect();
        let identical = view.row_bytes == layout.row_bytes()
            && shared.len() == layout.fields.len()
            && spans.iter().all(|span| span.view == span.stored);
        Self {
            name: layout.name.clone(),
            view_bytes: view.row_bytes,
            stored_bytes: layout.row_bytes(),
            identical,
            verbatim: identical && gaps.is_empty() && checked.is_empty(),
            checked,
            defaults: layout.defaults.clone(),
            spans,
            narrow_fields: view.fields.iter().filter_map(narrow).collect(),
            gaps,
        }
    }

    /// Whether stored rows can be handed to the view as they are, and its rows replace them whole.
    pub(crate) fn is_identical(&self) -> bool {
        self.identical
    }

    /// Appends the view's side of some stored rows.
    #[inline]
    pub(crate) fn read(&self, stored: &[u8], out: &mut Vec<u8>) {
        if self.identical {
            append_row(out, stored);
        } else {
            self.read_fields(stored, out);
        }
    }

    /// Appends the view's side of each stored row, and zeros for each that is missing.
    #[inline]
    pub(crate) fn read_each(&self, stored: &[Option<&[u8]>], out: &mut Vec<u8>) {
        /// From this width, zeroing a row before it is written takes longer than appending it.
        const WIDE_BYTES: usize = 64;
        if self.identical && self.view_bytes >= WIDE_BYTES {
            for row in stored {
                match row {
                    Some(row) => out.extend_from_slice(row),
                    None => out.resize(out.len() + self.view_bytes, 0),
                }
            }
            return;
        }
        let start = out.len();
        out.resize(start + stored.len() * self.view_bytes, 0);
        let whole = [Span { view: 0, stored: 0, len: self.view_bytes }];
        for span in if self.identical { &whole[..] } else { &self.spans } {
            let rows = out[start..].chunks_exact_mut(self.view_bytes.max(1)).zip(stored);
            with_constant_size(
                span.len,
                #[inline(always)]
                |len| {
                    for (target, source) in rows {
                        if let Some(source) = source {
                            target[span.view..span.view + len]
                                .copy_from_slice(&source[span.stored..span.stored + len]);
                        }
                    }
                },
            );
        }
        if !self.narrow_fields.is_empty() {
            self.read_narrow_fields(stored.iter().copied(), &mut out[start..]);
        }
    }

    #[cold]
    fn read_narrow_fields<'a>(
        &self,
        stored: impl Iterator<Item = Option<&'a [u8]>>,
        out: &mut [u8],
    ) {
        for (stored, out) in stored.zip(out.chunks_exact_mut(self.view_bytes)) {
            let Some(stored) = stored else { continue };
            for field in &self.narrow_fields {
                field.part.narrow(stored, out);
            }
        }
    }

    fn read_fields(&self, stored: &[u8], out: &mut Vec<u8>) {
        let start = out.len();
        out.resize(start + stored.len() / self.stored_bytes.max(1) * self.view_bytes, 0);
        for &Span { view, stored: from, len } in &self.spans {
            let to = Strided { rows: &mut out[start..], row_bytes: self.view_bytes, offset: view };
            copy_strided(
                Strided { rows: stored, row_bytes: self.stored_bytes, offset: from },
                to,
                len,
            );
        }
        if !self.narrow_fields.is_empty() {
            self.read_narrow_fields(
                stored.chunks_exact(self.stored_bytes).map(Some),
                &mut out[start..],
            );
        }
    }

    /// Writes a view's rows over as many stored rows, leaving other fields alone.
    pub(crate) fn write(&self, rows: &[u8], stored: &mut [u8]) -> Result<(), String> {
        self.write_over(Base::Existing, rows, stored)
    }

    fn write_over(&self, base: Base, rows: &[u8], stored: &mut [u8]) -> Result<(), String> {
        for &Span { view, stored: to, len } in &self.spans {
            let from = Strided { rows, row_bytes: self.view_bytes, offset: view };
            copy_strided(
                from,
                Strided { rows: stored, row_bytes: self.stored_bytes, offset: to },
                len,
            );
        }
        for field in &self.narrow_fields {
            self.write_narrow_field(field, base, rows, stored)?;
        }
        self.canonicalise(stored)
    }

    #[cold]
    fn write_narrow_field(
        &self,
        NarrowField { name, ty, part }: &NarrowField,
        base: Base,
        rows: &[u8],
        stored: &mut [u8],
    ) -> Result<(), String> {
        let (mut value, mut seen) = (vec![0; part.view.len()], vec![0; part.view.len()]);
        for (row, stored) in
            rows.chunks_exact(self.view_bytes).zip(stored.chunks_exact_mut(self.stored_bytes))
        {
            value.copy_from_slice(&row[part.view.clone()]);
            ty.canonicalise(&mut value).map_err(|why| self.explain(name, &why))?;
            let stored = &mut stored[part.stored.clone()];
            if base == Base::Existing {
                seen.fill(0);
                part.conversion.narrow(stored, &mut seen);
                part.conversion.merge(&value, &seen, stored);
            } else {
                part.conversion.widen(&value, stored);
            }
        }
        Ok(())
    }

    /// Appends the stored rows that result from writing a view's rows over those that
    /// `append_old` appends. An identical view has no need of them.
    #[inline]
    pub(crate) fn append_over(
        &self,
        rows: &[u8],
        out: &mut Vec<u8>,
        append_old: impl FnOnce(&mut Vec<u8>),
    ) -> Result<(), String> {
        self.append(Base::Existing, rows, out, append_old)
    }

    #[inline]
    fn append(
        &self,
        base: Base,
        rows: &[u8],
        out: &mut Vec<u8>,
        append_old: impl FnOnce(&mut Vec<u8>),
    ) -> Result<(), String> {
        let start = out.len();
        if !self.identical {
            append_old(out);
            return self.write_over(base, rows, &mut out[start..]);
        }
        append_row(out, rows);
        if self.verbatim {
            return Ok(());
        }
        for gap in &self.gaps {
            for row in out[start..].chunks_exact_mut(self.stored_bytes) {
                row[gap.clone()].fill(0);
            }
        }
        self.canonicalise(&mut out[start..])
    }

    /// Appends `count` new stored rows. Fields outside the view take their defaults.
    #[inline]
    pub(crate) fn append_new(
        &self,
        count: usize,
        rows: &[u8],
        out: &mut Vec<u8>,
    ) -> Result<(), String> {
        self.append(Base::Defaults, rows, out, |out| {
            for _ in 0..count {
                out.extend_from_slice(&self.defaults);
            }
        })
    }

    /// Copies the view's fields from one stored row to another, and says whether that altered it.
    pub(crate) fn copy_fields(&self, from: &[u8], to: &mut [u8]) -> bool {
        let mut altered = false;
        for &Span { stored, len, .. } in &self.spans {
            altered |= to[stored..stored + len] != from[stored..stored + len];
            to[stored..stored + len].copy_from_slice(&from[stored..stored + len]);
        }
        for NarrowField { part, .. } in &self.narrow_fields {
            let [mut value, mut seen] = [(); 2].map(|()| vec![0; part.view.len()]);
            part.conversion.narrow(&from[part.stored.clone()], &mut value);
            part.conversion.narrow(&to[part.stored.clone()], &mut seen);
            part.conversion.merge(&value, &seen, &mut to[part.stored.clone()]);
            altered |= value != seen;
        }
        altered
    }

    /// Whether the view has the stored field that begins at this offset.
    pub(crate) fn has_field_at(&self, offset: usize) -> bool {
        self.spans.iter().any(|it| (it.stored..it.stored + it.len).contains(&offset))
            || self.narrow_fields.iter().any(|it| it.part.stored.start == offset)
    }

    fn explain(&self, field: &str, why: &str) -> String {
        format!("field `{field}` of `{}`: {why}", self.name)
    }

    fn canonicalise(&self, stored: &mut [u8]) -> Result<(), String> {
        for field in &self.checked {
            let span = field.span();
            for row in stored.chunks_exact_mut(self.stored_bytes) {
                (field.ty.canonicalise(&mut row[span.clone()]))
                    .map_err(|why| self.explain(&field.name, &why))?;
            }
        }
        Ok(())
    }
}

/// The same place in each of some packed rows.
struct Strided<R> {
    rows: R,
    row_bytes: usize,
    offset: usize,
}

/// Copies `len` bytes of every row.
fn copy_strided(from: Strided<&[u8]>, to: Strided<&mut [u8]>, len: usize) {
    let rows = from.rows.chunks_exact(from.row_bytes).zip(to.rows.chunks_exact_mut(to.row_bytes));
    with_constant_size(
        len,
        #[inline(always)]
        |len| {
            for (source, target) in rows {
                target[to.offset..to.offset + len]
                    .copy_from_slice(&source[from.offset..from.offset + len]);
            }
        },
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stored() -> Layout {
        Layout::of_view(&View::component("c").define("a", 1u8).define("b", 2u16).define("c", 3u8))
    }

    #[test]
    fn a_view_sees_its_own_order_and_leaves_other_fields_alone() {
        let view = View::component("c").require::<u8>("c").require::<u8>("a");
        let projection = Projection::new(&view, &stored());
        let mut rows = vec![10, 0, 20, 0, 30, 0];
        let mut seen = Vec::new();
        projection.read(&rows, &mut seen);
        assert_eq!(seen, [30, 10]);
        projection.write(&[31, 11], &mut rows).unwrap();
        assert_eq!(rows, [11, 0, 20, 0, 31, 0]);
        projection.append_new(1, &[7, 8], &mut rows).unwrap();
        assert_eq!(rows[6..], [8, 0, 2, 0, 7, 0]);
    }

    #[test]
    fn padding_from_a_guest_is_not_stored() {
        let projection = Projection::new(&stored().as_view(), &stored());
        let mut rows = Vec::new();
        projection.append_new(1, &[1, 99, 2, 0, 3, 99], &mut rows).unwrap();
        assert_eq!(rows, [1, 0, 2, 0, 3, 0]);
    }
}
