// Showing the effect of input before the server has confirmed it.

/** @template Input */
export class Prediction {
  #client;
  /** @type {{ sequence: number, input: Input }[]} */
  #sent = [];

  /** @param {{ lastInput: number }} client */
  constructor(client) {
    this.#client = client;
  }

  /** @param {number} sequence @param {Input} input */
  add(sequence, input) {
    if (sequence > 0) this.#sent.push({ sequence, input });
  }

  confirm() {
    const first = this.#sent.findIndex(({ sequence }) => sequence > this.#client.lastInput);
    return this.#sent.splice(0, first < 0 ? Infinity : first).map(({ input }) => input);
  }

  /** @template State @param {State} state @param {(state: State, input: Input) => State} apply */
  replay(state, apply) {
    this.confirm();
    return this.#sent.reduce((state, { input }) => apply(state, input), state);
  }
}
