//! Two hundred systems that do nothing.

use tickwright_sdk::prelude::*;

macro_rules! empty {
    ($($name:ident)*) => {
        $(#[system] fn $name() {})*
        plugin!($($name),*);
    };
}

empty! {
    a0x a0y a1x a1y a2x a2y a3x a3y a4x a4y a5x a5y a6x a6y a7x a7y a8x a8y a9x a9y
    b0x b0y b1x b1y b2x b2y b3x b3y b4x b4y b5x b5y b6x b6y b7x b7y b8x b8y b9x b9y
    c0x c0y c1x c1y c2x c2y c3x c3y c4x c4y c5x c5y c6x c6y c7x c7y c8x c8y c9x c9y
    d0x d0y d1x d1y d2x d2y d3x d3y d4x d4y d5x d5y d6x d6y d7x d7y d8x d8y d9x d9y
    e0x e0y e1x e1y e2x e2y e3x e3y e4x e4y e5x e5y e6x e6y e7x e7y e8x e8y e9x e9y
    f0x f0y f1x f1y f2x f2y f3x f3y f4x f4y f5x f5y f6x f6y f7x f7y f8x f8y f9x f9y
    g0x g0y g1x g1y g2x g2y g3x g3y g4x g4y g5x g5y g6x g6y g7x g7y g8x g8y g9x g9y
    h0x h0y h1x h1y h2x h2y h3x h3y h4x h4y h5x h5y h6x h6y h7x h7y h8x h8y h9x h9y
    j0x j0y j1x j1y j2x j2y j3x j3y j4x j4y j5x j5y j6x j6y j7x j7y j8x j8y j9x j9y
    k0x k0y k1x k1y k2x k2y k3x k3y k4x k4y k5x k5y k6x k6y k7x k7y k8x k8y k9x k9y
}
