using System;
using System.Collections.Generic;
using System.Linq;

namespace Tickwright
{
    /// <summary>
    /// The inputs that the view does not reflect yet. Add each as it is sent. To draw, take the player's own
    /// entity from the view, and replay them on it with the game's own rule.
    /// </summary>
    public sealed class Prediction<TInput>
    {
        private readonly Queue<KeyValuePair<long, TInput>> pending = new Queue<KeyValuePair<long, TInput>>();

        /// <summary>Remembers an input under the sequence number that sending it gave.</summary>
        public void Add(long sequence, TInput input)
        {
            if (sequence > 0) pending.Enqueue(new KeyValuePair<long, TInput>(sequence, input));
        }

        /// <summary>Forgets the inputs that the view reflects, and applies the others to the state, oldest first.</summary>
        public TState Replay<TState>(View view, TState state, Func<TState, TInput, TState> apply)
        {
            while (pending.Count > 0 && pending.Peek().Key <= view.LastInput) pending.Dequeue();
            return pending.Select(it => it.Value).Aggregate(state, apply);
        }
    }
}
