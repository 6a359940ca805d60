using System;
using System.Collections.Generic;
using System.Linq;
using System.Text;

namespace Tickwright
{
    /// <summary>The protocol for one seat, on a stream, with no sockets.</summary>
    internal sealed class Session
    {
        private const byte Ping = 0, Report = 1, RawMessage = 2, Packet = 3, TypedMessage = 4, Part = 5, Notice = (byte)'{';
        private const int EndsFrame = 1, WantsReport = 2, HasProcessedInput = 4;
        private const int MaxInputBytes = 1024, MaxReportBytes = 32 << 10;
        /// <summary>Over a minute's worth, at the rate that a server takes by default.</summary>
        private const int MaxUnreceived = 8192;

        private readonly List<byte> parts = new List<byte>();
        /// <summary>Each input as it goes into a report, until the server has it.</summary>
        private readonly List<byte[]> unreceived = new List<byte[]>();
        private Dictionary<string, Listed> commands;
        private Listed[] messages = Array.Empty<Listed>();
        private string resumeToken;
        private long packet, receivedMessages;
        /// <summary>The last input that the server has, and the last that has gone on this connection.</summary>
        private long receivedInput, sentInput;
        private bool isReportDue;

        public View View { get; private set; } = new View();
        public int ResumeSeconds { get; private set; }
        /// <summary>The game's sequence number of the input before this seat's first.</summary>
        public long EarlierInputs { get; set; }
        public long LastSequence => EarlierInputs + receivedInput + unreceived.Count;

        public static byte[] Hello(string ticket) =>
            Encoding.UTF8.GetBytes($"{{\"protocol\":2,\"ticket\":{Json.Quote(ticket)}}}");

        /// <summary>What takes the seat to another connection. A stream misses no packet.</summary>
        public byte[] Resumption() => Encoding.UTF8.GetBytes(
            $"{{\"protocol\":2,\"resume\":{Json.Quote(resumeToken)},\"received\":{receivedMessages},\"packet\":{packet}}}");

        public void Admit(Fields admission)
        {
            ListCommands(admission);
            resumeToken = (string)admission["resume"];
            ResumeSeconds = (int)admission.Number("resume_seconds");
            Confirm((long)admission.Number("last_input"));
            sentInput = receivedInput;
        }

        private void ListCommands(Fields notice) =>
            commands = notice.Objects("commands").Select(it => new Listed(it)).ToDictionary(it => it.Name);

        private void Confirm(long input)
        {
            var count = (int)Math.Max(0, Math.Min(input - receivedInput, unreceived.Count));
            unreceived.RemoveRange(0, count);
            receivedInput += count;
            sentInput = Math.Max(sentInput, receivedInput);
        }

        /// <summary>Gives a new View, a Frame, a raw message's bytes, a typed message, a notice's Fields, or null.</summary>
        public object Receive(byte[] message, double now)
        {
            var reader = new BitReader(message, 1);
            if (message[0] == Packet) return ReadPacket(reader, now);
            if (message[0] == Ping)
            {
                isReportDue = true;
                return null;
            }
            receivedMessages++;
            if (message[0] == Notice) return ReadNotice(message);
            if (message[0] == RawMessage) return message.Skip(1).ToArray();
            if (message[0] == Part) parts.AddRange(message.Skip(1));
            if (message[0] != TypedMessage) return null;
            var kind = messages[reader.Varint()];
            return new KeyValuePair<string, Fields>(kind.Name, kind.Type.Build(it => it.Type.Read(reader, it.Type.Zero)));
        }

        private object ReadNotice(byte[] bytes)
        {
            if (Encoding.UTF8.GetString(bytes, 0, Math.Min(bytes.Length, 9)) == "{\"schema\"")
            {
                bytes = bytes.Concat(parts).ToArray();
                parts.Clear();
            }
            var notice = (Fields)Json.Parse(Encoding.UTF8.GetString(bytes));
            if (notice.ContainsKey("commands")) ListCommands(notice);
            if (notice.ContainsKey("messages")) messages = notice.Objects("messages").Select(it => new Listed(it)).ToArray();
            if (!(notice.Get("schema") is Fields schema)) return notice;
            var isNew = (long)schema.Number("view") != View.Number;
            if (isNew) View = new View(schema) { LastInput = View.LastInput, Now = View.Now };
            View.SetTiming(schema);
            return isNew ? View : null;
        }

        private Frame ReadPacket(BitReader reader, double now)
        {
            var flags = (int)reader.Bits(8);
            if (reader.Varint() != View.Number) throw new FormatException("a packet is of another view");
            packet = reader.Varint();
            isReportDue |= (flags & WantsReport) != 0;
            View.BeginPacket(packet, reader.Varint(), (int)reader.Varint(), now);
            Confirm(reader.Varint());
            if ((flags & HasProcessedInput) != 0) View.LastInput = EarlierInputs + reader.Varint();
            View.ReadRuns(reader);
            return (flags & EndsFrame) != 0 ? View.EndFrame() : null;
        }

        public long PushCommand(string name, Fields fields)
        {
            if (!commands.TryGetValue(name, out var command))
                throw new ArgumentException($"the server takes no command `{name}`; it takes {string.Join(", ", commands.Keys)}");
            var bytes = new List<byte>();
            command.Type.Write(fields, bytes);
            return Push(command.Number, bytes);
        }

        /// <summary>Gives the game's sequence number, or 0 if too much waits. Raw bytes have the number 0.</summary>
        public long Push(long number, IReadOnlyCollection<byte> bytes)
        {
            if (bytes.Count > MaxInputBytes) throw new ArgumentException($"an input has at most {MaxInputBytes} bytes");
            if (unreceived.Count == MaxUnreceived) return 0;
            var input = new List<byte>();
            input.AddVarint(number);
            input.AddVarint(bytes.Count);
            input.AddRange(bytes);
            unreceived.Add(input.ToArray());
            return LastSequence;
        }

        /// <summary>The next report, or null if none is due.</summary>
        public byte[] NextReport()
        {
            var next = (int)(sentInput - receivedInput);
            if (!isReportDue && next == unreceived.Count) return null;
            isReportDue = false;
            var report = new List<byte> { Report };
            report.AddVarint(packet);
            report.AddLittleEndian(ulong.MaxValue, 8);
            report.AddVarint(receivedMessages);
            report.AddVarint(sentInput + 1);
            for (; next < unreceived.Count && report.Count + unreceived[next].Length <= MaxReportBytes; next++, sentInput++)
                report.AddRange(unreceived[next]);
            return report.ToArray();
        }

        /// <summary>A command or a message.</summary>
        private sealed class Listed
        {
            public Listed(Fields listed)
            {
                Name = listed.Text("name");
                Number = (long)listed.Number("number");
                Type = new StructType(listed.Objects("fields").Select(Member.Of));
            }

            public string Name { get; }
            public long Number { get; }
            public StructType Type { get; }
        }
    }
}
