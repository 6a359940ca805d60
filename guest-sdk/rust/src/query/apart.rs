//! Lets the compiler see that a batch's columns do not overlap.
//!
//! It knows that only of a function's arguments, and without it a loop over rows is not
//! vectorised. So the columns are taken out of the parameters, passed one by one, and put back.

use std::slice;

/// Places for a query's columns, in order. Columns beyond the last place stay where they are.
pub type Places<'a> = slice::IterMut<'a, Box<[u8]>>;

/// Calls `system` with the `parameters`. `trade` swaps their columns with what is in the places.
#[inline]
pub fn run_apart<const QUERIES: usize, P>(
    mut parameters: P,
    trade: impl Fn(&mut P, &mut Places<'_>),
    system: impl FnOnce(P),
) {
    if QUERIES == 0 {
        return system(parameters);
    }
    let mut places: [Box<[u8]>; 6] = Default::default();
    trade(&mut parameters, &mut places.iter_mut());
    let [a, b, c, d, e, f] = places;
    with_columns(a, b, c, d, e, f, parameters, |mut parameters, mut places| {
        trade(&mut parameters, &mut places.iter_mut());
        system(parameters);
    });
}

#[inline(never)]
#[allow(clippy::too_many_arguments, reason = "that is its purpose")]
fn with_columns<P>(
    a: Box<[u8]>,
    b: Box<[u8]>,
    c: Box<[u8]>,
    d: Box<[u8]>,
    e: Box<[u8]>,
    f: Box<[u8]>,
    parameters: P,
    then: impl FnOnce(P, [Box<[u8]>; 6]),
) {
    then(parameters, [a, b, c, d, e, f]);
}
