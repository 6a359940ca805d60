using System;
using System.Collections.Generic;
using System.Linq;

namespace Tickwright
{
    /// <summary>The components of a section, with the fields that this player sees.</summary>
    internal sealed class Shape
    {
        /// <summary>The fields of each component, in order. Their values lie end to end in a version.</summary>
        public List<KeyValuePair<string, Member[]>> Components { get; } = new List<KeyValuePair<string, Member[]>>();

        /// <summary>A component's fields, and the place of the first one's value. Null if it is not here.</summary>
        public Member[] Find(string component, out int place)
        {
            place = 0;
            foreach (var each in Components)
            {
                if (each.Key == component) return each.Value;
                place += each.Value.Length;
            }
            return null;
        }
    }

    /// <summary>When a packet came. Times are in seconds.</summary>
    internal sealed class Arrival
    {
        public long Packet { get; set; }
        public double Now { get; set; }
        /// <summary>When its frame would have come over an even link.</summary>
        public double Due { get; set; } = double.NegativeInfinity;
        /// <summary>How much later than that frames have been coming.</summary>
        public double Jitter { get; set; }
        public double FramePeriod { get; set; }
    }

    internal sealed class SectionVersion
    {
        public long Packet { get; set; }
        public double Due { get; set; }
        /// <summary>When interpolation reaches it.</summary>
        public double ShownAt { get; set; }
        public Shape Shape { get; set; }
        public object[] Values { get; set; }

        /// <summary>Null if it has no such field.</summary>
        public Member Find(string component, string field, out object value)
        {
            value = null;
            foreach (var member in Shape.Find(component, out var place) ?? Array.Empty<Member>())
            {
                value = Values[place++];
                if (member.Name == field) return member;
            }
            return null;
        }
    }

    /// <summary>The versions of some components of one entity: those that a change may start from, and those still to be shown.</summary>
    internal sealed class Section
    {
        /// <summary>No version that is this many packets older than another can be a base.</summary>
        private const int Window = 64;
        /// <summary>The most seconds that one change is spread over.</summary>
        private const double MaxGap = 2;
        /// <summary>How much of the way the delay comes down at each update.</summary>
        private const double DelayDecay = 0.25;

        /// <summary>Oldest first.</summary>
        private readonly List<SectionVersion> versions = new List<SectionVersion>();
        /// <summary>How far in the past it is shown: about the time between its updates.</summary>
        private double delay;

        public Section(Entity entity) => Entity = entity;

        public Entity Entity { get; }
        public SectionVersion Newest => versions[versions.Count - 1];

        public void ReadWhole(Shape shape, Arrival arrival, BitReader reader)
        {
            var zeros = shape.Components.SelectMany(it => it.Value).Select(it => it.Type.Zero).ToArray();
            Read(new SectionVersion { Shape = shape, Values = zeros }, 0, arrival, reader);
        }

        /// <summary>It starts from the version that is `age` packets old, or with 0 the newest.</summary>
        public void ReadChange(long age, long rest, Arrival arrival, BitReader reader)
        {
            var start = age == 0 ? Newest : versions.FindLast(it => it.Packet == arrival.Packet - age);
            Read(start ?? throw new FormatException("a change starts from a version that never came"), rest, arrival, reader);
        }

        private void Read(SectionVersion start, long rest, Arrival arrival, BitReader reader)
        {
            var values = (object[])start.Values.Clone();
            var place = 0;
            foreach (var component in start.Shape.Components)
            {
                var hasChanged = component.Value.Length > 0 && reader.Flag();
                foreach (var field in component.Value)
                {
                    if (hasChanged && reader.Flag()) values[place] = field.Type.Read(reader, values[place]);
                    place++;
                }
            }
            var neededFrom = Math.Max(start.Packet, arrival.Packet - Window);
            while (versions.Count > 1 && versions[1].Packet <= neededFrom && versions[1].ShownAt <= arrival.Now)
                versions.RemoveAt(0);
            var shownAt = versions.Count == 0 ? arrival.Now : Schedule(rest, arrival);
            versions.Add(new SectionVersion
            {
                Packet = arrival.Packet,
                Due = arrival.Due,
                ShownAt = shownAt,
                Shape = start.Shape,
                Values = values,
            });
        }

        /// <summary>When to reach a new version: just after the next should have come, so that there is always something to head for.</summary>
        private double Schedule(long rest, Arrival arrival)
        {
            var last = Newest;
            var gap = Math.Max(0, Math.Min(rest > 0 ? rest * arrival.FramePeriod : arrival.Due - last.Due, MaxGap));
            delay = Math.Max(gap, delay + ((gap - delay) * DelayDecay));
            last.ShownAt = Math.Max(last.ShownAt, arrival.Now);
            return Math.Max(arrival.Due + delay + (arrival.FramePeriod / 2) + arrival.Jitter, last.ShownAt + (gap / 2));
        }

        /// <summary>The values of a field that `now` lies between, and how far along it is. The newest version must have the field.</summary>
        public double Between(string component, string field, double now, out object from, out object to)
        {
            var next = 1;
            while (next < versions.Count && versions[next].ShownAt <= now) next++;
            if (next < versions.Count
                && versions[next - 1].Find(component, field, out from) != null
                && versions[next].Find(component, field, out to) != null)
            {
                return Math.Max(0, (now - versions[next - 1].ShownAt) / (versions[next].ShownAt - versions[next - 1].ShownAt));
            }
            Newest.Find(component, field, out from);
            to = from;
            return 0;
        }
    }
}
