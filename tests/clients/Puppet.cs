// The C# client under the orders of the suite that all clients share, `tests/e2e/wire/clients.rs`.

using System;
using System.Collections;
using System.Collections.Concurrent;
using System.Globalization;
using System.Linq;
using System.Text;
using System.Threading;
using Tickwright;
using Tickwright.Game;

internal static class Puppet
{
    private static readonly Client Client = new Client { Timeout = TimeSpan.FromSeconds(120) };
    private static readonly Prediction<long> Prediction = new Prediction<long>();
    private static int inView;

    private static readonly EchoKeptSample Sample = new EchoKeptSample
    {
        Flag = true,
        Tiny = sbyte.MinValue,
        Byte = byte.MaxValue,
        Short = short.MinValue,
        Word = ushort.MaxValue,
        Int = int.MinValue,
        Count = uint.MaxValue,
        Long = long.MinValue,
        Huge = ulong.MaxValue,
        Float = 1.375f,
        Double = -2.3,
        Friend = (1UL << 48) + 5,
        Text = "d\u00eda \"\U0001F5E1\"",
        Blob = new byte[] { 0, 255 },
        Corner = new[] { 0.5f, -1e10f },
        Pixel = new byte[] { 1, 0, 3 },
        Runes = new[]
        {
            new EchoKeptSampleRunes { Element = EchoKeptSampleRunesElement.WildFire, Power = -7, Ward = 0 },
            new EchoKeptSampleRunes { Element = EchoKeptSampleRunesElement.Frost, Power = 70000 },
        },
    };

    private static void Main()
    {
        // Where a half is written 0,5, the client must still read the server's 0.5.
        var culture = (CultureInfo)CultureInfo.InvariantCulture.Clone();
        culture.NumberFormat.NumberDecimalSeparator = ",";
        culture.NumberFormat.NumberGroupSeparator = ".";
        CultureInfo.CurrentCulture = culture;
        Console.InputEncoding = new UTF8Encoding(false);

        Client.Admitted += () => Tell("admitted", Client.PlayerKey);
        Client.Refused += (reason, detail) => Tell("refused", new[] { reason, detail });
        Client.Reset += () => inView = 0;
        Client.Frame += frame => inView += frame.Added.Count - frame.Removed.Count;
        Client.RawMessage += bytes => Tell("raw", Encoding.UTF8.GetString(bytes));
        Client.Reconnecting += () => Tell("reconnecting", null);
        Client.Reconnected += () => Tell("reconnected", null);
        Client.Transferred += shard => Tell("transferred", shard);
        Client.TransferFailed += (shard, reason) => Tell("transfer-failed", new[] { shard, reason });
        Client.Closed += (reason, message) => Tell("closed", new[] { reason, message });
        Client.On<EchoSaid>(said => Tell("said", new object[] { said.Sample.Text, said.Sample.Int, said.Rough }));

        var orders = new BlockingCollection<string>();
        new Thread(() =>
        {
            while (Console.ReadLine() is string line) orders.Add(line);
            orders.CompleteAdding();
        }).Start();
        while (!orders.IsCompleted)
        {
            var hasOrder = orders.TryTake(out var order, 5);
            Client.Poll();
            if (hasOrder) Obey(order.Split(' '));
        }
    }

    private static void Obey(string[] words)
    {
        var view = Client.View;
        switch (words[0])
        {
            case "connect":
                Client.Connect(words[1], words[2]);
                break;
            case "close":
                Client.Close().Wait();
                break;
            case "raw":
                Client.SendRaw(Encoding.UTF8.GetBytes(string.Join(" ", words.Skip(1))));
                break;
            case "set":
                Client.Send(new EchoSet { Sample = Sample });
                break;
            case "alter":
                var sample = view.Self.Get<EchoKept>().Sample;
                sample.Int = 7;
                sample.Spare = sample.Runes[0];
                sample.Runes = sample.Runes.Skip(1).ToArray();
                Client.Send(new EchoSet { Sample = sample });
                break;
            case "walk":
                var walk = new EchoWalk { Type = EchoKeptSampleRunesElement.WildFire, Steps = byte.Parse(words[1], CultureInfo.InvariantCulture) };
                Prediction.Add(Client.Send(walk), 2 * walk.Steps);
                break;
            case "stroll":
                Client.Send("echo.walk", new Fields { ["type"] = "plain" });
                break;
            case "predict":
                long steps = view.Self.Get<EchoWalker>().Steps;
                Tell("predicted", new[] { steps, Prediction.Replay(view, steps, (sum, more) => sum + more) });
                break;
            case "draw":
                var runner = view.Entities.Values.First(it => it.Get<EchoRunner>() != null);
                var drawn = runner.Interpolate<EchoRunner>().X;
                if (drawn != (float)runner.Interpolate("echo.runner", "x")) throw new InvalidOperationException("two ways to draw differ");
                Tell("drawn", new[] { drawn, runner.Get<EchoRunner>().X });
                break;
            case "look":
                Tell("view", new Fields
                {
                    ["entities"] = view.Entities.ToDictionary(it => it.Key, it => it.Value.Names.ToDictionary(name => name, it.Value.Get)),
                    ["resources"] = new Fields { ["echo.clock"] = view.Resource("echo.clock"), ["echo.map"] = view.Resource("echo.map") },
                    ["self"] = view.Self?.Id,
                    ["tick"] = view.Tick,
                    ["last_input"] = view.LastInput,
                    ["in_view"] = inView,
                    ["transport"] = "websocket",
                });
                break;
            default:
                throw new ArgumentException(words[0]);
        }
    }

    private static void Tell(string name, object detail) => Console.WriteLine(ToJson(new[] { name, detail }));

    private static string ToJson(object value)
    {
        if (value == null) return "null";
        if (value is bool flag) return flag ? "true" : "false";
        if (value is string text) return '"' + string.Concat(text.Select(it => $"\\u{(int)it:x4}")) + '"';
        if (value is IDictionary map)
            return "{" + string.Join(",", map.Keys.Cast<object>().Select(key => $"\"{key}\":{ToJson(map[key])}")) + "}";
        if (value is IEnumerable items) return "[" + string.Join(",", items.Cast<object>().Select(ToJson)) + "]";
        return ((IFormattable)value).ToString(value is double || value is float ? "R" : null, CultureInfo.InvariantCulture);
    }
}
