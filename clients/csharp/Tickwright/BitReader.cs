using System;
using System.Collections.Generic;

namespace Tickwright
{
    /// <summary>Reads the numbers of a message.</summary>
    internal sealed class BitReader
    {
        private readonly byte[] bytes;
        private long atBit;

        public BitReader(byte[] bytes, int start = 0)
        {
            this.bytes = bytes;
            atBit = 8L * start;
        }

        public ulong Bits(int count)
        {
            if (count > 64 || atBit + count > 8L * bytes.Length)
                throw new FormatException("a message ends in the middle of a value");
            ulong value = 0;
            for (var done = 0; done < count;)
            {
                var offset = (int)(atBit & 7);
                var taken = Math.Min(8 - offset, count - done);
                value |= (ulong)((bytes[atBit >> 3] >> offset) & ((1 << taken) - 1)) << done;
                atBit += taken;
                done += taken;
            }
            return value;
        }

        public bool Flag() => Bits(1) == 1;

        /// <summary>An exponential Golomb code.</summary>
        public ulong Number(int order)
        {
            var zeros = 0;
            while (!Flag()) zeros++;
            return unchecked(Bits(zeros + order) + (((1UL << zeros) - 1) << order));
        }

        /// <summary>A number that counts or places something.</summary>
        public int Size(int order, int most)
        {
            var size = Number(order);
            return most >= 0 && size <= (ulong)most ? (int)size : throw new FormatException("a count is over its limit");
        }

        public long Difference()
        {
            var code = Number(4);
            return (long)(code >> 1) ^ -(long)(code & 1);
        }

        public ulong Entity() => unchecked((Number(2) - 1) << 48) | Number(12);

        public long Varint()
        {
            long value = 0;
            for (var shift = 0; ; shift += 7)
            {
                var next = (long)Bits(8);
                value |= (next & 127) << shift;
                if (next < 128) return value;
            }
        }

        public byte[] Fill(byte[] target, int start, int count)
        {
            for (var at = start; at < start + count; at++) target[at] = (byte)Bits(8);
            return target;
        }
    }

    /// <summary>Writes the numbers of a report.</summary>
    internal static class ByteWriter
    {
        public static void AddVarint(this List<byte> bytes, long value)
        {
            for (; value >= 128; value >>= 7) bytes.Add((byte)((value & 127) | 128));
            bytes.Add((byte)value);
        }

        public static void AddLittleEndian(this List<byte> bytes, ulong value, int count)
        {
            for (var place = 0; place < count; place++) bytes.Add((byte)((value >> (8 * place)) & 255));
        }
    }
}
