using System;
using System.Collections.Generic;
using System.Globalization;
using System.Text;

namespace Tickwright
{
    internal sealed class BoolType : FieldType
    {
        public BoolType() => Zero = false;

        public override object Read(BitReader reader, object old) => reader.Flag();

        public override void Write(object value, List<byte> bytes)
        {
            Demand(value is bool, "true or false");
            bytes.Add((bool)value ? (byte)1 : (byte)0);
        }
    }

    internal class IntegerType : FieldType
    {
        private readonly int bits;
        private readonly bool isSigned;

        public IntegerType(int bits, bool isSigned)
        {
            this.bits = bits;
            this.isSigned = isSigned;
            Zero = isSigned ? (object)0L : 0UL;
        }

        public bool IsByte => bits == 8 && !isSigned;

        public override object Read(BitReader reader, object old)
        {
            unchecked
            {
                var earlier = isSigned ? (long)old : (long)(ulong)old;
                var top = (bits == 8 ? (long)reader.Bits(8) : earlier + reader.Difference()) << (64 - bits);
                return isSigned ? (object)(top >> (64 - bits)) : (ulong)top >> (64 - bits);
            }
        }

        public override void Write(object value, List<byte> bytes)
        {
            var code = Convert.GetTypeCode(value);
            Demand(code >= TypeCode.SByte && code <= TypeCode.UInt64, "a whole number");
            var number = Convert.ToDecimal(value, CultureInfo.InvariantCulture);
            decimal half = 1UL << (bits - 1);
            var least = isSigned ? -half : 0;
            Demand(number >= least && number < least + (2 * half), $"within {(isSigned ? 'i' : 'u')}{bits}");
            bytes.AddLittleEndian(number < 0 ? unchecked((ulong)(long)number) : (ulong)number, bits / 8);
        }
    }

    internal sealed class EntityType : IntegerType
    {
        public EntityType() : base(64, false) { }

        public override object Read(BitReader reader, object old) => reader.Entity();
    }

    internal sealed class FloatType : FieldType
    {
        private readonly int bits;
        /// <summary>0 for none.</summary>
        private readonly double precision;

        public FloatType(int bits, double precision)
        {
            this.bits = bits;
            this.precision = precision;
            Zero = 0.0;
        }

        public static double Between(double from, double to, double share) =>
            IsFinite(to - from) ? from + ((to - from) * share) : from;

        private static bool IsFinite(double number) => !double.IsNaN(number) && !double.IsInfinity(number);

        public override object Read(BitReader reader, object old)
        {
            if (precision > 0) return (Math.Round((double)old / precision) + reader.Difference()) * precision;
            if (bits == 64) return BitConverter.Int64BitsToDouble(unchecked((long)reader.Bits(64)));
            return (double)BitConverter.ToSingle(BitConverter.GetBytes((uint)reader.Bits(32)), 0);
        }

        public override void Write(object value, List<byte> bytes)
        {
            var code = Convert.GetTypeCode(value);
            Demand(code >= TypeCode.SByte && code <= TypeCode.Decimal, "a number");
            var number = Convert.ToDouble(value, CultureInfo.InvariantCulture);
            Demand(Math.Abs(number) <= (bits == 32 ? float.MaxValue : double.MaxValue), "a finite number");
            var raw = bits == 32
                ? BitConverter.ToUInt32(BitConverter.GetBytes((float)number), 0)
                : unchecked((ulong)BitConverter.DoubleToInt64Bits(number));
            bytes.AddLittleEndian(raw, bits / 8);
        }

        public override object Blend(object from, object to, double share) => Between((double)from, (double)to, share);
    }

    internal sealed class StringType : FieldType
    {
        private readonly int capacity;

        public StringType(int capacity)
        {
            this.capacity = capacity;
            Zero = "";
        }

        public override object Read(BitReader reader, object old)
        {
            var count = reader.Size(3, capacity);
            return Encoding.UTF8.GetString(reader.Fill(new byte[count], 0, count));
        }

        public override void Write(object value, List<byte> bytes)
        {
            var text = Encoding.UTF8.GetBytes(value as string ?? "");
            Demand(value is string && text.Length <= capacity, $"a string of at most {capacity} bytes");
            bytes.AddVarint(text.Length);
            bytes.AddRange(text);
        }
    }

    internal sealed class EnumType : FieldType
    {
        private readonly string[] variants;
        private readonly int bits;

        public EnumType(string[] variants)
        {
            this.variants = variants;
            while (1 << bits < variants.Length) bits++;
            Zero = variants[0];
        }

        public override object Read(BitReader reader, object old) => variants[reader.Bits(bits)];

        public override void Write(object value, List<byte> bytes)
        {
            var place = Array.IndexOf(variants, value as string);
            Demand(place >= 0, $"one of {string.Join(", ", variants)}");
            bytes.Add((byte)place);
        }
    }
}
