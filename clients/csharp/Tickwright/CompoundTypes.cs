using System;
using System.Collections;
using System.Collections.Generic;
using System.Linq;

namespace Tickwright
{
    internal sealed class OptionType : FieldType
    {
        private readonly FieldType inner;

        public OptionType(FieldType inner) => this.inner = inner;

        public override object Read(BitReader reader, object old) =>
            reader.Flag() ? inner.Read(reader, old ?? inner.Zero) : null;

        public override void Write(object value, List<byte> bytes)
        {
            bytes.Add(value == null ? (byte)0 : (byte)1);
            if (value != null) inner.Write(value, bytes);
        }

        public override object Blend(object from, object to, double share) =>
            from == null || to == null ? from : inner.Blend(from, to, share);
    }

    /// <summary>A member of a struct, or a field.</summary>
    internal sealed class Member
    {
        public Member(string name, FieldType type, string defaultInHex = null)
        {
            Name = name;
            Type = type;
            if (defaultInHex == null) return;
            Default = new byte[defaultInHex.Length / 2];
            for (var at = 0; at < Default.Length; at++) Default[at] = Convert.ToByte(defaultInHex.Substring(2 * at, 2), 16);
        }

        public string Name { get; }
        public FieldType Type { get; }
        /// <summary>In a command, the bytes for a value that is left out.</summary>
        public byte[] Default { get; }

        /// <summary>A field as the server lists it.</summary>
        public static Member Of(Fields listed) =>
            new Member(listed.Text("field"), FieldType.Of(listed), (string)listed.Get("default"));
    }

    internal sealed class StructType : FieldType
    {
        private readonly Member[] members;

        public StructType(IEnumerable<Member> members)
        {
            this.members = members.ToArray();
            Zero = Build(it => it.Type.Zero);
        }

        public Fields Build(Func<Member, object> valueOf)
        {
            var fields = new Fields();
            foreach (var member in members) fields[member.Name] = valueOf(member);
            return fields;
        }

        public override object Read(BitReader reader, object old) =>
            Build(it => reader.Flag() ? it.Type.Read(reader, ((Fields)old)[it.Name]) : ((Fields)old)[it.Name]);

        public override void Write(object value, List<byte> bytes)
        {
            var fields = value as Fields ?? throw new ArgumentException("it must be Fields");
            var unknown = fields.Keys.FirstOrDefault(key => members.All(it => it.Name != key));
            if (unknown != null)
                throw new ArgumentException($"it has no field `{unknown}`; it has {string.Join(", ", members.Select(it => it.Name))}");
            foreach (var member in members)
            {
                try
                {
                    if (member.Default != null && !fields.ContainsKey(member.Name)) bytes.AddRange(member.Default);
                    else member.Type.Write(fields.Get(member.Name), bytes);
                }
                catch (ArgumentException error)
                {
                    throw new ArgumentException($"in `{member.Name}`, {error.Message}{(fields.Get(member.Name) == null ? ", and it is null" : "")}");
                }
            }
        }

        public override object Blend(object from, object to, double share) =>
            Build(it => it.Type.Blend(((Fields)from)[it.Name], ((Fields)to)[it.Name], share));
    }

    /// <summary>An array has exactly its capacity of items, and a list or bytes at most so many.</summary>
    internal sealed class ItemsType : FieldType
    {
        private readonly FieldType item;
        private readonly int capacity;
        private readonly bool isArray;

        public ItemsType(FieldType item, int capacity, bool isArray)
        {
            this.item = item;
            this.capacity = capacity;
            this.isArray = isArray;
            var count = isArray ? capacity : 0;
            var isBytes = item is IntegerType integer && integer.IsByte;
            Zero = isBytes ? (object)new byte[count] : Enumerable.Repeat(item.Zero, count).ToArray();
        }

        public override object Read(BitReader reader, object old) => old is byte[] bytes
            ? (object)ReadItems(reader, bytes, (byte)0, _ => (byte)reader.Bits(8))
            : ReadItems(reader, (object[])old, item.Zero, earlier => item.Read(reader, earlier));

        private T[] ReadItems<T>(BitReader reader, T[] old, T zero, Func<T, T> read)
        {
            var items = new T[isArray ? capacity : reader.Size(3, capacity)];
            Array.Copy(old, items, Math.Min(old.Length, items.Length));
            for (var at = old.Length; at < items.Length; at++) items[at] = zero;
            for (int at = 0, count; (count = reader.Size(0, items.Length - at)) > 0;)
            {
                for (at += reader.Size(0, items.Length - at - count); count > 0; count--, at++) items[at] = read(items[at]);
            }
            return items;
        }

        public override void Write(object value, List<byte> bytes)
        {
            var items = value as ICollection;
            var fits = items != null && (isArray ? items.Count == capacity : items.Count <= capacity);
            Demand(fits, $"a list of {(isArray ? "" : "at most ")}{capacity} items");
            if (!isArray) bytes.AddVarint(items.Count);
            foreach (var each in items) item.Write(each, bytes);
        }

        public override object Blend(object from, object to, double share) =>
            from is object[] start && to is object[] end && start.Length == end.Length
                ? start.Select((each, place) => item.Blend(each, end[place], share)).ToArray()
                : from;
    }
}
