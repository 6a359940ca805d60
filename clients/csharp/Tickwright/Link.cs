using System;
using System.Collections.Concurrent;
using System.Diagnostics;
using System.IO;
using System.Net.WebSockets;
using System.Threading;
using System.Threading.Tasks;

namespace Tickwright
{
    /// <summary>One WebSocket, which the thread pool reads and writes.</summary>
    internal sealed class Link
    {
        /// <summary>The codes that it is closed with.</summary>
        public const int Leaving = 1000, Transferred = 4001, Resuming = 4002;
        /// <summary>Messages that wait for the game to poll. With more, the socket is not read.</summary>
        private const int MaxWaiting = 256;
        private const int CloseTimeoutMs = 1000;
        private static readonly Stopwatch Clock = Stopwatch.StartNew();

        private readonly ConcurrentQueue<Incoming> incoming = new ConcurrentQueue<Incoming>();
        private readonly ConcurrentQueue<byte[]> outgoing = new ConcurrentQueue<byte[]>();
        private readonly TaskCompletionSource<int> closeCode = NewSignal<int>();
        private readonly Task running;
        /// <summary>Completes when there is more to send.</summary>
        private TaskCompletionSource<bool> hasOutgoing = NewSignal<bool>();

        public Link(string url, byte[] hello)
        {
            Send(hello);
            running = Task.Run(() => Run(url));
        }

        /// <summary>In seconds, from some fixed moment.</summary>
        public static double Now => Clock.Elapsed.TotalSeconds;
        public double StartedAt { get; } = Now;

        private static TaskCompletionSource<T> NewSignal<T>() =>
            new TaskCompletionSource<T>(TaskCreationOptions.RunContinuationsAsynchronously);

        /// <summary>Null if nothing waits.</summary>
        public Incoming Next() => incoming.TryDequeue(out var next) ? next : null;

        public void Send(byte[] message)
        {
            outgoing.Enqueue(message);
            Volatile.Read(ref hasOutgoing).TrySetResult(true);
        }

        /// <summary>Completes once the server has been told, or cannot be.</summary>
        public Task Close(int code)
        {
            closeCode.TrySetResult(code);
            return running;
        }

        private async Task Run(string url)
        {
            using (var socket = new ClientWebSocket())
            using (var abort = new CancellationTokenSource())
            {
                var talking = Talk(socket, url, abort.Token);
                await Task.WhenAny(talking, closeCode.Task).ConfigureAwait(false);
                await Task.WhenAny(talking, Task.Delay(CloseTimeoutMs)).ConfigureAwait(false);
                abort.Cancel();
            }
        }

        private async Task Talk(ClientWebSocket socket, string url, CancellationToken abort)
        {
            var why = "";
            try
            {
                await socket.ConnectAsync(new Uri(url), abort).ConfigureAwait(false);
                // If writing fails, reading does too, once it has had the server's last messages.
                _ = Write(socket, abort).ContinueWith(it => it.Exception, TaskScheduler.Default);
                await Read(socket, abort).ConfigureAwait(false);
            }
            catch (Exception error)
            {
                why = error.GetBaseException().Message + "; check that the shard runs, and that the address ends in /play";
            }
            incoming.Enqueue(new Incoming { Failure = why });
        }

        private async Task Read(ClientWebSocket socket, CancellationToken abort)
        {
            var buffer = new ArraySegment<byte>(new byte[16 << 10]);
            using (var message = new MemoryStream())
            {
                while (true)
                {
                    while (incoming.Count >= MaxWaiting) await Task.Delay(10, abort).ConfigureAwait(false);
                    var part = await socket.ReceiveAsync(buffer, abort).ConfigureAwait(false);
                    if (part.MessageType == WebSocketMessageType.Close) return;
                    message.Write(buffer.Array, 0, part.Count);
                    if (!part.EndOfMessage || message.Length == 0) continue;
                    incoming.Enqueue(new Incoming { Message = message.ToArray(), At = Now });
                    message.SetLength(0);
                }
            }
        }

        private async Task Write(ClientWebSocket socket, CancellationToken abort)
        {
            while (true)
            {
                var more = NewSignal<bool>();
                Interlocked.Exchange(ref hasOutgoing, more);
                var isClosing = closeCode.Task.IsCompleted;
                for (byte[] message; outgoing.TryDequeue(out message);)
                    await socket.SendAsync(new ArraySegment<byte>(message), WebSocketMessageType.Binary, true, abort).ConfigureAwait(false);
                if (isClosing) break;
                await Task.WhenAny(more.Task, closeCode.Task).ConfigureAwait(false);
            }
            await socket.CloseOutputAsync((WebSocketCloseStatus)closeCode.Task.Result, "", abort).ConfigureAwait(false);
        }

        public sealed class Incoming
        {
            /// <summary>Null for the end of the connection.</summary>
            public byte[] Message { get; set; }
            public double At { get; set; }
            public string Failure { get; set; }
        }
    }
}
