using System;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;

namespace Tickwright
{
    /// <summary>The entities and resources that a player sees.</summary>
    public sealed class View
    {
        private const int Removal = 1, Whole = 2, Change = 3, Piece = 4;
        /// <summary>Far above what a server sends.</summary>
        private const int MaxHandles = 1 << 24, MaxRecordBytes = 1 << 28;
        /// <summary>How much of a frame's lateness is taken for the link's own delay.</summary>
        private const double ClockWeight = 0.1;
        /// <summary>How much of the jitter is left after each frame.</summary>
        private const double JitterDecay = 0.98;
        /// <summary>A frame that is this many seconds off its time sets the clock anew.</summary>
        private const double MaxJitter = 0.25;
        private static readonly string[] Audiences = { "owner", "nearby", "everybody" };

        /// <summary>The listed fields of each component.</summary>
        private readonly Fields[][] components = Array.Empty<Fields[]>();
        private readonly Dictionary<string, Shape> shapes = new Dictionary<string, Shape>();
        private readonly Dictionary<int, Section> sections = new Dictionary<int, Section>();
        private readonly Dictionary<int, Pieces> pieces = new Dictionary<int, Pieces>();
        private readonly Dictionary<ulong, Entity> entities = new Dictionary<ulong, Entity>();
        /// <summary>What has come and gone in this frame.</summary>
        private readonly Dictionary<ulong, Entity> added = new Dictionary<ulong, Entity>(), removed = new Dictionary<ulong, Entity>();
        private readonly Entity resources;
        private readonly Arrival arrival = new Arrival();
        private bool isMidFrame;

        internal View(Fields schema = null)
        {
            resources = new Entity(0, this);
            if (schema == null) return;
            Number = (long)schema.Number("view");
            components = schema.Objects("fields").GroupBy(it => it.Text("component")).Select(it => it.ToArray()).ToArray();
        }

        /// <summary>By id.</summary>
        public IReadOnlyDictionary<ulong, Entity> Entities => entities;
        /// <summary>The id of the player's own entity.</summary>
        public ulong PlayerId { get; private set; }
        /// <summary>The player's own entity, or null if it has no replicated fields.</summary>
        public Entity Self => entities.TryGetValue(PlayerId, out var self) ? self : null;
        /// <summary>A tick simulates 1 ÷ this many seconds.</summary>
        public double Rate { get; private set; }
        /// <summary>Ticks in a second, before any multiplier.</summary>
        public double Pace { get; private set; }
        /// <summary>A frame comes on one tick in this many.</summary>
        public int FrameDivisor { get; private set; }
        /// <summary>The tick of the latest frame. An entity that is far away may be from an earlier one.</summary>
        public long Tick { get; private set; }
        /// <summary>How many times slower than usual the ticks come.</summary>
        public int Multiplier { get; private set; } = 1;
        /// <summary>The sequence number of the last input that the player's own entities reflect.</summary>
        public long LastInput { get; internal set; }

        /// <summary>The server's number for it.</summary>
        internal long Number { get; }
        /// <summary>The time that it is interpolated for, in seconds.</summary>
        internal double Now { get; set; }

        /// <summary>A resource, or null.</summary>
        public T Resource<T>() where T : class, IResource, new() => Received<T>.From(Resource(Received<T>.Name));

        /// <summary>A resource by name, or null.</summary>
        public Fields Resource(string name) => resources.Get(name);

        internal void SetTiming(Fields schema)
        {
            PlayerId = ulong.Parse(schema.Text("player"), CultureInfo.InvariantCulture);
            Rate = schema.Number("rate");
            Pace = schema.Number("pace");
            FrameDivisor = (int)schema.Number("frame_divisor");
        }

        /// <summary>Notes when a packet has come, and works out when it was due.</summary>
        internal void BeginPacket(long packet, long tick, int multiplier, double now)
        {
            arrival.Packet = packet;
            arrival.Now = now;
            if (isMidFrame && tick == Tick) return;
            var expected = arrival.Due + ((tick - Tick) * multiplier / Pace);
            var isSteady = tick > Tick && Math.Abs(now - expected) < MaxJitter;
            arrival.Due = isSteady ? expected + ((now - expected) * ClockWeight) : now;
            arrival.Jitter = Math.Max(arrival.Jitter * JitterDecay, now - arrival.Due);
            arrival.FramePeriod = FrameDivisor * multiplier / Pace;
            Tick = tick;
            Multiplier = multiplier;
            isMidFrame = true;
        }

        internal Frame EndFrame()
        {
            var frame = new Frame(added.Values.ToArray(), removed.Values.ToArray());
            added.Clear();
            removed.Clear();
            isMidFrame = false;
            return frame;
        }

        internal void ReadRuns(BitReader reader)
        {
            for (int kind; (kind = (int)reader.Bits(3)) != 0;)
            {
                var count = reader.Size(2, MaxHandles) + 1;
                var age = kind == Change ? (long)reader.Number(0) : 0;
                var rest = kind == Change ? (long)reader.Number(0) : 0;
                for (var handle = -1; count > 0; count--)
                {
                    handle += 1 + reader.Size(1, MaxHandles - handle);
                    if (kind == Piece) ReadPiece(handle, reader);
                    else ReadRecord(kind, handle, age, rest, reader);
                }
            }
        }

        private void ReadRecord(int kind, int handle, long age, long rest, BitReader reader)
        {
            sections.TryGetValue(handle, out var section);
            pieces.Remove(handle);
            if (kind == Change && section != null) section.ReadChange(age, rest, arrival, reader);
            else if (kind == Whole) ReadWhole(handle, section, reader);
            else if (kind != Removal) throw new FormatException($"a record of kind {kind} does not fit handle {handle}");
            else if (section != null) Remove(handle, section);
        }

        private void ReadWhole(int handle, Section known, BitReader reader)
        {
            var id = reader.Entity();
            var section = known ?? new Section(Find(id));
            section.ReadWhole(ReadShape(reader), arrival, reader);
            if (known != null) return;
            sections[handle] = section;
            section.Entity.Sections.Add(section);
        }

        private Entity Find(ulong id)
        {
            if (id == 0) return resources;
            if (entities.TryGetValue(id, out var entity)) return entity;
            if (removed.TryGetValue(id, out entity)) removed.Remove(id);
            else added[id] = entity = new Entity(id, this);
            return entities[id] = entity;
        }

        private Shape ReadShape(BitReader reader)
        {
            var audience = (int)reader.Bits(2);
            var places = new int[reader.Size(0, components.Length - 1) + 1];
            for (int at = 0, next = 0; at < places.Length; at++, next++)
                places[at] = next += reader.Size(0, components.Length - 1 - next);
            var key = $"{audience} {string.Join(" ", places)}";
            if (shapes.TryGetValue(key, out var shape)) return shape;
            shape = new Shape();
            foreach (var listed in places.Select(it => components[it]))
            {
                var seen = listed.Where(it => it.Text("type") != "tag" && Array.IndexOf(Audiences, it.Text("audience")) >= audience);
                shape.Components.Add(new KeyValuePair<string, Member[]>(listed[0].Text("component"), seen.Select(Member.Of).ToArray()));
            }
            return shapes[key] = shape;
        }

        private void Remove(int handle, Section section)
        {
            var entity = section.Entity;
            sections.Remove(handle);
            entity.Sections.Remove(section);
            if (entity.Sections.Count == 0 && entities.Remove(entity.Id) && !added.Remove(entity.Id)) removed[entity.Id] = entity;
        }

        private void ReadPiece(int handle, BitReader reader)
        {
            var serial = reader.Number(4);
            var total = reader.Size(10, MaxRecordBytes);
            if (!pieces.TryGetValue(handle, out var record) || record.Serial != serial)
                pieces[handle] = record = new Pieces { Serial = serial, Bytes = new byte[total], Missing = total };
            var offset = reader.Size(10, total);
            var count = reader.Size(8, Math.Min(record.Missing, total - offset));
            reader.Fill(record.Bytes, offset, count);
            record.Missing -= count;
            if (record.Missing > 0) return;
            var whole = new BitReader(record.Bytes);
            ReadRecord((int)whole.Bits(3), handle, 0, 0, whole);
        }

        private sealed class Pieces
        {
            public ulong Serial { get; set; }
            public byte[] Bytes { get; set; }
            public int Missing { get; set; }
        }
    }

    /// <summary>How a frame has changed which entities are in view.</summary>
    public sealed class Frame
    {
        internal Frame(Entity[] added, Entity[] removed)
        {
            Added = added;
            Removed = removed;
        }

        /// <summary>Those that have come into view.</summary>
        public IReadOnlyList<Entity> Added { get; }
        /// <summary>Those that have left it, or the world. They have no components any more.</summary>
        public IReadOnlyList<Entity> Removed { get; }
    }
}
