using System;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Text.RegularExpressions;

namespace Tickwright
{
    /// <summary>The type of a field: reading its values, writing them into commands, and blending them.</summary>
    internal abstract class FieldType
    {
        private static readonly Regex Compound = new Regex(@"^(\w*)[<\[{](.+)[>\]}]$");
        private static readonly Regex Numeric = new Regex("^([iuf])(8|16|32|64)$");

        public object Zero { get; protected set; }

        /// <summary>Reads the value that follows an earlier one.</summary>
        public abstract object Read(BitReader reader, object old);

        /// <summary>Throws an ArgumentException if the value does not fit.</summary>
        public abstract void Write(object value, List<byte> bytes);

        /// <summary>Only floats have values in between.</summary>
        public virtual object Blend(object from, object to, double share) => from;

        protected static void Demand(bool fits, string expected)
        {
            if (!fits) throw new ArgumentException($"it must be {expected}");
        }

        /// <summary>The type of a field as the server lists it.</summary>
        public static FieldType Of(Fields listed) => Parse(listed.Text("type"), listed.Number("precision"));

        private static FieldType Parse(string text, double precision)
        {
            var number = Numeric.Match(text);
            if (number.Success)
            {
                var bits = Count(number.Groups[2].Value);
                return text[0] == 'f' ? (FieldType)new FloatType(bits, precision) : new IntegerType(bits, text[0] == 'i');
            }
            if (text == "bool") return new BoolType();
            if (text == "entity") return new EntityType();

            var compound = Compound.Match(text);
            var name = compound.Success ? compound.Groups[1].Value : text;
            var parts = Split(compound.Groups[2].Value, name.Length == 0 ? ';' : ',');
            switch (name)
            {
                case "":
                case "list": return new ItemsType(Parse(parts[0], precision), Count(parts[1]), name.Length == 0);
                case "bytes": return new ItemsType(new IntegerType(8, false), Count(parts[0]), false);
                case "string": return new StringType(Count(parts[0]));
                case "option": return new OptionType(Parse(parts[0], precision));
                case "enum": return new EnumType(parts);
                case "struct":
                    var members = parts.Select(it => Split(it, ':'));
                    return new StructType(members.Select(it => new Member(it[0], Parse(it[1], precision))));
                default: throw new FormatException($"the type {text} is unknown");
            }
        }

        private static int Count(string text) => int.Parse(text, CultureInfo.InvariantCulture);

        /// <summary>Splits at the separators that no brackets enclose.</summary>
        private static string[] Split(string text, char separator)
        {
            var parts = new List<string>();
            for (int at = 0, start = 0, depth = 0; at <= text.Length; at++)
            {
                var letter = at < text.Length ? text[at] : separator;
                if (letter == '<' || letter == '[' || letter == '{') depth++;
                else if (letter == '>' || letter == ']' || letter == '}') depth--;
                if (letter != separator || depth > 0) continue;
                parts.Add(text.Substring(start, at - start).Trim());
                start = at + 1;
            }
            return parts.ToArray();
        }
    }
}
