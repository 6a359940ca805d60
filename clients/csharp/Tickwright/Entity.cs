using System.Collections.Generic;
using System.Linq;

namespace Tickwright
{
    /// <summary>An entity that a player sees. It is the same object while it stays in view.</summary>
    public sealed class Entity
    {
        private readonly View view;

        internal Entity(ulong id, View view)
        {
            Id = id;
            this.view = view;
        }

        /// <summary>It names the entity for ever, on its shard.</summary>
        public ulong Id { get; }

        /// <summary>The names of its components.</summary>
        public IEnumerable<string> Names => Sections.SelectMany(it => it.Newest.Shape.Components).Select(it => it.Key);

        internal List<Section> Sections { get; } = new List<Section>();

        /// <summary>The latest value of a component, or null.</summary>
        public T Get<T>() where T : class, IComponent, new() => Received<T>.From(Get(Received<T>.Name));

        /// <summary>A component as it should be drawn now: a little in the past, with floats that move smoothly.</summary>
        public T Interpolate<T>() where T : class, IComponent, new() => Received<T>.From(Interpolate(Received<T>.Name));

        /// <summary>The latest value of a component, by name, or null.</summary>
        public Fields Get(string component) => At(component, double.PositiveInfinity);

        /// <summary>A component as it should be drawn now, by name, or null.</summary>
        public Fields Interpolate(string component) => At(component, view.Now);

        /// <summary>One float as it should be drawn now, or NaN. It makes no garbage.</summary>
        public double Interpolate(string component, string field)
        {
            foreach (var section in Sections)
            {
                if (!(section.Newest.Find(component, field, out _)?.Type is FloatType)) continue;
                var share = section.Between(component, field, view.Now, out var from, out var to);
                return FloatType.Between((double)from, (double)to, share);
            }
            return double.NaN;
        }

        private Fields At(string component, double time)
        {
            foreach (var section in Sections)
            {
                var members = section.Newest.Shape.Find(component, out _);
                if (members == null) continue;
                var fields = new Fields();
                foreach (var member in members)
                {
                    var share = section.Between(component, member.Name, time, out var from, out var to);
                    fields[member.Name] = share > 0 ? member.Type.Blend(from, to, share) : from;
                }
                return fields;
            }
            return null;
        }
    }
}
