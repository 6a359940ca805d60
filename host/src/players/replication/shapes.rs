//! Which fields the entities of each page have, section by section, for each audience.

use std::{ops::Range, rc::Rc};

use foldhash::HashMap;

use crate::data::{
    replication::{Field, Part, Scene},
    schema::Audience,
    world::Location,
};

/// The audiences that a player can be in, narrowest first.
const AUDIENCES: [Audience; 3] = [Audience::Owner, Audience::Nearby, Audience::Everybody];
/// The one section of protocol 1, which has all of an entity.
pub(super) const WHOLE_ENTITY: u32 = u32::MAX;

/// An audience's place in [`AUDIENCES`], which is also its number on the wire.
#[inline]
pub(super) fn place_of(audience: Audience) -> usize {
    (audience as usize).saturating_sub(1)
}

pub(super) struct ShapeField {
    pub field: Field,
    /// Among its part's fields.
    pub place: usize,
    /// Among all fields, from 1.
    pub number: u32,
    /// In a version's bytes.
    pub at: Range<usize>,
}

pub(super) struct ShapePart {
    /// Among the schema's parts.
    pub place: usize,
    pub fields: Vec<ShapeField>,
}

/// The fields of a section that one audience sees. Equal shapes are one object.
pub(super) struct Shape {
    /// The widest audience that sees just these fields.
    pub audience: Audience,
    pub parts: Vec<ShapePart>,
    pub bytes: usize,
}

impl Shape {
    pub(super) fn fields(&self) -> impl Iterator<Item = &ShapeField> {
        self.parts.iter().flat_map(|it| &it.fields)
    }

    /// Appends a row's fields, end to end.
    pub(super) fn gather(&self, scene: &Scene, at: Location, out: &mut Vec<u8>) {
        for part in &self.parts {
            // A deploy can move fields in their rows and leave the shapes as they are.
            let stored = &scene.schema.parts[part.place].fields;
            let row = scene.columns[part.place].row(at).unwrap_or_default();
            for field in &part.fields {
                out.extend_from_slice(&row[stored[field.place].span.clone()]);
            }
        }
    }
}

pub(super) struct Section {
    pub number: u32,
    pub is_limited: bool,
    /// By audience. It is `None` for one that sees no field.
    pub shapes: [Option<Rc<Shape>>; 3],
}

/// What all entities of a page have in common.
pub(super) struct PageShapes {
    /// The last is the whole entity.
    pub sections: Vec<Section>,
    /// The greatest that a trusted component declares, or else 1.
    pub importance: f32,
    /// The same among the limited plugins' components.
    pub limited_importance: f32,
    /// It changes whenever a replicated value on the page may have.
    pub version: u64,
}

#[derive(Default)]
pub(super) struct Shapes {
    /// By the parts' places, and the audience.
    known: HashMap<(Vec<usize>, Audience), Rc<Shape>>,
}

impl Shapes {
    /// `None` stands for the resources.
    pub(super) fn of_page(&mut self, scene: &Scene, page: Option<u32>) -> PageShapes {
        let (schema, number) = (&*scene.schema, page.unwrap_or(Location::RESOURCE.page));
        let is_here = |&place: &usize| {
            schema.parts[place].is_resource == page.is_none()
                && scene.columns[place].page(number).is_some()
        };
        let all: Vec<usize> = (0..schema.parts.len()).filter(is_here).collect();
        let mut by_section = all.clone();
        by_section.sort_by_key(|&it| schema.sections[it]);
        let groups = by_section.chunk_by(|&a, &b| schema.sections[a] == schema.sections[b]);
        let numbered = groups.map(|places| (schema.sections[places[0]], places));
        let sections = numbered.chain([(WHOLE_ENTITY, &all[..])]).map(|(number, places)| Section {
            number,
            is_limited: number != WHOLE_ENTITY && schema.parts[places[0]].limited_owner.is_some(),
            shapes: AUDIENCES.map(|audience| self.shape(&schema.parts, places, audience)),
        });
        let importance = |is_limited: bool| {
            let parts = all.iter().map(|&it| &schema.parts[it]);
            let declared = parts.filter(|it| it.limited_owner.is_some() == is_limited);
            declared.filter_map(|it| it.importance).reduce(f64::max).unwrap_or(1.0) as f32
        };
        let versions = all.iter().map(|&it| scene.columns[it].page_version(number));
        PageShapes {
            sections: sections.collect(),
            importance: importance(false),
            limited_importance: importance(true),
            version: versions.sum::<u64>() + page.map_or(0, |it| scene.pages[it as usize].edits),
        }
    }

    fn shape(&mut self, parts: &[Part], places: &[usize], audience: Audience) -> Option<Rc<Shape>> {
        let audiences = |place: usize| parts[place].fields.iter().map(|it| it.audience);
        let audience =
            places.iter().flat_map(|&it| audiences(it)).filter(|&it| it >= audience).min()?;
        let seen = places.iter().copied().filter(|&it| audiences(it).any(|it| it >= audience));
        let shape =
            self.known.entry((seen.collect(), audience)).or_insert_with_key(|(places, _)| {
                let mut bytes = 0;
                let mut part = |place: usize| {
                    let before: usize = parts[..place].iter().map(|it| it.fields.len()).sum();
                    let fields = parts[place].fields.iter().enumerate();
                    let fields =
                        fields.filter(|(_, it)| it.audience >= audience).map(|(place, field)| {
                            let (number, start) = ((before + place + 1) as u32, bytes);
                            bytes += field.span.len();
                            ShapeField { field: field.clone(), place, number, at: start..bytes }
                        });
                    ShapePart { place, fields: fields.collect() }
                };
                let parts = places.iter().map(|&it| part(it)).collect();
                Rc::new(Shape { audience, parts, bytes })
            });
        Some(shape.clone())
    }
}
