export const depth: number = 9;
