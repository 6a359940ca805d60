// Compiles only if the SDK and its type declarations export the same names.

type Real = keyof typeof import("../../guest-sdk/js/index.js");
type Declared = keyof typeof import("../../guest-sdk/js/tickwright.js");
type None<Names extends never> = Names;

export type Undeclared = None<Exclude<Real, Declared>>;
export type Missing = None<Exclude<Declared, Real>>;
