export interface Loot {
  readonly coins: number;
}

export const decorated: string[] = [];

function noted(_target: object, key: string): void {
  decorated.push(key);
}

export class Chest {
  constructor(private readonly loot: Loot) {}

  @noted
  open(limit: number): Loot {
    if (this.loot.coins > limit) throw new Error("the chest is too full");
    return this.loot;
  }
}
