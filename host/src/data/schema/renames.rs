//! A renamed field keeps its former names, so that an older build finds the same bytes.

use std::collections::{BTreeMap, BTreeSet};

use super::{Layout, MAX_RENAMES, View};

/// The names of one component, resource or event that are not a field's present name.
pub(super) struct Aliases(pub BTreeMap<String, String>);

impl Aliases {
    /// Joins the stored aliases with the views' renames. A field takes the name that views use.
    pub(super) fn gather(stored: Option<&Layout>, views: &[&View]) -> Result<Self, String> {
        let declared =
            || views.iter().flat_map(|view| &view.renames).map(|it| (&it.name, &it.former));
        let mut families: Vec<BTreeSet<&str>> = Vec::new();
        for (a, b) in stored.iter().flat_map(|layout| &layout.aliases).chain(declared()) {
            let related = families.extract_if(.., |it| it.contains(&**a) || it.contains(&**b));
            let family = related.flatten().chain([&**a, &**b]).collect();
            families.push(family);
        }
        let mut aliases = BTreeMap::new();
        for family in &families {
            let mut held =
                stored.iter().flat_map(|it| it.field_names()).filter(|it| family.contains(it));
            let (held, rival) = (held.next(), held.next());
            if let Some((first, second)) = held.zip(rival) {
                return Err(format!(
                    "the world holds both `{first}` and `{second}`, so one cannot be renamed to the \
                     other; copy the data with a migration, or prune the one that is unused"
                ));
            }
            let used = views.iter().flat_map(|view| &view.fields).map(|field| &*field.name);
            let rank =
                |name: &&str| (declared().any(|(_, former)| former == name), Some(*name) != held);
            let Some(present) = used.filter(|it| family.contains(it)).min_by_key(rank).or(held)
            else {
                continue;
            };
            let others = family.iter().filter(|&&name| name != present);
            aliases.extend(others.map(|&name| (name.to_owned(), present.to_owned())));
        }
        if aliases.len() > MAX_RENAMES {
            return Err(format!(
                "its fields have more than {MAX_RENAMES} former names; prune them"
            ));
        }
        Ok(Self(aliases))
    }

    fn resolve(&self, name: &mut String) {
        if let Some(present) = self.0.get(name) {
            name.clone_from(present);
        }
    }

    pub(super) fn apply_to_layout(&self, layout: &Layout) -> Layout {
        let mut layout = Layout { aliases: BTreeMap::new(), ..layout.clone() };
        for field in &mut layout.fields {
            self.resolve(&mut field.name);
        }
        layout.fields.sort_by(|a, b| a.name.cmp(&b.name));
        layout
    }

    pub(super) fn apply_to_view(&self, view: &View) -> Result<View, String> {
        let mut renamed = view.clone();
        for field in &mut renamed.fields {
            self.resolve(&mut field.name);
        }
        renamed.indexes.clear();
        for (name, &is_unique) in &view.indexes {
            renamed.indexes.insert(self.0.get(name).unwrap_or(name).clone(), is_unique);
        }
        let mut seen = BTreeMap::new();
        for (field, given) in renamed.fields.iter().zip(&view.fields) {
            if let Some(first) = seen.insert(&field.name, &given.name) {
                return Err(format!(
                    "`{first}` and `{}` are two names of one field, and a view has both; drop one, \
                     or drop the rename and prune before using the old name again",
                    given.name
                ));
            }
        }
        Ok(renamed)
    }
}
