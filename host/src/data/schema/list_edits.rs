//! Works out what a view did to a list, from the items that it saw and those that it wrote.
//!
//! Items have no ids, so this takes the fewest moves and changes of members that would explain it.

use std::{collections::VecDeque, ops::Range};

use foldhash::HashMap;

/// Items that were both moved and changed are compared pair by pair, up to this many pairs.
const MAX_PAIRS: usize = 4096;

pub(super) struct ListEdit<'a> {
    pub seen: Vec<&'a [u8]>,
    pub written: Vec<&'a [u8]>,
    /// Where the members of an item lie. An item that is no struct is its own one member.
    pub members: Vec<Range<usize>>,
}

impl ListEdit<'_> {
    /// For each written item, which of the seen ones it is, if any.
    pub(super) fn origins(&self) -> Vec<Option<usize>> {
        let by_likeness = self.by_likeness();
        let in_place: Vec<_> = (0..self.written.len()).map(Some).collect();
        match self.kept_its_length() && self.cost(&in_place) < self.cost(&by_likeness) {
            true => in_place,
            false => by_likeness,
        }
    }

    fn kept_its_length(&self) -> bool {
        self.written.len() == self.seen.len()
    }

    fn changed_members(&self, item: usize, origin: usize) -> usize {
        let (new, old) = (self.written[item], self.seen[origin]);
        self.members.iter().filter(|&it| new[it.clone()] != old[it.clone()]).count()
    }

    fn cost(&self, origins: &[Option<usize>]) -> usize {
        let of_item = |(item, origin): (usize, &Option<usize>)| match *origin {
            Some(origin) => self.changed_members(item, origin) + usize::from(item != origin),
            None => self.members.len(),
        };
        origins.iter().enumerate().map(of_item).sum()
    }

    fn by_likeness(&self) -> Vec<Option<usize>> {
        let Self { seen, written, members } = self;
        let is_untouched = |n: usize| self.kept_its_length() && written[n] == seen[n];
        let mut origins: Vec<_> =
            (0..written.len()).map(|n| is_untouched(n).then_some(n)).collect();

        let mut equals: HashMap<&[u8], VecDeque<usize>> = HashMap::default();
        for n in (0..seen.len()).filter(|&n| !is_untouched(n)) {
            equals.entry(seen[n]).or_default().push_back(n);
        }
        for (n, origin) in origins.iter_mut().enumerate().filter(|it| it.1.is_none()) {
            *origin = equals.get_mut(written[n]).and_then(VecDeque::pop_front);
        }

        let unclaimed: Vec<usize> = equals.into_values().flatten().collect();
        let changed: Vec<usize> = (0..written.len()).filter(|&n| origins[n].is_none()).collect();
        let mut pairs: Vec<(usize, usize)> = match unclaimed.len() * changed.len() <= MAX_PAIRS {
            true => changed.iter().flat_map(|&n| unclaimed.iter().map(move |&m| (n, m))).collect(),
            false => unclaimed.iter().filter(|&&n| n < written.len()).map(|&n| (n, n)).collect(),
        };
        pairs.retain(|&(n, m)| {
            self.changed_members(n, m) < members.len() || (n == m && self.kept_its_length())
        });
        pairs.sort_by_cached_key(|&(n, m)| (self.changed_members(n, m), n.abs_diff(m), n, m));
        let mut is_claimed = vec![false; seen.len()];
        for (n, m) in pairs {
            if origins[n].is_none() && !std::mem::replace(&mut is_claimed[m], true) {
                origins[n] = Some(m);
            }
        }
        origins
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An item is a word of two members, and `-` is one with no origin.
    #[test]
    fn items_are_followed_through_what_inventory_code_does() {
        for (seen, written, expected) in [
            ("a1 b2 c3", "c3 a1 b2", "2 0 1"),
            ("a1 a2", "a2 a1", "1 0"),
            ("a1 b2 c3", "b3 c3", "1 2"),
            ("a1 b5", "b6 a2", "1 0"),
            ("a2 a3 a4", "a1 a2 a3", "0 1 2"),
            ("a5 b9 c1", "b9 c1 d7", "1 2 -"),
            ("a1 a1", "a1 a1 a1", "0 1 -"),
            ("a1 b2", "a1 c3", "0 1"),
            ("a1", "c3 a0", "- 0"),
        ] {
            let items = |text: &'static str| text.split(' ').map(str::as_bytes).collect();
            let edit =
                ListEdit { seen: items(seen), written: items(written), members: vec![0..1, 1..2] };
            let origins =
                edit.origins().into_iter().map(|it| it.map_or("-".into(), |it| it.to_string()));
            assert_eq!(origins.collect::<Vec<_>>().join(" "), expected, "{seen} to {written}");
        }
    }
}
