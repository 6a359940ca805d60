// Has names that `modules.js` has too, so bundling must rename one of each.

export const depth = 3;
export class Boss {
  static kinds = [Boss];
}
export function roar() {}
export const growl = () => {};
